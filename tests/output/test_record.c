/* Leases on an output folder, and its JSON records. These are read back with libyaml, which shares
 * no code with their writer. */
#include "io/deck/deck.h"
#include "src/output/folder.h"
#include "src/output/names.h"
#include "src/output/record.h"

#include <fcntl.h>
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include <cmocka.h>

static Error error;
static char dir[32];

#define OK(call) assert_string_equal((call) == STATUS_OK ? "" : error.message, "")
#define REFUSED(call, part)                                                                        \
    do {                                                                                           \
        assert_int_not_equal(call, STATUS_OK);                                                     \
        assert_string_equal(strstr(error.message, part) ? (part) : error.message, part);           \
    } while (0)

static int new_folder(void **state)
{
    (void)state;
    snprintf(dir, sizeof dir, "outXXXXXX");
    return mkdtemp(dir) ? 0 : -1;
}

static Path in_folder(const char *name)
{
    return path_of("%s/%s", dir, name);
}

static void put(const char *name, const char *text)
{
    OK(file_append(in_folder(name).text, text, strlen(text), &error));
}

static Status finish(const char *token)
{
    return record_summary(dir, &(Summary){.token = token}, &error);
}

static void log_event(const char *name, int rank)
{
    OK(record_event((Lease){dir},
                    &(Event){name, "death", rank, 7, 0.25, "\"event\": \"relaunch\",\n"}, &error));
}

static void results_need_force_or_resume(void **state)
{
    (void)state;
    OK(folder_take(dir, FOLDER_NEW, "failed early", NULL, &error));
    OK(finish("failed early"));
    OK(folder_take(dir, FOLDER_NEW, "a", NULL, &error));
    put(HISTORY_NAME, "step,time\n");
    OK(folder_take(dir, FOLDER_FORCE, "a", NULL, &error)); /* a relaunch */
    OK(finish("a"));
    REFUSED(folder_take(dir, FOLDER_NEW, "b", NULL, &error), "--force");
    REFUSED(finish("b"), "does not hold");
    assert_true(folder_is_taken_by(dir, "a"));
    assert_false(folder_is_taken_by(dir, "b") || lease_any_live(dir));
    OK(folder_take(dir, FOLDER_RESUME, "b", NULL, &error));
    assert_true(folder_is_taken_by(dir, "b") && file_exists(in_folder(HISTORY_NAME).text));
}

static void force_spares_what_is_not_its_own(void **state)
{
    (void)state;
    const char *own = "checkpoints/step_000000000010.h5";
    const char *others[] = {"checkpoints/step_10.h5", "checkpoints/step_000000000010.h5.bak",
                            "checkpoints/step_-00000000010.h5", "checkpoints/step_.h5",
                            "notes.txt"};
    OK(file_make_folder(in_folder("checkpoints").text, &error));
    put(own, "Curlew checkpoint");
    for (int i = 0; i < 5; i++)
        put(others[i], "x");
    REFUSED(folder_take(dir, FOLDER_FORCE, "a", path_of("./%s/%s", dir, own).text, &error),
            "would delete it");
    assert_true(file_exists(in_folder(own).text));
    OK(folder_take(dir, FOLDER_FORCE, "a", in_folder(others[0]).text, &error));
    assert_false(file_exists(in_folder(own).text));
    for (int i = 0; i < 5; i++)
        assert_true(file_exists(in_folder(others[i]).text));

    OK(finish("a"));
    OK(folder_take(dir, FOLDER_NEW, "they are not results either", NULL, &error));
    OK(finish("they are not results either"));
    put(DECK_NAME, "# a week of comments\n");
    REFUSED(folder_take(dir, FOLDER_FORCE, "b", NULL, &error), "Curlew did not write this");
}

