/* Applies the filter's stages to a block, and counts what they do. The stages follow a design by
 * PJHkorea. With lap the Laplacian in units of samples, and z the standardised x:
 *
 *     gate        0 where x is not finite, is beyond the limit, or is within 1e-3 of the token
 *     smooth      x + nu lap x
 *     notch       x exp(-2 sqrt(2 m sigma |lap x|) / hbar)
 *     deadband    0.01 x where |x| + 1e-6 < delta
 *     deskew      x - 0.5 m3 / (m2 + 1e-6),  or x - alpha mean(z^3),  or x - alpha z^3
 *     normalize   x / (|x|_2 + 1e-12)
 *
 * Moments leave out samples that are not finite. despike is Curlew's own; see despike.c. */
#include "src/tools/filter/filter.h"

#include "kernels/base/bits.h"
#include "src/tools/filter/despike.h"

#include <float.h>
#include <stdlib.h>

enum { TERMS = 512 };

static bool is_global(const FilterStage *stage)
{
    return stage->kind == FILTER_DESKEW || stage->kind == FILTER_NORMALIZE;
}

static bool is_stencil(const FilterStage *stage)
{
    return stage->kind == FILTER_SMOOTH || stage->kind == FILTER_NOTCH;
}

/* Whether the stage is a gate that leaves what it rejects as NaN, for despike to fill. */
static bool leaves_gaps(const FilterChain *chain, int index)
{
    return chain->stage[index].kind == FILTER_GATE && index + 1 < chain->stages &&
           chain->stage[index + 1].kind == FILTER_DESPIKE;
}

void filter_fit(FilterChain *chain, Box whole)
{
    int dims = 0;
    for (int axis = 0; axis < 3; axis++)
        dims += box_length(whole, axis) > 1;
    chain->dims = dims ? dims : 1;
    chain->checks_sentinels = true;
    for (int s = 0; s < chain->stages; s++) {
        FilterStage *stage = &chain->stage[s];
        chain->checks_sentinels &= !(stage->kind == FILTER_GATE && isinf(stage->token));
        if (stage->kind == FILTER_SMOOTH && isnan(stage->nu))
            stage->nu = 0.25 / chain->dims;
        if (stage->kind != FILTER_DESPIKE)
            continue;
        const bool checks_token =
            s > 0 && leaves_gaps(chain, s - 1) && stage[-1].where == TOKEN_IF_OUTLIER;
        stage->token = checks_token ? stage[-1].token : INFINITY;
        despike_fit(stage, chain->dims);
    }
}

int64_t filter_reach(const FilterChain *chain)
{
    int64_t reach = 0;
    for (const FilterStage *stage = chain->stage; stage < chain->stage + chain->stages; stage++)
        reach +=
            stage->kind == FILTER_DESPIKE ? despike_reach(stage, chain->dims) : is_stencil(stage);
    return reach;
}

static int next_global(const FilterChain *chain, int from)
{
    while (from < chain->stages && !is_global(&chain->stage[from]))
        from++;
    return from;
}

bool filter_is_global(const FilterChain *chain)
{
    return next_global(chain, 0) < chain->stages;
}

/* ---- Blocks ---- */

static int64_t interior_length(const FilterChain *chain, Box box, int axis)
{
    static const int64_t usual[] = {1 << 16, 512, 80};
    return min64(box_length(box, axis), max64(usual[chain->dims - 1], 2 * filter_reach(chain)));
}

static int64_t blocks_along(const FilterChain *chain, Box box, int axis)
{
    const int64_t length = max64(interior_length(chain, box, axis), 1);
    return (box_length(box, axis) + length - 1) / length;
}

int64_t filter_interior_count(const FilterChain *chain, Box box)
{
    return blocks_along(chain, box, 0) * blocks_along(chain, box, 1) * blocks_along(chain, box, 2);
}

