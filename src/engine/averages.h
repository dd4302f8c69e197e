/* The working sums of output.averages. A commit copies them into the shard, with the cells.
 *
 * A sample stands for the time from halfway after the sample before it to halfway to the next,
 * which is the trapezoidal rule. The next is expected `every` steps of the present length later. If
 * it comes at another time, its own weight makes up the difference. So a sample is added once, and
 * need not be kept. Means over axes do not depend on the decomposition. */
#pragma once

#include "src/engine/formulas.h"

typedef struct Averager {
    Stepper *stepper;
    Evaluator *formulas;
    const Layout *layout;
    double *sums; /* as a shard has them; NULL if the deck has no averages */
    /* The sum of their bits. A sample adds the change that it makes, so damage stays detectable. */
    uint64_t checksum;
    /* For means over axes: this shard's part of them, and then room for another's. */
    uint64_t *partial;
} Averager;

/* Local. Close it even after a failure. */
Status averages_open(Averager *averager, Stepper *stepper, Evaluator *formulas,
                     const Layout *layout, Error *error);
void averages_close(Averager *averager);

/* Local. Takes the sums of a committed shard, and returns whether they were intact. */
bool averages_check_out(Averager *averager, const Shard *shard);

/* Local. Whether only samples have changed the sums since then. */
bool averages_are_intact(const Averager *averager);

/* The first step after the clock's at which a sample may be due. */
int64_t averages_next_stop(const Config *config, const Clock *clock);

/* Collective. Samples the working state if that is due. Call it once, just before stepping on. */
Status averages_sample(Averager *averager, Clock *clock, Error *error);

/* The same for the last states of a run, which ends at the time `end`, on the schedule or not. */
Status averages_sample_last(Averager *averager, Clock *clock, double end, Error *error);
