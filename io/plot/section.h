/* A line or a plane of one field of a checkpoint or snapshot, reduced to no more bins than a
 * picture has pixels. The memory that it takes does not depend on the size of the grid. */
#pragma once

#include "io/store/state.h"

/* Statistics of a group of cells. `min`, `max` and `sum` are of the finite ones. */
typedef struct Bin {
    double min, max, sum;
    int64_t finite, not_finite;
} Bin;

void bin_merge(Bin *bin, const Bin *more);
double bin_mean(const Bin *bin);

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

/* Takes layer `index` along axis `normal`, or all of a 1-D or 2-D grid if `normal` is -1. */
Section section_of(const State *state, int field, int normal, int64_t index);

/* The length of the domain across (side 0) or up (side 1). */
double section_length(const Section *section, int side);

/* The pixels across and up that a plot takes inside its axes, the larger being `size`. Returns
 * false if a plane is so thin that it has been stretched. */
bool section_extent(const Section *section, int size, int extent[2]);

/* Fills `all`, and at most `most` bins of one size across and up. A stretched curve has empty ones.
 * Free `bin` even after a failure. */
Status section_read(Section *section, hid_t file, const int most[2], Error *error);
