/* One serial forward run of a calibration, which predicts the observations.
 *
 * Runs that are differenced for a derivative must take the same time steps, or the error of the
 * step would differ between them. So one run records its steps, and the others replay them. */
#pragma once

#include "src/output/reporter.h"
#include "src/tools/calibrate/observations.h"

enum { MAX_CHANGES = 1024 };

/* The time steps of a run, in a size that does not grow with their number. */
typedef struct Pacing {
    int64_t most_steps; /* of this run and those that led to it */
    int64_t settled;    /* the step at which the model's stopping test was met, or 0 */
    int64_t changes;
    struct {
        int64_t step;
        double dt;
    } change[MAX_CHANGES];
} Pacing;

typedef struct Trial {
    const Pacing *pacing; /* all zeros for none */
    /* NULL to replay `pacing` for as long as it is accurate. Otherwise the run keeps to it only
     * while it is also stable and not wasteful, and writes here the steps that it took. */
    Pacing *chosen;
    const Observations *observations;
    /* Called a few times a second. True ends the trial, with STATUS_STOPPED. */
    bool (*interrupted)(void *context, const Progress *progress);
    void *context;
    /* A result, which starts as 0. Set if a replayed automatic step is too long for this run: that
     * step divided by the stable one. */
    double dt_excess;
} Trial;

/* Sets one value for each observation. STATUS_UNSTABLE and STATUS_BAD_INPUT are the deck's fault.
 */
Status trial_run(Trial *trial, const Config *config, double *predicted, Error *error);
