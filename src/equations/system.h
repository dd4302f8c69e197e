/* Private to src/equations: a system of equations on its way from text to C. */
#pragma once

#include "kernels/plan/solve.h"
#include "src/equations/graph.h"

#include <stdio.h>
#include <string.h>

enum { MAX_TEMPORARIES = 192, MAX_BOUNDS = 24, MAX_PLAN_CONSTANTS = 128 };

/* History has the total of the first few fields. A compiler takes about a minute over the limit. */
enum { MOST_TOTALS = MAX_DIAGNOSTICS - MAX_BOUNDS, MAX_OPERATIONS = 30000 };

#define EQUATIONS_SIGNATURE " * Signature of the deck: "

/* A number, or a vector with an entry for each axis. */
typedef struct Value {
    Node *of[3];
    bool is_vector;
} Value;

/* A name that stands for an expression, which is read when it is first used. */
typedef struct Definition {
    Value value;
    bool is_open;
} Definition;

typedef struct Parameter {
    const char *text; /* an expression in the deck's constants, or "initial.FIELD" */
    CurlewType type;
    unsigned depends;
} Parameter;

/* A field of the generated model that holds an inner result, or a flux through faces. */
typedef struct Temporary {
    Node *value;
    int level; /* it is computed after those of lower levels */
    int axis;  /* of the faces, or -1 */
    int field; /* whose flux it is */
} Temporary;

/* weight (a u + lap[0] L u + lap[1] L L u + ...) + rest, with L u = div(k grad u). */
typedef struct Linear {
    bool fits; /* the terms that are linear in u have that form */
    int degree;
    Node *weight, *a, *lap[CURLEW_MAX_DEGREE], *k[3], *rest;
    Node *without_highest; /* the whole, less the terms of the highest degree */
    Node *fault;           /* a part of the rest that holds u, or NULL */
    Node *mixed; /* an operator that was taken through a sum with another in it, or NULL */
} Linear;

/* A CurlewFactor: a fixed number, times a field or a parameter unless `of` is NULL. */
typedef struct Multiple {
    Node *number, *of;
} Multiple;

/* An elliptic equation, or the implicit terms of another. */
typedef struct TypedSolve {
    Linear linear;
    Node *capacity;           /* over the weight */
    Multiple factor[FACTORS]; /* all NULL where they do not apply */
    int level;                /* of an elliptic one, as for a temporary */
} TypedSolve;

typedef struct System {
    Graph graph;
    const Equations *deck;
    uint64_t signature; /* of all that has been read from the deck */
    Definition let[MAX_LETS], constant[MAX_DECK_CONSTANTS], equation[MAX_FIELDS];
    int depth; /* of terms and definitions that are being read */

    /* The deck's fields, and then the rates of those with dtt, unless they take leapfrog steps. */
    int fields, owner[MAX_FIELDS]; /* the field of the deck that each belongs to */
    bool leapfrog;
    Node *rate[MAX_FIELDS];        /* or the acceleration; without flux and damping */
    Node *damping[MAX_FIELDS];     /* the factor of -dt(u) in a leapfrog step */
    Node *own_damping[MAX_FIELDS]; /* that, without the absorbing layers */
    Node *capacity[MAX_FIELDS];    /* the factor on the left */
    Node *right[MAX_FIELDS];       /* the right side as it was typed */
    /* What is solved for, or NULL: the terms beside dt, or an elliptic equation's left - right. */
    Node *left[MAX_FIELDS];
    TypedSolve solve[MAX_FIELDS];
    Node *material[MAX_FIELDS][3]; /* the k of div(k*grad(u)) along each axis, or NULL */
    Node *start[MAX_FIELDS];       /* dt(u) before the first leapfrog step */
    Node *flux[MAX_FIELDS];        /* an OP_FLUX, or NULL */
    bool conserves;                /* some field has one */
    Node *speed[3], *positive[MAX_FIELDS];
    Node *solid; /* 1 inside, or NULL */
    Node *level_set;
    /* Where the kernels apply a condition: the field's value, or else its outward gradient. */
    Node *wall[MAX_FIELDS][FACES];

    int parameters, temporaries, bounds;
    Parameter parameter[MAX_PARAMETERS];
    Temporary temporary[MAX_TEMPORARIES];
    Node *bound[MAX_BOUNDS]; /* what the OP_LARGEST nodes are the largest of */
    bool has_magnitudes;
    bool is_output;      /* it is a formula for output, and takes no steps */
    bool is_anisotropic; /* dx, dy or dz is taken of a first derivative */
    const char *stiff_terms;
    bool switches; /* a rate or a wall changes sharply with the fields */
} System;

