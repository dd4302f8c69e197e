/* One shard on one back end, stepped without MPI. Along one axis it may be its own neighbour. */
#pragma once

#include "kernels/backend.h"
#include "kernels/builtin_models.h"
#include "kernels/grid/ghosts.h"

typedef struct Setting {
    const char *parameter;
    double number; /* NAN for a field that varies */
} Setting;

typedef struct Case {
    const char *name, *model;
    Setting setting[10];
    /* For a model of the tests: its declaration, and what it was built for. */
    const void *declaration;
    int dims;
    bool varies; /* its walls follow tables, and its second parameter is a signal */
} Case;

/* Between them they use every scheme of every model. The list ends at a case with no name. */
extern const Case cases[];

typedef enum Route { NO_HALOS, WITHIN, BY_HOST, BY_NCCL } Route;

/* It must not move once created. */
typedef struct Rig {
    Model model;
    Setup setup;
    Plan plan;
    FieldArrays arrays;
    Tiler tiler;
    Backend backend;
    Shard shard;
    Route route;
    int axis;
    size_t half; /* of the halo buffer, in bytes */
    const char *stray;
    VaryingWalls walls;
    Conditions conditions[MAX_FIELDS];
    SignalValues signals[3];
} Rig;

typedef struct Shape {
    int dims;
    int64_t cells[3];
    Route route;
    int axis; /* of the halos */
    bool flushes;
    bool whole; /* its cells are whole PinnCell32, if the model has those */
    bool plain; /* the CPU uses no vector instructions */
} Shape;

/* Whether the case can run in that precision and number of dimensions. */
bool case_has(const Case *test, Precision precision, int dims);

/* The field arrays are filled with noise, the same on each back end. `place` is the GPU's, or -1
 * for the CPU. STATUS_STOPPED means that the route needs NCCL and there is none. Destroy it in any
 * case. */
Status rig_create(Rig *rig, const Case *test, Precision precision, Shape shape, int place,
                  Error *error);
void rig_destroy(Rig *rig);

/* Runs `count` stages from `list`, `most` at a time, and leaves out the solves. */
void rig_run(Rig *rig, const Stages *list, int64_t count, int64_t most);

/* As the engine does before it measures or shows the fields. */
void rig_refresh_halos(Rig *rig);

/* In [0, 1), made from integers so that it is the same everywhere. */
double rig_noise(uint32_t *seed);

/* The parts of the check. Each prints what it finds. */
Status compare_all(const char *only, Error *error);
Status time_all(int64_t cells, const char *rows, Error *error);
Status exchange_between_gpus(int gpus, Error *error);

/* solve.c: checks a solve against its equations. `walls` has a bit for each axis that is to have
 * them, and `values` are two arrays of the shard's size. */
Status check_solve(Rig *rig, int walls, void *const values[2], Error *error);
