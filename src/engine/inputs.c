/* Reads, filters and gates input fields, a piece at a time, on their way into the field arrays. */
#include "src/engine/inputs.h"

#include "io/base/file.h"
#include "io/store/state.h"
#include "kernels/grid/gate.h"
#include "src/tools/filter/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PIECE_CELLS = 1 << 16 };

const char *startup_warning(const Config *config, const FieldWarnings *files, int index)
{
    if (index < config->warnings)
        return config->warning[index];
    index -= config->warnings;
    return index < files->count    ? files->text[index]
           : index == files->count ? config->plan.warning
                                   : NULL;
}

const char *cell_text(const Grid *grid, const int64_t cell[3], char text[CELL_TEXT])
{
    int at = snprintf(text, CELL_TEXT, "cell [%" PRId64, cell[0]);
    for (int axis = 1; axis < grid->dims; axis++)
        at += snprintf(text + at, CELL_TEXT - at, ", %" PRId64, cell[axis]);
    for (int axis = 0; axis < grid->dims; axis++)
        at += snprintf(text + at, CELL_TEXT - at, "%s%c = %.6g", axis ? ", " : "] (", "xyz"[axis],
                       grid_centre(grid, axis, cell[axis]));
    snprintf(text + at, CELL_TEXT - at, ")");
    return text;
}

/* As many whole rows as fit in the buffer, or else part of one. */
static Box next_piece(Box box, int64_t first)
{
    Box piece = box_run(box, first, PIECE_CELLS);
    if (box_length(piece, 0) == box_length(box, 0))
        piece.hi[1] = min64(box.hi[1], piece.lo[1] + PIECE_CELLS / box_length(box, 0));
    return piece;
}

static LoadResult take_in(Inputs *inputs, int slot, Box piece, bool clear)
{
    const Plan *plan = &inputs->config->plan;
    if (inputs->backend)
        return inputs->backend->ops->load(inputs->backend, slot, piece, inputs->buffer, clear);
    if (plan->slot[slot].gated)
        gate_apply(inputs->buffer, NULL, box_count(piece), plan, clear);
    return (LoadResult){
        0, reals_largest_magnitude(inputs->buffer, plan->model->wide, box_count(piece))};
}

static Status refuse_non_finite(const Inputs *inputs, const FieldSpec *spec, Box piece,
                                Error *error)
{
    const bool wide = inputs->config->model->wide;
    int64_t at = 0;
    while (isfinite(real_get(inputs->buffer, wide, at)))
        at++;
    char cell[CELL_TEXT];
    cell_text(&inputs->config->setup.grid, box_run(piece, at, 1).lo, cell);
    return FAIL(error, STATUS_BAD_INPUT, "%s: expected finite %s values, but '%s' gives %s at %s%s",
                spec->where, real_name(wide), spec->file ? spec->file : spec->expression,
                isnan(real_get(inputs->buffer, wide, at)) ? "NaN" : "infinity", cell,
                spec->filter ? ", even after the filter" : "");
}

/* One input on its way into a field array. */
typedef struct Filling {
    int slot;
    const FieldSpec *spec;
    Input *input;
    bool is_frame; /* which clears the flags of the one before; initial fields only add flags */
    double largest;
} Filling;

/* Takes a piece that has been read. A run that flushes keeps no subnormal coefficient. */
static Status deliver(Inputs *inputs, Filling *filling, Box piece, Error *error)
{
    const bool wide = inputs->config->model->wide;
    const double least = inputs->config->setup.flushes ? real_least(wide) : 0;
    reals_from_doubles(inputs->buffer, wide, inputs->read, box_count(piece), least);
    const LoadResult loaded = take_in(inputs, filling->slot, piece, filling->is_frame);
    if (!isfinite(loaded.largest))
        return refuse_non_finite(inputs, filling->spec, piece, error);
    inputs->rejected += loaded.rejected;
    filling->largest = fmax(filling->largest, loaded.largest);
    return STATUS_OK;
}

static Status fill_plainly(Inputs *inputs, Filling *filling, Box box, Error *error)
{
    const Input *input = filling->input;
    for (int64_t at = 0; at < box_count(box);) {
        const Box piece = next_piece(box, at);
        TRY(field_read(input->field, piece, input->time, input->frame, inputs->read, error));
        TRY(deliver(inputs, filling, piece, error));
        at += box_count(piece);
    }
    return STATUS_OK;
}

