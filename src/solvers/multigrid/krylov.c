/* Sets up PETSc's KSP, and runs it until the error is small enough. */
#include "src/solvers/multigrid/krylov.h"

#include "src/solvers/multigrid/session.h"
#include "src/solvers/multigrid/vectors.h"

enum { MOST_ITERATIONS = 1000, ATTEMPTS = 3, PATIENCE = 100 };

/* Conjugate gradients let the residual grow while they find a mode that the cycle misses. */
static const double DIVERGED = 1e10;

static const double HARMLESS_CONTRAST = 30; /* in k */

static bool is_power_of_two(PetscInt n)
{
    return n > 0 && (n & (n - 1)) == 0;
}

/* Without a good guess, the size of the solution shows only as the correction grows. */
static PetscErrorCode follow_size(Krylov *k, PetscInt iteration, double norm)
{
    if (iteration == 0) {
        k->size = fmax(k->size, norm);
    } else if (k->is_cg && is_power_of_two(iteration) &&
               2 * k->first_norm > k->size / (double)iteration) {
        double size = 0;
        PetscCall(VecNorm(k->correction, NORM_2, &size));
        k->size = k->guess_size > size ? k->guess_size : size;
    }
    return 0;
}

static bool could_be_thorough(const Krylov *k)
{
    return k->system->is_multigrid && k->system->degree > 1 && !k->system->is_thorough;
}

/* A coarse cell may join two good conductors that a poor one keeps apart. The cycle then sees
 * little of a difference between them, and the iteration could end before it has met that mode. */
static double feared_eigenvalue(const Krylov *k)
{
    return fmax(fmin(HARMLESS_CONTRAST / k->system->cells.contrast, 1), 1e-10);
}

static PetscErrorCode test(KSP ksp, PetscInt iteration, PetscReal norm, KSPConvergedReason *reason,
                           void *context)
{
    Krylov *k = context;
    *reason = KSP_CONVERGED_ITERATING;
    k->first_norm = iteration == 0 ? norm : k->first_norm;
    if (!isfinite(norm) || norm > k->dtol * k->first_norm) {
        *reason = isfinite(norm) ? KSP_DIVERGED_DTOL : KSP_DIVERGED_NANORINF;
        return 0;
    }
    if (k->sees_error)
        PetscCall(follow_size(k, iteration, norm));
    if (iteration < k->least_iterations)
        return 0;
    const double feared = k->sees_error ? feared_eigenvalue(k) : 1;
    double highest = 1, lowest = 1;
    if (k->sees_error && k->is_cg && iteration > 0 && norm <= k->rtol * k->size * feared)
        PetscCall(KSPComputeExtremeSingularValues(ksp, &highest, &lowest));
    if (norm <= k->rtol * k->size * fmin(fabs(lowest), feared))
        *reason = KSP_CONVERGED_RTOL;
    else if (norm <= k->atol)
        *reason = KSP_CONVERGED_ATOL;
    else if (iteration == PATIENCE && could_be_thorough(k))
        *reason = KSP_DIVERGED_BREAKDOWN;
    return 0;
}

PetscErrorCode krylov_create(Krylov *k, System *system)
{
    PC shell = NULL;
    *k = (Krylov){system};
    PetscCall(MatCreateVecs(system->matrix, &k->b, &k->x));
    PetscCall(MatCreateVecs(system->matrix, &k->residual, &k->correction));
    PetscCall(KSPCreate(PETSC_COMM_SELF, &k->ksp));
    PetscCall(KSPSetOperators(k->ksp, system->matrix, system->matrix));
    PetscCall(KSPGetPC(k->ksp, &shell));
    PetscCall(system_precondition_with(system, shell));
    PetscCall(KSPSetType(k->ksp, KSPCG));
    PetscCall(
        KSPSetTolerances(k->ksp, system->level->problem->tolerance, 0, DIVERGED, MOST_ITERATIONS));
    /* The option that turns the warm start off is PETSc's, though a correction starts from 0. */
    PetscCall(KSPSetInitialGuessNonzero(k->ksp, PETSC_TRUE));
    PetscCall(KSPSetFromOptions(k->ksp));
    PetscCall(KSPGetInitialGuessNonzero(k->ksp, &k->takes_guess));
    PetscCall(KSPSetInitialGuessNonzero(k->ksp, PETSC_FALSE));
    PetscCall(KSPGetTolerances(k->ksp, &k->rtol, &k->atol, &k->dtol, NULL));
    PetscInt unchecked = -1;
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-ksp_check_norm_iteration", &unchecked, NULL));
    PetscCall(PetscOptionsGetInt(NULL, NULL, "-ksp_min_it", &k->least_iterations, NULL));
    k->least_iterations = PetscMax(k->least_iterations, unchecked + 1);
    PetscCall(PetscObjectTypeCompare((PetscObject)k->ksp, KSPCG, &k->is_cg));
    PetscCall(PetscObjectTypeCompare((PetscObject)k->ksp, KSPPREONLY, &k->is_preonly));
    if (k->is_cg)
        PetscCall(KSPSetComputeSingularValues(k->ksp, PETSC_TRUE));
    PetscCall(KSPSetUp(k->ksp));
    PetscCall(KSPGetNormType(k->ksp, &k->norm));
    k->sees_error = system->is_multigrid && k->norm == KSP_NORM_PRECONDITIONED;
    return KSPSetConvergenceTest(k->ksp, k->norm == KSP_NORM_NONE ? KSPConvergedSkip : test, k,
                                 NULL);
}

