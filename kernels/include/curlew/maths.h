/* Elementary functions for point updates. Include <curlew/model2.h>.
 *
 * They have no branches, so that loops over cells are vectorised. They use only operations whose
 * results IEEE 754 fixes, so that every processor gives the same bits. Each is within a few units
 * in the last place (ulp), and gives what C's function does for zeros, infinities and NaN.
 *
 * Polynomials are Taylor series, cut off below half an ulp, except for that of erfc. */
#ifndef CURLEW_MATHS_H
#define CURLEW_MATHS_H

#include <curlew/point.h>

#ifdef CURLEW_SINGLE
typedef uint32_t CurlewBits;
#define CURLEW_EITHER(in_single, in_double) ((real)(in_single))
enum { CURLEW_FRACTION_BITS = 23, CURLEW_EXPONENT_BIAS = 127 };
#else
typedef uint64_t CurlewBits;
#define CURLEW_EITHER(in_single, in_double) ((real)(in_double))
enum { CURLEW_FRACTION_BITS = 52, CURLEW_EXPONENT_BIAS = 1023 };
#endif

/* Adding this rounds a number to a whole one, and leaves that in the sum's lowest bits. */
#define CURLEW_ROUNDER CURLEW_EITHER(0x1.8p23, 0x1.8p52)
/* ln 2 in two parts, of which the first is short enough to multiply by an exponent exactly. */
#define CURLEW_LN2_HIGH CURLEW_EITHER(0x1.62e4p-1, 0x1.62e42feep-1)
#define CURLEW_LN2_LOW CURLEW_EITHER(1.42860682e-6, 1.9082149292705878e-10)
#define CURLEW_LOG2_E ((real)1.4426950408889634)
#define CURLEW_HALF_PI ((real)1.5707963267948966)

/* ---- Building blocks ---- */

typedef union CurlewRealBits {
    real value;
    CurlewBits bits;
} CurlewRealBits;

CURLEW_POINT CurlewBits curlew_bits_of(real x)
{
    const CurlewRealBits both = {x};
    return both.bits;
}

CURLEW_POINT real curlew_real_of(CurlewBits bits)
{
    CurlewRealBits both;
    both.bits = bits;
    return both.value;
}

/* condition ? a : b. A compiler turns ?: into branches, and may fail to undo many of those. */
CURLEW_POINT real curlew_select(bool condition, real a, real b)
{
#ifdef __CUDACC__
    return condition ? a : b;
#else
    const CurlewBits mask = -(CurlewBits)condition, otherwise = curlew_bits_of(b);
    return curlew_real_of(otherwise ^ ((curlew_bits_of(a) ^ otherwise) & mask));
#endif
}

/* The smaller of the two, or `x` if that is NaN. */
CURLEW_POINT real curlew_at_most(real x, real most)
{
    return curlew_select(x > most, most, x);
}

CURLEW_POINT real curlew_copysign(real magnitude, real sign)
{
    return CURLEW_MATH(copysign)(magnitude, sign);
}

/* a + b x + c x^2 + d x^3. For a higher degree, `d` is another cubic. */
CURLEW_POINT real curlew_cubic(real x, real a, real b, real c, real d)
{
    return curlew_fma(curlew_fma(curlew_fma(d, x, c), x, b), x, a);
}

/* ---- Whole numbers and signs ---- */

CURLEW_POINT real curlew_floor(real x)
{
    return CURLEW_MATH(floor)(x);
}

CURLEW_POINT real curlew_ceil(real x)
{
    return CURLEW_MATH(ceil)(x);
}

/* Halves go away from 0. */
CURLEW_POINT real curlew_round(real x)
{
    const real below_half = CURLEW_EITHER(0.5 - 0x1p-25, 0.5 - 0x1p-54);
    return curlew_copysign(curlew_floor(curlew_abs(x) + below_half), x);
}

/* The remainder with the sign of the divisor. NaN once x / y is too large to hold every whole
 * number. */
CURLEW_POINT real curlew_mod(real x, real y)
{
    const real whole = CURLEW_MATH(trunc)(x / y), side = curlew_copysign(1, y);
    real rest = curlew_select(whole == 0, x, curlew_fma(-whole, y, x));
    rest = curlew_copysign(curlew_select(rest * side < 0, rest + y, rest), y);
    return curlew_select(curlew_abs(whole) < CURLEW_EITHER(0x1p24, 0x1p53), rest, NAN);
}

