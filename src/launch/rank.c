/* Runs a request in this process: alone, under a supervisor, or under the user's own mpirun. */
#include "src/launch/rank.h"

#include "src/launch/display.h"
#include "src/launch/hosts/agent.h"
#include "src/launch/mpirun.h"
#include "src/launch/status_channel.h"
#include "src/launch/watchdog.h"

#include <omp.h>
#include <stdlib.h>
#include <unistd.h>

static JobOptions options_of(const Request *request, const char *token, Reporter reporter)
{
    return (JobOptions){.comm = MPI_COMM_NULL,
                        .resume = request->resume,
                        .force = request->force,
                        .restart = request->restart,
                        .token = token,
                        .store = request->store,
                        .several_hosts = request->has_agent,
                        .lost_hosts = request->lost_hosts,
                        .lost_at = request->lost_at ? strtod(request->lost_at, NULL) : 0,
                        .lose_host = request->has_agent ? agent_lose_host : NULL,
                        .stop = request->stop,
                        .reporter = reporter};
}

static void finalize_mpi(void)
{
    int started = 0, ended = 0;
    MPI_Initialized(&started);
    MPI_Finalized(&ended);
    if (started && !ended)
        MPI_Finalize();
}

Status rank_run_alone(const Request *request, const Config *config, Error *error)
{
    char token[TOKEN_TEXT];
    token_make(token);
    mpirun_skip_networks();
    Display display = display_open(false);
    const JobOptions options = options_of(request, token, display_reporter(&display));
    bool reports = false;
    const Status status = request_execute(request, config, &options, &reports, error);
    display_clear(&display);
    finalize_mpi();
    return status;
}

typedef struct Rank {
    const Request *request;
    Config *config;
    Watchdog *watchdog;
    int rank, size;
    bool reports;
} Rank;

/* LLVM's OpenMP library makes this file as it starts, and a rank that is killed would leave it
 * behind. It only serves to notice a second copy of that library. */
static void remove_openmp_mark(void)
{
    if (omp_get_max_threads() > 0)
        unlink(path_of("/dev/shm/__KMP_REGISTERED_LIB_%d_%d", (int)getpid(), (int)getuid()).text);
}

static Status prepare(Rank *self, Error *error)
{
    const Request *request = self->request;
    TRY(request_load(request, &self->config, error));
    const Config *config = self->config;
    if (request->token || (config->parallel.standby > 0 && job_can_protect(MPI_COMM_NULL)))
        return watchdog_start(config->parallel.hang_timeout, &self->watchdog, error);
    return STATUS_OK;
}

static void start_mpi(Rank *self)
{
    int provided = 0;
    remove_openmp_mark();
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &self->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &self->size);
    self->reports = self->rank == 0;
}

static Status choose_roles(const Rank *self, JobOptions *options, Error *error)
{
    const int standby = self->config->parallel.standby;
    options->protect = standby > 0 && (self->request->token || job_can_protect(MPI_COMM_WORLD));
    if (options->protect && self->size < standby + 2)
        return FAIL(error, STATUS_BAD_INPUT,
                    "parallel.standby is %d, so with a coordinator and one worker the job needs %d "
                    "ranks or more, but it has %d",
                    standby, standby + 2, self->size);
    if (standby > 0 && !options->protect && self->reports)
        report(&options->reporter, TONE_WARNING,
               "parallel.standby has no effect, as this MPI job was started without ULFM: all %d "
               "ranks work. `curlew run DECK -n WORKERS` starts a job that can recover",
               self->size);
    return STATUS_OK;
}

static Status execute(Rank *self, JobOptions options, Error *error)
{
    options.comm = MPI_COMM_WORLD;
    TRY(choose_roles(self, &options, error));
    /* Without ULFM, mpirun sends SIGTERM when a rank has died. If that was a spare one, the workers
     * must not take it for a request to stop. The supervisor passes real ones on as SIGUSR1. */
    if (options.protect && !job_can_protect(MPI_COMM_WORLD))
        signal(SIGTERM, SIG_IGN);
    if (!options.protect && !self->request->token) {
        /* With nobody to take over or relaunch, a kill would only lose work. */
        watchdog_end(self->watchdog);
        self->watchdog = NULL;
    }
    if (self->watchdog)
        watchdog_set_folder(self->watchdog, self->config->output.dir, options.token, self->rank);
    options.heartbeat = self->watchdog ? &self->watchdog->heartbeat : NULL;
    WATCHED_IN_SCOPE(options.heartbeat);
    return request_execute(self->request, self->config, &options, &self->reports, error);
}

/* The outcome goes by the status channel. A failing exit status would only make mpirun complain. */
static Status run_supervised(Rank *self, Status status, Error *error)
{
    self->reports = true;
    if (status == STATUS_OK) {
        start_mpi(self);
        status_channel_send_started();
        JobOptions options =
            options_of(self->request, self->request->token, status_channel_reporter());
        options.launch = self->request->launch - 1;
        status = execute(self, options, error);
    } else if (self->request->has_agent) {
        error_context(error, "on %s, which must share the job's files", process_hostname().text);
    }
    if (self->reports)
        status_channel_send_outcome(status, error);
    return STATUS_OK;
}

/* A file may be missing on some hosts only, and then all ranks must leave. */
static Status agree_to_start(Status status, char token[TOKEN_TEXT], Error *error)
{
    AUTO(team_destroy) Team team = team_of(MPI_COMM_WORLD);
    token_make(token);
    TRY(team_agree(&team, status, error));
    return team_broadcast(&team, token, TOKEN_TEXT, error);
}

static Status run_unsupervised(Rank *self, Environment environment, Status status, Error *error)
{
    start_mpi(self);
    char token[TOKEN_TEXT];
    if (environment.srun_tasks > 0 && self->size == 1)
        status = environment_refuse_copies(environment, error);
    else
        status = agree_to_start(status, token, error);
    Display display = display_open(environment.by_mpirun);
    if (status == STATUS_OK)
        status = execute(self, options_of(self->request, token, display_reporter(&display)), error);
    display_clear(&display);
    /* Now, because mpirun ends the job when the first rank exits with a failure. */
    if (status != STATUS_OK && self->reports && error->message[0])
        fprintf(stderr, "curlew: %s\n", error->message);
    return status;
}

Status rank_run(const Request *request, Environment environment, Status so_far, Error *error)
{
    Rank self = {.request = request};
    Status status = so_far == STATUS_OK ? prepare(&self, error) : so_far;
    status = request->token ? run_supervised(&self, status, error)
                            : run_unsupervised(&self, environment, status, error);
    finalize_mpi();
    watchdog_end(self.watchdog);
    config_free(self.config);
    error->message[0] = '\0';
    return status;
}
