/* curlew new: writes a starter model and its deck, from the templates built into the program. */
#include "src/cli/commands/command.h"

#include "io/base/file.h"
#include "src/cli/arguments.h"
#include "src/config/embedded.h"
#include "src/config/user_model.h"

#include <string.h>

#define PLACEHOLDER "my_model"

static Status write_template(const Embedded *file, const char *path, const char *name, Error *error)
{
    Draft draft;
    TRY(draft_open(&draft, path, error));
    const char *rest = file->text;
    for (const char *next; (next = strstr(rest, PLACEHOLDER)); rest = next + strlen(PLACEHOLDER))
        fprintf(draft.stream, "%.*s%s", (int)(next - rest), rest, name);
    fputs(rest, draft.stream);
    return draft_publish(&draft, false, error);
}

static Path path_for(const char *stem, const Embedded *file)
{
    return path_of("%s%s", stem, strrchr(file->name, '.'));
}

static Status run(int argc, char **argv, Error *error)
{
    bool typed = false;
    const Syntax syntax = {.flags = {{"--equations", .given = &typed}}, .operands = {"NAME"}};
    Arguments arguments;
    TRY(arguments_parse(argc, argv, &syntax, &arguments, error));
    const Embedded *templates = typed ? equations_templates : model_templates;
    Path stem = path_of("%s", arguments.operand[0]);
    char *ending = strrchr(stem.text, '.');
    if (user_model_is_meant(stem.text) || (ending && strcmp(ending, ".yaml") == 0))
        *ending = '\0';
    const char *name = basename(stem.text);
    TRY(declaration_check_name("model", name, error));
    for (const Embedded *file = templates; file->name; file++)
        if (file_exists(path_for(stem.text, file).text))
            return FAIL(error, STATUS_BAD_INPUT, "%s: exists already; choose another name",
                        path_for(stem.text, file).text);
    TRY(file_make_folder(path_of("%.*s.", (int)(name - stem.text), stem.text).text, error));
    for (const Embedded *file = templates; file->name; file++)
        TRY(write_template(file, path_for(stem.text, file).text, name, error));
    printf("Wrote %s%s%s.yaml. Try:\n  curlew run %s.yaml\n", typed ? "" : stem.text,
           typed ? "" : ".c and ", stem.text, stem.text);
    return STATUS_OK;
}

const Command command_new = {
    "new", "NAME [--equations]", "write a model of your own and a deck for it, ready to run",
    "Writes NAME.c, a reaction-diffusion model to edit into your own equations, and NAME.yaml,\n"
    "a deck that runs it. NAME may start with a folder. No file is overwritten.\n"
    "\n"
    "  --equations   write only a deck, with the equations typed in it\n"
    "\n"
    "Example:\n"
    "  curlew new front --equations && curlew run front.yaml -n 2\n",
    run};
