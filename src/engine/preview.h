/* What a run would do, found without running it. */
#pragma once

#include "src/engine/cost.h"
#include "src/engine/inputs.h"

typedef struct Preview {
    int parts[3];
    int64_t largest_shard[3];
    int halo_depth;
    CurlewIsa isa;
    double dt;               /* the first time step; a run may find that it needs a shorter one */
    double stable_dt;        /* the model's limit for it */
    const FieldSpec *frames; /* as from inputs_frames */
    double worker_bytes;     /* of the largest worker */
    double step_seconds;     /* predicted by the cost model */
    SolveCosts solves;
    FieldWarnings warnings;
} Preview;

/* Refuses whatever a run would refuse in the deck and its input files. It does not call MPI. The
 * initial fields are read, and the kernels timed, only if `deep`. The two time steps are left 0
 * without it, and where they depend on a solve or the grid is too large to read through. */
Status preview_run(const Config *config, int workers, bool deep, Preview *preview, Error *error);

/* Makes one solve on this process alone, and so refuses what only that can find, such as
 * a mask that leaves no fluid or a misspelt option. It may start MPI. `*checked` is false if the
 * grid is too large for that. */
Status preview_try_solver(const Config *config, bool *checked, Error *error);
