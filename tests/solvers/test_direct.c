/* The direct method on random problems. The operator is applied to each result by code of its own,
 * with ghost values. Under mpiexec, every decomposition must also give the bits of one worker. */
#include "kernels/base/pages.h"
#include "src/solvers/linear.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef struct Case {
    Layout layout;
    LinearAxis axis[3];
    double edges[2100];
    int degree;
    double c[MAX_DEGREE + 1];
    Box box;
    double *f, *u;
    LinearReport report;
    int hooks;
    Error error;
} Case;

static Team world, alone;
static Workspace workspace;
static uint64_t seed;
static int messages;

static int draw(int count)
{
    seed = seed * 6364136223846793005U + 1442695040888963407U;
    return (int)((seed >> 33) % (uint64_t)count);
}

static double uniform(void)
{
    return draw(1 << 30) / (double)(1 << 30);
}

/* ---- Solving ---- */

static void copy(const Case *c, Box part, StridedArray array, bool reads)
{
    for (int64_t at = 0; at < box_count(part); at++) {
        const Box cell = box_run(part, at, 1);
        const int64_t *i = cell.lo, index = box_index(c->box, i[0], i[1], i[2]);
        double *value = (double *)array.first + strided_offset(array, i[0], i[1], i[2]);
        if (reads)
            *value = c->f[index];
        else
            c->u[index] = *value;
    }
}

static void read_part(const void *context, LinearArray what, Box part, StridedArray to)
{
    (void)what;
    copy(context, part, to, true);
}

static void write_part(const void *context, Box part, StridedArray from)
{
    copy(context, part, from, false);
}

/* Takes the place of MPI's own, to count the messages of a solve. */
int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    messages += tag == TAG_SOLVER;
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

static void count_hook(void *context)
{
    ((Case *)context)->hooks++;
}

/* An earlier solve, with other coefficients, must leave no trace. */
static Status solve(Case *c, Team *team, int threads)
{
    const LinearProblem problem = {team,
                                   &c->layout,
                                   {c->axis[0], c->axis[1], c->axis[2]},
                                   c->degree,
                                   threads,
                                   &workspace,
                                   .name = "u",
                                   .fault_hook = count_hook,
                                   .context = c};
    LinearData data = {{0, 2, 1, 1, 1}, read_part, write_part, c, .measures_imbalance = true};
    void *solver = NULL;
    assert_true(linear_direct_suits(&problem));
    const LinearCost cost = linear_direct_cost(&problem);
    assert_int_equal(linear_direct()->create(&problem, &solver, &c->error), STATUS_OK);
    if (threads > 1)
        assert_int_equal(linear_direct()->solve(solver, &data, &c->report, &c->error), STATUS_OK);
    memset(workspace.memory, 0xff, workspace.bytes);
    memcpy(data.c, c->c, sizeof data.c);
    c->hooks = messages = 0;
    const Status status = linear_direct()->solve(solver, &data, &c->report, &c->error);
    linear_direct()->destroy(solver);
    assert_int_equal(c->hooks, status == STATUS_OK);
    assert_true(messages <= cost.messages && (double)workspace.bytes <= cost.bytes);
    if (status == STATUS_OK && c->c[1] != 0 && cost.idle_workers == 0 &&
        c->layout.cells[0] * c->layout.cells[1] < 8000)
        assert_int_equal(messages, cost.messages);
    pages_free(workspace.memory, workspace.bytes);
    workspace = (Workspace){0};
    return status;
}

/* ---- The operator ---- */

static double edge(const LinearAxis *axis, int64_t i)
{
    return axis->edges ? axis->edges[i] : (double)i * axis->spacing;
}

static bool is_on_wall(const Case *c, int64_t at)
{
    const Box cell = box_run(c->box, at, 1);
    for (int a = 0; a < c->layout.dims; a++)
        if (!c->layout.periodic[a] && c->axis[a].placing != CENTRES &&
            cell.lo[a] == (c->axis[a].placing == LOW_FACES ? 0 : c->layout.cells[a] - 1))
            return true;
    return false;
}

