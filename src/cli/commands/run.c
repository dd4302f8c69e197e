/* curlew run: turns the command line into a request to run a deck, and starts it. */
#include "src/cli/arguments.h"
#include "src/cli/commands/command.h"
#include "src/launch/dispatch.h"
#include "src/launch/environment.h"
#include "src/launch/hosts/agent.h"
#include "src/launch/stop.h"

static Status run(int argc, char **argv, Error *error)
{
    Request request = {.stop = stop_on_signals(), .launch = 1};
    const char *agent = NULL;
    const Syntax syntax = {.flags = {REQUEST_FLAGS(request),
                                     {"--restart", .text = &request.restart},
                                     /* A supervisor passes these to its ranks and agents. */
                                     {"--job-store", .text = &request.store},
                                     {"--job-has-agent", .given = &request.has_agent},
                                     {"--job-lost-hosts", .text = &request.lost_hosts},
                                     {"--job-lost-at", .text = &request.lost_at},
                                     {"--job-agent", .text = &agent}},
                           .operands = {"DECK"},
                           .overrides = true};
    Arguments arguments;
    Status status = arguments_parse(argc, argv, &syntax, &arguments, error);
    if (status == STATUS_OK && agent)
        return agent_run(arguments.operand[0], agent, error);
    request.deck = arguments.operand[0];
    request.overrides = arguments.overrides;
    request.override = arguments.override;
    /* A relaunched job takes both flags, since it may not have written a checkpoint yet. */
    const bool relaunched =
        request.token || request.takeover || environment_number("SLURM_RESTART_COUNT", 0) > 0;
    if (status == STATUS_OK && request.resume && request.restart && !relaunched)
        status = FAIL(error, STATUS_BAD_INPUT,
                      "--resume goes on with a run and --restart begins a new one: give only one");
    return dispatch_request(&request, status, error);
}

const Command command_run = {
    .name = "run",
    .usage =
        "DECK [-n WORKERS [--hostfile FILE]] [--resume | --restart FILE] [--force] [KEY=VALUE ...]",
    .summary = "run a deck",
    .help =
        "Runs the simulation that DECK describes and writes its results to output.dir.\n"
        "\n"
        "  -n WORKERS      start an MPI job with this many workers, plus a coordinator and\n"
        "                  parallel.standby standbys if that is above 0, and relaunch it if it is\n"
        "                  lost. Without -n: run alone, or as a rank under mpirun or srun\n"
        "  --hostfile FILE the hosts to use, in Open MPI's format; slots beyond the ranks are "
        "spare\n"
        "  --resume        go on from the newest good checkpoint in output.dir, if there is one\n"
        "  --restart FILE  begin a new run from a checkpoint; model parameters may differ\n"
        "  --force         replace the results of an earlier run\n"
        "  KEY=VALUE       override a deck key, given by its dotted path, with a YAML value\n"
        "\n"
        "Ctrl-C, SIGTERM and SIGUSR1 stop the run at a checkpoint. A second Ctrl-C kills it.\n"
        "CURLEW_MPIRUN replaces the mpirun that -n calls, and may add options to it.\n"
        "\n"
        "Exit status: 0 done, 1 failed, 2 bad usage or input, 3 unstable, 75 stopped.\n"
        "\n"
        "Examples:\n"
        "  curlew run inputs/burgers.yaml\n"
        "  curlew run inputs/curl_inversion.yaml -n 4 parallel.standby=1\n"
        "  curlew run inputs/burgers.yaml --resume time.end=2\n",
    .run = run};
