/* Finds the Poisson methods that this build has. */
#include "src/solvers/poisson.h"

#include <dlfcn.h>

const PoissonMethod *poisson_direct(void)
{
#ifdef CURLEW_HAVE_FFTW
    extern const PoissonMethod direct_method;
    return &direct_method;
#else
    return NULL;
#endif
}

bool poisson_has_petsc(void)
{
#ifdef CURLEW_PETSC_MODULE
    return true;
#else
    return false;
#endif
}

/* PETSc brings dozens of shared libraries with it, so it sits in a module that only its users
 * load: the one installed beside this program, or else the one in the build folder. */
Status poisson_petsc(const PoissonMethod **method, Error *error)
{
    *method = NULL;
#ifdef CURLEW_PETSC_MODULE
    void *module = dlopen("$ORIGIN/../lib/" CURLEW_PETSC_MODULE, RTLD_LAZY | RTLD_GLOBAL);
    if (!module)
        module = dlopen(CURLEW_PETSC_FOLDER "/" CURLEW_PETSC_MODULE, RTLD_LAZY | RTLD_GLOBAL);
    if (module)
        *method = dlsym(module, "curlew_petsc_method");
    return *method ? STATUS_OK : FAIL(error, STATUS_FAILED, "cannot load PETSc: %s", dlerror());
#else
    return FAIL(error, STATUS_BAD_INPUT, "this build has no PETSc");
#endif
}
