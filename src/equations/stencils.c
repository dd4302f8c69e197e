/* Turns operators into differences.
 *
 * An operator of order 2r is a weighted sum of its form of second order over the distances 1 to r,
 * with the weights of Richardson's extrapolation. So diffusion keeps its conservative, symmetric
 * form at every order, and dot(grad(a), grad(b)) matches it.
 *
 * An operand that itself has operators is stored, if the mirror image that a temporary has beyond
 * a wall is right for it. Otherwise it is computed again at each neighbour, from the ghost cells of
 * the fields.
 *
 * Along a stretched axis, which has order 2, the operators are those of finite volumes: a
 * difference between the faces of a cell, over its width. */
#include "src/equations/system.h"

#include <stdlib.h>

/* NOLINTBEGIN(misc-no-recursion): no node is higher than MAX_HEIGHT */

enum { MOST_RADIUS = 5 };

/* Each level of inner results is a pass over the grid in each stage, and a step has room for 64. */
enum { MOST_LEVELS = 12 };

/* By radius: the divisor, and the weights of the neighbours at each distance. */
static const double first[][1 + MOST_RADIUS] = {{0},
                                                {2, 1},
                                                {12, 8, -1},
                                                {60, 45, -9, 1},
                                                {840, 672, -168, 32, -3},
                                                {2520, 2100, -600, 150, -25, 2}};
static const double second[][1 + MOST_RADIUS] = {
    {0}, {1, 1}, {12, 16, -1}, {180, 270, -27, 2}, {5040, 8064, -1008, 128, -9}};

/* Upwinding takes this difference of order 2r, which cancels the farthest neighbour downwind. */
static double upwind_weight(int radius, int distance)
{
    double weight = -first[radius][radius];
    for (int d = radius; d > distance; d--)
        weight *= -(double)(radius + d) / (radius - d + 1);
    return weight;
}

double stencils_gain(Op op, int order)
{
    const int radius = order / 2 + (op == OP_ADVECTION);
    const double *weight = op == OP_DIFFUSION ? second[radius] : first[radius];
    double sum = op == OP_ADVECTION ? fabs(upwind_weight(radius, 0)) : 0;
    for (int d = 1; d <= radius; d++)
        sum += op == OP_DIFFUSION ? 4 * (d % 2) * weight[d] : 2 * fabs(weight[d]);
    return sum / weight[0];
}

/* ---- Storing ---- */

Node *stencils_add_temporary(System *system, Temporary temporary)
{
    int index = 0;
    while (index < system->temporaries &&
           (system->temporary[index].value != temporary.value || temporary.axis >= 0))
        index++;
    if (index == MAX_TEMPORARIES)
        return graph_refuse(&system->graph, system->graph.mark,
                            "the equations need more than %d inner results and fluxes",
                            MAX_TEMPORARIES);
    system->temporary[index] = temporary;
    system->temporaries += index == system->temporaries;
    return system_field(system, system->fields + index);
}

/* As a number: the highest level of the temporaries that a node reads. */
static Node *level(const Rule *rule, Node *node)
{
    const System *system = rule->context;
    double highest = node->op == OP_FIELD && node->index >= system->fields
                         ? system->temporary[node->index - system->fields].level
                         : 0;
    for (int i = 0; i < node->count; i++)
        highest = fmax(highest, graph_apply(rule, node->arg[i])->number);
    return graph_number(rule->graph, highest);
}

/* An inner result with operators has no gradient at a wall that fixes only gradients. A function of
 * one cell is stored to save work, and so only where that changes nothing. */
static bool is_worth_storing(System *system, Node *node)
{
    const bool nested = node->depends & ON_OPERATOR;
    if (!(node->depends & ON_FIELD) || (!nested && (!(node->depends & ON_COSTLY) || system->solid)))
        return false;
    for (int face = 0; face < 2 * system->deck->dims; face++)
        for (int field = 0; field < system->deck->fields; field++) {
            const Wall *wall = &system->deck->wall[field][face];
            Node *u = system_field(system, field), *zero = system->graph.zero;
            if (wall->kind == WALL_PERIODIC)
                continue;
            if (!nested || node->depends & ON_DX << face / 2 ||
                (wall->kind == WALL_DIRICHLET &&
                 graph_replace(&system->graph, node, u, zero) != node))
                return false;
        }
    return true;
}

