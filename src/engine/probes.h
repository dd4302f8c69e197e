/* The fields at fixed points, by multilinear interpolation between cell centres. In the half cell
 * next to a wall the line is continued. */
#pragma once

#include "kernels/backend.h"
#include "mpi/comm/team.h"
#include "src/config/config.h"

/* Collective. Sets one value for each probe and, within that, each of `fields`. */
Status probes_read(const Config *config, Team *team, Backend *backend, Slots fields, double *values,
                   Error *error);
