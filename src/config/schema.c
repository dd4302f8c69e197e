/* The deck's sections and keys, with their defaults, limits and descriptions. */
#include "src/config/schema.h"

#include "io/base/text.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#define AT(member) offsetof(Config, member)
#define POSITIVE .max = HUGE_VAL, .above = true

/* clang-format off */
static const Key model_keys[] = {
    {"name", KEY_TEXT, 0, NULL, "the model to run; `curlew models` lists them", .required = true,
     .alternative = "file"},
    {"file", KEY_TEXT, 0, NULL, "a model of your own, whose code Curlew will run", .resumable = true,
     .takes = "the path of a C file, or of a shared object (.so)"},
    {"code", KEY_TEXT, 0, NULL,
     "the source in `file`, or that written for `equations`, as a resolved deck records it; if present, it is compiled instead of the file",
     .resumable = true, .takes = "C source"},
    {"precision", KEY_CHOICE, 0, NULL,
     "of the fields and their arithmetic; by default double, but single for diffusion, burgers, gray_scott, curl_inversion and flow",
     .choices = "single|double"},
    {"subnormals", KEY_CHOICE, 0, NULL,
     "flush stores 0 for results below 1e-31, or 1e-100 in double, which can be much faster; by default flush, but keep for those five models",
     .choices = "keep|flush"},
    {"equations", KEY_TEXT, 0, NULL, "for `equations`: one for each field",
     .takes = "a list of equations, such as dt(u) = lap(u)"},
    {"let", KEY_TEXT, 0, NULL, "for `equations`: names for parts of them",
     .takes = "names with expressions, as {u: m/rho}"},
    {"order", KEY_CHOICE, 0, NULL, "for `equations`: of the differences in space; by default 2",
     .choices = "2|4|6|8"},
    {"integrator", KEY_CHOICE, 0, NULL,
     "for `equations`: by default leapfrog where all are dtt, and else rk3", .choices = "euler|rk3|rk4"},
    {"wave_speed", KEY_TEXT, 0, NULL, "for `equations` with flux: the speed of the fastest wave",
     .takes = "an expression for each axis"},
    {"positive", KEY_TEXT, 0, NULL, "for `equations` with flux: what must stay above 0",
     .takes = "a list of fields or `let` names"},
    {"viscosity", KEY_NUMBER, 0, NULL, "for `navier_stokes`, which needs it: the kinematic viscosity", 0, HUGE_VAL},
    {"scalars", KEY_TEXT, 0, NULL,
     "for `navier_stokes`: up to 48 fields that the flow carries. Each has a `diffusivity`, and may have a `source` and `bounded: true`",
     .takes = "names with keys, as {T: {diffusivity: 0.01}}"},
    {"force", KEY_TEXT, 0, NULL, "for `navier_stokes`: the force on a unit of mass",
     .takes = "an expression in the fields, x, y, z and t for each axis"},
    {"bulk_velocity", KEY_TEXT, 0, NULL,
     "for `navier_stokes`: the mean velocity along a periodic axis, which a uniform pressure gradient holds",
     .takes = "a number, an expression in t or null for each axis"},
    {"subgrid", KEY_CHOICE, 0, NULL, "for `navier_stokes`: the eddy viscosity of a large-eddy run; by default none",
     .choices = "none|vreman"},
    {"solid", KEY_TEXT, 0, NULL, "for `equations` and `navier_stokes`: a body, where this is above 0",
     .takes = "an expression in x, y, z and constants"},
    {"solver", KEY_CHOICE, 0, NULL,
     "for a model with global solves: by default auto, which is direct wherever that applies",
     .choices = "auto|direct|petsc"},
    {"solver_tolerance", KEY_NUMBER, 0, NULL,
     "the relative error that PETSc may leave; by default 1e-8, or 1e-6 in single precision", 1e-14, 0.1},
    {"petsc_options", KEY_TEXT, 0, NULL, "options for PETSc's KSP, as on its command line"},
    {NULL}};

