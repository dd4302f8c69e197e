/* A forward run for an optimiser: one process steps a deck, with time steps of the caller's choice.
 * There are no commits, replays or output. */
#pragma once

#include "kernels/backend.h"
#include "src/config/config.h"
#include "src/output/clock.h"

typedef struct Forward Forward;

/* `config` must outlive it. After a failure there is nothing to close. */
Status forward_open(const Config *config, Forward **forward, Error *error);
void forward_close(Forward *forward);

/* This stays valid, and follows the run. */
const Clock *forward_clock(const Forward *forward);
void forward_set_dt(Forward *forward, double dt);
Status forward_advance(Forward *forward, int64_t steps, Error *error);

/* Either brings the fields up to date for reading. The second returns STATUS_UNSTABLE if one has a
 * bad value. */
Status forward_observe(Forward *forward, Error *error);
Status forward_verify(Forward *forward, Error *error);
Backend *forward_fields(Forward *forward);

/* As in formulas.h, once the fields are up to date. */
Status forward_prepare_derived(Forward *forward, Error *error);
void forward_show(Forward *forward, int field, Box run, void *values);

/* For the state that was last verified: the model's stable step; the automatic step, for `slack`
 * times the deck's tolerance; and whether the model's stopping test is met. */
double forward_stable_dt(const Forward *forward);
Status forward_choose_dt(Forward *forward, double slack, double *dt, Error *error);
Status forward_is_settled(Forward *forward, bool *settled, Error *error);
