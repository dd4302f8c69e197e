/* Compiles a user's model into a shared object, and caches the result. */
#pragma once

#include "io/base/file.h"
#include "kernels/builtin_models.h"

/* The shared object holds its source as a string of this name. */
#define SOURCE_SYMBOL "curlew_source_text"

/* What to build of a model of interface 2. Building for one deck only is many times faster. */
typedef struct Variant {
    Precision precision;
    bool flushes;
    int dims; /* with 0, the kernels are checked but not built */
    CurlewIsa isa;
    bool every;       /* precision, dimension, instruction set and treatment of subnormals */
    bool exact_names; /* the deck declares the fields, so they may differ in letter case alone */
    bool stretched;   /* the grid is */
} Variant;

/* Gives the path of `code`'s shared object in the cache, and compiles it first if it is not there.
 * `name` stands for the source in messages. Any number of processes may call this at once. */
Status compile_model(const char *name, const char *code, Variant variant, Path *object,
                     Error *error);

/* The same for the CUDA image of a model that has been loaded, in its precision and for a grid of
 * `dims` dimensions. `nvcc` is the compiler to use unless the user names another. */
Status compile_model_for_cuda(const Model *model, int dims, const char *code, const char *nvcc,
                              const char *flags, Path *image, Error *error);

/* Sets a function to call with the source's name whenever this process is about to run a compiler,
 * which takes seconds. For a program's main function; by default nothing is called. */
void compile_announce_with(void (*announce)(const char *name));