CURLEW_POINT real curlew_sign(real x)
{
    return curlew_select(curlew_abs(x) > 0, curlew_copysign(1, x), x);
}

/* Scaled so that no square overflows or underflows. NaN if either argument is. */
CURLEW_POINT real curlew_hypot(real x, real y)
{
    const real large = CURLEW_EITHER(0x1p50, 0x1p500), far = CURLEW_EITHER(0x1p90, 0x1p600);
    const real size = curlew_abs(x) + curlew_abs(y);
    const real scale =
        curlew_select(size > large, 1 / far, curlew_select(size < 1 / large, far, 1));
    const real inverse = curlew_real_of(2 * curlew_bits_of(1) - curlew_bits_of(scale));
    return inverse * curlew_sqrt(curlew_fma(x * scale, x * scale, (y * scale) * (y * scale)));
}

/* ---- Exponentials ---- */

/* (1 + excess) 2^n. The power is in two factors, since it may be out of range by itself. */
typedef struct CurlewExponential {
    real excess, first, second;
} CurlewExponential;

/* e^(x + low), where `low` is tiny. It is 2^n e^r, with |r| at most ln 2 / 2. */
CURLEW_POINT CurlewExponential curlew_exponential(real x, real low)
{
    const bool beyond = curlew_abs(x) > CURLEW_EXPONENT_BIAS;
    x = curlew_select(beyond, curlew_copysign(CURLEW_EXPONENT_BIAS, x), x);
    const real shifted = curlew_fma(x, CURLEW_LOG2_E, CURLEW_ROUNDER), n = shifted - CURLEW_ROUNDER;
    const real r = curlew_fma(n, -CURLEW_LN2_HIGH, x) +
                   curlew_fma(n, -CURLEW_LN2_LOW, curlew_select(beyond, 0, low));
    real series =
        CURLEW_EITHER(1.0 / 40320, curlew_cubic(r, 1.0 / 40320, 1.0 / 362880, 1.0 / 3628800,
                                                curlew_cubic(r, 1.0 / 39916800, 1.0 / 479001600,
                                                             1.0 / 6227020800, 1.0 / 87178291200)));
    series = curlew_cubic(r, 1.0 / 120, 1.0 / 720, 1.0 / 5040, series);
    series = curlew_cubic(r, 1.0 / 2, 1.0 / 6, 1.0 / 24, series);
    const CurlewBits all = curlew_bits_of(shifted), half = all >> 1;
    const CurlewExponential e = {
        curlew_fma(r * r, series, r),
        curlew_real_of((half + CURLEW_EXPONENT_BIAS) << CURLEW_FRACTION_BITS),
        curlew_real_of((all - half + CURLEW_EXPONENT_BIAS) << CURLEW_FRACTION_BITS)};
    return e;
}

/* `factor` times the exponential. */
CURLEW_POINT real curlew_times(real factor, CurlewExponential e)
{
    return curlew_fma(e.excess, factor * e.first, factor * e.first) * e.second;
}

CURLEW_POINT real curlew_less_one(CurlewExponential e)
{
    const real power = e.first * e.second;
    return curlew_fma(e.excess, power, power - 1);
}

CURLEW_POINT real curlew_exp(real x)
{
    return curlew_times(1, curlew_exponential(x, 0));
}

CURLEW_POINT real curlew_cosh(real x)
{
    const real half = curlew_times(0.5, curlew_exponential(curlew_abs(x), 0));
    return half + (real)0.25 / half;
}

CURLEW_POINT real curlew_sinh(real x)
{
    const CurlewExponential e = curlew_exponential(curlew_abs(x), 0);
    const real m = curlew_less_one(e), moderate = (real)0.5 * (m + m / (m + 1));
    return curlew_copysign(curlew_select(curlew_abs(x) < 20, moderate, curlew_times(0.5, e)), x);
}

CURLEW_POINT real curlew_tanh(real x)
{
    const real m = curlew_less_one(curlew_exponential(2 * curlew_at_most(curlew_abs(x), 20), 0));
    return curlew_copysign(m / (m + 2), x);
}

/* ---- Logarithms and powers ---- */

