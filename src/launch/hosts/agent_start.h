/* Starts the agents: with srun in a Slurm job, and otherwise with mpirun, which knows how the site
 * reaches its hosts. */
#pragma once

#include "src/launch/hosts/beat_server.h"

/* Returns once every host has answered, or has had its time. `*step` becomes the pid of an srun
 * that lasts for as long as the agents do, or 0. */
Status agents_start(const char *folder, const JobTerm *term, const BeatServer *server,
                    const volatile sig_atomic_t *stop, pid_t *step, Error *error);

/* After the agents have been dismissed. */
void agents_end_step(pid_t step);
