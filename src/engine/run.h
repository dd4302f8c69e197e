/* One rank's run, put together from the engine's parts. Only the engine includes this. Each part
 * keeps its own data and calls only parts below it; the functions here direct them. */
#pragma once

#include "src/engine/check.h"
#include "src/engine/drill.h"
#include "src/engine/fault.h"
#include "src/engine/input_files.h"
#include "src/engine/pace.h"

/* It must not move once created. */
typedef struct Run {
    Job job;
    RunState state;
    RunLog log;
    Faults faults;
    Drills drills;
    Pace pace;
    /* These are made anew in each epoch. */
    Epoch epoch;
    InputFiles input_files;
    Checks checks;
    struct Audit *audit;       /* NULL if the deck asks for none */
    uint64_t audited_checksum; /* that the next commit must give this shard's cells, or 0 */
} Run;

/* ---- run.c ---- */

/* Local. Destroy it even after a failure. */
Status run_create(Run *run, const Config *config, const JobOptions *options, Error *error);
void run_destroy(Run *run);

/* Gives an unprotected job its roster, in which every rank works. */
Status run_make_fixed_roster(Run *run, Error *error);

/* For every living rank. Enters the roster's epoch. If that names a version in memory, this is the
 * takeover: its shards move to their new workers. `*damaged` is set if any fail their checksum. */
Status run_enter_epoch(Run *run, bool *damaged, Error *error);

/* This process, as the roster and status.json name it. */
Identity run_identity(void);

/* Takes an unprotected run as far as its first commit, for a caller that steps it itself. After a
 * failure there is nothing to destroy. */
Status run_open(Run *run, const Config *config, const JobOptions *options, Error *error);

/* ---- start.c ---- */

/* Gets the state into the field arrays, from the roster's version or else from files, and commits
 * it. */
Status start_work(Run *run, bool damaged, Error *error);

/* Verifies field arrays that the caller has changed, and chooses their limit and time step. */
Status start_after_edit(Run *run, Error *error);

Status start_refuse_past_end(const Config *config, const Clock *clock, Error *error);

/* ---- cycle.c ---- */

/* Goes on to the end of the run, or until step `pause_at` is committed. */
Status cycle_run(Run *run, int64_t pause_at, Error *error);

/* ---- commit.c ---- */

/* Makes the committed state the working one, and the other way round. */
Status commit_check_out(Run *run, Error *error);
Status commit_working_state(Run *run, Error *error);

/* A commit does this for the working sums of the averages. */
Status commit_verify_sums(Run *run, Error *error);

/* After a takeover that keeps the layout, and so the version: stores the shards that have moved,
 * and starts to send the mirrors that are missing. */
Status commit_restore(Run *run, Error *error);

/* Local. Stamps the committed copies with their metadata, which publishing changes. */
void commit_restamp(Run *run);

/* Afterwards state.replicas.mirror.shard is the verified committed version of the shard whose
 * partner this rank is, if there are mirrors. */
Status commit_await_mirror(Run *run, Error *error);
