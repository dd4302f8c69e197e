/* A job that runs the recovery protocol with no MPI. A seeded scheduler interleaves the ranks,
 * delays messages and news of deaths, and strikes ranks between any two events. A dead rank's
 * unsent messages are lost. Workers go through the steps of a commit (replicas.h) on simulated
 * shards, and every roster is checked against the copies that the ranks then hold. */
#pragma once

#include "mpi/recovery/protocol.h"

#include <setjmp.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { COMMITS = 3, EPOCHS = 32, MOST_FAULTS = 63, LONGEST_DELAY = 12 };
enum { OWN, OLDER_OWN, MIRROR, OLDER_MIRROR };

typedef struct Fault {
    int64_t event;
    int rank;
    int epoch;  /* events count from the building of this epoch's roster; 0 is the start */
    bool lives; /* the rank only reports a fault, and does not die */
} Fault;

/* The copies that a rank leaves in its host's memory. */
typedef struct Copies {
    int host;
    ReplicaId held[MAX_REPLICAS];
} Copies;

typedef struct Launch {
    int workers, ranks, seed;
    const char *hosts; /* a letter for each rank; or NULL, and */
    int per_host;      /* so many consecutive ranks share one */
    const Fault *fault;
    int faults;
    int64_t ends_at; /* if above 0, the event before which the whole launch is killed */
    Copies *leaves;  /* if not NULL, gets each rank's copies at the end */
    /* For a relaunch. */
    const Copies *adopts; /* by rank */
    int64_t safe;         /* as the last launch left it */
} Launch;

typedef struct Outcome {
    int64_t events;
    int64_t safe; /* the newest version of which all mirrors were agreed to be in place */
    int lost;     /* rosters that went back past such a version */
    int epochs, workers, struck;
    int skipped;        /* reports from ranks that a HALT reached before its roster */
    int kept, resent;   /* mirrors of a start version that were marked as in place, and not */
    int needless;       /* of those resent, the ones that a worker held */
    int on_host;        /* mirrors placed on their shard's host */
    size_t most_bytes;  /* that one rank sent between two rosters */
    size_t total_bytes; /* that the busiest rank sent in all */
} Outcome;

/* Equal messages share their bytes, or the rosters in flight would fill the memory. */
typedef struct Payload {
    int users;
    size_t bytes;
    alignas(Roster) char data[];
} Payload;

typedef struct Letter {
    struct Letter *next;
    int from;
    int64_t due; /* in sweeps over the ranks */
    Payload *payload;
} Letter;

typedef enum Phase { RESTORE, WRITE, SEND, LAND, AGREE, IDLE } Phase;

typedef struct Rank {
    struct World *world;
    Member member;
    Letter *first, **last;
    int64_t passed; /* the last search of an inbox that passed over a letter from this rank */
    size_t bytes, total_bytes;
    bool dead;
    uint64_t heard;                        /* a bit for each fault */
    unsigned entered;                      /* a bit for each epoch */
    int built, epoch, shard, ward, commit; /* it mirrors `ward`; commit 0 is the start version */
    Phase phase;
    ReplicaId held[MAX_REPLICAS];
} Rank;

typedef struct Epoch {
    int64_t built_at;
    int coordinator;
    int *sent;               /* by shard, how many of this epoch's commits it has begun to send */
    int landed[COMMITS + 1]; /* by commit, the mirrors in place */
} Epoch;

typedef struct World {
    Launch launch;
    Outcome outcome;
    Rank *rank;
    Epoch epoch[EPOCHS];
    Payload *newest;
    uint64_t random, deaths; /* a bit for each fault that has killed */
    int64_t sweep, searches;
    bool busy; /* something has happened in this sweep, or has been put off */
} World;

static int draw(World *world, int below)
{
    world->random = world->random * 6364136223846793005U + 1442695040888963407U;
    return (int)((world->random >> 33) % (uint64_t)below);
}

static int host_of(const Launch *launch, int rank)
{
    return launch->hosts ? launch->hosts[rank] : rank / launch->per_host;
}

/* ---- Messages and deaths ---- */

static void release(Payload *payload)
{
    if (payload && --payload->users == 0)
        free(payload);
}

static void post(void *context, int to, const void *data, size_t bytes)
{
    Rank *from = context;
    World *world = from->world;
    from->bytes += bytes;
    from->total_bytes += bytes;
    Payload *payload = world->newest;
    if (!payload || payload->bytes != bytes || memcmp(payload->data, data, bytes) != 0) {
        release(payload);
        payload = world->newest = malloc(sizeof *payload + bytes);
        *payload = (Payload){1, bytes};
        memcpy(payload->data, data, bytes);
    }
    payload->users++;
    const int delay = draw(world, 6) ? 0 : draw(world, LONGEST_DELAY);
    Letter *letter = malloc(sizeof *letter);
    *letter = (Letter){NULL, from->member.rank, world->sweep + delay, payload};
    *world->rank[to].last = letter;
    world->rank[to].last = &letter->next;
}

