/* Interpolates linearly from a file's grid to the simulation's. Each value of the data stands for a
 * cell, so the data covers half a spacing beyond its first and last points. There it is
 * extrapolated from the nearest two, which keeps the second order; on a periodic axis the last
 * point is joined to the first instead.
 *
 * Straight lines damp short waves. Where those matter, a polynomial through twelve points is used.
 */
#include "io/import/interpolate.h"

#include <math.h>

enum { MOST_VALUES = 1 << 18 };               /* in memory at a time */
enum { FEWEST_POINTS = 4, MOST_POINTS = 12 }; /* of a polynomial */

static double gap(const ArrayAxis *axis, int64_t index)
{
    return axis_coordinate(axis, index + 1) - axis_coordinate(axis, index);
}

static double period_of(const Grid *grid, int d)
{
    return (double)grid->cells[d] * grid->spacing[d];
}

/* ---- Whether the data covers the grid ---- */

/* From an end point to the edge of its cell. It is more than half where cells grow outwards. */
static double reach(const ArrayAxis *axis, bool high)
{
    const int64_t end = high ? axis->length - 2 : 0;
    const double outer = gap(axis, end);
    const double inner = axis->length > 2 ? gap(axis, high ? end - 1 : 1) : outer;
    return 1.001 * outer * fmax(0.5, outer / (outer + inner));
}

/* Whether the step from the last point round to the first is like the others. */
static bool fills_period(const ArrayAxis *axis, double period)
{
    double widest = gap(axis, 0);
    for (int64_t i = 1; axis->at && i + 1 < axis->length; i++)
        widest = fmax(widest, gap(axis, i));
    const double seam = axis_coordinate(axis, 0) + period - axis_coordinate(axis, axis->length - 1);
    return seam >= -1e-3 * widest && seam <= 1.01 * widest;
}

static Status check_cover(const ArrayAxis *axis, const Grid *grid, int d, bool snapshot,
                          Error *error)
{
    const double first = axis_coordinate(axis, 0), last = axis_coordinate(axis, axis->length - 1);
    const double lower = grid->lower[d],
                 low = first - (axis->on_faces ? 3 : 1) * reach(axis, false);
    /* A coarsened snapshot overhangs the low wall, and may end that far short of the high one. */
    const double shift = snapshot && low < lower && lower < first ? lower - low : 0;
    if (grid_centre(grid, d, 0) >= low &&
        grid_centre(grid, d, grid->cells[d] - 1) <= last + reach(axis, true) + shift)
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "the data does not cover the grid: its %s runs from %.9g to %.9g, and the grid "
                "from %c = %.9g to %.9g; change grid.lower and grid.upper, or the coordinates",
                axis->name, first, last, 'x' + d, lower, lower + period_of(grid, d));
}

Status interpolation_init(Interpolation *interpolation, const Grid *grid, const bool periodic[3],
                          const ArrayAxis axes[3], bool snapshot, Error *error)
{
    *interpolation = (Interpolation){grid, {axes[0], axes[1], axes[2]}};
    for (int d = 0; d < 3; d++) {
        ArrayAxis *axis = &interpolation->axis[d];
        if (axis->length == 1)
            continue;
        if (!axis_has_coordinates(axis)) {
            axis->step = period_of(grid, d) / (double)axis->length;
            axis->first = grid->lower[d] + axis->step / 2;
        }
        interpolation->wraps[d] = periodic[d] && fills_period(axis, period_of(grid, d));
        if (!interpolation->wraps[d])
            TRY(check_cover(axis, grid, d, snapshot, error));
    }
    return STATUS_OK;
}

/* ---- One cell along one axis ---- */

/* The points that a cell's value comes from: `count` of them from `index`, in `direction`. */
typedef struct Stencil {
    int64_t index;
    int count, direction;
    double weight;          /* of the second point; negative beyond the data */
    double ratio;           /* of the first spacing to the second, if there are three points */
    double of[MOST_POINTS]; /* with more, the weight of each */
} Stencil;

/* A cell that lies on a point takes its value exactly, and is not missing if a neighbour is. */
static bool lies_on(double x, double point, double spacing)
{
    return fabs(x - point) <= spacing * ((float)x == point ? 1e-2 : 1e-9);
}

/* For a cell at x, which follows point i. A polynomial has fewer points near the ends of the data.
 * The mean of two faces h apart is cosh(h D / 2) f, and the series for 1 / cosh undoes that. */
