/* Both methods, on problems made by applying the five-point Laplacian to a known psi. */
#include "kernels/base/pages.h"
#include "src/solvers/streamfunction/inversion.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

typedef bool IsSolid(double x, double y);

typedef struct Shape {
    int64_t cells[2];
    bool periodic[2];
    double aspect; /* of a cell */
    IsSolid *solid;
} Shape;

typedef struct Case {
    Team team;
    Layout layout;
    Setup setup;
    FieldArrays arrays;
    SolidMask mask;
    int threads;
    float *source, *psi, *exact;
    double *sums, *island_psi;
    LinearReport report;
    Error error;
} Case;

static bool basin(double x, double y)
{
    const bool islands = hypot(x - 0.4, y - 0.6) < 0.07 || hypot(x - 0.6, y - 0.35) < 0.015;
    const bool cape = fabs(y - 0.5 - 0.3 * x) < 0.01 && x > 0.65;
    return islands || cape ||
           hypot(x - 0.5, y - 0.5) > 0.45 + 0.07 * sin(5 * atan2(y - 0.5, x - 0.5));
}

/* One island that straddles the corners of a periodic box, and another. */
static bool posts(double x, double y)
{
    return hypot(fmin(x, 1 - x), fmin(y, 1 - y)) < 0.1 || hypot(x - 0.55, y - 0.4) < 0.12;
}

static double known_psi(const Case *c, int64_t i, int64_t j)
{
    const int64_t body = solid_mask_body(&c->mask, i, j);
    if (body != FLUID)
        return body == MAIN_BODY ? 0 : 1 + 0.25 * (double)(body % 5);
    const double x = (double)i / (double)c->layout.cells[0],
                 y = (double)j / (double)c->layout.cells[1];
    /* Few digits, so that the source is exact in f32. */
    return round(1024 * sin(2 * M_PI * x + 1) * exp(sin(2 * M_PI * y))) / 1024;
}

static double minus_laplacian(const Case *c, int64_t i, int64_t j)
{
    double sum = 0;
    for (int direction = 0; direction < 4; direction++) {
        const int axis = direction / 2, sign = direction % 2 ? 1 : -1;
        const int64_t ni = solid_mask_fold(&c->mask, 0, i + (axis == 0) * sign);
        const int64_t nj = solid_mask_fold(&c->mask, 1, j + (axis == 1) * sign);
        sum += (known_psi(c, i, j) - known_psi(c, ni, nj)) / pow(c->setup.grid.spacing[axis], 2);
    }
    return sum;
}

static void open_case(Case *c, Shape shape)
{
    const int64_t nx = shape.cells[0], ny = shape.cells[1];
    *c = (Case){team_of(MPI_COMM_NULL),
                {2, {nx, ny, 1}, {shape.periodic[0], shape.periodic[1]}, {1, 1, 1}}};
    c->threads = 1;
    c->setup.grid = (Grid){2, {nx, ny, 1}, {0}, {shape.aspect, 1, 1}};
    for (int axis = 0; axis < 2; axis++)
        c->setup.boundary[0][axis][0].kind =
            shape.periodic[axis] ? CURLEW_PERIODIC : CURLEW_NO_SLIP;
    c->arrays =
        (FieldArrays){&c->setup, .patch = {grid_box(&c->setup.grid)}, .stride = {1, nx, nx * ny}};
    c->source = calloc(3 * (size_t)(nx * ny), sizeof(float));
    assert_non_null(c->source);
    c->psi = c->source + nx * ny;
    c->exact = c->psi + nx * ny;
    for (int64_t j = 0; shape.solid && j < ny; j++)
        for (int64_t i = 0; i < nx; i++)
            c->psi[j * nx + i] =
                shape.solid(((double)i + 0.5) / (double)nx, ((double)j + 0.5) / (double)ny);
    assert_int_equal(solid_mask_create(&c->mask, &c->team, &c->arrays, c->psi, &c->error),
                     STATUS_OK);
    c->sums = calloc(2 * (size_t)c->mask.islands + 1, sizeof *c->sums);
    assert_non_null(c->sums);
    c->island_psi = c->sums + c->mask.islands;
    double mean = 0;
    for (int64_t at = 0; solid_mask_is_empty(&c->mask) && at < nx * ny; at++)
        mean += known_psi(c, at % nx, at / nx) / (double)(nx * ny);
    for (int64_t at = 0; at < nx * ny; at++) {
        const int64_t body = solid_mask_body(&c->mask, at % nx, at / nx);
        const double source = minus_laplacian(c, at % nx, at / nx);
        c->exact[at] = (float)(known_psi(c, at % nx, at / nx) - mean);
        /* Neither the source on solid nodes nor its mean in a periodic box may count. */
        c->source[at] = body == FLUID ? (float)source + (float)solid_mask_is_empty(&c->mask) : 7;
        if (body >= 0)
            c->sums[body] += source;
    }
}

