/* On an even line with periodic, Dirichlet or Neumann ends, the modes are sines and cosines. Every
 * such transform takes the same three steps, and only their tables differ:
 *
 * 1. Copy the line into a real sequence y of length N, reordered, mirrored or with signs changed,
 *    so that each amplitude is a sum of y[j] cos(2 pi j k / N + phase).
 * 2. Take the complex FFT of y[0] + i y[1], y[2] + i y[3], ...; or of y itself, if N is odd.
 * 3. Combine each term of the result and its mirror image into at most four amplitudes.
 *
 * The way back is the transpose of that. It uses the same FFT, with the real and imaginary parts
 * exchanged before and after. */
#include "src/solvers/direct/transform.h"

#include "src/solvers/direct/eigenvectors.h"

#include <complex.h>
#include <stdlib.h>

typedef struct Copy {
    int32_t from;
    float sign;
} Copy;

/* The real and imaginary parts of a term and of its mirror image, and the modes that they make.
 * Where an index is repeated, because there are fewer than four, the first has all the weight. */
typedef struct Block {
    int32_t part[4], mode[4], modes;
    double weight[16]; /* a row for each mode */
} Block;

/* ---- The tables of the fast transforms ---- */

typedef enum Kind { PERIODIC, NEUMANN, DIRICHLET, MIXED, FACES, DENSE } Kind;

static Kind kind_of(const Line *line)
{
    const double *h = line->axis.h;
    if (line->axis.edges)
        return DENSE;
    if (line->periodic)
        return PERIODIC;
    if (line->axis.placing != CENTRES)
        return FACES;
    if ((h[0] > 0 && isfinite(h[0])) || (h[1] > 0 && isfinite(h[1])))
        return DENSE;
    return h[0] != h[1] ? MIXED : h[0] > 0 ? DIRICHLET : NEUMANN;
}

/* N. Two kinds continue the line beyond a Dirichlet wall, as its negative image. */
static int64_t sequence_length(const Line *line)
{
    return line->cells * (kind_of(line) == MIXED || kind_of(line) == FACES ? 2 : 1);
}

static int64_t fft_length(const Line *line)
{
    const int64_t length = sequence_length(line);
    return length % 2 ? length : length / 2;
}

/* Where y[j] comes from. For values at centres, the even cells come first and then the odd ones
 * backwards (Makhoul's order). Alternating signs turn the sines of Dirichlet walls into cosines. */
static Copy source_of(const Line *line, int64_t j)
{
    const Kind kind = kind_of(line);
    const int64_t n = line->cells, length = sequence_length(line);
    if (kind == PERIODIC)
        return (Copy){(int32_t)j, 1};
    if (kind == FACES && j % n == 0)
        return (Copy){(int32_t)(line->first ? 0 : n - 1), 0};
    if (kind == FACES)
        return (Copy){(int32_t)(min64(j, length - j) - 1 + line->first), j < n ? 1 : -1};
    const int64_t i = 2 * j < length ? 2 * j : 2 * (length - j) - 1;
    if (kind != MIXED)
        return (Copy){(int32_t)i, kind == DIRICHLET && i % 2 ? -1 : 1};
    const int64_t from_neumann = min64(i, length - 1 - i);
    return (Copy){(int32_t)(line->axis.h[0] > 0 ? n - 1 - from_neumann : from_neumann),
                  i < n ? 1 : -1};
}

typedef struct Wave {
    int64_t k;
    double phase;
    double half_waves; /* along the line */
    bool is_wall;
} Wave;

static Wave wave_of(const Line *line, int64_t mode)
{
    const Kind kind = kind_of(line);
    const int64_t length = sequence_length(line);
    if (kind == PERIODIC)
        return (Wave){(mode + 1) / 2, mode > 0 && mode % 2 == 0 ? M_PI / 2 : 0,
                      (double)(mode + mode % 2)};
    if (kind == FACES)
        return (Wave){mode + 1, M_PI / 2, (double)(mode < line->count ? mode + 1 : 1),
                      mode == line->count};
    const int64_t k = kind == MIXED ? 2 * mode + 1 : mode;
    const double phase = M_PI * (double)k / (double)(2 * length);
    const double half_waves =
        kind == DIRICHLET ? (double)(length - k) : (double)k / (kind == MIXED ? 2 : 1);
    return 2 * k > length ? (Wave){length - k, -phase, half_waves} : (Wave){k, phase, half_waves};
}

