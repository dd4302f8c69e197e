/* Calls every function of wave.h, and prints what it gets to three places, since BLASes differ. */
#include <curlew/wave.h>

#include <stdio.h>
#include <stdlib.h>

static CurlewWaveError error;
static float result[6];

static void show(const char *name, int status)
{
    printf("%s %d:", name, status);
    for (int i = 0; i < 6; i++)
        printf(" %.3f", result[i]);
    puts("");
}

int main(void)
{
    float a[] = {0.5F, -1, 0.25F, 1, -0.75F, 0.5F}, b[] = {1, 2, 3, 4, 5, 7};
    const CurlewTensor x = curlew_dense(a, 1, 1, 3, 2), y = curlew_dense(b, 1, 1, 3, 2),
                       out = curlew_dense(result, 1, 1, 3, 2);
    printf("abi %d\n", curlew_wave_abi_version());
    show("rectify", curlew_wave_rectify(&x, 0.05F, b, 1, &out, &error));
    show("glu", curlew_wave_glu(&x, &y, &out, &error));
    show("rope", curlew_wave_rope(&y, 2, CURLEW_WAVE_ROPE_BASE, &out, &error));

    for (CurlewFeatures kind = CURLEW_FEATURES_TAYLOR; kind <= CURLEW_FEATURES_WAVE; kind++) {
        const CurlewWaveOptions options = {.batch = 1, .heads = 1, .dim = 2, .features = kind};
        const CurlewWaveBlock block = {x, x, y, out, (const uint8_t[]){1, 0, 1}, 4};
        CurlewWave *first, *second;
        if (curlew_wave_create(&options, &first, &error) ||
            curlew_wave_create(&options, &second, &error))
            return 1;
        show("causal", curlew_wave_causal(first, &block, &error));
        const size_t size = curlew_wave_save(first, NULL, 0);
        void *bytes = malloc(size);
        curlew_wave_save(first, bytes, size);
        if (curlew_wave_restore(second, bytes, size, &error) ||
            curlew_wave_absorb(second, &(CurlewWaveBlock){.k = y, .v = x, .first = 7}, &error) ||
            curlew_wave_add(first, second, &error))
            return 1;
        show("read", curlew_wave_read(first, &block, &error));
        size_t sums;
        curlew_wave_sums(first, &sums);
        printf("position %ld, %zu sums, cut short %d\n", (long)curlew_wave_position(first), sums,
               curlew_wave_restore(second, bytes, size - 1, &error));
        free(bytes);
        curlew_wave_destroy(first);
        curlew_wave_destroy(second);
    }
}
