/* Opens a shared library at run time, and looks up a list of its functions. */
#include "kernels/cuda/library.h"

#include <dlfcn.h>
#include <string.h>

Status library_open(const char *file, const char *const *names, void *table, Error *error)
{
    void *library = dlopen(file, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        return FAIL(error, STATUS_BAD_INPUT, "%s", dlerror());
    size_t found = 0;
    for (void *function; names[found] && (function = dlsym(library, names[found])); found++)
        memcpy((char *)table + found * sizeof function, &function, sizeof function);
    dlclose(library);
    if (names[found])
        return FAIL(error, STATUS_BAD_INPUT, "%s is too old to have %s", file, names[found]);
    return STATUS_OK;
}
