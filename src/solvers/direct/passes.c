/* The loops of a solve. Lanes lie along x, but for lines along x, which are copied into a tile. */
#include "src/solvers/direct/passes.h"

#include <string.h>

enum { PART_CELLS = 4096 }; /* about so many, where a part need not be a plane */

/* A polynomial that is this small beside its terms has lost all but five digits. */
static const double RESONANCE = 1e-11;

/* ---- Memory ---- */

StridedArray pass_array(double *values, Box box)
{
    const int64_t width = vectors_for(box_length(box, 0)), row = width | (width >= 16);
    return (StridedArray){values,
                          {box.lo[0], box.lo[1], box.lo[2]},
                          {1, LANES * row, LANES * (row * box_length(box, 1) | 1)}};
}

int64_t pass_array_size(Box box)
{
    return pass_array(NULL, box).stride[2] / LANES * box_length(box, 2);
}

int64_t pass_work_size(const Line *line, int axis, int64_t width, bool sweeps, bool transforms)
{
    const int64_t lines = axis == 0 ? 1 : min64(SWEEP_LINES, LANES * vectors_for(width));
    return max64(sweeps ? vectors_for(line->cells * lines) : 0,
                 transforms ? line->cells + transform_work_size(line) : 0);
}

static StridedArray array_of(const Pass *pass, Box part)
{
    StridedArray array = pass_array(pass->values, pass->box);
    array.first = pass->values + strided_offset(array, part.lo[0], part.lo[1], part.lo[2]);
    memcpy(array.lo, part.lo, sizeof array.lo);
    return array;
}

/* ---- Parts and threads ---- */

typedef struct Job Job;
typedef void PartWork(const Job *job, Box part);

struct Job {
    const Pass *pass;
    PartWork *run;
    int64_t size[3]; /* of a part; 0 for the whole axis */
    bool descends;
    int axis;
    const Sweep *sweep;
    double divisor;
    /* Of the thread that runs it. */
    int thread;
    Lanes *work;
};

/* Each thread takes a run of consecutive parts. */
static void share_out(Job job)
{
    const Box box = job.pass->box;
    if (box_count(box) == 0)
        return;
    int64_t count[3];
    for (int axis = 0; axis < 3; axis++) {
        job.size[axis] = job.size[axis] ? job.size[axis] : box_length(box, axis);
        count[axis] = (box_length(box, axis) + job.size[axis] - 1) / job.size[axis];
    }
    const int64_t parts = count[0] * count[1] * count[2];
    const int threads = job.pass->problem->threads;
#pragma omp parallel for num_threads(threads) if (threads > 1) firstprivate(job)
    for (int thread = 0; thread < threads; thread++) {
        job.thread = thread;
        job.work = job.pass->work + thread * job.pass->work_size;
        const int64_t lo = parts * thread / threads, hi = parts * (thread + 1) / threads;
        for (int64_t i = lo; i < hi; i++) {
            int64_t index = job.descends ? hi - 1 - (i - lo) : i;
            Box part;
            for (int axis = 0; axis < 3; index /= count[axis++]) {
                part.lo[axis] = box.lo[axis] + index % count[axis] * job.size[axis];
                part.hi[axis] = min64(part.lo[axis] + job.size[axis], box.hi[axis]);
            }
            job.run(&job, part);
            heartbeat_beat(job.pass->problem->team->heartbeat);
        }
    }
}

static Job by_planes(const Pass *pass, PartWork *run, bool descends)
{
    const bool whole = pass->transforms[1] || box_length(pass->box, 2) > pass->problem->threads;
    const int64_t rows = LANES * vectors_for(PART_CELLS / (box_length(pass->box, 0) + 1) + 1);
    return (Job){pass, run, {0, whole ? 0 : rows, 1}, descends};
}

/* ---- Tiles of rows ---- */

/* Fewer than LANES rows are made up by repeating the last. */
INLINED void point_at_rows(double *row[LANES], StridedArray array, int64_t first, int64_t end)
{
    for (int lane = 0; lane < LANES; lane++)
        row[lane] = (double *)array.first + min64(first + lane, end - 1) * array.stride[1];
}

typedef double Pair __attribute__((vector_size(16), aligned(8), may_alias));

/* Transposes 2 x 2 values. A compiler left to itself moves values between the halves of longer
 * vectors, which is slow on AMD's processors. */
INLINED void transpose(const double *a, const double *b, double *firsts, double *seconds)
{
    const Pair p = *(const Pair *)a, q = *(const Pair *)b;
    *(Pair *)firsts = (Pair){p[0], q[0]};
    *(Pair *)seconds = (Pair){p[1], q[1]};
}

