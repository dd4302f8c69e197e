/* Whose fault was it? A replay gives the same bits, so a fault that does not repeat was the
 * machine's, and one that repeats on other hardware is the simulation's.
 *
 *   failure 1   replay from the last commit, verifying every step after the last clean one
 *   failure 2   move the suspect's shard to a standby and replay there, if there is one
 *   failure 3   the simulation is unstable
 *
 * A replay that passes counts as a strike against the suspect. So does a failed checksum, after
 * which the cells are restored from the mirror, or else from the newest checkpoint. */
#include "src/engine/run.h"

#include "kernels/base/cpu.h"

#include <inttypes.h>
#include <stdio.h>

/* A rank retires at the first count. If there is no other to do its work, the run fails at the
 * second. */
enum { STRIKES_TO_RETIRE = 3, STRIKES_TO_FAIL = 6 };

static void set_marker(Run *run, Marker marker)
{
    const Suspicion *suspicion = &run->suspicion;
    if (run->control)
        member_mark(&run->control->member, suspicion->rank, suspicion->channel, marker,
                    run_leads(run));
    else
        roster_tables(run->roster).rank_state[suspicion->rank].health[suspicion->channel] =
            (int8_t)marker;
}

static void mark(Run *run, Marker marker, const char *detail)
{
    const Suspicion *suspicion = &run->suspicion;
    set_marker(run, marker);
    const bool recovered = marker == MARK_RECOVERED;
    /* A bad value may be the simulation's own, so only a replay can blame a rank for it. */
    const bool blamed = recovered || suspicion->channel != CHANNEL_VERIFY;
    run_log_event(run, &(Event){recovered ? "recovery" : "fault",
                                suspicion->channel == CHANNEL_VERIFY ? "verify" : "checksum",
                                blamed ? suspicion->rank : -1, run->working.clock.step,
                                recovered ? cpu_seconds() - run->log.troubled_at : -1, detail});
}

static void suspect(Run *run, Channel channel, int shard, const char *detail)
{
    const int rank = roster_tables(run->roster).route[shard];
    run->suspicion = (Suspicion){1, channel, rank, run->working.clock.step, run->verified};
    run->log.troubled_at = cpu_seconds();
    mark(run, MARK_FAULT, detail);
}

static void strike(Run *run)
{
    run->strikes += run->suspicion.rank == run->rank;
    run->retires |= run->control && run->strikes >= STRIKES_TO_RETIRE;
}

/* The first rank to leave an epoch interrupts the others, so none leaves until all have drawn the
 * same conclusion. */
static Status wait_for_all(Run *run)
{
    Error ignored;
    return team_agree(&run->team, STATUS_OK, &ignored);
}

static void describe_cause(const Run *run, const BadValue *bad, char *text, size_t size)
{
    const Config *config = run->config;
    if (config->time.dt > run->working.stable_dt && run->working.stable_dt > 0)
        snprintf(text, size, "time.dt is %.6g, above the stable step of %.6g; use time.dt: auto",
                 config->time.dt, run->working.stable_dt);
    else if (config->plan.warning)
        snprintf(text, size, "%s", config->plan.warning);
    else if (isfinite(bad->value))
        snprintf(text, size, "%s",
                 "the solution grows without bound, or faster than the grid or the step can "
                 "follow; try a shorter time.dt, or if such values are real, raise time.limit");
    else
        snprintf(text, size, "%s", "time.dt is too long, or the parameters make f32 overflow");
}

static Status describe(const Run *run, const BadValue *bad, Error *error)
{
    const Config *config = run->config;
    const Clock *clock = &run->working.clock;
    char cell[CELL_TEXT], value[80], cause[300];
    if (isfinite(bad->value))
        snprintf(value, sizeof value, "%.6g, above the limit of %.6g,", bad->value, clock->limit);
    else
        snprintf(value, sizeof value, "%s", isnan(bad->value) ? "NaN" : "infinite");
    describe_cause(run, bad, cause, sizeof cause);
    return FAIL(error, STATUS_UNSTABLE,
                "the simulation is unstable at step %" PRId64 " (t = %.6g): field %s is %s in %s. "
                "Likely cause: %s",
                clock->step, clock->time, config->model->fields[bad->field].name, value,
                cell_text(&config->setup.grid, bad->cell, cell), cause);
}

