/* The matrix of a solve, and its preconditioner. */
#include "src/solvers/multigrid/system.h"

#include "src/solvers/multigrid/network.h"
#include "src/solvers/multigrid/vectors.h"

Status system_create(System *system, const LinearProblem *problem, Error *fault)
{
    Level *finest = system->level;
    system->levels = 1;
    system->regions = (Regions){finest, &system->cells};
    TRY(level_create_finest(finest, problem, fault));
    system->cells.volume = allocate((size_t)finest->count, sizeof(double), fault);
    system->cells.absorption = allocate((size_t)finest->count, sizeof(double), fault);
    return conductances_set_bodies(finest, 0);
}

void system_destroy(System *system)
{
    for (int depth = 0; depth < MOST_LEVELS; depth++)
        level_destroy(&system->level[depth]);
    regions_destroy(&system->regions);
    free(system->cells.volume);
    free(system->cells.absorption);
}

/* ---- The matrix ---- */

bool system_is_plain(const System *system)
{
    return system->degree == 1 && system->c[0] >= 0 && system->leading > 0 &&
           !system->cells.absorbs_negatively;
}

static void multiply(void *context, const double *x, double *y)
{
    const System *s = context;
    const Level *level = s->level;
    const double *volume = s->cells.volume, *absorption = s->cells.absorption;
    if (system_is_plain(s)) {
        network_apply(level, level->anchor, NULL, x, y);
        return;
    }
    network_apply(level, level->contact, NULL, x, y);
    for (int power = s->degree - 1; power > 0; power--) { /* Horner's rule */
        double *sum = vector_values(s->work[1]);
        const double c = s->c[power];
        for (ptrdiff_t at = 0; at < level->count; at++)
            sum[at] = volume[at] > 0 ? y[at] / volume[at] + c * x[at] : 0;
        network_apply(level, level->contact, NULL, sum, y);
    }
    const double c = s->c[0], per_leading = 1 / s->leading;
    for (ptrdiff_t at = 0; at < level->count; at++)
        y[at] += volume[at] * (absorption[at] * per_leading + c) * x[at];
}

bool system_set_coefficients(System *system, const double c[MAX_DEGREE + 1], int degree)
{
    while (degree > 0 && c[degree] == 0)
        degree--;
    const double leading = degree > 0 ? c[degree] : 1;
    bool differ = degree != system->degree || leading != system->leading;
    for (int power = 0; power <= degree; power++) {
        differ |= system->c[power] != c[power] / leading;
        system->c[power] = c[power] / leading;
    }
    system->degree = degree;
    system->leading = leading;
    return differ;
}

/* A rough lowest eigenvalue of A, other than 0: that of the longest axis, with a typical k. */
static double lowest_eigenvalue(const System *system)
{
    const Level *level = system->level;
    double lowest = INFINITY;
    for (int a = 0; a < 3; a++) {
        double length = 0;
        for (int64_t i = 0; i < level->cells[a]; i++)
            length += level->width[a][i];
        const double k = system->cells.typical_k[a] * system->cells.largest_k;
        lowest = k > 0 ? fmin(lowest, k * pow(M_PI / length, 2)) : lowest;
    }
    return isfinite(lowest) ? lowest : 0;
}

static double shift_for(const System *system, double absorption, double eigenvalue)
{
    const double constant = absorption / system->leading + system->c[0];
    if (system->degree <= 1)
        return fabs(constant);
    double value = 0;
    for (int power = system->degree; power > 0; power--)
        value = (value + fmax(system->c[power], 0)) * eigenvalue;
    return fmax(pow(value + fabs(constant), 1.0 / system->degree) - eigenvalue, 0);
}

PetscErrorCode system_update(System *system)
{
    const Cells *cells = &system->cells;
    const double eigenvalue = lowest_eigenvalue(system), plain = shift_for(system, 0, eigenvalue);
    for (ptrdiff_t at = 0; at < system->level->count; at++) {
        const double absorption = cells->absorption[at];
        system->level->anchor[at] =
            cells->volume[at] *
            (absorption == 0 ? plain : shift_for(system, absorption, eigenvalue));
    }
    conductances_spread_shift(system->level, system->levels);
    return cycle_update(&system->cycle);
}

