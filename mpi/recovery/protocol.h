/* The recovery protocol: one rank's state machine, driven by events. No MPI here.
 *
 * It assumes that messages between two ranks arrive in order, that every rank learns of every
 * death sooner or later, and that a rank said to be dead is dead. Hangs are made deaths by fencing.
 *
 * The coordinator is the highest rank alive. The job runs in epochs, each with its own roster.
 *
 *     RUNNING --HALT, a fault, or the coordinator's death--> HALTING
 *     HALTING --the rank stops all transfers and sends its REPORT--> WAITING
 *     WAITING --ROSTER--> RUNNING
 *
 * On a worker's death or the first report, the coordinator sends HALT to all. Once every living
 * rank has reported, it draws up the next roster and sends it to all. The job starts with such a
 * round. A rank reports once to each coordinator that it waits for, and listens to no other.
 *
 * A roster follows from the reports alone, so a new coordinator needs nothing from the old one. Its
 * epoch is above any that a living rank has seen. It goes on from a version of which every shard
 * has an intact copy, so a commit that a death cut short is completed or undone as a whole.
 *
 * When the workers have agreed on the outcome, each sends FINISH to the few highest ranks, and each
 * of those sends it to all before it leaves. */
#ifndef CURLEW_PROTOCOL_H
#define CURLEW_PROTOCOL_H

#include "mpi/recovery/roster.h"

typedef enum MemberState {
    MEMBER_RUNNING,
    MEMBER_HALTING,
    MEMBER_WAITING,
    MEMBER_FINISHED
} MemberState;

/* What the state machine needs from its surroundings. */
typedef struct Link {
    void (*send)(void *context, int rank, const void *data, size_t bytes); /* keeps a copy */
    void *context;
} Link;

typedef struct Policy {
    int workers; /* as many as this, while there are ranks enough */
    Fit *fit;
    bool (*was_fenced)(void *context, int rank);
    void *context;
} Policy;

typedef struct Member {
    int rank;
    MemberState state;
    Status outcome; /* once FINISHED */
    Roster *roster; /* replaced only while WAITING; its seats also show later deaths */
    int64_t cue;    /* the step that the workers last told this rank of; at first -1 */
    /* Private. */
    Link link;
    Policy policy;
    int coordinator, settled;
    bool *dead;
    Report mine, *reports;
    bool *reported, collecting;
} Member;

/* The member starts out HALTING. */
Status member_create(Member *member, int rank, int ranks, Link link, Policy policy, Error *error);
void member_destroy(Member *member);

/* Events from outside. A death may be told more than once. */
void member_on_death(Member *member, int rank);
void member_on_message(Member *member, int from, const void *data, size_t bytes);

/* This rank has stopped work, whether told to or not. Fill in `retires`, `held` and `identity`. */
void member_report(Member *member, Report report);

/* The workers of this epoch have resumed: the deaths that led to it count as recovered. */
void member_settle(Member *member);

/* Sets a marker in this rank's registry, and with `tell` in the coordinator's. */
void member_mark(Member *member, int rank, Channel channel, Marker marker, bool tell);

/* Tells a rank that has no shard, and so no step, what step it is. For drills. */
void member_cue(Member *member, int rank, int64_t step);

void member_finish(Member *member, Status outcome);

#endif
