/* Fields from expressions and files. In the sample files, each value is its position in C order. */
#include "io/base/h5.h"
#include "io/import/field.h"
#include "tests/support/sample_file.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NX = 5, NY = 3, NZ = 4, FRAMES = 2, VALUES = NX * NY * NZ * FRAMES };
static const Grid line = {1, {NX, 1, 1}, {0}, {1, 1, 1}};
static const Grid plane = {2, {NX, NY, 1}, {0}, {1, 1, 1}};
static const Grid block = {3, {NX, NY, NZ}, {0}, {1, 1, 1}};

static Field *opened(FieldSpec spec, const Grid *grid)
{
    Field *field;
    Error error;
    spec.where = "deck.yaml:7: initial.u";
    expect_ok(field_open(&spec, grid, &field, &error), &error);
    return field;
}

static void expect_refused(FieldSpec spec, const Grid *grid, const char *words)
{
    Field *field;
    Error error;
    spec.where = "deck.yaml:7: initial.u";
    const Status status = field_open(&spec, grid, &field, &error);
    expect_refusal(status, &error, words);
    assert_ptr_equal(strstr(error.message, spec.where), error.message);
    assert_non_null(strstr(error.message, spec.file));
    assert_null(field);
}

static void expect_box(Field *field, const Grid *grid, Box box, int64_t frame)
{
    double values[VALUES];
    Error error;
    expect_ok(field_read(field, box, 0, frame, values, &error), &error);
    const Box whole = grid_box(grid);
    const double *value = values;
    for (int64_t k = box.lo[2]; k < box.hi[2]; k++)
        for (int64_t j = box.lo[1]; j < box.hi[1]; j++)
            for (int64_t i = box.lo[0]; i < box.hi[0]; i++)
                assert_true(*value++ ==
                            (double)(frame * box_count(whole) + box_index(whole, i, j, k)));
}

/* Reads every box there is, which goes backwards as well as forwards. */
static void expect_positions(FieldSpec spec, const Grid *grid, int64_t frames)
{
    Field *field = opened(spec, grid);
    assert_int_equal(field_frames(field), frames);
    assert_int_equal(field_changes(field), frames > 1);
    const Box whole = grid_box(grid);
    const int64_t cells = grid->cells[0] * grid->cells[1] * grid->cells[2];
    for (int64_t low = 0; low < cells; low++)
        for (int64_t high = low; high < cells; high++) {
            Box box = box_run(whole, low, 1);
            memcpy(box.hi, box_run(whole, high, 1).hi, sizeof box.hi);
            expect_box(field, grid, box, (low + high) % frames);
        }
    double values[VALUES];
    Error error;
    expect_refusal(field_read(field, whole, 0, frames, values, &error), &error, "the file ends");
    field_close(field);
}

static void expressions_are_taken_at_cell_centres(void **state)
{
    (void)state;
    Field *field = opened((FieldSpec){.expression = "x + 10*y + t"}, &plane);
    double values[2];
    Error error;
    expect_ok(field_read(field, (Box){{1, 2, 0}, {3, 3, 1}}, 100, 0, values, &error), &error);
    assert_true(values[0] == 126.5F && values[1] == 127.5F);
    assert_true(field_changes(field) && field_frames(field) == 0);
    field_close(field);
}

static void write_npy(const char *type, const char *order, const char *shape, const void *data,
                      size_t bytes)
{
    char file[128 + 8 * VALUES] = "\x93NUMPY\1\0\x76";
    memset(file + 10, ' ', 118);
    file[10 + snprintf(file + 10, 118, "{'descr': %s, 'fortran_order': %s, 'shape': %s}", type,
                       order, shape)] = ' ';
    memcpy(file + 128, data, bytes);
    write_sample("a.npy", file, 128 + bytes);
}

