/* Bounds the Jacobian of the discrete equations, from which the stable step follows.
 *
 * Entry (i, j) bounds the change in the rate of field i for a unit change of field j in any cells.
 * No eigenvalue is larger than the spectral radius of that small matrix, whatever units the fields
 * have. Each entry is built for one cell, so that a conductivity meets the heat capacity that
 * belongs to it, and the engine takes its largest value at each check. What depends on time is
 * bounded factor by factor, so that the bound holds until the next check. */
#include "src/equations/system.h"

/* NOLINTBEGIN(misc-no-recursion): no node is higher than MAX_HEIGHT */

/* Past the limit, bounds share a diagnostic, which only makes the step shorter. */
static Node *add_bound(System *system, Node *node)
{
    Graph *graph = &system->graph;
    const int index = system->bounds < MAX_BOUNDS ? system->bounds++ : node->id % MAX_BOUNDS;
    Node *value = FORMULA(graph, "abs(a)", node), **bound = &system->bound[index];
    *bound = *bound ? MAKE(graph, OP_MAX, 0, *bound, value) : value;
    return graph_leaf(graph, OP_LARGEST, index, ON_CHECK);
}

static Node *find_largest(const Rule *rule, Node *node)
{
    Graph *graph = rule->graph;
    Node *a = node->arg[0], *b = node->arg[1], *c = node->arg[2];
    if (!(node->depends & (ON_SPACE | ON_TIME)))
        return node->depends & ON_CHECK ? node : FORMULA(graph, "abs(a)", node);
    if (!(node->depends & (ON_TIME | ON_CHECK)))
        return add_bound(rule->context, node);
    switch (node->op) {
    case OP_PARAMETER:
        ((System *)rule->context)->has_magnitudes = true;
        return graph_leaf(graph, OP_MAGNITUDE, node->index, ON_CHECK);
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_MULTIPLY:
    case OP_MIN:
    case OP_MAX: {
        Node *first = graph_apply(rule, a);
        const Op op = node->op == OP_SUBTRACT ? OP_ADD : node->op == OP_MIN ? OP_MAX : node->op;
        return MAKE(graph, op, 0, first, graph_apply(rule, b));
    }
    case OP_IF:
        return graph_apply(rule, MAKE(graph, OP_MAX, 0, b, c));
    case OP_NEGATE:
    case OP_ABS:
    case OP_NEAR:
    case OP_CONDUCTANCE:
        return graph_apply(rule, a);
    case OP_DIVIDE:
        if (b->depends & ON_TIME)
            break;
        return graph_apply(rule, FORMULA(graph, "a*(1/b)", a, b));
    case OP_POWER:
        if (b->op != OP_NUMBER || b->number < 0)
            break;
        return MAKE(graph, OP_POWER, 0, graph_apply(rule, a), b);
    default:
        if (node_is_comparison(node) || (node->op >= OP_SIN && node->op <= OP_RICKER))
            return graph->one;
    }
    return add_bound(rule->context, node);
}

static Node *largest(System *system, Node *node)
{
    return graph_apply(&(Rule){find_largest, &system->graph, 0, system}, node);
}

/* The derivative of hypot(u, v) at rest is undefined, and must not hide the other terms. */
static Node *size_of(Graph *graph, Node *derivative)
{
    return FORMULA(graph,
                   derivative->depends & ON_FIELD ? "if(abs(a) < 1e38, abs(a), 0)" : "abs(a)",
                   derivative);
}

static Node *near(Graph *graph, Node *node, int axis)
{
    return node->depends & ON_X << axis ? MAKE(graph, OP_NEAR, axis, node) : node;
}

/* The response of an operand anywhere in an operator's stencil. */
static Node *response_near(const Rule *rule, Node *operand, int axis)
{
    Node *own = graph_apply(rule, operand);
    return operand->depends & ON_OPERATOR ? largest(rule->context, own)
                                          : near(rule->graph, own, axis);
}

