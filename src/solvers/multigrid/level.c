/* The geometry of multigrid levels, and what is done with their vectors. */
#include "src/solvers/multigrid/level.h"

#include "kernels/base/bits.h"

#include <math.h>
#include <stdlib.h>

enum {
    CELLS_FOR_A_THREAD = 8192,
    MOST_THREADS = 256,
    WHOLE_CELLS = 2048, /* a level of this size is not worth its messages */
    COARSEST_CELLS = 128
};

/* A cell merges if it is at most this many times as wide as the narrowest that can. */
static const double MOST_ASPECT = 1.5;

/* ---- Geometry ---- */

/* The cells that a shard restricts to. */
static Box share_of(const Level *level, int shard)
{
    const Level *from = level;
    while (from->finer && (from == level || from->team != &from->alone))
        from = from->finer;
    Box box = from->finer ? from->own : layout_box(level->problem->layout, shard);
    for (const Level *to = from + 1; to <= level; to++)
        for (int a = 0; a < 3; a++) {
            box.lo[a] = box.lo[a] ? to->parent[a][box.lo[a] - 1] + 1 : 0;
            box.hi[a] = to->parent[a][box.hi[a] - 1] + 1;
        }
    return box;
}

static Box own_of(const void *context, int shard)
{
    const Level *level = context;
    const int64_t *n = level->cells;
    return level->team == &level->alone ? (Box){{0}, {n[0], n[1], n[2]}} : share_of(level, shard);
}

static Box padded_of(const void *context, int shard)
{
    const Level *level = context;
    Box box = own_of(level, shard);
    for (int n = 0; n < level->axes; n++) {
        box.lo[level->axis[n]]--;
        box.hi[level->axis[n]]++;
    }
    return box;
}

static double *new_vector(const Level *level)
{
    return allocate((size_t)level_size(level), sizeof(double), level->fault);
}

static Status lay_out(Level *level)
{
    const Layout *layout = level->problem->layout;
    TransposeShape shape = {TRANSPOSE_FILL, sizeof(double), own_of, padded_of, level};
    for (int a = 0; a < 3; a++) {
        if (layout->cells[a] > 1 || (a == 2 && level->axes == 0))
            level->axis[level->axes++] = a;
        shape.period[a] = layout->periodic[a] ? level->cells[a] : 0;
    }
    level->own = own_of(level, level->team->shard);
    level->padded = padded_of(level, level->team->shard);
    level->count = 1;
    for (int a = 0; a < 3; a++) {
        level->stride[a] = level->count;
        level->count *= box_length(level->padded, a);
    }
    for (int n = 0; n < level->axes; n++)
        level->face[level->axis[n]] = new_vector(level);
    TRY(level->fault->status);
    return transpose_create(&level->halo, level->team, &shape, level->fault);
}

Status level_create_finest(Level *level, const LinearProblem *problem, Error *fault)
{
    *level = (Level){.problem = problem, .fault = fault, .team = problem->team};
    for (int a = 0; a < 3; a++) {
        const int64_t cells = level->cells[a] = problem->layout->cells[a];
        if (!(level->width[a] = allocate((size_t)cells, sizeof(double), fault)))
            return fault->status;
        for (int64_t i = 0; i < cells; i++)
            level->width[a][i] =
                a < problem->layout->dims ? linear_width(&problem->axis[a], cells, i) : 1;
    }
    return lay_out(level);
}

/* The wider of a cell and the next, as diffusion sees it. */
static double pair_width(const Level *level, const double k[3], int a, int64_t i)
{
    if (i + 1 == level->cells[a] || k[a] == 0)
        return INFINITY;
    return fmax(level->width[a][i], level->width[a][i + 1]) / sqrt(k[a]);
}

static Status merge_along(Level *coarse, const double k[3], int a, double widest)
{
    const Level *fine = coarse->finer;
    const size_t cells = (size_t)fine->cells[a];
    coarse->width[a] = allocate(cells, sizeof(double), fine->fault);
    coarse->first[a] = allocate(cells + 1, sizeof(int64_t), fine->fault);
    coarse->parent[a] = allocate(cells, sizeof(int64_t), fine->fault);
    TRY(fine->fault->status);
    for (int64_t i = 0; i < fine->cells[a];) {
        const int64_t end = i + 1 + (pair_width(fine, k, a, i) <= widest), own = coarse->cells[a]++;
        for (; i < end; i++) {
            coarse->parent[a][i] = own;
            coarse->width[a][own] += fine->width[a][i];
        }
        coarse->first[a][own + 1] = end;
    }
    return STATUS_OK;
}

