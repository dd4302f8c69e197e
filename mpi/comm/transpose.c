/* Moves an array between decompositions, with one message for each overlap of two boxes. */
#include "mpi/comm/transpose.h"

#include <stdlib.h>
#include <string.h>

typedef enum Route { ROUTE_SEND, ROUTE_RECEIVE, ROUTE_LOCAL } Route;

struct TransposePiece {
    Route route;
    int peer;
    Box source, target; /* the same elements, as each end numbers them */
    size_t at;          /* in the buffer of its route */
};

static Box shifted(Box box, const int64_t *by, int sign)
{
    for (int axis = 0; axis < 3; axis++) {
        box.lo[axis] += sign * by[axis];
        box.hi[axis] += sign * by[axis];
    }
    return box;
}

/* A sum must read all its terms before it changes any, and a swap needs both arrays for its
 * messages, so these set even local pieces aside. */
static bool is_staged(const Transpose *transpose, const TransposePiece *piece)
{
    if (piece->route != ROUTE_LOCAL)
        return transpose->kind != TRANSPOSE_PLANES;
    return transpose->kind == TRANSPOSE_ADD || transpose->kind == TRANSPOSE_SWAP;
}

/* Both ends list the pieces in the same order, which is how their messages match. */
static void list_pieces(Transpose *transpose, const TransposeShape *shape, Route route, int peer)
{
    const int me = transpose->team->shard;
    const Box from = shape->from(shape->context, route == ROUTE_RECEIVE ? peer : me);
    const Box to = shape->to(shape->context, route == ROUTE_SEND ? peer : me);
    const bool is_one_array = shape->kind == TRANSPOSE_FILL || shape->kind == TRANSPOSE_ADD;
    const int reach = shape->period[0] || shape->period[1] || shape->period[2] ? 13 : 0;
    for (int image = 13 - reach; image <= 13 + reach; image++) {
        const int step[3] = {image % 3 - 1, image / 3 % 3 - 1, image / 9 - 1};
        int64_t by[3];
        bool exists = true, is_itself = route == ROUTE_LOCAL && is_one_array;
        for (int axis = 0; axis < 3; axis++) {
            by[axis] = step[axis] * shape->period[axis];
            exists &= !step[axis] || by[axis];
            is_itself &= !step[axis];
        }
        const Box target = box_intersect(shifted(from, by, 1), to);
        if (!exists || is_itself || box_count(target) == 0)
            continue;
        const TransposePiece piece = {route, peer, shifted(target, by, -1), target,
                                      transpose->bytes[route]};
        if (transpose->piece)
            transpose->piece[transpose->pieces] = piece;
        transpose->pieces++;
        if (is_staged(transpose, &piece))
            transpose->bytes[route] += (size_t)box_count(target) * shape->element;
    }
}