static Letter take(Rank *rank, Letter **link)
{
    const Letter letter = **link;
    free(*link);
    *link = letter.next;
    if (!*link)
        rank->last = link;
    return letter;
}

/* A letter overtakes those that are delayed, unless one of them is from the same rank. */
static bool deliver(World *world, Rank *rank)
{
    const int64_t search = ++world->searches;
    for (Letter **link = &rank->first; *link; link = &(*link)->next) {
        Rank *sender = &world->rank[(*link)->from];
        world->busy = true;
        if ((*link)->due > world->sweep || sender->passed == search) {
            sender->passed = search;
            continue;
        }
        const Letter letter = take(rank, link);
        Member *member = &rank->member;
        const int epoch = member->epoch;
        member_on_message(member, letter.from, letter.payload->data, letter.payload->bytes);
        world->outcome.skipped += member->epoch > epoch && member->state == MEMBER_WAITING;
        release(letter.payload);
        return true;
    }
    return false;
}

static bool hear(World *world, Rank *rank)
{
    const uint64_t news = world->deaths & ~rank->heard;
    world->busy |= news != 0;
    if (!news || draw(world, 2))
        return false;
    int k = draw(world, world->outcome.struck);
    while (!(news >> k & 1))
        k = (k + 1) % world->outcome.struck;
    rank->heard |= UINT64_C(1) << k;
    member_on_death(&rank->member, world->launch.fault[k].rank);
    return true;
}

static void kill_rank(World *world, int victim)
{
    world->rank[victim].dead = true;
    for (Rank *rank = world->rank; rank < world->rank + world->launch.ranks; rank++) {
        bool losing = false;
        for (Letter **link = &rank->first; *link;) {
            losing |= (*link)->from == victim && draw(world, 2);
            if (losing && (*link)->from == victim)
                release(take(rank, link).payload);
            else
                link = &(*link)->next;
        }
    }
}

static void strike_if_due(World *world)
{
    for (int *k = &world->outcome.struck; *k < world->launch.faults; ++*k) {
        const Fault fault = world->launch.fault[*k];
        if (fault.epoch > world->outcome.epochs ||
            world->outcome.events < world->epoch[fault.epoch].built_at + fault.event)
            return;
        Member *member = &world->rank[fault.rank].member;
        if (!fault.lives) {
            world->deaths |= UINT64_C(1) << *k;
            kill_rank(world, fault.rank);
        } else if (member->state == MEMBER_RUNNING) {
            member->state = MEMBER_HALTING;
        }
    }
}

/* ---- What must hold for every roster ---- */

/* Whether the rank has that shard of the start version in one of the slots from `first` on. */
static bool holds(const Rank *rank, int first, const Roster *roster, int shard)
{
    for (int i = first; i < MAX_REPLICAS; i++)
        if (rank->held[i].version == roster->start.version && rank->held[i].shard == shard)
            return true;
    return false;
}

static bool keeps_layout(const Roster *roster)
{
    return roster->start.parts[0] == roster->workers;
}

static void check_ranks(const World *world, const Roster *roster)
{
    const RosterTables tables = roster_tables(roster);
    int *places = calloc((size_t)roster->ranks, sizeof *places);
    for (int place = 0; place < roster->living; place++)
        places[tables.route[place]]++;
    for (int r = 0; r < roster->ranks; r++) {
        const Rank *rank = &world->rank[r];
        assert_int_equal(places[r], !tables.rank_state[r].dead);
        assert_true(rank->dead || r == roster->coordinator ||
                    rank->member.roster->epoch < roster->epoch);
    }
    free(places);
    for (int shard = 0; shard < roster->start.parts[0]; shard++)
        assert_true(holds(&world->rank[tables.source[shard]], OWN, roster, shard));
}

static void check_mirrors(World *world, const Roster *roster)
{
    const RosterTables tables = roster_tables(roster);
    Outcome *outcome = &world->outcome;
    for (int shard = 0; shard < roster->workers; shard++) {
        const int worker = tables.route[shard], partner = tables.route[tables.partner[shard]];
        assert_true(roster->workers == 1 || partner != worker);
        outcome->on_host += host_of(&world->launch, worker) == host_of(&world->launch, partner);
        assert_int_equal(tables.mirrored[shard],
                         keeps_layout(roster) &&
                             holds(&world->rank[partner], MIRROR, roster, shard));
        if (!keeps_layout(roster))
            continue;
        outcome->kept += tables.mirrored[shard];
        outcome->resent += !tables.mirrored[shard];
        const ReplicaId *mirror = &world->rank[worker].held[MIRROR];
        mirror += mirror->version != roster->start.version;
        outcome->needless +=
            mirror->version == roster->start.version && !tables.mirrored[mirror->shard];
    }
}

