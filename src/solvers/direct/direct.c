/* The direct method, for constant coefficients in a box.
 *
 * A is a sum of one operator for each axis. Transforms along all axes but the last leave a problem
 * on each line along that one. With a definite polynomial of degree 1, it is tridiagonal and is
 * swept. Otherwise the line is transformed too, and divided by the polynomial's values.
 *
 *     read, transform x -> transform y -> solve along z -> back along y -> back along x, write
 *
 * Each arrow is a transpose if the workers do not hold whole lines along the next axis. A line
 * meets the same arithmetic wherever it lies, so the bits do not depend on workers or threads. */
#include "kernels/base/pages.h"
#include "src/solvers/direct/passes.h"
#include "src/solvers/direct/pencils.h"

#include <stdlib.h>
#include <string.h>

/* The parts of the workspace, in vectors. Phases use the two arrays in turn. */
typedef struct Sizes {
    int64_t array[2];
    int64_t kept; /* what a worker does not send in a transpose */
    int64_t work; /* of one thread */
} Sizes;

typedef struct Direct {
    LinearProblem problem;
    Pencils pencils;
    Sizes sizes;
    Transform transform[3];
    Sweep sweep;
    Imbalance imbalance;
    Transpose into[MOST_PHASES], out_of[MOST_PHASES];
    double checked[MAX_DEGREE + 1]; /* the last polynomial that was found not to be resonant */
} Direct;

/* ---- What a problem needs ---- */

static bool may_sweep(const LinearProblem *problem, const Pencils *pencils, int axis)
{
    return axis == pencils->last_axis && problem->degree == 1 &&
           !(problem->layout->periodic[axis] && problem->axis[axis].edges);
}

bool linear_direct_suits(const LinearProblem *problem)
{
    const Pencils pencils = pencils_of(problem);
    for (int axis = 0; axis < 3; axis++) {
        const Line line = line_of(problem, axis);
        if (line.axis.k > 0 && !may_sweep(problem, &pencils, axis) && !transform_exists(&line))
            return false;
    }
    return true;
}

static Sizes sizes_of(const LinearProblem *problem, const Pencils *pencils)
{
    Sizes sizes = {0};
    for (int phase = 0; phase < pencils->phases; phase++) {
        const Box box = pencils_largest(pencils, phase);
        sizes.array[0] = max64(sizes.array[0], pass_array_size(box));
        if (phase > 0 && !pencils->phase[phase].by_planes) {
            const Box kept = box_intersect(box, pencils_largest(pencils, phase - 1));
            sizes.kept = max64(sizes.kept, vectors_for(box_count(kept)));
        }
    }
    sizes.array[1] = pencils->phases > 1 ? sizes.array[0] : 0;
    for (int axis = 0; axis < 3; axis++) {
        const Line line = line_of(problem, axis);
        const int64_t width = pencils->phase[pencils->phases - 1].longest[0];
        if (line.axis.k > 0)
            sizes.work = max64(sizes.work,
                               pass_work_size(&line, axis, width, may_sweep(problem, pencils, axis),
                                              transform_exists(&line)));
    }
    return sizes;
}

static size_t workspace_bytes(const Sizes *sizes, int threads)
{
    return (size_t)(sizes->array[0] + sizes->array[1] + sizes->kept + sizes->work * threads) *
           sizeof(Lanes);
}

LinearCost linear_direct_cost(const LinearProblem *problem)
{
    /* Seconds, on a core of today and a cluster's network. The first two are for one cell and axis,
     * there and back. */
    static const double PER_CELL = 1.5e-9, PER_DENSE_TERM = 4e-11;
    static const double PER_COPY = 0.5e-9, PER_MESSAGE = 1.5e-6, PER_BYTE = 2e-10;
    const Pencils pencils = pencils_of(problem);
    const Sizes sizes = sizes_of(problem, &pencils);
    LinearCost cost = {.bytes = (double)workspace_bytes(&sizes, problem->threads),
                       .idle_workers = pencils_idle(&pencils)};
    for (int axis = 0; axis < 3; axis++) {
        const Line line = line_of(problem, axis);
        if (line.axis.k == 0)
            continue;
        const bool sweeps = may_sweep(problem, &pencils, axis);
        const double terms = sweeps || transform_is_fast(&line) ? 0 : (double)line.cells;
        const double cells = (double)box_count(pencils_largest(&pencils, pencils.phase_of[axis]));
        cost.seconds += cells * (PER_CELL + PER_DENSE_TERM * terms) / problem->threads;
        cost.bytes += sweeps ? 2 * sizeof(double) * (double)line.cells : transform_bytes(&line);
    }
    for (int phase = 1; phase < pencils.phases; phase++) {
        const Phase *after = &pencils.phase[phase];
        const int others = after->group - 1;
        const double cells = (double)(box_count(pencils_largest(&pencils, phase - 1)) +
                                      box_count(pencils_largest(&pencils, phase)));
        cost.transposes += 2;
        cost.messages += 2 * others * (after->by_planes ? (int)after[-1].longest[2] : 1);
        cost.sent += cells * sizeof(double) * others / after->group;
        cost.seconds += cells * PER_COPY * (after->by_planes ? 1.0 / after->group : 2);
    }
    cost.seconds += cost.messages * PER_MESSAGE + cost.sent * PER_BYTE;
    return cost;
}

