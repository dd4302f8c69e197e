/* Finds the terms of an expression that are linear in one field u, and writes them as a global
 * solve takes them:
 *
 *     weight (a u + lap[0] L u + lap[1] L L u + ...) + rest,      L u = div(k grad u)
 *
 * By now lap and div are sums of one OP_DIFFUSION for each axis. So the expression is first
 * multiplied out into a sum of chains of those, each with a factor. */
#include "src/equations/system.h"

#include <stdlib.h>

/* The fourth power of a Laplacian in 3-D has 81 chains, and all lower ones have 40. */
enum { MOST_CHAINS = 121 };

typedef struct Chain {
    Node *factor, *of; /* the second is u within `degree` operators */
    int degree;
} Chain;

typedef struct Sum {
    Node *rest, *fault, *mixed; /* as in Linear */
    int count;
    Chain chain[];
} Sum;

typedef struct Splitter {
    Graph *graph;
    Node *u;
    const Sum **known; /* by id */
} Splitter;

/* NOLINTBEGIN(misc-no-recursion): no node is higher than MAX_HEIGHT */

static Node *holds(const Rule *rule, Node *node)
{
    bool found = node->op == OP_FIELD && node->index == rule->key;
    for (int i = 0; i < node->count && !found; i++)
        found =
            node->arg[i]->depends & ON_FIELD && graph_apply(rule, node->arg[i]) == rule->graph->one;
    return found ? rule->graph->one : rule->graph->zero;
}

bool linear_holds(Graph *graph, Node *node, int field)
{
    return graph_apply(&(Rule){holds, graph, field}, node) == graph->one;
}

/* ---- Multiplying out. A NULL Sum stands for a failure of the graph. ---- */

static Sum *new_sum(Graph *graph, int chains, Node *rest, Node *fault)
{
    Sum *sum = graph_allocate(graph, sizeof *sum + (size_t)chains * sizeof *sum->chain);
    if (sum)
        *sum = (Sum){rest, fault};
    return sum;
}

static void add_chain(Graph *graph, Sum *sum, Chain chain)
{
    int i = 0;
    while (i < sum->count && sum->chain[i].of != chain.of)
        i++;
    if (i < sum->count)
        chain.factor = MAKE(graph, OP_ADD, 0, sum->chain[i].factor, chain.factor);
    sum->chain[i] = chain;
    sum->count += i == sum->count;
}

static const Sum *split(const Splitter *splitter, Node *node);

/* Whether a function of one cell is linear in each of its arguments that hold u. */
static bool is_linear(const Splitter *splitter, const Node *node)
{
    bool in[2] = {false};
    for (int i = 0; i < 2 && i < node->count; i++)
        in[i] = linear_holds(splitter->graph, node->arg[i], splitter->u->index);
    return node->op == OP_MULTIPLY ? !(in[0] && in[1])
           : node->op == OP_DIVIDE ? !in[1]
           : node->op == OP_IF     ? !in[0]
                                   : node->op >= OP_ADD && node->op <= OP_NEGATE;
}

static const Sum *split_function(const Splitter *splitter, Node *node)
{
    Graph *graph = splitter->graph;
    const Sum *part[3];
    const int count = node->count;
    Node *rests[MAX_ARGUMENTS] = {0};
    int chains = 0;
    for (int i = 0; i < count; i++) {
        if (!(part[i] = split(splitter, node->arg[i])))
            return NULL;
        rests[i] = part[i]->rest;
        chains += part[i]->count;
    }
    Sum *sum = new_sum(graph, chains, graph_make(graph, node->op, 0, rests), NULL);
    for (int i = 0; sum && i < count; i++) {
        sum->fault = sum->fault ? sum->fault : part[i]->fault;
        sum->mixed = sum->mixed ? sum->mixed : part[i]->mixed;
        for (const Chain *chain = part[i]->chain; chain < part[i]->chain + part[i]->count; chain++)
            add_chain(graph, sum,
                      (Chain){FORMULA(graph, "a*b", graph_partial(graph, node, i), chain->factor),
                              chain->of, chain->degree});
    }
    return sum && sum->count > MOST_CHAINS ? new_sum(graph, 0, node, node) : sum;
}

