/* What the leader tells the user and the output folder about the job itself. A record that cannot
 * be written does not stop the run: a full disk is reported where results would be lost. */
#include "src/engine/run.h"

#include "kernels/base/cpu.h"
#include "src/engine/device.h"
#include "src/engine/schedule.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static const double STATUS_SECONDS = 0.25;
static const char *const ROLE_NAMES[] = {"standby", "worker", "coordinator"};
static_assert((int)CHANNELS == (int)HEALTH_CHANNELS, "status.json shows every channel");

void run_log_event(Run *run, const Event *event)
{
    if (!run_leads(run))
        return;
    Error ignored;
    BUSY_IN_SCOPE(run->team.heartbeat);
    if (run->owns_folder)
        (void)record_event(output_lease(&run->output), event, &ignored);
    if (event->rank < 0)
        report(&run->reporter, TONE_WARNING, "step %" PRId64 ": %s", event->step, event->detail);
    else if (event->seconds < 0)
        report(&run->reporter, TONE_WARNING, "step %" PRId64 ": fault on rank %d (%s): %s",
               event->step, event->rank, event->kind, event->detail);
    else
        report(&run->reporter, TONE_NOTE,
               "step %" PRId64 ": recovered from rank %d (%s) in %.0f ms: %s", event->step,
               event->rank, event->kind, 1e3 * event->seconds, event->detail);
}

static void describe_recovery(const Run *run, char *text, size_t size)
{
    const Roster *roster = run->roster;
    const int *parts = roster->start.parts;
    if (roster->start.version == 0)
        snprintf(text, size, "no copy of some shard was left, so the run goes on from %s",
                 run->committed.checkpointed < 0 ? "the start" : "a checkpoint");
    else if (parts[0] * parts[1] * parts[2] != roster->workers)
        snprintf(text, size, "the pool is empty, so the grid is now spread over %d worker%s",
                 roster->workers, roster->workers == 1 ? "" : "s");
    else
        snprintf(text, size, "the run goes on from the last commit, with %d on standby",
                 roster_pool(roster));
}

/* A standby's death needs no recovery, so it is logged as soon as it is known. */
static void log_death(Run *run, bool epoch_begins)
{
    for (int rank = 0; rank < run->roster->ranks; rank++) {
        const RankState *rank_state = &roster_tables(run->roster).rank_state[rank];
        const bool idle = rank_state->role == ROLE_STANDBY || rank_state->retired;
        run->log.mourned[rank] |=
            rank_state->mourned > 0 && rank_state->mourned <= run->roster->settled;
        if (!rank_state->dead || run->log.mourned[rank] ||
            !(idle || (epoch_begins && rank_state->mourned)))
            continue;
        run->log.mourned[rank] = true;
        const bool hung = rank_state->health[CHANNEL_HEARTBEAT] != MARK_NOMINAL;
        char detail[200];
        snprintf(detail, sizeof detail, "the %s %s",
                 rank_state->retired ? "retired rank" : ROLE_NAMES[rank_state->role],
                 hung ? "hung and was fenced" : "died");
        Event event = {"fault", hung ? "hang" : "death",
                       rank,    max64(run->log.last_step, run->working.clock.step),
                       -1,      detail};
        run_log_event(run, &event);
        if (idle)
            continue;
        event.event = "recovery";
        event.step = run->working.clock.step;
        event.seconds = cpu_seconds() - run->log.troubled_at;
        describe_recovery(run, detail, sizeof detail);
        run_log_event(run, &event);
    }
}

static Progress progress_of(Run *run)
{
    const Config *config = run->config;
    const Clock *clock = &run->working.clock;
    RunLog *log = &run->log;
    const double whole = config->time.steps >= 0 ? (double)config->time.steps : config->time.end;
    const double done = config->time.steps >= 0 ? (double)clock->step : clock->time;
    Progress progress = {clock->step, clock->time, whole > 0 ? done / whole : 1, 0, -1};
    if (log->first_at == 0) {
        log->first = progress;
        log->first_at = cpu_seconds();
    }
    const double seconds = cpu_seconds() - log->first_at;
    if (progress.fraction > log->first.fraction) {
        const double cells = (double)box_count(grid_box(&config->setup.grid));
        progress.rate = cells * (double)(clock->step - log->first.step) / seconds;
        progress.seconds_left =
            seconds * (1 - progress.fraction) / (progress.fraction - log->first.fraction);
    }
    return progress;
}

static void write_status(Run *run, const Progress *progress)
{
    const Roster *roster = run->roster;
    const Tables tables = roster_tables(roster);
    Error ignored;
    RankRecord *record = allocate((size_t)roster->ranks, sizeof *record, &ignored);
    if (!record)
        return;
    for (int rank = 0; rank < roster->ranks; rank++) {
        const RankState *rank_state = &tables.rank_state[rank];
        record[rank] = (RankRecord){
            rank_state->dead || rank_state->retired ? "failed" : ROLE_NAMES[rank_state->role],
            tables.identity[rank].host, tables.identity[rank].pid, -1};
        for (int channel = 0; channel < CHANNELS; channel++)
            record[rank].health[channel] = (int)rank_state->health[channel];
    }
    for (int shard = 0; shard < roster->workers; shard++)
        record[tables.route[shard]].shard = shard;
    BUSY_IN_SCOPE(run->team.heartbeat);
    (void)record_status(run->config->output.dir, run->options->token, progress, roster->ranks,
                        record, &ignored);
    free(record);
    run->log.status_at = cpu_seconds();
}

