/* Runs a sweep's unfinished cases side by side, each as a `curlew run` that dies with this
 * process. */
#pragma once

#include "src/tools/sweep/cases.h"

#include <signal.h>

typedef struct Runner {
    int first, stride; /* this process runs the cases first, first + stride and so on */
    int at_once;
    int workers; /* of each; 0 to run without -n */
    /* Of the lease on the sweep's folder, whose holder also keeps the table up to date; or NULL. */
    const char *token;
    const volatile sig_atomic_t *stop;
} Runner;

/* The status sums up this process's cases: stopped if any can resume, else failed if any did or was
 * lost, else unstable if any is. */
Status runner_run(const Runner *runner, Cases *cases, Error *error);
