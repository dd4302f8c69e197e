/* Runs a calibration on one rank: takes the folder, iterates, and writes the results. */
#include "src/tools/calibrate/calibration.h"

#include "io/base/file_sum.h"
#include "kernels/base/cpu.h"
#include "src/engine/preview.h"
#include "src/output/folder.h"
#include "src/output/names.h"
#include "src/tools/calibrate/results.h"
#include "src/tools/calibrate/state.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct Calibration {
    Problem problem;
    WorkerPool pool;
    Search fit;
    Path state_file;
    InputSums inputs;
    bool owns_folder;
    json_t *more; /* for summary.json */
} Calibration;

/* A folder with no state in it is not a calibration's, whatever --resume says. */
static Status take_folder(Calibration *self, Error *error)
{
    const JobOptions *options = self->pool.options;
    const char *dir = self->problem.config->output.dir;
    self->state_file = path_of("%s/" FIT_STATE_NAME, dir);
    const bool resumes = options->resume && file_exists(self->state_file.text);
    if (resumes)
        TRY(fit_state_load(self->state_file.text, &self->problem, &self->fit.state, &self->inputs,
                           error));
    else if (options->resume && options->launch == 0 &&
             file_exists(path_of("%s/" HISTORY_NAME, dir).text))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: holds a run, not a calibration to resume; choose another output.dir", dir);
    const FolderMode mode = resumes ? FOLDER_RESUME : options->force ? FOLDER_FORCE : FOLDER_NEW;
    TRY(folder_spare_inputs(self->problem.start, error));
    TRY(folder_take(dir, mode, options->token, self->problem.file, error));
    self->owns_folder = true;
    TRY(fenced_remove((Lease){dir, options->token}, path_of("%s/" SUMMARY_NAME, dir).text, error));
    char text[PROBLEM_TEXT];
    const int workers = self->pool.team->size, useful = 2 * self->problem.unknowns;
    report(&options->reporter, TONE_NOTE, "%s %s", resumes ? "resuming the fit of" : "fitting",
           problem_text(&self->problem, text));
    if (workers > useful)
        report(&options->reporter, TONE_WARNING,
               "only %d of the %d workers have trials to run; parallel.threads can use more cores",
               useful, workers);
    return STATUS_OK;
}

/* Every trial reads the input files again, so they must stay as they are. */
static Status check_inputs(Calibration *self, bool may_differ, Error *error)
{
    const Config *config = self->problem.start;
    InputSums *known = &self->inputs;
    for (int i = 0; i < INPUT_FILES; i++) {
        AUTO_FD int fd = input_file(config, i) ? file_open_regular(input_file(config, i)) : -1;
        const uint64_t stamp = file_stamp_of_open(fd);
        uint64_t checksum = known->checksum[i];
        if (stamp != known->stamp[i] && !file_sum(fd, 0, 1, &checksum))
            checksum = 0;
        if (known->checksum[i] && checksum != known->checksum[i]) {
            if (!may_differ)
                return input_refuse_change(config, i, error);
            report(&self->pool.options->reporter, TONE_WARNING, "%s",
                   input_describe_change(config, i).text);
        }
        known->checksum[i] = checksum;
        known->stamp[i] = stamp;
    }
    return STATUS_OK;
}

static Status search(Calibration *self, Error *error)
{
    Search *fit = &self->fit;
    const Problem *problem = &self->problem;
    TRY(fit_create(fit, &self->pool, error));
    TRY(take_folder(self, error));
    const Lease lease = {problem->config->output.dir, self->pool.options->token};
    TRY(check_inputs(self, self->pool.options->launch == 0, error));
    TRY(fit_begin(fit, error));
    for (bool first = true; fit->ending == ENDING_NONE; first = false) {
        TRY(check_inputs(self, false, error));
        TRY(fit_state_save(lease, self->state_file.text, problem, &fit->state, &self->inputs,
                           error));
        TRY(results_write_history(fit, error));
        results_show_iterate(fit, first);
        TRY(fit_advance(fit, error));
    }
    return check_inputs(self, false, error);
}

static void amend(void *context, Summary *summary)
{
    Calibration *self = context;
    self->owns_folder = false;
    summary->more = self->more = results_json(&self->fit);
    summary->workers = self->pool.team->size;
    summary->wall_seconds = cpu_seconds() - self->pool.began;
}

static Status run_fitted(Calibration *self, Error *error)
{
    const JobOptions *given = self->pool.options;
    AUTO_CONFIG Config *fitted = NULL;
    TRY(problem_config(&self->problem, fit_present(&self->fit)->value, &fitted, error));
    TRY(results_write(&self->fit, fitted, error));
    results_show(&self->fit);
    const JobOptions options = {.comm = MPI_COMM_NULL,
                                .token = given->token,
                                .stop = given->stop,
                                .reporter = given->reporter,
                                .amend = amend,
                                .context = self};
    bool reports = false;
    const Status status = job_run(fitted, &options, &reports, error);
    if (status == STATUS_OK || status == STATUS_STOPPED)
        return status;
    return error_context(error, "the fit has ended, but its deck did not run to the end");
}

static Status run_optimiser(Calibration *self, Error *error)
{
    Status status = search(self, error);
    Error late;
    (void)pool_run_batch(&self->pool, &(Batch){0}, &late);
    if (status == STATUS_OK)
        status = run_fitted(self, error);
    if (status == STATUS_STOPPED)
        error_set(error, STATUS_STOPPED, "stopped after iteration %" PRId64 "; go on with --resume",
                  max64(0, self->fit.state.iterates - 1));
    if (self->owns_folder) {
        Summary summary = {.status = status,
                           .message = error->message,
                           .token = self->pool.options->token,
                           .threads = self->problem.config->parallel.threads};
        amend(self, &summary);
        (void)record_summary(self->problem.config->output.dir, &summary, &late);
    }
    return status;
}

static Status open_problem(Problem *problem, const Config *config, int overrides,
                           char *const *override, Error *error)
{
    TRY(problem_open(problem, config, overrides, override, error));
    if (problem->unknowns == 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: expected a file with a section such as `calibrate: %s`", config->path,
                    calibrate_section.example);
    Preview preview;
    return preview_run(problem->start, 1, false, &preview, error);
}

/* A trial sends no heartbeat while it sets up, so the whole fit is marked busy, and a hang is left
 * to the supervisor's stall time-out. */
Status calibration_run(const Config *config, int overrides, char *const *override,
                       const JobOptions *options, Error *error)
{
    Team team = team_of(options->comm);
    BUSY_IN_SCOPE(options->heartbeat);
    const double began = cpu_seconds();
    Calibration *self = allocate(1, sizeof *self, error);
    Status status =
        self ? open_problem(&self->problem, config, overrides, override, error) : STATUS_FAILED;
    status = team_agree(&team, status, error);
    if (self) {
        if (status == STATUS_OK)
            status = pool_create(&self->pool, &self->problem, options, &team, began, error);
        if (status == STATUS_OK) {
            status = team.shard == 0 ? run_optimiser(self, error) : pool_serve(&self->pool, error);
            status = team_agree(&team, error->status = status, error);
        }
        pool_destroy(&self->pool);
        problem_close(&self->problem);
        fit_destroy(&self->fit);
        json_decref(self->more);
        free(self);
    }
    team_destroy(&team);
    return status;
}
