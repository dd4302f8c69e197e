/* The solver "elliptic", which runs every CurlewSolve. It brings one to the form of linear.h, and
 * hands that to the direct or the iterative method.
 *
 * With A = -div(k grad) under conditions whose values are 0, the same under the true conditions is
 * A u - B, where B is the inflow through the boundary. Only the first power of A meets those
 * conditions, so the source gains (c[1] + c[2] A + ...) B. */
#include "kernels/base/bits.h"
#include "kernels/base/pages.h"
#include "src/solvers/elliptic_problem.h"
#include "src/solvers/medium.h"
#include "src/solvers/solver.h"

#include <stdlib.h>
#include <string.h>

/* What lasts from one stage of a Solve to the next. */
typedef struct Equation {
    EllipticProblem problem;
    const LinearMethod *method;
    void *solver;
    bool has_begun;
    Boundary boundary;
    double weights[2]; /* those of the absorption in the last solve */
    /* For powers of A on the inflow: two arrays with a cell of halo. */
    Transpose halo;
    double *padded;
} Equation;

typedef struct Elliptic {
    SolverContext context;
    Workspace workspace;
    Equation equation[MAX_SOLVES];
} Elliptic;

/* One solve. */
typedef struct Solving {
    Coefficients of;
    const Equation *equation;
    Term guess;
    void *result[2];          /* the unknown, and the next guess or NULL */
    double of_capacity, of_a; /* their weights in the absorption */
    double sign;              /* by which the whole equation is multiplied */
    double of_inflow;         /* its weight in the source, unless `inflow` has all its terms */
    StridedArray inflow;
} Solving;

/* ---- Moving values ---- */

VECTORISED static void read_row(const FieldArrays *arrays, Term term, ptrdiff_t at, int64_t count,
                                double *restrict row)
{
    for (int64_t i = 0; !term.array && i < count; i++)
        row[i] = term.number;
    for (int64_t i = 0; term.array && arrays->wide && i < count; i++)
        row[i] = term.number * ((const double *)term.array)[at + i];
    for (int64_t i = 0; term.array && !arrays->wide && i < count; i++)
        row[i] = term.number * ((const float *)term.array)[at + i];
}

static void read_source(const Solving *s, const int64_t first[3], ptrdiff_t at, int64_t count,
                        double *row)
{
    const Coefficients *of = &s->of;
    const Term capacity = of->term[FACTOR_CAPACITY];
    Term source = of->term[FACTOR_SOURCE];
    source.number *= s->sign * capacity.number;
    read_row(of->arrays, source, at, count, row);
    for (int64_t i = 0; capacity.array && i < count; i++)
        row[i] *= real_get(capacity.array, of->arrays->wide, at + i);
    for (int64_t i = 0; s->inflow.first && i < count; i++)
        row[i] +=
            ((double *)
                 s->inflow.first)[strided_offset(s->inflow, first[0] + i, first[1], first[2])];
}

static double medium_value(const Solving *s, LinearArray what, const int64_t cell[3], ptrdiff_t at)
{
    if (what == LINEAR_INCLUDED)
        return 1;
    if (what >= LINEAR_K)
        return medium_face_k(&s->of, cell, (int)what - LINEAR_K);
    return s->of_capacity * coefficient(&s->of, FACTOR_CAPACITY, at) +
           s->of_a * coefficient(&s->of, FACTOR_A, at);
}

/* Adds what comes from the values that a staggered unknown has on the two walls across `axis`. */
static void add_wall_values(const Solving *s, int axis, Box part, StridedArray to)
{
    const FieldArrays *arrays = s->of.arrays;
    const LinearAxis *line = &s->equation->problem.linear.axis[axis];
    const int64_t cells = arrays->setup->grid.cells[axis];
    for (int side = 0; side < 2; side++) {
        Box layer = part;
        layer.lo[axis] = side ? cells - 2 : 0;
        layer.hi[axis] = layer.lo[axis] + 1;
        const double weight = s->of_inflow * line->k /
                              linear_width(line, cells, side * (cells - 1)) /
                              linear_distance(line, cells, layer.lo[axis]);
        layer = box_intersect(layer, part);
        for (int64_t at = 0; at < box_count(layer); at++) {
            const Box one = box_run(layer, at, 1);
            const ptrdiff_t wall = arrays_offset(arrays, one.lo[0], one.lo[1], one.lo[2]) +
                                   (2 * side - 1) * arrays->stride[axis];
            ((double *)to.first)[strided_offset(to, one.lo[0], one.lo[1], one.lo[2])] +=
                weight * real_get(s->result[0], arrays->wide, wall);
        }
    }
}

