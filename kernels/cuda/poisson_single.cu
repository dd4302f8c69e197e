/* The kernels of poisson.cu in single precision. */
#define CURLEW_SINGLE
#include "kernels/cuda/poisson.cu"