void krylov_destroy(Krylov *k)
{
    Vec *vectors[] = {&k->b, &k->x, &k->residual, &k->correction};
    (void)KSPDestroy(&k->ksp);
    for (size_t v = 0; v < sizeof vectors / sizeof *vectors; v++)
        (void)VecDestroy(vectors[v]);
}

/* Some options are read only in a solve, so one is made first, with a zero residual. */
PetscErrorCode krylov_refuse_unused_options(Krylov *k)
{
    char name[256] = "";
    PetscCall(session_unused_option(name, sizeof name));
    if (name[0])
        PetscCall(KSPSolve(k->ksp, k->residual, k->correction));
    PetscCall(session_unused_option(name, sizeof name));
    PetscCheck(!name[0], PETSC_COMM_SELF, PETSC_ERR_USER_INPUT,
               "PETSc has no use for -%s; is it misspelt?", name);
    return 0;
}

/* In the norm that the KSP measures. */
static PetscErrorCode measure_source(Krylov *k)
{
    PC pc = NULL;
    if (k->norm == KSP_NORM_UNPRECONDITIONED)
        return VecNorm(k->b, NORM_2, &k->size);
    PetscCall(KSPGetPC(k->ksp, &pc));
    PetscCall(PCApply(pc, k->b, k->correction));
    PetscCall(VecDot(k->correction, k->norm == KSP_NORM_NATURAL ? k->b : k->correction, &k->size));
    k->size = sqrt(fabs(k->size));
    return 0;
}

static PetscErrorCode correct(Krylov *k)
{
    PetscInt count = 0;
    PetscCall(MatResidual(k->system->matrix, k->b, k->x, k->residual));
    regions_balance(&k->system->regions, vector_values(k->residual), false);
    PetscCall(vector_changed(k->residual));
    k->size = k->guess_size;
    if (!k->sees_error && k->norm != KSP_NORM_NONE)
        PetscCall(measure_source(k));
    PetscCall(KSPSolve(k->ksp, k->residual, k->correction));
    PetscCall(KSPGetConvergedReason(k->ksp, &k->reason));
    PetscCall(KSPGetIterationNumber(k->ksp, &count));
    k->iterations += count + k->sees_error;
    if (k->reason < 0)
        return 0;
    if (count > 0)
        PetscCall(VecAXPY(k->x, 1, k->correction));
    /* The cycle that served the last test improves the solution at no cost. */
    return k->sees_error && k->is_cg ? VecAXPY(k->x, 1, k->system->latest) : 0;
}

/* A guess that was far larger than the solution made the test too lax. The second attempt then goes
 * on from the first, and the third from nothing. */
PetscErrorCode krylov_solve(Krylov *k, double mean_factor)
{
    k->iterations = 0;
    k->system->is_thorough = false;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        if (attempt == ATTEMPTS - 1)
            PetscCall(VecZeroEntries(k->x));
        regions_set_means(&k->system->regions, vector_values(k->x), mean_factor);
        PetscCall(vector_changed(k->x));
        PetscCall(VecNorm(k->x, NORM_2, &k->guess_size));
        PetscCall(correct(k));
        if (k->reason < 0 && k->reason != KSP_DIVERGED_ITS && could_be_thorough(k)) {
            k->system->is_thorough = true;
            PetscCall(correct(k));
        }
        double size = k->size;
        if (k->reason > 0 && k->sees_error && k->first_norm > k->size / 100)
            PetscCall(VecNorm(k->x, NORM_2, &size));
        if (!(2 * size < k->size))
            break;
    }
    return 0;
}
