/* Checkpoints, snapshots, their index and the history, from one process without MPI. */
#include "io/store/checkpoint.h"
#include "io/store/snapshot.h"
#include "src/output/folder.h"
#include "src/output/lease.h"
#include "src/output/names.h"
#include "src/output/output.h"
#include "src/output/record.h"
#include "src/output/writer.h"

#include <fcntl.h>
#include <ftw.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

#define OK(call) assert_string_equal((call) == STATUS_OK ? "" : f->error.message, "")
#define HAS(text, part) assert_string_equal(strstr(text, part) ? (part) : (text), part)

enum { NX = 7, NY = 5, CELLS = NX * NY, COLUMNS = 5 };

typedef struct Fixture {
    PinnCell32 cells[CELLS];
    Config *config;
    Team team;
    Layout layout;
    Reporter reporter;
    Output output;
    Error error;
    char said[4096];
} Fixture;

static void listen(void *context, Tone tone, const char *text)
{
    (void)tone;
    Fixture *f = context;
    const size_t used = strlen(f->said);
    snprintf(f->said + used, sizeof f->said - used, "%s\n", text);
}

static void close_output(Fixture *f)
{
    output_close(&f->output);
    config_free(f->config);
    f->config = NULL;
}

/* Starts a new epoch, with one deck key changed. */
#define SHARD(cells)                                                                               \
    (&(Shard){grid_box(&f->config->setup.grid), &f->config->plan.whole_cells, cells})

static void open_output(Fixture *f, char *override)
{
    close_output(f);
    OK(config_load("deck.yaml", override != NULL, &override, &f->config, &f->error));
    f->layout = layout_whole(&f->config->setup);
    f->output = output_of(f->config, &f->team, &f->layout, &f->reporter, NULL, NULL, NULL);
}

static int remove_entry(const char *path, const struct stat *about, int type, struct FTW *place)
{
    (void)about, (void)type, (void)place;
    return remove(path);
}

