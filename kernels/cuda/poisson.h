/* The argument that the host passes to every GPU kernel of the Poisson solve. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The vorticity of a wall is of_rise * (psi1 - psi0) + of_state * w1 + constant, where 0 is the
 * wall's node and 1 is the next node inwards. */
typedef struct WallRule {
    double of_rise, of_state, constant;
} WallRule;

typedef struct PoissonAxis {
    int cells;
    int period; /* `cells`, or twice that between walls */
    ptrdiff_t stride;
    const double *eigenvalue; /* of -d^2/dx^2, for each wavenumber */
    WallRule wall[2];
} PoissonAxis;

/* What is added up along a channel, and then what follows from it. */
enum { CHANNEL_STATE, CHANNEL_PSI, CHANNEL_FORCING, CHANNEL_SUMS };

typedef struct PoissonLaunch {
    PoissonAxis x, y;
    void *state, *psi, *vorticity; /* field arrays, of either precision */
    void *forcing;                 /* NULL if there is none */
    void *fluid; /* the mask to write, or NULL to reset the state on the walls instead */
    double *values, *spectrum;

    PoissonAxis across, along; /* of a channel */
    double *line;              /* CHANNEL_SUMS for each node along it */
    double *wall;              /* CHANNEL_SUMS for its low wall; zeros in a closed box */
    double squared_spacing, transport;
    bool sets_transport;
} PoissonLaunch;
