/* A line or a plane of one field of a checkpoint or snapshot, reduced to no more bins than a
 * picture has pixels. The memory that it takes does not depend on the size of the grid. */
#ifndef CURLEW_SECTION_H
#define CURLEW_SECTION_H

#include "io/store/state.h"

/* What is known of some cells. `min`, `max` and `sum` are of the finite ones. */
typedef struct Bin {
    double min, max, sum;
    int64_t finite, other;
} Bin;

void bin_merge(Bin *bin, const Bin *more);

typedef struct Section {
    const State *state;
    int field;
    int dims;    /* 1 or 2 */
    int axis[3]; /* the grid's axes: across, up, and the one left over */
    Box box;     /* the cells shown */
    int bins[2];
    Bin *bin; /* across first; for free() */
    Bin all;
} Section;

/* Takes layer `index` of axis `cut`, or all of a grid of up to two dimensions if `cut` is -1. */
Section section_of(const State *state, int field, int cut, int64_t index);

/* Fills `all`, and at most `most` bins across and up. */
Status section_read(Section *section, hid_t file, const int most[2], Error *error);

#endif
