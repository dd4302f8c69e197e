/* The names that an expression knows, and what they compute. */
#include "io/expr/parser.h"

#include <math.h>
#include <string.h>
#include <strings.h>

static const char *const variables[] = {"x", "y", "z", "t", "pi"};

static double sign(double value)
{
    return (value > 0) - (value < 0);
}

/* Takes the sign of the divisor, so that a pattern repeats across zero. */
static double modulo(double value, double divisor)
{
    const double rest = fmod(value, divisor);
    return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest;
}

static double ricker(double frequency, double time)
{
    const double phase = M_PI * frequency * time, a = phase * phase;
    return (1 - 2 * a) * exp(-a);
}

/* The name, the number of arguments, and the value in terms of a, b and c. */
/* clang-format off */
#define FUNCTIONS(F)                                                                               \
    F(sin, 1, sin(a))      F(cos, 1, cos(a))        F(tan, 1, tan(a))                              \
    F(asin, 1, asin(a))    F(acos, 1, acos(a))      F(atan, 1, atan(a))                            \
    F(sinh, 1, sinh(a))    F(cosh, 1, cosh(a))      F(tanh, 1, tanh(a))                            \
    F(asinh, 1, asinh(a))  F(acosh, 1, acosh(a))    F(atanh, 1, atanh(a))                          \
    F(exp, 1, exp(a))      F(log, 1, log(a))        F(ln, 1, log(a))                               \
    F(log2, 1, log2(a))    F(log10, 1, log10(a))    F(sqrt, 1, sqrt(a))                            \
    F(abs, 1, fabs(a))     F(sign, 1, sign(a))      F(erf, 1, erf(a))                              \
    F(erfc, 1, erfc(a))    F(floor, 1, floor(a))    F(ceil, 1, ceil(a))                            \
    F(round, 1, round(a))  F(mod, 2, modulo(a, b))  F(atan2, 2, atan2(a, b))                       \
    F(pow, 2, pow(a, b))   F(hypot, 2, hypot(a, b)) F(ricker, 2, ricker(a, b))                     \
    F(not, 1, a == 0)      F(if, 3, a != 0 ? b : c)                                                \
    F(min, 0, b < a ? b : a)                        F(max, 0, a < b ? b : a)
#define OPERATORS(F)                                                                               \
    F(less, "<", a < b)           F(at_most, "<=", a <= b)  F(equal, "==", a == b)                 \
    F(greater, ">", a > b)        F(at_least, ">=", a >= b) F(unequal, "!=", a != b)               \
    F(both, "&", a != 0 && b != 0)                          F(either, "|", a != 0 || b != 0)
/* clang-format on */

#define DEFINE(name, unused, value)                                                                \
    static double name##_of(double a, double b, double c)                                          \
    {                                                                                              \
        (void)b, (void)c;                                                                          \
        return value;                                                                              \
    }
FUNCTIONS(DEFINE)
OPERATORS(DEFINE)

#define FUNCTION(name, arguments, value) {#name, arguments, name##_of},
#define OPERATOR(name, symbol, value) {symbol, 2, name##_of},
static const ExprFunction functions[] = {{"noise", 1}, {"gauss", 1}, FUNCTIONS(FUNCTION){NULL}};
static const ExprFunction operators[] = {
    {"^", 2, pow_of}, {"?", 3, if_of}, OPERATORS(OPERATOR){NULL}};

/* The output function of SplitMix64 (Steele, Lea and Flood, OOPSLA 2014). */
static uint64_t mix(uint64_t bits)
{
    bits += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

static uint64_t random_bits(const ExprPoint *point, double seed)
{
    uint64_t key = 0;
    if (seed != 0) /* -0 is 0 */
        memcpy(&key, &seed, sizeof key);
    return mix(mix(key) ^ mix(mix(point->cell)));
}

/* 24 bits, so that rounding to f32 cannot give 1. */
double expr_noise(void *point, double seed)
{
    return (double)(random_bits(point, seed) >> 40) * 0x1p-23 - 1;
}

/* Box-Muller, on bits that are unrelated to those of noise(seed). */
double expr_gauss(void *point, double seed)
{
    const uint64_t first = mix(random_bits(point, seed)), second = mix(first);
    const double radius = sqrt(-2 * log((double)((first >> 11) + 1) * 0x1p-53));
    return radius * cos((double)(second >> 11) * 0x1p-52 * M_PI);
}

const ExprFunction *expr_function(const char *name)
{
    const ExprFunction *function = strchr("^?<>=!&|", *name) ? operators : functions;
    while (function->name && strcasecmp(function->name, name) != 0)
        function++;
    return function->name ? function : NULL;
}

int expr_names(const char *names[MOST_NAMES])
{
    static_assert(NAME_NOISE + sizeof functions / sizeof *functions <= MOST_NAMES, "the names fit");
    memcpy(names, variables, sizeof variables);
    int count = NAME_NOISE;
    for (const ExprFunction *function = functions; function->name; function++)
        names[count++] = function->name;
    return count;
}

/* ---- The same for muparser ---- */

static double call_with_one(void *function, double a)
{
    return ((const ExprFunction *)function)->value(a, 0, 0);
}

static double call_with_two(void *function, double a, double b)
{
    return ((const ExprFunction *)function)->value(a, b, 0);
}

/* These stand in for muparser's && and ||, which truncate constant operands: 0.5 || 0 gives 0. */
static double both(double a, double b)
{
    return both_of(a, b, 0);
}

static double either(double a, double b)
{
    return either_of(a, b, 0);
}

/* muparser has its own min and max. */
muParserHandle_t expr_parser(ExprPoint *point)
{
    muParserHandle_t parser = mupCreate(muBASETYPE_FLOAT);
    for (int i = 0; i <= NAME_T; i++)
        mupDefineVar(parser, variables[i], &point->variable[i]);
    mupDefineConst(parser, "pi", M_PI);
    for (const ExprFunction *function = functions; function->name; function++) {
        if (function->arguments == 1 && function->value)
            mupDefineFunUserData1(parser, function->name, call_with_one, (void *)function, true);
        else if (function->arguments == 2)
            mupDefineFunUserData2(parser, function->name, call_with_two, (void *)function, true);
        else if (function->arguments == 3)
            mupDefineFun3(parser, function->name, function->value, true);
    }
    mupDefineOprt(parser, "|", either, 1, muOPRT_ASCT_LEFT, true);
    mupDefineOprt(parser, "&", both, 2, muOPRT_ASCT_LEFT, true);
    /* `false` keeps the optimiser from folding a call with a constant seed. */
    mupDefineFunUserData1(parser, "noise", expr_noise, point, false);
    mupDefineFunUserData1(parser, "gauss", expr_gauss, point, false);
    return parser;
}
