/* Turns elliptic equations, and the terms beside a dt on the left, into global solves. */
#include "src/equations/system.h"

#include "io/expr/expr.h"

/* ---- What a solve cannot take ---- */

static bool is_elliptic(const System *system, int field)
{
    return system->deck->is_elliptic[field];
}

static Mark equation_of(const System *system, int field)
{
    return (Mark){&system->deck->equation[field]};
}

/* Equal terms are one node, which may have been typed first in another equation. */
static Mark place_of(const System *system, int field, const Node *node)
{
    const Equations *deck = system->deck;
    bool is_foreign = !node->mark.typed || node->count == 0;
    for (int other = 0; other < deck->count; other++)
        is_foreign |= other != field && node->mark.typed == &deck->equation[other];
    return is_foreign ? equation_of(system, field) : node->mark;
}

static void refuse_term(System *system, int field, Node *term)
{
    Graph *graph = &system->graph;
    const char *name = system->deck->field[field];
    const char *what =
        term->op == OP_DERIVATIVE || term->op == OP_ADVECTION || term->op == OP_DOT
            ? "a first or a mixed derivative of %s"
        : term->op == OP_DIFFUSION && !linear_holds(graph, term->arg[1], field)
            ? "an operator on %s times a factor that varies, or one of an order above 8"
            : "a term that is not linear in %s";
    graph_refuse(graph, place_of(system, field, term), "%s cannot be %s",
                 graph_text(graph, what, name),
                 is_elliptic(system, field)
                     ? graph_text(graph,
                                  "in the equation that is solved for it. Write dt(%s) = ..., and "
                                  "run it to a steady state",
                                  name)
                     : "on the left; move it to the right");
}

static bool has_boundary(const System *system, int field, int face)
{
    return face == FACE_SOLID ? system->solid != NULL
                              : face < 2 * system->deck->dims &&
                                    system->deck->wall[field][face].kind != WALL_PERIODIC;
}

/* The solver gives L u the kind of condition that u has, with the value 0. That must be what the
 * same term would mean on the right. */
static bool suits_powers(System *system, int field, int face)
{
    const Wall *wall = &system->deck->wall[field][face];
    if (wall->kind == WALL_ROBIN || wall->in_kernel)
        return false;
    if (wall->kind != WALL_DIRICHLET || is_elliptic(system, field))
        return true;
    Expr *value = NULL;
    Error ignored;
    const bool is_uniform =
        expr_compile(wall->value.text, system->deck->constants, &value, &ignored) == STATUS_OK &&
        !expr_uses_space(value);
    expr_free(value);
    return is_uniform && face != FACE_SOLID;
}

/* Whether the kernels can work out a condition that uses fields before the solve. On a wall, it
 * reads the conditions of those fields too. */
static bool is_known_first(System *system, int field, int face)
{
    Graph *graph = &system->graph;
    const Wall *wall = &system->deck->wall[field][face];
    Node *value = names_read(system, &wall->value);
    bool known = !linear_holds(graph, value, field);
    if (face == FACE_SOLID)
        return known && !linear_holds(graph, names_read(system, &wall->h), field);
    for (int other = 0; other < system->deck->fields; other++)
        known &= !system->wall[other][face] || !linear_holds(graph, value, other) ||
                 !linear_holds(graph, system->wall[other][face], field);
    return known && wall->kind != WALL_ROBIN && system->deck->order == 2;
}

const Wall *solves_unsuited_wall(System *system, int field, int degree)
{
    for (int face = 0; face < FACES; face++) {
        const Wall *wall = &system->deck->wall[field][face];
        if (!has_boundary(system, field, face))
            continue;
        if (degree > 1 && !suits_powers(system, field, face))
            return wall;
        if (degree > 0 && wall->in_kernel &&
            !(is_elliptic(system, field) && is_known_first(system, field, face)))
            return wall;
    }
    return NULL;
}

