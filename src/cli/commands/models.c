/* curlew models: describes the models from their declarations. With --markdown it also describes
 * every deck key from the schema, which gives the manual's reference page. */
#include "src/cli/commands/command.h"

#include "kernels/builtin_models.h"
#include "src/cli/arguments.h"
#include "src/config/names.h"
#include "src/config/schema.h"
#include "src/config/user_model.h"
#include "src/tools/calibrate/problem.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* ---- Tables, for a terminal or in Markdown ---- */

static void print_heading(bool markdown, const char *noun, int columns)
{
    if (!markdown)
        printf("\n%ss:\n", noun);
    else if (columns == 2)
        printf("\n| %s | Meaning |\n|---|---|\n", noun);
    else if (columns == 3)
        printf("\n| %s | Default | Meaning |\n|---|---|---|\n", noun);
    else
        printf("\n| %s | Takes | Default | Meaning |\n|---|---|---|---|\n", noun);
}

/* One cell of a Markdown table, with the characters escaped that would end or style it. */
static void print_cell(const char *text)
{
    bool code = false;
    for (putchar(' '); *text; text++) {
        code ^= *text == '`';
        if (*text == '|' || (!code && strchr("*<", *text)))
            putchar('\\');
        putchar(*text);
    }
    fputs(" |", stdout);
}

static void print_key(bool markdown, const Key *key)
{
    char takes[TAKES_TEXT], note[TAKES_TEXT] = "";
    schema_takes(key, takes);
    if (key->fallback)
        snprintf(note, sizeof note, markdown ? "`%s`" : "default %s", key->fallback);
    else if (key->required)
        snprintf(note, sizeof note, "required");
    if (key->alternative)
        snprintf(note + strlen(note), sizeof note - strlen(note), "%s `%s`",
                 *note ? ", unless there is" : "instead of", key->alternative);
    if (!markdown) {
        printf("  %-17s %s\n  %-17s (%s%s%s)\n", key->name, key->help, "", takes, *note ? "; " : "",
               note);
        return;
    }
    printf("| `%s` |", key->name);
    print_cell(takes);
    print_cell(note);
    print_cell(key->help);
    putchar('\n');
}

static void print_field(bool markdown, const ModelField *field)
{
    if (markdown) {
        printf(field->initial ? "| `%s` | `%s` |" : "| `%s` | %s |", field->name,
               field->initial ? field->initial : "computed");
        print_cell(field->help);
        putchar('\n');
    } else {
        printf("  %-17s %s (%s%s)\n", field->name, field->help,
               field->initial ? "default " : "computed", field->initial ? field->initial : "");
    }
}

static void print_quantities(bool markdown, const char *noun, const Quantity *list)
{
    for (int i = 0, shown = 0; list[i].name; i++) {
        if (list[i].hidden)
            continue;
        if (shown++ == 0)
            print_heading(markdown, noun, 2);
        if (markdown) {
            printf("| `%s` |", list[i].name);
            print_cell(list[i].help);
            putchar('\n');
        } else {
            printf("  %-17s %s\n", list[i].name, list[i].help);
        }
    }
}

/* ---- Pages ---- */

static Path dimensions(const Model *model)
{
    if (model->min_dims == model->max_dims)
        return path_of("%d-D", model->min_dims);
    return path_of("%d-D to %d-D", model->min_dims, model->max_dims);
}

static void print_model(bool markdown, const Model *model)
{
    printf(markdown ? "### %s\n\n%s, in %s.\n" : "%s: %s, in %s.\n", model->name, model->help,
           dimensions(model).text);
    printf("Faces take %s.\n", model->walls
                                   ? "no_slip (the default), free_slip or periodic"
                                   : "neumann (the default), dirichlet, robin or periodic");
    if (model->parameters->name)
        print_heading(markdown, "Parameter", 4);
    for (const CurlewParameter *parameter = model->parameters; parameter->name; parameter++) {
        const Key key = schema_parameter(parameter);
        print_key(markdown, &key);
    }
    print_heading(markdown, "Field", 3);
    for (const ModelField *field = model->fields; field->name; field++)
        print_field(markdown, field);
    print_quantities(markdown, "Derived field", model->derived);
    print_quantities(markdown, "History column", model->diagnostics);
}

