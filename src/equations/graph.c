/* Makes, simplifies, rewrites and differentiates the nodes of a graph. */
#include "src/equations/graph.h"

#include "io/base/text.h"
#include "io/expr/syntax.h"
#include "kernels/grid/digest.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* NOLINTBEGIN(misc-no-recursion): no node is higher than MAX_HEIGHT */

/* Work counts the nodes that are asked for, new or not. */
enum { MAX_WORK = 20 * MAX_NODES };

/* In the order of Op, from OP_ADD on. */
/* clang-format off */
static const Function functions[] = {
    {"+", 2, {"1", "1"}, 2}, {"-", 2, {"1", "-1"}, 2}, {"*", 2, {"b", "a"}, 3},
    {"/", 2, {"1/b", "-a/b/b"}, 3}, {"-", 1, {"-1"}},
    {"<", 2, {0}, 1}, {"<=", 2, {0}, 1}, {">", 2, {0}, 1}, {">=", 2, {0}, 1}, {"==", 2, {0}, 1},
    {"!=", 2, {0}, 1},
    {"if", 3, {NULL, "a != 0", "a == 0"}}, {"min", 2, {"a < b", "a >= b"}},
    {"max", 2, {"a > b", "a <= b"}}, {"abs", 1, {"sign(a)"}},
    {"pow", 2, {"b*a^(b - 1)", "a^b*log(a)"}},
    {"sin", 1, {"cos(a)"}}, {"cos", 1, {"-sin(a)"}}, {"tanh", 1, {"1 - tanh(a)^2"}},
    {"ricker", 2, {"2*pi^2*a*b^2*(2*(pi*a*b)^2 - 3)*exp(-(pi*a*b)^2)",
                   "2*pi^2*b*a^2*(2*(pi*a*b)^2 - 3)*exp(-(pi*a*b)^2)"}},
    {"noise", 1}, {"gauss", 1},
    {"weno", 5}, {"slope", 3},
    {"sqrt", 1, {"0.5/sqrt(a)"}}, {"hypot", 2, {"a/hypot(a, b)", "b/hypot(a, b)"}},
    {"exp", 1, {"exp(a)"}}, {"log", 1, {"1/a"}},
    {"log2", 1, {"1.4426950408889634/a"}}, {"log10", 1, {"0.4342944819032518/a"}},
    {"tan", 1, {"1 + tan(a)^2"}}, {"asin", 1, {"1/sqrt(1 - a^2)"}},
    {"acos", 1, {"-1/sqrt(1 - a^2)"}}, {"atan", 1, {"1/(1 + a^2)"}},
    {"atan2", 2, {"b/(a^2 + b^2)", "-a/(a^2 + b^2)"}},
    {"sinh", 1, {"cosh(a)"}}, {"cosh", 1, {"sinh(a)"}}, {"asinh", 1, {"1/sqrt(a^2 + 1)"}},
    {"acosh", 1, {"1/sqrt(a^2 - 1)"}}, {"atanh", 1, {"1/(1 - a^2)"}},
    {"erf", 1, {"1.1283791670955126*exp(-a^2)"}}, {"erfc", 1, {"-1.1283791670955126*exp(-a^2)"}},
    {"mod", 2, {"1", "-floor(a/b)"}},
    {"sign", 1}, {"floor", 1}, {"ceil", 1}, {"round", 1}};

/* Names that stand for something else. */
static const struct { const char *name; int arguments; const char *formula; } aliases[] = {
    {"^", 2, "pow(a, b)"}, {"?", 3, "if(a, b, c)"}, {"ln", 1, "log(a)"}, {"not", 1, "a == 0"},
    {"&", 2, "if(a, b != 0, 0)"}, {"|", 2, "if(a, 1, b != 0)"}};
/* clang-format on */

const Function *graph_function(Op op)
{
    const size_t position = op - OP_ADD;
    return position < sizeof functions / sizeof *functions ? &functions[position] : NULL;
}

