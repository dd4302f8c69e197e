/* The iterative method of linear.h: it moves the data of a solve in and out, and keeps the system
 * up to date. Start with system.h for the equations, and krylov.h for the iteration. */
#include "kernels/base/bits.h"
#include "src/solvers/multigrid/krylov.h"
#include "src/solvers/multigrid/session.h"
#include "src/solvers/multigrid/vectors.h"

typedef struct Iterative {
    LinearProblem problem;
    Error fault; /* of the team, or of the medium */
    Session session;
    System system;
    Krylov krylov;
    bool petsc_failed; /* it may then crash in freeing what it held */
    bool has_medium;
    int built_bodies; /* what the levels were built for */
    double built_k[3];

    const LinearData *data; /* of the solve in progress */
    LinearReport *report;
    double *b, *x;  /* the values of the Krylov method's vectors */
    bool is_finite; /* are the medium and the coefficients */
    double scale;   /* a power of 2 that keeps the squares of the data within range */
} Iterative;

static Status pass_on_fault(const Iterative *it, Error *error)
{
    if (it->fault.status != STATUS_OK)
        *error = it->fault;
    return it->fault.status;
}

static Status run(Iterative *it, SessionWork *work, Error *error)
{
    const Status status = session_run(&it->session, work, it, error);
    it->petsc_failed |= status != STATUS_OK;
    TRY(pass_on_fault(it, error));
    return status;
}

/* ---- Following the medium ---- */

static PetscErrorCode clear(void *context)
{
    Iterative *it = context;
    krylov_destroy(&it->krylov);
    system_clear(&it->system);
    return 0;
}

static PetscErrorCode build(void *context)
{
    Iterative *it = context;
    BUSY_IN_SCOPE(it->problem.team->heartbeat);
    PetscCall(clear(it));
    it->built_bodies = it->system.level->bodies;
    memcpy(it->built_k, it->system.cells.typical_k, sizeof it->built_k);
    PetscCall(system_build(&it->system));
    return krylov_create(&it->krylov, &it->system);
}

static PetscErrorCode update(void *context)
{
    return system_update(&((Iterative *)context)->system);
}

static bool suits_the_levels(const Iterative *it)
{
    const double *k = it->system.cells.typical_k;
    return it->krylov.ksp && it->built_bodies == it->system.level->bodies &&
           k[0] == it->built_k[0] && k[1] == it->built_k[1] && k[2] == it->built_k[2];
}

static Status take_medium(Iterative *it, const LinearData *data, Error *error)
{
    System *system = &it->system;
    const Medium *medium = &data->medium;
    it->has_medium = false;
    conductances_read(system->level, &system->cells, data);
    TRY(pass_on_fault(it, error));
    if (!suits_the_levels(it))
        TRY(team_agree(it->problem.team, run(it, build, error), error));
    if (!system->cells.is_finite)
        return STATUS_OK;
    it->has_medium = conductances_coarsen(system->level, system->levels, medium) == STATUS_OK &&
                     regions_find(&system->regions, medium) == STATUS_OK;
    return pass_on_fault(it, error);
}

/* ---- The data of a solve ---- */

static void read_row(const Level *level, const Row *row, void *context)
{
    const Iterative *it = context;
    const LinearData *data = it->data;
    const double *volume = it->system.cells.volume, per_leading = 1 / it->system.leading;
    double *b = it->b, *x = it->x;
    const bool guesses = it->krylov.takes_guess;
    data->read(data->context, LINEAR_SOURCE, level_row_box(row), level_array(level, b));
    if (guesses)
        data->read(data->context, LINEAR_GUESS, level_row_box(row), level_array(level, x));
    for (ptrdiff_t at = row->at, end = at + row->length; at < end; at++) {
        b[at] = volume[at] > 0 ? b[at] * per_leading * volume[at] : 0;
        x[at] = volume[at] > 0 && guesses ? x[at] : 0;
    }
}

static void read_vectors(Iterative *it)
{
    const Level *level = it->system.level;
    memset(it->b, 0, (size_t)level->count * sizeof(double));
    memset(it->x, 0, (size_t)level->count * sizeof(double));
    level_for_rows(level, level->own, read_row, it);
    for (int body = 0; body < level->bodies; body++) {
        it->b[level->count + body] = it->data->body_source[body] / it->system.leading;
        it->x[level->count + body] = it->krylov.takes_guess ? it->data->body_value[body] : 0;
    }
}

