/* Runs a deck forward and samples it at the observations.
 *
 * Observations never shorten a step. Each is sampled at the steps around its time, and the last
 * four samples give a cubic. */
#include "src/tools/calibrate/trial.h"

#include "kernels/base/cpu.h"
#include "src/engine/forward.h"
#include "src/tools/calibrate/sample.h"
#include "src/tools/calibrate/tolerances.h"

#include <inttypes.h>
#include <stdlib.h>

enum { NODES = 4 };

/* A step is kept while it lies between these shares of the automatic one, which has a margin.
 * It grows by GROWTH at most, so sampling that begins 1 + GROWTH steps ahead misses no node. */
static const double WASTEFUL = 0.8, UNSAFE = 1.02, GROWTH = 2;
/* A run that replays steps accepts a step this much too long, and this many times the
 * tolerance. */
static const double MOST_EXCESS = 1.2, SLACK = 16;

/* A run that chooses so many times the steps of any before it counts as blowing up. */
static const int64_t RUNAWAY = 1000;

static const double BEAT_SECONDS = 0.1;

typedef struct Sampler {
    Trial *trial;
    const Config *config;
    Forward *run;
    const Clock *clock;
    bool departed;         /* from the pacing that it was given */
    int64_t next_change;   /* of that pacing */
    int64_t first, end;    /* the observations that are being sampled */
    double time[NODES];    /* of the last steps, by step modulo NODES */
    double (*node)[NODES]; /* likewise, for each observation */
    double *predicted;
} Sampler;

/* ---- The time step ---- */

static double replayed_dt(Sampler *sampler)
{
    const Pacing *pacing = sampler->trial->pacing;
    if (!sampler->departed && sampler->next_change < pacing->changes &&
        pacing->change[sampler->next_change].step == sampler->clock->step)
        return pacing->change[sampler->next_change++].dt;
    return sampler->clock->dt;
}

/* Once the list is half full the step only falls, and by more at a time. */
static double chosen_dt(Sampler *sampler, double automatic)
{
    const double dt = replayed_dt(sampler);
    const bool crowded = sampler->trial->chosen->changes >= MAX_CHANGES / 2;
    if (sampler->config->time.dt > 0 ||
        (dt <= UNSAFE * automatic && (crowded || dt >= WASTEFUL * automatic)))
        return dt;
    sampler->departed = true;
    return crowded ? real_round(WASTEFUL * automatic, sampler->config->model->wide)
                   : fmin(automatic, GROWTH * sampler->clock->dt);
}

static Status choose_dt(Sampler *sampler, Error *error)
{
    const int64_t step = sampler->clock->step, before = sampler->trial->pacing->most_steps;
    Pacing *chosen = sampler->trial->chosen;
    double automatic;
    TRY(forward_choose_dt(sampler->run, 1, &automatic, error));
    const double dt = chosen_dt(sampler, automatic);
    const bool changes = step == 0 || dt != sampler->clock->dt;
    if ((changes && chosen->changes == MAX_CHANGES) ||
        (before > 0 && step / RUNAWAY > max64(before, RUNAWAY)))
        return FAIL(error, STATUS_UNSTABLE, "the time step has fallen to %g by step %" PRId64, dt,
                    step);
    if (changes) {
        chosen->change[chosen->changes].step = step;
        chosen->change[chosen->changes++].dt = dt;
    }
    forward_set_dt(sampler->run, dt);
    bool settled = false;
    TRY(forward_is_settled(sampler->run, &settled, error));
    chosen->settled = settled ? step : chosen->settled;
    return STATUS_OK;
}

/* If the steps that it is given are not accurate for this run, as when a pulse comes earlier in it,
 * it chooses its own from there on. */
static Status replay_dt(Sampler *sampler, Error *error)
{
    const Config *config = sampler->config;
    double dt = replayed_dt(sampler), own;
    TRY(forward_choose_dt(sampler->run, sampler->departed ? 1 : SLACK, &own, error));
    sampler->departed |= sampler->clock->shortened && dt > MOST_EXCESS * own;
    dt = sampler->departed ? fmin(own, GROWTH * sampler->clock->dt) : dt;
    forward_set_dt(sampler->run, dt);
    const double dt_excess = dt / forward_stable_dt(sampler->run);
    if (config->time.dt == 0 && dt_excess > MOST_EXCESS && sampler->trial->dt_excess == 0)
        sampler->trial->dt_excess = dt_excess;
    return STATUS_OK;
}

static Status check(Sampler *sampler, Error *error)
{
    TRY(forward_verify(sampler->run, error));
    return (sampler->trial->chosen ? choose_dt : replay_dt)(sampler, error);
}

/* ---- Sampling ---- */

/* In steps of the present size. */
static double steps_until_sampling(const Sampler *sampler)
{
    const Observations *all = sampler->trial->observations;
    if (sampler->end == all->count)
        return INFINITY;
    return (all->at[sampler->end].time - sampler->clock->time) / sampler->clock->dt - (1 + GROWTH) -
           tolerances_of(sampler->config->model->wide)->same_time;
}

