/* Writes and loads a run's checkpoints, snapshots, their index and its history.
 *
 * Unless they say otherwise, these functions are collective and return the same status on all
 * shards, or are interrupted. They may block on the disk without a heartbeat. No shard ever holds
 * much more than its own part of the grid. A job may be killed or interrupted at any point in them
 * and call them again with another leader: what is visible under its final name is always whole. */
#pragma once

#include "kernels/grid/shard.h"
#include "mpi/comm/layout.h"
#include "mpi/comm/team.h"
#include "src/config/input_sums.h"
#include "src/output/clock.h"
#include "src/output/fencing.h"
#include "src/output/reporter.h"

typedef struct IndexState {
    int64_t listed, written; /* counts of snapshots */
    double next_update;
} IndexState;

/* Of receivers.rows: the step at which it begins, and the length of its heading. */
typedef struct TraceState {
    int64_t first, heading_bytes;
} TraceState;

/* One epoch's handle on the folder. */
typedef struct Output {
    const Config *config;
    Team *team;
    const Layout *layout;
    const Reporter *reporter;
    const char *token;
    void (*fault_hook)(void *context, DrillPhase phase);
    void *context;
    struct PendingCheckpoint *pending; /* a checkpoint that is yet to be finished, or NULL */
    IndexState index;
    int64_t history_bytes; /* the length that history.csv should have */
    TraceState traces;
} Output;

/* Nothing is written once the launch `token`, which may be NULL, has lost its lease. For drills,
 * `fault_hook` is called on each shard when part of a file has been written; it too may be NULL. */
static inline Output output_of(const Config *config, Team *team, const Layout *layout,
                               const Reporter *reporter, const char *token,
                               void (*fault_hook)(void *, DrillPhase), void *context)
{
    return (Output){config, team, layout, reporter, token, fault_hook, context};
}

static inline Lease output_lease(const Output *output)
{
    return (Lease){output->config->output.dir, output->token};
}

static inline Path output_path(const Output *output, const char *name)
{
    return path_of("%s/%s", output->config->output.dir, name);
}

/* Not collective. Lists any snapshots that are missing from the index, as after a failure. */
void output_close(Output *output);

/* Makes the history, the snapshots and their index agree with `clock` by dropping what lies past
 * it, along with final.h5, receivers.h5, summary.json, later checkpoints and partial files, and
 * writes deck.yaml with `inputs`, which may be NULL. Called before the first write of each epoch.
 * It is on the path of a recovery, so it is quick. */
Status output_rewind(Output *output, const Clock *clock, const InputSums *inputs, Error *error);

/* Columns of history.csv: step, time, the diagnostics that are not hidden, `rejected` if any slot
 * is gated, the deck's output.history, and then PROBE.FIELD for each probe: the fields of reals and
 * the deck's output.derived. Both functions count them. `notify` may be NULL. */
enum { CLOCK_COLUMNS = 2 };
typedef void ColumnListener(void *context, int column, const char *name);
int history_list_columns(const Config *config, ColumnListener *notify, void *context);
int history_columns(const Config *config);

/* Leader only, not collective. Appends `rows` rows of history_columns values each. */
Status output_history(Output *output, const double *values, int64_t rows, Error *error);

/* A state to write out. `read` fills a dense array with field `field` (counting on into the derived
 * ones) over `run`, a part of one row of this shard. Integer fields come as uint32_t, and the
 * others in the model's precision. */
typedef struct Frame {
    int64_t step;
    double time;
    void (*read)(void *context, int field, Box run, void *values);
    void *context;
} Frame;

/* Writes snapshot number `index` and lists it in fields.xdmf. */
Status output_snapshot(Output *output, int64_t index, const Frame *frame, Error *error);

/* Writes final.h5, with every field at full resolution. */
Status output_final(Output *output, const Frame *frame, Digest digest, Error *error);

/* Writes averages.h5 from this shard's `sums`, which have the samples that `clock` counts. */
Status output_averages(Output *output, const Clock *clock, const double *sums, Error *error);

/* Flushes the history, writes a checkpoint of this rank's `shard`, logs it in events.jsonl, and
 * removes all but the newest two. With `write_behind`, a large one is left pending once its cells
 * have been handed over, so that the disk catches up while the run goes on. */
Status output_checkpoint(Output *output, const Clock *clock, const Shard *shard, bool write_behind,
                         Error *error);

/* Flushes and publishes a pending checkpoint, if there is one. This must come before any other
 * output. After an interruption, drop it instead; that is local. */
Status output_finish_checkpoint(Output *output, Error *error);
void output_drop_checkpoint(Output *output);

/* Writes a checkpoint at `path`, and leaves the folder alone. Of a run's results it replaces only a
 * checkpoint. */
Status output_save(const Output *output, const char *path, const Clock *clock, const Shard *shard,
                   Error *error);

/* These two create the shard anew, with all the words of PinnCell32, if the checkpoint has values
 * in words that the shard leaves out. They set the checksum of its sums, but not that of its cells.
 */

/* Loads the newest good checkpoint of the folder, warning by name of each bad one that it passes
 * over. With none at all, `*found` is false. One that does not fit the deck is an error. */
Status output_resume(Output *output, Clock *clock, Shard *shard, bool *found, Error *error);

/* Loads the checkpoint at `path` or refuses it by name. For `changed` see config_check_restart.
 * A note tells what the deck changes. */
Status output_restart(Output *output, const char *path, Clock *clock, Shard *shard, bool *changed,
                      Error *error);