/* A staggered field also has values on the low walls. A file has none, so they get the next. */
static Status fill_low_walls(Inputs *inputs, Filling *filling, Error *error)
{
    Backend *backend = inputs->backend;
    Box done = inputs->box;
    for (int axis = 0; axis < 3; axis++) {
        const AxisSet axes = inputs->config->model->fields[filling->slot].staggered &
                             inputs->config->plan.slot[filling->slot].staggered & 1U << axis;
        Box wall = done = arrays_with_low_walls(backend->arrays, done, axes);
        wall.hi[axis] = inputs->box.lo[axis];
        if (filling->spec->expression && !filling->spec->filter) {
            TRY(fill_plainly(inputs, filling, wall, error));
            continue;
        }
        for (int64_t at = 0; at < box_count(wall);) {
            const Box piece = next_piece(wall, at);
            Box next = piece;
            next.lo[axis]++;
            next.hi[axis]++;
            backend->ops->read(backend, filling->slot, next, inputs->buffer);
            backend->ops->write(backend, filling->slot, piece, inputs->buffer);
            at += box_count(piece);
        }
    }
    return STATUS_OK;
}

static Status deliver_interior(Inputs *inputs, Filling *filling, Error *error)
{
    const FilterBlock *block = &inputs->block;
    for (int64_t at = 0; at < box_count(block->interior);) {
        const Box piece = next_piece(block->interior, at);
        double *next = inputs->read;
        for (int64_t j = piece.lo[1]; j < piece.hi[1]; j++) {
            const double *row = block->values + box_index(block->box, piece.lo[0], j, piece.lo[2]);
            next = mempcpy(next, row, (size_t)box_length(piece, 0) * sizeof *row);
        }
        TRY(deliver(inputs, filling, piece, error));
        at += box_count(piece);
    }
    return STATUS_OK;
}

static Status filter_shard(Inputs *inputs, Filling *filling, Filter *filter, Error *error)
{
    const Box grid = grid_box(&inputs->config->setup.grid);
    const FilterChain *chain = filter->chain;
    const Input *input = filling->input;
    FilterBlock *block = &inputs->block;
    for (int64_t c = 0; c < filter_interior_count(chain, inputs->box); c++) {
        TRY(filter_block_place(block, chain, grid, filter_interior(chain, inputs->box, c), error));
        TRY(field_read(input->field, block->box, input->time, input->frame, block->values, error));
        TRY(filter_block(filter, block, error));
        if (!filter_measuring(filter))
            TRY(deliver_interior(inputs, filling, error));
    }
    return STATUS_OK;
}

static Status agree(const Inputs *inputs, const Filling *filling, Status status, Error *error)
{
    const bool together = inputs->team && (inputs->collective || !filling->is_frame);
    return together ? team_agree(inputs->team, status, error) : status;
}

static void merge_sums(void *into, const void *from, size_t bytes)
{
    (void)bytes;
    filter_merge_sums(into, from);
}

/* A sample that the filter rejects and cannot replace is counted by the model's gate instead. */
static int64_t count_rejected(const Filter *filter)
{
    int64_t rejected = 0;
    for (int s = 0; s < filter->chain->stages; s++)
        rejected += filter->count[s].rejected;
    return max64(0, rejected - filter->count[filter->chain->stages - 1].missing);
}

static Status fill_through_filter(Inputs *inputs, Filling *filling, Error *error)
{
    FilterChain chain;
    TRY(filter_parse(filling->spec->filter, &chain, error));
    filter_fit(&chain, grid_box(&inputs->config->setup.grid));
    for (Filter filter = filter_start(&chain);; filter_next_pass(&filter)) {
        const Status status = filter_shard(inputs, filling, &filter, error);
        if (!filter_measuring(&filter)) {
            inputs->rejected +=
                inputs->config->plan.slot[filling->slot].gated ? count_rejected(&filter) : 0;
            if (!inputs->warning.filter.kind)
                inputs->warning =
                    (InputWarning){filter_find_warning(&filter), filling->slot, filling->is_frame};
            return status;
        }
        /* A failure here is common, so all workers go on to the agreement in fill(). */
        TRY(agree(inputs, filling, status, error));
        if (inputs->team)
            TRY(team_reduce(inputs->team, &filter.sums, sizeof filter.sums, merge_sums, error));
    }
}

static Status fill(Inputs *inputs, int slot, const FieldSpec *spec, Input *input, bool is_frame,
                   Error *error)
{
    Filling filling = {slot, spec, input, is_frame};
    Status status = spec->filter ? fill_through_filter(inputs, &filling, error)
                                 : fill_plainly(inputs, &filling, inputs->box, error);
    if (status == STATUS_OK && inputs->backend && !is_frame)
        status = fill_low_walls(inputs, &filling, error);
    TRY(agree(inputs, &filling, status, error));
    if (inputs->backend)
        inputs->backend->ops->fill_ghosts(inputs->backend, slot, inputs->box);
    input->magnitude = filling.largest;
    return STATUS_OK;
}