/* ---- Memory and failure ---- */

typedef struct Block {
    struct Block *next;
    max_align_t bytes[];
} Block;

void *graph_allocate(Graph *graph, size_t bytes)
{
    Block *block = allocate(1, sizeof *block + bytes, graph->error);
    if (!block) {
        graph->status = STATUS_FAILED;
        return NULL;
    }
    block->next = graph->blocks;
    graph->blocks = block;
    return block->bytes;
}

const char *graph_text(Graph *graph, const char *format, ...)
{
    va_list arguments, again;
    va_start(arguments, format);
    va_copy(again, arguments);
    char *text = graph_allocate(graph, (size_t)vsnprintf(NULL, 0, format, arguments) + 1);
    if (text)
        vsprintf(text, format, again);
    va_end(again);
    va_end(arguments);
    return text ? text : "";
}

Status graph_open(Graph *graph, Error *error)
{
    graph->error = error;
    graph->zero = graph_number(graph, 0);
    graph->one = graph_number(graph, 1);
    return graph->status;
}

void graph_close(Graph *graph)
{
    while (graph->blocks) {
        Block *block = graph->blocks;
        graph->blocks = block->next;
        free(block);
    }
}

Node *graph_refuse(Graph *graph, Mark mark, const char *format, ...)
{
    if (graph->status != STATUS_OK)
        return graph->zero;
    char cause[sizeof graph->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    if (mark.length > 0)
        syntax_fail(graph->error, mark.typed->text, mark.at, mark.length, "%s", cause);
    else
        error_set(graph->error, STATUS_BAD_INPUT, "%s", cause);
    graph->status = error_context(graph->error, "%s", mark.typed ? mark.typed->where : "model");
    return graph->zero;
}

/* ---- Making nodes ---- */

static bool is_whole(const Node *node)
{
    return node->op == OP_NUMBER && node->number == floor(node->number);
}

static bool is_sharp(const Node *node)
{
    const Op op = node->op;
    if (op == OP_POWER)
        return node->arg[1]->op != OP_NUMBER || fabs(node->arg[1]->number) > 4;
    return (op >= OP_LESS && op <= OP_MAX) || op == OP_TANH || op == OP_RICKER || op >= OP_OTHERS;
}

static void describe(Node *node)
{
    char text[NUMBER_TEXT];
    node->length = node->arg[0] ? 12 : 2 + (int)strlen(text_number(node->number, text));
    for (int axis = 0; axis < 3; axis++)
        node->reach = (int)fmax(node->reach, abs(node->at[axis]));
    for (; node->count < MAX_ARGUMENTS && node->arg[node->count]; node->count++) {
        const Node *arg = node->arg[node->count];
        node->depends |= arg->depends;
        node->height = (int)fmax(node->height, arg->height + 1);
        node->reach = (int)fmax(node->reach, arg->reach);
        node->length = (int)fmin(node->length + arg->length, 1e6);
    }
    if (node_is_operator(node))
        node->depends |= ON_OPERATOR | (node->op == OP_FLUX ? ON_FLUX | ON_SPACE : 0);
    if (node->op == OP_DERIVATIVE || node->op == OP_ADVECTION)
        node->depends |= ON_DX << node->index;
    if (node->op == OP_DERIVATIVE && node->depends & ON_FIELD)
        node->depends |= ON_CENTRAL;
    const Node *cause = node->op == OP_IF ? node->arg[0] : node;
    if (cause && is_sharp(node) && cause->depends & ON_FIELD)
        node->depends |= ON_SWITCH;
    if (node->op == OP_NOISE || node->op == OP_GAUSS)
        node->depends |= ON_SPACE;
    if (node->op > OP_POWER || (node->op == OP_POWER && !is_whole(node->arg[1])))
        node->depends |= node->depends & ON_SPACE ? ON_COSTLY : 0;
}

/* Finds the node that has the same first members, or adds it. */
static Node *intern(Graph *graph, const Node *wanted)
{
    Node key = {0}; /* with its padding */
    const size_t bytes = offsetof(Node, depends);
    key.op = wanted->op;
    key.index = wanted->index;
    key.number = wanted->number;
    memcpy(key.at, wanted->at, sizeof key.at);
    memcpy((void *)key.arg, (const void *)wanted->arg, sizeof key.arg);
    if (graph->status != STATUS_OK)
        return graph->zero;
    Node **bucket = &graph->bucket[checksum_bytes(&key, bytes, 0) % (1 << 14)], *node = *bucket;
    while (node && memcmp(node, &key, bytes) != 0)
        node = node->same_hash;
    if (++graph->work > MAX_WORK || graph->nodes == MAX_NODES)
        return graph_refuse(graph, (Mark){graph->mark.typed},
                            "the equations expand to more than %d terms", MAX_NODES);
    if (node)
        return node;
    if (!(node = graph_allocate(graph, sizeof *node)))
        return graph->zero;
    memcpy(node, &key, bytes);
    node->depends = wanted->depends;
    node->id = graph->nodes++;
    node->mark = graph->mark;
    node->same_hash = *bucket;
    describe(*bucket = node);
    if (node->height > MAX_HEIGHT)
        return graph_refuse(graph, (Mark){graph->mark.typed},
                            "with its names written out, it nests more than %d deep", MAX_HEIGHT);
    return node;
}

Node *graph_number(Graph *graph, double number)
{
    return intern(graph, &(Node){OP_NUMBER, .number = number + 0.0});
}

Node *graph_leaf(Graph *graph, Op op, int index, unsigned depends)
{
    return intern(graph, &(Node){op, index, .depends = depends});
}

/* Only arithmetic is done here, so that the source is the same with any maths library. */
static Node *fold(Graph *graph, Op op, Node *const *args)
{
    if (op < OP_ADD || op > OP_NEGATE || args[0]->op != OP_NUMBER ||
        (args[1] && args[1]->op != OP_NUMBER))
        return NULL;
    const double a = args[0]->number, b = args[1] ? args[1]->number : 0;
    const double value = (double[]){a + b, a - b, a * b, b != 0 ? a / b : NAN, -a}[op - OP_ADD];
    return isfinite(value) ? graph_number(graph, value) : NULL;
}

/* A fixed factor times something in the fields; or a short sum of such terms. */
static bool is_scaled(const Node *node, int depth)
{
    if (node->op == OP_ADD && depth > 0)
        return is_scaled(node->arg[0], depth - 1) && is_scaled(node->arg[1], 0);
    return node->op == OP_MULTIPLY && node_is_fixed(node->arg[0]) && node->depends & ON_FIELD;
}

/* Fixed factors go first and are joined, so that a kernel multiplies once. */
static Node *simplify_product(Graph *graph, Node *a, Node *b)
{
    if (a == graph->zero || b == graph->one)
        return a;
    if (b == graph->zero || a == graph->one)
        return b;
    if (node_is_number(a, -1))
        return MAKE(graph, OP_NEGATE, 0, b);
    if (node_is_fixed(b) && a->depends & ON_FIELD)
        return MAKE(graph, OP_MULTIPLY, 0, b, a);
    if (!node_is_fixed(a) || !is_scaled(b, 2))
        return NULL;
    return FORMULA(graph, b->op == OP_ADD ? "a*b + a*c" : "(a*b)*c", a, b->arg[0], b->arg[1]);
}

static Node *simplify_sum(Graph *graph, bool adds, Node *a, Node *b)
{
    if (b == graph->zero)
        return a;
    if (a == graph->zero)
        return adds ? b : MAKE(graph, OP_NEGATE, 0, b);
    return b->op == OP_NEGATE ? MAKE(graph, adds ? OP_SUBTRACT : OP_ADD, 0, a, b->arg[0]) : NULL;
}

static Node *simplify_choice(const Node *condition, Node *yes, Node *no)
{
    if (condition->op == OP_NUMBER)
        return condition->number != 0 ? yes : no;
    return yes == no ? yes : NULL;
}

static Node *simplify(Graph *graph, Op op, Node *a, Node *b, Node *c)
{
    if (op <= OP_ADVECTION && !((op == OP_DIFFUSION ? c : a)->depends & ON_SPACE))
        return graph->zero; /* the derivative of something uniform */
    switch (op) {
    case OP_ADD:
    case OP_SUBTRACT:
        return simplify_sum(graph, op == OP_ADD, a, b);
    case OP_MULTIPLY:
        return simplify_product(graph, a, b);
    case OP_DIVIDE:
        if (a == graph->zero || b == graph->one)
            return a;
        return node_is_fixed(b) && a->depends & ON_FIELD ? FORMULA(graph, "(1/b)*a", a, b) : NULL;
    case OP_NEGATE:
        if (is_scaled(a, 0))
            return FORMULA(graph, "(-a)*b", a->arg[0], a->arg[1]);
        return a->op == OP_NEGATE ? a->arg[0] : NULL;
    case OP_ABS:
        if (a->op == OP_NUMBER)
            return graph_number(graph, fabs(a->number));
        return a->op == OP_NEGATE || a->op == OP_ABS ? MAKE(graph, OP_ABS, 0, a->arg[0]) : NULL;
    case OP_POWER:
        return b == graph->one ? a : b == graph->zero ? graph->one : NULL;
    case OP_IF:
        return simplify_choice(a, b, c);
    case OP_UNEQUAL:
        return b == graph->zero && node_is_comparison(a) ? a : NULL;
    case OP_MIN:
    case OP_MAX:
        return a == b ? a : NULL;
    default:
        return NULL;
    }
}

Node *graph_make(Graph *graph, Op op, int index, Node *const *args)
{
    if (graph->status != STATUS_OK)
        return graph->zero;
    Node *simpler = fold(graph, op, args);
    if (simpler || (simpler = simplify(graph, op, args[0], args[1], args[2])))
        return simpler;
    Node node = {op, index};
    memcpy((void *)node.arg, (const void *)args, sizeof node.arg);
    return intern(graph, &node);
}

Node *graph_call(Graph *graph, const char *name, Node *const *args, int count)
{
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++)
        if (count == aliases[i].arguments && strcasecmp(name, aliases[i].name) == 0)
            return graph_formula(graph, aliases[i].formula, args);
    for (Op op = OP_ADD; graph_function(op); op++) {
        const Function *function = graph_function(op);
        if (count != function->arguments || strcasecmp(name, function->name) != 0 ||
            op == OP_WENO || op == OP_SLOPE)
            continue;
        Node *padded[MAX_ARGUMENTS] = {0};
        memcpy((void *)padded, (const void *)args, (size_t)count * sizeof *args);
        return graph_make(graph, op, 0, padded);
    }
    return NULL;
}

