/* A change to cells whose address was never handed out is damage, and not a write. */
#include "src/api/simulation.h"

#include <stdio.h>

static CurlewStatus step_after_a_change(bool lend)
{
    const CurlewOptions options = {
        .text = "{model: {name: diffusion}, grid: {cells: [32]}, time: {steps: 9}}"};
    CurlewSimulation *simulation;
    CurlewError error;
    if (curlew_create(MPI_COMM_NULL, &options, &simulation, &error) != CURLEW_OK)
        return CURLEW_BAD_INPUT;
    PinnCell32 *cells = lend ? curlew_cells(simulation) : simulation->shard.cells;
    cells[3].param_w = 1;
    const CurlewStatus status = curlew_step(simulation, 1, &error);
    printf("%s: status %d %s\n", lend ? "lent" : "not lent", status, error.message);
    curlew_destroy(simulation);
    return status;
}

int main(void)
{
    return step_after_a_change(true) != CURLEW_OK || step_after_a_change(false) != CURLEW_FAILED;
}
