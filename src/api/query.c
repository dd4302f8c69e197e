/* The calls of curlew.h that look into a simulation. */
#include "src/api/simulation.h"

static_assert((int)CURLEW_DIGEST_TEXT == (int)DIGEST_TEXT, "a digest fits the caller's buffer");

CurlewClock curlew_clock(const CurlewSimulation *simulation)
{
    if (!simulation->run)
        return simulation->last_clock;
    const Clock clock = steered_clock(simulation->run);
    return (CurlewClock){clock.step, clock.time, clock.dt, steered_is_done(simulation->run)};
}

CurlewShard curlew_shard(const CurlewSimulation *simulation)
{
    const CurlewGrid *grid = &simulation->config->setup.grid;
    CurlewShard shard = {grid->dims};
    for (int axis = 0; axis < 3; axis++) {
        shard.first[axis] = simulation->shard.box.lo[axis];
        shard.count[axis] = box_length(simulation->shard.box, axis);
        shard.grid[axis] = grid->cells[axis];
        shard.lower[axis] = grid->lower[axis];
        shard.spacing[axis] = grid->spacing[axis];
    }
    return shard;
}

PinnCell32 *curlew_cells(CurlewSimulation *simulation)
{
    if (!simulation->config->model->pinn_cells)
        return NULL;
    if (simulation->run)
        steered_share_cells(simulation->run);
    return simulation->shard.cells;
}

static Status share_device_cells(CurlewSimulation *simulation, Error *error)
{
    if (simulation->device_view.cells)
        return STATUS_OK;
    if (!simulation->run)
        return FAIL(error, STATUS_BAD_INPUT,
                    "the simulation has been finished, so it has no cells on a GPU");
    return steered_share_device_cells(simulation->run, &simulation->device_view, error);
}

CurlewStatus curlew_device_cells(CurlewSimulation *simulation, PinnCell32 **cells, int *device,
                                 CurlewError *error)
{
    Error cause = {0};
    const Status status = share_device_cells(simulation, &cause);
    *cells = simulation->device_view.cells;
    *device = simulation->device_view.device;
    return simulation_outcome(status, &cause, error);
}

const char *curlew_field_name(const CurlewSimulation *simulation, CurlewWord word)
{
    const ModelField *field = simulation->config->model->fields;
    while (field->name && (field->word != word || word == CURLEW_NO_WORD))
        field++;
    return field->name;
}

/* A model with slip and no-slip walls has them run through its nodes, and shows the fields that it
 * keeps there from other slots. */
double curlew_field_offset(const CurlewSimulation *simulation, CurlewWord word)
{
    const Config *config = simulation->config;
    for (int field = 0; field < config->model->field_count; field++)
        if (config->model->fields[field].word == word && config->model->walls &&
            config->plan.slot[field].shown != field)
            return 0;
    return 0.5;
}

const char *curlew_deck(const CurlewSimulation *simulation)
{
    return simulation->config->text;
}

int curlew_diagnostic_count(const CurlewSimulation *simulation)
{
    return simulation->diagnostics;
}

const char *curlew_diagnostic_name(const CurlewSimulation *simulation, int index)
{
    return index >= 0 && index < simulation->diagnostics ? simulation->diagnostic[index] : NULL;
}

CurlewStatus curlew_diagnostics(CurlewSimulation *simulation, double *values, CurlewError *error)
{
    Error cause = {0};
    Status status = simulation_check_open(simulation, &cause);
    if (status == STATUS_OK)
        status = steered_diagnostics(simulation->run, values, &cause);
    return simulation_outcome(status, &cause, error);
}

CurlewStatus curlew_digest(CurlewSimulation *simulation, char text[CURLEW_DIGEST_TEXT],
                           CurlewError *error)
{
    Error cause = {0};
    Digest digest;
    Status status = simulation_check_open(simulation, &cause);
    if (status == STATUS_OK)
        status = steered_digest(simulation->run, &digest, &cause);
    if (status == STATUS_OK)
        digest_text(digest, text);
    return simulation_outcome(status, &cause, error);
}