static void write_row(const Level *level, const Row *row, void *context)
{
    const Iterative *it = context;
    const double *volume = it->system.cells.volume, per_scale = 1 / it->scale;
    double *x = it->x;
    for (ptrdiff_t at = row->at, end = at + row->length; at < end; at++)
        x[at] = volume[at] > 0 ? x[at] * per_scale : 0;
    it->data->write(it->data->context, level_row_box(row), level_array(level, x));
}

static void write_solution(Iterative *it)
{
    const Level *level = it->system.level;
    level_for_rows(level, level->own, write_row, it);
    for (int body = 0; body < level->bodies; body++)
        it->data->body_value[body] = it->x[level->count + body] / it->scale;
}

/* INFINITY if any is not finite. */
VECTORISED static double largest_magnitude(const double *x, ptrdiff_t count)
{
    int highest = 0; /* the upper half of the bits */
    for (ptrdiff_t at = 0; at < count; at++) {
        const int bits = (int)(double_bits(x[at]) >> 32) & INT32_MAX;
        highest = bits > highest ? bits : highest;
    }
    return highest >> 20 == 0x7ff ? INFINITY : highest ? ldexp(1, (highest >> 20) - 1023) : 0;
}

/* Chooses the scale, which is NaN for data that are not finite, and applies it. */
static void scale_vectors(Iterative *it)
{
    const Level *level = it->system.level;
    double largest[2] = {largest_magnitude(it->b, level_size(level)),
                         largest_magnitude(it->x, level_size(level))};
    level_reduce(level, largest, sizeof largest, team_keep_largest);
    const double source = largest[0], guess = largest[1];
    it->scale = source > 1e50 || (source < 1e-50 && source > 0) ? 1 / source : 1;
    if (isinf(source) || isinf(guess) || !it->is_finite)
        it->scale = NAN;
    if (isnan(it->scale))
        return;
    if (source == 0 || guess * it->scale > 1e120)
        memset(it->x, 0, (size_t)level_size(level) * sizeof(double));
    for (ptrdiff_t at = 0; it->scale != 1 && at < level_size(level); at++) {
        it->b[at] *= it->scale;
        it->x[at] *= it->scale;
    }
}

static void divide(const Iterative *it)
{
    const Cells *cells = &it->system.cells;
    for (ptrdiff_t at = 0; at < it->system.level->count; at++) {
        const double factor = cells->volume[at] * (cells->absorption[at] + it->system.c[0]);
        it->x[at] = factor != 0 ? it->b[at] / factor : 0;
    }
}

static PetscErrorCode iterate(Iterative *it)
{
    System *system = &it->system;
    Krylov *k = &it->krylov;
    PetscCheck(!k->is_preonly || system_is_plain(system), PETSC_COMM_SELF, PETSC_ERR_USER_INPUT,
               "-ksp_type preonly cannot solve for %s, whose equation has higher powers of the "
               "Laplacian or a negative absorption",
               it->problem.name);
    if (it->data->measures_imbalance && system->c[0] == 0 && system->regions.any)
        it->report->imbalance =
            regions_imbalance(&system->regions, it->b, vector_values(system->work[0]));
    regions_balance(&system->regions, it->b, true);
    PetscCall(vector_changed(k->b));
    PetscCall(krylov_solve(k, system->c[0] != 0 ? 1 / system->c[0] : 0));
    it->report->iterations = k->iterations;
    return 0;
}

static PetscErrorCode find_solution(void *context)
{
    Iterative *it = context;
    it->b = vector_values(it->krylov.b);
    it->x = vector_values(it->krylov.x);
    it->krylov.reason = KSP_CONVERGED_ITS;
    read_vectors(it);
    if (it->problem.fault_hook)
        it->problem.fault_hook(it->problem.context);
    scale_vectors(it);
    if (isnan(it->scale))
        return 0;
    if (it->system.degree > 0)
        return iterate(it);
    divide(it);
    return 0;
}

