/* What stands behind a CurlewSimulation: a deck, and a run that the calls of curlew.h steer. */
#pragma once

#include "src/api/include/curlew.h"
#include "src/engine/steered.h"

#include <stdio.h>

/* A field, or its values on a low wall, as curlew_field_info lists it. */
typedef struct ListedField {
    char *name;
    int slot, value; /* its positions in the plan and in the cells' layout */
    AxisSet walls;
} ListedField;

struct CurlewSimulation {
    Config *config;
    JobOptions options;
    Steered *run;           /* NULL once finished */
    Shard shard;            /* the cells, which outlive the run */
    DeviceView device_view; /* their copy on a GPU, once the caller has asked for it */
    CurlewClock last_clock; /* of a finished simulation */
    char token[DIGEST_TEXT];
    void (*warn)(void *context, const char *text);
    void *context;
    Feed feed[MAX_PARAMETERS];
    int diagnostics;
    char **diagnostic; /* their names */
    int fields;
    ListedField field[MAX_CELL_VALUES];
};

/* Sets `field` from the deck. */
Status simulation_list_fields(CurlewSimulation *simulation, Error *error);

static inline Status simulation_check_open(const CurlewSimulation *simulation, Error *error)
{
    return simulation->run ? STATUS_OK
                           : FAIL(error, STATUS_BAD_INPUT, "the simulation has been finished");
}

/* Hands the outcome of a call to the caller. */
static inline CurlewStatus simulation_outcome(Status status, const Error *cause, CurlewError *error)
{
    if (error)
        snprintf(error->message, sizeof error->message, "%s",
                 status == STATUS_OK ? "" : cause->message);
    return (CurlewStatus)status;
}
