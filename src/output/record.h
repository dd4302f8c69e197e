/* The JSON records of a run in its output folder: status.json, events.jsonl and summary.json. None
 * of these functions is collective. */
#pragma once

#include "io/base/json.h"
#include "kernels/grid/digest.h"
#include "src/output/fencing.h"
#include "src/output/reporter.h"

/* The health registry's channels; each holds 0 (nominal), -99 (fault) or 1 (recovered). */
enum { HEALTH_CHANNELS = 4 }; /* process, pulse, verify, checksum */

/* A rank's line in status.json. */
typedef struct RankRecord {
    const char *role; /* worker, coordinator, standby or failed */
    const char *host;
    int pid;
    int shard; /* -1 if it has none */
    int health[HEALTH_CHANNELS];
} RankRecord;

/* Replaces status.json. The leader calls it every few seconds or more often while the job makes
 * progress, and that is also what shows other jobs that the folder is in use. */
Status record_status(Lease lease, const Progress *progress, int ranks, const RankRecord *rank,
                     Error *error);

typedef struct Event {
    const char *event; /* fault, recovery, checkpoint, relaunch or warning */
    const char *kind;  /* of a fault or recovery: death, hang, verify, checksum...; else NULL */
    int rank;          /* -1: none */
    int64_t step;      /* -1: none */
    double seconds;    /* negative: none */
    const char *detail;
} Event;

/* Appends a line to events.jsonl, with the time of day. */
Status record_event(Lease lease, const Event *event, Error *error);

/* The timers in summary.json. */
typedef enum Activity {
    SPENT_INTERIOR, /* stencils, in the boundary region of a shard too */
    SPENT_HALO_WAIT,
    SPENT_SOLVER,
    SPENT_INPUT,
    SPENT_VERIFY,
    SPENT_COMMIT,
    SPENT_MIRROR,
    SPENT_OUTPUT,
    ACTIVITIES
} Activity;

typedef struct Summary {
    Status status;       /* OK is "complete"; STOPPED, UNSTABLE; any other is "failed" */
    const char *message; /* why, or NULL */
    const char *token;
    int64_t step;
    double time;
    const Digest *digest; /* may be NULL */
    int workers, threads;
    const char *device, *kernels;
    double cell_updates_per_second; /* with checks and commits, without set-up and output */
    double wall_seconds;
    double seconds[ACTIVITIES]; /* the mean over the workers */
    int64_t solves, solver_iterations;
    json_t *more; /* an object with further members, which stays the caller's; or NULL */
} Summary;

/* Writes summary.json, and releases the lease. `recoveries` and `relaunches` are taken from
 * events.jsonl, so that they cover every launch. It fails, and writes nothing, unless the job
 * holds the folder; so does record_status. */
Status record_summary(const char *dir, const Summary *summary, Error *error);

/* Whether summary.json is by a launch of the job of `token`. If so, `outcome` gets its status and
 * message. */
bool record_read_outcome(const char *dir, const char *token, Error *outcome);