static const Key grid_keys[] = {
    {"cells", KEY_LONG, 0, NULL, "cells along x, y and z", 1, INT_MAX, .required = true,
     .form = FORM_CELLS, .takes = "1 to 3 whole numbers, as [512, 256] or 512x256"},
    {"lower", KEY_NUMBER, 0, "0", "coordinates of the low faces",
     .form = FORM_LOWER, .takes = "a number for each axis, or one for all"},
    {"upper", KEY_NUMBER, 0, "1", "coordinates of the high faces",
     .form = FORM_UPPER, .takes = "a number for each axis, or one for all"},
    {"stretch", KEY_TEXT, 0, NULL,
     "uneven cells along the last axis: their edges follow a rising map of s, which goes from 0 to 1, scaled to lower and upper",
     .form = FORM_STRETCH, .takes = "that axis with an expression in s, as {y: tanh(2*(2*s - 1))}"},
    {NULL}};

/* After `all`, in the order of Setup's boundary[][axis][side]. */
#define FACE(name, help) {name, KEY_TEXT, 0, NULL, help, .takes = "a condition, or one for each field"}
static const Key boundary_keys[] = {
    FACE("all", "every face that is not named; default neumann, or no_slip for flow and navier_stokes"),
    FACE("x_low", "the face at the lowest x"), FACE("x_high", "the face at the highest x"),
    FACE("y_low", "the face at the lowest y"), FACE("y_high", "the face at the highest y"),
    FACE("z_low", "the face at the lowest z"), FACE("z_high", "the face at the highest z"),
    FACE("solid", "the edge of model.solid, for equations and for the scalars of navier_stokes; default neumann, whatever `all` is"),
    {NULL}};

static const Key no_keys[] = {{NULL}};

static const Key source_keys[] = {
    {"field", KEY_TEXT, 0, NULL, "the field to whose equation it is added", .required = true,
     .takes = "the name of a field"},
    {"at", KEY_NUMBER, 0, NULL, "its position", .required = true, .takes = "a number for each axis"},
    {"signal", KEY_TEXT, 0, NULL, "its strength", .required = true,
     .takes = "a number or an expression in t"},
    {NULL}};

static const Key time_keys[] = {
    {"end", KEY_NUMBER, AT(time.end), NULL, "simulated time at which the run ends, exactly",
     0, HUGE_VAL, .required = true, .alternative = "steps", .resumable = true},
    {"steps", KEY_LONG, AT(time.steps), NULL, "step at which the run ends, counted from step 0",
     0, HUGE_VAL, .required = true, .alternative = "end", .resumable = true},
    {"dt", KEY_NUMBER, AT(time.dt), "auto", "time step; auto is the model's stable step, shortened where accuracy needs it",
     POSITIVE, .word = "auto"},
    {"tolerance", KEY_NUMBER, AT(time.tolerance), NULL,
     "relative error allowed in one automatic step; by default 1e-6 with rk3 and rk4, 2e-5 with euler, 1e-4 with implicit terms and up to 5e-5 with leapfrog, or the grid's own error if that is larger",
     1e-12, 0.1},
    {"max_dt", KEY_NUMBER, AT(time.max_dt), NULL, "upper bound on the automatic step", POSITIVE},
    {"check_every", KEY_LONG, AT(time.check_every), "auto",
     "steps between checks of the fields, at which an automatic time step is also chosen; auto lets the model decide",
     1, HUGE_VAL, .word = "auto"},
    {"limit", KEY_NUMBER, AT(time.limit), "auto",
     "magnitude at which a field counts as unstable; auto is 1e6 times the largest of 1, the initial magnitude, and what walls and sources bring",
     POSITIVE, .word = "auto", .resumable = true},
    {"wall_minutes", KEY_NUMBER, AT(time.wall_minutes), "none",
     "wall-clock budget, after which the run writes a checkpoint and exits with status 75",
     POSITIVE, .word = "none", .resumable = true},
    {NULL}};

