/* Runs a plan's stages on one shard's planes: frames, halos, tiles and solves, in their order. */
#ifndef CURLEW_STEPPER_H
#define CURLEW_STEPPER_H

#include "mpi/comm/halo.h"
#include "src/engine/inputs.h"
#include "src/output/clock.h"
#include "src/output/record.h"
#include "src/solvers/solver.h"

/* What a rank has done, over all epochs. */
typedef struct Timers {
    double seconds[ACTIVITIES];
    double cell_updates;
    int64_t solves, solver_iterations;
} Timers;

/* Where bad values were first seen. A solve spreads them to all shards, so it is looked for before
 * each one; only there does the first shard to have them stand out. */
typedef struct Onset {
    int64_t clean_solves; /* that went before, since the planes were last known to be good */
    int64_t bad_values;   /* on this shard; 0 if there have been none */
} Onset;

/* It must not move once created. */
typedef struct Stepper {
    SolverContext context;              /* `fault_hook` is also called while halos are in flight */
    void (*on_progress)(void *context); /* called often, on the main thread; may be NULL */
    Timers *timers;
    FieldArrays arrays;
    Tiler tiler;
    Backend backend; /* the only way to the values in the planes */
    Halo halo;
    Inputs inputs;
    const SolverMethod *method;
    void *solver;
    Onset onset;
    bool in_trial; /* its steps only measure the error, and will be undone */
    bool solves_on_device;
    bool gave_up_device; /* set for the last heartbeat of an epoch in which the device failed */
    Error why_cpu;       /* why parallel.device: auto found no GPU to take, in a build that could */
    /* An input that could not be read, or a failed device. Stepping goes on regardless, since the
     * other shards wait for this one's halos; the caller shares this with them at its next stop. */
    Error failure;
} Stepper;

/* The kernels that the deck asks for, or the best. */
Status stepper_isa(const Config *config, CurlewIsa *isa, Error *error);

/* Collective. Fill in the first three members before, and destroy it even after a failure. */
Status stepper_create(Stepper *stepper, int halo_depth, Error *error);
void stepper_destroy(Stepper *stepper);

/* Local. The epoch has been interrupted: lets go of whatever waits for other ranks. Returns whether
 * this rank's device has failed. */
bool stepper_abandon(Stepper *stepper);

/* Local. Fills the planes from the cells, and returns whether those were intact. */
bool stepper_check_out(Stepper *stepper, const Shard *shard);

/* Collective. Gives all shards one `failure`, if any has one, and a cause rather than its effect.
 */
Status stepper_share_failure(Stepper *stepper, Error *error);

/* Collective if there is a device. Whether all that has been read from the devices is good. */
Status stepper_vouch(Stepper *stepper, Error *error);

/* Local. A failed device ends a protected job's epoch; in any other it goes into `failure`. */
Status stepper_check_device(Stepper *stepper, Error *error);

/* These are collective, and leave the clock alone. */
Status stepper_start(Stepper *stepper, const Clock *clock, Error *error);
Status stepper_advance(Stepper *stepper, const Clock *clock, int64_t steps, double dt,
                       Error *error);
Status stepper_observe(Stepper *stepper, const Clock *clock, Error *error);

#endif
