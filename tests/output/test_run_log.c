/* How often the leader of a large job writes status.json. The tests move its clock by hand. */
#include "src/engine/run_log.h"
#include "src/output/folder.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

static void count_report(void *reports, const Progress *progress)
{
    (void)progress;
    ++*(int *)reports;
}

/* How many times it is written in a minute, during which progress is reported every second. */
static int writes_in_a_minute(int ranks, double stall_timeout)
{
    static Config config;
    static Epoch epoch;
    static RunState state;
    Error error;
    char dir[] = "outXXXXXX";
    config.output.dir = mkdtemp(dir);
    config.parallel.stall_timeout = stall_timeout;
    assert_int_equal(folder_take(dir, FOLDER_NEW, "a", NULL, &error), STATUS_OK);
    AUTO_FREE Roster *roster = roster_create(ranks, &error);
    AUTO_FREE bool *logged = calloc((size_t)ranks, sizeof *logged);
    Job job = {&config, &(JobOptions){.token = "a"}, .roster = roster, .owns_folder = true};
    int reports = 0, writes = 0;
    epoch.team = team_of(MPI_COMM_NULL);
    epoch.reporter = (Reporter){.progress = count_report, .context = &reports};
    RunLog log = {&job, &epoch, &state, .death_logged = logged};
    for (int second = 0; second < 60; second++) {
        log.progress_due--;
        log.status_due--;
        run_log_progress(&log);
        writes += unlink(path_of("%s/status.json", dir).text) == 0;
    }
    assert_int_equal(reports, 60);
    return writes;
}

static void writes_are_spaced_by_size_within_the_time_limits(void **unused)
{
    (void)unused;
    assert_int_equal(writes_in_a_minute(100, 300), 60);
    assert_true(abs(writes_in_a_minute(20000, 300) - 7) <= 1);
    assert_true(abs(writes_in_a_minute(5000, 16) - 35) <= 5);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(writes_are_spaced_by_size_within_the_time_limits)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