static void list_all_pieces(Transpose *transpose, const TransposeShape *shape)
{
    transpose->pieces = 0;
    memset(transpose->bytes, 0, sizeof transpose->bytes);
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

static Box own_box(const void *layout, int shard)
{
    return layout_box(layout, shard);
}

static Box padded_box(const void *layout, int shard)
{
    return layout_padded_box(layout, shard);
}

Status transpose_create_halo(Transpose *transpose, Team *team, const Layout *layout, size_t element,
                             Error *error)
{
    TransposeShape halo = {TRANSPOSE_FILL, element, own_box, padded_box, layout};
    for (int axis = 0; axis < layout->dims; axis++)
        halo.period[axis] = layout->periodic[axis] ? layout->cells[axis] : 0;
    return transpose_create(transpose, team, &halo, error);
}

void transpose_destroy(Transpose *transpose)
{
    free(transpose->piece);
    *transpose = (Transpose){0};
}

static void move(const Transpose *transpose, StridedArray from, Box source, StridedArray to,
                 Box target, bool adding)
{
    const size_t element = transpose->element;
    const int64_t length = box_length(source, 0);
    const ptrdiff_t in_step = from.stride[0], out_step = to.stride[0];
    const int64_t rows = box_length(source, 1);
    for (int64_t row = 0; row < rows * box_length(source, 2); row++) {
        const int64_t j = row % rows, k = row / rows;
        const ptrdiff_t in = strided_offset(from, source.lo[0], source.lo[1] + j, source.lo[2] + k);
        const ptrdiff_t out = strided_offset(to, target.lo[0], target.lo[1] + j, target.lo[2] + k);
        if (row % 1024 == 0)
            heartbeat_beat(transpose->team->heartbeat);
        if (adding) {
            for (int64_t i = 0; i < length; i++)
                ((double *)to.first)[out + i * out_step] +=
                    ((double *)from.first)[in + i * in_step];
        } else if (in_step == 1 && out_step == 1) {
            memcpy((char *)to.first + out * (ptrdiff_t)element,
                   (char *)from.first + in * (ptrdiff_t)element, (size_t)length * element);
        } else if (element == sizeof(double)) {
            for (int64_t i = 0; i < length; i++)
                ((double *)to.first)[out + i * out_step] = ((double *)from.first)[in + i * in_step];
        } else {
            for (int64_t i = 0; i < length; i++)
                ((float *)to.first)[out + i * out_step] = ((float *)from.first)[in + i * in_step];
        }
    }
}

static StridedArray staged(char *const buffer[3], const TransposePiece *piece)
{
    return strided_array(buffer[piece->route] + piece->at, piece->target,
                         box_length(piece->target, 0));
}

/* Starts the messages of a piece that lies in `box` of `array`, or in its buffer. */
static void post(const Transpose *transpose, const TransposePiece *piece, StridedArray array,
                 Box box, char *const buffer[3])
{
    int64_t messages = box_length(box, 2);
    int64_t count = (box_length(box, 1) - 1) * array.stride[1] + box_length(box, 0);
    if (is_staged(transpose, piece)) {
        array = staged(buffer, piece);
        box = piece->target;
        messages = 1;
        count = box_count(box);
    }
    const size_t bytes = (size_t)count * transpose->element;
    for (int64_t k = box.lo[2]; k < box.lo[2] + messages; k++) {
        char *data = (char *)array.first +
                     strided_offset(array, box.lo[0], box.lo[1], k) * (ptrdiff_t)transpose->element;
        if (piece->route == ROUTE_SEND)
            team_send(transpose->team, piece->peer, TAG_SOLVER, data, bytes);
        else
            team_receive(transpose->team, piece->peer, TAG_SOLVER, data, bytes);
    }
}

static void start_receives(const Transpose *transpose, StridedArray to, char *const buffer[3])
{
    const TransposePiece *end = transpose->piece + transpose->pieces;
    for (const TransposePiece *piece = transpose->piece; piece < end; piece++)
        if (piece->route == ROUTE_RECEIVE)
            post(transpose, piece, to, piece->target, buffer);
}

static void start_sends(const Transpose *transpose, StridedArray from, char *const buffer[3])
{
    const TransposePiece *end = transpose->piece + transpose->pieces;
    for (const TransposePiece *piece = transpose->piece; piece < end; piece++) {
        if (piece->route != ROUTE_RECEIVE && is_staged(transpose, piece))
            move(transpose, from, piece->source, staged(buffer, piece), piece->target, false);
        if (piece->route == ROUTE_SEND)
            post(transpose, piece, from, piece->source, buffer);
    }
}

static Status finish(const Transpose *transpose, StridedArray from, StridedArray to,
                     char *const buffer[3], Error *error)
{
    const TransposePiece *end = transpose->piece + transpose->pieces;
    for (const TransposePiece *piece = transpose->piece; piece < end; piece++)
        if (piece->route == ROUTE_LOCAL && !is_staged(transpose, piece))
            move(transpose, from, piece->source, to, piece->target, false);
    TRY(team_wait(transpose->team, error));
    for (const TransposePiece *piece = transpose->piece; piece < end; piece++)
        if (piece->route != ROUTE_SEND && is_staged(transpose, piece))
            move(transpose, staged(buffer, piece), piece->target, to, piece->target,
                 transpose->kind == TRANSPOSE_ADD);
    return STATUS_OK;
}

Status transpose_run(const Transpose *transpose, StridedArray from, StridedArray to, Error *error)
{
    const size_t *bytes = transpose->bytes;
    char *scratch = team_scratch(transpose->team, bytes[0] + bytes[1] + bytes[2], error);
    if (!scratch)
        return error->status;
    char *const buffer[3] = {scratch, scratch + bytes[0], scratch + bytes[0] + bytes[1]};
    start_receives(transpose, to, buffer);
    start_sends(transpose, from, buffer);
    return finish(transpose, from, to, buffer, error);
}

/* A swap may receive only when `from` has been packed. */
void transpose_start(const Transpose *transpose, StridedArray from, StridedArray to, void *kept)
{
    char *const buffer[3] = {to.first, from.first, kept};
    start_sends(transpose, from, buffer);
    start_receives(transpose, to, buffer);
}

Status transpose_finish(const Transpose *transpose, StridedArray from, StridedArray to, void *kept,
                        Error *error)
{
    return finish(transpose, from, to, (char *const[]){to.first, from.first, kept}, error);
}
