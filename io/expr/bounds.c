/* Bounds an expression by evaluating it in interval arithmetic. muparser does not expose its syntax
 * tree, so the text that it accepted is parsed again here, into a list in postfix order. */
#include "io/expr/bounds.h"

#include "io/base/text.h"
#include "io/expr/parser.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* ---- Operations ---- */

static Interval at_least(Interval a, Interval b)
{
    return interval_not(interval_less(a, b));
}

static Interval at_most(Interval a, Interval b)
{
    return at_least(b, a);
}

static Interval greater(Interval a, Interval b)
{
    return interval_less(b, a);
}

static Interval equal(Interval a, Interval b)
{
    return interval_not(interval_subtract(a, b));
}

static Interval unequal(Interval a, Interval b)
{
    return interval_not(equal(a, b));
}

static Interval either(Interval a, Interval b)
{
    return interval_not(interval_min(interval_not(a), interval_not(b)));
}

static Interval both(Interval a, Interval b)
{
    return interval_not(interval_max(interval_not(a), interval_not(b)));
}

static Interval sign_of(Interval a)
{
    const Interval zero = interval_exact(0);
    return interval_subtract(interval_less(zero, a), interval_less(a, zero));
}

static Interval cosh_of(Interval a)
{
    return interval_monotone(cosh, interval_abs(a));
}

/* One of the functions is set. The last three are applied to an Interval by interval_monotone, by
 * interval_staircase and by noise_of. */
typedef struct Operation {
    const char *name;
    int precedence; /* of an operator between two operands, else 0 */
    Interval (*two)(Interval, Interval);
    Interval (*one)(Interval);
    Interval (*three)(Interval, Interval, Interval);
    double (*monotone)(double), (*staircase)(double);
    double (*noise)(void *point, double seed);
} Operation;

enum { PREC_CHOICE = 1, PREC_OR, PREC_AND, PREC_COMPARE, PREC_SUM, PREC_PRODUCT, PREC_POWER };

/* A symbol comes before any shorter one that it begins with. */
/* clang-format off */
static const Operation operations[] = {
    {"|", PREC_OR, either},                 {"&", PREC_AND, both},
    {"<=", PREC_COMPARE, at_most},          {">=", PREC_COMPARE, at_least},
    {"<", PREC_COMPARE, interval_less},     {">", PREC_COMPARE, greater},
    {"==", PREC_COMPARE, equal},            {"!=", PREC_COMPARE, unequal},
    {"+", PREC_SUM, interval_add},          {"-", PREC_SUM, interval_subtract},
    {"*", PREC_PRODUCT, interval_multiply}, {"/", PREC_PRODUCT, interval_divide},
    {"^", PREC_POWER, interval_power},      {"pow(", .two = interval_power},
    {"min(", .two = interval_min},          {"max(", .two = interval_max},
    {"mod(", .two = interval_mod},          {"hypot(", .two = interval_hypot},
    {"atan2(", .two = interval_atan2},      {"if(", .three = interval_choose},
    {"abs(", .one = interval_abs},          {"sign(", .one = sign_of},
    {"not(", .one = interval_not},          {"cosh(", .one = cosh_of},
    {"sin(", .one = interval_sin},          {"cos(", .one = interval_cos},
    {"tan(", .one = interval_tan},          {"sqrt(", .monotone = sqrt},
    {"asin(", .monotone = asin},            {"acos(", .monotone = acos},
    {"atan(", .monotone = atan},            {"sinh(", .monotone = sinh},
    {"tanh(", .monotone = tanh},            {"asinh(", .monotone = asinh},
    {"acosh(", .monotone = acosh},          {"atanh(", .monotone = atanh},
    {"exp(", .monotone = exp},              {"log(", .monotone = log},
    {"ln(", .monotone = log},               {"log2(", .monotone = log2},
    {"log10(", .monotone = log10},          {"erf(", .monotone = erf},
    {"erfc(", .monotone = erfc},            {"floor(", .staircase = floor},
    {"ceil(", .staircase = ceil},           {"round(", .staircase = round},
    {"noise(", .noise = expr_noise},        {"gauss(", .noise = expr_gauss},
    {"ricker(", .two = interval_ricker},    {NULL}};
/* clang-format on */

static const Operation negation = {"-", .one = interval_negate};
static const Operation choice = {"?", .three = interval_choose};

/* ---- Parsing ---- */

/* The first nodes are x, y, z and t. They and the numbers have no operation. */
typedef struct Node {
    const Operation *operation;
    int operand[3];
    Interval value;
} Node;

struct ExprBounds {
    int nodes, result;
    Node node[];
};

typedef struct Parser {
    const char *at;
    ExprBounds *bounds;
    bool failed; /* it met something that it does not know */
} Parser;

static int add(Parser *parser, Node node)
{
    parser->bounds->node[parser->bounds->nodes] = node;
    return parser->bounds->nodes++;
}

static bool take(Parser *parser, const char *word)
{
    parser->at += strspn(parser->at, " ");
    const bool found = strncmp(parser->at, word, strlen(word)) == 0;
    parser->at += found ? strlen(word) : 0;
    return found;
}

static const Operation *take_operator(Parser *parser, int precedence)
{
    for (const Operation *operation = operations; operation->name; operation++)
        if (operation->precedence >= precedence && take(parser, operation->name))
            return operation;
    return NULL;
}