/* ---- The preconditioner ---- */

static PetscErrorCode invert(const System *s, Vec b, Vec x)
{
    PetscCall(s->is_thorough ? KSPSolve(s->inner, b, x) : PCApply(s->cycle.pc, b, x));
    regions_set_means(&s->regions, vector_values(x), 0);
    return vector_changed(x);
}

static PetscErrorCode precondition(PC shell, Vec residual, Vec correction)
{
    System *s = NULL;
    PetscCall(PCShellGetContext(shell, &s));
    double *work = vector_values(s->work[0]), *z = vector_values(correction);
    if (s->regions.any) {
        PetscCall(VecCopy(residual, s->work[0]));
        regions_balance(&s->regions, work, false);
        PetscCall(vector_changed(s->work[0]));
    }
    PetscCall(invert(s, s->regions.any ? s->work[0] : residual, correction));
    for (int power = 1; power < s->degree; power++) {
        for (ptrdiff_t at = 0; at < s->level->count; at++)
            work[at] = s->cells.volume[at] * z[at];
        PetscCall(vector_changed(s->work[0]));
        PetscCall(invert(s, s->work[0], correction));
    }
    s->latest = correction;
    return 0;
}

static PetscErrorCode view(PC shell, PetscViewer viewer)
{
    System *system = NULL;
    PetscCall(PCShellGetContext(shell, &system));
    return PCView(system->cycle.pc, viewer);
}

PetscErrorCode system_precondition_with(System *system, PC shell)
{
    PetscCall(PCSetOptionsPrefix(shell, UNREACHED_PREFIX));
    PetscCall(PCSetType(shell, PCSHELL));
    PetscCall(PCShellSetName(shell, "once for each power of the operator"));
    PetscCall(PCShellSetContext(shell, system));
    PetscCall(PCShellSetView(shell, view));
    PetscCall(PCShellSetApplyTranspose(shell, precondition));
    return PCShellSetApply(shell, precondition);
}

/* ---- Building ---- */

static Status add_levels(System *system)
{
    for (Level *coarse = system->level + 1; system->levels < MOST_LEVELS; coarse++) {
        TRY(level_create_coarser(coarse, coarse - 1, system->cells.typical_k));
        if (!coarse->problem)
            break;
        system->levels++;
        TRY(conductances_set_bodies(coarse, system->level->bodies));
    }
    return STATUS_OK;
}

static PetscErrorCode create_inner_solver(System *system)
{
    PetscCall(KSPCreate(PETSC_COMM_SELF, &system->inner));
    PetscCall(KSPSetPC(system->inner, system->cycle.pc));
    PetscCall(KSPSetType(system->inner, KSPCG));
    return KSPSetTolerances(system->inner, 1e-10, 0, PETSC_DEFAULT, 200);
}

PetscErrorCode system_build(System *system)
{
    const Level *finest = system->level;
    PetscCall(cycle_is_multigrid(&system->is_multigrid));
    if (system->is_multigrid && add_levels(system) != STATUS_OK)
        return PETSC_ERR_MEM;
    PetscCall(cycle_create(&system->cycle, system->level, system->levels));
    PetscCall(vector_create(finest, &system->work[0]));
    if (finest->problem->degree > 1) {
        PetscCall(vector_create(finest, &system->work[1]));
        PetscCall(create_inner_solver(system));
    }
    return matrix_create(finest, finest, multiply, system, &system->matrix);
}

void system_clear(System *system)
{
    (void)KSPDestroy(&system->inner);
    cycle_destroy(&system->cycle);
    (void)MatDestroy(&system->matrix);
    (void)VecDestroy(&system->work[0]);
    (void)VecDestroy(&system->work[1]);
    for (; system->levels > 1; system->levels--)
        level_destroy(&system->level[system->levels - 1]);
}
