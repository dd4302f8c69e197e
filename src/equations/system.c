/* Reads a deck's equations and conditions, checks their form, and brings them to one of two shapes:
 * a first-order system, or one of second order that leapfrog steps can take. */
#include "src/equations/system.h"

#include <stdlib.h>

static Node *read_pointwise(System *system, const Typed *typed, unsigned refused, const char *rule)
{
    Node *node = names_read(system, typed);
    if (node->depends & refused)
        return graph_refuse(&system->graph, (Mark){typed}, "%s", rule);
    return node;
}

static Node *read_wall(System *system, int field, int face)
{
    static const char rule[] = "a boundary value cannot hold an operator";
    const Wall *wall = &system->deck->wall[field][face];
    Node *value = read_pointwise(system, &wall->value, ON_OPERATOR, rule);
    if (wall->kind == WALL_ROBIN)
        value = FORMULA(&system->graph, "a*(b - c)",
                        read_pointwise(system, &wall->h, ON_OPERATOR, rule), value,
                        system_field(system, field));
    if (wall->kind == WALL_DIRICHLET &&
        graph_diff(&system->graph, value, system_field(system, field)) != system->graph.zero)
        graph_refuse(&system->graph, (Mark){&wall->value},
                     "the value of %s cannot depend on %s; give its gradient, with neumann",
                     system->deck->field[field], system->deck->field[field]);
    return parameters_extract(system, value);
}

static void read_conditions(System *system)
{
    const Equations *deck = system->deck;
    Graph *graph = &system->graph;
    if (deck->solid.text) {
        Node *level = read_pointwise(system, &deck->solid, ON_FIELD | ON_OPERATOR | ON_TIME,
                                     "a solid may depend only on x, y, z and constants");
        if (level->op == OP_NUMBER && level->number > 0)
            graph_refuse(graph, (Mark){&deck->solid}, "this leaves out every cell");
        system->level_set = parameters_add_mirrored(system, level); /* so that no wall is in it */
        system->solid = FORMULA(graph, "a > 0", system->level_set);
        if (deck->order > 2)
            graph_refuse(graph, (Mark){&deck->solid}, "a solid needs model.order 2");
    }
    for (int field = 0; field < deck->fields; field++)
        for (int face = 0; face < FACES; face++)
            if (face == FACE_SOLID ? system->solid != NULL : deck->wall[field][face].in_kernel)
                system->wall[field][face] = read_wall(system, field, face);
}

Status system_open(const Equations *deck, System **system, Error *error)
{
    if (!(*system = allocate(1, sizeof **system, error)))
        return STATUS_FAILED;
    (*system)->deck = deck;
    (*system)->fields = deck->fields;
    for (int field = 0; field < deck->fields; field++)
        (*system)->owner[field] = field;
    TRY(graph_open(&(*system)->graph, error));
    read_conditions(*system);
    return (*system)->graph.status;
}

void system_close(System *const *system)
{
    if (*system)
        graph_close(&(*system)->graph);
    free(*system);
}

/* Gives 1 if a node is a + b v, where a and b do not hold v, the context; and else 0. */
/* NOLINTNEXTLINE(misc-no-recursion): no node is higher than MAX_HEIGHT */
static Node *affine(const Rule *rule, Node *node)
{
    Graph *graph = rule->graph;
    Node *variable = rule->context;
    bool holds = true;
    int varying = 0;
    for (int i = 0; i < node->count; i++) {
        if (graph_replace(graph, node->arg[i], variable, graph->zero) == node->arg[i])
            continue;
        holds &= graph_apply(rule, node->arg[i]) == graph->one &&
                 ((node->op >= OP_ADD && node->op <= OP_NEGATE) || node->op == OP_IF) &&
                 !(node->op == OP_DIVIDE && i == 1) && !(node->op == OP_IF && i == 0) &&
                 !(node->op == OP_MULTIPLY && varying > 0);
        varying++;
    }
    return holds ? graph->one : graph->zero;
}

static bool is_affine(Graph *graph, Node *node, Node *variable)
{
    return graph_apply(&(Rule){affine, graph, variable->id, variable}, node) == graph->one;
}

/* ---- Materials ---- */

