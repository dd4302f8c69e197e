/* The stages that take a mean over the grid or over a wall, for later kernels to use. */
#pragma once

#include "kernels/backend.h"
#include "mpi/comm/team.h"

/* Collective. The sum is exact, so the mean has the same bits on any workers. */
Status means_take(Backend *backend, Team *team, const Stage *stage, double *mean, Error *error);
