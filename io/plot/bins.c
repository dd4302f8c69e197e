/* The statistics of a bin. */
#include "io/plot/bins.h"

#include <math.h>
#include <stdlib.h>

Bin bin_of_value(double value)
{
    return isfinite(value) ? (Bin){value, value, value, 1} : (Bin){.not_finite = 1};
}

void bin_merge(Bin *bin, const Bin *more)
{
    if (more->finite) {
        bin->min = bin->finite && bin->min < more->min ? bin->min : more->min;
        bin->max = bin->finite && bin->max > more->max ? bin->max : more->max;
    }
    bin->sum += more->sum;
    bin->finite += more->finite;
    bin->not_finite += more->not_finite;
    bin->solid += more->solid;
}

/* The sum of doubles may have been rounded beyond their range, or have overflowed. */
double bin_mean(const Bin *bin)
{
    return fmin(bin->max, fmax(bin->min, bin->sum / (double)bin->finite));
}

Status bins_create(Bins *bins, int across, int up, Error *error)
{
    *bins = (Bins){{across, up}, allocate((size_t)across * (size_t)up, sizeof(Bin), error)};
    return bins->at ? STATUS_OK : STATUS_FAILED;
}

void bins_free(Bins *bins)
{
    free(bins->at);
    bins->at = NULL;
}
