/* Values gathered into a rectangle of bins, no more of them than a picture has pixels. */
#pragma once

#include "kernels/base/error.h"

#include <stdbool.h>
#include <stdint.h>

/* Statistics of a group of cells. `min`, `max` and `sum` are of the finite ones, and solid cells
 * are only counted. */
typedef struct Bin {
    double min, max, sum;
    int64_t finite, not_finite, solid;
} Bin;

Bin bin_of_value(double value);
void bin_merge(Bin *bin, const Bin *more);
double bin_mean(const Bin *bin);

static inline bool bin_is_empty(const Bin *bin)
{
    return bin->finite + bin->not_finite + bin->solid == 0;
}

static inline bool bin_is_solid(const Bin *bin)
{
    return !bin->not_finite && bin->solid > 0 && bin->solid >= bin->finite;
}

/* Whether it stands for a number, which bin_mean gives. */
static inline bool bin_has_value(const Bin *bin)
{
    return bin->finite && !bin->not_finite && !bin_is_solid(bin);
}

typedef struct Bins {
    int count[2]; /* across and up */
    Bin *at;      /* across first */
    Bin all;
} Bins;

Status bins_create(Bins *bins, int across, int up, Error *error);
void bins_free(Bins *bins);

static inline Bin *bins_at(const Bins *bins, int64_t across, int64_t up)
{
    return &bins->at[up * bins->count[0] + across];
}
