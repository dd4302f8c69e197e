/* The iterative Poisson solver: a PETSc KSP, by default conjugate gradients with a multigrid cycle.
 *
 * It solves for the correction to the guess. The cycle is close to the inverse of the operator, so
 * the preconditioned residual is close to the error in psi, and the solve ends once that is below
 * the tolerance times the size of psi. A KSP spends one cycle on that test alone, which would
 * double the cost of a good guess. So the first cycle is run here, and serves as both update and
 * test. */
#include "src/solvers/petsc/space.h"

#include <stdlib.h>

enum { MOST_LEVELS = 64, MOST_ITERATIONS = 200, SMOOTHING_STEPS = 2 };

typedef struct Krylov {
    PoissonProblem problem;
    Error fault;              /* of the team */
    Error petsc_error;        /* the first that PETSc reported */
    Space space[MOST_LEVELS]; /* the finest first */
    int levels;
    PetscOptions options; /* the deck's, kept apart from those of a program that embeds Curlew */
    FILE *nowhere;        /* where PETSc prints, on all workers but the first */
    KSP ksp;
    Vec b, x, residual, correction;
    PetscInt *unknown; /* of each of the shard's nodes */
    double rtol, atol;
    KSPNormType norm;
    PetscBool takes_guess;
    bool failed_in_solve; /* PETSc may then crash in freeing what it held */
} Krylov;

/* ---- PETSc itself ---- */

static void finish_mpi(void)
{
    int finished = 0;
    MPI_Finalized(&finished);
    if (!finished)
        MPI_Finalize();
}

/* PETSc starts on this process alone, since other ranks may never come here. A program that embeds
 * Curlew then finds PETSC_COMM_WORLD as PETSc would have set it. */
static PetscErrorCode start_petsc(void)
{
    PetscBool started = PETSC_FALSE;
    int has_mpi = 0, provided = 0;
    MPI_Initialized(&has_mpi);
    if (!has_mpi) { /* a run without a launcher has none yet, and PETSc needs one */
        MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
        atexit(finish_mpi);
    }
    PetscCall(PetscInitialized(&started));
    if (started)
        return 0;
    static char *words[] = {"curlew", "-no_signal_handler", "-skip_petscrc", NULL};
    MPI_Comm world = PETSC_COMM_WORLD == MPI_COMM_NULL ? MPI_COMM_WORLD : PETSC_COMM_WORLD;
    PETSC_COMM_WORLD = MPI_COMM_SELF;
    PetscCall(PetscInitializeNoPointers(3, words, NULL, NULL));
    PETSC_COMM_WORLD = world;
    return 0;
}

static PetscErrorCode note_error(MPI_Comm comm, int line, const char *function, const char *file,
                                 PetscErrorCode code, PetscErrorType type, const char *message,
                                 void *context)
{
    (void)comm, (void)line, (void)file, (void)type;
    Error *petsc_error = context;
    if (petsc_error->status == STATUS_OK)
        error_set(petsc_error, STATUS_FAILED, "PETSc's %s says: %s", function,
                  message ? message : "");
    return code;
}

/* PETSc's global settings, as they are outside the solver's calls. */
typedef struct Globals {
    MPI_Comm world;
    FILE *out;
} Globals;

static void print_to(FILE *stream)
{
    if (stream == PETSC_STDOUT)
        return;
    PETSC_STDOUT = stream;
    (void)PetscViewerASCIISetFILE(PETSC_VIEWER_STDOUT_SELF, stream);
}

static Globals enter_petsc(Krylov *k)
{
    const Globals outside = {PETSC_COMM_WORLD, PETSC_STDOUT};
    PETSC_COMM_WORLD = MPI_COMM_SELF;
    (void)PetscPushErrorHandler(note_error, &k->petsc_error);
    (void)PetscOptionsPush(k->options);
    print_to(k->nowhere ? k->nowhere : outside.out);
    return outside;
}

static void leave_petsc(Globals outside)
{
    print_to(outside.out);
    (void)PetscOptionsPop();
    (void)PetscPopErrorHandler();
    PETSC_COMM_WORLD = outside.world;
}

