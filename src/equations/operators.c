/* Builds derivatives so that nested ones get compact stencils. The derivative of a sum of terms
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

/* NOLINTEND(misc-no-recursion) */
