/* test_maths.c in single precision. */
#define CURLEW_SINGLE
#include "tests/kernels/test_maths.c" /* NOLINT(bugprone-suspicious-include) */
