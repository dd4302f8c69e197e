/* Interpolates across runs of rejected samples, and extrapolates at the ends of the data. */
#include "src/tools/filter/gap_fill.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

/* A line through the block, and the run of samples in it that are not kept. `left` and `right` are
 * the places on either side of the run, and may lie just beyond the line's ends. */
typedef struct Gap {
    const double *x, *z;
    int64_t step, length;
    double threshold;
    int64_t left, right;
} Gap;

static bool is_kept(const Gap *gap, int64_t at)
{
    return at >= 0 && at < gap->length && gap->z[at * gap->step] <= gap->threshold;
}

static void find_sides(Gap *gap, int64_t at, int64_t farthest)
{
    for (gap->left = at - 1; gap->left >= max64(0, at - farthest) && !is_kept(gap, gap->left);)
        gap->left--;
    for (gap->right = at + 1;
         gap->right < min64(gap->length, at + farthest + 1) && !is_kept(gap, gap->right);)
        gap->right++;
}

static double slope_of(const Gap *gap, int64_t from, int64_t to)
{
    return (gap->x[to * gap->step] - gap->x[from * gap->step]) / (double)(to - from);
}

static double minmod(double a, double b)
{
    return (a > 0) != (b > 0) ? 0 : fabs(a) < fabs(b) ? a : b;
}

/* Half the second derivative, from the chord and a sample beyond its end `near`; or else NaN. */
static double curvature(const Gap *gap, int64_t near, int64_t far)
{
    const int64_t span = llabs(near - far), way = near > far ? 1 : -1;
    for (int64_t at = near + way * ((span + 1) / 2); llabs(at - near) <= span; at += way)
        if (is_kept(gap, at))
            return (slope_of(gap, near, at) - slope_of(gap, far, near)) / (double)(at - far);
    return NAN;
}

static bool are_angles(double period, double a, double b)
{
    const double low = a < b ? a : b, high = a < b ? b : a;
    return low >= 0 ? high <= period : low >= -period / 2 && high <= period / 2;
}

double gap_fill_turn(double period, double from, double to)
{
    const double full = isnan(period) ? 360 : period, longest = full / (isnan(period) ? 4 : 2);
    if (!(full - fabs(to - from) < longest) || !are_angles(full, from, to))
        return NAN;
    return to - from - copysign(full, to - from);
}

/* Values that are not known to be angles may instead ramp through a long gap, or through a short
 * one at the slope that they had before it. */
static bool wraps(const GapFill *rule, const Gap *gap)
{
    const double from = gap->x[gap->left * gap->step], to = gap->x[gap->right * gap->step];
    if (isnan(gap_fill_turn(rule->period, from, to)))
        return false;
    const double slope = slope_of(gap, gap->left, gap->right);
    const bool ramps_in = is_kept(gap, gap->left - 1) &&
                          fabs(slope_of(gap, gap->left - 1, gap->left) / slope - 1) < 0.25;
    return !isnan(rule->period) || (gap->right - gap->left <= rule->curved && !ramps_in);
}

/* Whether readings from `low` to `high` are of a kind that cannot reach `value`: angles, amounts
 * that are never negative, or percentages. Anything else may well peak in a gap. */
static bool is_out_of_bounds(double period, double low, double high, double value)
{
    const bool leaves_circle = !are_angles(360, fmin(low, value), fmax(high, value));
    const bool degrees = isnan(period) && are_angles(360, low, high) &&
                         (leaves_circle || !isnan(gap_fill_turn(period, low, high)));
    return isfinite(period) || degrees || (low >= 0 && (value < 0 || (high <= 100 && value > 100)));
}

/* Keeps a bend or a slope from overshooting such readings. A live log cannot look far ahead. */
static double within_range(const GapFill *rule, const Gap *gap, int64_t at, double value)
{
    const int64_t first = max64(0, at - max64(rule->gap, 2 * rule->curved));
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = gap->right + rule->curved - 1; i >= first && (value < low || value > high);
         i--)
        if (is_kept(gap, i)) {
            const double x = gap->x[i * gap->step];
            low = x < low ? x : low;
            high = x > high ? x : high;
        }
    return is_out_of_bounds(rule->period, low, high, value) ? fmin(fmax(value, low), high) : value;
}

