/* Reads a field from an HDF5, .npy or CSV file. Each format gives an array and its axes. The axes
 * are matched to the grid's, and each block is transposed, reversed or interpolated as it is read.
 */
#include "io/import/field_file.h"

#include "io/base/file.h"
#include "io/base/format.h"
#include "io/base/widen.h"
#include "io/import/csv_points.h"
#include "io/import/csv_values.h"
#include "io/import/h5_array.h"
#include "io/import/interpolate.h"
#include "io/import/npy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { AHEAD_VALUES = 1 << 21 };

/* Cells that have been read before they were asked for. */
typedef struct ReadAhead {
    Box box;
    int64_t frame;
    double *values; /* NULL unless the array is transposed and read in rows */
} ReadAhead;

struct FieldFile {
    Path path;
    const Grid *grid;
    ArrayAxes axes;
    Fit fit;
    int64_t length[3];           /* of the array, along x, y and z */
    Interpolation interpolation; /* its `grid` is NULL unless the field is interpolated */
    ReadAhead ahead;
    bool hdf5_rounds; /* straight to f32: by way of f64, a 64-bit integer would be rounded twice */
    /* The array is in one of these. */
    H5Array *hdf5;
    Npy npy;
    CsvValues *csv;
    double *points;
};

/* ---- Reading ---- */

/* Text, and the values that were gathered from it, are read in runs along the last axis. */
static Status read_runs(FieldFile *file, const Slab *slab, double *values, Error *error)
{
    const int last = file->axes.count - 1;
    int64_t runs = 1;
    for (int a = 0; a < last; a++)
        runs *= slab->count[a];
    const int64_t count = slab->count[last];
    for (int64_t run = 0; run < runs; run++) {
        int64_t first = slab->start[last], stride = 1, rest = run;
        for (int a = last - 1; a >= 0; rest /= slab->count[a--]) {
            stride *= file->axes.axis[a + 1].length;
            /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): with a count of 0 there is no run */
            first += (slab->start[a] + rest % slab->count[a]) * stride;
        }
        if (file->csv)
            TRY(csv_values_read(file->csv, first, count, values, run * count, error));
        for (int64_t i = 0; file->points && i < count; i++)
            values[run * count + i] = file->points[first + i];
    }
    return STATUS_OK;
}

static Status read_slab(FieldFile *file, const Slab *slab, double *values, Error *error)
{
    if (file->hdf5)
        return h5_array_read_doubles(file->hdf5, slab, values, error);
    if (file->csv || file->points)
        return read_runs(file, slab, values, error);
    return npy_read(&file->npy, slab, values, error) ? error_context(error, "%s", file->path.text)
                                                     : STATUS_OK;
}

static int64_t wrapped(int64_t index, int64_t length)
{
    return (index % length + length) % length;
}

/* Reads `part`, which does not cross the end of an axis, into its place in `box`. */
static Status read_part(FieldFile *file, Box box, Box part, int64_t frame, double *values,
                        Error *error)
{
    const Fit *fit = &file->fit;
    Slab slab = {0};
    int64_t step[3] = {0}, origin = 0, stride = 1; /* where the cells of `part` are in the slab */
    for (int a = fit->axes - 1; a >= 0; stride *= slab.count[a--]) {
        const int d = fit->role[a];
        const bool spatial = d != FIT_NONE && d != FIT_FRAME;
        const int64_t length = file->axes.axis[a].length;
        const int64_t start = spatial ? wrapped(part.lo[d], length) : d == FIT_FRAME ? frame : 0;
        slab.count[a] = spatial ? box_length(part, d) : 1;
        slab.start[a] = fit->reversed[a] ? length - start - slab.count[a] : start;
        if (spatial)
            step[d] = fit->reversed[a] ? -stride : stride;
        origin += fit->reversed[a] ? (slab.count[a] - 1) * stride : 0;
    }
    bool as_stored = box_count(part) == box_count(box);
    for (int64_t d = 0, dense = 1; d < 3; dense *= box_length(part, (int)d++))
        as_stored &= box_length(part, (int)d) == 1 || step[d] == dense;
    if (as_stored && file->hdf5_rounds) {
        TRY(h5_array_read(file->hdf5, &slab, (float *)values, error));
        widen_floats(values, box_count(box), values);
        return STATUS_OK;
    }
    if (as_stored)
        return read_slab(file, &slab, values, error);
    AUTO_FREE double *stored = allocate((size_t)box_count(part), sizeof *stored, error);
    TRY(stored ? read_slab(file, &slab, stored, error) : STATUS_FAILED);
    for (int64_t k = 0; k < box_length(part, 2); k++)
        for (int64_t j = 0; j < box_length(part, 1); j++) {
            const int64_t row = box_index(box, part.lo[0], part.lo[1] + j, part.lo[2] + k);
            for (int64_t i = 0; i < box_length(part, 0); i++)
                values[row + i] = stored[origin + i * step[0] + j * step[1] + k * step[2]];
        }
    return STATUS_OK;
}