static void count_bytes(World *world)
{
    Outcome *outcome = &world->outcome;
    for (Rank *rank = world->rank; rank < world->rank + world->launch.ranks; rank++) {
        if (rank->bytes > outcome->most_bytes)
            outcome->most_bytes = rank->bytes;
        if (rank->total_bytes > outcome->total_bytes)
            outcome->total_bytes = rank->total_bytes;
        rank->bytes = 0;
    }
}

/* An epoch's number is used again if all that knew of it are dead. */
static void on_built(World *world, const Roster *roster)
{
    assert_true(roster->epoch < EPOCHS);
    check_ranks(world, roster);
    check_mirrors(world, roster);
    count_bytes(world);
    Outcome *outcome = &world->outcome;
    outcome->lost += roster->start.version < outcome->safe;
    outcome->epochs = roster->epoch;
    outcome->workers = roster->workers;
    Epoch *epoch = &world->epoch[roster->epoch];
    free(epoch->sent);
    *epoch =
        (Epoch){outcome->events, roster->coordinator, calloc((size_t)roster->workers, sizeof(int))};
}

/* ---- A rank's life ---- */

static void enter_epoch(World *world, Rank *rank)
{
    const Roster *roster = rank->member.roster;
    const RosterTables tables = roster_tables(roster);
    assert_true(roster->epoch > rank->epoch);
    assert_int_equal(roster->coordinator, world->epoch[roster->epoch].coordinator);
    rank->epoch = roster->epoch;
    rank->entered |= 1U << roster->epoch;
    for (int i = OWN; i <= MIRROR; i += 2) {
        const ReplicaId kept = rank->held[i + (rank->held[i].version != roster->start.version)];
        rank->held[i] = kept.version == roster->start.version ? kept : (ReplicaId){0};
        rank->held[i + 1] = (ReplicaId){0};
    }
    rank->shard = roster_shard_of(roster, rank->member.rank);
    rank->phase = rank->shard < 0 ? IDLE : RESTORE;
    rank->commit = keeps_layout(roster) ? 0 : 1;
    for (rank->ward = 0; rank->shard >= 0 && tables.partner[rank->ward] != rank->shard;)
        rank->ward++;
    for (int shard = 0; rank->shard == 0 && shard < roster->workers; shard++)
        assert_int_equal(tables.identity[tables.route[shard]].pid, 1 + tables.route[shard]);
}

/* Whether the ranks that hold this one's cells have begun to send them. */
static bool sources_entered(const World *world, const Rank *rank)
{
    const Roster *roster = rank->member.roster;
    const int shards = roster->start.parts[0], workers = roster->workers;
    for (int from = rank->shard * shards / workers; from * workers < (rank->shard + 1) * shards;
         from++)
        if (!(world->rank[roster_tables(roster).source[from]].entered >> rank->epoch & 1))
            return false;
    return true;
}

/* Fills the older of two slots, which makes it the newest, unless the copy is there already. */
static void store(ReplicaId slot[2], ReplicaId copy)
{
    if (slot[0].version == copy.version && slot[0].shard == copy.shard)
        return;
    slot[1] = slot[0];
    slot[0] = copy;
}

static ReplicaId copy_of(const World *world, const Rank *rank, int shard)
{
    const Roster *roster = rank->member.roster;
    const int version = (world->launch.adopts ? 10000 : 0) + 100 * rank->epoch + rank->commit;
    return (ReplicaId){
        rank->commit ? version : roster->start.version, {roster->workers, 1, 1}, shard};
}

/* An older slot is spoilt from one step before it is filled. */
static bool work(World *world, Rank *rank)
{
    const Roster *roster = rank->member.roster;
    Epoch *epoch = &world->epoch[rank->epoch];
    const ReplicaId own = copy_of(world, rank, rank->shard);
    if (rank->phase == IDLE || (rank->phase == RESTORE && !sources_entered(world, rank)))
        return false;
    if (rank->phase == WRITE) {
        store(&rank->held[OWN], own);
    } else if (rank->phase == SEND) {
        epoch->sent[rank->shard] = rank->commit + 1;
    } else if (rank->phase == LAND) {
        const bool in_place = rank->commit == 0 && roster_tables(roster).mirrored[rank->ward];
        if (!in_place && epoch->sent[rank->ward] <= rank->commit)
            return false;
        if (!in_place && roster->workers > 1)
            store(&rank->held[MIRROR], copy_of(world, rank, rank->ward));
        epoch->landed[rank->commit]++;
    } else if (rank->phase == AGREE) {
        if (epoch->landed[rank->commit] < roster->workers)
            return false;
        world->outcome.safe = own.version > world->outcome.safe ? own.version : world->outcome.safe;
        rank->held[OLDER_OWN] = rank->held[OLDER_MIRROR] = (ReplicaId){0};
        member_on_resumed(&rank->member);
        if (rank->commit++ == COMMITS)
            member_finish(&rank->member, STATUS_STOPPED);
    }
    rank->phase = rank->phase == AGREE ? WRITE : rank->phase + 1;
    return true;
}