static void npy_gives_any_box_in_either_order(void **state)
{
    (void)state;
    const FieldSpec spec = {.file = "a.npy"};
    double rows[VALUES];
    unsigned char columns[VALUES][2] = {{0}};
    for (int n = 0; n < VALUES; n++) {
        const int i = n % NX, j = n / NX % NY, k = n / NX / NY % NZ, frame = n / NX / NY / NZ;
        rows[n] = n;
        columns[((i * NY + j) * NZ + k) * FRAMES + frame][1] = (unsigned char)n;
    }
    write_npy("'=f8'", "False", "(2, 4, 3, 5)", rows, sizeof rows);
    expect_positions(spec, &block, FRAMES);
    write_npy("'>i2'", "True", "(2L, 4L, 3L, 5L)", columns, sizeof columns);
    expect_positions(spec, &block, FRAMES);
    write_npy("'=f8'", "False", "(1, 8, 3, 1, 5, 1)", rows, sizeof rows);
    expect_positions(spec, &plane, 8);
    write_npy("'=f8'", "False", "(3, 5)", rows, sizeof rows);
    expect_positions(spec, &(Grid){3, {1, NX, NY}}, 1);
}

static void npy_is_refused_with_the_cause(void **state)
{
    (void)state;
    const char *cases[][4] = {
        {"'<f4'", "False", "(3, 5)", "truncated: expected 60 bytes of data, found 56"},
        {"'|u1'", "False", "(5, 3)",
         "(y, x) = (3, 5), or frames of it along a first axis, found (5, 3); it looks transposed"},
        {"'|u1'", "False", "(15,)", "found (15)"},
        {"'|u1'", "False", "(5,)", "found (5)"},
        {"'|u1'", "False", "()", "found ()"},
        {"'|u1'", "False", "(0, 3, 5)", "empty"},
        {"'|u1'", "False", "(1, 1, 1, 1, 1, 1, 1, 3, 5)", "more than 8 axes"},
        {"'|u1'", "False", "(4294967296, 4294967296)", "no valid 'shape'"},
        {"'|u1'", "False", "(-3, 5)", "no valid 'shape'"},
        {"'|u1'", "0", "(3, 5)", "no valid 'fortran_order'"},
        {"''", "False", "(3, 5)", "no valid 'descr'"},
        {"'|O'", "False", "(3, 5)", "Python objects"},
        {"'<c8'", "False", "(3, 5)", "complex"},
        {"[('a', '<f4')]", "False", "(3, 5)", "structured"}};
    const FieldSpec spec = {.file = "a.npy"};
    for (size_t i = 0; i < LENGTH(cases); i++) {
        write_npy(cases[i][0], cases[i][1], cases[i][2], (char[56]){0}, 56);
        expect_refused(spec, &plane, cases[i][3]);
    }
    assert_int_equal(truncate("a.npy", 40), 0);
    expect_refused(spec, &plane, "truncated");
    write_sample("a.npy", "\x93NUMPY\2\0\xFF\xFF\xFF\xFF", 12);
    expect_refused(spec, &plane, "header is longer");
    write_sample("a.npy", "\x93NUMPY\4\0\0\0\0\0", 12);
    expect_refused(spec, &plane, "version 1, 2 or 3, found 4");
    write_sample("a.npy", "1,2,3,4,5,6,7", 13);
    expect_refused(spec, &plane, "not a .npy file");
}

