/* A preconditioner that needs the entries of a level's matrix. Every worker gets all of them, in
 * the order of the global indices, and does the same work. */
#pragma once

#include "src/solvers/multigrid/level.h"

#include <petscksp.h>

/* One of zeros may be destroyed. */
typedef struct Gathered {
    const Level *level;
    PC pc;
    Vec in, out;
} Gathered;

/* Gives `shell` the action of an LU factorisation, or of what the options with `prefix` choose.
 * `gathered` must not move afterwards. */
PetscErrorCode gathered_create(Gathered *gathered, const Level *level, const char *prefix,
                               PC shell);
void gathered_destroy(Gathered *gathered);

/* Collective. Takes the level's conductances as they are now. */
PetscErrorCode gathered_update(Gathered *gathered);
