/* Finds a module beside the running program or in the build folder, and looks up a symbol in it. */
#include "io/base/module.h"

#include "io/base/file.h"

void *module_symbol(const char *what, const char *file, int flags, const char *symbol, Error *error)
{
    void *module = dlopen(path_of("$ORIGIN/../lib/%s", file).text, flags);
    /* If an installed module lacks a library, report that and not the missing build folder. */
    const Path built = path_of("%s/%s", CURLEW_BUILD_LIB, file);
    if (!module && file_exists(built.text))
        module = dlopen(built.text, flags);
    void *address = module ? dlsym(module, symbol) : NULL;
    if (!address)
        error_set(error, STATUS_FAILED, "cannot load %s: %s", what, dlerror());
    return address;
}
