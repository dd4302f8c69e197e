/* Time integrators, for models of the form du/dt = rate(u).
 *
 *     CURLEW_POINT void decay(CurlewPoint p, float *rate)
 *     {
 *         rate[0] = -p.k[0] * curlew_get(p, 0);
 *     }
 *     CURLEW_RATE(decay_kernels, decay, 1, 0)      // one field, no other inputs
 *
 * The rate's input ports are the fields that it advances, then its other inputs.
 *
 * RK3 is Shu and Osher's strong-stability-preserving method, written in increments so that the
 * state is rounded once a step:
 *
 *     k1 = dt rate(u)      k2 = dt rate(u + k1)      k3 = dt rate(u + (k1 + k2)/4)
 *     u' = u + (k1 + k2)/6 + 2 k3/3
 *
 * With compensation, what that rounding lost is kept in a spare word and added to the next
 * increment (Kahan's method). */
#ifndef CURLEW_INTEGRATE_H
#define CURLEW_INTEGRATE_H

#include <curlew/model.h>

#pragma GCC poison CURLEW_RK4 /* only interface 2 has it */

/* The last constants of a stage belong to the integrator. */
enum {
    CURLEW_RATE_CONSTANTS = CURLEW_MAX_CONSTANTS - 2,
    CURLEW_WEIGHT_OF_SUM = CURLEW_RATE_CONSTANTS,
    CURLEW_WEIGHT_OF_NEW
};

typedef struct CurlewRate {
    int fields, others;
    const CurlewKernel *euler, *weighted, *compensated;
} CurlewRate;

CURLEW_POINT void curlew_euler_update(CurlewPoint p, const float *rate, int fields)
{
    CURLEW_UNROLL
    for (int f = 0; f < fields; f++)
        curlew_put(p, f, fmaf(p.dt, rate[f], curlew_get(p, f)));
}

/* Inputs, after the rate's: the fields at the start of the step, the sums of the k so far, and the
 * carries. Outputs: the new fields, sums and carries. A first stage gives its sum weight 0. */
CURLEW_POINT void curlew_weighted_update(CurlewPoint p, const float *rate, int fields, int others,
                                         bool compensated)
{
    const float of_sum = p.k[CURLEW_WEIGHT_OF_SUM], of_new = p.k[CURLEW_WEIGHT_OF_NEW];
    CURLEW_UNROLL
    for (int f = 0; f < fields; f++) {
        const float base = curlew_get(p, fields + others + f);
        const float stored = curlew_get(p, 2 * fields + others + f);
        const float sum = of_sum != 0 ? stored : 0, k = p.dt * rate[f];
        float increment = fmaf(of_sum, sum, of_new * k);
        if (compensated)
            increment += curlew_get(p, 3 * fields + others + f);
        const float next = base + increment;
        curlew_put(p, f, next);
        curlew_put(p, fields + f, sum + k);
        if (compensated)
            curlew_put(p, 2 * fields + f, increment - (next - base));
    }
}

