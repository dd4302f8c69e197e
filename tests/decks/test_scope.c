/* Constants from files and tables, in values and in bounds. The file is a function of the cell. */
#include "io/expr/bounds.h"
#include "tests/support/expect.h"

#include <math.h>
#include <stdlib.h>

static int reads;

static double cell_value(int64_t i, int64_t j, int64_t k)
{
    return (double)((i * 7919 + j * 104729 + k * 1299709) % 1009) - 300;
}

static Status open_file(const CellFile *file, void **reader, Error *error)
{
    (void)error;
    *reader = (void *)file->grid;
    return STATUS_OK;
}

static Status read_file(void *grid, Box box, double *values, Error *error)
{
    (void)error;
    assert_int_equal(box_count(box_intersect(box, grid_box(grid))), box_count(box));
    reads++;
    for (int64_t at = 0; at < box_count(box); at++) {
        const Box cell = box_run(box, at, 1);
        values[at] = cell_value(cell.lo[0], cell.lo[1], cell.lo[2]);
    }
    return STATUS_OK;
}

static void close_file(void *reader)
{
    (void)reader;
}

static struct TableRow rows[] = {{1, 2}, {2, 6}, {4, 0}};
static const TimeTable table = {COUNT(rows), rows};
static CellFile file;
static Scope scope;

static void use_grid(const Grid *grid)
{
    Error error;
    free(file.extremes);
    file = (CellFile){grid, open_file, read_file, close_file};
    scope =
        (Scope){3, {{"q", "", .expression = "k*t"}, {"k", .file = &file}, {"W", .table = &table}}};
    expect_ok(scope_resolve(&scope, &error), &error);
}

static Interval bounds_of(const char *text, Box box, double from, double to)
{
    Error error;
    ExprBounds *bounds = NULL;
    expect_ok(expr_bounds_compile(text, &scope, &bounds, &error), &error);
    const Interval found = expr_bounds(bounds, file.grid, box, from, to);
    free(bounds);
    return found;
}

static const Grid small = {3, {13, 7, 5}, {-1.1, 2, 1e4}, {0.1, 0.7, 0.3}};

static void faces_and_ghosts_take_the_nearest_cell_and_a_file_is_read_once(void **state)
{
    (void)state;
    use_grid(&small);
    assert_int_equal(scope.constant[0].depends, ON_SPACE | ON_TIME);
    Grid faces = small;
    for (int axis = 0; axis < 3; axis++)
        faces.lower[axis] += faces.spacing[axis] / 2;
    const Box boxes[] = {{{-1, -1, -1}, {14, 8, 1}}, {{-1, -1, 1}, {14, 8, 6}}};
    Error error;
    Expr *expr = NULL;
    double values[15 * 9 * 5];
    expect_ok(expr_compile("q", &scope, &expr, &error), &error);
    reads = 0;
    for (int time = 1; time < 7; time++) {
        const Box box = boxes[time % 2];
        expect_ok(expr_evaluate(expr, &faces, box, time, values, &error), &error);
        for (int64_t at = 0; at < box_count(box); at++) {
            Box cell = box_run(box, at, 1);
            for (int axis = 0; axis < 3; axis++)
                cell.lo[axis] = max64(0, min64(cell.lo[axis], small.cells[axis] - 1));
            assert_true(values[at] == time * cell_value(cell.lo[0], cell.lo[1], cell.lo[2]));
        }
    }
    assert_int_equal(reads, 2);
    expr_free(expr);
}

static void a_file_is_bounded_exactly_or_on_a_large_grid_widely(void **state)
{
    (void)state;
    static const Grid large = {2, {1501, 901, 1}, {0}, {1, 1, 1}};
    unsigned short seed[3] = {4, 5, 6};
    for (int trial = 0; trial < 600; trial++) {
        if (trial % 300 == 0)
            use_grid(trial ? &large : &small);
        Box box;
        for (int axis = 0; axis < 3; axis++) {
            box.lo[axis] = nrand48(seed) % file.grid->cells[axis];
            box.hi[axis] = min64(file.grid->cells[axis], box.lo[axis] + 2 + nrand48(seed) % 6);
        }
        double lo = INFINITY, hi = -INFINITY;
        for (int64_t at = 0; at < box_count(box); at++) {
            const Box cell = box_run(box, at, 1);
            lo = fmin(lo, cell_value(cell.lo[0], cell.lo[1], cell.lo[2]));
            hi = fmax(hi, cell_value(cell.lo[0], cell.lo[1], cell.lo[2]));
        }
        const Interval found = bounds_of("q", box, 1, 1);
        assert_true(found.lo <= lo && found.hi >= hi && found.change == 0);
        assert_true(file.grid == &large || (found.lo == lo && found.hi == hi));
    }
}

static void a_table_is_bounded_exactly_and_its_kinks_are_rough(void **state)
{
    (void)state;
    use_grid(&small);
    const struct {
        double from, to;
        Interval bounds;
    } cases[] = {{-5, 1, {2, 2}},          {1, 1.5, {2, 4, 2}},       {1.5, 3, {3, 6, 3, 3}},
                 {0.5, 1.5, {2, 4, 2, 2}}, {-1e9, 1e9, {0, 6, 6, 6}}, {4, 9, {0, 0}}};
    for (size_t i = 0; i < COUNT(cases); i++) {
        const Interval found = bounds_of("W", grid_box(&small), cases[i].from, cases[i].to);
        assert_memory_equal(&found, &cases[i].bounds, sizeof found);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(faces_and_ghosts_take_the_nearest_cell_and_a_file_is_read_once),
        cmocka_unit_test(a_file_is_bounded_exactly_or_on_a_large_grid_widely),
        cmocka_unit_test(a_table_is_bounded_exactly_and_its_kinks_are_rough)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
