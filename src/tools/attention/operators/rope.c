/* Rotary position embedding (RoPE), with its angles in f64. */
#include "src/tools/attention/operators/rope.h"

#include "kernels/base/bits.h"

#include <inttypes.h>
#include <math.h>

enum { SEEK_EVERY = 1024 }; /* positions, which keeps the drift below 1e-12 */

Status rope_prepare(Rope *rope, int64_t dim, double base, Error *error)
{
    if (dim % 2 || dim > CURLEW_WAVE_MAX_DIM)
        return FAIL(error, STATUS_BAD_INPUT, "RoPE needs an even dim of at most %d, found %" PRId64,
                    CURLEW_WAVE_MAX_DIM, dim);
    if (!isfinite(base) || base < 1)
        return FAIL(error, STATUS_BAD_INPUT, "RoPE needs a finite base of 1 or more, found %g",
                    base);
    rope->pairs = (int)dim / 2;
    for (int j = 0; j < rope->pairs; j++)
        rope->frequency[j] = pow(base, -(double)j / rope->pairs);
    rope_seek(rope, 1, &rope->step);
    return STATUS_OK;
}

void rope_seek(const Rope *rope, int64_t position, Phases *phases)
{
    for (int j = 0; j < rope->pairs; j++)
        sincos((double)position * rope->frequency[j], &phases->sin[j], &phases->cos[j]);
}

VECTORISED static void rotate_pairs(int pairs, const Phases *restrict step, Phases *restrict phases,
                                    const float *x, float *out)
{
    for (int j = 0; j < pairs; j++) {
        const double c = phases->cos[j], s = phases->sin[j], low = x[j], high = x[pairs + j];
        out[j] = (float)(low * c - high * s);
        out[pairs + j] = (float)(high * c + low * s);
        phases->cos[j] = c * step->cos[j] - s * step->sin[j];
        phases->sin[j] = s * step->cos[j] + c * step->sin[j];
    }
}

void rope_rotate(const Rope *rope, Phases *phases, const float *x, float *out)
{
    rotate_pairs(rope->pairs, &rope->step, phases, x, out);
}

static Status rotate(const CurlewTensor *x, int64_t first, double base, const CurlewTensor *out,
                     Error *error)
{
    Rope rope;
    Phases phases;
    TRY(tensor_check_shape(x, "x", x->shape, error));
    TRY(tensor_check_shape(out, "out", x->shape, error));
    TRY(tensor_check_positions(first, x->shape[POSITION], error));
    TRY(rope_prepare(&rope, x->shape[DIM], base, error));
    for (int64_t row = 0, rows = tensor_rows(x); row < rows; row++) {
        const int64_t position = row % x->shape[POSITION];
        if (position % SEEK_EVERY == 0)
            rope_seek(&rope, first + position, &phases);
        rope_rotate(&rope, &phases, tensor_nth_row(x, row), tensor_nth_row(out, row));
    }
    return STATUS_OK;
}

int curlew_wave_rope(const CurlewTensor *x, int64_t first, double base, const CurlewTensor *out,
                     CurlewWaveError *error)
{
    Error cause;
    return return_status(rotate(x, first, base, out, &cause), &cause, error);
}
