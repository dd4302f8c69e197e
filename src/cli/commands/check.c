/* curlew check: validates a deck and shows what a run of it would do. The results are printed as
 * YAML comments under the resolved deck, so that the whole output is itself a deck. */
#include "src/cli/commands/command.h"

#include "io/base/file.h"
#include "kernels/backend.h"
#include "kernels/base/cpu.h"
#include "src/cli/arguments.h"
#include "src/engine/memory.h"
#include "src/engine/preview.h"
#include "src/tools/calibrate/problem.h"

#include <math.h>
#include <stdio.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* More files than this in a folder strain a shared file system, and any viewer. */
static const double MANY_SNAPSHOTS = 1e4;

/* An estimate of what a run would write to its folder. */
typedef struct Usage {
    double steps; /* NaN while the time step is unknown; output that depends on it is not counted */
    double snapshots; /* at least */
    double bytes;
} Usage;

static Usage estimate_usage(const Config *config, const Preview *preview)
{
    enum { HEADER_BYTES = 37000, ROW_BYTES = 100, CHECKPOINTS_AT_ONCE = 3 };
    const double given = config->time.dt > 0 ? config->time.dt : preview->dt;
    const double dt = given > 0 && isfinite(given) ? given : NAN;
    const bool counted = config->time.steps >= 0;
    Usage usage = {counted ? (double)config->time.steps : ceil(config->time.end / dt)};
    double periods = 0;
    if (config->output.interval > 0)
        periods = (counted ? usage.steps * dt : config->time.end) / config->output.interval;
    else if (config->output.every > 0)
        periods = usage.steps / (double)config->output.every;
    usage.snapshots = 1 + fmax(1, ceil(periods * (1 - 1e-12)));

    const Grid *grid = &config->setup.grid;
    const double cells = (double)box_count(grid_box(grid));
    const double size = (double)plan_real_bytes(&config->plan);
    double coarse_cells = 1;
    for (int axis = 0; axis < grid->dims; axis++)
        coarse_cells *= ceil((double)grid->cells[axis] / config->output.coarsen);
    const double snapshot = HEADER_BYTES + size * coarse_cells * slots_count(config->output.fields);
    const double final = HEADER_BYTES + size * cells * config_field_count(config);
    const double rows = fmax(1, usage.steps / (double)config->output.history_every);
    const double sums = (double)shard_sums_bytes(&(Shard){grid_box(grid), &config->plan.cells});
    const double checkpoint = HEADER_BYTES + cells * cells_record_bytes(&config->plan.cells) + sums;
    usage.bytes = usage.snapshots * snapshot + final + sums + rows * ROW_BYTES +
                  CHECKPOINTS_AT_ONCE * checkpoint;
    return usage;
}

/* The free space of the file system where `dir` is or would be made. */
static double free_bytes(const char *dir)
{
    Path path = path_of("%s", dir);
    for (int up = 0; up < PATH_MAX && !file_exists(path.text); up++)
        path = file_folder(path.text);
    struct statvfs disk;
    return statvfs(path.text, &disk) == 0 ? (double)disk.f_bavail * (double)disk.f_frsize
                                          : INFINITY;
}

static Path size_text(double bytes)
{
    const int unit = (bytes >= 999.5e6) + (bytes >= 999.5e9);
    return path_of("%.3g %cB", bytes / pow(1000, 2 + unit), "MGT"[unit]);
}

static void print_sizes(const int64_t size[3], int dims)
{
    for (int axis = 0; axis < dims && axis < 3; axis++)
        printf("%s%lld", axis ? " x " : "", (long long)size[axis]);
}

static void print_gpus(const Config *config)
{
    if (config->parallel.device == DEVICE_CPU)
        return;
    Error why;
    const int gpus = backend_count_gpus(&why);
    if (config->setup.grid.edges)
        puts("# GPUs:        none: a stretched grid runs on the CPU");
    else if (gpus > 0)
        printf("# GPUs:        %d on this machine\n", gpus);
    else
        printf("# GPUs:        none: %s\n", why.message);
}

static void print_layout(const Config *config, int workers, const Preview *preview)
{
    const int dims = config->setup.grid.dims;
    printf("# workers:     %d, as ", workers);
    print_sizes((int64_t[]){preview->parts[0], preview->parts[1], preview->parts[2]}, dims);
    printf(" shard%s of at most ", workers > 1 ? "s" : "");
    print_sizes(preview->largest_shard, dims);
    printf(" cells\n# halo depth:  %d\n", preview->halo_depth);
    printf("# kernels:     %s\n", cpu_isa_name(preview->isa));
    print_gpus(config);
    printf("# memory:      %s for the largest worker\n", size_text(preview->worker_bytes).text);
}

static void print_solve(int workers, LinearCost cost)
{
    if (cost.transposes == 0)
        return;
    printf("# solve:       direct, with %d transposes; a worker sends at most %d messages, %s in "
           "all\n",
           cost.transposes, cost.messages, size_text(cost.sent).text);
    if (cost.idle_workers == 0)
        printf("#              all %d workers have work in every phase\n", workers);
    else
        printf("#              %d of the %d workers have no work in at least one phase\n",
               cost.idle_workers, workers);
}

static void print_time_step(const Config *config, const Preview *preview)
{
    const double dt = config->time.dt, stable = preview->stable_dt;
    if (dt == 0 && (stable == 0 || isinf(stable)))
        puts("# time step:   automatic; known once the run has started");
    else if (dt == 0)
        printf("# time step:   %.6g at first (automatic); a run may cut it for accuracy\n",
               preview->dt);
    else if (stable == 0)
        printf("# time step:   %.6g (the stable step is known once the run has started)\n", dt);
    else
        printf("# time step:   %.6g (the stable step is %.6g at first)\n", dt, stable);
}