static int set_up(void **state)
{
    static Fixture fixture;
    Fixture *f = *state = &fixture;
    *f = (Fixture){.team = team_of(MPI_COMM_NULL), .reporter = {listen, NULL, f}};
    nftw("out", remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    const char *deck = "{model: {name: diffusion}, grid: {cells: [7, 5]}, time: {steps: 100},"
                       " output: {dir: out}}";
    OK(file_remove("deck.yaml", &f->error));
    OK(file_append("deck.yaml", deck, strlen(deck), &f->error));
    for (int i = 0; i < CELLS; i++)
        f->cells[i] = (PinnCell32){(float)i / 3, 1, 2, 3, 4, (uint32_t)i, {6, 7}};
    open_output(f, NULL);
    OK(output_rewind(&f->output, &(Clock){0}, NULL, &f->error));
    return 0;
}

static int tear_down(void **state)
{
    Fixture *f = *state;
    close_output(f);
    team_destroy(&f->team);
    return 0;
}

typedef struct Content {
    char bytes[1 << 18];
    size_t length;
} Content;

static const Content *read_file(const char *path, Content *content)
{
    FILE *stream = fopen(path, "r");
    assert_non_null(stream);
    content->length = fread(content->bytes, 1, sizeof *content - sizeof(size_t) - 1, stream);
    content->bytes[content->length] = '\0';
    fclose(stream);
    return content;
}

static void flip_bit(const char *path, int64_t offset)
{
    const int fd = open(path, O_RDWR);
    char byte = 0;
    assert_int_equal(pread(fd, &byte, 1, offset), 1);
    byte = (char)(byte ^ 1 << offset % 8);
    assert_int_equal(pwrite(fd, &byte, 1, offset), 1);
    close(fd);
}

static Path checkpoint_at(int64_t step)
{
    return series_path("out", SERIES_CHECKPOINT, step);
}

static void read_ramp(void *context, int field, Box run, void *values)
{
    (void)context, (void)field;
    for (int64_t i = run.lo[0]; i < run.hi[0]; i++)
        ((float *)values)[i - run.lo[0]] = (float)(100 * run.lo[1] + i);
}

/* A row and a snapshot for each step up to `last`. */
static void publish(Fixture *f, Clock *clock, int64_t last)
{
    while (clock->history_rows <= last) {
        clock->step = clock->history_rows++;
        clock->time = 0.1 * (double)clock->step;
        const double row[COLUMNS + 1] = {(double)clock->step, clock->time, 1.0 / 3, -1e-300, 2, 9};
        OK(output_history(&f->output, row, 1, &f->error));
        const Frame view = {clock->step, clock->time, read_ramp};
        OK(output_snapshot(&f->output, clock->snapshots++, &view, &f->error));
    }
}

static void checkpoint_keeps_cells_and_clock(void **state)
{
    Fixture *f = *state;
    const Clock clock = {(int64_t)1 << 40, 0.1, 0.2, 0.3, 3, 0.4, 1, 5e6, 6, 1, 8, 9, 1.5};
    OK(output_checkpoint(&f->output, &clock, SHARD(f->cells), false, &f->error));
    Clock loaded;
    PinnCell32 cells[CELLS];
    bool found = false;
    OK(output_resume(&f->output, &loaded, SHARD(cells), &found, &f->error));
    assert_true(found);
    assert_memory_equal(&loaded, &clock, sizeof clock);
    assert_memory_equal(cells, f->cells, sizeof cells);
}

static void flipped_bits_and_truncations_are_refused(void **state)
{
    Fixture *f = *state;
    OK(output_checkpoint(&f->output, &(Clock){5}, SHARD(f->cells), false, &f->error));
    const Path path = checkpoint_at(5);
    static Content whole;
    Clock clock;
    bool changed;
    const int64_t length = (int64_t)read_file(path.text, &whole)->length;
    for (int64_t at = 0; at < length; at += at < SEAL_BYTES || at > length - 1200 ? 1 : 11) {
        flip_bit(path.text, at);
        assert_int_equal(
            output_restart(&f->output, path.text, &clock, SHARD(f->cells), &changed, &f->error),
            STATUS_BAD_INPUT);
        HAS(f->error.message, path.text);
        flip_bit(path.text, at);
    }
    OK(output_restart(&f->output, path.text, &clock, SHARD(f->cells), &changed, &f->error));
    for (int64_t left = length - 1; left >= 0; left -= left > 1000 ? 97 : 1) {
        assert_int_equal(truncate(path.text, left), 0);
        assert_int_equal(
            output_restart(&f->output, path.text, &clock, SHARD(f->cells), &changed, &f->error),
            STATUS_BAD_INPUT);
        HAS(f->error.message, "step_000000000005.h5: truncated");
    }
}

static void resume_passes_over_damage_and_keeps_two(void **state)
{
    Fixture *f = *state;
    for (int64_t step = 9; step <= 11; step++)
        OK(output_checkpoint(&f->output, &(Clock){step}, SHARD(f->cells), false, &f->error));
    assert_false(file_exists(checkpoint_at(9).text));
    for (int64_t step = 11; step >= 10; step--) {
        flip_bit(checkpoint_at(step).text, 600);
        Clock clock = {0};
        bool found = false;
        OK(output_resume(&f->output, &clock, SHARD(f->cells), &found, &f->error));
        assert_int_equal(found, step == 11);
        assert_int_equal(clock.step, found ? 10 : 0);
        HAS(f->said, checkpoint_at(step).text);
        assert_true(file_exists(series_path("out", SERIES_DAMAGED_CHECKPOINT, step).text));
    }
}

static void sound_but_unfit_checkpoints_stop_a_resume(void **state)
{
    Fixture *f = *state;
    OK(output_checkpoint(&f->output, &(Clock){1}, SHARD(f->cells), false, &f->error));
    Clock clock;
    bool found;
    open_output(f, "grid.cells=[5, 7]");
    assert_int_equal(output_resume(&f->output, &clock, SHARD(f->cells), &found, &f->error),
                     STATUS_BAD_INPUT);
    HAS(f->error.message, "grid.cells");

    static Content file;
    Seal seal;
    read_file(checkpoint_at(1).text, &file);
    OK(seal_read(checkpoint_at(1).text, &seal, &f->error));
    seal.version = seal_newest_version(FILE_CHECKPOINT) + 1;
    seal_apply(&seal, file.bytes);
    OK(file_append(checkpoint_at(2).text, file.bytes, file.length, &f->error));
    open_output(f, NULL);
    assert_int_equal(output_resume(&f->output, &clock, SHARD(f->cells), &found, &f->error),
                     STATUS_BAD_INPUT);
    HAS(f->error.message, "format version 3");
    assert_true(file_exists(checkpoint_at(1).text) && file_exists(checkpoint_at(2).text));
}

static void failed_write_leaves_the_old_files_alone(void **state)
{
    Fixture *f = *state;
    OK(output_checkpoint(&f->output, &(Clock){1}, SHARD(f->cells), false, &f->error));
    OK(output_checkpoint(&f->output, &(Clock){2}, SHARD(f->cells), false, &f->error));
    struct rlimit limit;
    getrlimit(RLIMIT_FSIZE, &limit);
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, limit.rlim_max});
    const Status status =
        output_checkpoint(&f->output, &(Clock){3}, SHARD(f->cells), false, &f->error);
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_int_equal(status, STATUS_FAILED);
    HAS(f->error.message, "step_000000000003.h5: could not write");
    assert_true(file_exists(checkpoint_at(1).text) && file_exists(checkpoint_at(2).text));
    assert_false(file_exists(checkpoint_at(3).text));
    assert_false(file_exists(series_path("out", SERIES_PARTIAL_CHECKPOINT, 3).text));
}