static bool needs_moments(const FieldSpec *spec)
{
    FilterChain chain;
    Error ignored; /* the deck has been checked */
    return spec->filter && filter_parse(spec->filter, &chain, &ignored) == STATUS_OK &&
           filter_is_global(&chain);
}

/* Feeding is local, and makes a worker load its inputs again when the others may not. */
static Status decide_if_collective(Inputs *inputs, Error *error)
{
    const Config *config = inputs->config;
    const FieldSpec *global = NULL;
    bool fed = false;
    for (const FieldSpec *spec = config->input; spec < config->input + MAX_PARAMETERS; spec++) {
        global = needs_moments(spec) ? spec : global;
        fed |= spec->fed;
    }
    if (global && fed)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: deskew and normalize cannot be used while another parameter is fed",
                    global->where);
    inputs->collective = global != NULL;
    return STATUS_OK;
}

static Status open_field(Inputs *inputs, const FieldSpec *spec, const Grid *grid, Field **field,
                         Error *error)
{
    TRY(field_open(spec, grid, field, error));
    field_warnings_add(&inputs->warnings, field_warning(*field));
    return STATUS_OK;
}

/* Each expression opens these for itself, but a file's faults and warnings are reported here. */
static Status check_constant_files(Inputs *inputs, Error *error)
{
    const Config *config = inputs->config;
    for (int i = 0; i < config->constant_files; i++) {
        if (config->constant_file[i].table.rows > 0)
            continue;
        Field *field = NULL;
        TRY(field_open_constant(&config->constant_file[i].field, &field, error));
        field_warnings_add(&inputs->warnings, field_warning(field));
        field_close(field);
    }
    return STATUS_OK;
}

Status inputs_open(Inputs *inputs, const Config *config, Box box, Team *team, Backend *backend,
                   Error *error)
{
    *inputs = (Inputs){config, backend, box, team};
    inputs->read = allocate(PIECE_CELLS, 2 * sizeof(double), error);
    if (!inputs->read)
        return error->status;
    inputs->buffer = inputs->read + PIECE_CELLS;
    TRY(decide_if_collective(inputs, error));
    TRY(check_constant_files(inputs, error));
    for (int slot = 0; slot < config->plan.slots; slot++) {
        const Slot *declared = &config->plan.slot[slot];
        if (declared->parameter < 0)
            continue;
        const FieldSpec *spec = &config->input[declared->parameter];
        TRY(open_field(inputs, spec, &config->setup.grid, &inputs->of[slot].field, error));
        const int64_t frames = field_frames(inputs->of[slot].field);
        if (frames > 1 && frames < config->time.steps)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s: time.steps is %" PRId64 " and each takes a frame, but %s has %" PRId64,
                        spec->where, config->time.steps, spec->file, frames);
        if (field_changes(inputs->of[slot].field) || declared->stored)
            inputs->changing |= slots_of(slot);
    }
    TRY(signals_open(&inputs->signals, config, backend && !backend->ops->device, error));
    if (!backend)
        return wall_tables_open(&inputs->tables, config, (Patch){box}, 0, error);
    FieldArrays *arrays = backend->arrays;
    TRY(wall_tables_open(&inputs->tables, config, arrays->patch, arrays->depth, error));
    arrays->walls = slots_any(inputs->tables.walls.slots) ? &inputs->tables.walls : NULL;
    return STATUS_OK;
}

void inputs_close(Inputs *inputs)
{
    for (int slot = 0; slot < MAX_SLOTS; slot++)
        field_close(inputs->of[slot].field);
    signals_close(&inputs->signals);
    wall_tables_close(&inputs->tables);
    free(inputs->read);
    filter_block_free(&inputs->block);
    *inputs = (Inputs){0};
}

Status inputs_load(Inputs *inputs, Slots slots, double time, int64_t frame, Error *error)
{
    const Config *config = inputs->config;
    for (int slot = 0; slot < config->plan.slots; slot++) {
        Input *input = &inputs->of[slot];
        if (!input->field || !slots_have(slots, slot))
            continue;
        const int64_t frames = field_frames(input->field), wanted = frames > 1 ? frame : 0;
        const bool same = frames > 1 ? input->frame == wanted : input->time == time;
        if (input->loaded && (same || !slots_have(inputs->changing, slot)))
            continue;
        *input = (Input){.field = input->field, .time = time, .frame = wanted};
        wall_tables_forget(&inputs->tables);
        error->status = STATUS_OK;
        wall_tables_set(&inputs->tables, slot, time, error);
        const Status on_walls = error->status;
        TRY(fill(inputs, slot, &config->input[config->plan.slot[slot].parameter], input, true,
                 error));
        TRY(on_walls);
        input->loaded = true;
    }
    return STATUS_OK;
}

