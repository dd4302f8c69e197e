/* Robust ranges from percentiles, and their smoothing in time. */
#include "io/plot/scale.h"

#include "kernels/base/box.h"

#include <stdlib.h>

enum { SAMPLES = 1 << 15 };

Range scale_extremes(const Bins *bins)
{
    return bins->all.finite ? (Range){bins->all.min, bins->all.max} : RANGE_EMPTY;
}

static int compare(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

/* Sorts the values of some bins, and returns their number. Steps of the golden ratio spread the
 * choice evenly, and keep out of step with the rows. */
static int64_t sample(const Bins *bins, double *values)
{
    const int64_t total = (int64_t)bins->count[0] * bins->count[1];
    int64_t count = 0;
    for (int64_t i = 0; i < min64(total, SAMPLES); i++) {
        const double share = fmod((double)i * 0.6180339887498949, 1);
        const Bin *bin = &bins->at[total <= SAMPLES ? i : (int64_t)(share * (double)total)];
        if (bin_has_value(bin))
            values[count++] = bin_mean(bin);
    }
    qsort(values, (size_t)count, sizeof *values, compare);
    return count;
}

/* Of sorted values, without a share of them at each end. */
static Range trimmed(const double *values, int64_t count, double share)
{
    const int64_t left_out = (int64_t)ceil(share * (double)count);
    return count > 2 * left_out ? (Range){values[left_out], values[count - 1 - left_out]}
                                : RANGE_EMPTY;
}

/* A wave or a blob may cover little of a still background, and would then pass for a tail. This
 * drops the values that are near the median, judged by all but the rarest. */
static int64_t drop_background(double *values, int64_t count)
{
    const double median = values[count / 2];
    const double near = 0.002 * range_radius(trimmed(values, count, 0.001));
    int64_t kept = 0;
    for (int64_t i = 0; i < count; i++)
        if (fabs(values[i] - median) > near || i == count / 2)
            values[kept++] = values[i];
    return kept;
}

/* Percentiles 2 and 98, each moved out by a quarter of their distance, as Tukey's fences are. */
Status scale_robust(const Bins *bins, Range *range, Error *error)
{
    *range = scale_extremes(bins);
    AUTO_FREE double *values = allocate(SAMPLES, sizeof *values, error);
    if (!values)
        return STATUS_FAILED;
    const int64_t count = sample(bins, values);
    if (count == 0)
        return STATUS_OK;
    const double median = values[count / 2];
    const Range bulk =
        range_join(trimmed(values, drop_background(values, count), 0.02), (Range){median, median});
    if (bulk.low < bulk.high) {
        const Range fences = range_widen(bulk, 0.25);
        *range = (Range){fmax(range->low, fences.low), fmin(range->high, fences.high)};
    }
    return STATUS_OK;
}

/* Widens a frame's range towards its neighbour's: to the power `kept` of the ratio of their
 * lengths. That counts as 10 at most, so that a blow-up does not wash out the frames before it. */
static Range lean(Range own, Range neighbour, double kept)
{
    const Range both = range_join(own, neighbour);
    const double ratio = range_radius(both) / range_radius(own);
    if (!(ratio > 1 && isfinite(ratio))) /* as for a uniform frame, which any scale shows */
        return both;
    const double share = (pow(fmin(ratio, 10), kept) - 1) / (ratio - 1);
    return (Range){own.low + share * (both.low - own.low),
                   own.high + share * (both.high - own.high)};
}

void scale_follow(Range *frames, int64_t count)
{
    const double kept = exp(-20.0 / (double)count); /* it lags by a twentieth of the series */
    const double faint = 0.4;                       /* of the scale that all would share */
    for (int64_t i = 1; i < count; i++)
        frames[i] = lean(frames[i], frames[i - 1], kept);
    for (int64_t i = count - 2; i >= 0; i--)
        frames[i] = lean(frames[i], frames[i + 1], kept);
    Range all = RANGE_EMPTY;
    double least = INFINITY;
    for (int64_t i = 0; i < count; i++) {
        all = range_join(all, frames[i]);
        least = fmin(least, range_radius(frames[i]));
    }
    for (int64_t i = 0; least >= faint * range_radius(all) && i < count; i++)
        frames[i] = all;
}

Colormap scale_default_map(Range range, bool given)
{
    const double reach = fmax(-range.low, range.high), lesser = fmin(-range.low, range.high);
    return lesser > (given ? 0.999 : 0.05) * reach ? MAP_COOLWARM : MAP_VIRIDIS;
}

Scale scale_fit(Range range, Colormap map, Range series)
{
    const double reach = fmax(-range.low, range.high);
    if (map == MAP_COOLWARM && series.low < 0 && series.high > 0)
        range = (Range){-reach, reach};
    return (Scale){range_widen(range, 0), map};
}
