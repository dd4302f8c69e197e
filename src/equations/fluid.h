/* What a deck says to the model navier_stokes, and the C that joins its expressions to that model.
 */
#pragma once

#include "src/equations/equations.h"

#define FLUID_MODEL "navier_stokes"
#define FLUID_HELP "Incompressible flow with scalars, forces and solids"

enum { MAX_SCALARS = 48 };

typedef struct FluidScalar {
    double diffusivity;
    Typed source;
    bool bounded;
} FluidScalar;

/* Its fields, its solid and its walls are in an Equations that has no equations. The fields are the
 * velocity, p, the scalars and, with a subgrid model, nu_t. */
typedef struct Fluid {
    double viscosity;
    Typed force[3], bulk_velocity[3];
    bool subgrid;
    int scalars;
    FluidScalar scalar[MAX_SCALARS];
    unsigned inflows, outflows, open; /* as in kernels/models/navier_stokes/fields.h */
} Fluid;

static inline int fluid_first_scalar(const Equations *deck)
{
    return deck->dims + 1;
}

/* Gives the model's source; free it even after a failure. The caller sets its parameter
 * `viscosity`, and after that one the diffusivity of each scalar. */
Status fluid_write(const Equations *deck, const Fluid *fluid, char **source, Error *error);
