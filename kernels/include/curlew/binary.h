/* Model interface 2 as Curlew and a compiled model see each other. Include <curlew/model2.h>.
 *
 * Nothing here depends on the precision, and no structure holds a list, so limits can rise. New
 * members go at the end of the structures that Curlew fills in. */
#ifndef CURLEW_BINARY_H
#define CURLEW_BINARY_H

#include <curlew/common.h>

/* With model.subnormals: flush, a smaller result becomes 0. The margins keep the differences of
 * stored values, and in double their cubes too, clear of the subnormal range. */
#define CURLEW_TINY_SINGLE 1e-31F
#define CURLEW_TINY_DOUBLE 1e-100

/* ---- Kernels ---- */

/* A kernel's constants are one array of reals: by axis h, 1/h, 1/h^2 and the first cell's centre;
 * the value of each parameter; and then the plan's own. */
enum {
    CURLEW_AT_SPACING = 0,
    CURLEW_AT_INVERSE = 3,
    CURLEW_AT_INVERSE_SQUARE = 6,
    CURLEW_AT_CENTRE = 9,
    CURLEW_AT_PARAMETERS = 12,
    CURLEW_AT_K = CURLEW_AT_PARAMETERS + 64
};

/* A kernel reaches each array through a numbered port. For a model that lists n fields and
 * temporaries, those are the first n. An integrator's three roles follow, and then the inputs. */
typedef enum CurlewRole { CURLEW_START_VALUE, CURLEW_SUM, CURLEW_CARRY, CURLEW_ROLES } CurlewRole;
#define CURLEW_ROLE_PORT(n, role, field) ((n) + (role) * ((n) < 64 ? (n) : 64) + (field))
#define CURLEW_INPUT_PORT(n, parameter) CURLEW_ROLE_PORT(n, CURLEW_ROLES, parameter)

/* The cells along a stretched axis are described by a table of reals, with a row for each of these
 * and a column for each cell. A distance is from the cell's centre to the next, and a span from the
 * one before to the next. */
typedef enum CurlewMetric {
    CURLEW_CENTRE,
    CURLEW_HIGH_FACE,
    CURLEW_WIDTH,
    CURLEW_INVERSE_WIDTH,
    CURLEW_INVERSE_DISTANCE,
    CURLEW_INVERSE_SPAN,
    CURLEW_METRICS
} CurlewMetric;
enum { CURLEW_METRIC_REACH = 2 * CURLEW_MAX_RADIUS }; /* how far away a cell may ask for them */

/* One call's work: n[0] x n[1] x n[2] cells. Every port points at the first of them. */
typedef struct CurlewBlock2 {
    const void *const *in;
    void *const *out;
    ptrdiff_t n[3], stride[3];
    int first[3];  /* the global index of that cell, which may be beyond a periodic face */
    int period[3]; /* the cells along a periodic axis, else 0 */
    double dt, time, weight[2];
    bool flushes;
    /* What the trace found: by input port, 1 + how far it is read, or 0; and the sum of
     * CURLEW_MARK over the outputs. A kernel that does anything else sets *stray to its name. */
    const short *reach;
    unsigned outputs;
    const char **stray;
    double leap[3];    /* what a leapfrog step takes of u, of its previous value and of u_tt */
    const char *ahead; /* beside the first cell: memory that is worth fetching meanwhile */
    bool stretched;    /* the last axis is */
    ptrdiff_t metric_stride; /* from one row of that table to the next */
} CurlewBlock2;
#define CURLEW_MARK(port) ((unsigned)((port) + 1) * (unsigned)((port) + 1))

/* `metric` points at the first cell's column of the table, if the grid is stretched. */
typedef void CurlewLoop(const CurlewBlock2 *block, const void *constants, const void *metric);

/* Uses that the trace checks: of an axis, of a parameter, of a field with its previous values, of
 * one that is given a rate, and of a neighbour's metric. */
typedef enum CurlewClaim {
    CURLEW_IS_AXIS,
    CURLEW_IS_NEAR,
    CURLEW_IS_PARAMETER,
    CURLEW_IS_PREVIOUS,
    CURLEW_HAS_RATE
} CurlewClaim;

/* Curlew finds out what a kernel reads and writes by running it on one cell with these. */
typedef struct CurlewTrace {
    double (*read)(struct CurlewTrace *trace, int port, int dx, int dy, int dz);
    void (*write)(struct CurlewTrace *trace, int port);
    void (*claim)(struct CurlewTrace *trace, CurlewClaim claim, int index, int of);
} CurlewTrace;

