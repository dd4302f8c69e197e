/* The direct Poisson solver, for boxes with no solids.
 *
 * A transform along one axis, a periodic one if there is any, leaves a tridiagonal system along the
 * other axis for each wavenumber. In this file a row runs along the first axis and a column along
 * the second. Workers hold whole rows for the transforms and whole columns for those systems:
 *
 *     shards -> rows, transform -> columns, solve -> rows, transform back -> shards
 *
 * One worker with one thread instead eliminates each row as it is transformed, while it is in
 * cache.
 *
 * Every row goes through the same unmeasured FFTW plan at the same alignment, and every column is
 * solved alone, so the bits do not depend on which worker or thread holds them. */
#include "kernels/base/pages.h"
#include "mpi/comm/transpose.h"
#include "src/solvers/poisson.h"
#include "src/solvers/tridiagonal.h"

#include <fftw3.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { LINE = 8 /* doubles in a cache line */, WORK_ROWS = 3 };

typedef struct Direct {
    PoissonProblem problem;
    int axis;              /* of the grid, along which rows run */
    int64_t n, rows;       /* cells along a row and along a column */
    bool periodic, cyclic; /* the rows are; the columns are too */
    int64_t width;         /* doubles in the spectrum of a row, a multiple of LINE */
    double scale;          /* of the result */
    bool has_own_rows;     /* shards span whole rows as they are */
    Box row_box, column_box;
    float *slab; /* the source and psi in whole rows, unless has_own_rows */
    double *spectrum;
    Tridiagonal systems; /* with one worker, its values are the spectrum */
    double *sine;        /* sin(pi i / n) */
    double *work;        /* WORK_ROWS for each thread */
    char *memory;        /* of all those arrays */
    size_t bytes;
    fftw_plan forward, backward;
    Transpose to_rows, to_columns, from_columns, from_rows;
} Direct;

/* ---- Decompositions ---- */

static int64_t share(int64_t count, int part, int parts)
{
    return count * part / parts;
}

static Box shard_box(const void *context, int shard)
{
    const Direct *d = context;
    const Box box = layout_box(d->problem.layout, shard);
    const int a = d->axis, b = 1 - a;
    return (Box){{box.lo[a], box.lo[b], 0}, {box.hi[a], box.hi[b], 1}};
}

static Box row_box(const void *context, int shard)
{
    const Direct *d = context;
    const int parts = d->problem.team->size;
    if (d->has_own_rows)
        return shard_box(d, shard);
    return (Box){{0, share(d->rows, shard, parts), 0}, {d->n, share(d->rows, shard + 1, parts), 1}};
}

static Box spectrum_box(const void *context, int shard)
{
    Box box = row_box(context, shard);
    box.hi[0] = ((const Direct *)context)->width;
    return box;
}

static Box column_box(const void *context, int shard)
{
    const Direct *d = context;
    const int parts = d->problem.team->size;
    return (Box){{share(d->width, shard, parts), 0, 0},
                 {share(d->width, shard + 1, parts), d->rows, 1}};
}

/* ---- Transforms ---- */

/* out[k] = the sum over 0 < i < n of in[i] sin(pi i k / n), through one real FFT of length n
 * (Cooley, Lewis and Welch, J. Sound Vib. 12 (1970) 315-337). FFTW's own takes three times as long.
 * `in` and `work` are overwritten, and `out` may be `in`. */
ALSO_AVX2 static void sine_transform(const Direct *d, double *in, double *work, double *out)
{
    const int64_t n = d->n;
    in[0] = 0;
    CURLEW_INDEPENDENT
    for (int64_t i = 1; i <= n / 2; i++) {
        const double even = d->sine[i] * (in[i] + in[n - i]), odd = 0.5 * (in[i] - in[n - i]);
        in[i] = even + odd;
        in[n - i] = even - odd;
    }
    fftw_execute_dft_r2c(d->forward, in, (fftw_complex *)work);
    double sum = -0.5 * work[0];
    for (int64_t k = 0; k < n; k += 2) {
        sum += work[k];
        out[k] = -work[k + 1];
        out[k + 1] = sum;
    }
    out[0] = out[n] = 0;
}

/* On the low wall there is nothing to transform: only a channel's has a value, and just one. */
static bool is_low_wall(const Direct *d, int64_t j)
{
    return !d->cyclic && d->row_box.lo[1] + j == 0;
}

/* Here and below, `j` counts this worker's rows. */
ALSO_AVX2 static void transform_row(const Direct *d, StridedArray source, const double *island_sums,
                                    int64_t j, double *work, double *spectrum)
{
    if (is_low_wall(d, j)) {
        memset(spectrum, 0, (size_t)d->width * sizeof *spectrum);
        spectrum[0] = d->periodic ? island_sums[0] : 0;
        return;
    }
    const float *row = (float *)source.first + j * source.stride[1];
    for (int64_t i = 0; i < d->n; i++)
        work[i] = row[i * source.stride[0]];
    if (d->periodic)
        fftw_execute_dft_r2c(d->forward, work, (fftw_complex *)spectrum);
    else
        sine_transform(d, work, work + d->width, spectrum);
}

