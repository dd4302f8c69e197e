/* The functions of <curlew/maths.h> against the C library's in long double, and their bits in every
 * instruction set. */
#define CURLEW_DIMS 1
#define CURLEW_FLUSHES 0
#include "kernels/base/cpu.h"

#include <curlew/model2.h>

#include <float.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

#define LEAST CURLEW_EITHER(FLT_TRUE_MIN, DBL_TRUE_MIN)
#define MOST CURLEW_EITHER(FLT_MAX, DBL_MAX)

static long double modl(long double x, long double y)
{
    const long double rest = fmodl(x, y);
    if (!(fabsl(x / y) < CURLEW_EITHER(0x1p24 - 0.5, 0x1p53)))
        return NAN;
    return copysignl(rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest, y);
}

static long double signl(long double x)
{
    return x > 0 ? 1 : x < 0 ? -1 : x;
}

/* The name, the arguments, and the largest error in ulp. */
/* clang-format off */
#define FUNCTIONS(F) \
    F(exp, (x), 1.5) F(log, (x), 1) F(log2, (x), 1) F(log10, (x), 1) F(log1p, (x), 1.5) \
    F(pow, (x, y), 1.5) F(sin, (x), 2.5) F(cos, (x), 2.5) F(tan, (x), 4) F(asin, (x), 4) \
    F(acos, (x), 4) F(atan, (x), 3) F(atan2, (x, y), 4) F(sinh, (x), 3) F(cosh, (x), 2) \
    F(tanh, (x), 3) F(asinh, (x), 3) F(acosh, (x), 3) F(atanh, (x), 3) F(erf, (x), 3) \
    F(erfc, (x), 5) F(hypot, (x, y), 1.5) F(floor, (x), 0) F(ceil, (x), 0) F(round, (x), 0) \
    F(mod, (x, y), 0.501) F(sign, (x), 0)
/* clang-format on */

enum { X, Y };
enum { CURLEW_FIELD_COUNT = 2 };