Status level_create_coarser(Level *coarse, const Level *fine, const double k[3])
{
    double narrowest = INFINITY;
    int64_t coupled = 1;
    for (int a = 0; a < 3; a++) {
        for (int64_t i = 0; i < fine->cells[a]; i++)
            narrowest = fmin(narrowest, pair_width(fine, k, a, i));
        coupled *= k[a] > 0 ? fine->cells[a] : 1;
    }
    if (coupled <= (fine->finer ? COARSEST_CELLS : 1))
        return STATUS_OK;
    *coarse = (Level){fine->problem, fine, fine->fault, .alone = team_of(MPI_COMM_NULL)};
    for (int a = 0; a < 3; a++)
        TRY(merge_along(coarse, k, a, MOST_ASPECT * narrowest));
    const bool small = coarse->cells[0] * coarse->cells[1] * coarse->cells[2] <= WHOLE_CELLS;
    coarse->team = small ? &coarse->alone : fine->team;
    return lay_out(coarse);
}

void level_destroy(Level *level)
{
    for (int a = 0; a < 3; a++) {
        free(level->width[a]);
        free(level->first[a]);
        free(level->parent[a]);
        free(level->face[a]);
    }
    free(level->contact);
    free(level->anchor);
    free(level->link);
    free(level->finer ? NULL : level->bridge);
    free(level->tally);
    free(level->body_flow);
    transpose_destroy(&level->halo);
    team_destroy(&level->alone);
    *level = (Level){0};
}

/* ---- Loops ---- */

int level_threads(const Level *level)
{
    const int64_t useful = min64(level->count / CELLS_FOR_A_THREAD, MOST_THREADS);
    return (int)max64(1, min64(level->problem->threads, useful));
}

static void run_rows(const Level *level, Box box, int thread, int threads, RowJob *job,
                     void *context)
{
    const int64_t ny = box_length(box, 1), rows = ny * box_length(box, 2);
    const int64_t first = rows * thread / threads, end = rows * (thread + 1) / threads;
    Row row = {{box.lo[0], box.lo[1] + first % ny, box.lo[2] + first / ny}, box_length(box, 0)};
    row.thread = thread;
    for (int64_t r = first; r < end; r++) {
        row.at = level_at(level, row.cell);
        job(level, &row, context);
        if (++row.cell[1] == box.hi[1]) {
            row.cell[1] = box.lo[1];
            row.cell[2]++;
        }
    }
}

void level_for_rows(const Level *level, Box box, RowJob *job, void *context)
{
    const int threads = level_threads(level);
    heartbeat_beat(level->problem->team->heartbeat);
    if (box_count(box) == 0)
        return;
    if (threads == 1) {
        run_rows(level, box, 0, 1, job, context);
        return;
    }
#pragma omp parallel for num_threads(level->problem->threads) schedule(static, 1)
    for (int thread = 0; thread < threads; thread++)
        run_rows(level, box, thread, threads, job, context);
}

/* ---- Communication ---- */

/* Ghost cells are no part of a vector's value, so a constant one may be filled too. */
void level_fill_ghosts(const Level *level, const double *x)
{
    const StridedArray array = level_array(level, (double *)x);
    if (level_is_sound(level) && level->halo.pieces > 0)
        transpose_run(&level->halo, array, array, level->fault);
}

void level_reduce(const Level *level, void *data, size_t bytes, Combine *combine)
{
    if (level_is_sound(level) && bytes > 0)
        team_reduce(level->team, data, bytes, combine, level->fault);
}

typedef struct Product {
    const double *x, *y;
    Tally *part; /* by thread */
} Product;

static void dot_row(const Level *level, const Row *row, void *context)
{
    (void)level;
    const Product *p = context;
    tally_add(&p->part[row->thread], p->x + row->at, p->y + row->at, row->length);
}