/* Notes the materials through which the field `key` diffuses. */
/* NOLINTNEXTLINE(misc-no-recursion): no node is higher than MAX_HEIGHT */
static Node *note_materials(const Rule *rule, Node *node)
{
    System *system = rule->context;
    if (node->op == OP_DIFFUSION && node->arg[0] != rule->graph->one &&
        node->arg[2] == system_field(system, (int)rule->key))
        system->material[rule->key][node->index] = node->arg[0];
    for (int i = 0; i < node->count && node->depends & ON_OPERATOR; i++)
        graph_apply(rule, node->arg[i]);
    return node;
}

/* Where central differences advance a field, they must stay plain to keep totals and energy. */
void system_read_equations(System *system)
{
    for (int field = 0; field < system->deck->count; field++) {
        names_read_equation(system, field);
        Node *whole = system->equation[field].value.of[0];
        if (system->graph.status != STATUS_OK)
            return;
        if (system->deck->is_elliptic[field])
            whole = system->left[field];
        if (system->deck->is_elliptic[field] || !(whole->depends & ON_CENTRAL))
            graph_apply(&(Rule){note_materials, &system->graph, field, system}, whole);
    }
}

/* ---- Conservation laws ---- */

static void take_out_flux(System *system, int field)
{
    Graph *graph = &system->graph;
    Node *rate = system->rate[field], *flux = graph_origin(rate, ON_FLUX);
    if (!(rate->depends & ON_FLUX))
        return;
    system->rate[field] = graph_replace(graph, rate, flux, graph->zero);
    if (!node_is_number(graph_diff(graph, rate, flux), -1) ||
        system->rate[field]->depends & ON_FLUX || system->deck->is_second_order[field] ||
        !is_affine(graph, rate, flux))
        graph_refuse(graph, flux->mark,
                     "a conservation law has the form dt(q) = -flux(...) + S, "
                     "with one flux, a minus sign and no factor");
    system->flux[field] = flux;
    system->conserves = true;
}

/* A single law has the speed |dF/dq|. */
static void read_speeds(System *system)
{
    static const char rule[] = "this is a function of the fields in one cell, with no operator";
    const Equations *deck = system->deck;
    Graph *graph = &system->graph;
    int laws = 0, last = 0;
    for (int field = 0; field < deck->fields; field++)
        if (system->flux[field]) {
            laws++;
            last = field;
        }
    if (laws == 0 && deck->speeds + deck->positives > 0)
        graph_refuse(graph, (Mark){deck->speeds ? deck->wave_speed : deck->positive},
                     "this is for equations with a flux, and there is none");
    if (laws > 1 && deck->speeds == 0)
        graph_refuse(graph, system->flux[last]->mark,
                     "a system of conservation laws needs model.wave_speed: the speed of the "
                     "fastest wave along each axis, such as abs(u) + c");
    for (int axis = 0; laws > 0 && axis < deck->dims; axis++)
        system->speed[axis] = FORMULA(
            graph, "abs(a)",
            deck->speeds
                ? read_pointwise(system, &deck->wave_speed[axis], ON_OPERATOR, rule)
                : graph_diff(graph, system->flux[last]->arg[axis], system_field(system, last)));
    for (int i = 0; i < deck->positives; i++)
        system->positive[i] = read_pointwise(system, &deck->positive[i], ON_OPERATOR, rule);
}

/* The usual ghost, 2 V - u, need not be a state that can exist. So an inflow has V itself. */
static void hold_inflows(System *system)
{
    const Equations *deck = system->deck;
    for (int field = 0; deck->positives > 0 && field < deck->fields; field++)
        for (int face = 0; system->flux[field] && face < 2 * deck->dims; face++)
            if (deck->wall[field][face].is_inflow && !system->wall[field][face])
                system->wall[field][face] = system_field(system, field);
}

/* ---- Second order in time ---- */

static Node *initial_value(System *system, int field, const char *ending)
{
    const char *text =
        graph_text(&system->graph, INITIAL_PREFIX "%s%s", system->deck->field[field], ending);
    return parameters_add(system, (Parameter){text, CURLEW_FIELD, ON_SPACE});
}

/* Leapfrog takes equations that are linear in their own dt(u), with a factor that needs no field.
 */
