/* Evaluates the averaged expressions, takes their means over the dropped axes, and adds them up. */
#include "src/engine/averages.h"

#include "kernels/base/bits.h"
#include "kernels/base/pages.h"
#include "kernels/reduce/binned_sum.h"
#include "src/engine/schedule.h"

#include <stdlib.h>
#include <string.h>

enum { RUNS_PER_TICK = 256, BAND_ROWS = 8 };

/* How a shard's cells map to its means. */
typedef struct Shape {
    AxisSet dropped;
    Box box, kept; /* the second is the first, one cell thick along the dropped axes */
    int values;    /* the expressions, and for a mean their weight too */
    int split;     /* the axis along which threads share the cells */
    int copies;    /* of the partial sums; threads need their own if that axis is dropped */
    int64_t means; /* values times the cells of `kept` */
} Shape;

static Shape shape_of(const Config *config, Box box)
{
    const Averages *averages = &config->output.averages;
    Shape shape = {averages->over,
                   box,
                   box,
                   averages->of.count + (averages->over != 0),
                   config->setup.grid.dims - 1,
                   config->parallel.threads};
    for (int axis = 0; axis < config->setup.grid.dims; axis++)
        if (shape.dropped >> axis & 1) {
            shape.kept.hi[axis] = shape.kept.lo[axis] + 1;
        } else {
            shape.split = axis;
            shape.copies = 1;
        }
    shape.means = shape.values * box_count(shape.kept);
    return shape;
}

static Shape own_shape(const Averager *averager)
{
    return shape_of(averager->stepper->config, averager->stepper->arrays.patch.box);
}

static size_t sums_bytes(const Config *config, Box box)
{
    return shard_sums_bytes(&(Shard){box, &config->plan.cells});
}

static size_t partial_bytes(Shape shape)
{
    return shape.dropped ? (size_t)((shape.copies + 1) * shape.means) * BINNED_SUM_BYTES : 0;
}

Status averages_open(Averager *averager, Stepper *stepper, Evaluator *formulas,
                     const Layout *layout, Error *error)
{
    *averager = (Averager){stepper, formulas, layout};
    if (stepper->config->output.averages.of.count == 0)
        return STATUS_OK;
    const Shape shape = own_shape(averager);
    averager->sums = pages_allocate(sums_bytes(stepper->config, shape.box) + 1, error);
    averager->partial = pages_allocate(partial_bytes(shape) + 1, error);
    return averager->sums && averager->partial ? STATUS_OK : STATUS_FAILED;
}

void averages_close(Averager *averager)
{
    if (averager->sums)
        pages_free(averager->sums,
                   sums_bytes(averager->stepper->config, own_shape(averager).box) + 1);
    if (averager->partial)
        pages_free(averager->partial, partial_bytes(own_shape(averager)) + 1);
}

WIDE static uint64_t sum_of_bits(const double *values, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += double_bits(values[i]);
    return sum;
}

static uint64_t checksum_of(const Averager *averager)
{
    const Stepper *stepper = averager->stepper;
    return sum_of_bits(averager->sums,
                       sums_bytes(stepper->config, stepper->arrays.patch.box) / sizeof(double));
}

bool averages_are_intact(const Averager *averager)
{
    return checksum_of(averager) == averager->checksum;
}

bool averages_check_out(Averager *averager, const Shard *shard)
{
    if (!averager->sums)
        return true;
    memcpy(averager->sums, shard_sums(shard), shard_sums_bytes(shard));
    averager->checksum = checksum_of(averager);
    return shard_hash_sums(shard, averager->sums) == shard->sums_checksum;
}

/* ---- One sample ---- */

static BinnedSums partial_of(const Averager *averager, const Shape *shape, int copy)
{
    return (BinnedSums){averager->partial + copy * shape->means * (BINNED_SUM_BYTES / 8),
                        shape->means};
}

/* Returns the change to the checksum, as do those that call it. */
WIDE static uint64_t add_weighted(double *restrict sums, double weight, const double *values,
                                  int64_t count)
{
    uint64_t change = 0;
    for (int64_t i = 0; i < count; i++) {
        const double sum = sums[i] + weight * values[i];
        change += double_bits(sum) - double_bits(sums[i]);
        sums[i] = sum;
    }
    return change;
}