Box filter_interior(const FilterChain *chain, Box box, int64_t index)
{
    Box interior;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t length = interior_length(chain, box, axis);
        const int64_t count = max64(blocks_along(chain, box, axis), 1);
        interior.lo[axis] = box.lo[axis] + index % count * length;
        interior.hi[axis] = min64(interior.lo[axis] + length, box.hi[axis]);
        index /= count;
    }
    return interior;
}

Status filter_block_place(FilterBlock *block, const FilterChain *chain, Box whole, Box interior,
                          Error *error)
{
    const int64_t reach = filter_reach(chain);
    Box box = interior;
    for (int axis = 0; axis < 3; axis++) {
        box.lo[axis] -= reach;
        box.hi[axis] += reach;
    }
    box = box_intersect(box, whole);
    const int64_t count = box_count(box);
    if (count > block->capacity) {
        filter_block_free(block);
        block->values = allocate((size_t)count, 3 * sizeof(double), error);
        if (!block->values)
            return STATUS_FAILED;
        block->capacity = count;
        block->before = block->values + count;
        block->spare = block->before + count;
    }
    block->box = box;
    block->interior = interior;
    block->dry_run = false;
    return STATUS_OK;
}

void filter_block_free(FilterBlock *block)
{
    free(block->values);
    *block = (FilterBlock){0};
}

/* ---- Stages ---- */

static bool gate_rejects(const FilterStage *gate, double x)
{
    const double limit = gate->limit < DBL_MAX ? gate->limit : DBL_MAX;
    return !(fabs(x) <= limit) ||
           (gate->where == TOKEN_ANYWHERE &&
            (fabs(x - gate->token) < 1e-3 || sentinel_matches(x, gate->token)));
}

/* Differences are taken first, so that an offset in the data costs no accuracy. */
VECTORISED static void laplacian(const double *restrict x, Box box, double *restrict lap)
{
    const int64_t count = box_count(box);
    memset(lap, 0, (size_t)count * sizeof *lap);
    for (int64_t axis = 0, step = 1; axis < 3; step *= box_length(box, (int)axis++)) {
        const int64_t sheet = step * box_length(box, (int)axis);
        for (int64_t first = 0; sheet > step && first < count; first += sheet) {
            for (int64_t i = first + step; i < first + sheet; i++)
                lap[i] += x[i - step] - x[i];
            for (int64_t i = first; i < first + sheet - step; i++)
                lap[i] += x[i + step] - x[i];
        }
    }
}

static void deskew(const FilterStage *stage, FilterMoments moments, double *x, int64_t count)
{
    const double deviation = sqrt(moments.m2);
    if (!(deviation > 0))
        return;
    const double shift = stage->form == DESKEW_SHIFT
                             ? 0.5 * moments.m3 / (moments.m2 + 1e-6)
                             : stage->alpha * (moments.m3 / moments.m2 / deviation);
    for (int64_t i = 0; i < count; i++) {
        const double z = (x[i] - moments.mean) / deviation;
        x[i] -= stage->form == DESKEW_CUBIC ? stage->alpha * z * z * z : shift;
    }
}

static bool has_overflowed(const FilterStage *stage, FilterMoments moments)
{
    if (stage->kind == FILTER_NORMALIZE)
        return !isfinite(moments.norm);
    return !isfinite(moments.m2) || (stage->form != DESKEW_CUBIC && !isfinite(moments.m3));
}

