/* Matches an array's axes to the grid's by their names, lengths and coordinates. */
#include "io/import/field_fit.h"

#include "io/base/name_list.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

void fit_warn(Fit *fit, const char *format, ...)
{
    char text[FIT_WARNINGS];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const size_t used = strlen(fit->warnings);
    snprintf(fit->warnings + used, FIT_WARNINGS - used, "%s%.*s", used ? "; " : "",
             FIT_WARNINGS - 3, text);
}

/* "y: 8, x: 12", or "8, 12" without names. */
static NameList shape_text(const ArrayAxes *axes, bool backwards)
{
    NameList list = {0};
    for (int i = 0; i < axes->count; i++) {
        const ArrayAxis *axis = &axes->axis[backwards ? axes->count - 1 - i : i];
        char text[AXIS_NAME + 24];
        snprintf(text, sizeof text, "%.50s%s%" PRId64, axis->name, *axis->name ? ": " : "",
                 axis->length);
        name_list_add(&list, text);
    }
    return list;
}

/* ---- Which axis is which ---- */

/* The order in which axes without a name are taken for x, y, z and frames. */
typedef enum Order {
    LAST_FIRST,
    FIRST_FIRST,
    MESHGRID /* the last but one, the last, and then the others from the end */
} Order;

typedef struct Problem {
    const ArrayAxes *axes;
    const Grid *grid;
    bool interpolate;
} Problem;

static bool has_kind(const ArrayAxes *axes, int kind)
{
    for (int a = 0; a < axes->count; a++)
        if (axes->axis[a].length > 1 && axes->axis[a].kind == kind)
            return true;
    return false;
}

/* Whether an axis of that kind has a place of its own. In a section (depth, lat) on a 2-D grid
 * neither has, since either could be the grid's y. */
static bool has_place(const Problem *problem, int kind)
{
    const Grid *grid = problem->grid;
    if (kind == AXIS_UNKNOWN || kind == AXIS_TIME)
        return kind == AXIS_TIME;
    if (kind == AXIS_Y && grid->dims == 2 && has_kind(problem->axes, AXIS_Z) &&
        !has_kind(problem->axes, AXIS_X))
        return false;
    return kind < grid->dims && (grid->cells[kind] > 1 || problem->interpolate);
}

static bool match(const Problem *problem, bool by_name, Order order, Fit *fit)
{
    const int count = fit->axes = problem->axes->count;
    const ArrayAxis *axis = problem->axes->axis;
    const int64_t *cells = problem->grid->cells;
    int64_t length[AXIS_KINDS] = {0}; /* of the axis that has each role */
    for (int a = 0; a < count; a++) {
        const int kind = axis[a].kind;
        const bool named =
            by_name && axis[a].length > 1 && has_place(problem, kind) && !length[kind];
        fit->role[a] = named ? kind : FIT_NONE;
        if (named)
            length[kind] = axis[a].length;
    }
    for (int i = 0, role = 0; i < count; i++) {
        const int swapped = order == MESHGRID && count > 1 && i < 2 ? 1 - i : i;
        const int a = order == FIRST_FIRST ? i : count - 1 - swapped;
        if (axis[a].length == 1 || fit->role[a] != FIT_NONE)
            continue;
        while (role < AXIS_KINDS && (length[role] || (role < 3 && cells[role] == 1)))
            role++;
        if (role == AXIS_KINDS)
            return false;
        fit->role[a] = role;
        length[role] = axis[a].length;
    }
    fit->frames = max64(1, length[FIT_FRAME]);
    for (int d = 0; d < 3; d++)
        if (problem->interpolate ? cells[d] > 1 && !length[d] : cells[d] != max64(1, length[d]))
            return false;
    return true;
}

static bool looks_transposed(const Problem *problem)
{
    const int64_t *cells = problem->grid->cells;
    const Grid swapped = {3, {cells[2], cells[1], cells[0]}};
    Fit fit;
    return match(problem, false, FIRST_FIRST, &fit) ||
           match(&(Problem){problem->axes, &swapped}, false, LAST_FIRST, &fit);
}

