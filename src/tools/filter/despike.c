/* The despike stage: finds spikes, and replaces them and missing samples with a baseline b.
 *
 * A sample x with the score z becomes b + T (x - b), T = exp(-2 sqrt(max(z^2 - threshold^2, 0))).
 * So one within the threshold keeps its bits, and one beyond it tends to b. Along each line:
 *
 *   1. Pulses. A jump is a difference that lies beyond the range of those within `width`, the two
 *      largest and two smallest aside, by more than that range and by `threshold` times the upper
 *      quartile of the second differences around it. A jump and a jump back, at most half a `width`
 *      apart, enclose a pulse. Only a series is searched for them.
 *   2. Suspects. The slope is the median of the differences within `width` of x, and the level is
 *      the median of the samples there, less that slope. z is x's distance from the level, in units
 *      of the noise, which the median size of the second differences around x gives; or of the
 *      spread of the window's middle samples if that is larger, as it is on a sharp peak.
 *   3. Recheck. A suspect's z is lowered to its distance from the nearest unsuspected sample on
 *      either side, where at j places off the noise counts sqrt(1 + |j|) times. That keeps the
 *      corner of a step when a fault nearby has moved the median. Pulses and the gate's token are
 *      always suspects and are left out of the medians, so a cluster of them is not taken for a
 *      step. An angle's distance may be taken across its wrap, so that 358 degrees is near 3.
 *   4. Fill. b is the chord between the nearest samples that are kept, bent by the smaller of the
 *      curvatures on its two sides, which a step beside the gap cannot upset. Angles, amounts and
 *      percentages stay within the range of the kept samples around it.
 *
 * A sentinel is a common code for missing data, such as -999. Data that holds one is scored a
 * second time, with the sentinel treated as a token, and z is the lesser score. So sentinels never
 * make a true reading look like a spike. A sentinel that only the second score rejects lies in a
 * long run: it is left as it is, but no b is drawn from it.
 *
 * In a field, z is the least over the axes, and b comes from the axis with the shortest gap. All
 * distances are differences and all tests are ratios, so, angles and sentinels aside, scale and
 * offset do not matter. */
#include "src/tools/filter/despike.h"

#include "kernels/base/bits.h"
#include "src/tools/filter/gap_fill.h"

#include <float.h>
#include <stdlib.h>

enum {
    LANES = 128,
    ROWS = 2 * DESPIKE_WIDEST + 1,
    WIDEST_NOISE = 32,
    PAD = WIDEST_NOISE + 1,
    BREAK = 4,          /* a second difference so many times the usual is a break in the curve */
    FEWEST_NONZERO = 12 /* so many second differences that are not 0 show noise below one count */
};

/* The median of |x[-1] - 2 x[0] + x[1]| for Gaussian noise of deviation 1: 0.6745 sqrt(6). */
static const double MEDIAN_BEND = 1.652;

typedef struct Rule {
    const FilterStage *stage;
    int width;
    int noise_reach; /* of the second differences that give the noise */
    int curved;      /* the longest chord that is bent */
    int pulse;       /* the longest; two in a row leave each sample a good neighbour in reach */
    int64_t gap;
    bool hides_sentinels;
} Rule;

/* A field has smaller windows: it is scored along several axes, and needs margins on all sides. */
static Rule rule_of(const FilterStage *stage, int dims)
{
    const int width = (int)stage->width;
    const int64_t gap = (int64_t)stage->gap;
    if (dims == 1)
        return (Rule){stage, width, WIDEST_NOISE, 16, (width + 1) / 2, gap};
    return (Rule){stage, width, (int)min64(2 * width + 4, WIDEST_NOISE), 4, 0, gap};
}

void despike_fit(FilterStage *stage, int dims)
{
    if (isnan(stage->width))
        stage->width = dims == 1 ? 5 : 3;
    if (isnan(stage->gap))
        stage->gap = dims == 1 ? 1000 : 8;
}

static int score_reach(Rule rule)
{
    const int pulses = rule.pulse ? rule.pulse + 2 * rule.width : 0;
    return rule.noise_reach + 1 + pulses + rule.width + 1;
}

int64_t despike_reach(const FilterStage *stage, int dims)
{
    const Rule rule = rule_of(stage, dims);
    return score_reach(rule) + max64(rule.gap + 1, 2 * rule.curved);
}

