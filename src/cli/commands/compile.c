/* curlew compile: builds a user's model ahead of time, for machines that have no compiler. */
#include "src/cli/commands/command.h"

#include "src/cli/arguments.h"
#include "src/config/user_model.h"

#include <limits.h>
#include <string.h>

static Status write_source(const Arguments *arguments, const char *chosen, Error *error)
{
    const char *deck = arguments->operand[0], *ending = strrchr(basename(deck), '.');
    AUTO_CONFIG Config *config = NULL;
    TRY(config_load(deck, arguments->overrides, arguments->override, &config, error));
    if (!config->typed || config->is_fluid)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: expected a model's .c file, or a deck with model.name: equations", deck);
    const Path source = chosen ? path_of("%s", chosen)
                               : path_of("%.*s.c", (int)(ending ? ending - deck : INT_MAX), deck);
    if (!user_model_is_meant(source.text) || user_model_is_prebuilt(source.text))
        return FAIL(error, STATUS_BAD_INPUT, "-o %s: the name must end in .c", source.text);
    if (file_exists(source.text))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: exists already; remove it, or choose another with -o", source.text);
    Draft draft;
    TRY(draft_open(&draft, source.text, error));
    fputs(config->code, draft.stream);
    TRY(draft_publish(&draft, false, error));
    printf("Wrote %s. To run it, make the deck's model section {file: %s}.\n", source.text,
           basename(source.text));
    return STATUS_OK;
}

static Status run(int argc, char **argv, Error *error)
{
    const char *chosen = NULL;
    const Syntax syntax = {
        .flags = {{"-o", .text = &chosen}}, .operands = {"FILE"}, .overrides = true};
    Arguments arguments;
    TRY(arguments_parse(argc, argv, &syntax, &arguments, error));
    const char *source = arguments.operand[0];
    if (!user_model_is_meant(source))
        return write_source(&arguments, chosen, error);
    if (arguments.overrides > 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s: only a deck takes KEY=VALUE",
                    arguments.override[0]);
    if (user_model_is_prebuilt(source))
        return FAIL(error, STATUS_BAD_INPUT, "%s: expected a model's .c file", source);
    const Path object =
        chosen ? path_of("%s", chosen) : path_of("%.*sso", (int)strlen(source) - 1, source);
    if (!user_model_is_prebuilt(object.text))
        return FAIL(error, STATUS_BAD_INPUT, "-o %s: the name must end in .so", object.text);
    AUTO(user_model_close) UserModel user = {0};
    TRY(user_model_open(source, NULL, (Variant){PRECISION_DEFAULT, .every = true}, &user, error));
    /* A new file is renamed into place, since a running job may have the old one mapped. */
    Draft draft;
    TRY(draft_open(&draft, object.text, error));
    TRY(draft_publish_copy(&draft, user.object.text, error));
    printf("Wrote %s; name it as model.file in a deck.\n", object.text);
    return STATUS_OK;
}

const Command command_compile = {
    "compile", "FILE [-o OUTPUT]", "build a model ahead of time, or write typed equations as C",
    "Compiles and checks the model in FILE, as a run would, and writes a shared object that\n"
    "model.file can name in its place. The object holds its source, and code for every\n"
    "precision and every instruction set of this processor architecture.\n"
    "\n"
    "If FILE is a deck of typed equations, writes the C source of their model instead, as a\n"
    "starting point for one of your own. KEY=VALUE overrides then apply, as in a run.\n"
    "\n"
    "  -o OUTPUT   where to write (default: FILE with .so for .c, or with .c for .yaml)\n"
    "\n"
    "CURLEW_CC names the compiler, and CURLEW_CACHE the folder of compiled models.\n"
    "\n"
    "Example:\n"
    "  curlew compile my_model.c && curlew run my_model.yaml model.file=my_model.so\n",
    run};
