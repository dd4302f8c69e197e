/* Bounds an expression by evaluating it in interval arithmetic, as a list of nodes in postfix
 * order. The nodes of a constant come once, however often it is used. */
#include "io/expr/bounds.h"

#include "io/expr/cells.h"
#include "io/expr/formula.h"
#include "io/expr/parser.h"
#include "io/expr/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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
    Interval (*two)(Interval, Interval);
    Interval (*one)(Interval);
    Interval (*three)(Interval, Interval, Interval);
    double (*monotone)(double), (*staircase)(double);
    double (*noise)(void *point, double seed);
} Operation;

/* clang-format off */
static const Operation operations[] = {
    {"|", either},                        {"&", both},
    {"<=", at_most},                      {">=", at_least},
    {"<", interval_less},                 {">", greater},
    {"==", equal},                        {"!=", unequal},
    {"+", interval_add},                  {"-", interval_subtract},
    {"*", interval_multiply},             {"/", interval_divide},
    {"^", interval_power},                {"pow", interval_power},
    {"min", interval_min},                {"max", interval_max},
    {"mod", interval_mod},                {"hypot", interval_hypot},
    {"atan2", interval_atan2},            {"if", .three = interval_choose},
    {"abs", .one = interval_abs},         {"sign", .one = sign_of},
    {"not", .one = interval_not},         {"cosh", .one = cosh_of},
    {"sin", .one = interval_sin},         {"cos", .one = interval_cos},
    {"tan", .one = interval_tan},         {"sqrt", .monotone = sqrt},
    {"asin", .monotone = asin},           {"acos", .monotone = acos},
    {"atan", .monotone = atan},           {"sinh", .monotone = sinh},
    {"tanh", .monotone = tanh},           {"asinh", .monotone = asinh},
    {"acosh", .monotone = acosh},         {"atanh", .monotone = atanh},
    {"exp", .monotone = exp},             {"log", .monotone = log},
    {"ln", .monotone = log},              {"log2", .monotone = log2},
    {"log10", .monotone = log10},         {"erf", .monotone = erf},
    {"erfc", .monotone = erfc},           {"floor", .staircase = floor},
    {"ceil", .staircase = ceil},          {"round", .staircase = round},
    {"noise", .noise = expr_noise},       {"gauss", .noise = expr_gauss},
    {"ricker", interval_ricker},          {"?", .three = interval_choose},
    {NULL}};
/* clang-format on */

static const Operation negation = {"-", .one = interval_negate};

/* ---- Compiling ---- */

/* The first nodes are x, y, z and t. They, the numbers, files and tables have no operation. */
typedef struct Node {
    const Operation *operation;
    int operand[3];
    const Constant *constant; /* if it is a file or a table */
    Interval value;
} Node;

struct ExprBounds {
    Interval span; /* of time, for which the tables' nodes have their values */
    int nodes, result;
    Node node[];
};

typedef struct Builder {
    ExprBounds *bounds;
    const Scope *scope;
    int of_constant[MAX_DECK_CONSTANTS]; /* its node, or -1 */
    Error *error;
} Builder;

static int add(Builder *builder, Node node)
{
    builder->bounds->node[builder->bounds->nodes] = node;
    return builder->bounds->nodes++;
}

static Status make_room(Builder *builder, int nodes)
{
    ExprBounds *grown = realloc(
        builder->bounds, sizeof *grown + (size_t)(builder->bounds->nodes + nodes) * sizeof(Node));
    if (!grown)
        return FAIL(builder->error, STATUS_FAILED, "out of memory");
    builder->bounds = grown;
    return STATUS_OK;
}

static const Operation *operation_of(const Term *call)
{
    const Operation *operation = operations;
    while (strcasecmp(operation->name, call->name) != 0)
        operation++;
    return operation->two == interval_subtract && call->count == 1 ? &negation : operation;
}

static int add_name(Builder *builder, const Term *name)
{
    const Constant *constant = scope_find(builder->scope, name->name);
    if (constant)
        return builder->of_constant[constant - builder->scope->constant];
    const int variable = formula_variable(name);
    return variable == NAME_PI ? add(builder, (Node){.value = interval_exact(M_PI)}) : variable;
}

