/* Sums of doubles that do not depend on the order of the terms, small enough to keep thousands.
 *
 * The exponents are divided into fixed bins of 40 bits, and a term into its digits in those bins.
 * Each bin is summed exactly, and only the highest three in use are kept. So unlike a WideSum it
 * drops what lies more than 80 bits below the largest term, but always in the same way. */
#pragma once

#include "mpi/comm/team.h"

enum { TALLY_BINS = 3 };

/* All zeros is the empty sum. */
typedef struct Tally {
    __int128 bin[TALLY_BINS];
    int lowest; /* the place of bin[0] among all bins */
} Tally;

/* Adds the products x[i] y[i] or, if `y` is NULL, the values x[i]. */
void tally_add(Tally *tally, const double *x, const double *y, int64_t count);

Combine tally_merge; /* of arrays of tallies */

/* NaN if a term was not finite, or above 2^1005. */
double tally_value(const Tally *tally);
