/* Finds out whether a bad value or a failed checksum was the fault of a rank, and retires ranks
 * that keep failing. */
#include "src/engine/fault.h"

#include <inttypes.h>
#include <stdio.h>

/* A rank retires at the first count. If there is no other to do its work, the run fails at the
 * second. */
enum { STRIKES_TO_RETIRE = 3, STRIKES_TO_FAIL = 6 };

static void set_marker(Faults *faults, int rank, Channel channel, Marker marker)
{
    if (faults->job->control)
        member_mark(&faults->job->control->member, rank, channel, marker,
                    epoch_leads(faults->epoch));
    else
        roster_tables(faults->job->roster).rank_state[rank].health[channel] = (int8_t)marker;
}

static void log_marker(Faults *faults, const char *kind, int rank, Marker marker,
                       const char *detail)
{
    const bool recovered = marker == MARK_RECOVERED;
    run_log_event(faults->log,
                  &(Event){recovered ? "recovery" : "fault", kind, rank,
                           faults->state->working.clock.step,
                           recovered ? cpu_seconds() - faults->log->fault_at : -1, detail});
}

static void mark(Faults *faults, Marker marker, const char *detail)
{
    const Suspicion *suspicion = &faults->suspicion;
    set_marker(faults, suspicion->rank, suspicion->channel, marker);
    /* A bad value may be the simulation's own, so only a replay can blame a rank for it. */
    const bool blamed = marker == MARK_RECOVERED || suspicion->channel != CHANNEL_VERIFY;
    log_marker(faults, suspicion->channel == CHANNEL_VERIFY ? "verify" : "checksum",
               blamed ? suspicion->rank : -1, marker, detail);
}

static void suspect(Faults *faults, Channel channel, int shard, const char *detail)
{
    const int rank = roster_tables(faults->job->roster).route[shard];
    faults->suspicion =
        (Suspicion){1, channel, rank, faults->state->working.clock.step, faults->state->verified};
    faults->log->fault_at = cpu_seconds();
    mark(faults, MARK_FAULT, detail);
}

static void strike(Faults *faults, int rank)
{
    faults->strikes += rank == faults->job->rank;
    faults->retires |= faults->job->control && faults->strikes >= STRIKES_TO_RETIRE;
}

/* The first rank to leave an epoch interrupts the others, so none leaves until all have drawn the
 * same conclusion. */
static Status wait_for_all(Faults *faults)
{
    Error ignored;
    return team_agree(&faults->epoch->team, STATUS_OK, &ignored);
}

static void describe_cause(const Faults *faults, const BadValue *bad, char *text, size_t size)
{
    const Config *config = faults->job->config;
    if (config->time.dt > faults->state->working.stable_dt && faults->state->working.stable_dt > 0)
        snprintf(text, size, "time.dt is %.6g, above the stable step of %.6g; use time.dt: auto",
                 config->time.dt, faults->state->working.stable_dt);
    else if (config->plan.warning)
        snprintf(text, size, "%s", config->plan.warning);
    else if (config->typed && !config->is_fluid && config->time.dt == 0)
        snprintf(
            text, size, "%s",
            isnan(bad->value)
                ? "the equations take the root or logarithm of a negative number, or divide by 0"
                : "the equations let the solution grow without bound; check their signs, and that "
                  "the conditions suit them. If such values are real, raise time.limit");
    else if (isfinite(bad->value))
        snprintf(text, size, "%s",
                 "the solution grows without bound, or faster than the grid or the step can "
                 "follow; try a shorter time.dt, or if such values are real, raise time.limit");
    else
        snprintf(text, size, "time.dt is too long, or the parameters make %s overflow",
                 real_name(config->model->wide));
}

static Status describe(const Faults *faults, const BadValue *bad, Error *error)
{
    const Config *config = faults->job->config;
    const Clock *clock = &faults->state->working.clock;
    char cell[CELL_TEXT], value[80], cause[300];
    if (isfinite(bad->value))
        snprintf(value, sizeof value, "%.6g, above the limit of %.6g,", bad->value, clock->limit);
    else
        snprintf(value, sizeof value, "%s", isnan(bad->value) ? "NaN" : "infinite");
    describe_cause(faults, bad, cause, sizeof cause);
    return FAIL(error, STATUS_UNSTABLE,
                "the simulation is unstable at step %" PRId64 " (t = %.6g): field %s is %s in %s. "
                "Likely cause: %s",
                clock->step, clock->time, config->model->fields[bad->field].name, value,
                cell_text(&config->setup.grid, bad->cell, cell), cause);
}

Status fault_judge(Faults *faults, const ScanResults *results, Error *error)
{
    Suspicion *suspicion = &faults->suspicion;
    const BadValue *bad = &results->scan.bad;
    if (bad->count > 0) {
        char cell[CELL_TEXT], detail[2 * CELL_TEXT];
        snprintf(detail, sizeof detail, "%s is %.6g in %s; replaying to find the cause",
                 faults->job->config->model->fields[bad->field].name, bad->value,
                 cell_text(&faults->job->config->setup.grid, bad->cell, cell));
        if (suspicion->failures == 0)
            suspect(faults, CHANNEL_VERIFY, results->suspect, detail);
        else if (++suspicion->failures == 2) /* this replay has found where it starts */
            suspicion->rank = roster_tables(faults->job->roster).route[results->suspect];
        return describe(faults, bad, error);
    }
    faults->state->verified = faults->state->working.clock.step;
    if (suspicion->failures == 0 || faults->state->verified < suspicion->step)
        return STATUS_OK;
    mark(faults, MARK_RECOVERED,
         suspicion->failures == 1 ? "the fault did not repeat"
                                  : "the fault did not repeat on a standby; the rank is retired");
    strike(faults, suspicion->rank);
    *suspicion = (Suspicion){0};
    TRY(wait_for_all(faults));
    return faults->retires ? FAIL(error, STATUS_INTERRUPTED, "this rank retires") : STATUS_OK;
}