static bool act(World *world, Rank *rank)
{
    Member *member = &rank->member;
    if (member->state == MEMBER_HALTING) {
        Identity identity = {.pid = 1 + member->rank};
        snprintf(identity.host, sizeof identity.host, "h%d", host_of(&world->launch, member->rank));
        const bool adopted = member->roster->epoch == 0 && rank->held[OWN].version;
        member_report(member, rank->held,
                      adopted ? rank->held[OWN].shard
                              : roster_shard_of(member->roster, member->rank),
                      identity, false);
        return true;
    }
    if (member->state != MEMBER_RUNNING)
        return false;
    if (member->roster->epoch == rank->epoch)
        return work(world, rank);
    enter_epoch(world, rank);
    return true;
}

/* ---- The scheduler ---- */

static bool step(World *world, Rank *rank)
{
    static bool (*const moves[])(World *, Rank *) = {deliver, hear, act};
    if (rank->dead || rank->member.state == MEMBER_FINISHED)
        return false;
    bool moved = false;
    for (int i = 0, start = draw(world, 3); i < 3 && !moved; i++)
        moved = moves[(start + i) % 3](world, rank);
    if (!moved)
        return false;
    const Roster *roster = rank->member.roster;
    if (roster->epoch > rank->built && roster->coordinator == rank->member.rank) {
        rank->built = roster->epoch;
        on_built(world, roster);
    }
    strike_if_due(world);
    return world->busy = true;
}

/* Returns false if the launch was killed first. In a large job a rank's turn is longer, so that the
 * coordinator keeps up with its inbox. */
static bool run_to_rest(World *world)
{
    const int ranks = world->launch.ranks;
    for (world->busy = true; world->busy; world->sweep++) {
        world->busy = false;
        for (int i = 0, start = draw(world, ranks); i < ranks; i++) {
            Rank *rank = &world->rank[(start + i) % ranks];
            for (int turns = 1 + draw(world, 3 + ranks / 16); turns && step(world, rank); turns--)
                if (++world->outcome.events == world->launch.ends_at)
                    return false;
        }
    }
    return true;
}

static int any_count(void *context, int most)
{
    (void)context;
    return most;
}

static bool never_fenced(void *context, int rank)
{
    (void)context, (void)rank;
    return false;
}

/* Runs until nothing can happen, and checks that every living rank has then finished. */
static Outcome simulate(Launch launch)
{
    assert_true(launch.faults <= MOST_FAULTS);
    World world = {launch, {.safe = launch.safe}, .random = (uint64_t)launch.seed};
    world.rank = calloc((size_t)launch.ranks, sizeof *world.rank);
    const Policy policy = {launch.workers, any_count, never_fenced, NULL};
    Error error;
    for (int r = 0; r < launch.ranks; r++) {
        Rank *rank = &world.rank[r];
        *rank = (Rank){.world = &world, .last = &rank->first};
        if (launch.adopts)
            memcpy(rank->held, launch.adopts[r].held, sizeof rank->held);
        assert_int_equal(
            member_create(&rank->member, r, launch.ranks, (Transport){post, rank}, policy, &error),
            STATUS_OK);
    }
    const bool rests = run_to_rest(&world);
    count_bytes(&world);
    for (int r = 0; r < launch.ranks; r++) {
        Rank *rank = &world.rank[r];
        assert_true(!rests || rank->dead || rank->member.state == MEMBER_FINISHED);
        assert_true(!rests || rank->dead || rank->member.outcome == STATUS_STOPPED);
        if (launch.leaves) {
            launch.leaves[r].host = host_of(&launch, r);
            memcpy(launch.leaves[r].held, rank->held, sizeof rank->held);
        }
        while (rank->first)
            release(take(rank, &rank->first).payload);
        member_destroy(&rank->member);
    }
    for (int epoch = 0; epoch < EPOCHS; epoch++)
        free(world.epoch[epoch].sent);
    release(world.newest);
    free(world.rank);
    return world.outcome;
}
