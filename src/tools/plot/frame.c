/* Chooses the field and the slice of a file, reads them, and finds their ranges. */
#include "src/tools/plot/frame.h"

#include "io/base/file.h"
#include "io/base/name_list.h"
#include "io/deck/deck.h"
#include "io/store/checkpoint.h"
#include "kernels/builtin_models.h"

#include <string.h>

/* ---- The field and the slice ---- */

/* A snapshot lists its fields by name, but stores them in the model's order. */
static int first_stored(hid_t file, const State *state)
{
    int first = 0;
    haddr_t lowest = HADDR_UNDEF;
    for (int i = 0; i < state->fields; i++) {
        AUTO_HID const hid_t set =
            H5Dopen2(file, path_of("fields/%s", state->field[i].name).text, H5P_DEFAULT);
        const haddr_t offset = H5Dget_offset(set);
        first = offset < lowest ? i : first;
        lowest = offset < lowest ? offset : lowest;
    }
    return first;
}

/* Format 1 lists the words of the cell, but its deck has the fields in the model's order. */
static int first_in_deck(const char *path, const State *state)
{
    AUTO_FREE char *text = NULL;
    AUTO_DECK Deck *deck = NULL;
    Error ignored;
    if (checkpoint_read(path, &(Seal){0}, &(State){0}, &(Scalar){0}, &text, &ignored) !=
            STATUS_OK ||
        deck_parse(path, text, strlen(text), &deck, &ignored) != STATUS_OK)
        return 0;
    const DeckNode *initial = deck_child(deck_root(deck), "initial");
    const bool named = initial && initial->kind == DECK_MAP && initial->first;
    const int first = named ? state_find(state, initial->first->key) : 0;
    return first < 0 ? 0 : first;
}

/* Only a built-in model can be asked which field comes first. */
static int default_field(const char *path, hid_t file, const State *state)
{
    Model model;
    const bool known = builtin_model(state->model, PRECISION_DEFAULT, &model);
    for (int i = 0; known && i < model.field_count; i++)
        if (state_find(state, model.fields[i].name) >= 0)
            return state_find(state, model.fields[i].name);
    if (state->kind == FILE_SNAPSHOT)
        return first_stored(file, state);
    return state->pinn_cells ? first_in_deck(path, state) : 0;
}

static Status find_field(const State *state, const char *name, int *field, Error *error)
{
    *field = state_find(state, name);
    if (*field >= 0)
        return STATUS_OK;
    if (state->fields == 0)
        return FAIL(error, STATUS_BAD_INPUT, "holds no fields");
    NameList names = {0};
    for (int i = 0; i < state->fields; i++)
        name_list_add(&names, state->field[i].name);
    return FAIL(error, STATUS_BAD_INPUT, "has no scalar field '%s', only %s", name, names.text);
}

static Status choose_section(const State *state, int field, const FrameChoices *choices,
                             Section *section, Error *error)
{
    const Grid *grid = &state->grid;
    if (!choices->normal) {
        *section = section_of(state, field, grid->dims == 3 ? 2 : -1, grid->cells[2] / 2);
        return STATUS_OK;
    }
    const int normal = (int)strcspn(state->axes, (char[]){choices->normal, 0});
    const Path slice = path_of("%c=%g", choices->normal, choices->position);
    if (normal >= grid->dims || grid->dims == 1)
        return FAIL(error, STATUS_BAD_INPUT, "a %d-D grid cannot be sliced at %s", grid->dims,
                    slice.text);
    /* Allow half a cell more, since a coarsened grid can end that far inside the domain. */
    const double cells = (double)grid->cells[normal], lower = grid->lower[normal];
    const double place = grid_locate(grid, normal, choices->position);
    if (!(place >= -0.5 && place <= cells + 0.5))
        return FAIL(error, STATUS_BAD_INPUT, "the slice %s misses the grid, which spans [%g, %g]",
                    slice.text, lower, lower + cells * grid->spacing[normal]);
    *section = section_of(state, field, normal, (int64_t)fmin(cells - 1, fmax(0, place + 1e-9)));
    return STATUS_OK;
}

/* ---- Reading ---- */

