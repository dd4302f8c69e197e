/* Reads a line or plane of a stored field piece by piece, and gathers its cells into bins. */
#include "io/plot/section.h"

#include <math.h>
#include <string.h>

void bin_merge(Bin *bin, const Bin *more)
{
    if (more->finite) {
        bin->min = bin->finite && bin->min < more->min ? bin->min : more->min;
        bin->max = bin->finite && bin->max > more->max ? bin->max : more->max;
    }
    bin->sum += more->sum;
    bin->finite += more->finite;
    bin->not_finite += more->not_finite;
}

/* The sum of doubles may have been rounded beyond their range, or have overflowed. */
double bin_mean(const Bin *bin)
{
    return fmin(bin->max, fmax(bin->min, bin->sum / (double)bin->finite));
}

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
    const int axis = section->axis[side], bins = section->bins[side];
    if (!is_stretched(section, side))
        return (int64_t)(((double)cell + 0.5) * (bins / (double)box_length(section->box, axis)));
    const double low = grid->edges[0], length = grid->edges[grid->cells[axis]] - low;
    return min64(bins - 1, (int64_t)((grid_centre(grid, axis, cell) - low) / length * bins));
}

/* In a stretched plane, a row of bins that holds no centre shows the cells that cover it. */
static void fill_empty_rows(Section *section)
{
    const Grid *grid = &section->state->grid;
    const int axis = section->axis[1];
    const int64_t cells = grid->cells[axis], across = section->bins[0];
    const double low = grid->edges[0], height = (grid->edges[cells] - low) / section->bins[1];
    for (int j = 0; j < section->bins[1]; j++) {
        Bin *row = section->bin + j * across;
        const int64_t cell =
            min64(cells - 1, (int64_t)grid_locate(grid, axis, low + (j + 0.5) * height));
        if (row->finite + row->not_finite == 0)
            memcpy(row, section->bin + bin_of(section, 1, cell) * across,
                   (size_t)across * sizeof *row);
    }
}

/* `piece` counts cells across and up. */
static void add_piece(Section *section, Box piece, const double *values)
{
    for (int64_t j = piece.lo[1]; j < piece.hi[1]; j++) {
        Bin *row = section->bin + bin_of(section, 1, j) * section->bins[0];
        for (int64_t i = piece.lo[0]; i < piece.hi[0]; i++) {
            const double value = *values++;
            const Bin cell =
                isfinite(value) ? (Bin){value, value, value, 1} : (Bin){.not_finite = 1};
            bin_merge(&row[bin_of(section, 0, i)], &cell);
        }
    }
}

Status section_read(Section *section, hid_t file, const int most[2], Error *error)
{
    Grid flat = {2, {1, 1, 1}};
    for (int side = 0; side < 2; side++) {
        flat.cells[side] = box_length(section->box, section->axis[side]);
        section->bins[side] =
            is_stretched(section, side) ? most[side] : (int)min64(most[side], flat.cells[side]);
    }
    const size_t bins = (size_t)section->bins[0] * (size_t)section->bins[1];
    section->bin = allocate(bins, sizeof *section->bin, error);
    AUTO_FREE double *values = allocate(STATE_PIECE, sizeof *values, error);
    if (!section->bin || !values)
        return STATUS_FAILED;
    for (int64_t first = 0; first < box_count(section->box);) {
        const Box piece = state_piece(&flat, first);
        Box cells = section->box;
        for (int side = 0; side < 2; side++) {
            cells.lo[section->axis[side]] = piece.lo[side];
            cells.hi[section->axis[side]] = piece.hi[side];
        }
        TRY(state_read(file, section->state, section->field, cells, values, error));
        add_piece(section, piece, values);
        first += box_count(piece);
    }
    for (size_t i = 0; i < bins; i++)
        bin_merge(&section->all, &section->bin[i]);
    if (is_stretched(section, 1))
        fill_empty_rows(section);
    return STATUS_OK;
}
