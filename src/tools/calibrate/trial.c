/* Observations never shorten a step. Each is sampled at the steps around its time, and the last
 * four samples give a cubic. */
#include "src/tools/calibrate/trial.h"

#include "kernels/base/cpu.h"
#include "src/engine/run.h"
#include "src/engine/schedule.h"
#include "src/engine/stability.h"
#include "src/tools/calibrate/sample.h"

#include <inttypes.h>
#include <stdlib.h>

enum { NODES = 4 };

/* A step is kept while it lies between these shares of the automatic one, which has a margin.
 * It grows by GROWTH at most, so sampling that begins 1 + GROWTH steps ahead misses no node. */
static const double WASTEFUL = 0.8, UNSAFE = 1.02, GROWTH = 2;
/* A run that follows puts up with a step this much too long, and with this many times the
 * tolerance. */
static const double HASTY = 1.2, SLACK = 16;

/* A leading run that takes so many times the steps of any before it counts as blowing up. */
static const int64_t RUNAWAY = 1000;

static const double SAME_TIME = 1e-6; /* of a step */
static const double BEAT_SECONDS = 0.1;

typedef struct Walk {
    Trial *trial;
    Run *run;
    Clock *clock;
    bool departed;         /* from the pacing that it was given */
    int64_t next_change;   /* of that pacing */
    int64_t first, end;    /* the observations that are being sampled */
    double time[NODES];    /* of the last steps, by step modulo NODES */
    double (*node)[NODES]; /* likewise, for each observation */
    double *predicted;
} Walk;

/* ---- The time step ---- */

static double followed_dt(Walk *walk)
{
    const Pacing *pacing = walk->trial->pacing;
    if (!walk->departed && walk->next_change < pacing->changes &&
        pacing->change[walk->next_change].step == walk->clock->step)
        return pacing->change[walk->next_change++].dt;
    return walk->clock->dt;
}

/* Once the list is half full the step only falls, and by more at a time. */
static double led_dt(Walk *walk, double automatic)
{
    const double dt = followed_dt(walk);
    const bool crowded = walk->trial->chosen->changes >= MAX_CHANGES / 2;
    if (walk->run->config->time.dt > 0 ||
        (dt <= UNSAFE * automatic && (crowded || dt >= WASTEFUL * automatic)))
        return dt;
    walk->departed = true;
    return crowded ? (float)(WASTEFUL * automatic) : fmin(automatic, GROWTH * walk->clock->dt);
}

static Status lead(Walk *walk, const ScanResults *results, Error *error)
{
    const int64_t step = walk->clock->step, before = walk->trial->pacing->most_steps;
    Pacing *chosen = walk->trial->chosen;
    double automatic;
    TRY(timestep_choose(walk->run, results, step == 0, 1, &automatic, error));
    const double dt = led_dt(walk, automatic);
    const bool changes = step == 0 || dt != walk->clock->dt;
    if ((changes && chosen->changes == MAX_CHANGES) ||
        (before > 0 && step / RUNAWAY > max64(before, RUNAWAY)))
        return FAIL(error, STATUS_UNSTABLE, "the time step has fallen to %g by step %" PRId64, dt,
                    step);
    if (changes) {
        chosen->change[chosen->changes].step = step;
        chosen->change[chosen->changes++].dt = dt;
    }
    clock_set_dt(walk->clock, dt);
    bool settled = false;
    TRY(inspect_is_settled(walk->run, results, &settled, error));
    chosen->settled = settled ? step : chosen->settled;
    return STATUS_OK;
}

/* If the steps that it is given are not accurate for this run, as when a pulse comes earlier in it,
 * it chooses its own from there on. */
static Status follow(Walk *walk, const ScanResults *results, Error *error)
{
    const Config *config = walk->run->config;
    double dt = followed_dt(walk), own;
    TRY(timestep_choose(walk->run, results, walk->clock->step == 0, walk->departed ? 1 : SLACK,
                        &own, error));
    walk->departed |= walk->clock->shortened && dt > HASTY * own;
    dt = walk->departed ? fmin(own, GROWTH * walk->clock->dt) : dt;
    clock_set_dt(walk->clock, dt);
    const double haste = dt / stability_dt(config, results->magnitude);
    if (config->time.dt == 0 && haste > HASTY && walk->trial->haste == 0)
        walk->trial->haste = haste;
    return STATUS_OK;
}

static Status verify(Walk *walk, ScanResults *results, Error *error)
{
    const Config *config = walk->run->config;
    TRY(inspect(walk->run, config->plan.stop_on >= 0, results, error));
    const BadValue *bad = &results->scan.bad;
    if (bad->count == 0)
        return STATUS_OK;
    return FAIL(error, STATUS_UNSTABLE, "%s has reached %g by step %" PRId64 " (t = %.6g)",
                config->model->fields[bad->field].name, bad->value, walk->clock->step,
                walk->clock->time);
}