static double second_derivative(const Case *c, int a, int64_t i, const double *u, int64_t stride)
{
    const LinearAxis *axis = &c->axis[a];
    const int64_t n = c->layout.cells[a];
    const double width = edge(axis, i + 1) - edge(axis, i);
    double slope[2], gap[2];
    for (int side = 0; side < 2; side++) {
        const int64_t next = i + 2 * (int64_t)side - 1;
        const bool inside = next >= 0 && next < n;
        double value = u[((next + n) % n - i) * stride];
        gap[side] = inside ? (width + edge(axis, next + 1) - edge(axis, next)) / 2 : width;
        if (axis->placing == HIGH_FACES && !c->layout.periodic[a])
            gap[side] = edge(axis, i + side + 1) - edge(axis, i + side);
        if (!inside && !c->layout.periodic[a]) {
            const double biot = axis->h[side] * width;
            value = axis->placing != CENTRES ? 0
                    : isinf(biot)            ? -*u
                                             : *u * (1 - biot / (1 + biot / 2));
        }
        slope[side] = (value - *u) / gap[side];
    }
    return (slope[0] + slope[1]) / (axis->placing == CENTRES ? width : (gap[0] + gap[1]) / 2);
}

/* to = A from + factor u */
static void apply(const Case *c, const double *from, double factor, double *to)
{
    for (int64_t at = 0; at < box_count(c->box); at++) {
        to[at] = factor * c->u[at];
        int64_t stride = 1;
        for (int a = 0; a < c->layout.dims && !is_on_wall(c, at); stride *= c->layout.cells[a++])
            to[at] -= c->axis[a].k *
                      second_derivative(c, a, at / stride % c->layout.cells[a], from + at, stride);
    }
}

static bool is_singular(const Case *c)
{
    bool closed = c->c[0] == 0;
    for (int a = 0; a < c->layout.dims; a++)
        closed &=
            c->axis[a].k == 0 || c->layout.periodic[a] || c->axis[a].h[0] + c->axis[a].h[1] == 0;
    return closed;
}

/* The first cell of the region that holds cell `at`, and the volume of that cell. */
static int64_t region_of(const Case *c, int64_t at, double *volume)
{
    Box cell = box_run(c->box, at, 1);
    *volume = 1;
    for (int a = 0; a < c->layout.dims; a++)
        if (c->axis[a].k > 0) {
            *volume *= edge(&c->axis[a], cell.hi[a]) - edge(&c->axis[a], cell.lo[a]);
            cell.lo[a] = 0;
        }
    return box_index(c->box, cell.lo[0], cell.lo[1], cell.lo[2]);
}

static void assert_solution(const Case *c, int number)
{
    const int64_t count = box_count(c->box);
    struct {
        double volume, f, size, u;
    } *sum = calloc((size_t)count + 1, sizeof *sum);
    double *p = calloc(2 * (size_t)count + 1, sizeof *p), *q = p + count;
    double norm = 0, terms = 0, largest = 0, volume, imbalance = 0;
    for (int a = 0; a < c->layout.dims; a++)
        norm += 4 * c->axis[a].k / pow(edge(&c->axis[a], 1), 2);
    for (int power = c->degree; power >= 0; power--) {
        apply(c, p, c->c[power], q);
        memcpy(p, q, (size_t)count * sizeof *p);
        terms = terms * norm + fabs(c->c[power]);
    }
    for (int64_t at = 0; at < count; at++) {
        const int64_t region = region_of(c, at, &volume);
        largest = fmax(largest, fabs(c->u[at]));
        if (is_singular(c) && !is_on_wall(c, at)) {
            sum[region].volume += volume;
            sum[region].f += volume * c->f[at];
            sum[region].size += volume * fabs(c->f[at]);
            sum[region].u += volume * c->u[at];
        }
    }
    for (int64_t at = 0; at < count; at++) {
        const int64_t region = region_of(c, at, &volume);
        double residual = is_on_wall(c, at) ? 1e300 * c->u[at] : p[at] - c->f[at];
        if (sum[region].volume > 0) {
            residual += sum[region].f / sum[region].volume;
            imbalance = fmax(imbalance, fabs(sum[region].f) / sum[region].size);
            assert_true(fabs(sum[region].u) <= 1e-12 * (largest + 1e-3) * sum[region].volume);
        }
        if (!(fabs(residual) <= 1e-13 * (terms * largest + 1)))
            fail_msg("case %d, cell %d: the residual is %g of %g", number, (int)at, residual,
                     terms * largest);
    }
    assert_true(fabs(c->report.imbalance - imbalance) < 1e-12);
    free(sum);
    free(p);
}

/* ---- Cases ---- */

