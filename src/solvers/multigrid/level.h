/* The grids of a multigrid hierarchy, their vectors, and the transfers between them.
 *
 * A coarser grid merges pairs of cells along each axis, but only cells that are not already wider
 * than the narrowest. That deals with unequal spacings, a stretched axis and an anisotropic k.
 * Which cells merge follows from global indices alone, and a coarse cell belongs to the shard of
 * its first fine cell, so a shard may have none. Every worker holds the whole of a small level.
 *
 * A vector is an array of the shard's cells with one layer of ghost cells, followed by a value for
 * each body, which is the same on all workers. Ghost cells beyond a wall stay 0.
 *
 * Nothing is sent once `fault` is set, so a caller may go on and look at it afterwards. */
#pragma once

#include "src/solvers/linear.h"
#include "src/solvers/multigrid/tally.h"

enum { GROUND = NO_BODY };

/* A conductance from a cell, or from the body `at`, to a body. */
typedef struct Link {
    int64_t cell[3];
    ptrdiff_t at;
    int axis, body;
    double g;
    double share; /* of the cell's diagonal */
} Link;

typedef struct Level {
    const LinearProblem *problem;
    const struct Level *finer;
    Error *fault; /* the first failure of the team; its status is STATUS_OK until then */
    Team *team;   /* that shares the level: `alone` if each worker has all of it */
    Team alone;

    int64_t cells[3];
    double *width[3];
    int64_t *first[3];  /* each cell's first in the finer level, and then the number of those */
    int64_t *parent[3]; /* of each cell of the finer level */
    Box own, padded;
    int axes, axis[3];   /* those along which the finest level has more than one cell */
    ptrdiff_t stride[3]; /* by axis */
    ptrdiff_t count;     /* of padded cells */
    int bodies;
    Transpose halo;

    /* The network of conductances; see network.h. */
    double *face[3]; /* through each cell's high face, by axis */
    double *contact; /* of all contacts of each cell and body */
    double *anchor;  /* the same and the shift */
    Link *link;      /* of this shard's cells, in rising order of body */
    int64_t links;
    Link *bridge; /* between bodies, in both directions; all levels share those of the finest */
    int64_t bridges;
    Tally *tally;      /* for each body */
    double *body_flow; /* likewise */
} Level;

/* Local. The levels follow each other in an array, which must not move afterwards.
 * One of zeros may be destroyed, or one that failed. */
Status level_create_finest(Level *level, const LinearProblem *problem, Error *fault);
void level_destroy(Level *level);

/* `k` is typical of each axis. Leaves `coarse` without cells if `fine` is small enough to solve. */
Status level_create_coarser(Level *coarse, const Level *fine, const double k[3]);

static inline bool level_is_sound(const Level *level)
{
    return level->fault->status == STATUS_OK;
}

static inline ptrdiff_t level_size(const Level *level)
{
    return level->count + level->bodies;
}

static inline ptrdiff_t level_at(const Level *level, const int64_t cell[3])
{
    return box_index(level->padded, cell[0], cell[1], cell[2]);
}

static inline StridedArray level_array(const Level *level, double *x)
{
    return strided_array(x, level->padded, level->stride[1]);
}

/* A run of cells along x, and where the first is in a vector. */
typedef struct Row {
    int64_t cell[3], length;
    ptrdiff_t at;
    int thread;
} Row;

static inline Box level_row_box(const Row *row)
{
    const int64_t *c = row->cell;
    return (Box){{c[0], c[1], c[2]}, {c[0] + row->length, c[1] + 1, c[2] + 1}};
}

typedef void RowJob(const Level *level, const Row *row, void *context);

/* Runs `job` on all rows of `box`, on the problem's threads if it is large. */
void level_for_rows(const Level *level, Box box, RowJob *job, void *context);
int level_threads(const Level *level);

/* The rest are collective. */

void level_fill_ghosts(const Level *level, const double *x);
void level_reduce(const Level *level, void *data, size_t bytes, Combine *combine);

/* NaN after a fault. */
double level_dot(const Level *level, const double *x, const double *y);

/* Each coarse cell gets the sum of its fine cells. Bodies are left as they are. */
void level_restrict(const Level *coarse, const double *fine_x, double *x);

/* Each fine cell gains the value of its coarse cell, and each body its own. */
void level_prolong(const Level *coarse, const double *x, double *fine_x);
