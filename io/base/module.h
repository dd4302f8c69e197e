/* Loads Curlew's own shared libraries on demand. PETSc, a BLAS and cairo are each linked into one
 * such module, so that only the commands that use them pay for loading them. */
#pragma once

#include "kernels/base/error.h"

#include <dlfcn.h>

/* Returns the address of `symbol` in the module `file`, which is opened with dlopen's `flags` and
 * stays loaded. The file is the one in the lib/ folder of the installation that this code belongs
 * to, or else the one in the build folder. On failure it returns NULL and sets STATUS_FAILED, with
 * "cannot load WHAT: " and the cause. */
void *module_symbol(const char *what, const char *file, int flags, const char *symbol,
                    Error *error);
