/* Evaluates the parameters that depend on time alone. */
#include "src/engine/signals.h"

#include <stdlib.h>
#include <string.h>

static bool is_signal(const Config *config, int parameter)
{
    return config->model->parameters[parameter].type == CURLEW_SIGNAL;
}

/* The slot of an input that kernels read only in their own cell, as it is given; or -1. */
static int plain_slot(const Config *config, int parameter)
{
    const Plan *plan = &config->plan;
    int found = -1;
    for (int slot = 0; slot < plan->slots; slot++) {
        if (plan->slot[slot].parameter != parameter)
            continue;
        if (found >= 0 || plan->slot[slot].stored || plan->slot[slot].gated ||
            slots_have(plan->ghosted | plan->writes, slot))
            return -1;
        found = slot;
    }
    for (int s = 0; found >= 0 && s < plan->step.count; s++)
        if (slots_have(plan->step.stage[s].reads_nearby, found))
            return -1;
    return plan->solver || config->input[parameter].filter ? -1 : found;
}

Status signals_open(Signals *signals, const Config *config, bool fills_tiles, Error *error)
{
    *signals = (Signals){config};
    bool any = config->plan.has_means;
    for (int parameter = 0; parameter < config->model->parameter_count; parameter++) {
        const FieldSpec *spec = &config->input[parameter];
        const int slot = fills_tiles ? plain_slot(config, parameter) : -1;
        if (!spec->expression || spec->fed || (slot < 0 && !is_signal(config, parameter)))
            continue;
        Expr *expr = NULL;
        if (expr_compile(spec->expression, config->constants, &expr, error) != STATUS_OK)
            return error_context(error, "%s", spec->where);
        if (expr_uses_space(expr) || !expr_uses_time(expr)) {
            expr_free(expr);
            continue;
        }
        signals->of[parameter] = expr;
        signals->uniform |= slot < 0 ? NO_SLOTS : slots_of(slot);
        any = true;
    }
    if (any && !(signals->values = allocate(MAX_PASSES + 1, sizeof *signals->values, error)))
        return STATUS_FAILED;
    for (int number = 0; any && number <= MAX_PASSES; number++)
        memcpy(&signals->values[number].constants, &config->plan.constants,
               sizeof config->plan.constants);
    return STATUS_OK;
}

void signals_close(Signals *signals)
{
    for (int parameter = 0; parameter < MAX_PARAMETERS; parameter++)
        expr_free(signals->of[parameter]);
    free(signals->values);
    *signals = (Signals){0};
}

/* Rounded as the values of any input are. */
static double evaluate(const Signals *signals, int parameter, double time, Error *failure)
{
    const Config *config = signals->config;
    const FieldSpec *spec = &config->input[parameter];
    const bool wide = config->model->wide;
    double exact = NAN, rounded;
    Error ignored; /* it leaves the NaN */
    (void)expr_evaluate(signals->of[parameter], &config->setup.grid, (Box){{0}, {1, 1, 1}}, time,
                        &exact, &ignored);
    reals_from_doubles(&rounded, wide, &exact, 1, config->setup.flushes ? real_least(wide) : 0);
    const double value = real_get(&rounded, wide, 0);
    if (isfinite(value))
        return value;
    if (failure->status == STATUS_OK)
        error_set(failure, STATUS_BAD_INPUT,
                  "%s: expected finite %s values, but '%s' gives %s at t = %.6g", spec->where,
                  real_name(wide), spec->expression, isnan(value) ? "NaN" : "infinity", time);
    return 0;
}

static SignalValues *set_signals(Signals *signals, int number, double time, Error *failure)
{
    const Config *config = signals->config;
    SignalValues *values = &signals->values[number];
    for (int parameter = 0; parameter < config->model->parameter_count; parameter++)
        if (signals->of[parameter] && is_signal(config, parameter))
            real_set(&values->constants, config->model->wide, CURLEW_AT_PARAMETERS + parameter,
                     evaluate(signals, parameter, time, failure));
    return values;
}

const SignalValues *signals_for_pass(Signals *signals, int number, const Stage *stage, double time,
                                     Error *failure)
{
    SignalValues *values = set_signals(signals, number, time, failure);
    values->uniform = signals->uniform;
    for (const Binding *in = stage->in; in < stage->in + stage->inputs; in++) {
        const int parameter = signals->config->plan.slot[in->slot].parameter;
        if (slots_have(signals->uniform, in->slot))
            values->input[parameter] = evaluate(signals, parameter, time, failure);
    }
    return values;
}

const SignalValues *signals_for_state(Signals *signals, double time, Error *failure)
{
    return signals->values ? set_signals(signals, MAX_PASSES, time, failure) : NULL;
}

void signals_set_mean(Signals *signals, const Stage *stage, double mean)
{
    for (int number = 0; number <= MAX_PASSES; number++)
        real_set(&signals->values[number].constants, signals->config->model->wide,
                 CURLEW_AT_K + stage->k_index, mean);
}

void signals_magnitudes(const Signals *signals, double magnitude[MAX_PARAMETERS])
{
    const Config *config = signals->config;
    const void *constants = signals->values ? (const void *)&signals->values[MAX_PASSES].constants
                                            : &config->plan.constants;
    for (int parameter = 0; parameter < config->model->parameter_count; parameter++)
        if (is_signal(config, parameter))
            magnitude[parameter] =
                fabs(real_get(constants, config->model->wide, CURLEW_AT_PARAMETERS + parameter));
}
