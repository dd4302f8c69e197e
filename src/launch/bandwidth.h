/* Measures the bandwidth and latency between two ranks, for `curlew doctor`. */
#pragma once

#include "io/base/file.h"
#include "src/launch/display.h"

#include <signal.h>

/* Starts two ranks of `curlew doctor --ping-pong`, with or without ULFM's flags. The `result`
 * reads as "9.1 GB/s, latency 0.4 us, on one host". */
Status bandwidth_measure(bool ulfm, const char *placement, const volatile sig_atomic_t *stop,
                         Display *display, Path *result, Error *error);

/* What those ranks do. */
Status bandwidth_ping_pong(Error *error);
