/* Checkpoints of both formats and wide snapshots, from their headers to the values read back. */
#include "io/store/checkpoint.h"
#include "io/store/snapshot.h"
#include "io/store/xdmf.h"
#include "tests/support/expect.h"
#include "tests/support/sample_file.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum { NX = 50, NY = 3, CELLS = NX * NY };

static Error error;

static State state_of(FileKind kind, int fields, bool wide)
{
    State state = {kind, "m", {2, {NX, NY, 1}, {0}, {1, 1, 1}}, 7, 0.5, .fields = fields};
    for (int i = 0; i < fields; i++) {
        snprintf(state.field[i].name, STATE_NAME, "f%062d", i);
        state.field[i].wide = wide;
    }
    return state;
}

static double value_of(const State *state, int field, int cell)
{
    const double value = 300 + field + cell / 3.0;
    return state->field[field].integer ? 4e9 + cell
           : state->field[field].wide  ? value
                                       : (float)value;
}

static void put_value(const State *state, int field, int cell, char *to)
{
    const double value = value_of(state, field, cell);
    if (state->field[field].wide)
        memcpy(to, &value, 8);
    else if (state->field[field].integer)
        memcpy(to, &(uint32_t){(uint32_t)value}, 4);
    else
        memcpy(to, &(float){(float)value}, 4);
}

/* A whole file, but for its seal. */
typedef struct Image {
    Seal seal;
    char *bytes;
} Image;

static Image image_of(Header *header)
{
    char *bytes = calloc((size_t)header->seal.bytes, 1);
    memcpy(bytes, header->bytes, (size_t)header->seal.header_bytes);
    free(header->bytes);
    return (Image){header->seal, bytes};
}

static void save(const char *path, Image image)
{
    Seal *seal = &image.seal;
    seal_add(seal, image.bytes + seal->header_bytes, seal->header_bytes,
             seal->bytes - seal->header_bytes);
    seal_apply(seal, image.bytes);
    write_sample(path, image.bytes, (size_t)seal->bytes);
}

static Image checkpoint_of(const State *state)
{
    Header header;
    expect_ok(checkpoint_header(state, &(Scalar){NULL}, "deck", NULL, &header, &error), &error);
    const Image image = image_of(&header);
    char *next = image.bytes + image.seal.header_bytes;
    for (int cell = 0; cell < CELLS; cell++)
        for (int field = 0; field < state->fields; next += state->field[field++].wide ? 8 : 4)
            put_value(state, field, cell, next);
    assert_ptr_equal(next, image.bytes + image.seal.bytes);
    return image;
}

static void expect_file(const char *path, const State *state, int version)
{
    Seal seal;
    expect_ok(seal_read(path, &seal, &error), &error);
    assert_int_equal(seal.version, version);
    expect_ok(seal_check_body(path, &seal, &error), &error);
    State found;
    AUTO_HID hid_t file = H5I_INVALID_HID;
    expect_ok(state_open(path, &file, &found, &error), &error);
    assert_int_equal(found.pinn_cells, state->pinn_cells);
    assert_int_equal(found.fields, state->fields);
    assert_memory_equal(found.field, state->field, sizeof found.field);
    for (int field = 0; field < found.fields; field++) {
        double values[CELLS];
        expect_ok(state_read(file, &found, field, grid_box(&found.grid), values, &error), &error);
        for (int cell = 0; cell < CELLS; cell++)
            assert_true(values[cell] == value_of(state, field, cell));
    }
}

static void expect_checkpoint(const State *state, int version, int cell_bytes)
{
    const Image image = checkpoint_of(state);
    save("checkpoint.h5", image);
    expect_file("checkpoint.h5", state, version);
    Seal seal;
    AUTO_FREE char *deck = NULL;
    expect_ok(checkpoint_read("checkpoint.h5", &seal, &(State){0}, &(Scalar){NULL}, &deck, &error),
              &error);
    assert_int_equal(seal.cell_bytes, cell_bytes);
    assert_string_equal(deck, "deck");
    Digest digest = {{0}};
    for (int64_t cell = 0; cell < CELLS; cell++) {
        const XXH128_hash_t hash =
            XXH3_128bits_withSeed(image.bytes + seal.header_bytes + cell * cell_bytes,
                                  (size_t)cell_bytes, (uint64_t)cell);
        digest_merge(&digest, (Digest){{hash.high64, hash.low64}});
    }
    assert_memory_equal(&digest, &seal.body, sizeof digest);
    free(image.bytes);
}

static void pinn_cells_are_format_1(void **unused)
{
    (void)unused;
    State state = state_of(FILE_CHECKPOINT, CURLEW_WORDS, false);
    state.pinn_cells = true;
    for (int word = 0; word < CURLEW_WORDS; word++)
        state.field[word].integer = curlew_word_is_integer((CurlewWord)word);
    expect_checkpoint(&state, 1, 32);
}

