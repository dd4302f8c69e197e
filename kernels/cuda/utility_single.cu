/* The kernels of utility.cu in single precision. */
#define CURLEW_SINGLE
#include "kernels/cuda/utility.cu"