static const Key output_keys[] = {
    {"dir", KEY_TEXT, 0, NULL,
     "output folder, relative to the working folder; default out/NAME for a deck NAME.yaml",
     .form = FORM_DIR, .takes = "a path"},
    {"every", KEY_LONG, AT(output.every), NULL,
     "steps between snapshots; by default, and with 0, only the first and last are written",
     0, HUGE_VAL, .alternative = "interval"},
    {"interval", KEY_NUMBER, AT(output.interval), NULL, "simulated time between snapshots",
     0, HUGE_VAL, .alternative = "every"},
    {"history_every", KEY_LONG, AT(output.history_every), "100", "steps between rows of history.csv",
     1, HUGE_VAL},
    {"derived", KEY_TEXT, AT(output.derived), NULL, "up to 32 more fields for snapshots and probes",
     .form = FORM_FORMULAS, .takes = "names with expressions, as {speed: \"hypot(u, v)\"}"},
    {"history", KEY_TEXT, AT(output.history), NULL,
     "up to 32 more columns of history.csv: the integral, mean, minimum or maximum of an expression, over the grid or over a face",
     .form = FORM_FORMULAS, .takes = "names with reductions, as {Nu: \"mean(-dx(u), x_low)\"}"},
    {"fields", KEY_TEXT, 0, "all", "fields and derived fields to write to snapshots",
     .form = FORM_FIELDS, .takes = "a list of names, or all"},
    {"coarsen", KEY_INT, AT(output.coarsen), "1", "snapshots keep every n-th cell along each axis",
     1, 1e6},
    {"probes", KEY_NUMBER, 0, NULL, "up to 16 points whose values go into history.csv",
     .form = FORM_PROBES, .takes = "names with coordinates, as {centre: [0.5, 0.5]}"},
    {"receivers", KEY_NUMBER, 0, NULL,
     "up to 16 sets of points whose values go into receivers.h5. Each has `from`, `to` and `count`, or `points`; and may have `fields` and `every`",
     .form = FORM_RECEIVERS, .takes = "names with sets, as {line: {from: [0, 0], to: [1, 0], count: 50}}"},
    {"averages", KEY_TEXT, 0, NULL,
     "averages of up to 32 expressions over time, for averages.h5. It has `of`; and may have the time `start` (0), the steps `every` between samples (1), and axes to average `over`",
     .form = FORM_AVERAGES, .takes = "keys, as {start: 10, every: 5, over: [x, y], of: {U: u, uw: u*w}}"},
    {"spectra", KEY_TEXT, 0, NULL,
     "the energy spectrum of up to 32 expressions together, over the periodic axes, for spectra.h5. It has `of`; and may have `interval` or `every`, which are by default those of the snapshots",
     .form = FORM_SPECTRA, .takes = "keys, as {of: [u, v, w], interval: 1}"},
    {NULL}};

static const Key checkpoint_keys[] = {
    {"every", KEY_LONG, AT(checkpoint.every), NULL, "steps between checkpoints",
     1, HUGE_VAL, .alternative = "minutes"},
    {"minutes", KEY_NUMBER, AT(checkpoint.minutes), "30", "wall-clock minutes between checkpoints",
     POSITIVE, .alternative = "every"},
    {NULL}};