/* Moves `part` on along axis `d` of `box`, up to the next end of the array. */
static bool next_part(const FieldFile *file, Box box, int d, Box *part)
{
    const int64_t first = part->lo[d] = part->hi[d], length = file->length[d];
    part->hi[d] = min64(box.hi[d], first + length - wrapped(first, length));
    return first < box.hi[d];
}

/* Reads the array as if it were stored [z][y][x], with rising coordinates, and were periodic. */
static Status read_oriented(void *context, Box box, int64_t frame, double *values, Error *error)
{
    FieldFile *file = context;
    Box part;
    for (part.hi[2] = box.lo[2]; next_part(file, box, 2, &part);)
        for (part.hi[1] = box.lo[1]; next_part(file, box, 1, &part);)
            for (part.hi[0] = box.lo[0]; next_part(file, box, 0, &part);)
                TRY(read_part(file, box, part, frame, values, error));
    return STATUS_OK;
}

/* A few rows of a transposed array are scattered over the file, so many are read at once. */
static Status read_ahead(FieldFile *file, Box box, int64_t frame, double *values, Error *error)
{
    ReadAhead *ahead = &file->ahead;
    if (frame != ahead->frame || box_count(box_intersect(box, ahead->box)) < box_count(box)) {
        Box wider = box;
        for (int d = 1; d < 3; d++)
            wider.hi[d] = min64(file->length[d], wider.lo[d] + AHEAD_VALUES * box_length(wider, d) /
                                                                   max64(1, box_count(wider)));
        ahead->box = (Box){0};
        TRY(read_oriented(file, wider, frame, ahead->values, error));
        *ahead = (ReadAhead){wider, frame, ahead->values};
    }
    for (int64_t k = box.lo[2]; k < box.hi[2]; k++)
        for (int64_t j = box.lo[1]; j < box.hi[1]; j++)
            memcpy(values + box_index(box, box.lo[0], j, k),
                   ahead->values + box_index(ahead->box, box.lo[0], j, k),
                   (size_t)box_length(box, 0) * sizeof *values);
    return STATUS_OK;
}

Status field_file_read(FieldFile *file, Box box, int64_t frame, double *values, Error *error)
{
    if (frame < 0 || frame >= file->fit.frames)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: frame %" PRId64 " is needed, but the file ends with frame %" PRId64
                    " (counting from 0)",
                    file->path.text, frame, file->fit.frames - 1);
    if (box_count(box_intersect(box, grid_box(file->grid))) != box_count(box))
        return FAIL(error, STATUS_FAILED, "%s: asked for cells outside the grid", file->path.text);
    if (box_count(box) == 0)
        return STATUS_OK;
    if (file->ahead.values && box_count(box) <= AHEAD_VALUES)
        return read_ahead(file, box, frame, values, error);
    return file->interpolation.grid
               ? interpolate(&file->interpolation, read_oriented, file, box, frame, values, error)
               : read_oriented(file, box, frame, values, error);
}

/* ---- Opening ---- */

/* Takes what look like labels out of the table's extent, if the rest fits the grid. Where the whole
 * fits cell for cell, they stay. */
static CsvExtent skip_labels(FieldFile *file, bool interpolate)
{
    const CsvExtent whole = csv_values_extent(file->csv);
    CsvExtent rest = whole;
    rest.rows -= whole.label_row;
    rest.width -= whole.label_column;
    if (!whole.label_row && !whole.label_column)
        return whole;
    Shape shape;
    Error misfit;
    const bool certain = whole.label_row && whole.label_column;
    const bool rest_fits = !fit_table(rest.rows, rest.width, file->grid, &shape, &misfit);
    const bool stay =
        !interpolate && !fit_table(whole.rows, whole.width, file->grid, &shape, &misfit);
    if (stay ? rest_fits || certain : interpolate && !certain)
        fit_warn(&file->fit,
                 "its first %s counts 0, 1, 2, ... and is taken as %s. To leave no doubt, save "
                 "the array as .npy, or from pandas with header=False and index=False",
                 whole.label_row ? "row" : "column",
                 stay ? "data, but may be labels" : "labels, but may be data");
    if (stay || (!interpolate && !rest_fits))
        return whole;
    csv_values_skip_labels(file->csv);
    return rest;
}

