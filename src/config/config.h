/* A Config: a deck that has been checked, with its defaults filled in. Nothing here needs MPI. */
#pragma once

#include "io/import/field.h"
#include "kernels/plan/plan.h"
#include "kernels/stencil/sampling.h"
#include "src/equations/fluid.h"

enum { MAX_OVERRIDES = 256, MAX_PROBES = 16, MAX_DRILLS = 32, MAX_WARNINGS = 16 };
enum { MAX_SOURCES = 1024 };

enum { MAX_CONSTANT_FILES = 32 };

/* A constant that is a field from a file, or a time table. `field.spec` has the path of either. */
typedef struct ConstantFile {
    const char *name;
    FieldConstant field;
    TimeTable table;
} ConstantFile;

typedef struct Probe {
    const char *name;
    double at[3];
} Probe;

/* The entries of output.history or output.derived, which have a program each; or those of
 * output.averages or output.spectra, which share one. */
enum { MAX_FORMULAS = 32 };

typedef struct Formulas {
    int count, programs;
    Typed at[MAX_FORMULAS];
    /* A hash of each text but for its spaces, and of the derived fields and constants that it uses.
     */
    uint64_t meaning[MAX_FORMULAS];
    struct Program *program[MAX_FORMULAS];
    int reach;                 /* the largest of their programs' */
    Slots reads, reads_nearby; /* the second need a halo of this depth: */
    int halo_depth;
} Formulas;

/* When snapshots or spectra are due. At most one of the two is above 0. */
typedef struct Cadence {
    int64_t every;
    double interval;
} Cadence;

typedef struct Averages {
    Formulas of;
    double start;
    int64_t every;
    AxisSet over;
} Averages;

/* Shell n has the wave numbers that are nearest to n * width. */
typedef struct Spectra {
    Formulas of;
    Cadence cadence;
    AxisSet axes;
    int64_t shells;
    double width;
} Spectra;

typedef enum DrillFault {
    DRILL_KILL,  /* SIGKILL */
    DRILL_HANG,  /* spin for ever without beating */
    DRILL_FLIP,  /* flip a bit of `target` */
    DRILL_NAN,   /* put a NaN in `target` */
    DRILL_SLOW,  /* sleep for `seconds` while busy, as in a slow write */
    DRILL_STALL, /* wait for ever while beating, as in a deadlock */
    DRILL_HOST   /* lose the rank's whole host, as in a power cut */
} DrillFault;

typedef enum DrillPhase {
    PHASE_STEP,
    PHASE_HALO,
    PHASE_SOLVE,
    PHASE_MIRROR,
    PHASE_COMMIT,
    PHASE_SNAPSHOT,
    PHASE_CHECKPOINT,
    PHASE_RECOVERY,
    PHASE_TRIAL,
    PHASE_AUDIT
} DrillPhase;

typedef enum DrillTarget { TARGET_ARRAYS, TARGET_CELLS, TARGET_MIRROR, TARGET_HALO } DrillTarget;

/* A fault that `rank` injects into itself when it passes `phase` at or after `step`. */
typedef struct Drill {
    DrillFault fault;
    DrillPhase phase;
    DrillTarget target;
    int64_t step;
    int rank;
    int bit;    /* that a flip inverts; -1: auto */
    int sums;   /* the damage goes to the sums of the averages in `target` */
    int times;  /* how often, if that step is repeated; default 1 */
    int launch; /* in which launch: 0 (default) is the first, -1 is every one */
    double seconds;
} Drill;

typedef enum Recovery { RECOVERY_AUTO, RECOVERY_IN_PLACE, RECOVERY_RELAUNCH } Recovery;

typedef enum Device { DEVICE_AUTO, DEVICE_CPU, DEVICE_CUDA } Device;

/* The points at which an expression is evaluated: the centres of some cells of a grid, which may
 * be one from grid_on_faces or grid_on_plane. */
typedef struct Places {
    Grid grid;
    Box box;
} Places;

/* An expression in t, which the automatic step must follow and a steady state must wait for. */
typedef struct Watched {
    const char *expression, *where;
    Places places;
    int magnitude; /* the one of the MAGNITUDES that grows with it, or -1 */
    bool centred;  /* steps integrate it to second order, even if they are Euler's otherwise */
} Watched;

/* The strength of a point source, as an expression in t. */
typedef struct SourceSignal {
    const char *expression, *where;
} SourceSignal;

