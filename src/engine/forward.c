/* Steps a deck for a calibration, with no commits or output. */
#include "src/engine/forward.h"

#include "src/engine/run.h"
#include "src/engine/schedule.h"
#include "src/engine/timestep.h"

#include <inttypes.h>
#include <stdlib.h>

struct Forward {
    JobOptions options;
    Run run;
    Epoch *epoch;
    Clock *clock;
    ScanResults results;
};

Status forward_open(const Config *config, Forward **forward, Error *error)
{
    Forward *self = *forward = allocate(1, sizeof *self, error);
    if (!self)
        return STATUS_FAILED;
    self->options = (JobOptions){.comm = MPI_COMM_NULL, .no_folder = true};
    self->epoch = &self->run.epoch;
    self->clock = &self->run.state.working.clock;
    const Status status = run_open(&self->run, config, &self->options, error);
    if (status != STATUS_OK)
        free(self);
    return status;
}

void forward_close(Forward *forward)
{
    run_destroy(&forward->run);
    free(forward);
}

const Clock *forward_clock(const Forward *forward)
{
    return forward->clock;
}

void forward_set_dt(Forward *forward, double dt)
{
    clock_set_dt(forward->clock, dt);
}

Status forward_advance(Forward *forward, int64_t steps, Error *error)
{
    TRY(stepper_advance(&forward->epoch->stepper, forward->clock, steps, forward->clock->dt,
                        error));
    sources_raise_limit(&forward->epoch->stepper.sources, forward->clock);
    clock_advance(forward->clock, steps);
    return STATUS_OK;
}

Status forward_observe(Forward *forward, Error *error)
{
    return stepper_observe(&forward->epoch->stepper, forward->clock, error);
}

Status forward_verify(Forward *forward, Error *error)
{
    const Config *config = forward->epoch->config;
    TRY(inspect(forward->epoch, forward->clock, config->plan.stop_on >= 0, &forward->results,
                error));
    const BadValue *bad = &forward->results.scan.bad;
    if (bad->count == 0)
        return STATUS_OK;
    return FAIL(error, STATUS_UNSTABLE, "%s has reached %g by step %" PRId64 " (t = %.6g)",
                config->model->fields[bad->field].name, bad->value, forward->clock->step,
                forward->clock->time);
}

Backend *forward_fields(Forward *forward)
{
    return &forward->epoch->stepper.backend;
}

Status forward_prepare_derived(Forward *forward, Error *error)
{
    return formulas_prepare_derived(forward->epoch->formulas, forward->clock->time, error);
}

void forward_show(Forward *forward, int field, Box run, void *values)
{
    formulas_show(forward->epoch->formulas, field, run, values);
}

double forward_stable_dt(const Forward *forward)
{
    return stability_dt(forward->epoch->config, forward->results.magnitude);
}

Status forward_choose_dt(Forward *forward, double slack, double *dt, Error *error)
{
    return timestep_choose(forward->epoch, forward->clock, &forward->results,
                           forward->clock->step == 0, slack, dt, error);
}

Status forward_is_settled(Forward *forward, bool *settled, Error *error)
{
    return check_is_settled(forward->epoch, forward->clock, &forward->results, settled, error);
}