static const Key parallel_keys[] = {
    {"threads", KEY_INT, AT(parallel.threads), "1", "threads in each worker", 1, 1024},
    {"standby", KEY_INT, AT(parallel.standby), "0",
     "spare ranks that take over from failed ones; with one or more, a coordinator rank is added too", 0, 4096},
    {"recovery", KEY_CHOICE, AT(parallel.recovery), "auto",
     "how a job with standbys survives a lost process: in place, which needs ULFM and rules out UCX, or by a relaunch from memory",
     .choices = "auto|in_place|relaunch"},
    {"audit", KEY_NUMBER, AT(parallel.audit), "0",
     "the share of the work that is done twice and compared, to find silent corruption", 0, 1},
    {"device", KEY_CHOICE, AT(parallel.device), "auto",
     "where the kernels run; auto takes GPUs if every worker has one", .choices = "auto|cpu|cuda"},
    {"hang_timeout", KEY_NUMBER, AT(parallel.hang_timeout), "10",
     "seconds without a heartbeat after which a rank counts as hung", 0, 1e6, .above = true},
    {"host_timeout", KEY_NUMBER, AT(parallel.host_timeout), "5",
     "seconds of silence after which a host counts as lost", 0, 1e6, .above = true},
    {"stall_timeout", KEY_NUMBER, AT(parallel.stall_timeout), "auto",
     "seconds without progress after which the job is relaunched; auto is 30 times hang_timeout",
     0, 1e8, .above = true, .word = "auto"},
    {"relaunches", KEY_INT, AT(parallel.relaunches), "3",
     "how many times `curlew run -n` relaunches a lost job; a lost host does not count", 0, 1000},
    {"kernels", KEY_CHOICE, AT(parallel.kernels), "auto",
     "instruction set of the kernels; all give the same bits",
     .choices = "plain|avx2|avx512|neon", .word = "auto", .word_value = -1},
    {"shards", KEY_INT, 0, "auto", "shards along each axis; their product is the number of workers",
     1, 1e6, .form = FORM_SHARDS, .takes = "a whole number for each axis, or auto"},
    {"halo_depth", KEY_INT, AT(parallel.halo_depth), "auto", "depth of the halo in cells; a deeper halo is exchanged less often",
     1, 128, .word = "auto"},
    {"commit_seconds", KEY_NUMBER, AT(parallel.commit_seconds), "auto",
     "seconds between commits; a recovery repeats at most this much work",
     POSITIVE, .word = "auto"},
    {"message_delay", KEY_NUMBER, AT(parallel.message_delay), "0",
     "seconds added to each halo message, to simulate a slower network", 0, 60},
    {NULL}};

static const Key drill_keys[] = {
    {"fault", KEY_CHOICE, offsetof(Drill, fault), NULL, "the fault to inject",
     .choices = "kill|hang|flip|nan|slow|stall|host", .required = true},
    {"step", KEY_LONG, offsetof(Drill, step), NULL, "the fault is injected at or after this step",
     0, HUGE_VAL, .required = true},
    {"rank", KEY_INT, offsetof(Drill, rank), "0", "the rank in which it is injected", 0, 1e6},
    {"phase", KEY_CHOICE, offsetof(Drill, phase), "step", "what the rank is doing at the time",
     .choices = "step|halo|solve|mirror|commit|snapshot|checkpoint|recovery|trial|audit"},
    {"target", KEY_CHOICE, offsetof(Drill, target), "planes",
     "what flip and nan damage: the working field arrays (planes), the committed cells, the mirror copy or a halo message",
     .choices = "planes|cells|mirror|halo"},
    {"bit", KEY_INT, offsetof(Drill, bit), "auto",
     "the bit that flip inverts, counted from the lowest, in a value chosen at random", 0, 63,
     .word = "auto", .word_value = -1},
    {"sums", KEY_FLAG, offsetof(Drill, sums), NULL,
     "flip and nan damage the running sums of output.averages in `target`, and not its fields"},
    {"times", KEY_INT, offsetof(Drill, times), "1", "how many times it is injected, if that step is repeated",
     1, 1e6},
    {"launch", KEY_INT, offsetof(Drill, launch), "0",
     "the launch in which it is injected; 0 is the first, and -1 is every one", -1, 1000},
    {"seconds", KEY_NUMBER, offsetof(Drill, seconds), NULL, "the delay; required by slow",
     0, 1e6},
    {NULL}};

