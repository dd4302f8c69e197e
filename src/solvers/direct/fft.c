/* Stockham's FFT across the lanes of vectors, which needs no shuffles. Lengths that have a prime
 * factor above 5 go to FFTW, one line at a time. */
#include "src/solvers/direct/fft.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

typedef struct Complex {
    double re, im;
} Complex;

INLINED Complex add(Complex a, Complex b)
{
    return (Complex){a.re + b.re, a.im + b.im};
}

INLINED Complex subtract(Complex a, Complex b)
{
    return (Complex){a.re - b.re, a.im - b.im};
}

INLINED Complex scale(double factor, Complex a)
{
    return (Complex){factor * a.re, factor * a.im};
}

INLINED Complex rotate(const double by[2], Complex a)
{
    return (Complex){by[0] * a.re - by[1] * a.im, by[0] * a.im + by[1] * a.re};
}

/* Gives a - ib and a + ib. */
INLINED void cross(Complex a, Complex b, Complex *minus, Complex *plus)
{
    *minus = (Complex){a.re + b.im, a.im - b.re};
    *plus = (Complex){a.re - b.im, a.im + b.re};
}

/* The transform of length `radix`. */
INLINED void butterfly(int radix, const Complex *x, Complex *y)
{
    const Complex sum = add(x[1], x[radix - 1]);
    const Complex difference = subtract(x[1], x[radix - 1]);
    if (radix == 2) {
        y[0] = add(x[0], x[1]);
        y[1] = subtract(x[0], x[1]);
    } else if (radix == 3) {
        y[0] = add(x[0], sum);
        cross(subtract(x[0], scale(0.5, sum)), scale(sqrt(0.75), difference), &y[1], &y[2]);
    } else if (radix == 4) {
        const Complex even = add(x[0], x[2]);
        y[0] = add(even, sum);
        y[2] = subtract(even, sum);
        cross(subtract(x[0], x[2]), difference, &y[1], &y[3]);
    } else {
        const double sin72 = sqrt((5 + sqrt(5)) / 8), sin144 = sqrt((5 - sqrt(5)) / 8);
        const Complex inner_sum = add(x[2], x[3]), all = add(sum, inner_sum);
        const Complex inner = subtract(x[2], x[3]);
        const Complex middle = subtract(x[0], scale(0.25, all));
        const Complex spread = scale(sqrt(5) / 4, subtract(sum, inner_sum));
        y[0] = add(x[0], all);
        cross(add(middle, spread), add(scale(sin72, difference), scale(sin144, inner)), &y[1],
              &y[4]);
        cross(subtract(middle, spread), subtract(scale(sin144, difference), scale(sin72, inner)),
              &y[2], &y[3]);
    }
}

/* One butterfly in each lane. The steps count vectors. */
INLINED void butterflies(int radix, const Lanes *from, int64_t from_step, bool rotates,
                         const double *root, int64_t turn, Lanes *to, int64_t to_step)
{
    FOR_EACH_LANE (lane) {
        Complex x[5], y[5];
        UNROLLED
        for (int j = 0; j < radix; j++)
            x[j] = (Complex){from[j * from_step].at[lane], from[j * from_step + 1].at[lane]};
        butterfly(radix, x, y);
        UNROLLED
        for (int j = 0; j < radix; j++) {
            const Complex value = j && rotates ? rotate(root + j * turn, y[j]) : y[j];
            to[j * to_step].at[lane] = value.re;
            to[j * to_step + 1].at[lane] = value.im;
        }
    }
}

/* Splits each of `count` interleaved transforms into `radix` shorter ones. */
INLINED void pass(const Fft *fft, int radix, int64_t count, const Lanes *restrict from,
                  Lanes *restrict to)
{
    const int64_t step = 2 * fft->length / radix, run = 2 * count;
    const double *restrict root = fft->root;
    for (int64_t i = 0; i < run; i += 2)
        butterflies(radix, from + i, step, false, root, 0, to + i, run);
    for (int64_t first = run; first < step; first += run)
        for (int64_t i = 0; i < run; i += 2)
            butterflies(radix, from + first + i, step, true, root, first, to + radix * first + i,
                        run);
}

