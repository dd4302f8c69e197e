/* Moves an array between two decompositions, each of which gives every shard one box.
 * That serves for transposes, for halos, and for sums where boxes overlap. */
#pragma once

#include "kernels/base/box.h"
#include "mpi/comm/layout.h"
#include "mpi/comm/team.h"

/* Part of an array in memory. `first` points at element `lo`, and strides count elements. */
typedef struct StridedArray {
    void *first;
    int64_t lo[3];
    ptrdiff_t stride[3];
} StridedArray;

/* Its planes follow each other with no gap. */
static inline StridedArray strided_array(void *first, Box box, ptrdiff_t row_stride)
{
    return (StridedArray){
        first, {box.lo[0], box.lo[1], box.lo[2]}, {1, row_stride, row_stride * box_length(box, 1)}};
}

static inline ptrdiff_t strided_offset(StridedArray array, int64_t i, int64_t j, int64_t k)
{
    return (i - array.lo[0]) * array.stride[0] + (j - array.lo[1]) * array.stride[1] +
           (k - array.lo[2]) * array.stride[2];
}

typedef enum TransposeKind {
    TRANSPOSE_COPY, /* from one array to another */
    TRANSPOSE_SWAP, /* likewise, but the two arrays also serve as the buffers */
    /* Likewise, with no buffers: each plane is a message of its own. Boxes that overlap must have
     * the same extent along x, and their arrays the same strides along x and y. */
    TRANSPOSE_PLANES,
    TRANSPOSE_FILL, /* within one array */
    TRANSPOSE_ADD   /* within one array of doubles: each element gains the values of its copies */
} TransposeKind;

typedef Box ShardBox(const void *context, int shard);

typedef struct TransposeShape {
    TransposeKind kind;
    size_t element; /* the size of a float or of a double */
    ShardBox *from, *to;
    const void *context;
    int64_t period[3]; /* indices this far apart name the same element; 0 if none do */
} TransposeShape;

typedef struct TransposePiece TransposePiece;

typedef struct Transpose {
    Team *team;
    TransposeKind kind;
    size_t element;
    size_t bytes[3]; /* of the buffers for what is sent, received and kept */
    TransposePiece *piece;
    int pieces;
} Transpose;

/* Local. A Transpose of zeros may be destroyed. */
Status transpose_create(Transpose *transpose, Team *team, const TransposeShape *shape,
                        Error *error);
void transpose_destroy(Transpose *transpose);

/* A FILL of the cells that layout_padded_box adds. */
Status transpose_create_halo(Transpose *transpose, Team *team, const Layout *layout, size_t element,
                             Error *error);

/* Collective, for a COPY, FILL or ADD. It uses team_scratch. */
Status transpose_run(const Transpose *transpose, StridedArray from, StridedArray to, Error *error);

/* The two halves of a SWAP or of PLANES. For a SWAP, which overwrites `from`, the memory of each
 * array has room for either box, and `kept` for what the two boxes share. Messages are sent from
 * the arrays' memory, so team.h's rule on the life of buffers holds for it. */
void transpose_start(const Transpose *transpose, StridedArray from, StridedArray to, void *kept);
Status transpose_finish(const Transpose *transpose, StridedArray from, StridedArray to, void *kept,
                        Error *error);