/* ---- Pulses, suspects and rechecks, along one line ---- */

/* `bend` is the size of the second difference. It and `x` are NaN where nothing is known, and for
 * PAD samples beyond each end. */
typedef struct Line {
    int64_t length;
    double *x, *bend, *slope;
    double *low, *high;         /* the third least and third greatest difference nearby */
    double *z, *noise, *spread; /* only for suspects; z is 0 for the others */
} Line;

typedef double Rows[ROWS][LANES];

VECTORISED static void exchange(double *restrict low, double *restrict high, int lanes)
{
    for (int i = 0; i < lanes; i++) {
        const double a = low[i], b = high[i];
        low[i] = a < b ? a : b;
        high[i] = b < a ? a : b;
    }
}

/* The analyser loses count of the values that the callers of these two have set.
 * NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult) */

/* Sorts every lane by Batcher's merge exchange. NaN goes last, and `known` counts the rest. */
VECTORISED static void sort_lanes(Rows rows, int count, int lanes, int64_t *restrict known)
{
    memset(known, 0, (size_t)lanes * sizeof *known);
    for (int row = 0; row < count; row++)
        for (int i = 0; i < lanes; i++) {
            known[i] += rows[row][i] < INFINITY;
            rows[row][i] = rows[row][i] < INFINITY ? rows[row][i] : INFINITY;
        }
    int top = 1;
    while (2 * top < count)
        top *= 2;
    for (int p = top; p > 0; p /= 2)
        for (int q = 2 * top, r = 0, d = p; q > p; q /= 2, d = q - p, r = p)
            for (int row = 0; row + d < count; row++)
                if ((row & p) == r)
                    exchange(rows[row], rows[row + d], lanes);
}

/* The value that sorting would put at `place` (Hoare). */
static double select_place(double *values, int count, int place)
{
    for (int first = 0, last = count - 1; first < last;) {
        const double pivot = values[place];
        int i = first, j = last;
        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (values[j] > pivot)
                j--;
            if (i <= j) {
                const double held = values[i];
                values[i++] = values[j];
                values[j--] = held;
            }
        }
        first = j < place ? i : first;
        last = place < i ? j : last;
    }
    return values[place];
}

/* NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult) */

/* Leaves out the second differences that the sample itself is in. NaN if there are no others. */
static double noise_at(const Rule *rule, const Line *line, int64_t at)
{
    double bends[2 * WIDEST_NOISE + 1];
    int count = 0;
    for (int j = -rule->noise_reach; j <= rule->noise_reach; j++) {
        bends[count] = line->bend[at + j];
        count += abs(j) > 1 && !isnan(bends[count]);
    }
    if (count == 0)
        return NAN;
    double bend = select_place(bends, count, count / 2);
    if (bend == 0 && count >= 2 * FEWEST_NONZERO)
        bend = select_place(bends, count, count - FEWEST_NONZERO);
    return fmax(bend / MEDIAN_BEND, rule->stage->noise);
}

/* How far the third nearest of a lane's samples lies from the one in row `middle`. */
static double spread_at(Rows rows, int lane, int middle, int64_t known)
{
    if (known < 5)
        return 0;
    const double level = rows[middle][lane];
    const double both = fmax(level - rows[middle - 1][lane], rows[middle + 1][lane] - level);
    return fmin(both, fmin(level - rows[middle - 2][lane], rows[middle + 2][lane] - level));
}

/* A smooth peak has no break on both sides of it, as a spike on a curve has. There the spread is
 * held to the noise that the window's own second differences show. */
static double limit_spread(const Rule *rule, const double *bend, double noise, double spread)
{
    double bends[ROWS], before = 0, after = 0;
    int count = 0;
    for (int j = -rule->width; j <= rule->width; j++) {
        if (isnan(bend[j]))
            continue;
        bends[count++] = bend[j];
        before = j < 0 ? fmax(before, bend[j]) : before;
        after = j > 0 ? fmax(after, bend[j]) : after;
    }
    if (count < 5)
        return spread;
    const double usual = fmax(select_place(bends, count, count / 2), MEDIAN_BEND * noise);
    return fmin(before, after) > BREAK * usual ? fmin(spread, usual / MEDIAN_BEND) : spread;
}

