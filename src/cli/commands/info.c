/* curlew info: verifies the checksums of a checkpoint or snapshot, and describes its fields. */
#include "io/base/text.h"
#include "io/store/checkpoint.h"
#include "src/cli/arguments.h"
#include "src/cli/commands/command.h"
#include "src/cli/operand.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

typedef struct Range {
    double min, max;
    long double sum; /* so that the mean of doubles neither overflows nor loses its last digits */
    long double weight;
    int64_t finite;
} Range;

/* For `count` cells of one width. */
static void widen(Range *range, const double *values, int64_t count, long double weight)
{
    for (int64_t i = 0; i < count; i++) {
        const double value = values[i];
        if (!isfinite(value))
            continue;
        range->min = range->finite == 0 || value < range->min ? value : range->min;
        range->max = range->finite == 0 || value > range->max ? value : range->max;
        range->sum += weight * value;
        range->weight += weight;
        range->finite++;
    }
}

static Status measure(hid_t file, const State *state, Range *range, Error *error)
{
    AUTO_FREE double *values = allocate(STATE_PIECE, sizeof *values, error);
    if (!values)
        return STATUS_FAILED;
    const Grid *grid = &state->grid;
    const int last = grid->dims - 1;
    for (int64_t first = 0; first < box_count(grid_box(grid));) {
        const Box piece = state_piece(grid, first);
        const int64_t layers = grid->edges ? max64(1, box_length(piece, last)) : 1;
        const int64_t each = box_count(piece) / layers;
        for (int field = 0; field < state->fields; field++) {
            TRY(state_read(file, state, field, piece, values, error));
            for (int64_t n = 0; n < layers; n++)
                widen(&range[field], values + n * each, each,
                      grid->edges ? grid_width(grid, last, piece.lo[last] + n) : 1);
        }
        first += box_count(piece);
    }
    return STATUS_OK;
}

static void describe(const char *path, const Seal *seal, const State *state, const Range *range)
{
    const Grid *grid = &state->grid;
    char cells[GRID_TEXT], time[NUMBER_TEXT];
    printf("%s: %s, format %d, %" PRId64 " bytes, checksums ok\n", path, file_kind_name(seal->kind),
           seal->version, seal->bytes);
    printf("model   %s\ngrid    %s cells on ", state->model, state_grid_text(grid, cells));
    for (int axis = 0; axis < grid->dims; axis++)
        printf("%s[%g, %g]", axis ? " x " : "", grid->lower[axis],
               grid->lower[axis] + (double)grid->cells[axis] * grid->spacing[axis]);
    if (strncmp(state->axes, "xyz", (size_t)grid->dims) != 0)
        printf(", along %s", state->axes);
    if (grid->edges)
        printf(", stretched along %c down to a width of %g", state_axis(state, grid->dims - 1),
               grid_least_width(grid, grid->dims - 1));
    printf("\nstep    %" PRId64 "\ntime    %s\n", state->step, text_number(state->time, time));
    if (state->digest[0])
        printf("digest  %s\n", state->digest);
    printf("values  %s precision\n", state_precision(state));
    const int width = state_is_wide(state) ? 24 : 15;
    printf("\n%-16s %*s %*s %*s\n", "field", width, "min", width, "mean", width, "max");
    for (int field = 0; field < state->fields; field++) {
        const Range *r = &range[field];
        const double shown[] = {r->min, (double)(r->finite ? r->sum / r->weight : 0), r->max};
        printf("%-16s", state->field[field].name);
        for (int i = 0; i < 3; i++)
            printf(" %*s", width,
                   state_value_text(shown[i], state->field[field].wide, (char[NUMBER_TEXT]){""}));
        if (r->finite < box_count(grid_box(grid)))
            printf("   and %" PRId64 " not finite", box_count(grid_box(grid)) - r->finite);
        putchar('\n');
    }
}

static Status show_deck(const char *path, Error *error)
{
    Seal seal;
    State state;
    AUTO_FREE char *deck = NULL;
    TRY(checkpoint_read(path, &seal, &state, &(Scalar){NULL}, &deck, error));
    fputs(deck, stdout);
    return STATUS_OK;
}

static Status run(int argc, char **argv, Error *error)
{
    bool deck = false;
    const Syntax syntax = {.flags = {{"--deck", .given = &deck}}, .operands = {"FILE"}};
    Arguments arguments;
    TRY(arguments_parse(argc, argv, &syntax, &arguments, error));
    const Path named = final_or_file(arguments.operand[0]);
    const char *path = named.text;
    if (deck)
        return show_deck(path, error);

    Seal seal;
    TRY(seal_read(path, &seal, error));
    TRY(seal_check_body(path, &seal, error));
    AUTO(state_free) State state = {0};
    AUTO_HID hid_t file = H5I_INVALID_HID;
    TRY(state_open(path, &file, &state, error));
    Range range[STATE_FIELDS] = {{0}};
    if (state_read_edges(file, &state, error) != STATUS_OK ||
        measure(file, &state, range, error) != STATUS_OK)
        return error_context(error, "%s", path);
    describe(path, &seal, &state, range);
    return STATUS_OK;
}

const Command command_info = {
    "info", "FILE [--deck]", "verify and describe a checkpoint or snapshot",
    "Checks every byte of FILE against its checksums, then shows its model, grid, step, time,\n"
    "precision and the range of each field. A truncated or altered file gives exit\n"
    "status 2.\n\n"
    "  --deck   print the deck that a checkpoint was written with, instead\n\n"
    "Example:\n"
    "  curlew info out/burgers/final.h5\n",
    run};
