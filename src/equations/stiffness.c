/* Finds the terms on the right that could be moved to the left, for a run to suggest if they hold
 * its step back. In each equation that is the highest derivative of its own field. */
#include "src/equations/system.h"

/* A longer factor is not shown. */
enum { LONGEST_FACTOR = 60 };

/* Takes the signs out of a product. */
/* NOLINTNEXTLINE(misc-no-recursion): no node is higher than MAX_HEIGHT */
static Node *unsigned_of(const Rule *rule, Node *node)
{
    if (node->op == OP_NUMBER)
        return graph_number(rule->graph, fabs(node->number));
    if (node->op == OP_NEGATE)
        return graph_apply(rule, node->arg[0]);
    return node->op == OP_MULTIPLY || node->op == OP_DIVIDE ? graph_rebuild(rule, node) : node;
}

/* As "2*kappa*", or "" for 1. A constant that is an expression gets its name back. */
static const char *factor_text(System *system, Node *factor)
{
    Graph *graph = &system->graph;
    const Scope *constants = system->deck->constants;
    factor = graph_apply(&(Rule){unsigned_of, graph}, factor);
    if (factor == graph->one)
        return "";
    for (int i = constants->count - 1; i >= 0; i--)
        if (system->constant[i].value.of[0])
            factor = graph_replace(graph, factor, system->constant[i].value.of[0],
                                   graph_leaf(graph, OP_CONSTANT, i, ON_SPACE));
    const char *spaced = parameters_text(system, factor);
    if (!spaced || strlen(spaced) > LONGEST_FACTOR)
        return "(...)*";
    const bool is_sum = factor->op == OP_ADD || factor->op == OP_SUBTRACT;
    char text[LONGEST_FACTOR + 1] = "", *end = text;
    for (const char *c = spaced; *c; c++)
        if (*c != ' ' || !(strchr("*/", c[1]) || strchr("*/", c[-1])))
            *end++ = *c;
    return graph_text(graph, is_sum || node_is_comparison(factor) ? "(%s)*" : "%s*", text);
}

static const char *term_text(System *system, const Linear *linear, int field)
{
    Graph *graph = &system->graph;
    const char *text = system->deck->field[field];
    for (int axis = 1; axis < system->deck->dims; axis++)
        if (linear->k[axis] != linear->k[0])
            return graph_text(graph, "the highest derivatives of %s", text);
    for (int power = 0; power < linear->degree; power++)
        text = linear->k[0] == graph->one
                   ? graph_text(graph, "lap(%s)", text)
                   : graph_text(graph, "div(%sgrad(%s))", factor_text(system, linear->k[0]), text);
    Node *factor = FORMULA(graph, "a*b", linear->weight, linear->lap[linear->degree - 1]);
    return graph_text(graph, "%s%s", factor_text(system, factor), text);
}

/* A term from within a sum under an operator means the same alone only between closed walls. */
static bool can_move(System *system, const Linear *linear, int field)
{
    if (linear->degree == 0 || !linear->fits)
        return false;
    unsigned depends = linear->weight->depends | linear->lap[linear->degree - 1]->depends |
                       system->capacity[field]->depends;
    for (int axis = 0; axis < 3; axis++)
        depends |= linear->k[axis]->depends;
    bool can = !(depends & (ON_FIELD | ON_OPERATOR));
    for (int face = 0; linear->mixed && face < FACES; face++) {
        const Wall *wall = &system->deck->wall[field][face];
        can &= !wall->value.text || strcmp(wall->value.text, "0") == 0;
    }
    return can && !solves_unsuited_wall(system, field, linear->degree);
}

const char *stiffness_find(System *system, Node **lighter)
{
    Graph *graph = &system->graph;
    const Equations *deck = system->deck;
    const char *advice = NULL;
    /* Advice must not take a deck past a limit. */
    for (int field = 0; field < deck->fields && graph->nodes < MAX_NODES / 4; field++) {
        if (deck->is_second_order[field])
            continue;
        const Linear linear = linear_terms(system, system->right[field], field);
        if (!can_move(system, &linear, field))
            continue;
        lighter[field] = linear_terms(system, system->rate[field], field).without_highest;
        const char *term = term_text(system, &linear, field);
        advice = advice ? graph_text(graph, "%s and %s", advice, term)
                        : graph_text(graph, "%s: the time step is held back by %s",
                                     deck->equation[field].where, term);
    }
    return advice;
}
