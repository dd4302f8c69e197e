/* Puts the levels into PETSc's PCMG. */
#include "src/solvers/multigrid/cycle.h"

#include "src/solvers/multigrid/network.h"
#include "src/solvers/multigrid/vectors.h"

enum { SMOOTHING_STEPS = 2 };

static void multiply(void *level, const double *x, double *y)
{
    network_apply(level, ((const Level *)level)->anchor, NULL, x, y);
}

static void restrict_to(void *context, const double *x, double *y)
{
    const Level *coarse = context;
    level_restrict(coarse, x, y);
    memcpy(y + coarse->count, x + coarse->finer->count, (size_t)coarse->bodies * sizeof *y);
}

static void prolong_from(void *coarse, const double *x, double *y)
{
    memset(y, 0, (size_t)level_size(((const Level *)coarse)->finer) * sizeof *y);
    level_prolong(coarse, x, y);
}

/* ---- What saves PETSc a pass through memory ---- */

static PetscErrorCode add_prolonged(Mat matrix, Vec x, Vec y, Vec sum)
{
    (void)matrix;
    PetscCall(VecCopy(y, sum));
    level_prolong(vector_level(x), vector_values(x), vector_values(sum));
    return vector_changed(sum);
}

static PetscErrorCode find_residual(Mat matrix, Vec b, Vec x, Vec residual)
{
    (void)matrix;
    const Level *level = vector_level(x);
    network_apply(level, level->anchor, vector_values(b), vector_values(x),
                  vector_values(residual));
    return vector_changed(residual);
}

/* ---- Smoothers ---- */

static PetscErrorCode smooth(PC pc, Vec b, Vec x, Vec work, PetscReal rtol, PetscReal atol,
                             PetscReal dtol, PetscInt steps, PetscBool ignores_x, PetscInt *taken,
                             PCRichardsonConvergedReason *reason)
{
    (void)pc, (void)work, (void)rtol, (void)atol, (void)dtol;
    if (ignores_x)
        PetscCall(VecZeroEntries(x));
    network_smooth(vector_level(x), vector_values(b), vector_values(x), (int)steps,
                   vector_is_cleared(x));
    *taken = steps;
    *reason = PCRICHARDSON_CONVERGED_ITS;
    return vector_changed(x);
}

static PetscErrorCode smooth_once(PC pc, Vec b, Vec x)
{
    PetscInt taken = 0;
    PCRichardsonConvergedReason reason;
    return smooth(pc, b, x, NULL, 0, 0, 0, 1, PETSC_TRUE, &taken, &reason);
}

/* An option that names a smoother, or tunes Chebyshev's, starts from Chebyshev with Jacobi. */
static PetscErrorCode wants_chebyshev(bool *answer)
{
    char *all = NULL;
    PetscCall(PetscOptionsGetAll(NULL, &all));
    *answer = strstr(all, "chebyshev");
    for (const char *at = all; (at = strstr(at, "-mg_levels_")); at++) {
        const char *pc = strstr(at, "_pc_");
        *answer |= pc && pc < at + strcspn(at, " ");
    }
    return PetscFree(all);
}

static PetscErrorCode choose_smoother(KSP smoother, bool chebyshev)
{
    PC pc = NULL;
    PetscCall(KSPGetPC(smoother, &pc));
    PetscCall(
        KSPSetTolerances(smoother, PETSC_DEFAULT, PETSC_DEFAULT, PETSC_DEFAULT, SMOOTHING_STEPS));
    PetscCall(KSPSetType(smoother, chebyshev ? KSPCHEBYSHEV : KSPRICHARDSON));
    PetscCall(PCSetType(pc, chebyshev ? PCJACOBI : PCSHELL));
    if (chebyshev) /* the rows are diagonally dominant, so no eigenvalue is above 2 */
        return KSPChebyshevSetEigenvalues(smoother, 2, 0.4);
    PetscCall(PCShellSetName(pc, "red-black Gauss-Seidel"));
    PetscCall(PCShellSetApply(pc, smooth_once));
    return PCShellSetApplyRichardson(pc, smooth);
}

/* ---- The cycle ---- */

static PetscErrorCode add_level(Cycle *cycle, Level *fine, Mat matrix, PetscInt height,
                                bool chebyshev)
{
    Level *coarse = fine + 1;
    KSP smoother = NULL;
    Mat up = NULL, down = NULL;
    PetscCall(matrix_create(fine, coarse, prolong_from, coarse, &up));
    PetscCall(SET_MATRIX_OPERATION(up, MATOP_MULT_ADD, add_prolonged));
    PetscCall(SET_MATRIX_OPERATION(up, MATOP_MULT_TRANSPOSE_ADD, add_prolonged));
    PetscCall(PCMGSetInterpolation(cycle->pc, height, up));
    PetscCall(MatDestroy(&up));
    PetscCall(matrix_create(coarse, fine, restrict_to, coarse, &down));
    PetscCall(PCMGSetRestriction(cycle->pc, height, down));
    PetscCall(MatDestroy(&down));
    PetscCall(PCMGSetResidual(cycle->pc, height, find_residual, matrix));
    PetscCall(PCMGGetSmoother(cycle->pc, height, &smoother));
    PetscCall(KSPSetOperators(smoother, matrix, matrix));
    return choose_smoother(smoother, chebyshev);
}

