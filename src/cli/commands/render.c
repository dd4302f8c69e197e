/* curlew render: chooses the files, field, slice and scale, and has the plot module draw them. */
#include "io/base/module.h"
#include "io/deck/deck.h"
#include "io/plot/figure.h"
#include "io/store/checkpoint.h"
#include "kernels/builtin_models.h"
#include "kernels/plan/plan.h"
#include "src/cli/arguments.h"
#include "src/cli/commands/command.h"
#include "src/output/names.h"

#include <ctype.h>
#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { SMALLEST = 200, LARGEST = 4096 };

typedef struct Choices {
    const char *field, *slice, *range, *colormap, *output; /* as given, or NULL */
    int size;
    bool series;
    int normal; /* the axis of `slice`, or -1 */
    double position;
    Scale scale; /* as far as `range` and `colormap` set it */
} Choices;

/* Reads a finite number that is followed by `stop`, and returns what comes after, or NULL. */
static const char *take_number(const char *text, char stop, double *value)
{
    char *end = NULL;
    *value = strtod(text, &end);
    const char *next = end + strspn(end, " ");
    return end > text && *next == stop && fabs(*value) < DBL_MAX / 4 ? next + 1 : NULL;
}

static Status parse_choices(Choices *choices, Error *error)
{
    if (choices->size < SMALLEST || choices->size > LARGEST)
        return FAIL(error, STATUS_BAD_INPUT, "--size must be from %d to %d pixels, not %d",
                    SMALLEST, LARGEST, choices->size);
    const char *slice = choices->slice;
    choices->normal = slice ? tolower((unsigned char)slice[0]) - 'x' : -1;
    if (slice && (choices->normal < 0 || choices->normal > 2 || slice[1] != '=' ||
                  !take_number(slice + 2, '\0', &choices->position)))
        return FAIL(error, STATUS_BAD_INPUT,
                    "--slice needs an axis and a coordinate, such as z=0.5, not '%s'", slice);
    Scale *scale = &choices->scale;
    const char *high = choices->range ? take_number(choices->range, ',', &scale->low) : NULL;
    if (choices->range &&
        (!high || !take_number(high, '\0', &scale->high) || scale->low >= scale->high))
        return FAIL(error, STATUS_BAD_INPUT,
                    "--range needs two rising numbers, such as -1,2.5, not '%s'", choices->range);
    while (choices->colormap && strcasecmp(choices->colormap, colormap_name(scale->map)) != 0)
        if (++scale->map == COLORMAPS)
            return FAIL(error, STATUS_BAD_INPUT,
                        "--colormap must be viridis, inferno or coolwarm, not '%s'",
                        choices->colormap);
    const char *suffix = choices->output ? strrchr(choices->output, '.') : NULL;
    const bool png = suffix && strcasecmp(suffix, ".png") == 0;
    if (choices->output && png == choices->series)
        return FAIL(error, STATUS_BAD_INPUT, "-o needs %s, not '%s'",
                    png ? "a folder with --series" : "a name that ends in .png", choices->output);
    return STATUS_OK;
}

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

static Status refuse_field(const State *state, const char *name, Error *error)
{
    if (state->fields == 0)
        return FAIL(error, STATUS_BAD_INPUT, "holds no fields");
    Path names = {""};
    for (int i = 0; i < state->fields; i++)
        names = path_of("%s%s%s", names.text, i ? ", " : "", state->field[i].name);
    return FAIL(error, STATUS_BAD_INPUT, "has no scalar field '%s', only %s", name, names.text);
}

