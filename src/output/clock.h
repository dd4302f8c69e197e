/* The step, the time and all else besides the cells that a run needs in order to go on. It is the
 * same on all workers, and checkpoints store it. */
#pragma once

#include <stdint.h>

typedef struct Clock {
    int64_t step; /* also the position in a stream of frames */
    double time;  /* dt_time + (step - dt_step) * dt, however the steps were grouped */
    double dt;
    double previous_dt; /* the length of the step that led here; 0 at the start */
    int64_t dt_step;    /* the step and time at which dt was last changed */
    double dt_time;
    int64_t shortened; /* 1 while an automatic dt is held below the model's, for accuracy */
    double limit;      /* on the magnitude of simulated fields */
    int64_t rejected;  /* values that the gate has refused so far */
    int64_t converged; /* 1 once the model's stopping test has been met */
    /* What has been published on schedule. An off-schedule last row or snapshot is not counted, so
     * that extending a finished run replaces it. */
    int64_t history_rows, snapshots;
    double snapshot_time; /* of the last of them */
    int64_t spectra;
    double spectrum_time;
    /* The samples in the sums of the averages, and the times that they stand for. */
    int64_t samples;
    double averaged_from, averaged_until;
} Clock;
