/* curlew doctor: lists what this build has, and tries runs, recovery and the network for real. */
#include "io/base/json.h"
#include "kernels/backend.h"
#include "kernels/base/cpu.h"
#include "kernels/grid/digest.h"
#include "src/cli/arguments.h"
#include "src/cli/commands/command.h"
#include "src/engine/job.h"
#include "src/launch/bandwidth.h"
#include "src/launch/environment.h"
#include "src/launch/mpirun.h"
#include "src/launch/stop.h"
#include "src/launch/supervisor.h"
#include "src/solvers/solver.h"

#include <errno.h>
#include <hdf5.h>
#include <stdlib.h>
#include <string.h>

#define ROW "%-22s "

static const char trial_deck[] = "model: {name: diffusion}\n"
                                 "grid: {cells: [61, 47]}\n"
                                 "initial: {u: sin(7*x) * cos(5*y)}\n"
                                 "time: {steps: 400}\n"
                                 "checkpoint: {every: 150}\n"
                                 "parallel: {stall_timeout: 60, relaunches: 0}\n";
#define KILL_DRILL "drills=[{fault: kill, step: 200, rank: 1}]"

typedef struct Doctor {
    Path scratch, deck;
    const volatile sig_atomic_t *stop;
    Display display;
    char digest[DIGEST_TEXT]; /* of the first run */
    int runs, failures;
} Doctor;

typedef struct Trial {
    const char *name;
    int workers;
    char *override[2];
    int recoveries, relaunches; /* how many the run must report */
    const char *proves;         /* printed if it passes */
} Trial;