static void check_walls(System *system, int field, const Linear *linear)
{
    Graph *graph = &system->graph;
    const char *name = system->deck->field[field];
    const Wall *wall = solves_unsuited_wall(system, field, linear->degree);
    if (wall && !wall->in_kernel)
        graph_refuse(graph, (Mark){&wall->value},
                     "a solve of fourth or higher order cannot give %s this condition; %s", name,
                     is_elliptic(system, field)
                         ? "use neumann or dirichlet"
                         : "use neumann, or on a wall a dirichlet value that is the same all along "
                           "it, or move the terms to the right");
    else if (wall && is_elliptic(system, field))
        graph_refuse(graph, (Mark){&wall->value},
                     "%s is solved for, so its condition may use fields and model.let only in a "
                     "neumann or dirichlet value that does not depend on %s, for an equation of "
                     "second order with model.order 2. For a gradient that is linear in %s, use "
                     "robin, with constants",
                     name, name, name);
    else if (wall)
        graph_refuse(graph, (Mark){&wall->value},
                     "%s has operators on the left, so its condition cannot use fields or "
                     "model.let; use robin or constants, or move the terms to the right",
                     name);
    for (int face = 0; linear->mixed && face < FACES; face++)
        if (has_boundary(system, field, face))
            graph_refuse(graph, place_of(system, field, linear->mixed),
                         "in a box that is not periodic, a solve cannot take an operator on a sum "
                         "that holds another; multiply it out, as in lap(lap(%s)) + lap(%s)",
                         name, name);
}

static void check_form(System *system, int field, const Linear *linear)
{
    Graph *graph = &system->graph;
    const char *name = system->deck->field[field];
    const Mark equation = equation_of(system, field);
    if (system->left[field]->depends & ON_FLUX)
        graph_refuse(graph, equation, "a flux can stand only on the right of dt(q) = -flux(...)");
    if (linear->fault)
        refuse_term(system, field, linear->fault);
    if (!linear->fits)
        graph_refuse(graph, equation,
                     linear->degree == 1
                         ? "the second derivatives of %s have different factors that vary; put "
                           "them inside, as in dx(kx*dx(%s))"
                         : "operators within each other must be powers of one operator with "
                           "uniform factors, as in a*lap(lap(%s)) + b*lap(%s)",
                     name, name);
    if (is_elliptic(system, field) && linear->degree == 0)
        graph_refuse(graph, equation, "this needs a second derivative of %s, such as lap(%s)", name,
                     name);
    if (!is_elliptic(system, field) && linear->rest->depends & ON_FIELD)
        graph_refuse(graph, equation,
                     "a term on the left can hold no field but %s; move it to the right", name);
    check_walls(system, field, linear);
}

/* ---- Factors ---- */

/* Where a factor that the engine does not compute comes from. */
typedef enum Supply { NO_KERNEL, KERNEL_FOR_FIELDS, KERNEL_FOR_CHANGES } Supply;

static Multiple stored(System *system, Node *stencil)
{
    return (Multiple){system->graph.one,
                      stencils_add_temporary(system, (Temporary){stencil, 1, -1})};
}

static Node *stencil_of(System *system, Node *node)
{
    return stencils_expand(system, parameters_extract(system, node), true);
}

static Multiple factor_of(System *system, int field, Node *node, Supply supply)
{
    Graph *graph = &system->graph;
    const bool changes = node->depends & ON_SPACE && node->depends & ON_TIME;
    if (node->op == OP_NUMBER)
        return (Multiple){node};
    if (!(node->depends & (ON_FIELD | ON_OPERATOR)) && !(changes && supply == KERNEL_FOR_CHANGES)) {
        Node *parameter = parameters_add_whole(system, node);
        return node_is_fixed(node) ? (Multiple){parameter} : (Multiple){graph->one, parameter};
    }
    if (supply == NO_KERNEL)
        return (Multiple){
            graph_refuse(graph, equation_of(system, field),
                         "beside other terms on the left, a factor may hold only x, y, "
                         "z, t and constants; move terms with fields to the right")};
    Node *varying = NULL, *uniform = operator_uniform_factor(graph, node, &varying);
    if (varying->op == OP_FIELD && node_is_fixed(uniform) && supply == KERNEL_FOR_CHANGES)
        return (Multiple){
            uniform->op == OP_NUMBER ? uniform : parameters_add_whole(system, uniform), varying};
    return stored(system, stencil_of(system, node));
}

