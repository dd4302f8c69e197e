/* A deck key that is to be fitted, and the coordinate in which the optimisers see it.
 *
 * The coordinate is 0 at the start, and 1 is a large change. It is logarithmic between bounds of
 * one sign. Otherwise it is linear within its scale of zero, and logarithmic beyond. */
#pragma once

#include <stdbool.h>

enum { MAX_UNKNOWNS = 16 };

typedef struct Unknown {
    const char *key;
    const char *as;         /* an expression in which $ stands for the value, or NULL */
    double start, min, max; /* a bound may be infinite */
    double scale;           /* 0 for the size of the start */
} Unknown;

/* One that is logarithmic takes its scale from its bounds alone. */
bool unknown_is_logarithmic(const Unknown *unknown);
double unknown_scale(const Unknown *unknown);

double unknown_coordinate(const Unknown *unknown, double value);

/* It gives the start and the bounds exactly. */
double unknown_value(const Unknown *unknown, double coordinate);

/* The derivative of the value by the coordinate. */
double unknown_slope(const Unknown *unknown, double value);

/* The share of the usual step over which to take a derivative here. */
double unknown_difference_share(const Unknown *unknown, double value);
