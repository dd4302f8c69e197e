/* The calls of curlew.h that step a simulation, feed it, save it or restore it. */
#include "src/api/simulation.h"

#include "io/base/text.h"

#include <inttypes.h>

/* Steps read frames from files and word messages, so they need the C locale. */
static Status step(CurlewSimulation *simulation, int64_t steps, Error *error)
{
    if (steps < 0)
        return FAIL(error, STATUS_BAD_INPUT, "expected 0 steps or more; found %" PRId64, steps);
    TRY(simulation_check_open(simulation, error));
    locale_t callers = text_locale_enter();
    const Status status = steered_step(simulation->run, steps, error);
    text_locale_leave(callers);
    return status;
}

CurlewStatus curlew_step(CurlewSimulation *simulation, int64_t steps, CurlewError *error)
{
    Error cause = {0};
    return simulation_outcome(step(simulation, steps, &cause), &cause, error);
}

static Status feed(CurlewSimulation *simulation, const char *name, const void *frames, bool wide,
                   int64_t count, Error *error)
{
    TRY(simulation_check_open(simulation, error));
    if (!name || !frames || count < 1)
        return FAIL(error, STATUS_BAD_INPUT, "expected a parameter's name and one frame or more");
    const Config *config = simulation->config;
    const int parameter = model_parameter(config->model, name);
    if (parameter < 0 || !curlew_type_is_field(config->model->parameters[parameter].type))
        return FAIL(error, STATUS_BAD_INPUT, "%s has no parameter '%.80s' that takes frames",
                    config->model->name, name);
    if (!config->input[parameter].fed)
        return FAIL(error, STATUS_BAD_INPUT, "%s: model.%s: to feed it, set it to `" FEED_WORD "`",
                    config->path, name);
    TRY(feed_put(&simulation->feed[parameter], simulation->shard.box,
                 steered_clock(simulation->run).step, count, frames, wide, error));
    steered_feed_changed(simulation->run);
    return STATUS_OK;
}

CurlewStatus curlew_feed(CurlewSimulation *simulation, const char *parameter, const float *frames,
                         int64_t count, CurlewError *error)
{
    Error cause = {0};
    return simulation_outcome(feed(simulation, parameter, frames, false, count, &cause), &cause,
                              error);
}

CurlewStatus curlew_feed_double(CurlewSimulation *simulation, const char *parameter,
                                const double *frames, int64_t count, CurlewError *error)
{
    Error cause = {0};
    return simulation_outcome(feed(simulation, parameter, frames, true, count, &cause), &cause,
                              error);
}

CurlewStatus curlew_checkpoint(CurlewSimulation *simulation, const char *path, CurlewError *error)
{
    Error cause = {0};
    Status status = path && *path ? simulation_check_open(simulation, &cause)
                                  : FAIL(&cause, STATUS_BAD_INPUT, "a checkpoint needs a path");
    if (status == STATUS_OK)
        status = steered_save(simulation->run, path, &cause);
    return simulation_outcome(status, &cause, error);
}

static Status restore(CurlewSimulation *simulation, const char *path, Error *error)
{
    TRY(simulation_check_open(simulation, error));
    if (!path)
        return FAIL(error, STATUS_BAD_INPUT, "a checkpoint needs a path");
    if (!simulation->options.no_folder)
        return FAIL(error, STATUS_BAD_INPUT,
                    "a simulation that writes an output folder cannot be restored; resume it");
    TRY(steered_load(simulation->run, path, error));
    for (int parameter = 0; parameter < MAX_PARAMETERS; parameter++)
        feed_destroy(&simulation->feed[parameter]);
    return step(simulation, 0, error);
}

CurlewStatus curlew_restore(CurlewSimulation *simulation, const char *path, CurlewError *error)
{
    Error cause = {0};
    return simulation_outcome(restore(simulation, path, &cause), &cause, error);
}
