/* Judges whether the point at which a calibration's search has ended is a good fit. */
#pragma once

#include "src/tools/calibrate/fit.h"

typedef struct Adequacy {
    Uncertainty found; /* in the unknowns' own units */
    bool explains;     /* the fit accounts for some of what was observed */
    bool has_sentinel; /* a mark of missing data has been fitted as an observation */
    bool converged;    /* the search converged, the unknowns are determined, and the fit is good */
} Adequacy;

/* For a search that has ended. */
Adequacy adequacy_of(const Search *fit);
