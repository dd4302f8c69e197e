/* The deck's point sources on one rank: their signals, tabulated for each time block. Every rank
 * evaluates all of them, so none has to be told of a failure or of their size. */
#pragma once

#include "io/expr/expr.h"
#include "kernels/stencil/injection.h"
#include "src/config/config.h"
#include "src/output/clock.h"

typedef struct Sources {
    const Config *config;
    Injection *injection; /* NULL if there are no sources */
    Expr **signal;
    double *impulse; /* [pass][source] */
    double size;     /* about the most that they can have added to a cell; the caller clears it */
} Sources;

/* Close it even after a failure. */
Status sources_open(Sources *sources, const Config *config, const FieldArrays *arrays,
                    Error *error);
void sources_close(Sources *sources);

/* For a time block whose times are set. `step` is the first of the step's stages, in the list that
 * the block is made from. A signal that is not finite counts as 0, and sets `failure` if that is
 * clear. */
void sources_tabulate(Sources *sources, TimeBlock *time_block, const Stage *step, double dt,
                      Error *failure);

/* Raises the automatic time.limit above all that the last steps' sources can explain. */
void sources_raise_limit(const Sources *sources, Clock *clock);
