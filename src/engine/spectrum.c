/* Transforms each expression along the periodic axes, on pencils, and sums the squares by shell.
 *
 * The transform along each axis is Hartley's, which is real. It mixes the Fourier modes k and -k,
 * and keeps their energy. A shell has both, so it gets the energy that Fourier's would give it. */
#include "src/engine/spectrum.h"

#include "kernels/reduce/binned_sum.h"
#include "mpi/comm/transpose.h"
#include "src/solvers/direct/fft.h"
#include "src/solvers/direct/pencils.h"

#include <stdlib.h>
#include <string.h>

typedef struct Work {
    Epoch *epoch;
    Pencils pencils;
    int phase;                   /* for the boxes of a transpose that is being planned */
    Transpose into[MOST_PHASES]; /* each phase from the one before */
    Fft fft[3];
    Lanes *lines; /* fft_work_size of the longest axis for each thread */
    int64_t lines_per_thread;
    double *values, *spare, *power; /* the last has the squares of all expressions */
    BinnedSums shells;
} Work;

static void work_destroy(Work *work)
{
    for (int phase = 0; phase < MOST_PHASES; phase++)
        transpose_destroy(&work->into[phase]);
    for (int axis = 0; axis < 3; axis++)
        fft_destroy(&work->fft[axis]);
    free(work->lines);
    free(work->values);
    free(work->spare);
    free(work->power);
    free(work->shells.words);
}

static Box box_before(const void *context, int shard)
{
    const Work *work = context;
    return pencils_box(&work->pencils, work->phase - 1, shard);
}

static Box box_after(const void *context, int shard)
{
    const Work *work = context;
    return pencils_box(&work->pencils, work->phase, shard);
}

static Box own_box(const Work *work, int phase)
{
    return pencils_box(&work->pencils, phase, work->epoch->team.shard);
}

static Status work_create(Work *work, Error *error)
{
    Epoch *epoch = work->epoch;
    const Spectra *spectra = &epoch->config->output.spectra;
    work->pencils = pencils_along(&epoch->decomposition.layout, spectra->axes);
    int64_t cells = box_count(own_box(work, 0));
    for (work->phase = 1; work->phase < work->pencils.phases; work->phase++) {
        const TransposeShape shape = {TRANSPOSE_COPY, sizeof(double), box_before, box_after, work};
        TRY(transpose_create(&work->into[work->phase], &epoch->team, &shape, error));
        cells = max64(cells, box_count(own_box(work, work->phase)));
    }
    for (int axis = 0; axis < 3; axis++)
        if (spectra->axes >> axis & 1) {
            const int64_t length = epoch->config->setup.grid.cells[axis];
            TRY(fft_create(&work->fft[axis], length, error));
            work->lines_per_thread = max64(work->lines_per_thread, fft_work_size(length));
        }
    work->lines = aligned_alloc(sizeof(Lanes),
                                (size_t)(epoch->stepper.tiler.threads * work->lines_per_thread) *
                                    sizeof(Lanes));
    work->values = allocate((size_t)cells, sizeof(double), error);
    work->spare = allocate((size_t)cells, sizeof(double), error);
    work->power = allocate((size_t)cells, sizeof(double), error);
    work->shells =
        (BinnedSums){allocate((size_t)spectra->shells, BINNED_SUM_BYTES, error), spectra->shells};
    if (!work->lines || !work->values || !work->spare || !work->power || !work->shells.words)
        return FAIL(error, STATUS_FAILED, "out of memory for output.spectra");
    return STATUS_OK;
}

static void evaluate(const Work *work, const Interpreter *interpreter, int value)
{
    const Box box = own_box(work, 0);
    for (int64_t at = 0; at < box_count(box);) {
        const Box run = box_run(box, at, INTERPRETER_RUN);
        Rows rows;
        interpreter_run(interpreter, 0, run, &rows);
        memcpy(work->values + at, rows.value[value], (size_t)box_count(run) * sizeof(double));
        at += box_count(run);
    }
}

/* Of the lines from number `first` on, one in each lane. Their values are `stride` apart. */
static void transform_lines(const Fft *fft, double *values, int64_t stride, int64_t first,
                            int count, Lanes *lanes)
{
    double *line[LANES];
    for (int lane = 0; lane < count; lane++)
        line[lane] =
            values + (first + lane) / stride * stride * fft->length + (first + lane) % stride;
    memset(lanes, 0, 2 * (size_t)fft->length * sizeof *lanes);
    for (int64_t i = 0; i < fft->length; i++)
        for (int lane = 0; lane < count; lane++)
            lanes[2 * i].at[lane] = line[lane][i * stride];
    const Lanes *modes = fft_run(fft, lanes);
    const double share = 1 / (double)fft->length;
    for (int64_t i = 0; i < fft->length; i++)
        for (int lane = 0; lane < count; lane++)
            line[lane][i * stride] = (modes[2 * i].at[lane] - modes[2 * i + 1].at[lane]) * share;
}

