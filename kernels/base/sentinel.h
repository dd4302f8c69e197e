/* Sentinels: the values, such as -9999 or 1e20, that loggers and file formats commonly write in
 * place of a missing reading. Any of them may also be a true reading, so they are pointed out to
 * the user, who can declare one to be the token, the value that stands for "missing". */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { SENTINELS = 52 };

bool sentinel_is(double x);

/* For each sentinel, how many samples hold it, and how many others lie within 1% of it. It starts
 * as zeros. */
typedef struct SentinelCounts {
    int64_t same[SENTINELS], near[SENTINELS];
    double value[SENTINELS]; /* as the data has it */
} SentinelCounts;

void sentinel_count(SentinelCounts *counts, const double *x, int64_t length);
void sentinel_forget(SentinelCounts *counts, double token);

/* The commonest sentinel that outnumbers the samples near it, or 0. So a signal that passes
 * through 999 raises no suspicion. */
double sentinel_suspect(const SentinelCounts *counts);

/* Whether any sample holds a sentinel other than `except`. */
bool sentinel_occurs(const double *x, int64_t length, double except);

/* A file of f32 values holds a token as f32 rounds it. */
static inline bool sentinel_matches(double x, double token)
{
    return x == token || x == (float)token;
}
