/* When checks, snapshots and checkpoints fall due, and when the run ends. All of it follows from
 * the deck and the clock, never from the time of day. */
#pragma once

#include "src/config/config.h"
#include "src/output/clock.h"

double clock_time_at(const Clock *clock, int64_t step);
void clock_advance(Clock *clock, int64_t steps);
void clock_set_dt(Clock *clock, double dt);

/* Whether `time` lies past the clock by more than rounding, so that a side step must reach it. */
bool clock_is_before(const Clock *clock, double time);

/* The last step that does not pass `time`. */
int64_t clock_step_before(const Clock *clock, double time);

/* Whether no whole step is left, and whether the deck's end lies behind the clock. */
bool schedule_is_over(const Config *config, const Clock *clock);
bool schedule_is_past(const Config *config, const Clock *clock);

/* Whether the run is over, and a pause at `step` leaves room for the side step to its end. */
bool schedule_ends_by(const Config *config, const Clock *clock, int64_t step);

/* The time at which a run that is over ends. */
double schedule_end_time(const Config *config, const Clock *clock);

/* Whether a snapshot or a spectrum is due at the clock's state or before its next step, and for
 * what time. */
bool schedule_snapshot(const Config *config, const Clock *clock, double *time);
bool schedule_spectrum(const Config *config, const Clock *clock, double *time);
bool schedule_checkpoint(const Config *config, const Clock *clock);

/* The next step at which there is anything to check, measure, publish or drill. */
int64_t schedule_next_stop(const Config *config, const Clock *clock);
