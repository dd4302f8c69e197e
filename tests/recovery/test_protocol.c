/* The recovery protocol with no MPI. A seeded scheduler interleaves the ranks, delays messages and
 * news of deaths, and kills ranks between any two events. A dead rank's unsent messages are lost.
 * Workers go through the phases of a commit on simulated shards. */
#include "mpi/recovery/protocol.h"

#include <setjmp.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { COMMITS = 3, EPOCHS = 16, MOST_KILLS = 8, HOSTS = 4 };
enum { OWN, NEXT, MIRROR, INCOMING };
typedef enum Phase { RESTORE, PREPARE, RECEIVE, APPLY, IDLE } Phase;

typedef struct Message {
    struct Message *next;
    int from;
    size_t bytes;
    alignas(Roster) char data[];
} Message;

typedef struct Rank {
    struct World *world;
    Member member;
    Message *first, **last;
    bool dead, heard[MOST_KILLS];
    int epoch, shard, mirrored, commit;
    unsigned entered; /* a bit for each epoch */
    Phase phase;
    ReplicaId held[MAX_REPLICAS];
} Rank;

typedef struct Epoch {
    int *sent,
        ready[COMMITS + 1]; /* by shard, the last commit sent; by commit, the workers ready */
    int workers;
    int64_t start;
} Epoch;

typedef struct Kill {
    int64_t event;
    int rank;
} Kill;

typedef struct World {
    int ranks, kills, killed;
    const Kill *kill;
    Rank *rank;
    Epoch epoch[EPOCHS];
    uint64_t random;
    int64_t events, applied; /* the newest version that any rank has applied */
    int last_epoch, lost;    /* epochs that went back past such a version */
} World;

static int draw(World *world, int below)
{
    world->random = world->random * 6364136223846793005U + 1442695040888963407U;
    return (int)((world->random >> 33) % (uint64_t)below);
}

static void post(void *context, int to, const void *data, size_t bytes)
{
    const Rank *from = context;
    Rank *rank = &from->world->rank[to];
    Message *message = malloc(sizeof *message + bytes);
    *message = (Message){NULL, from->member.rank, bytes};
    memcpy(message->data, data, bytes);
    *rank->last = message;
    rank->last = &message->next;
}

static Message *take(Rank *rank, Message **link)
{
    Message *message = *link;
    *link = message->next;
    if (!*link)
        rank->last = link;
    return message;
}

/* The second message may overtake the first, if another rank sent it. */
static bool deliver(World *world, Rank *rank)
{
    Message *first = rank->first;
    if (!first)
        return false;
    const bool overtakes = first->next && first->next->from != first->from && draw(world, 2);
    Message *message = take(rank, overtakes ? &first->next : &rank->first);
    member_on_message(&rank->member, message->from, message->data, message->bytes);
    free(message);
    return true;
}

static bool hear(World *world, Rank *rank)
{
    for (int i = 0, start = draw(world, MOST_KILLS); i < MOST_KILLS; i++) {
        const int k = (start + i) % MOST_KILLS;
        if (k < world->killed && !rank->heard[k]) {
            rank->heard[k] = true;
            member_on_death(&rank->member, world->kill[k].rank);
            return true;
        }
    }
    return false;
}

static void kill_rank(World *world, int victim)
{
    world->rank[victim].dead = true;
    for (Rank *rank = world->rank; rank < world->rank + world->ranks; rank++) {
        bool losing = false;
        for (Message **link = &rank->first; *link;) {
            losing |= (*link)->from == victim && draw(world, 2);
            if (losing && (*link)->from == victim)
                free(take(rank, link));
            else
                link = &(*link)->next;
        }
    }
}

static void check_new_epoch(World *world, const Roster *roster)
{
    const RosterTables tables = roster_tables(roster);
    int *shards = calloc((size_t)world->ranks, sizeof *shards);
    for (int shard = 0; shard < roster->workers; shard++) {
        assert_int_equal(shards[tables.route[shard]]++, 0);
        assert_int_equal(tables.rank_state[tables.route[shard]].death_epoch, 0);
        assert_true(roster->workers == 1 || tables.partner[shard] != shard);
    }
    free(shards);
    world->lost += roster->start.version < world->applied;
    world->last_epoch = roster->epoch;
    Epoch *epoch = &world->epoch[roster->epoch];
    free(epoch->sent);
    *epoch = (Epoch){.sent = calloc((size_t)roster->workers, sizeof(int))};
    epoch->workers = roster->workers;
    epoch->start = roster->start.version;
}

/* An epoch's number can be used again only if all that knew of it are dead. */
static bool anyone_entered(const World *world, int epoch)
{
    for (int rank = 0; rank < world->ranks; rank++)
        if (!world->rank[rank].dead && world->rank[rank].entered >> epoch & 1)
            return true;
    return false;
}

