/* What stands behind curlew.h: one unprotected run, whose commit cycle pauses between calls.
 *
 * While it is paused, the committed cells are the state and the planes agree with them. The caller
 * may then write to the cells. Each collective call therefore begins by checking their checksum: if
 * the cells have been lent out, a mismatch is the caller's doing, and they are sealed and checked
 * out anew. If they have not, it is damage. */
#ifndef CURLEW_SIMULATION_H
#define CURLEW_SIMULATION_H

#include "kernels/device_view.h"
#include "src/api/include/curlew.h"
#include "src/engine/run.h"

typedef enum Stage {
    STAGE_RUNNING,
    STAGE_STALE,   /* the planes are out of date, after a failure */
    STAGE_EDITED,  /* the cells hold writes that have yet to pass verification */
    STAGE_DAMAGED, /* only a checkpoint can help */
} Stage;

struct CurlewSimulation {
    Config *config;
    JobOptions options;
    Run *run; /* NULL once finished */
    Stage stage;
    bool lent;              /* the caller has had the address of the cells */
    bool done;              /* the run has reached its end */
    Shard shard;            /* the cells, which the run's vault owns until it is finished */
    DeviceView device_view; /* their copy on a GPU, once the caller has asked for it */
    Clock clock;            /* of a finished simulation */
    char token[DIGEST_TEXT];
    void (*warn)(void *context, const char *text);
    void *context;
    Feed feed[CURLEW_MAX_PARAMETERS];
    int diagnostics;
    char **diagnostic; /* their names */
};

/* Collective. Takes in the caller's writes, and makes the planes agree with the cells. */
Status simulation_resume(CurlewSimulation *simulation, Error *error);

/* Collective. Ends the output folder of a run that is not done at a checkpoint. */
Status simulation_stop(CurlewSimulation *simulation, Error *error);

/* Hands the outcome of a call to the caller. */
CurlewStatus simulation_outcome(Status status, const Error *cause, CurlewError *error);

#endif
