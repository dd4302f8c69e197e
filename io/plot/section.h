/* A line or a plane of one field of a checkpoint or snapshot, reduced to no more bins than a
 * picture has pixels. The memory that it takes does not depend on the size of the grid. */
#pragma once

#include "io/base/file.h"
#include "io/plot/bins.h"
#include "io/store/state.h"

/* Fills a dense array for `box` with numbers that are above 0 in solid cells. */
typedef Status SolidReader(void *solid, hid_t file, const State *state, Box box, double *level,
                           Error *error);

typedef struct Section {
    const State *state;
    int field;
    int dims;                /* 1 or 2 */
    int axis[3];             /* the grid's axes: across, up, and the one left over */
    Box box;                 /* the cells shown */
    SolidReader *read_solid; /* or NULL */
    void *solid;
    Bins bins;
} Section;

/* Takes layer `index` along axis `normal`, or all of a 1-D or 2-D grid if `normal` is -1. */
Section section_of(const State *state, int field, int normal, int64_t index);

/* The name of the axis across (side 0), up (side 1) or left over. */
char section_letter(const Section *section, int side);

/* The length of the domain across or up. */
double section_length(const Section *section, int side);

/* The pixels across and up that a plot takes inside its axes, the larger being `size`. Returns
 * false if a plane is so thin that it has been stretched. */
bool section_extent(const Section *section, int size, int extent[2]);

/* Fills at most `most` bins of one size across and up. A stretched curve has empty ones. Free the
 * bins even after a failure. */
Status section_read(Section *section, hid_t file, const int most[2], Error *error);

/* "at t = 2", or for averages "averaged from t = 1 to 2". */
Path section_time_text(hid_t file, const State *state);