void inputs_set_time(Inputs *inputs, double time, Error *failure)
{
    const SignalValues *signals = signals_for_state(&inputs->signals, time, failure);
    if (inputs->backend)
        inputs->backend->arrays->signals = signals;
    wall_tables_forget(&inputs->tables);
    for (int slot = 0; slot < inputs->config->plan.slots; slot++)
        wall_tables_set(&inputs->tables, slot, time, failure);
}

void inputs_forget(Inputs *inputs)
{
    wall_tables_forget(&inputs->tables);
    inputs->rejected = 0;
    for (int slot = 0; slot < MAX_SLOTS; slot++)
        inputs->of[slot].loaded &= !slots_have(inputs->changing, slot);
}

/* A model that shows a field from another slot, such as means of values at corners, does not get
 * its state back from a snapshot. */
static void warn_of_smoothing(Inputs *inputs, int field)
{
    const Config *config = inputs->config;
    const FieldSpec *spec = &config->initial[field];
    hid_t file;
    State state;
    Error ignored;
    if ((config->plan.slot[field].shown == field && !config->model->fields[field].staggered) ||
        !spec->file || state_open(spec->file, &file, &state, &ignored) != STATUS_OK)
        return;
    h5_close(file);
    if (state.kind != FILE_SNAPSHOT || strcmp(state.model, config->model->name) != 0 ||
        memcmp(state.grid.cells, config->setup.grid.cells, sizeof state.grid.cells) != 0)
        return;
    const Path warning =
        path_of("%s: a snapshot of %s holds means at the cells' centres, so this run starts "
                "smoother than that one ended. To lose nothing, use --resume or --restart",
                spec->where, state.model);
    field_warnings_add(&inputs->warnings, warning.text);
}

Status inputs_load_initial(Inputs *inputs, bool open_only, double magnitude[MAX_FIELDS],
                           Error *error)
{
    for (int field = 0; field < inputs->config->model->field_count; field++) {
        const FieldSpec *spec = &inputs->config->initial[field];
        if (!spec->expression && !spec->file)
            continue;
        Input input = {0};
        const Grid grid = grid_on_faces(inputs->config->setup.grid,
                                        inputs->config->model->fields[field].staggered);
        Status status = open_field(inputs, spec, &grid, &input.field, error);
        if (status == STATUS_OK && field_frames(input.field) > 1)
            status =
                FAIL(error, STATUS_BAD_INPUT,
                     "%s: expected one value for each cell, but %s has %" PRId64 " times as many",
                     spec->where, spec->file, field_frames(input.field));
        if (inputs->team)
            status = team_agree(inputs->team, status, error);
        if (status == STATUS_OK && !open_only)
            status = fill(inputs, field, spec, &input, false, error);
        field_close(input.field);
        TRY(status);
        if (!inputs->team || inputs->team->shard == 0)
            warn_of_smoothing(inputs, field);
        magnitude[field] = input.magnitude;
    }
    return STATUS_OK;
}

const FieldSpec *inputs_warned_of(const Config *config, InputWarning warning)
{
    return warning.is_parameter ? &config->input[config->plan.slot[warning.slot].parameter]
                                : &config->initial[warning.slot];
}

Slots inputs_coefficients(const Plan *plan)
{
    Slots set = NO_SLOTS;
    for (int slot = 0; slot < plan->slots; slot++)
        if (plan->slot[slot].parameter >= 0 && !plan->slot[slot].stored)
            set |= slots_of(slot);
    return set;
}

const FieldSpec *inputs_frames(const Inputs *inputs, Slots slots)
{
    const Plan *plan = &inputs->config->plan;
    for (int slot = 0; slot < plan->slots; slot++) {
        if (!slots_have(slots & inputs->changing, slot))
            continue;
        const FieldSpec *spec = &inputs->config->input[plan->slot[slot].parameter];
        if (spec->file && field_changes(inputs->of[slot].field))
            return spec;
    }
    return NULL;
}

void inputs_magnitudes(const Inputs *inputs, double magnitude[MAGNITUDES])
{
    const Plan *plan = &inputs->config->plan;
    wall_tables_magnitudes(&inputs->tables, magnitude);
    signals_magnitudes(&inputs->signals, magnitude + MAGNITUDE_OF_PARAMETER);
    for (int slot = 0; slot < plan->slots; slot++)
        if (slots_have(inputs_coefficients(plan), slot))
            magnitude[MAGNITUDE_OF_PARAMETER + plan->slot[slot].parameter] =
                inputs->of[slot].magnitude;
}
