/* A shard's committed cells: their checksum, and copies between them and the field arrays. */
#include "kernels/grid/shard.h"

#include "kernels/base/pages.h"

#include <string.h>

Status shard_create(Shard *shard, Box box, const CellLayout *layout, Error *error)
{
    *shard = (Shard){box, layout};
    shard->cells = pages_allocate(shard_all_bytes(shard), error);
    return shard->cells ? STATUS_OK : error->status;
}

void shard_destroy(Shard *shard)
{
    if (shard->cells)
        pages_free(shard->cells, shard_all_bytes(shard));
    *shard = (Shard){0};
}

uint64_t shard_hash_piece(const CellLayout *layout, BankPiece piece, const void *cells)
{
    const int64_t width = cells_width(layout, piece.bank);
    uint64_t sum = 0;
    for (int64_t at = 0; at < piece.count; at += SHARD_CHUNK)
        sum += checksum_bytes((const char *)cells + at * width,
                              (size_t)(min64(SHARD_CHUNK, piece.count - at) * width),
                              (uint64_t)(piece.first + at + piece.bank));
    return sum;
}

static uint64_t hash_in_place(const Shard *shard, BankPiece piece)
{
    return shard_hash_piece(shard->layout, piece, shard_cell(shard, piece.bank, piece.first));
}

uint64_t shard_hash(const Shard *shard)
{
    uint64_t sum = 0;
    for (int bank = 0; bank < cells_banks(shard->layout); bank++)
        sum += hash_in_place(shard, (BankPiece){bank, 0, box_count(shard->box)});
    return sum;
}

uint64_t shard_hash_sums(const Shard *shard, const double *sums)
{
    return shard_sums_bytes(shard) > 0 ? checksum_bytes(sums, shard_sums_bytes(shard), 0) : 0;
}

void shard_set_sums(Shard *shard, const double *sums)
{
    if (sums)
        memcpy(shard_sums(shard), sums, shard_sums_bytes(shard));
    shard->sums_checksum = shard_hash_sums(shard, sums ? sums : shard_sums(shard));
}

/* The cells of a row that hold a value on the low walls of `axes`: all, the first or none. */
static int64_t cells_at_walls(Box run, AxisSet axes)
{
    for (int axis = 0; axis < 3; axis++)
        if (axes >> axis & 1 && run.lo[axis] != 0)
            return 0;
    return axes & 1 ? 1 : box_length(run, 0);
}

/* `cells` points at the first of the piece. What has no array is left alone. */
static void exchange(const CellLayout *layout, const FieldArrays *arrays, BankPiece piece,
                     char *cells, bool to_cells)
{
    const int size = cells_real_bytes(layout), width = cells_width(layout, piece.bank);
    const CellValue *first = layout->value + cells_first_value(layout, piece.bank);
    for (int64_t done = 0; done < piece.count;) {
        const Box run = box_run(arrays->patch.box, piece.first + done, piece.count - done);
        for (const CellValue *value = first; value < first + width / size; value++) {
            const int64_t count = cells_at_walls(run, (AxisSet)value->wall);
            if (value->slot < 0 || count == 0)
                continue;
            char *held = cells + done * width + (value - first) * size;
            char *working = arrays_corner(arrays, value->slot,
                                          arrays_with_low_walls(arrays, run, (AxisSet)value->wall));
            if (to_cells)
                reals_copy(held, width, working, size, layout->wide, count);
            else
                reals_copy(working, size, held, width, layout->wide, count);
        }
        done += box_length(run, 0);
    }
}

/* Chunk number `index`, counting through the banks first. */
static BankPiece chunk_of(const Shard *shard, int64_t index)
{
    const int banks = cells_banks(shard->layout);
    const int64_t first = index / banks * SHARD_CHUNK;
    return (BankPiece){(int)(index % banks), first,
                       min64(SHARD_CHUNK, box_count(shard->box) - first)};
}

static int64_t chunk_count(const Shard *shard)
{
    return (box_count(shard->box) + SHARD_CHUNK - 1) / SHARD_CHUNK * cells_banks(shard->layout);
}

bool shard_check_out(const Shard *shard, const FieldArrays *arrays, int threads)
{
    const int64_t chunks = chunk_count(shard);
    uint64_t found = 0;
#pragma omp parallel for num_threads(threads) schedule(static) reduction(+ : found)
    for (int64_t index = 0; index < chunks; index++) {
        const BankPiece chunk = chunk_of(shard, index);
        found += hash_in_place(shard, chunk);
        exchange(shard->layout, arrays, chunk, shard_cell(shard, chunk.bank, chunk.first), false);
    }
    return found == shard->checksum;
}

bool shard_commit(Shard *shard, const FieldArrays *arrays, int threads)
{
    const int64_t chunks = chunk_count(shard);
    uint64_t before = 0, after = 0;
#pragma omp parallel for num_threads(threads) schedule(static) reduction(+ : before, after)
    for (int64_t index = 0; index < chunks; index++) {
        const BankPiece chunk = chunk_of(shard, index);
        before += hash_in_place(shard, chunk);
        exchange(shard->layout, arrays, chunk, shard_cell(shard, chunk.bank, chunk.first), true);
        after += hash_in_place(shard, chunk);
    }
    const bool intact = before == shard->checksum;
    shard->checksum += after - before;
    return intact;
}

uint64_t shard_preview(const Shard *shard, const FieldArrays *arrays, BankPiece piece, void *cells)
{
    const int64_t width = cells_width(shard->layout, piece.bank);
    uint64_t before = 0;
    for (int64_t at = 0; at < piece.count; at += SHARD_CHUNK) {
        const BankPiece chunk = {piece.bank, piece.first + at,
                                 min64(SHARD_CHUNK, piece.count - at)};
        char *to = (char *)cells + at * width;
        memcpy(to, shard_cell(shard, chunk.bank, chunk.first), (size_t)(chunk.count * width));
        before += shard_hash_piece(shard->layout, chunk, to);
        exchange(shard->layout, arrays, chunk, to, true);
    }
    return before;
}
