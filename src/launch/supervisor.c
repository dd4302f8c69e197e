/* Launches a job until it gives an outcome or no relaunch is left.
 *
 * A launch ends with an outcome, which one rank sends on the status channel; otherwise it was lost.
 * mpirun's exit status cannot tell which, as it is 0 when every rank has crashed.
 *
 * A lost job is launched again with the next token, whose lease on the output folder shuts out all
 * earlier launches. If the job held the lease, everything in the folder is its own, and it resumes.
 * If not, the folder may hold another run's results: they are left alone, and the launch is
 * repeated just as the user asked for it.
 *
 * On several hosts, a supervisor may be replaced by another at any time (hosts/cluster.h). So it
 * claims a launch's number before it uses that launch's token for anything. */
#include "src/launch/supervisor.h"

#include "kernels/base/cpu.h"
#include "src/engine/preview.h"
#include "src/launch/hosts/placement.h"
#include "src/launch/hosts/store.h"
#include "src/launch/monitor.h"
#include "src/launch/shape.h"
#include "src/output/folder.h"
#include "src/output/lease.h"
#include "src/output/names.h"
#include "src/output/record.h"

#include <string.h>

typedef struct Supervisor {
    Request request; /* for the next launch */
    const Config *config;
    Cluster *cluster;
    JobTerm *term; /* the cluster's: the job's token, and the number and size of its launch */
    bool ulfm;
    pid_t store_guard;
    Display *display;
    Reporter reporter;
    Path resolved_deck;
    Progress progress; /* the latest of any launch */
    double began;
} Supervisor;

static Path launch_token(const Supervisor *self)
{
    return lease_token(self->term->token, self->term->launch);
}

static bool has_store(const Supervisor *self)
{
    return cluster_has_agents(self->cluster) || (self->store_guard && mpirun_is_local());
}

static bool hosts_fail(void *cluster)
{
    return cluster_must_relaunch(cluster);
}

static Status launch_job(Supervisor *self, JobState *job, Error *error)
{
    const Cluster *cluster = self->cluster;
    const JobTerm *term = self->term;
    const bool agents = cluster_has_agents(cluster);
    const Path placement = path_of("%s/placement-%d", cluster->folder.text, term->launch);
    const Path launch_folder = store_launch_folder(term->token, term->launch);
    const JobShape shape = {.ranks = term->workers + term->spares,
                            .threads = self->config->parallel.threads,
                            .spares = term->spares,
                            .ulfm = self->ulfm,
                            .placement = agents && !term->slurm ? placement.text : NULL,
                            .launch_folder = agents ? launch_folder.text : NULL};
    if (shape.placement)
        TRY(placement_write(&term->hosts, term->workers, term->spares > 0, placement.text, error));
    Mpirun mpirun;
    TRY(mpirun_prepare(shape, &mpirun, error));
    Program *program = &mpirun.program;
    RequestWords words;
    request_add_words(&self->request, &words, program);
    const Path token = launch_token(self), number = path_of("%d", term->launch);
    const Path store = store_folder(term->token), lost_at = path_of("%.3f", cluster->lost_at);
    const Path standby = path_of("parallel.standby=%d", term->spares - 1);
    PROGRAM_ADD(program, "--job-token", token.text, "--job-launch", number.text);
    if (term->spares > 0 && term->spares != self->config->parallel.standby + 1)
        PROGRAM_ADD(program, standby.text);
    if (!self->request.workload && has_store(self))
        PROGRAM_ADD(program, "--job-store", store.text, agents ? "--job-has-agent" : NULL);
    if (!self->request.workload && cluster->lost[0])
        PROGRAM_ADD(program, "--job-lost-hosts", cluster->lost, "--job-lost-at", lost_at.text);
    const Monitor monitor = {.dir = self->config->output.dir,
                             .stall_timeout = self->config->parallel.stall_timeout,
                             .stop = self->request.stop,
                             .reporter = self->reporter,
                             .display = self->display,
                             .must_end = hosts_fail,
                             .context = self->cluster};
    TRY(monitor_launch(&monitor, &mpirun, job, error));
    if (job->progressed)
        self->progress = job->progress;
    return STATUS_OK;
}

/* Takes the folder's lease between launches. Fails if the folder has another job's results. */
static bool hold_folder(const Supervisor *self)
{
    const char *dir = self->config->output.dir;
    const Path token = launch_token(self);
    const FolderMode mode = folder_is_taken_by(dir, token.text) ? FOLDER_RESUME : FOLDER_NEW;
    Error refusal;
    return folder_take(dir, mode, token.text, self->request.restart, &refusal) == STATUS_OK;
}

static bool file_ends_with(const char *path, const char *text)
{
    AUTO_STREAM FILE *file = fopen(path, "re");
    if (!file)
        return false;
    if (fseeko(file, -(off_t)strlen(text), SEEK_END) == 0)
        while (*text && getc(file) == (unsigned char)*text)
            text++;
    return !*text;
}

