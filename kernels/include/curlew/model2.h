/* Model interface 2: the header that a model includes. One source serves both precisions.
 *
 *     enum { U };
 *     CURLEW_FIELDS({"u", "0", "the temperature"})
 *
 *     CURLEW_POINT void conduct(CurlewPoint p)
 *     {
 *         curlew_rate(p, U, curlew_laplacian(p, U));
 *     }
 *     CURLEW_RATES(conduction, conduct(p))
 *
 * Curlew finds out which fields each kernel reads and writes, and how far away. Halos, tiling,
 * checkpoints and recovery follow from that. point.h and maths.h have what an update can do, and
 * binary.h the members of the structures. */
#ifndef CURLEW_MODEL2_H
#define CURLEW_MODEL2_H

#ifdef CURLEW_ON_DEVICE
#include <curlew/loops_cuda.h>
#else
#include <curlew/loops.h>
#endif
#include <curlew/maths.h>

typedef CurlewField2 CurlewField;
typedef CurlewQuantity2 CurlewQuantity;
typedef CurlewKernel2 CurlewKernel;
typedef CurlewSetup2 CurlewSetup;
typedef CurlewPlan2 CurlewPlan;

/* ---- Declaring ---- */

/* Lists the fields and then the temporaries, before any kernel. Kernels name them by position. */
#define CURLEW_FIELDS(...)                                                                         \
    static const CurlewField curlew_fields[] = {__VA_ARGS__};                                      \
    enum { CURLEW_FIELD_COUNT = sizeof curlew_fields / sizeof *curlew_fields };

/* Ends the file. The other arguments are members of CurlewModel2, from `.help` on. */
#ifdef CURLEW_ON_DEVICE
#define CURLEW_MODEL(...)
#else
#define CURLEW_MODEL(model, ...)                                                                   \
    extern const CurlewModel2 CURLEW_MODEL_SYMBOL(model);                                          \
    static size_t curlew_list_bytes(bool of_quantities)                                            \
    {                                                                                              \
        return of_quantities ? __builtin_object_size(CURLEW_MODEL_SYMBOL(model).quantities, 0)     \
                             : __builtin_object_size(CURLEW_MODEL_SYMBOL(model).parameters, 0);    \
    }                                                                                              \
    const CurlewModel2 CURLEW_MODEL_SYMBOL(model) = {.interface = 2,                               \
                                                     .real_bytes = sizeof(real),                   \
                                                     .name = #model,                               \
                                                     .fields = curlew_fields,                      \
                                                     .field_count = CURLEW_FIELD_COUNT,            \
                                                     .list_bytes = curlew_list_bytes,              \
                                                     .stretches = CURLEW_TAKES_STRETCH,            \
                                                     __VA_ARGS__};
#endif
#ifdef CURLEW_SINGLE
#define CURLEW_MODEL_SYMBOL(model) curlew_model_##model##_single
#else
#define CURLEW_MODEL_SYMBOL(model) curlew_model_##model##_double
#endif

/* ---- Kernels. Each runs the statement `update` for every CurlewPoint `p`. ---- */

enum { CURLEW_MOST_QUANTITIES = 48 };

