/* The state of one rank in a run, and the parts of the engine that share it.
 *
 *   job.c      roles and epochs              begin.c    the state that an epoch starts from
 *   cycle.c    the commit cycle              inspect.c  verification and diagnostics
 *   fault.c    replays and their verdicts    publish.c  history, snapshots, checkpoints
 *   journal.c  status, events, the summary   drill.c    faults on purpose
 *   input_files.c  the input files stay the same
 *   timestep.c the automatic time step
 *
 * A function that returns Status is collective over the workers, and returns the same on each
 * unless it is STATUS_INTERRUPTED, which ends the epoch. */
#ifndef CURLEW_RUN_H
#define CURLEW_RUN_H

#include "kernels/reduce/scan.h"
#include "mpi/recovery/control.h"
#include "mpi/recovery/replicas.h"
#include "src/engine/cost.h"
#include "src/engine/job.h"
#include "src/engine/lookahead.h"
#include "src/engine/stability.h"
#include "src/engine/stepper.h"
#include "src/output/output.h"

enum { PENDING_VALUES = 4096 };

/* What goes with a version of the cells. It is the same on all workers, so any can hand it on. */
typedef struct CommitMeta {
    int64_t version;
    Clock clock;
    int64_t first_row;    /* the step of a first row of history that is off the schedule, or -1 */
    int64_t checkpointed; /* the step of the last checkpoint, or -1 */
    double stable_dt;     /* at the first check of this launch, to explain an instability; or 0 */
    bool checkpoint_due, stopping;
    InputSums inputs;
    int64_t rows; /* of history, not yet written */
    double value[PENDING_VALUES];
} CommitMeta;

/* A failed check that a replay has yet to explain. It is the same on all workers. */
typedef struct Suspicion {
    int failures; /* 0: there is none */
    Channel channel;
    int rank;
    int64_t step;  /* at which it was first seen */
    int64_t clean; /* the last step before it that passed verification */
} Suspicion;

/* How this epoch spaces its stops and commits. */
typedef struct Pace {
    int64_t stride; /* the most steps between two votes; the same on all workers */
    double committed_at, commit_cost;
    int64_t commits, checks;
    bool kept_increments; /* at some check, they were clear of rounding */
} Pace;

typedef struct RunLog {
    double began, troubled_at, checkpointed_at, status_at;
    Progress first; /* when this rank first reported progress */
    double first_at;
    int64_t last_step; /* the furthest since the epoch began */
    bool *mourned;     /* by rank: its death has been logged */
    bool warned_of_step, told_of_step, warned_of_rounding, warned_of_filter;
} RunLog;

/* The input files as this worker sees them. The sets have a bit for each. */
typedef struct InputFiles {
    uint64_t open, streamed;
    int fd[INPUT_FILES];
    InputSums own;
} InputFiles;

typedef struct Run {
    const Config *config;
    const JobOptions *options;
    int rank;
    Control *control; /* NULL if the job is not protected */
    Roster *roster;
    ReplicaStore replicas;
    CommitMeta committed, working; /* of the cells, and of the planes */
    Suspicion suspicion;
    int64_t pause_at; /* the step after whose commit the cycle returns to its caller */
    int64_t verified; /* the last step that passed verification */
    int strikes;      /* faults that were this rank's */
    bool retires;
    bool owns_folder;
    Timers timers;
    RunLog log;
    int drilled[MAX_DRILLS];
    Digest digest; /* of the final state */
    /* Made anew in each epoch. */
    Decomposition decomposition;
    Team all, team;
    Reporter reporter; /* silent but on the leader */
    Stepper stepper;
    Lookahead lookahead;
    InputFiles input_files;
    Output output;
    Pace pace;
} Run;

static inline bool run_leads(const Run *run)
{
    return run->team.size > 0 && run->team.shard == 0;
}

/* ---- job.c ---- */

/* Collective. Takes an unprotected job as far as its first commit, for a caller that then drives
 * cycle_run itself. On failure `*run` is NULL. Closing is local. */
Status job_open(const Config *config, const JobOptions *options, Run **run, Error *error);
void job_close(Run *run);

/* ---- begin.c ---- */

/* For every living rank: moves the roster's starting version, if any, to its workers. */
Status begin_hand_over(Run *run, bool *damaged, Error *error);

