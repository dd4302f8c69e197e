/* curlew sweep: plans the cases of a deck, and runs them here or hands them to Slurm. */
#include "kernels/base/box.h"
#include "src/cli/arguments.h"
#include "src/cli/commands/command.h"
#include "src/launch/environment.h"
#include "src/launch/request.h"
#include "src/launch/stop.h"
#include "src/output/lease.h"
#include "src/output/names.h"
#include "src/tools/sweep/array.h"
#include "src/tools/sweep/plan.h"
#include "src/tools/sweep/runner.h"
#include "src/tools/sweep/table.h"

#include <stdlib.h>

typedef struct Options {
    int workers, at_once;
    bool slurm, dry_run, force, collect;
    const char *array_task;
    int array_size;
} Options;

static Status run_with_lease(const Options *options, Cases *cases, const char *token, Error *error)
{
    const long job = array_in_queue(cases->dir.text);
    if (job)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: job array %ld is still in Slurm's queue; wait for it, or `scancel %ld`",
                    cases->dir.text, job, job);
    for (int i = 0; options->force && i < cases->count; i++)
        TRY(case_clear(cases, &cases->at[i], error));
    cases_inspect(cases);
    TRY(cases_write(cases, error));
    TRY(table_write(cases, error));
    if (cases_due(cases) > 0)
        table_show_counts(cases);
    if (options->slurm && cases_due(cases) > 0)
        return array_submit(cases, options->workers, options->at_once, error);
    const int64_t each = (int64_t)max64(options->workers, 1) * cases->threads;
    const Runner runner = {.stride = 1,
                           .at_once = options->at_once
                                          ? options->at_once
                                          : (int)max64(1, environment_processors() / each),
                           .workers = options->workers,
                           .token = token,
                           .stop = stop_on_signals()};
    return runner_run(&runner, cases, error);
}

static void list_cases(const Options *options, Cases *cases)
{
    if (!options->force)
        cases_inspect(cases);
    for (int i = 0; i < cases->count; i++)
        table_show_case(cases, &cases->at[i]);
    table_show_counts(cases);
}

static Status sweep_deck(const Arguments *arguments, const Options *options, Cases *cases,
                         Error *error)
{
    TRY(plan_cases(arguments->operand[0], arguments->overrides, arguments->override,
                   options->workers, cases, error));
    if (file_exists(path_of("%s/" STATUS_NAME, cases->dir.text).text))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s holds a single run; give the sweep another output.dir", cases->dir.text);
    const Path table = path_of("%s/" SWEEP_TABLE_NAME, cases->dir.text);
    if (file_exists(table.text) && !cases_exist(cases->dir.text))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: has no " CASES_NAME " beside it, so it may not be Curlew's to replace. "
                    "Rename it, or choose another output.dir",
                    table.text);
    if (options->dry_run) {
        list_cases(options, cases);
        return STATUS_OK;
    }
    char token[TOKEN_TEXT];
    token_make(token);
    bool again = false;
    TRY(file_make_folder(cases->dir.text, error));
    TRY(lease_take((Lease){cases->dir.text, token}, &again, error));
    const Status status = run_with_lease(options, cases, token, error);
    lease_release((Lease){cases->dir.text, token});
    return status;
}

static Status run_array_task(const char *dir, const Options *options, Cases *cases, Error *error)
{
    const Runner runner = {.first = (int)strtol(options->array_task, NULL, 10),
                           .stride = options->array_size,
                           .at_once = 1,
                           .workers = options->workers,
                           .stop = stop_on_signals()};
    if (runner.first < 0 || runner.first >= runner.stride)
        return FAIL(error, STATUS_BAD_INPUT, "--array-task must be below --array-size");
    TRY(cases_read(dir, cases, error));
    for (int i = runner.first; i < cases->count; i += runner.stride)
        case_inspect(cases, &cases->at[i]);
    return runner_run(&runner, cases, error);
}

static Status collect(const char *dir, Cases *cases, Error *error)
{
    TRY(cases_read(dir, cases, error));
    cases_inspect(cases);
    TRY(table_write(cases, error));
    table_show_counts(cases);
    table_warn_of_end_times(cases);
    return STATUS_OK;
}

static Status run(int argc, char **argv, Error *error)
{
    Options options = {0};
    const Syntax syntax = {.flags = {{"-n", .count = &options.workers},
                                     {"-j", .count = &options.at_once},
                                     {"--slurm", .given = &options.slurm},
                                     {"--dry-run", .given = &options.dry_run},
                                     {"--force", .given = &options.force},
                                     {"--collect", .given = &options.collect},
                                     /* From jobs/sweep.sbatch. */
                                     {"--array-task", .text = &options.array_task},
                                     {"--array-size", .count = &options.array_size}},
                           .operands = {"DECK"},
                           .overrides = true};
    Arguments arguments;
    TRY(arguments_parse(argc, argv, &syntax, &arguments, error));
    TRY(environment_refuse_launcher(
        "a sweep starts its own processes: leave out mpirun or srun, and use "
        "-n, -j or --slurm",
        error));
    if (options.collect && argc > 3)
        return FAIL(error, STATUS_BAD_INPUT, "--collect takes a sweep's folder and nothing else");
    AUTO(cases_free) Cases cases = {0};
    if (options.collect)
        return collect(arguments.operand[0], &cases, error);
    if (options.array_task)
        return run_array_task(arguments.operand[0], &options, &cases, error);
    return sweep_deck(&arguments, &options, &cases, error);
}

const Command command_sweep = {
    .name = "sweep",
    .usage = "DECK [--slurm] [--dry-run] [--force] [-j CASES] [-n WORKERS] [KEY=VALUE ...]",
    .summary = "run a deck for many values of its keys, and tabulate the results",
    .help =
        "Checks every case of DECK's `sweep` section, runs those that are missing or have "
        "changed,\n"
        "each in a folder within output.dir, and writes sweep.csv there. A case whose end has "
        "moved\n"
        "later goes on from its checkpoint. After any other change its results move to earlier/.\n"
        "\n"
        "  --slurm     submit the cases as a job array, with the settings of jobs/site.sh\n"
        "  --dry-run   check and list the cases, and write nothing\n"
        "  --force     delete the results of all cases first\n"
        "  -j CASES    run so many at once (default: as fit the processors; with --slurm, all)\n"
        "  -n WORKERS  run each case as an MPI job of so many workers\n"
        "  KEY=VALUE   override a deck key in all cases; sweep.KEY=[...] sets a key's values\n"
        "  --collect   with a sweep's folder for DECK: only write sweep.csv again\n"
        "\n"
        "Exit status: 0 all complete, 1 a case failed, 2 bad usage or input, 3 a case went\n"
        "unstable, 75 stopped. After 1 or 75, the same command goes on.\n"
        "\n"
        "Examples:\n"
        "  curlew sweep inputs/burgers_sweep.yaml\n"
        "  curlew sweep inputs/burgers.yaml 'sweep.model.viscosity=[0.01, 0.003]'\n",
    .run = run};
