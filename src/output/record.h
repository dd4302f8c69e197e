/* Who owns an output folder, and the JSON records in it. These need no MPI; one process calls. */
#ifndef CURLEW_RECORD_H
#define CURLEW_RECORD_H

#include "kernels/base/error.h"
#include "kernels/grid/digest.h"
#include "src/config/config.h"
#include "src/output/fencing.h"
#include "src/output/reporter.h"

typedef enum FolderMode {
    FOLDER_NEW,    /* refuse a folder that holds an earlier run's results */
    FOLDER_RESUME, /* keep them */
    FOLDER_FORCE   /* delete them, and nothing else */
} FolderMode;

/* Creates the folder if need be and takes it for the launch `token`; see claim.h.
 * A folder that another live job holds is refused. `keep`, if not NULL, is a file that the job
 * has yet to read, and which must not be lost. */
Status folder_take(const char *dir, FolderMode mode, const char *token, const char *keep,
                   Error *error);

/* Refuses a deck that reads a field from among the results in its own folder. */
Status folder_spare_inputs(const Config *config, Error *error);

/* For a resume that finds no checkpoint, and so begins again: refuses a folder whose results that
 * would lose. `restarts` tells whether it begins from a checkpoint elsewhere. */
Status folder_check_repeat(const Config *config, bool restarts, Error *error);

bool folder_has_results(const char *dir);

/* The text of deck.yaml, for free(); or NULL. */
char *folder_read_deck(const char *dir);

/* For a command that is told where to write: refuses a file that is among a run's results. */
Status folder_spare_result(const char *path, Error *error);

/* Whether folder_take by a launch of this job has run to its end; also after that job died or
 * finished. */
bool folder_is_taken_by(const char *dir, const char *token);

/* Whether a live job holds the folder. */
bool folder_is_in_use(const char *dir);

/* A watchdog leaves a mark of SERIES_FENCE before it kills a rank, so that a hang can be told from
 * a death. folder_take removes old marks. */
bool folder_was_fenced(const char *dir, int rank);

/* The health registry's channels; each holds 0 (nominal), -99 (fault) or 1 (recovered). */
enum { HEALTH_CHANNELS = 4 }; /* process, pulse, verify, checksum */

typedef struct RankRecord {
    const char *role; /* worker, coordinator, standby or failed */
    const char *host;
    int pid;
    int shard; /* -1 if it has none */
    int health[HEALTH_CHANNELS];
} RankRecord;

/* Replaces status.json. The leader calls it about once a second while the job makes progress, and
 * that is also what shows other jobs that the folder is in use. */
Status record_status(const char *dir, const char *token, const Progress *progress, int ranks,
                     const RankRecord *rank, Error *error);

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

typedef enum Activity {
    SPENT_INTERIOR, /* sweeps, at the edges of a shard too */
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
    const char *more; /* further members, as JSON with a comma before each; or NULL */
} Summary;

/* Writes summary.json, which ends the job's claim. `recoveries` and `relaunches` are taken from
 * events.jsonl, so that they cover every launch. It fails, and writes nothing, unless the job
 * holds the folder; so does record_status. */
Status record_summary(const char *dir, const Summary *summary, Error *error);

#endif
