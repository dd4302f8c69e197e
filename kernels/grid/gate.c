/* Zeroes and flags the incoming values that are not finite, too large, or the missing token. */
#include "kernels/grid/gate.h"

#include "kernels/base/bits.h"
#include "kernels/plan/plan.h"

VECTORISED static int64_t gate(float *restrict values, float *restrict status, int64_t count,
                               float limit, float token, uint32_t keep)
{
    int64_t rejected = 0;
    for (int64_t i = 0; status && i < count; i++) {
        const uint32_t bad = (uint32_t)gate_passes(values[i], limit, token) - 1;
        status[i] = float_of((bits_of(status[i]) & keep) | (bad & CURLEW_CELL_REJECTED));
    }
    for (int64_t i = 0; i < count; i++) {
        const uint32_t bad = (uint32_t)gate_passes(values[i], limit, token) - 1;
        values[i] = float_of(bits_of(values[i]) & ~bad);
        rejected += bad & 1;
    }
    return rejected;
}

int64_t gate_apply(float *values, float *status, int64_t count, const Plan *plan, bool clear)
{
    const uint32_t keep = clear ? ~(uint32_t)CURLEW_CELL_REJECTED : ~0U;
    return gate(values, status, count, plan->gate_limit, plan->gate_token, keep);
}
