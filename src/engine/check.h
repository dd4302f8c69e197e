/* What is decided every time.check_every steps: the next time step, whether the model's stopping
 * test is met, and whether to warn of the limits of the precision. */
#pragma once

#include "src/engine/precision.h"

/* The checks of one epoch. */
typedef struct Checks {
    Epoch *epoch;
    PrecisionWatch precision;
} Checks;

static inline Checks checks_of(Epoch *epoch)
{
    return (Checks){epoch};
}

/* Records its decisions in `meta`. With `anew`, no step led to this state. */
Status check_decide(Checks *checks, CommitMeta *meta, const ScanResults *results, bool anew,
                    Error *error);

/* Whether the stopping test is met, and no input will upset it later. */
Status check_is_settled(Epoch *epoch, const Clock *clock, const ScanResults *results, bool *settled,
                        Error *error);
