/* An epoch is the time for which the workers and their shards stay the same; a recovery begins a
 * new one. This is all that a rank builds for an epoch, and throws away at its end.
 *
 * Throughout the engine, a function that returns Status is collective over the epoch's workers. It
 * returns the same on each, unless it returns STATUS_INTERRUPTED, which ends the epoch. */
#pragma once

#include "mpi/recovery/control.h"
#include "mpi/recovery/replicas.h"
#include "src/engine/averages.h"
#include "src/engine/job.h"
#include "src/engine/lookahead.h"
#include "src/engine/stepper.h"
#include "src/output/output.h"

/* Messages that a job gives only once. */
typedef enum Notice {
    NOTICE_STEP_CUT,
    NOTICE_STEP_WRONG,
    NOTICE_STIFF,
    NOTICE_ROUNDING,
    NOTICE_SUBNORMAL,
    NOTICE_FILTER,
    NOTICE_IMBALANCE,
    NOTICE_DOUBT,
    NOTICE_CROWDED,
    NOTICE_STORE
} Notice;

/* What holds for a rank in all of its epochs. */
typedef struct Job {
    const Config *config;
    const JobOptions *options;
    int rank;
    double began;
    Control *control; /* of the recovery protocol; NULL if the job is not protected */
    Roster *roster;   /* says who works on which shard in this epoch */
    bool owns_folder;
    unsigned notices; /* a bit for each that has been given */
    int drilled[MAX_DRILLS];
    Timers timers;
} Job;

/* When a file that is rewritten during the run is next due, and how many items it has. */
typedef struct Refresh {
    double due_at;
    int64_t items;
} Refresh;

/* It must not move while it is entered. */
typedef struct Epoch {
    Job *job;
    const Config *config;
    Hooks hooks;
    Decomposition decomposition;
    Team all, team;    /* every rank, and the workers; the second is empty on other ranks */
    Reporter reporter; /* silent except on the leader */
    Output output;
    Stepper stepper;
    Lookahead lookahead;
    Evaluator *formulas;
    Averager averager;
    Refresh averages_file, spectra_file;
    int64_t commits;
    double flush_seconds; /* that it took to flush the last rows of history, if they had to be */
    /* A large job that has no mirrors lets a trial step keep the working state in its committed
     * cells, which saves a copy. It must then commit that state before it steps on. */
    ReplicaStore *unmirrored;
    bool cells_overwritten;
    bool is_shadow;        /* it repeats steps for an audit, and writes and reports nothing */
    uint64_t samples_hash; /* of what the receivers have sampled; the audit clears it */
} Epoch;

/* An epoch that has not been entered. */
Epoch epoch_of(Job *job, Hooks hooks);

/* Local. Leaves the last epoch, whose buffers no other rank may be reading any more, and enters
 * that of the job's roster. */
Status epoch_enter(Epoch *epoch, Error *error);
void epoch_leave(Epoch *epoch);

/* The same for a shadow, whose shards are where `route` says. That must outlive it. */
Status epoch_enter_as_shadow(Epoch *epoch, const int *route, Error *error);

/* Gives each worker its stepper: field arrays, halo exchange, inputs and solver. */
Status epoch_create_stepper(Epoch *epoch, Error *error);

/* Local. Makes a committed shard the working state, and returns whether it was intact. */
bool epoch_check_out(Epoch *epoch, const Shard *shard);

/* The version of the epoch's commit with that number. Versions rise through all launches. */
static inline int64_t epoch_version(const Epoch *epoch, int64_t commit)
{
    return ((int64_t)epoch->job->options->launch << 48) + ((int64_t)epoch->team.epoch << 32) +
           commit;
}

/* The leader is the worker of shard 0. It speaks for the job and keeps the output folder. */
static inline bool epoch_leads(const Epoch *epoch)
{
    return epoch->team.size > 0 && epoch->team.shard == 0;
}

/* The reporter to give `notice` to: the epoch's the first time, and a silent one after that. */
const Reporter *epoch_once(Epoch *epoch, Notice notice);