/* ---- Setting up ---- */

typedef struct Change {
    const Pencils *pencils;
    int phase;
} Change;

static Box box_before(const void *context, int shard)
{
    const Change *change = context;
    return pencils_box(change->pencils, change->phase - 1, shard);
}

static Box box_after(const void *context, int shard)
{
    const Change *change = context;
    return pencils_box(change->pencils, change->phase, shard);
}

static Status create_transform(Direct *d, int axis, Error *error)
{
    const Line line = line_of(&d->problem, axis);
    if (!transform_exists(&line))
        return FAIL(
            error, STATUS_BAD_INPUT,
            "the direct solve for %s takes at most %d cells along %c, and not %lld%s",
            d->problem.name, transform_is_fast(&line) ? MOST_CELLS : MOST_DENSE_CELLS, "xyz"[axis],
            (long long)line.cells,
            transform_is_fast(&line) ? "" : ", since that axis is stretched or has a Robin face");
    const Status status =
        transform_create(&d->transform[axis], &line, d->problem.team->heartbeat, error);
    if (status != STATUS_OK)
        transform_destroy(&d->transform[axis]);
    return status;
}

static Status prepare(Direct *d, const LinearProblem *problem, Error *error)
{
    d->problem = *problem;
    d->pencils = pencils_of(problem);
    d->sizes = sizes_of(problem, &d->pencils);
    for (int axis = 0; axis < 3; axis++) {
        const Line line = line_of(problem, axis);
        if (may_sweep(problem, &d->pencils, axis))
            TRY(sweep_create(&d->sweep, &line, error));
        else if (line.axis.k > 0)
            TRY(create_transform(d, axis, error));
    }
    for (int phase = 1; phase < d->pencils.phases; phase++) {
        const Change change = {&d->pencils, phase};
        const TransposeKind kind =
            d->pencils.phase[phase].by_planes ? TRANSPOSE_PLANES : TRANSPOSE_SWAP;
        const TransposeShape in = {kind, sizeof(double), box_before, box_after, &change};
        const TransposeShape out = {kind, sizeof(double), box_after, box_before, &change};
        TRY(transpose_create(&d->into[phase], problem->team, &in, error));
        TRY(transpose_create(&d->out_of[phase], problem->team, &out, error));
    }
    TRY(imbalance_create(&d->imbalance, problem, error));

    Workspace *workspace = problem->workspace;
    const size_t bytes = workspace_bytes(&d->sizes, problem->threads);
    if (workspace->bytes >= bytes)
        return STATUS_OK;
    void *memory = pages_allocate(bytes, error);
    if (!memory)
        return error->status;
    pages_free(workspace->memory, workspace->bytes);
    *workspace = (Workspace){memory, bytes};
    return STATUS_OK;
}

static Status create(const LinearProblem *problem, void **solver, Error *error)
{
    Direct *d = *solver = allocate(1, sizeof *d, error);
    return team_agree(problem->team, d ? prepare(d, problem, error) : error->status, error);
}

static void destroy(void *solver)
{
    Direct *d = solver;
    if (!d)
        return;
    for (int axis = 0; axis < 3; axis++)
        transform_destroy(&d->transform[axis]);
    for (int phase = 0; phase < MOST_PHASES; phase++) {
        transpose_destroy(&d->into[phase]);
        transpose_destroy(&d->out_of[phase]);
    }
    sweep_destroy(&d->sweep);
    free(d->imbalance.sums);
    free(d);
}

/* ---- Solving ---- */

static Lanes *kept_memory(const Direct *d)
{
    return (Lanes *)d->problem.workspace->memory + d->sizes.array[0] + d->sizes.array[1];
}