static Status report_failure(const Iterative *it, Error *error)
{
    const KSPConvergedReason reason = it->krylov.reason;
    if (reason == KSP_DIVERGED_INDEFINITE_MAT && !system_is_plain(&it->system))
        return FAIL(error, STATUS_FAILED,
                    "the solve for %s did not converge: its equation is not positive definite, as "
                    "conjugate gradients need. Implicit terms need a shorter step; for an elliptic "
                    "equation with few negative modes, set model.petsc_options to -ksp_type gmres",
                    it->problem.name);
    return FAIL(error, STATUS_FAILED,
                "the solve for %s did not converge: PETSc gives %s after %lld iterations; see "
                "model.solver_tolerance and model.petsc_options",
                it->problem.name, KSPConvergedReasons[reason], (long long)it->krylov.iterations);
}

static bool are_finite(const double *c, int degree)
{
    bool finite = true;
    for (int power = 0; power <= degree; power++)
        finite &= isfinite(c[power]) != 0;
    return finite;
}

static Status solve(void *solver, const LinearData *data, LinearReport *report, Error *error)
{
    Iterative *it = solver;
    System *system = &it->system;
    *report = (LinearReport){0};
    it->data = data;
    it->report = report;
    it->fault.status = STATUS_OK;
    const bool is_new = !it->has_medium || data->medium.changed;
    if (is_new)
        TRY(take_medium(it, data, error));
    const bool differs = system_set_coefficients(system, data->c, it->problem.degree);
    if (system->degree > 1 && data->medium.bodies > 0)
        return FAIL(error, STATUS_FAILED, "the solve for %s has both bodies and a degree above 1",
                    it->problem.name);
    it->is_finite = system->cells.is_finite && are_finite(system->c, system->degree);
    if ((is_new || differs) && it->is_finite && system->degree > 0)
        TRY(team_agree(it->problem.team, run(it, update, error), error));
    TRY(run(it, find_solution, error));
    if (it->krylov.reason < 0)
        return report_failure(it, error);
    write_solution(it);
    return STATUS_OK;
}

/* ---- Starting and ending ---- */

static void read_ones(const void *context, LinearArray what, Box part, StridedArray to)
{
    (void)context, (void)what;
    double *row = (double *)to.first + strided_offset(to, part.lo[0], part.lo[1], part.lo[2]);
    for (int64_t i = 0; i < box_length(part, 0); i++)
        row[i] = 1;
}

static PetscErrorCode try_options(void *context)
{
    PetscCall(update(context));
    return krylov_refuse_unused_options(&((Iterative *)context)->krylov);
}

/* Only a solve brings the medium, so a uniform one stands in for it. */
static Status check_options(Iterative *it, Error *error)
{
    const LinearData uniform = {{0, 1}, read_ones};
    TRY(take_medium(it, &uniform, error));
    it->has_medium = false;
    system_set_coefficients(&it->system, uniform.c, 1);
    return team_agree(it->problem.team, run(it, try_options, error), error);
}

static Status prepare(Iterative *it, Error *error)
{
    const LinearProblem *problem = &it->problem;
    const int64_t most = INT32_MAX / 16;
    if (box_count(layout_box(problem->layout, problem->team->shard)) > most)
        return FAIL(error, STATUS_BAD_INPUT,
                    "grid.cells: the iterative solver takes at most %lld cells a worker; use more "
                    "workers",
                    (long long)most);
    /* Every worker is rank 0 to its own PETSc, and would print what a monitor prints. */
    TRY(session_open(&it->session, problem->options, problem->team->shard != 0, error));
    system_create(&it->system, problem, &it->fault);
    return pass_on_fault(it, error);
}

static Status create(const LinearProblem *problem, void **solver, Error *error)
{
    Iterative *it = *solver = team_allocate(problem->team, 1, sizeof *it, error);
    if (!it)
        return error->status;
    it->problem = *problem;
    TRY(team_agree(problem->team, prepare(it, error), error));
    return it->session.has_options ? check_options(it, error) : STATUS_OK;
}

static void destroy(void *solver)
{
    Iterative *it = solver;
    if (!it)
        return;
    if (it->system.levels > 0 && !it->petsc_failed)
        run(it, clear, &(Error){0});
    system_destroy(&it->system);
    session_close(&it->session);
    free(it);
}

__attribute__((visibility("default")))
const LinearMethod curlew_iterative_method = {create, solve, destroy};
