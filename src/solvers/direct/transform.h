/* Takes lines to the amplitudes of the eigenvectors of their operator, the modes, and back. */
#pragma once

#include "src/solvers/direct/fft.h"
#include "src/solvers/direct/line.h"

/* A line that is stretched or has a Robin wall needs a dense matrix of eigenvectors. */
enum { MOST_DENSE_CELLS = 1024, MOST_CELLS = 1 << 28 };

typedef struct Transform {
    Line line;
    /* Of each mode. There is one for each cell: that of a value on a wall has the amplitude 0. */
    double *eigenvalue;

    Fft fft;
    struct Copy *to_fft, *from_fft;
    struct Block *block;
    double *matrix[2]; /* forward and backward, in the place of all three */
} Transform;

bool transform_is_fast(const Line *line);
bool transform_exists(const Line *line);
int64_t transform_work_size(const Line *line); /* in vectors */
double transform_bytes(const Line *line);      /* of its tables */

/* A Transform of zeros may be destroyed, and so must one that could not be created. */
Status transform_create(Transform *transform, const Line *line, Heartbeat *heartbeat, Error *error);
void transform_destroy(Transform *transform);

/* The two tiles may be the same. `work` starts on a cache line. */
void transform_forward(const Transform *transform, Tile values, Tile modes, Lanes *work);
void transform_backward(const Transform *transform, Tile modes, Tile values, Lanes *work);
