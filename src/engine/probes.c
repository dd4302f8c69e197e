/* Interpolates the fields at the deck's probes, with the same bits on any decomposition. */
#include "src/engine/probes.h"

#include <string.h>

enum { CORNERS = 8 };

/* The cell at one corner of the probe's stencil, and its weight. */
static double corner_of(const Setup *setup, const Probe *probe, int corner, Box *cell)
{
    const Grid *grid = &setup->grid;
    double weight = 1;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t cells = grid->cells[axis], upper = corner >> axis & 1;
        const double at = cells > 1 ? grid_locate(grid, axis, probe->at[axis]) - 0.5 : 0;
        int64_t below = (int64_t)floor(at);
        if (setup->boundary[0][axis][0].kind != CURLEW_PERIODIC)
            below = max64(0, min64(below, cells - 2));
        double both[2] = {1 - (at - (double)below), at - (double)below};
        if (grid_is_stretched(grid, axis) && cells > 1)
            grid_weights(grid, axis, below, 2, probe->at[axis], both);
        weight *= both[upper];
        cell->lo[axis] = (below + upper + cells) % cells;
        cell->hi[axis] = cell->lo[axis] + 1;
    }
    return weight;
}

/* Each value has one owner, and is zero bits elsewhere. */
static void overlay(void *into, const void *from, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        ((unsigned char *)into)[i] |= ((const unsigned char *)from)[i];
}

Status probes_read(Epoch *epoch, double time, double *values, Error *error)
{
    const Config *config = epoch->config;
    const int probes = config->output.probes;
    if (probes == 0)
        return STATUS_OK;
    TRY(formulas_prepare_derived(epoch->formulas, time, error));
    int field[MAX_FIELDS + MAX_FORMULAS], count = 0;
    for (int i = 0; i < config_field_count(config); i++)
        if (config_is_probed(config, i))
            field[count++] = i;
    /* Each holds a real at its start. */
    double sample[MAX_PROBES * (MAX_FIELDS + MAX_FORMULAS)][CORNERS];
    const size_t bytes = (size_t)probes * (size_t)count * sizeof *sample;
    memset(sample, 0, bytes);
    double weight[MAX_PROBES][CORNERS];
    for (int p = 0; p < probes; p++)
        for (int corner = 0; corner < CORNERS; corner++) {
            Box cell;
            weight[p][corner] = corner_of(&config->setup, &config->output.probe[p], corner, &cell);
            /* A NaN in a cell of no weight must not spoil the sum. */
            const bool reads = weight[p][corner] != 0 &&
                               box_count(box_intersect(cell, epoch->stepper.arrays.patch.box)) > 0;
            for (int i = 0; reads && i < count; i++)
                formulas_show(epoch->formulas, field[i], cell, &sample[p * count + i][corner]);
        }
    TRY(team_reduce(&epoch->team, sample, bytes, overlay, error));
    const bool wide = config->model->wide;
    for (int p = 0; p < probes; p++)
        for (int i = 0; i < count; i++) {
            double sum = 0;
            for (int corner = 0; corner < CORNERS; corner++)
                sum += weight[p][corner] * real_get(&sample[p * count + i][corner], wide, 0);
            *values++ = isnan(sum) ? NAN : sum;
        }
    return STATUS_OK;
}
