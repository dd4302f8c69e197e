/* Finds which nodes of this process's Slurm job are still alive, before a relaunch. */
#pragma once

#include "kernels/base/error.h"

typedef struct NodeCheck {
    int tasks;      /* the task slots of the nodes that answered */
    int lost;       /* how many nodes did not */
    char names[96]; /* the first of those */
} NodeCheck;

/* Gives each node `seconds` to run a command. Those that do not are removed from this process's
 * environment, which is where mpirun finds the allocation. Outside a job of several nodes, or if no
 * node answers, none counts as lost. */
Status allocation_check_nodes(double seconds, NodeCheck *check, Error *error);
