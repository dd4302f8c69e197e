/* Conservation laws, in conservative finite differences (Shu and Osher, 1989).
 *
 * The flux is split into (F + s q) / 2, which moves up the axis, and (F - s q) / 2, which moves
 * down, with s the fastest wave in the stencil. Each is carried to the face from its upwind side:
 * by a limited slope at order 2, and by WENO5 above that.
 *
 * A cell's update is a mean of states q -+ 2 d (dt / h) F, one for each of its 2 d faces. If one of
 * those would not be positive, all fields take the flux of first order on that face, which keeps
 * them so (Hu, Adams and Shu, 2013). So do the faces near a solid. */
#include "src/equations/system.h"

/* A positive quantity may fall to this share of itself in one of those states. */
static const double LEAST_SHARE = 1e-3;

/* Where s is the very slope of a nonlinear F, one part of the flux is flat in every cell, and WENO
 * loses an order. So the speed that is derived for a single law is raised by this factor. */
static const double SPEED_MARGIN = 1.1;

typedef struct Face {
    System *system;
    Graph *graph;
    int axis, radius;
    Node *fastest, *fastest_beside;
} Face;

/* Divisions are slow, and a flux has many by the density. */
/* NOLINTNEXTLINE(misc-no-recursion): no node is higher than MAX_HEIGHT */
static Node *share_divisions(const Rule *rule, Node *node)
{
    Node *same = graph_rebuild(rule, node);
    return same->op == OP_DIVIDE ? FORMULA(rule->graph, "a*(1/b)", same->arg[0], same->arg[1])
                                 : same;
}

static Node *in_cell(const Face *face, Node *node, int by)
{
    Node *plain = stencils_expand(face->system, node, false);
    return graph_shift(face->graph, graph_apply(&(Rule){share_divisions, face->graph}, plain),
                       face->axis, by);
}

/* In the cell below the face (0) or above it (1), or in the other's ghost if that one is solid. */
static Node *beside(const Face *face, Node *node, int side)
{
    Node *solid = face->system->solid, *own = in_cell(face, node, side);
    if (!solid)
        return own;
    return MAKE(face->graph, OP_IF, 0, in_cell(face, solid, side),
                in_cell(face, conditions_solid_ghost(face->system, node, face->axis), 1 - side),
                own);
}

static Node *first_order(const Face *face, int field)
{
    Node *q = system_field(face->system, field), *f = face->system->flux[field]->arg[face->axis];
    return FORMULA(face->graph, "0.5*((a + b) - e*(d - c))", beside(face, f, 0), beside(face, f, 1),
                   beside(face, q, 0), beside(face, q, 1), face->fastest_beside);
}

static Node *high_order(const Face *face, int field)
{
    Node *q = system_field(face->system, field), *f = face->system->flux[field]->arg[face->axis];
    Node *half[2];
    for (int side = 0; side < 2; side++) {
        Node *split[MAX_ARGUMENTS] = {0}; /* from upwind to downwind */
        for (int n = 0; n < 2 * face->radius - 1; n++) {
            const int by = side ? face->radius - n : n + 1 - face->radius;
            split[n] = FORMULA(face->graph, side ? "a - c*b" : "a + c*b", in_cell(face, f, by),
                               in_cell(face, q, by), face->fastest);
        }
        half[side] = graph_make(face->graph, face->radius == 2 ? OP_SLOPE : OP_WENO, 0, split);
    }
    return FORMULA(face->graph, "0.5*(a + b)", half[0], half[1]);
}

/* Puts for each field that has a flux the state that its cell, on side `key`, would come to. */
/* NOLINTNEXTLINE(misc-no-recursion): no node is higher than MAX_HEIGHT */
static Node *after_step(const Rule *rule, Node *node)
{
    const Face *face = rule->context;
    System *system = face->system;
    const int side = (int)rule->key % 2;
    if (node->op != OP_FIELD || !system->flux[node->index])
        return graph_rebuild(rule, node);
    return FORMULA(face->graph, "a + (b/c*d)*e", node,
                   graph_number(face->graph, (side ? 2 : -2) * system->deck->dims),
                   system_width(system, face->axis, side),
                   graph_leaf(face->graph, OP_STEP, 0, ON_STEP), high_order(face, node->index));
}

/* Above 0 where the flux of high order can be used. */
static Node *margin(Face *face)
{
    System *system = face->system;
    Graph *graph = face->graph;
    Node *least = graph->one;
    for (int side = 0; side < 2; side++)
        for (int i = 0; i < system->deck->positives; i++) {
            Node *now = in_cell(face, system->positive[i], side);
            Node *next = graph_apply(&(Rule){after_step, graph, 2 * face->axis + side, face}, now);
            least = FORMULA(graph, "if(a > c*b, d, 0)", next, now, graph_number(graph, LEAST_SHARE),
                            least);
        }
    for (int by = -1; system->solid && by <= 2; by++)
        least = FORMULA(graph, "if(a, 0, b)", in_cell(face, system->solid, by), least);
    return least;
}

Node *flux_divergence(System *system, int field)
{
    Graph *graph = &system->graph;
    Node *sum = graph->zero;
    for (int axis = 0; axis < system->deck->dims; axis++) {
        Face face = {system, graph, axis, system->deck->order == 2 ? 2 : 3};
        Node *speed = system->speed[axis];
        face.fastest = in_cell(&face, speed, face.radius);
        for (int by = 1 - face.radius; by < face.radius; by++)
            face.fastest = MAKE(graph, OP_MAX, 0, face.fastest, in_cell(&face, speed, by));
        if (face.radius == 3 && system->deck->speeds == 0 && speed->depends & ON_FIELD)
            face.fastest = FORMULA(graph, "a*b", graph_number(graph, SPEED_MARGIN), face.fastest);
        face.fastest_beside =
            MAKE(graph, OP_MAX, 0, beside(&face, speed, 0), beside(&face, speed, 1));
        Node *flux = FORMULA(graph, "if(a, b, c)", margin(&face), high_order(&face, field),
                             first_order(&face, field));
        Node *stored = stencils_add_temporary(system, (Temporary){flux, 1, axis, field});
        Node *below = graph_shift(graph, stored, axis, -1);
        sum = system_is_stretched(system, axis)
                  ? FORMULA(graph, "a + d*(b - c)", sum, stored, below,
                            system_metric(system, OP_INVERSE_WIDTH, axis, 0))
                  : FORMULA(graph, "a + (b - c)/d", sum, stored, below,
                            system_width(system, axis, 0));
    }
    return sum;
}
