/* curlew calibrate: parses the command line, and starts the fit here or as an MPI job. */
#include "src/cli/arguments.h"
#include "src/cli/commands/command.h"
#include "src/launch/dispatch.h"
#include "src/launch/stop.h"
#include "src/tools/calibrate/calibration.h"

static Status run(int argc, char **argv, Error *error)
{
    static const Workload workload = {"calibrate", calibration_run};
    Request request = {.workload = &workload, .stop = stop_on_signals(), .launch = 1};
    const Syntax syntax = {
        .flags = {REQUEST_FLAGS(request)}, .operands = {"DECK"}, .overrides = true};
    Arguments arguments = {0};
    const Status status = arguments_parse(argc, argv, &syntax, &arguments, error);
    request.deck = arguments.operand[0];
    request.overrides = arguments.overrides;
    request.override = arguments.override;
    return dispatch_request(&request, status, error);
}

const Command command_calibrate = {
    .name = "calibrate",
    .usage = "DECK [-n WORKERS [--hostfile FILE]] [--resume] [--force] [KEY=VALUE ...]",
    .summary = "fit numbers in a deck to observations",
    .help =
        "Fits the keys in DECK's `calibrate` section to a table of observations, by forward runs\n"
        "alone. Writes fitted.yaml, misfit.csv, residuals.csv and a run of the fitted deck to\n"
        "output.dir. The values and their standard errors are in summary.json.\n"
        "\n"
        "  -n WORKERS  spread the trial runs over so many workers, up to two for each parameter,\n"
        "              and relaunch the job if it is lost. The result is the same for any number\n"
        "  --resume    go on from the last iteration in output.dir, if there is one\n"
        "  --force     replace the results of an earlier run or calibration\n"
        "  KEY=VALUE   override a deck key, given by its dotted path, with a YAML value\n"
        "\n"
        "Ctrl-C, SIGTERM and SIGUSR1 stop the fit, and only the iteration in hand is lost.\n"
        "\n"
        "Exit status: 0 done, 1 failed, 2 bad usage or input, 3 unstable, 75 stopped.\n"
        "\n"
        "Examples:\n"
        "  curlew calibrate inputs/burgers_fit.yaml -n 2\n"
        "  curlew calibrate inputs/burgers_fit.yaml calibrate.observations=mine.csv --force\n",
    .run = run};
