/* The clock's arithmetic, and the steps at which checks, snapshots and checkpoints fall due. */
#include "src/engine/schedule.h"

#include <stdio.h>
#include <stdlib.h>

/* Times closer than this share of a step are the same time. */
static const double NEAR = 1e-6;

/* And so are times closer than this share of themselves, which tidy() may not tell apart. */
static const double TIDY = 1e-14;

/* To 15 digits, so that three steps of 0.1 reach 0.3. */
static double tidy(double time)
{
    char text[32];
    snprintf(text, sizeof text, "%.15g", time);
    return strtod(text, NULL);
}

double clock_time_at(const Clock *clock, int64_t step)
{
    return tidy(clock->dt_time + (double)(step - clock->dt_step) * clock->dt);
}

void clock_advance(Clock *clock, int64_t steps)
{
    clock->step += steps;
    clock->previous_dt = steps > 0 ? clock->dt : clock->previous_dt;
    clock->time = clock_time_at(clock, clock->step);
}

void clock_set_dt(Clock *clock, double dt)
{
    if (dt == clock->dt)
        return;
    clock->dt = dt;
    clock->dt_step = clock->step;
    clock->dt_time = clock->time;
}

bool clock_is_before(const Clock *clock, double time)
{
    return time > clock->time + NEAR * clock->dt;
}

int64_t clock_step_before(const Clock *clock, double time)
{
    const double steps = floor((time - clock->dt_time) / clock->dt + NEAR);
    return clock->dt_step + (int64_t)fmin(steps, 0x1p62);
}

static int64_t last_step(const Config *config, const Clock *clock)
{
    return config->time.steps >= 0 ? config->time.steps
                                   : clock_step_before(clock, config->time.end);
}

bool schedule_is_over(const Config *config, const Clock *clock)
{
    return clock->converged || clock->step >= last_step(config, clock);
}

bool schedule_is_past(const Config *config, const Clock *clock)
{
    return clock->step > last_step(config, clock);
}

double schedule_end_time(const Config *config, const Clock *clock)
{
    return clock->converged || config->time.steps >= 0 ? clock->time : config->time.end;
}

bool schedule_ends_by(const Config *config, const Clock *clock, int64_t step)
{
    return schedule_is_over(config, clock) &&
           (step > clock->step || !clock_is_before(clock, schedule_end_time(config, clock)));
}

/* Snapshots or spectra, and the time of the last that has been shown. */
typedef struct Timetable {
    Cadence cadence;
    double shown;
} Timetable;

static Timetable snapshots_of(const Config *config, const Clock *clock)
{
    return (Timetable){{config->output.every, config->output.interval}, clock->snapshot_time};
}

static Timetable spectra_of(const Config *config, const Clock *clock)
{
    return (Timetable){config->output.spectra.cadence,
                       clock->spectra > 0 ? clock->spectrum_time : -INFINITY};
}

/* The first multiple of the interval that has not been shown, and is not behind the clock. */
static double next_interval(Timetable table, const Clock *clock)
{
    const double interval = table.cadence.interval;
    const double near = fmax(NEAR * fmin(clock->dt, interval), TIDY * clock->time);
    const double after = fmax(table.shown + near, clock->time - near);
    return tidy((floor(after / interval) + 1) * interval);
}

static bool is_due(const Config *config, Timetable table, const Clock *clock, double *time)
{
    *time = clock->time;
    if (table.cadence.interval == 0)
        return (table.cadence.every > 0 ? clock->step % table.cadence.every : clock->step) == 0 &&
               table.shown < clock->time;
    *time = next_interval(table, clock);
    if (schedule_is_over(config, clock) &&
        *time > schedule_end_time(config, clock) + NEAR * clock->dt)
        return false;
    return clock_step_before(clock, *time) <= clock->step;
}

bool schedule_snapshot(const Config *config, const Clock *clock, double *time)
{
    *time = clock->time;
    return clock->snapshots == 0 || is_due(config, snapshots_of(config, clock), clock, time);
}

bool schedule_spectrum(const Config *config, const Clock *clock, double *time)
{
    return config->output.spectra.of.count > 0 &&
           is_due(config, spectra_of(config, clock), clock, time);
}

bool schedule_checkpoint(const Config *config, const Clock *clock)
{
    const int64_t every = config->checkpoint.every;
    return every > 0 && clock->step > 0 && clock->step % every == 0;
}

static int64_t next_multiple(int64_t step, int64_t every)
{
    return every > 0 ? (step / every + 1) * every : INT64_MAX;
}

static int64_t next_due(Timetable table, const Clock *clock)
{
    return table.cadence.interval > 0 ? clock_step_before(clock, next_interval(table, clock))
                                      : next_multiple(clock->step, table.cadence.every);
}

int64_t schedule_next_stop(const Config *config, const Clock *clock)
{
    const int64_t step = clock->step;
    int64_t stop = min64(last_step(config, clock), next_multiple(step, config->time.check_every));
    stop = min64(stop, next_multiple(step, config->output.history_every));
    stop = min64(stop, next_due(snapshots_of(config, clock), clock));
    stop = min64(stop, next_due(spectra_of(config, clock), clock));
    stop = min64(stop, next_multiple(step, config->checkpoint.every));
    for (const Drill *drill = config->drill; drill < config->drill + config->drills; drill++)
        if (drill->step > step)
            stop = min64(stop, drill->step);
    return max64(stop, step + 1);
}