static Node *from_term(Graph *graph, const Term *term, Node *const *args)
{
    if (term->kind == TERM_NUMBER)
        return graph_number(graph, term->number);
    if (term->kind == TERM_NAME)
        return term->name[1] ? graph_number(graph, M_PI) : args[*term->name - 'a'];
    Node *own[MAX_ARGUMENTS];
    int count = 0;
    for (const Term *arg = term->first; arg; arg = arg->next)
        own[count++] = from_term(graph, arg, args);
    return graph_call(graph, term->name, own, count);
}

Node *graph_formula(Graph *graph, const char *formula, Node *const *args)
{
    AUTO_FREE Term *term = NULL;
    if (graph->status == STATUS_OK)
        graph->status = syntax_parse(formula, false, &term, graph->error);
    return graph->status == STATUS_OK ? from_term(graph, term, args) : graph->zero;
}

/* ---- Rewriting ---- */

typedef struct Memo {
    Node *(*apply)(const Rule *rule, Node *node);
    intptr_t key;
    Node *result;
    struct Memo *next;
} Memo;

Node *graph_recall(const Rule *rule, const Node *node)
{
    for (const Memo *memo = node ? node->memo : NULL; memo; memo = memo->next)
        if (memo->apply == rule->apply && memo->key == rule->key)
            return memo->result;
    return NULL;
}

