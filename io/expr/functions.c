/* The names that an expression knows, and what they compute. */
#include "io/expr/parser.h"

#include <math.h>
#include <string.h>

/* The names that are not in `functions`. The last two are muparser's own. */
static const char *const special[] = {"x", "y", "z", "t", "pi", "noise", "gauss", "min", "max"};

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

/* These stand in for muparser's && and ||, which truncate constant operands: 0.5 || 0 gives 0. */
static double both(double a, double b)
{
    return a != 0 && b != 0;
}

static double either(double a, double b)
{
    return a != 0 || b != 0;
}

static double negation(double a)
{
    return a == 0;
}

static double choice(double condition, double a, double b)
{
    return condition != 0 ? a : b;
}

static const struct {
    const char *name;
    muFun1_t one;
    muFun2_t two;
    muFun3_t three;
} functions[] = {{"sin", sin},           {"cos", cos},           {"tan", tan},
                 {"asin", asin},         {"acos", acos},         {"atan", atan},
                 {"sinh", sinh},         {"cosh", cosh},         {"tanh", tanh},
                 {"asinh", asinh},       {"acosh", acosh},       {"atanh", atanh},
                 {"exp", exp},           {"log", log},           {"ln", log},
                 {"log2", log2},         {"log10", log10},       {"sqrt", sqrt},
                 {"abs", fabs},          {"sign", sign},         {"erf", erf},
                 {"erfc", erfc},         {"floor", floor},       {"ceil", ceil},
                 {"round", round},       {"mod", NULL, modulo},  {"atan2", NULL, atan2},
                 {"pow", NULL, pow},     {"hypot", NULL, hypot}, {"not", negation},
                 {"if", .three = choice}};

enum {
    SPECIAL = sizeof special / sizeof *special,
    FUNCTIONS = sizeof functions / sizeof *functions
};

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

int expr_names(const char *names[MOST_NAMES])
{
    static_assert(SPECIAL + FUNCTIONS <= MOST_NAMES, "the names fit");
    for (int i = 0; i < SPECIAL + FUNCTIONS; i++)
        names[i] = i < SPECIAL ? special[i] : functions[i - SPECIAL].name;
    return SPECIAL + FUNCTIONS;
}

muParserHandle_t expr_parser(ExprPoint *point)
{
    muParserHandle_t parser = mupCreate(muBASETYPE_FLOAT);
    for (int i = 0; i <= NAME_T; i++)
        mupDefineVar(parser, special[i], &point->variable[i]);
    mupDefineConst(parser, "pi", M_PI);
    for (int i = 0; i < FUNCTIONS; i++) {
        if (functions[i].one)
            mupDefineFun1(parser, functions[i].name, functions[i].one, true);
        else if (functions[i].two)
            mupDefineFun2(parser, functions[i].name, functions[i].two, true);
        else
            mupDefineFun3(parser, functions[i].name, functions[i].three, true);
    }
    mupDefineOprt(parser, "|", either, 1, muOPRT_ASCT_LEFT, true);
    mupDefineOprt(parser, "&", both, 2, muOPRT_ASCT_LEFT, true);
    /* `false` keeps the optimiser from folding a call with a constant seed. */
    mupDefineFunUserData1(parser, "noise", expr_noise, point, false);
    mupDefineFunUserData1(parser, "gauss", expr_gauss, point, false);
    return parser;
}