/* NOLINTBEGIN(misc-no-recursion): each call consumes part of a text of limited length */
static int read_expression(Parser *parser, int precedence);

/* min and max take any number of arguments, two at a time. */
static int read_arguments(Parser *parser, const Operation *function)
{
    int result = read_expression(parser, PREC_CHOICE);
    if (function->two) {
        while (take(parser, ","))
            result = add(parser, (Node){function, {result, read_expression(parser, PREC_CHOICE)}});
    } else {
        Node call = {function, {result}};
        for (int i = 1; i < 3 && take(parser, ","); i++)
            call.operand[i] = read_expression(parser, PREC_CHOICE);
        result = add(parser, call);
    }
    parser->failed |= !take(parser, ")");
    return result;
}

static int read_operand(Parser *parser)
{
    if (take(parser, "+"))
        return read_expression(parser, PREC_POWER);
    if (take(parser, "-"))
        return add(parser, (Node){&negation, {read_expression(parser, PREC_POWER)}});
    if (take(parser, "(")) {
        const int inner = read_expression(parser, PREC_CHOICE);
        parser->failed |= !take(parser, ")");
        return inner;
    }
    for (const Operation *function = operations; function->name; function++)
        if (function->precedence == 0 && take(parser, function->name))
            return read_arguments(parser, function);
    if (take(parser, "pi"))
        return add(parser, (Node){.value = interval_exact(M_PI)});
    for (int variable = NAME_X; variable <= NAME_T; variable++)
        if (take(parser, (char[]){"xyzt"[variable], '\0'}))
            return variable;
    parser->failed |= !isdigit((unsigned char)*parser->at) && *parser->at != '.';
    if (parser->failed)
        return 0;
    const double number = strtod_l(parser->at, (char **)&parser->at, text_c_locale());
    return add(parser, (Node){.value = interval_exact(number)});
}

/* Parses for as long as the operators have that precedence or a higher one. */
static int read_expression(Parser *parser, int precedence)
{
    int left = read_operand(parser);
    for (const Operation *next; (next = take_operator(parser, precedence));) {
        const int tighter = next->precedence + (next->precedence != PREC_POWER);
        left = add(parser, (Node){next, {left, read_expression(parser, tighter)}});
    }
    if (precedence > PREC_CHOICE || !take(parser, "?"))
        return left;
    const int chosen = read_expression(parser, PREC_CHOICE);
    parser->failed |= !take(parser, ":");
    return add(parser, (Node){&choice, {left, chosen, read_expression(parser, PREC_CHOICE)}});
}
/* NOLINTEND(misc-no-recursion) */

Status expr_bounds_compile(const char *text, const Scope *constants, ExprBounds **bounds,
                           Error *error)
{
    char clean[EXPR_MAX_LENGTH + 1];
    unsigned uses = 0;
    (void)constants;
    TRY(expr_normalize(text, clean, &uses, error));
    *bounds = NULL;
    if (!(uses & USES_T))
        return STATUS_OK;
    *bounds = allocate(1, sizeof **bounds + (NAME_T + 1 + strlen(clean)) * sizeof(Node), error);
    if (!*bounds)
        return STATUS_FAILED;
    (*bounds)->nodes = NAME_T + 1;
    Parser parser = {clean, *bounds};
    (*bounds)->result = read_expression(&parser, PREC_CHOICE);
    if (parser.failed || *parser.at)
        return FAIL(error, STATUS_FAILED, "cannot bound '%.60s' in time; set time.dt", text);
    return STATUS_OK;
}

/* ---- Evaluating ---- */

static Interval noise_of(const Operation *operation, Interval seed, const CurlewGrid *grid, Box box)
{
    const double most = operation->noise == expr_gauss ? 9 : 1;
    if (box_count(box) > 1 || seed.lo != seed.hi)
        return interval_any(-most, most, seed.change > 0);
    ExprPoint point = {.cell = expr_cell_number(grid, box.lo[0], box.lo[1], box.lo[2])};
    return interval_exact(operation->noise(&point, seed.lo));
}

Interval expr_bounds(ExprBounds *bounds, const CurlewGrid *grid, Box box, double from, double to)
{
    Node *nodes = bounds->node;
    for (int axis = 0; axis < 3; axis++)
        nodes[axis].value = (Interval){grid_centre(grid, axis, box.lo[axis]),
                                       grid_centre(grid, axis, box.hi[axis] - 1)};
    nodes[NAME_T].value = (Interval){from, to, to - from};
    for (Node *node = nodes; node < nodes + bounds->nodes; node++) {
        const Operation *operation = node->operation;
        if (!operation)
            continue;
        const Interval a = nodes[node->operand[0]].value, b = nodes[node->operand[1]].value;
        if (operation->two)
            node->value = operation->two(a, b);
        else if (operation->one)
            node->value = operation->one(a);
        else if (operation->three)
            node->value = operation->three(a, b, nodes[node->operand[2]].value);
        else if (operation->monotone)
            node->value = interval_monotone(operation->monotone, a);
        else if (operation->staircase)
            node->value = interval_staircase(operation->staircase, a);
        else
            node->value = noise_of(operation, a, grid, box);
    }
    return nodes[bounds->result].value;
}