static void read_part(const void *context, LinearArray what, Box part, StridedArray to)
{
    const Solving *s = context;
    const FieldArrays *arrays = s->of.arrays;
    const int64_t count = box_length(part, 0), i0 = part.lo[0];
    for (int64_t k = part.lo[2]; k < part.hi[2]; k++)
        for (int64_t j = part.lo[1]; j < part.hi[1]; j++) {
            double *row = (double *)to.first + strided_offset(to, i0, j, k);
            const ptrdiff_t at = arrays_offset(arrays, i0, j, k);
            if (what == LINEAR_SOURCE)
                read_source(s, (const int64_t[]){i0, j, k}, at, count, row);
            else if (what == LINEAR_GUESS)
                read_row(arrays, s->guess, at, count, row);
            for (int64_t i = 0; what > LINEAR_GUESS && i < count; i++)
                row[i] = medium_value(s, what, (const int64_t[]){i0 + i, j, k}, at + i);
            for (int64_t i = 0; solve_has_solid(s->of.solve) && i < count; i++)
                row[i] = is_solid(&s->of, at + i) ? 0 : row[i];
        }
    if (what == LINEAR_SOURCE && !s->inflow.first)
        boundary_add_inflow(&s->equation->boundary, arrays->patch.box, part, s->of_inflow, to);
    for (int axis = 0; axis < 3; axis++)
        if (s->equation->problem.linear.axis[axis].placing == HIGH_FACES)
            add_wall_values(s, axis, part, to);
}

static void write_row(const Solving *s, const double *row, ptrdiff_t at, int64_t count)
{
    const Coefficients *of = &s->of;
    const bool wide = of->arrays->wide, stays = of->term[FACTOR_SOURCE].array == s->result[0];
    const double least = of->arrays->setup->flushes ? real_tiny(wide) : 0;
    for (int64_t i = 0, end = count; i < count; i = end + 1) {
        for (end = solve_has_solid(of->solve) ? i : count; end < count && !is_solid(of, at + end);)
            end++;
        reals_from_doubles(real_at(s->result[0], wide, at + i), wide, row + i, end - i, least);
        if (end < count && !stays)
            real_set(s->result[0], wide, at + end,
                     of->solve->solid_is_fixed ? coefficient(of, FACTOR_SOLID_VALUE, at + end) : 0);
    }
    if (s->result[1])
        memcpy(real_at(s->result[1], wide, at), real_at(s->result[0], wide, at),
               (size_t)count * real_bytes(wide));
}

static void write_part(const void *context, Box part, StridedArray from)
{
    const Solving *s = context;
    for (int axis = 0; axis < 3; axis++)
        if (s->equation->problem.keeps_wall[axis])
            part.hi[axis] = min64(part.hi[axis], s->of.arrays->setup->grid.cells[axis] - 1);
    for (int64_t k = part.lo[2]; k < part.hi[2]; k++)
        for (int64_t j = part.lo[1]; j < part.hi[1]; j++)
            write_row(s, (double *)from.first + strided_offset(from, part.lo[0], j, k),
                      arrays_offset(s->of.arrays, part.lo[0], j, k), box_length(part, 0));
}

/* ---- Posing the problem ---- */

/* Gives the factors that may differ from those of the last solve, as a bit for each. */
static unsigned gather(Solving *s, const SolveCall *call)
{
    const Stage *stage = call->stage;
    const FieldArrays *arrays = call->arrays;
    const Solve *solve = stage->solve;
    unsigned changing = 0;
    s->of = (Coefficients){arrays, solve};
    for (FactorName name = 0; name < FACTORS; name++) {
        const Factor factor = solve->factor[name];
        const bool is_k = name >= FACTOR_K && name < FACTOR_SOLID;
        s->of.term[name].number = is_k ? fabs(factor.number) : factor.number;
        if (factor.signal >= 0)
            s->of.term[name].number *=
                real_get(call->constants, arrays->wide, CURLEW_AT_PARAMETERS + factor.signal);
        changing |= (unsigned)(factor.signal >= 0) << name;
    }
    for (const Binding *in = stage->in; in < stage->in + stage->inputs; in++) {
        if (in->port == PORT_GUESS)
            s->guess = (Term){1, arrays->array[in->slot]};
        else
            s->of.term[in->port].array = arrays->array[in->slot];
        changing |= (unsigned)slots_have(call->changing, in->slot) << in->port;
    }
    for (int i = 0; i < stage->outputs; i++)
        s->result[i] = arrays->array[stage->out[i].slot];
    if (solve->is_implicit)
        s->guess = s->of.term[FACTOR_SOURCE];

    const int slot = stage->out[PORT_UNKNOWN].slot, field = arrays->plan->slot[slot].boundary;
    if (ghosts_conditions(arrays->walls, slot))
        s->of.walls = *ghosts_conditions(arrays->walls, slot);
    else if (field >= 0)
        memcpy(s->of.walls.boundary, arrays->setup->boundary[field], sizeof s->of.walls.boundary);
    for (int face = 0; solve->unknown >= arrays->plan->model->field_count && face < 6; face++)
        if (solve->open_faces >> face & 1)
            s->of.walls.boundary[face / 2][face % 2].kind = CURLEW_DIRICHLET;
    return changing;
}

