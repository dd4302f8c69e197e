/* curlew diff: compares two checkpoints or snapshots bit for bit, in bounded memory. */
#include "io/base/text.h"
#include "io/store/state.h"
#include "src/cli/arguments.h"
#include "src/cli/commands/command.h"
#include "src/cli/operand.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Side {
    Path path;
    hid_t file;
    State state;
    int field; /* the one being compared */
    double *values;
} Side;

typedef struct Difference {
    int64_t cells;
    double largest; /* infinite where a NaN is involved */
    int64_t where;  /* the first cell with that difference, as a position in the grid */
    double value[2];
} Difference;

/* Cells differ if their bits do, which tells -0 from 0 and takes a NaN as equal to itself. */
static void compare_piece(const Side side[2], int64_t first, int64_t count, Difference *found)
{
    for (int64_t i = 0; i < count; i++) {
        const double a = side[0].values[i], b = side[1].values[i];
        if (memcmp(&a, &b, sizeof a) == 0)
            continue;
        const double gap = isnan(a - b) ? INFINITY : fabs(a - b);
        if (found->cells++ == 0 || gap > found->largest)
            *found = (Difference){found->cells, gap, first + i, {a, b}};
    }
}

static Status compare_field(const Side side[2], Difference *found, Error *error)
{
    const Grid *grid = &side[0].state.grid;
    for (int64_t first = 0; first < box_count(grid_box(grid));) {
        const Box piece = state_piece(grid, first);
        for (const Side *s = side; s < side + 2; s++)
            if (state_read(s->file, &s->state, s->field, piece, s->values, error) != STATUS_OK)
                return error_context(error, "%s", s->path.text);
        compare_piece(side, first, box_count(piece), found);
        first += box_count(piece);
    }
    return STATUS_OK;
}

static void show(const char *name, const State *state, bool wide, const Difference *found)
{
    const Grid *grid = &state->grid;
    if (found->cells == 0) {
        printf("%s: same\n", name);
        return;
    }
    const Box cell = box_run(grid_box(grid), found->where, 1);
    char text[2][NUMBER_TEXT];
    printf("%s: %" PRId64 " of %" PRId64 " cells differ, by up to %s at cell ", name, found->cells,
           box_count(grid_box(grid)), state_value_text(found->largest, wide, text[0]));
    for (int axis = 0; axis < grid->dims; axis++)
        printf("%s%" PRId64, axis ? ", " : "(", cell.lo[axis]);
    for (int axis = 0; axis < grid->dims; axis++)
        printf("%s, %c = %g", axis ? "" : ")", state_axis(state, axis),
               grid_centre(grid, axis, cell.lo[axis]));
    printf(": %s and %s\n", state_value_text(found->value[0], wide, text[0]),
           state_value_text(found->value[1], wide, text[1]));
}

static bool same_text(const char *what, const char *a, const char *b)
{
    if (strcmp(a, b) != 0)
        printf("%s: %s and %s\n", what, a, b);
    return strcmp(a, b) == 0;
}

static bool same_number(const char *what, double a, double b)
{
    char text[2][NUMBER_TEXT];
    return same_text(what, text_number(a, text[0]), text_number(b, text[1]));
}

static bool same_metadata(const State *a, const State *b)
{
    bool same = same_text("model", a->model, b->model);
    same &= same_text("axes", a->axes, b->axes);
    same &= same_number("step", (double)a->step, (double)b->step);
    same &= same_number("time", a->time, b->time);
    for (int axis = 0; axis < a->grid.dims; axis++) {
        const Path lower = path_of("lower %c", state_axis(a, axis)),
                   spacing = path_of("spacing %c", state_axis(a, axis));
        same &= same_number(lower.text, a->grid.lower[axis], b->grid.lower[axis]);
        same &= same_number(spacing.text, a->grid.spacing[axis], b->grid.spacing[axis]);
    }
    const int last = a->grid.dims - 1;
    for (int64_t i = 0; (a->stretched || b->stretched) && i <= a->grid.cells[last]; i++) {
        const double edge[] = {grid_edge(&a->grid, last, i), grid_edge(&b->grid, last, i)};
        if (edge[0] != edge[1])
            return same_number(path_of("edge %" PRId64 " along %c", i, state_axis(a, last)).text,
                               edge[0], edge[1]);
    }
    return same;
}

