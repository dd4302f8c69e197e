/* Absorbing layers. Every field relaxes to its initial value at one rate, sigma: dt becomes
 * dt + sigma, and dtt its square. That leaves the impedance as it is, so a wave that meets the
 * layer head on is not reflected. Sigma rises with the square of the depth, and is in proportion to
 * the speed of the waves, which is read off the equations. */
#include "src/equations/system.h"

/* Sigma at the wall, in units of speed over width. A wave comes back with exp(-2/3) of this power.
 */
static const double STRENGTH = 10;

/* Waves whose speed depends on their length are taken to be a third of the layer long. */
static const double RADIANS = 19;

typedef struct Symbol {
    System *system;
    int axis, field, order;
} Symbol;

static Node *coefficient(Symbol symbol, Node *node, int used);

/* NOLINTBEGIN(misc-no-recursion): no node is higher than MAX_HEIGHT */
static Node *find_coefficient(const Rule *rule, Node *node)
{
    const Symbol *symbol = rule->context;
    Graph *graph = rule->graph;
    if (!(node->depends & ON_OPERATOR))
        return symbol->order > 0
                   ? graph->zero
                   : FORMULA(graph, "abs(a)",
                             graph_diff(graph, node, system_field(symbol->system, symbol->field)));
    Node *sum = graph->zero, *const *arg = node->arg;
    if (node_is_operator(node) && node->index != symbol->axis)
        return sum;
    if (node->op == OP_DERIVATIVE)
        return coefficient(*symbol, arg[0], 1);
    if (node->op == OP_ADVECTION)
        return FORMULA(graph, "abs(a)*b", arg[1], coefficient(*symbol, arg[0], 1));
    if (node->op == OP_DIFFUSION)
        return FORMULA(graph, "abs(a*b)*c", arg[0], arg[1], coefficient(*symbol, arg[2], 2));
    for (int i = 0; i < node->count && !node_is_operator(node); i++)
        sum = FORMULA(graph, "a + abs(b)*c", sum, graph_partial(graph, node, i),
                      coefficient(*symbol, arg[i], 0));
    return sum;
}

/* The size of the factor of one derivative of one field, of which `used` orders lie outside. */
static Node *coefficient(Symbol symbol, Node *node, int used)
{
    Graph *graph = &symbol.system->graph;
    symbol.order -= used;
    const intptr_t key = (symbol.field * 4 + symbol.order) * 3 + symbol.axis;
    return symbol.order < 0 ? graph->zero
                            : graph_apply(&(Rule){find_coefficient, graph, key, &symbol}, node);
}
/* NOLINTEND(misc-no-recursion) */

static Node *larger(Graph *graph, Node *a, Node *b)
{
    return a == graph->zero ? b : b == graph->zero ? a : MAKE(graph, OP_MAX, 0, a, b);
}

/* With dt(u) = a dx(v) and dt(v) = b dx(u), or with dtt(u) = a b dx(dx(u)), it is sqrt(a b). */
static Node *wave_speed(System *system, int axis, Node *width)
{
    Graph *graph = &system->graph;
    const Equations *deck = system->deck;
    Node *square = graph->zero, *dispersive = graph->zero;
    for (int i = 0; i < deck->fields; i++) {
        Node *own = graph->zero, *group = graph->zero;
        for (int j = 0; j < deck->fields; j++) {
            Node *of[4];
            for (int order = 1; order < 4; order++)
                of[order] = coefficient((Symbol){system, axis, j, order}, system->rate[i], 0);
            if (deck->is_second_order[i]) {
                own = MAKE(graph, OP_ADD, 0, own, of[2]);
                continue;
            }
            own = FORMULA(graph, "a + b*c", own, of[1],
                          coefficient((Symbol){system, axis, i, 1}, system->rate[j], 0));
            group = FORMULA(graph, "a + 2*b*(d/e) + 3*c*(d/e)^2", group, of[2], of[3],
                            graph_number(graph, RADIANS), width);
        }
        square = larger(graph, square, own);
        dispersive = larger(graph, dispersive, group);
    }
    Node *speed = square == graph->zero ? square : FORMULA(graph, "sqrt(a)", square);
    speed = larger(graph, speed, system->conserves ? system->speed[axis] : graph->zero);
    return larger(graph, speed, dispersive);
}

Node *absorbing_rate(System *system)
{
    Graph *graph = &system->graph;
    const Equations *deck = system->deck;
    Node *sum = graph->zero;
    for (int face = 0; face < 2 * deck->dims; face++) {
        const Typed *typed = &deck->absorbing[face];
        if (!typed->text)
            continue;
        const int axis = face / 2;
        Node *width = names_read(system, typed), *speed = wave_speed(system, axis, width);
        if (!node_is_fixed(width))
            graph_refuse(graph, (Mark){typed}, "the width of a layer must be a number");
        if (speed == graph->zero)
            graph_refuse(graph, (Mark){typed}, "the equations have no waves along %c to absorb",
                         'x' + axis);
        Node *depth = FORMULA(graph, face % 2 ? "max(0, 1 - (b - a)/c)" : "max(0, 1 - (a - b)/c)",
                              graph_leaf(graph, OP_PLACE, axis, ON_X << axis),
                              graph_number(graph, deck->corner[face % 2][axis]), width);
        Node *profile = FORMULA(graph, "a/b*c^2", graph_number(graph, STRENGTH), width, depth);
        sum = FORMULA(graph, "a + b*c", sum, profile, speed);
    }
    return sum;
}
