/* The nodes of this process's Slurm job. */
#pragma once

#include "src/launch/hosts/hostfile.h"

/* Lists none unless the job has several. Their slots are the job's tasks. */
Status allocation_read(Hosts *hosts, Error *error);

/* Takes the lost nodes out of this process's environment, where mpirun finds the allocation. Slurm
 * itself needs minutes to notice a lost node, and until then mpirun would wait for it. */
Status allocation_leave_out_lost(const Hosts *hosts, Error *error);
