/* Writes snapshots, final.h5 and averages.h5: chooses the fields, thins the grid if asked to, and
 * passes the values to the writer. */
#include "io/store/snapshot.h"
#include "src/output/history.h"
#include "src/output/index.h"
#include "src/output/names.h"
#include "src/output/sums.h"

#include <string.h>

enum { BATCH = 8192 }; /* values that pass through the stack at a time */

/* What goes into one file. */
typedef struct Content {
    const Frame *frame;
    int stride;
    size_t size; /* of one value */
    State state;
    int source[STATE_FIELDS]; /* the frame's number for each field of `state` */
    int component[3];
    int reading; /* one of `source` */
    AxisSet dropped;
    const Scalar *scalars;
} Content;

/* Along a stretched axis, the edges of the cells that are kept lie midway between them. */
static double stretched_edge(const Grid *grid, int stride, int64_t index)
{
    const int axis = grid->dims - 1;
    if (stride == 1)
        return grid->edges[index];
    return (grid_centre(grid, axis, (index - 1) * stride) +
            grid_centre(grid, axis, index * stride)) /
           2;
}

/* A kept cell stays where it was, at the centre of a cell `stride` times as wide. The result has
 * only the ends and the mean spacing of a stretched axis. */
static Grid thinned_grid(const Grid *whole, int stride)
{
    Grid grid = *whole;
    grid.edges = NULL;
    for (int axis = 0; axis < grid.dims && stride > 1; axis++) {
        grid.cells[axis] = (grid.cells[axis] + stride - 1) / stride;
        grid.lower[axis] -= 0.5 * (stride - 1) * grid.spacing[axis];
        grid.spacing[axis] *= stride;
        if (grid_is_stretched(whole, axis)) {
            grid.lower[axis] = stretched_edge(whole, stride, 0);
            grid.spacing[axis] =
                (stretched_edge(whole, stride, grid.cells[axis]) - grid.lower[axis]) /
                (double)grid.cells[axis];
        }
    }
    return grid;
}

static void choose_fields(Content *content, const Config *config, Slots wanted)
{
    const Model *model = config->model;
    State *state = &content->state;
    const int own = model->field_count;
    for (int i = 0; i < config_field_count(config); i++) {
        if (!slots_have(wanted, i))
            continue;
        StateField *field = &state->field[state->fields];
        snprintf(field->name, STATE_NAME, "%s", config_field_name(config, i));
        field->integer = i < own && field_is_integer(&model->fields[i]) && !model->wide;
        field->wide = model->wide;
        if (i < own && content->stride == 1)
            field->staggered =
                (uint8_t)(model->fields[i].staggered & config->plan.slot[i].staggered);
        content->source[state->fields++] = i;
    }
    state->vector = model->vector[0] && state_find(state, STATE_VECTOR) < 0;
    for (int axis = 0; axis < 3; axis++) {
        const char *name = model->vector[axis];
        content->component[axis] = name ? state_find(state, name) : -1;
        state->vector &= !name || content->component[axis] >= 0;
    }
}

static Content content_of(const Config *config, const Frame *frame, Slots wanted, int stride)
{
    Content content = {frame, stride, plan_real_bytes(&config->plan),
                       .state = {.kind = FILE_SNAPSHOT,
                                 .grid = thinned_grid(&config->setup.grid, stride),
                                 .step = frame->step,
                                 .time = frame->time,
                                 .stretched = config->setup.grid.edges != NULL}};
    snprintf(content.state.model, STATE_NAME, "%s", config->model->name);
    choose_fields(&content, config, wanted);
    return content;
}

static void read_run(void *context, Box run, void *values)
{
    const Content *content = context;
    const Frame *frame = content->frame;
    const int64_t stride = content->stride;
    if (stride == 1) {
        frame->read(frame->context, content->reading, run, values);
        return;
    }
    const int64_t j = run.lo[1] * stride, k = run.lo[2] * stride, most = max64(1, BATCH / stride);
    char *next = values;
    for (int64_t i = run.lo[0]; i < run.hi[0]; i += most) {
        const int64_t count = min64(most, run.hi[0] - i);
        double all[BATCH];
        frame->read(frame->context, content->reading,
                    (Box){{i * stride, j, k}, {(i + count - 1) * stride + 1, j + 1, k + 1}}, all);
        for (int64_t n = 0; n < count; n++)
            next = mempcpy(next, (char *)all + (size_t)(n * stride) * content->size, content->size);
    }
}

/* Writes the centres and edges of one axis's cells. Each shard along the grid's first edge writes
 * its part, and the one with the last cell adds that cell's upper edge. */
