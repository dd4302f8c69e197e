/* Expressions as a graph in which equal terms are one node, so that nothing is computed twice and
 * a chain of `let` names cannot grow exponentially.
 *
 * The first failure stays in the graph. After it every function returns the node 0 at once, so a
 * caller need only look at `status` when it has finished. */
#pragma once

#include "src/equations/equations.h"

enum { MAX_NODES = 200000, MAX_HEIGHT = 4096, MAX_ARGUMENTS = 5 };

/* clang-format off */
typedef enum Op {
    /* Leaves. `index` is a constant of the deck, a field, a parameter, an axis or a diagnostic. */
    OP_NUMBER, OP_CONSTANT, OP_TIME, OP_PLACE, OP_FIELD,
    OP_RATE,      /* dt(u), of a field that has a dtt equation */
    OP_PARAMETER, /* of the generated model */
    OP_SPACING, OP_CELLS, OP_STEP,
    OP_WIDTH, OP_INVERSE_WIDTH, OP_INVERSE_DISTANCE, /* along a stretched axis, as in point.h */
    OP_CELL,      /* the index of the cell */
    OP_LARGEST,   /* over the grid, at the last check */
    OP_MAGNITUDE, /* of a parameter, until the next check */

    /* Operators along the axis `index`. */
    OP_DERIVATIVE,  /* (u) */
    OP_DIFFUSION,   /* (m, k, u): d(m k du), where m is a material and k depends on the fields */
    OP_DOT,         /* (a, b): da db */
    OP_ADVECTION,   /* (u, v): v du */
    OP_NEAR,        /* (a): the largest within the stencil */
    OP_CONDUCTANCE, /* (m): the largest on the faces within the stencil */
    OP_FLUX,        /* (Fx, Fy, Fz), along all axes */

    /* Functions of one cell. */
    OP_ADD, OP_SUBTRACT, OP_MULTIPLY, OP_DIVIDE, OP_NEGATE,
    OP_LESS, OP_AT_MOST, OP_GREATER, OP_AT_LEAST, OP_EQUAL, OP_UNEQUAL,
    OP_IF, OP_MIN, OP_MAX, OP_ABS, OP_POWER, OP_SIN, OP_COS, OP_TANH, OP_RICKER, OP_NOISE, OP_GAUSS,
    OP_WENO, OP_SLOPE, OP_SQRT, OP_HYPOT,
    OP_OTHERS /* the rest have no name here */
} Op;
/* clang-format on */

typedef struct Function {
    const char *name;
    int arguments;
    const char *partial[3]; /* the derivatives, as formulas in a, b and c; NULL for 0 */
    int precedence;         /* of an infix operator */
} Function;

/* What a node depends on, after the ON_ bits of scope.h. */
enum {
    ON_FIELD = 1 << 4,
    ON_OPERATOR = 1 << 5,
    ON_DX = 1 << 6, /* and the next two: a first derivative along that axis */
    ON_FLUX = 1 << 9,
    ON_RATE = 1 << 10,
    ON_STEP = 1 << 11,
    ON_CHECK = 1 << 12,    /* OP_LARGEST or OP_MAGNITUDE */
    ON_COSTLY = 1 << 13,   /* more than a few arithmetic instructions */
    ON_SWITCH = 1 << 16,   /* a function of the fields that can change sharply */
    ON_CENTRAL = 1 << 15,  /* an OP_DERIVATIVE of a field */
    ON_PARAMETER = 1 << 14 /* so it has no text that a deck could hold */
};

/* Where something was typed. */
typedef struct Mark {
    const Typed *typed;
    int at, length;
} Mark;

typedef struct Node {
    Op op;
    int index, at[3]; /* a leaf is read `at` cells away */
    struct Node *arg[MAX_ARGUMENTS];
    double number;

    unsigned depends;
    int id, count, height, reach;
    int length; /* an upper bound on its text */
    Mark mark;
    struct Node *same_hash;
    struct Memo *memo;
} Node;

typedef struct Graph {
    Status status;
    Error *error;
    Mark mark; /* of what is being worked on */
    Node *zero, *one;
    int nodes;
    int64_t work;
    struct Block *blocks;
    Node *bucket[1 << 14];
} Graph;

/* `graph` starts as zeros. It owns all that graph_allocate and graph_text give. */
Status graph_open(Graph *graph, Error *error);
void graph_close(Graph *graph);
void *graph_allocate(Graph *graph, size_t bytes); /* zeros, or NULL */
const char *graph_text(Graph *graph, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Fails, and shows the place of `mark`. */
Node *graph_refuse(Graph *graph, Mark mark, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* NULL past the last. */
const Function *graph_function(Op op);

/* ---- Making nodes, which are simplified on the way ---- */

Node *graph_number(Graph *graph, double number);
Node *graph_leaf(Graph *graph, Op op, int index, unsigned depends);
Node *graph_make(Graph *graph, Op op, int index, Node *const *args);
#define MAKE(graph, op, index, ...)                                                                \
    graph_make((graph), (op), (index), (Node *[MAX_ARGUMENTS]){__VA_ARGS__})

/* A function or an infix operator by its name in any letter case. NULL if there is none that takes
 * so many arguments. */
Node *graph_call(Graph *graph, const char *name, Node *const *args, int count);

/* An expression in a, b, c and so on, which stand for the arguments. */
Node *graph_formula(Graph *graph, const char *formula, Node *const *args);
#define FORMULA(graph, formula, ...) graph_formula((graph), (formula), (Node *[]){__VA_ARGS__})

static inline bool node_is_number(const Node *node, double number)
{
    return node->op == OP_NUMBER && node->number == number;
}

static inline bool node_is_operator(const Node *node)
{
    return node->op >= OP_DERIVATIVE && node->op <= OP_FLUX;
}

static inline bool node_is_comparison(const Node *node)
{
    return node->op >= OP_LESS && node->op <= OP_UNEQUAL;
}

/* Whether it is the same in all cells and steps. */
static inline bool node_is_fixed(const Node *node)
{
    return !(node->depends & (ON_SPACE | ON_TIME | ON_STEP | ON_CHECK));
}

/* ---- Rewriting. A rule is asked once about each node, for each `key`. ---- */

typedef struct Rule {
    Node *(*apply)(const struct Rule *rule, Node *node);
    Graph *graph;
    intptr_t key;
    void *context;
} Rule;

Node *graph_apply(const Rule *rule, Node *node);

/* What the rule has made of a node, or NULL if it has not been asked. `node` may be NULL. */
Node *graph_recall(const Rule *rule, const Node *node);

/* The same operation, with the rule applied to its arguments. */
Node *graph_rebuild(const Rule *rule, Node *node);

/* The value `by` cells along an axis. */
Node *graph_shift(Graph *graph, Node *node, int axis, int by);

/* Puts `to` for `from`, which depends on a field. */
Node *graph_replace(Graph *graph, Node *node, Node *from, Node *to);

/* The derivative by one argument of a function; and by `variable`, with operators held fixed. */
Node *graph_partial(Graph *graph, Node *node, int argument);
Node *graph_diff(Graph *graph, Node *node, Node *variable);

/* A node within it that has one of the bits of `depends`, although its arguments have none. */
Node *graph_origin(Node *node, unsigned depends);