static double cells_of(const Level *level)
{
    return (double)level->cells[0] * (double)(level->cells[1] * level->cells[2]);
}

/* A second visit to the coarser level keeps the count of iterations from growing with the grid, and
 * costs little where all three axes are coarsened. It needs the same on all levels below. */
static PetscErrorCode choose_visits(PC pc, const Level *finest, int levels)
{
    for (int depth = levels - 3; depth >= 0; depth--) {
        if (cells_of(&finest[depth]) < 5 * cells_of(&finest[depth + 1]))
            break;
        PetscCall(PCMGSetCycleTypeOnLevel(pc, levels - 1 - depth, PC_MG_CYCLE_W));
    }
    return 0;
}

static PetscErrorCode use_multigrid(Cycle *cycle, Level *finest, int levels)
{
    bool chebyshev = false;
    KSP coarsest = NULL;
    PC shell = NULL;
    PetscCall(wants_chebyshev(&chebyshev));
    PetscCall(PCSetType(cycle->pc, PCMG));
    PetscCall(PCMGSetLevels(cycle->pc, levels, NULL));
    for (int depth = 0; depth < levels - 1; depth++)
        PetscCall(
            add_level(cycle, &finest[depth], cycle->matrix[depth], levels - 1 - depth, chebyshev));
    PetscCall(choose_visits(cycle->pc, finest, levels));
    PetscCall(PCMGGetCoarseSolve(cycle->pc, &coarsest));
    PetscCall(PCCreate(PETSC_COMM_SELF, &shell));
    PetscCall(PCSetOperators(shell, cycle->matrix[levels - 1], cycle->matrix[levels - 1]));
    PetscCall(KSPSetPC(coarsest, shell));
    PetscCall(PetscObjectDereference((PetscObject)shell));
    PetscCall(PCSetOptionsPrefix(shell, UNREACHED_PREFIX));
    PetscCall(gathered_create(&cycle->gathered, &finest[levels - 1], "mg_coarse_", shell));
    return PCSetFromOptions(cycle->pc);
}

static PetscErrorCode get_type(char *type, size_t size)
{
    PetscBool given = PETSC_FALSE;
    PetscCall(PetscOptionsGetString(NULL, NULL, "-pc_type", type, size, &given));
    return given ? 0 : PetscStrncpy(type, PCMG, size);
}

PetscErrorCode cycle_is_multigrid(bool *answer)
{
    char type[64] = "";
    PetscCall(get_type(type, sizeof type));
    *answer = strcmp(type, PCMG) == 0;
    return 0;
}

PetscErrorCode cycle_create(Cycle *cycle, Level *finest, int levels)
{
    char type[64] = "";
    PetscCall(get_type(type, sizeof type));
    for (Level *level = finest; level < finest + levels; level++)
        PetscCall(matrix_create(level, level, multiply, level, &cycle->matrix[level - finest]));
    PetscCall(PCCreate(PETSC_COMM_SELF, &cycle->pc));
    PetscCall(PCSetOperators(cycle->pc, cycle->matrix[0], cycle->matrix[0]));
    if (levels > 1)
        return use_multigrid(cycle, finest, levels);
    if (strcmp(type, PCJACOBI) == 0 || strcmp(type, PCNONE) == 0)
        return PCSetFromOptions(cycle->pc);
    return gathered_create(&cycle->gathered, finest, strcmp(type, PCMG) == 0 ? "mg_coarse_" : NULL,
                           cycle->pc);
}

PetscErrorCode cycle_update(Cycle *cycle)
{
    for (int depth = 0; depth < MOST_LEVELS && cycle->matrix[depth]; depth++)
        PetscCall(matrix_changed(cycle->matrix[depth]));
    if (cycle->gathered.pc)
        PetscCall(gathered_update(&cycle->gathered));
    return PCSetUp(cycle->pc);
}

void cycle_destroy(Cycle *cycle)
{
    (void)PCDestroy(&cycle->pc);
    for (int depth = 0; depth < MOST_LEVELS; depth++)
        (void)MatDestroy(&cycle->matrix[depth]);
    gathered_destroy(&cycle->gathered);
    *cycle = (Cycle){0};
}