/* 0 if none divides the length. */
static int radix_of(int64_t length)
{
    return length % 4 == 0 ? 4 : length % 2 == 0 ? 2 : length % 3 == 0 ? 3 : length % 5 ? 0 : 5;
}

WIDE static Lanes *run_passes(const Fft *fft, Lanes *from, Lanes *to)
{
    for (int64_t count = 1; count < fft->length;) {
        const int radix = radix_of(fft->length / count);
        if (radix == 2)
            pass(fft, 2, count, from, to);
        else if (radix == 3)
            pass(fft, 3, count, from, to);
        else if (radix == 4)
            pass(fft, 4, count, from, to);
        else
            pass(fft, 5, count, from, to);
        count *= radix;
        Lanes *const result = to;
        to = from;
        from = result;
    }
    return from;
}

#ifdef CURLEW_HAVE_FFTW
#include <fftw3.h>

/* Every line goes through the same unmeasured plan at the same alignment. */
static void run_plan(const Fft *fft, Lanes *values, Lanes *spare)
{
    const int64_t parts = 2 * fft->length;
    double *in = (double *)spare, *out = (double *)(spare + vectors_for(parts));
    for (int lane = 0; lane < LANES; lane++) {
        for (int64_t i = 0; i < parts; i++)
            in[i] = values[i].at[lane];
        fftw_execute_dft(fft->plan, (fftw_complex *)in, (fftw_complex *)out);
        for (int64_t i = 0; i < parts; i++)
            values[i].at[lane] = out[i];
    }
}

static Status make_plan(Fft *fft, Error *error)
{
    fftw_complex *in = fftw_alloc_complex((size_t)fft->length);
    fftw_complex *out = fftw_alloc_complex((size_t)fft->length);
    if (in && out)
        fft->plan = fftw_plan_dft_1d((int)fft->length, in, out, FFTW_FORWARD, FFTW_ESTIMATE);
    fftw_free(in);
    fftw_free(out);
    if (!fft->plan)
        return FAIL(error, STATUS_FAILED, "FFTW has no plan for length %d", (int)fft->length);
    return STATUS_OK;
}

#else

static void run_plan(const Fft *fft, Lanes *values, Lanes *spare)
{
    (void)fft, (void)values, (void)spare;
}

static Status make_plan(Fft *fft, Error *error)
{
    return FAIL(error, STATUS_BAD_INPUT,
                "this build has no FFTW, so it cannot transform %d cells, which have a prime "
                "factor above 5",
                (int)fft->length);
}

#define fftw_destroy_plan free
#endif

Lanes *fft_run(const Fft *fft, Lanes *work)
{
    Lanes *spare = work + 2 * fft->length;
    if (!fft->plan)
        return run_passes(fft, work, spare);
    run_plan(fft, work, spare);
    return work;
}

Status fft_create(Fft *fft, int64_t length, Error *error)
{
    *fft = (Fft){.length = length};
    int64_t rest = length;
    while (radix_of(rest))
        rest /= radix_of(rest);
    if (rest > 1)
        return make_plan(fft, error);
    fft->root = allocate(2 * (size_t)length, sizeof *fft->root, error);
    if (!fft->root)
        return error->status;
    for (int64_t j = 0; j < length; j++) {
        fft->root[2 * j] = cos(2 * M_PI * (double)j / (double)length);
        fft->root[2 * j + 1] = -sin(2 * M_PI * (double)j / (double)length);
    }
    return STATUS_OK;
}

void fft_destroy(Fft *fft)
{
    if (fft->plan)
        fftw_destroy_plan(fft->plan);
    free(fft->root);
}
