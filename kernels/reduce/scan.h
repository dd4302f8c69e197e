/* One pass over a shard that verifies the fields and takes the diagnostics. Scans of disjoint
 * parts merge into the same result for any decomposition. */
#pragma once

#include "kernels/reduce/real_sum.h"
#include "kernels/stencil/tiles.h"

/* A value that is not finite or is above the limit: of those, the first in the grid. */
typedef struct BadValue {
    int64_t count; /* 0 if there is none */
    int64_t cell[3];
    int field;
    double value;
} BadValue;

typedef struct Reduced {
    double highest; /* of the terms, or for a minimum of their negatives */
    RealSum sum;
} Reduced;

/* Only its first scan_bytes are in use. */
typedef struct Scan {
    bool wide;
    int diagnostics;
    double magnitude[MAX_FIELDS]; /* the largest, or NaN */
    BadValue bad;
    Reduced reduced[MAX_DIAGNOSTICS];
} Scan;

/* Makes it the scan of no cells. */
void scan_clear(Scan *scan, const Model *model);

static inline size_t scan_bytes(const Scan *scan)
{
    return offsetof(Scan, reduced) + (size_t)scan->diagnostics * sizeof(Reduced);
}

typedef struct Scanner {
    const Tiler *tiler;
    Slots fields; /* those to verify */
    double limit;
    bool measures; /* whether to take the diagnostics */
} Scanner;

void scan_shard(const Scanner *scanner, Scan *scan);
void scan_merge(Scan *into, const Scan *part);
double scan_diagnostic(const Scan *scan, const Model *model, const Grid *grid, int diagnostic);

/* Evaluates derived field number `derived` along one row. */
void scan_derived(const Tiler *tiler, int derived, Box run, void *values);

/* The largest increment that a step of `dt` means to add, before rounding, for each of the plan's
 * increments. Cells whose stencil reaches the halo are left out. */
void scan_increments(const Tiler *tiler, double dt, double increment[MAX_FIELDS]);
