/* A run that a program steers: it is unprotected, and its commit cycle pauses between calls.
 *
 * While it is paused, the committed cells are the state, and the program may write to them. So each
 * collective call begins by checking their checksum. If the cells have been shared, a mismatch is
 * the program's doing, and they become the new state. If not, it is damage.
 *
 * Functions that return Status are collective, unless they say otherwise. */
#pragma once

#include "kernels/device_view.h"
#include "src/engine/job.h"
#include "src/output/clock.h"

typedef struct Steered Steered;

/* `config` and `options` must outlive it. `*cells` is set to this rank's shard, whose cells stay at
 * that address; the caller destroys it after closing. After a failure there is nothing to close. */
Status steered_open(const Config *config, const JobOptions *options, Steered **steered,
                    Shard *cells, Error *error);
void steered_close(Steered *steered);

Clock steered_clock(const Steered *steered);

/* Whether the run has been taken to its end; and whether it is there, but perhaps not published. */
bool steered_is_done(const Steered *steered);
bool steered_has_no_steps(const Steered *steered);

/* Local. From now on the program may write to the cells on the host, or to those of `view` on the
 * GPU. The second opens `view`, which outlives the run. */
void steered_share_cells(Steered *steered);
Status steered_share_device_cells(Steered *steered, DeviceView *view, Error *error);

/* Local. The program has given a parameter new frames. */
void steered_feed_changed(Steered *steered);

/* Takes `steps` steps, or as many as are left. */
Status steered_step(Steered *steered, int64_t steps, Error *error);

/* Ends the output folder, if there is one and it is not complete, at a checkpoint. */
Status steered_stop(Steered *steered, Error *error);

/* A row of history without its step and time. */
Status steered_diagnostics(Steered *steered, double *values, Error *error);
Status steered_digest(Steered *steered, Digest *digest, Error *error);

/* Write and load a checkpoint. A refusal to load changes nothing; after a load, take 0 steps. */
Status steered_save(Steered *steered, const char *path, Error *error);
Status steered_load(Steered *steered, const char *path, Error *error);
