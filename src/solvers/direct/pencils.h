/* The decompositions that a solve passes through, so that each axis in turn is whole on every
 * worker. Every rank computes all of this for itself, without communication.
 *
 * The first phase has the shards. To make an axis whole, the workers that lie in a row along it
 * divide their common cross-section among them, so only they exchange messages. An axis that is
 * whole already needs no new phase. */
#pragma once

#include "src/solvers/linear.h"

enum { MOST_PHASES = 4 };

typedef struct Phase {
    int gathers;    /* the axis that becomes whole */
    int group;      /* how many workers share in that */
    int split[3];   /* how they divide the other axes */
    bool by_planes; /* they exchange long runs of whole rows, which need no packing */
    /* Boxes differ in size. The number of them along each axis, and the longest. */
    int parts[3];
    int64_t longest[3];
} Phase;

typedef struct Pencils {
    Layout layout;
    int phases;
    Phase phase[MOST_PHASES];
    int phase_of[3]; /* in which the work along each axis is done, or -1 if there is none */
    int last_axis;   /* that has work, or -1 */
} Pencils;

/* For work along `axes`, or along those in which a problem has derivatives. */
Pencils pencils_along(const Layout *layout, AxisSet axes);
Pencils pencils_of(const LinearProblem *problem);
Box pencils_box(const Pencils *pencils, int phase, int shard);

/* A box that is as large as any of that phase. */
Box pencils_largest(const Pencils *pencils, int phase);

/* The most workers that have an empty box in any one phase. */
int pencils_idle(const Pencils *pencils);
