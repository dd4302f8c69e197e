/* What a roster makes of given reports: the start version, the workers and the partners. */
#include "mpi/recovery/partners.h"
#include "mpi/recovery/roster.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

enum { MOST_RANKS = 16, MOST_SEARCHED = 7 };

static int any_count(void *context, int most)
{
    (void)context;
    return most;
}

/* The first roster of a launch. `hosts` has a letter for each rank. */
static Roster *roster_from(const char *hosts, RankReport *report, int workers)
{
    const int ranks = (int)strlen(hosts);
    for (int rank = 0; rank < ranks; rank++) {
        report[rank].identity.host[0] = hosts[rank];
        report[rank].shard = report[rank].held[0].version ? report[rank].held[0].shard : -1;
    }
    Error error;
    Roster *roster = roster_create(ranks, &error);
    assert_int_equal(roster_advance(roster, report, workers, any_count, NULL, &error), STATUS_OK);
    return roster;
}

static ReplicaId of_four(int64_t version, int shard)
{
    return (ReplicaId){version, {2, 2, 1}, shard};
}

/* Ranks 0 to 3 hold their shards in versions 8 and 7, and the mirrors of the shard before. */
static void hold_two_versions(RankReport *report)
{
    for (int rank = 0; rank < 4; rank++)
        report[rank] =
            (RankReport){.held = {of_four(8, rank), of_four(7, rank), of_four(8, (rank + 3) % 4),
                                  of_four(7, (rank + 3) % 4)}};
}

static int64_t start_from(RankReport *report)
{
    AUTO_FREE Roster *roster = roster_from("abcdee", report, 4);
    return roster->start.version;
}

static void the_version_with_the_fewest_single_copies_is_chosen(void **state)
{
    (void)state;
    RankReport report[MOST_RANKS] = {{0}};
    hold_two_versions(report);
    report[0] = (RankReport){0};
    assert_int_equal(start_from(report), 8);
    report[2].held[FIRST_MIRROR] = (ReplicaId){0};
    assert_int_equal(start_from(report), 7);
    /* More copies of another shard do not make up for that. */
    report[4].held[0] = of_four(8, 2);
    report[5].held[0] = of_four(8, 2);
    assert_int_equal(start_from(report), 7);
    report[2].held[FIRST_MIRROR + 1] = report[1].held[1] = (ReplicaId){0};
    assert_int_equal(start_from(report), 8);
    report[1].held[FIRST_MIRROR] = (ReplicaId){0};
    assert_int_equal(start_from(report), 0);
}

static void two_copies_on_one_rank_count_as_one(void **state)
{
    (void)state;
    RankReport report[MOST_RANKS] = {{0}};
    hold_two_versions(report);
    report[2].held[FIRST_MIRROR] = of_four(8, 2);
    report[3].held[FIRST_MIRROR] = of_four(8, 1);
    assert_int_equal(start_from(report), 7);
}

static void a_copy_from_a_much_larger_job_is_passed_over(void **state)
{
    (void)state;
    RankReport report[MOST_RANKS] = {[4] = {.held = {{9, {1000, 1000, 1}, 999999}}}};
    hold_two_versions(report);
    assert_int_equal(start_from(report), 8);
}

static void a_shard_stays_with_the_rank_that_holds_the_start_version(void **state)
{
    (void)state;
    RankReport report[MOST_RANKS] = {{.held = {of_four(9, 2)}}};
    hold_two_versions(report + 1);
    AUTO_FREE Roster *roster = roster_from("aabcde", report, 4);
    const RosterTables tables = roster_tables(roster);
    for (int shard = 0; shard < 4; shard++) {
        assert_int_equal(tables.route[shard], shard + 1);
        assert_int_equal(tables.source[shard], shard + 1);
        assert_true(tables.mirrored[shard]);
    }
}

static void at_the_first_start_rank_r_gets_shard_r(void **state)
{
    (void)state;
    RankReport report[MOST_RANKS] = {{0}};
    AUTO_FREE Roster *roster = roster_from("aaabbbb", report, 4);
    for (int shard = 0; shard < 4; shard++)
        assert_int_equal(roster_tables(roster).route[shard], shard);
}

static void a_standby_on_a_full_host_comes_last(void **state)
{
    (void)state;
    static const char *const hosts[] = {"aababb", "aabaab"};
    for (int i = 0; i < 2; i++) {
        RankReport report[MOST_RANKS] = {{0}};
        hold_two_versions(report);
        report[3] = (RankReport){0};
        AUTO_FREE Roster *roster = roster_from(hosts[i], report, 4);
        assert_int_equal(roster_tables(roster).route[3], i == 0 ? 4 : 3);
    }
}

