/* A whole calibration, as one rank of the job sees it. The leader fits, with the others to run its
 * trials, and then runs the fitted deck in the same output folder.
 *
 *   problem.c  the deck's section       observations.c  the table
 *   fit.c      the two optimisers       squares.c       steps and standard errors
 *   crew.c     trials over workers      trial.c         one run, sampled by sample.c
 *   state.c    what --resume reads      results.c       what the user reads */
#ifndef CURLEW_CALIBRATION_H
#define CURLEW_CALIBRATION_H

#include "src/engine/job.h"

/* Collective. `config` is the deck as loaded with these overrides. */
Status calibration_run(const Config *config, int overrides, char *const *override,
                       const JobOptions *options, Error *error);

#endif
