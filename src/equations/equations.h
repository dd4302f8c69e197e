/* Equations as they are typed in a deck. They become the C source of a model of interface 2:
 *
 *     text -> graph with operators -> checked system -> stencils -> kernels -> C
 *
 * Constants stay run-time values, so the source does not change with them. */
#pragma once

#include "io/expr/scope.h"
#include "kernels/plan/model.h"

enum { MAX_LETS = 256, FIELD_NAME = 25, FACE_SOLID = 6, FACES };

/* An expression of the deck. `text` is NULL if it was not given. */
typedef struct Typed {
    const char *name; /* of a `let` */
    const char *text;
    const char *where; /* for messages: "deck.yaml:7: model.let.f" */
} Typed;

typedef enum WallKind { WALL_NEUMANN, WALL_DIRICHLET, WALL_PERIODIC, WALL_ROBIN } WallKind;

/* One field's condition on a face of the box, or on the solid. */
typedef struct Wall {
    WallKind kind;
    Typed value, h; /* a value that is not given is 0 */
    /* The model's kernels supply the values, since they use fields or `let` names. The engine then
     * fills the ghosts as for {dirichlet: 0} if that is the kind, and else as for {neumann: 0}. */
    bool in_kernel;
    bool is_inflow; /* it is dirichlet, with a value other than 0 */
} Wall;

typedef enum Stepping { STEP_DEFAULT, STEP_EULER, STEP_RK3, STEP_RK4 } Stepping;

/* All that a deck says about its equations. */
typedef struct Equations {
    const Scope *constants;
    int dims, order;
    bool stretched; /* the last axis is */
    Stepping stepping;
    int count, lets, speeds, positives;
    Typed equation[MAX_FIELDS], let[MAX_LETS], wave_speed[3], positive[MAX_FIELDS], solid;
    Wall wall[MAX_FIELDS][FACES]; /* [field][2 axis + side] */
    Typed absorbing[FACE_SOLID];  /* the width of a layer */
    /* The fields: of any model, or as equations_declare finds them. */
    int fields;
    const char *field[MAX_FIELDS];
    char field_name[MAX_FIELDS][FIELD_NAME];
    bool is_second_order[MAX_FIELDS]; /* its equation has dtt */
    bool is_elliptic[MAX_FIELDS];     /* its equation has no time derivative */
    bool has_initial[MAX_FIELDS];     /* other than 0 */
    int rate_field[MAX_FIELDS];       /* its u_t, once the model is known to have one; or 0 */
    bool has_sources;
    double corner[2][3];     /* grid.lower and grid.upper */
    const char *stiff_terms; /* as equations_write gives them */
} Equations;

/* Sets the fields, one for each equation. It needs only those, `let` and constants. */
Status equations_declare(Equations *deck, Error *error);

/* For a model that has fields but no equations in its deck: adds one, if its name is fit. */
Status equations_add_field(Equations *deck, Typed named, Error *error);

static inline int equations_count_elliptic(const Equations *deck)
{
    int count = 0;
    for (int field = 0; field < deck->count; field++)
        count += deck->is_elliptic[field];
    return count;
}

static inline bool equations_are_steady(const Equations *deck)
{
    return deck->count > 0 && equations_count_elliptic(deck) == deck->count;
}

/* Gives the model's source; free it even after a failure. Its fields are those declared. Unless it
 * takes leapfrog steps, they are followed by u_t for each u that has a dtt equation.
 * `stiff_terms`, also to be freed, is NULL or a sentence that names the terms which could be made
 * implicit. They are those that CurlewState can ask to have left out. */
Status equations_write(const Equations *deck, char **source, char **stiff_terms, Error *error);

/* Whether two sources were written from the same deck, though perhaps by different releases. */
bool equations_match(const char *source, const char *other);

/* A parameter whose default is this and a name takes its value from that entry of `initial`. */
#define INITIAL_PREFIX "initial."
