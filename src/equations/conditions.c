/* Applies, inside the kernels, the conditions that the engine's ghost cells cannot: those on a
 * solid, and those at a wall whose values depend on the fields.
 *
 * A gradient g(u) needs u on the wall, which is half a cell from the centre. One step of Newton's
 * method gives g / (1 - g' h / 2) there. That is exact for a Robin condition, and keeps the stable
 * step however strong the cooling is. */
#include "src/equations/system.h"

/* The formula for it, in g, g' and h. */
#define GRADIENT "a/max(1 - b*c/2, 0.5)"

static Node *shift_by(Graph *graph, Node *node, const int *at)
{
    for (int axis = 0; axis < 3; axis++)
        node = graph_shift(graph, node, axis, at[axis]);
    return node;
}

/* ---- Walls ---- */

Node *conditions_is_beside(System *system, int face, int by)
{
    Graph *graph = &system->graph;
    const int axis = face / 2;
    return FORMULA(graph, face % 2 ? "a + b == c - 1" : "a + b == 0",
                   graph_leaf(graph, OP_CELL, axis, ON_X << axis), graph_number(graph, by),
                   graph_leaf(graph, OP_CELLS, axis, 0));
}

/* One field's condition on one face. */
typedef struct Side {
    System *system;
    int field, face;
    bool is_inner; /* another field's condition has asked for this one's value on the wall */
} Side;

static Node *corrected(Side side, int layer);

/* NOLINTBEGIN(misc-no-recursion): no node is higher than MAX_HEIGHT */

/* Puts for each leaf the mean of it and its ghost. Where that ghost is the one being worked out,
 * the cell's own value has to do. */
static Node *halfway(const Rule *rule, Node *node)
{
    const Side *side = rule->context;
    Node *ghost = graph_shift(rule->graph, node, side->face / 2, side->face % 2 ? 1 : -1);
    if (node->count > 0 || ghost == node)
        return graph_rebuild(rule, node);
    const Node *given = node->op == OP_FIELD ? side->system->wall[node->index][side->face] : NULL;
    if (given && given != node)
        ghost = node->index == side->field || side->is_inner
                    ? node
                    : corrected((Side){side->system, node->index, side->face, true}, 1);
    return ghost == node ? node : FORMULA(rule->graph, "0.5*(a + b)", node, ghost);
}

/* From a ghost in `layer` to the cell that it mirrors, in widths of the cell next to the face. */
static Node *widths_apart(System *system, int face, int layer)
{
    Graph *graph = &system->graph;
    const int axis = face / 2, inwards = face % 2 ? -1 : 1;
    if (layer == 1 || !system_is_stretched(system, axis))
        return graph_number(graph, 2 * layer - 1);
    Node *sum = system_width(system, axis, inwards * (layer - 1));
    for (int n = 0; n < layer - 1; n++)
        sum = FORMULA(graph, "a + 2*b", sum, system_width(system, axis, inwards * n));
    return FORMULA(graph, "a/b", sum, system_width(system, axis, 0));
}

/* For the cell next to a face: its ghost in `layer`. That is made from the cell which it mirrors,
 * since the engine's ghost is of no use in a corner. */
static Node *corrected(Side side, int layer)
{
    System *system = side.system;
    Graph *graph = &system->graph;
    const int field = side.field, face = side.face;
    const Rule on_wall = {halfway, graph, (2 * field + side.is_inner) * FACES + face, &side};
    Node *u = system_field(system, field), *given = system->wall[field][face];
    Node *mirror = graph_shift(graph, u, face / 2, face % 2 ? 1 - layer : layer - 1);
    if (given == u) /* an inflow, which is the same in all layers */
        return graph_apply(&on_wall, u);
    if (system->deck->wall[field][face].kind == WALL_DIRICHLET)
        return FORMULA(graph, "2*b - a", mirror, graph_apply(&on_wall, given));
    return FORMULA(graph, "d + e*c*(" GRADIENT ")", graph_apply(&on_wall, given),
                   graph_apply(&on_wall, graph_diff(graph, given, u)),
                   system_width(system, face / 2, 0), mirror, widths_apart(system, face, layer));
}