static Status choose_section(const State *state, const Choices *choices, Section *section,
                             Error *error)
{
    const Grid *grid = &state->grid;
    const int normal = choices->normal, field = state_find(state, choices->field);
    if (field < 0)
        return refuse_field(state, choices->field, error);
    if (normal < 0) {
        *section = section_of(state, field, grid->dims == 3 ? 2 : -1, grid->cells[2] / 2);
        return STATUS_OK;
    }
    if (normal >= grid->dims || grid->dims == 1)
        return FAIL(error, STATUS_BAD_INPUT, "a %d-D grid cannot be sliced at %s", grid->dims,
                    choices->slice);
    /* Allow half a cell more, since a coarsened grid can end that far inside the domain. */
    const double cells = (double)grid->cells[normal], lower = grid->lower[normal];
    const double place = grid_locate(grid, normal, choices->position);
    if (!(place >= -0.5 && place <= cells + 0.5))
        return FAIL(error, STATUS_BAD_INPUT, "the slice %s misses the grid, which spans [%g, %g]",
                    choices->slice, lower, lower + cells * grid->spacing[normal]);
    *section = section_of(state, field, normal, (int64_t)fmin(cells - 1, fmax(0, place + 1e-9)));
    return STATUS_OK;
}

static void section_free(Section *section)
{
    free(section->bin);
}

/* Reads what is to be shown of one file: for drawing, or else only for its extremes. */
static Status load(const char *path, const Choices *choices, bool drawing, State *state,
                   Section *section, Error *error)
{
    AUTO_HID hid_t file = H5I_INVALID_HID;
    TRY(state_open(path, &file, state, error));
    Choices named = *choices;
    if (!named.field)
        named.field = state->field[default_field(path, file, state)].name;
    if (state_read_edges(file, state, error) != STATUS_OK ||
        choose_section(state, &named, section, error) != STATUS_OK)
        return error_context(error, "%s", path);
    int extent[2] = {1, 1};
    if (drawing)
        section_extent(section, choices->size, extent);
    if (section_read(section, file, extent, error) != STATUS_OK)
        return error_context(error, "%s", path);
    return STATUS_OK;
}

/* Values well to both sides of zero get the diverging map, with zero in its middle. */
static Scale choose_scale(const Choices *choices, const Bin *all, int dims)
{
    Scale scale = choices->scale;
    if (!choices->range) {
        scale.low = all->min;
        scale.high = all->max;
    }
    const double reach = fmax(-scale.low, scale.high), lesser = fmin(-scale.low, scale.high);
    if (!choices->colormap && lesser > (choices->range ? 0.999 : 0.05) * reach)
        scale.map = MAP_COOLWARM;
    if (choices->range)
        return scale;
    if (dims == 2 && scale.map == MAP_COOLWARM && lesser > 0)
        return (Scale){-reach, reach, scale.map};
    double margin = dims == 1 ? 0.08 * (scale.high / 2 - scale.low / 2) : 0;
    if (scale.low == scale.high)
        margin = reach > 0 ? 0.1 * reach : 1;
    return (Scale){fmax(-DBL_MAX, scale.low - margin), fmin(DBL_MAX, scale.high + margin),
                   scale.map};
}

/* `shared` holds the extremes of a series, or is NULL. Without `output`, the picture goes to the
 * working folder under the field's name. */
static Status draw(const char *path, const Choices *choices, const Bin *shared, const char *output,
                   Error *error)
{
    FigureSave *figure_save =
        module_symbol("the plot module", FIGURE_MODULE, RTLD_NOW, "curlew_figure_save", error);
    if (!figure_save)
        return STATUS_FAILED;
    AUTO(state_free) State state = {0};
    AUTO(section_free) Section section = {0};
    TRY(load(path, choices, true, &state, &section, error));
    const Scale scale = choose_scale(choices, shared ? shared : &section.all, section.dims);
    const Path target = output ? path_of("%s", output)
                               : path_of("%s.png", basename(state.field[section.field].name));
    TRY(figure_save(&section, choices->size, &scale, target.text, error));
    puts(target.text);
    return STATUS_OK;
}

