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
#include "src/launch/hosts/placement.h"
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
#define HOST_DRILL "drills=[{fault: host, step: 200, rank: 1}]"

typedef struct Doctor {
    Path scratch, deck;
    const char *hostfile;
    Hosts hosts; /* as the first run found them */
    const volatile sig_atomic_t *stop;
    Display display;
    char digest[DIGEST_TEXT]; /* of the first run */
    int runs, failures;
} Doctor;

typedef struct Trial {
    const char *name;
    int workers;
    char *override[4];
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
    const char *detail = json_text_at(json_array_get(list, 0), "detail", "");
    if (recoveries > 0 && relaunches > 0 && !strstr(detail, "from memory"))
        return FAIL(error, STATUS_FAILED, "%s; see whether /dev/shm has space", detail);
    return STATUS_OK;
}

static Status run_trial(Doctor *doctor, const Trial *trial, Error *error)
{
    const Path dir = path_of("%s/%d", doctor->scratch.text, doctor->runs++);
    Path set_dir = path_of("output.dir=%s", dir.text);
    char *override[] = {set_dir.text,       trial->override[0], trial->override[1],
                        trial->override[2], trial->override[3], NULL};
    Request request = {.deck = doctor->deck.text,
                       .override = override,
                       .workers = trial->workers,
                       .hostfile = doctor->hostfile,
                       .stop = doctor->stop};
    while (override[request.overrides])
        request.overrides++;
    AUTO_CONFIG Config *config = NULL;
    TRY(request_load(&request, &config, error));
    /* mpirun's output helps if a plain run fails, but is only noise after a deliberate kill. */
    AUTO(cluster_close) Cluster cluster = {0};
    TRY(supervise(&request, config, &cluster, (Reporter){0},
                  trial->override[0] ? NULL : &doctor->display, error));
    const Hosts *hosts = &cluster.term.hosts;
    for (int index = 0; doctor->runs == 1 && index < hosts->count; index++) {
        TRY(hosts_add(&doctor->hosts, hosts->host[index].name, hosts->host[index].slots, error));
        doctor->hosts.host[index].lost = hosts->host[index].lost;
    }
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

static void try_run(Doctor *doctor, Trial trial)
{
    Error error = {0};
    if (!*doctor->stop && (doctor->runs == 0 || doctor->digest[0]))
        show_result(doctor, trial.name, run_trial(doctor, &trial, &error), trial.proves, &error);
}

/* Returns how many answered. */
static int show_hosts(Doctor *doctor)
{
    const Hosts *hosts = &doctor->hosts;
    Path silent = {""};
    int answered = hosts->count;
    for (const Host *host = hosts->host; host < hosts->host + hosts->count; host++)
        if (host->lost)
            silent =
                path_of("%s%s%s", silent.text, answered-- < hosts->count ? ", " : "", host->name);
    Error error;
    if (hosts->count > 0)
        show_result(doctor, "hosts",
                    answered == hosts->count
                        ? STATUS_OK
                        : FAIL(&error, STATUS_FAILED, "no heartbeat from %s", silent.text),
                    path_of("all %d send heartbeats", hosts->count).text, &error);
    else if (doctor->digest[0] && environment_number("SLURM_JOB_NUM_NODES", 1) > 1)
        show_result(
            doctor, "hosts",
            FAIL(&error, STATUS_FAILED,
                 "no heartbeats come from the other nodes, so the loss of one would go unnoticed"),
            NULL, &error);
    return answered;
}

static void try_transport(Doctor *doctor, const char *name, bool ulfm)
{
    if (*doctor->stop || !doctor->digest[0])
        return;
    Path result = {""};
    Error error = {0};
    const Path placement = path_of("%s/placement", doctor->scratch.text);
    Status status = STATUS_OK;
    if (doctor->hostfile) {
        placement_choose(&doctor->hosts, 2, 2, true);
        status = placement_write(&doctor->hosts, 2, true, placement.text, &error);
    }
    if (status == STATUS_OK)
        status = bandwidth_measure(ulfm, doctor->hostfile ? placement.text : NULL, doctor->stop,
                                   &doctor->display, &result, &error);
    show_result(doctor, name, status, result.text, &error);
}

/* The lost host comes last, since it stays out of a Slurm allocation's later launches. */
static void try_all(Doctor *doctor)
{
    const bool ulfm = job_can_protect(MPI_COMM_NULL);
    try_run(doctor, (Trial){"one worker", 1, .proves = "ran a small deck"});
    const int hosts = show_hosts(doctor);
    try_run(doctor, (Trial){"two workers", 2, .proves = "the same digest"});
    if (ulfm)
        try_run(doctor,
                (Trial){"recovery in place",
                        2,
                        {KILL_DRILL, "parallel.standby=1", "parallel.recovery=in_place"},
                        .recoveries = 1,
                        .proves = "a worker was killed and a standby took over; the same digest"});
    else
        printf(ROW "not available: it needs an MPI with ULFM, such as Open MPI 5\n",
               "recovery in place");
    try_run(doctor, (Trial){"recovery by relaunch",
                            2,
                            {KILL_DRILL, "parallel.relaunches=1", "parallel.standby=1",
                             "parallel.recovery=relaunch"},
                            .relaunches = 1,
                            .proves = "a worker was killed and the job resumed; the same digest"});
    try_transport(doctor, "transport", false);
    if (ulfm)
        try_transport(doctor, "transport with ULFM", true);
    if (hosts > 1)
        try_run(doctor,
                (Trial){"a lost host",
                        2,
                        {HOST_DRILL, "parallel.relaunches=1", "parallel.standby=1"},
                        .recoveries = 1,
                        .relaunches = 1,
                        .proves =
                            "a host fell silent and the job went on from memory; the same digest"});
}

static Status run(int argc, char **argv, Error *error)
{
    bool ping_pong = false;
    const char *hostfile = hostfile_default();
    Arguments arguments;
    const Syntax syntax = {
        .flags = {{"--hostfile", .text = &hostfile}, {"--ping-pong", .given = &ping_pong}}};
    TRY(arguments_parse(argc, argv, &syntax, &arguments, error));
    if (ping_pong)
        return bandwidth_ping_pong(error);
    TRY(environment_refuse_launcher("doctor starts its own jobs: leave out mpirun or srun", error));
    TRY(describe_build(error));
    Doctor doctor = {.hostfile = hostfile, .stop = stop_on_signals()};
    TRY(write_deck(&doctor, error));
    try_all(&doctor);
    file_remove_tree(doctor.scratch.text, true);
    hosts_free(&doctor.hosts);
    if (*doctor.stop)
        return FAIL(error, STATUS_FAILED, "interrupted");
    if (doctor.failures > 0)
        return FAIL(error, STATUS_FAILED, "%d of the checks failed", doctor.failures);
    return STATUS_OK;
}

const Command command_doctor = {
    .name = "doctor",
    .usage = "[--hostfile FILE]",
    .summary = "describe this build, and test what works on this machine",
    .help =
        "Describes the build, then runs a small deck in a scratch folder: on one worker, on\n"
        "two, and with a worker killed, both recovering in place and by a relaunch. All must\n"
        "end with the same digest. It times messages between two ranks, with and without\n"
        "the flags that recovery in place needs, since those rule out some fast networks.\n"
        "On several hosts, it checks that each sends heartbeats, and drills the loss of one.\n"
        "\n"
        "On a cluster, call it inside an allocation or with --hostfile, from a folder that the\n"
        "hosts share. The exit status is 1 if a check fails.\n",
    .run = run};