static inline Node *system_field(System *system, int field)
{
    return graph_leaf(&system->graph, OP_FIELD, field, ON_SPACE | ON_FIELD);
}

static inline Node *system_rate(System *system, int field)
{
    return graph_leaf(&system->graph, OP_RATE, field, ON_SPACE | ON_FIELD | ON_RATE);
}

static inline bool system_is_stretched(const System *system, int axis)
{
    return system->deck->stretched && axis == system->deck->dims - 1;
}

/* OP_WIDTH or one of the two after it, of the cell that is `by` cells along a stretched axis. */
static inline Node *system_metric(System *system, Op op, int axis, int by)
{
    Graph *graph = &system->graph;
    return graph_shift(graph, graph_leaf(graph, op, axis, ON_X << axis | ON_PARAMETER), axis, by);
}

static inline Node *system_width(System *system, int axis, int by)
{
    return system_is_stretched(system, axis) ? system_metric(system, OP_WIDTH, axis, by)
                                             : graph_leaf(&system->graph, OP_SPACING, axis, 0);
}

/* For bounds. Along a stretched axis, it is the least width of the cell and its neighbours. */
static inline Node *system_spacing(System *system, int axis)
{
    return FORMULA(&system->graph, "min(min(a, b), c)", system_width(system, axis, -1),
                   system_width(system, axis, 0), system_width(system, axis, 1));
}

static inline bool system_has_solves(const System *system, bool implicit_only)
{
    bool found = false;
    for (int field = 0; field < system->deck->count; field++)
        found |= system->left[field] && !(implicit_only && system->deck->is_elliptic[field]);
    return found;
}

/* ---- system.c ---- */

/* Reads what every expression needs: the names, the solid and the walls. Close it in any case. */
Status system_open(const Equations *deck, System **system, Error *error);
void system_close(System *const *system);

/* Reads each equation as it was typed. Output needs no more. */
void system_read_equations(System *system);

/* Reads them, and brings them to the shape of a step. */
void system_read(System *system);

/* ---- names.c: from text to nodes ---- */

struct Term;
Node *names_read(System *system, const Typed *typed);
Node *names_read_term(System *system, const Typed *typed, const struct Term *term);
void names_read_let(System *system, int let);

/* Sets a field's `capacity`, `left` and `right`. */
void names_read_equation(System *system, int field);

/* The dtt(u), or else dt(u), that a left side or with `in_sums` a term of it is a multiple of; or
 * NULL. */
const struct Term *names_find_rate(const struct Term *left, bool in_sums);

/* ---- unknowns.c ---- */

typedef struct Unknown {
    int rank; /* the higher, the surer; 0 if there is none */
    Mark mark;
    char name[2 * FIELD_NAME], rival[2 * FIELD_NAME]; /* the second is as likely, or is "" */
} Unknown;

Unknown unknowns_find(const Equations *deck, const Typed *equation, const struct Term *equals);

/* ---- operators.c: these expand what has a narrower stencil in another form ---- */

Node *operator_derivative(Graph *graph, Node *node, int axis);
Node *operator_dot(Graph *graph, Node *a, Node *b, int axis);
Node *operator_expand_powers(Graph *graph, Node *node); /* and ricker */

/* Splits a product into the part that is the same in all cells, and the part that is `varying`. */
Node *operator_uniform_factor(Graph *graph, Node *node, Node **varying);

/* ---- linear_terms.c ---- */

bool linear_holds(Graph *graph, Node *node, int field);
Linear linear_terms(System *system, Node *node, int field);

/* ---- solves.c ---- */

/* Checks each `left`, and sets its `solve`. This may add temporaries. */
void solves_build(System *system);

/* Gives levels to the elliptic solves and the finished temporaries, and returns the highest. */
int solves_order(System *system);

/* A condition that a solve of this degree cannot give the field, or NULL. */
const Wall *solves_unsuited_wall(System *system, int field, int degree);

/* ---- stiffness.c ---- */

/* The text for `stiff_terms`. It sets lighter[field] to each rate without its term. */
const char *stiffness_find(System *system, Node **lighter);

/* ---- absorbing.c ---- */

/* The rate at which the layers damp waves, from equations that have not been changed yet. */
Node *absorbing_rate(System *system);