/* Term k of the FFT of y is a Z[k] + b conj(Z[-k]), where Z is the FFT that is taken. */
static void add_mode(Transform *t, int64_t mode)
{
    const Line *line = &t->line;
    const Wave wave = wave_of(line, mode);
    const int64_t length = sequence_length(line), terms = t->fft.length;
    const double root = 2 * sin(M_PI * wave.half_waves / (double)(2 * line->cells));
    t->eigenvalue[mode] = line->axis.k * root * root / (line->axis.spacing * line->axis.spacing);

    const double mean_square = 2 * wave.k % length ? 0.5 : cos(wave.phase) * cos(wave.phase);
    const double complex factor =
        wave.is_wall ? 0 : cexp(-I * wave.phase) / sqrt(mean_square * (double)length);
    const double complex twist =
        length % 2 ? -1 : I * cexp(-2 * M_PI * I * (double)wave.k / (double)length);
    const double complex a = factor * (1 - twist) / 2, b = factor * (1 + twist) / 2;

    const int64_t term = wave.k % terms, mirror = (terms - term) % terms;
    Block *block = &t->block[min64(term, mirror)];
    double *weight = block->weight + 4 * (ptrdiff_t)block->modes;
    for (int m = block->modes++; m < 4; m++)
        block->mode[m] = (int32_t)mode;
    weight[term > mirror ? 2 : 0] += creal(a);
    weight[term > mirror ? 3 : 1] -= cimag(a);
    weight[mirror > term ? 2 : 0] += creal(b);
    weight[mirror > term ? 3 : 1] += cimag(b);
}

static Status create_fast(Transform *t, Error *error)
{
    const Line *line = &t->line;
    const int64_t length = sequence_length(line), terms = fft_length(line);
    TRY(fft_create(&t->fft, terms, error));
    t->to_fft = allocate(2 * (size_t)terms, sizeof *t->to_fft, error);
    t->from_fft = allocate((size_t)line->cells, sizeof *t->from_fft, error);
    t->block = allocate((size_t)terms / 2 + 1, sizeof *t->block, error);
    if (!t->to_fft || !t->from_fft || !t->block)
        return error->status;
    for (int64_t j = 0; j < length; j++) {
        const int32_t part = (int32_t)(length % 2 ? 2 * j : j);
        const Copy source = t->to_fft[part] = source_of(line, j);
        t->from_fft[source.from] = (Copy){part ^ 1, source.sign};
    }
    for (int64_t k = 0; k <= terms / 2; k++)
        for (int i = 0; i < 4; i++)
            t->block[k].part[i] = (int32_t)(2 * (i < 2 ? k : (terms - k) % terms) + i % 2);
    for (int64_t mode = 0; mode < line->cells; mode++)
        add_mode(t, mode);
    return STATUS_OK;
}

/* ---- Running them ---- */

INLINED void copy(const Copy *table, int64_t count, Tile from, Tile to)
{
    for (int64_t i = 0; i < count; i++) {
        const Lanes *source = from.first + table[i].from * from.stride;
        const double sign = table[i].sign;
        FOR_EACH_LANE (lane)
            to.first[i * to.stride].at[lane] = sign * source->at[lane];
    }
}

INLINED void combine(const Block *restrict b, bool forward, Lanes *parts, Tile modes)
{
    const ptrdiff_t step = forward ? 1 : 4;
    Lanes *part[4], *mode[4];
    for (int i = 0; i < 4; i++) {
        part[i] = parts + b->part[forward ? i : i ^ 1];
        mode[i] = modes.first + b->mode[i] * modes.stride;
        if (!forward)
            __builtin_prefetch(mode[i] + 1, 0, 2); /* for the next tile */
    }
    Lanes *const *from = forward ? part : mode, *const *to = forward ? mode : part;
    FOR_EACH_LANE (lane) {
        const double x[4] = {from[0]->at[lane], from[1]->at[lane], from[2]->at[lane],
                             from[3]->at[lane]};
        UNROLLED
        for (ptrdiff_t i = 3; i >= 0; i--) {
            const double *w = b->weight + i * (forward ? 4 : 1);
            to[i]->at[lane] =
                (w[0] * x[0] + w[step] * x[1]) + (w[2 * step] * x[2] + w[3 * step] * x[3]);
        }
    }
}