static Status outcome(Krylov *k, PetscErrorCode code, Error *error)
{
    if (k->fault.status != STATUS_OK) {
        *error = k->fault;
        return error->status;
    }
    if (!code)
        return STATUS_OK;
    if (code != PETSC_ERR_MEM && k->problem.options && k->problem.options[0])
        return FAIL(error, STATUS_BAD_INPUT, "model.petsc_options: %s", k->petsc_error.message);
    return FAIL(error, STATUS_FAILED, "%s (code %d)", k->petsc_error.message, (int)code);
}

/* ---- Set-up ---- */

static PetscErrorCode use_gathered(Space *space, KSP ksp, const char *prefix)
{
    PC shell = NULL;
    PetscCall(PCCreate(PETSC_COMM_SELF, &shell));
    PetscCall(PCSetOperators(shell, space->whole, space->whole));
    PetscCall(KSPSetPC(ksp, shell));
    PetscCall(PetscObjectDereference((PetscObject)shell));
    PetscCall(space_gather(space, shell));
    /* No option has this prefix, so those for the preconditioner reach only the one inside. */
    PetscCall(PCSetOptionsPrefix(shell, "curlew_shell_"));
    PetscCall(PCSetOptionsPrefix(space->gathered, prefix));
    PetscCall(PCSetType(space->gathered, PCLU));
    PetscCall(PCSetFromOptions(space->gathered));
    return PCSetUp(space->gathered);
}

static PetscErrorCode use_smoother(const Space *space, KSP smoother)
{
    PC pc = NULL;
    PetscCall(KSPSetOperators(smoother, space->whole, space->whole));
    PetscCall(KSPSetType(smoother, KSPCHEBYSHEV));
    PetscCall(KSPChebyshevSetEigenvalues(smoother, 2, 0.5));
    PetscCall(
        KSPSetTolerances(smoother, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT, SMOOTHING_STEPS));
    PetscCall(KSPGetPC(smoother, &pc));
    return PCSetType(pc, PCJACOBI);
}

static PetscErrorCode use_multigrid(Krylov *k, PC pc)
{
    for (Level next; level_coarsen(&k->space[k->levels - 1].level, &next); k->levels++)
        PetscCall(space_coarsen(&k->space[k->levels - 1], &next, &k->space[k->levels]));
    if (k->levels == 1)
        return use_gathered(&k->space[0], k->ksp, "mg_coarse_");
    KSP ksp = NULL;
    PetscCall(PCSetType(pc, PCMG));
    PetscCall(PCMGSetLevels(pc, k->levels, NULL));
    for (int depth = 0; depth < k->levels - 1; depth++) {
        const PetscInt height = k->levels - 1 - depth;
        PetscCall(PCMGSetInterpolation(pc, height, k->space[depth].interpolation));
        PetscCall(PCMGSetRestriction(pc, height, k->space[depth].restriction));
        PetscCall(PCMGGetSmoother(pc, height, &ksp));
        PetscCall(use_smoother(&k->space[depth], ksp));
    }
    PetscCall(PCMGGetCoarseSolve(pc, &ksp));
    return use_gathered(&k->space[k->levels - 1], ksp, "mg_coarse_");
}

/* Any preconditioner that needs the entries of the matrix gets all of them, on every worker. */
static PetscErrorCode choose_preconditioner(Krylov *k)
{
    char type[64] = PCMG;
    PC pc = NULL;
    PetscCall(PetscOptionsGetString(NULL, NULL, "-pc_type", type, sizeof type, NULL));
    PetscCall(KSPGetPC(k->ksp, &pc));
    if (strcmp(type, PCMG) == 0)
        return use_multigrid(k, pc);
    if (strcmp(type, PCJACOBI) == 0 || strcmp(type, PCNONE) == 0)
        return 0;
    return use_gathered(&k->space[0], k->ksp, NULL);
}

