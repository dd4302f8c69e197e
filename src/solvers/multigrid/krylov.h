/* The Krylov iteration, by default conjugate gradients, and the test that ends it.
 *
 * It solves for the correction to the guess. A multigrid cycle is close to the inverse of the
 * matrix, so the preconditioned residual is close to the error, and the solve ends once that is
 * below the tolerance times the size of the solution. Where the cycle is weaker, the error is
 * larger by up to the lowest eigenvalue of the preconditioned matrix. Conjugate gradients estimate
 * that as they go, and the test allows for it. With other preconditioners or norms, the residual is
 * compared with the source, as is usual in PETSc. */
#pragma once

#include "src/solvers/multigrid/system.h"

/* One of zeros may be destroyed. */
typedef struct Krylov {
    System *system;
    KSP ksp;
    Vec b, x; /* the caller's: the source, and the guess that becomes the solution */
    Vec residual, correction;
    PetscBool takes_guess, is_cg, is_preonly;
    bool sees_error; /* the norm is that of a multigrid cycle's result */
    KSPNormType norm;
    double rtol, atol, dtol;
    PetscInt least_iterations;
    double guess_size, size; /* the second is that of the solution, as far as is known */
    double first_norm;

    int64_t iterations;
    KSPConvergedReason reason;
} Krylov;

/* `krylov` must not move afterwards. */
PetscErrorCode krylov_create(Krylov *krylov, System *system);
void krylov_destroy(Krylov *krylov);

/* These are collective. */
PetscErrorCode krylov_refuse_unused_options(Krylov *krylov);

/* In a closed region, x gets the mean of the source times `mean_factor`. */
PetscErrorCode krylov_solve(Krylov *krylov, double mean_factor);