static void write_axis(Writer *writer, const Content *content, int place,
                       const SnapshotOffsets *offsets)
{
    const Output *output = writer->output;
    const int axis = state_axis(&content->state, place) - 'x';
    const Box box = layout_box(output->layout, output->team->shard);
    if (box.lo[(axis + 1) % 3] > 0 || box.lo[(axis + 2) % 3] > 0)
        return;
    const Box kept = box_thinned(box, content->stride);
    const Grid *whole = &output->config->setup.grid, *thinned = &content->state.grid;
    for (int64_t first = kept.lo[axis]; first < kept.hi[axis]; first += BATCH) {
        const int64_t count = min64(BATCH, kept.hi[axis] - first), size = sizeof(double);
        double values[BATCH + 1];
        for (int64_t i = 0; i < count; i++)
            values[i] = grid_centre(whole, axis, (first + i) * content->stride);
        writer_put(writer, values, count * size, offsets->axis[place] + first * size);
        const int64_t edges = count + (first + count == thinned->cells[place]);
        for (int64_t i = 0; i < edges; i++)
            values[i] = grid_is_stretched(whole, axis)
                            ? stretched_edge(whole, content->stride, first + i)
                            : grid_edge(thinned, place, first + i);
        writer_put(writer, values, edges * size, offsets->edges[place] + first * size);
    }
}

static Status write_body(Writer *writer, Content *content, Error *error)
{
    Team *team = writer->output->team;
    SnapshotOffsets offsets = {{0}};
    Status laid_out = STATUS_OK;
    if (team->shard == 0)
        laid_out = snapshot_header(&content->state, content->component, content->scalars,
                                   &writer->header, &offsets, error);
    TRY(writer_begin(writer, laid_out, error));
    TRY(team_broadcast(team, &offsets, sizeof offsets, error));
    for (int axis = 0; axis < content->state.grid.dims; axis++)
        write_axis(writer, content, axis, &offsets);
    for (int i = 0; i < content->state.fields; i++) {
        content->reading = content->source[i];
        const Array array = {offsets.field[i], (int64_t)content->size, content->stride,
                             .read = read_run, .context = content,     content->dropped};
        TRY(writer_array(writer, &array, error));
    }
    return writer_flush(writer, error);
}

static Status write_content(Output *output, Content *content, const char *path, Error *error)
{
    Writer writer = writer_of(output, PHASE_SNAPSHOT, path);
    return writer_end(&writer, write_body(&writer, content, error), error);
}

Status output_snapshot(Output *output, int64_t index, const Frame *frame, Error *error)
{
    const Config *config = output->config;
    Content content = content_of(config, frame, config->output.fields, config->output.coarsen);
    const Path path = series_path(config->output.dir, SERIES_SNAPSHOT, index);
    TRY(write_content(output, &content, path.text, error));
    if (output->team->shard == 0)
        index_add(output, index);
    return team_agree(output->team, index_update(output, false, error), error);
}

/* It is a file of its own, not a link to the snapshot: that has no digest, and an edit to one of
 * them must not change the other. */
Status output_final(Output *output, const Frame *frame, Digest digest, Error *error)
{
    const Status flushed = output->team->shard == 0 ? history_flush(output, error) : STATUS_OK;
    TRY(team_agree(output->team, flushed, error));
    Content content = content_of(output->config, frame, ALL_SLOTS, 1);
    digest_text(digest, content.state.digest);
    const Path path = path_of("%s/" FINAL_NAME, output->config->output.dir);
    return write_content(output, &content, path.text, error);
}

typedef struct Sums {
    const double *values;
    Box box;
    double duration;
} Sums;

/* Every NaN gets the same bits. */
static void read_average(void *context, int field, Box run, void *values)
{
    const Sums *sums = context;
    const double *sum = sums->values + field * box_count(sums->box) +
                        box_index(sums->box, run.lo[0], run.lo[1], run.lo[2]);
    for (int64_t i = 0; i < box_length(run, 0); i++)
        ((double *)values)[i] = isnan(sum[i]) ? NAN : sum[i] / sums->duration;
}

Status output_averages(Output *output, const Clock *clock, const double *sums, Error *error)
{
    const Config *config = output->config;
    const AxisSet dropped = config->output.averages.over;
    Sums source = {sums, box_collapsed(layout_box(output->layout, output->team->shard), dropped),
                   clock->averaged_until - clock->averaged_from};
    Clock window = *clock;
    if (window.samples == 1)
        window.averaged_until = window.averaged_from;
    const Scalar scalars[] = {{"start", .real = &window.averaged_from},
                              {"end", .real = &window.averaged_until},
                              {"samples", .integer = &window.samples},
                              {NULL}};
    const Frame frame = {.read = read_average, .context = &source};
    Content content = {&frame, 1, sizeof(double), sums_state(config), .dropped = dropped, scalars};
    content.state.step = clock->step;
    content.state.time = clock->time;
    for (int i = 0; i < content.state.fields; i++)
        content.source[i] = i;
    const Path path = path_of("%s/" AVERAGES_NAME, config->output.dir);
    return write_content(output, &content, path.text, error);
}
