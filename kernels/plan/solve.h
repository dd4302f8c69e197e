/* A CurlewSolve as the plan keeps it, for the stages of the solver "elliptic". */
#pragma once

#include <curlew/binary.h>

#define ELLIPTIC_SOLVER "elliptic"

enum { MAX_SOLVES = 64 };

/* A factor that is an array comes through the stage's input port of the same number. */
typedef enum FactorName {
    FACTOR_SOURCE,
    FACTOR_A,
    FACTOR_CAPACITY,
    FACTOR_LAP,                                /* + power - 1 */
    FACTOR_K = FACTOR_LAP + CURLEW_MAX_DEGREE, /* + axis */
    FACTOR_SOLID = FACTOR_K + 3,
    FACTOR_SOLID_VALUE,
    FACTOR_SOLID_H,
    FACTORS
} FactorName;

const char *factor_name(FactorName name); /* as a member of CurlewSolve */

/* The other ports. An iterative solve starts from a copy of its last result that was not for
 * output, if the plan keeps one. */
enum { PORT_GUESS = FACTORS, PORT_UNKNOWN = 0 };

/* A number, times a CURLEW_SIGNAL or an array. */
typedef struct Factor {
    double number;
    int signal; /* a parameter, or -1 */
    int port;   /* of the array in the model's kernels, or -1 */
} Factor;

typedef struct Solve {
    Factor factor[FACTORS];
    int unknown; /* its position in CURLEW_FIELDS */
    int degree;  /* at least 1 */
    int number;  /* its position in the plan */
    bool solid_is_fixed;
    /* It is a stage of CURLEW_IMEX, and solves (capacity + dt terms / 2) u = capacity source. */
    bool is_implicit;
    bool is_balanced;
    unsigned open_faces;
} Solve;

static inline bool factor_is_fixed(Factor factor)
{
    return factor.signal < 0 && factor.port < 0;
}

static inline bool solve_has_solid(const Solve *solve)
{
    return solve->factor[FACTOR_SOLID].port >= 0;
}

/* Whether its operator is the same everywhere, with k the same at all times too. */
static inline bool solve_is_uniform(const Solve *solve)
{
    const Factor *factor = solve->factor;
    return factor[FACTOR_A].port < 0 && factor[FACTOR_CAPACITY].port < 0 &&
           factor_is_fixed(factor[FACTOR_K]) && factor_is_fixed(factor[FACTOR_K + 1]) &&
           factor_is_fixed(factor[FACTOR_K + 2]) && !solve_has_solid(solve);
}
