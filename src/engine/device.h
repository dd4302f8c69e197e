/* Chooses where the kernels run, CPU or GPU, from parallel.device and the GPUs that are there. */
#pragma once

#include "kernels/backend.h"
#include "mpi/comm/team.h"
#include "src/config/config.h"

/* Collective. Moves every worker's new CPU back end to a GPU, or none; `why_cpu` is set if `auto`
 * has fallen back to the CPU. */
Status device_choose(const Config *config, Team *team, Backend *backend, Error *why_cpu,
                     Error *error);

/* For a plan that has solves: whether a device could run them. */
bool device_could_solve(const Config *config, const Team *team);