/* Gets the state into the planes, from that version or else from files, and commits it. */
Status begin_work(Run *run, bool damaged, Error *error);

/* The planes hold a state that no step led to: verifies it, and chooses its limit and time step. */
Status begin_again(Run *run, Error *error);

Status begin_refuse_past_end(const Config *config, const Clock *clock, Error *error);

/* ---- cycle.c ---- */

/* Goes on to the end of the run, or to run->pause_at. */
Status cycle_run(Run *run, Error *error);
Status cycle_check_out(Run *run, Error *error);
Status cycle_commit(Run *run, Error *error);

/* ---- inspect.c ---- */

/* What all shards found in their planes. */
typedef struct ScanResults {
    Scan scan;
    double magnitude[MAGNITUDES];
    int64_t rejected;
    InputDoubt doubted;
    Onset worst; /* the earliest of any shard, or of those the largest; and that shard */
    int suspect;
    bool input_failed;
} ScanResults;

/* Brings the planes up to date, and verifies them against the working clock's limit. With
 * `measures`, it takes the diagnostics too. An offence is left to the caller. */
Status inspect(Run *run, bool measures, ScanResults *results, Error *error);

/* Adds a row of history to the working ledger. */
Status inspect_add_row(Run *run, const ScanResults *results, Error *error);

/* What a scheduled check decides: the time step, and whether to stop. With `anew`, no step led to
 * this state. */
Status inspect_check(Run *run, const ScanResults *results, bool anew, Error *error);

/* Whether the model's stopping test is met, and no input will upset it later. */
Status inspect_is_settled(Run *run, const ScanResults *results, bool *settled, Error *error);

/* ---- timestep.c ---- */

/* The step to take from this check to the next, for a tolerance of `slack` times the deck's. Of the
 * working clock it sets only `shortened`. */
Status timestep_choose(Run *run, const ScanResults *results, bool anew, double slack, double *dt,
                       Error *error);

/* Whether frames that a program feeds can call for a shorter step. If so, call the second between
 * feeding and stepping, with the committed state in the planes. */
bool timestep_depends_on_feeds(const Config *config);
Status timestep_allow_for_feeds(Run *run, Error *error);

/* ---- fault.c ---- */

/* STATUS_UNSTABLE if there is an offence. Otherwise a suspicion that the state is past is cleared.
 */
Status fault_judge(Run *run, const ScanResults *results, Error *error);

/* After STATUS_UNSTABLE: prepares a replay, here or on a standby, or lets the verdict stand. */
Status fault_replay(Run *run, Error *error);

/* Whether each step must be verified, to find the first that goes wrong. */
bool fault_wants_care(const Run *run);

/* Ends the epoch if any worker's cells are `damaged`, so that they are restored. */
Status fault_share_damage(Run *run, bool damaged, Error *error);

/* An epoch has begun, on cells that passed their checksums. */
void fault_settle(Run *run);

/* ---- input_files.c ---- */

/* One comes before an epoch reads any input, and the other once its first state is in the planes.
 */
Status input_files_open(Run *run, Error *error);
Status input_files_settle(Run *run, Error *error);

/* Fails if a file of frames has changed. */
Status input_files_check(Run *run, Error *error);
void input_files_close(Run *run);

/* ---- publish.c ---- */

/* Writes what is due for the committed state. It can be done again after an interruption. */
Status publish(Run *run, Error *error);

/* The last row, the last snapshot and final.h5 of a run that is over; or only the digest. */
Status publish_end(Run *run, Error *error);

/* ---- journal.c: these do nothing but on the leader, except the last ---- */

void run_log_begin(Run *run);
void run_log_heartbeat(void *context);
void run_log_event(Run *run, const Event *event);
Status run_log_summary(Run *run, const Error *outcome, Error *error);

/* ---- drill.c ---- */

/* Inflicts the drills that are due in this phase. It takes a Run. */
void drill_phase(void *context, DrillPhase phase);

/* The same for a rank that has no shard, and knows the step only from a cue. */
void drill_idle(Run *run, DrillPhase phase);

/* Whether a drill needs a commit at the working step. */
bool drill_wants_commit(const Run *run);

#endif