WIDE static void load_rows(StridedArray array, int64_t first, int64_t end, int64_t length,
                           Lanes *restrict tile)
{
    double *row[LANES];
    point_at_rows(row, array, first, end);
    for (int64_t i = 0; i + 1 < length; i += 2) {
        UNROLLED
        for (int lane = 0; lane < LANES; lane += 2)
            transpose(row[lane] + i, row[lane + 1] + i, tile[i].at + lane, tile[i + 1].at + lane);
    }
    for (int lane = 0; length % 2 && lane < LANES; lane++)
        tile[length - 1].at[lane] = row[lane][length - 1];
}

WIDE static void store_rows(StridedArray array, int64_t first, int64_t end, int64_t length,
                            const Lanes *restrict tile)
{
    double *row[LANES];
    point_at_rows(row, array, first, end);
    for (int64_t i = 0; i + 1 < length; i += 2) {
        UNROLLED
        for (int lane = 0; lane < LANES; lane += 2)
            transpose(tile[i].at + lane, tile[i + 1].at + lane, row[lane] + i, row[lane + 1] + i);
    }
    for (int lane = 0; length % 2 && lane < LANES; lane++)
        row[lane][length - 1] = tile[length - 1].at[lane];
}

/* ---- Up and down ---- */

typedef void TransformWay(const Transform *transform, Tile from, Tile to, Lanes *work);

static void transform_x(const Job *job, Box part, TransformWay *way)
{
    const StridedArray array = array_of(job->pass, part);
    const int64_t length = box_length(part, 0), rows = box_length(part, 1);
    const Tile tile = {job->work, 1};
    for (int64_t j = 0; job->pass->transforms[0] && j < rows; j += LANES) {
        load_rows(array, j, rows, length, tile.first);
        way(&job->pass->transform[0], tile, tile, tile.first + length);
        store_rows(array, j, rows, length, tile.first);
    }
}

static void transform_y(const Job *job, Box part, TransformWay *way)
{
    const StridedArray array = array_of(job->pass, part);
    for (int64_t i = 0; job->pass->transforms[1] && i < vectors_for(box_length(part, 0)); i++) {
        const Tile tile = {(Lanes *)array.first + i, array.stride[1] / LANES};
        way(&job->pass->transform[1], tile, tile, job->work);
    }
}

static void clear_walls(const Pass *pass, Box part)
{
    for (int axis = 0; axis < 3; axis++) {
        const Line line = line_of(pass->problem, axis);
        Box wall = part;
        wall.lo[axis] = line.first ? 0 : line.count;
        wall.hi[axis] = line.first ? 1 : line.cells;
        wall = box_intersect(wall, part);
        if (box_count(wall) == 0)
            continue;
        const StridedArray array = array_of(pass, wall);
        for (int64_t j = 0; j < box_length(wall, 1); j++)
            memset((double *)array.first + j * array.stride[1], 0,
                   (size_t)box_length(wall, 0) * sizeof(double));
    }
}

static void go_up(const Job *job, Box part)
{
    const Pass *pass = job->pass;
    if (pass->has_shard) {
        pass->data->read(pass->data->context, LINEAR_SOURCE, part, array_of(pass, part));
        clear_walls(pass, part);
        if (pass->imbalance)
            imbalance_add(pass->imbalance, job->thread, part, array_of(pass, part));
    }
    transform_x(job, part, transform_forward);
    transform_y(job, part, transform_forward);
}

static void go_down(const Job *job, Box part)
{
    const Pass *pass = job->pass;
    transform_y(job, part, transform_backward);
    transform_x(job, part, transform_backward);
    if (pass->has_shard) {
        clear_walls(pass, part);
        pass->data->write(pass->data->context, part, array_of(pass, part));
    }
}

void pass_up(const Pass *pass)
{
    share_out(by_planes(pass, go_up, false));
}

void pass_down(const Pass *pass)
{
    share_out(by_planes(pass, go_down, true));
}

/* ---- The last axis ---- */

static double eigenvalue(const Pass *pass, int axis, int64_t mode)
{
    return pass->transform[axis].eigenvalue ? pass->transform[axis].eigenvalue[mode] : 0;
}

/* What the axes before the last add to the eigenvalue, for `count` lines from the start of a part.
 * Those beyond its end get NaN: any number would in time leave slow subnormals in the padding. */
static void sum_earlier_axes(const Job *job, Box part, int count, double *sum)
{
    const double y = job->axis > 1 ? eigenvalue(job->pass, 1, part.lo[1]) : 0;
    for (int i = 0; i < count; i++)
        sum[i] = job->axis == 0                ? 0
                 : part.lo[0] + i < part.hi[0] ? eigenvalue(job->pass, 0, part.lo[0] + i) + y
                                               : NAN;
}

