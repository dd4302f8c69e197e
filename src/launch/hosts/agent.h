/* The agent: one process on each host of a job, which outlives the job's launches.
 *
 * - It owns the store, the folder in the host's memory where ranks keep their replicas and MPI its
 *   files, and removes it when the job is over or has given the host up.
 * - It sends the host's heartbeat (beat.h), and kills the processes of any launch but the one that
 *   the answers name. With no answer for parallel.host_timeout, its lease has run out, and it kills
 *   them all.
 * - If the supervisor has not given the host up shortly after that, it is the supervisor that is
 *   lost. The agents then try to claim the next term (term.h), and the winner starts a new one. */
#pragma once

#include "io/base/file.h"

/* Serves as the agent of host `name`, for the job with that job folder. It does so in the
 * background, unless `name` is AGENT_OF_SLURM_NODE: Slurm would kill a process that left. */
#define AGENT_OF_SLURM_NODE "."
Status agent_run(const char *folder, const char *name, Error *error);

/* For a drill: makes the agent that owns `store` and the job's processes on its host fall silent,
 * and then end. */
void agent_lose_host(const char *store);
