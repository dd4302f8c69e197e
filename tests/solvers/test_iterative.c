/* The iterative method, against known solutions. With --mpi, every decomposition of the ranks must
 * give the bits of one worker. With --counts N, it prints the iterations for N cells a side. */
#include "tests/solvers/made_problem.h"

#include <stdio.h>
#include <time.h>

static Team alone, world;
static const LinearMethod *method;

/* ---- Materials ---- */

static double from_centre(const double *p)
{
    return sqrt(pow(p[0] - 0.5, 2) + pow(p[1] - 0.5, 2) + pow(p[2] - 0.5, 2));
}

static double metal_sphere(const double *p)
{
    return from_centre(p) < 0.27 ? 1000 : 1;
}

static double foam_sphere(const double *p)
{
    return 1 / metal_sphere(p);
}

static double grains(const double *p)
{
    const double q[3] = {fmod(7 * p[0], 1), fmod(7 * p[1], 1), fmod(7 * p[2], 1)};
    return from_centre(q) < 0.33 ? 1000 : 1;
}

/* Baffles from either side in turn. */
static double maze(const double *p)
{
    const bool is_gap = (int)(6 * p[0] + 0.5) % 2 ? p[1] < 0.15 : p[1] > 0.85;
    return fabs(fmod(6 * p[0] + 0.5, 1) - 0.55) < 0.1 && !is_gap ? INSULATOR : 1;
}

/* A closed shell, which leaves a pocket. */
static double shell(const double *p)
{
    return fabs(from_centre(p) - 0.3) < 0.04 ? INSULATOR : 1 + p[0];
}

static double basin(const double *p)
{
    const double x = p[0] - 0.5, y = p[1] - 0.5;
    if (hypot(x, y) > 0.45 + 0.04 * sin(5 * atan2(y, x)))
        return HELD_AT_ZERO;
    if (hypot(x + 0.1, y - 0.1) < 0.08)
        return x < -0.1 ? FIRST_BODY : FIRST_BODY - 1; /* they touch */
    return hypot(x - 0.1, y + 0.15) < 0.02 || hypot(x - 0.45, y) < 0.06 ? FIRST_BODY - 2 : 1;
}

static double archipelago(const double *p)
{
    const double q[3] = {fmod(15 * p[0], 1), fmod(15 * p[1], 1), 0.5};
    return from_centre(q) < 0.25 ? FIRST_BODY - floor(15 * p[0]) - 15 * floor(15 * p[1]) : 1;
}

/* ---- Solving ---- */

static Status solve(Case *c)
{
    void *solver = NULL;
    Status status = method->create(&c->problem, &solver, &c->error);
    if (status == STATUS_OK)
        status = method->solve(solver, &c->data, &c->report, &c->error);
    method->destroy(solver);
    return status;
}

static int64_t must_solve(Case *c)
{
    if (solve(c) != STATUS_OK)
        fail_msg("%s, %d cells: %s", c->shape.walls, (int)c->count, c->error.message);
    return c->report.iterations;
}

static double distance(const Case *c, const double *x, const double *reference)
{
    double difference = 0, size = 0;
    for (int64_t n = 0; n < c->count + MOST_BODIES; n++) {
        difference += pow(x[n] - reference[n], 2);
        size += pow(reference[n], 2);
    }
    return difference == 0 ? 0 : sqrt(difference / size);
}

/* Takes the mean out of the exact solution where `inside` is true of a cell's distance. */
static void remove_mean(Case *c, double radius)
{
    double sum = 0, volume = 0;
    for (int pass = 0; pass < 2; pass++)
        for (int64_t n = 0; n < c->count; n++) {
            const Box cell = box_run(c->grid, n, 1);
            double at[3];
            for (int a = 0; a < 3; a++)
                at[a] = ((double)cell.lo[a] + 0.5) / (double)c->layout.cells[a];
            if (c->material[n] <= 0 || (radius > 0) != (from_centre(at) < fabs(radius)))
                continue;
            if (pass == 1)
                c->exact[n] -= sum / volume;
            sum += pass ? 0 : c->exact[n] * volume_of(c, cell.lo);
            volume += pass ? 0 : volume_of(c, cell.lo);
        }
    for (int body = 0; body < c->data.medium.bodies; body++)
        c->exact[c->count + body] -= sum / volume;
}

