/* The automatic time step. At each check it starts as the model's stable step, and is shortened
 * only for one of three reasons:
 *
 *   - An input that depends on t would change too much within a step. See lookahead.c.
 *   - A trial step, taken whole and in two halves, errs by more than the tolerance. See
 *     trials.c.
 *   - The walls feed the fields so fast, or a nonlinear model's own state changes so fast, that the
 *     step would not stay stable until the next check.
 *
 * All of this follows from the deck and the state, so every run of a deck takes the same steps. */
#include "src/engine/timestep.h"

#include "src/engine/schedule.h"
#include "src/engine/trials.h"

#include <inttypes.h>
#include <string.h>

/* A shortened step grows back by this factor at each check. */
static const double GROWTH = 2;

/* Implicit terms may set no limit, but the time must stay finite. */
static const double LONGEST_IMPLICIT = 1e20;

/* Frames that differ by more than this share of their size make the step part of the problem. */
static const double FRAME_CHANGE = 0.02;

/* A leapfrog step from rest errs by about this share of what later ones do. */
static const double AT_REST = 0.05;

/* After n steps of order p, the error in a rough field is up to about 0.4 / n^p of it. */
static const double FEW_STEPS = 40;

/* Implicit terms are suggested for a run of so many steps, if those could be so much longer. */
static const double MANY_STEPS = 10000, NOTABLE_GAIN = 10;

static void warn_once(Epoch *epoch, const Clock *clock, const char *cause)
{
    report(epoch_once(epoch, NOTICE_STEP_WRONG), TONE_WARNING,
           "step %" PRId64 " (t = %.6g): %s, so the automatic time step may be wrong; set time.dt",
           clock->step, clock->time, cause);
}

/* A trial at a turning point of an oscillation finds little error, so after the first checks a
 * leapfrog step does not trust it far. */
static double growth(const Config *config, const Clock *clock)
{
    const int64_t check = clock->step / config->time.check_every;
    if (!leaps(config) || check <= 8)
        return GROWTH;
    return check % 4 != 0 ? 1 : config->plan.nonlinear ? 1.25 : GROWTH;
}

/* ---- Inputs ---- */

/* The leader decides, since the maths libraries of two hosts may differ. */
static Status follow_inputs(Choice *choice, Error *error)
{
    Epoch *epoch = choice->epoch;
    Forecast forecast = {0};
    BUSY_IN_SCOPE(epoch->team.heartbeat);
    if (epoch_leads(epoch))
        forecast = lookahead_limit(&epoch->lookahead, choice->clock->time, choice->dt,
                                   choice->tolerance, choice->magnitude);
    TRY(team_broadcast(&epoch->team, &forecast, sizeof forecast, error));
    if (forecast.input < 0)
        return STATUS_OK;
    const char *where = choice->config->watched[forecast.input].where;
    Error cause;
    error_set(&cause, STATUS_OK, "%s: no step is short enough to follow this input", where);
    if (forecast.failed)
        warn_once(epoch, choice->clock, cause.message);
    choice->reason = forecast.failed ? NULL : where;
    choice->dt = forecast.dt;
    return STATUS_OK;
}

bool timestep_depends_on_feeds(const Config *config)
{
    bool fed = false;
    for (int slot = 0; slot < config->plan.slots; slot++)
        if (slots_have(inputs_coefficients(&config->plan), slot))
            fed |= config->input[config->plan.slot[slot].parameter].fed;
    return fed && config->time.dt == 0;
}

/* Shortens `*dt` if it is not stable for all the frames that a program has fed. */
static Status allow_for_feeds(Epoch *epoch, const Clock *clock, const ScanResults *results,
                              double *dt, Error *error)
{
    const Config *config = epoch->config;
    if (!timestep_depends_on_feeds(config))
        return STATUS_OK;
    FeedSizes fed[MAX_PARAMETERS];
    for (int parameter = 0; parameter < MAX_PARAMETERS; parameter++)
        fed[parameter] = config->input[parameter].feed->sizes;
    TRY(team_reduce(&epoch->team, fed, sizeof fed, team_keep_largest, error));
    double coming[MAGNITUDES];
    memcpy(coming, results->magnitude, sizeof coming);
    for (int parameter = 0; parameter < MAX_PARAMETERS; parameter++) {
        double *magnitude = &coming[MAGNITUDE_OF_PARAMETER + parameter];
        *magnitude = fmax(*magnitude, fed[parameter].batch);
        if (fed[parameter].change > FRAME_CHANGE * fed[parameter].ever)
            warn_once(epoch, clock, "frames that are fed differ from one step to the next");
    }
    if (stability_is_at_risk(config, *dt, coming))
        *dt = stability_longest_dt(config, coming);
    return STATUS_OK;
}