/* What a solid cell holds does not count, even if it is not finite. */
WIDE static void weigh(double *restrict to, const double *weights, const double *values,
                       int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = weights[i] == 0 ? 0 : weights[i] * values[i];
}

static void add_to_means(BinnedSums partial, const Shape *shape, Box run, const Rows *rows)
{
    const int64_t count = box_length(run, 0), cells = box_count(shape->kept);
    const bool keeps_x = !(shape->dropped & 1);
    for (int axis = 0; axis < 3; axis++)
        run.lo[axis] = shape->dropped >> axis & 1 ? shape->kept.lo[axis] : run.lo[axis];
    int64_t at = box_index(shape->kept, run.lo[0], run.lo[1], run.lo[2]);
    for (int i = 0; i < shape->values - 1; i++, at += cells) {
        double weighed[INTERPRETER_RUN];
        if (rows->inside)
            weigh(weighed, rows->inside, rows->value[i], count);
        binned_add(partial, at, keeps_x, rows->inside ? weighed : rows->value[i], count);
    }
    if (rows->inside)
        binned_add(partial, at, keeps_x, rows->inside, count);
}

static uint64_t add_to_sums(double *sums, const Shape *shape, Box run, const Rows *rows,
                            double weight)
{
    sums += box_index(shape->box, run.lo[0], run.lo[1], run.lo[2]);
    uint64_t change = 0;
    for (int i = 0; i < shape->values; i++, sums += box_count(shape->box)) {
        prefetch(sums + box_length(run, 0), (size_t)box_length(run, 0) * sizeof *sums);
        change += add_weighted(sums, weight, rows->value[i], box_length(run, 0));
    }
    return change;
}

/* Where z is dropped and y is kept, it takes a few rows at a time, so their sums stay in cache. */
static uint64_t sample_part(const Averager *averager, const Interpreter *interpreter, double weight,
                            int part)
{
    const Tiler *tiler = &averager->stepper->tiler;
    const Shape shape = own_shape(averager);
    const int64_t length = box_length(shape.box, shape.split);
    Box mine = shape.box;
    mine.hi[shape.split] = mine.lo[shape.split] + length * (part + 1) / tiler->threads;
    mine.lo[shape.split] += length * part / tiler->threads;
    const int64_t height = shape.dropped >> 1 == 2 ? BAND_ROWS : box_length(mine, 1);
    int64_t runs = 0;
    uint64_t change = 0;
    for (Box band = mine; band.lo[1] < mine.hi[1]; band.lo[1] = band.hi[1]) {
        band.hi[1] = min64(band.lo[1] + height, mine.hi[1]);
        for (int64_t at = 0; at < box_count(band);) {
            const Box run = box_run(band, at, INTERPRETER_RUN);
            Rows rows;
            interpreter_run(interpreter, part, run, &rows);
            if (shape.dropped)
                add_to_means(partial_of(averager, &shape, part % shape.copies), &shape, run, &rows);
            else
                change += add_to_sums(averager->sums, &shape, run, &rows, weight);
            at += box_length(run, 0);
            if (++runs % RUNS_PER_TICK == 0)
                tiler->tick(tiler->context, part == 0);
        }
    }
    return change;
}

/* Merges the partial sums along each dropped axis, in a binary tree, into the shard at its low end.
 */
static Status gather_means(const Averager *averager, const Shape *shape, Error *error)
{
    Team *team = averager->stepper->team;
    const size_t bytes = (size_t)shape->means * BINNED_SUM_BYTES;
    uint64_t *own = averager->partial, *other = partial_of(averager, shape, shape->copies).words;
    for (int copy = 1; copy < shape->copies; copy++)
        binned_merge(own, partial_of(averager, shape, copy).words, bytes);
    trail_add(averager->stepper->halo.trail, own, bytes);
    for (int axis = 0, apart = 1; axis < 3; apart *= averager->layout->parts[axis++]) {
        const int parts = averager->layout->parts[axis], place = team->shard / apart % parts;
        for (int gap = 1; shape->dropped >> axis & 1 && gap < parts; gap *= 2) {
            if (place & gap) {
                team_send(team, team->shard - gap * apart, TAG_OUTPUT, own, bytes);
                return team_wait(team, error);
            }
            if (place + gap >= parts)
                continue;
            team_receive(team, team->shard + gap * apart, TAG_OUTPUT, other, bytes);
            TRY(team_wait(team, error));
            binned_merge(own, other, bytes);
        }
    }
    return STATUS_OK;
}

