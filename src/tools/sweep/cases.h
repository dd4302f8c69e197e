/* The cases of a sweep, and how far each has come.
 *
 * DIR/cases.jsonl lists them, each with its resolved deck, so that job arrays and `curlew status`
 * need nothing outside DIR. A case is an ordinary run in DIR/NAME, of DIR/NAME/case.yaml. That file
 * opens with the case's fingerprint, and is written only once the results of any other deck have
 * moved to DIR/earlier/NAME/NUMBER: results are valid only if the fingerprint beside them is
 * the listed one. */
#pragma once

#include "io/base/json.h"
#include "io/deck/deck.h"

#define CASES_NAME "cases.jsonl"
#define CASE_DECK_NAME "case.yaml"
#define CASE_LOG_NAME "run.log"

typedef enum CaseState {
    CASE_COMPLETE,
    CASE_RUNNING,
    CASE_PENDING,
    CASE_SHORT,   /* it was run to an earlier end */
    CASE_CHANGED, /* its folder holds the results of another deck */
    CASE_STOPPED,
    CASE_LOST, /* it began, and ended without a summary */
    CASE_UNSTABLE,
    CASE_FAILED,
    CASE_STATES
} CaseState;

extern const char *const case_state_names[CASE_STATES];

typedef struct Case {
    json_t *record;  /* its line in the list: name, parameters, fingerprint, inputs and deck */
    json_t *summary; /* of a run that has ended, or NULL */
    Deck *last;      /* the last row of a complete run's history, once the table has read it */
    CaseState state;
} Case;

typedef struct Cases {
    Path dir;
    Case *at;
    int count;
    int ranks, threads; /* the most that a case takes; known only to a fresh plan */
} Cases;

bool cases_exist(const char *dir);
Status cases_write(const Cases *cases, Error *error);

/* Leaves every case pending. Call cases_free after a failure too. */
Status cases_read(const char *dir, Cases *cases, Error *error);
void cases_free(Cases *cases);

const char *case_name(const Case *item);
json_t *case_parameters(const Case *item);
Path case_outcome(const Case *item, const char *key); /* from its summary, or "" */
Path case_path(const Cases *cases, const Case *item, const char *file);

/* Sets the state from what the folder holds. */
void case_inspect(const Cases *cases, Case *item);
void cases_inspect(Cases *cases);

/* Whether running it could change anything: an unstable run would only repeat itself. */
bool case_is_due(const Case *item);
int cases_due(const Cases *cases);

/* Fails if an input file has changed since the case was planned. `files` is the cache of
 * fingerprint_make. */
Status case_check_inputs(const Case *item, json_t *files, Error *error);

/* Makes the folder ready for `curlew run case.yaml --resume`, and says what results it moves. */
Status case_prepare(const Cases *cases, const Case *item, Error *error);

/* Deletes its results. */
Status case_clear(const Cases *cases, Case *item, Error *error);
