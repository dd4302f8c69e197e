/* The plan: the slots and stages that make up a time step. The first slots are the model's fields,
 * in order. A stage is a kernel or a global solve, whose numbered ports are bound to slots. */
#pragma once

#include "kernels/plan/cells.h"
#include "kernels/plan/slots.h"
#include "kernels/plan/solve.h"

enum { MAX_STAGES = 256, MAX_PORTS = 512, MAX_BINDINGS = 16384, MAX_CONSTANTS = 128 };

typedef struct Slot {
    const char *name; /* NULL in interface 1 */
    bool stored;      /* it is committed; otherwise it is lost between steps */
    bool is_carry;    /* it holds what rounding took from the field `name` */
    bool is_guess;    /* or where the next solve for `name` starts. Either may start again from 0 */
    bool is_optional; /* so may this */
    CurlewWord word;  /* where it is committed, if the model has PinnCell32 */
    int boundary;     /* the field whose boundary conditions fill its ghost cells, or -1 */
    int parameter;    /* the CURLEW_FIELD parameter that the engine loads into it, or -1 */
    int shown;        /* for a field, the slot that snapshots and probes show */
    bool gated;       /* what is loaded into it, from `initial` too, passes the gate */
    /* Along these axes each value belongs to the high face of its cell. A stage that writes it also
     * runs in the first ghost cells beyond the low walls, to give the value on the wall. */
    AxisSet staggered;
    /* A field and the temporary that holds its previous values are twins. Each is the other's back
     * buffer, and a stage that writes the field swaps them. Without a twin, this is the slot
     * itself. */
    int twin;
} Slot;

typedef struct Binding {
    short port, slot;
    short reach; /* of an input: how far away it is read */
} Binding;

/* An output may be bound to the same slot as an input, which keeps its values from before. */
typedef struct Stage {
    const char *name;
    const CurlewKernel2 *kernel; /* one of these three is set, except in a plan's missing measure */
    const struct CurlewKernel *kernel1;
    const char *solver;
    const Solve *solve;  /* what the elliptic solver is to solve */
    double of_dt;        /* as in CurlewSolve */
    bool is_mean;        /* it has no solve, but takes the mean of its one input */
    short face, k_index; /* as in CurlewMean */
    int inputs, outputs;
    Binding *in, *out; /* by rising port */
    double at;         /* its time, as a fraction of the step */
    double weight[2];  /* of an integrator; or first a kernel's substep */
    float k[24];       /* the constants of interface 1 */
    /* For point sources: a number that the stages of one integration share, or else 0. Each
     * adds weight[1] dt rate to the fields that it puts, and dt rate to their sums. */
    int integration;
    /* plan_finish sets these, but leaves a radius that is larger. */
    int radius;
    Slots reads, reads_nearby, writes;
    Slots swaps;       /* with their back buffers, to which it writes */
    AxisSet staggered; /* of any output */
} Stage;

typedef struct Stages {
    int count;
    Stage stage[MAX_STAGES];
    Slots reads, writes;
} Stages;

/* It must not move once made. */
typedef struct Plan {
    const Model *model;
    int slots, ports;
    Slot slot[MAX_SLOTS];
    Stages start; /* run once, on the initial fields */
    Stages step;
    /* Run before a state is checked, measured, shown or committed. How often is not fixed. */
    Stages observe;
    Stage measure; /* its output ports, which are not bound, are the terms of the quantities */
    /* A stage of `step` in which each of these output ports is the slot + dt * rate. The engine
     * watches them for increments that rounding would lose. */
    int increment_stage, increments;
    Binding increment[MAX_FIELDS];
    bool rk4;      /* it integrates with that method, whose first stage adds only half as much */
    bool implicit; /* it integrates with CURLEW_IMEX */
    int order;     /* of its differences in space; 0 if that is unknown */
    bool captures_shocks, has_sawtooth, switches, nonlinear, accurate; /* as in CurlewPlan2 */
    bool has_means;
    int check_every; /* default for time.check_every */
    int stop_on;     /* the run ends once this diagnostic is below `stop_below`; or -1 */
    double stop_below;
    float gate_limit, gate_token;
    const char *warning; /* for the user, or NULL */
    union {
        float narrow[CURLEW_AT_K + MAX_CONSTANTS];
        double wide[CURLEW_AT_K + MAX_CONSTANTS];
    } constants; /* of interface 2 */
    int constant_count;
    int solves; /* that differ */
    Solve solve[MAX_SOLVES];

    /* plan_finish sets these, but leaves more ghosts where it finds them. */
    int radius;          /* the depth of the ghost cells, and the least of the halos */
    Slots ghosted;       /* the slots that have ghost cells */
    Slots reads, writes; /* of all stages */
    Slots in_use, double_buffered, twins, gated; /* no twin counts as double-buffered */
    const char *solver;                          /* that the stages name, or NULL */
    CellLayout cells, whole_cells;

    /* What the deck's output has added to the above, which must not sway the time step. */
    Slots ghosted_for_output;
    bool radius_for_output; /* it would be 0 */

    int bindings;
    Binding binding[MAX_BINDINGS];
} Plan;

/* The bytes of one value in a field array. */
static inline size_t plan_real_bytes(const Plan *plan)
{
    return plan->model->wide ? sizeof(double) : sizeof(float);
}

/* The sum of CURLEW_MARK over a stage's output ports. */
unsigned stage_output_marks(const Plan *plan, const Stage *stage);

/* The slot of cell_status, or -1. */
int plan_status_slot(const Plan *plan);

/* The fields that lie on faces. */
Slots plan_staggered_fields(const Plan *plan);

/* The fewest cells that a shard may have along an axis. A halo that reached through a whole shard
 * would hold a staggered field's value on the far wall, without its boundary condition. */
static inline int plan_least_thickness(const Plan *plan, int halo_depth)
{
    return halo_depth + slots_any(plan_staggered_fields(plan));
}

/* How many stages from position `at` on, going round the list, come before the next that is global:
 * a solve or a mean. No time block may be longer. With none, it is ENDLESS_STAGES. */
#define ENDLESS_STAGES ((int64_t)1 << 40)
int64_t plan_kernels_ahead(const Plan *plan, const Stages *list, int64_t at);

/* The slots that a list reads before it writes them. `seen` has what each stage reads, or is NULL
 * for what it binds. */
Slots stages_read_first(const Stages *list, const Slots *seen);

/* ---- For the code that makes plans ---- */

/* Copies bindings into the plan. False if there is no room. */
bool plan_bind(Plan *plan, Binding **to, const Binding *from, int count);

/* Works out all that follows from the slots and the bindings. Call it again if they change. */
Status plan_finish(Plan *plan, const Setup *setup, Error *error);