static void close_case(Case *c)
{
    solid_mask_destroy(&c->mask);
    team_destroy(&c->team);
    free(c->source);
    free(c->sums);
}

/* With a guess, the islands start from their true values, as they always do in a direct solve. */
static Status solve(Case *c, bool iterative, const float *guess)
{
    Workspace workspace = {0};
    Inversion inversion = {0};
    const LinearProblem problem = {&c->team, &c->layout, .threads = c->threads, &workspace, 1e-8};
    for (int64_t island = 0; island < c->mask.islands; island++) {
        const int64_t *node = c->mask.island[island].node;
        c->island_psi[island] = guess || !iterative ? known_psi(c, node[0], node[1]) : 0;
    }
    const InversionData data = {c->source, guess, c->psi, c->sums, c->island_psi};
    Status status =
        inversion_create(&inversion, &c->mask, &c->arrays, iterative, &problem, &c->error);
    if (status == STATUS_OK)
        status = inversion_solve(&inversion, &data, &c->report, &c->error);
    inversion_destroy(&inversion);
    pages_free(workspace.memory, workspace.bytes);
    return status;
}

static void assert_solves(Case *c, bool iterative)
{
    const int64_t *n = c->layout.cells;
    if (solve(c, iterative, NULL) != STATUS_OK)
        fail_msg("%s", c->error.message);
    for (int64_t at = 0; at < n[0] * n[1]; at++)
        if (!(fabsf(c->psi[at] - c->exact[at]) < 5e-7F))
            fail_msg("%d x %d, periodic %d %d: node %d has %.8g, not %.8g", (int)n[0], (int)n[1],
                     c->layout.periodic[0], c->layout.periodic[1], (int)at, c->psi[at],
                     c->exact[at]);
}

static void need_petsc(void)
{
    if (!linear_has_iterative())
        skip();
}

static void solve_every_box(bool iterative)
{
    static const int64_t sizes[][2] = {{2, 2},   {3, 2},   {2, 5},   {7, 8},
                                       {32, 32}, {37, 53}, {129, 6}, {5, 211}};
    for (size_t size = 0; size < sizeof sizes / sizeof *sizes; size++)
        for (int kind = 0; kind < 8; kind++) {
            Case c;
            open_case(&c, (Shape){{sizes[size][0], sizes[size][1]},
                                  {kind & 1, kind & 2},
                                  kind & 4 ? 0.125 : 1});
            c.threads = 1 + (int)size % 3;
            assert_solves(&c, iterative);
            close_case(&c);
        }
}

static void direct_solves_every_box(void **state)
{
    (void)state;
    if (!linear_direct())
        skip();
    solve_every_box(false);
}

static void petsc_solves_every_box(void **state)
{
    (void)state;
    need_petsc();
    solve_every_box(true);
}

static void islands_are_found_across_periodic_faces(void **state)
{
    (void)state;
    /* In a channel the corner post is two bumps, one on each wall. */
    static const int64_t islands[4] = {1, 2, 2, 1};
    for (int kind = 0; kind < 4; kind++) {
        Case c;
        open_case(&c, (Shape){{41, 30}, {kind & 1, kind & 2}, 1, posts});
        assert_int_equal(c.mask.islands, islands[kind]);
        assert_int_equal(solid_mask_body(&c.mask, 20, 25), FLUID);
        assert_int_equal(solid_mask_body(&c.mask, 22, 12), islands[kind] - 1);
        assert_int_equal(solid_mask_body(&c.mask, 39, 29), MAIN_BODY);
        close_case(&c);
    }
}

static void petsc_solves_around_islands(void **state)
{
    (void)state;
    need_petsc();
    for (int kind = 0; kind < 8; kind++) {
        Case c;
        open_case(&c, (Shape){{83, 70}, {kind & 1, kind & 2}, 1, kind & 4 ? basin : posts});
        assert_solves(&c, true);
        close_case(&c);
    }
}

static void a_right_guess_needs_one_cycle(void **state)
{
    (void)state;
    need_petsc();
    Case c;
    open_case(&c, (Shape){{64, 64}, {false, false}, 1, basin});
    assert_solves(&c, true);
    assert_true(c.report.iterations > 3);
    assert_int_equal(solve(&c, true, c.exact), STATUS_OK);
    assert_int_equal(c.report.iterations, 1);
    close_case(&c);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(direct_solves_every_box),
                                       cmocka_unit_test(petsc_solves_every_box),
                                       cmocka_unit_test(islands_are_found_across_periodic_faces),
                                       cmocka_unit_test(petsc_solves_around_islands),
                                       cmocka_unit_test(a_right_guess_needs_one_cycle)};
    /* PETSc starts an MPI of one process, which needs neither a network nor a daemon. */
    setenv("OMPI_MCA_pml", "ob1", 0);
    setenv("OMPI_MCA_btl", "self", 0);
    setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
