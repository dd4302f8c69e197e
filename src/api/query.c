/* The calls that look into a simulation. */
#include "src/api/simulation.h"

#include "src/output/writer.h"

/* A row of history starts with the step and the time. */
enum { CLOCK_COLUMNS = 2 };

static_assert((int)CURLEW_DIGEST_TEXT == (int)DIGEST_TEXT, "a digest fits the caller's buffer");

CurlewClock curlew_clock(const CurlewSimulation *simulation)
{
    const Clock *clock = simulation->run ? &simulation->run->committed.clock : &simulation->clock;
    return (CurlewClock){clock->step, clock->time, clock->dt, simulation->done};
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
    simulation->lent = true;
    return simulation->shard.cells;
}

static Status lend_from_device(CurlewSimulation *simulation, Error *error)
{
    if (simulation->device_view.cells)
        return STATUS_OK;
    Run *run = simulation->run;
    if (!run || !run->stepper.backend.ops->device)
        return FAIL(error, STATUS_BAD_INPUT, "the simulation %s, so it has no cells on a GPU",
                    run ? "runs on the CPU" : "has been finished");
    const Status status = device_view_open(&simulation->device_view, &run->stepper.backend,
                                           &run->replicas.own.shard, error);
    if (status == STATUS_OK)
        simulation->lent = true;
    else
        device_view_close(&simulation->device_view);
    return status;
}

CurlewStatus curlew_device_cells(CurlewSimulation *simulation, PinnCell32 **cells, int *device,
                                 CurlewError *error)
{
    Error cause = {0};
    const Status status = lend_from_device(simulation, &cause);
    *cells = simulation->device_view.cells;
    *device = simulation->device_view.device;
    return simulation_outcome(status, &cause, error);
}

const char *curlew_field_name(const CurlewSimulation *simulation, CurlewWord word)
{
    const CurlewField *field = simulation->config->model->fields;
    while (field->name && (field->word != word || word == CURLEW_NO_WORD))
        field++;
    return field->name;
}

/* A model with slip and no-slip walls has them run through its nodes, and shows the fields that it
 * keeps there from other slots. */
double curlew_field_offset(const CurlewSimulation *simulation, CurlewWord word)
{
    const Config *config = simulation->config;
    for (int field = 0; field < model_field_count(config->model); field++)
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

/* This borrows the working ledger for a row of history. */
static Status measure(CurlewSimulation *simulation, double *values, Error *error)
{
    TRY(simulation_resume(simulation, error));
    Run *run = simulation->run;
    ScanResults results;
    run->working.rows = 0;
    TRY(inspect(run, true, &results, error));
    TRY(inspect_add_row(run, &results, error));
    for (int i = 0; i < simulation->diagnostics; i++)
        values[i] = run->working.value[CLOCK_COLUMNS + i];
    return STATUS_OK;
}

CurlewStatus curlew_diagnostics(CurlewSimulation *simulation, double *values, CurlewError *error)
{
    Error cause = {0};
    const Status status = measure(simulation, values, &cause);
    if (simulation->run) {
        simulation->run->working = simulation->run->committed;
        simulation->run->stepper.failure = (Error){0};
    }
    return simulation_outcome(status, &cause, error);
}

static Status take_digest(Run *run, char text[DIGEST_TEXT], Error *error)
{
    Digest digest;
    const Status status =
        backend_digest(&run->stepper.backend, &run->replicas.own.shard, &digest, error);
    TRY(team_agree(&run->team, status, error));
    TRY(writer_add_sums(&run->team, &digest, error));
    digest_text(digest, text);
    return STATUS_OK;
}

CurlewStatus curlew_digest(CurlewSimulation *simulation, char text[CURLEW_DIGEST_TEXT],
                           CurlewError *error)
{
    Error cause = {0};
    Status status = simulation_resume(simulation, &cause);
    if (status == STATUS_OK)
        status = take_digest(simulation->run, text, &cause);
    return simulation_outcome(status, &cause, error);
}
