/* Point sources on one shard. Straight after a kernel, and before its ghosts are filled, the cells
 * around each source get what the kernel would have added had the source been part of its rate.
 * Cells of the halo that a pass repeats get the same as their originals. */
#pragma once

#include "kernels/stencil/nudge.h"
#include "kernels/stencil/points.h"
#include "kernels/stencil/time_block.h"

/* How one stage takes in the sources of one field. */
typedef struct Intake {
    const PointSet *cells; /* with weights that are per volume; NULL at the end of a list */
    int field;
    int slot, sum, carry; /* outputs of the stage; the last two may be -1 */
    double share;         /* of an impulse, for the slot; the sum gets all of it */
    double at;            /* the time of the signal, as a fraction of the step */
    bool leaps;           /* an impulse is the signal times leap[2], and not times dt */
} Intake;

typedef struct Injection {
    PointSet cells[MAX_FIELDS];
    Intake intake[MAX_STAGES][MAX_FIELDS + 1]; /* a list for each stage of the step */
} Injection;

/* Why a field cannot have a source, to follow its name in a message; or NULL. */
const char *injection_obstacle(const Plan *plan, int field);

/* Whether a field's signals count at the middle of a step or of a leap, and not at an integrator's
 * stages. */
bool injection_is_centred(const Plan *plan, int field);

/* Starts from zeros, and must not move. Destroy it even after a failure. */
Status injection_create(Injection *injection, const FieldArrays *arrays, const Site *sites,
                        int count, Error *error);
void injection_destroy(Injection *injection);

/* Calls `apply` for each addition that a pass makes in `box`. No two are to the same value. */
void injection_visit(const FieldArrays *arrays, const Pass *pass, Box box,
                     void (*apply)(void *context, Nudge nudge), void *context);

/* Makes those additions in the host's arrays. */
void injection_apply(const FieldArrays *arrays, const Pass *pass, Box box);

/* What nudge_apply takes as `least`. */
static inline double injection_least(const FieldArrays *arrays)
{
    return arrays->setup->flushes ? real_tiny(arrays->wide) : 0;
}
