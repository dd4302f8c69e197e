/* The heartbeat between hosts. Several times a second, each host's agent sends the supervisor's
 * heartbeat server a UDP datagram, and the server answers it. An answer renews the agent's lease to
 * run the job's processes. Both sides drop any datagram that lacks the job's secret key. */
#pragma once

#include "src/launch/hosts/term.h"

/* In place of a launch's number. */
enum { LAUNCH_OVER = -1 };

typedef struct Beat {
    char key[TOKEN_TEXT];
    bool is_answer;
    int host; /* the agent's position in the term's hosts */
    /* From the server: the only launch that may run. From an agent: the last that it was told of,
     * once it has killed all others. */
    int launch;
    int processors;
    char hostname[HOST_NAME_MAX + 1];
} Beat;

/* The seconds between beats. */
double beat_period(const JobTerm *term);

/* Opens a socket on a free port. `endpoint`, if not NULL, gets the ways to reach it. */
Status beat_open(int *file, Endpoint *endpoint, Error *error);

void beat_send(int socket, const JobTerm *term, Beat beat, struct sockaddr_in to);

/* Waits up to `seconds` for a datagram. True if it is a beat of this job, or with
 * `wants_answer` an answer. */
bool beat_receive(int socket, const JobTerm *term, bool wants_answer, double seconds, Beat *beat,
                  struct sockaddr_in *from);