static PetscErrorCode make_vectors(Krylov *k)
{
    const Level *level = &k->space[0].level;
    PetscCall(MatCreateVecs(k->space[0].whole, &k->b, &k->x));
    PetscCall(MatCreateVecs(k->space[0].whole, &k->residual, &k->correction));
    PetscCall(PetscMalloc1(box_count(level->owned), &k->unknown));
    for (int64_t j = level->owned.lo[1]; j < level->owned.hi[1]; j++)
        for (int64_t i = level->owned.lo[0]; i < level->owned.hi[0]; i++)
            k->unknown[box_index(level->owned, i, j, 0)] = level_unknown(level, i, j);
    return 0;
}

static PetscErrorCode set_up(Krylov *k)
{
    const Level finest = level_finest(&k->problem);
    Mat local = NULL;
    PetscCall(PetscOptionsInsertString(NULL, k->problem.options ? k->problem.options : ""));
    PetscCall(level_laplacian(&finest, &local));
    k->levels = 1;
    PetscCall(space_create(&k->space[0], &finest, local, &k->fault));
    PetscCall(make_vectors(k));
    PetscCall(KSPCreate(PETSC_COMM_SELF, &k->ksp));
    PetscCall(KSPSetOperators(k->ksp, k->space[0].whole, k->space[0].whole));
    PetscCall(KSPSetType(k->ksp, KSPCG));
    PetscCall(KSPSetTolerances(k->ksp, k->problem.tolerance, 0, PETSC_DEFAULT, MOST_ITERATIONS));
    PetscCall(choose_preconditioner(k));
    /* The option that turns the warm start off is PETSc's, though a correction starts from 0. */
    PetscCall(KSPSetInitialGuessNonzero(k->ksp, PETSC_TRUE));
    PetscCall(KSPSetFromOptions(k->ksp));
    PetscCall(KSPGetInitialGuessNonzero(k->ksp, &k->takes_guess));
    PetscCall(KSPSetInitialGuessNonzero(k->ksp, PETSC_FALSE));
    PetscCall(KSPGetTolerances(k->ksp, &k->rtol, &k->atol, NULL, NULL));
    PetscCall(KSPSetUp(k->ksp));
    return KSPGetNormType(k->ksp, &k->norm);
}

/* ---- Solves ---- */

static PetscErrorCode remove_mean(Krylov *k, Vec x)
{
    const SolidMask *mask = k->problem.mask;
    PetscScalar sum = 0;
    if (!solid_mask_is_empty(mask))
        return 0;
    PetscCall(VecSet(k->correction, 1));
    PetscCall(VecDot(x, k->correction, &sum));
    return isfinite(sum) ? VecShift(x, -sum / (double)mask->fluid_nodes) : 0;
}

/* An island takes its value from `islands` or, without those, from its first node. */
static PetscErrorCode load(const Krylov *k, const float *array, ptrdiff_t stride,
                           const double *islands, Vec x)
{
    const Level *level = &k->space[0].level;
    const Box own = level->owned;
    const StridedArray shape = strided_array(NULL, own, stride);
    PetscScalar *values = NULL;
    PetscCall(VecZeroEntries(x));
    if (!array)
        return 0;
    PetscCall(VecGetArray(x, &values));
    const PetscInt *unknown = k->unknown;
    for (int64_t j = own.lo[1]; j < own.hi[1]; j++)
        for (int64_t i = own.lo[0]; i < own.hi[0]; i++, unknown++)
            if (*unknown >= 0 && *unknown < level->nodes)
                values[*unknown] = array[strided_offset(shape, i, j, 0)];
    for (PetscInt n = 0; n < level->unknowns - level->nodes; n++) {
        const int64_t *at = k->problem.mask->island[n].node;
        const Box node = {{at[0], at[1], 0}, {at[0] + 1, at[1] + 1, 1}};
        if (box_count(box_intersect(node, own)) > 0)
            values[level->nodes + n] =
                islands ? islands[n] : array[strided_offset(shape, at[0], at[1], 0)];
    }
    PetscCall(VecRestoreArray(x, &values));
    return space_assemble(&k->space[0], x);
}