static void open_solvable(Case *c, Shape shape)
{
    open_case(c, shape, &alone);
    if (shape.c[0] != 0 || shape.absorption != 0)
        return;
    if (shape.material == shell)
        remove_mean(c, 0.3);
    if (!strpbrk(shape.walls, "DR") && shape.material != basin)
        remove_mean(c, shape.material == shell ? -0.3 : 0);
}

static void assert_solves(Case *c, double most_error, int most_iterations)
{
    const int64_t iterations = must_solve(c);
    const double error = distance(c, c->u, c->exact);
    if (!(error <= most_error) || iterations > most_iterations)
        fail_msg("%s, %d x %d x %d: an error of %.2g after %d iterations", c->shape.walls,
                 (int)c->grid.hi[0], (int)c->grid.hi[1], (int)c->grid.hi[2], error,
                 (int)iterations);
}

static void print_counts(int64_t n, const char *options, const char *only)
{
    const int64_t m = n * (int64_t)sqrt((double)n);
    const struct {
        const char *name;
        Shape shape;
    } cases[] = {
        {"uniform", {{n, n, n}, NULL, "DDD"}},
        {"periodic odd", {{n + 1, n - 1, n + 3}, NULL, "PPP"}},
        {"sphere 1000", {{n, n, n}, metal_sphere, "DDD"}},
        {"sphere 1000 N", {{n, n, n}, metal_sphere, "DNN"}},
        {"sphere 1/1000", {{n, n, n}, foam_sphere, "DDD"}},
        {"grains", {{n, n, n}, grains, "DNN"}},
        {"maze", {{n, n, n}, maze, "DNN"}},
        {"shell", {{n, n, n}, shell, "DNN"}},
        {"stretched", {{n, n, n}, NULL, "PPD", .stretch = 100}},
        {"anisotropic", {{n, n, n}, NULL, "DDD", .weak = {0.99, 0, 0}}},
        {"quadratic", {{n, n, n}, shell, "NNN", {1, 0, 1e-4}}},
        {"quadratic big", {{n, n, n}, shell, "NNN", {1, 0, 1}}},
        {"quartic", {{n, n, n}, shell, "NNN", {1, 0, 0, 0, 1e-10}}},
        {"2d uniform", {{m, m}, NULL, "DD"}},
        {"2d basin", {{m, m}, basin, "DD"}},
        {"2d archipelago", {{m, m}, archipelago, "DD"}},
        {"2d maze", {{m, m}, maze, "DN"}},
        {"2d grains", {{m, m}, grains, "DN"}},
    };
    for (size_t s = 0; s < sizeof cases / sizeof *cases; s++) {
        Case c;
        if (only && !strstr(cases[s].name, only))
            continue;
        Shape shape = cases[s].shape;
        shape.smooth = true;
        open_solvable(&c, shape);
        c.problem.options = options;
        void *solver = NULL;
        method->create(&c.problem, &solver, &c.error);
        clock_t t0 = clock();
        Status status =
            c.error.status ? c.error.status : method->solve(solver, &c.data, &c.report, &c.error);
        clock_t t1 = clock();
        printf("%-16s %4d its  error %.1e  %.0f ns/cell %s\n", cases[s].name,
               (int)c.report.iterations, distance(&c, c.u, c.exact),
               1e3 * (double)(t1 - t0) / (double)c.count, status ? c.error.message : "");
        method->destroy(solver);
        close_case(&c);
    }
}

/* ---- Tests ---- */

static void every_box_is_solved(void **state)
{
    (void)state;
    static const int64_t sizes[][3] = {{1, 1, 1},    {2, 2, 2},  {3, 1, 2}, {1, 7, 5},
                                       {13, 11, 17}, {67, 3, 4}, {5, 6, 41}};
    static const char *const walls[] = {"D",  "P",   "R",   "PP",  "DN",
                                        "NR", "PPP", "NNN", "DPR", "NPD"};
    for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++)
        for (size_t w = 0; w < sizeof walls / sizeof *walls; w++) {
            Case c;
            Shape shape = {{sizes[s][0], sizes[s][1], sizes[s][2]}, NULL, walls[w]};
            shape.aspect[1] = (s + w) % 3 ? 0 : 7;
            shape.stretch = w % 2 && walls[w][strlen(walls[w]) - 1] != 'P' ? 100 : 0;
            open_solvable(&c, shape);
            assert_solves(&c, 1e-8, 16);
            close_case(&c);
        }
}

