/* Reads a line or plane of a stored field piece by piece, and gathers its cells into bins. */
#include "io/plot/section.h"

#include <math.h>
#include <string.h>

Section section_of(const State *state, int field, int normal, int64_t index)
{
    Section section = {
        state,
        field,
        state->grid.dims - (normal >= 0),
        {normal == 0 ? 1 : 0, normal == 0 || normal == 1 ? 2 : 1, normal >= 0 ? normal : 2},
        grid_box(&state->grid)};
    if (normal >= 0) {
        section.box.lo[normal] = index;
        section.box.hi[normal] = index + 1;
    }
    return section;
}

char section_letter(const Section *section, int side)
{
    return state_axis(section->state, section->axis[side]);
}

double section_length(const Section *section, int side)
{
    const int axis = section->axis[side];
    return (double)section->state->grid.cells[axis] * section->state->grid.spacing[axis];
}

bool section_extent(const Section *section, int size, int extent[2])
{
    const double thinnest = 1.0 / 16, curve_shape = 0.6; /* shapes are height over width */
    const double true_shape =
        section->dims == 1 ? curve_shape : section_length(section, 1) / section_length(section, 0);
    const double shape = fmin(1 / thinnest, fmax(thinnest, true_shape));
    extent[0] = (int)lround(size / fmax(1, shape));
    extent[1] = (int)lround(size * fmin(1, shape));
    return shape == true_shape;
}

static bool is_stretched(const Section *section, int side)
{
    return side < section->dims && grid_is_stretched(&section->state->grid, section->axis[side]);
}

/* The bin across or up that holds the centre of a cell. */
static int64_t bin_of(const Section *section, int side, int64_t cell)
{
    const Grid *grid = &section->state->grid;
    const int axis = section->axis[side], bins = section->bins.count[side];
    if (!is_stretched(section, side))
        return (int64_t)(((double)cell + 0.5) * (bins / (double)box_length(section->box, axis)));
    const double low = grid->edges[0], length = grid->edges[grid->cells[axis]] - low;
    return min64(bins - 1, (int64_t)((grid_centre(grid, axis, cell) - low) / length * bins));
}

/* In a stretched plane, a row of bins that holds no centre shows the cells that cover it. */
static void fill_empty_rows(Section *section)
{
    const Grid *grid = &section->state->grid;
    const Bins *bins = &section->bins;
    const int axis = section->axis[1];
    const int64_t cells = grid->cells[axis];
    const double low = grid->edges[0], height = (grid->edges[cells] - low) / bins->count[1];
    for (int j = 0; j < bins->count[1]; j++) {
        Bin *row = bins_at(bins, 0, j);
        const int64_t cell =
            min64(cells - 1, (int64_t)grid_locate(grid, axis, low + (j + 0.5) * height));
        if (bin_is_empty(row))
            memcpy(row, bins_at(bins, 0, bin_of(section, 1, cell)),
                   (size_t)bins->count[0] * sizeof *row);
    }
}

/* `piece` counts cells across and up. */
static void add_piece(Section *section, Box piece, const double *values, const double *level)
{
    for (int64_t j = piece.lo[1]; j < piece.hi[1]; j++) {
        Bin *row = bins_at(&section->bins, 0, bin_of(section, 1, j));
        for (int64_t i = piece.lo[0]; i < piece.hi[0]; i++, values++, level++) {
            const Bin cell = *level > 0 ? (Bin){.solid = 1} : bin_of_value(*values);
            bin_merge(&row[bin_of(section, 0, i)], &cell);
        }
    }
}

Status section_read(Section *section, hid_t file, const int most[2], Error *error)
{
    Grid flat = {2, {1, 1, 1}};
    int count[2];
    for (int side = 0; side < 2; side++) {
        flat.cells[side] = box_length(section->box, section->axis[side]);
        count[side] =
            is_stretched(section, side) ? most[side] : (int)min64(most[side], flat.cells[side]);
    }
    Bins *bins = &section->bins;
    TRY(bins_create(bins, count[0], count[1], error));
    AUTO_FREE double *values = allocate(2 * STATE_PIECE, sizeof *values, error);
    if (!values)
        return STATUS_FAILED;
    double *level = values + STATE_PIECE;
    for (int64_t first = 0; first < box_count(section->box);) {
        const Box piece = state_piece(&flat, first);
        Box cells = section->box;
        for (int side = 0; side < 2; side++) {
            cells.lo[section->axis[side]] = piece.lo[side];
            cells.hi[section->axis[side]] = piece.hi[side];
        }
        TRY(state_read(file, section->state, section->field, cells, values, error));
        if (section->read_solid)
            TRY(section->read_solid(section->solid, file, section->state, cells, level, error));
        add_piece(section, piece, values, level);
        first += box_count(piece);
    }
    for (int64_t i = 0; i < (int64_t)count[0] * count[1]; i++)
        bin_merge(&bins->all, &bins->at[i]);
    if (is_stretched(section, 1))
        fill_empty_rows(section);
    return STATUS_OK;
}

Path section_time_text(hid_t file, const State *state)
{
    double start, end;
    if (state_attribute(file, "start", H5T_NATIVE_DOUBLE, 1, &start) &&
        state_attribute(file, "end", H5T_NATIVE_DOUBLE, 1, &end))
        return path_of("averaged from t = %.6g to %.6g", start, end);
    return path_of("at t = %.6g", state->time);
}