Node *graph_apply(const Rule *rule, Node *node)
{
    Graph *graph = rule->graph;
    Node *known = graph_recall(rule, node);
    if (known || graph->status != STATUS_OK)
        return known ? known : graph->zero;
    const Mark outer = graph->mark;
    graph->mark = node->mark.typed ? node->mark : outer;
    Node *result = rule->apply(rule, node);
    graph->mark = outer;
    Memo *memo = graph_allocate(graph, sizeof *memo);
    if (memo) {
        *memo = (Memo){rule->apply, rule->key, result, node->memo};
        node->memo = memo;
    }
    return result;
}

Node *graph_rebuild(const Rule *rule, Node *node)
{
    Node copy = *node;
    for (int i = 0; i < copy.count; i++)
        copy.arg[i] = graph_apply(rule, copy.arg[i]);
    return copy.count ? graph_make(rule->graph, copy.op, copy.index, copy.arg) : node;
}

static Node *shift(const Rule *rule, Node *node)
{
    const int *step = rule->context; /* the axis, and how far */
    if (!(node->depends & ON_X << step[0]))
        return node;
    if (node->count > 0)
        return graph_rebuild(rule, node);
    Node moved = *node;
    moved.at[step[0]] += step[1];
    return intern(rule->graph, &moved);
}

