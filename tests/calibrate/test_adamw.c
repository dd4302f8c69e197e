#include "kernels/base/cpu.h"
#include "src/solvers/adamw.h"
#include "tests/support/expect.h"

#include <math.h>

enum { SIZE = 203, STEPS = 50 };

/* The gradients range from subnormal numbers to 1e12, and the ends are not those of a vector. */
static void descend(CurlewIsa isa, float state[3][SIZE])
{
    float gradient[SIZE];
    for (int i = 0; i < SIZE; i++)
        state[0][i] = sinf((float)i);
    for (int step = 1; step <= STEPS; step++) {
        for (int i = 0; i < SIZE; i++)
            gradient[i] = ldexpf(state[0][i] + cosf((float)(i * step)), i % 180 - 140);
        adamw_update(isa, (AdamwRule){0.9, 0.999, 1e-8, 0.01, 0.1}, step,
                     (AdamwArrays){state[0], gradient, state[1], state[2]}, 3, SIZE - 1);
    }
}

static void every_instruction_set_gives_the_same_bits(void **unused)
{
    (void)unused;
    float plain[3][SIZE] = {{0}};
    descend(CURLEW_PLAIN, plain);
    for (int i = 0; i < SIZE; i++)
        assert_int_equal(plain[0][i] != sinf((float)i), i >= 3 && i < SIZE - 1);
    for (CurlewIsa isa = CURLEW_PLAIN + 1; isa < CURLEW_ISAS; isa++) {
        float vector[3][SIZE] = {{0}};
        if (!cpu_supports(isa))
            continue;
        descend(isa, vector);
        assert_memory_equal(plain, vector, sizeof plain);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_instruction_set_gives_the_same_bits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
