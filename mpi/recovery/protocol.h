/* The recovery protocol, by which a standby takes over from a dead rank. This is one rank's state
 * machine, driven by events; control.h connects it to MPI.
 *
 * It assumes that messages between two ranks arrive in order, that every rank learns of every death
 * sooner or later, and that a rank said to be dead is dead. A rank that hangs is killed by its
 * watchdog ("fenced"), so a hang is handled as a death.
 *
 * The coordinator is the highest rank alive. The job runs in epochs, each with a roster that says
 * which rank works on which shard, and from which committed version they go on.
 *
 *     RUNNING --HALT, a fault, or the coordinator's death--> HALTING
 *     HALTING --the rank stops all transfers and sends its REPORT--> WAITING
 *     WAITING --ROSTER--> RUNNING
 *
 * On a worker's death or the first report, the coordinator sends HALT to all. Once every living
 * rank has reported the copies of shards that it holds, the coordinator builds the next roster. The
 * new workers then fetch their shards (redistribute.h). A launch starts with such a round, and so
 * does a new coordinator; those need no HALT, since every rank reports unasked.
 *
 * A roster's size is proportional to the number of ranks, so it travels down a tree, and each rank
 * passes it on to at most four. The tree is laid over the roster's `route` table, so the relays are
 * workers, unless standbys far outnumber them. The leader is a child of the coordinator, and only
 * its copy has the ranks' identities. A rank takes a roster only if its present coordinator built
 * it, and only if the epoch is newer than any that it knows of.
 *
 * A relay's death may cut some ranks off, so it starts a new round, and nothing is sent twice. HALT
 * names the epoch that it ends. A rank that still waits for that epoch's roster skips it, and
 * reports again. A HALT that the next roster has overtaken is ignored.
 *
 * A roster follows from the reports alone, so a new coordinator needs nothing from the old one. Its
 * epoch is above any that a living rank has seen. It goes on from a version of which every shard
 * has an intact copy, so a commit that a death cut short is completed or undone as a whole.
 *
 * When the workers have agreed on the outcome, each sends FINISH to the few highest ranks, the
 * leader and the leader's partner, and each of those sends it to all before it exits. So it reaches
 * every rank unless they all die meanwhile. */
#pragma once

#include "mpi/recovery/roster.h"

typedef enum MemberState {
    MEMBER_RUNNING,
    MEMBER_HALTING,
    MEMBER_WAITING,
    MEMBER_FINISHED
} MemberState;

/* How the state machine sends a message. */
typedef struct Transport {
    void (*send)(void *context, int rank, const void *data, size_t bytes); /* keeps a copy */
    void *context;
} Transport;

typedef struct Policy {
    int workers; /* wanted; there are fewer once the standbys run out */
    WorkerLimit *fit;
    bool (*was_fenced)(void *context, int rank);
    void *context;
} Policy;

typedef struct Member {
    int rank;
    MemberState state;
    Status outcome;       /* once FINISHED */
    Roster *roster;       /* replaced only while WAITING; its rank states also show later deaths */
    int64_t workers_step; /* from member_send_step; at first -1 */
    /* Private. */
    Transport transport;
    Policy policy;
    int coordinator, resumed_epoch;
    int epoch; /* the roster's, or a later one that this rank has skipped */
    bool *dead;
    RankReport mine, *reports;
    bool *reported, collecting;
    int awaited; /* all ranks below it have reported or died */
} Member;

/* The member starts out HALTING. */
Status member_create(Member *member, int rank, int ranks, Transport transport, Policy policy,
                     Error *error);
void member_destroy(Member *member);

/* Events from the transport. A death may be reported more than once. */
void member_on_death(Member *member, int rank);
void member_on_message(Member *member, int from, const void *data, size_t bytes);

/* Reports that this rank has stopped work, whether told to or not, and which copies it holds. It
 * claims `shard`, or none with -1: the one that it worked on, or in a relaunch the one whose own
 * copy it has adopted. A rank that `retires` gets no shard again. */
void member_report(Member *member, const ReplicaId held[MAX_REPLICAS], int shard, Identity identity,
                   bool retires);

/* The workers of this epoch have resumed, so the deaths that led to it count as recovered. */
void member_on_resumed(Member *member);

/* Sets a health marker in this rank's roster, and with `tell` in the coordinator's too. */
void member_mark(Member *member, int rank, Channel channel, Marker marker, bool tell);

/* Tells a standby or the coordinator the workers' step, so that a drill can strike it on time. */
void member_send_step(Member *member, int rank, int64_t step);

/* Ends the job on every rank. */
void member_finish(Member *member, Status outcome);
