/* What `curlew run`, or a command that is launched in the same way, was asked to do. */
#pragma once

#include "src/engine/job.h"

#include <signal.h>
#include <stdbool.h>

enum { TOKEN_TEXT = 33 };

/* Work other than a run, such as a calibration, in which each worker makes whole runs of its own.
 * It is launched, monitored and relaunched as a run is, but has no standbys. */
typedef struct Workload {
    const char *command;
    /* Collective over options->comm. All ranks return the same status. */
    Status (*execute)(const Config *config, int overrides, char *const *override,
                      const JobOptions *options, Error *error);
} Workload;

typedef struct Request {
    const Workload *workload; /* NULL for a run */
    const char *deck;
    int overrides;
    char *const *override;
    int workers; /* 0 without -n */
    bool resume, force;
    const char *restart;
    const volatile sig_atomic_t *stop;
    /* In a rank that a supervisor started: the job's token, and the launch counted from 1. */
    const char *token;
    int launch;
} Request;

Status request_load(const Request *request, Config **config, Error *error);

/* Executes the workload, or else job_run. Sets `*reports` on the rank that should show the
 * error. */
Status request_execute(const Request *request, const Config *config, const JobOptions *options,
                       bool *reports, Error *error);

/* A token that no other job has. */
void token_make(char token[TOKEN_TEXT]);