static void job_that_has_lost_the_folder_writes_nothing(void **state)
{
    Fixture *f = *state;
    f->output.token = "woken";
    OK(folder_take("out", FOLDER_RESUME, f->output.token, NULL, &f->error));
    Clock clock = {0};
    publish(f, &clock, 0);
    lease_release((Lease){"out", f->output.token});
    const double row[COLUMNS] = {0};
    assert_int_equal(output_history(&f->output, row, 1, &f->error), STATUS_FAILED);
    assert_int_equal(output_checkpoint(&f->output, &clock, SHARD(f->cells), false, &f->error),
                     STATUS_FAILED);
    assert_int_equal(output_rewind(&f->output, &(Clock){0}, NULL, &f->error), STATUS_FAILED);
    HAS(f->error.message, "does not hold the folder");
    assert_false(file_exists(checkpoint_at(0).text));
    assert_true(file_exists(series_path("out", SERIES_SNAPSHOT, 0).text));
}

static void rewinding_and_going_on_equals_an_unbroken_run(void **state)
{
    Fixture *f = *state;
    static Content history, index, again;
    Clock clock = {0};
    publish(f, &clock, 2);
    const Clock middle = clock;
    publish(f, &clock, 5);
    read_file("out/history.csv", &history);
    read_file("out/fields.xdmf", &index);
    HAS(history.bytes, "step,time,total,min,max\n0,0,0.3333333333333333,-1e-300,2\n");
    HAS(history.bytes, "\n3,0.30000000000000004,");

    for (int lose_index = 0; lose_index < 2; lose_index++) {
        OK(output_checkpoint(&f->output, &clock, SHARD(f->cells), false, &f->error));
        OK(file_append("out/history.csv", "6,0.6", 5, &f->error));
        if (lose_index)
            assert_int_equal(truncate("out/fields.xdmf", 900), 0);
        open_output(f, NULL);
        clock = middle;
        OK(output_rewind(&f->output, &clock, NULL, &f->error));
        assert_false(file_exists(series_path("out", SERIES_SNAPSHOT, 3).text));
        assert_false(file_exists(checkpoint_at(5).text));
        assert_null(strstr(read_file("out/fields.xdmf", &again)->bytes, "snapshot_3"));
        publish(f, &clock, 5);
        assert_string_equal(read_file("out/history.csv", &again)->bytes, history.bytes);
        assert_string_equal(read_file("out/fields.xdmf", &again)->bytes, index.bytes);
    }
    assert_string_equal(f->said, "");
}

