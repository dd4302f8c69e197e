/* The operators that act on each value by itself: the rectifier and the Taylor GLU. */
#include "src/tools/attention/operators/pointwise.h"

#include "kernels/base/bits.h"
#include "src/tools/attention/operators/tensor.h"

VECTORISED static void rectify_row(const float *x, int64_t dim, float alpha, const float *gamma,
                                   float offset, float *out)
{
    if (gamma)
        for (int64_t i = 0; i < dim; i++)
            out[i] = rectified(x[i], alpha) * (offset + gamma[i]);
    else
        for (int64_t i = 0; i < dim; i++)
            out[i] = rectified(x[i], alpha);
}

static Status rectify(const CurlewTensor *x, float alpha, const float *gamma, float offset,
                      const CurlewTensor *out, Error *error)
{
    TRY(tensor_check_shape(x, "x", x->shape, error));
    TRY(tensor_check_shape(out, "out", x->shape, error));
    for (int64_t row = 0, rows = tensor_rows(x); row < rows; row++)
        rectify_row(tensor_nth_row(x, row), x->shape[DIM], alpha, gamma, offset,
                    tensor_nth_row(out, row));
    return STATUS_OK;
}

int curlew_wave_rectify(const CurlewTensor *x, float alpha, const float *gamma, float offset,
                        const CurlewTensor *out, CurlewWaveError *error)
{
    Error cause;
    return return_status(rectify(x, alpha, gamma, offset, out, &cause), &cause, error);
}

VECTORISED static void glu_row(const float *gate, const float *up, int64_t dim, float *out)
{
    for (int64_t i = 0; i < dim; i++) {
        const float a = at_least(cubic(clipped(gate[i], 10)), 1e-4F);
        out[i] = (a - 0.02F * a * a * a) * up[i];
    }
}

static Status glu(const CurlewTensor *gate, const CurlewTensor *up, const CurlewTensor *out,
                  Error *error)
{
    TRY(tensor_check_shape(gate, "gate", gate->shape, error));
    TRY(tensor_check_shape(up, "up", gate->shape, error));
    TRY(tensor_check_shape(out, "out", gate->shape, error));
    for (int64_t row = 0, rows = tensor_rows(gate); row < rows; row++)
        glu_row(tensor_nth_row(gate, row), tensor_nth_row(up, row), gate->shape[DIM],
                tensor_nth_row(out, row));
    return STATUS_OK;
}

int curlew_wave_glu(const CurlewTensor *gate, const CurlewTensor *up, const CurlewTensor *out,
                    CurlewWaveError *error)
{
    Error cause;
    return return_status(glu(gate, up, out, &cause), &cause, error);
}
