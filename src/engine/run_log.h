/* What a job tells its user and its output folder about itself: the opening lines, progress,
 * status.json, events.jsonl and summary.json. Only the leader writes, unless a function says so.
 *
 * A record that cannot be written does not stop the run: a full disk is reported where results
 * would be lost. */
#pragma once

#include "src/engine/epoch.h"
#include "src/engine/state.h"

typedef struct RunLog {
    Job *job;
    Epoch *epoch;
    const RunState *state;
    double fault_at; /* the time of day from which a recovery is timed; the caller sets it */
    double progress_due, status_due; /* times of day; 0 is at once */
    Progress first;                  /* that this rank reported, and when */
    double first_at;
    int64_t last_step;  /* the furthest since the epoch began */
    bool *death_logged; /* by rank */
    int device_epoch;   /* the last in which this rank logged a failure of its GPU */
} RunLog;

Status run_log_create(RunLog *log, Epoch *epoch, const RunState *state, Error *error);
void run_log_destroy(RunLog *log);

/* Logs the start of the job, or the deaths that this epoch has recovered from. */
void run_log_begin_epoch(RunLog *log);

/* Call it often while stepping. It reports progress a few times a second, and writes status.json as
 * often unless the job is large. */
void run_log_progress(RunLog *log);

void run_log_event(RunLog *log, const Event *event);

/* Any rank logs the failure of its own GPU, since only it knows the cause. */
void run_log_device_failure(RunLog *log, const char *cause);

/* Writes summary.json for a run that has ended with `status` and `error`, which gives up the
 * folder. Returns the first thing that went wrong. */
Status run_log_summary(RunLog *log, Status status, Error *error);
