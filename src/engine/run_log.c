/* Reports the job's progress, faults and outcome, to the user and to the output folder. */
#include "src/engine/run_log.h"

#include "src/engine/rewind_mark.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const double PROGRESS_SECONDS = 0.25;
static const char *const ROLE_NAMES[] = {"standby", "worker", "coordinator"};
static_assert((int)CHANNELS == (int)HEALTH_CHANNELS, "status.json shows every channel");

Status run_log_create(RunLog *log, Epoch *epoch, const RunState *state, Error *error)
{
    const int ranks = team_of(epoch->job->options->comm).size;
    *log = (RunLog){epoch->job, epoch, state,
                    .death_logged = allocate((size_t)ranks, sizeof(bool), error)};
    return log->death_logged ? STATUS_OK : STATUS_FAILED;
}

void run_log_destroy(RunLog *log)
{
    free(log->death_logged);
}

/* Appends to events.jsonl. */
static void record(const RunLog *log, const Event *event)
{
    Error ignored;
    BUSY_IN_SCOPE(log->job->options->heartbeat);
    if (log->job->owns_folder)
        (void)record_event(output_lease(&log->epoch->output), event, &ignored);
}

void run_log_event(RunLog *log, const Event *event)
{
    if (!epoch_leads(log->epoch))
        return;
    record(log, event);
    if (event->rank < 0)
        report(&log->epoch->reporter, TONE_WARNING, "step %" PRId64 ": %s", event->step,
               event->detail);
    else if (event->seconds < 0)
        report(&log->epoch->reporter, TONE_WARNING, "step %" PRId64 ": fault on rank %d (%s): %s",
               event->step, event->rank, event->kind, event->detail);
    else
        report(&log->epoch->reporter, TONE_NOTE,
               "step %" PRId64 ": recovered from rank %d (%s) in %.0f ms: %s", event->step,
               event->rank, event->kind, 1e3 * event->seconds, event->detail);
}

static void describe_recovery(const RunLog *log, char *text, size_t size)
{
    const Roster *roster = log->job->roster;
    const int *parts = roster->start.parts;
    if (roster->start.version == 0)
        snprintf(text, size, "no copy of some shard was left, so the run goes on from %s",
                 log->state->committed.checkpointed < 0 ? "the start" : "a checkpoint");
    else if (parts[0] * parts[1] * parts[2] != roster->workers)
        snprintf(text, size, "the pool is empty, so the grid is now spread over %d worker%s",
                 roster->workers, roster->workers == 1 ? "" : "s");
    else
        snprintf(text, size, "the run goes on from the last commit, with %d on standby",
                 roster_standbys(roster));
}

/* A standby's death needs no recovery, so it is logged as soon as it is known. */
static void log_deaths(RunLog *log, bool epoch_begins)
{
    for (int rank = 0; rank < log->job->roster->ranks; rank++) {
        const RankState *state = &roster_tables(log->job->roster).rank_state[rank];
        const bool idle = state->role == ROLE_STANDBY || state->retired;
        log->death_logged[rank] |=
            state->death_epoch > 0 && state->death_epoch <= log->job->roster->resumed_epoch;
        if (!state->dead || log->death_logged[rank] ||
            !(idle || (epoch_begins && state->death_epoch)))
            continue;
        log->death_logged[rank] = true;
        log->status_due = 0;
        const bool hung = state->health[CHANNEL_HEARTBEAT] != MARK_NOMINAL;
        char detail[200];
        snprintf(detail, sizeof detail, "the %s %s",
                 state->retired ? "retired rank" : ROLE_NAMES[state->role],
                 hung ? "hung and was fenced" : "died");
        Event event = {"fault", hung ? "hang" : "death",
                       rank,    max64(log->last_step, log->state->working.clock.step),
                       -1,      detail};
        run_log_event(log, &event);
        if (idle)
            continue;
        event.event = "recovery";
        event.step = log->state->working.clock.step;
        event.seconds = cpu_seconds() - log->fault_at;
        describe_recovery(log, detail, sizeof detail);
        run_log_event(log, &event);
    }
}

