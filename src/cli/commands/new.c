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
    Arguments arguments;
    TRY(arguments_parse(argc, argv, &(Syntax){.operands = {"NAME"}}, &arguments, error));
    Path stem = path_of("%s", arguments.operand[0]);
    if (user_model_is_meant(stem.text))
        *strrchr(stem.text, '.') = '\0';
    const char *name = basename(stem.text);
    TRY(declaration_check_name("model", name, error));
    for (const Embedded *file = model_templates; file->name; file++)
        if (file_exists(path_for(stem.text, file).text))
            return FAIL(error, STATUS_BAD_INPUT, "%s: exists already; choose another name",
                        path_for(stem.text, file).text);
    TRY(file_make_folder(path_of("%.*s.", (int)(name - stem.text), stem.text).text, error));
    for (const Embedded *file = model_templates; file->name; file++)
        TRY(write_template(file, path_for(stem.text, file).text, name, error));
    printf("Wrote %s.c and %s.yaml. Try:\n  curlew run %s.yaml\n", stem.text, stem.text, stem.text);
    return STATUS_OK;
}

const Command command_new = {
    "new", "NAME", "write a model of your own and a deck for it, ready to run",
    "Writes NAME.c, a reaction-diffusion model to edit into your own equations, and NAME.yaml,\n"
    "a deck that runs it. NAME may start with a folder. No file is overwritten.\n"
    "\n"
    "Example:\n"
    "  curlew new front && curlew run front.yaml -n 2\n",
    run};