/* Names the fields of `one` that `other` lacks, and returns how many. */
static int show_unmatched(const Side *one, const Side *other)
{
    int count = 0;
    for (int field = 0; field < one->state.fields; field++) {
        const char *name = one->state.field[field].name;
        /* Format 2 leaves out the words of PinnCell32 that the model has not named. */
        const bool unnamed = one->state.pinn_cells && !other->state.pinn_cells &&
                             other->state.kind == FILE_CHECKPOINT &&
                             strcmp(name, state_word_name(field)) == 0;
        if (!unnamed && state_find(&other->state, name) < 0) {
            printf("%s: only in %s\n", name, one->path.text);
            count++;
        }
    }
    return count;
}

static Status compare(Side side[2], bool *same, Error *error)
{
    const State *a = &side[0].state, *b = &side[1].state;
    char cells[2][GRID_TEXT];
    *same =
        same_text("grid", state_grid_text(&a->grid, cells[0]), state_grid_text(&b->grid, cells[1]));
    if (!*same)
        return STATUS_OK;
    *same = same_metadata(a, b);
    same_text("precision", state_precision(a), state_precision(b)); /* the values decide */
    int compared = 0;
    for (int field = 0; field < a->fields; field++) {
        side[0].field = field;
        side[1].field = state_find(b, a->field[field].name);
        if (side[1].field < 0)
            continue;
        Difference found = {0};
        TRY(compare_field(side, &found, error));
        show(a->field[field].name, a, a->field[field].wide || b->field[side[1].field].wide, &found);
        *same &= found.cells == 0;
        compared++;
    }
    /* A checkpoint and a snapshot are not expected to have the same fields. */
    if (a->kind == b->kind || compared == 0)
        *same &= show_unmatched(&side[0], &side[1]) + show_unmatched(&side[1], &side[0]) == 0;
    return STATUS_OK;
}

static Status open_side(Side *side, const char *operand, Error *error)
{
    side->path = final_or_file(operand);
    TRY(state_open(side->path.text, &side->file, &side->state, error));
    if (state_read_edges(side->file, &side->state, error) != STATUS_OK)
        return error_context(error, "%s", side->path.text);
    side->values = allocate(STATE_PIECE, sizeof *side->values, error);
    return side->values ? STATUS_OK : STATUS_FAILED;
}

static void close_sides(Side (*side)[2])
{
    for (int i = 0; i < 2; i++) {
        h5_close((*side)[i].file);
        state_free(&(*side)[i].state);
        free((*side)[i].values);
    }
}

static Status run(int argc, char **argv, Error *error)
{
    Arguments arguments;
    TRY(arguments_parse(argc, argv, &(Syntax){.operands = {"A", "B"}}, &arguments, error));
    AUTO(close_sides) Side side[2] = {{.file = H5I_INVALID_HID}, {.file = H5I_INVALID_HID}};
    for (int i = 0; i < 2; i++)
        TRY(open_side(&side[i], arguments.operand[i], error));
    bool same = false;
    TRY(compare(side, &same, error));
    puts(same ? "The files are the same." : "The files differ.");
    error->message[0] = '\0';
    return same ? STATUS_OK : STATUS_FAILED;
}

const Command command_diff = {
    "diff", "A B", "compare two checkpoints or snapshots, bit for bit",
    "For each field: how many cells differ, the largest difference, and where it is. The model,\n"
    "grid, step and time are compared too. A checkpoint and a snapshot are compared on the fields\n"
    "that both have, and files of single and double precision by their exact values. The exit\n"
    "status is 0 if the files are the same, 1 if they differ, and 2 if one cannot be read.\n\n"
    "Example:\n"
    "  curlew diff out/one_worker/final.h5 out/six_workers/final.h5\n",
    run};
