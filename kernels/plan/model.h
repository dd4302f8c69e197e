/* A model as the engine sees it, whichever interface it was written against, and what a deck has
 * chosen for it. */
#pragma once

#include "kernels/base/box.h"
#include "kernels/base/error.h"

#include <curlew/binary.h>
#include <curlew/cell.h>

enum { MAX_PARAMETERS = 64, MAX_FIELDS = 64, MAX_DIAGNOSTICS = 32, MAX_DERIVED = 16 };

/* Sets of axes, with x as bit 0. */
typedef unsigned AxisSet;

typedef struct ModelField {
    const char *name;
    const char *initial; /* the default expression; NULL if a deck may not set this field */
    const char *help;
    CurlewWord word;      /* of PinnCell32; without those, it only marks an integer field */
    AxisSet staggered;    /* along these, its values lie on the cells' high faces */
    const char *capacity; /* as in CurlewField2 */
} ModelField;

/* A column of history.csv, or (with `reduction` unused) a derived field of the snapshots. */
typedef struct Quantity {
    const char *name;
    const char *help;
    CurlewReduction reduction;
    int port;    /* of the measure */
    bool hidden; /* a diagnostic that no output shows */
} Quantity;

/* Each list also ends with an entry that has no name. */
typedef struct Model {
    const char *name;
    const char *help;
    int interface, min_dims, max_dims;
    bool wide; /* double precision */
    /* A model of interface 1, or a built-in one of release 0.1. Its defaults are single precision
     * and subnormals kept, and its time step needs no diagnostics. */
    bool classic;
    bool pinn_cells; /* it is classic and single, so that its state is one PinnCell32 a cell */
    bool walls;      /* faces take free_slip and no_slip, not neumann and dirichlet */
    bool stretches;  /* it takes grid.stretch */
    const CurlewParameter *parameters;
    int parameter_count, field_count, diagnostic_count, derived_count;
    ModelField fields[MAX_FIELDS + 1];
    Quantity diagnostics[MAX_DIAGNOSTICS + 1], derived[MAX_DERIVED + 1];
    const char *vector[3];
    const void *declaration; /* the CurlewModel or CurlewModel2 */
} Model;

typedef enum SolveMethod { SOLVE_AUTO, SOLVE_DIRECT, SOLVE_PETSC } SolveMethod;

typedef struct Setup {
    Grid grid;
    CurlewBoundary boundary[MAX_FIELDS][3][2]; /* [field][axis][low, high] */
    CurlewValue value[MAX_PARAMETERS];         /* in the order of declaration */
    bool flushes;                              /* model.subnormals is flush */
    /* model.solver, model.solver_tolerance and model.petsc_options; 0 if they are not given */
    SolveMethod solver;
    double solver_tolerance;
    const char *petsc_options;
    bool without_stiff_terms; /* for CurlewState */
} Setup;

/* What the stable step may depend on, as one array: the largest magnitude of each field, then that
 * of each parameter, and then the value of each diagnostic. */
enum {
    MAGNITUDE_OF_PARAMETER = MAX_FIELDS,
    MAGNITUDE_OF_DIAGNOSTIC = MAGNITUDE_OF_PARAMETER + MAX_PARAMETERS,
    MAGNITUDES = MAGNITUDE_OF_DIAGNOSTIC + MAX_DIAGNOSTICS
};

/* The position of a parameter or a field, or -1. */
int model_parameter(const Model *model, const char *name);
int model_field(const Model *model, const char *name);

/* Refuses a count that is above its limit, and names both. */
Status model_check_limit(const char *what, int count, int most, Error *error);

static inline bool field_is_integer(const ModelField *field)
{
    return curlew_word_is_integer(field->word);
}

static inline bool axis_is_periodic(const Setup *setup, int axis)
{
    return setup->boundary[0][axis][0].kind == CURLEW_PERIODIC;
}

/* A channel is periodic along one axis and has walls across the other. */
static inline bool is_channel(const Setup *setup)
{
    return axis_is_periodic(setup, 0) != axis_is_periodic(setup, 1);
}