const Section schema[SECTIONS] = {
    {"constants", "Names for every expression of the deck. Each takes a number, an expression, a file or a time table.",
     "{L: 2, k: {file: k.npy}, T_wall: {table: wall.csv, column: T}}", no_keys},
    {"model", "The model and its parameters.", "{name: burgers}", model_keys},
    {"grid", "A box of cells, with values at the cell centres.", "{cells: [256, 256]}", grid_keys},
    {"boundary", "Conditions on the faces of the grid.", "{all: periodic}", boundary_keys},
    {"initial", "The fields at step 0, by the model's field names. Each takes an expression or a file.",
     "{u: sin(pi*x)}", no_keys},
    {"sources", "A list of up to 1024 point sources. Each adds its signal times a delta function to a field's equation.",
     "[{field: u, at: [0.5, 0.5], signal: sin(t)}]", source_keys},
    {"time", "When the run ends, and how it steps.", "{end: 1}", time_keys},
    {"output", "What is written, and where.", "{dir: out/trial}", output_keys, true},
    {"checkpoint", "How often a checkpoint is written. One is also written at the end.",
     "{minutes: 10}", checkpoint_keys, true},
    {"parallel", "How the job uses the machine.", "{standby: 1}", parallel_keys, true},
    {"drills", "A list of up to 32 faults to inject, to test recovery.",
     "[{fault: kill, step: 100, rank: 1}]", drill_keys, true}};
/* clang-format on */

Key schema_parameter(const CurlewParameter *parameter)
{
    Key key = {parameter->name, KEY_NUMBER,    0, parameter->fallback, parameter->help,
               parameter->min,  parameter->max};
    switch (parameter->type) {
    case CURLEW_NUMBER:
        key.word = parameter->choices;
        key.word_value = HUGE_VAL;
        break;
    case CURLEW_FLAG:
        key.type = KEY_FLAG;
        break;
    case CURLEW_CHOICE:
        key.type = KEY_CHOICE;
        key.choices = parameter->choices;
        break;
    case CURLEW_SIGNAL:
        key.takes = "a number or an expression in t";
        break;
    case CURLEW_FIELD:
    case CURLEW_COEFFICIENT:
        key.takes = "a number, an expression or a file";
        break;
    case CURLEW_TEXT:
        key.type = KEY_TEXT;
        break;
    }
    return key;
}

static void describe_number(const Key *key, char text[TAKES_TEXT])
{
    const char *noun = key->type == KEY_NUMBER ? "a number" : "a whole number";
    char min[NUMBER_TEXT], max[NUMBER_TEXT];
    text_number(key->min, min);
    text_number(key->max, max);
    if (key->min == 0 && key->max == 0)
        snprintf(text, TAKES_TEXT, "%s", noun);
    else if (isinf(key->max))
        snprintf(text, TAKES_TEXT, key->above ? "%s above %s" : "%s, %s or more", noun, min);
    else
        snprintf(text, TAKES_TEXT, key->above ? "%s above %s, up to %s" : "%s from %s to %s", noun,
                 min, max);
}

static void describe_choices(const char *choices, char text[TAKES_TEXT])
{
    int used = 0;
    for (const char *rest = choices; *rest && used < TAKES_TEXT;) {
        const int length = (int)strcspn(rest, "|");
        const char *separator = rest == choices ? "" : rest[length] ? ", " : " or ";
        used +=
            snprintf(text + used, (size_t)(TAKES_TEXT - used), "%s%.*s", separator, length, rest);
        rest += length + (rest[length] != '\0');
    }
}

const char *schema_takes(const Key *key, char text[TAKES_TEXT])
{
    *text = '\0';
    if (key->takes)
        snprintf(text, TAKES_TEXT, "%s", key->takes);
    else if (key->type == KEY_FLAG)
        snprintf(text, TAKES_TEXT, "true or false");
    else if (key->type == KEY_TEXT)
        snprintf(text, TAKES_TEXT, "text");
    else if (key->type == KEY_CHOICE)
        describe_choices(key->choices, text);
    else
        describe_number(key, text);
    if (key->word)
        snprintf(text + strlen(text), TAKES_TEXT - strlen(text), ", or %s", key->word);
    return text;
}

const Key *schema_model_key(const char *name)
{
    const Key *key = schema[SECTION_MODEL].keys;
    while (strcmp(key->name, name) != 0)
        key++;
    return key;
}