static Progress progress_of(RunLog *log)
{
    const Config *config = log->job->config;
    const Clock *clock = &log->state->working.clock;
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

/* status.json has a line for each rank, so a large job writes it less often. It is also the sign of
 * life that the lease and the supervisor wait for. */
static double status_interval(const Job *job)
{
    const double per_rank = 1e-3, longest = 10;
    return fmin(per_rank * job->roster->ranks,
                fmin(longest, job->config->parallel.stall_timeout / 8));
}

static void write_status(RunLog *log, const Progress *progress)
{
    const Roster *roster = log->job->roster;
    const RosterTables tables = roster_tables(roster);
    Error ignored;
    RankRecord *ranks = allocate((size_t)roster->ranks, sizeof *ranks, &ignored);
    if (!ranks)
        return;
    for (int rank = 0; rank < roster->ranks; rank++) {
        const RankState *state = &tables.rank_state[rank];
        ranks[rank] =
            (RankRecord){state->dead || state->retired ? "failed" : ROLE_NAMES[state->role],
                         tables.identity[rank].host, tables.identity[rank].pid, -1};
        for (int channel = 0; channel < CHANNELS; channel++)
            ranks[rank].health[channel] = (int)state->health[channel];
    }
    for (int shard = 0; shard < roster->workers; shard++)
        ranks[tables.route[shard]].shard = shard;
    BUSY_IN_SCOPE(log->job->options->heartbeat);
    (void)record_status((Lease){log->job->config->output.dir, log->job->options->token}, progress,
                        roster->ranks, ranks, &ignored);
    free(ranks);
    log->status_due = cpu_seconds() + status_interval(log->job);
}

void run_log_device_failure(RunLog *log, const char *cause)
{
    if (log->device_epoch == log->epoch->team.epoch)
        return;
    log->device_epoch = log->epoch->team.epoch;
    const Event event = {"fault", "device", log->job->rank, log->state->working.clock.step,
                         -1,      cause};
    record(log, &event);
    report(&log->job->options->reporter, TONE_WARNING,
           "step %" PRId64 ": fault on rank %d (device): %s; the rank is retired", event.step,
           event.rank, event.detail);
}

void run_log_progress(RunLog *log)
{
    log->last_step = max64(log->last_step, log->state->working.clock.step);
    if (!epoch_leads(log->epoch) || !log->job->owns_folder || cpu_seconds() < log->progress_due)
        return;
    log_deaths(log, false);
    const Progress progress = progress_of(log);
    if (cpu_seconds() >= log->status_due)
        write_status(log, &progress);
    log->progress_due = cpu_seconds() + PROGRESS_SECONDS;
    if (log->epoch->reporter.progress)
        log->epoch->reporter.progress(log->epoch->reporter.context, &progress);
}

static void join_numbers(char *text, size_t size, const int64_t *number, int count)
{
    for (int i = 0, at = 0; i < count; i++)
        at += snprintf(text + at, size - (size_t)at, "%s%" PRId64, i ? " x " : "", number[i]);
}

static const char *kernels_name(const Stepper *stepper)
{
    const BackendOps *ops = stepper->backend.ops;
    return ops && ops->device ? ops->name : cpu_isa_name(stepper->tiler.isa);
}

static void log_device(const Stepper *stepper, const Reporter *reporter)
{
    const char *halos = stepper->halo.route == ROUTE_DIRECT ? ", with halos by NCCL"
                        : stepper->halo.route == ROUTE_HOST && stepper->arrays.depth > 0
                            ? ", with halos by MPI"
                            : "";
    const char *solves = stepper->solves_on_device ? "; solving with cuFFT"
                         : stepper->method         ? "; solving on the host"
                                                   : "";
    if (stepper->backend.ops->device)
        report(reporter, TONE_NOTE, "running on %s%s%s", stepper->backend.device_name, halos,
               solves);
    else if (stepper->why_cpu.status != STATUS_OK && backend_count_gpus(&(Error){0}) != 0)
        report(reporter, TONE_NOTE, "running on the CPU: %s", stepper->why_cpu.message);
}

/* Whether this launch has found an earlier one's copies. */
static bool goes_on_from_memory(const RunLog *log)
{
    return log->job->options->launch > 0 && log->job->roster->start.version > 0;
}

static void log_lost_hosts(RunLog *log)
{
    const JobOptions *options = log->job->options;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    const double seconds = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec - options->lost_at;
    const Path detail =
        path_of("after the loss of %s, the run goes on from %s", options->lost_hosts,
                goes_on_from_memory(log)                 ? "memory"
                : log->state->committed.checkpointed < 0 ? "the start"
                                                         : "a checkpoint");
    run_log_event(log, &(Event){"recovery", "host", -1, log->state->committed.clock.step,
                                fmax(0, seconds), detail.text});
}

static void log_start(RunLog *log)
{
    const Epoch *epoch = log->epoch;
    const Config *config = log->job->config;
    const Grid *grid = &config->setup.grid;
    const Clock *clock = &log->state->committed.clock;
    char cells[80];
    join_numbers(cells, sizeof cells, grid->cells, grid->dims);
    const Path when = config_is_solved_once(config)
                          ? path_of("steady")
                          : path_of("dt = %.6g, from step %" PRId64 " (t = %.6g)", clock->dt,
                                    clock->step, clock->time);
    report(&epoch->reporter, TONE_NOTE,
           "%s on %s cells: %d worker%s, %d on standby, %s kernels, %s%s", config->model->name,
           cells, epoch->team.size, epoch->team.size == 1 ? "" : "s",
           roster_standbys(log->job->roster), kernels_name(&epoch->stepper), when.text,
           goes_on_from_memory(log) ? ", going on from memory" : "");
    log_device(&epoch->stepper, &epoch->reporter);
    if (config->typed && config->plan.solves > 0 && config->plan.order > 2)
        report(&epoch->reporter, TONE_NOTE,
               "model.order is %d, but elliptic equations and implicit terms are of second order",
               config->plan.order);
    const char *text;
    for (int i = 0; (text = startup_warning(config, &epoch->stepper.inputs.warnings, i)); i++)
        report(&epoch->reporter, TONE_WARNING, "%s", text);
    if (log->state->working.stable_dt > 0 &&
        config->time.dt > log->state->working.stable_dt * (1 + 1e-6))
        report(&epoch->reporter, TONE_WARNING,
               "time.dt is %.6g, above the %.6g that is sure to be stable", config->time.dt,
               log->state->working.stable_dt);
}

static void warn_of_crowded_host(const RunLog *log)
{
    const Roster *roster = log->job->roster;
    const RosterTables tables = roster_tables(roster);
    for (int shard = 0; shard < roster->workers; shard++) {
        const char *host = tables.identity[tables.route[shard]].host;
        if (strcmp(host, tables.identity[tables.route[tables.partner[shard]]].host) != 0)
            continue;
        report(epoch_once(log->epoch, NOTICE_CROWDED), TONE_WARNING,
               "%s has over half of the workers, and so some of their mirrors. Its loss would "
               "take the run back to a checkpoint",
               host);
        return;
    }
}

void run_log_begin_epoch(RunLog *log)
{
    if (!epoch_leads(log->epoch))
        return;
    if (log->job->roster->resumed_epoch == 0)
        log_start(log);
    if (log->job->roster->resumed_epoch == 0 && log->job->options->lost_hosts)
        log_lost_hosts(log);
    log_deaths(log, true);
    if (log->job->control && log->job->options->several_hosts)
        warn_of_crowded_host(log);
    log->last_step = 0;
    log->progress_due = log->status_due = 0;
    run_log_progress(log);
}

static void add_timers(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    Timers *all = into;
    const Timers *one = from;
    all->cell_updates += one->cell_updates;
    for (int activity = 0; activity < ACTIVITIES; activity++)
        all->seconds[activity] += one->seconds[activity];
}

static Summary summarise(const RunLog *log, const Timers *timers, const Error *outcome)
{
    const Epoch *epoch = log->epoch;
    const bool has_state = outcome->status == STATUS_OK || outcome->status == STATUS_STOPPED;
    Summary summary = {.status = outcome->status,
                       .message = outcome->status == STATUS_OK ? NULL : outcome->message,
                       .token = log->job->options->token,
                       .step = log->state->working.clock.step,
                       .time = log->state->working.clock.time,
                       .digest = has_state ? &log->state->digest : NULL,
                       .workers = epoch->team.size,
                       .threads = log->job->config->parallel.threads,
                       .device =
                           epoch->stepper.backend.ops ? epoch->stepper.backend.ops->name : "cpu",
                       .kernels = kernels_name(&epoch->stepper),
                       .wall_seconds = cpu_seconds() - log->job->began,
                       .solves = timers->solves,
                       .solver_iterations = timers->solver_iterations};
    double stepping = 0;
    for (int activity = 0; activity < ACTIVITIES; activity++) {
        summary.seconds[activity] = timers->seconds[activity] / epoch->team.size;
        stepping += activity == SPENT_OUTPUT ? 0 : summary.seconds[activity];
    }
    summary.cell_updates_per_second = stepping > 0 ? timers->cell_updates / stepping : 0;
    return summary;
}

static Status write_summary(RunLog *log, const Summary *summary, Error *error)
{
    log_deaths(log, false);
    Progress progress = progress_of(log);
    progress.fraction = summary->status == STATUS_OK ? 1 : progress.fraction;
    write_status(log, &progress);
    BUSY_IN_SCOPE(log->job->options->heartbeat);
    output_close(&log->epoch->output);
    rewind_mark_remove(log->epoch);
    const Status status = record_summary(log->job->config->output.dir, summary, error);
    if (status != STATUS_OK || summary->status != STATUS_OK)
        return status;
    char digest[DIGEST_TEXT];
    digest_text(log->state->digest, digest);
    if (config_is_solved_once(log->job->config))
        report(&log->epoch->reporter, TONE_NOTE, "solved in %.3g s; digest %s\nresults in %s",
               summary->wall_seconds, digest, log->job->config->output.dir);
    else
        report(&log->epoch->reporter, TONE_NOTE,
               "%s at step %" PRId64
               ", t = %.6g; %.3g cell updates a second; digest %s\nresults in %s",
               log->state->committed.clock.converged ? "converged" : "complete", summary->step,
               summary->time, summary->cell_updates_per_second, digest,
               log->job->config->output.dir);
    return STATUS_OK;
}

Status run_log_summary(RunLog *log, Status status, Error *error)
{
    Epoch *epoch = log->epoch;
    const Job *job = log->job;
    Timers timers = job->timers;
    Error late = {0};
    error->status = status;
    Status written = team_reduce(&epoch->team, &timers, sizeof timers, add_timers, &late);
    if (written == STATUS_OK) {
        Summary summary = summarise(log, &timers, error);
        if (job->options->amend)
            job->options->amend(job->options->context, &summary);
        if (epoch_leads(epoch) && job->owns_folder)
            written = write_summary(log, &summary, &late);
        written = team_agree(&epoch->team, written, &late);
    }
    if (written == STATUS_INTERRUPTED)
        return written;
    if (written != STATUS_OK && (status == STATUS_OK || status == STATUS_STOPPED))
        *error = late;
    return error->status;
}