/* Where a series misses most of a window, and the samples around it give no measure of the noise, a
 * spike must stand clear of the whole range of the other samples in the window. */
static double sparse_spread(const Rule *rule, const Line *line, int64_t at, int64_t known,
                            double noise)
{
    if (!rule->pulse || known > rule->width)
        return 0;
    double low = INFINITY, high = -INFINITY;
    for (int j = -rule->width; j <= rule->width; j++) {
        low = j ? fmin(low, line->x[at + j]) : low;
        high = j ? fmax(high, line->x[at + j]) : high;
    }
    int bends = 0;
    for (int j = -rule->noise_reach; j <= rule->noise_reach; j++)
        bends += !isnan(line->bend[at + j]);
    return bends < rule->noise_reach / 3 || noise < 1e-6 * (high - low) ? fmax(0, high - low) : 0;
}

static double in_units(double distance, double noise, double x)
{
    return distance > 0 ? distance / fmax(noise, 4 * DBL_EPSILON * fabs(x)) : 0;
}

VECTORISED static void find_slopes(const Rule *rule, const Line *line, int64_t first, int lanes)
{
    Rows rows;
    int64_t known[LANES];
    for (int row = 0; row < 2 * rule->width; row++) {
        const double *x = line->x + first + row - rule->width;
        for (int i = 0; i < lanes; i++)
            rows[row][i] = x[i + 1] - x[i];
    }
    sort_lanes(rows, 2 * rule->width, lanes, known);
    for (int i = 0; i < lanes; i++) {
        line->slope[first + i] =
            known[i] < 3 ? 0 : 0.5 * (rows[(known[i] - 1) / 2][i] + rows[known[i] / 2][i]);
        line->low[first + i] = known[i] < 5 ? NAN : rows[2][i];
        line->high[first + i] = known[i] < 5 ? NAN : rows[known[i] - 3][i];
    }
}

/* 1 or -1 if the line jumps up or down between two known samples, else 0. */
static int jump_between(const Rule *rule, const Line *line, int64_t from, int64_t to)
{
    const double rise = line->x[to] - line->x[from], span = (double)(to - from);
    const double up = rise - span * line->high[to], down = span * line->low[to] - rise;
    const double excess = up > down ? up : down;
    if (!(excess > line->high[to] - line->low[to]))
        return 0;
    const double limit = excess / rule->stage->threshold;
    int larger = 0, known = 0;
    for (int j = -rule->noise_reach; j <= rule->noise_reach; j++) {
        larger += line->bend[to + j] > limit;
        known += !isnan(line->bend[to + j]);
    }
    return 4 * larger >= known ? 0 : up > down ? 1 : -1;
}

static void hide_pulses(const Rule *rule, const Line *line)
{
    int last_jump = 0;
    for (int64_t i = 0, before = -PAD, start = 0; i < line->length; i++) {
        if (isnan(line->x[i]))
            continue;
        const int jump = i - before <= rule->width + 1 ? jump_between(rule, line, before, i) : 0;
        if (jump * last_jump < 0 && before - start < rule->pulse)
            for (int64_t at = start; at <= before; at++)
                line->x[at] = NAN;
        if (jump) {
            last_jump = jump;
            start = i;
        }
        before = i;
    }
}

/* The noise is a median, so for nearly every sample a count shows that z is small, without sorting.
 */
VECTORISED static void count_larger(const double *bend, int reach, const double *restrict limit,
                                    int lanes, int64_t *restrict larger)
{
    for (int i = 0; i < lanes; i++)
        larger[i] = bend[i - reach] > limit[i];
    for (int j = 1 - reach; j <= reach; j += 2)
        for (int i = 0; i < lanes; i++)
            larger[i] += (int64_t)(bend[i + j] > limit[i]) + (int64_t)(bend[i + j + 1] > limit[i]);
}

