/* Chooses where the kernels run, CPU or GPU, from parallel.device and the GPUs that are there. */
#pragma once

#include "src/engine/stepper.h"
#include "src/output/reporter.h"

/* Collective. Moves every worker's new CPU back end to a GPU, or none; `why_cpu` is set if `auto`
 * has fallen back to the CPU. */
Status device_choose(const Config *config, Team *team, Backend *backend, Error *why_cpu,
                     Error *error);

/* For a plan that has solves: whether a device could run them. */
bool device_could_solve(const Config *config, const Team *team);

/* The kind of kernels in use, and a note for the user on what was chosen. */
const char *device_kernels(const Stepper *stepper);
void device_report(const Stepper *stepper, const Reporter *reporter);