static Node *value_of(Graph *graph, Multiple factor)
{
    return factor.of ? MAKE(graph, OP_MULTIPLY, 0, factor.number, factor.of) : factor.number;
}

/* NOLINTNEXTLINE(misc-no-recursion): no node is higher than MAX_HEIGHT */
static Node *without_field(const Rule *rule, Node *node)
{
    return node->op == OP_FIELD && node->index == rule->key ? rule->graph->zero
                                                            : graph_rebuild(rule, node);
}

/* A k that is a temporary has no value on the wall, so the solver takes the last cell's. This is
 * what the flux of a given gradient then lacks. */
static Node *missing_flux(System *system, int field, int face)
{
    Graph *graph = &system->graph;
    const TypedSolve *solve = &system->solve[field];
    const Wall *wall = &system->deck->wall[field][face];
    const int axis = face / 2;
    Node *in_cell = solve->factor[FACTOR_K + axis].of;
    if (!in_cell || in_cell->op != OP_FIELD || wall->kind != WALL_NEUMANN ||
        solve->linear.degree > 1)
        return graph->zero;
    Node *gradient = parameters_extract(system, names_read(system, &wall->value));
    Node *k = parameters_extract(system, solve->linear.k[axis]);
    return FORMULA(graph, "if(a, (b - c)*d/e, 0)", conditions_is_beside(system, face, 0),
                   stencils_on_face(system, k, face), in_cell,
                   stencils_on_face(system, gradient, face), system_width(system, axis, 0));
}

/* What the walls add to the solver's operator, which takes values that use fields as 0. */
static Node *wall_part(System *system, int field)
{
    Graph *graph = &system->graph;
    const TypedSolve *solve = &system->solve[field];
    const Rule without = {without_field, graph, field};
    Node *sum = graph->zero;
    for (int axis = 0; axis < system->deck->dims; axis++) {
        const Wall *walls = &system->deck->wall[field][2 * (size_t)axis];
        sum = FORMULA(graph, "a + b + c", sum, missing_flux(system, field, 2 * axis),
                      missing_flux(system, field, 2 * axis + 1));
        if (!walls[0].in_kernel && !walls[1].in_kernel)
            continue;
        Node *term =
            MAKE(graph, OP_DIFFUSION, axis, value_of(graph, solve->factor[FACTOR_K + axis]),
                 graph->one, system_field(system, field));
        Node *plain = stencils_expand(system, term, false);
        sum = FORMULA(graph, "a + (b - c)", sum,
                      graph_apply(&without, conditions_apply(system, plain, -1)),
                      graph_apply(&without, plain));
    }
    return MAKE(graph, OP_MULTIPLY, 0, value_of(graph, solve->factor[FACTOR_LAP]), sum);
}

static void set_solid(System *system, int field, Supply supply)
{
    Graph *graph = &system->graph;
    const Wall *wall = &system->deck->wall[field][FACE_SOLID];
    Multiple *factor = system->solve[field].factor;
    const bool has_values = system->solve[field].linear.degree > 0;
    Node *value = has_values ? names_read(system, &wall->value) : graph->zero;
    Node *h = has_values ? names_read(system, &wall->h) : graph->zero;
    factor[FACTOR_SOLID] = (Multiple){graph->one, system->level_set};
    factor[FACTOR_SOLID_H] = factor_of(system, field, h, supply);
    factor[FACTOR_SOLID_VALUE] = factor_of(
        system, field, wall->kind == WALL_ROBIN ? FORMULA(graph, "a*b", h, value) : value, supply);
}