VECTORISED static void find_suspects(const Rule *rule, const Line *line, int64_t first, int lanes)
{
    const double threshold = rule->stage->threshold;
    const double *x = line->x + first, *slope = line->slope + first;
    Rows rows;
    int64_t known[LANES], larger[LANES];
    int middle[LANES];
    double limit[LANES] = {0};
    for (int j = -rule->width; j <= rule->width; j++)
        for (int i = 0; i < lanes; i++)
            rows[j + rule->width][i] = x[i + j] - x[i] - j * slope[i];
    sort_lanes(rows, 2 * rule->width + 1, lanes, known);
    for (int i = 0; i < lanes; i++) {
        /* Of two middle samples, the one on the side of x. */
        const int64_t upper = known[i] / 2;
        middle[i] = (int)(upper - ((known[i] % 2 == 0) & (upper > 0) & (rows[upper][i] > 0)));
        limit[i] = fabs(rows[middle[i]][i]) * (MEDIAN_BEND / threshold);
    }
    count_larger(line->bend + first, rule->noise_reach, limit, lanes, larger);
    for (int i = 0; i < lanes; i++) {
        line->z[first + i] = 0;
        if (larger[i] > rule->noise_reach + 3 || limit[i] == 0 || known[i] == 0)
            continue;
        const double noise = noise_at(rule, line, first + i);
        const double spread = fmax(limit_spread(rule, line->bend + first + i, noise,
                                                spread_at(rows, i, middle[i], known[i])),
                                   sparse_spread(rule, line, first + i, known[i], noise));
        const double z = in_units(fabs(rows[middle[i]][i]), fmax(noise, spread), x[i]);
        line->noise[first + i] = noise;
        line->spread[first + i] = spread;
        line->z[first + i] = z > threshold && !isnan(noise) ? z : 0;
    }
}

static double recheck(const Rule *rule, const Line *line, int64_t at, double x, double z,
                      double noise)
{
    const double spread = line->z[at] > 0 ? line->spread[at] : 0;
    for (int way = -1; way <= 1; way += 2)
        for (int j = way; abs(j) <= rule->width + 1; j += way)
            if (!isnan(line->x[at + j]) && line->z[at + j] == 0) {
                const double neighbour = line->x[at + j];
                double distance = fabs(neighbour - x - j * line->slope[at]);
                const double turn = gap_fill_turn(rule->stage->period, x, neighbour);
                if (!isnan(turn))
                    distance = fmin(distance, fmin(fabs(turn), fabs(turn - j * line->slope[at])));
                z = fmin(z, in_units(distance, fmax(noise * sqrt(1 + abs(j)), spread), x));
                break;
            }
    return z;
}

/* Lowers each of `least` to the z of its sample along this line. Both have the stride `step`. */
static void score_line(const Rule *rule, const Line *line, const double *values, int64_t step,
                       double *least)
{
    double *x = line->x;
    for (int64_t i = 0; i < line->length; i++) {
        const double value = values[i * step];
        const bool hidden = sentinel_matches(value, rule->stage->token) ||
                            (rule->hides_sentinels && sentinel_is(value));
        x[i] = isfinite(value) && !hidden ? value : NAN;
    }
    for (int64_t i = line->length; i < line->length + PAD; i++)
        x[i] = line->bend[i] = NAN;
    for (int64_t i = 0; i < line->length; i++)
        line->bend[i] = fabs((x[i - 1] - x[i]) + (x[i + 1] - x[i]));
    for (int64_t first = 0; first < line->length; first += LANES)
        find_slopes(rule, line, first, (int)min64(LANES, line->length - first));
    if (rule->pulse)
        hide_pulses(rule, line);
    for (int64_t first = 0; first < line->length; first += LANES)
        find_suspects(rule, line, first, (int)min64(LANES, line->length - first));
    for (int64_t i = 0; i < line->length; i++) {
        const double value = values[i * step];
        double z = line->z[i];
        if (z > 0)
            z = recheck(rule, line, i, value, z, line->noise[i]);
        else if (!isfinite(value))
            z = INFINITY;
        else if (isnan(x[i])) /* a token or a pulse; with no neighbour, its noise is not needed */
            z = isinf(recheck(rule, line, i, value, INFINITY, INFINITY))
                    ? INFINITY
                    : recheck(rule, line, i, value, INFINITY, noise_at(rule, line, i));
        least[i * step] = z < least[i * step] ? z : least[i * step];
    }
}