static Node *operand(const Rule *rule, Node *node)
{
    System *system = rule->context;
    Node *value = graph_apply(rule, node);
    if (!rule->key || !is_worth_storing(system, node))
        return value;
    const int below = (int)graph_apply(&(Rule){level, rule->graph, 0, system}, value)->number;
    if (below == MOST_LEVELS)
        return graph_refuse(rule->graph, rule->graph->mark,
                            "operators may nest %d deep, and this is one more", MOST_LEVELS + 1);
    return stencils_add_temporary(system, (Temporary){value, below + 1, -1});
}

/* ---- Differences ---- */

/* One operator as it is being expanded. */
typedef struct Line {
    System *system;
    Graph *graph;
    int axis, radius;
} Line;

static bool is_stretched(const Line *line)
{
    return system_is_stretched(line->system, line->axis);
}

/* A solid neighbour has the ghost value that the solid's condition gives; for a coefficient, that
 * is this cell's own. */
static Node *neighbour(const Line *line, Node *node, int by)
{
    Node *moved = graph_shift(line->graph, node, line->axis, by), *solid = line->system->solid;
    if (!solid || abs(by) != 1)
        return moved;
    return MAKE(line->graph, OP_IF, 0, graph_shift(line->graph, solid, line->axis, by),
                node->reach > 0 ? node : conditions_solid_ghost(line->system, node, line->axis),
                moved);
}

static Node *weigh(const Line *line, Node *sum, double weight, Node *term)
{
    return FORMULA(line->graph, "b*c + a", sum, graph_number(line->graph, weight), term);
}

static Node *scale(const Line *line, Node *sum, double divisor, int order)
{
    if (is_stretched(line)) /* only first derivatives come here */
        return FORMULA(line->graph, "((1/b)*c)*a", sum, graph_number(line->graph, divisor),
                       system_metric(line->system, OP_INVERSE_WIDTH, line->axis, 0));
    return FORMULA(line->graph, order == 1 ? "(1/(b*c))*a" : "(1/(b*c*c))*a", sum,
                   graph_number(line->graph, divisor), system_width(line->system, line->axis, 0));
}

/* 1 over the distance to a neighbour along a stretched axis. The ghost in a solid is this cell's
 * mirror image. */
static Node *inverse_distance(const Line *line, int by)
{
    System *system = line->system;
    Node *plain = system_metric(system, OP_INVERSE_DISTANCE, line->axis, by < 0 ? -1 : 0);
    if (!system->solid)
        return plain;
    return MAKE(line->graph, OP_IF, 0, graph_shift(line->graph, system->solid, line->axis, by),
                system_metric(system, OP_INVERSE_WIDTH, line->axis, 0), plain);
}

/* The two cells come in the same order from either side, so that both see the same bits. */
static Node *face_mean(const Line *line, Node *k, int by, bool harmonic)
{
    Node *other = neighbour(line, k, by);
    if (other == k)
        return k;
    return FORMULA(line->graph,
                   harmonic ? "if(sign(a)*sign(b) < 0, (a + b)/2, if(a == 0, 0, 2*a*(b/(a + b))))"
                            : "0.5*(a + b)",
                   by < 0 ? other : k, by < 0 ? k : other);
}

/* The conductivity with which `u` diffuses along the line, if it is a field and that varies. */
static Node *material_of(const Line *line, const Node *u)
{
    const bool is_field = u->op == OP_FIELD && u->index < line->system->deck->fields;
    Node *k = is_field && line->radius == 1 ? line->system->material[u->index][line->axis] : NULL;
    return k && k->depends & ON_X << line->axis ? k : NULL;
}

/* The derivative on one face, as seen from this cell. Where materials meet it is the flux that is
 * continuous, and the slope is that flux over the cell's own conductivity. */
static Node *slope_on_face(const Line *line, Node *u, int by)
{
    Graph *graph = line->graph;
    Node *per_distance = is_stretched(line)
                             ? inverse_distance(line, by)
                             : FORMULA(graph, "1/a", system_width(line->system, line->axis, 0));
    Node *slope =
        FORMULA(graph, by < 0 ? "c*(a - b)" : "c*(b - a)", u, neighbour(line, u, by), per_distance);
    Node *k = parameters_extract(line->system, material_of(line, u));
    if (!k)
        return slope;
    k = stencils_expand(line->system, k, false);
    return FORMULA(graph, "if(a == 0, 1, b/a)*c", k, face_mean(line, k, by, true), slope);
}

