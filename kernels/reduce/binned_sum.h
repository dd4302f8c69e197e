/* Arrays of sums whose bits do not depend on the order of the terms, at 32 bytes a sum where a
 * WideSum takes 552.
 *
 * The method is Demmel and Nguyen's. The exponents are divided into fixed bins of 28 bits, and each
 * term is cut into its slices in those bins. A sum keeps exact totals for the bin of its largest
 * term and the two below it. So each term is rounded to 2^-56 of the largest, or finer. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { BINNED_SUM_BYTES = 32 };
static const double BINNED_MOST_TERMS = 0x1p36;

/* `words` has BINNED_SUM_BYTES for each sum. All zeros are empty sums. */
typedef struct BinnedSums {
    uint64_t *words;
    int64_t count;
} BinnedSums;

/* Adds `count` terms: all to sum number `at`, or one `to_each` sum from there on. */
void binned_add(BinnedSums sums, int64_t at, bool to_each, const double *terms, int64_t count);

/* NaN if a term was not finite, or beyond 1e299. */
double binned_value(BinnedSums sums, int64_t at);

/* Merges the words of two arrays, in the form that a reduction over ranks takes. */
void binned_merge(void *into, const void *from, size_t bytes);
