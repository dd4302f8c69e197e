/* NVIDIA's libraries are opened only when a run asks for them, so a build starts without any. */
#pragma once

#include "kernels/base/error.h"

/* For lists of functions. The vendors' headers rename some to their current version, and these
 * follow that. */
#define LIBRARY_TEXT(text) #text
#define LIBRARY_NAME(function) LIBRARY_TEXT(function),
#define LIBRARY_MEMBER(function) __typeof__(function) *(function);

/* Fills `table`, a struct of function pointers, from `names`, which ends in NULL. The library stays
 * loaded, since it keeps threads of its own. */
Status library_open(const char *file, const char *const *names, void *table, Error *error);
