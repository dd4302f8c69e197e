/* In a simulated job of P ranks, no rank sends more than a constant times P bytes for one roster,
 * however many ranks die. An argument names one P to try instead of the usual ones. */
#include "tests/support/simulated_job.h"

/* The coordinator sends a HALT of 24 bytes to each rank, the roster's 32 bytes a rank to four, and
 * 72 bytes a rank of identities to one. That is 224, and the messages' headings add a little. */
enum { BYTES_PER_RANK = 232, PER_HOST = 16, STANDBYS = 2 * PER_HOST - 1 };

/* The first host, whose ranks all relay, dies while the first roster travels, or once the workers
 * step. Then a relay dies with the second roster, and the coordinator with the third. */
static void check_size(int ranks, int64_t host_dies_at)
{
    Fault kill[PER_HOST + 2];
    for (int rank = 0; rank < PER_HOST; rank++)
        kill[rank] = (Fault){host_dies_at, rank, .epoch = 1};
    kill[PER_HOST] = (Fault){0, ranks - 1 - STANDBYS + 1, .epoch = 2};
    kill[PER_HOST + 1] = (Fault){20, ranks - 1, .epoch = 3};
    const int workers = ranks - STANDBYS - 1;
    const Outcome outcome =
        simulate((Launch){workers, ranks, 7, .per_host = PER_HOST, kill, PER_HOST + 2});
    print_message("%d ranks: the busiest sent %zu bytes for one roster, and %zu in %d epochs; %d "
                  "mirrors kept, %d sent again\n",
                  ranks, outcome.most_bytes, outcome.total_bytes, outcome.epochs, outcome.kept,
                  outcome.resent);
    assert_int_equal(outcome.struck, PER_HOST + 2);
    assert_int_equal(outcome.epochs, 4);
    assert_int_equal(outcome.lost, 0);
    assert_int_equal(outcome.workers, workers);
    assert_int_equal(outcome.on_host, 0);
    assert_true(outcome.skipped > 0);
    assert_true(host_dies_at == 0 || outcome.kept > outcome.resent);
    assert_true(outcome.most_bytes <= (size_t)BYTES_PER_RANK * (size_t)ranks);
}

static void traffic_is_proportional_to_the_ranks(void **state)
{
    const char *asked = *state;
    if (asked) {
        const int ranks = (int)strtol(asked, NULL, 10);
        check_size(ranks, 10 * (int64_t)ranks);
    }
    for (int ranks = 256; ranks <= 1024 && !asked; ranks *= 2) {
        check_size(ranks, 0);
        check_size(ranks, 10 * (int64_t)ranks);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_prestate(traffic_is_proportional_to_the_ranks, argc > 1 ? argv[1] : NULL)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
