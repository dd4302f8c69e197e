/* Interpolates a field between the centres of its cells, for comparison with an observation. */
#pragma once

#include "src/engine/forward.h"
#include "src/tools/calibrate/observations.h"

/* The weights that take values at `count` nodes to their polynomial's value at `at`. */
void sample_weights(const double *node, int count, double at, double *weight);

/* At sixth order, from a run whose fields are ready to be shown. The stencil wraps around a
 * periodic axis and keeps inside a wall, since ghost cells are only of second order. */
double sample_field(const Config *config, Forward *forward, const Observation *observation);