static Stencil polynomial_at(const ArrayAxis *axis, double period, int64_t i, double x, double h)
{
    const int64_t length = axis->length;
    static const double euler_numbers[MOST_POINTS / 2] = {1, -1, 5, -61, 1385, -50521};
    const int64_t room = period > 0 ? MOST_POINTS : 2 * min64(i + 1, length - 1 - i);
    const int count = (int)max64(FEWEST_POINTS, min64(room, MOST_POINTS));
    const int64_t centred = i + 1 - count / 2;
    Stencil stencil = {period > 0 ? centred : max64(0, min64(centred, length - count)), count, 1};
    double away[MOST_POINTS];
    for (int j = 0; j < count; j++) {
        const int64_t index = stencil.index + j,
                      turns = (index + MOST_POINTS * length) / length - MOST_POINTS;
        away[j] = (axis_coordinate(axis, index - turns * length) + (double)turns * period - x) / h;
    }
    for (int j = 0; j < count; j++) {
        double power[MOST_POINTS] = {1}; /* the terms of Lagrange's polynomial about x */
        for (int k = 0; k < count; k++)
            for (int n = count - 1; k != j && n >= 0; n--)
                power[n] = ((n > 0 ? power[n - 1] : 0) - away[k] * power[n]) / (away[j] - away[k]);
        for (int n = 0; n < (axis->of_means ? count : 1); n += 2)
            stencil.of[j] += ldexp(euler_numbers[n / 2] * power[n], -n);
    }
    return stencil;
}

static Stencil stencil_of(const Interpolation *interpolation, int d, int64_t cell)
{
    const ArrayAxis *axis = &interpolation->axis[d];
    const int64_t last = axis->length - 1;
    if (last == 0)
        return (Stencil){0, 1};
    const double first = axis_coordinate(axis, 0), period = period_of(interpolation->grid, d);
    const double centre = grid_centre(interpolation->grid, d, cell);
    const bool wraps = interpolation->wraps[d];
    const double turns = wraps ? floor((centre - first) / period) : 0, x = centre - turns * period;
    const int64_t i = min64(axis_find(axis, x), wraps ? last : last - 1);
    const int64_t index = (int64_t)turns * axis->length + i;
    const double below = axis_coordinate(axis, i);
    const double above = i < last ? axis_coordinate(axis, i + 1) : first + period;
    const double spacing = above - below;
    if (interpolation->keeps_detail && axis->length >= FEWEST_POINTS && spacing > 0) {
        /* On the point above, the stencil is that point's own, so that rounding cannot shift it. */
        const bool is_below = lies_on(x, below, spacing), is_above = lies_on(x, above, spacing);
        Stencil stencil = polynomial_at(axis, wraps ? period : 0, i + is_above,
                                        is_below   ? below
                                        : is_above ? above
                                                   : x,
                                        spacing);
        stencil.index += index - i;
        return stencil;
    }
    if (spacing <= 0 || lies_on(centre, below + turns * period, spacing))
        return (Stencil){index, 1};
    if (lies_on(centre, above + turns * period, spacing))
        return (Stencil){index + 1, 1};
    if (wraps || last == 1 || (below < x && x < above))
        return (Stencil){index, 2, 1, (x - below) / spacing};
    return x < below ? (Stencil){0, 3, 1, (x - below) / spacing, spacing / gap(axis, 1)}
                     : (Stencil){last, 3, -1, (above - x) / spacing, spacing / gap(axis, last - 2)};
}

/* The product of two small numbers would underflow. */
static bool have_opposite_signs(double a, double b)
{
    return (a < 0 && b > 0) || (a > 0 && b < 0);
}

/* Extrapolation does not continue a step next to the wall. Nor does it cross zero, unless by more
 * than twice its own error: a coefficient that decays towards a wall must not change sign. */
static double apply(const Stencil *stencil, const double *point, int64_t stride)
{
    if (stencil->count == 1)
        return point[0];
    if (stencil->count >= FEWEST_POINTS) {
        double sum = 0;
        for (int j = 0; j < stencil->count; j++)
            sum += stencil->of[j] * point[j * stride];
        return sum;
    }
    stride *= stencil->direction;
    const double weight = stencil->weight, slope = point[stride] - point[0];
    const double value = point[0] + weight * slope;
    if (stencil->count == 2)
        return value;
    const double next_slope = (point[2 * stride] - point[stride]) * stencil->ratio;
    const bool crosses =
        !have_opposite_signs(point[0], point[stride]) && have_opposite_signs(value, point[stride]);
    if (crosses && fabs(value) <= fabs(weight * (weight - 1) * (next_slope - slope)))
        return 0;
    return next_slope == 0 ? point[0] : value;
}