static const Shape MEDIA[] = {
    {{23, 20, 21}, metal_sphere, "DPN"},
    {{24, 21, 19}, shell, "PNN", .stretch = 30},
    {{25, 22, 23}, shell, "DPP"},
    {{83, 70}, basin, "DD"},
    {{121, 90}, archipelago, "PP"},
    {{101, 77}, archipelago, "PD", {50, 2}},
    {{64, 61}, maze, "RN", .absorption = 20},
    {{20, 19, 18}, NULL, "DND", .weak = {0, 1, 0.99}},
    {{61, 67}, shell, "PN", {1, -1e-3, 1e-5}, .stretch = 4},
    {{40, 41}, shell, "DN", {1, 1e-2, 0, 0, 1e-11}, .absorption = 3},
    {{9001}, metal_sphere, "R", .stretch = 100},
};

static void every_medium_is_solved(void **state)
{
    (void)state;
    for (size_t m = 0; m < sizeof MEDIA / sizeof *MEDIA; m++) {
        Case c;
        open_solvable(&c, MEDIA[m]);
        assert_solves(&c, 2e-8, c.problem.degree > 1 ? 200 : 30);
        close_case(&c);
    }
}

static void assert_same_bits(const Case *c, const double *reference)
{
    const Box own = own_box(c);
    for (int64_t at = 0; at < box_count(own); at++) {
        const int64_t n = index_of(c, box_run(own, at, 1).lo);
        assert_memory_equal(&c->u[n], &reference[n], sizeof(double));
    }
    assert_memory_equal(c->u + c->count, reference + c->count, MOST_BODIES * sizeof(double));
}

static void compare_layouts(Shape shape, const char *options)
{
    Case c;
    open_case(&c, shape, &alone);
    c.problem.options = options;
    must_solve(&c);
    const LinearReport first = c.report;
    const size_t bytes = (size_t)(c.count + MOST_BODIES) * sizeof(double);
    double *reference = memcpy(malloc(bytes), c.u, bytes);
    Layout layout = c.layout;
    for (layout.parts[0] = 0; layout_next(&layout, world.size, 1);) {
        share(&c, &world, layout.parts);
        c.problem.threads = world.size == 1 ? 3 : 1;
        assert_int_equal(must_solve(&c), first.iterations);
        assert_true(c.report.imbalance == first.imbalance);
        assert_same_bits(&c, reference);
    }
    free(reference);
    close_case(&c);
}

static void the_bits_do_not_depend_on_how_the_work_is_shared(void **state)
{
    (void)state;
    for (size_t m = 0; m < sizeof MEDIA / sizeof *MEDIA; m++)
        compare_layouts(MEDIA[m], NULL);
    compare_layouts((Shape){{3001, 7}, NULL, "PP", .aspect = {0, -0.9}}, NULL); /* empty shards */
    compare_layouts((Shape){{201, 157}, basin, "PP"}, NULL);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_box_is_solved), cmocka_unit_test(every_medium_is_solved),
        cmocka_unit_test(the_bits_do_not_depend_on_how_the_work_is_shared)};
    const bool has_mpi = argc > 1 && strcmp(argv[1], "--mpi") == 0;
    Error error = {0};
    int failed = 0;
    if (!linear_has_iterative())
        return 0;
    if (has_mpi) {
        MPI_Init(&argc, &argv);
        cmocka_set_test_filter("the_bits_*");
    } else { /* PETSc starts an MPI of one process, which needs neither a network nor a daemon */
        setenv("OMPI_MCA_pml", "ob1", 0);
        setenv("OMPI_MCA_btl", "self", 0);
        setenv("OMPI_MCA_ess_singleton_isolated", "1", 0);
    }
    alone = team_of(MPI_COMM_NULL);
    world = team_of(has_mpi ? MPI_COMM_WORLD : MPI_COMM_NULL);
    if (linear_iterative(&method, &error) != STATUS_OK)
        failed = fprintf(stderr, "%s\n", error.message);
    else if (argc > 2 && strcmp(argv[1], "--counts") == 0)
        print_counts(strtol(argv[2], NULL, 10), argv[3], argc > 4 ? argv[4] : NULL);
    else
        failed = cmocka_run_group_tests(tests, NULL, NULL);
    team_destroy(&alone);
    team_destroy(&world);
    if (has_mpi)
        MPI_Finalize();
    return failed;
}
