/* Samples receivers within time blocks where it can, and gathers the records on the leader. */
#include "src/engine/receivers.h"

#include "src/engine/schedule.h"
#include "src/output/traces.h"

#include <stdlib.h>
#include <string.h>

/* A worker holds this much, and one more record of each set. */
enum { BUFFER_BYTES = 8 << 20 };

static bool records_any(const Epoch *epoch)
{
    return epoch->config->output.receivers.count > 0 && !epoch->job->options->no_folder;
}

/* Whether the steps must pause for each sample: a field is only computed for output, or the step
 * has no room for one more stage. */
static bool must_pause(const Config *config)
{
    const Plan *plan = &config->plan;
    return slots_any(sampling_slots(plan, &config->output.receivers) & plan->observe.writes) ||
           plan->step.count == MAX_STAGES;
}

int64_t receivers_next_stop(const Epoch *epoch, const Clock *clock)
{
    if (!records_any(epoch))
        return INT64_MAX;
    const Config *config = epoch->config;
    const Receivers *receivers = &config->output.receivers;
    int64_t stop = INT64_MAX;
    double step_bytes = 0;
    for (const ReceiverSet *set = receivers->set; set < receivers->set + receivers->count; set++) {
        step_bytes += (double)set->bytes / (double)set->every;
        stop = min64(stop, (clock->step / set->every + 1) * set->every);
    }
    return must_pause(config)
               ? stop
               : clock->step + (int64_t)fmax(1, fmin(1e9, BUFFER_BYTES / step_bytes));
}

static Status open_sampler(Epoch *epoch, Error *error)
{
    Stepper *stepper = &epoch->stepper;
    const Receivers *receivers = &epoch->config->output.receivers;
    if (stepper->sampler)
        return STATUS_OK;
    BUSY_IN_SCOPE(epoch->team.heartbeat);
    if (!(stepper->sampler = team_allocate(&epoch->team, 1, sizeof(PointSampler), error)))
        return error->status;
    const int64_t bytes = BUFFER_BYTES + sampling_bytes(receivers, 0, 1);
    return team_agree(&epoch->team,
                      sampler_create(stepper->sampler, &stepper->arrays, receivers, bytes, error),
                      error);
}

/* Each sample has one owner, and is zero bits elsewhere. */
static Status gather(Epoch *epoch, int64_t bytes, Error *error)
{
    Backend *backend = &epoch->stepper.backend;
    PointSampler *sampler = epoch->stepper.sampler;
    if (backend->ops->device)
        backend->ops->device->samples_to_host(backend, sampler->records, (size_t)bytes);
    trail_add(epoch->stepper.halo.trail, sampler->records, (size_t)bytes);
    TRY(team_reduce(&epoch->team, sampler->records, (size_t)bytes, team_bitwise_or, error));
    if (epoch->config->parallel.audit > 0)
        epoch->samples_hash = checksum_bytes(sampler->records, (size_t)bytes, epoch->samples_hash);
    return STATUS_OK;
}

static void set_times(const PointSampler *sampler, const Clock *clock, int64_t end)
{
    for (int s = 0; s < sampler->receivers->count; s++) {
        const int64_t every = sampler->receivers->set[s].every;
        for (int64_t step = (clock->step + every - 1) / every * every; step < end; step += every) {
            const double time = clock_time_at(clock, step);
            memcpy(sampler->records + sampling_place(sampler->receivers, s, clock->step, step),
                   &time, sizeof time);
        }
    }
}

static Status write_records(Epoch *epoch, const Clock *clock, int64_t end, Error *error)
{
    BUSY_IN_SCOPE(epoch->team.heartbeat);
    TIMED_AS(&epoch->job->timers, SPENT_OUTPUT);
    const PointSampler *sampler = epoch->stepper.sampler;
    const int64_t bytes = sampling_bytes(sampler->receivers, clock->step, end);
    TRY(gather(epoch, bytes, error));
    Status status = STATUS_OK;
    if (epoch_leads(epoch) && !epoch->is_shadow) {
        set_times(sampler, clock, end);
        status = traces_append(&epoch->output, clock->step, end, sampler->records, error);
    }
    memset(sampler->records, 0, (size_t)bytes);
    return team_agree(&epoch->team, status, error);
}

Status receivers_advance(Epoch *epoch, const Clock *clock, int64_t steps, Error *error)
{
    Stepper *stepper = &epoch->stepper;
    const int64_t end = clock->step + steps;
    if (!records_any(epoch) ||
        sampling_bytes(&epoch->config->output.receivers, clock->step, end) == 0)
        return stepper_advance(stepper, clock, steps, clock->dt, error);
    TRY(open_sampler(epoch, error));
    stepper->sampler->first_step = clock->step;
    if (must_pause(epoch->config)) {
        TRY(stepper_observe(stepper, clock, error));
        TRY(stepper_sample(stepper, clock, error));
        TRY(stepper_advance(stepper, clock, steps, clock->dt, error));
    } else {
        TRY(stepper_advance_sampling(stepper, clock, steps, error));
    }
    return write_records(epoch, clock, end, error);
}

/* The samples pass for those of step 0, at which every set is due. */
Status receivers_sample(Epoch *epoch, const Clock *clock, char **records, Error *error)
{
    if (!records_any(epoch))
        return STATUS_OK;
    Stepper *stepper = &epoch->stepper;
    const Receivers *receivers = &epoch->config->output.receivers;
    const int64_t bytes = sampling_bytes(receivers, 0, 1);
    TRY(open_sampler(epoch, error));
    stepper->sampler->first_step = 0;
    TRY(stepper_observe(stepper, clock, error));
    TRY(stepper_sample(stepper, &(Clock){.time = clock->time}, error));
    TRY(gather(epoch, bytes, error));
    if (!(*records = team_allocate(&epoch->team, (size_t)bytes, 1, error)))
        return error->status;
    memcpy(*records, stepper->sampler->records, (size_t)bytes);
    memset(stepper->sampler->records, 0, (size_t)bytes);
    for (int s = 0; s < receivers->count; s++)
        memcpy(*records + sampling_place(receivers, s, 0, 0), &clock->time, sizeof clock->time);
    return stepper_agree_on_devices(stepper, error);
}

Status receivers_publish(Epoch *epoch, const Clock *committed, const char *records,
                         const Clock *working, Error *error)
{
    if (!records)
        return STATUS_OK;
    AUTO_FREE char *beyond = NULL;
    if (working->step != committed->step)
        TRY(receivers_sample(epoch, working, &beyond, error));
    const TraceEnd end = {committed->step, records, beyond};
    const Status status =
        epoch_leads(epoch) ? traces_publish(&epoch->output, &end, error) : STATUS_OK;
    return team_agree(&epoch->team, status, error);
}