static void rewinding_warns_of_what_is_missing(void **state)
{
    Fixture *f = *state;
    static Content text;
    Clock clock = {0};
    publish(f, &clock, 2);
    const Clock middle = clock;
    OK(file_remove("out/history.csv", &f->error));
    OK(file_remove(series_path("out", SERIES_SNAPSHOT, 1).text, &f->error));
    OK(output_rewind(&f->output, &middle, NULL, &f->error));
    HAS(f->said, "1 of the 3 snapshots");
    HAS(f->said, "has 0 of the 3 rows");
    assert_null(strstr(read_file("out/fields.xdmf", &text)->bytes, "snapshot_1"));
    HAS(text.bytes, "snapshot_2");

    publish(f, &clock, 4);
    OK(output_rewind(&f->output, &middle, NULL, &f->error));
    assert_string_equal(read_file("out/history.csv", &text)->bytes, "step,time,total,min,max\n");
}

static void new_columns_start_a_new_history(void **state)
{
    Fixture *f = *state;
    static Content before, text;
    Clock clock = {0};
    publish(f, &clock, 2);
    read_file("out/history.csv", &before);
    open_output(f, "output.probes={mid: [0.5, 0.5]}");
    assert_int_equal(history_columns(f->config), COLUMNS + 1);
    OK(output_rewind(&f->output, &clock, NULL, &f->error));
    assert_string_equal(read_file("out/history_until_000000000002.csv", &text)->bytes,
                        before.bytes);
    assert_string_equal(read_file("out/history.csv", &text)->bytes,
                        "step,time,total,min,max,mid.u\n");
}

static void long_index_is_whole_by_the_end(void **state)
{
    Fixture *f = *state;
    static Content text;
    Clock clock = {0};
    publish(f, &clock, 129);
    OK(output_final(&f->output, &(Frame){129, 1, read_ramp}, (Digest){{1, 2}}, &f->error));
    int entries = 0;
    for (const char *at = read_file("out/fields.xdmf", &text)->bytes; (at = strstr(at, "<Time "));
         at++)
        entries++;
    assert_int_equal(entries, 130);
}

static void coarse_snapshot_keeps_every_nth_cell_in_place(void **state)
{
    Fixture *f = *state;
    open_output(f, "output.coarsen=3");
    OK(output_snapshot(&f->output, 0, &(Frame){4, 0.5, read_ramp}, &f->error));
    const Path path = series_path("out", SERIES_SNAPSHOT, 0);
    Seal seal;
    OK(seal_read(path.text, &seal, &f->error));
    OK(seal_check_body(path.text, &seal, &f->error));
    State found;
    hid_t file;
    double values[6];
    OK(state_open(path.text, &file, &found, &f->error));
    assert_int_equal(box_count(grid_box(&found.grid)), 6);
    OK(state_read(file, &found, 0, grid_box(&found.grid), values, &f->error));
    h5_close(file);
    const double expected[] = {0, 3, 6, 300, 303, 306};
    assert_memory_equal(values, expected, sizeof expected);
    assert_float_equal(grid_centre(&found.grid, 0, 2), 6.5 / NX, 1e-6);

    flip_bit(path.text, seal.bytes - 1);
    assert_int_equal(seal_check_body(path.text, &seal, &f->error), STATUS_BAD_INPUT);
}

/* The most that a header may have to hold, in front of arrays that no memory could. */
static void header_of_a_huge_grid_stays_small(void **state)
{
    Fixture *f = *state;
    State huge = {FILE_SNAPSHOT, "m",          {3, {20000, 10000, 5000}, {0}, {1, 1, 1}},
                  .digest = "0", .fields = 12, .vector = true};
    for (int i = 0; i < huge.fields; i++)
        memset(huge.field[i].name, 'a' + i, STATE_NAME - 1);
    Header header;
    SnapshotOffsets offsets;
    OK(snapshot_header(&huge, (int[]){0, 1, 2}, NULL, &header, &offsets, &f->error));
    free(header.bytes);
    assert_true(header.seal.header_bytes < 1 << 16);
    assert_int_equal(offsets.field[1] - offsets.field[0], 4000000000000);

    static char deck[1 << 20];
    memset(deck, '#', sizeof deck - 1);
    huge.kind = FILE_CHECKPOINT;
    huge.pinn_cells = true;
    OK(checkpoint_header(&huge, &(Scalar){NULL}, deck, NULL, &header, &f->error));
    free(header.bytes);
    assert_int_equal(header.seal.bytes - header.seal.header_bytes, 32000000000000);
}

