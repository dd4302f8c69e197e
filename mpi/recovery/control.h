/* Runs the recovery protocol over MPI. Of ULFM it uses two things: that a death breaks no
 * communicator, and the list of the dead. It calls no collective, agreement or revocation. */
#ifndef CURLEW_CONTROL_H
#define CURLEW_CONTROL_H

#include "mpi/comm/team.h"
#include "mpi/recovery/protocol.h"

typedef struct Letter Letter;

typedef struct Control {
    Member member;
    /* Private. */
    MPI_Comm comm;
    Heartbeat *heartbeat;
    int deaths;
    double polled;
    void *inbox;
    Letter *outbox;
} Control;

/* Whether this MPI was built with ULFM; given a communicator, also whether it is turned on. */
bool control_available(MPI_Comm comm);

/* `control` must not move afterwards. */
Status control_create(Control *control, MPI_Comm comm, Heartbeat *heartbeat, Policy policy,
                      Error *error);
void control_destroy(Control *control);

/* Hands news to the member, and tells whether it should stop work. Cheap enough for a busy loop.
 * It takes a Control, and fits Team.interrupted. */
bool control_interrupted(void *context);

/* Sleeps for as long as the member is in `state`, or until it gets a new cue. */
void control_sleep_while(Control *control, MemberState state);

#endif