static void add_dataset(const char *name, hid_t type, int axes, const hsize_t *shape)
{
    int values[VALUES];
    for (int n = 0; n < VALUES; n++)
        values[n] = n;
    const hid_t file = access("a.h5", F_OK) == 0
                           ? H5Fopen("a.h5", H5F_ACC_RDWR, H5P_DEFAULT)
                           : H5Fcreate("a.h5", H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t space = H5Screate_simple(axes, shape, NULL), links = H5Pcreate(H5P_LINK_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    const hid_t dataset = H5Dcreate2(file, name, type, space, links, H5P_DEFAULT, H5P_DEFAULT);
    if (type != H5T_C_S1)
        assert_true(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) >= 0);
    h5_close(dataset);
    h5_close(links);
    h5_close(space);
    h5_close(file);
}

static void hdf5_gives_any_box_or_says_what_there_is(void **state)
{
    (void)state;
    const FieldSpec any = {.file = "a.h5"};
    unlink("a.h5");
    add_dataset("/note", H5T_C_S1, 1, (hsize_t[]){NX});
    expect_refused(any, &line, "it has no arrays of numbers");
    add_dataset("/grid/x", H5T_IEEE_F64LE, 1, (hsize_t[]){NX});
    add_dataset("/fields/u", H5T_IEEE_F32LE, 3, (hsize_t[]){1, 1, NX});
    expect_positions(any, &line, 1);
    add_dataset("/movie", H5T_STD_I16BE, 4, (hsize_t[]){FRAMES, NZ, NY, NX});
    const FieldSpec movie = {.file = "a.h5", .dataset = "movie"};
    Field *other = opened(movie, &block);
    expect_positions(movie, &block, FRAMES);
    expect_box(other, &block, grid_box(&block), 1); /* closing one field leaves another open */
    field_close(other);
    expect_refused(
        any, &line,
        "say which dataset to read; its arrays of numbers are /fields/u, /grid/x, /movie");
    expect_refused((FieldSpec){.file = "a.h5", .dataset = "/u"}, &line,
                   "no dataset /u; its arrays");
    expect_refused((FieldSpec){.file = "a.h5", .dataset = "/note"}, &line, "expected floats");
    expect_refused(movie, &plane, "movie: expected the shape (y, x) = (3, 5)");
    expect_refused((FieldSpec){.file = "a.h5", .column = "u"}, &line, "`column` is for CSV");
    assert_int_equal(truncate("a.h5", 1000), 0);
    expect_refused(movie, &block, "not a whole HDF5 file");
}

static void write_csv(const char *header, const char *label, int rows, int width)
{
    FILE *file = fopen("a.csv", "w");
    assert_non_null(file);
    fputs(header, file);
    for (int n = 0; n < rows * width; n++)
        fprintf(file, "%s%d%c", label, n, (n + 1) % width ? ',' : '\n');
    fclose(file);
}

static void csv_gives_any_box_of_a_column_or_a_table(void **state)
{
    (void)state;
    const FieldSpec any = {.file = "a.csv"};
    write_csv("site,U\n", "north,", VALUES, 1);
    expect_positions((FieldSpec){.file = "a.csv", .column = "u"}, &block, FRAMES);
    expect_refused(any, &block, "say which column to read: site, U");
    write_csv("u\n", "", NX, 1);
    expect_positions(any, &line, 1);
    expect_refused(
        any, &plane,
        "a.csv:2-6: expected 15 values, one a cell, or a multiple of that for frames, found 5");
    write_csv("# a,b,c,d,e\n", "", VALUES / NX, NX);
    expect_positions(any, &block, FRAMES);
    expect_positions(any, &line, VALUES / NX);
    write_csv("", "", NX, NY);
    expect_refused(any, &plane, "found 5 of 3; it looks transposed");
    expect_refused((FieldSpec){.file = "a.csv", .dataset = "u"}, &line, "`dataset` is for HDF5");
    write_csv("u\n1\n2\nlost\n", "", 2, 1);
    expect_refused(any, &line, "a.csv:4: expected a number");
}

/* Enough rows to thin the marks out twice. */
static void a_long_csv_is_read_at_any_frame(void **state)
{
    (void)state;
    enum { MANY = 10007 };
    write_csv("u\n", "", MANY * NX * NY, 1);
    Field *field = opened((FieldSpec){.file = "a.csv"}, &plane);
    for (int64_t i = 0; i < 500; i++)
        expect_box(field, &plane, grid_box(&plane), i * 4001 % MANY);
    assert_int_equal(truncate("a.csv", 0), 0);
    double values[VALUES];
    Error error;
    expect_refusal(field_read(field, grid_box(&plane), 0, 0, values, &error), &error, "shorter");
    field_close(field);
}

static void other_files_are_refused_with_the_cause(void **state)
{
    (void)state;
    expect_refused((FieldSpec){.file = "absent.csv"}, &line, "No such file");
    write_sample("a.npz", "PK\3\4", 4);
    expect_refused((FieldSpec){.file = "a.npz"}, &line, "numpy.save");
    unlink("pipe.csv");
    assert_int_equal(mkfifo("pipe.csv", 0600), 0);
    expect_refused((FieldSpec){.file = "pipe.csv"}, &line, "not a regular file");
    unlink("pipe.csv");
}

static void expect_values(FieldSpec spec, int64_t frame, const double expected[2])
{
    const Grid pair = {1, {2, 1, 1}, {0, 0, 0}, {1, 1, 1}};
    Field *field = opened(spec, &pair);
    double values[2];
    Error error;
    expect_ok(field_read(field, grid_box(&pair), 0, frame, values, &error), &error);
    assert_memory_equal(values, expected, sizeof values);
    field_close(field);
}

static void values_keep_all_their_digits(void **state)
{
    (void)state;
    const double exact[] = {300.000000001, 1e-200};
    expect_values((FieldSpec){.expression = "x < 1 ? 300.000000001 : 1e-200"}, 0, exact);
    const char table[] = "300.000000001\n1e-200\n";
    write_sample("digits.csv", table, strlen(table));
    expect_values((FieldSpec){.file = "digits.csv"}, 0, exact);
    expect_values((FieldSpec){.file = "digits.csv", .interpolate = true}, 0, exact);
}

static void single_precision_is_rounded_once(void **state)
{
    (void)state;
    FieldSpec spec = {.expression = "0.1", .filter = "smooth"};
    expect_values(spec, 0, (double[]){0.1, 0.1});
    spec.single = true;
    expect_values(spec, 0, (double[]){0.1F, 0.1F});

    /* Just above halfway between two floats, but halfway once it is a double. */
    const int64_t large[] = {(INT64_C(1) << 60) + (INT64_C(1) << 36) + 1, 1};
    const hid_t file = H5Fcreate("large.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    const hid_t space = H5Screate_simple(1, &(hsize_t){2}, NULL);
    const hid_t set =
        H5Dcreate2(file, "u", H5T_NATIVE_INT64, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    H5Dwrite(set, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, large);
    H5Dclose(set);
    H5Sclose(space);
    H5Fclose(file);
    expect_values((FieldSpec){.file = "large.h5"}, 0, (double[]){0x1p60 + 0x1p36, 1});
    expect_values((FieldSpec){.file = "large.h5", .single = true}, 0,
                  (double[]){0x1p60 + 0x1p37, 1});
}

static void a_feed_keeps_frames_in_the_width_given(void **state)
{
    (void)state;
    const Box box = {{0, 0, 0}, {2, 1, 1}};
    Feed feed = {0};
    const FieldSpec spec = {.fed = true, .feed = &feed};
    Error error;
    expect_ok(feed_put(&feed, box, 0, 2, (float[]){0.1F, 2, 1, -3}, false, &error), &error);
    expect_values(spec, 0, (double[]){0.1F, 2});
    assert_true(feed.sizes.batch == 3 && feed.sizes.change == 5);
    expect_ok(feed_put(&feed, box, 2, 2, (double[]){0.1, -1e200, 0.1, -1e200}, true, &error),
              &error);
    expect_values(spec, 3, (double[]){0.1, -1e200});
    assert_true(feed.sizes.batch == 1e200 && feed.sizes.change == 1e200);
    feed_destroy(&feed);
}

/* The data decays towards the wall, where a straight line would go below zero. */
static void tiny_values_are_not_extrapolated_across_zero(void **state)
{
    (void)state;
    const char table[] = "1e-200\n9e-200\n81e-200\n";
    write_sample("tiny.csv", table, strlen(table));
    const Grid fine = {1, {12, 1, 1}, {0, 0, 0}, {1, 1, 1}};
    Field *field = opened((FieldSpec){.file = "tiny.csv", .interpolate = true}, &fine);
    double values[12];
    Error error;
    expect_ok(field_read(field, grid_box(&fine), 0, 0, values, &error), &error);
    assert_true(values[0] == 0 && values[2] > 1e-200);
    field_close(field);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(expressions_are_taken_at_cell_centres),
        cmocka_unit_test(npy_gives_any_box_in_either_order),
        cmocka_unit_test(npy_is_refused_with_the_cause),
        cmocka_unit_test(hdf5_gives_any_box_or_says_what_there_is),
        cmocka_unit_test(csv_gives_any_box_of_a_column_or_a_table),
        cmocka_unit_test(a_long_csv_is_read_at_any_frame),
        cmocka_unit_test(values_keep_all_their_digits),
        cmocka_unit_test(single_precision_is_rounded_once),
        cmocka_unit_test(a_feed_keeps_frames_in_the_width_given),
        cmocka_unit_test(tiny_values_are_not_extrapolated_across_zero),
        cmocka_unit_test(other_files_are_refused_with_the_cause)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