/* (atanh(s) - s) / s^3 with z = s^2, for |s| up to 0.172. With -z it serves atan. */
CURLEW_POINT real curlew_odd_series(real z)
{
    const real rest = CURLEW_EITHER(
        1.0 / 9, curlew_cubic(z, 1.0 / 9, 1.0 / 11, 1.0 / 13,
                              curlew_cubic(z, 1.0 / 15, 1.0 / 17, 1.0 / 19, 1.0 / 21)));
    return curlew_cubic(z, 1.0 / 3, 1.0 / 5, 1.0 / 7, rest);
}

/* high + low, which has some 6 bits more than a real. */
typedef struct CurlewLogarithm {
    real high, low;
} CurlewLogarithm;

/* For a finite x above 0. With x = 2^n (1 + f), it is n ln 2 + 2 atanh(f / (2 + f)). */
CURLEW_POINT CurlewLogarithm curlew_logarithm(real x)
{
    const real whole = CURLEW_EITHER(0x1p23, 0x1p52);
    const bool subnormal = x < CURLEW_EITHER(0x1p-126, 0x1p-1022);
    const CurlewBits least = curlew_bits_of((real)0.7071067811865476); /* of 1 + f */
    const CurlewBits bits =
        curlew_bits_of(x * curlew_select(subnormal, whole, 1)) + (curlew_bits_of(1) - least);
    const real n = curlew_real_of(curlew_bits_of(whole) | bits >> CURLEW_FRACTION_BITS) -
                   curlew_select(subnormal, whole + CURLEW_EXPONENT_BIAS + CURLEW_FRACTION_BITS,
                                 whole + CURLEW_EXPONENT_BIAS);
    const real f = curlew_real_of((bits & ~(~(CurlewBits)0 << CURLEW_FRACTION_BITS)) + least) - 1;
    const real s = f / (2 + f), z = s * s, twice = 2 * s;
    const real lost = curlew_fma(-s, f, f - twice) * (1 - s + z); /* by rounding s */
    const real rest = curlew_fma(twice * z, curlew_odd_series(z), lost);
    const real octaves = n * CURLEW_LN2_HIGH, high = octaves + twice;
    const CurlewLogarithm l = {high,
                               (octaves - high + twice) + curlew_fma(n, CURLEW_LN2_LOW, rest)};
    return l;
}

/* Replaces the `value` of a logarithm where x is 0, negative, infinite or NaN. */
CURLEW_POINT real curlew_log_or_limit(real x, real value)
{
    return curlew_select(x > 0, curlew_select(x < INFINITY, value, x),
                         curlew_select(x == 0, -INFINITY, NAN));
}

CURLEW_POINT real curlew_log(real x)
{
    const CurlewLogarithm l = curlew_logarithm(x);
    return curlew_log_or_limit(x, l.high + l.low);
}

/* (high + low) ln x */
CURLEW_POINT real curlew_scaled_log(real x, real high, real low)
{
    const CurlewLogarithm l = curlew_logarithm(x);
    return curlew_log_or_limit(x, curlew_fma(l.high, high, curlew_fma(l.low, high, l.high * low)));
}

CURLEW_POINT real curlew_log2(real x)
{
    return curlew_scaled_log(x, CURLEW_LOG2_E, CURLEW_EITHER(0x1.4ae0cp-26, 0x1.777d0ffda0d24p-56));
}

CURLEW_POINT real curlew_log10(real x)
{
    return curlew_scaled_log(x, (real)0.43429448190325183,
                             CURLEW_EITHER(-0x1.5b235ep-27, 0x1.95355baaafad3p-57));
}

/* ln(1 + x) */
CURLEW_POINT real curlew_log1p(real x)
{
    const real sum = 1 + x;
    const CurlewLogarithm l = curlew_logarithm(sum);
    return curlew_log_or_limit(sum, curlew_copysign(l.high + (l.low + (x - (sum - 1)) / sum), x));
}

/* Its error grows by an ulp for every 20 of |y ln x|, at worst. */
CURLEW_POINT real curlew_pow(real x, real y)
{
    const real base = curlew_abs(x);
    const CurlewLogarithm l = curlew_logarithm(base);
    const real high = curlew_log_or_limit(base, l.high + l.low), product = y * high;
    const real low = curlew_fma(y, l.high - high + l.low, curlew_fma(y, high, -product));
    const real size =
        curlew_select(base == 1, 1, curlew_times(1, curlew_exponential(product, low)));
    const bool whole = curlew_floor(y) == y, odd = whole & (curlew_floor(y / 2) != y / 2);
    const real value = curlew_select(odd, curlew_copysign(size, x), size);
    return curlew_select((x < 0) & (x > -INFINITY) & !whole, NAN, curlew_select(y == 0, 1, value));
}

