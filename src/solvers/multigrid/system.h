/* The equations of one solve as matrices: the levels, the polynomial, and its preconditioner.
 *
 * With V for the volumes and K for the finest network, A = K / V. Each equation is multiplied by
 * its volume, which makes the matrix symmetric, and divided by the highest coefficient c[d]:
 *
 *     M = V (absorption + c[0]) + c[1] K + c[2] K A + ... + K A^(d-1)
 *
 * The levels hold K + V s, with a shift s for which (A + s)^d is close to the polynomial at both
 * ends of the spectrum. The preconditioner is d cycles. For d = 1 the levels hold M itself, unless
 * absorption + c[0] is negative somewhere.
 *
 * The other powers of A magnify what a cycle leaves of the shortest waves. If they do so too much,
 * each cycle has to be replaced by a whole solve. */
#pragma once

#include "src/solvers/multigrid/cycle.h"
#include "src/solvers/multigrid/regions.h"

typedef struct System {
    Level level[MOST_LEVELS]; /* the finest first */
    int levels;
    Cells cells;
    Regions regions;
    bool is_multigrid;

    int degree;               /* d, which may be below the problem's */
    double leading;           /* c[d] as it was given */
    double c[MAX_DEGREE + 1]; /* divided by that */

    Cycle cycle;
    Mat matrix;       /* M */
    KSP inner;        /* solves with the levels' operator, if the degree is above 1 */
    bool is_thorough; /* the preconditioner takes that in the place of each cycle */
    Vec work[2];
    Vec latest; /* what the preconditioner last wrote to */
} System;

/* The system must not move afterwards. One of zeros may be destroyed, or one that failed. */
Status system_create(System *system, const LinearProblem *problem, Error *fault);
void system_destroy(System *system);

/* Makes, or frees, the coarser levels and PETSc's objects, to suit the finest level and its cells.
 */
PetscErrorCode system_build(System *system);
void system_clear(System *system);

/* Returns whether they differ from those before. */
bool system_set_coefficients(System *system, const double c[MAX_DEGREE + 1], int degree);

/* Collective. Follows a change in the coefficients or the conductances. */
PetscErrorCode system_update(System *system);

/* Whether the finest level's operator is M. */
bool system_is_plain(const System *system);

/* Makes `shell` the preconditioner. It ignores, and gives, no mean in a closed region. */
PetscErrorCode system_precondition_with(System *system, PC shell);