static Status open_csv(FieldFile *file, const FieldSpec *spec, Error *error)
{
    TRY(csv_values_open(file->path.text, spec->column, &file->csv, error));
    const CsvExtent extent = skip_labels(file, spec->interpolate);
    Shape shape = {2, {extent.rows, extent.width}};
    Error misfit;
    const bool fits = spec->interpolate
                          ? extent.rows > 0
                          : !fit_table(extent.rows, extent.width, file->grid, &shape, &misfit);
    CsvPoints points = {0};
    if (spec->column && extent.rows > 0)
        TRY(csv_points_read(spec, file->grid, extent.rows, fits, &points, &file->fit, error));
    if (points.values) {
        csv_values_close(file->csv);
        file->csv = NULL;
        file->points = points.values;
    } else if (!fits) {
        return FAIL(error, STATUS_BAD_INPUT, "%s:%" PRId64 "-%" PRId64 ": %s", file->path.text,
                    extent.first_line, extent.last_line,
                    spec->interpolate ? "the table has no rows" : misfit.message);
    }
    file->axes = points.values ? points.axes : array_axes_unnamed(&shape);
    return STATUS_OK;
}

static Status open_array(FieldFile *file, const FieldSpec *spec, Error *error)
{
    Format format;
    TRY(format_find(file->path.text, &format, error));
    if (spec->dataset && format != FORMAT_HDF5)
        return FAIL(error, STATUS_BAD_INPUT, "%s: `dataset` is for HDF5 files, and this is not one",
                    file->path.text);
    if (spec->column && format != FORMAT_CSV)
        return FAIL(error, STATUS_BAD_INPUT, "%s: `column` is for CSV files, and this is not one",
                    file->path.text);
    if (format == FORMAT_CSV)
        return open_csv(file, spec, error);
    if (format == FORMAT_HDF5) {
        TRY(h5_array_open(file->path.text, spec->dataset, &file->hdf5, error));
        file->hdf5_rounds =
            spec->single && !spec->filter && !spec->interpolate && !spec->keeps_detail;
        return h5_array_axes(file->hdf5, &file->axes, error);
    }
    if (npy_open(file->path.text, &file->npy, error))
        return error_context(error, "%s", file->path.text);
    file->axes = array_axes_unnamed(&file->npy.shape);
    return STATUS_OK;
}

static bool is_transposed(const Fit *fit)
{
    int slowest = FIT_FRAME;
    for (int a = 0; a < fit->axes; a++) {
        if (fit->role[a] == FIT_NONE || fit->role[a] == FIT_FRAME)
            continue;
        if (fit->role[a] > slowest)
            return true;
        slowest = fit->role[a];
    }
    return false;
}

/* Even on the same grid, the means in a snapshot lie half a cell from a staggered field. */
static bool must_interpolate(const FieldFile *file, const FieldSpec *spec)
{
    const int count = file->axes.count;
    bool has_means = false, fits = count == file->grid->dims;
    for (int a = 0; fits && a < count; a++) {
        has_means |= file->axes.axis[a].of_means;
        fits = file->axes.axis[a].length == file->grid->cells[count - 1 - a];
    }
    return spec->interpolate || (spec->keeps_detail && has_means && fits);
}

static Status place(FieldFile *file, const FieldSpec *spec, Error *error)
{
    const bool interpolates = must_interpolate(file, spec);
    TRY(fit_array(&file->axes, file->grid, interpolates, &file->fit, error));
    ArrayAxis axis[3] = {{1}, {1}, {1}};
    for (int d = 0; d < 3; d++) {
        for (int a = 0; a < file->axes.count; a++)
            if (file->fit.role[a] == d)
                axis[d] = file->axes.axis[a];
        file->length[d] = axis[d].length;
    }
    if (interpolates) {
        TRY(interpolation_init(&file->interpolation, file->grid, spec->periodic, axis,
                               file->axes.snapshot, error));
        file->interpolation.keeps_detail = spec->keeps_detail && file->axes.snapshot;
        return STATUS_OK;
    }
    if (!is_transposed(&file->fit) || spec->filter) /* a filter reads in blocks, not in rows */
        return STATUS_OK;
    const int64_t capacity = min64(AHEAD_VALUES, box_count(grid_box(file->grid)));
    file->ahead.values = allocate((size_t)capacity, sizeof(double), error);
    return file->ahead.values ? STATUS_OK : STATUS_FAILED;
}

Status field_file_open(const FieldSpec *spec, const Grid *grid, FieldFile **file, Error *error)
{
    FieldFile *opened = *file = allocate(1, sizeof *opened, error);
    if (!opened)
        return STATUS_FAILED;
    opened->grid = grid;
    opened->npy.file = -1;
    opened->path = path_of("%s", spec->file);
    TRY(open_array(opened, spec, error));
    if (place(opened, spec, error))
        return error_context(error, "%s",
                             opened->hdf5 ? h5_array_name(opened->hdf5) : opened->path.text);
    return STATUS_OK;
}

void field_file_close(FieldFile *file)
{
    if (!file)
        return;
    h5_array_close(file->hdf5);
    npy_close(&file->npy);
    csv_values_close(file->csv);
    array_axes_free(&file->axes);
    free(file->ahead.values);
    free(file->points);
    free(file);
}

const Fit *field_file_fit(const FieldFile *file)
{
    return &file->fit;
}
