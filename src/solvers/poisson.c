/* Finds the Poisson methods that this build has. */
#include "src/solvers/poisson.h"

#include "io/base/module.h"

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
 * load. */
Status poisson_petsc(const PoissonMethod **method, Error *error)
{
    *method = NULL;
#ifdef CURLEW_PETSC_MODULE
    *method = module_symbol("PETSc", CURLEW_PETSC_MODULE, RTLD_LAZY | RTLD_GLOBAL,
                            "curlew_petsc_method", error);
    return *method ? STATUS_OK : STATUS_FAILED;
#else
    return FAIL(error, STATUS_BAD_INPUT, "this build has no PETSc");
#endif
}