/* Sets the polynomial, with its highest power positive, and the weights that go with it. */
static void set_polynomial(Solving *s, double dt, double of_dt, double c[MAX_DEGREE + 1])
{
    const Solve *solve = s->of.solve;
    const Term *term = s->of.term;
    const Factor *k = solve->factor + FACTOR_K;
    const double step = solve->is_implicit ? dt / 2 : 1;
    const double l_per_a = k[0].number + k[1].number + k[2].number < 0 ? 1 : -1;
    double power = of_dt != 0 ? step * of_dt * dt : step;
    for (int n = 1; n <= solve->degree; n++)
        c[n] = term[FACTOR_LAP + n - 1].number * (power *= l_per_a);
    s->sign = c[solve->degree] < 0 ? -1 : 1;
    for (int n = 1; n <= solve->degree; n++)
        c[n] *= s->sign;
    s->of_inflow = c[1];
    s->of_capacity = s->sign * solve->is_implicit;
    s->of_a = s->sign * step;
    /* What is the same in all cells goes into c[0]. */
    double *weight[] = {&s->of_capacity, &s->of_a};
    const Term part[] = {term[FACTOR_CAPACITY], term[FACTOR_A]};
    for (int i = 0; i < 2; i++)
        if (!part[i].array) {
            c[0] += *weight[i] * part[i].number;
            *weight[i] = 0;
        }
}

/* The boundary waits for the first solve, since that brings the halo of the solid. */
static Status begin(Equation *equation, const Coefficients *of, Error *error)
{
    const EllipticProblem *problem = &equation->problem;
    const Layout *layout = problem->linear.layout;
    if (!problem->is_direct || problem->has_inflow)
        TRY(boundary_create(&equation->boundary, of, problem->open_walls, error));
    if (!problem->has_inflow || of->solve->degree == 1)
        return STATUS_OK;
    TRY(transpose_create_halo(&equation->halo, problem->linear.team, layout, sizeof(double),
                              error));
    const size_t count = (size_t)box_count(layout_padded_box(layout, problem->linear.team->shard));
    equation->padded = allocate(2 * count, sizeof(double), error);
    return equation->padded ? STATUS_OK : STATUS_FAILED;
}

/* By Horner's rule. */
static Status raise_inflow(Solving *s, const double *c, Error *error)
{
    const Equation *equation = s->equation;
    const LinearProblem *problem = &equation->problem.linear;
    const Box shard = s->of.arrays->patch.box,
              box = layout_padded_box(problem->layout, problem->team->shard);
    memset(equation->padded, 0, 2 * (size_t)box_count(box) * sizeof(double));
    for (int n = problem->degree; n > 0; n--) {
        const StridedArray before = s->inflow;
        s->inflow =
            strided_array(equation->padded + n % 2 * box_count(box), box, box_length(box, 0));
        if (n < problem->degree) {
            TRY(transpose_run(&equation->halo, before, before, error));
            medium_apply(&s->of, &equation->boundary, before, s->inflow);
        }
        boundary_add_inflow(&equation->boundary, shard, shard, c[n], s->inflow);
    }
    return STATUS_OK;
}

/* ---- The method ---- */

