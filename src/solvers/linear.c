/* Finds the linear methods that this build has. */
#include "src/solvers/linear.h"

#include "io/base/module.h"

/* ---- The direct method, where direct/ is not built ---- */

#ifndef CURLEW_HAVE_FFTW
const LinearMethod *linear_direct(void)
{
    return NULL;
}

bool linear_direct_suits(const LinearProblem *problem)
{
    (void)problem;
    return false;
}

LinearCost linear_direct_cost(const LinearProblem *problem)
{
    (void)problem;
    return (LinearCost){0};
}
#endif

/* ---- The iterative method ---- */

bool linear_has_iterative(void)
{
#ifdef CURLEW_PETSC_MODULE
    return true;
#else
    return false;
#endif
}

/* PETSc brings dozens of shared libraries with it, so it sits in a module that only its users
 * load. */
Status linear_iterative(const LinearMethod **method, Error *error)
{
    *method = NULL;
#ifdef CURLEW_PETSC_MODULE
    *method = module_symbol("PETSc", CURLEW_PETSC_MODULE, RTLD_LAZY | RTLD_GLOBAL,
                            "curlew_iterative_method", error);
    return *method ? STATUS_OK : STATUS_FAILED;
#else
    return FAIL(error, STATUS_BAD_INPUT, "this build has no PETSc");
#endif
}
