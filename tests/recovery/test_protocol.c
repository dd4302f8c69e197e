/* The recovery protocol in a simulated job, with faults of single ranks at every point. */
#include "tests/support/simulated_job.h"

static Outcome with_faults(int workers, int standbys, int seed, const Fault *fault, int faults)
{
    return simulate((Launch){workers, workers + standbys + 1, seed, .per_host = 1, fault, faults});
}

static void one_death_at_any_point_loses_no_commit(void **state)
{
    (void)state;
    for (int standbys = 0; standbys <= 2; standbys++)
        for (int seed = 0; seed < 20; seed++) {
            const Outcome calm = with_faults(3, standbys, seed, NULL, 0);
            assert_int_equal(calm.epochs, 1);
            for (int64_t event = 0; event < calm.events; event++)
                for (int rank = 0; rank < 4 + standbys; rank++) {
                    const Outcome outcome =
                        with_faults(3, standbys, seed, &(Fault){event, rank}, 1);
                    assert_int_equal(outcome.lost, 0);
                    assert_true(standbys == 0 || outcome.workers == 3);
                    assert_int_equal(outcome.needless, 0);
                }
        }
}

static void two_deaths_at_any_points_end_well(void **state)
{
    (void)state;
    enum { RANKS = 5 };
    int fell_back = 0, shrank = 0;
    const int64_t events = with_faults(3, 1, 1, NULL, 0).events;
    for (int pair = 0; pair < RANKS * RANKS; pair++)
        for (int64_t first = 0; first < events && pair / RANKS != pair % RANKS; first++)
            for (Fault kill[2] = {{first, pair / RANKS}, {first, pair % RANKS}};; kill[1].event++) {
                const Outcome outcome = with_faults(3, 1, 1, kill, 2);
                if (outcome.struck < 2)
                    break;
                /* Two copies are lost together only if two ranks that held copies die. */
                assert_true(outcome.lost == 0 || (kill[0].rank < 4 && kill[1].rank < 4));
                fell_back += outcome.lost;
                shrank += outcome.workers < 3;
            }
    assert_true(fell_back > 0 && shrank > 0);
}

/* Of 24 ranks, the first five relay the roster, and the fifth has it from the first. With two
 * workers, three of them are standbys. */
static void a_relay_or_the_coordinator_dies_while_the_roster_travels(void **state)
{
    (void)state;
    static const int victims[] = {0, 3, 4, 23};
    for (int workers = 2; workers <= 20; workers += 18)
        for (int i = 0; i < 4; i++) {
            int skipped = 0;
            for (int event = 0; event < 200; event++) {
                const Fault kill = {event, victims[i], .epoch = 1};
                const Outcome outcome = with_faults(workers, 23 - workers, event, &kill, 1);
                assert_int_equal(outcome.lost, 0);
                assert_int_equal(outcome.workers, workers);
                assert_true(outcome.epochs <= 2);
                skipped += outcome.skipped;
            }
            assert_true(skipped > 0 || victims[i] == 23);
        }
}

static void an_idle_standbys_death_halts_nobody(void **state)
{
    (void)state;
    for (int event = 0; event < 100; event++) {
        const Outcome outcome = with_faults(8, 3, event, &(Fault){event, 9, .epoch = 1}, 1);
        assert_int_equal(outcome.struck, 1);
        assert_int_equal(outcome.epochs, 1);
    }
}

/* A rank that reports unasked can get the next roster before the HALT. */
static void a_late_halt_starts_no_round(void **state)
{
    (void)state;
    for (int seed = 0; seed < 1000; seed++) {
        const Fault fault = {20 + seed % 50, 4, .epoch = 1, .lives = true};
        const Outcome outcome = with_faults(5, 0, seed, &fault, 1);
        assert_int_equal(outcome.lost, 0);
        assert_true(outcome.epochs <= 2);
    }
}

static void many_faults_at_random_end_well(void **state)
{
    (void)state;
    enum { FAULTS = 6, RANKS = 13 };
    for (int seed = 0; seed < 2000; seed++) {
        World dice = {.random = ~(uint64_t)seed};
        Fault fault[FAULTS];
        int deaths = 0;
        for (int k = 0, event = 0, top = RANKS - 1; k < FAULTS; k++) {
            event += draw(&dice, 80);
            const int rank = draw(&dice, 3) ? draw(&dice, RANKS) : top--;
            fault[k] = (Fault){event, rank, .lives = draw(&dice, 3) == 0};
            deaths += !fault[k].lives;
        }
        const Outcome outcome = with_faults(9, RANKS - 10, seed, fault, FAULTS);
        assert_true(outcome.lost == 0 || deaths > 1);
        assert_true(outcome.epochs <= 1 + FAULTS);
    }
}

/* Keeps the last message from each rank to each, for a test that delivers them itself. */
typedef struct Outbox {
    alignas(Roster) char data[4][1024];
    size_t bytes[4];
    int sent;
} Outbox;

static void keep(void *context, int to, const void *data, size_t bytes)
{
    Outbox *outbox = context;
    assert_true(bytes <= sizeof outbox->data[to]);
    memcpy(outbox->data[to], data, bytes);
    outbox->bytes[to] = bytes;
    outbox->sent++;
}

static void pass(Member *member, const Outbox *outbox, int from, int to)
{
    member_on_message(&member[to], from, outbox[from].data[to], outbox[from].bytes[to]);
}

/* The coordinator retires rank 0, which alone gets that roster. It then sends a HALT, and dies. */
static void a_retirement_outlives_the_coordinator_but_its_halt_does_not(void **state)
{
    (void)state;
    static Outbox outbox[4];
    Member member[4];
    const ReplicaId none[MAX_REPLICAS] = {{0}};
    Error error;
    for (int rank = 3; rank >= 0; rank--) {
        assert_int_equal(member_create(&member[rank], rank, 4, (Transport){keep, &outbox[rank]},
                                       (Policy){1, any_count, never_fenced}, &error),
                         STATUS_OK);
        member_report(&member[rank], none, -1, (Identity){0}, rank == 0);
        if (rank < 3)
            pass(member, outbox, rank, 3);
    }
    pass(member, outbox, 3, 0);
    member_report(&member[0], none, -1, (Identity){0}, false);
    pass(member, outbox, 0, 3);
    for (int rank = 2; rank >= 0; rank--) {
        member_on_death(&member[rank], 3);
        if (rank < 2)
            pass(member, outbox, rank, 2);
    }
    assert_int_equal(member[2].roster->epoch, 2);
    assert_int_equal(roster_shard_of(member[2].roster, 1), 0);
    const int sent = outbox[1].sent;
    pass(member, outbox, 3, 1);
    assert_int_equal(outbox[1].sent, sent);
    for (int rank = 0; rank < 4; rank++)
        member_destroy(&member[rank]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_death_at_any_point_loses_no_commit),
        cmocka_unit_test(two_deaths_at_any_points_end_well),
        cmocka_unit_test(a_relay_or_the_coordinator_dies_while_the_roster_travels),
        cmocka_unit_test(an_idle_standbys_death_halts_nobody),
        cmocka_unit_test(a_late_halt_starts_no_round),
        cmocka_unit_test(a_retirement_outlives_the_coordinator_but_its_halt_does_not),
        cmocka_unit_test(many_faults_at_random_end_well)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