static void a_retired_coordinator_works_if_no_other_rank_can(void **state)
{
    (void)state;
    RankReport report[MOST_RANKS] = {{.retires = true}, {.retires = true}};
    AUTO_FREE Roster *roster = roster_from("aa", report, 1);
    assert_int_equal(roster->living, 2);
    assert_int_equal(roster_place_of(roster, 1), 0);
    assert_int_equal(roster_place_of(roster, 0), 1);
}

/* ---- Partners ---- */

typedef struct Score {
    int off_host, kept;
} Score;

static Score add_pair(Score score, const Placement *placement, int shard, int partner)
{
    return (Score){score.off_host + (placement[shard].host != placement[partner].host),
                   score.kept + (placement[partner].mirror == shard)};
}

/* Tries every assignment of the shards from `shard` on to the partners not yet `taken`. */
// NOLINTNEXTLINE(misc-no-recursion)
static Score search(int count, const Placement *placement, int shard, unsigned taken, Score score)
{
    Score best = shard == count ? score : (Score){-1};
    for (int partner = 0; partner < count && shard < count; partner++) {
        if (partner == shard || taken >> partner & 1)
            continue;
        const Score found = search(count, placement, shard + 1, taken | 1U << partner,
                                   add_pair(score, placement, shard, partner));
        if (found.off_host > best.off_host ||
            (found.off_host == best.off_host && found.kept > best.kept))
            best = found;
    }
    return best;
}

static Score choose(int count, const Placement *placement, int *partner)
{
    Error error;
    assert_int_equal(partners_choose(count, placement, partner, &error), STATUS_OK);
    AUTO_FREE int *mirrors = allocate((size_t)count, sizeof *mirrors, &error);
    Score score = {0};
    for (int shard = 0; shard < count; shard++) {
        assert_int_not_equal(partner[shard], shard);
        assert_int_equal(mirrors[partner[shard]]++, 0);
        score = add_pair(score, placement, shard, partner[shard]);
    }
    return score;
}

static int draw(uint64_t *random, int below)
{
    *random = *random * 6364136223846793005U + 1442695040888963407U;
    return (int)((*random >> 33) % (uint64_t)below);
}

/* The workers hold most of the mirrors of some earlier assignment, on any hosts. */
static void partners_are_as_good_as_a_full_search_finds(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (int trial = 0; trial < 6000; trial++) {
        const int count = 2 + draw(&random, MOST_SEARCHED - 1), hosts = 1 + draw(&random, 4);
        Placement placement[MOST_SEARCHED] = {{0}};
        for (int shard = 0; shard < count; shard++) {
            const int other = draw(&random, shard + 1);
            placement[shard] = (Placement){draw(&random, hosts), placement[other].mirror};
            placement[other].mirror = shard;
        }
        for (int shard = 0; shard < count; shard++)
            placement[shard].mirror = draw(&random, 4) ? placement[shard].mirror : -1;
        int partner[MOST_SEARCHED];
        const Score found = choose(count, placement, partner);
        const Score best = search(count, placement, 0, 0, (Score){0});
        assert_int_equal(found.off_host, best.off_host);
        if (best.off_host == count)
            assert_int_equal(found.kept, best.kept);
    }
}

/* A spare host with the first name takes the place of one in the middle. */
static void a_lost_host_among_16384_workers_moves_no_other_mirror(void **state)
{
    (void)state;
    enum { COUNT = 16384 };
    static Placement placement[COUNT];
    static int partner[COUNT];
    for (int per_host = 1; per_host <= COUNT / 4; per_host *= 4) {
        for (int shard = 0; shard < COUNT; shard++)
            placement[shard] = (Placement){1 + shard / per_host, -1};
        assert_int_equal(choose(COUNT, placement, partner).off_host, COUNT);
        for (int shard = 0; shard < COUNT; shard++)
            placement[partner[shard]].mirror = shard;
        for (int shard = COUNT / 2; shard < COUNT / 2 + per_host; shard++)
            placement[shard] = (Placement){0, -1};
        const Score score = choose(COUNT, placement, partner);
        assert_int_equal(score.off_host, COUNT);
        assert_int_equal(score.kept, COUNT - per_host);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_version_with_the_fewest_single_copies_is_chosen),
        cmocka_unit_test(two_copies_on_one_rank_count_as_one),
        cmocka_unit_test(a_copy_from_a_much_larger_job_is_passed_over),
        cmocka_unit_test(a_shard_stays_with_the_rank_that_holds_the_start_version),
        cmocka_unit_test(at_the_first_start_rank_r_gets_shard_r),
        cmocka_unit_test(a_standby_on_a_full_host_comes_last),
        cmocka_unit_test(a_retired_coordinator_works_if_no_other_rank_can),
        cmocka_unit_test(partners_are_as_good_as_a_full_search_finds),
        cmocka_unit_test(a_lost_host_among_16384_workers_moves_no_other_mirror)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
