/* Warns when a run meets the limits of its precision: rounding is losing the steps' increments,
 * subnormal numbers are slowing it, or flushing is about to take whole fields. */
#pragma once

#include "src/engine/inspect.h"

/* It starts each epoch as zeros. */
typedef struct PrecisionWatch {
    int64_t checks;
    bool kept_increments; /* at some check, they were clear of rounding */
} PrecisionWatch;

/* Call it at each check, once the time step has been chosen. */
Status precision_watch(PrecisionWatch *watch, Epoch *epoch, const Clock *clock,
                       const ScanResults *results, Error *error);