static void killed_job_does_not_block_even_unreaped(void **state)
{
    (void)state;
    const pid_t child = fork();
    if (child == 0)
        _exit(folder_take(dir, FOLDER_NEW, "a", NULL, &error));
    siginfo_t end;
    assert_int_equal(waitid(P_PID, (id_t)child, &end, WEXITED | WNOWAIT), 0);
    assert_true(folder_is_taken_by(dir, "a"));
    OK(folder_take(dir, FOLDER_RESUME, "b", NULL, &error));
    waitpid(child, NULL, 0);
    REFUSED(record_status((Lease){dir, "a"}, &(Progress){0}, 0, NULL, &error),
            "another job took it");
    REFUSED(folder_take(dir, FOLDER_FORCE, "c", NULL, &error), "in use");
    OK(record_status((Lease){dir, "b"}, &(Progress){0}, 0, NULL, &error));
}

static void lease_from_another_host_holds_while_fresh(void **state)
{
    (void)state;
    put(".claim-1", "123 456 0 elsewhere.invalid\n");
    assert_true(lease_any_live(dir));
    REFUSED(folder_take(dir, FOLDER_RESUME, "a", NULL, &error), "elsewhere.invalid");
    const struct timespec old[2] = {{time(NULL) - 100}, {time(NULL) - 100}};
    assert_int_equal(utimensat(AT_FDCWD, in_folder(".claim-1").text, old, 0), 0);
    OK(folder_take(dir, FOLDER_RESUME, "a", NULL, &error));
}

static void start_in_slurm(const char *job, const char *cluster, const char *requeues)
{
    setenv("SLURM_JOB_ID", job, true);
    setenv("SLURM_CLUSTER_NAME", cluster, true);
    setenv("SLURM_RESTART_COUNT", requeues, true);
}

static void only_a_later_start_of_a_slurm_job_displaces_its_live_lease(void **state)
{
    (void)state;
    start_in_slurm("70", "north", "1");
    OK(folder_take(dir, FOLDER_NEW, "a", NULL, &error));
    const char *const rivals[][3] = {
        {"70", "north", "0"}, {"70", "north", "1"}, {"7", "north", "2"}, {"70", "south", "2"}};
    for (size_t i = 0; i < sizeof rivals / sizeof *rivals; i++) {
        start_in_slurm(rivals[i][0], rivals[i][1], rivals[i][2]);
        assert_true(lease_any_live(dir));
    }
    start_in_slurm("70", "north", "2");
    OK(folder_take(dir, FOLDER_RESUME, "b", NULL, &error));
    unsetenv("SLURM_JOB_ID");
    REFUSED(record_status((Lease){dir, "a"}, &(Progress){0}, 0, NULL, &error),
            "another job took it");
}

static void at_most_one_of_many_jobs_wins(void **state)
{
    (void)state;
    enum { JOBS = 8 };
    int verdicts[2], hold[2], winners = 0;
    assert_int_equal(pipe(verdicts) | pipe(hold), 0);
    for (int job = 0; job < JOBS; job++)
        if (fork() == 0) {
            close(hold[1]);
            char won = (char)!folder_take(dir, FOLDER_FORCE, path_of("%d", job).text, NULL, &error);
            _exit(write(verdicts[1], &won, 1) != 1 || read(hold[0], &won, 1) != 0);
        }
    for (int job = 0; job < JOBS; job++) {
        char won = 0;
        assert_int_equal(read(verdicts[0], &won, 1), 1);
        winners += won;
    }
    close(hold[1]);
    while (wait(NULL) > 0)
        continue;
    assert_true(winners <= 1);
}