/* Overwrites `spectrum`. */
ALSO_AVX2 static void restore_row(const Direct *d, double *spectrum, double *work, int64_t j,
                                  StridedArray psi)
{
    if (is_low_wall(d, j))
        for (int64_t i = 0; i < d->n; i++)
            work[i] = d->periodic ? spectrum[0] : 0;
    else if (d->periodic)
        fftw_execute_dft_c2r(d->backward, (fftw_complex *)spectrum, work);
    else
        sine_transform(d, spectrum, work + d->width, work);
    float *row = (float *)psi.first + j * psi.stride[1];
    const double scale = d->scale;
    for (int64_t i = 0; i < d->n; i++)
        row[i * psi.stride[0]] = (float)(scale * work[i]);
}

/* Each double of a row's spectrum is a column. Those that stand for no wave are left at 0. */
static void factorise(Direct *d)
{
    const double aspect = d->problem.spacing[1 - d->axis] / d->problem.spacing[d->axis];
    for (int64_t k = d->column_box.lo[0]; k < d->column_box.hi[0]; k++) {
        const int64_t half_waves = d->periodic ? k - k % 2 : k;
        const double root = 2 * aspect * sin(M_PI * (double)half_waves / (double)(2 * d->n));
        if (half_waves > 0 ? half_waves <= d->n - !d->periodic : k == 0 && d->periodic)
            tridiagonal_factorise(&d->systems, k - d->column_box.lo[0], root * root);
    }
}

/* ---- The method ---- */

/* The next `count` doubles of d->memory, aligned to a cache line. With none, it only counts. */
static double *take(Direct *d, int64_t count)
{
    double *first = d->memory ? (double *)(d->memory + d->bytes) : NULL;
    d->bytes += (size_t)(count / LINE + 1) * LINE * sizeof(double);
    return first;
}

static void lay_out(Direct *d)
{
    const int64_t count = box_length(d->column_box, 0);
    d->bytes = 0;
    d->slab = (float *)take(d, d->has_own_rows ? 0 : box_count(d->row_box) / 2 + 1);
    d->spectrum = take(d, box_length(d->row_box, 1) * d->width);
    d->systems = (Tridiagonal){.count = count, .rows = d->rows, .cyclic = d->cyclic};
    d->systems.values = d->problem.team->size == 1 ? d->spectrum : take(d, count * d->rows);
    d->systems.factor = take(d, d->cyclic ? count : count * d->rows);
    d->systems.wrap = take(d, count);
    d->systems.reached = (int64_t *)take(d, d->rows);
    d->systems.carry = take(d, count);
    d->sine = take(d, d->n);
    d->work = take(d, WORK_ROWS * d->width * d->problem.threads);
}

static Status plan_transposes(Direct *d, Transpose *there, Transpose *back, ShardBox *from,
                              ShardBox *to, size_t element, Error *error)
{
    Team *team = d->problem.team;
    TRY(transpose_create(there, team, &(TransposeShape){TRANSPOSE_COPY, element, from, to, d},
                         error));
    return transpose_create(back, team, &(TransposeShape){TRANSPOSE_COPY, element, to, from, d},
                            error);
}

static Status prepare(Direct *d, const PoissonProblem *problem, Error *error)
{
    const Layout *layout = problem->layout;
    const int axis = !layout->periodic[0] && layout->periodic[1];
    *d = (Direct){.problem = *problem,
                  .axis = axis,
                  .n = layout->cells[axis],
                  .rows = layout->cells[1 - axis],
                  .periodic = layout->periodic[axis],
                  .cyclic = layout->periodic[1 - axis],
                  .width = (layout->cells[axis] + 1) / LINE * LINE + LINE,
                  .has_own_rows = layout->parts[axis] == 1};
    if (d->n > INT_MAX)
        return FAIL(error, STATUS_BAD_INPUT, "grid.cells: FFTW takes at most %d", INT_MAX);
    const double h = problem->spacing[1 - axis];
    d->scale = (d->periodic ? 1 : 2) * h * h / (double)d->n;
    d->row_box = row_box(d, problem->team->shard);
    d->column_box = column_box(d, problem->team->shard);
    lay_out(d);
    d->memory = pages_allocate(d->bytes, error);
    if (!d->memory)
        return error->status;
    lay_out(d);
    for (int64_t i = 0; i < d->n; i++)
        d->sine[i] = sin(M_PI * (double)i / (double)d->n);
    factorise(d);
    fftw_complex *other = (fftw_complex *)(d->work + d->width);
    d->forward = fftw_plan_dft_r2c_1d((int)d->n, d->work, other, FFTW_ESTIMATE);
    d->backward = fftw_plan_dft_c2r_1d((int)d->n, other, d->work, FFTW_ESTIMATE);
    if (!d->forward || !d->backward)
        return FAIL(error, STATUS_FAILED, "FFTW has no plan for length %d", (int)d->n);
    TRY(plan_transposes(d, &d->to_rows, &d->from_rows, shard_box, row_box, sizeof(float), error));
    return plan_transposes(d, &d->to_columns, &d->from_columns, spectrum_box, column_box,
                           sizeof(double), error);
}