/* Each word of the grid's records holds its own position. */
static void read_words(void *context, Box run, void *values)
{
    const int64_t words = ((const State *)context)->fields * 2L;
    const int64_t first =
        box_index(grid_box(&((const State *)context)->grid), run.lo[0], run.lo[1], 0) * words;
    for (int64_t i = 0; i < box_count(run) * words; i++)
        ((uint32_t *)values)[i] = (uint32_t)(first + i);
}

/* Records of 255 doubles do not fill a piece evenly, and the grid takes more than one piece. */
static void wide_records_are_written_from_runs(void **state)
{
    Fixture *f = *state;
    open_output(f, "grid.cells=[700, 3]");
    State wide = {FILE_CHECKPOINT, "m", f->config->setup.grid, .fields = 255};
    for (int i = 0; i < wide.fields; i++) {
        snprintf(wide.field[i].name, STATE_NAME, "f%d", i);
        wide.field[i].wide = true;
    }
    Writer writer = writer_of(&f->output, PHASE_CHECKPOINT, "out/wide.h5");
    OK(writer_begin(&writer,
                    checkpoint_header(&wide, &(Scalar){NULL}, "", NULL, &writer.header, &f->error),
                    &f->error));
    const Array array = {writer.header.seal.header_bytes, state_cell_bytes(&wide), 1,
                         .read = read_words, .context = &wide};
    OK(writer_array(&writer, &array, &f->error));
    OK(writer_end(&writer, writer_flush(&writer, &f->error), &f->error));

    Seal seal;
    OK(seal_read("out/wide.h5", &seal, &f->error));
    OK(seal_check_body("out/wide.h5", &seal, &f->error));
    static uint32_t words[700 * 3 * 510];
    AUTO_FD const int fd = open("out/wide.h5", O_RDONLY | O_CLOEXEC);
    OK(file_read_at(fd, "out/wide.h5", words, sizeof words, seal.header_bytes, &f->error));
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        assert_int_equal(words[i], i);
}

static void spans_and_pieces_follow_the_file(void **state)
{
    (void)state;
    const Box whole = {{0, 0, 0}, {10, 6, 4}};
    assert_int_equal(box_span((Box){{2, 0, 0}, {5, 6, 4}}, whole, 4), 2);
    assert_int_equal(box_span((Box){{0, 2, 0}, {10, 4, 4}}, whole, 25), 15);
    assert_int_equal(box_span((Box){{0, 0, 1}, {10, 6, 3}}, whole, 7), 113);

    const Grid grids[] = {
        {1, {600001, 1, 1}}, {2, {300001, 3, 1}}, {3, {701, 503, 3}}, {3, {67, 71, 173}}};
    for (const Grid *grid = grids; grid < grids + 4; grid++) {
        int64_t first = 0;
        while (first < box_count(grid_box(grid))) {
            const Box piece = state_piece(grid, first);
            assert_true(box_count(piece) > 0 && box_count(piece) <= STATE_PIECE);
            assert_int_equal(box_span(piece, grid_box(grid), 0), box_count(piece));
            first += box_count(piece);
        }
        assert_int_equal(first, box_count(grid_box(grid)));
    }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(checkpoint_keeps_cells_and_clock),
                                       TEST(flipped_bits_and_truncations_are_refused),
                                       TEST(resume_passes_over_damage_and_keeps_two),
                                       TEST(sound_but_unfit_checkpoints_stop_a_resume),
                                       TEST(failed_write_leaves_the_old_files_alone),
                                       TEST(job_that_has_lost_the_folder_writes_nothing),
                                       TEST(rewinding_and_going_on_equals_an_unbroken_run),
                                       TEST(rewinding_warns_of_what_is_missing),
                                       TEST(new_columns_start_a_new_history),
                                       TEST(long_index_is_whole_by_the_end),
                                       TEST(coarse_snapshot_keeps_every_nth_cell_in_place),
                                       TEST(header_of_a_huge_grid_stays_small),
                                       TEST(wide_records_are_written_from_runs),
                                       TEST(spans_and_pieces_follow_the_file)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
