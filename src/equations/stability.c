/* Bounds the Jacobian of the discrete equations, from which the stable step follows.
 *
 * Entry (i, j) bounds the change in the rate of field i for a unit change of field j in any cells.
 * No eigenvalue is larger than the spectral radius of that small matrix, whatever units the fields
 * have. Each entry is built for one cell, so that a conductivity meets the heat capacity that
 * belongs to it, and the engine takes its largest value at each check. What depends on time is
 * bounded factor by factor, so that the bound holds until the next check.
 *
 * Implicit terms and elliptic equations act differently on waves of different lengths. With those,
 * each entry is split by the order of its derivatives, as curlew_waves_dt needs it. */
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

static Node *response(const Rule *rule, Node *node);

/* The part of a response to one field that has derivatives of this order. For -n, it has those of
 * n and above; and ALL_ORDERS has all. */
enum { ALL_ORDERS = -ORDERS };
static Node *response_of(System *system, Node *node, int field, int order)
{
    const intptr_t key = (intptr_t)(order - ALL_ORDERS) * MAX_FIELDS + field;
    return graph_apply(&(Rule){response, &system->graph, key, system}, node);
}

static int order_of(const Rule *rule)
{
    return (int)(rule->key / MAX_FIELDS) + ALL_ORDERS;
}

/* That of an operand, which has `used` orders fewer left. */
static Node *response_within(const Rule *rule, Node *operand, int used)
{
    const int order = order_of(rule), field = (int)(rule->key % MAX_FIELDS);
    if (order >= 0)
        return order < used ? rule->graph->zero
                            : response_of(rule->context, operand, field, order - used);
    return response_of(rule->context, operand, field,
                       order == ALL_ORDERS || order + used >= 0 ? ALL_ORDERS : order + used);
}

/* The response of an operand anywhere in an operator's stencil. */
static Node *response_near(const Rule *rule, Node *operand, int axis, int used)
{
    Node *own = response_within(rule, operand, used);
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
        return FORMULA(graph, "a*b", slope, response_near(rule, a, axis, 1));
    if (node->op == OP_ADVECTION)
        return FORMULA(graph, "a/b*abs(c)*d + abs(e)*f", gain, h, b,
                       response_near(rule, a, axis, 1), MAKE(graph, OP_DERIVATIVE, axis, a),
                       graph_apply(rule, b));
    Node *of_b = response_near(rule, b, axis, 1);
    if (node->op == OP_DOT)
        return FORMULA(graph, "2*a*(sqrt(abs(b))*c + sqrt(abs(d))*e)", slope,
                       MAKE(graph, OP_DOT, axis, a, a), of_b, MAKE(graph, OP_DOT, axis, b, b),
                       response_near(rule, a, axis, 1));
    Node *k = FORMULA(graph, "abs(a)", b);
    k = k->depends & ON_OPERATOR ? largest(system, k) : near(graph, k, axis);
    return FORMULA(graph, "a*(b/(c*c)*d*e + f*abs(g)*h)",
                   a == graph->one ? a : MAKE(graph, OP_CONDUCTANCE, axis, a), gain, h, k,
                   response_near(rule, c, axis, 2), slope, MAKE(graph, OP_DERIVATIVE, axis, c),
                   of_b);
}