static void earlier_launch_cannot_write_through_a_file_that_it_has_open(void **state)
{
    (void)state;
    static const char *const names[] = {HISTORY_NAME, EVENTS_NAME};
    int fd[2];
    OK(folder_take(dir, FOLDER_NEW, "a.1", NULL, &error));
    for (int i = 0; i < 2; i++) {
        put(names[i], "kept");
        OK(fenced_open((Lease){dir, "a.1"}, in_folder(names[i]).text, &fd[i], &error));
    }
    OK(folder_take(dir, FOLDER_RESUME, "a.2", NULL, &error));
    for (int i = 0; i < 2; i++) {
        char line[16];
        assert_int_equal(ftruncate(fd[i], 1), 0);
        OK(file_append_to(fd[i], names[i], "late", 4, &error));
        assert_true(file_read_line(in_folder(names[i]).text, line, sizeof line));
        assert_string_equal(line, "kept");
    }
    OK(finish("a.2"));
    REFUSED(folder_take(dir, FOLDER_FORCE, "a.1", NULL, &error), "a later launch");
}

static void fence_marks_last_until_the_folder_is_taken(void **state)
{
    (void)state;
    put(".fenced-0", "");
    put(".fenced-4095", "");
    assert_true(folder_was_fenced(dir, 0) && folder_was_fenced(dir, 4095));
    assert_false(folder_was_fenced(dir, 409));
    OK(folder_take(dir, FOLDER_NEW, "a", NULL, &error));
    assert_false(folder_was_fenced(dir, 0) || folder_was_fenced(dir, 4095));
}

static void summary_counts_the_events_of_its_own_job(void **state)
{
    (void)state;
    OK(folder_take(dir, FOLDER_NEW, "a", NULL, &error));
    log_event("recovery", 1);
    log_event("relaunch", -1);
    OK(finish("a"));
    OK(folder_take(dir, FOLDER_RESUME, "b", NULL, &error));
    log_event("recovery", 2);
    put(EVENTS_NAME, "{\"event\": \"recovery\", \"kind\": \"dea");
    log_event("relaunch", -1);
    OK(folder_take(dir, FOLDER_RESUME, "b", NULL, &error));
    log_event("recovery", 3);
    const Summary summary = {STATUS_UNSTABLE,    "\"q\" \\ \n\t\x01 \xc3\xa9 \xc3", "b", 9, NAN,
                             &(Digest){{1, 255}}};
    OK(record_summary(dir, &summary, &error));

    Deck *json = NULL;
    OK(deck_read(in_folder(SUMMARY_NAME).text, &json, &error));
    const DeckNode *root = deck_root(json), *recoveries = deck_child(root, "recoveries");
    assert_string_equal(deck_text(root, "status"), "unstable");
    assert_string_equal(deck_text(root, "message"), "\"q\" \\ \n\t\x01 \xc3\xa9 \xef\xbf\xbd");
    assert_int_equal(deck_child(root, "time")->kind, DECK_NULL);
    assert_string_equal(deck_text(root, "digest"), "000000000000000100000000000000ff");
    assert_string_equal(deck_text(root, "relaunches"), "1");
    assert_int_equal(recoveries->count, 2);
    assert_string_equal(deck_text(recoveries->first, "rank"), "2");
    assert_string_equal(deck_text(recoveries->last, "kind"), "death");
    assert_string_equal(deck_text(recoveries->last, "seconds"), "0.25");
    deck_free(json);
}

static void status_lists_the_ranks(void **state)
{
    (void)state;
    const RankRecord ranks[] = {{"worker", "n1", 11, 0}, {"failed", "n\"2", 22, -1, {0, -99}}};
    OK(folder_take(dir, FOLDER_NEW, "a", NULL, &error));
    OK(record_status((Lease){dir, "a"}, &(Progress){42, .seconds_left = -1}, 2, ranks, &error));
    Deck *json = NULL;
    OK(deck_read(in_folder(STATUS_NAME).text, &json, &error));
    const DeckNode *last = deck_child(deck_root(json), "ranks")->last;
    assert_string_equal(deck_text(deck_root(json), "step"), "42");
    assert_string_equal(deck_text(last, "rank"), "1");
    assert_string_equal(deck_text(last, "role"), "failed");
    assert_string_equal(deck_text(last, "host"), "n\"2");
    assert_string_equal(deck_text(last, "pid"), "22");
    assert_string_equal(deck_text(deck_child(last, "health"), "pulse"), "-99");
    deck_free(json);
}