/* It transforms the axes of the phase that come before `last_axis`. */
static Pass pass_of(const Direct *d, const LinearData *data, int phase, int last_axis)
{
    Lanes *values = (Lanes *)d->problem.workspace->memory + phase % 2 * d->sizes.array[0];
    Pass pass = {.problem = &d->problem,
                 .data = data,
                 .transform = d->transform,
                 .box = pencils_box(&d->pencils, phase, d->problem.team->shard),
                 .values = (double *)values,
                 .work = kept_memory(d) + d->sizes.kept,
                 .work_size = d->sizes.work,
                 .has_shard = phase == 0};
    for (int axis = 0; axis < last_axis; axis++)
        pass.transforms[axis] = d->pencils.phase_of[axis] == phase;
    if (data->measures_imbalance && data->c[0] == 0 && d->imbalance.regions > 0)
        pass.imbalance = &d->imbalance;
    return pass;
}

/* Collective. A polynomial with a negative term may be indefinite, so it needs the eigenvalues of
 * the last axis too. */
static Status check_resonance(Direct *d, const LinearData *data, Error *error)
{
    const int last = d->pencils.last_axis;
    Team *team = d->problem.team;
    bool is_new = false;
    for (int power = 0; power <= d->problem.degree; power++)
        is_new |= data->c[power] != d->checked[power];
    if (!is_new)
        return STATUS_OK;
    if (!d->transform[last].eigenvalue)
        TRY(team_agree(team, create_transform(d, last, error), error));
    const Pass pass = pass_of(d, data, d->pencils.phases - 1, last);
    double found = pass_find_resonance(&pass);
    TRY(team_reduce(team, &found, sizeof found, team_keep_largest, error));
    if (found > 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "the equation for %s has no unique solution: it is resonant with a mode of the "
                    "grid, for which -div(k grad) has the eigenvalue %.12g",
                    d->problem.name, found);
    memcpy(d->checked, data->c, sizeof d->checked);
    return STATUS_OK;
}

static void call_fault_hook(const Direct *d)
{
    if (d->problem.fault_hook)
        d->problem.fault_hook(d->problem.context);
}

static Status change_phase(const Direct *d, const Transpose *transpose, const Pass *from,
                           const Pass *to, Error *error)
{
    const StridedArray source = pass_array(from->values, from->box);
    const StridedArray target = pass_array(to->values, to->box);
    transpose_start(transpose, source, target, kept_memory(d));
    if (transpose == &d->into[d->pencils.phases - 1])
        call_fault_hook(d);
    return transpose_finish(transpose, source, target, kept_memory(d), error);
}

static Status solve(void *solver, const LinearData *data, LinearReport *report, Error *error)
{
    Direct *d = solver;
    bool has_derivatives = false, has_negative_term = false;
    for (int power = 0; power <= d->problem.degree; power++) {
        has_derivatives |= power > 0 && data->c[power] != 0;
        has_negative_term |= data->c[power] < 0;
    }
    if (!has_derivatives && data->c[0] == 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "the equation for %s has no unique solution: all its coefficients are 0",
                    d->problem.name);
    const int last_axis = has_derivatives ? d->pencils.last_axis : -1;
    const int last_phase = has_derivatives ? d->pencils.phases - 1 : 0;
    if (has_negative_term && last_axis >= 0)
        TRY(check_resonance(d, data, error));

    Pass pass[MOST_PHASES] = {0};
    for (int phase = 0; phase <= last_phase; phase++) {
        pass[phase] = pass_of(d, data, phase, last_axis);
        if (phase > 0)
            TRY(change_phase(d, &d->into[phase], &pass[phase - 1], &pass[phase], error));
        pass_up(&pass[phase]);
    }
    if (last_phase == 0)
        call_fault_hook(d);
    if (last_axis < 0)
        pass_scale(&pass[0], data->c[0] == 0 ? INFINITY : data->c[0]);
    else if (d->sweep.w && !has_negative_term)
        pass_sweep(&pass[last_phase], last_axis, &d->sweep);
    else
        pass_divide(&pass[last_phase], last_axis);
    for (int phase = last_phase; phase >= 0; phase--) {
        pass_down(&pass[phase]);
        if (phase > 0)
            TRY(change_phase(d, &d->out_of[phase], &pass[phase], &pass[phase - 1], error));
    }

    *report = (LinearReport){0};
    if (pass[0].imbalance)
        TRY(imbalance_finish(&d->imbalance, d->problem.team, &report->imbalance, error));
    return STATUS_OK;
}

const LinearMethod *linear_direct(void)
{
    static const LinearMethod method = {create, solve, destroy};
    return &method;
}