static void fill(Case *c)
{
    const int64_t *cells = c->layout.cells;
    c->box = (Box){.hi = {cells[0], cells[1], cells[2]}};
    c->f = calloc(3 * (size_t)box_count(c->box), sizeof *c->f);
    c->u = c->f + box_count(c->box);
    for (int64_t at = 0; at < box_count(c->box); at++)
        c->f[at] = is_on_wall(c, at) ? NAN : uniform() - 0.4;
}

/* Cells are narrowest at the two walls. */
static void stretch(Case *c, int a, double strength)
{
    const double n = (double)c->layout.cells[a];
    for (int i = 0; i <= (int)n; i++)
        c->edges[i] =
            n * c->axis[a].spacing * (tanh(strength * (2 * i / n - 1)) + tanh(strength)) / 2;
    c->axis[a].edges = c->edges;
}

static void draw_case(Case *c)
{
    static const int64_t lengths[] = {1,  2,  3,  4,  5,  7,  8,  9,  12,
                                      14, 16, 17, 20, 30, 45, 64, 97, 150};
    static const double walls[] = {0, 0, 0, INFINITY, INFINITY, 0.7};
    const int dims = 1 + draw(3);
    *c = (Case){{dims, {1, 1, 1}, .parts = {1, 1, 1}}, .degree = draw(2) ? 1 : 1 + draw(4)};
    for (int a = 0; a < dims; a++) {
        LinearAxis *axis = &c->axis[a];
        c->layout.cells[a] = lengths[draw(dims == 3 ? 13 : 18)];
        c->layout.periodic[a] = draw(4) == 0;
        axis->placing = draw(4) ? CENTRES : draw(2) ? HIGH_FACES : LOW_FACES;
        axis->spacing = 0.5 + uniform();
        axis->k = draw(6) ? 0.5 + uniform() : 0;
        for (int side = 0; side < 2; side++)
            axis->h[side] = axis->placing == CENTRES ? walls[draw(6)] : INFINITY;
        if (a == dims - 1 && !c->layout.periodic[a] && axis->placing != LOW_FACES && draw(3) == 0)
            stretch(c, a, 2);
    }
    const int form = draw(10);
    const double size = form == 0 ? 0 : form == 1 ? 1e-310 : 1;
    for (int power = 0; power <= c->degree; power++)
        c->c[power] =
            (power ? size : 1) * (uniform() + 0.1) * (power < c->degree && !draw(4) ? -1 : 1);
    c->c[0] *= form < 6;
    fill(c);
}

static void open_line(Case *c, int64_t cells, double h, double c0)
{
    *c = (Case){{1, {cells, 1, 1}, .parts = {world.size, 1, 1}},
                {{CENTRES, 1, NULL, 1, {h, h}}},
                .degree = 1,
                .c = {c0, 1}};
    fill(c);
}

/* ---- Tests ---- */

static void every_mix_is_solved(void **state)
{
    (void)state;
    seed = 1;
    for (int number = 0; number < 3000 && world.size == 1; number++) {
        Case c;
        draw_case(&c);
        if (solve(&c, &alone, 1) != STATUS_OK)
            fail_msg("case %d: %s", number, c.error.message);
        assert_solution(&c, number);
        free(c.f);
    }
}

static void assert_same_bits(Case *c, int threads)
{
    assert_int_equal(solve(c, &alone, 1), STATUS_OK);
    const double *expected = c->u, imbalance = c->report.imbalance;
    c->u += box_count(c->box);
    for (c->layout.parts[0] = 0; layout_next(&c->layout, world.size, 1);) {
        memset(c->u, 0xff, (size_t)box_count(c->box) * sizeof *c->u);
        assert_int_equal(solve(c, &world, threads), STATUS_OK);
        const Box shard = layout_box(&c->layout, world.shard);
        for (int64_t at = 0; at < box_count(shard); at += box_length(shard, 0)) {
            const Box row = box_run(shard, at, INT32_MAX);
            const int64_t index = box_index(c->box, row.lo[0], row.lo[1], row.lo[2]);
            assert_memory_equal(&c->u[index], &expected[index],
                                (size_t)box_count(row) * sizeof *c->u);
        }
        assert_true(fabs(c->report.imbalance - imbalance) < 1e-12);
    }
    free(c->f);
}