Status timestep_allow_for_feeds(Epoch *epoch, RunState *state, Error *error)
{
    if (!timestep_depends_on_feeds(epoch->config))
        return STATUS_OK;
    ScanResults results;
    double dt = state->committed.clock.dt;
    TRY(inspect(epoch, &state->working.clock, false, &results, error));
    TRY(allow_for_feeds(epoch, &state->working.clock, &results, &dt, error));
    clock_set_dt(&state->committed.clock, dt);
    state->working = state->committed;
    return STATUS_OK;
}

/* ---- The choice ---- */

/* Some models change their fields even in a step of no length: one that learns from each frame, a
 * cellular automaton, the scheme of Lax and Friedrichs. More steps would change their problem. */
static Status counts_steps(const Choice *choice, bool *counts, Error *error)
{
    StepError found;
    TRY(trials_measure(choice, 0, 1, &found, error));
    *counts = trials_excess(choice, &found, choice->tolerance) > 1;
    return STATUS_OK;
}

static Status shorten(Choice *choice, bool anew, Error *error)
{
    if (choice->epoch->lookahead.any)
        TRY(follow_inputs(choice, error));
    choice->asked = choice->reason || choice->config->time.tolerance > 0;
    return trials_are_due(choice, anew) ? trials_shorten(choice, error) : STATUS_OK;
}

/* The model's own step is given up only if it is clearly too long. */
static Status judge_model_step(Choice *choice, bool anew, Error *error)
{
    Epoch *epoch = choice->epoch;
    Choice own = *choice;
    if (choice->config->time.tolerance == 0) {
        own.lenient = true;
        own.tolerance *= STEP_LENIENCE;
    }
    TRY(shorten(&own, anew, error));
    bool counts = false;
    if (own.reason && !own.for_stability)
        TRY(counts_steps(choice, &counts, error));
    if (counts && own.asked)
        warn_once(epoch, choice->clock,
                  "the model changes its fields with each step, however short");
    if (!own.reason || counts)
        return STATUS_OK;
    const double first = choice->dt;
    choice->dt = own.dt;
    TRY(shorten(choice, anew, error));
    report(epoch_once(epoch, NOTICE_STEP_CUT), TONE_NOTE,
           "step %" PRId64 ": the time step is cut from %.6g to %.6g, to follow %s",
           choice->clock->step, first, choice->dt, own.reason);
    return STATUS_OK;
}

/* Diffusion smooths the errors of rough fields away, but needs some steps for it. A shorter step
 * for a short run would give it other bits than the start of a longer one, so this only warns. */
static Status check_length(const Choice *choice, Error *error)
{
    const Config *config = choice->config;
    const double left = config->time.end - choice->clock->time;
    const double steps = fmax(1, left / choice->dt);
    if (left <= 0 || pow(steps, step_order(&config->plan)) >= FEW_STEPS ||
        isinf(stability_limit(config, &config->setup, choice->magnitude)))
        return STATUS_OK;
    StepError found;
    bool counts = false;
    TRY(trials_measure(choice, left / steps, 1, &found, error));
    if (steps * trials_excess(choice, &found, 0.01) <= 1)
        return STATUS_OK;
    TRY(counts_steps(choice, &counts, error));
    if (!counts)
        warn_once(choice->epoch, choice->clock,
                  "the run has too few steps for fields that are so rough");
    return STATUS_OK;
}

/* A step that is not shortened for accuracy is held back by stability alone. */
static void suggest_implicit_terms(const Choice *choice)
{
    const Config *config = choice->config;
    const Clock *clock = choice->clock;
    if (!config->equations.stiff_terms || clock->shortened)
        return;
    const double steps = config->time.steps >= 0 ? (double)(config->time.steps - clock->step)
                                                 : (config->time.end - clock->time) / choice->dt;
    Setup lighter = config->setup;
    lighter.without_stiff_terms = true;
    const double gain = fmin(stability_limit(config, &lighter, choice->magnitude),
                             config->time.max_dt > 0 ? config->time.max_dt : INFINITY) /
                        choice->dt;
    if (steps < MANY_STEPS || !(gain >= NOTABLE_GAIN))
        return;
    report(epoch_once(choice->epoch, NOTICE_STIFF), TONE_NOTE,
           "%s. Terms that are moved to the left side are implicit, and steps may then be %s",
           config->equations.stiff_terms,
           gain < steps ? path_of("about %.0f times as long", gain).text
                        : "as long as accuracy allows");
}