/* Gives the observation its value, if the nodes that it needs are in. */
static bool conclude(Sampler *sampler, int64_t index)
{
    const Clock *clock = sampler->clock;
    const double time = sampler->trial->observations->at[index].time, *node = sampler->node[index];
    const int64_t step = clock->step;
    if (fabs(time - clock->time) <=
        tolerances_of(sampler->config->model->wide)->same_time * clock->dt) {
        sampler->predicted[index] = node[step % NODES];
        return true;
    }
    /* A stream of frames may end with time.steps. */
    const int64_t newest = step == sampler->config->time.steps ? step : step - 1;
    if (step < NODES - 1 || time > sampler->time[newest % NODES])
        return false;
    double weight[NODES];
    sample_weights(sampler->time, NODES, time, weight);
    sampler->predicted[index] = 0;
    for (int i = 0; i < NODES; i++)
        sampler->predicted[index] += weight[i] * node[i];
    return true;
}

static Status take_samples(Sampler *sampler, bool observed, Error *error)
{
    const Trial *trial = sampler->trial;
    const Observations *all = trial->observations;
    const int64_t step = sampler->clock->step;
    const bool settled =
        step > 0 && step == (trial->chosen ? trial->chosen : trial->pacing)->settled;
    while (sampler->end < all->count && (settled || steps_until_sampling(sampler) <= 0))
        sampler->end++;
    if (sampler->first < sampler->end && !observed)
        TRY(forward_observe(sampler->run, error));
    sampler->time[step % NODES] = sampler->clock->time;
    if (sampler->first < sampler->end)
        TRY(forward_prepare_derived(sampler->run, error));
    for (int64_t i = sampler->first; i < sampler->end; i++) {
        if (!isnan(sampler->predicted[i]))
            continue;
        const double now = sample_field(sampler->config, sampler->run, &all->at[i]);
        sampler->node[i][step % NODES] = now;
        if (!isfinite(now))
            return FAIL(error, STATUS_UNSTABLE, "%s has reached %g by step %" PRId64 " (t = %.6g)",
                        observable_name(sampler->config, (int)all->at[i].field), now, step,
                        sampler->clock->time);
        if (!conclude(sampler, i) && settled)
            sampler->predicted[i] = now;
    }
    while (sampler->first < sampler->end && !isnan(sampler->predicted[sampler->first]))
        sampler->first++;
    return STATUS_OK;
}

/* ---- The run ---- */

static Status run_and_sample(Sampler *sampler, Error *error)
{
    const Trial *trial = sampler->trial;
    const Observations *all = trial->observations;
    const Clock *clock = sampler->clock;
    const int64_t check_every = sampler->config->time.check_every;
    for (int64_t stride = 1;;) {
        const bool checks = clock->step % check_every == 0;
        if (checks)
            TRY(check(sampler, error));
        TRY(take_samples(sampler, checks, error));
        if (sampler->first == all->count)
            break;
        const Progress progress = {clock->step, clock->time,
                                   clock->time / all->at[all->count - 1].time, 0, -1};
        if (trial->interrupted(trial->context, &progress))
            return FAIL(error, STATUS_STOPPED, "stopped");
        const double clear =
            sampler->first < sampler->end ? 1 : fmax(1, steps_until_sampling(sampler));
        const int64_t steps =
            min64((int64_t)fmin(clear, (double)stride), check_every - clock->step % check_every);
        const double began = cpu_seconds();
        TRY(forward_advance(sampler->run, steps, error));
        stride = (int64_t)fmax(1, (double)steps * BEAT_SECONDS / (cpu_seconds() - began + 1e-6));
    }
    if (trial->chosen)
        trial->chosen->most_steps = max64(clock->step, trial->pacing->most_steps);
    return forward_verify(sampler->run, error);
}

Status trial_run(Trial *trial, const Config *config, double *predicted, Error *error)
{
    const Observations *all = trial->observations;
    for (int64_t i = 0; i < all->count; i++) {
        predicted[i] = NAN;
        if (observation_outside(&all->at[i], &config->setup.grid) >= 0)
            return FAIL(error, STATUS_BAD_INPUT,
                        "the observation on line %" PRId64 " lies outside the grid",
                        all->at[i].line);
    }
    if (trial->chosen)
        *trial->chosen = (Pacing){0};
    Sampler sampler = {.trial = trial, .config = config, .predicted = predicted};
    TRY(forward_open(config, &sampler.run, error));
    sampler.clock = forward_clock(sampler.run);
    sampler.node = allocate((size_t)all->count, sizeof *sampler.node, error);
    const Status status = sampler.node ? run_and_sample(&sampler, error) : STATUS_FAILED;
    free(sampler.node);
    forward_close(sampler.run);
    return status;
}