/* Uniform factors come out of the operator. */
static const Sum *split_diffusion(const Splitter *splitter, Node *node)
{
    Graph *graph = splitter->graph;
    const Sum *inner = split(splitter, node->arg[2]);
    if (!inner)
        return NULL;
    Sum *sum =
        new_sum(graph, inner->count,
                MAKE(graph, OP_DIFFUSION, node->index, node->arg[0], node->arg[1], inner->rest),
                inner->fault);
    if (!sum)
        return NULL;
    sum->mixed = inner->mixed;
    for (const Chain *chain = inner->chain; chain < inner->chain + inner->count; chain++) {
        if (chain->factor->depends & ON_SPACE || chain->degree == CURLEW_MAX_DEGREE)
            return new_sum(graph, 0, node, node);
        if (chain->degree != inner->chain->degree ||
            (chain->degree > 0 && inner->rest->depends & ON_SPACE))
            sum->mixed = node;
        sum->chain[sum->count++] =
            (Chain){chain->factor,
                    MAKE(graph, OP_DIFFUSION, node->index, node->arg[0], node->arg[1], chain->of),
                    chain->degree + 1};
    }
    return sum;
}

static const Sum *split_anew(const Splitter *splitter, Node *node)
{
    Graph *graph = splitter->graph;
    const int field = splitter->u->index;
    if (!linear_holds(graph, node, field))
        return new_sum(graph, 0, node, NULL);
    if (node == splitter->u) {
        Sum *sum = new_sum(graph, 1, graph->zero, NULL);
        if (sum)
            add_chain(graph, sum, (Chain){graph->one, node, 0});
        return sum;
    }
    if (node->op == OP_DIFFUSION && !linear_holds(graph, node->arg[1], field))
        return split_diffusion(splitter, node);
    return is_linear(splitter, node) ? split_function(splitter, node)
                                     : new_sum(graph, 0, node, node);
}

static const Sum *split(const Splitter *splitter, Node *node)
{
    if (!splitter->known[node->id])
        splitter->known[node->id] = split_anew(splitter, node);
    return splitter->known[node->id];
}

/* NOLINTEND(misc-no-recursion) */

/* ---- Gathering ---- */

static Node *conductivity(Graph *graph, const Node *diffusion)
{
    return MAKE(graph, OP_MULTIPLY, 0, diffusion->arg[0], diffusion->arg[1]);
}

/* Whether a chain of the first degree can have this weight. What else varies in its factor must go
 * into k, so it cannot vary along the chain's axis. */
static bool takes_weight(Graph *graph, const Chain *chain, const Node *weight)
{
    Node *varying = NULL;
    operator_uniform_factor(graph, chain->factor, &varying);
    return chain->degree == 0 || varying == weight ||
           !((varying->depends | weight->depends) &
             (ON_X << chain->of->index | ON_FIELD | ON_OPERATOR));
}

/* The varying part of one factor, which all others can take; or NULL. For dx(x*dx(u))/x +
 * dy(dy(u)), as about an axis of rotation, it is 1/x. */
static Node *find_weight(Graph *graph, const Sum *sum)
{
    const Chain *end = sum->chain + sum->count;
    for (const Chain *chain = sum->chain; chain < end; chain++) {
        Node *weight = NULL;
        operator_uniform_factor(graph, chain->factor, &weight);
        bool suits = chain->degree > 0;
        for (const Chain *other = sum->chain; other < end; other++)
            suits &= takes_weight(graph, other, weight);
        if (suits)
            return weight;
    }
    return NULL;
}