/* Defines the CurlewRate `name` from `function`, which sets rate[0 .. fields). */
#define CURLEW_RATE(name, function, fields, others)                                                \
    CURLEW_KERNEL_OF_ROWS(name##_euler, 2, float rate[fields]; function(p, rate);                  \
                          curlew_euler_update(p, rate, fields))                                    \
    CURLEW_KERNEL(name##_weighted, float rate[fields]; function(p, rate);                          \
                  curlew_weighted_update(p, rate, fields, others, false))                          \
    CURLEW_KERNEL(name##_compensated, float rate[fields]; function(p, rate);                       \
                  curlew_weighted_update(p, rate, fields, others, true))                           \
    static const CurlewRate name = {fields, others, &name##_euler, &name##_weighted,               \
                                    &name##_compensated};

/* A slot in a spare word that no other slot uses. */
static inline int curlew_add_spare(CurlewPlan *plan)
{
    unsigned used = 0;
    for (int s = 0; s < plan->slots; s++)
        used |= plan->slot[s].word == CURLEW_NO_WORD ? 0 : 1U << plan->slot[s].word;
    const bool first_is_free = !(used & 1U << CURLEW_SPARE_0);
    plan->overflowed |= !first_is_free && (used & 1U << CURLEW_SPARE_1);
    return curlew_add_slot(plan, first_is_free ? CURLEW_SPARE_0 : CURLEW_SPARE_1, -1);
}

/* A slot for one component of a flux. */
static inline int curlew_add_flux(CurlewPlan *plan)
{
    const int slot = curlew_add_slot(plan, CURLEW_NO_WORD, -1);
    plan->slot[slot].on_faces = true;
    return slot;
}

/* The first stage of a step, with every port bound that any stage uses. */
static inline CurlewStage curlew_first_stage(CurlewPlan *plan, const CurlewRate *rate,
                                             const CurlewStage *like, int stages, bool compensated)
{
    const int n = rate->fields, base = n + rate->others;
    CurlewStage stage = *like;
    for (int f = 0; f < n; f++) {
        const int field = like->in[f], boundary = plan->slot[field].boundary;
        stage.out[f] = stages > 1 ? curlew_add_slot(plan, CURLEW_NO_WORD, boundary) : field;
        if (stages > 1 || compensated) {
            stage.in[base + f] = stage.in[base + n + f] = field;
            stage.out[n + f] = curlew_add_slot(plan, CURLEW_NO_WORD, -1);
        }
        if (compensated)
            stage.in[base + 2 * n + f] = stage.out[2 * n + f] = curlew_add_spare(plan);
    }
    return stage;
}

/* Appends one time step of `rate` to the plan. `like` gives the radius, the stencil, the constants
 * and the slots of the rate's input ports. Unless it is NULL, `fluxes` runs before each evaluation
 * of the rate, on the same fields, which are its first input ports too. */
static inline void curlew_integrate_fluxes(CurlewPlan *plan, const CurlewStage *fluxes,
                                           const CurlewRate *rate, const CurlewStage *like,
                                           CurlewIntegrator integrator, bool compensated)
{
    static const struct {
        float of_sum, of_new;
        double at;
    } tableau[3] = {{0, 1, 0}, {0.25F, 0.25F, 1}, {1.0F / 6, 2.0F / 3, 0.5}};
    const int n = rate->fields, base = n + rate->others, stages = integrator == CURLEW_RK3 ? 3 : 1;
    /* A kernel has one, two or three outputs for each field. */
    const CurlewKernel *const kernel[] = {NULL, rate->euler, rate->weighted, rate->compensated};
    const int inputs[] = {0, base, base + 2 * n, base + 3 * n};
    const int usual = stages > 1 ? 2 : 1, last = compensated ? 3 : usual;
    plan->overflowed |= inputs[last] > CURLEW_MAX_PORTS;
    if (plan->overflowed)
        return;
    plan->increment_stage = plan->step.count + (fluxes != NULL);
    plan->increments = compensated ? 0 : n;

    CurlewStage stage = curlew_first_stage(plan, rate, like, stages, compensated);
    for (int s = 0; s < stages; s++) {
        const int kind = s == stages - 1 ? last : usual;
        stage.kernel = kernel[kind];
        stage.inputs = inputs[kind];
        stage.outputs = kind * n;
        stage.k[CURLEW_WEIGHT_OF_SUM] = tableau[s].of_sum;
        stage.k[CURLEW_WEIGHT_OF_NEW] = tableau[s].of_new;
        stage.at = tableau[s].at;
        for (int f = 0; f < n && s > 0; f++) {
            stage.in[f] = stage.out[f];
            stage.in[base + n + f] = stage.out[n + f];
            stage.out[f] = s == stages - 1 ? like->in[f] : stage.out[f];
        }
        if (fluxes) {
            CurlewStage *before = curlew_add_stage(plan, &plan->step, fluxes);
            before->at = stage.at;
            __builtin_memcpy(before->in, stage.in, (size_t)n * sizeof *stage.in);
        }
        curlew_add_stage(plan, &plan->step, &stage);
    }
}

/* The same for a rate that reads its fields at neighbours itself. */
static inline void curlew_integrate(CurlewPlan *plan, const CurlewRate *rate,
                                    const CurlewStage *like, CurlewIntegrator integrator,
                                    bool compensated)
{
    CurlewStage stage = *like;
    stage.stencil |= (1U << rate->fields) - 1;
    curlew_integrate_fluxes(plan, NULL, rate, &stage, integrator, compensated);
}

/* Sets weight[axis] = coefficient / h^2, as curlew_laplacian wants it. */
static inline void curlew_laplacian_weights(const CurlewGrid *grid, double coefficient,
                                            float *weight)
{
    for (int axis = 0; axis < grid->dims; axis++)
        weight[axis] = (float)(coefficient / (grid->spacing[axis] * grid->spacing[axis]));
}

#endif
