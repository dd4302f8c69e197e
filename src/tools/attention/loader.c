#include "src/tools/attention/loader.h"

#ifdef CURLEW_WAVE_FILE

#include <dlfcn.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool find(void *library, const char *name, void *function)
{
    void *found = dlsym(library, name);
    memcpy(function, &found, sizeof found);
    return found;
}

/* The library that is installed beside this program, or else the one in the build folder. */
Status operators_load(Operators *operators, Error *error)
{
    /* Workers are processes. OpenBLAS would start a thread for each core in each as it loads. */
    setenv("OPENBLAS_NUM_THREADS", "1", true);
    setenv("MKL_NUM_THREADS", "1", true);
    void *library = dlopen("$ORIGIN/../lib/" CURLEW_WAVE_FILE, RTLD_NOW);
    if (!library)
        library = dlopen(CURLEW_WAVE_FOLDER "/" CURLEW_WAVE_FILE, RTLD_NOW);
#define FIND(name) find(library, "curlew_wave_" #name, &operators->name)
    if (library && FIND(create) && FIND(destroy) && FIND(sums) && FIND(absorb) && FIND(read) &&
        FIND(causal))
        return STATUS_OK;
    return FAIL(error, STATUS_FAILED, "cannot load the wave operators: %s", dlerror());
}

#else

Status operators_load(Operators *operators, Error *error)
{
    (void)operators;
    return FAIL(error, STATUS_FAILED,
                "this build has no wave operators, since CMake found no CBLAS or CURLEW_WAVE was "
                "off. Install or load BLIS or OpenBLAS and build again; CBLAS_LIBRARY and "
                "CBLAS_INCLUDE_DIR name another (see docs/how-to/building.md)");
}

#endif
