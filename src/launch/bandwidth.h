/* Measures the bandwidth and latency between two ranks, for `curlew doctor`. */
#pragma once

#include "kernels/base/error.h"
#include "src/launch/display.h"

#include <signal.h>

typedef struct Bandwidth {
    char text[160]; /* "9.1 GB/s, latency 0.4 us, on one host" */
} Bandwidth;

/* Starts two ranks of `curlew doctor --ping-pong`, with or without ULFM's flags. */
Status bandwidth_measure(bool ulfm, const volatile sig_atomic_t *stop, Display *display,
                         Bandwidth *bandwidth, Error *error);

/* What those ranks do. */
Status bandwidth_ping_pong(Error *error);