/* Only the rank itself knows the cause, so this is the one event that any rank may tell. */
static void tell_of_device(Run *run)
{
    const Event event = {"fault",   "device",
                         run->rank, run->working.clock.step,
                         -1,        run->stepper.backend.failure.message};
    Error ignored;
    if (run->owns_folder)
        (void)record_event(output_lease(&run->output), &event, &ignored);
    report(&run->options->reporter, TONE_WARNING,
           "step %" PRId64 ": fault on rank %d (device): %s; the rank is retired", event.step,
           event.rank, event.detail);
}

void run_log_heartbeat(void *context)
{
    Run *run = context;
    run->log.last_step = max64(run->log.last_step, run->working.clock.step);
    if (run->stepper.gave_up_device) {
        tell_of_device(run);
        return;
    }
    if (!run_leads(run) || !run->owns_folder || cpu_seconds() < run->log.status_at + STATUS_SECONDS)
        return;
    log_death(run, false);
    const Progress progress = progress_of(run);
    write_status(run, &progress);
    if (run->reporter.progress)
        run->reporter.progress(run->reporter.context, &progress);
}

static void join_numbers(char *text, size_t size, const int64_t *number, int count)
{
    for (int i = 0, at = 0; i < count; i++)
        at += snprintf(text + at, size - (size_t)at, "%s%" PRId64, i ? " x " : "", number[i]);
}

static void greet(Run *run)
{
    const Config *config = run->config;
    const CurlewGrid *grid = &config->setup.grid;
    const Clock *clock = &run->committed.clock;
    char cells[80];
    join_numbers(cells, sizeof cells, grid->cells, grid->dims);
    report(&run->reporter, TONE_NOTE,
           "%s on %s cells: %d worker%s, %d on standby, %s kernels, dt = %.6g, from step %" PRId64
           " (t = %.6g)",
           config->model->name, cells, run->team.size, run->team.size == 1 ? "" : "s",
           roster_pool(run->roster), device_kernels(&run->stepper), clock->dt, clock->step,
           clock->time);
    device_report(&run->stepper, &run->reporter);
    for (int i = 0; i < config->warnings; i++)
        report(&run->reporter, TONE_WARNING, "%s", config->warning[i]);
    for (int i = 0; i < run->stepper.inputs.warnings.count; i++)
        report(&run->reporter, TONE_WARNING, "%s", run->stepper.inputs.warnings.text[i]);
    if (config->plan.warning)
        report(&run->reporter, TONE_WARNING, "%s", config->plan.warning);
    if (run->working.stable_dt > 0 && config->time.dt > run->working.stable_dt * (1 + 1e-6))
        report(&run->reporter, TONE_WARNING,
               "time.dt is %.6g, above the %.6g that is sure to be stable", config->time.dt,
               run->working.stable_dt);
}

void run_log_begin(Run *run)
{
    if (!run_leads(run))
        return;
    if (run->roster->settled == 0)
        greet(run);
    log_death(run, true);
    run->log.last_step = 0;
    run->log.status_at = 0;
    run_log_heartbeat(run);
}

static void add_tallies(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    Timers *all = into;
    const Timers *one = from;
    all->cell_updates += one->cell_updates;
    for (int activity = 0; activity < ACTIVITIES; activity++)
        all->seconds[activity] += one->seconds[activity];
}

static Summary summarise(const Run *run, const Timers *timers, const Error *outcome)
{
    const bool has_state = outcome->status == STATUS_OK || outcome->status == STATUS_STOPPED;
    Summary summary = {.status = outcome->status,
                       .message = outcome->status == STATUS_OK ? NULL : outcome->message,
                       .token = run->options->token,
                       .step = run->working.clock.step,
                       .time = run->working.clock.time,
                       .digest = has_state ? &run->digest : NULL,
                       .workers = run->team.size,
                       .threads = run->config->parallel.threads,
                       .device = run->stepper.backend.ops ? run->stepper.backend.ops->name : "cpu",
                       .kernels = device_kernels(&run->stepper),
                       .wall_seconds = cpu_seconds() - run->log.began,
                       .solves = timers->solves,
                       .solver_iterations = timers->solver_iterations};
    double stepping = 0;
    for (int activity = 0; activity < ACTIVITIES; activity++) {
        summary.seconds[activity] = timers->seconds[activity] / run->team.size;
        stepping += activity == SPENT_OUTPUT ? 0 : summary.seconds[activity];
    }
    summary.cell_updates_per_second = stepping > 0 ? timers->cell_updates / stepping : 0;
    return summary;
}

static Status write_summary(Run *run, const Summary *summary, Error *error)
{
    log_death(run, false);
    Progress progress = progress_of(run);
    progress.fraction = summary->status == STATUS_OK ? 1 : progress.fraction;
    write_status(run, &progress);
    BUSY_IN_SCOPE(run->team.heartbeat);
    output_close(&run->output);
    const Status status = record_summary(run->config->output.dir, summary, error);
    if (status != STATUS_OK || summary->status != STATUS_OK)
        return status;
    char digest[DIGEST_TEXT];
    digest_text(run->digest, digest);
    report(&run->reporter, TONE_NOTE,
           "%s at step %" PRId64 ", t = %.6g; %.3g cell updates a second; digest %s\nresults in %s",
           run->committed.clock.converged ? "converged" : "complete", summary->step, summary->time,
           summary->cell_updates_per_second, digest, run->config->output.dir);
    return STATUS_OK;
}

Status run_log_summary(Run *run, const Error *outcome, Error *error)
{
    Timers timers = run->timers;
    TRY(team_reduce(&run->team, &timers, sizeof timers, add_tallies, error));
    Summary summary = summarise(run, &timers, outcome);
    if (run->options->amend)
        run->options->amend(run->options->context, &summary);
    const bool writes = run_leads(run) && run->owns_folder;
    return team_agree(&run->team, writes ? write_summary(run, &summary, error) : STATUS_OK, error);
}
