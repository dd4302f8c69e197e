/* A checkpoint's metadata. HDF5 sees only files whose seal is right, which mutation does not find,
 * so the input is used twice: as a whole file, and as the deck and the numbers of a file that is
 * sealed here. */
#include "fuzz.h"
#include "io/store/checkpoint.h"
#include "src/config/config.h"

#include <string.h>

static void try_stored_deck(const char *stored)
{
    static Config *config;
    Error error;
    REQUIRE(config || config_parse("now",
                                   "{model: {name: diffusion}, grid: {cells: [8, 6]}, "
                                   "time: {steps: 1}}",
                                   0, NULL, &config, &error) == STATUS_OK,
            error.message);
    bool changed = true;
    const Status restart = config_check_restart(config, stored, &changed, &error);
    REQUIRE(restart == STATUS_OK || restart == STATUS_BAD_INPUT, error.message);
    const bool resumes = config_check_resume(config, stored, &error) == STATUS_OK;
    REQUIRE(resumes == (restart == STATUS_OK && !changed), stored);
}

static void try_as_file(const uint8_t *bytes, size_t count)
{
    const char *path = fuzz_file(bytes, count, count);
    Seal seal;
    State state;
    char *deck = NULL;
    Error error;
    Status status = checkpoint_read(path, &seal, &state, &(Scalar){0}, &deck, &error);
    if (status == STATUS_OK)
        status = seal_check_body(path, &seal, &error);
    REQUIRE(status == STATUS_OK || status == STATUS_BAD_INPUT, error.message);
    free(deck);
}

/* What was written is what is read, whatever the values. */
static void try_sealed(const uint8_t *bytes, size_t count, const char *deck)
{
    State state = {FILE_CHECKPOINT, .grid = {1 + (int)(count % 3), {1, 1, 1}}}, found;
    int64_t number[8] = {0}, read_back = 0;
    const size_t taken = count < sizeof number ? count : sizeof number;
    memcpy(number, bytes + count - taken, taken);
    for (int axis = 0; axis < state.grid.dims; axis++)
        state.grid.cells[axis] = 1 + (number[axis] & 0xfff);
    memcpy(state.grid.spacing, number + 3, sizeof state.grid.spacing);
    state.step = number[6];
    state.pinn_cells = count / 3 % 3 == 0;
    state.fields = state.pinn_cells ? CURLEW_WORDS : 1 + (int)(number[7] & (STATE_FIELDS - 1));
    for (int i = 0; i < state.fields; i++) {
        snprintf(state.field[i].name, STATE_NAME, "%d %s", i, deck);
        state.field[i].wide = count / 3 % 3 == 1;
        state.field[i].integer = state.pinn_cells ? curlew_word_is_integer((CurlewWord)i)
                                                  : !state.field[i].wide && number[6] >> i % 64 & 1;
    }
    snprintf(state.model, STATE_NAME, "%s", deck);
    Header header = {0};
    Error error;
    REQUIRE(checkpoint_header(&state, (Scalar[]){{"n", &number[7]}, {0}}, deck, NULL, &header,
                              &error) == STATUS_OK,
            error.message);
    seal_apply(&header.seal, header.bytes);
    const char *path =
        fuzz_file(header.bytes, (size_t)header.seal.header_bytes, (size_t)header.seal.bytes);
    Seal seal;
    char *stored = NULL;
    REQUIRE(checkpoint_read(path, &seal, &found, (Scalar[]){{"n", &read_back}, {0}}, &stored,
                            &error) == STATUS_OK,
            error.message);
    REQUIRE(strcmp(stored, deck) == 0 && strcmp(found.model, state.model) == 0 &&
                found.step == state.step && found.pinn_cells == state.pinn_cells &&
                found.fields == state.fields &&
                memcmp(found.field, state.field, sizeof state.field) == 0 &&
                read_back == number[7] &&
                memcmp(found.grid.cells, state.grid.cells, sizeof state.grid.cells) == 0,
            stored);
    free(stored);
    free(header.bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    char *deck = strndup((const char *)bytes, count);
    try_as_file(bytes, count);
    try_sealed(bytes, count, deck);
    try_stored_deck(deck);
    free(deck);
    return 0;
}