static Status find_range(const Section *section, const FrameChoices *choices, Range *range,
                         Error *error)
{
    *range = scale_extremes(&section->bins);
    return choices->extremes || section->dims == 1 ? STATUS_OK
                                                   : scale_robust(&section->bins, range, error);
}

/* Another field on the frame's slice. */
static Status read_beside(const Frame *frame, hid_t file, const char *name, const int extent[2],
                          Section *section, Error *error)
{
    *section = frame->section;
    section->bins = (Bins){0};
    TRY(find_field(&frame->state, name, &section->field, error));
    return section_read(section, file, extent, error);
}

static Status read_arrows(Frame *frame, hid_t file, const FrameChoices *choices,
                          const int extent[2], Error *error)
{
    /* Pixels between arrows: about 25 fit along the picture, and at least 8 across a thin one. */
    const double apart = fmax(18, fmin(choices->size / 25.0, fmin(extent[0], extent[1]) / 8.0));
    const int count[2] = {(int)ceil(extent[0] / apart), (int)ceil(extent[1] / apart)};
    const char *given = choices->arrow_fields;
    for (int side = 0; side < 2; side++) {
        const Path name = !given ? path_of("%c", 'u' + section_letter(&frame->section, side) - 'x')
                          : side ? path_of("%s", strchr(given, ',') + 1)
                                 : path_of("%.*s", (int)strcspn(given, ","), given);
        if (read_beside(frame, file, name.text, count, &frame->arrows[side], error) != STATUS_OK)
            return error_context(error, "for --arrows A,B");
    }
    const Bins *across = &frame->arrows[0].bins, *up = &frame->arrows[1].bins;
    Range *speed = &frame->range[RANGE_SPEED];
    for (int i = 0; i < across->count[0] * across->count[1]; i++)
        if (bin_has_value(&across->at[i]) && bin_has_value(&up->at[i]))
            speed->high = fmax(speed->high, hypot(bin_mean(&across->at[i]), bin_mean(&up->at[i])));
    return STATUS_OK;
}

static Status read_frame(const char *path, hid_t file, const FrameChoices *choices, Frame *frame,
                         Error *error)
{
    State *state = &frame->state;
    Section *section = &frame->section;
    int field, extent[2];
    TRY(state_read_edges(file, state, error));
    TRY(find_field(state,
                   choices->field ? choices->field
                                  : state->field[default_field(path, file, state)].name,
                   &field, error));
    TRY(choose_section(state, field, choices, section, error));
    if (section->dims == 1 && (choices->contours || choices->arrows))
        return FAIL(error, STATUS_BAD_INPUT, "%s need a plane, but this picture is of a line",
                    choices->arrows ? "arrows" : "contours");
    section->read_solid = solid_read;
    section->solid = choices->solid;
    section_extent(section, choices->size, extent);
    TRY(section_read(section, file, extent, error));
    TRY(find_range(section, choices, &frame->range[RANGE_FIELD], error));
    if (choices->contours) {
        TRY(read_beside(frame, file,
                        choices->contour_field ? choices->contour_field : frame_field(frame),
                        extent, &frame->contours, error));
        TRY(find_range(&frame->contours, choices, &frame->range[RANGE_CONTOURS], error));
    }
    return choices->arrows ? read_arrows(frame, file, choices, extent, error) : STATUS_OK;
}

Status frame_load(const char *path, const FrameChoices *choices, Frame *frame, Error *error)
{
    AUTO_HID hid_t file = H5I_INVALID_HID;
    TRY(state_open(path, &file, &frame->state, error));
    frame->when = section_time_text(file, &frame->state);
    if (read_frame(path, file, choices, frame, error) != STATUS_OK)
        return error_context(error, "%s", path);
    return STATUS_OK;
}

void frame_free(Frame *frame)
{
    bins_free(&frame->section.bins);
    bins_free(&frame->contours.bins);
    bins_free(&frame->arrows[0].bins);
    bins_free(&frame->arrows[1].bins);
    state_free(&frame->state);
}

const char *frame_field(const Frame *frame)
{
    return frame->state.field[frame->section.field].name;
}
