/* Linear attention in chunks. With a column a position, the feature map f and a running sum S:
 *
 *     read      O = S f(Q)
 *     absorb    S += V f(K)^T
 *     causal    O = S f(Q) + V W, and then absorb
 *
 * where W holds the chunk's own weights, with zeros for keys after their query. The products are
 * in f32. A masked position enters as zeros, and a value of zero adds nothing to S. */
#include "kernels/base/bits.h"
#include "kernels/base/box.h"
#include "src/tools/attention/operators/state.h"

#include <inttypes.h>

#ifdef _OPENMP
#include <omp.h>
#endif

typedef enum Action { READ = 1, ABSORB = 2, CAUSAL = READ | ABSORB } Action;

/* Some positions of one batch entry and key head. */
typedef struct Chunk {
    const CurlewWave *wave;
    const CurlewWaveBlock *block;
    const Workspace *space;
    int64_t entry, head, start;
    int length;
    const uint8_t *mask; /* from the block's first position */
    double *state;
} Chunk;

static bool is_kept(const Chunk *chunk, int column)
{
    return !chunk->mask || chunk->mask[chunk->start + column];
}

static void gather(const Chunk *chunk, const CurlewTensor *tensor, int64_t head, bool rotate,
                   Matrix to)
{
    static const float zeros[CURLEW_WAVE_MAX_DIM];
    const Rope *rope = &chunk->wave->rope;
    const int dim = (int)tensor->shape[DIM];
    float rotated[CURLEW_WAVE_MAX_DIM];
    Phases phases;
    if (rotate)
        rope_seek(rope, chunk->block->first + chunk->start, &phases);
    for (int p = 0; p < chunk->length; p++) {
        const float *row =
            is_kept(chunk, p) ? tensor_row(tensor, chunk->entry, head, chunk->start + p) : zeros;
        if (rotate) {
            rope_rotate(rope, &phases, row, rotated);
            row = rotated;
        }
        for (int i = 0; i < dim; i++)
            to.data[i * PITCH + p] = row[i];
    }
}

static void scatter(const Chunk *chunk, Matrix from, int64_t head)
{
    const CurlewTensor *out = &chunk->block->out;
    const int dim = (int)out->shape[DIM];
    for (int p = 0; p < chunk->length; p++) {
        float *row = tensor_row(out, chunk->entry, head, chunk->start + p);
        if (is_kept(chunk, p))
            for (int i = 0; i < dim; i++)
                row[i] = from.data[i * PITCH + p];
        else
            memset(row, 0, (size_t)dim * sizeof *row);
    }
}

static Matrix own_columns(const Chunk *chunk, Matrix matrix)
{
    return matrix_columns(matrix, 0, chunk->length);
}

static void take_keys_and_values(const Chunk *chunk)
{
    const CurlewWave *wave = chunk->wave;
    const Workspace *space = chunk->space;
    gather(chunk, &chunk->block->k, chunk->head, wave->rope.pairs > 0, space->x);
    wave->kind->encode(own_columns(chunk, space->x), 1, wave->table,
                       own_columns(chunk, space->keys));
    gather(chunk, &chunk->block->v, chunk->head, false, space->values);
    for (int p = 0; wave->kind->counts && p < chunk->length; p++)
        matrix_row(space->values, wave->width - 1)[p] = is_kept(chunk, p);
}

/* A panel's features, and a buffer for as many columns of S. */
typedef struct Panel {
    Matrix features, part;
    double *state;
} Panel;

static Panel panel_at(const Chunk *chunk, Matrix code, int first, bool query)
{
    const CurlewWave *wave = chunk->wave;
    const int count = (int)min64(PANEL, wave->features - first);
    const Matrix buffer = {chunk->space->features.data, count, code.columns, PITCH};
    return (Panel){wave->kind->expand(code, first, query, buffer),
                   matrix_columns(chunk->space->part, 0, count),
                   chunk->state + (ptrdiff_t)first * wave->width};
}

VECTORISED static void round_part(const double *state, Matrix part)
{
    for (int i = 0; i < part.rows; i++, state += part.columns)
        for (int j = 0; j < part.columns; j++)
            matrix_row(part, i)[j] = (float)state[j];
}