static Status draw_series(const char *dir, const Numbers *numbers, Choices choices, Error *error)
{
    Bin shared = {0};
    StateField field = {""};
    for (int64_t i = 0; i < (choices.range ? 1 : numbers->count); i++) {
        AUTO(state_free) State state = {0};
        AUTO(section_free) Section section = {0};
        TRY(load(series_path(dir, SERIES_SNAPSHOT, numbers->number[i]).text, &choices, false,
                 &state, &section, error));
        bin_merge(&shared, &section.all);
        field = state.field[section.field];
        choices.field = field.name;
    }
    const char *folder = choices.output ? choices.output : "frames";
    TRY(file_make_folder(folder, error));
    for (int64_t i = 0; i < numbers->count; i++) {
        const int64_t number = numbers->number[i];
        TRY(draw(series_path(dir, SERIES_SNAPSHOT, number).text, &choices, &shared,
                 path_of("%s/%s_%06" PRId64 ".png", folder, field.name, number).text, error));
    }
    return STATUS_OK;
}

static Status draw_folder(const char *dir, const Choices *choices, Error *error)
{
    const Path final = path_of("%s/" FINAL_NAME, dir);
    if (!choices->series && file_exists(final.text))
        return draw(final.text, choices, NULL, choices->output, error);
    AUTO(numbers_free) Numbers numbers = {0};
    TRY(series_list(dir, SERIES_SNAPSHOT, &numbers, error));
    if (numbers.count == 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: holds no snapshots/; name the output folder of one run", dir);
    if (choices->series)
        return draw_series(dir, &numbers, *choices, error);
    return draw(series_path(dir, SERIES_SNAPSHOT, numbers.number[numbers.count - 1]).text, choices,
                NULL, choices->output, error);
}

static Status run(int argc, char **argv, Error *error)
{
    Choices choices = {.size = 800};
    const Syntax syntax = {.flags = {{"-o", .text = &choices.output},
                                     {"--field", .text = &choices.field},
                                     {"--slice", .text = &choices.slice},
                                     {"--range", .text = &choices.range},
                                     {"--colormap", .text = &choices.colormap},
                                     {"--size", .count = &choices.size},
                                     {"--series", .given = &choices.series}},
                           .operands = {"SOURCE"}};
    Arguments arguments;
    TRY(arguments_parse(argc, argv, &syntax, &arguments, error));
    TRY(parse_choices(&choices, error));
    const char *source = arguments.operand[0], *base = basename(source);
    struct stat about;
    if (stat(source, &about) == 0 && S_ISDIR(about.st_mode))
        return draw_folder(source, &choices, error);
    if (strcmp(base, INDEX_NAME) == 0)
        return draw_folder(path_of("%.*s.", (int)(base - source), source).text, &choices, error);
    if (choices.series)
        return FAIL(error, STATUS_BAD_INPUT, "%s: --series needs an output folder", source);
    return draw(source, &choices, NULL, choices.output, error);
}

const Command command_render = {
    "render", "SOURCE [-o FILE.png] [--field NAME] [--slice AXIS=C] [OPTIONS]",
    "draw a field as a PNG, with axes and a scale",
    "SOURCE is a snapshot, a checkpoint, or an output folder, which stands for its newest state\n"
    "and may still be growing. A plane is drawn in colours and a line as a curve. Cells that are\n"
    "NaN or infinite are magenta. The name of each picture is printed.\n\n"
    "  -o FILE.png       where to write (default: FIELD.png); with --series, a folder (frames)\n"
    "  --field NAME      the field (default: the model's first)\n"
    "  --slice AXIS=C    the cells at this coordinate: a plane of a 3-D grid (default: the\n"
    "                    middle in z), or a line of a 2-D one\n"
    "  --range LOW,HIGH  the ends of the scale (default: the least and greatest values)\n"
    "  --colormap NAME   viridis, inferno or coolwarm (default: coolwarm about zero if the\n"
    "                    field has both signs, else viridis)\n"
    "  --size PIXELS     the longer side of the plot, from 200 to 4096 (default: 800)\n"
    "  --series          draw every snapshot of the folder, all on one scale\n\n"
    "Examples:\n"
    "  curlew render out/gray_scott --field v -o spots.png\n"
    "  curlew render out/flow_cavity --field u --slice x=0.5\n"
    "  curlew render out/burgers --series -o frames\n",
    run};