static void log_event(const Supervisor *self, const char *name, const char *kind, const char *text)
{
    const Event event = {name, kind, -1, self->progress.step, -1, text};
    Error failure;
    if (record_event((Lease){self->config->output.dir, launch_token(self).text}, &event,
                     &failure) != STATUS_OK)
        report(&self->reporter, TONE_WARNING, "%s", failure.message);
}

/* `kind` is that of the relaunch's event. */
static void resume_if_owned(Supervisor *self, const char *kind, const char *cause)
{
    Request *request = &self->request;
    const bool leased = folder_is_taken_by(self->config->output.dir, launch_token(self).text);
    const bool owned = hold_folder(self) || leased, counted = strcmp(kind, "host") != 0;
    /* Once the job has made progress, any other results there are a later job's: keep them. */
    if (self->progress.step > 0 || self->progress.seconds_left != 0)
        request->force = false;
    const Path count =
        path_of(" %d of %d", self->term->relaunches, self->config->parallel.relaunches);
    const char *from = self->term->spares > 0 && has_store(self)
                           ? ", from the last commit in memory if any"
                           : ", from the newest checkpoint if any";
    report(&self->reporter, TONE_WARNING, "%s; relaunch%s%s", cause, counted ? count.text : "",
           owned ? from : "");
    if (!owned)
        return;
    if (!counted)
        log_event(self, "fault", kind, cause);
    log_event(self, "relaunch", kind, cause);
    request->resume = true;
    request->force = false;
    /* Days into a run, the user's deck may have been edited for the next one. */
    if (!request->workload && file_ends_with(self->resolved_deck.text, self->config->text)) {
        request->deck = self->resolved_deck.text;
        request->overrides = 0;
    }
}

/* Writes the summary that the job could not, and returns the status of `error`. */
static Status give_up(const Supervisor *self, const Error *error)
{
    Error failure;
    self->term->launch++;
    if (error->status == STATUS_INTERRUPTED || cluster_claim(self->cluster, &failure) != STATUS_OK)
        return error->status;
    const Path token = launch_token(self);
    const Summary summary = {.status = error->status,
                             .message = error->message,
                             .token = token.text,
                             .step = self->progress.step,
                             .time = self->progress.time,
                             .workers = self->term->workers,
                             .threads = self->config->parallel.threads,
                             .wall_seconds = cpu_seconds() - self->began};
    if (hold_folder(self) &&
        record_summary(self->config->output.dir, &summary, &failure) != STATUS_OK)
        report(&self->reporter, TONE_WARNING, "%s", failure.message);
    return error->status;
}

static Path describe_loss(const Supervisor *self, const JobState *job, bool host)
{
    if (host)
        return path_of("no heartbeat from %s for %g s (parallel.host_timeout)",
                       self->cluster->lost[0] ? self->cluster->lost : "the supervisor",
                       self->term->timeout);
    if (job->stalled)
        return path_of("the job stalled: it made no progress for %g s (parallel.stall_timeout)",
                       self->config->parallel.stall_timeout);
    return path_of("the job was lost%s", job->started ? "" : " while it started");
}

static bool lost_ranks(const Hosts *hosts)
{
    bool lost = false;
    for (int index = 0; index < hosts->count; index++)
        lost |= hosts->host[index].lost && hosts->host[index].ranks > 0;
    return lost;
}

/* `job` is NULL if it was the last supervisor that was lost. A job has only so many hosts to lose,
 * so those relaunches are not counted. */
static Status prepare_relaunch(Supervisor *self, const JobState *job, Error *error)
{
    JobTerm *term = self->term;
    const int most = self->config->parallel.relaunches, workers = term->workers;
    TRY(cluster_call_roll(self->cluster, error));
    const bool host = !job || lost_ranks(&term->hosts);
    Path cause = describe_loss(self, job, host);
    /* What a lost host leaves in memory is worth a launch that only writes a checkpoint. */
    if (*self->request.stop && !(host && term->spares > 0))
        return FAIL(error, STATUS_STOPPED,
                    "%s before it could stop; --resume goes on from the newest checkpoint",
                    cause.text);
    term->relaunches += !host;
    if (term->relaunches > most || most == 0 || term->launch == MAX_LAUNCHES)
        return FAIL(error, STATUS_FAILED, "%s, and no relaunch is left (parallel.relaunches is %d)",
                    cause.text, most);
    if (cluster_has_agents(self->cluster))
        TRY(shape_fit(self->config, term, error));
    if (term->workers < workers)
        cause = path_of("%s, which leaves %d worker%s", cause.text, term->workers,
                        term->workers == 1 ? "" : "s");
    term->launch++;
    TRY(cluster_claim(self->cluster, error));
    resume_if_owned(self, host ? "host" : job->stalled ? "stall" : "lost", cause.text);
    return STATUS_OK;
}

