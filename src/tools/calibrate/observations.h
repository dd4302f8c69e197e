/* Measured values of a model's fields, at any points and times, from a table. */
#pragma once

#include "io/base/name_list.h"
#include "kernels/base/sentinel.h"
#include "src/config/config.h"

enum { MAX_OBSERVATIONS = 1 << 22, OBSERVABLES = MAX_FIELDS + MAX_DERIVED + MAX_FORMULAS };

typedef struct Observation {
    double time, at[3];
    double value;
    double weight; /* 1 over its standard deviation, or 1 */
    int64_t line;
    int64_t field; /* counting on into the derived ones */
} Observation;

typedef struct Observations {
    Observation *at; /* in the order of time; for free() */
    int64_t count;
    int64_t skipped; /* values that were NaN, infinite or the token */
    double sentinel; /* a value among them that may mark missing data, or 0 */
    bool has_sigma;
    NameList unused; /* the names of the columns that mean nothing here */
} Observations;

/* Refuses a point outside the grid of `config`, and a time outside its run. An infinite `token`
 * says that no value marks missing data. */
Status observations_read(const char *path, const Config *config, double token,
                         Observations *observations, Error *error);

/* NULL if there is no such field, or it holds integers. */
const char *observable_name(const Config *config, int field);

/* The first axis along which the point is outside the grid, or -1. */
int observation_outside(const Observation *observation, const Grid *grid);