/* Members are named as the deck's keys. Where 0 has a meaning, it stands for "not given". */
typedef struct Config {
    const char *path;       /* of the deck, for messages */
    const char *text;       /* the resolved deck as YAML; loading it gives the same Config */
    const Scope *constants; /* never NULL */
    const Model *model;     /* points at `loaded` */
    Model loaded;
    const char *code;    /* the source of a model that is not built in, or NULL */
    bool typed;          /* the deck declares the model's fields, and its source is written */
    Equations equations; /* its walls are set for every model */
    bool is_fluid;       /* that model is navier_stokes, and not `equations` */
    Fluid fluid;
    Setup setup;
    double upper[3]; /* grid.upper as given, which the spacing does not give back exactly */
    /* By field, bit 2 axis + side: the engine evaluates that condition from `equations.wall`. It is
     * robin or its value varies, and `setup` has the value 0, with neumann for robin. */
    unsigned varying_faces[MAX_FIELDS];
    int watches;
    Watched *watched;
    Plan plan;
    int constant_files;
    ConstantFile constant_file[MAX_CONSTANT_FILES];
    FieldSpec initial[MAX_FIELDS];   /* by field */
    FieldSpec input[MAX_PARAMETERS]; /* by parameter, for each CURLEW_FIELD that is set */
    struct {
        int count;
        Site site[MAX_SOURCES];
        SourceSignal signal[MAX_SOURCES];
    } sources;
    struct {
        int64_t steps;       /* -1 if the run goes to `end` */
        double end;          /* -1 if the run takes `steps` */
        double dt;           /* 0: auto */
        double tolerance;    /* 0: the default, which goes by the integrator */
        double max_dt;       /* 0: none */
        int64_t check_every; /* steps between verifications and automatic time steps */
        double limit;        /* 0: 1e6 times the larger of 1 and the initial magnitude */
        double wall_minutes; /* 0: no budget */
    } time;
    struct {
        const char *dir;
        int64_t every;         /* 0: none */
        double interval;       /* 0: none */
        int64_t history_every; /* default 100 */
        Slots fields;          /* member n: write field n, of config_field_count; default all */
        int coarsen;           /* snapshots keep every n-th cell along each axis; default 1 */
        int probes;
        Probe probe[MAX_PROBES];
        Formulas history, derived;
        Receivers receivers;
        Averages averages;
        Spectra spectra;
    } output;
    struct {
        int64_t every;  /* 0: by the clock */
        double minutes; /* 0 if `every` is given */
    } checkpoint;
    struct {
        int threads, standby;
        Device device;
        Recovery recovery;
        double audit;
        double hang_timeout, host_timeout;
        double stall_timeout;  /* default 30 hang_timeouts */
        int relaunches;        /* default 3 */
        int kernels;           /* a CurlewIsa; -1: auto */
        int shards[3];         /* along each axis; all 0: auto */
        int halo_depth;        /* 0: auto */
        double commit_seconds; /* 0: auto */
        double message_delay;  /* seconds added to each halo message, for experiments */
    } parallel;
    int drills;
    Drill drill[MAX_DRILLS];
    int warnings; /* about what is valid but may be a mistake; each starts with its place */
    const char *warning[MAX_WARNINGS];
    struct Deck *resolved;  /* `text` as a tree; it owns the strings */
    struct UserModel *user; /* owns `model` and `code` if the model is not built in */
} Config;

/* `overrides` are KEY=VALUE words. */
Status config_load(const char *path, int override_count, char *const *overrides, Config **config,
                   Error *error);
/* The same for a deck in memory. `path` names it in messages, and gives the folder of its input
 * files and the default output.dir. Neither function opens an input file other than a time table,
 * but both compile and load model.file. */
Status config_parse(const char *path, const char *text, int override_count, char *const *overrides,
                    Config **config, Error *error);
void config_free(Config *config); /* accepts NULL */
#define AUTO_CONFIG AUTO(config_free_variable)
void config_free_variable(Config *const *config);

/* The centres of all cells; and the points of face 2 axis + side at which a field meets it, each
 * with the index of the cell next to it. */
Places config_cells(const Config *config);
Places config_face(const Config *config, int face, AxisSet staggered);

/* Output numbers the fields in a row: the model's own, its derived ones, and output.derived. */
static inline int config_first_formula(const Config *config)
{
    return config->model->field_count + config->model->derived_count;
}

static inline int config_field_count(const Config *config)
{
    return config_first_formula(config) + config->output.derived.count;
}

/* Whether it is a steady problem that takes no steps. */
static inline bool config_is_solved_once(const Config *config)
{
    return equations_are_steady(&config->equations) && config->time.steps == 0;
}

/* The relative error that an iterative solve may leave: model.solver_tolerance, or its default. */
double config_solver_tolerance(const Config *config);

const char *config_field_name(const Config *config, int field);

/* Of a mode of output.spectra along one axis, in widths of a shell; 0 if it is not periodic. */
double config_wave_number_squared(const Config *config, int axis, int64_t mode);

/* From the sum of those. A mode that lies between two shells goes to the outer, despite rounding.
 */
static inline double config_shell_of(double squared)
{
    return floor(sqrt(squared) + 0.5 + 1e-9);
}

/* Probes show the model's own fields of reals, and output.derived. */
bool config_is_probed(const Config *config, int field);

/* Drops the standbys, parallel.shards and the drills, so that one worker can run the deck alone. */
void config_make_serial(Config *config);

/* Whether a run of `config` may go on from a checkpoint that holds the resolved deck `stored`. A
 * refusal names the key and both values. A resume may change only the end (with time.limit and
 * time.wall_minutes), output, checkpoint, parallel and drill keys. A restart need only keep
 * model.name, grid.cells and the meaning of the cell words; `*changed` tells whether it alters
 * anything that a resume may not. The model in `stored` is never compiled or loaded. */
Status config_check_resume(const Config *config, const char *stored, Error *error);
Status config_check_restart(const Config *config, const char *stored, bool *changed, Error *error);

/* Refuses unless the averages in such a checkpoint are those that `config` asks for, of the same
 * problem. Their `every` may differ. */
Status config_check_averages(const Config *config, const char *stored, Error *error);

/* Calls `notify` for each key that a restart changes and a resume could not, with both values. */
typedef void ChangeListener(void *context, const char *text);
void config_list_changes(const Config *config, const char *stored, ChangeListener *notify,
                         void *context);

/* Whether a run of `config` from its start would give the results of the deck `stored` again. For
 * those of a `finished` run, it must also have the same output and go at least as far. */
Status config_check_repeat(const Config *config, const char *stored, bool finished, Error *error);