static void enter_epoch(World *world, Rank *rank)
{
    const Roster *roster = rank->member.roster;
    const RosterTables tables = roster_tables(roster);
    assert_true(roster->epoch > rank->epoch && roster->epoch < EPOCHS);
    if (!anyone_entered(world, roster->epoch))
        check_new_epoch(world, roster);
    assert_int_equal(roster->workers, world->epoch[roster->epoch].workers);
    assert_int_equal(roster->start.version, world->epoch[roster->epoch].start);
    rank->epoch = roster->epoch;
    rank->entered |= 1U << roster->epoch;
    for (int i = OWN; i <= MIRROR; i += 2) {
        const ReplicaId kept = rank->held[i + (rank->held[i + 1].version == roster->start.version)];
        rank->held[i] = kept.version == roster->start.version ? kept : (ReplicaId){0};
        rank->held[i + 1] = (ReplicaId){0};
    }
    for (int shard = 0; roster->start.version && shard < roster->start.parts[0]; shard++)
        if (tables.source[shard] == rank->member.rank)
            assert_true((rank->held[OWN].version && rank->held[OWN].shard == shard) ||
                        (rank->held[MIRROR].version && rank->held[MIRROR].shard == shard));
    rank->shard = roster_shard_of(roster, rank->member.rank);
    rank->phase = rank->shard < 0 ? IDLE : RESTORE;
    rank->commit = 1;
    for (rank->mirrored = 0; rank->shard >= 0 && tables.partner[rank->mirrored] != rank->shard;)
        rank->mirrored++;
}

static bool work(World *world, Rank *rank)
{
    const Roster *roster = rank->member.roster;
    Epoch *epoch = &world->epoch[rank->epoch];
    ReplicaId name = {rank->epoch * 100 + rank->commit, {roster->workers, 1, 1}, rank->shard};
    if (rank->phase == RESTORE && roster->start.version) {
        const int source = roster_tables(roster).source[rank->shard % roster->start.parts[0]];
        if (!(world->rank[source].entered >> rank->epoch & 1))
            return false;
    } else if (rank->phase == PREPARE) {
        rank->held[NEXT] = name;
        epoch->sent[rank->shard] = rank->commit;
    } else if (rank->phase == RECEIVE) {
        if (epoch->sent[rank->mirrored] < rank->commit)
            return false;
        name.shard = rank->mirrored;
        rank->held[INCOMING] = name;
        epoch->ready[rank->commit]++;
    } else if (rank->phase == APPLY) {
        if (epoch->ready[rank->commit] < roster->workers)
            return false;
        const ReplicaId applied[MAX_REPLICAS] = {[OWN] = name, [MIRROR] = rank->held[INCOMING]};
        memcpy(rank->held, applied, sizeof applied);
        world->applied = name.version > world->applied ? name.version : world->applied;
        member_on_resumed(&rank->member);
        if (rank->commit++ == COMMITS)
            member_finish(&rank->member, STATUS_STOPPED);
    }
    if (rank->phase == IDLE)
        return false;
    rank->phase = rank->phase == APPLY ? PREPARE : rank->phase + 1;
    return true;
}

static bool act(World *world, Rank *rank)
{
    Member *member = &rank->member;
    if (member->state == MEMBER_HALTING) {
        Identity identity = {0};
        snprintf(identity.host, sizeof identity.host, "h%d", member->rank % HOSTS);
        member_report(member, rank->held, roster_shard_of(member->roster, member->rank), identity,
                      false);
        return true;
    }
    if (member->state != MEMBER_RUNNING)
        return false;
    if (member->roster->epoch == rank->epoch)
        return work(world, rank);
    enter_epoch(world, rank);
    return true;
}

