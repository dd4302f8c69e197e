/* The list of common missing-value codes, and how samples are matched against it. */
#include "kernels/base/sentinel.h"

#include "kernels/base/bits.h"
#include "kernels/base/box.h"

#include <float.h>

enum { RUN = 256 }; /* samples whose range is compared with the list at once */

static const double NEAR = 0.01;

/* clang-format off */
static const double KNOWN[] = {
    /* Rows of nines. Those below 999 are common readings unless they are negative. */
    -99, -99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -9999.99, -99999, -99999.9, -999999,
    -9999999, 999, 999.9, 999.99, 9999, 9999.9, 9999.99, 99999, 99999.9, 999999, 9999999,
    /* Well logs, and data loggers. */
    -999.25, -6999, 6999, -7999, 7999, -8888,
    /* The ends of integer and floating-point types. */
    -32768, -32767, 32767, 65535, -2147483648.0, -2147483647, 2147483647, 4294967295.0,
    -FLT_MAX, FLT_MAX, -DBL_MAX,
    /* The fill values of gridded data, and the overload of bench instruments. */
    -9.99e8, 1e15, -1e20, 1e20, 9.999e20, -1e30, 1e30, -1e34, 1e36, 9.969209968386869e36, 9.9e37,
    9.91e37};
/* clang-format on */

_Static_assert(sizeof KNOWN / sizeof *KNOWN == SENTINELS, "one count for each");

/* Text often gives only six digits of the very large ones. */
static bool is_close(double x, double known)
{
    return fabs(x - known) < 2e-6 * fabs(known);
}

VECTORISED static int64_t count_close(double x)
{
    int64_t count = 0;
    for (int s = 0; s < SENTINELS; s++)
        count += is_close(x, KNOWN[s]);
    return count;
}

static bool holds(double x, double known)
{
    return is_close(x, known) && (fabs(known) > 1e30 || sentinel_matches(x, known));
}

bool sentinel_is(double x)
{
    if (fabs(x) < 99 || count_close(x) == 0)
        return false;
    for (int s = 0; s < SENTINELS; s++)
        if (holds(x, KNOWN[s]))
            return true;
    return false;
}

static void count_run(SentinelCounts *counts, const double *x, int64_t length)
{
    double low = INFINITY, high = -INFINITY;
    for (int64_t i = 0; i < length; i++) {
        low = x[i] < low ? x[i] : low;
        high = x[i] > high ? x[i] : high;
    }
    for (int s = 0; s < SENTINELS; s++) {
        const double known = KNOWN[s], band = NEAR * fabs(known);
        if (known + band < low || known - band > high)
            continue;
        for (int64_t i = 0; i < length; i++) {
            if (!(fabs(x[i] - known) <= band))
                continue;
            if (holds(x[i], known)) {
                counts->same[s]++;
                counts->value[s] = sentinel_matches(x[i], known) ? known : x[i];
            } else {
                counts->near[s] += !sentinel_is(x[i]);
            }
        }
    }
}

void sentinel_count(SentinelCounts *counts, const double *x, int64_t length)
{
    for (int64_t at = 0; at < length; at += RUN)
        count_run(counts, x + at, min64(RUN, length - at));
}

void sentinel_forget(SentinelCounts *counts, double token)
{
    for (int s = 0; s < SENTINELS; s++)
        if (sentinel_matches(counts->value[s], token))
            counts->same[s] = 0;
}

double sentinel_suspect(const SentinelCounts *counts)
{
    double suspect = 0;
    int64_t most = 0;
    for (int s = 0; s < SENTINELS; s++)
        if (counts->same[s] > max64(most, counts->near[s])) {
            most = counts->same[s];
            suspect = counts->value[s];
        }
    return suspect;
}

bool sentinel_occurs(const double *x, int64_t length, double except)
{
    SentinelCounts counts = {0};
    sentinel_count(&counts, x, length);
    sentinel_forget(&counts, except);
    for (int s = 0; s < SENTINELS; s++)
        if (counts.same[s] > 0)
            return true;
    return false;
}
