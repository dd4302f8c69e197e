/* The energy spectrum of output.spectra. Its bits do not depend on the decomposition. */
#pragma once

#include "src/engine/epoch.h"

/* Collective. `*row` gets `time` and then each shell's energy in the working state, which must have
 * been observed at that time. It is for free(), even after a failure. */
Status spectrum_take(Epoch *epoch, double time, double **row, Error *error);
