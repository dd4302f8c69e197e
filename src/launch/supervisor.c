/* Launches a job until it gives an outcome or no relaunch is left.
 *
 * A launch ends with an outcome, which one rank sends on the status channel; otherwise it was lost.
 * mpirun's exit status cannot tell which, as it is 0 when every rank has crashed.
 *
 * A lost job is launched again with the next token, whose lease on the output folder shuts out all
 * earlier launches. If the job held the lease, everything in the folder is its own, and it resumes.
 * If not, the folder may hold another run's results: they are left alone, and the launch is
 * repeated just as the user asked for it. */
#include "src/launch/supervisor.h"

#include "kernels/base/cpu.h"
#include "src/engine/cost.h"
#include "src/engine/job.h"
#include "src/engine/preview.h"
#include "src/launch/allocation.h"
#include "src/launch/monitor.h"
#include "src/output/folder.h"
#include "src/output/lease.h"
#include "src/output/names.h"
#include "src/output/record.h"

#include <string.h>

typedef struct Supervisor {
    Request request; /* for the next launch */
    const Config *config;
    JobShape shape;
    Display *display;
    Reporter reporter;
    char job_token[TOKEN_TEXT];
    Path token; /* of the next launch */
    Path resolved_deck;
    Progress progress; /* the latest of any launch */
    double began;
} Supervisor;

static Status launch_job(Supervisor *self, JobState *job, Error *error)
{
    const Request *request = &self->request;
    Mpirun mpirun;
    TRY(mpirun_prepare(self->shape, &mpirun, error));
    Program *program = &mpirun.program;
    const Path token = self->token;
    self->token = lease_token(self->job_token, request->launch + 1);
    char number[16], deck[PATH_MAX + 2], restart[PATH_MAX + 16], standby[32];
    snprintf(number, sizeof number, "%d", request->launch);
    /* mpirun reads some words as its own, wherever they stand. */
    snprintf(deck, sizeof deck, "%s%s", strchr("-:", request->deck[0]) ? "./" : "", request->deck);
    PROGRAM_ADD(program, request->workload ? request->workload->command : "run", deck,
                "--job-token", token.text, "--job-launch", number);
    if (request->resume)
        PROGRAM_ADD(program, "--resume");
    if (request->force)
        PROGRAM_ADD(program, "--force");
    if (request->restart) {
        snprintf(restart, sizeof restart, "--restart=%s", request->restart);
        PROGRAM_ADD(program, restart);
    }
    for (int i = 0; i < request->overrides; i++)
        PROGRAM_ADD(program, request->override[i]);
    snprintf(standby, sizeof standby, "parallel.standby=%d", self->shape.spares - 1);
    if (self->shape.ulfm && self->shape.spares != self->config->parallel.standby + 1)
        PROGRAM_ADD(program, standby);
    const Monitor monitor = {.dir = self->config->output.dir,
                             .stall_timeout = self->config->parallel.stall_timeout,
                             .stop = request->stop,
                             .reporter = self->reporter,
                             .display = self->display};
    TRY(monitor_launch(&monitor, &mpirun, job, error));
    if (job->progressed)
        self->progress = job->progress;
    return STATUS_OK;
}

