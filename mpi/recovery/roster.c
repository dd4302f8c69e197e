/* Builds the next epoch's roster: the version to start from, the workers, and their partners. */
#include "mpi/recovery/roster.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

size_t roster_bytes(int ranks, bool with_identities)
{
    const size_t each =
        sizeof(RankState) + 4 * sizeof(int) + (with_identities ? sizeof(Identity) : 0);
    return sizeof(Roster) + (size_t)ranks * each;
}

Roster *roster_create(int ranks, Error *error)
{
    Roster *roster = allocate(1, roster_bytes(ranks, true), error);
    if (roster)
        roster->ranks = ranks;
    return roster;
}

RosterTables roster_tables(const Roster *roster)
{
    RosterTables tables = {.rank_state = (RankState *)(roster + 1)};
    tables.route = (int *)(tables.rank_state + roster->ranks);
    tables.partner = tables.route + roster->ranks;
    tables.source = tables.partner + roster->ranks;
    tables.mirrored = tables.source + roster->ranks;
    tables.identity = (Identity *)(tables.mirrored + roster->ranks);
    return tables;
}

int roster_shard_of(const Roster *roster, int rank)
{
    const int *route = roster_tables(roster).route;
    for (int shard = 0; shard < roster->workers; shard++)
        if (route[shard] == rank)
            return shard;
    return -1;
}

/* The last rank only coordinates. */
static bool can_work(const Roster *roster, int rank)
{
    const RankState *rank_state = &roster_tables(roster).rank_state[rank];
    return !rank_state->dead && !rank_state->retired && rank < roster->ranks - 1;
}

int roster_standbys(const Roster *roster)
{
    int count = 0;
    for (int rank = 0; rank < roster->ranks; rank++)
        count +=
            can_work(roster, rank) && roster_tables(roster).rank_state[rank].role != ROLE_WORKER;
    return count;
}

static ReplicaId newest_before(const Roster *roster, const RankReport *report, int64_t version)
{
    ReplicaId newest = {0};
    for (int rank = 0; rank < roster->ranks; rank++)
        for (int i = 0; i < MAX_REPLICAS && !roster_tables(roster).rank_state[rank].dead; i++) {
            const ReplicaId held = report[rank].held[i];
            if (held.version < version && held.version > newest.version)
                newest = held;
        }
    return newest;
}

/* Names a source for each shard of `start`, its own worker where possible. Returns how many copies
 * it lacks of two for each shard, or INT_MAX if some shard has none. */
static int find_sources(Roster *roster, const RankReport *report)
{
    const RosterTables tables = roster_tables(roster);
    const int *parts = roster->start.parts;
    int absent = parts[0] * parts[1] * parts[2], lacking = 2 * absent;
    for (int shard = 0; shard < absent; shard++)
        tables.source[shard] = -1;
    for (int i = 0; i < MAX_REPLICAS; i++)
        for (int rank = 0; rank < roster->ranks; rank++) {
            const ReplicaId held = report[rank].held[i];
            if (tables.rank_state[rank].dead || held.version != roster->start.version)
                continue;
            lacking--;
            if (tables.source[held.shard] < 0) {
                tables.source[held.shard] = rank;
                absent--;
            }
        }
    return absent == 0 ? lacking : INT_MAX;
}

/* The other versions are dropped, so choose the one that lacks the fewest copies and would best
 * survive a further death; of equals, the newest. A version that any rank has applied never lacks
 * more than an older one. */
static void choose_start(Roster *roster, const RankReport *report)
{
    ReplicaId best = {0};
    int least = INT_MAX;
    for (roster->start = newest_before(roster, report, INT64_MAX); roster->start.version > 0;
         roster->start = newest_before(roster, report, roster->start.version)) {
        const int lacking = find_sources(roster, report);
        best = lacking < least ? roster->start : best;
        least = lacking < least ? lacking : least;
    }
    roster->start = best;
    if (best.version > 0)
        find_sources(roster, report);
}

/* Workers keep their shards, and each vacant shard goes to the next standby. If no other rank can
 * work, the coordinator does. */