static Status launch_until_outcome(Supervisor *self, Error *error)
{
    const char *dir = self->config->output.dir, *token = self->term->token;
    JobState job;
    for (const JobState *last = NULL;; last = &job) {
        const bool relaunches = last || self->request.takeover;
        /* It may have died between writing its summary and sending the outcome. */
        if (relaunches && record_read_outcome(dir, token, error))
            return error->status;
        if (relaunches && prepare_relaunch(self, last, error) != STATUS_OK)
            return give_up(self, error);
        const size_t reported = strlen(self->cluster->lost);
        if (launch_job(self, &job, error) != STATUS_OK)
            return relaunches ? give_up(self, error) : error->status;
        if (job.progressed)
            cluster_forget_lost(self->cluster, reported);
        if (job.ended) {
            /* A relaunch that fails before its first step has written no summary. */
            const bool unrecorded = relaunches && !record_read_outcome(dir, token, error);
            *error = job.outcome;
            return unrecorded && error->status != STATUS_OK ? give_up(self, error) : error->status;
        }
    }
}

/* Without --hostfile, a job whose hosts cannot be watched still runs. */
static Status start_agents(Supervisor *self, Error *error)
{
    Cluster *cluster = self->cluster;
    const Status status = cluster_start(cluster, &self->request, self->config, error);
    if (status == STATUS_OK) {
        hostfile_forget_default();
        TRY(shape_fit(self->config, self->term, error));
        return cluster_claim(cluster, error);
    }
    if (self->request.hostfile || cluster->deposed || status == STATUS_STOPPED)
        return status;
    report(&self->reporter, TONE_WARNING, "%s. The job runs without protection against a lost host",
           error->message);
    cluster_close(cluster);
    return STATUS_OK;
}

static Status begin_job(Supervisor *self, Error *error)
{
    const Request *request = &self->request;
    const Config *config = self->config;
    Preview preview;
    TRY(preview_run(config, request->workload ? 1 : request->workers, false, &preview, error));
    *self->term = (JobTerm){.timeout = config->parallel.host_timeout, .launch = 1};
    token_make(self->term->token);
    TRY(shape_begin(request, config, self->term, error));
    if (cluster_has_agents(self->cluster) || (self->term->spares > 0 && mpirun_is_local()))
        self->store_guard = store_open(self->term->token);
    return cluster_has_agents(self->cluster) ? start_agents(self, error) : STATUS_OK;
}

static void take_job_over(Supervisor *self)
{
    hostfile_forget_default();
    json_auto_t *status = NULL;
    Error ignored;
    json_read(path_of("%s/" STATUS_NAME, self->config->output.dir).text, &status, &ignored);
    if (strcmp(json_text_at(status, "token", ""), self->term->token) == 0)
        self->progress = (Progress){.step = (int64_t)json_number_at(status, "step", 0),
                                    .time = json_number_at(status, "time", 0)};
}

/* The user, or a batch script, still waits for this process. */
static Status await_successor(Supervisor *self, Error *error)
{
    const char *dir = self->config->output.dir;
    if (!self->request.takeover && file_exists(self->cluster->folder.text))
        report(&self->reporter, TONE_WARNING,
               "another host has taken the job over, and reports in %s/" TAKEOVER_LOG_NAME
               "; waiting for it to end",
               dir);
    cluster_follow(self->cluster, self->request.stop, self->config->parallel.stall_timeout);
    if (record_read_outcome(dir, self->term->token, error))
        return error->status;
    return FAIL(
        error, STATUS_FAILED,
        "%s: the job has ended with no summary, or its folder was removed or taken; --resume goes "
        "on from the newest checkpoint",
        dir);
}

Status supervise(const Request *request, const Config *config, Cluster *cluster, Reporter reporter,
                 Display *display, Error *error)
{
    Supervisor self = {.request = *request,
                       .config = config,
                       .cluster = cluster,
                       .term = &cluster->term,
                       .display = display,
                       .reporter = reporter,
                       .resolved_deck = path_of("%s/" DECK_NAME, config->output.dir),
                       .began = cpu_seconds()};
    cluster->reporter = reporter;
    const bool local = !request->hostfile && !request->takeover && mpirun_is_local();
    TRY(shape_uses_ulfm(config, local, &self.ulfm, error));
    if (request->takeover)
        take_job_over(&self);
    Status status = request->takeover ? STATUS_OK : begin_job(&self, error);
    if (status == STATUS_OK)
        status = launch_until_outcome(&self, error);
    store_close(self.term->token, self.store_guard);
    return cluster_is_deposed(cluster) ? await_successor(&self, error) : status;
}