VECTORISED static void add_part(Matrix part, double *state)
{
    for (int i = 0; i < part.rows; i++, state += part.columns)
        for (int j = 0; j < part.columns; j++)
            state[j] += matrix_row(part, i)[j];
}

/* For one token, a product of matrices would cost several times as much. */
VECTORISED static void add_outer(Matrix value, Matrix features, double *state)
{
    double dense[PANEL];
    for (int j = 0; j < features.rows; j++)
        dense[j] = *matrix_row(features, j);
    for (int i = 0; i < value.rows; i++, state += features.rows)
        for (int j = 0; j < features.rows; j++)
            state[j] += *matrix_row(value, i) * dense[j];
}

static void absorb(const Chunk *chunk)
{
    const Matrix keys = own_columns(chunk, chunk->space->keys);
    const Matrix values = own_columns(chunk, chunk->space->values);
    for (int first = 0; first < chunk->wave->features; first += PANEL) {
        const Panel panel = panel_at(chunk, keys, first, false);
        if (chunk->length == 1) {
            add_outer(values, panel.features, panel.state);
        } else {
            blas_multiply(values, matrix_transpose(panel.features), false, panel.part);
            add_part(panel.part, panel.state);
        }
    }
}

/* The columns are the chunk's positions, for one query head after another. */
static void add_own_positions(const Chunk *chunk, Matrix queries, Matrix sums)
{
    const Workspace *space = chunk->space;
    const Matrix weights = {space->weights.data, chunk->length, queries.columns, PITCH};
    blas_multiply(matrix_transpose(own_columns(chunk, space->keys)), queries, false, weights);
    for (int key = 0; key < chunk->length; key++) {
        float *row = matrix_row(weights, key);
        if (chunk->wave->kind->weigh)
            chunk->wave->kind->weigh(row, weights.columns);
        for (int column = 0; column < weights.columns; column += chunk->length)
            memset(row + column, 0, (size_t)key * sizeof *row);
    }
    blas_multiply(own_columns(chunk, space->values), weights, true, sums);
}

/* Query heads that share a key head go side by side, so that a short chunk reads S only once. */
static void read_heads(const Chunk *chunk, int64_t head, int heads, bool causal)
{
    const CurlewWave *wave = chunk->wave;
    const int length = chunk->length;
    const Matrix x = matrix_columns(chunk->space->x, 0, heads * length);
    const Matrix queries = matrix_columns(chunk->space->queries, 0, x.columns);
    const Matrix sums = matrix_columns(chunk->space->sums, 0, x.columns);
    for (int i = 0; i < heads; i++)
        gather(chunk, &chunk->block->q, head + i, wave->rope.pairs > 0,
               matrix_columns(x, i * length, length));
    wave->kind->encode(x, (float)wave->options.scale, wave->table, queries);
    for (int first = 0; first < wave->features; first += PANEL) {
        const Panel panel = panel_at(chunk, queries, first, true);
        round_part(panel.state, panel.part);
        blas_multiply(panel.part, panel.features, first > 0, sums);
    }
    if (causal)
        add_own_positions(chunk, queries, sums);
    wave->kind->finish(sums);
    for (int i = 0; i < heads; i++)
        scatter(chunk, matrix_columns(sums, i * length, length), head + i);
}

static void pass_chunk(const Chunk *chunk, Action action)
{
    if (action & ABSORB)
        take_keys_and_values(chunk);
    if (action & READ) {
        const int64_t group = chunk->block->q.shape[HEAD] / chunk->wave->options.heads;
        const int together = CHUNK / chunk->length;
        for (int64_t i = 0; i < group; i += together)
            read_heads(chunk, chunk->head * group + i, (int)min64(together, group - i),
                       action == CAUSAL);
    }
    if (action & ABSORB)
        absorb(chunk);
}

static int64_t positions_of(const CurlewWaveBlock *block, Action action)
{
    return (action & ABSORB ? block->k : block->q).shape[POSITION];
}

/* W costs each position as much as one feature for each position of the chunk, so chunks are short
 * when there are few features. */