Node *graph_shift(Graph *graph, Node *node, int axis, int by)
{
    return by ? graph_apply(&(Rule){shift, graph, 4 * by + axis, (int[]){axis, by}}, node) : node;
}

static Node *replace(const Rule *rule, Node *node)
{
    Node *const *pair = rule->context;
    return node == pair[0] ? pair[1] : node->id > pair[0]->id ? graph_rebuild(rule, node) : node;
}

Node *graph_replace(Graph *graph, Node *node, Node *from, Node *to)
{
    const intptr_t key = (intptr_t)from->id * MAX_NODES + to->id;
    return graph_apply(&(Rule){replace, graph, key, (Node *[]){from, to}}, node);
}

Node *graph_partial(Graph *graph, Node *node, int argument)
{
    const char *formula = argument < 3 ? graph_function(node->op)->partial[argument] : NULL;
    return formula ? graph_formula(graph, formula, node->arg) : graph->zero;
}

/* A choice stays a choice, so that a branch which is not taken may be undefined. */
static Node *diff(const Rule *rule, Node *node)
{
    Graph *graph = rule->graph;
    Node *variable = rule->context, *sum = graph->zero;
    if (node == variable)
        return graph->one;
    if (node_is_operator(node) || node->id < variable->id)
        return sum;
    if (node->op == OP_IF)
        return MAKE(graph, OP_IF, 0, node->arg[0], graph_apply(rule, node->arg[1]),
                    graph_apply(rule, node->arg[2]));
    for (int i = 0; i < node->count; i++) {
        Node *inner = graph_apply(rule, node->arg[i]);
        if (inner != graph->zero)
            sum = FORMULA(graph, "a + b*c", sum, graph_partial(graph, node, i), inner);
    }
    return sum;
}

Node *graph_diff(Graph *graph, Node *node, Node *variable)
{
    return graph_apply(&(Rule){diff, graph, variable->id, variable}, node);
}

Node *graph_origin(Node *node, unsigned depends)
{
    for (int i = 0; i < node->count; i++)
        if (node->arg[i]->depends & depends)
            return graph_origin(node->arg[i], depends);
    return node;
}

/* NOLINTEND(misc-no-recursion) */