/* ---- parameters.c ---- */

/* Makes parameters of the parts that need no field, so that the engine computes them. */
Node *parameters_extract(System *system, Node *node);
Node *parameters_known(Node *node);                        /* what it has made of a node, or NULL */
Node *parameters_add_mirrored(System *system, Node *node); /* a function of space, at the walls */
const char *parameters_text(System *system, const Node *node); /* or NULL, if it has none */
Node *parameters_add_whole(System *system, Node *node); /* one parameter, however cheap it is */
Node *parameters_add(System *system, Parameter parameter);

/* ---- stencils.c. They take nodes whose parameters have been extracted. ---- */

/* With `stores`, inner results may become temporaries. */
Node *stencils_expand(System *system, Node *node, bool stores);

/* The value on a face of the box, for the cells along that face. */
Node *stencils_on_face(System *system, Node *node, int face);

/* What a node of the deck has become in the step, or NULL. */
Node *stencils_known(Node *node);

Node *stencils_add_temporary(System *system, Temporary temporary);

/* The most by which an operator multiplies a wave, times the spacing to the operator's order. */
double stencils_gain(Op op, int order);

/* ---- conditions.c: the conditions that the engine's ghost cells do not give ---- */

/* Corrects the values that a finished stencil reads beyond the walls. `faces` is the axis of the
 * faces on which it is evaluated, or -1. */
Node *conditions_apply(System *system, Node *node, int faces);

/* Whether the cell that is `by` cells along the face's axis is next to that face. */
Node *conditions_is_beside(System *system, int face, int by);

/* What a function of this cell would be in a solid neighbour along `axis`. */
Node *conditions_solid_ghost(System *system, Node *node, int axis);

/* ---- flux.c ---- */

/* Adds the temporaries for a field's fluxes, and gives their divergence. */
Node *flux_divergence(System *system, int field);

/* ---- stability.c ---- */

/* CURLEW_ORDERS, and the coefficients of a polynomial in the Laplacian. */
enum { ORDERS = 2 * CURLEW_MAX_DEGREE + 1, POWERS = CURLEW_MAX_DEGREE + 1 };

typedef struct Stability {
    /* With solves, these take the place of `entry`. They are members of a CurlewWaves. */
    Node *by_order[MAX_FIELDS][MAX_FIELDS][ORDERS], *symbol[MAX_FIELDS][POWERS];
    Node *lighter[MAX_FIELDS];           /* entry (i, i) without the stiff terms, or NULL */
    Node *entry[MAX_FIELDS][MAX_FIELDS]; /* bounds on the Jacobian's blocks */
    Node *crossing;                      /* cells that the fastest wave crosses in unit time */
    Node *runaway;                       /* the rate at which a growth rate itself grows */
    Node *damping;                       /* where point sources may act */
    bool is_linear;                      /* with fixed coefficients, of which some limit the step */
} Stability;

void stability_analyse(System *system, Stability *stability);

/* ---- print.c ---- */

/* As an expression for a deck. */
void print_text(FILE *out, const System *system, const Node *node);

/* Writes nodes as C, each shared one as a variable. */
typedef struct Printer {
    FILE *out;
    System *system;
    bool on_host;
    int *uses;             /* by id */
    const char **variable; /* likewise, or NULL */
    int variables, operations;
    Node *let[MAX_LETS]; /* what each became, if that is known */
    int constants;       /* the entries of plan->k so far */
    Node *constant[MAX_PLAN_CONSTANTS];
} Printer;

/* Once all nodes have been made. */
Printer print_begin(FILE *out, System *system);

/* The enum of the system's parameters, and their list without its end. */
void print_parameters(FILE *out, const System *system);

/* Within the plan, after all kernels: sets the entries of plan->k. The rest is for the host too. */
void print_constants(Printer *printer);

/* Starts a function that needs these nodes, and declares the variables for them. */
void print_variables(Printer *printer, Node *const *nodes, int count);
void print_c(Printer *printer, Node *node);
const char *print_field(System *system, int field);

/* ---- solves_source.c ---- */

/* Within the plan: declares solve_FIELD for each solve, and adds the implicit ones. */
void solves_write(Printer *printer);

/* Within stable_dt: declares dt, from the bounds by order. */
void solves_write_stable_dt(Printer *printer, const Stability *stability, const char *reach);

/* ---- source.c ---- */

void source_write(FILE *out, System *system);
