/* The public AdamW call: checks its settings, and divides the parameters among threads. */
#include "src/api/simulation.h"

#include "kernels/base/cpu.h"
#include "kernels/base/threads.h"
#include "src/api/include/curlew/adamw.h"
#include "src/solvers/adamw.h"

enum { MOST_THREADS = 1024, FEWEST_FOR_A_THREAD = 1 << 15 };
static const int64_t MOST_PARAMETERS = (int64_t)1 << 48;

static Status check_range(const char *name, double value, double least, double above, Error *error)
{
    if (value >= least && value < above)
        return STATUS_OK;
    if (isinf(above))
        return FAIL(error, STATUS_BAD_INPUT, "%s: expected a finite number, %g or more; found %g",
                    name, least, value);
    return FAIL(error, STATUS_BAD_INPUT, "%s: expected %g or more, and below %g; found %g", name,
                least, above, value);
}

static Status check_group(const CurlewAdamwGroup *group, int64_t most, Error *error)
{
    TRY(check_range("count", (double)group->count, 0, (double)most, error));
    TRY(check_range("learning_rate", group->learning_rate, 0, INFINITY, error));
    TRY(check_range("weight_decay", group->weight_decay, 0, INFINITY, error));
    return check_range("depth", group->depth, 0, INFINITY, error);
}

static Status check(const CurlewAdamw *adamw, int64_t step, AdamwArrays arrays, int64_t *total,
                    Error *error)
{
    if (!adamw || adamw->groups < 1 || !adamw->group)
        return FAIL(error, STATUS_BAD_INPUT, "AdamW needs one group or more");
    if (!arrays.parameters || !arrays.gradient || !arrays.m || !arrays.v)
        return FAIL(error, STATUS_BAD_INPUT, "AdamW needs all four arrays");
    TRY(check_range("step", (double)step, 1, INFINITY, error));
    TRY(check_range("beta1", adamw->beta1, 0, 1, error));
    TRY(check_range("beta2", adamw->beta2, 0, 1, error));
    TRY(check_range("epsilon", adamw->epsilon, 1e-30, INFINITY, error));
    TRY(check_range("layer_decay", adamw->layer_decay, 0, INFINITY, error));
    TRY(check_range("threads", adamw->threads, 1, MOST_THREADS + 1, error));
    for (int i = 0; i < adamw->groups; i++) {
        if (check_group(&adamw->group[i], MOST_PARAMETERS - *total, error) != STATUS_OK)
            return error_context(error, "group %d", i);
        *total += adamw->group[i].count;
    }
    const uintptr_t start[] = {(uintptr_t)arrays.parameters, (uintptr_t)arrays.gradient,
                               (uintptr_t)arrays.m, (uintptr_t)arrays.v};
    for (int i = 0; i < 4; i++)
        for (int j = 0; j < 4; j++)
            if (i != j && start[i] - start[j] < (uintptr_t)*total * sizeof(float))
                return FAIL(error, STATUS_BAD_INPUT, "AdamW's four arrays must not overlap");
    return STATUS_OK;
}

static void update_part(const CurlewAdamw *adamw, int64_t step, AdamwArrays arrays, int64_t first,
                        int64_t end)
{
    const CurlewIsa isa = cpu_best_isa();
    const CurlewAdamwGroup *group = adamw->group;
    for (int64_t at = 0; at < end; at += group++->count) {
        const double rate = group->learning_rate * adamw_power(adamw->layer_decay, group->depth);
        const AdamwRule rule = {adamw->beta1, adamw->beta2, adamw->epsilon, rate,
                                group->weight_decay};
        adamw_update(isa, rule, step, arrays, max64(first, at), min64(end, at + group->count));
    }
}

/* NOLINTBEGIN(readability-non-const-parameter): they are written through `arrays` */
CurlewStatus curlew_adamw_step(const CurlewAdamw *adamw, int64_t step, float *parameters,
                               const float *gradient, float *m, float *v, CurlewError *error)
/* NOLINTEND(readability-non-const-parameter) */
{
    const AdamwArrays arrays = {parameters, gradient, m, v};
    Error cause = {0};
    int64_t total = 0;
    const Status status = check(adamw, step, arrays, &total, &cause);
    if (status != STATUS_OK)
        return simulation_outcome(status, &cause, error);
    const int parts = (int)min64(adamw->threads, 1 + total / FEWEST_FOR_A_THREAD);
    if (threads_start(parts, &cause) != STATUS_OK)
        return simulation_outcome(cause.status, &cause, error);
#pragma omp parallel for num_threads(parts) schedule(static)
    for (int part = 0; part < parts; part++)
        update_part(adamw, step, arrays, total * part / parts, total * (part + 1) / parts);
    return simulation_outcome(STATUS_OK, &cause, error);
}