typedef struct CurlewKernel2 {
    const char *name;
    bool measures; /* its output ports are quantities */
    /* True if it is certain that every cell reads and writes as this one did. */
    bool (*trace)(const CurlewBlock2 *block, const void *constants, int dims, CurlewTrace *trace);
    CurlewLoop *loop[CURLEW_ISAS][3]; /* [instruction set][dims - 1]; NULL if not built */
    const CurlewImage *image;         /* likewise */
} CurlewKernel2;

/* The same rates in each form of update that point.h describes. NULL if not built. */
typedef struct CurlewRates {
    const CurlewKernel2 *euler, *blended, *summed, *compensated, *rk4, *imex;
} CurlewRates;

/* ---- The declaration ---- */

typedef struct CurlewField2 {
    const char *name;
    const char *initial; /* the default expression; NULL if the model computes this field */
    const char *help;
    const char *staggered; /* "x", "yz"...: along these axes, values lie on the cells' high faces */
    bool temporary;        /* no deck sets it and no output shows it. These come last */
    /* Makes it a temporary that holds the field of this name as it was a step ago. */
    const char *previous;
    /* The factor of the time derivative in its equation, by which point sources are divided: an
     * expression in x, y, z and constants. NULL stands for 1, and "" refuses sources. */
    const char *capacity;
    /* Makes it a temporary that output shows in place of the field of this name, which the model
     * keeps in another form. A kernel for CURLEW_BEFORE_OUTPUT puts it. */
    const char *shows;
    bool optional; /* a restart from a checkpoint that lacks it gives it 0 */
} CurlewField2;

/* A column of history.csv, or a derived field of the snapshots. */
typedef struct CurlewQuantity2 {
    const char *name;
    const char *help;
    int reduction; /* a CurlewReduction, or CURLEW_DERIVED */
    bool hidden;   /* a diagnostic that is for the model's own use, and is no column */
} CurlewQuantity2;
enum { CURLEW_DERIVED = -1 };

typedef struct CurlewSetup2 {
    CurlewGrid grid;
    const CurlewBoundary (*boundary)[3][2]; /* [field][axis][low, high] */
    const CurlewValue *value;               /* by parameter */
    /* Of the cells along the last axis if that is stretched, and else NULL. The grid's spacing
     * there is the mean width for `plan`, and the least for `stable_dt`. */
    const double *edges;
} CurlewSetup2;

/* The state at a check, from which the time step is chosen. */
typedef struct CurlewState {
    const double *largest;    /* magnitude, by field or CURLEW_INPUT; wall values count */
    const double *diagnostic; /* by quantity */
    /* Only typed equations are asked what the step would be if their stiff terms were implicit. */
    bool without_stiff_terms;
} CurlewState;

typedef enum CurlewWhen {
    CURLEW_AT_START,
    CURLEW_IN_STEP,
    CURLEW_BEFORE_RATES,
    CURLEW_BEFORE_OUTPUT
} CurlewWhen;

/* A number or, if it `varies`, that number times a field, a temporary or a CURLEW_INPUT. Here that
 * may be any parameter, also a CURLEW_NUMBER or a CURLEW_SIGNAL. */
typedef struct CurlewFactor {
    double number;
    bool varies;
    int of;
} CurlewFactor;

enum { CURLEW_MAX_DEGREE = 4 };

/* A linear equation for u over the whole grid, with L u = div(k grad u) to second order:
 *
 *     a u + lap[0] L u + lap[1] L L u + ... = source
 *
 * u has the deck's conditions on the walls; a temporary has no gradient there. L u, L L u and so on
 * have the same kind of condition, with the value 0. Members that are left out are 0.
 *
 * A staggered u keeps the values that lie on the walls. Its equation has only numbers for factors,
 * and no higher power of L, and its source is taken to lie where u does. */
