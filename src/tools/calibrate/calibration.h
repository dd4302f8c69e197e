/* Fits numbers in a deck to observations. Rank 0 runs the optimiser, and all ranks evaluate its
 * trials. Rank 0 then runs the fitted deck in the same output folder.
 *
 *   problem.c      the deck's section    observations.c  the table
 *   fit.c          the two optimisers    squares.c       steps and standard errors
 *   worker_pool.c  trials over workers   trial.c         one run, sampled by sample.c
 *   state.c        what --resume reads   results.c       what the user reads */
#pragma once

#include "src/engine/job.h"

/* Collective. `config` is the deck as loaded with these overrides. */
Status calibration_run(const Config *config, int overrides, char *const *override,
                       const JobOptions *options, Error *error);