static void add_means(Averager *averager, const Shape *shape, bool weighed, double weight)
{
    const BinnedSums partial = partial_of(averager, shape, 0);
    const Box whole = grid_box(&averager->stepper->config->setup.grid);
    const double terms =
        (double)box_count(whole) / (double)box_count(box_collapsed(whole, shape->dropped));
    const int64_t cells = box_count(box_collapsed(shape->box, shape->dropped));
    for (int64_t at = 0; at < cells; at++) {
        const double all = weighed ? binned_value(partial, shape->means - cells + at) : terms;
        for (int64_t i = at; i < shape->means - cells; i += cells)
            averager->checksum += add_weighted(&averager->sums[i], weight,
                                               &(double){binned_value(partial, i) / all}, 1);
    }
}

/* Adds the working state, for the time up to `until`. */
static Status add_sample(Averager *averager, Clock *clock, double until, Error *error)
{
    Stepper *stepper = averager->stepper;
    if (clock->samples++ == 0)
        clock->averaged_from = clock->averaged_until = clock->time;
    const double weight = until - clock->averaged_until;
    clock->averaged_until = until;
    WATCHED_IN_SCOPE(stepper->team->heartbeat);
    TIMED_AS(stepper->timers, SPENT_OUTPUT);
    const Interpreter *interpreter = NULL;
    TRY(stepper_observe_cells(stepper, clock, error));
    TRY(formulas_prepare_joint(averager->formulas, &stepper->config->output.averages.of,
                               clock->time, &interpreter, error));
    const Shape shape = own_shape(averager);
    if (shape.dropped)
        memset(averager->partial, 0, (size_t)(shape.copies * shape.means) * BINNED_SUM_BYTES);
    uint64_t change = 0;
#pragma omp parallel for num_threads(stepper->tiler.threads) schedule(static) reduction(+ : change)
    for (int part = 0; part < stepper->tiler.threads; part++)
        change += sample_part(averager, interpreter, weight, part);
    averager->checksum += change;
    if (!shape.dropped)
        return STATUS_OK;
    TRY(gather_means(averager, &shape, error));
    add_means(averager, &shape, interpreter->program->inside >= 0, weight);
    return STATUS_OK;
}

/* ---- When ---- */

int64_t averages_next_stop(const Config *config, const Clock *clock)
{
    const Averages *averages = &config->output.averages;
    if (averages->of.count == 0)
        return INT64_MAX;
    const int64_t after = max64(clock->step, clock_step_before(clock, averages->start) - 1);
    return (after / averages->every + 1) * averages->every;
}

static bool has_begun(const Averager *averager, const Clock *clock)
{
    return averager->sums &&
           !clock_is_before(clock, averager->stepper->config->output.averages.start);
}

/* No weight is negative, so an average stays within the range of its samples. */
static Status sample_until(Averager *averager, Clock *clock, double until, Error *error)
{
    if (until <= (clock->samples > 0 ? clock->averaged_until : clock->time))
        return STATUS_OK;
    return add_sample(averager, clock, until, error);
}

Status averages_sample(Averager *averager, Clock *clock, Error *error)
{
    const int64_t every = averager->stepper->config->output.averages.every;
    if (!has_begun(averager, clock) || clock->step % every != 0)
        return STATUS_OK;
    return sample_until(averager, clock,
                        (clock->time + clock_time_at(clock, clock->step + every)) / 2, error);
}

/* A sample that is the only one may have any weight. */
Status averages_sample_last(Averager *averager, Clock *clock, double end, Error *error)
{
    if (!has_begun(averager, clock))
        return STATUS_OK;
    if (clock_is_before(clock, end))
        return sample_until(averager, clock, (clock->time + end) / 2, error);
    return sample_until(averager, clock, clock->time + (clock->samples > 0 ? 0 : clock->dt), error);
}