#define CURLEW_DEFINE_KERNEL(name, rows, form, outputs, measures, update)                          \
    enum { name##_form = (form), name##_outputs = (outputs), name##_measures = (measures) };       \
    enum { name##_wide = (rows) == 0 };                                                            \
    CURLEW_POINT void name##_update(CurlewPoint p)                                                 \
    {                                                                                              \
        update;                                                                                    \
    }                                                                                              \
    CURLEW_DEFINE_LOOPS(name, ((rows) > 0 ? (rows) : 1))

/* A kernel that puts fields. Updating a few rows together is faster for a very simple stencil. */
#define CURLEW_KERNEL(name, update) CURLEW_KERNEL_OF_ROWS(name, 1, update)
#define CURLEW_KERNEL_OF_ROWS(name, rows, update)                                                  \
    CURLEW_DEFINE_KERNEL(name, rows, CURLEW_EULER_FORM, CURLEW_FIELD_COUNT, false, update)

/* The same for a stencil that reads many neighbours in 3-D and does little with each. */
#define CURLEW_WIDE_KERNEL(name, update) CURLEW_KERNEL_OF_ROWS(name, 0, update)

/* A kernel that puts this cell's term of every quantity. */
#define CURLEW_MEASURE(name, update)                                                               \
    CURLEW_DEFINE_KERNEL(name, 1, CURLEW_EULER_FORM, CURLEW_MOST_QUANTITIES, true, update)

/* The kernel of an update that gives rates, for one CurlewIntegrator. */
#define CURLEW_RATES_FOR(name, integrator, update)                                                 \
    CURLEW_DEFINE_KERNEL(name##_stage, ((integrator) == CURLEW_EULER ? CURLEW_EULER_ROWS : 1),     \
                         ((integrator) == CURLEW_EULER ? CURLEW_EULER_FORM                         \
                          : (integrator) == CURLEW_RK3 ? CURLEW_BLENDED_FORM                       \
                          : (integrator) == CURLEW_RK4 ? CURLEW_RK4_FORM                           \
                                                       : CURLEW_IMEX_FORM),                        \
                         ((integrator) == CURLEW_IMEX ? CURLEW_INPUT_PORT(CURLEW_FIELD_COUNT, 0)   \
                                                      : CURLEW_FIELD_COUNT),                       \
                         false, update)                                                            \
    static const CurlewRates name = {(integrator) == CURLEW_EULER ? &name##_stage : NULL,          \
                                     (integrator) == CURLEW_RK3 ? &name##_stage : NULL,            \
                                     NULL,                                                         \
                                     NULL,                                                         \
                                     (integrator) == CURLEW_RK4 ? &name##_stage : NULL,            \
                                     (integrator) == CURLEW_IMEX ? &name##_stage : NULL};
#define CURLEW_EULER_ROWS (CURLEW_FIELD_COUNT > 2 ? 1 : 2)

/* The kernels for both Euler's method and RK3. The second can be compensated too. */
#define CURLEW_RATES(name, update)                                                                 \
    CURLEW_PLAIN_FORMS(name, update)                                                               \
    static const CurlewRates name = {&name##_euler, &name##_blended};
#define CURLEW_COMPENSATED_RATES(name, update)                                                     \
    CURLEW_PLAIN_FORMS(name, update)                                                               \
    CURLEW_DEFINE_KERNEL(name##_summed, 1, CURLEW_SUMMED_FORM,                                     \
                         CURLEW_INPUT_PORT(CURLEW_FIELD_COUNT, 0), false, update)                  \
    CURLEW_DEFINE_KERNEL(name##_compensated, 1, CURLEW_COMPENSATED_FORM,                           \
                         CURLEW_INPUT_PORT(CURLEW_FIELD_COUNT, 0), false, update)                  \
    static const CurlewRates name = {&name##_euler, &name##_blended, &name##_summed,               \
                                     &name##_compensated};
#define CURLEW_PLAIN_FORMS(name, update)                                                           \
    CURLEW_KERNEL_OF_ROWS(name##_euler, CURLEW_EULER_ROWS, update)                                 \
    CURLEW_DEFINE_KERNEL(name##_blended, 1, CURLEW_BLENDED_FORM, CURLEW_FIELD_COUNT, false, update)

/* ---- Planning. Kernels run in the order in which they are added. ---- */

/* Adds a kernel that runs
 *
 *   CURLEW_AT_START        once, on the initial fields;
 *   CURLEW_IN_STEP         in every step;
 *   CURLEW_BEFORE_RATES    before each evaluation of the next rates that are integrated;
 *   CURLEW_BEFORE_OUTPUT   before the fields are checked or shown. How often is not fixed, so a
 *                          step must not read what it writes. */
static inline void curlew_add_kernel(CurlewPlan *plan, CurlewWhen when, const CurlewKernel *kernel)
{
    plan->add_stage(plan, when, kernel, 0, 0);
}

/* Adds to the step a kernel whose time, and that of its inputs, is t + fraction dt. */
static inline void curlew_add_kernel_at(CurlewPlan *plan, double fraction,
                                        const CurlewKernel *kernel)
{
    plan->add_stage(plan, CURLEW_IN_STEP, kernel, fraction, 0);
}

/* For a Runge-Kutta method of one's own: the same, with a number that curlew_substep gives back. */
static inline void curlew_add_to_substep(CurlewPlan *plan, int substep, double fraction,
                                         const CurlewKernel *kernel)
{
    plan->add_stage(plan, CURLEW_IN_STEP, kernel, fraction, substep);
}

/* Adds an exact mean, which is taken when a kernel would run. */
static inline void curlew_add_mean(CurlewPlan *plan, CurlewWhen when, const CurlewMean *mean)
{
    plan->add_mean(plan, when, mean, 0);
}

/* In a CurlewSolve: a field, a temporary or a CURLEW_INPUT, alone or times a number. */
#define CURLEW_OF(field) CURLEW_TIMES(1, field)
#define CURLEW_TIMES(number, field) ((CurlewFactor){(number), true, (field)})

/* Adds a global solve, which runs when a kernel would. Its unknown may be its source too. */
static inline void curlew_add_solve(CurlewPlan *plan, CurlewWhen when, const CurlewSolve *solve)
{
    plan->add_solve(plan, when, solve, 0);
}

static inline void curlew_add_solve_at(CurlewPlan *plan, double fraction, const CurlewSolve *solve)
{
    plan->add_solve(plan, CURLEW_IN_STEP, solve, fraction);
}

/* Makes the equation of a field that the next curlew_integrate advances, with CURLEW_IMEX,
 *
 *     capacity du/dt + a u + lap[0] L u + ... = capacity rate
 *
 * The terms have no source, and their factors are numbers and inputs. */
static inline void curlew_add_implicit(CurlewPlan *plan, const CurlewSolve *terms)
{
    plan->add_implicit(plan, terms);
}

/* Adds to the step the stages that advance each field that has a rate. */
static inline void curlew_integrate(CurlewPlan *plan, const CurlewRates *rates,
                                    CurlewIntegrator integrator, bool compensated)
{
    plan->integrate(plan, rates, integrator, compensated);
}

/* Sets weight[axis] = coefficient / h^2, as curlew_weighted_d2 wants it. */
static inline void curlew_laplacian_weights(const CurlewGrid *grid, double coefficient,
                                            double *weight)
{
    for (int axis = 0; axis < grid->dims; axis++)
        weight[axis] = coefficient / (grid->spacing[axis] * grid->spacing[axis]);
}

#endif
