/* Builds the next epoch's roster: the version to start from, the workers, and their partners. */
#include "mpi/recovery/roster.h"

#include "mpi/recovery/partners.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* A relaunch may have fewer ranks than its version has shards, since a rank holds up to two. */
enum { SOURCES_PER_RANK = 2 };

size_t roster_bytes(int ranks, bool with_identities)
{
    const size_t each = sizeof(RankState) + (3 + SOURCES_PER_RANK) * sizeof(int) +
                        (with_identities ? sizeof(Identity) : 0);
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
    tables.mirrored = tables.source + (size_t)SOURCES_PER_RANK * (size_t)roster->ranks;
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

int roster_place_of(const Roster *roster, int rank)
{
    const int *route = roster_tables(roster).route;
    for (int place = 0; place < roster->living; place++)
        if (route[place] == rank)
            return place;
    return -1;
}

/* The last rank only coordinates. */
static bool can_work(const Roster *roster, int rank)
{
    const RankState *rank_state = &roster_tables(roster).rank_state[rank];
    return !rank_state->dead && !rank_state->retired && rank < roster->ranks - 1;
}

static bool stands_by(const Roster *roster, int rank)
{
    return can_work(roster, rank) && roster_tables(roster).rank_state[rank].role != ROLE_WORKER;
}

int roster_standbys(const Roster *roster)
{
    int count = 0;
    for (int rank = 0; rank < roster->ranks; rank++)
        count += stands_by(roster, rank);
    return count;
}

/* ---- The version to start from ---- */

static int start_shards(const Roster *roster)
{
    return roster->start.parts[0] * roster->start.parts[1] * roster->start.parts[2];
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

/* Names a source for each shard of `start`, an own copy where possible. Returns how many shards are
 * held by one rank only, or INT_MAX if some shard by none. `twice` is room for a flag a shard. */
static int find_sources(Roster *roster, const RankReport *report, bool *twice)
{
    const RosterTables tables = roster_tables(roster);
    const int shards = start_shards(roster);
    if (shards > SOURCES_PER_RANK * roster->ranks)
        return INT_MAX;
    int absent = shards, single = shards;
    for (int shard = 0; shard < shards; shard++) {
        tables.source[shard] = -1;
        twice[shard] = false;
    }
    for (int i = 0; i < MAX_REPLICAS; i++)
        for (int rank = 0; rank < roster->ranks; rank++) {
            const ReplicaId held = report[rank].held[i];
            if (tables.rank_state[rank].dead || held.version != roster->start.version)
                continue;
            if (tables.source[held.shard] < 0) {
                tables.source[held.shard] = rank;
                absent--;
            } else if (tables.source[held.shard] != rank && !twice[held.shard]) {
                twice[held.shard] = true;
                single--;
            }
        }
    return absent == 0 ? single : INT_MAX;
}

/* The other versions are dropped, so choose the complete one with the fewest single copies, which
 * would best survive a further death; of equals, the newest. So a version whose mirrors were still
 * in flight gives way to the one before it, and a version whose mirrors have all arrived does not.
 */
static Status choose_start(Roster *roster, const RankReport *report, Error *error)
{
    AUTO_FREE bool *twice =
        allocate((size_t)roster->ranks, SOURCES_PER_RANK * sizeof *twice, error);
    if (!twice)
        return error->status;
    ReplicaId best = {0};
    int least = INT_MAX;
    for (roster->start = newest_before(roster, report, INT64_MAX); roster->start.version > 0;
         roster->start = newest_before(roster, report, roster->start.version)) {
        const int single = find_sources(roster, report, twice);
        best = single < least ? roster->start : best;
        least = single < least ? single : least;
    }
    roster->start = best;
    if (best.version > 0)
        find_sources(roster, report, twice);
    return STATUS_OK;
}

/* The shard of `start` in a rank's own slots, or with FIRST_MIRROR in its mirror slots; or -1. With
 * another number of workers the shards are cut anew, so no copy can stay where it is. */
static int shard_held(const Roster *roster, const RankReport *report, int first_slot)
{
    for (int i = first_slot; i < first_slot + FIRST_MIRROR; i++)
        if (report->held[i].version == roster->start.version &&
            start_shards(roster) == roster->workers)
            return report->held[i].shard;
    return -1;
}

/* ---- The workers and their partners ---- */

typedef struct HostedRank {
    const char *host;
    int rank;
} HostedRank;

static int by_host(const void *left, const void *right)
{
    return strcmp(((const HostedRank *)left)->host, ((const HostedRank *)right)->host);
}

/* Gives each rank the number of its host, in the order of their names. */
static Status number_hosts(const Roster *roster, int *host, Error *error)
{
    AUTO_FREE HostedRank *sorted = allocate((size_t)roster->ranks, sizeof *sorted, error);
    if (!sorted)
        return error->status;
    for (int rank = 0; rank < roster->ranks; rank++)
        sorted[rank] = (HostedRank){roster_tables(roster).identity[rank].host, rank};
    qsort(sorted, (size_t)roster->ranks, sizeof *sorted, by_host);
    for (int i = 0, number = 0; i < roster->ranks; i++) {
        number += i > 0 && by_host(&sorted[i - 1], &sorted[i]) != 0;
        host[sorted[i].rank] = number;
    }
    return STATUS_OK;
}

/* Leaves every shard vacant. If no other rank can work, the coordinator does. */
static void count_workers(Roster *roster, int wanted, WorkerLimit *fit, void *context)
{
    const RosterTables tables = roster_tables(roster);
    int able = 0;
    for (int rank = 0; rank < roster->ranks; rank++) {
        able += can_work(roster, rank);
        roster->coordinator = tables.rank_state[rank].dead ? roster->coordinator : rank;
        if (!tables.rank_state[rank].dead && !tables.rank_state[rank].retired)
            tables.rank_state[rank].role = ROLE_STANDBY;
    }
    tables.rank_state[roster->coordinator].role = able == 0 ? ROLE_WORKER : ROLE_COORDINATOR;
    roster->workers = able == 0 ? 1 : fit(context, able < wanted ? able : wanted);
    for (int shard = 0; shard < roster->workers; shard++)
        tables.route[shard] = able == 0 ? roster->coordinator : -1;
}

/* Gives `shard` to `rank` if the one is vacant and the other free. */
static bool employ(Roster *roster, int rank, int shard)
{
    const RosterTables tables = roster_tables(roster);
    if (shard < 0 || shard >= roster->workers || tables.route[shard] >= 0 ||
        !stands_by(roster, rank))
        return false;
    tables.route[shard] = rank;
    tables.rank_state[rank].role = ROLE_WORKER;
    return true;
}

/* A shard goes to a rank that holds it as its own, or else to one that claims it. */
static void keep_shards(Roster *roster, const RankReport *report)
{
    for (int rank = 0; rank < roster->ranks; rank++) {
        const int shard = shard_held(roster, &report[rank], 0);
        if (employ(roster, rank, shard))
            roster_tables(roster).source[shard] = rank;
    }
    for (int rank = 0; rank < roster->ranks; rank++)
        employ(roster, rank, report[rank].shard);
}

/* Gives vacant shards to the standbys in order, as long as no host gets over `most` workers. */
static Status fill_vacancies(Roster *roster, const int *host, int most, Error *error)
{
    const int *route = roster_tables(roster).route;
    AUTO_FREE int *load = allocate((size_t)roster->ranks, sizeof *load, error);
    if (!load)
        return error->status;
    for (int shard = 0; shard < roster->workers; shard++)
        if (route[shard] >= 0)
            load[host[route[shard]]]++;
    for (int rank = 0, shard = 0; rank < roster->ranks; rank++) {
        while (shard < roster->workers && route[shard] >= 0)
            shard++;
        if (load[host[rank]] < most && employ(roster, rank, shard))
            load[host[rank]]++;
    }
    return STATUS_OK;
}

/* A retired rank keeps its last role, but works only if it is the coordinator and no other can. */
static void list_idle(Roster *roster)
{
    const RosterTables tables = roster_tables(roster);
    roster->living = roster->workers;
    for (int rank = 0; rank < roster->ranks; rank++) {
        const RankState *state = &tables.rank_state[rank];
        const bool works = state->retired ? rank == tables.route[0] : state->role == ROLE_WORKER;
        if (!state->dead && !works)
            tables.route[roster->living++] = rank;
    }
}

static Status assign_partners(Roster *roster, const RankReport *report, const int *host,
                              Error *error)
{
    const RosterTables tables = roster_tables(roster);
    AUTO_FREE Placement *placement = allocate((size_t)roster->workers, sizeof *placement, error);
    if (!placement)
        return error->status;
    for (int shard = 0; shard < roster->workers; shard++) {
        const int rank = tables.route[shard];
        placement[shard] = (Placement){host[rank], shard_held(roster, &report[rank], FIRST_MIRROR)};
    }
    TRY(partners_choose(roster->workers, placement, tables.partner, error));
    for (int shard = 0; shard < roster->workers; shard++)
        tables.mirrored[shard] = placement[tables.partner[shard]].mirror == shard;
    return STATUS_OK;
}

/* A host with over half of the workers has to hold some of its own mirrors, so its standbys come
 * last. At the first start, though, rank r gets shard r. */
static Status assign_shards(Roster *roster, const RankReport *report, Error *error)
{
    AUTO_FREE int *host = allocate((size_t)roster->ranks, sizeof *host, error);
    if (!host)
        return error->status;
    TRY(number_hosts(roster, host, error));
    keep_shards(roster, report);
    if (roster->epoch > 1 || roster->start.version > 0)
        TRY(fill_vacancies(roster, host, roster->workers / 2, error));
    TRY(fill_vacancies(roster, host, roster->workers, error));
    list_idle(roster);
    return assign_partners(roster, report, host, error);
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
    TRY(choose_start(roster, report, error));
    count_workers(roster, wanted, fit, context);
    return assign_shards(roster, report, error);
}
