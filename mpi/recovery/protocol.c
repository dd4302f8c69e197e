/* The recovery protocol's messages, and what a rank does on each event. */
#include "mpi/recovery/protocol.h"

#include <stdlib.h>
#include <string.h>

/* So many ranks pass FINISH on to all. It reaches every rank unless they all die meanwhile. */
enum { RELAYS = 3 };

typedef enum Kind { HALT = 1, REPORT, ROSTER, MARK, STEP, FINISH } Kind;

/* Any message but a roster. */
typedef struct Message {
    int kind;
    int rank, channel;
    int64_t value;
    RankReport report;
} Message;

Status member_create(Member *member, int rank, int ranks, Transport transport, Policy policy,
                     Error *error)
{
    *member =
        (Member){.rank = rank, .state = MEMBER_HALTING, .transport = transport, .policy = policy};
    member->coordinator = ranks - 1;
    member->workers_step = -1;
    member->roster = roster_create(ranks, error);
    member->dead = allocate((size_t)ranks, sizeof(bool), error);
    member->reported = allocate((size_t)ranks, sizeof(bool), error);
    /* Its pages stay untouched on a rank that never coordinates. */
    member->reports = allocate((size_t)ranks, sizeof(RankReport), error);
    if (!member->roster || !member->dead || !member->reported || !member->reports)
        return error->status;
    return STATUS_OK;
}

void member_destroy(Member *member)
{
    free(member->roster);
    free(member->dead);
    free(member->reported);
    free(member->reports);
    *member = (Member){0};
}

static RankState *state_of(const Member *member, int rank)
{
    return &roster_tables(member->roster).rank_state[rank];
}

static void send(const Member *member, int rank, const void *data, size_t bytes)
{
    if (rank != member->rank && !member->dead[rank])
        member->transport.send(member->transport.context, rank, data, bytes);
}

static void send_to_all(const Member *member, const Message *message)
{
    for (int rank = 0; rank < member->roster->ranks; rank++)
        send(member, rank, message, sizeof *message);
}

static void halt(Member *member)
{
    if (member->state == MEMBER_RUNNING)
        member->state = MEMBER_HALTING;
}

static void register_death(Member *member, int rank)
{
    RankState *state = state_of(member, rank);
    if (state->dead)
        return;
    const bool hung = member->policy.was_fenced(member->policy.context, rank);
    state->dead = true;
    state->health[hung ? CHANNEL_HEARTBEAT : CHANNEL_PROCESS] = MARK_FAULT;
}

/* ---- The coordinator's part ---- */

static void publish_roster(Member *member)
{
    Roster *roster = member->roster;
    const Policy *policy = &member->policy;
    Error error;
    if (roster_advance(roster, member->reports, policy->workers, policy->fit, policy->context,
                       &error) != STATUS_OK) {
        member_finish(member, STATUS_FAILED);
        return;
    }
    roster->kind = ROSTER;
    const int leader = roster_tables(roster).route[0];
    for (int rank = 0; rank < roster->ranks; rank++)
        send(member, rank, roster, roster_bytes(roster->ranks, rank == leader));
    memset(member->reported, 0, (size_t)roster->ranks * sizeof(bool));
    member->collecting = false;
    member->state = MEMBER_RUNNING;
}

/* On the coordinator: halts all ranks if it has not yet, and ends the round once all reported. */
static void coordinate(Member *member)
{
    if (member->coordinator != member->rank || member->state == MEMBER_FINISHED)
        return;
    if (!member->collecting) {
        member->collecting = true;
        send_to_all(member, &(Message){.kind = HALT});
        halt(member);
    }
    for (int rank = 0; rank < member->roster->ranks; rank++)
        if (!member->dead[rank] && !member->reported[rank])
            return;
    publish_roster(member);
}

/* A report may come before its receiver knows that it has become the coordinator. */
static void record_report(Member *member, int from, const RankReport *report)
{
    member->reports[from] = *report;
    member->reported[from] = true;
    coordinate(member);
}

/* ---- Every rank's part ---- */