static Node *operator_response(const Rule *rule, Node *node)
{
    System *system = rule->context;
    Graph *graph = rule->graph;
    const int axis = node->index, order = system->deck->order;
    Node *a = node->arg[0], *b = node->arg[1], *c = node->arg[2], *h = system_spacing(system, axis);
    Node *slope =
        FORMULA(graph, "a/b", graph_number(graph, stencils_gain(OP_DERIVATIVE, order)), h);
    Node *gain = graph_number(graph, stencils_gain(node->op, order));
    if (node->op == OP_DERIVATIVE)
        return FORMULA(graph, "a*b", slope, response_near(rule, a, axis));
    if (node->op == OP_ADVECTION)
        return FORMULA(graph, "a/b*abs(c)*d + abs(e)*f", gain, h, b, response_near(rule, a, axis),
                       MAKE(graph, OP_DERIVATIVE, axis, a), graph_apply(rule, b));
    Node *of_b = response_near(rule, b, axis);
    if (node->op == OP_DOT)
        return FORMULA(graph, "2*a*(sqrt(abs(b))*c + sqrt(abs(d))*e)", slope,
                       MAKE(graph, OP_DOT, axis, a, a), of_b, MAKE(graph, OP_DOT, axis, b, b),
                       response_near(rule, a, axis));
    Node *k = FORMULA(graph, "abs(a)", b);
    k = k->depends & ON_OPERATOR ? largest(system, k) : near(graph, k, axis);
    return FORMULA(graph, "a*(b/(c*c)*d*e + f*abs(g)*h)",
                   a == graph->one ? a : MAKE(graph, OP_CONDUCTANCE, axis, a), gain, h, k,
                   response_near(rule, c, axis), slope, MAKE(graph, OP_DERIVATIVE, axis, c), of_b);
}

/* The most that a node changes for a unit change of the field `key`. */
static Node *response(const Rule *rule, Node *node)
{
    Graph *graph = rule->graph;
    Node *sum = graph->zero;
    if (!(node->depends & ON_FIELD))
        return sum;
    if (!(node->depends & ON_OPERATOR))
        return size_of(graph, graph_diff(graph, node, system_field(rule->context, (int)rule->key)));
    if (node_is_operator(node))
        return operator_response(rule, node);
    for (int i = 0; i < node->count; i++) {
        Node *inner = graph_apply(rule, node->arg[i]);
        if (inner != graph->zero)
            sum = FORMULA(graph, "a + b*c", sum, size_of(graph, graph_partial(graph, node, i)),
                          inner);
    }
    return sum;
}

static Node *reactions_of(const Rule *rule, Node *node)
{
    return node_is_operator(node) ? rule->graph->zero : graph_rebuild(rule, node);
}

/* NOLINTEND(misc-no-recursion) */

/* A reaction that feeds itself, as in an ignition, can be slow at one check and over by the next.
 * With J its growth rate, sqrt(dJ/dt) tells how soon. */
static Node *find_runaway(System *system)
{
    Graph *graph = &system->graph;
    const Rule reactions = {reactions_of, graph};
    Node *fastest = graph->zero;
    for (int i = 0; i < system->fields && !system->leapfrog; i++) {
        Node *growth =
            graph_diff(graph, graph_apply(&reactions, system->rate[i]), system_field(system, i));
        Node *change = graph->zero;
        for (int j = 0; j < system->fields; j++)
            change = FORMULA(graph, "a + b*c", change,
                             graph_diff(graph, growth, system_field(system, j)),
                             graph_apply(&reactions, system->rate[j]));
        if (change != graph->zero)
            fastest = FORMULA(graph, "if(a > 0, if(b > c, if(b < 1e38, b, c), c), c)", growth,
                              change, fastest);
    }
    return fastest == graph->zero ? fastest : FORMULA(graph, "sqrt(a)", add_bound(system, fastest));
}

/* What enters through a wall counts too. */
static Node *find_crossing(System *system)
{
    Graph *graph = &system->graph;
    Node *sum = graph->zero;
    for (int axis = 0; system->conserves && axis < system->deck->dims; axis++) {
        bool enters = false;
        for (int i = 0; i < 2 * system->deck->fields; i++)
            enters |= system->deck->wall[i / 2][2 * axis + i % 2].is_inflow;
        Node *speed = enters ? near(graph, system->speed[axis], axis) : system->speed[axis];
        sum = FORMULA(graph, "a + b/c", sum, speed, system_spacing(system, axis));
    }
    return largest(system, sum);
}

void stability_analyse(System *system, Stability *stability)
{
    Graph *graph = &system->graph;
    stability->crossing = find_crossing(system);
    bool limits = system->conserves;
    stability->runaway = find_runaway(system);
    stability->damping = graph->zero;
    for (int i = 0; i < system->fields; i++) {
        for (int j = 0; j < system->fields; j++) {
            stability->entry[i][j] =
                largest(system, graph_apply(&(Rule){response, graph, j, system}, system->rate[i]));
            limits |= stability->entry[i][j] != graph->zero;
        }
        if (system->leapfrog && system->deck->has_sources &&
            !(system->own_damping[i]->depends & ON_SPACE))
            stability->damping =
                FORMULA(graph, "a + b", stability->damping,
                        largest(system, parameters_extract(system, system->own_damping[i])));
    }
    stability->is_linear = limits && !system->has_magnitudes && !system->switches;
    for (int i = 0; i < system->bounds; i++)
        stability->is_linear &= !(system->bound[i]->depends & (ON_FIELD | ON_TIME));
}
