/* One pass over a shard that verifies the fields and takes the diagnostics. Scans of disjoint
 * parts merge into the same result for any decomposition. */
#pragma once

#include "kernels/reduce/exact_sum.h"
#include "kernels/stencil/tiles.h"

/* A value that is not finite or is above the limit: of those, the first in the grid. */
typedef struct BadValue {
    int64_t count; /* 0 if there is none */
    int64_t cell[3];
    int field;
    float value;
} BadValue;

/* All zeros is the scan of no cells. */
typedef struct Scan {
    uint32_t magnitude[CURLEW_MAX_FIELDS]; /* the largest, as magnitude_bits */
    BadValue bad;
    ExactSum sum[CURLEW_MAX_DIAGNOSTICS];
    uint32_t extreme[CURLEW_MAX_DIAGNOSTICS]; /* encoded; read with scan_diagnostic */
} Scan;

typedef struct Scanner {
    const Tiler *tiler;
    const CurlewModel *model;
    Slots fields; /* those to verify */
    float limit;
    bool measures; /* whether to take the diagnostics */
} Scanner;

void scan_shard(const Scanner *scanner, Scan *scan);
void scan_merge(Scan *into, const Scan *part);
double scan_diagnostic(const Scan *scan, const CurlewModel *model, const CurlewGrid *grid,
                       int diagnostic);

/* Evaluates derived field number `derived` along one row. */
void scan_derived(const Tiler *tiler, const CurlewModel *model, int derived, Box run,
                  float *values);

/* The largest increment that a step of `dt` means to add, before rounding, for each port of the
 * plan's increment stage. Cells whose stencil reaches the halo are left out. */
void scan_increments(const Tiler *tiler, float dt, float increment[CURLEW_MAX_FIELDS]);