/* No rank was at fault after all. */
static Status blame_the_simulation(Faults *faults)
{
    for (int rank = 0; rank < faults->job->roster->ranks; rank++)
        if (roster_tables(faults->job->roster).rank_state[rank].health[CHANNEL_VERIFY] ==
            MARK_FAULT)
            set_marker(faults, rank, CHANNEL_VERIFY, MARK_NOMINAL);
    return STATUS_UNSTABLE;
}

Status fault_allow_replay(Faults *faults, Error *error)
{
    if (faults->suspicion.failures == 1)
        return STATUS_OK;
    if (faults->suspicion.failures > 2 || !faults->job->control)
        return blame_the_simulation(faults);
    /* Each rank hears of a standby's death in its own time, so the leader's count is the one. */
    const Error verdict = *error;
    int pool = roster_standbys(faults->job->roster);
    TRY(team_broadcast(&faults->epoch->team, &pool, sizeof pool, error));
    *error = verdict;
    faults->retires |= pool > 0 && faults->suspicion.rank == faults->job->rank;
    TRY(wait_for_all(faults));
    return pool > 0 ? STATUS_INTERRUPTED : blame_the_simulation(faults);
}

bool fault_verifies_each_step(const Faults *faults)
{
    return faults->suspicion.failures > 0 &&
           faults->state->working.clock.step >= faults->suspicion.clean;
}

typedef struct Damage {
    int shard, strikes; /* shard is -1 if there is none */
} Damage;

static void keep_first(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    if (((Damage *)into)->shard < 0)
        *(Damage *)into = *(const Damage *)from;
}

Status fault_share_damage(Faults *faults, bool damaged, Error *error)
{
    Damage damage = {damaged ? faults->epoch->team.shard : -1, faults->strikes + 1};
    TRY(team_reduce(&faults->epoch->team, &damage, sizeof damage, keep_first, error));
    if (damage.shard < 0)
        return STATUS_OK;
    suspect(faults, CHANNEL_CHECKSUM, damage.shard, "cells in its memory failed their checksum");
    strike(faults, faults->suspicion.rank);
    TRY(wait_for_all(faults));
    return FAIL(error, damage.strikes >= STRIKES_TO_FAIL ? STATUS_FAILED : STATUS_INTERRUPTED,
                "the memory of rank %d has failed %d times; run again with --resume on another "
                "machine",
                faults->suspicion.rank, damage.strikes);
}

static void mark_audit(Faults *faults, int rank, Marker marker, const char *detail)
{
    if (rank >= 0)
        set_marker(faults, rank, CHANNEL_VERIFY, marker);
    log_marker(faults, "audit", rank, marker, detail);
}

Status fault_blame_for_audit(Faults *faults, int rank, bool must_retire, const char *detail,
                             Error *error)
{
    const bool is_blamed = rank == faults->job->rank;
    mark_audit(faults, rank, MARK_FAULT, detail);
    strike(faults, rank);
    int strikes = is_blamed ? faults->strikes : 0;
    TRY(team_reduce(&faults->epoch->team, &strikes, sizeof strikes, team_bitwise_or, error));
    if (strikes >= STRIKES_TO_FAIL)
        return FAIL(error, STATUS_FAILED,
                    "rank %d has computed wrong bits %d times, and no other can take its place; "
                    "run again with --resume on another machine",
                    rank, strikes);
    if (!must_retire && !(faults->job->control && strikes >= STRIKES_TO_RETIRE))
        return STATUS_OK;
    faults->retires |= is_blamed;
    mark_audit(faults, rank, MARK_RECOVERED, "the rank is retired, and the steps are taken again");
    TRY(wait_for_all(faults));
    return FAIL(error, STATUS_INTERRUPTED, "rank %d retires", rank);
}

void fault_settle_audit(Faults *faults, int rank)
{
    mark_audit(faults, rank, MARK_RECOVERED, "two runs of the steps agree");
}

void fault_begin_epoch(Faults *faults)
{
    if (faults->suspicion.failures == 0 || faults->suspicion.channel != CHANNEL_CHECKSUM)
        return;
    mark(faults, MARK_RECOVERED,
         faults->job->roster->start.version ? "restored from intact copies"
                                            : "restored from files");
    faults->suspicion = (Suspicion){0};
}

/* Returns whether its device has failed. */
static bool abandon(Faults *faults, Stepper *stepper)
{
    stepper_abandon(stepper);
    const Error *failure = &stepper->backend.failure;
    if (failure->status != STATUS_OK)
        run_log_device_failure(faults->log, failure->message);
    return failure->status != STATUS_OK;
}

bool fault_end_epoch(Faults *faults)
{
    bool device_failed = abandon(faults, &faults->epoch->stepper);
    device_failed |= faults->shadow && abandon(faults, faults->shadow);
    if (faults->suspicion.failures == 0 || faults->log->fault_at == 0)
        faults->log->fault_at = cpu_seconds();
    const bool retires = faults->retires || device_failed;
    faults->retires = false;
    return retires;
}