#define DEFINE(name, arguments, ulps)                                                              \
    CURLEW_KERNEL(name##_kernel, const real x = curlew_get(p, X); const real y = curlew_get(p, Y); \
                  (void)y; curlew_put(p, X, curlew_##name arguments))                              \
    static long double name##_exact(long double x, long double y)                                  \
    {                                                                                              \
        (void)y;                                                                                   \
        return name##l arguments;                                                                  \
    }
FUNCTIONS(DEFINE)

typedef struct Function {
    const CurlewKernel *kernel;
    long double (*exact)(long double x, long double y);
    double ulps;
} Function;

#define ENTRY(name, arguments, ulps) {&name##_kernel, name##_exact, ulps},
static const Function functions[] = {FUNCTIONS(ENTRY){NULL}};

enum { COUNT = 60003 };
static real xs[COUNT], ys[COUNT];

/* Of any size; or moderate; or near 1; or near a multiple of pi/2; or a multiple of 1/2. */
static real draw(unsigned short *seed)
{
    const double even = 2 * erand48(seed) - 1, other = 2 * erand48(seed) - 1;
    switch (nrand48(seed) % 6) {
    case 0:
        return (real)ldexp(even, (int)(other * CURLEW_EITHER(150, 1075)));
    case 1:
        return (real)ldexp(even, (int)(other * 12));
    case 2:
        return (real)(2 * even);
    case 3:
        return (real)(1 + ldexp(even, (int)(-30 * fabs(other))));
    case 4:
        return (real)(round(ldexp(even, (int)(40 * fabs(other)))) * M_PI_2);
    default:
        return (real)(round(even * (other < 0 ? 60 : 1500)) / 2);
    }
}

static int choose_arguments(void **state)
{
    (void)state;
    const real special[] = {
        0,    LEAST, 1e-20,    0.25, nextafterf(0.5F, 0), 0.5 - 0x1p-54, 0.5, 1, 2, 3, 1e6, 1e12,
        1e20, MOST,  INFINITY, NAN};
    enum { SIGNED = 2 * sizeof special / sizeof *special };
    unsigned short seed[3] = {1};
    for (int i = 0; i < COUNT; i++)
        xs[i] = draw(seed), ys[i] = draw(seed);
    for (int i = 0; i < SIGNED * SIGNED; i++) {
        xs[i] = (i % 2 ? -1 : 1) * special[i % SIGNED / 2];
        ys[i] = (i / SIGNED % 2 ? -1 : 1) * special[i / SIGNED / 2];
    }
    return 0;
}

static void evaluate(const Function *function, CurlewIsa isa, real *values)
{
    enum { PORTS = 512 };
    const void *in[PORTS] = {xs, ys};
    void *out[PORTS] = {values};
    const short reach[PORTS] = {1, 1};
    const real constants[CURLEW_AT_K] = {0};
    const char *stray = NULL;
    const CurlewBlock2 block = {
        in, out, {COUNT, 1, 1}, .reach = reach, .outputs = CURLEW_MARK(X), .stray = &stray};
    function->kernel->loop[isa][0](&block, constants, NULL);
    assert_null(stray);
}

static long double expected(const Function *function, real x, real y)
{
    const bool periodic = function->exact == sin_exact || function->exact == cos_exact ||
                          function->exact == tan_exact;
    if ((periodic && fabs(x) > CURLEW_EITHER(1e6, 1e12)) ||
        (function->exact == hypot_exact && (isnan(x) || isnan(y))))
        return NAN;
    return function->exact(x, y);
}

static double ulps_apart(real value, long double exact)
{
    const real rounded = (real)exact;
    if (isnan(value) || isnan(exact))
        return isnan(value) && isnan(exact) ? 0 : INFINITY;
    if (!signbit(value) != !signbit(exact))
        return INFINITY;
    if (isinf(rounded) || exact == 0)
        return value == rounded ? 0 : INFINITY;
    const long double ulp = fmaxl(LEAST, ldexpl(1, ilogbl(exact) - CURLEW_FRACTION_BITS));
    return (double)(fabsl(value - exact) / ulp);
}

static void each_is_within_its_error(void **state)
{
    (void)state;
    static real values[COUNT];
    int failures = 0;
    for (const Function *function = functions; function->kernel; function++) {
        evaluate(function, cpu_best_isa(), values);
        double worst = 0;
        int at = 0;
        for (int i = 0; i < COUNT; i++) {
            const long double exact = expected(function, xs[i], ys[i]);
            double error = ulps_apart(values[i], exact);
            if (function->exact == pow_exact && isnormal(exact))
                error -= (double)fabsl(logl(fabsl(exact))) / 20;
            if (error > worst)
                worst = error, at = i;
        }
        print_message("%s: %.2f ulp at %.17g, %.17g\n", function->kernel->name, worst, xs[at],
                      ys[at]);
        failures += worst > function->ulps;
    }
    assert_int_equal(failures, 0);
}

static void every_instruction_set_gives_the_same_bits(void **state)
{
    (void)state;
    static real plain[COUNT], vector[COUNT];
    for (const Function *function = functions; function->kernel; function++) {
        evaluate(function, CURLEW_PLAIN, plain);
        for (CurlewIsa isa = CURLEW_PLAIN + 1; isa < CURLEW_ISAS; isa++) {
            if (!cpu_supports(isa))
                continue;
            evaluate(function, isa, vector);
            for (int i = 0; i < COUNT; i++)
                if (isnan(plain[i]) ? !isnan(vector[i])
                                    : curlew_bits_of(plain[i]) != curlew_bits_of(vector[i]))
                    fail_msg("%s differs on %s at %a, %a", function->kernel->name,
                             cpu_isa_name(isa), xs[i], ys[i]);
        }
    }
}

static void whole_results_are_exact(void **state)
{
    (void)state;
    real power = 1;
    for (int n = 0; n <= 10; n++) {
        assert_true(curlew_log10(power) == n && curlew_log2(1 << n) == n);
        assert_true(curlew_pow(-2, n) == (n % 2 ? -1 : 1) * (1 << n));
        power *= 10;
    }
    assert_true(curlew_exp(0) == 1 && curlew_cos(0) == 1 && curlew_cosh(0) == 1);
    assert_true(curlew_erfc(0) == 1 && curlew_erf(9) == 1 && curlew_tanh(30) == 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(each_is_within_its_error),
                                       cmocka_unit_test(every_instruction_set_gives_the_same_bits),
                                       cmocka_unit_test(whole_results_are_exact)};
    return cmocka_run_group_tests(tests, choose_arguments, NULL);
}