static Node *central(const Line *line, Node *u)
{
    Node *sum = line->graph->zero;
    for (int d = line->radius; d > 0; d--)
        sum = weigh(line, sum, first[line->radius][d],
                    FORMULA(line->graph, "a - b", neighbour(line, u, d), neighbour(line, u, -d)));
    return scale(line, sum, first[line->radius][0], 1);
}

/* On a stretched axis a step takes the plain mean on each face, with which waves keep their energy.
 * Output interpolates to the faces, which is exact for a straight line but can be unstable. */
static Node *derivative(const Line *line, Node *u)
{
    if ((is_stretched(line) && line->system->is_output) || material_of(line, u))
        return FORMULA(line->graph, "0.5*(a + b)", slope_on_face(line, u, -1),
                       slope_on_face(line, u, 1));
    return central(line, u);
}

static Node *stretched_diffusion(const Line *line, Node *material, Node *k, Node *u)
{
    Node *sum = line->graph->zero;
    for (int by = -1; by <= 1; by += 2)
        sum = FORMULA(line->graph, "a + (f*g)*(b*c*(d - e))", sum,
                      face_mean(line, material, by, true), face_mean(line, k, by, false),
                      neighbour(line, u, by), u,
                      system_metric(line->system, OP_INVERSE_WIDTH, line->axis, 0),
                      inverse_distance(line, by));
    return sum;
}

static Node *diffusion(const Line *line, Node *material, Node *k, Node *u)
{
    if (is_stretched(line))
        return stretched_diffusion(line, material, k, u);
    Graph *graph = line->graph;
    const double *weight = second[line->radius];
    const bool is_plain = material == graph->one && k == graph->one;
    if (is_plain && line->radius == 1) /* exact while the three values are close */
        return scale(
            line,
            FORMULA(graph, "(-2*a + b) + c", u, neighbour(line, u, -1), neighbour(line, u, 1)), 1,
            2);
    double centre = 0;
    for (int d = 1; is_plain && d <= line->radius; d++)
        centre -= 2 * weight[d];
    Node *sum = weigh(line, graph->zero, centre, u);
    for (int d = line->radius; d > 0; d--) {
        Node *both = graph->zero;
        for (int by = -d; by <= d; by += 2 * d)
            both = FORMULA(graph, is_plain ? "a + d" : "a + b*c*(d - e)", both,
                           face_mean(line, material, by, true), face_mean(line, k, by, false),
                           neighbour(line, u, by), u);
        sum = weigh(line, sum, weight[d], both);
    }
    return scale(line, sum, weight[0], 2);
}

static Node *dot(const Line *line, Node *a, Node *b)
{
    if (is_stretched(line) || material_of(line, a) || material_of(line, b))
        return FORMULA(line->graph, "0.5*(a*b + c*d)", slope_on_face(line, a, -1),
                       slope_on_face(line, b, -1), slope_on_face(line, a, 1),
                       slope_on_face(line, b, 1));
    Node *sum = line->graph->zero;
    for (int d = line->radius; d > 0; d--)
        sum = weigh(line, sum, second[line->radius][d],
                    FORMULA(line->graph, "(c - a)*(d - b) + (e - a)*(f - b)", a, b,
                            neighbour(line, a, d), neighbour(line, b, d), neighbour(line, a, -d),
                            neighbour(line, b, -d)));
    return scale(line, sum, 2 * second[line->radius][0], 2);
}

/* Of order 2r - 1. */
static Node *upwind(Line line, int radius, Node *u, Node *velocity)
{
    line.radius = radius;
    Node *sum = weigh(&line, line.graph->zero, upwind_weight(radius, 0), u);
    for (int d = radius; d > 0; d--)
        sum = weigh(&line, sum, upwind_weight(radius, d),
                    FORMULA(line.graph, "a + b", neighbour(&line, u, d), neighbour(&line, u, -d)));
    return FORMULA(line.graph, "a*b + abs(a)*c", velocity, central(&line, u),
                   scale(&line, sum, first[radius][0], 1));
}

static Node *advection(const Line *line, Node *u, Node *velocity)
{
    Graph *graph = line->graph;
    Node *near_solid = graph->zero;
    for (int by = -2; line->system->solid && by <= 2; by++)
        near_solid = FORMULA(graph, "a + b", near_solid,
                             graph_shift(graph, line->system->solid, line->axis, by));
    return MAKE(graph, OP_IF, 0, near_solid, upwind(*line, 1, u, velocity),
                upwind(*line, line->radius + 1, u, velocity));
}

