/* The heartbeat server: a process beside the supervisor that answers the agents' beats, and notes
 * when it last heard each. It goes on while the supervisor is suspended by Ctrl-Z or is blocked on
 * a file, so neither looks like a lost host.
 *
 * If the supervisor is killed while its host lives, somebody wanted the job to end. The server then
 * removes the job folder and dismisses the agents. */
#pragma once

#include "src/launch/hosts/beat.h"

#include <stdatomic.h>
#include <sys/types.h>

typedef struct Heard {
    _Atomic double at; /* by the server's clock */
    atomic_int launch; /* as in Beat; 0 until the first */
    atomic_int processors;
    atomic_bool dismissed; /* the supervisor has given the host up */
} Heard;

/* Shared by the two processes. */
typedef struct BeatServer {
    pid_t pid;
    size_t bytes;
    atomic_int launch;  /* what it answers; the supervisor sets it */
    atomic_int home;    /* the host whose agent runs beside it, or -1 */
    _Atomic double now; /* seconds since its start, without those for which it was not running */
    Heard heard[];      /* by host */
} BeatServer;

/* Sets the term's endpoint. It answers with the term's launch at first. */
Status beat_server_start(const char *folder, JobTerm *term, BeatServer **server, Error *error);
void beat_server_end(BeatServer *server); /* accepts NULL */