/* The most that a node changes for a unit change of a field. response_of makes the key. */
static Node *response(const Rule *rule, Node *node)
{
    Graph *graph = rule->graph;
    Node *sum = graph->zero;
    if (!(node->depends & ON_FIELD))
        return sum;
    if (!(node->depends & ON_OPERATOR))
        return order_of(rule) != 0 && order_of(rule) != ALL_ORDERS
                   ? sum
                   : size_of(graph, graph_diff(graph, node,
                                               system_field(rule->context,
                                                            (int)(rule->key % MAX_FIELDS))));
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

/* ---- With solves ---- */

/* The least of a coefficient at this check, if that is above 0, and else 0. */
static Node *least_positive(System *system, Node *node)
{
    Graph *graph = &system->graph;
    node = parameters_extract(system, node);
    if (node_is_fixed(node))
        return node == graph->zero ? node : FORMULA(graph, "max(a, 0)", node);
    return FORMULA(graph, "if(a < 1e29, 1/a, 0)",
                   add_bound(system, FORMULA(graph, "1/max(a, 1e-30)", node)));
}

/* Below the coefficient everywhere. Negative ones count only for a field that evolves. */
static Node *lower_bound(System *system, Node *node, bool evolves)
{
    Graph *graph = &system->graph;
    Node *value = parameters_extract(system, node);
    if (!evolves || node_is_fixed(value))
        return evolves ? value : least_positive(system, node);
    return FORMULA(graph, "a - b", least_positive(system, node),
                   add_bound(system, FORMULA(graph, "min(a, 0)", value)));
}

/* A solve's terms as a polynomial in minus the Laplacian, along the axis where they are weakest. An
 * elliptic equation may have been typed with either sign. */
static void find_symbol(System *system, int field, Node **symbol)
{
    Graph *graph = &system->graph;
    const TypedSolve *solve = &system->solve[field];
    const Linear *linear = &solve->linear;
    const bool evolves = !system->deck->is_elliptic[field];
    for (int axis = 0; axis < system->deck->dims; axis++) {
        Node *term[POWERS] = {linear->a}, *power = graph->one;
        for (int n = 1; n <= linear->degree; n++) {
            power = FORMULA(graph, "a*(-b)", power, linear->k[axis]);
            term[n] = FORMULA(graph, "a*b", linear->lap[n - 1], power);
        }
        for (int n = 0;
             n <= linear->degree && (axis == 0 || linear->k[axis] != linear->k[axis - 1]); n++) {
            Node *own = evolves ? FORMULA(graph, "a/b", term[n], solve->capacity)
                        : n == linear->degree || term[n] == graph->zero
                            ? FORMULA(graph, "abs(a)", term[n])
                            : FORMULA(graph, "a*sign(b)", term[n], term[linear->degree]);
            if (axis > 0 && n == 0)
                continue;
            own = lower_bound(system, own, evolves);
            symbol[n] = axis == 0 ? own : MAKE(graph, OP_MIN, 0, symbol[n], own);
        }
    }
}

/* A flux has a limit of its own, and counts here only where it closes a loop through a solve, as in
 * a plasma oscillation: field i is a source of an elliptic field that drives field j. */
static bool closes_loop(System *system, int i, int j)
{
    Graph *graph = &system->graph;
    bool feeds = false, is_driven = false;
    for (int field = 0; field < system->deck->fields; field++)
        if (system->deck->is_elliptic[field]) {
            feeds |= linear_holds(graph, system->left[field], i);
            is_driven |= linear_holds(graph, system->rate[j], field);
        }
    return feeds && is_driven && i != j;
}

static Node *flux_response(System *system, int i, int j)
{
    Node *sum = system->graph.zero;
    for (int axis = 0; axis < system->deck->dims; axis++)
        sum = FORMULA(&system->graph, "a + b/c", sum,
                      response_of(system, system->flux[i]->arg[axis], j, ALL_ORDERS),
                      system_spacing(system, axis));
    return sum;
}

/* A factor that depends on the fields changes within a long wave, and does not act on it as a
 * whole. So its coupling to an elliptic field, as that of vorticity to the stream function, counts
 * as of second order, and as large as it is on the wave that a central difference sees best. What
 * it does to longer ones is left to the trial steps. */
static void split_entry(System *system, Node *rate, int i, int j, Node **by_order)
{
    Graph *graph = &system->graph;
    const bool *elliptic = system->deck->is_elliptic;
    Node *of_fields = graph->zero;
    for (int order = 0; order < ORDERS; order++) {
        Node *part = response_of(system, rate, j, order < ORDERS - 1 ? order : -order);
        const bool waits = order < 2 && elliptic[j] && !elliptic[i] && part->depends & ON_FIELD;
        of_fields = waits ? MAKE(graph, OP_ADD, 0, of_fields, part) : of_fields;
        if (order == 1 && system->flux[i] && closes_loop(system, i, j))
            part = MAKE(graph, OP_ADD, 0, part, flux_response(system, i, j));
        if (order == 2)
            part = FORMULA(graph, "a + b*c", part, graph_number(graph, 4 * system->deck->dims),
                           of_fields);
        by_order[order] = waits ? graph->zero : largest(system, part);
    }
}

/* Tells whether anything limits the step. */
static bool bound_by_order(System *system, Stability *stability, int i)
{
    Graph *graph = &system->graph;
    const bool elliptic = system->deck->is_elliptic[i];
    Node *rate = system->rate[i];
    bool limits = false;
    if (elliptic) {
        rate = FORMULA(graph, "a/b", system->left[i], system->solve[i].linear.weight);
        bool is_coupled = false;
        for (int j = 0; j < system->fields; j++)
            is_coupled |= j != i && linear_holds(graph, rate, j);
        if (!is_coupled || equations_are_steady(system->deck))
            return false;
        rate = parameters_extract(system, rate);
    }
    for (int j = 0; j < system->fields; j++) {
        if ((elliptic && j == i) || !(linear_holds(graph, rate, j) || system->flux[i]))
            continue;
        split_entry(system, rate, i, j, stability->by_order[i][j]);
        limits = !elliptic;
    }
    if (system->left[i])
        find_symbol(system, i, stability->symbol[i]);
    return limits;
}

/* ---- The whole ---- */

static void bound_without_stiff_terms(System *system, Stability *stability)
{
    Node *lighter[MAX_FIELDS] = {0};
    if (system_has_solves(system, true) || system->deck->stepping != STEP_DEFAULT ||
        system->bounds > MAX_BOUNDS / 2)
        return;
    system->stiff_terms = stiffness_find(system, lighter);
    for (int i = 0; i < system->fields; i++)
        if (lighter[i])
            stability->lighter[i] = largest(system, response_of(system, lighter[i], i, ALL_ORDERS));
}

void stability_analyse(System *system, Stability *stability)
{
    Graph *graph = &system->graph;
    stability->crossing = find_crossing(system);
    const bool by_order = system_has_solves(system, false);
    bool limits = system->conserves;
    stability->runaway = find_runaway(system);
    stability->damping = graph->zero;
    for (int i = 0; i < system->fields; i++) {
        limits |= by_order && bound_by_order(system, stability, i);
        for (int j = 0; j < system->fields; j++) {
            stability->entry[i][j] =
                by_order ? graph->zero
                         : largest(system, response_of(system, system->rate[i], j, ALL_ORDERS));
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
    bound_without_stiff_terms(system, stability);
}
