/* Chooses the time step, so that it is both stable and accurate. */
#pragma once

#include "src/engine/inspect.h"

/* The step to take from this check to the next, for a tolerance of `slack` times the deck's. With
 * `anew`, no step led to this state. Of the clock it sets only `shortened`. */
Status timestep_choose(Epoch *epoch, Clock *clock, const ScanResults *results, bool anew,
                       double slack, double *dt, Error *error);

/* Whether frames that a program feeds can call for a shorter step. If so, call the second function
 * between feeding and stepping, with the committed state checked out. */
bool timestep_depends_on_feeds(const Config *config);
Status timestep_allow_for_feeds(Epoch *epoch, RunState *state, Error *error);
