/* Absorbing layers. A dt equation gets -sigma (u - u0), with u0 its initial value, and a dtt
 * equation gets -2 sigma dt(u). Either way a wave decays at the rate sigma, which is in proportion
 * to the speed of the waves as it is read off the equations. */
#include "src/equations/system.h"

/* Sigma at the depth a, from 0 to 1, in units of speed over width. It rises gently, since a rise
 * reflects long and oblique waves, and then steeply at the wall. The numbers minimise the
 * reflection of a Ricker pulse in 2-D from a layer of three wavelengths, at 0 and at 45 degrees. */
#define PROFILE "3.6*a^1.75 + 20*a^10"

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

static Node *square_root(Graph *graph, Node *node)
{
    const Node *inner = node->op == OP_ABS ? node->arg[0] : node;
    if (inner->op == OP_POWER && node_is_number(inner->arg[1], 2))
        return FORMULA(graph, "abs(a)", inner->arg[0]);
    return node == graph->zero ? node : FORMULA(graph, "sqrt(a)", node);
}

/* With its implicit terms, so that a layer is the same on whichever side they stand. */
static Node *whole_rate(const System *system, int field)
{
    return system->left[field] ? system->equation[field].value.of[0] : system->rate[field];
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
                of[order] = coefficient((Symbol){system, axis, j, order}, whole_rate(system, i), 0);
            if (deck->is_second_order[i]) {
                own = MAKE(graph, OP_ADD, 0, own, of[2]);
                continue;
            }
            own = FORMULA(graph, "a + b*c", own, of[1],
                          coefficient((Symbol){system, axis, i, 1}, whole_rate(system, j), 0));
            group = FORMULA(graph, "a + 2*b*(d/e) + 3*c*(d/e)^2", group, of[2], of[3],
                            graph_number(graph, RADIANS), width);
        }
        square = larger(graph, square, own);
        dispersive = larger(graph, dispersive, group);
    }
    Node *speed = larger(graph, square_root(graph, square),
                         system->conserves ? system->speed[axis] : graph->zero);
    return larger(graph, speed, dispersive);
}

/* Sigma over the speed, which must not be 0. */
static Node *profile(System *system, int face, Node **speed)
{
    Graph *graph = &system->graph;
    const Typed *typed = &system->deck->absorbing[face];
    if (!typed->text)
        return graph->zero;
    Node *width = names_read(system, typed);
    if ((*speed = wave_speed(system, face / 2, width)) == graph->zero)
        graph_refuse(graph, (Mark){typed}, "the equations have no waves along %c to absorb",
                     'x' + face / 2);
    Node *depth = FORMULA(graph, face % 2 ? "max(0, 1 - (b - a)/c)" : "max(0, 1 - (a - b)/c)",
                          graph_leaf(graph, OP_PLACE, face / 2, ON_X << face / 2),
                          graph_number(graph, system->deck->corner[face % 2][face / 2]), width);
    return FORMULA(graph, "(" PROFILE ")/b", depth, width);
}

/* Axes that follow each other with the same speed share it. Each axis's profile is one call, which
 * the engine evaluates once for a whole line of cells. */
Node *absorbing_rate(System *system)
{
    Graph *graph = &system->graph;
    Node *sum = graph->zero, *profiles = graph->zero, *last = graph->zero;
    for (int axis = 0; axis < system->deck->dims; axis++) {
        Node *speed = last, *low = profile(system, 2 * axis, &speed);
        Node *both = FORMULA(graph, "abs(a + b)", low, profile(system, 2 * axis + 1, &speed));
        if (speed != last) {
            sum = FORMULA(graph, "a + b*c", sum, profiles, last);
            profiles = graph->zero;
        }
        profiles = MAKE(graph, OP_ADD, 0, profiles, both);
        last = speed;
    }
    return FORMULA(graph, "a + b*c", sum, profiles, last);
}
