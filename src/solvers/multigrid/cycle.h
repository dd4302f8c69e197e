/* An approximate inverse of the finest level's operator: a multigrid cycle, or what -pc_type names.
 */
#pragma once

#include "src/solvers/multigrid/gathered.h"

enum { MOST_LEVELS = 64 };

/* One of zeros may be destroyed. */
typedef struct Cycle {
    PC pc;
    Mat matrix[MOST_LEVELS]; /* the finest first */
    Gathered gathered;
} Cycle;

/* The options that PETSc's own objects must not read go to those with this prefix. */
#define UNREACHED_PREFIX "curlew_shell_"

/* Whether the options ask for multigrid. If not, the finest level is all that is needed. */
PetscErrorCode cycle_is_multigrid(bool *answer);

/* `cycle` must not move afterwards. */
PetscErrorCode cycle_create(Cycle *cycle, Level *finest, int levels);
void cycle_destroy(Cycle *cycle);

/* Collective. Takes the levels' conductances as they are now. */
PetscErrorCode cycle_update(Cycle *cycle);