/* NOLINTBEGIN(misc-no-recursion): texts are of limited length, and constants are not circular */
static int add_term(Builder *builder, const Term *term)
{
    if (term->kind == TERM_NUMBER)
        return add(builder, (Node){.value = interval_exact(term->number)});
    if (term->kind == TERM_NAME)
        return add_name(builder, term);
    const Operation *operation = operation_of(term);
    int operand[3] = {add_term(builder, term->first)}, count = 1;
    for (const Term *argument = term->first->next; argument; argument = argument->next) {
        operand[operation->two ? 1 : count++] = add_term(builder, argument);
        if (operation->two) /* min and max take any number of arguments, two at a time */
            operand[0] = add(builder, (Node){operation, {operand[0], operand[1]}});
    }
    return operation->two ? operand[0]
                          : add(builder, (Node){operation, {operand[0], operand[1], operand[2]}});
}

static Status add_formula(Builder *builder, const Formula *formula, int *node);

static Status add_constant(Builder *builder, const Constant *constant, int *node)
{
    if (constant->expression && constant->uses) {
        AUTO(formula_free) Formula formula = {0};
        TRY(formula_read(constant->expression, builder->scope, &formula, builder->error));
        return add_formula(builder, &formula, node);
    }
    if (constant->file)
        TRY(cells_find_extremes(constant->file, builder->error));
    TRY(make_room(builder, 1));
    *node = add(builder, (Node){.constant = constant->uses ? constant : NULL,
                                .value = interval_exact(constant->number)});
    return STATUS_OK;
}

/* A text has no more nodes than characters. */
static Status add_formula(Builder *builder, const Formula *formula, int *node)
{
    for (int i = 0; i < MAX_DECK_CONSTANTS; i++)
        if (formula->names[i] && builder->of_constant[i] < 0)
            TRY(add_constant(builder, &builder->scope->constant[i], &builder->of_constant[i]));
    TRY(make_room(builder, formula->length));
    *node = add_term(builder, formula->root);
    return STATUS_OK;
}
/* NOLINTEND(misc-no-recursion) */

Status expr_bounds_compile(const char *text, const Scope *constants, ExprBounds **bounds,
                           Error *error)
{
    AUTO(formula_free) Formula formula = {0};
    *bounds = NULL;
    TRY(formula_read(text, constants, &formula, error));
    if (!(formula_uses(&formula, 0, formula.length) & USES_T))
        return STATUS_OK;
    Builder builder = {allocate(1, sizeof **bounds + (NAME_T + 1) * sizeof(Node), error), constants,
                       .error = error};
    if (!builder.bounds)
        return STATUS_FAILED;
    *builder.bounds = (ExprBounds){{NAN, NAN}, NAME_T + 1};
    memset(builder.of_constant, -1, sizeof builder.of_constant);
    int result = 0;
    const Status status = add_formula(&builder, &formula, &result);
    *bounds = builder.bounds;
    (*bounds)->result = result;
    return status;
}

/* ---- Evaluating ---- */

static Interval noise_of(const Operation *operation, Interval seed, const Grid *grid, Box box)
{
    const double most = operation->noise == expr_gauss ? 9 : 1;
    if (box_count(box) > 1 || seed.lo != seed.hi)
        return interval_any(-most, most, seed.change > 0);
    ExprPoint point = {.cell = expr_cell_number(grid, box.lo[0], box.lo[1], box.lo[2])};
    return interval_exact(operation->noise(&point, seed.lo));
}

Interval expr_bounds(ExprBounds *bounds, const Grid *grid, Box box, double from, double to)
{
    Node *nodes = bounds->node;
    for (int axis = 0; axis < 3; axis++)
        nodes[axis].value = (Interval){grid_centre(grid, axis, box.lo[axis]),
                                       grid_centre(grid, axis, box.hi[axis] - 1)};
    const bool same_span = bounds->span.lo == from && bounds->span.hi == to;
    nodes[NAME_T].value = bounds->span = (Interval){from, to, to - from};
    for (Node *node = nodes; node < nodes + bounds->nodes; node++) {
        const Operation *operation = node->operation;
        if (node->constant && node->constant->file)
            node->value = cells_bounds(node->constant->file, grid, box);
        else if (node->constant && !same_span)
            node->value = table_bounds(node->constant->table, from, to);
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
