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
    const Grid *grid = &simulation->config->setup.grid;
    CurlewShard shard = {grid->dims};
    for (int axis = 0; axis < 3; axis++) {
        shard.first[axis] = simulation->shard.box.lo[axis];
        shard.count[axis] = box_length(simulation->shard.box, axis);
        shard.grid[axis] = grid->cells[axis];
        shard.lower[axis] = grid->lower[axis];
        shard.spacing[axis] = grid_is_stretched(grid, axis) ? NAN : grid->spacing[axis];
    }
    return shard;
}

double curlew_coordinate(const CurlewSimulation *simulation, int axis, double place)
{
    const Grid *grid = &simulation->config->setup.grid;
    if (axis < 0 || axis > 2 || !(place >= 0 && place <= (double)grid->cells[axis]))
        return NAN;
    if (!grid_is_stretched(grid, axis))
        return grid->lower[axis] + place * grid->spacing[axis];
    const int64_t cell = (int64_t)place;
    const double share = place - (double)cell;
    return (1 - share) * grid_edge(grid, axis, cell) + share * grid_edge(grid, axis, cell + 1);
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
