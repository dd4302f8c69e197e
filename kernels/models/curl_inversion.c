/* A forward-only adaptive update of two weights in each cell, after a design by PJHkorea. It solves
 * no PDE and trains no network. With a = learning_rate, s = dissipation, y = 1 - s, w = param_w and
 * g = adaptive_gain:
 *
 *     du = w - spatial_u                    dv = w - spatial_v
 *     weight_u' = y weight_u - a g dv       weight_v' = y weight_v + a g du
 *     g' = min(gain_max, g + a (|weight_u' - weight_u| - s g))
 *     control = vorticity_target (du weight_u + dv weight_v)
 *
 * Under steady input the weights settle at (a g / (1 - y)) (-dv, du). The cap on the gain is
 * Curlew's: without it the update diverges wherever |dv| > s / a^2. */
#define CURLEW_SINGLE /* its fields are the members of PinnCell32 */
#include "kernels/models/burgers.h"

enum {
    LEARNING_RATE = BURGERS_VALUES,
    DISSIPATION,
    VORTICITY_TARGET,
    GAIN_MAX,
    SOURCE,
    STREAM,
    LOSS_TOLERANCE,
    GATE_LIMIT,
    GATE_TOKEN
};
static const CurlewParameter parameters[] = {
    BURGERS_PARAMETERS(" of the burgers source"),
    {"learning_rate", CURLEW_NUMBER, "0.005", "size of an update", NULL, 0, HUGE_VAL},
    {"dissipation", CURLEW_NUMBER, "3.125e-5", "share of a weight that a step removes", NULL, 0, 1},
    {"vorticity_target", CURLEW_NUMBER, "1", "factor on the control output"},
    {"gain_max", CURLEW_NUMBER, "1", "cap on the gain", "none", 0, HUGE_VAL},
    {"source", CURLEW_CHOICE, "fixed", "where param_w comes from", "fixed|stream|burgers"},
    {"stream", CURLEW_FIELD, NULL, "frames of the stream source, one for each step"},
    {"loss_tolerance", CURLEW_NUMBER, "0", "stop once the loss is below this", NULL, 0, HUGE_VAL},
    {"gate_limit", CURLEW_NUMBER, "1e6", "reject input larger than this", "none", 0, HUGE_VAL},
    {"gate_token", CURLEW_NUMBER, "-99", "reject input within 1e-3 of this", "none"},
    {NULL}};
enum { FROM_FIXED, FROM_STREAM, FROM_BURGERS };

enum { W, U, V, GAIN, WEIGHT_U, WEIGHT_V };
CURLEW_FIELDS({"param_w", "0", "the input signal w"},
              {"spatial_u", "0", "dw/dx; an input with the fixed source"},
              {"spatial_v", "0", "dw/dy; an input with the fixed source"},
              {"adaptive_gain", "0.1", "the gain g"}, {"weight_u", "1", "the first weight"},
              {"weight_v", "1", "the second weight"},
              {"cell_status", NULL, "2 where the gate rejected the latest input, else 0"},
              {"coordinate_id", NULL, "low 32 bits of the cell's global index"}, BURGERS_FLUXES)

#include "kernels/models/burgers_scheme.h"

enum { LOSS, MEAN_GAIN, MAX_WEIGHT, CONTROL };
static const CurlewQuantity quantities[] = {
    {"loss", "mean square change that an update makes to the weights", CURLEW_MEAN},
    {"mean_gain", "mean of the gain", CURLEW_MEAN},
    {"max_weight", "largest magnitude of a weight", CURLEW_MAXIMUM},
    {"control", "the control output", CURLEW_DERIVED},
    {NULL}};

enum { K_DECAY = BURGERS_CONSTANTS };

typedef struct Pair {
    float u, v;
} Pair;

CURLEW_POINT Pair stored_slopes(CurlewPoint p)
{
    return (Pair){curlew_get(p, U), curlew_get(p, V)};
}

CURLEW_POINT Pair slopes_of_w(CurlewPoint p)
{
    return (Pair){curlew_derivative(p, W, 0), p.dims > 1 ? curlew_derivative(p, W, 1) : 0};
}

CURLEW_POINT Pair next_weights(CurlewPoint p, Pair slope)
{
    const float w = curlew_get(p, W), push = curlew_number(p, LEARNING_RATE) * curlew_get(p, GAIN);
    return (Pair){fmaf(p.k[K_DECAY], curlew_get(p, WEIGHT_U), -(push * (w - slope.v))),
                  fmaf(p.k[K_DECAY], curlew_get(p, WEIGHT_V), push * (w - slope.u))};
}