WIDE static void fast_forward(const Transform *t, Tile values, Tile modes, Lanes *work)
{
    copy(t->to_fft, 2 * t->fft.length, values, (Tile){work, 1});
    Lanes *parts = fft_run(&t->fft, work);
    for (const Block *b = t->block, *last = b + t->fft.length / 2; b <= last; b++)
        if (b->modes > 0)
            combine(b, true, parts, modes);
}

WIDE static void fast_backward(const Transform *t, Tile modes, Tile values, Lanes *work)
{
    for (const Block *b = t->block, *last = b + t->fft.length / 2; b <= last; b++)
        combine(b, false, work, modes);
    copy(t->from_fft, t->line.cells, (Tile){fft_run(&t->fft, work), 1}, values);
}

/* ---- Dense transforms ---- */

static Status create_dense(Transform *t, Heartbeat *heartbeat, Error *error)
{
    const Line *line = &t->line;
    const int64_t n = line->cells, count = line->count;
    AUTO_FREE double *vectors = allocate((size_t)(count * count), sizeof *vectors, error);
    for (int way = 0; way < 2; way++)
        t->matrix[way] = allocate((size_t)(n * n), sizeof(double), error);
    if (!vectors || !t->matrix[0] || !t->matrix[1])
        return error->status;
    TRY(line_eigenvectors(line, heartbeat, t->eigenvalue, vectors, error));
    if (count < n)
        t->eigenvalue[count] = count ? t->eigenvalue[0] : 1;
    for (int64_t mode = 0; mode < count; mode++)
        for (int64_t j = 0; j < count; j++) {
            const double value = vectors[mode * count + j];
            t->matrix[0][mode * n + line->first + j] = value * line_weight(line, j);
            t->matrix[1][(line->first + j) * n + mode] = value;
        }
    return STATUS_OK;
}

/* It takes four rows at once, so that their sums need not wait for each other. */
WIDE static void multiply(const double *matrix, int64_t n, Tile from, Tile to, Lanes *work)
{
    for (int64_t j = 0; j < n; j++)
        work[j] = from.first[j * from.stride];
    for (int64_t i = 0; i < n; i += 4) {
        const int64_t row[4] = {i, min64(i + 1, n - 1), min64(i + 2, n - 1), min64(i + 3, n - 1)};
        Lanes sum[4] = {0};
        for (int64_t j = 0; j < n; j++)
            UNROLLED
        for (int r = 0; r < 4; r++)
            FOR_EACH_LANE (lane)
                sum[r].at[lane] += matrix[row[r] * n + j] * work[j].at[lane];
        for (int r = 0; r < 4; r++)
            to.first[row[r] * to.stride] = sum[r];
    }
}

/* ---- Both ---- */

bool transform_is_fast(const Line *line)
{
    return kind_of(line) != DENSE;
}

bool transform_exists(const Line *line)
{
    return transform_is_fast(line) ? line->cells <= MOST_CELLS
                                   : line->cells <= MOST_DENSE_CELLS && !line->periodic;
}

int64_t transform_work_size(const Line *line)
{
    return transform_is_fast(line) ? fft_work_size(fft_length(line)) : line->cells;
}

double transform_bytes(const Line *line)
{
    const size_t per_term = sizeof(Block) / 2 + 4 * sizeof(Copy) + 4 * sizeof(double);
    return transform_is_fast(line) ? (double)fft_length(line) * (double)per_term
                                   : 3 * sizeof(double) * pow((double)line->cells, 2);
}

Status transform_create(Transform *t, const Line *line, Heartbeat *heartbeat, Error *error)
{
    *t = (Transform){*line, allocate((size_t)line->cells, sizeof *t->eigenvalue, error)};
    if (!t->eigenvalue)
        return error->status;
    return transform_is_fast(line) ? create_fast(t, error) : create_dense(t, heartbeat, error);
}

void transform_destroy(Transform *t)
{
    fft_destroy(&t->fft);
    free(t->eigenvalue);
    free(t->to_fft);
    free(t->from_fft);
    free(t->block);
    free(t->matrix[0]);
    free(t->matrix[1]);
    *t = (Transform){0};
}

void transform_forward(const Transform *t, Tile values, Tile modes, Lanes *work)
{
    if (t->block)
        fast_forward(t, values, modes, work);
    else
        multiply(t->matrix[0], t->line.cells, values, modes, work);
}

void transform_backward(const Transform *t, Tile modes, Tile values, Lanes *work)
{
    if (t->block)
        fast_backward(t, modes, values, work);
    else
        multiply(t->matrix[1], t->line.cells, modes, values, work);
}
