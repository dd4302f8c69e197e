/* Runs the recovery protocol (protocol.h) over MPI: carries its messages and tells it of deaths. Of
 * ULFM, MPI's fault tolerance extension, it uses two things: that a death breaks no communicator,
 * and the list of dead ranks. It calls no collective, agreement or revocation. Where ULFM is absent
 * or turned off, no death is ever heard of, since MPI then ends the whole launch. */
#pragma once

#include "mpi/comm/team.h"
#include "mpi/recovery/protocol.h"

typedef struct Control {
    Member member;
    /* Private. */
    MPI_Comm comm;
    Heartbeat *heartbeat;
    bool hears_deaths;
    int deaths;
    double polled_at;
    void *inbox;
    struct SentMessage *outbox; /* newest first */
} Control;

/* Whether this MPI was built with ULFM; given a communicator, also whether it is turned on. */
bool control_available(MPI_Comm comm);

/* `control` must not move afterwards. */
Status control_create(Control *control, MPI_Comm comm, Heartbeat *heartbeat, Policy policy,
                      Error *error);
void control_destroy(Control *control);

/* Polls for messages and deaths, and returns whether this rank should stop work. Cheap enough for a
 * busy loop. `context` is a Control, so that this can be a team's `interrupted`. */
bool control_interrupted(void *context);

/* Sleeps, polling, until the member leaves `state` or is told a new step. */
void control_sleep_while(Control *control, MemberState state);
