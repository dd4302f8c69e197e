/* The iterative method, against known solutions. With --mpi, every decomposition of the ranks must
 * give the bits of one worker. With --counts N, it prints the iterations for N cells a side. */
#include "kernels/base/pages.h"
#include "tests/solvers/made_problem.h"

#include <stdio.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/lsan_interface.h>
#endif

static Team alone, world;
static const LinearMethod *method;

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

/* Takes the mean out of the exact solution within `radius` of the centre, or else beyond -radius.
 */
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

static void print_counts(int64_t n)
{
    const struct {
        const char *name;
        Shape shape;
    } cases[] = {{"uniform", {{n, n, n}, NULL, "DDD"}},
                 {"stretched", {{n, n, n}, NULL, "PPD", .stretch = 100}},
                 {"sphere 1000", {{n, n, n}, metal_sphere, "DDD"}},
                 {"sphere 1/1000", {{n, n, n}, foam_sphere, "DDD"}},
                 {"shell", {{n, n, n}, shell, "DNN"}},
                 {"baffles", {{n, n, n}, maze, "DNN"}},
                 {"grains", {{n, n, n}, grains, "DNN"}},
                 {"squared", {{n, n, n}, shell, "NNN", {1, 0, 1e-4}}}};
    for (size_t s = 0; s < sizeof cases / sizeof *cases; s++) {
        Case c;
        Shape shape = cases[s].shape;
        shape.smooth = true;
        open_solvable(&c, shape);
        const int iterations = (int)must_solve(&c);
        printf("%s: %d iterations, error %.1e\n", cases[s].name, iterations,
               distance(&c, c.u, c.exact));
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

static void the_count_for_a_sphere_is_flat(void **state)
{
    (void)state;
    for (int64_t n = 32; n <= 64; n *= 2) {
        Case c;
        open_solvable(&c, (Shape){{n, n, n}, metal_sphere, "DDD", .smooth = true});
        assert_solves(&c, 1e-8, 10);
        close_case(&c);
    }
}

static void a_stiff_polynomial_is_solved(void **state)
{
    (void)state;
    Case c;
    open_solvable(&c, (Shape){{96, 96}, shell, "NN", {1, 0, 0, 0, 1e-11}, .smooth = true});
    assert_solves(&c, 1e-7, 200);
    close_case(&c);
}

static void an_error_that_the_cycle_hardly_sees_is_removed(void **state)
{
    (void)state;
    Case c;
    open_solvable(&c, (Shape){{64, 64}, split_block, "DN", .smooth = true});
    for (int64_t n = 0; n < c.count; n++) /* the blocks are at one value each, as in nature */
        c.exact[n] = c.material[n] == 1 ? c.exact[n] : n % 64 > 35 ? 1 : 2;
    apply_polynomial(&c, c.exact, c.f);
    c.problem.tolerance = 1e-4;
    assert_solves(&c, 1e-4, 30);
    close_case(&c);
}

static void guesses_good_and_bad(void **state)
{
    (void)state;
    static const double factors[] = {1, -1e6, 1e40, 1e300};
    for (size_t f = 0; f < sizeof factors / sizeof *factors; f++) {
        Case c;
        open_solvable(&c, (Shape){{64, 64}, basin, "DD"});
        for (int64_t n = 0; n < c.count + MOST_BODIES; n++)
            c.u[n] = factors[f] * c.exact[n];
        assert_solves(&c, 1e-8, f == 0 ? 1 : 40);
        close_case(&c);
    }
}

static void the_scale_of_the_data_does_not_matter(void **state)
{
    (void)state;
    static const double scales[] = {1e-250, 1e250, 0};
    for (size_t s = 0; s < sizeof scales / sizeof *scales; s++) {
        Case c;
        open_solvable(&c, (Shape){{40, 30}, basin, "DD"});
        for (int64_t n = 0; n < c.count + MOST_BODIES; n++) {
            c.f[n] *= scales[s];
            c.u[n] = n < c.count ? 1 : 0;
        }
        must_solve(&c);
        for (int64_t n = 0; n < c.count + MOST_BODIES; n++)
            assert_true(fabs(c.u[n] - scales[s] * c.exact[n]) <= 1e-7 * scales[s]);
        close_case(&c);
    }
}

static void each_pocket_loses_the_mean_of_its_source(void **state)
{
    (void)state;
    Case c;
    open_solvable(&c, (Shape){{48, 48}, shell, "DN"});
    must_solve(&c);
    assert_true(c.report.imbalance < 1e-12);
    double total = 0, magnitudes = 0;
    for (int64_t j = 0; j < 48; j++)
        for (int64_t i = 0; i < 48; i++)
            if (hypot((double)i - 23.5, (double)j - 23.5) < 0.3 * 48 &&
                c.material[48 * j + i] > 0) {
                total += c.f[48 * j + i] += 100;
                magnitudes += fabs(c.f[48 * j + i]);
            }
    share(&c, &alone, c.layout.parts);
    assert_solves(&c, 1e-8, 16);
    assert_true(fabs(c.report.imbalance - total / magnitudes) < 1e-12);
    close_case(&c);
}

/* One solver meets each medium after another, and a second solver that is alive beside it. */
static void earlier_solves_leave_no_trace(void **state)
{
    (void)state;
    const Shape shapes[] = {{{50, 41}, shell, "NN"},
                            {{50, 41}, shell, "NN", {3, 0.5}},
                            {{50, 41}, shell, "NN", {3, 0.1}},
                            {{50, 41}, shell, "NN", .absorption = 5},
                            {{50, 41}, shell, "NN", {1, 1}, .weak = {0, 0.999}},
                            {{50, 41}, shell, "NN", .weak = {1, 0}},
                            {{50, 41}, shell, "NN"}};
    Case first;
    void *solver = NULL;
    open_case(&first, shapes[0], &alone);
    assert_int_equal(method->create(&first.problem, &solver, &first.error), STATUS_OK);
    for (size_t s = 0; s < sizeof shapes / sizeof *shapes; s++) {
        Case used, fresh;
        open_case(&used, shapes[s], &alone);
        open_case(&fresh, shapes[s], &alone);
        used.data.medium.changed = s > 2;
        assert_int_equal(method->solve(solver, &used.data, &used.report, &used.error), STATUS_OK);
        must_solve(&fresh);
        assert_memory_equal(used.u, fresh.u, (size_t)used.count * sizeof(double));
        used.f[0] = s % 2 ? NAN : INFINITY;
        used.data.medium.changed = false;
        assert_int_equal(method->solve(solver, &used.data, &used.report, &used.error), STATUS_OK);
        assert_true(isnan(used.u[100]));
        close_case(&used);
        close_case(&fresh);
    }
    method->destroy(solver);
    close_case(&first);
}

static void without_powers_of_the_operator_it_divides(void **state)
{
    (void)state;
    Case c;
    open_case(&c, (Shape){{20, 20}, shell, "DD", {2, 1}, .absorption = 3}, &alone);
    c.data.c[1] = 0;
    apply_polynomial(&c, c.exact, c.f);
    assert_solves(&c, 1e-15, 0);
    close_case(&c);
}

static void it_agrees_with_the_direct_method(void **state)
{
    (void)state;
    const Shape shapes[] = {{{12, 15, 14}, NULL, "PRD", .stretch = 20},
                            {{16, 9, 10}, NULL, "NPN", .aspect = {0, 2}, .weak = {0.5}},
                            {{30, 33}, NULL, "DN", {1, -0.01, 1e-4}}};
    for (size_t s = 0; linear_direct() && s < sizeof shapes / sizeof *shapes; s++) {
        Case c;
        Workspace workspace = {0};
        void *solver = NULL;
        open_case(&c, shapes[s], &alone);
        c.problem.workspace = &workspace;
        for (int a = 0; a < c.layout.dims; a++) {
            const char wall = shapes[s].walls[a];
            LinearAxis *axis = &c.problem.axis[a];
            axis->k = 1 - shapes[s].weak[a];
            axis->h[0] = axis->h[1] = wall == 'D' ? INFINITY : wall == 'R' ? 3 : 0;
        }
        for (int64_t n = 0; n < c.count; n++)
            c.f[n] = 1 + c.exact[n];
        assert_int_equal(linear_direct()->create(&c.problem, &solver, &c.error), STATUS_OK);
        assert_int_equal(linear_direct()->solve(solver, &c.data, &c.report, &c.error), STATUS_OK);
        linear_direct()->destroy(solver);
        pages_free(workspace.memory, workspace.bytes);
        const double imbalance = c.report.imbalance;
        memcpy(c.exact, c.u, (size_t)c.count * sizeof(double));
        share(&c, &alone, c.layout.parts);
        assert_solves(&c, 1e-8, 40);
        assert_true(fabs(c.report.imbalance - imbalance) < 1e-6);
        close_case(&c);
    }
}

static const char *const OPTIONS[] = {"-ksp_type gmres",
                                      "-ksp_type fcg",
                                      "-ksp_type bcgs",
                                      "-ksp_type pipecg",
                                      "-ksp_type minres",
                                      "-ksp_type richardson",
                                      "-ksp_norm_type natural",
                                      "-ksp_check_norm_iteration 2",
                                      "-ksp_initial_guess_nonzero false",
                                      "-ksp_type preonly -pc_type lu",
                                      "-pc_type icc -ksp_rtol 1e-10",
                                      "-pc_type jacobi -ksp_max_it 999 -ksp_rtol 1e-12",
                                      "-pc_type none -ksp_rtol 1e-12",
                                      "-pc_mg_cycle_type w -mg_levels_ksp_max_it 3",
                                      "-mg_levels_ksp_type chebyshev -mg_levels_pc_type jacobi",
                                      "-mg_levels_pc_type jacobi",
                                      "-mg_coarse_pc_type cholesky"};

static void options_choose_other_methods(void **state)
{
    (void)state;
    for (size_t o = 0; o < 2 * sizeof OPTIONS / sizeof *OPTIONS; o++) {
        Case c;
        open_solvable(&c, (Shape){{60, 50}, o % 2 ? basin : shell, "PN"});
        c.problem.options = OPTIONS[o / 2];
        assert_solves(&c, 2e-7, 999);
        close_case(&c);
    }
}

static void algebraic_multigrid_takes_its_own_options(void **state)
{
    (void)state;
    Case c;
    open_solvable(&c, (Shape){{60, 50}, basin, "PN"});
    c.problem.options = "-pc_type gamg -mg_levels_ksp_max_it 3";
    assert_solves(&c, 2e-7, 30);
    close_case(&c);
}

/* PETSc cannot safely free its objects after an error of its own, so they are left. This test
 * therefore comes last, and has leaks looked for before it instead of at the exit. */
static void failures_are_reported(void **state)
{
    (void)state;
#ifdef __SANITIZE_ADDRESS__
    __lsan_do_leak_check();
#endif
    static const struct {
        const char *options, *message;
        Status status;
        Shape shape;
    } failures[] = {
        {"-ksp_max_it 1", "heat did not converge: PETSc gives DIVERGED_ITS", STATUS_FAILED},
        {"-ksp_rtoll 1e-3", "no use for -ksp_rtoll", STATUS_BAD_INPUT},
        {"-ksp_type nonesuch", "nonesuch", STATUS_BAD_INPUT},
        {"-pc_type nonesuch", "nonesuch", STATUS_BAD_INPUT},
        {"-mg_levels_pc_type sor", "model.petsc_options", STATUS_BAD_INPUT},
        {"-ksp_type preonly -pc_type lu",
         "cannot solve for heat",
         STATUS_BAD_INPUT,
         {.c = {1, 0, 1}}},
        {NULL, "not positive definite", STATUS_FAILED, {.c = {-300, 1}}},
        {NULL, "do not change sign", STATUS_BAD_INPUT, {.weak = {2}}}};
    for (size_t f = 0; f < sizeof failures / sizeof *failures; f++) {
        Case c;
        Shape shape = failures[f].shape;
        shape.cells[0] = shape.cells[1] = 40;
        shape.walls = "DD";
        open_case(&c, shape, &alone);
        c.problem.options = failures[f].options;
        if (solve(&c) != failures[f].status || !strstr(c.error.message, failures[f].message))
            fail_msg("expected '%s', found '%s'", failures[f].message, c.error.message);
        close_case(&c);
    }
}

static void gmres_solves_an_indefinite_problem(void **state)
{
    (void)state;
    Case c;
    open_case(&c, (Shape){{40, 40}, shell, "DN", {-100, 1}}, &alone);
    c.problem.options = "-ksp_type gmres -ksp_gmres_restart 200";
    assert_solves(&c, 1e-6, 100);
    close_case(&c);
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
    for (size_t o = 0; o < sizeof OPTIONS / sizeof *OPTIONS; o++)
        compare_layouts((Shape){{31, 29}, basin, "PN"}, OPTIONS[o]);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_box_is_solved),
        cmocka_unit_test(every_medium_is_solved),
        cmocka_unit_test(the_count_for_a_sphere_is_flat),
        cmocka_unit_test(a_stiff_polynomial_is_solved),
        cmocka_unit_test(an_error_that_the_cycle_hardly_sees_is_removed),
        cmocka_unit_test(guesses_good_and_bad),
        cmocka_unit_test(the_scale_of_the_data_does_not_matter),
        cmocka_unit_test(each_pocket_loses_the_mean_of_its_source),
        cmocka_unit_test(earlier_solves_leave_no_trace),
        cmocka_unit_test(without_powers_of_the_operator_it_divides),
        cmocka_unit_test(it_agrees_with_the_direct_method),
        cmocka_unit_test(options_choose_other_methods),
        cmocka_unit_test(algebraic_multigrid_takes_its_own_options),
        cmocka_unit_test(gmres_solves_an_indefinite_problem),
        cmocka_unit_test(the_bits_do_not_depend_on_how_the_work_is_shared),
        cmocka_unit_test(failures_are_reported)};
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
        print_counts(strtol(argv[2], NULL, 10));
    else
        failed = cmocka_run_group_tests(tests, NULL, NULL);
    team_destroy(&alone);
    team_destroy(&world);
    if (has_mpi)
        MPI_Finalize();
    return failed;
}