static void sweep_part(const Job *job, Box part)
{
    const StridedArray array = array_of(job->pass, part);
    const double *c = job->pass->data->c;
    const int lines = job->axis ? LANES * (int)vectors_for(box_length(part, 0)) : 1;
    double shift[SWEEP_LINES];
    sum_earlier_axes(job, part, lines, shift);
    for (int i = 0; i < lines; i++)
        shift[i] = c[0] + c[1] * shift[i];
    sweep_solve(job->sweep, c[1], shift, lines, array.first, array.stride[job->axis],
                (double *)job->work);
}

void pass_sweep(const Pass *pass, int axis, const Sweep *sweep)
{
    Job job = {pass, sweep_part, {SWEEP_LINES, 1, 1}, .axis = axis, .sweep = sweep};
    job.size[axis] = 0;
    share_out(job);
}

/* It has zeros above its degree, so that one unrolled loop serves for all. */
typedef struct Polynomial {
    double c[MAX_DEGREE + 1];
} Polynomial;

static Polynomial polynomial_of(const Pass *pass)
{
    Polynomial p = {0};
    memcpy(p.c, pass->data->c, (size_t)(pass->problem->degree + 1) * sizeof *p.c);
    return p;
}

INLINED double value_at(const Polynomial *p, double lambda)
{
    double value = p->c[MAX_DEGREE];
    for (int power = MAX_DEGREE - 1; power >= 0; power--)
        value = value * lambda + p->c[power];
    return value;
}

/* The mode that is constant in a singular region gets the amplitude 0. Meanwhile the next tile is
 * fetched from memory. */
WIDE static void divide(Polynomial p, const double *restrict earlier, const Transform *last,
                        Lanes *restrict modes, Tile next)
{
    const double constant = p.c[0] == 0 ? INFINITY : p.c[0];
    for (int64_t m = 0; m < last->line.cells; m++) {
        const double own = last->eigenvalue[m];
        FOR_EACH_LANE (lane) {
            const double lambda = earlier[lane] + own;
            modes[m].at[lane] /= lambda == 0 ? constant : value_at(&p, lambda);
        }
        __builtin_prefetch(next.first + m * next.stride, 0, 2);
    }
}

static void divide_part(const Job *job, Box part)
{
    const Pass *pass = job->pass;
    const Transform *last = &pass->transform[job->axis];
    const StridedArray array = array_of(pass, part);
    const int64_t length = last->line.cells;
    const Tile modes = {job->work, 1};
    const Tile values = job->axis ? (Tile){array.first, array.stride[job->axis] / LANES} : modes;
    double earlier[LANES];
    sum_earlier_axes(job, part, LANES, earlier);
    if (job->axis == 0)
        load_rows(array, 0, box_length(part, 1), length, modes.first);
    transform_forward(last, values, modes, job->work + length);
    divide(polynomial_of(pass), earlier, last, modes.first,
           (Tile){values.first + 1, values.stride});
    transform_backward(last, modes, values, job->work + length);
    if (job->axis == 0)
        store_rows(array, 0, box_length(part, 1), length, modes.first);
}

void pass_divide(const Pass *pass, int axis)
{
    Job job = {pass, divide_part, {1, 1, 1}, .axis = axis};
    job.size[axis] = 0;
    job.size[!axis] = LANES;
    share_out(job);
}

static void scale_row(const Job *job, Box row)
{
    double *values = array_of(job->pass, row).first;
    for (int64_t i = 0; i < box_length(row, 0); i++)
        values[i] /= job->divisor;
}

void pass_scale(const Pass *pass, double divisor)
{
    share_out((Job){pass, scale_row, {0, 1, 1}, .divisor = divisor});
}

/* ---- Resonance ---- */

WIDE static double resonance_in_row(Polynomial p, const double *x, int64_t count, double others)
{
    Polynomial margin;
    for (int power = 0; power <= MAX_DEGREE; power++)
        margin.c[power] = RESONANCE * fabs(p.c[power]);
    int64_t found = -1;
    for (int64_t i = 0; i < count; i++) {
        const double lambda = x[i] + others;
        found = max64(found, fabs(value_at(&p, lambda)) < value_at(&margin, lambda) ? i : -1);
    }
    return found < 0 ? 0 : x[found] + others;
}

double pass_find_resonance(const Pass *pass)
{
    static const double none = 0;
    const Box box = pass->box;
    const double *x = pass->transform[0].eigenvalue;
    double found = 0;
    for (int64_t k = box.lo[2]; k < box.hi[2]; k++) {
        for (int64_t j = box.lo[1]; j < box.hi[1]; j++)
            found = fmax(found, resonance_in_row(polynomial_of(pass), x ? x + box.lo[0] : &none,
                                                 x ? box_length(box, 0) : 1,
                                                 eigenvalue(pass, 1, j) + eigenvalue(pass, 2, k)));
        heartbeat_beat(pass->problem->team->heartbeat);
    }
    return found;
}