static Status describe_build(Error *error)
{
    Mpirun mpirun;
    TRY(mpirun_prepare((JobShape){.ranks = 1, .threads = 1}, &mpirun, error));
    char mpi[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_Get_library_version(mpi, &length);
    printf(ROW "%s, built with compiler version %s\n", "curlew", CURLEW_VERSION, __VERSION__);
    printf(ROW "%.*s, %s ULFM\n", "MPI", (int)strcspn(mpi, ",\n"), mpi,
           job_can_protect(MPI_COMM_NULL) ? "with" : "without");
    printf(ROW "%s\n", "mpirun", mpirun.program.word[0]);
    printf(ROW "%d.%d.%d\n", "HDF5", H5_VERS_MAJOR, H5_VERS_MINOR, H5_VERS_RELEASE);
    printf(ROW "%s\n", "solvers", solver_backends());
    printf(ROW "%s (this processor runs", "kernels", cpu_isa_name(cpu_best_isa()));
    for (int isa = 0; isa < CURLEW_ISAS; isa++)
        if (cpu_supports((CurlewIsa)isa))
            printf(" %s", cpu_isa_name((CurlewIsa)isa));
    printf(")\n" ROW "%d\n", "processors", environment_processors());
    Error why;
    const int gpus = backend_count_gpus(&why);
    if (gpus > 0)
        printf(ROW "%d\n\n", "GPUs", gpus);
    else
        printf(ROW "none: %s\n\n", "GPUs", why.message);
    fflush(stdout);
    return STATUS_OK;
}

/* The scratch folder goes in the working folder if possible, since a cluster's hosts share that. */
static Status write_deck(Doctor *doctor, Error *error)
{
    doctor->scratch = path_of("curlew-doctor.XXXXXX");
    if (!mkdtemp(doctor->scratch.text)) {
        doctor->scratch = path_of("/tmp/curlew-doctor.XXXXXX");
        if (!mkdtemp(doctor->scratch.text))
            return FAIL(error, STATUS_FAILED, "cannot make a scratch folder here or in /tmp: %s",
                        strerror(errno));
    }
    doctor->deck = path_of("%s/trial.yaml", doctor->scratch.text);
    FILE *file = fopen(doctor->deck.text, "we");
    const bool written = file && fputs(trial_deck, file) >= 0;
    if (file && fclose(file) == 0 && written)
        return STATUS_OK;
    error_set(error, STATUS_FAILED, "%s: %s", doctor->deck.text, strerror(errno));
    file_remove_tree(doctor->scratch.text, true);
    return STATUS_FAILED;
}

static Status check_summary(Doctor *doctor, const Trial *trial, const json_t *summary, Error *error)
{
    const char *digest = json_text_at(summary, "digest", NULL);
    const json_t *list = json_object_get(summary, "recoveries");
    const int recoveries = (int)json_array_size(list);
    const int relaunches = (int)json_number_at(summary, "relaunches", -1);
    if (!digest || !list || relaunches < 0)
        return FAIL(error, STATUS_FAILED, "the run's summary.json is incomplete");
    if (!doctor->digest[0])
        snprintf(doctor->digest, sizeof doctor->digest, "%s", digest);
    if (strcmp(digest, doctor->digest) != 0)
        return FAIL(error, STATUS_FAILED, "the digest is %s, not %s", digest, doctor->digest);
    if (recoveries != trial->recoveries || relaunches != trial->relaunches)
        return FAIL(error, STATUS_FAILED, "it took %d recoveries and %d relaunches, not %d and %d",
                    recoveries, relaunches, trial->recoveries, trial->relaunches);
    return STATUS_OK;
}

static Status run_trial(Doctor *doctor, const Trial *trial, Error *error)
{
    const Path dir = path_of("%s/%d", doctor->scratch.text, doctor->runs++);
    Path set_dir = path_of("output.dir=%s", dir.text);
    const Request request = {.deck = doctor->deck.text,
                             .overrides = trial->override[0] ? 3 : 1,
                             .override =
                                 (char *[]){set_dir.text, trial->override[0], trial->override[1]},
                             .workers = trial->workers,
                             .stop = doctor->stop};
    AUTO_CONFIG Config *config = NULL;
    TRY(request_load(&request, &config, error));
    /* mpirun's output helps if a plain run fails, but is only noise after a deliberate kill. */
    AUTO(cluster_close) Cluster cluster = {0};
    TRY(supervise(&request, config, &cluster, (Reporter){0},
                  trial->override[0] ? NULL : &doctor->display, error));
    json_auto_t *summary = NULL;
    TRY(json_read(path_of("%s/summary.json", dir.text).text, &summary, error));
    return check_summary(doctor, trial, summary, error);
}

static void show_result(Doctor *doctor, const char *name, Status status, const char *detail,
                        const Error *error)
{
    doctor->failures += status != STATUS_OK;
    printf(ROW "%s: %s\n", name, status == STATUS_OK ? "ok" : "FAILED",
           status == STATUS_OK ? detail : error->message);
    fflush(stdout);
}

static void try_runs(Doctor *doctor)
{
    static const Trial trials[] = {
        {"one worker", 1, .proves = "ran a small deck"},
        {"two workers", 2, .proves = "the same digest"},
        {"recovery in place",
         2,
         {KILL_DRILL, "parallel.standby=1"},
         .recoveries = 1,
         .proves = "a worker was killed and a standby took over; the same digest"},
        {"recovery by relaunch",
         2,
         {KILL_DRILL, "parallel.relaunches=1"},
         .relaunches = 1,
         .proves = "a worker was killed and the job resumed; the same digest"}};
    for (size_t i = 0; i < sizeof trials / sizeof *trials && !*doctor->stop; i++) {
        const Trial *trial = &trials[i];
        Error error = {0};
        if (trial->recoveries > 0 && !job_can_protect(MPI_COMM_NULL))
            printf(ROW "not available: it needs an MPI with ULFM, such as Open MPI 5\n",
                   trial->name);
        else
            show_result(doctor, trial->name, run_trial(doctor, trial, &error), trial->proves,
                        &error);
        if (!doctor->digest[0])
            return;
    }
}

static void try_transport(Doctor *doctor, const char *name, bool ulfm)
{
    if (*doctor->stop || !doctor->digest[0])
        return;
    Path result = {""};
    Error error = {0};
    const Status status = bandwidth_measure(ulfm, doctor->stop, &doctor->display, &result, &error);
    show_result(doctor, name, status, result.text, &error);
}

static Status run(int argc, char **argv, Error *error)
{
    bool ping_pong = false;
    Arguments arguments;
    const Syntax syntax = {.flags = {{"--ping-pong", .given = &ping_pong}}};
    TRY(arguments_parse(argc, argv, &syntax, &arguments, error));
    if (ping_pong)
        return bandwidth_ping_pong(error);
    TRY(environment_refuse_launcher("doctor starts its own jobs: leave out mpirun or srun", error));
    TRY(describe_build(error));
    Doctor doctor = {.stop = stop_on_signals()};
    TRY(write_deck(&doctor, error));
    try_runs(&doctor);
    file_remove_tree(doctor.scratch.text, true);
    try_transport(&doctor, "transport", false);
    if (job_can_protect(MPI_COMM_NULL))
        try_transport(&doctor, "transport with ULFM", true);
    if (*doctor.stop)
        return FAIL(error, STATUS_FAILED, "interrupted");
    if (doctor.failures > 0)
        return FAIL(error, STATUS_FAILED, "%d of the checks failed", doctor.failures);
    return STATUS_OK;
}

const Command command_doctor = {
    .name = "doctor",
    .usage = "",
    .summary = "describe this build, and test what works on this machine",
    .help = "Describes the build, then runs a small deck in a scratch folder: on one worker, on\n"
            "two, and with a worker killed, both with a standby and without. All must end with\n"
            "the same digest. Last it times messages between two ranks, with and without the\n"
            "flags that recovery in place needs, since those rule out some fast networks.\n"
            "\n"
            "On a cluster, call it inside an allocation, from a folder that the hosts share.\n"
            "The exit status is 1 if a check fails.\n",
    .run = run};
