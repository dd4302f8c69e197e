/* OpenMP ends the process when it cannot start a thread, so the threads are tried beforehand. */
#ifndef CURLEW_THREADS_H
#define CURLEW_THREADS_H

#include "kernels/base/error.h"

/* Starts OpenMP's team of `count` threads for the calling thread, or refuses if the limits on
 * memory or processes do not allow that many. */
Status threads_start(int count, Error *error);

#endif