/* Released models keep their meaning for such answers: see stability_dt. */
static Status check_stable_dt(Epoch *epoch, const Clock *clock, const double *magnitude,
                              Error *error)
{
    const Config *config = epoch->config;
    if (config->model->interface == 1 || config->model->classic)
        return STATUS_OK;
    const double dt = stability_limit(config, &config->setup, magnitude);
    if (!(dt > 0) && config->typed)
        return FAIL(
            error, STATUS_BAD_INPUT,
            "%s: step %" PRId64 ": %s is "
            "infinite or undefined in some cell; look for a division by 0, or the root of a "
            "negative number",
            config->path, clock->step,
            config->is_fluid ? "a force, a source or its derivative by a field"
                             : "a coefficient or a wave speed of the equations");
    if (!(dt > 0))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: step %" PRId64
                    ": the stable_dt of model %s gives %g, and must give a positive number",
                    config->path, clock->step, config->model->name, dt);
    if (isinf(dt) && config->time.max_dt == 0 && !config->plan.nonlinear)
        warn_once(epoch, clock, "the model's stable_dt sets no limit");
    return STATUS_OK;
}

/* The state of a nonlinear model may set no limit for a while. Its step then grows with the time.
 */
static double longest_dt(const Config *config, const Clock *clock, bool anew,
                         const double *magnitude)
{
    const double stable = stability_longest_dt(config, magnitude);
    if (!config->plan.nonlinear || anew)
        return stable;
    const double most = config->time.max_dt > 0 ? config->time.max_dt : LONGEST_IMPLICIT;
    if (config->plan.implicit && isinf(stability_limit(config, &config->setup, magnitude)))
        return fmin(GROWTH * clock->dt, most);
    const bool is_free = isinf(stability_limit(config, &config->setup, magnitude)) &&
                         config->time.max_dt == 0 && config->time.steps < 0;
    return fmin(GROWTH * clock->dt, is_free ? fmax(stable, (float)(clock->time / 1000)) : stable);
}

Status timestep_choose(Epoch *epoch, Clock *clock, const ScanResults *results, bool anew,
                       double slack, double *dt, Error *error)
{
    const Config *config = epoch->config;
    *dt = config->time.dt;
    if (*dt > 0)
        return STATUS_OK;
    TRY(check_stable_dt(epoch, clock, results->magnitude, error));
    if (!anew && stability_is_at_risk(config, clock->dt / 2, results->magnitude))
        warn_once(epoch, clock, "the stable step has fallen steeply since the last check");
    *dt = longest_dt(config, clock, anew, results->magnitude);
    TRY(allow_for_feeds(epoch, clock, results, dt, error));
    const double longest = *dt;
    const FieldSpec *frames =
        inputs_frames(&epoch->stepper.inputs, inputs_coefficients(&config->plan));
    if (frames) {
        Error cause;
        error_set(&cause, STATUS_OK, "%s: " INPUTS_FRAMES_WARNING, frames->where);
        warn_once(epoch, clock, cause.message);
        return STATUS_OK;
    }
    clock->shortened = clock->shortened && !anew;
    if (anew && leaps(config))
        slack *= AT_REST;
    Choice choice = {epoch,
                     clock,
                     config,
                     results->magnitude,
                     slack * step_tolerance(config),
                     clock->shortened ? fmin(longest, growth(config, clock) * clock->dt) : longest,
                     longest};
    if (anew && config->plan.implicit)
        TRY(trials_find_first(&choice, error));
    TRY((clock->shortened || config->plan.implicit ? shorten : judge_model_step)(&choice, anew,
                                                                                 error));
    clock->shortened = choice.dt < longest;
    *dt = choice.dt;
    suggest_implicit_terms(&choice);
    return anew && !config->plan.accurate ? check_length(&choice, error) : STATUS_OK;
}