/* ln(1 + excess), which for an x whose square might overflow is ln 2x. */
CURLEW_POINT real curlew_area(real x, real excess)
{
    const bool large = x > (real)1e18;
    return curlew_log1p(curlew_select(large, x, excess)) +
           curlew_select(large, CURLEW_LN2_HIGH + CURLEW_LN2_LOW, 0);
}

CURLEW_POINT real curlew_asinh(real x)
{
    const real a = curlew_abs(x);
    return curlew_copysign(curlew_area(a, a + a * a / (1 + curlew_sqrt(curlew_fma(a, a, 1)))), x);
}

CURLEW_POINT real curlew_acosh(real x)
{
    return curlew_select(x < 1, NAN, curlew_area(x, x - 1 + curlew_sqrt(curlew_fma(x, x, -1))));
}

CURLEW_POINT real curlew_atanh(real x)
{
    const real a = curlew_abs(x);
    return curlew_copysign((real)0.5 * curlew_log1p(2 * a / (1 - a)), x);
}

/* ---- Trigonometry. Sine, cosine and tangent are NaN beyond |x| = 1e6, or 1e12 in double. ---- */

/* sin(|x| + quarters pi/2). It is a sine or cosine of r = |x| - n pi/2, with pi/2 in three parts.
 */
CURLEW_POINT real curlew_turned_sine(real x, CurlewBits quarters)
{
    const real a = curlew_select(curlew_abs(x) <= CURLEW_EITHER(1e6, 1e12), curlew_abs(x), NAN);
    const real shifted = curlew_fma(a, 1 / CURLEW_HALF_PI, CURLEW_ROUNDER);
    const real n = shifted - CURLEW_ROUNDER;
    real r = curlew_fma(n, -CURLEW_HALF_PI, a);
    r = curlew_fma(n, CURLEW_EITHER(0x1.777a5cp-25, -0x1.1a62633145c07p-54), r);
    r = curlew_fma(n, CURLEW_EITHER(0x1.ee59dap-50, 0x1.f1976b7ed8fbcp-110), r);
    const real z = r * r;
    real sine = CURLEW_EITHER(1.0 / 362880, curlew_cubic(z, 1.0 / 362880, -1.0 / 39916800,
                                                         1.0 / 6227020800, -1.0 / 1307674368000));
    sine = curlew_fma(r * z, curlew_cubic(z, -1.0 / 6, 1.0 / 120, -1.0 / 5040, sine), r);
    real cosine =
        CURLEW_EITHER(-1.0 / 3628800, curlew_cubic(z, -1.0 / 3628800, 1.0 / 479001600,
                                                   -1.0 / 87178291200, 1.0 / 20922789888000));
    cosine = curlew_cubic(z, 1.0 / 24, -1.0 / 720, 1.0 / 40320, cosine);
    cosine = curlew_fma(z, curlew_fma(z, cosine, -0.5), 1);
    const CurlewBits quadrant = curlew_bits_of(shifted) + quarters, odd = -(quadrant & 1);
    const CurlewBits chosen = (curlew_bits_of(cosine) & odd) | (curlew_bits_of(sine) & ~odd);
    return curlew_real_of(chosen ^ (quadrant & 2) << (8 * sizeof(real) - 2));
}

CURLEW_POINT real curlew_sin(real x)
{
    return curlew_copysign(1, x) * curlew_turned_sine(x, 0);
}

CURLEW_POINT real curlew_cos(real x)
{
    return curlew_turned_sine(x, 1);
}

CURLEW_POINT real curlew_tan(real x)
{
    return curlew_sin(x) / curlew_cos(x);
}

