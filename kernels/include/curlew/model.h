/* Model interface 1, in single precision. New models are easier to write with <curlew/model2.h>.
 *
 * A model works on slots, each one f32 value per cell. The first slots are its fields, in order;
 * curlew_add_slot gives more. A time step is a list of stages. A stage is a kernel (see sweep.h)
 * or a global solve, whose numbered input and output ports are bound to slots. */
#ifndef CURLEW_MODEL_H
#define CURLEW_MODEL_H

#include <curlew/cell.h>
#include <curlew/sweep.h>

enum {
    CURLEW_MODEL_INTERFACE = 1,
    CURLEW_MAX_PARAMETERS = 32,
    CURLEW_MAX_FIELDS = CURLEW_WORDS,
    CURLEW_MAX_DIAGNOSTICS = 12,
    CURLEW_MAX_DERIVED = 4,
    CURLEW_MAX_SLOTS = 32,
    CURLEW_MAX_STAGES = 16
};

/* ---- The declaration. Each list ends at its first entry with no name. ---- */

typedef struct CurlewField {
    const char *name;
    CurlewWord word;
    const char *initial; /* the default expression; NULL if a deck may not set this field */
    const char *help;
} CurlewField;

/* A column of history.csv, or (with `reduction` unused) a derived field of the snapshots. */
typedef struct CurlewQuantity {
    const char *name;
    const char *help;
    CurlewReduction reduction;
} CurlewQuantity;

/* ---- What the deck chose. ---- */

typedef struct CurlewSetup {
    CurlewGrid grid;
    CurlewBoundary boundary[CURLEW_MAX_FIELDS][3][2]; /* [field][axis][low, high] */
    CurlewValue value[CURLEW_MAX_PARAMETERS];         /* in the order of declaration */
} CurlewSetup;

/* ---- The plan that a model makes of it. ---- */

typedef struct CurlewSlot {
    CurlewWord word; /* where it is committed; with no word it is lost between steps */
    int boundary;    /* the field whose boundary conditions fill its ghost cells, or -1 */
    int parameter;   /* the CURLEW_FIELD parameter that the engine loads into it, or -1 */
    bool gated;      /* what is loaded into it, from `initial` too, passes the gate */
    int shown;       /* for a field, the slot that snapshots and probes show; at first itself */
    /* Each value belongs to a high face of its cell, as a flux does. A stage that writes such a
     * slot also runs in the first ghost cells beyond the low walls, to give the flux there. */
    bool on_faces;
} CurlewSlot;

/* An output may be bound to the same slot as an input; the inputs keep their values from before
 * the stage as long as the kernel reads a port before it writes that slot. */
typedef struct CurlewStage {
    const CurlewKernel *kernel;
    const char *solver; /* instead of a kernel: the name of a global solve */
    int radius;
    uint32_t stencil; /* bit n: input port n is read at neighbours, up to `radius` away */
    int inputs, in[CURLEW_MAX_PORTS];
    int outputs, out[CURLEW_MAX_PORTS];
    double at; /* inputs that depend on t are loaded for this fraction of the step */
    float k[CURLEW_MAX_CONSTANTS];
} CurlewStage;

typedef struct CurlewStages {
    int count;
    CurlewStage stage[CURLEW_MAX_STAGES];
} CurlewStages;

typedef struct CurlewPlan {
    int slots;
    CurlewSlot slot[CURLEW_MAX_SLOTS];
    CurlewStages start; /* run once, on the initial fields */
    CurlewStages step;
    /* Run before a state is checked, measured, shown or committed. How often is not fixed, so
     * `step` must not read what these write, and running them twice must change nothing. */
    CurlewStages observe;
    /* Its output ports, which need no binding, are the terms of the diagnostics and then the
     * derived fields. It may read neighbours, as any stage may. */
    CurlewStage measure;
    /* A stage of `step` whose first `increments` outputs are input + dt * rate, port by port. The
     * engine watches it for increments that f32 would round away. */
    int increment_stage, increments;
    int check_every; /* default for time.check_every; at first 100 */
    int stop_on;     /* the run ends once this diagnostic is below `stop_below`; at first -1 */
    double stop_below;
    float gate_limit, gate_token;
    const char *warning; /* for the user, or NULL */
    bool overflowed;     /* too many slots or stages were asked for */
} CurlewPlan;

typedef struct CurlewModel {
    int interface; /* CURLEW_MODEL_INTERFACE */
    const char *name;
    const char *help;
    int min_dims, max_dims;
    const CurlewParameter *parameters;
    const CurlewField *fields;
    const CurlewQuantity *diagnostics;
    /* Fills in `plan`, whose field slots exist already. Returns NULL, or why the set-up is
     * refused, starting with the deck key at fault: "model.stream: ...". */
    const char *(*plan)(const CurlewSetup *setup, CurlewPlan *plan);
    /* The largest safe time step. magnitude[f] is the largest of field f, wall values included, and
     * magnitude[CURLEW_MAX_FIELDS + n] that of CURLEW_FIELD parameter n, if it has a slot. */
    double (*stable_dt)(const CurlewSetup *setup, const double *magnitude);
    const CurlewQuantity *derived; /* may be NULL */
    const char *vector[3];         /* fields that are the components of a velocity */
    bool walls; /* faces take free_slip and no_slip (the default), not neumann and dirichlet */
} CurlewModel;

static inline int curlew_add_slot(CurlewPlan *plan, CurlewWord word, int boundary)
{
    plan->overflowed |= plan->slots == CURLEW_MAX_SLOTS;
    const int index = plan->overflowed ? CURLEW_MAX_SLOTS - 1 : plan->slots++;
    const CurlewSlot slot = {word, boundary, -1, false, index, false};
    plan->slot[index] = slot;
    return index;
}

/* A slot that holds a CURLEW_FIELD parameter. */
static inline int curlew_add_input(CurlewPlan *plan, int parameter)
{
    const int index = curlew_add_slot(plan, CURLEW_NO_WORD, -1);
    plan->slot[index].parameter = parameter;
    return index;
}

static inline CurlewStage *curlew_add_stage(CurlewPlan *plan, CurlewStages *list,
                                            const CurlewStage *stage)
{
    plan->overflowed |= list->count == CURLEW_MAX_STAGES;
    CurlewStage *added = &list->stage[plan->overflowed ? CURLEW_MAX_STAGES - 1 : list->count++];
    *added = *stage;
    return added;
}

#endif
