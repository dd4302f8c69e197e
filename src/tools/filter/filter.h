/* The filter: a chain of stages over a series or a field of doubles, with Neumann ends.
 *
 * Samples go through in blocks. A block is an interior and a margin of filter_reach() samples, cut
 * off where the data ends. Each stage treats the block's edges as the ends of the data, and the
 * error that this makes stays within the margin. So a sample's value does not depend on the blocks.
 * Nor do the moments that deskew and normalize need, which are exact sums taken in extra passes:
 *
 *     Filter filter = filter_start(&chain);
 *     do
 *         for each block: filter_block(&filter, &block, error);
 *     while (filter_next_pass(&filter));
 *
 * Only the last pass, in which filter_measuring() is false, leaves results in the blocks. */
#pragma once

#include "kernels/base/box.h"
#include "kernels/base/error.h"
#include "kernels/base/sentinel.h"
#include "kernels/reduce/wide_sum.h"

#include <stdbool.h>

enum { FILTER_MOST_STAGES = 16 };

typedef enum FilterKind {
    FILTER_GATE,
    FILTER_SMOOTH,
    FILTER_NOTCH,
    FILTER_DEADBAND,
    FILTER_DESKEW,
    FILTER_NORMALIZE,
    FILTER_DESPIKE,
    FILTER_KINDS
} FilterKind;

enum { TOKEN_ANYWHERE, TOKEN_IF_OUTLIER };
enum { DESKEW_SHIFT, DESKEW_SKEWNESS, DESKEW_CUBIC };

/* Settings are named as users name them. Infinity stands for "none", and NaN for "auto". */
typedef struct FilterStage {
    FilterKind kind;
    double limit, token, where;                  /* gate; despike gets the token if where=outlier */
    double nu;                                   /* smooth */
    double m, sigma, hbar;                       /* notch */
    double delta;                                /* deadband */
    double form, alpha;                          /* deskew */
    double threshold, width, gap, noise, period; /* despike */
} FilterStage;

typedef struct FilterChain {
    int stages;
    FilterStage stage[FILTER_MOST_STAGES];
    int dims;
    bool checks_sentinels; /* false if a gate says that there is no token */
} FilterChain;

/* Sets what depends on the shape of the data. Call it before using a chain. */
void filter_fit(FilterChain *chain, Box whole);

int64_t filter_reach(const FilterChain *chain);  /* the width of the margin */
bool filter_is_global(const FilterChain *chain); /* whether it needs several passes */

typedef struct FilterCount {
    int64_t rejected; /* by the gate, or by despike as spikes */
    int64_t changed;
    int64_t missing; /* NaN or infinite after the stage */
} FilterCount;

static inline void filter_merge_count(FilterCount *into, FilterCount part)
{
    into->rejected += part.rejected;
    into->changed += part.changed;
    into->missing += part.missing;
}

/* What a measuring pass has seen. Those of separate blocks or shards merge in any order. */
typedef struct FilterSums {
    int64_t samples;
    WideSum of[2];
} FilterSums;

void filter_merge_sums(FilterSums *into, const FilterSums *part);

typedef struct FilterMoments {
    double mean, m2, m3, norm;
} FilterMoments;

/* One series or field on its way through a chain. */
typedef struct Filter {
    const FilterChain *chain;
    int measured; /* the stage whose input this pass measures; chain->stages in the last pass */
    bool centred; /* its mean is known */
    FilterSums sums;
    FilterMoments moments[FILTER_MOST_STAGES];
    FilterCount count[FILTER_MOST_STAGES];
    SentinelCounts sentinels;   /* left in the data by the chain's leading gates and despikes */
    int64_t spikes, same_fills; /* all, and those replaced by the same value as the one before */
    double level, last_fill;    /* the latest such repeated value, and the latest of any */
    int64_t bursts, periodic;   /* runs of spikes, and those that repeat the previous interval */
    int64_t last_spike, last_distance;
} Filter;

/* Starts zeroed, and is reused for each block. */
typedef struct FilterBlock {
    Box box, interior;
    double *values; /* dense over `box` */
    /* For a live stream: the samples before this index are final, whatever follows the block. With
     * clean data that is much nearer the block's end than the margin's width. */
    int64_t settled;
    bool dry_run; /* only find `settled`, and neither count nor measure */
    double *before, *spare;
    int64_t capacity;
} FilterBlock;

/* Allocates an interior and its margin within `whole`. The caller then fills in `values`. */
Status filter_block_place(FilterBlock *block, const FilterChain *chain, Box whole, Box interior,
                          Error *error);
void filter_block_free(FilterBlock *block);

Filter filter_start(const FilterChain *chain);
Status filter_block(Filter *filter, FilterBlock *block, Error *error);
bool filter_next_pass(Filter *filter);

/* A value that may stand for missing data, though no gate has it as its token. */
typedef enum FilterWarningKind {
    FILTER_WARN_NONE,
    FILTER_WARN_LEVEL,   /* many samples have been overwritten with it */
    FILTER_WARN_SENTINEL /* it is a common sentinel, and has passed for a reading */
} FilterWarningKind;

typedef struct FilterWarning {
    FilterWarningKind kind;
    double value;
} FilterWarning;

/* After the last pass. */
FilterWarning filter_find_warning(const Filter *filter);

/* After the last pass over a series: "many" or "regular" if what despike has overwritten is too
 * frequent or too regular for chance faults, or else NULL. */
const char *filter_unlike_spikes(const Filter *filter, int64_t samples);

static inline bool filter_measuring(const Filter *filter)
{
    return filter->measured < filter->chain->stages;
}

/* Block interiors that cover `box`, in rising order, sized for the cache and the margin. */
int64_t filter_interior_count(const FilterChain *chain, Box box);
Box filter_interior(const FilterChain *chain, Box box, int64_t index);
