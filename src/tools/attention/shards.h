/* `curlew attend`: attention from one HDF5 file to another, with the positions sharded over
 * ranks. */
#pragma once

#include "mpi/comm/team.h"
#include "src/output/reporter.h"

#include <curlew/wave.h>

#include <signal.h>

typedef struct Attend {
    const char *in, *out;
    CurlewFeatures features;
    bool causal, rope;
    const volatile sig_atomic_t *stop;
} Attend;

/* Refuses what can be refused without reading values or writing anything. */
Status shards_check(const Attend *attend, Error *error);

/* Collective, over all ranks of the team's communicator. A failure leaves OUT as it was. */
Status shards_attend(const Attend *attend, Team *team, const Reporter *reporter, Error *error);
