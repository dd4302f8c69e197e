/* The input is a CSV or .npy file. Besides memory errors this checks two promises: a file
 * that opens can be read, and a cell's value does not depend on the box it is read in. */
#include "fuzz.h"
#include "io/import/field.h"

#include <math.h>
#include <string.h>

enum { MOST_CELLS = 6 };

static void read_both_ways(Field *field, Box whole, int64_t frame)
{
    double all[MOST_CELLS], one;
    Error error;
    if (field_read(field, whole, 0, frame, all, &error))
        abort();
    for (int64_t n = box_count(whole) - 1; n >= 0; n--)
        if (field_read(field, box_run(whole, n, 1), 0, frame, &one, &error) ||
            (memcmp(&one, &all[n], sizeof one) != 0 && !(isnan(one) && isnan(all[n]))))
            abort();
}

static void try_field(FieldSpec spec, Grid grid)
{
    Field *field;
    Error error;
    if (field_open(&spec, &grid, &field, &error))
        return;
    read_both_ways(field, grid_box(&grid), field_frames(field) - 1);
    read_both_ways(field, grid_box(&grid), 0);
    field_close(field);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    const char *path = fuzz_file(bytes, count, count);
    const Grid plane = {2, {3, 2, 1}, {0, 0, 0}, {1, 1, 1}};
    const Grid line = {1, {MOST_CELLS, 1, 1}, {0, 0, 0}, {0.5, 1, 1}};
    try_field((FieldSpec){.file = path, .column = "u"}, (Grid){1, {1, 1, 1}});
    for (int way = 0; way < 3; way++) {
        FieldSpec spec = {.file = path, .interpolate = way > 0, .periodic = {way > 1, way > 1}};
        try_field(spec, plane);
        spec.column = "u";
        try_field(spec, plane);
        try_field(spec, line);
    }
    return 0;
}