static void every_layout_gives_the_same_bits(void **state)
{
    (void)state;
    seed = 1 + (uint64_t)world.size;
    for (int number = 0; number < 600 / world.size / world.size + 8; number++) {
        Case c;
        draw_case(&c);
        assert_same_bits(&c, world.size == 1 ? 3 : 1 + (number % 8 == 0));
    }
}

/* These are sent without packing. */
static void large_planes_give_the_same_bits(void **state)
{
    (void)state;
    const LinearAxis axis = {CENTRES, 1, NULL, 1};
    Case c = {{3, {130, 64 * world.size + 1, world.size + 1}, .parts = {1, 1, 1}},
              {axis, axis, axis},
              .degree = 1,
              .c = {0, 1}};
    fill(&c);
    assert_same_bits(&c, 1);
}

static void resonance_is_refused(void **state)
{
    (void)state;
    const double lambda = pow(2 * sin(3 * M_PI / 80), 2), misses[] = {0, 1e-13, 1e-7};
    for (int m = 0; m < 6; m++) {
        Case c;
        open_line(&c, 40, m < 3 ? INFINITY : 1e300, -lambda * (1 + misses[m % 3]));
        assert_int_equal(solve(&c, &world, 1), m % 3 < 2 ? STATUS_BAD_INPUT : STATUS_OK);
        assert_true(m % 3 == 2 || strstr(c.error.message, "resonant"));
        c.c[0] = c.c[1] = 0;
        assert_int_equal(solve(&c, &world, 1), STATUS_BAD_INPUT);
        free(c.f);
    }
}

static void a_long_robin_axis_can_only_be_swept(void **state)
{
    (void)state;
    Case c;
    open_line(&c, 2000, 0.5, 1);
    assert_int_equal(solve(&c, &world, 1), STATUS_OK);
    c.c[0] = -1;
    assert_int_equal(solve(&c, &world, 1), STATUS_BAD_INPUT);
    assert_non_null(strstr(c.error.message, "at most 1024 cells along x"));
    assert_false(linear_direct_suits(&(LinearProblem){NULL, &c.layout, {c.axis[0]}, 2, 1}));
    stretch(&c, 0, 5);
    c.layout.periodic[0] = true;
    assert_false(linear_direct_suits(&(LinearProblem){NULL, &c.layout, {c.axis[0]}, 1, 1}));
    free(c.f);
}

/* A small residual would not show that the smoothest modes are right. */
static void the_longest_dense_transform_agrees_with_the_sweep(void **state)
{
    (void)state;
    Case c;
    open_line(&c, world.size == 1 ? 1024 : 64, 1e-9, 0);
    stretch(&c, 0, 5);
    assert_int_equal(solve(&c, &world, 1), STATUS_OK);
    const double *swept = c.u;
    c.u += box_count(c.box);
    c.degree = 2;
    assert_int_equal(solve(&c, &world, 1), STATUS_OK);
    for (int64_t i = 0; i < box_count(c.box); i++)
        assert_true(fabs(c.u[i] - swept[i]) <= 1e-11 * fabs(swept[i]));
    free(c.f);
}

static void a_nan_is_passed_on(void **state)
{
    (void)state;
    for (int degree = 1; degree <= 2; degree++) {
        Case c;
        open_line(&c, 40, 0, 0);
        c.degree = degree;
        c.f[7] = NAN;
        assert_int_equal(solve(&c, &world, 1), STATUS_OK);
        assert_true(isnan(c.u[layout_box(&c.layout, world.shard).lo[0]]));
        free(c.f);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mix_is_solved),
        cmocka_unit_test(every_layout_gives_the_same_bits),
        cmocka_unit_test(large_planes_give_the_same_bits),
        cmocka_unit_test(resonance_is_refused),
        cmocka_unit_test(a_long_robin_axis_can_only_be_swept),
        cmocka_unit_test(the_longest_dense_transform_agrees_with_the_sweep),
        cmocka_unit_test(a_nan_is_passed_on)};
    const bool has_mpi = argc > 1 && strcmp(argv[1], "--mpi") == 0;
    if (has_mpi)
        MPI_Init(&argc, &argv);
    alone = team_of(MPI_COMM_NULL);
    world = team_of(has_mpi ? MPI_COMM_WORLD : MPI_COMM_NULL);
    const int failed = linear_direct() ? cmocka_run_group_tests(tests, NULL, NULL) : 0;
    team_destroy(&alone);
    team_destroy(&world);
    if (has_mpi)
        MPI_Finalize();
    return failed;
}