static void print_projection(const Preview *preview, double steps)
{
    printf("# projection:  %.2g s a step", preview->step_seconds);
    if (!isnan(steps)) {
        const double seconds = steps * preview->step_seconds;
        const bool hours = seconds >= 7200;
        printf(", %.3g %s for %.9g step%s", hours ? seconds / 3600 : seconds, hours ? "h" : "s",
               steps, steps == 1 ? "" : "s");
    }
    if (preview->solves.iterates)
        printf(", without the iterative solves");
    puts(" (from a cost model, not measured)");
}

static void print_warnings(const Config *config, const Preview *preview)
{
    const char *text;
    for (int i = 0; (text = startup_warning(config, &preview->warnings, i)); i++)
        fprintf(stderr, "curlew: warning: %s\n", text);
    if (preview->frames && config->time.dt == 0)
        fprintf(stderr, "curlew: warning: %s: " INPUTS_FRAMES_WARNING "; set time.dt\n",
                preview->frames->where);
    if (preview->stable_dt > 0 && config->time.dt > preview->stable_dt)
        fprintf(stderr,
                "curlew: warning: time.dt is %.6g, above the stable step of %.6g; the run may go "
                "unstable\n",
                config->time.dt, preview->stable_dt);
}

/* These are only warnings, since a deck is often checked on one machine and run on others. */
static void warn_of_size(const Config *config, int workers, const Preview *preview, Usage usage)
{
    const double needed = workers * preview->worker_bytes, space = free_bytes(config->output.dir);
    const Memory allowed = memory_allowed(workers);
    if (needed > allowed.bytes)
        fprintf(stderr,
                "curlew: warning: the run needs about %.1f GB of memory in all, too much for this "
                "machine, %s %.1f GB\n",
                needed / 1e9, allowed.limit, allowed.bytes / 1e9);
    if (usage.snapshots > MANY_SNAPSHOTS)
        fprintf(stderr, "curlew: warning: the run would write %.9g snapshots; raise output.%s\n",
                usage.snapshots, config->output.every > 0 ? "every" : "interval");
    if (usage.bytes > space)
        fprintf(stderr,
                "curlew: warning: the run needs about %s of disk, and %s has %s free; see "
                "output.fields and output.coarsen\n",
                size_text(usage.bytes).text, config->output.dir, size_text(space).text);
}

/* Sends stdout to stderr meanwhile, so that what a solver prints stays out of the deck. */
static Status try_solver(const Config *config, bool *checked, Error *error)
{
    AUTO_FD const int deck = dup(STDOUT_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    const Status status = preview_try_solver(config, checked, error);
    fflush(stdout);
    dup2(deck, STDOUT_FILENO);
    return status;
}

static Status check(const Config *config, const Problem *problem, int workers, Error *error)
{
    Preview preview;
    bool checked = true;
    TRY(preview_run(config, workers, true, &preview, error));
    if (config->plan.solver)
        TRY(try_solver(config, &checked, error));
    const Usage usage = estimate_usage(config, &preview);
    printf("%s\n", config->text);
    print_layout(config, workers, &preview);
    printf("# disk:        %s%s, with %.9g snapshots\n", isnan(usage.steps) ? "at least " : "",
           size_text(usage.bytes).text, usage.snapshots);
    print_solve(workers, preview.solves.dearest);
    if (!checked)
        puts(
            "# solver:      not tried on a grid this large; to check its options, use fewer cells");
    if (!config_is_solved_once(config)) {
        print_time_step(config, &preview);
        print_projection(&preview, usage.steps);
    }
    char text[PROBLEM_TEXT];
    if (problem->unknowns > 0)
        printf("# calibrate:   %s\n", problem_text(problem, text));
    fflush(stdout);
    print_warnings(config, &preview);
    warn_of_size(config, workers, &preview, usage);
    return STATUS_OK;
}

static Status run(int argc, char **argv, Error *error)
{
    /* The flags of `run` are taken too, so that its command line can be checked as it stands. */
    int workers = 0;
    bool unused = false;
    const char *restart = NULL;
    const Syntax syntax = {.flags = {{"-n", .count = &workers},
                                     {"--resume", .given = &unused},
                                     {"--force", .given = &unused},
                                     {"--restart", .text = &restart}},
                           .operands = {"DECK"},
                           .overrides = true};
    Arguments arguments;
    TRY(arguments_parse(argc, argv, &syntax, &arguments, error));
    AUTO_CONFIG Config *config = NULL;
    TRY(config_load(arguments.operand[0], arguments.overrides, arguments.override, &config, error));
    const int *shards = config->parallel.shards;
    if (workers == 0)
        workers = shards[0] ? shards[0] * shards[1] * shards[2] : 1;
    AUTO(problem_close) Problem problem = {0};
    TRY(problem_open(&problem, config, arguments.overrides, arguments.override, error));
    return check(config, &problem, workers, error);
}

const Command command_check = {
    "check", "DECK [-n WORKERS] [KEY=VALUE ...]", "validate a deck and show what a run would do",
    "Checks the deck and its input files without running it or writing anything. Prints the\n"
    "resolved deck, with every default filled in, and under it, as comments, the decomposition,\n"
    "memory, disk, time step and projected speed. Exits 2 if the deck is refused.\n"
    "\n"
    "  -n WORKERS   plan for this many workers (default 1, or what parallel.shards makes)\n"
    "  KEY=VALUE    override a deck key by its dotted path; the value is YAML\n"
    "\n"
    "--resume, --restart and --force are accepted as for `run`, but no checkpoint is looked at.\n"
    "\n"
    "Example:\n"
    "  curlew check inputs/burgers.yaml -n 4 grid.cells=[4096]\n",
    run};
