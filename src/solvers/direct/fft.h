/* Complex Fourier transforms of LANES lines at once. */
#pragma once

#include "kernels/base/error.h"
#include "src/solvers/direct/lanes.h"

typedef struct Fft {
    int64_t length;
    double *root;             /* the real and imaginary parts of exp(-2 pi i j / length) */
    struct fftw_plan_s *plan; /* only for a length that has a prime factor above 5 */
} Fft;

/* An Fft of zeros may be destroyed. */
Status fft_create(Fft *fft, int64_t length, Error *error);
void fft_destroy(Fft *fft);

/* In vectors. */
static inline int64_t fft_work_size(int64_t length)
{
    return 4 * length + 2;
}

/* Transforms the values at the start of `work`, in which real and imaginary parts alternate, and
 * returns where in `work` the result is. `work` starts on a cache line. */
Lanes *fft_run(const Fft *fft, Lanes *work);