static void send_report(Member *member)
{
    if (member->coordinator == member->rank)
        record_report(member, member->rank, &member->mine);
    else
        send(member, member->coordinator, &(Message){.kind = REPORT, .report = member->mine},
             sizeof(Message));
}

void member_report(Member *member, const ReplicaId held[MAX_REPLICAS], int shard, Identity identity,
                   bool retires)
{
    if (member->state == MEMBER_FINISHED)
        return;
    member->mine = (RankReport){.epoch = member->roster->epoch,
                                .resumed_epoch = member->resumed_epoch,
                                .shard = shard,
                                .retires = retires,
                                .identity = identity};
    memcpy(member->mine.held, held, sizeof member->mine.held);
    member->state = MEMBER_WAITING;
    send_report(member);
}

void member_on_death(Member *member, int rank)
{
    if (member->dead[rank] || member->state == MEMBER_FINISHED)
        return;
    member->dead[rank] = true;
    register_death(member, rank);
    if (rank != member->coordinator) {
        if (member->collecting || roster_shard_of(member->roster, rank) >= 0)
            coordinate(member);
        return;
    }
    /* The dead coordinator's last roster may have reached only some ranks, so start a new round. */
    while (member->dead[member->coordinator])
        member->coordinator--;
    if (member->state == MEMBER_WAITING)
        send_report(member);
    else
        halt(member);
}

static void adopt_roster(Member *member, const void *data, size_t bytes)
{
    const size_t common = roster_bytes(member->roster->ranks, false);
    memcpy(member->roster, data, common);
    const Identity *identity = bytes > common ? roster_tables(data).identity : NULL;
    for (int rank = 0; rank < member->roster->ranks; rank++) {
        /* A new coordinator has no identities for the dead, so keep those known here. */
        if (identity && identity[rank].pid > 0)
            roster_tables(member->roster).identity[rank] = identity[rank];
        member->dead[rank] |= state_of(member, rank)->dead;
        if (member->dead[rank])
            register_death(member, rank);
    }
    member->state = MEMBER_RUNNING;
}

void member_on_message(Member *member, int from, const void *data, size_t bytes)
{
    Message message = {0};
    memcpy(&message, data, bytes < sizeof message ? bytes : sizeof message);
    if (member->state == MEMBER_FINISHED)
        return;
    const bool from_coordinator = from == member->coordinator;
    if (message.kind == HALT && from_coordinator)
        halt(member);
    else if (message.kind == ROSTER && from_coordinator)
        adopt_roster(member, data, bytes);
    else if (message.kind == REPORT)
        record_report(member, from, &message.report);
    else if (message.kind == MARK)
        state_of(member, message.rank)->health[message.channel] = (int8_t)message.value;
    else if (message.kind == STEP)
        member->workers_step = message.value;
    else if (message.kind == FINISH)
        member_finish(member, (Status)message.value);
}

void member_on_resumed(Member *member)
{
    member->resumed_epoch = member->roster->epoch;
    for (int rank = 0; rank < member->roster->ranks; rank++) {
        RankState *state = state_of(member, rank);
        for (int channel = 0; state->death_epoch && channel < CHANNELS; channel++)
            if (state->health[channel] == MARK_FAULT)
                state->health[channel] = MARK_RECOVERED;
    }
}

void member_mark(Member *member, int rank, Channel channel, Marker marker, bool tell)
{
    state_of(member, rank)->health[channel] = (int8_t)marker;
    if (tell)
        send(member, member->coordinator, &(Message){MARK, rank, (int)channel, marker},
             sizeof(Message));
}

void member_send_step(Member *member, int rank, int64_t step)
{
    send(member, rank, &(Message){.kind = STEP, .value = step}, sizeof(Message));
}

void member_finish(Member *member, Status outcome)
{
    if (member->state == MEMBER_FINISHED)
        return;
    member->state = MEMBER_FINISHED;
    member->outcome = outcome;
    const Message finish = {.kind = FINISH, .value = (int)outcome};
    for (int rank = member->coordinator, relays = 0; rank >= 0 && relays < RELAYS; rank--) {
        relays += !member->dead[rank];
        if (rank == member->rank) {
            send_to_all(member, &finish);
            return;
        }
        send(member, rank, &finish, sizeof finish);
    }
}