static Status apply(const Filter *filter, int index, FilterBlock *block, Error *error)
{
    const FilterStage stage = filter->chain->stage[index];
    const int64_t count = box_count(block->box);
    const double blank = leaves_gaps(filter->chain, index) ? NAN : 0;
    double *restrict x = block->values, *restrict lap = block->spare;
    if (is_global(&stage) && has_overflowed(&stage, filter->moments[index]))
        return FAIL(error, STATUS_BAD_INPUT,
                    "the values are too large for %s, since the sum of their powers overflows; "
                    "scale them down, or gate them first",
                    stage.kind == FILTER_DESKEW ? "deskew" : "normalize");
    if (is_stencil(&stage)) {
        laplacian(x, block->box, lap);
        block->settled--;
    }
    switch (stage.kind) {
    case FILTER_GATE:
        for (int64_t i = 0; i < count; i++)
            x[i] = gate_rejects(&stage, x[i]) ? blank : x[i];
        break;
    case FILTER_SMOOTH:
        for (int64_t i = 0; i < count; i++)
            x[i] += stage.nu * lap[i];
        break;
    case FILTER_NOTCH:
        for (int64_t i = 0; i < count; i++)
            x[i] *= exp(-2 * sqrt(2 * stage.m * stage.sigma * fabs(lap[i])) / stage.hbar);
        break;
    case FILTER_DEADBAND:
        for (int64_t i = 0; i < count; i++)
            x[i] *= fabs(x[i]) + 1e-6 < stage.delta ? 0.01 : 1;
        break;
    case FILTER_DESKEW:
        deskew(&stage, filter->moments[index], x, count);
        break;
    case FILTER_NORMALIZE:
        for (int64_t i = 0; i < count; i++)
            x[i] /= filter->moments[index].norm + 1e-12;
        break;
    default:
        return despike(&stage, filter->chain, block, error);
    }
    return STATUS_OK;
}

/* ---- Counts and moments, over the interior ---- */

static void note_spike(Filter *filter, int64_t place, double value)
{
    const int64_t distance = place - filter->last_spike;
    if (distance > 1) {
        filter->bursts++;
        filter->periodic += distance == filter->last_distance;
        filter->last_distance = distance;
    }
    filter->last_spike = place;
    if (value == filter->last_fill) {
        filter->level = value;
        filter->same_fills++;
    }
    filter->last_fill = value;
    filter->spikes++;
}

static void count_run(Filter *filter, int index, const double *before, const double *after,
                      int64_t first, int64_t length)
{
    const FilterStage *stage = &filter->chain->stage[index];
    int64_t changed = 0, missing = 0, gated = 0, spikes = 0, tokens = 0;
    for (int64_t i = 0; i < length; i++) {
        const bool differs = before[i] != after[i] && !(isnan(before[i]) && isnan(after[i]));
        changed += differs;
        missing += !isfinite(after[i]);
        gated += stage->kind == FILTER_GATE && gate_rejects(stage, before[i]);
        if (!differs || stage->kind != FILTER_DESPIKE || !isfinite(before[i]))
            continue;
        const bool token = sentinel_matches(before[i], stage->token);
        ++*(token ? &tokens : &spikes);
        if (!token && !sentinel_is(before[i]))
            note_spike(filter, first + i, after[i]);
    }
    FilterCount *count = &filter->count[index];
    count->rejected += gated + spikes;
    count->changed += leaves_gaps(filter->chain, index) ? 0 : changed;
    count->missing += missing;
    if (tokens)
        count[-1].rejected += tokens;
}

static void measure_run(Filter *filter, const double *x, int64_t length)
{
    const bool deskews = filter->chain->stage[filter->measured].kind == FILTER_DESKEW;
    const double mean = filter->moments[filter->measured].mean;
    for (int64_t at = 0; at < length; at += TERMS) {
        double lower[TERMS], cubes[TERMS];
        int terms = 0;
        for (int64_t i = at; i < min64(at + TERMS, length); i++) {
            const double d = x[i] - mean;
            lower[terms] = deskews && !filter->centred ? d : d * d;
            cubes[terms] = d * d * d;
            terms += isfinite(x[i]) != 0;
        }
        filter->sums.samples += terms;
        wide_sum_add(&filter->sums.of[0], lower, terms);
        if (filter->centred)
            wide_sum_add(&filter->sums.of[1], cubes, terms);
    }
}

typedef enum RowTask { COUNT_CHANGES, COUNT_SENTINELS, MEASURE } RowTask;