static PetscErrorCode store(const Krylov *k, const PoissonData *data, bool is_finite)
{
    const Box own = k->space[0].level.owned;
    const PetscScalar *values = NULL;
    PetscCall(VecGetArrayRead(k->x, &values));
    const PetscInt *unknown = k->unknown;
    for (int64_t j = 0; j < box_length(own, 1); j++)
        for (int64_t i = 0; i < box_length(own, 0); i++, unknown++) {
            const float value = *unknown < 0 ? 0 : (float)values[*unknown];
            data->psi[j * data->stride + i] = is_finite ? value : NAN;
        }
    return VecRestoreArrayRead(k->x, &values);
}

/* The size of the solution in the norm that the KSP measures, as far as the guess tells. */
static PetscErrorCode solution_size(const Krylov *k, double *size)
{
    PetscCall(VecDot(k->norm == KSP_NORM_UNPRECONDITIONED ? k->b : k->x,
                     k->norm == KSP_NORM_PRECONDITIONED ? k->x : k->b, size));
    *size = sqrt(fabs(*size));
    return 0;
}

typedef struct Convergence {
    PetscInt iterations;
    KSPConvergedReason reason;
    bool is_finite;
} Convergence;

static PetscErrorCode find_residual(Krylov *k)
{
    PetscCall(MatResidual(k->space[0].whole, k->b, k->x, k->residual));
    return remove_mean(k, k->residual);
}

/* An exact 0 would never be reached, even by the solution of 0 = 0. */
static double goal(const Krylov *k, double size)
{
    return fmax(fmax(k->atol, k->rtol * size), 1e-150);
}

static PetscErrorCode run_first_cycle(Krylov *k, Convergence *convergence)
{
    PC pc = NULL;
    double change = 0, size = 0;
    PetscCall(KSPGetPC(k->ksp, &pc));
    PetscCall(PCApply(pc, k->residual, k->correction));
    PetscCall(VecAXPY(k->x, 1, k->correction));
    PetscCall(VecDot(k->correction, k->correction, &change));
    PetscCall(VecDot(k->x, k->x, &size));
    convergence->iterations = 1;
    if (sqrt(change) <= goal(k, sqrt(size))) {
        convergence->reason = KSP_CONVERGED_RTOL;
        return 0;
    }
    return find_residual(k);
}

static PetscErrorCode run_ksp(Krylov *k, Convergence *convergence)
{
    double size = 0;
    PetscInt count = 0;
    PetscCall(solution_size(k, &size));
    PetscCall(KSPSetTolerances(k->ksp, k->rtol, goal(k, size), PETSC_DEFAULT, PETSC_DEFAULT));
    PetscCall(KSPSolve(k->ksp, k->residual, k->correction));
    PetscCall(KSPGetConvergedReason(k->ksp, &convergence->reason));
    PetscCall(KSPGetIterationNumber(k->ksp, &count));
    convergence->iterations += count;
    return convergence->reason < 0 ? 0 : VecAXPY(k->x, 1, k->correction);
}

static PetscErrorCode iterate(Krylov *k, const PoissonData *data, Convergence *convergence)
{
    double residual = 0;
    PetscCall(load(k, data->source, data->stride, data->island_sums, k->b));
    PetscCall(load(k, k->takes_guess ? data->guess : NULL, data->stride, NULL, k->x));
    PetscCall(find_residual(k));
    if (k->problem.fault_hook)
        k->problem.fault_hook(k->problem.context, PHASE_SOLVE);
    PetscCall(VecDot(k->residual, k->residual, &residual));
    convergence->is_finite = isfinite(residual);
    if (convergence->is_finite && k->levels > 1 && k->norm == KSP_NORM_PRECONDITIONED)
        PetscCall(run_first_cycle(k, convergence));
    if (convergence->is_finite && convergence->reason == KSP_CONVERGED_ITERATING)
        PetscCall(run_ksp(k, convergence));
    PetscCall(remove_mean(k, k->x));
    return store(k, data, convergence->is_finite);
}

