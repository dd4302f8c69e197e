/* The file from which a calibration resumes. It is replaced after each iteration. */
#pragma once

#include "src/config/input_sums.h"
#include "src/tools/calibrate/fit.h"

Status fit_state_save(Lease lease, const char *path, const Problem *problem, const FitState *state,
                      const InputSums *inputs, Error *error);

/* Refuses a file that is damaged, or is of another deck, other unknowns or other observations. */
Status fit_state_load(const char *path, const Problem *problem, FitState *state, InputSums *inputs,
                      Error *error);