/* Of the first degree. Uniform factors go into k, unless they are all the same. */
static bool gather_first(Graph *graph, const Sum *sum, Linear *linear)
{
    Node *weight = find_weight(graph, sum), *common = NULL;
    Node *scaled[3] = {graph->zero, graph->zero, graph->zero};
    bool shares = true;
    if (!weight)
        return false;
    for (const Chain *chain = sum->chain; chain < sum->chain + sum->count; chain++) {
        if (chain->degree == 0)
            continue;
        const int axis = chain->of->index;
        Node *varying = NULL, *uniform = operator_uniform_factor(graph, chain->factor, &varying);
        shares &= !common || uniform == common;
        common = uniform;
        Node *k = conductivity(graph, chain->of);
        k = varying == weight ? k : FORMULA(graph, "a*b/c", k, varying, weight);
        linear->k[axis] = MAKE(graph, OP_ADD, 0, linear->k[axis], k);
        scaled[axis] = FORMULA(graph, "a + b*c", scaled[axis], uniform, k);
    }
    linear->weight = weight;
    linear->lap[0] = shares ? common : graph->one;
    if (!shares)
        memcpy((void *)linear->k, (const void *)scaled, sizeof scaled);
    return true;
}

/* Each power of L that appears must have all of its chains, with one uniform factor. */
static bool gather_powers(Graph *graph, const Sum *sum, Linear *linear)
{
    int count[CURLEW_MAX_DEGREE] = {0};
    for (const Chain *chain = sum->chain; chain < sum->chain + sum->count; chain++) {
        for (const Node *link = chain->of; link->op == OP_DIFFUSION; link = link->arg[2]) {
            Node **k = &linear->k[link->index], *own = conductivity(graph, link);
            if (*k != graph->zero && *k != own)
                return false;
            *k = own;
        }
        const int power = chain->degree - 1;
        if (power < 0)
            continue;
        if (chain->factor->depends & ON_SPACE ||
            (count[power]++ > 0 && linear->lap[power] != chain->factor))
            return false;
        linear->lap[power] = chain->factor;
    }
    int axes = 0;
    for (int axis = 0; axis < 3; axis++)
        axes += linear->k[axis] != graph->zero;
    for (int power = 0, all = axes; power < CURLEW_MAX_DEGREE; power++, all *= axes)
        if (count[power] > 0 && count[power] != all)
            return false;
    return true;
}

static void gather(Graph *graph, const Sum *sum, Linear *linear)
{
    linear->rest = linear->without_highest = sum->rest;
    linear->fault = sum->fault;
    linear->mixed = sum->mixed;
    for (const Chain *chain = sum->chain; chain < sum->chain + sum->count; chain++) {
        linear->degree = chain->degree > linear->degree ? chain->degree : linear->degree;
        linear->a = chain->degree == 0 ? chain->factor : linear->a;
    }
    for (const Chain *chain = sum->chain; chain < sum->chain + sum->count; chain++)
        if (chain->degree < linear->degree)
            linear->without_highest =
                FORMULA(graph, "a + b*c", linear->without_highest, chain->factor, chain->of);
    if (linear->degree > 0)
        linear->fits = (linear->degree == 1 ? gather_first : gather_powers)(graph, sum, linear);
    linear->a = FORMULA(graph, "a/b", linear->a, linear->weight);
}

Linear linear_terms(System *system, Node *node, int field)
{
    Graph *graph = &system->graph;
    Node *zero = graph->zero, *u = system_field(system, field);
    Linear linear = {true, 0,   graph->one, zero, {zero, zero, zero, zero}, {zero, zero, zero},
                     node, node};
    const Sum **known = (const Sum **)allocate((size_t)graph->nodes, sizeof(Sum *), graph->error);
    if (!known)
        graph->status = STATUS_FAILED;
    const Sum *sum = known ? split(&(Splitter){graph, u, known}, node) : NULL;
    free((void *)known);
    if (sum && graph->status == STATUS_OK)
        gather(graph, sum, &linear);
    return linear;
}