static Status create(const PoissonProblem *problem, void **solver, Error *error)
{
    Direct *d = *solver = allocate(1, sizeof *d, error);
    return team_agree(problem->team, d ? prepare(d, problem, error) : error->status, error);
}

static StridedArray shard_array(const Direct *d, const float *first, ptrdiff_t stride)
{
    const Box box = shard_box(d, d->problem.team->shard);
    return (StridedArray){
        (float *)first, {box.lo[0], box.lo[1]}, {d->axis ? stride : 1, d->axis ? 1 : stride}};
}

static void call_fault_hook(const Direct *d)
{
    if (d->problem.fault_hook)
        d->problem.fault_hook(d->problem.context, PHASE_SOLVE);
}

static void solve_alone(const Direct *d, StridedArray source, const double *island_sums,
                        StridedArray psi)
{
    const Columns all = tridiagonal_columns(&d->systems, 0, d->width);
    double *row = d->work + 2 * d->width;
    for (int64_t j = 0; j < d->rows; j++) {
        transform_row(d, source, island_sums, j, d->work, row);
        tridiagonal_forward(&d->systems, all, j, row);
    }
    call_fault_hook(d);
    tridiagonal_turn(&d->systems, all);
    for (int64_t j = d->rows - 1; j >= 0; j--) {
        tridiagonal_backward(&d->systems, all, j, row);
        restore_row(d, row, d->work, j, psi);
    }
}

static void transform_rows(const Direct *d, StridedArray array, const double *island_sums,
                           bool forwards)
{
    const int threads = d->problem.threads;
    const int64_t count = box_length(d->row_box, 1);
#pragma omp parallel for num_threads(threads) if (threads > 1)
    for (int thread = 0; thread < threads; thread++) {
        double *work = d->work + WORK_ROWS * thread * d->width;
        for (int64_t j = share(count, thread, threads); j < share(count, thread + 1, threads); j++)
            if (forwards)
                transform_row(d, array, island_sums, j, work, d->spectrum + j * d->width);
            else
                restore_row(d, d->spectrum + j * d->width, work, j, array);
    }
}

static void solve_columns(const Direct *d)
{
    const int64_t count = d->systems.count;
    const int threads = d->problem.threads;
#pragma omp parallel for num_threads(threads) if (threads > 1)
    for (int thread = 0; thread < threads; thread++) {
        const int64_t lo = share(count, thread, threads), hi = share(count, thread + 1, threads);
        tridiagonal_solve(&d->systems, tridiagonal_columns(&d->systems, lo, hi));
    }
}

static Status solve(void *solver, const PoissonData *data, int64_t *iterations, Error *error)
{
    const Direct *d = solver;
    const bool transposes = d->problem.team->size > 1;
    const StridedArray source = shard_array(d, data->source, data->stride);
    const StridedArray psi = shard_array(d, data->psi, data->stride);
    const StridedArray slab = strided_array(d->slab, d->row_box, d->n);
    const StridedArray spectrum = strided_array(d->spectrum, d->row_box, d->width);
    const StridedArray columns = strided_array(d->systems.values, d->column_box, d->systems.count);
    *iterations = 0;
    if (!transposes && d->problem.threads == 1) {
        solve_alone(d, source, data->island_sums, psi);
        return STATUS_OK;
    }

    if (!d->has_own_rows)
        TRY(transpose_run(&d->to_rows, source, slab, error));
    transform_rows(d, d->has_own_rows ? source : slab, data->island_sums, true);
    if (transposes)
        TRY(transpose_run(&d->to_columns, spectrum, columns, error));
    call_fault_hook(d);
    solve_columns(d);
    if (transposes)
        TRY(transpose_run(&d->from_columns, columns, spectrum, error));
    transform_rows(d, d->has_own_rows ? psi : slab, NULL, false);
    return d->has_own_rows ? STATUS_OK : transpose_run(&d->from_rows, slab, psi, error);
}

static void destroy(void *solver)
{
    Direct *d = solver;
    if (!d)
        return;
    Transpose *transposes[] = {&d->to_rows, &d->to_columns, &d->from_columns, &d->from_rows};
    for (int s = 0; s < 4; s++)
        transpose_destroy(transposes[s]);
    if (d->forward)
        fftw_destroy_plan(d->forward);
    if (d->backward)
        fftw_destroy_plan(d->backward);
    pages_free(d->memory, d->bytes);
    free(d);
}

const PoissonMethod direct_method = {create, solve, destroy};