static int lines_with(const char *name, const char *text)
{
    FILE *stream = fopen(in_folder(name).text, "re");
    assert_non_null(stream);
    int count = 0;
    for (char line[256]; fgets(line, sizeof line, stream);)
        count += strstr(line, text) != NULL;
    fclose(stream);
    return count;
}

static void scripts_can_read_the_records_by_lines(void **state)
{
    (void)state;
    enum { RANKS = 40000 };
    static RankRecord ranks[RANKS];
    for (int i = 0; i < RANKS; i++)
        ranks[i] = (RankRecord){"worker", "n1", 0, -1};
    OK(folder_take(dir, FOLDER_NEW, "a", NULL, &error));
    OK(record_status((Lease){dir, "a"}, &(Progress){42, 3, .rate = INFINITY}, RANKS, ranks,
                     &error));
    assert_int_equal(lines_with(STATUS_NAME, "  \"time\": 3,\n"), 1);
    assert_int_equal(lines_with(STATUS_NAME, "  \"cell_updates_per_second\": null,\n"), 1);
    assert_int_equal(lines_with(STATUS_NAME, "\"pid\": null, \"shard\": null, \"health\""), RANKS);
    json_t *status = NULL;
    OK(json_read(in_folder(STATUS_NAME).text, &status, &error));
    assert_int_equal(json_array_size(json_object_get(status, "ranks")), RANKS);
    json_decref(status);

    log_event("recovery", 1);
    log_event("recovery", 2);
    json_t *more = json_pack("{s{sf sf}}", "parameters", "a", 0.5, "b", 0.25);
    OK(record_summary(dir, &(Summary){.token = "a", .more = more}, &error));
    json_decref(more);
    assert_int_equal(lines_with(SUMMARY_NAME, "{\"event\": \"recovery\", \"kind\": \"death\""), 2);
    assert_int_equal(lines_with(SUMMARY_NAME, "    \"halo_wait\": 0,\n"), 1);
    assert_int_equal(lines_with(SUMMARY_NAME, "\"parameters\": {\"a\": 0.5, \"b\": 0.25}\n"), 1);
}

static void record_that_a_crash_has_damaged_is_no_outcome(void **state)
{
    (void)state;
    json_t *summary = NULL;
    put(SUMMARY_NAME, "");
    OK(json_read(in_folder(SUMMARY_NAME).text, &summary, &error));
    json_decref(summary);
    assert_false(record_read_outcome(dir, "a.1", &error));
    put(SUMMARY_NAME, "{\"status\": \"stopped\",\n\"token\": \"a\"");
    REFUSED(json_read(in_folder(SUMMARY_NAME).text, &summary, &error), SUMMARY_NAME ":2: ");
    assert_false(record_read_outcome(dir, "a.1", &error));
    put(SUMMARY_NAME, "}\n");
    assert_false(record_read_outcome(dir, "b.1", &error));
    assert_true(record_read_outcome(dir, "a.1", &error));
    assert_int_equal(error.status, STATUS_STOPPED);
}

#define TEST(name) cmocka_unit_test_setup(name, new_folder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(results_need_force_or_resume),
        TEST(force_spares_what_is_not_its_own),
        TEST(killed_job_does_not_block_even_unreaped),
        TEST(lease_from_another_host_holds_while_fresh),
        TEST(only_a_later_start_of_a_slurm_job_displaces_its_live_lease),
        TEST(at_most_one_of_many_jobs_wins),
        TEST(earlier_launch_cannot_write_through_a_file_that_it_has_open),
        TEST(fence_marks_last_until_the_folder_is_taken),
        TEST(summary_counts_the_events_of_its_own_job),
        TEST(status_lists_the_ranks),
        TEST(scripts_can_read_the_records_by_lines),
        TEST(record_that_a_crash_has_damaged_is_no_outcome)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