double level_dot(const Level *level, const double *x, const double *y)
{
    Tally part[MOST_THREADS], sum = {0};
    memset(part, 0, (size_t)level_threads(level) * sizeof *part);
    level_for_rows(level, level->own, dot_row, &(Product){x, y, part});
    for (int thread = 0; thread < level_threads(level); thread++)
        tally_merge(&sum, &part[thread], sizeof sum);
    level_reduce(level, &sum, sizeof sum, tally_merge);
    tally_add(&sum, x + level->count, y + level->count, level->bodies);
    return level_is_sound(level) ? tally_value(&sum) : NAN;
}

/* ---- Transfers ---- */

typedef struct Transfer {
    const Level *coarse;
    const double *from;
    double *to;
} Transfer;

/* The cells of [lo, hi) from `lo` on that are all pairs, and so need no look-up. */
static int64_t leading_pairs(const int64_t *first, int64_t lo, int64_t hi)
{
    for (int64_t end = hi; end > lo && end >= hi - 1; end--)
        if (first[end] - first[lo] == 2 * (end - lo))
            return end - lo;
    return 0;
}

VECTORISED static void restrict_row(const Level *coarse, const Row *row, void *context)
{
    const Transfer *t = context;
    const int64_t *first = coarse->first[0] + row->cell[0];
    const int64_t *first_j = coarse->first[1] + row->cell[1];
    const int64_t *first_k = coarse->first[2] + row->cell[2];
    const int64_t pairs = leading_pairs(first, 0, row->length);
    double *restrict to = t->to + row->at;
    memset(to, 0, (size_t)row->length * sizeof *to);
    for (int64_t k = first_k[0]; k < first_k[1]; k++)
        for (int64_t j = first_j[0]; j < first_j[1]; j++) {
            const double *from = t->from + box_index(coarse->finer->padded, first[0], j, k);
            for (int64_t i = 0; i < pairs; i++)
                to[i] += from[2 * i] + from[2 * i + 1];
            for (int64_t i = pairs; i < row->length; i++) {
                const double *own = from + (first[i] - first[0]);
                to[i] += first[i + 1] - first[i] == 2 ? own[0] + own[1] : own[0];
            }
        }
}

void level_restrict(const Level *coarse, const double *fine_x, double *x)
{
    const Level *fine = coarse->finer;
    const bool gathers = coarse->team->size < fine->team->size;
    if (fine->team->size > 1)
        level_fill_ghosts(fine, fine_x);
    if (gathers)
        memset(x, 0, (size_t)coarse->count * sizeof *x);
    level_for_rows(coarse, share_of(coarse, fine->team->shard), restrict_row,
                   &(Transfer){coarse, fine_x, x});
    if (gathers)
        level_reduce(fine, x, (size_t)coarse->count * sizeof *x, team_bitwise_or);
}

VECTORISED static void prolong_row(const Level *fine, const Row *row, void *context)
{
    (void)fine;
    const Transfer *t = context;
    int64_t *const *parents = t->coarse->parent;
    const int64_t *parent = parents[0] + row->cell[0], lo = parent[0];
    const double *from = t->from + box_index(t->coarse->padded, lo, parents[1][row->cell[1]],
                                             parents[2][row->cell[2]]);
    double *restrict to = t->to + row->at;
    const int64_t *first = t->coarse->first[0];
    const int64_t pairs =
        first[lo] == row->cell[0] ? leading_pairs(first, lo, parent[row->length - 1]) : 0;
    for (int64_t i = 0; i < pairs; i++) {
        to[2 * i] += from[i];
        to[2 * i + 1] += from[i];
    }
    for (int64_t i = 2 * pairs; i < row->length; i++)
        to[i] += from[parent[i] - lo];
}

void level_prolong(const Level *coarse, const double *x, double *fine_x)
{
    const Level *fine = coarse->finer;
    if (coarse->team->size > 1)
        level_fill_ghosts(coarse, x);
    level_for_rows(fine, fine->own, prolong_row, &(Transfer){coarse, x, fine_x});
    for (int body = 0; body < fine->bodies; body++)
        fine_x[fine->count + body] += x[coarse->count + body];
}