static Status refuse_shape(const Problem *problem, Error *error)
{
    static const char *const orders[] = {"(x)", "(y, x)", "(z, y, x)"};
    const Grid *grid = problem->grid;
    const NameList found = shape_text(problem->axes, problem->axes->matlab);
    if (problem->interpolate)
        return FAIL(error, STATUS_BAD_INPUT,
                    "expected the axes %s, each with two values or more, and at most one other "
                    "for frames, found the shape (%s)",
                    orders[grid->dims - 1], found.text);
    const ArrayAxes wanted =
        array_axes_unnamed(&(Shape){grid->dims, {grid->cells[0], grid->cells[1], grid->cells[2]}});
    Fit fit;
    const bool resizable = match(&(Problem){problem->axes, grid, true}, true, LAST_FIRST, &fit);
    return FAIL(error, STATUS_BAD_INPUT,
                "expected the shape %s = (%s), or frames of it along a first axis, found (%s)%s",
                orders[grid->dims - 1], shape_text(&wanted, true).text, found.text,
                looks_transposed(problem) ? "; it looks transposed: x must be the last axis"
                : resizable               ? "; for another resolution, add interpolate: true"
                                          : "");
}

/* MATLAB's users write u(y, x) after meshgrid and u(x, y) after ndgrid, and the file does not say
 * which. Only the lengths can tell. */
static bool match_matlab(const Problem *problem, Fit *fit)
{
    if (!match(problem, true, FIRST_FIRST, fit) && !match(problem, true, MESHGRID, fit) &&
        !match(problem, true, LAST_FIRST, fit))
        return false;
    static const char *const roles[] = {"1", "x", "y", "z", "frame"};
    const ArrayAxis *axis = problem->axes->axis;
    NameList order = {0};
    bool unsure = false;
    for (int a = fit->axes - 1; a >= 0; a--) {
        name_list_add(&order, roles[fit->role[a] + 1]);
        for (int b = 0; b < a; b++)
            unsure |= axis[a].length > 1 && axis[b].length > 1 &&
                      (axis[a].length == axis[b].length ||
                       (problem->interpolate && !axis[a].at && !axis[b].at));
    }
    if (unsure)
        fit_warn(fit,
                 "MATLAB does not name an array's axes, so its indices are taken as (%s); "
                 "permute it if they are in another order, as after ndgrid",
                 order.text);
    return true;
}

static Status choose_roles(const Problem *problem, Fit *fit, bool *by_name, Error *error)
{
    const ArrayAxes *axes = problem->axes;
    *by_name = axes->matlab ? match_matlab(problem, fit) : match(problem, true, LAST_FIRST, fit);
    if (*by_name)
        return STATUS_OK;
    if (problem->interpolate || !match(problem, false, LAST_FIRST, fit))
        return refuse_shape(problem, error);
    fit_warn(fit,
             "its axes (%s) fit the grid only if their names and coordinates are ignored, so the "
             "last is taken as x",
             shape_text(axes, false).text);
    return STATUS_OK;
}

/* ---- Coordinates ---- */

static void reverse_coordinates(ArrayAxis *axis)
{
    axis->first += (double)(axis->length - 1) * axis->step;
    axis->step = -axis->step;
    for (int64_t i = 0, j = axis->length - 1; axis->at && i < j; i++, j--) {
        const double kept = axis->at[i];
        axis->at[i] = axis->at[j];
        axis->at[j] = kept;
    }
}

int64_t fit_cell_at(const Grid *grid, int d, double x)
{
    static const double TOLERANCE = 0.05; /* of a cell, since files round their coordinates */
    const double place = grid_locate(grid, d, x) - 0.5, cell = round(place);
    return fabs(place - cell) <= TOLERANCE && cell >= 0 && cell < (double)grid->cells[d]
               ? (int64_t)cell
               : -1;
}

/* Whether the coordinates are the cells' centres: rising, falling, or with 0 in any order. */
static bool lies_on_centres(const ArrayAxis *axis, int direction, const Grid *grid, int d)
{
    const int64_t last = axis->length - 1;
    for (int64_t i = 0; i <= last; i += axis->at || grid_is_stretched(grid, d) ? 1 : last) {
        const int64_t cell = fit_cell_at(grid, d, axis_coordinate(axis, i));
        if (cell < 0 || (direction != 0 && cell != (direction > 0 ? i : last - i)))
            return false;
    }
    return direction != 0 || axis_coordinate(axis, 0) != axis_coordinate(axis, last);
}

/* Coordinates that miss the grid may be indices, or in other units. Then only their direction
 * counts, and only if the axis is known to point the same way as the grid's. */
