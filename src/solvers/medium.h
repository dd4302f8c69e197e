/* The coefficients of one Solve on one shard, and its boundary: the faces of cells that lie on a
 * wall or on the edge of a solid. They are those of the explicit operators of typed equations, so a
 * term means the same on either side of its equation. */
#pragma once

#include "kernels/grid/ghosts.h"
#include "src/solvers/linear.h"

/* A Factor at one time: the number, times the array if there is one. */
typedef struct Term {
    double number;
    const void *array; /* at the shard's first cell */
} Term;

typedef struct Coefficients {
    const FieldArrays *arrays;
    const Solve *solve;
    Term term[FACTORS]; /* with k turned positive */
    Conditions walls;
} Coefficients;

/* `at` is an offset in the field arrays. */
static inline double coefficient(const Coefficients *of, FactorName name, ptrdiff_t at)
{
    const Term term = of->term[name];
    return term.array ? term.number * real_get(term.array, of->arrays->wide, at) : term.number;
}

static inline bool is_solid(const Coefficients *of, ptrdiff_t at)
{
    return of->term[FACTOR_SOLID].array && coefficient(of, FACTOR_SOLID, at) > 0;
}

/* k on the high face of a cell, which may be in the halo; 0 if that is on a wall or a solid. */
double medium_face_k(const Coefficients *of, const int64_t cell[3], int axis);

typedef struct Boundary {
    int64_t faces;
    Contact *contact; /* by face */
    bool *is_high;    /* likewise: it is its cell's high face */
    double *inflow;   /* likewise: what its condition adds to div(k grad u) in that cell */
    int64_t *first;   /* the first face of each row of the shard, and one more */
} Boundary;

/* Lists the faces, but for those that never let anything pass. `open` has bit 2 axis + side for
 * each wall that may. A Boundary of zeros has no faces, and may be destroyed. */
Status boundary_create(Boundary *boundary, const Coefficients *of, unsigned open, Error *error);
void boundary_destroy(Boundary *boundary);

/* Sets the conductances and the inflows. */
void boundary_evaluate(Boundary *boundary, const Coefficients *of);

/* Adds `weight` times the inflows, in `part` of the shard. */
void boundary_add_inflow(const Boundary *boundary, Box shard, Box part, double weight,
                         StridedArray to);

/* Sets `to` to A `from` in the shard. `from` has one cell of halo. */
void medium_apply(const Coefficients *of, const Boundary *boundary, StridedArray from,
                  StridedArray to);