static Status solve(void *solver, SolveCall *call, Error *error)
{
    enum { K_BITS = 7U << FACTOR_K, MEDIUM_BITS = K_BITS | 1U << FACTOR_SOLID_H };
    Elliptic *elliptic = solver;
    const Solve *given = call->stage->solve;
    Equation *equation = &elliptic->equation[given->number];
    const EllipticProblem *problem = &equation->problem;
    if (given->is_implicit && call->dt == 0)
        return STATUS_OK;
    Solving s = {.equation = equation};
    const unsigned changing = gather(&s, call);
    if (changing >> FACTOR_SOLID & 1)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: the solid of the solve for %s cannot change with time",
                    elliptic->context.config->path, problem->linear.name);
    const bool is_first = !equation->has_begun;
    if (is_first)
        TRY(team_agree(problem->linear.team, begin(equation, &s.of, error), error));
    equation->has_begun = true;
    if (is_first || call->walls_change || changing & (MEDIUM_BITS | 1U << FACTOR_SOLID_VALUE))
        boundary_evaluate(&equation->boundary, &s.of);

    LinearData data = {.read = read_part,
                       write_part,
                       &s,
                       call->checks && !given->is_implicit && !given->is_balanced};
    set_polynomial(&s, call->dt, call->stage->of_dt, data.c);
    const unsigned absorbing = (unsigned)(s.of_a != 0) << FACTOR_A | (unsigned)(s.of_capacity != 0)
                                                                         << FACTOR_CAPACITY;
    data.medium =
        (Medium){equation->boundary.contact, equation->boundary.faces, 0,
                 is_first || changing & (MEDIUM_BITS | absorbing) ||
                     (call->walls_change && problem->h_varies) ||
                     equation->weights[0] != s.of_capacity || equation->weights[1] != s.of_a};
    equation->weights[0] = s.of_capacity;
    equation->weights[1] = s.of_a;
    if (equation->padded)
        TRY(raise_inflow(&s, data.c, error));
    const Status status = equation->method->solve(equation->solver, &data, &call->report, error);
    return status == STATUS_OK || status == STATUS_INTERRUPTED
               ? status
               : error_context(error, "%s", elliptic->context.config->path);
}

static Status pose(Elliptic *elliptic, int index, Error *error)
{
    const SolverContext *context = &elliptic->context;
    Equation *equation = &elliptic->equation[index];
    TRY(elliptic_problem(context->config, context->layout, &context->config->plan.solve[index],
                         &equation->problem, error));
    LinearProblem *linear = &equation->problem.linear;
    linear->team = context->team;
    linear->workspace = &elliptic->workspace;
    linear->fault_hook = solver_fault_hook;
    linear->context = &elliptic->context;
    equation->method = linear_direct();
    return equation->problem.is_direct ? STATUS_OK : linear_iterative(&equation->method, error);
}

static Status create(const SolverContext *context, const FieldArrays *arrays, void **solver,
                     Error *error)
{
    Elliptic *elliptic = *solver = team_allocate(context->team, 1, sizeof *elliptic, error);
    if (!elliptic)
        return error->status;
    elliptic->context = *context;
    for (int index = 0; index < arrays->plan->solves; index++) {
        Equation *equation = &elliptic->equation[index];
        TRY(team_agree(context->team, pose(elliptic, index, error), error));
        const Status status =
            equation->method->create(&equation->problem.linear, &equation->solver, error);
        TRY(status == STATUS_BAD_INPUT ? error_context(error, "%s", context->config->path)
                                       : status);
    }
    return STATUS_OK;
}

static void destroy(void *solver)
{
    Elliptic *elliptic = solver;
    for (Equation *equation = elliptic->equation; equation < elliptic->equation + MAX_SOLVES;
         equation++) {
        if (equation->solver)
            equation->method->destroy(equation->solver);
        boundary_destroy(&equation->boundary);
        transpose_destroy(&equation->halo);
        free(equation->padded);
    }
    pages_free(elliptic->workspace.memory, elliptic->workspace.bytes);
    free(elliptic);
}

static Status check(const Config *config, const Layout *layout, double *bytes, Error *error)
{
    const double cells = (double)box_count(layout_box(layout, 0));
    double shared = 0;
    bool iterates = false;
    *bytes = 0;
    for (int index = 0; index < config->plan.solves; index++) {
        EllipticProblem problem;
        TRY(elliptic_problem(config, layout, &config->plan.solve[index], &problem, error));
        iterates |= !problem.is_direct;
        if (problem.is_direct)
            shared = fmax(shared, linear_direct_cost(&problem.linear).bytes);
        else
            *bytes += cells * (problem.linear.axis[layout->dims - 1].edges
                                   ? ITERATIVE_STRETCHED_CELL_BYTES
                                   : ITERATIVE_CELL_BYTES);
    }
    *bytes += shared;
    if (config->setup.petsc_options && !iterates)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: model.petsc_options: every solve here is direct; to use them, set "
                    "model.solver: petsc",
                    config->path);
    return STATUS_OK;
}

static LinearCost cost(const Config *config, const Layout *layout, const Stage *stage)
{
    EllipticProblem problem;
    const Status status = elliptic_problem(config, layout, stage->solve, &problem, &(Error){0});
    return status == STATUS_OK && problem.is_direct ? linear_direct_cost(&problem.linear)
                                                    : (LinearCost){0};
}

const SolverMethod elliptic_solver = {ELLIPTIC_SOLVER, check, create, solve, destroy, .cost = cost};