/* In the first octant, the angle of slope t is measured from that of slope 0, 11/32 or 3/4. */
CURLEW_POINT real curlew_atan2(real y, real x)
{
    const real up = curlew_abs(y), along = curlew_abs(x);
    const bool steep = up > along;
    real t = curlew_select(steep, along, up) / curlew_select(steep, up, along);
    t = curlew_select(up == along, curlew_sign(up), t);
    const bool second = t > (real)0.17, third = t > (real)0.53;
    const real slope = curlew_select(third, 0.75, curlew_select(second, 11.0 / 32, 0));
    const real from = curlew_select(third, (real)0.6435011087932844,
                                    curlew_select(second, (real)0.3310960767041321, 0));
    const real s = (t - slope) / curlew_fma(t, slope, 1), z = -s * s;
    real angle = from + curlew_fma(s * z, curlew_odd_series(z), s);
    angle = curlew_select(steep, CURLEW_HALF_PI - angle, angle);
    angle = curlew_select(curlew_copysign(1, x) < 0, 2 * CURLEW_HALF_PI - angle, angle);
    return curlew_copysign(angle, y);
}

CURLEW_POINT real curlew_atan(real x)
{
    return curlew_atan2(x, 1);
}

CURLEW_POINT real curlew_asin(real x)
{
    return curlew_atan2(x, curlew_sqrt(curlew_fma(-x, x, 1)));
}

CURLEW_POINT real curlew_acos(real x)
{
    return curlew_atan2(curlew_sqrt(curlew_fma(-x, x, 1)), x);
}

/* ---- The error function ---- */

/* erf, for |x| up to 1/2. */
CURLEW_POINT real curlew_erf_series(real x)
{
    const real z = x * x;
#ifdef CURLEW_SINGLE
    real series = 1.0 / 9360;
#else
    real series =
        curlew_cubic(z, -1.0 / 6894720, 1.0 / 76204800, -1.0 / 918086400, 1.0 / 11975040000);
    series = curlew_cubic(z, 1.0 / 9360, -1.0 / 75600, 1.0 / 685440, series);
#endif
    series = curlew_cubic(z, -1.0 / 42, 1.0 / 216, -1.0 / 1320, series);
    return x * ((real)1.1283791670955126 * curlew_cubic(z, 1, -1.0 / 3, 1.0 / 10, series));
}

/* erfc, for x from 1/2 on. The polynomial in t interpolates (1 + 2x) e^(x^2) erfc(x), at the
 * Chebyshev points of t between x = 1/2 and the x at which erfc has underflowed. */
CURLEW_POINT real curlew_erfc_tail(real x)
{
    x = curlew_at_most(x, CURLEW_EITHER(11, 28));
    const real t = (x - 3) / (x + 3), square = x * x;
#ifdef CURLEW_SINGLE
    real fit = curlew_cubic(t, -0.0237443375, 0.00240987314, 0.00180336544, -0.000564808986);
    fit = curlew_cubic(t, 0.129642768, -0.119277256, 0.068335032, fit);
    fit = curlew_cubic(t, 1.25300806, -0.135621048, -0.0475621032, fit);
#else
    real fit = curlew_cubic(t, -1.2169240627639653e-07, 1.1177528463195771e-07,
                            2.292393009921899e-08, -1.541055292474667e-08);
    fit =
        curlew_cubic(t, 3.481686983452046e-06, 3.4482536968247793e-07, -6.299129103282541e-07, fit);
    fit = curlew_cubic(t, 4.9484535339192485e-06, -2.0104454851557477e-05, -7.270603109882931e-07,
                       fit);
    fit = curlew_cubic(t, -0.0007798324398793133, -0.0001051596522473519, 0.00012510037313823361,
                       fit);
    fit = curlew_cubic(t, -0.023770514918036445, 0.002529391832675186, 0.0018886903466049378, fit);
    fit = curlew_cubic(t, 0.1296451587027835, -0.11927366341532432, 0.06830802734307077, fit);
    fit = curlew_cubic(t, 1.2530080582697296, -0.13562110612458134, -0.04756229435345058, fit);
#endif
    return curlew_times(fit / curlew_fma(2, x, 1),
                        curlew_exponential(-square, curlew_fma(-x, x, square)));
}

CURLEW_POINT real curlew_erf(real x)
{
    return curlew_select(curlew_abs(x) < (real)0.5, curlew_erf_series(x),
                         curlew_copysign(1 - curlew_erfc_tail(curlew_abs(x)), x));
}

CURLEW_POINT real curlew_erfc(real x)
{
    const real tail = curlew_erfc_tail(curlew_abs(x));
    return curlew_select(curlew_abs(x) < (real)0.5, 1 - curlew_erf_series(x),
                         curlew_select(x < 0, 2 - tail, tail));
}

#endif
