/* The AdamW update, compiled once for each instruction set. All give the same bits. */
#include "src/solvers/adamw.h"

#include <math.h>

/* Both bias corrections are folded into `step_size` and `epsilon`, which leaves one division. */
typedef struct Constants {
    float take1, take2, step_size, epsilon, shrink;
} Constants;

/* The moments move towards their targets, since 1 - beta is far more exact in f32 than beta is. No
 * multiply-add is fused: memory limits the speed anyway, and the plain variant then needs no fmaf.
 */
static inline __attribute__((always_inline)) void update(Constants k, AdamwArrays a, int64_t i)
{
    const float g = a.gradient[i], p = a.parameters[i];
    const float m = a.m[i] + k.take1 * (g - a.m[i]), v = a.v[i] + k.take2 * (g * g - a.v[i]);
    a.m[i] = m;
    a.v[i] = v;
    a.parameters[i] = p - (k.step_size * m / (sqrtf(v) + k.epsilon) + k.shrink * p);
}

typedef void Variant(Constants k, AdamwArrays arrays, int64_t first, int64_t end);

/* NOLINTBEGIN(bugprone-macro-parentheses): attributes and pragmas cannot take them */
#define VARIANT(name, target, hint, fence)                                                         \
    target static void name(Constants k, AdamwArrays arrays, int64_t first, int64_t end)           \
    {                                                                                              \
        hint for (int64_t i = first; i < end; i++)                                                 \
        {                                                                                          \
            update(k, arrays, i);                                                                  \
            fence;                                                                                 \
        }                                                                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

VARIANT(plain, , , __asm__ volatile(""))
#if defined(__x86_64__)
VARIANT(avx2, CURLEW_TARGET_AVX2, CURLEW_INDEPENDENT, (void)0)
VARIANT(avx512, CURLEW_TARGET_AVX512, CURLEW_INDEPENDENT, (void)0)
static Variant *const variants[CURLEW_ISAS] = {plain, avx2, avx512};
#elif defined(__aarch64__)
VARIANT(neon, , CURLEW_INDEPENDENT, (void)0)
static Variant *const variants[CURLEW_ISAS] = {plain, [CURLEW_NEON] = neon};
#else
static Variant *const variants[CURLEW_ISAS] = {plain};
#endif

double adamw_power(double base, int64_t exponent)
{
    double power = 1;
    for (; exponent > 0; exponent /= 2) {
        power *= exponent % 2 ? base : 1;
        base *= base;
    }
    return power;
}

void adamw_update(CurlewIsa isa, AdamwRule rule, int64_t step, AdamwArrays arrays, int64_t first,
                  int64_t end)
{
    const double bias1 = 1 - adamw_power(rule.beta1, step);
    const double root_bias2 = sqrt(1 - adamw_power(rule.beta2, step));
    const Constants k = {
        (float)(1 - rule.beta1), (float)(1 - rule.beta2), (float)(rule.rate * root_bias2 / bias1),
        (float)(rule.epsilon * root_bias2), (float)(rule.rate * rule.weight_decay)};
    variants[isa](k, arrays, first, end);
}
