/* Fills field arrays from expressions and files: the initial fields, and the inputs that stages
 * read. Each worker reads its own part, with the margin that a filter needs. Workers communicate
 * only for a filter that needs sums over the whole grid. */
#pragma once

#include "kernels/backend.h"
#include "mpi/comm/team.h"
#include "src/config/config.h"
#include "src/engine/signals.h"
#include "src/engine/wall_tables.h"
#include "src/tools/filter/filter.h"

typedef struct Input {
    Field *field;
    bool loaded;
    double time; /* of what is loaded */
    int64_t frame;
    double magnitude;
} Input;

/* A filter's warning about an input, in a form that ranks can exchange. */
typedef struct InputWarning {
    FilterWarning filter;
    int slot;
    bool is_parameter; /* or else an initial field */
} InputWarning;

typedef struct Inputs {
    const Config *config;
    Backend *backend; /* NULL to read and check the values without keeping them */
    Box box;
    Team *team;      /* NULL if `box` is the grid */
    bool collective; /* whether inputs_load is; all workers then fail together */
    Input of[MAX_SLOTS];
    Slots changing;   /* those that must be loaded again as the run goes on */
    int64_t rejected; /* by gates; the caller collects this */
    double *read;     /* a piece as it is read */
    void *buffer;     /* and in the model's precision */
    FilterBlock block;
    InputWarning warning;   /* the first on this shard */
    FieldWarnings warnings; /* about the files that have been opened; the same on every worker */
    Signals signals;
    WallTables tables;
} Inputs;

/* For the cells of `box`. `team` and `backend` may be NULL, as above. Refuses a file that has fewer
 * frames than time.steps. It must not move. Close it even after a failure. */
Status inputs_open(Inputs *inputs, const Config *config, Box box, Team *team, Backend *backend,
                   Error *error);
void inputs_close(Inputs *inputs);

/* Loads those of `slots` that are inputs and do not hold this time or frame already. */
Status inputs_load(Inputs *inputs, Slots slots, double time, int64_t frame, Error *error);

/* The inputs that a step loads whole, before each stage that reads them. */
static inline Slots inputs_reloaded(const Inputs *inputs)
{
    return inputs->changing & ~inputs->signals.uniform;
}

/* Evaluates the signals and the boundary values for a state. Sets `failure`, unless it is set. */
void inputs_set_time(Inputs *inputs, double time, Error *failure);

/* The arrays have been overwritten, so inputs that change must be loaded again. */
void inputs_forget(Inputs *inputs);

/* Collective. Sets the largest magnitude of each field as well. With `open_only`, checks without
 * reading. */
Status inputs_load_initial(Inputs *inputs, bool open_only, double magnitude[MAX_FIELDS],
                           Error *error);

/* The inputs that are not part of the state. */
Slots inputs_coefficients(const Plan *plan);

/* Sets the largest magnitudes of those and of the signals, and raises that of each field to that of
 * its varying values on the walls. */
void inputs_magnitudes(const Inputs *inputs, double magnitude[MAGNITUDES]);

const FieldSpec *inputs_warned_of(const Config *config, InputWarning warning);

/* The first of `slots` that comes from a file of several frames, or NULL. A coefficient of that
 * kind gets this warning if the time step is automatic. */
const FieldSpec *inputs_frames(const Inputs *inputs, Slots slots);
#define INPUTS_FRAMES_WARNING "each step takes one frame of this file, however long the step is"

/* Warning number `index` of those to give before a run starts: the deck's, then those of its input
 * `files`, then the model's. NULL after the last. */
const char *startup_warning(const Config *config, const FieldWarnings *files, int index);

/* Describes a cell for a message: "cell [3, 7] (x = 0.35, y = 0.75)". */
enum { CELL_TEXT = 200 };
const char *cell_text(const Grid *grid, const int64_t cell[3], char text[CELL_TEXT]);
