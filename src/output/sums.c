/* Describes the sums of averages, and moves them between shards and checkpoints. */
#include "src/output/sums.h"

#include "src/output/names.h"
#include "src/output/reader.h"

#include <string.h>

State sums_state(const Config *config)
{
    const Averages *averages = &config->output.averages;
    const Grid *whole = &config->setup.grid;
    State state = {FILE_SNAPSHOT, .grid = {0, {1, 1, 1}}, .fields = averages->of.count};
    snprintf(state.model, STATE_NAME, "%s", config->model->name);
    for (int axis = 0; axis < whole->dims; axis++)
        if (!(averages->over >> axis & 1)) {
            const int kept = state.grid.dims++;
            state.axes[kept] = (char)('x' + axis);
            state.grid.cells[kept] = whole->cells[axis];
            state.grid.lower[kept] = whole->lower[axis];
            state.grid.spacing[kept] = whole->spacing[axis];
            state.stretched = grid_is_stretched(whole, axis);
        }
    for (int i = 0; i < state.fields; i++) {
        snprintf(state.field[i].name, STATE_NAME, "%s", averages->of.at[i].name);
        state.field[i].wide = true;
    }
    return state;
}

/* Of one average, over the whole grid. */
static int64_t array_bytes(const Config *config)
{
    const Box kept = box_collapsed(grid_box(&config->setup.grid), config->output.averages.over);
    return box_count(kept) * (int64_t)sizeof(double);
}

Status sums_write(Writer *writer, const Shard *shard, Error *error)
{
    const int64_t bytes = array_bytes(writer->output->config);
    for (int i = 0; i < shard->layout->sums; i++) {
        const Array array = {seal_sums_offset(&writer->header.seal) + i * bytes, sizeof(double), 1,
                             shard_sums(shard) + i * box_count(shard_sums_box(shard)),
                             .dropped = shard->layout->dropped};
        TRY(writer_array(writer, &array, error));
    }
    return STATUS_OK;
}

typedef struct Target {
    Seal found;
    int64_t offset;
    double *sums;
} Target;

static void take_sums(void *context, const char *values, int64_t first, int64_t count,
                      int64_t index)
{
    Target *target = context;
    const int64_t size = sizeof(double);
    memcpy(target->sums + first, values, (size_t)(count * size));
    seal_add(&target->found, values, target->offset + index * size, count * size);
}

Status sums_read(const Output *output, const char *path, const Seal *seal, Shard *shard,
                 Error *error)
{
    const int64_t bytes = array_bytes(output->config);
    if (seal->sums_bytes != shard->layout->sums * bytes)
        return FAIL(error, STATUS_BAD_INPUT, "%s: damaged: its `sums` cannot be read", path);
    Target target = {*seal};
    target.found.sums = (Digest){0};
    for (int i = 0; i < shard->layout->sums; i++) {
        target.offset = seal_sums_offset(seal) + i * bytes;
        target.sums = shard_sums(shard) + i * box_count(shard_sums_box(shard));
        const StoredArray array = {path,      target.offset, sizeof(double),
                                   take_sums, &target,       shard->layout->dropped};
        TRY(reader_array(output, &array, error));
    }
    TRY(writer_add_sums(output->team, &target.found.sums, error));
    return seal_check_sums(path, seal, target.found.sums, error);
}

Status sums_adopt(const Output *output, const char *deck, bool restart, Clock *clock, Error *error)
{
    const Config *config = output->config;
    const Averages *averages = &config->output.averages;
    Error cause = {.message = "the checkpoint has none"};
    if (clock->samples > 0 && config_check_averages(config, deck, &cause) == STATUS_OK)
        return STATUS_OK;
    if (clock->samples > 0 && !restart && file_exists(output_path(output, AVERAGES_NAME).text))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s. To drop its averages, which began at t = %.6g, move " AVERAGES_NAME
                    " out of the folder",
                    cause.message, clock->averaged_from);
    const double allowed = clock->samples > 0 ? 0 : (double)averages->every * clock->dt;
    if (averages->of.count > 0 && clock->time - averages->start > allowed)
        report(output->reporter, TONE_WARNING, "the averages begin only at t = %.6g, since %s",
               clock->time, cause.message);
    clock->samples = 0;
    clock->averaged_from = clock->averaged_until = 0;
    return STATUS_OK;
}