static void records_of_any_width_are_format_2(void **unused)
{
    (void)unused;
    const int counts[] = {1, 3, 8, 13, 65, STATE_FIELDS};
    for (size_t i = 0; i < COUNT(counts); i++) {
        State state = state_of(FILE_CHECKPOINT, counts[i], true);
        expect_checkpoint(&state, 2, 8 * counts[i]);
        state = state_of(FILE_CHECKPOINT, counts[i], false);
        state.field[counts[i] / 2].integer = true;
        expect_checkpoint(&state, 2, 4 * counts[i]);
    }
}

static void a_record_has_one_width(void **unused)
{
    (void)unused;
    State state = state_of(FILE_CHECKPOINT, 2, true);
    state.field[1].wide = false;
    Header header;
    assert_int_equal(checkpoint_header(&state, &(Scalar){NULL}, "", NULL, &header, &error),
                     STATUS_FAILED);
}

static void every_byte_of_the_longer_seal_is_checked(void **unused)
{
    (void)unused;
    const State state = state_of(FILE_CHECKPOINT, 3, true);
    const Image image = checkpoint_of(&state);
    save("sealed.h5", image);
    assert_string_equal(image.bytes + SEAL_BYTES,
                        "cell_bytes 24\nsums_bytes 0\nsums_checksum 0000000000000000\n");
    for (int at = 0; at < 2 * SEAL_BYTES; at++) {
        image.bytes[at] ^= 1;
        write_sample("sealed.h5", image.bytes, (size_t)image.seal.bytes);
        image.bytes[at] ^= 1;
        Seal seal;
        assert_int_equal(seal_read("sealed.h5", &seal, &error), STATUS_BAD_INPUT);
        assert_true(seal.version <= seal_newest_version(FILE_CHECKPOINT));
    }
    free(image.bytes);
}

static void the_seal_must_agree_with_the_records(void **unused)
{
    (void)unused;
    const State state = state_of(FILE_CHECKPOINT, 3, true);
    Image image = checkpoint_of(&state);
    Seal seal;
    char *deck;
    image.seal.cell_bytes = 12;
    image.seal.bytes = image.seal.header_bytes + INT64_C(12) * CELLS;
    save("wrong.h5", image);
    assert_int_equal(
        checkpoint_read("wrong.h5", &seal, &(State){0}, &(Scalar){NULL}, &deck, &error),
        STATUS_BAD_INPUT);
    image.seal.cell_bytes = 6;
    save("wrong.h5", image);
    expect_refusal(seal_read("wrong.h5", &seal, &error), &error, "damaged");
    image.seal.version = 3;
    save("wrong.h5", image);
    expect_refusal(seal_read("wrong.h5", &seal, &error), &error, "format version 3");
    assert_int_equal(seal.version, 3);
    free(image.bytes);
}

static void snapshots_hold_any_number_of_wide_fields(void **unused)
{
    (void)unused;
    const int counts[] = {3, 12, 13, 30, 128, STATE_FIELDS};
    for (size_t i = 0; i < COUNT(counts); i++) {
        State state = state_of(FILE_SNAPSHOT, counts[i], true);
        state.vector = true;
        Header header;
        SnapshotOffsets offsets;
        expect_ok(snapshot_header(&state, (int[]){2, 0, -1}, NULL, &header, &offsets, &error),
                  &error);
        const Image image = image_of(&header);
        for (int field = 0; field < state.fields; field++)
            for (int64_t cell = 0; cell < CELLS; cell++)
                put_value(&state, field, (int)cell, image.bytes + offsets.field[field] + 8 * cell);
        save("snapshot.h5", image);
        free(image.bytes);
        expect_file("snapshot.h5", &state, 1);

        AUTO_HID hid_t file = H5Fopen("snapshot.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
        AUTO_HID hid_t set = H5Dopen2(file, "VTKHDF/CellData/" STATE_VECTOR, H5P_DEFAULT);
        AUTO_HID hid_t type = H5Dget_type(set);
        assert_int_equal(H5Tget_size(type), 8);
        double vector[CELLS][3];
        assert_true(H5Dread(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, vector) >= 0);
        const double expected[] = {value_of(&state, 2, 1), value_of(&state, 0, 1), 0};
        assert_memory_equal(vector[1], expected, sizeof expected);
    }
}

static void the_index_gives_the_precision(void **unused)
{
    (void)unused;
    for (int wide = 0; wide < 2; wide++) {
        State state = state_of(FILE_SNAPSHOT, 2, wide);
        state.vector = true;
        char entry[4096] = "";
        FILE *stream = fmemopen(entry, sizeof entry, "w");
        xdmf_entry(stream, 0, "a.h5", &state, false);
        fclose(stream);
        assert_int_equal(strstr(entry, "Precision=\"8\" Format=\"HDF\"") != NULL, wide);
        assert_int_equal(strstr(entry, "Precision=\"4\" Format=\"HDF\"") != NULL, !wide);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(pinn_cells_are_format_1),
                                       cmocka_unit_test(records_of_any_width_are_format_2),
                                       cmocka_unit_test(a_record_has_one_width),
                                       cmocka_unit_test(every_byte_of_the_longer_seal_is_checked),
                                       cmocka_unit_test(the_seal_must_agree_with_the_records),
                                       cmocka_unit_test(snapshots_hold_any_number_of_wide_fields),
                                       cmocka_unit_test(the_index_gives_the_precision)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