typedef struct CurlewSolve {
    int unknown; /* a field or a temporary */
    CurlewFactor source, a;
    CurlewFactor lap[CURLEW_MAX_DEGREE]; /* the same in all cells */
    /* By axis, at the centres, and of one sign; a face takes the harmonic mean. If none is given,
     * all are 1. */
    CurlewFactor k[3];
    CurlewFactor capacity; /* for curlew_add_implicit; if it is not given, 1 */

    /* Cells where this level set is above 0 are left out. It is an input that does not depend on t.
     * On its edge, with n pointing into it, u = solid_value if solid_is_fixed, and else
     * du/dn = solid_value - solid_h u. Both are read in the cell outside. Inside, u becomes the
     * fixed value or else 0, unless it is its own source or has implicit terms, and so stays. */
    CurlewFactor solid, solid_value, solid_h;
    bool solid_is_fixed;

    double of_dt; /* unless it is 0, every term with L is multiplied by this share of the step */
    bool is_balanced; /* a singular problem's source is known to balance, and is not checked */

    /* A bit for each face, 2 axis + side. A temporary is 0 on these. A staggered field is solved
     * for on them too, if they are on the high side of an axis that has no k. */
    unsigned open_faces;
} CurlewSolve;

/* The mean of a field or a temporary, over the grid or over one wall. Across a wall, that is of the
 * values on it if they are staggered so, and else of the cells next to it. */
typedef struct CurlewMean {
    int of;
    int face; /* 2 axis + side, or CURLEW_EVERYWHERE */
    int k;    /* it becomes p.k[k] for the kernels that follow, within this step or list */
} CurlewMean;
enum { CURLEW_EVERYWHERE = -1 };

/* What a model fills in, with the functions of model2.h. */
typedef struct CurlewPlan2 CurlewPlan2;
struct CurlewPlan2 {
    double *k;       /* constants, which kernels get as p.k */
    int check_every; /* default for time.check_every; at first 100 */
    int stop_on;     /* the run ends once this quantity is below `stop_below`; at first -1 */
    double stop_below;
    const char *warning; /* for the user, or NULL */
    void (*add_stage)(CurlewPlan2 *plan, CurlewWhen when, const CurlewKernel2 *kernel, double at,
                      int substep);
    void (*add_solve)(CurlewPlan2 *plan, CurlewWhen when, const CurlewSolve *solve, double at);
    void (*add_implicit)(CurlewPlan2 *plan, const CurlewSolve *terms);
    void (*integrate)(CurlewPlan2 *plan, const CurlewRates *rates, CurlewIntegrator integrator,
                      bool compensated);
    void (*stream)(CurlewPlan2 *plan, int field, int parameter);
    void (*gate)(CurlewPlan2 *plan, int field, double limit, double token);
    int order;            /* in space, at which sources and receivers interpolate; at first 2 */
    bool captures_shocks; /* so an error at a jump is the grid's, and no reason for shorter steps */
    bool has_sawtooth; /* central differences carry a wave of two cells, which sources leave out */
    bool switches;     /* it is nonlinear, with rates that change sharply, as at a threshold */
    bool nonlinear;    /* the stable step of one state tells little of the states that follow */
    bool settles;      /* it runs to a steady state, so increments that die away need no warning */
    bool accurate;     /* its stable step is, so only time.tolerance calls for trial steps */
    void (*add_mean)(CurlewPlan2 *plan, CurlewWhen when, const CurlewMean *mean, double at);
};

/* CURLEW_MODEL sets the first seven members. */
typedef struct CurlewModel2 {
    int interface, real_bytes;
    const char *name;
    const CurlewField2 *fields;
    int field_count;
    size_t (*list_bytes)(bool of_quantities); /* or of parameters; SIZE_MAX if that is unknown */
    bool stretches;                           /* CURLEW_STRETCHES is defined */
    const char *help;
    int min_dims, max_dims;
    const CurlewParameter *parameters; /* these two lists end with {NULL}, and may be NULL */
    const CurlewQuantity2 *quantities;
    const CurlewKernel2 *measure; /* puts each cell's term of every quantity */
    /* Returns NULL, or why the set-up is refused, starting with the deck key at fault. */
    const char *(*plan)(const CurlewSetup2 *setup, CurlewPlan2 *plan);
    double (*stable_dt)(const CurlewSetup2 *setup, const CurlewState *state);
    const char *vector[3]; /* fields that are the components of a velocity */
    /* Faces take free_slip and no_slip (the default), not neumann and dirichlet. Curlew fills no
     * ghost cells at such walls. */
    bool walls;
    /* May be NULL. At each check, it gives NULL or a doubt about the results, of which the user is
     * warned once. If it sets `*is_wrong`, the run ends with that message instead. */
    const char *(*doubt)(const CurlewSetup2 *setup, const CurlewState *state, bool *is_wrong);
} CurlewModel2;

#endif
