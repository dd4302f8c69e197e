/* What `curlew run`, or a command that is launched in the same way, was asked to do. */
#pragma once

#include "src/engine/job.h"
#include "src/launch/keeper.h"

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
    const char *hostfile;
    const volatile sig_atomic_t *stop;
    /* In a rank that a supervisor started: the job's token, and the launch counted from 1. */
    const char *token;
    int launch;
    /* And what it adds for a run; see JobOptions. */
    const char *store, *lost_hosts, *lost_at;
    bool has_agent;
    /* In a supervisor that takes over from a lost one: the job folder, and the term to follow. */
    const char *takeover;
    int term;
} Request;

/* The flags that every such command has, as entries of a Syntax. Users give only the first four. */
#define REQUEST_FLAGS(request)                                                                     \
    {"-n", .count = &(request).workers}, {"--hostfile", .text = &(request).hostfile},              \
        {"--resume", .given = &(request).resume}, {"--force", .given = &(request).force},          \
        {"--job-token", .text = &(request).token}, {"--job-launch", .count = &(request).launch},   \
        {"--job-takeover", .text = &(request).takeover},                                           \
    {                                                                                              \
        "--job-term", .count = &(request).term                                                     \
    }

Status request_load(const Request *request, Config **config, Error *error);

/* Adds the command, the deck, the flags that ranks need too, and the overrides. `program` then
 * points into `words`. */
typedef struct RequestWords {
    Path deck, restart;
} RequestWords;
void request_add_words(const Request *request, RequestWords *words, Program *program);

/* Executes the workload, or else job_run. Sets `*reports` on the rank that should show the
 * error. */
Status request_execute(const Request *request, const Config *config, const JobOptions *options,
                       bool *reports, Error *error);

/* A token that no other job has. */
void token_make(char token[TOKEN_TEXT]);