static int chunk_length(const CurlewWave *wave, Action action)
{
    return action == CAUSAL && wave->features < 4 * CHUNK ? CHUNK / 4 : CHUNK;
}

static void pass_head(const CurlewWave *wave, const CurlewWaveBlock *block, Action action,
                      int64_t which, int thread)
{
    const int64_t positions = positions_of(block, action), entry = which / wave->options.heads;
    Chunk chunk = {.wave = wave,
                   .block = block,
                   .space = &wave->workspace[thread],
                   .entry = entry,
                   .head = which % wave->options.heads,
                   .mask = block->mask ? block->mask + entry * positions : NULL,
                   .state = wave->sums + which * wave->width * wave->features};
    const int before = blas_use_one_thread();
    for (; chunk.start < positions; chunk.start += chunk.length) {
        chunk.length = (int)min64(chunk_length(wave, action), positions - chunk.start);
        pass_chunk(&chunk, action);
    }
    blas_restore_threads(before);
}

static void pass_heads(const CurlewWave *wave, const CurlewWaveBlock *block, Action action)
{
    const int64_t heads = wave->options.batch * wave->options.heads;
    const int before = blas_use_one_thread();
#ifdef _OPENMP
#pragma omp parallel for num_threads(wave->options.threads) schedule(dynamic)
    for (int64_t which = 0; which < heads; which++)
        pass_head(wave, block, action, which, omp_get_thread_num());
#else
    for (int64_t which = 0; which < heads; which++)
        pass_head(wave, block, action, which, 0);
#endif
    blas_restore_threads(before);
}

static Status check_block(const CurlewWave *wave, const CurlewWaveBlock *block, Action action,
                          Error *error)
{
    const int64_t batch = wave->options.batch, heads = wave->options.heads;
    const int64_t dim = wave->options.dim, value_dim = wave->options.value_dim;
    const int64_t n = positions_of(block, action), query_heads = block->q.shape[HEAD];
    TRY(tensor_check_positions(block->first, n, error));
    if (action & ABSORB) {
        TRY(tensor_check_shape(&block->k, "k", (int64_t[]){batch, heads, n, dim}, error));
        TRY(tensor_check_shape(&block->v, "v", (int64_t[]){batch, heads, n, value_dim}, error));
    }
    if (action & READ) {
        if (query_heads < 1 || query_heads % heads)
            return FAIL(error, STATUS_BAD_INPUT,
                        "q: expected a multiple of the %" PRId64 " key heads, found %" PRId64
                        " heads",
                        heads, query_heads);
        TRY(tensor_check_shape(&block->q, "q", (int64_t[]){batch, query_heads, n, dim}, error));
        TRY(tensor_check_shape(&block->out, "out", (int64_t[]){batch, query_heads, n, value_dim},
                               error));
        TRY(tensor_check_finite(&block->q, "q", block, error));
    }
    if (action & ABSORB) {
        TRY(tensor_check_finite(&block->k, "k", block, error));
        TRY(tensor_check_finite(&block->v, "v", block, error));
    }
    return STATUS_OK;
}

static int attend(CurlewWave *wave, const CurlewWaveBlock *block, Action action,
                  CurlewWaveError *error)
{
    Error cause;
    if (check_block(wave, block, action, &cause) != STATUS_OK)
        return return_status(cause.status, &cause, error);
    pass_heads(wave, block, action);
    if (action & ABSORB)
        wave->position = block->first + positions_of(block, action);
    if (action & READ && tensor_check_finite(&block->out, "out", block, &cause) != STATUS_OK)
        return return_status(error_context(&cause, "q, k or v is so large that f32 overflows"),
                             &cause, error);
    return STATUS_OK;
}

int curlew_wave_absorb(CurlewWave *wave, const CurlewWaveBlock *block, CurlewWaveError *error)
{
    return attend(wave, block, ABSORB, error);
}

int curlew_wave_read(CurlewWave *wave, const CurlewWaveBlock *block, CurlewWaveError *error)
{
    return attend(wave, block, READ, error);
}

int curlew_wave_causal(CurlewWave *wave, const CurlewWaveBlock *block, CurlewWaveError *error)
{
    return attend(wave, block, CAUSAL, error);
}