static Status check(Walk *walk, Error *error)
{
    ScanResults results;
    TRY(verify(walk, &results, error));
    return (walk->trial->chosen ? lead : follow)(walk, &results, error);
}

/* ---- Sampling ---- */

/* In steps of the present size. */
static double steps_until_sampling(const Walk *walk)
{
    const Observations *all = walk->trial->observations;
    if (walk->end == all->count)
        return INFINITY;
    return (all->at[walk->end].time - walk->clock->time) / walk->clock->dt - (1 + GROWTH) -
           SAME_TIME;
}

/* Gives the observation its value, if the nodes that it needs are in. */
static bool conclude(Walk *walk, int64_t index)
{
    const Clock *clock = walk->clock;
    const double time = walk->trial->observations->at[index].time, *node = walk->node[index];
    const int64_t step = clock->step;
    if (fabs(time - clock->time) <= SAME_TIME * clock->dt) {
        walk->predicted[index] = node[step % NODES];
        return true;
    }
    /* A stream of frames may end with time.steps. */
    const int64_t newest = step == walk->run->config->time.steps ? step : step - 1;
    if (step < NODES - 1 || time > walk->time[newest % NODES])
        return false;
    double weight[NODES];
    sample_weights(walk->time, NODES, time, weight);
    walk->predicted[index] = 0;
    for (int i = 0; i < NODES; i++)
        walk->predicted[index] += weight[i] * node[i];
    return true;
}

static Status take_samples(Walk *walk, bool observed, Error *error)
{
    const Trial *trial = walk->trial;
    const Observations *all = trial->observations;
    Stepper *stepper = &walk->run->stepper;
    const int64_t step = walk->clock->step;
    const bool settled =
        step > 0 && step == (trial->chosen ? trial->chosen : trial->pacing)->settled;
    while (walk->end < all->count && (settled || steps_until_sampling(walk) <= 0))
        walk->end++;
    if (walk->first < walk->end && !observed)
        TRY(stepper_observe(stepper, walk->clock, error));
    walk->time[step % NODES] = walk->clock->time;
    for (int64_t i = walk->first; i < walk->end; i++) {
        if (!isnan(walk->predicted[i]))
            continue;
        const double now = sample_field(walk->run->config, &stepper->backend, &all->at[i]);
        walk->node[i][step % NODES] = now;
        if (!isfinite(now))
            return FAIL(error, STATUS_UNSTABLE, "%s has reached %g by step %" PRId64 " (t = %.6g)",
                        observable_name(walk->run->config->model, (int)all->at[i].field), now, step,
                        walk->clock->time);
        if (!conclude(walk, i) && settled)
            walk->predicted[i] = now;
    }
    while (walk->first < walk->end && !isnan(walk->predicted[walk->first]))
        walk->first++;
    return STATUS_OK;
}

/* ---- The run ---- */

static Status walk_through(Walk *walk, Error *error)
{
    const Trial *trial = walk->trial;
    const Observations *all = trial->observations;
    Clock *clock = walk->clock;
    const int64_t check_every = walk->run->config->time.check_every;
    for (int64_t stride = 1;;) {
        const bool checks = clock->step % check_every == 0;
        if (checks)
            TRY(check(walk, error));
        TRY(take_samples(walk, checks, error));
        if (walk->first == all->count)
            break;
        const Progress progress = {clock->step, clock->time,
                                   clock->time / all->at[all->count - 1].time, 0, -1};
        if (trial->interrupted(trial->context, &progress))
            return FAIL(error, STATUS_STOPPED, "stopped");
        const double clear = walk->first < walk->end ? 1 : fmax(1, steps_until_sampling(walk));
        const int64_t steps =
            min64((int64_t)fmin(clear, (double)stride), check_every - clock->step % check_every);
        const double began = cpu_seconds();
        TRY(stepper_advance(&walk->run->stepper, clock, steps, clock->dt, error));
        clock_advance(clock, steps);
        stride = (int64_t)fmax(1, (double)steps * BEAT_SECONDS / (cpu_seconds() - began + 1e-6));
    }
    if (trial->chosen)
        trial->chosen->most_steps = max64(clock->step, trial->pacing->most_steps);
    ScanResults results;
    return verify(walk, &results, error);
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
    const JobOptions options = {.comm = MPI_COMM_NULL, .no_folder = true};
    Walk walk = {.trial = trial, .predicted = predicted};
    TRY(job_open(config, &options, &walk.run, error));
    walk.clock = &walk.run->working.clock;
    walk.node = allocate((size_t)all->count, sizeof *walk.node, error);
    const Status status = walk.node ? walk_through(&walk, error) : STATUS_FAILED;
    free(walk.node);
    job_close(walk.run);
    return status == STATUS_INTERRUPTED
               ? FAIL(error, STATUS_FAILED, "cells in memory have failed their checksum")
               : status;
}