Status fault_judge(Run *run, const ScanResults *results, Error *error)
{
    TRY(input_files_check(run, error));
    Suspicion *suspicion = &run->suspicion;
    const BadValue *bad = &results->scan.bad;
    if (bad->count > 0) {
        char cell[CELL_TEXT], detail[2 * CELL_TEXT];
        snprintf(detail, sizeof detail, "%s is %.6g in %s; replaying to find the cause",
                 run->config->model->fields[bad->field].name, bad->value,
                 cell_text(&run->config->setup.grid, bad->cell, cell));
        if (suspicion->failures == 0)
            suspect(run, CHANNEL_VERIFY, results->suspect, detail);
        else if (++suspicion->failures == 2) /* this replay has found where it starts */
            suspicion->rank = roster_tables(run->roster).route[results->suspect];
        return describe(run, bad, error);
    }
    run->verified = run->working.clock.step;
    if (suspicion->failures == 0 || run->verified < suspicion->step)
        return STATUS_OK;
    mark(run, MARK_RECOVERED,
         suspicion->failures == 1 ? "the fault did not repeat"
                                  : "the fault did not repeat on a standby; the rank is retired");
    strike(run);
    *suspicion = (Suspicion){0};
    TRY(wait_for_all(run));
    return run->retires ? FAIL(error, STATUS_INTERRUPTED, "this rank retires") : STATUS_OK;
}

/* No rank was at fault after all. */
static Status blame_the_simulation(Run *run)
{
    for (int rank = 0; rank < run->roster->ranks; rank++) {
        run->suspicion.rank = rank;
        if (roster_tables(run->roster).rank_state[rank].health[CHANNEL_VERIFY] == MARK_FAULT)
            set_marker(run, MARK_NOMINAL);
    }
    return STATUS_UNSTABLE;
}

Status fault_replay(Run *run, Error *error)
{
    if (run->suspicion.failures == 1)
        return cycle_check_out(run, error);
    if (run->suspicion.failures > 2 || !run->control)
        return blame_the_simulation(run);
    /* Each rank hears of a standby's death in its own time, so the leader's count is the one. */
    const Error verdict = *error;
    int pool = roster_pool(run->roster);
    TRY(team_broadcast(&run->team, &pool, sizeof pool, error));
    *error = verdict;
    run->retires |= pool > 0 && run->suspicion.rank == run->rank;
    TRY(wait_for_all(run));
    return pool > 0 ? STATUS_INTERRUPTED : blame_the_simulation(run);
}

bool fault_wants_care(const Run *run)
{
    return run->suspicion.failures > 0 && run->working.clock.step >= run->suspicion.clean;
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

Status fault_share_damage(Run *run, bool damaged, Error *error)
{
    Damage damage = {damaged ? run->team.shard : -1, run->strikes + 1};
    TRY(team_reduce(&run->team, &damage, sizeof damage, keep_first, error));
    if (damage.shard < 0)
        return STATUS_OK;
    suspect(run, CHANNEL_CHECKSUM, damage.shard, "cells in its memory failed their checksum");
    strike(run);
    TRY(wait_for_all(run));
    return FAIL(error, damage.strikes >= STRIKES_TO_FAIL ? STATUS_FAILED : STATUS_INTERRUPTED,
                "the memory of rank %d has failed %d times; run again with --resume on another "
                "machine",
                run->suspicion.rank, damage.strikes);
}

void fault_settle(Run *run)
{
    if (run->suspicion.failures == 0 || run->suspicion.channel != CHANNEL_CHECKSUM)
        return;
    mark(run, MARK_RECOVERED,
         run->roster->start.version ? "restored from intact copies" : "restored from files");
    run->suspicion = (Suspicion){0};
}
