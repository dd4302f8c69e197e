/* curlew compile: builds a user's model ahead of time, for machines that have no compiler. */
#include "src/cli/commands/command.h"

#include "src/cli/arguments.h"
#include "src/config/user_model.h"

#include <string.h>

static Status run(int argc, char **argv, Error *error)
{
    const char *chosen = NULL;
    const Syntax syntax = {.flags = {{"-o", .text = &chosen}}, .operands = {"FILE"}};
    Arguments arguments;
    TRY(arguments_parse(argc, argv, &syntax, &arguments, error));
    const char *source = arguments.operand[0];
    if (!user_model_is_meant(source) || user_model_is_prebuilt(source))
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
    "compile", "FILE [-o OBJECT]", "build a model ahead of time, for nodes with no compiler",
    "Compiles and checks the model in FILE, as a run would, and writes a shared object that\n"
    "model.file can name in its place. The object holds its source, and code for every\n"
    "precision and every instruction set of this processor architecture.\n"
    "\n"
    "  -o OBJECT   where to write it (default: FILE with .so for .c)\n"
    "\n"
    "CURLEW_CC names the compiler, and CURLEW_CACHE the folder of compiled models.\n"
    "\n"
    "Example:\n"
    "  curlew compile my_model.c && curlew run my_model.yaml model.file=my_model.so\n",
    run};
