/* What the workers find out together about their field arrays: bad values, magnitudes, diagnostics
 * and the digest. Nothing here depends on how the grid is decomposed. */
#pragma once

#include "src/engine/epoch.h"
#include "src/engine/stability.h"
#include "src/engine/state.h"

/* The scans of all shards, merged. */
typedef struct ScanResults {
    double magnitude[MAGNITUDES];
    int64_t rejected; /* input values, by gates */
    InputWarning warning;
    Onset worst; /* the earliest of any shard, or of those the largest */
    int suspect; /* that shard */
    bool input_failed;
    Scan scan; /* last, since only part of it is in use */
} ScanResults;

/* Brings the arrays up to date for `clock`, and scans them for values beyond its limit, which are
 * left to the caller. With `measures`, it takes the diagnostics too, as it always does if the time
 * step may depend on them. */
Status inspect(Epoch *epoch, Clock *clock, bool measures, ScanResults *results, Error *error);

/* Adds the diagnostics of `results`, output.history and the probes to `meta`, as a row. */
Status inspect_add_row(Epoch *epoch, CommitMeta *meta, const ScanResults *results, Error *error);

/* Sets the state's digest to that of the working state. */
Status inspect_digest(Epoch *epoch, RunState *state, Error *error);