/* Takes the folder's lease between launches. Fails if the folder has another job's results. */
static bool hold_folder(const Supervisor *self)
{
    const char *dir = self->config->output.dir;
    const FolderMode mode = folder_is_taken_by(dir, self->token.text) ? FOLDER_RESUME : FOLDER_NEW;
    Error refusal;
    return folder_take(dir, mode, self->token.text, self->request.restart, &refusal) == STATUS_OK;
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

/* Fits the job into the nodes that are left. All standbys but one are given up before any
 * worker. */
static void leave_out_lost_nodes(Supervisor *self, Path *cause)
{
    NodeCheck nodes;
    Error failure;
    if (allocation_check_nodes(2 * self->config->parallel.hang_timeout, &nodes, &failure) !=
        STATUS_OK)
        report(&self->reporter, TONE_WARNING, "%s", failure.message);
    if (nodes.lost == 0)
        return;
    JobShape *shape = &self->shape;
    int *workers = &self->request.workers;
    const int fewest_spares = shape->ulfm ? 2 : 0, *shards = self->config->parallel.shards;
    if (shards[0] == 0)
        *workers = cost_most_workers(self->config,
                                     (int)min64(*workers, max64(1, nodes.tasks - fewest_spares)));
    shape->spares = (int)min64(shape->spares, max64(fewest_spares, nodes.tasks - *workers));
    shape->ranks = *workers + shape->spares;
    *cause = path_of("%s; no answer from %d node%s (%s), which leaves %d worker%s", cause->text,
                     nodes.lost, nodes.lost == 1 ? "" : "s", nodes.names, *workers,
                     *workers == 1 ? "" : "s");
}

static void prepare_relaunch(Supervisor *self, const JobState *lost, const char *cause)
{
    Request *request = &self->request;
    const bool leased = folder_is_taken_by(self->config->output.dir, self->token.text);
    const bool owned = hold_folder(self) || leased;
    /* Once the job has made progress, any other results there are a later job's: keep them. */
    if (self->progress.step > 0 || self->progress.seconds_left != 0)
        request->force = false;
    report(&self->reporter, TONE_WARNING, "%s; relaunch %d of %d%s", cause, request->launch,
           self->config->parallel.relaunches, owned ? ", from the newest checkpoint if any" : "");
    request->launch++;
    if (!owned)
        return;
    const Event event = {.event = "relaunch",
                         .kind = lost->stalled ? "stall" : "lost",
                         .rank = -1,
                         .step = self->progress.step,
                         .seconds = -1,
                         .detail = cause};
    Error failure;
    if (record_event((Lease){self->config->output.dir, self->token.text}, &event, &failure) !=
        STATUS_OK)
        report(&self->reporter, TONE_WARNING, "%s", failure.message);
    request->resume = true;
    request->force = false;
    /* Days into a run, the user's deck may have been edited for the next one. */
    if (!request->workload && file_ends_with(self->resolved_deck.text, self->config->text)) {
        request->deck = self->resolved_deck.text;
        request->overrides = 0;
    }
}

/* Writes the summary that the job could not. */
static Status give_up(const Supervisor *self, const Error *error)
{
    const Summary summary = {.status = error->status,
                             .message = error->message,
                             .token = self->token.text,
                             .step = self->progress.step,
                             .time = self->progress.time,
                             .workers = self->request.workers,
                             .threads = self->shape.threads,
                             .wall_seconds = cpu_seconds() - self->began};
    Error failure;
    if (hold_folder(self) &&
        record_summary(self->config->output.dir, &summary, &failure) != STATUS_OK)
        report(&self->reporter, TONE_WARNING, "%s", failure.message);
    return error->status;
}

static Status launch_until_outcome(Supervisor *self, Error *error)
{
    const Config *config = self->config;
    for (;;) {
        JobState job;
        if (launch_job(self, &job, error) != STATUS_OK)
            return self->request.launch > 1 ? give_up(self, error) : error->status;
        if (job.ended) {
            /* A relaunch that fails before its first step has written no summary. */
            const bool unrecorded =
                self->request.launch > 1 &&
                !record_read_outcome(config->output.dir, self->job_token, error);
            *error = job.outcome;
            return unrecorded && error->status != STATUS_OK ? give_up(self, error) : error->status;
        }
        /* It may have died between writing its summary and sending the outcome. */
        if (record_read_outcome(config->output.dir, self->job_token, error))
            return error->status;
        Path cause = path_of("the job was lost%s", job.started ? "" : " while it started");
        if (job.stalled)
            cause =
                path_of("the job stalled: it made no progress for %g s (parallel.stall_timeout)",
                        config->parallel.stall_timeout);
        if (*self->request.stop) {
            error_set(error, STATUS_STOPPED,
                      "%s before it could stop; --resume goes on from the newest checkpoint",
                      cause.text);
            return give_up(self, error);
        }
        if (self->request.launch > config->parallel.relaunches) {
            error_set(error, STATUS_FAILED,
                      "%s, and no relaunch is left (parallel.relaunches is %d)", cause.text,
                      config->parallel.relaunches);
            return give_up(self, error);
        }
        leave_out_lost_nodes(self, &cause);
        prepare_relaunch(self, &job, cause.text);
    }
}

static JobShape shape_of(const Supervisor *self)
{
    const int workers = self->request.workers, standby = self->config->parallel.standby;
    const bool ulfm = standby > 0 && job_can_protect(MPI_COMM_NULL);
    if (standby > 0 && !ulfm)
        report(&self->reporter, TONE_WARNING,
               "this MPI has no ULFM, so no standby is started: recovery is by relaunch from the "
               "newest checkpoint");
    const int spares = ulfm ? standby + 1 : 0;
    return (JobShape){.ranks = workers + spares,
                      .spares = spares,
                      .threads = self->config->parallel.threads,
                      .ulfm = ulfm};
}

Status supervise(const Request *request, const Config *config, Reporter reporter, Display *display,
                 Error *error)
{
    Preview preview;
    TRY(preview_run(config, request->workload ? 1 : request->workers, false, &preview, error));
    Supervisor self = {.request = *request,
                       .config = config,
                       .display = display,
                       .reporter = reporter,
                       .resolved_deck = path_of("%s/" DECK_NAME, config->output.dir),
                       .began = cpu_seconds()};
    self.request.launch = 1;
    self.shape = shape_of(&self);
    token_make(self.job_token);
    self.token = lease_token(self.job_token, 1);
    return launch_until_outcome(&self, error);
}
