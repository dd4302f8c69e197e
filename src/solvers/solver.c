/* The list of solvers, by the names that models use for them. */
#include "src/solvers/solver.h"

#include <string.h>

extern const SolverMethod elliptic_solver, streamfunction_solver;

const SolverMethod *solver_named(const char *name)
{
    static const SolverMethod *const methods[] = {&elliptic_solver, &streamfunction_solver, NULL};
    for (const SolverMethod *const *method = methods; *method; method++)
        if (strcmp((*method)->name, name) == 0)
            return *method;
    return NULL;
}

const char *solver_backends(void)
{
#if defined(CURLEW_PETSC_VERSION) && defined(CURLEW_HAVE_FFTW)
    return "PETSc " CURLEW_PETSC_VERSION ", FFTW";
#elif defined(CURLEW_PETSC_VERSION)
    return "PETSc " CURLEW_PETSC_VERSION;
#elif defined(CURLEW_HAVE_FFTW)
    return "FFTW";
#else
    return "none";
#endif
}
