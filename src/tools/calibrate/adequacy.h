/* Whether the point at which a search has ended may be called a fit. */
#ifndef CURLEW_ADEQUACY_H
#define CURLEW_ADEQUACY_H

#include "src/tools/calibrate/fit.h"

typedef struct Adequacy {
    Uncertainty found; /* in the unknowns' own units */
    bool explains;     /* some of what was observed */
    bool spoilt;       /* by a sentinel among the observations */
    bool converged;    /* the search has, the observations determine it, and nothing is amiss */
} Adequacy;

/* For a search that has ended. */
Adequacy adequacy_of(const Search *fit);

#endif