/* ---- A box of cells ---- */

/* The points that a box needs. Stencils move one way, but those beyond the data are wider. */
static Box support_of(const Interpolation *interpolation, Box box)
{
    Box support = {{INT64_MAX, INT64_MAX, INT64_MAX}, {INT64_MIN, INT64_MIN, INT64_MIN}};
    for (int d = 0; d < 3; d++)
        for (int end = 0; end < 2; end++) {
            const Stencil stencil = stencil_of(interpolation, d, end ? box.hi[d] - 1 : box.lo[d]);
            const int64_t other = stencil.index + (int64_t)(stencil.count - 1) * stencil.direction;
            support.lo[d] = min64(support.lo[d], min64(stencil.index, other));
            support.hi[d] = max64(support.hi[d], max64(stencil.index, other) + 1);
        }
    return support;
}

/* `from` holds `*held`. Along axis `d`, `to` gets the cells of `box` in place of those points. */
static void interpolate_along(const Interpolation *interpolation, int d, Box box, Box *held,
                              const double *from, double *to, Stencil *stencils)
{
    int64_t inner = 1, outer = 1;
    for (int other = 0; other < 3; other++)
        *(other < d ? &inner : &outer) *= other == d ? 1 : box_length(*held, other);
    const int64_t cells = box_length(box, d);
    for (int64_t i = 0; i < cells; i++)
        stencils[i] = stencil_of(interpolation, d, box.lo[d] + i);
    for (; outer > 0; outer--, from += inner * box_length(*held, d))
        for (const Stencil *stencil = stencils; stencil < stencils + cells; stencil++)
            for (int64_t i = 0; i < inner; i++)
                *to++ = apply(stencil, from + (stencil->index - held->lo[d]) * inner + i, inner);
    held->lo[d] = box.lo[d];
    held->hi[d] = box.hi[d];
}

typedef struct Request {
    const Interpolation *interpolation;
    InterpolationRead *read;
    void *context;
    Box box;
    int64_t frame;
    double *values;
} Request;

static Status fill_part(const Request *request, Box part, Box held, int64_t capacity, Error *error)
{
    const Interpolation *interpolation = request->interpolation;
    const int64_t longest =
        max64(box_length(part, 0), max64(box_length(part, 1), box_length(part, 2)));
    AUTO_FREE Stencil *stencils = allocate((size_t)longest, sizeof *stencils, error);
    AUTO_FREE double *work = allocate(2 * (size_t)capacity, sizeof *work, error);
    if (!stencils || !work)
        return STATUS_FAILED;
    TRY(request->read(request->context, held, request->frame, work, error));
    for (int d = 0; d < 3; d++)
        interpolate_along(interpolation, d, part, &held, work + d % 2 * capacity,
                          work + (d + 1) % 2 * capacity, stencils);
    const double *next = work + capacity;
    for (int64_t k = part.lo[2]; k < part.hi[2]; k++)
        for (int64_t j = part.lo[1]; j < part.hi[1]; j++)
            for (int64_t i = part.lo[0]; i < part.hi[0]; i++)
                request->values[box_index(request->box, i, j, k)] = *next++;
    return STATUS_OK;
}

/* NOLINTNEXTLINE(misc-no-recursion): each level halves the box */
static Status fill(const Request *request, Box part, Error *error)
{
    const Box support = support_of(request->interpolation, part);
    double capacity = 1;
    for (int d = 0; d < 3; d++)
        capacity *= (double)max64(box_length(part, d), box_length(support, d));
    if (capacity <= MOST_VALUES)
        return fill_part(request, part, support, (int64_t)capacity, error);
    const int d = box_length(part, 2) > 1 ? 2 : box_length(part, 1) > 1 ? 1 : 0;
    Box rest = part;
    rest.lo[d] = part.hi[d] = part.lo[d] + box_length(part, d) / 2;
    TRY(fill(request, part, error));
    return fill(request, rest, error);
}

Status interpolate(const Interpolation *interpolation, InterpolationRead *read, void *context,
                   Box box, int64_t frame, double *values, Error *error)
{
    return fill(&(Request){interpolation, read, context, box, frame, values}, box, error);
}
