/* The recovery protocol's messages, and what a rank does on each event. */
#include "mpi/recovery/protocol.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

/* So many of the highest ranks pass FINISH on to all. */
enum { FINISHERS = 3 };

/* The children of a node in the roster's tree. */
enum { FAN_OUT = 4 };

typedef enum Kind { HALT = 1, REPORT, ROSTER, MARK, STEP, FINISH } Kind;

/* Any message but a roster. */
typedef struct Message {
    int kind;
    int rank, channel;
    int64_t value;
    RankReport report; /* sent only in a REPORT */
} Message;

Status member_create(Member *member, int rank, int ranks, Transport transport, Policy policy,
                     Error *error)
{
    *member =
        (Member){.rank = rank, .state = MEMBER_HALTING, .transport = transport, .policy = policy};
    member->coordinator = ranks - 1;
    member->collecting = true; /* all report unasked in a coordinator's first round */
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

static void send_message(const Member *member, int rank, const Message *message)
{
    send(member, rank, message,
         message->kind == REPORT ? sizeof *message : offsetof(Message, report));
}

static void send_to_all(const Member *member, const Message *message)
{
    for (int rank = 0; rank < member->roster->ranks; rank++)
        send_message(member, rank, message);
}

/* The tree's nodes are places in the `route` table, below a root that is the coordinator. */
enum { ROOT = -1 };

static int first_child(int place)
{
    return FAN_OUT * (place + 1);
}

static void send_to_children(const Member *member, const Roster *roster, int place)
{
    const int first = first_child(place);
    for (int child = first; child < first + FAN_OUT && child < roster->living; child++)
        send(member, roster_tables(roster).route[child], roster,
             roster_bytes(roster->ranks, child == 0));
}

static void begin_epoch(Member *member)
{
    send_to_children(member, member->roster, roster_place_of(member->roster, member->rank));
    member->epoch = member->roster->epoch;
    member->state = MEMBER_RUNNING;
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
    send_to_children(member, roster, ROOT);
    memset(member->reported, 0, (size_t)roster->ranks * sizeof(bool));
    member->awaited = 0;
    member->collecting = false;
    begin_epoch(member);
}

/* On the coordinator: halts all ranks if it has not yet, and ends the round once all reported. */
static void coordinate(Member *member)
{
    if (member->coordinator != member->rank || member->state == MEMBER_FINISHED)
        return;
    if (!member->collecting) {
        member->collecting = true;
        send_to_all(member, &(Message){.kind = HALT, .value = member->epoch});
        halt(member);
    }
    for (; member->awaited < member->roster->ranks; member->awaited++)
        if (!member->dead[member->awaited] && !member->reported[member->awaited])
            return;
    publish_roster(member);
}

static bool works_or_relays(const Roster *roster, int rank)
{
    const int place = roster_place_of(roster, rank);
    return place >= 0 && (place < roster->workers || first_child(place) < roster->living);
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
    member->mine.epoch = member->epoch;
    if (member->coordinator == member->rank)
        record_report(member, member->rank, &member->mine);
    else
        send_message(member, member->coordinator,
                     &(Message){.kind = REPORT, .report = member->mine});
}

void member_report(Member *member, const ReplicaId held[MAX_REPLICAS], int shard, Identity identity,
                   bool retires)
{
    if (member->state == MEMBER_FINISHED)
        return;
    /* A new coordinator may have missed the roster that retired this rank. */
    member->mine = (RankReport){.resumed_epoch = member->resumed_epoch,
                                .shard = shard,
                                .retires = retires || state_of(member, member->rank)->retired,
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
        if (member->collecting || works_or_relays(member->roster, rank))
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

static void on_halt(Member *member, int epoch)
{
    if (epoch == member->epoch)
        halt(member);
    if (epoch <= member->epoch)
        return;
    member->epoch = epoch;
    send_report(member);
}

static void on_roster(Member *member, const Roster *roster, size_t bytes)
{
    if (roster->coordinator != member->coordinator || roster->epoch <= member->epoch)
        return;
    const size_t common = roster_bytes(member->roster->ranks, false);
    memcpy(member->roster, roster, common);
    /* It is passed on as it came, without the deaths that only this rank knows of. */
    begin_epoch(member);
    const Identity *identity = bytes > common ? roster_tables(roster).identity : NULL;
    for (int rank = 0; rank < member->roster->ranks; rank++) {
        /* A new coordinator has no identities for the dead, so keep those known here. */
        if (identity && identity[rank].pid > 0)
            roster_tables(member->roster).identity[rank] = identity[rank];
        member->dead[rank] |= state_of(member, rank)->dead;
        if (member->dead[rank])
            register_death(member, rank);
    }
}

void member_on_message(Member *member, int from, const void *data, size_t bytes)
{
    Message message = {0};
    memcpy(&message, data, bytes < sizeof message ? bytes : sizeof message);
    if (member->state == MEMBER_FINISHED)
        return;
    if (message.kind == HALT && from == member->coordinator)
        on_halt(member, (int)message.value);
    else if (message.kind == ROSTER)
        on_roster(member, data, bytes);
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
        send_message(member, member->coordinator, &(Message){MARK, rank, (int)channel, marker});
}

void member_send_step(Member *member, int rank, int64_t step)
{
    send_message(member, rank, &(Message){.kind = STEP, .value = step});
}

void member_finish(Member *member, Status outcome)
{
    if (member->state == MEMBER_FINISHED)
        return;
    member->state = MEMBER_FINISHED;
    member->outcome = outcome;
    const Message finish = {.kind = FINISH, .value = (int)outcome};
    bool tells_all = false;
    for (int rank = member->coordinator, told = 0; rank >= member->rank && told < FINISHERS;
         rank--) {
        told += !member->dead[rank];
        tells_all |= rank == member->rank;
        send_message(member, rank, &finish);
    }
    /* The highest ranks tend to share a host, which the leader and its partner do not. */
    const RosterTables tables = roster_tables(member->roster);
    const int pair[] = {tables.route[0], tables.route[tables.partner[0]]};
    for (int i = 0; i < 2; i++) {
        tells_all |= pair[i] == member->rank;
        send_message(member, pair[i], &finish);
    }
    if (tells_all)
        send_to_all(member, &finish);
}