/* An axis too short for a window is left out, unless all are. */
static Status score(const Rule *rule, const FilterBlock *block, double *z, Error *error)
{
    const Box box = block->box;
    const int64_t count = box_count(box);
    const int64_t longest =
        max64(box_length(box, 0), max64(box_length(box, 1), box_length(box, 2)));
    const int64_t capacity = longest + 2 * PAD;
    double *store = malloc((size_t)capacity * 8 * sizeof *store);
    if (!store)
        return FAIL(error, STATUS_FAILED, "out of memory");
    double *x = store + PAD;
    Line line = {.x = x,
                 .bend = x + capacity,
                 .slope = x + 2 * capacity,
                 .low = x + 3 * capacity,
                 .high = x + 4 * capacity,
                 .z = x + 5 * capacity,
                 .noise = x + 6 * capacity,
                 .spread = x + 7 * capacity};
    for (int i = 1; i <= PAD; i++)
        line.x[-i] = line.bend[-i] = NAN;
    for (int64_t i = 0; i < count; i++)
        z[i] = INFINITY;
    for (int64_t axis = 0, step = 1; axis < 3; axis++, step *= line.length) {
        line.length = box_length(box, (int)axis);
        if (line.length < min64(2 * rule->width + 1, longest))
            continue;
        for (int64_t sheet = 0; sheet < count; sheet += step * line.length)
            for (int64_t first = sheet; first < sheet + step; first++)
                score_line(rule, &line, block->values + first, step, z + first);
    }
    free(store);
    return STATUS_OK;
}

static int64_t plane_size(Box box, int axis)
{
    box.hi[axis] = box.lo[axis] + 1;
    return box_count(box);
}

/* Lowers z in the planes from `first` to `end` along `axis`, which is the block's slowest. */
static Status score_without_sentinels(Rule rule, const FilterBlock *block, int axis, int64_t first,
                                      int64_t end, double *z, Error *error)
{
    const int64_t length = box_length(block->box, axis), plane = plane_size(block->box, axis);
    const double threshold = rule.stage->threshold;
    FilterBlock part = {block->box};
    part.box.lo[axis] = max64(0, first - score_reach(rule));
    part.box.hi[axis] = min64(length, end + score_reach(rule));
    const int64_t offset = part.box.lo[axis] * plane;
    part.values = block->values + offset;
    AUTO_FREE double *second = allocate((size_t)box_count(part.box), sizeof *second, error);
    rule.hides_sentinels = true;
    TRY(second ? score(&rule, &part, second, error) : STATUS_FAILED);
    for (int64_t i = max64(0, first) * plane; i < min64(length, end) * plane; i++) {
        const double other = second[i - offset];
        const bool in_run = z[i] <= threshold && other > threshold && sentinel_is(block->values[i]);
        z[i] = in_run ? NAN : other < z[i] ? other : z[i];
    }
    return STATUS_OK;
}

/* Only within reach of a sentinel can the second score differ. */
static Status rescore_near_sentinels(Rule rule, const FilterBlock *block, double *z, Error *error)
{
    const int axis = box_length(block->box, 2) > 1 ? 2 : box_length(block->box, 1) > 1;
    const int64_t length = box_length(block->box, axis), plane = plane_size(block->box, axis);
    const int64_t reach = score_reach(rule);
    for (int64_t first = 0, end = 0; end < length; first = end += LANES) {
        while (end < length &&
               sentinel_occurs(block->values + end * plane, min64(LANES, length - end) * plane,
                               rule.stage->token))
            end += LANES;
        if (end > first)
            TRY(score_without_sentinels(rule, block, axis, first - reach, end + reach, z, error));
    }
    return STATUS_OK;
}

/* Where the final results end. A gap at the end of the block may yet be filled. */
static int64_t settled_after(const Rule *rule, const FilterBlock *block, const double *z)
{
    const int64_t end = block->settled - block->box.lo[0] - score_reach(*rule) - rule->curved;
    int64_t start = end;
    while (start > 0 && end - start <= rule->gap && !(z[start - 1] <= rule->stage->threshold))
        start--;
    return block->box.lo[0] + (end - start > rule->gap ? end : start);
}

Status despike(const FilterStage *stage, const FilterChain *chain, FilterBlock *block, Error *error)
{
    const Rule rule = rule_of(stage, chain->dims);
    double *z = block->spare;
    TRY(score(&rule, block, z, error));
    if (chain->checks_sentinels)
        TRY(rescore_near_sentinels(rule, block, z, error));
    gap_fill(&(GapFill){stage->threshold, rule.curved, rule.gap, stage->period}, block->box,
             block->values, z);
    block->settled = settled_after(&rule, block, z);
    return STATUS_OK;
}
