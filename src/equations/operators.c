/* Gives operators and powers their cheapest forms.
 *
 * Nested derivatives get compact stencils. The derivative of a sum of terms
 * k dx(u) along x is a sum of diffusion operators; lap and div come to that too. */
#include "src/equations/system.h"

/* NOLINTBEGIN(misc-no-recursion): no node is higher than MAX_HEIGHT, and the work is counted */

/* Sorts the factors of a coefficient, which is in the denominator if `divides`. */
enum { UNIFORM, MATERIAL, STATE };
static void sort_factors(Graph *graph, Node *node, bool divides, Node *factor[3])
{
    const int kind = node->depends & (ON_FIELD | ON_OPERATOR) ? STATE
                     : node->depends & ON_SPACE               ? MATERIAL
                                                              : UNIFORM;
    if (graph->status != STATUS_OK)
        return;
    if (kind != UNIFORM && node->op == OP_NEGATE) {
        factor[UNIFORM] = MAKE(graph, OP_NEGATE, 0, factor[UNIFORM]);
        sort_factors(graph, node->arg[0], divides, factor);
    } else if (kind != UNIFORM && (node->op == OP_MULTIPLY || node->op == OP_DIVIDE)) {
        sort_factors(graph, node->arg[0], divides, factor);
        sort_factors(graph, node->arg[1], divides != (node->op == OP_DIVIDE), factor);
    } else {
        factor[kind] = MAKE(graph, divides ? OP_DIVIDE : OP_MULTIPLY, 0, factor[kind], node);
    }
}

Node *operator_uniform_factor(Graph *graph, Node *node, Node **varying)
{
    Node *factor[3] = {graph->one, graph->one, graph->one};
    sort_factors(graph, node, false, factor);
    *varying = MAKE(graph, OP_MULTIPLY, 0, factor[MATERIAL], factor[STATE]);
    return factor[UNIFORM];
}

static bool is_derivative(const Node *node, int axis)
{
    return node->op == OP_DERIVATIVE && node->index == axis;
}

/* The derivative of k times `node`. */
static Node *expand(Graph *graph, Node *k, Node *node, int axis)
{
    const unsigned inner = ON_DX << axis;
    Node *a = node->arg[0], *b = node->arg[1];
    if (graph->status != STATUS_OK)
        return graph->zero;
    if (is_derivative(node, axis)) {
        Node *factor[3] = {graph->one, graph->one, graph->one};
        sort_factors(graph, k, false, factor);
        return MAKE(graph, OP_MULTIPLY, 0, factor[UNIFORM],
                    MAKE(graph, OP_DIFFUSION, axis, factor[MATERIAL], factor[STATE], a));
    }
    switch (node->depends & inner ? node->op : OP_NUMBER) {
    case OP_ADD:
    case OP_SUBTRACT: {
        Node *first = expand(graph, k, a, axis);
        return MAKE(graph, node->op, 0, first, expand(graph, k, b, axis));
    }
    case OP_NEGATE:
        return MAKE(graph, OP_NEGATE, 0, expand(graph, k, a, axis));
    case OP_MULTIPLY: {
        const bool second = b->depends & inner && !is_derivative(a, axis);
        return expand(graph, MAKE(graph, OP_MULTIPLY, 0, k, second ? a : b), second ? b : a, axis);
    }
    case OP_DIVIDE:
        if (a->depends & inner)
            return expand(graph, MAKE(graph, OP_DIVIDE, 0, k, b), a, axis);
        break;
    default:
        break;
    }
    Node *whole = MAKE(graph, OP_MULTIPLY, 0, k, node);
    return whole->depends & ON_X << axis ? MAKE(graph, OP_DERIVATIVE, axis, whole) : graph->zero;
}

Node *operator_derivative(Graph *graph, Node *node, int axis)
{
    return expand(graph, graph->one, node, axis);
}

/* The product of two vectors' entries. Factors of a gradient stay outside. */
Node *operator_dot(Graph *graph, Node *a, Node *b, int axis)
{
    if (is_derivative(a, axis) && is_derivative(b, axis))
        return MAKE(graph, OP_DOT, axis, a->arg[0], b->arg[0]);
    for (int side = 0; side < 2; side++) {
        Node *one = side ? b : a, *other = side ? a : b;
        if (one->op == OP_MULTIPLY && is_derivative(one->arg[1], axis))
            return MAKE(graph, OP_MULTIPLY, 0, one->arg[0],
                        operator_dot(graph, one->arg[1], other, axis));
    }
    return MAKE(graph, OP_MULTIPLY, 0, a, b);
}

enum { LARGEST_POWER = 16 };

/* Whole and half powers need no logarithm. */
static Node *power(Graph *graph, Node *base, double exponent)
{
    if (exponent < 0)
        return FORMULA(graph, "1/a", power(graph, base, -exponent));
    if (exponent < 1)
        return exponent == 0 ? graph->one : FORMULA(graph, "sqrt(a)", base);
    const double half = floor(exponent / 2), rest = exponent - 2 * half;
    return FORMULA(graph, "a*a*b*c", power(graph, base, half), rest >= 1 ? base : graph->one,
                   power(graph, base, rest - floor(rest)));
}

static Node *expand_powers(const Rule *rule, Node *node)
{
    Graph *graph = rule->graph;
    Node *plain = graph_rebuild(rule, node), *exponent = plain->arg[1];
    if (plain->op == OP_RICKER)
        return FORMULA(graph, "(1 - 2*a)*exp(-a)",
                       power(graph, FORMULA(graph, "pi*a*b", plain->arg[0], plain->arg[1]), 2));
    if (plain->op == OP_POWER && exponent->op == OP_NUMBER &&
        fabs(exponent->number) <= LARGEST_POWER && fmod(exponent->number, 0.5) == 0)
        return power(graph, plain->arg[0], exponent->number);
    return plain;
}

Node *operator_expand_powers(Graph *graph, Node *node)
{
    return graph_apply(&(Rule){expand_powers, graph}, node);
}

/* NOLINTEND(misc-no-recursion) */
