/* Takes time steps on one shard. It runs the plan's stages in order: kernels in time blocks, each
 * overlapped with its halo exchange, and between them global solves and the loading of inputs. */
#pragma once

#include "mpi/comm/halo.h"
#include "src/engine/cost.h"
#include "src/engine/inputs.h"
#include "src/engine/sources.h"
#include "src/engine/timers.h"
#include "src/output/clock.h"
#include "src/solvers/solver.h"

/* How the stepper calls back to the rest of a run. Neither function may be NULL. */
typedef struct Hooks {
    void (*fault)(void *context, DrillPhase phase); /* in the midst of an operation, for drills */
    void (*progress)(void *context);                /* often, on the main thread */
    void *context;
} Hooks;

/* When a shard first had bad values. A global solve spreads them to all shards, so the shard that
 * caused them can only be found by looking before each solve. */
typedef struct Onset {
    int64_t clean_solves; /* that went before, since the arrays were last known to be good */
    int64_t bad_values;   /* on this shard; 0 if there have been none */
} Onset;

/* The largest share of its source that a singular solve has had to leave out. */
typedef struct Imbalance {
    double share;
    int slot; /* of its unknown */
} Imbalance;

/* It must not move once created. */
typedef struct Stepper {
    const Config *config;
    Team *team;
    Hooks hooks;
    SolverContext solver_context;
    Timers *timers;
    FieldArrays arrays;
    Tiler tiler;
    Backend backend; /* the only way to the values in the arrays */
    Halo halo;
    Inputs inputs;
    Sources sources;
    PointSampler *sampler; /* NULL until receivers.c makes it */
    const SolverMethod *method;
    void *solver;
    Onset onset;
    Imbalance imbalance;
    const char *stray; /* a kernel that has used a port which its trace did not, or NULL */
    bool in_trial;     /* its steps only measure the error, and will be undone */
    bool solves_on_device;
    Error why_cpu; /* why parallel.device: auto found no GPU to take, in a build that could */
    /* An input that could not be read, or a failed device. Stepping goes on regardless, since the
     * other shards wait for this one's halos; the caller shares this with them at its next stop. */
    Error failure;
} Stepper;

/* The kernels that the deck asks for, or the best. */
Status stepper_isa(const Config *config, CurlewIsa *isa, Error *error);

/* Collective. What the pointers point to must outlive it. Destroy it even after a failure. */
Status stepper_create(Stepper *stepper, const Config *config, Team *team,
                      const Decomposition *decomposition, Timers *timers, Hooks hooks,
                      Error *error);
void stepper_destroy(Stepper *stepper);

/* Local. The epoch has been interrupted: lets go of whatever waits for other ranks. */
void stepper_abandon(Stepper *stepper);

/* Local. Fills the arrays from the cells, and returns whether those were intact. */
bool stepper_check_out(Stepper *stepper, const Shard *shard);

/* Collective. Gives all shards one `failure`, if any has one, and a cause rather than its effect.
 */
Status stepper_share_failure(Stepper *stepper, Error *error);

/* Collective if there is a device. Fails unless all that has been read from every device is good.
 */
Status stepper_agree_on_devices(Stepper *stepper, Error *error);

/* Local. A failed device ends a protected job's epoch; in any other it goes into `failure`. */
Status stepper_check_device(Stepper *stepper, Error *error);

/* These are collective, and leave the clock alone. They run the plan's start stages, its steps, and
 * the stages that bring derived slots up to date for reading. */
Status stepper_start(Stepper *stepper, const Clock *clock, Error *error);
Status stepper_advance(Stepper *stepper, const Clock *clock, int64_t steps, double dt,
                       Error *error);
Status stepper_observe(Stepper *stepper, const Clock *clock, Error *error);

/* The last of those, for a caller that exchanges the halos that it reads. */
Status stepper_observe_cells(Stepper *stepper, const Clock *clock, Error *error);

/* With the sampler: take steps of the clock's length that each start with its stage, or
 * run that stage alone. */
Status stepper_advance_sampling(Stepper *stepper, const Clock *clock, int64_t steps, Error *error);
Status stepper_sample(Stepper *stepper, const Clock *clock, Error *error);

/* Collective. For reading beyond the shard outside a step. */
Status stepper_exchange_halos(Stepper *stepper, Slots slots, int depth, Error *error);
