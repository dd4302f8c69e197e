/* The nodes of the Slurm job that this process runs in. */
#ifndef CURLEW_ALLOCATION_H
#define CURLEW_ALLOCATION_H

#include "kernels/base/error.h"

typedef struct RollCall {
    int tasks;      /* that the nodes which answered have room for */
    int lost;       /* how many did not */
    char names[96]; /* the first of those */
} RollCall;

/* Gives each node so long to run a command. Those that do not are taken out of this process's
 * environment, which is where mpirun finds the allocation. Outside a job of several nodes, or if no
 * node answers, none counts as lost. */
Status allocation_call_roll(double seconds, RollCall *roll, Error *error);

#endif
