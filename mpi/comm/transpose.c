/* Moves an array between decompositions, with one message for each overlap of two boxes. */
#include "mpi/comm/transpose.h"

#include <stdlib.h>

typedef enum Route { ROUTE_SEND, ROUTE_RECEIVE, ROUTE_LOCAL } Route;

struct TransposePiece {
    Route route;
    int peer;
    Box source, target; /* the same elements, as each end numbers them */
    size_t at;          /* in the scratch memory */
};

static Box shifted(Box box, const int64_t *by, int sign)
{
    for (int axis = 0; axis < 3; axis++) {
        box.lo[axis] += sign * by[axis];
        box.hi[axis] += sign * by[axis];
    }
    return box;
}

/* A sum must read all its terms before it changes any, so even local ones are set aside. */
static bool is_staged(const Transpose *transpose, const TransposePiece *piece)
{
    return piece->route != ROUTE_LOCAL || transpose->kind == TRANSPOSE_ADD;
}

/* Both ends list the pieces in the same order, which is how their messages match. */
static void list_pieces(Transpose *transpose, const TransposeShape *shape, Route route, int peer)
{
    const int me = transpose->team->shard;
    const Box from = shape->from(shape->context, route == ROUTE_RECEIVE ? peer : me);
    const Box to = shape->to(shape->context, route == ROUTE_SEND ? peer : me);
    for (int image = 0; image < 27; image++) {
        const int step[3] = {image % 3 - 1, image / 3 % 3 - 1, image / 9 - 1};
        int64_t by[3];
        bool exists = true, is_itself = route == ROUTE_LOCAL && shape->kind != TRANSPOSE_COPY;
        for (int axis = 0; axis < 3; axis++) {
            by[axis] = step[axis] * shape->period[axis];
            exists &= !step[axis] || by[axis];
            is_itself &= !step[axis];
        }
        const Box target = box_intersect(shifted(from, by, 1), to);
        if (!exists || is_itself || box_count(target) == 0)
            continue;
        const TransposePiece piece = {route, peer, shifted(target, by, -1), target,
                                      transpose->bytes};
        if (transpose->piece)
            transpose->piece[transpose->pieces] = piece;
        transpose->pieces++;
        if (is_staged(transpose, &piece))
            transpose->bytes += (size_t)box_count(target) * shape->element;
    }
}

static void list_all_pieces(Transpose *transpose, const TransposeShape *shape)
{
    transpose->bytes = transpose->pieces = 0;
    for (int peer = 0; peer < transpose->team->size; peer++) {
        if (peer == transpose->team->shard) {
            list_pieces(transpose, shape, ROUTE_LOCAL, peer);
        } else {
            list_pieces(transpose, shape, ROUTE_RECEIVE, peer);
            list_pieces(transpose, shape, ROUTE_SEND, peer);
        }
    }
}

Status transpose_create(Transpose *transpose, Team *team, const TransposeShape *shape, Error *error)
{
    *transpose = (Transpose){.team = team, .kind = shape->kind, .element = shape->element};
    list_all_pieces(transpose, shape);
    transpose->piece = allocate((size_t)transpose->pieces, sizeof *transpose->piece, error);
    if (!transpose->piece)
        return error->status;
    list_all_pieces(transpose, shape);
    return STATUS_OK;
}

void transpose_destroy(Transpose *transpose)
{
    free(transpose->piece);
    *transpose = (Transpose){0};
}

static void move(StridedArray from, Box source, StridedArray to, Box target, size_t element,
                 bool adding)
{
    const int64_t length = box_length(source, 0);
    const ptrdiff_t in_step = from.stride[0], out_step = to.stride[0];
    const int64_t rows = box_length(source, 1);
    for (int64_t row = 0; row < rows * box_length(source, 2); row++) {
        const int64_t j = row % rows, k = row / rows;
        const ptrdiff_t in = strided_offset(from, source.lo[0], source.lo[1] + j, source.lo[2] + k);
        const ptrdiff_t out = strided_offset(to, target.lo[0], target.lo[1] + j, target.lo[2] + k);
        if (adding) {
            for (int64_t i = 0; i < length; i++)
                ((double *)to.first)[out + i * out_step] +=
                    ((double *)from.first)[in + i * in_step];
        } else if (element == sizeof(double)) {
            for (int64_t i = 0; i < length; i++)
                ((double *)to.first)[out + i * out_step] = ((double *)from.first)[in + i * in_step];
        } else {
            for (int64_t i = 0; i < length; i++)
                ((float *)to.first)[out + i * out_step] = ((float *)from.first)[in + i * in_step];
        }
    }
}

static StridedArray staged(char *scratch, const TransposePiece *piece)
{
    return strided_array(scratch + piece->at, piece->target, box_length(piece->target, 0));
}

Status transpose_run(const Transpose *transpose, StridedArray from, StridedArray to, Error *error)
{
    Team *team = transpose->team;
    char *scratch = team_scratch(team, transpose->bytes, error);
    if (!scratch)
        return error->status;
    const TransposePiece *end = transpose->piece + transpose->pieces;
    for (const TransposePiece *piece = transpose->piece; piece < end; piece++) {
        const size_t bytes = (size_t)box_count(piece->target) * transpose->element;
        if (piece->route == ROUTE_RECEIVE)
            team_receive(team, piece->peer, TAG_SOLVER, scratch + piece->at, bytes);
        else
            move(from, piece->source, is_staged(transpose, piece) ? staged(scratch, piece) : to,
                 piece->target, transpose->element, false);
        if (piece->route == ROUTE_SEND)
            team_send(team, piece->peer, TAG_SOLVER, scratch + piece->at, bytes);
    }
    TRY(team_wait(team, error));
    for (const TransposePiece *piece = transpose->piece; piece < end; piece++)
        if (piece->route != ROUTE_SEND && is_staged(transpose, piece))
            move(staged(scratch, piece), piece->target, to, piece->target, transpose->element,
                 transpose->kind == TRANSPOSE_ADD);
    return STATUS_OK;
}