static bool suits_leapfrog(System *system)
{
    Graph *graph = &system->graph;
    bool suits = system->deck->stepping == STEP_DEFAULT;
    for (int field = 0; field < system->fields; field++) {
        Node *rate = system_rate(system, field), *whole = system->rate[field];
        Node *damping = FORMULA(graph, "-a", graph_diff(graph, whole, rate));
        system->own_damping[field] = damping;
        suits &= system->deck->is_second_order[field] && is_affine(graph, whole, rate) &&
                 !(damping->depends & ON_FIELD) &&
                 !(graph_replace(graph, whole, rate, graph->zero)->depends & ON_RATE);
    }
    return suits;
}

static void add_rate_fields(System *system)
{
    const Equations *deck = system->deck;
    Graph *graph = &system->graph;
    for (int field = 0; field < deck->fields; field++) {
        if (!deck->is_second_order[field])
            continue;
        if (system->fields == MAX_FIELDS) {
            graph_refuse(graph, (Mark){&deck->equation[field]},
                         "there may be %d fields, and each dtt equation here takes two",
                         MAX_FIELDS);
            return;
        }
        system->owner[system->fields] = field;
        system->rate[system->fields] = system->rate[field];
        system->rate[field] = system_field(system, system->fields++);
    }
    for (int added = deck->fields; added < system->fields; added++)
        for (int field = 0; field < system->fields; field++) {
            Node *from = system_rate(system, system->owner[added]),
                 *to = system_field(system, added);
            system->rate[field] = graph_replace(graph, system->rate[field], from, to);
            if (system->left[field])
                system->left[field] = graph_replace(graph, system->left[field], from, to);
        }
}

static void add_layers(System *system)
{
    const Equations *deck = system->deck;
    Graph *graph = &system->graph;
    Node *sigma = absorbing_rate(system);
    for (int field = 0; field < deck->fields; field++) {
        Node *rate = system_rate(system, field), *own = system->rate[field];
        if (system->leapfrog) {
            system->damping[field] = parameters_extract(
                system, FORMULA(graph, "a + 2*b", system->own_damping[field], sigma));
            own = graph_replace(graph, own, rate, graph->zero);
            system->start[field] = initial_value(system, field, "_t");
        } else if (deck->is_second_order[field]) {
            own = FORMULA(graph, "a - (2*b)*c", own, sigma, rate);
        } else if (sigma != graph->zero && !deck->is_elliptic[field]) {
            own =
                FORMULA(graph, "a - b*(c - d)", own, sigma, system_field(system, field),
                        deck->has_initial[field] ? initial_value(system, field, "") : graph->zero);
        }
        system->rate[field] = parameters_extract(system, own);
    }
}

/* A term on the left that holds no field, as in h*(T - 300), counts as one on the right. */
static Node *explicit_rate(System *system, int field)
{
    Graph *graph = &system->graph;
    Node **left = &system->left[field], *rest = graph->zero;
    if (*left && !system->deck->is_elliptic[field]) {
        rest = linear_terms(system, *left, field).rest;
        *left = (*left)->depends & ON_FIELD ? *left : NULL;
    }
    return FORMULA(graph, "(a - b)/c", system->right[field], rest, system->capacity[field]);
}

void system_read(System *system)
{
    const Equations *deck = system->deck;
    system_read_equations(system);
    for (int field = 0; field < deck->fields; field++)
        system->rate[field] = explicit_rate(system, field);
    for (int let = 0; let < deck->lets; let++)
        names_read_let(system, let);
    for (int field = 0; field < deck->fields; field++)
        take_out_flux(system, field);
    for (int field = 0; field < deck->fields; field++) {
        system->switches |= system->rate[field]->depends & ON_SWITCH ||
                            (system->left[field] && system->left[field]->depends & ON_SWITCH);
        for (int face = 0; face < FACES; face++)
            system->switches |=
                system->wall[field][face] && system->wall[field][face]->depends & ON_SWITCH;
    }
    read_speeds(system);
    hold_inflows(system);
    system->leapfrog = suits_leapfrog(system);
    add_layers(system);
    if (!system->leapfrog)
        add_rate_fields(system);
    for (int i = 0; i < deck->fields; i++)
        system->flux[i] = parameters_extract(system, system->flux[i]);
    for (int axis = 0; axis < deck->dims; axis++)
        system->speed[axis] = parameters_extract(system, system->speed[axis]);
    for (int i = 0; i < deck->positives; i++)
        system->positive[i] = parameters_extract(system, system->positive[i]);
}