static void assign_shards(Roster *roster, const RankReport *report, int wanted, WorkerLimit *fit,
                          void *context)
{
    const RosterTables tables = roster_tables(roster);
    int able = 0, coordinator = 0;
    for (int rank = 0; rank < roster->ranks; rank++) {
        able += can_work(roster, rank);
        coordinator = tables.rank_state[rank].dead ? coordinator : rank;
        if (!tables.rank_state[rank].dead && !tables.rank_state[rank].retired)
            tables.rank_state[rank].role = ROLE_STANDBY;
    }
    tables.rank_state[coordinator].role = ROLE_COORDINATOR;
    roster->workers = able == 0 ? 1 : fit(context, able < wanted ? able : wanted);
    for (int shard = 0; shard < roster->workers; shard++)
        tables.route[shard] = able == 0 ? coordinator : -1;
    for (int rank = 0; rank < roster->ranks; rank++) {
        const int shard = can_work(roster, rank) ? report[rank].shard : -1;
        if (shard >= 0 && shard < roster->workers && tables.route[shard] < 0) {
            tables.route[shard] = rank;
            tables.rank_state[rank].role = ROLE_WORKER;
        }
    }
    for (int shard = 0, next = 0; shard < roster->workers; shard++) {
        for (; tables.route[shard] < 0; next++)
            if (can_work(roster, next) && tables.rank_state[next].role != ROLE_WORKER)
                tables.route[shard] = next;
        tables.rank_state[tables.route[shard]].role = ROLE_WORKER;
    }
}

typedef struct HostedShard {
    const char *host;
    int shard;
} HostedShard;

static int by_host(const void *left, const void *right)
{
    const HostedShard *a = left, *b = right;
    const int order = strcmp(a->host, b->host);
    return order ? order : a->shard - b->shard;
}

/* Sorts the shards by host, and takes as partner the shard that is as many places on as the fullest
 * host has workers. That is always on another host, unless one host has most of the workers; then
 * it is so for as many as possible. Each worker holds exactly one mirror. */
static Status assign_partners(Roster *roster, Error *error)
{
    const RosterTables tables = roster_tables(roster);
    const int count = roster->workers;
    AUTO_FREE HostedShard *sorted = allocate((size_t)count, sizeof *sorted, error);
    if (!sorted)
        return error->status;
    for (int shard = 0; shard < count; shard++)
        sorted[shard] = (HostedShard){tables.identity[tables.route[shard]].host, shard};
    qsort(sorted, (size_t)count, sizeof *sorted, by_host);
    int fullest = 1;
    for (int i = 1, run = 1; i < count; i++) {
        run = strcmp(sorted[i].host, sorted[i - 1].host) == 0 ? run + 1 : 1;
        fullest = run > fullest ? run : fullest;
    }
    const int shift = fullest == count ? 1 : fullest;
    for (int i = 0; i < count; i++)
        tables.partner[sorted[i].shard] = sorted[(i + shift) % count].shard;
    return STATUS_OK;
}

/* The shard of `start` that a rank holds as a mirror, or -1. With another number of workers the
 * shards are cut anew, so no mirror is of use. */
static int mirror_held(const Roster *roster, const RankReport *report)
{
    const int *parts = roster->start.parts;
    for (int i = FIRST_MIRROR; i < MAX_REPLICAS; i++)
        if (report->held[i].version == roster->start.version &&
            parts[0] * parts[1] * parts[2] == roster->workers)
            return report->held[i].shard;
    return -1;
}

Status roster_advance(Roster *roster, const RankReport *report, int wanted, WorkerLimit *fit,
                      void *context, Error *error)
{
    const RosterTables tables = roster_tables(roster);
    for (int rank = 0; rank < roster->ranks; rank++) {
        if (tables.rank_state[rank].dead)
            continue;
        roster->epoch = report[rank].epoch > roster->epoch ? report[rank].epoch : roster->epoch;
        if (report[rank].resumed_epoch > roster->resumed_epoch)
            roster->resumed_epoch = report[rank].resumed_epoch;
        tables.rank_state[rank].retired |= report[rank].retires;
        tables.identity[rank] = report[rank].identity;
    }
    roster->epoch++;
    for (int rank = 0; rank < roster->ranks; rank++) {
        RankState *state = &tables.rank_state[rank];
        if (state->dead && state->death_epoch == 0)
            state->death_epoch = roster->epoch;
        for (int channel = 0; state->dead && channel < CHANNELS; channel++)
            if (state->health[channel] == MARK_FAULT && state->death_epoch <= roster->resumed_epoch)
                state->health[channel] = MARK_RECOVERED;
    }
    choose_start(roster, report);
    assign_shards(roster, report, wanted, fit, context);
    TRY(assign_partners(roster, error));
    for (int shard = 0; shard < roster->workers; shard++)
        tables.mirrored[shard] =
            mirror_held(roster, &report[tables.route[tables.partner[shard]]]) == shard;
    return STATUS_OK;
}