static Status orient(ArrayAxis *axis, const Problem *problem, int d, bool *reversed, Fit *fit,
                     Error *error)
{
    const Grid *grid = problem->grid;
    const int direction = axis_direction(axis);
    const bool placed = problem->interpolate || lies_on_centres(axis, direction, grid, d);
    if (placed && direction == 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "expected coordinates along %s that only rise or only fall; sort the array by "
                    "them, and drop any that are repeated or missing",
                    axis->name);
    *reversed = direction < 0 && (placed || (axis->kind != AXIS_UNKNOWN && !axis->downward));
    if (!placed)
        fit_warn(fit,
                 "its %s runs %sfrom %.9g to %.9g, but the centres of the cells from %c = %.9g to "
                 "%.9g, so the values go to the cells in %s order",
                 axis->name, axis_is_even(axis) ? "" : "unevenly ", axis_coordinate(axis, 0),
                 axis_coordinate(axis, axis->length - 1), 'x' + d, grid_centre(grid, d, 0),
                 grid_centre(grid, d, grid->cells[d] - 1), *reversed ? "reverse" : "their stored");
    return STATUS_OK;
}

static bool frames_are_reversed(const ArrayAxis *axis, Fit *fit)
{
    if (axis->kind != AXIS_UNKNOWN && axis->kind != AXIS_TIME)
        fit_warn(fit, "the grid has no place for its axis %s, which is taken to count frames",
                 axis->name);
    if (axis->kind != AXIS_TIME || !axis->at)
        return false;
    const int direction = axis_direction(axis);
    if (direction == 0)
        fit_warn(fit, "its %s is not in order, and the frames are taken as they are stored",
                 axis->name);
    return direction < 0;
}

Status fit_array(ArrayAxes *axes, const Grid *grid, bool interpolate, Fit *fit, Error *error)
{
    const Problem problem = {axes, grid, interpolate};
    bool by_name, located = true, missed = false;
    memset(fit->reversed, 0, sizeof fit->reversed);
    TRY(choose_roles(&problem, fit, &by_name, error));
    for (int a = 0; by_name && a < axes->count; a++) {
        ArrayAxis *axis = &axes->axis[a];
        const size_t before = strlen(fit->warnings);
        if (fit->role[a] == FIT_FRAME) {
            fit->reversed[a] = frames_are_reversed(axis, fit);
        } else if (fit->role[a] != FIT_NONE && axis_has_coordinates(axis)) {
            TRY(orient(axis, &problem, fit->role[a], &fit->reversed[a], fit, error));
            missed |= strlen(fit->warnings) > before;
        } else if (fit->role[a] != FIT_NONE) {
            located = false;
        }
        if (fit->reversed[a])
            reverse_coordinates(axis);
    }
    if (missed)
        fit_warn(fit, "to place them by their coordinates, set grid.lower and grid.upper to "
                      "match or add interpolate: true");
    if (!located && *axes->curved)
        fit_warn(fit,
                 "its coordinate %s has more than one axis and is not used, so the array is "
                 "taken to cover the box evenly",
                 axes->curved);
    return STATUS_OK;
}

Status fit_table(int64_t rows, int64_t width, const Grid *grid, Shape *shape, Error *error)
{
    const int64_t *n = grid->cells, cells = n[0] * n[1] * n[2];
    const int64_t across = n[0] > 1 ? n[0] : n[1] > 1 ? n[1] : n[2], down = cells / across;
    *shape = (Shape){4, {rows * width / cells, n[2], n[1], n[0]}};
    if (shape->length[0] > 0 && rows * width % cells == 0 && (width == 1 || width == across))
        return STATUS_OK;
    if (width == 1)
        return FAIL(error, STATUS_BAD_INPUT,
                    "expected %" PRId64 " values, one a cell, or a multiple of that for frames, "
                    "found %" PRId64,
                    cells, rows);
    const bool transposed = rows == across && width % down == 0;
    return FAIL(error, STATUS_BAD_INPUT,
                "expected %" PRId64 " row%s of %" PRId64 " values, or a multiple of that for "
                "frames, found %" PRId64 " of %" PRId64 "%s",
                down, down == 1 ? "" : "s", across, rows, width,
                !transposed ? ""
                : down > 1  ? "; it looks transposed: x must run along a row"
                            : "; it looks transposed, unless one `column` is meant");
}
