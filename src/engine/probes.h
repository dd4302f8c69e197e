/* The fields at fixed points, by multilinear interpolation between cell centres. In the half cell
 * next to a wall the line is continued. */
#pragma once

#include "src/engine/epoch.h"

/* Sets one value for each probe and, within that, each field of config_is_probed. The arrays have
 * been observed at `time`. */
Status probes_read(Epoch *epoch, double time, double *values, Error *error);
