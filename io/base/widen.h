/* Turns an array of floats into one of doubles. */
#pragma once

#include <stdint.h>

/* `values` may start where `floats` does. A NaN keeps all its bits, which a cast does not do. */
void widen_floats(const void *floats, int64_t count, double *values);
