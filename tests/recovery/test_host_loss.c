/* The recovery protocol in a simulated job that loses whole hosts at every point, and goes on in
 * place or by a relaunch. A string such as "aabb" names the host of each rank. */
#include "tests/support/simulated_job.h"

enum { MOST_RANKS = 16, SEEDS = 4 };

static Launch launch_on(const char *hosts, int workers, int seed)
{
    return (Launch){workers, (int)strlen(hosts), seed, hosts};
}

static Outcome lose_in_place(Launch launch, const char *lost, int64_t event)
{
    Fault kill[MOST_RANKS];
    for (int rank = 0; rank < launch.ranks; rank++)
        if (strchr(lost, launch.hosts[rank]))
            kill[launch.faults++] = (Fault){event, rank};
    launch.fault = kill;
    return simulate(launch);
}

/* Kills `first` at `event`, and gives the copies on each host to the ranks of `second` there. The
 * highest ranks adopt first, so the coordinator gets copies if its host has any. */
static Outcome relaunch(Launch first, int64_t event, Launch second)
{
    Copies left[MOST_RANKS] = {{0}}, adopted[MOST_RANKS] = {{0}};
    first.ends_at = event;
    first.leaves = left;
    second.safe = simulate(first).safe;
    for (int old = 0; old < first.workers; old++) {
        int rank = second.ranks - 1;
        while (rank >= 0 && (second.hosts[rank] != left[old].host || adopted[rank].host))
            rank--;
        if (rank >= 0)
            adopted[rank] = left[old];
    }
    second.adopts = adopted;
    return simulate(second);
}

static void one_host_dies_at_any_point(void **state)
{
    (void)state;
    for (int seed = 0; seed < SEEDS; seed++) {
        const Launch launch = launch_on("aabbccddd", 6, seed);
        const int64_t events = simulate(launch).events;
        for (char lost[2] = "a"; lost[0] <= 'd'; lost[0]++)
            for (int64_t event = 0; event < events; event++) {
                const Outcome outcome = lose_in_place(launch, lost, event);
                assert_int_equal(outcome.lost, 0);
                assert_int_equal(outcome.workers, 6);
                assert_int_equal(outcome.on_host, 0);
                assert_int_equal(outcome.needless, 0);
            }
    }
}

/* Host a has its mirrors on b, b on c, c on d, and d on a. */
static void two_hosts_die_at_any_point(void **state)
{
    (void)state;
    static const char *const pairs[] = {"ac", "bd", "ae", "cf", "ab", "da"};
    const Launch launch = launch_on("aabbccddeefff", 8, 1);
    const int64_t events = simulate(launch).events;
    for (int i = 0; i < 6; i++) {
        int lost = 0;
        for (int64_t event = 0; event < events; event++) {
            const Outcome outcome = lose_in_place(launch, pairs[i], event);
            assert_int_equal(outcome.workers, 8);
            lost += outcome.lost;
        }
        assert_int_equal(lost > 0, i >= 4);
    }
}

/* The lost host held two of the six mirrors. */
static void a_relaunch_with_a_spare_host_sends_only_the_lost_mirrors(void **state)
{
    (void)state;
    static const char *const survivors[] = {"ccssbbss", "sacsacss", "bbaassss"};
    for (int seed = 0; seed < SEEDS; seed++) {
        const Launch first = launch_on("aabbccaa", 6, seed);
        const int64_t events = simulate(first).events;
        for (int lost = 0; lost < 3; lost++)
            for (int64_t event = 1; event <= events; event++) {
                const Outcome outcome = relaunch(first, event, launch_on(survivors[lost], 6, seed));
                assert_int_equal(outcome.lost, 0);
                assert_int_equal(outcome.needless, 0);
                /* Until the first mirrors have landed, there is no complete version. */
                Launch cut = first;
                cut.ends_at = event;
                if (simulate(cut).safe == 0)
                    continue;
                assert_int_equal(outcome.resent, 2);
                assert_int_equal(outcome.kept, 4);
                assert_int_equal(outcome.on_host, 0);
            }
    }
}

static void a_relaunch_on_the_same_hosts_sends_no_mirror(void **state)
{
    (void)state;
    const Launch first = launch_on("aabbccdd", 6, 1);
    const int64_t events = simulate(first).events;
    for (int64_t event = events / 2; event <= events; event++) {
        const Outcome outcome = relaunch(first, event, launch_on("dcbacbad", 6, 1));
        assert_int_equal(outcome.lost, 0);
        assert_int_equal(outcome.kept, 6);
    }
}

/* In each, the coordinator holds copies. The last two have fewer ranks than there were shards. */
static void a_relaunch_of_any_shape_finds_a_complete_version(void **state)
{
    (void)state;
    static const struct {
        const char *hosts;
        int workers;
    } shapes[] = {{"sssaacc", 6}, {"ssssscbcb", 8}, {"aaabbb", 4}, {"bcbc", 3}, {"ccaa", 1}};
    for (int seed = 0; seed < SEEDS; seed++) {
        const Launch first = launch_on("aabbccaa", 6, seed);
        const int64_t events = simulate(first).events;
        for (int i = 0; i < 5; i++)
            for (int64_t event = 1; event <= events; event++) {
                const Outcome outcome =
                    relaunch(first, event, launch_on(shapes[i].hosts, shapes[i].workers, seed));
                assert_int_equal(outcome.lost, 0);
                assert_int_equal(outcome.workers, shapes[i].workers);
            }
    }
}

static void a_relaunch_without_two_neighbours_goes_back_to_the_files(void **state)
{
    (void)state;
    const Launch first = launch_on("aabbccaa", 6, 1);
    const Outcome outcome = relaunch(first, simulate(first).events, launch_on("ccsstttt", 6, 1));
    assert_int_equal(outcome.lost, 1);
    assert_int_equal(outcome.kept + outcome.resent, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_host_dies_at_any_point),
        cmocka_unit_test(two_hosts_die_at_any_point),
        cmocka_unit_test(a_relaunch_with_a_spare_host_sends_only_the_lost_mirrors),
        cmocka_unit_test(a_relaunch_on_the_same_hosts_sends_no_mirror),
        cmocka_unit_test(a_relaunch_of_any_shape_finds_a_complete_version),
        cmocka_unit_test(a_relaunch_without_two_neighbours_goes_back_to_the_files)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
