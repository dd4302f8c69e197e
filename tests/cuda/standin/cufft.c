/* A stand-in for cuFFT, for tests without a GPU. It sums the series, and overwrites the input of an
 * inverse transform, as cuFFT may. */
#include "standin.h"

#include <complex.h>
#include <cufft.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_PLANS = 8 };

typedef struct Plan {
    int rows, length;
    cufftType type;
    CUstream stream;
    double *values;
    double complex *spectrum;
} Plan;

static Plan plans[MAX_PLANS];

cufftResult cufftPlan2d(cufftHandle *plan, int nx, int ny, cufftType type)
{
    standin_device();
    for (*plan = 0; plans[*plan].rows > 0;)
        REQUIRE(++*plan < MAX_PLANS, "plans leak");
    plans[*plan] = (Plan){nx, ny, type};
    return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream)
{
    plans[plan].stream = stream;
    return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle plan)
{
    REQUIRE(plans[plan].rows > 0, "a plan is destroyed twice");
    standin_device();
    plans[plan] = (Plan){0};
    return CUFFT_SUCCESS;
}

static void transform(double complex *line, int count, int stride, int sign)
{
    double complex *root = calloc(2 * (size_t)count, sizeof *root), *sum = root + count;
    REQUIRE(root, "out of memory");
    for (int i = 0; i < count; i++)
        root[i] = cexp(sign * 2 * M_PI * I * i / count);
    for (int k = 0; k < count; k++)
        for (int i = 0; i < count; i++)
            sum[k] += line[i * stride] * root[i * k % count];
    for (int k = 0; k < count; k++)
        line[k * stride] = sum[k];
    free(root);
}

static bool do_transform(void *data)
{
    const Plan *plan = data;
    const int n = plan->length, rows = plan->rows, modes = n / 2 + 1,
              sign = plan->type == CUFFT_D2Z ? -1 : 1;
    double complex *all = calloc((size_t)n * rows, sizeof *all);
    REQUIRE(all, "out of memory");
    for (int at = 0; at < n * rows; at++) {
        const int i = at % n, j = at / n;
        all[at] = sign < 0    ? plan->values[at]
                  : i < modes ? plan->spectrum[j * modes + i]
                              : conj(plan->spectrum[(rows - j) % rows * modes + n - i]);
    }
    for (int j = 0; j < rows; j++)
        transform(all + j * n, n, 1, sign);
    for (int i = 0; i < n; i++)
        transform(all + i, rows, n, sign);
    for (int at = 0; at < n * rows; at++) {
        if (at % n < modes)
            plan->spectrum[at / n * modes + at % n] = sign < 0 ? all[at] : NAN;
        if (sign > 0)
            plan->values[at] = creal(all[at]);
    }
    free(all);
    return true;
}

static cufftResult execute(Plan plan, cufftType type, double *values, void *spectrum)
{
    REQUIRE(plan.rows > 0 && plan.type == type, "a plan of the wrong type");
    standin_require_device(values, sizeof *values * plan.rows * plan.length);
    standin_require_device(spectrum, sizeof *plan.spectrum * plan.rows * (plan.length / 2 + 1));
    plan.values = values;
    plan.spectrum = spectrum;
    const CUresult result = standin_queue(plan.stream, do_transform, &plan, sizeof plan);
    return result == CUDA_SUCCESS ? CUFFT_SUCCESS : CUFFT_EXEC_FAILED;
}

cufftResult cufftExecD2Z(cufftHandle plan, cufftDoubleReal *idata, cufftDoubleComplex *odata)
{
    return execute(plans[plan], CUFFT_D2Z, idata, odata);
}

cufftResult cufftExecZ2D(cufftHandle plan, cufftDoubleComplex *idata, cufftDoubleReal *odata)
{
    return execute(plans[plan], CUFFT_Z2D, odata, idata);
}
