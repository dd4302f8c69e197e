/* Gives the passes of a time block their signals and their boundary values.
 *
 * A signal has the time of its stage. Ghost cells are filled when their mirrors are written, so
 * they have the time to which those values belong: that of the next stage of the step that reads
 * them at neighbours, or else the end of the step. Outside a step, everything has the clock's time.
 *
 * A value that is not finite sets `failure`, unless that has been set. */
#pragma once

#include "src/engine/inputs.h"
#include "src/output/clock.h"

/* The stages that are being run: rounds of `list`, from the clock on. */
typedef struct Rounds {
    const Stages *list;
    const Clock *clock;
    double dt;
    bool steps; /* each round is a step */
} Rounds;

/* Before the first round. It also fills the ghosts that depend on t. */
void varying_begin(Inputs *inputs, const Rounds *rounds, Error *failure);

/* For a block that starts `at` stages after the clock. */
void varying_prepare(Inputs *inputs, const Rounds *rounds, int64_t at, TimeBlock *time_block,
                     Error *failure);

/* The same for a solve, whose conditions are then those of the arrays. Gives its constants. */
const void *varying_prepare_solve(Inputs *inputs, const Rounds *rounds, int64_t at, Error *failure);