static Node *largest_near(const Line *line, Node *node, bool on_faces)
{
    Node *largest = on_faces ? NULL : node;
    for (int by = -line->radius; by <= line->radius; by++) {
        if (by == 0)
            continue;
        Node *one = on_faces ? MAKE(line->graph, OP_ABS, 0, face_mean(line, node, by, true))
                             : neighbour(line, node, by);
        largest = largest ? MAKE(line->graph, OP_MAX, 0, one, largest) : one;
    }
    return largest;
}

/* Next to a solid that fixes a gradient, the slopes along single axes are rough. Equations with
 * differences of them across another axis would not converge. */
static void check_mixed(System *system, Node *node)
{
    Graph *graph = &system->graph;
    Node *inner = node->arg[0];
    const unsigned across = (ON_DX | ON_DX << 1 | ON_DX << 2) & ~(ON_DX << node->index);
    for (int field = 0; inner->depends & across && field < system->deck->fields; field++) {
        Node *slope = graph_origin(inner, across);
        if (system->deck->wall[field][FACE_SOLID].kind != WALL_DIRICHLET &&
            graph_replace(graph, slope->arg[0], system_field(system, field), graph->zero) !=
                slope->arg[0])
            graph_refuse(graph, node->mark,
                         "a mixed derivative of %s needs a dirichlet condition on the solid",
                         system->deck->field[field]);
    }
}

static Node *expand_operator(const Rule *rule, Node *node)
{
    System *system = rule->context;
    const Line line = {system, rule->graph, node->index, system->deck->order / 2};
    if (node->op == OP_DERIVATIVE && system->solid && rule->key)
        check_mixed(system, node);
    Node *a = operand(rule, node->arg[0]);
    if (node->op == OP_DERIVATIVE)
        return derivative(&line, a);
    if (node->op == OP_ADVECTION)
        return advection(&line, a, graph_apply(rule, node->arg[1]));
    if (node->op == OP_NEAR || node->op == OP_CONDUCTANCE)
        return largest_near(&line, a, node->op == OP_CONDUCTANCE);
    Node *b = operand(rule, node->arg[1]);
    return node->op == OP_DOT ? dot(&line, a, b)
                              : diffusion(&line, a, b, operand(rule, node->arg[2]));
}

static Node *expand(const Rule *rule, Node *node)
{
    Graph *graph = rule->graph;
    if (node_is_operator(node)) {
        Node *stencil = expand_operator(rule, node);
        if (stencil->reach <= CURLEW_MAX_RADIUS)
            return stencil;
        return graph_refuse(graph, node->mark,
                            "this stencil is too wide: it reaches %d cells, and the most is %d. "
                            "Lower model.order, or nest fewer operators",
                            stencil->reach, CURLEW_MAX_RADIUS);
    }
    return operator_expand_powers(graph, graph_rebuild(rule, node));
}

Node *stencils_expand(System *system, Node *node, bool stores)
{
    return graph_apply(&(Rule){expand, &system->graph, stores, system}, node);
}

Node *stencils_known(Node *node)
{
    return graph_recall(&(Rule){expand, .key = true}, parameters_known(node));
}

/* A face lies halfway between this cell and its ghost. */
static Node *on_face(const Rule *rule, Node *node)
{
    System *system = rule->context;
    const int axis = (int)rule->key / 2, outwards = rule->key % 2 ? 1 : -1;
    const bool across = node_is_operator(node) && node->index == axis;
    if (node->count > 0 && !node_is_operator(node))
        return graph_rebuild(rule, node);
    if (across && node->op == OP_DOT)
        return FORMULA(rule->graph, "a*b",
                       graph_apply(rule, MAKE(rule->graph, OP_DERIVATIVE, axis, node->arg[0])),
                       graph_apply(rule, MAKE(rule->graph, OP_DERIVATIVE, axis, node->arg[1])));
    const bool is_gradient = across && node->op == OP_DERIVATIVE;
    Node *inside = stencils_expand(system, is_gradient ? node->arg[0] : node, false);
    Node *outside = graph_shift(rule->graph, inside, axis, outwards);
    if (is_gradient)
        return FORMULA(rule->graph, outwards > 0 ? "(b - a)/c" : "(a - b)/c", inside, outside,
                       system_width(system, axis, 0));
    return across || inside == outside ? inside
                                       : FORMULA(rule->graph, "0.5*(a + b)", inside, outside);
}

Node *stencils_on_face(System *system, Node *node, int face)
{
    return stencils_expand(
        system, graph_apply(&(Rule){on_face, &system->graph, face, system}, node), false);
}

/* NOLINTEND(misc-no-recursion) */