static double interpolate(const GapFill *rule, const Gap *gap, int64_t at)
{
    const int64_t left = gap->left, right = gap->right;
    if (wraps(rule, gap))
        return gap->x[(at - left <= right - at ? left : right) * gap->step];
    double bend = 0;
    if (right - left <= rule->curved) {
        const double a = curvature(gap, left, right), b = curvature(gap, right, left);
        bend = isnan(a) || isnan(b) ? 0 : minmod(a, b);
    }
    const double slope = slope_of(gap, left, right) + bend * (double)(at - right);
    const double value = gap->x[left * gap->step] + slope * (double)(at - left);
    return bend == 0 ? value : within_range(rule, gap, at, value);
}

/* At an end of the data, a short run follows the slope and a long one stays level. */
static double extrapolate(const GapFill *rule, const Gap *gap, int64_t at)
{
    const bool forward = is_kept(gap, gap->left);
    const int64_t run = gap->right - gap->left - 1, back = forward ? -run : run;
    const int64_t near = forward ? gap->left : gap->right, next = near + back, last = next + back;
    const double slope = 2 * run <= rule->curved && is_kept(gap, next) && is_kept(gap, last)
                             ? minmod(slope_of(gap, near, next), slope_of(gap, next, last))
                             : 0;
    const double value = gap->x[near * gap->step] + slope * (double)(at - near);
    return slope == 0 ? value : within_range(rule, gap, at, value);
}

/* Prefers a gap with two sides, then a short one, then one that crosses no edge. */
static double baseline(const GapFill *rule, const Gap gaps[3], const int64_t at[3])
{
    double value = NAN, least_jump = INFINITY;
    int64_t shortest = INT64_MAX;
    for (int axis = 0; axis < 3; axis++) {
        const Gap *gap = &gaps[axis];
        const int sides = is_kept(gap, gap->left) + is_kept(gap, gap->right);
        const int64_t run = gap->right - gap->left - 1, cost = sides == 2 ? run : run + rule->gap;
        if (sides == 0 || run > rule->gap)
            continue;
        const double jump = sides == 2 ? fabs(slope_of(gap, gap->left, gap->right)) : 0;
        if (cost > shortest || (cost == shortest && jump >= least_jump))
            continue;
        shortest = cost;
        least_jump = jump;
        value = sides == 2 ? interpolate(rule, gap, at[axis]) : extrapolate(rule, gap, at[axis]);
    }
    return value;
}

static void fill_row(const GapFill *rule, Box box, int64_t row, double *x, const double *z)
{
    const double threshold = rule->threshold;
    const int64_t nx = box_length(box, 0), ny = box_length(box, 1), first = row * nx;
    Gap gaps[3] = {{x + first, z + first, 1, nx, threshold}};
    for (int64_t i = 0; i < nx; i++) {
        const int64_t place = first + i, at[3] = {i, row % ny, row / ny};
        if (!(z[place] > threshold))
            continue;
        if (i >= gaps[0].right)
            find_sides(&gaps[0], i, nx);
        for (int axis = 1; axis < 3; axis++) {
            const int64_t step = axis == 1 ? nx : nx * ny, start = place - at[axis] * step;
            gaps[axis] = (Gap){x + start, z + start, step, box_length(box, axis), threshold};
            find_sides(&gaps[axis], at[axis], rule->gap);
        }
        const double b = baseline(rule, gaps, at);
        const double passed = exp(-2 * sqrt(z[place] * z[place] - threshold * threshold));
        const bool blends = passed > 0 && isnan(gap_fill_turn(rule->period, b, x[place]));
        x[place] = blends ? b + passed * (x[place] - b) : b;
    }
}

void gap_fill(const GapFill *rule, Box box, double *x, const double *z)
{
    for (int64_t row = 0; row < box_length(box, 1) * box_length(box, 2); row++)
        fill_row(rule, box, row, x, z);
}