static Status solve(void *solver, const PoissonData *data, int64_t *iterations, Error *error)
{
    Krylov *k = solver;
    Convergence convergence = {0, KSP_CONVERGED_ITERATING};
    const Globals outside = enter_petsc(k);
    const PetscErrorCode code = iterate(k, data, &convergence);
    leave_petsc(outside);
    k->failed_in_solve = code != 0;
    TRY(outcome(k, code, error));
    *iterations = convergence.iterations;
    if (convergence.reason < 0)
        return FAIL(error, STATUS_FAILED,
                    "the solve for psi did not converge: PETSc gives %s after %d iterations; see "
                    "model.solver_tolerance and model.petsc_options",
                    KSPConvergedReasons[convergence.reason], (int)convergence.iterations);
    return STATUS_OK;
}

/* ---- The method ---- */

/* Some options are read only in a solve, so one is made first, with a zero residual. */
static PetscErrorCode refuse_unused_options(Krylov *k)
{
    PetscInt count = 0;
    char **names = NULL, **values = NULL, first[256] = "";
    PetscCall(PetscOptionsLeftGet(NULL, &count, &names, &values));
    const bool any = count > 0;
    PetscCall(PetscOptionsLeftRestore(NULL, &count, &names, &values));
    if (!any)
        return 0;
    k->failed_in_solve = true;
    PetscCall(KSPSolve(k->ksp, k->residual, k->correction));
    k->failed_in_solve = false;
    PetscCall(PetscOptionsLeftGet(NULL, &count, &names, &values));
    if (count > 0)
        snprintf(first, sizeof first, "%s", names[0]);
    PetscCall(PetscOptionsLeftRestore(NULL, &count, &names, &values));
    if (first[0])
        error_set(&k->petsc_error, STATUS_BAD_INPUT, "PETSc has no use for -%s; is it misspelt?",
                  first);
    return first[0] ? PETSC_ERR_USER_INPUT : 0;
}

static Status prepare(Krylov *k, const PoissonProblem *problem, Error *error)
{
    k->problem = *problem;
    if (start_petsc() || PetscOptionsCreate(&k->options))
        return FAIL(error, STATUS_FAILED, "PETSc did not start");
    /* Every worker is rank 0 to its own PETSc, and would print what a monitor prints. */
    if (problem->team->shard != 0)
        k->nowhere = fopen("/dev/null", "we");
    const Globals outside = enter_petsc(k);
    PetscErrorCode code = set_up(k);
    if (!code)
        code = refuse_unused_options(k);
    leave_petsc(outside);
    return outcome(k, code, error);
}

static Status check_size(const PoissonProblem *problem, Error *error)
{
    const Box box = layout_box(problem->layout, problem->team->shard);
    const int64_t most = PETSC_MAX_INT / 16;
    if (box_count(box) + problem->mask->islands <= most)
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "grid.cells: this PETSc takes at most %lld cells a worker; use more workers",
                (long long)most);
}

static Status create(const PoissonProblem *problem, void **solver, Error *error)
{
    Krylov *k = *solver = allocate(1, sizeof *k, error);
    const Status agreed =
        team_agree(problem->team, k ? check_size(problem, error) : error->status, error);
    if (!k || agreed != STATUS_OK)
        return agreed;
    return team_agree(problem->team, prepare(k, problem, error), error);
}

static void destroy(void *solver)
{
    Krylov *k = solver;
    if (!k)
        return;
    if (k->levels > 0 && !k->failed_in_solve) {
        const Globals outside = enter_petsc(k);
        (void)KSPDestroy(&k->ksp);
        Vec *vectors[] = {&k->b, &k->x, &k->residual, &k->correction};
        for (size_t v = 0; v < sizeof vectors / sizeof *vectors; v++)
            (void)VecDestroy(vectors[v]);
        for (int depth = 0; depth < MOST_LEVELS; depth++)
            space_destroy(&k->space[depth]);
        (void)PetscFree(k->unknown);
        leave_petsc(outside);
    }
    if (k->options)
        (void)PetscOptionsDestroy(&k->options);
    if (k->nowhere)
        fclose(k->nowhere);
    free(k);
}

__attribute__((visibility("default")))
const PoissonMethod curlew_petsc_method = {create, solve, destroy};
