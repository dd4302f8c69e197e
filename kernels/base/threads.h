/* Starts OpenMP's threads safely. OpenMP ends the process if it cannot, so they are tried first. */
#pragma once

#include "kernels/base/error.h"

/* Starts OpenMP's team of `count` threads for the calling thread, or refuses if the limits on
 * memory or processes do not allow that many. */
Status threads_start(int count, Error *error);