static Node *correct_from(System *system, Node *node, int faces, int first_axis);

/* A read is beyond a face if the cell next to that face lies between it and the reader. In a corner
 * the first axis decides, and what its ghost reads is corrected along the others. */
static Node *correct(const Rule *rule, Node *node)
{
    System *system = rule->context;
    Graph *graph = rule->graph;
    const int faces = (int)rule->key % 4 - 1, first_axis = (int)rule->key / 4;
    if (node->op != OP_FIELD || node->index >= system->deck->fields)
        return graph_rebuild(rule, node);
    Node *value = node;
    for (int face = 2 * system->deck->dims - 1; face >= 2 * first_axis; face--) {
        const int axis = face / 2, outwards = face % 2 ? 1 : -1;
        const int nearest = face % 2 == 0 && faces == axis; /* faces start one cell early */
        for (int layer = 1;
             system->wall[node->index][face] && layer <= outwards * node->at[axis] + nearest;
             layer++) {
            int at[3] = {node->at[0], node->at[1], node->at[2]};
            at[axis] -= outwards * layer;
            Node *is_there = conditions_is_beside(system, face, at[axis]);
            Node *ghost =
                operator_expand_powers(graph, corrected((Side){system, node->index, face}, layer));
            ghost = correct_from(system, shift_by(graph, ghost, at), faces, axis + 1);
            value = MAKE(graph, OP_IF, 0, is_there, ghost, value);
        }
    }
    return value;
}

static Node *correct_from(System *system, Node *node, int faces, int first_axis)
{
    return graph_apply(&(Rule){correct, &system->graph, 4 * first_axis + faces + 1, system}, node);
}

/* NOLINTEND(misc-no-recursion) */

Node *conditions_apply(System *system, Node *node, int faces)
{
    return correct_from(system, node, faces, 0);
}

/* ---- The solid ---- */

/* The faces of a staircase have more area than the surface. A flux through each is weighed by this
 * part of the surface's normal, which makes up for that. */
static Node *normal(System *system, int axis)
{
    Graph *graph = &system->graph;
    Node *level = system->level_set, *squares = graph->zero, *own = NULL;
    for (int other = 0; other < system->deck->dims; other++) {
        Node *h = system_width(system, other, 0); /* half the way between the neighbours */
        if (system_is_stretched(system, other))
            h = FORMULA(graph, "0.5*a + 0.25*(b + c)", h, system_width(system, other, -1),
                        system_width(system, other, 1));
        Node *slope = FORMULA(graph, "(a - b)/c", graph_shift(graph, level, other, 1),
                              graph_shift(graph, level, other, -1), h);
        squares = FORMULA(graph, "a + b*b", squares, slope);
        own = other == axis ? slope : own;
    }
    return FORMULA(graph, "if(a != 0, abs(a)/sqrt(b), 1)", own, squares);
}

/* NOLINTNEXTLINE(misc-no-recursion): no node is higher than MAX_HEIGHT */
static Node *solid_ghost(const Rule *rule, Node *node)
{
    System *system = rule->context;
    Graph *graph = rule->graph;
    if (node->op != OP_FIELD || node->index >= system->fields)
        return graph_rebuild(rule, node);
    const int field = system->owner[node->index], axis = (int)rule->key;
    Node *given = field == node->index ? system->wall[field][FACE_SOLID] : graph->zero;
    if (system->deck->wall[field][FACE_SOLID].kind == WALL_DIRICHLET)
        return FORMULA(graph, "2*b - a", node, given);
    if (given == graph->zero)
        return node;
    Node *u = node, *slope = graph_diff(graph, given, u);
    Node *distance =
        MAKE(graph, OP_MULTIPLY, 0, system_width(system, axis, 0), normal(system, axis));
    return FORMULA(graph, "d + c*(" GRADIENT ")", given, slope, distance, u);
}

Node *conditions_solid_ghost(System *system, Node *node, int axis)
{
    return operator_expand_powers(
        &system->graph, graph_apply(&(Rule){solid_ghost, &system->graph, axis, system}, node));
}