static void transform_along(const Work *work, Box box, int axis)
{
    const Fft *fft = &work->fft[axis];
    const int threads = work->epoch->stepper.tiler.threads;
    const int64_t lines = box_count(box) / fft->length;
    const int64_t stride =
        (axis > 0 ? box_length(box, 0) : 1) * (axis > 1 ? box_length(box, 1) : 1);
#pragma omp parallel for num_threads(threads) schedule(static)
    for (int thread = 0; thread < threads; thread++) {
        const int64_t end = lines * (thread + 1) / threads;
        for (int64_t first = lines * thread / threads; first < end; first += LANES)
            transform_lines(fft, work->values, stride, first, (int)min64(LANES, end - first),
                            work->lines + thread * work->lines_per_thread);
    }
}

static Status transform(Work *work, Error *error)
{
    for (int phase = 0; phase < work->pencils.phases; phase++) {
        const Box box = own_box(work, phase);
        if (phase > 0) {
            const Box before = own_box(work, phase - 1);
            double *from = work->values;
            work->values = work->spare;
            work->spare = from;
            TRY(transpose_run(&work->into[phase],
                              strided_array(from, before, box_length(before, 0)),
                              strided_array(work->values, box, box_length(box, 0)), error));
        }
        for (int axis = 0; axis < 3; axis++)
            if (work->pencils.phase_of[axis] == phase)
                transform_along(work, box, axis);
    }
    return STATUS_OK;
}

/* A cell's share of the mean along an axis that is not transformed. */
static double share_of(const Config *config, int axis, int64_t cell)
{
    const Grid *grid = &config->setup.grid;
    if (axis >= grid->dims || config->output.spectra.axes >> axis & 1)
        return 1;
    return grid_width(grid, axis, cell) / grid->spacing[axis] / (double)grid->cells[axis];
}

static void add_to_shells(const Work *work, Box box)
{
    const Config *config = work->epoch->config;
    const double *power = work->power;
    for (int64_t k = box.lo[2]; k < box.hi[2]; k++)
        for (int64_t j = box.lo[1]; j < box.hi[1]; j++) {
            const double share = share_of(config, 2, k) * share_of(config, 1, j) / 2;
            const double across =
                config_wave_number_squared(config, 1, j) + config_wave_number_squared(config, 2, k);
            for (int64_t i = box.lo[0]; i < box.hi[0]; i++) {
                const double energy = *power++ * share * share_of(config, 0, i);
                const int64_t shell =
                    (int64_t)config_shell_of(config_wave_number_squared(config, 0, i) + across);
                binned_add(work->shells, min64(shell, work->shells.count - 1), false, &energy, 1);
            }
        }
}

Status spectrum_take(Epoch *epoch, double time, double **row, Error *error)
{
    const Spectra *spectra = &epoch->config->output.spectra;
    AUTO(work_destroy) Work work = {epoch};
    const Interpreter *interpreter = NULL;
    TRY(team_agree(&epoch->team, work_create(&work, error), error));
    TRY(formulas_prepare_joint(epoch->formulas, &spectra->of, time, &interpreter, error));
    const Box last = own_box(&work, work.pencils.phases - 1);
    for (int value = 0; value < spectra->of.count; value++) {
        evaluate(&work, interpreter, value);
        TRY(transform(&work, error));
        for (int64_t i = 0; i < box_count(last); i++)
            work.power[i] += work.values[i] * work.values[i];
    }
    add_to_shells(&work, last);
    TRY(team_reduce(&epoch->team, work.shells.words, (size_t)spectra->shells * BINNED_SUM_BYTES,
                    binned_merge, error));
    if (!(*row = team_allocate(&epoch->team, (size_t)spectra->shells + 1, sizeof **row, error)))
        return error->status;
    (*row)[0] = time;
    for (int64_t shell = 0; shell < spectra->shells; shell++)
        (*row)[1 + shell] = binned_value(work.shells, shell);
    return stepper_agree_on_devices(&epoch->stepper, error);
}