/* Runs a task over the block's interior, for stage `index`. */
static void scan_rows(Filter *filter, RowTask task, int index, const FilterBlock *block)
{
    const Box interior = block->interior;
    const int64_t length = box_length(interior, 0);
    for (int64_t k = interior.lo[2]; k < interior.hi[2]; k++)
        for (int64_t j = interior.lo[1]; j < interior.hi[1]; j++) {
            const int64_t at = box_index(block->box, interior.lo[0], j, k);
            if (task == MEASURE)
                measure_run(filter, block->values + at, length);
            else if (task == COUNT_SENTINELS)
                sentinel_count(&filter->sentinels, block->values + at, length);
            else
                count_run(filter, index, block->before + at, block->values + at, interior.lo[0],
                          length);
        }
}

/* The number of gates and despikes at the head of the chain. Any other stage blurs a sentinel. */
static int leading_repairs(const FilterChain *chain)
{
    int count = 0;
    while (count < chain->stages &&
           (chain->stage[count].kind == FILTER_GATE || chain->stage[count].kind == FILTER_DESPIKE))
        count++;
    return count;
}

FilterWarning filter_find_warning(const Filter *filter)
{
    SentinelCounts undeclared = filter->sentinels;
    for (int s = 0; s < filter->chain->stages; s++)
        sentinel_forget(&undeclared, filter->chain->stage[s].token);
    const double sentinel = sentinel_suspect(&undeclared);
    const bool levels = filter->same_fills > max64(2, filter->spikes / 4);
    if (!filter->chain->checks_sentinels)
        return (FilterWarning){FILTER_WARN_NONE};
    if (sentinel != 0)
        return (FilterWarning){FILTER_WARN_SENTINEL, sentinel};
    return (FilterWarning){levels ? FILTER_WARN_LEVEL : FILTER_WARN_NONE, filter->level};
}

const char *filter_unlike_spikes(const Filter *filter, int64_t samples)
{
    enum { FEWEST = 10, ONE_IN = 20 };
    if (filter->periodic >= FEWEST && 2 * filter->periodic > filter->bursts)
        return "regular";
    return filter->bursts >= FEWEST && ONE_IN * filter->spikes > samples ? "many" : NULL;
}

void filter_merge_sums(FilterSums *into, const FilterSums *part)
{
    into->samples += part->samples;
    for (int n = 0; n < 2; n++)
        wide_sum_merge(&into->of[n], &part->of[n]);
}

/* ---- Passes ---- */

Filter filter_start(const FilterChain *chain)
{
    return (Filter){.chain = chain, .measured = next_global(chain, 0), .last_fill = NAN};
}

Status filter_block(Filter *filter, FilterBlock *block, Error *error)
{
    const size_t bytes = (size_t)box_count(block->box) * sizeof(double);
    const bool counts = !filter_measuring(filter) && !block->dry_run;
    block->settled = block->box.hi[0];
    for (int index = 0;; index++) {
        if (counts && index == leading_repairs(filter->chain))
            scan_rows(filter, COUNT_SENTINELS, index, block);
        if (index == filter->measured)
            break;
        if (counts)
            memcpy(block->before, block->values, bytes);
        TRY(apply(filter, index, block, error));
        if (counts)
            scan_rows(filter, COUNT_CHANGES, index, block);
    }
    if (filter_measuring(filter) && !block->dry_run)
        scan_rows(filter, MEASURE, filter->measured, block);
    return STATUS_OK;
}

bool filter_next_pass(Filter *filter)
{
    if (!filter_measuring(filter))
        return false;
    FilterMoments *moments = &filter->moments[filter->measured];
    const double samples = (double)max64(filter->sums.samples, 1);
    const double sum = wide_sum_value(&filter->sums.of[0]);
    if (filter->chain->stage[filter->measured].kind == FILTER_NORMALIZE) {
        moments->norm = sqrt(sum);
    } else if (filter->centred) {
        moments->m2 = sum / samples;
        moments->m3 = wide_sum_value(&filter->sums.of[1]) / samples;
        filter->centred = false;
    } else {
        moments->mean = sum / samples;
        filter->centred = true;
    }
    if (!filter->centred)
        filter->measured = next_global(filter->chain, filter->measured + 1);
    filter->sums = (FilterSums){0};
    return true;
}