CURLEW_POINT void adapt(CurlewPoint p, Pair slope)
{
    const Pair next = next_weights(p, slope);
    const float g = curlew_get(p, GAIN), change = fabsf(next.u - curlew_get(p, WEIGHT_U));
    const float gain =
        fmaf(curlew_number(p, LEARNING_RATE), fmaf(-curlew_number(p, DISSIPATION), g, change), g);
    curlew_put(p, GAIN, curlew_min(curlew_number(p, GAIN_MAX), gain));
    curlew_put(p, WEIGHT_U, next.u);
    curlew_put(p, WEIGHT_V, next.v);
}
CURLEW_KERNEL(adapt_to_fixed, adapt(p, stored_slopes(p)))
CURLEW_KERNEL(adapt_to_moving, adapt(p, slopes_of_w(p)))

CURLEW_POINT void store_slopes(CurlewPoint p)
{
    const Pair slope = slopes_of_w(p);
    curlew_put(p, U, slope.u);
    curlew_put(p, V, slope.v);
}
CURLEW_KERNEL(slope_kernel, store_slopes(p))

/* The loss is that of the update which starts from this state, with the input held. */
CURLEW_POINT void measure(CurlewPoint p)
{
    const Pair slope = stored_slopes(p), next = next_weights(p, slope);
    const Pair weight = {curlew_get(p, WEIGHT_U), curlew_get(p, WEIGHT_V)};
    const Pair change = {next.u - weight.u, next.v - weight.v};
    const float w = curlew_get(p, W), g = curlew_get(p, GAIN);
    curlew_put(p, LOSS, 0.5F * fmaf(change.u, change.u, change.v * change.v));
    curlew_put(p, MEAN_GAIN, g);
    curlew_put(p, MAX_WEIGHT, curlew_max(fabsf(weight.u), fabsf(weight.v)));
    curlew_put(p, CONTROL,
               curlew_number(p, VORTICITY_TARGET) *
                   fmaf(w - slope.u, weight.u, (w - slope.v) * weight.v));
}
CURLEW_MEASURE(measure_kernel, measure(p))

static const char *make_plan(const CurlewSetup *setup, CurlewPlan *plan)
{
    const CurlewValue *value = setup->value;
    const int source = (int)value[SOURCE].number;
    if (source == FROM_STREAM && !value[STREAM].set)
        return "model.source: the stream source needs model.stream, an expression in t or a file";
    if (source != FROM_STREAM && value[STREAM].set)
        return "model.stream: it is read only with model.source: stream";

    const int gated = source == FROM_FIXED ? V + 1 : source == FROM_STREAM ? W + 1 : 0;
    for (int field = W; field < gated; field++)
        plan->gate(plan, field, value[GATE_LIMIT].number, value[GATE_TOKEN].number);
    if (source == FROM_STREAM)
        plan->stream(plan, W, STREAM);
    if (source == FROM_BURGERS)
        burgers_add_step(setup, plan, false);

    plan->k[K_DECAY] = 1 - value[DISSIPATION].number;
    if (source == FROM_FIXED) {
        curlew_add_kernel(plan, CURLEW_IN_STEP, &adapt_to_fixed);
    } else {
        curlew_add_kernel_at(plan, 1, &adapt_to_moving);
        curlew_add_kernel(plan, CURLEW_BEFORE_OUTPUT, &slope_kernel);
    }
    plan->stop_on = value[LOSS_TOLERANCE].number > 0 ? LOSS : -1;
    plan->stop_below = value[LOSS_TOLERANCE].number;
    if (isinf(value[GAIN_MAX].number))
        plan->warning = "with gain_max: none, the weights diverge wherever |param_w - spatial_v| "
                        "exceeds dissipation / learning_rate^2 (1.25 by default)";
    return NULL;
}

/* Without the Burgers source a step is one update, whatever its length. */
static double stable_dt(const CurlewSetup *setup, const CurlewState *state)
{
    return setup->value[SOURCE].number == FROM_BURGERS ? burgers_stable_dt(setup, state) : HUGE_VAL;
}

CURLEW_MODEL(curl_inversion,
             .help = "Forward-only adaptation of two weights a cell to an input and its slopes",
             .min_dims = 1, .max_dims = 3, .parameters = parameters, .quantities = quantities,
             .measure = &measure_kernel, .plan = make_plan, .stable_dt = stable_dt,
             .vector = {"spatial_u", "spatial_v"})
