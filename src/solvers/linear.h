/* The linear problem that a global solve comes down to, and the interface of its two methods:
 *
 *     (absorption + c[0] + c[1] A + ... + c[degree] A^degree) u = f,      A u = -div(k grad u)
 *
 * A is the finite-volume operator of second order, with the value 0 in every boundary condition;
 * the caller has moved other values into f. All arithmetic is in double precision.
 *
 * The problem is singular in a connected region that has no absorption, no c[0] and no boundary
 * that lets anything out. There the mean of f is removed and u gets the mean 0, both by volume.
 *
 * The bits of u depend on the data alone: not on the workers, the decomposition, the threads or
 * earlier solves. Data that are not finite give a u that is not, and no error. */
#pragma once

#include "mpi/comm/layout.h"
#include "mpi/comm/transpose.h"

enum { MAX_DEGREE = 4 };

/* Where the values of a line lie. One that is on a wall is 0, and so is the one on the other wall,
 * which has no cell. Only an axis with even spacing may have LOW_FACES. */
typedef enum Placing { CENTRES, HIGH_FACES, LOW_FACES } Placing;

typedef struct LinearAxis {
    Placing placing;
    double spacing;      /* if it is even */
    const double *edges; /* of the cells along a stretched axis, and else NULL */
    double k;            /* 0 or more. With 0, nothing passes along this axis */
    double h[2];         /* du/dn = -h u on the walls: 0 for Neumann and INFINITY for Dirichlet */
} LinearAxis;

/* Memory that the solvers of one stepper share, since only one solves at a time. A solver makes it
 * as large as it needs in `create`, and finds it moved or overwritten at each solve. */
typedef struct Workspace {
    void *memory; /* from pages_allocate */
    size_t bytes;
} Workspace;

/* What it points at outlives the solver. */
typedef struct LinearProblem {
    Team *team;
    const Layout *layout;
    LinearAxis axis[3];
    int degree;
    int threads;
    Workspace *workspace;
    double tolerance;    /* of the iterative method, relative */
    const char *options; /* for PETSc; may be NULL */
    const char *name;    /* of the unknown, for messages */
    /* Called once in each solve, for drills: with messages in flight, if any are sent. */
    void (*fault_hook)(void *context);
    void *context;
} LinearProblem;

/* ---- What only the iterative method takes ---- */

enum { NO_BODY = -1 };

/* A face through which a cell meets the value 0, or a body. A body is a perfect conductor, with one
 * unknown value. The flow through the face is the difference of the values over 1/inner + 1/film.
 */
typedef struct Contact {
    int64_t cell[3]; /* on this shard */
    int axis;        /* across the face */
    int from;        /* NO_BODY, or a body that stands in the place of the cell */
    int to;          /* NO_BODY for the value 0 */
    double inner;    /* k area / distance, from the centre to where the value is known */
    double film;     /* h k area, or INFINITY */
} Contact;

/* It takes the place of `k` and `h` of the axes, whose values all lie at CENTRES. */
typedef struct Medium {
    const Contact *contact; /* on walls too; in rising order of box_index, then of axis and side */
    int64_t contacts;
    int bodies; /* the same on every shard */
    /* Its values may differ from those of the last solve. Which cells are left out, and where the
     * contacts are, never changes. */
    bool changed;
} Medium;

/* ---- Solves ---- */

typedef enum LinearArray {
    LINEAR_SOURCE,
    /* Only the iterative method asks for the rest. */
    LINEAR_GUESS,
    LINEAR_INCLUDED, /* 1, or 0 in a cell that is left out, where u is given as 0 */
    LINEAR_ABSORPTION,
    LINEAR_K, /* + axis: on each cell's high face; 0 if that is a wall or a contact */
} LinearArray;

typedef struct LinearData {
    double c[MAX_DEGREE + 1]; /* c[degree] is 0 or more; if all but c[0] are 0, u = f / c[0] */
    /* These move a part of the shard, of whole rows or less, in and out of arrays whose stride
     * along x is 1. Threads call them for different parts. The whole source is read before any of
     * the result is written, and may be read more than once. */
    void (*read)(const void *context, LinearArray what, Box part, StridedArray to);
    void (*write)(const void *context, Box part, StridedArray from);
    const void *context;
    bool measures_imbalance;

    Medium medium;
    const double *body_source; /* the integral of f over each body; the same on every shard */
    double *body_value;        /* the guess, and then the result; likewise */
} LinearData;

typedef struct LinearReport {
    int64_t iterations;
    /* If it was asked for: the largest |integral of f| / integral of |f| of any singular region. */
    double imbalance;
} LinearReport;

typedef struct LinearMethod {
    /* Collective. On failure `*solver` may be set all the same, and must then be destroyed. */
    Status (*create)(const LinearProblem *problem, void **solver, Error *error);
    /* Collective. All shards fail together, unless they are interrupted. */
    Status (*solve)(void *solver, const LinearData *data, LinearReport *report, Error *error);
    void (*destroy)(void *solver); /* local */
} LinearMethod;

/* ---- The two methods ---- */

/* What one solve takes on the busiest worker. */
typedef struct LinearCost {
    double seconds, bytes;
    int transposes;
    int messages;     /* that it sends */
    double sent;      /* in bytes */
    int idle_workers; /* the most that have no lines in any one phase */
} LinearCost;

/* For constant coefficients in a box. NULL if built without FFTW. */
const LinearMethod *linear_direct(void);

/* These need only the layout, the axes, the degree and the threads of the problem. */
bool linear_direct_suits(const LinearProblem *problem);
LinearCost linear_direct_cost(const LinearProblem *problem);

/* What an iterative solver keeps for each cell, about. A stretched axis adds levels that are nearly
 * as large as the finest. */
enum { ITERATIVE_CELL_BYTES = 180, ITERATIVE_STRETCHED_CELL_BYTES = 700 };

/* For any Medium. It loads PETSc, which stays loaded, and fails in a build without it. */
Status linear_iterative(const LinearMethod **method, Error *error);
bool linear_has_iterative(void);

/* ---- Geometry ---- */

/* Beyond a wall, a cell is as wide as its mirror image. */
static inline double linear_width(const LinearAxis *axis, int64_t cells, int64_t index)
{
    const int64_t own = max64(0, min64(index, cells - 1));
    return axis->edges ? axis->edges[own + 1] - axis->edges[own] : axis->spacing;
}

/* From the centre of a cell to that of the next. */
static inline double linear_distance(const LinearAxis *axis, int64_t cells, int64_t index)
{
    return (linear_width(axis, cells, index) + linear_width(axis, cells, index + 1)) / 2;
}

static inline double contact_conductance(const Contact *contact)
{
    return 1 / (1 / contact->inner + 1 / contact->film);
}