static void print_list(void)
{
    Model model;
    for (int i = 0; builtin_name(i) && builtin_model(builtin_name(i), PRECISION_DEFAULT, &model);
         i++)
        printf("%-16s %-11s %s\n", model.name, dimensions(&model).text, model.help);
    printf("%-16s %-11s %s\n", FLUID_MODEL, "2-D to 3-D", FLUID_HELP);
    printf("%-16s %-11s %s\n", "equations", "1-D to 3-D", "Your own equations, typed in the deck");
    puts("\n`curlew models NAME` shows a model's parameters and fields.");
}

static const char fluid_summary[] =
    FLUID_HELP ", in 2-D to 3-D.\n"
               "Faces take no_slip (the default), free_slip, periodic, outflow, open, "
               "{no_slip: [U, V, W]} or\n"
               "{inflow: [U, V, W]}; with scalars, as {velocity: no_slip, T: {dirichlet: 1}}.\n"
               "Its fields are u, v, w, p and the scalars. "
               "Its history has energy, enstrophy, dissipation\n"
               "and divergence, and the force on a solid.";

/* For a model that is compiled for each deck. The help of its keys says that they are "for" it. */
static void print_written(bool markdown, const char *name, const char *summary)
{
    printf("%s: %s\n", name, summary);
    print_heading(markdown, "Key", 4);
    for (const Key *key = schema[SECTION_MODEL].keys; key->name; key++)
        if (strncmp(key->help, "for `", 5) == 0 && strstr(key->help, path_of("`%s`", name).text))
            print_key(markdown, key);
}

static void print_section(const Section *section)
{
    printf("\n### %s\n\n%s\nFor example, `%s: %s`.\n", section->name, section->help, section->name,
           section->example);
    if (section->keys->name)
        print_heading(true, "Key", 4);
    for (const Key *key = section->keys; key->name; key++)
        print_key(true, key);
}

static void print_reference(void)
{
    puts("<!-- Generated: curlew models --markdown > docs/reference/deck-keys.md -->\n"
         "# Deck reference\n\n"
         "Every key of a deck, and every model. [Writing a deck](../how-to/decks.md) explains the "
         "forms.\n\n"
         "## Sections");
    for (const Section *section = schema; section < schema + SECTIONS; section++)
        print_section(section);
    print_section(&calibrate_section);
    puts("\n## Models\n\nParameters go in the `model` section, and fields in `initial`.");
    Model model;
    for (int i = 0; builtin_name(i) && builtin_model(builtin_name(i), PRECISION_DEFAULT, &model);
         i++) {
        putchar('\n');
        print_model(true, &model);
    }
}

static Status run(int argc, char **argv, Error *error)
{
    bool markdown = false;
    const Syntax syntax = {
        .flags = {{"--markdown", .given = &markdown}}, .operands = {"NAME"}, .optional = 1};
    Arguments arguments;
    TRY(arguments_parse(argc, argv, &syntax, &arguments, error));
    if (arguments.operand[0] && user_model_is_meant(arguments.operand[0])) {
        AUTO(user_model_close) UserModel user = {0};
        TRY(user_model_open(arguments.operand[0], NULL, (Variant){PRECISION_DEFAULT}, &user,
                            error));
        print_model(markdown, &user.model);
    } else if (arguments.operand[0] && strcasecmp(arguments.operand[0], "equations") == 0) {
        print_written(markdown, "equations",
                      "Your own equations, typed in the deck, in 1-D to 3-D.\n"
                      "`curlew new NAME --equations` writes a deck to start from.");
    } else if (arguments.operand[0] && strcasecmp(arguments.operand[0], FLUID_MODEL) == 0) {
        print_written(markdown, FLUID_MODEL, fluid_summary);
    } else if (arguments.operand[0]) {
        Model model;
        TRY(name_model(arguments.operand[0], PRECISION_DEFAULT, &model, error));
        print_model(markdown, &model);
    } else if (markdown) {
        print_reference();
    } else {
        print_list();
    }
    return STATUS_OK;
}

const Command command_models = {
    "models", "[NAME] [--markdown]", "list the models, or show one's parameters and fields",
    "Without NAME, lists the models. With it, shows what a deck can set for that model (its\n"
    "parameters and initial fields) and what a run writes (derived fields and history columns).\n"
    "NAME may be the .c or .so file of a model of your own, which is then loaded.\n"
    "\n"
    "  --markdown   write Markdown; without NAME, the reference of every deck key and model\n"
    "\n"
    "Example:\n"
    "  curlew models burgers\n",
    run};
