/* Linear least squares for a fit: Levenberg-Marquardt steps and standard errors. The residuals r
 * and their Jacobian J are weighted, and the unknowns are in the optimiser's scaled units. */
#pragma once

#include "src/tools/calibrate/observations.h"
#include "src/tools/calibrate/tolerances.h"
#include "src/tools/calibrate/unknown.h"

typedef double Matrix[MAX_UNKNOWNS][MAX_UNKNOWNS];

typedef struct Sums {
    int64_t count;
    double squares; /* r'r */
    double size;    /* like r'r, of the larger of each observed and predicted value */
    double gradient[MAX_UNKNOWNS]; /* J'r */
    Matrix curvature;              /* J'J */
} Sums;

typedef struct Squares {
    const Tolerances *tolerances;
    int unknowns;
    Sums all, by_field[OBSERVABLES];
    double noise[MAX_UNKNOWNS]; /* the length that rounding alone gives a column of J */
    bool held[MAX_UNKNOWNS];    /* by a bound that the gradient pushes against */
} Squares;

void squares_add(Squares *squares, int field, double residual, double size, const double *row);

/* Whether the unknown's effect stands out of the noise. */
bool squares_has_effect(const Squares *squares, int unknown);

/* The Levenberg-Marquardt step, 1 long at most. Returns the predicted fall in r'r. */
double squares_step(const Squares *squares, double damping, double step[MAX_UNKNOWNS]);

/* The same for the step to the minimum of the linear problem, however long that is. */
double squares_full_step(const Squares *squares, double step[MAX_UNKNOWNS]);

typedef enum Verdict {
    VERDICT_FITTED,
    VERDICT_ON_BOUND,
    VERDICT_NO_EFFECT,
    VERDICT_INSEPARABLE, /* others can mimic its effect */
    VERDICT_UNDETERMINED /* its standard error exceeds its size; for the caller to find */
} Verdict;

typedef struct Uncertainty {
    Verdict verdict[MAX_UNKNOWNS];
    double error[MAX_UNKNOWNS]; /* NaN unless fitted */
    Matrix correlation;         /* NaN unless both are */
} Uncertainty;

/* Each field's noise is estimated from its own residuals. No error is below rounding, or
 * below the step that is left. */
Uncertainty squares_uncertainty(const Squares *squares);