static bool step(World *world, Rank *rank)
{
    static bool (*const moves[])(World *, Rank *) = {deliver, hear, act};
    if (rank->dead || rank->member.state == MEMBER_FINISHED)
        return false;
    for (int i = 0, start = draw(world, 3); i < 3; i++)
        if (moves[(start + i) % 3](world, rank))
            return true;
    return false;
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

typedef struct Outcome {
    int64_t events;
    int lost, epochs, workers, killed;
} Outcome;

static void run_to_rest(World *world)
{
    for (bool moved = true; moved;) {
        moved = false;
        const int start = draw(world, world->ranks);
        for (int i = 0; i < world->ranks; i++) {
            Rank *rank = &world->rank[(start + i) % world->ranks];
            for (int turns = 1 + draw(world, 3); turns > 0 && step(world, rank); turns--) {
                moved = true;
                while (world->killed < world->kills &&
                       world->kill[world->killed].event <= world->events)
                    kill_rank(world, world->kill[world->killed++].rank);
                world->events++;
            }
        }
    }
}

/* Runs until nothing can happen, and checks that every living rank has then finished. */
static Outcome simulate(int workers, int standbys, int seed, const Kill *kill, int kills)
{
    World world = {workers + standbys + 1, kills, 0, kill, .random = (uint64_t)seed};
    world.rank = calloc((size_t)world.ranks, sizeof *world.rank);
    Error error;
    for (int r = 0; r < world.ranks; r++) {
        Rank *rank = &world.rank[r];
        *rank = (Rank){.world = &world, .last = &rank->first};
        assert_int_equal(member_create(&rank->member, r, world.ranks, (Transport){post, rank},
                                       (Policy){workers, any_count, never_fenced, NULL}, &error),
                         STATUS_OK);
    }
    run_to_rest(&world);
    const Outcome outcome = {world.events, world.lost, world.last_epoch,
                             world.epoch[world.last_epoch].workers, world.killed};
    for (Rank *rank = world.rank; rank < world.rank + world.ranks; rank++) {
        assert_true(rank->dead || rank->member.state == MEMBER_FINISHED);
        assert_true(rank->dead || rank->member.outcome == STATUS_STOPPED);
        while (rank->first)
            free(take(rank, &rank->first));
        member_destroy(&rank->member);
    }
    for (int epoch = 0; epoch < EPOCHS; epoch++)
        free(world.epoch[epoch].sent);
    free(world.rank);
    return outcome;
}

static void one_death_at_any_point_loses_no_commit(void **state)
{
    (void)state;
    for (int standbys = 0; standbys <= 2; standbys++)
        for (int seed = 0; seed < 20; seed++) {
            const Outcome calm = simulate(3, standbys, seed, NULL, 0);
            assert_int_equal(calm.epochs, 1);
            for (int64_t event = 0; event < calm.events; event++)
                for (int rank = 0; rank < 4 + standbys; rank++) {
                    const Outcome outcome = simulate(3, standbys, seed, &(Kill){event, rank}, 1);
                    assert_int_equal(outcome.lost, 0);
                    assert_true(standbys == 0 || outcome.workers == 3);
                }
        }
}

static void two_deaths_at_any_points_end_well(void **state)
{
    (void)state;
    enum { RANKS = 5 };
    int fell_back = 0, shrank = 0;
    const int64_t events = simulate(3, 1, 1, NULL, 0).events;
    for (int pair = 0; pair < RANKS * RANKS; pair++)
        for (int64_t first = 0; first < events && pair / RANKS != pair % RANKS; first++)
            for (Kill kill[2] = {{first, pair / RANKS}, {first, pair % RANKS}};; kill[1].event++) {
                const Outcome outcome = simulate(3, 1, 1, kill, 2);
                if (outcome.killed < 2)
                    break;
                /* Two copies are lost together only if two ranks that held copies die. */
                assert_true(outcome.lost == 0 || (kill[0].rank < 4 && kill[1].rank < 4));
                fell_back += outcome.lost;
                shrank += outcome.workers < 3;
            }
    assert_true(fell_back > 0 && shrank > 0);
}

static void thousands_of_ranks_recover(void **state)
{
    (void)state;
    enum { WORKERS = 4088, STANDBYS = 7, COORDINATOR = WORKERS + STANDBYS };
    /* Three workers of one host at once, then the coordinator and its successor during the
     * recovery. */
    const Kill kill[] = {
        {45000, 0}, {45000, 8}, {45000, 4000}, {60000, COORDINATOR}, {75000, COORDINATOR - 1}};
    const Outcome outcome = simulate(WORKERS, STANDBYS, 7, kill, 5);
    assert_int_equal(outcome.killed, 5);
    assert_true(outcome.epochs > 1);
    assert_int_equal(outcome.lost, 0);
    assert_int_equal(outcome.workers, WORKERS);
}

static void mirrors_go_to_other_hosts(void **state)
{
    (void)state;
    static const char hosts[] = "aabacbcca?";
    enum { RANKS = sizeof hosts - 1 };
    RankReport report[RANKS] = {{0}};
    for (int rank = 0; rank < RANKS; rank++)
        report[rank] = (RankReport){.shard = -1, .identity = {{hosts[rank]}}};
    Error error;
    Roster *roster = roster_create(RANKS, &error);
    assert_int_equal(roster_advance(roster, report, RANKS - 1, any_count, NULL, &error), STATUS_OK);
    const RosterTables tables = roster_tables(roster);
    int mirrors[RANKS] = {0};
    for (int shard = 0; shard < RANKS - 1; shard++) {
        assert_int_not_equal(hosts[tables.route[shard]],
                             hosts[tables.route[tables.partner[shard]]]);
        assert_int_equal(mirrors[tables.partner[shard]]++, 0);
    }
    free(roster);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_death_at_any_point_loses_no_commit),
                                       cmocka_unit_test(two_deaths_at_any_points_end_well),
                                       cmocka_unit_test(thousands_of_ranks_recover),
                                       cmocka_unit_test(mirrors_go_to_other_hosts)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
