/* Finds the wave operators in libcurlew_wave.so at run time. */
#include "src/tools/attention/loader.h"

#ifdef CURLEW_WAVE_FILE

#include "io/base/module.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static bool find(const char *name, void *function, Error *error)
{
    void *found = module_symbol("the wave operators", CURLEW_WAVE_FILE, RTLD_NOW, name, error);
    memcpy(function, &found, sizeof found);
    return found;
}

Status operators_load(Operators *operators, Error *error)
{
    /* Workers are processes. OpenBLAS would start a thread for each core in each as it loads. */
    setenv("OPENBLAS_NUM_THREADS", "1", true);
    setenv("MKL_NUM_THREADS", "1", true);
#define FIND(name) find("curlew_wave_" #name, &operators->name, error)
    if (FIND(create) && FIND(destroy) && FIND(sums) && FIND(absorb) && FIND(read) && FIND(causal))
        return STATUS_OK;
    return STATUS_FAILED;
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