static void build_solve(System *system, int field)
{
    Graph *graph = &system->graph;
    TypedSolve *solve = &system->solve[field];
    const Linear *linear = &solve->linear;
    Multiple *factor = solve->factor;
    const Supply supply = is_elliptic(system, field) ? KERNEL_FOR_FIELDS : NO_KERNEL;
    factor[FACTOR_A] = factor_of(system, field, linear->a, supply);
    for (int power = 0; power < linear->degree; power++)
        factor[FACTOR_LAP + power] = factor_of(system, field, linear->lap[power], supply);
    for (int axis = 0; linear->degree > 0 && axis < system->deck->dims; axis++)
        factor[FACTOR_K + axis] = factor_of(system, field, linear->k[axis], supply);
    if (system->solid)
        set_solid(system, field, supply);
    if (!is_elliptic(system, field)) {
        factor[FACTOR_CAPACITY] = factor_of(system, field, solve->capacity, supply);
        return;
    }
    Node *source = FORMULA(graph, "-a/b", linear->rest, linear->weight);
    Node *of_walls = wall_part(system, field);
    factor[FACTOR_SOURCE] =
        of_walls == graph->zero
            ? factor_of(system, field, source, KERNEL_FOR_CHANGES)
            : stored(system, MAKE(graph, OP_SUBTRACT, 0, stencil_of(system, source), of_walls));
}

void solves_build(System *system)
{
    Graph *graph = &system->graph;
    const Equations *deck = system->deck;
    for (int field = 0; field < deck->fields && graph->status == STATUS_OK; field++) {
        TypedSolve *solve = &system->solve[field];
        if (!system->left[field])
            continue;
        graph->mark = equation_of(system, field);
        solve->linear = linear_terms(system, system->left[field], field);
        solve->capacity = FORMULA(graph, "a/b", system->capacity[field], solve->linear.weight);
        check_form(system, field, &solve->linear);
        if (!is_elliptic(system, field) && deck->stepping != STEP_DEFAULT)
            graph_refuse(graph, equation_of(system, field),
                         "terms on the left are implicit, and bring their own integrator; remove "
                         "model.integrator, or move them to the right");
        if (graph->status == STATUS_OK)
            build_solve(system, field);
    }
}

/* ---- The order of kernels and solves ---- */

/* Gives 1 if all that a node reads is known before the level `key`, and else 0. */
/* NOLINTNEXTLINE(misc-no-recursion): no node is higher than MAX_HEIGHT */
static Node *ready(const Rule *rule, Node *node)
{
    const System *system = rule->context;
    bool is_ready = true;
    if (node->op == OP_FIELD &&
        (node->index >= system->fields || is_elliptic(system, node->index))) {
        const int level = node->index < system->fields
                              ? system->solve[node->index].level
                              : system->temporary[node->index - system->fields].level;
        is_ready = level > 0 && level < rule->key;
    }
    for (int i = 0; i < node->count && is_ready; i++)
        is_ready = graph_apply(rule, node->arg[i]) == rule->graph->one;
    return is_ready ? rule->graph->one : rule->graph->zero;
}

/* Gives this level to all that can have it, and tells whether there was any. */
static bool fill_level(System *system, int level)
{
    Graph *graph = &system->graph;
    const Rule rule = {ready, graph, level, system};
    bool any = false;
    for (Temporary *one = system->temporary; one < system->temporary + system->temporaries; one++)
        if (one->level == 0 && graph_apply(&rule, one->value) == graph->one) {
            one->level = level;
            any = true;
        }
    for (int field = 0; field < system->deck->fields; field++) {
        TypedSolve *solve = &system->solve[field];
        bool can = is_elliptic(system, field) && solve->level == 0;
        for (const Multiple *factor = solve->factor; can && factor < solve->factor + FACTORS;
             factor++)
            can = !factor->of || graph_apply(&rule, factor->of) == graph->one;
        solve->level = can ? level : solve->level;
        any |= can;
    }
    return any;
}

int solves_order(System *system)
{
    for (int i = 0; i < system->temporaries; i++)
        system->temporary[i].level = 0;
    int levels = 0;
    while (system->graph.status == STATUS_OK && fill_level(system, levels + 1))
        levels++;
    for (int field = 0; field < system->deck->fields; field++)
        if (is_elliptic(system, field) && system->solve[field].level == 0)
            graph_refuse(&system->graph, equation_of(system, field),
                         "%s cannot be solved for, since what it needs is circular. Equations "
                         "with no time derivative are solved one at a time: combine them into "
                         "one, or give one a dt and run to a steady state",
                         system->deck->field[field]);
    return levels;
}
