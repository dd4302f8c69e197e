/* curlew render: reads the flags, chooses the files and their scales, and saves the pictures. */
#include "io/plot/ticks.h"
#include "src/cli/arguments.h"
#include "src/cli/commands/command.h"
#include "src/cli/picture_flags.h"
#include "src/output/names.h"
#include "src/tools/plot/film.h"
#include "src/tools/plot/frame.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

enum { DEFAULT_CONTOURS = 12, MOST_CONTOURS = 200, MOST_FPS = 100 };

typedef struct Choices {
    FrameChoices frame;
    const char *slice, *range, *colormap, *output; /* as given, or NULL */
    bool series, film, contours;
    int fps;
    Scale scale; /* as far as `range` and `colormap` set it */
} Choices;

/* ---- Flags ---- */

static Status parse_scale(Choices *choices, Error *error)
{
    Scale *scale = &choices->scale;
    choices->frame.extremes = choices->range && strcasecmp(choices->range, "full") == 0;
    choices->range = choices->frame.extremes ? NULL : choices->range;
    TRY(take_range("--range, unless it is `full`,", choices->range, &scale->range, error));
    while (choices->colormap && strcasecmp(choices->colormap, colormap_name(scale->map)) != 0)
        if (++scale->map == COLORMAPS)
            return FAIL(error, STATUS_BAD_INPUT,
                        "--colormap must be viridis, inferno or coolwarm, not '%s'",
                        choices->colormap);
    return STATUS_OK;
}

static Status parse_frame(Choices *choices, Error *error)
{
    FrameChoices *frame = &choices->frame;
    TRY(check_size(frame->size, error));
    const char *slice = choices->slice;
    frame->normal = (char)(slice ? tolower((unsigned char)slice[0]) : 0);
    if (slice && (!strchr("xyz", frame->normal) || slice[1] != '=' ||
                  !take_number(slice + 2, '\0', &frame->position)))
        return FAIL(error, STATUS_BAD_INPUT,
                    "--slice needs an axis and a coordinate, such as z=0.5, not '%s'", slice);
    if (!frame->contours && (choices->contours || frame->contour_field))
        frame->contours = DEFAULT_CONTOURS;
    if (frame->contours > MOST_CONTOURS)
        return FAIL(error, STATUS_BAD_INPUT, "--contours takes at most %d levels, not %d",
                    MOST_CONTOURS, frame->contours);
    if (frame->arrow_fields && !strchr(frame->arrow_fields, ','))
        return FAIL(error, STATUS_BAD_INPUT, "--arrows needs two fields, such as u,v, not '%s'",
                    frame->arrow_fields);
    return STATUS_OK;
}

static Status parse_output(Choices *choices, Error *error)
{
    const Format format = choices->output ? format_of(choices->output) : FORMATS;
    choices->film = format_is_film(format);
    choices->series |= choices->film;
    if (choices->output && !choices->film && (format != FORMATS) == choices->series)
        return FAIL(error, STATUS_BAD_INPUT, "-o needs %s, not '%s'",
                    choices->series ? "a folder with --series, or a film: .mp4 or .gif"
                                    : "a name that ends in .png, .svg or .pdf",
                    choices->output);
    if (choices->fps > MOST_FPS || (choices->fps && !choices->film))
        return FAIL(error, STATUS_BAD_INPUT, "--fps is for a film, and goes up to %d", MOST_FPS);
    return STATUS_OK;
}

/* ---- Scales ---- */

/* What the frames of a series share. */
typedef struct Shared {
    Range all; /* of the field */
    int label_length;
} Shared;

static Scale choose_scale(const Choices *choices, int dims, Range own, Range all)
{
    Scale scale = choices->scale;
    if (!choices->colormap)
        scale.map = scale_default_map(choices->range ? scale.range : all, choices->range);
    if (choices->range)
        return scale;
    return dims == 1 ? (Scale){range_widen(own, 0.04)} : scale_fit(own, scale.map, all);
}

static Figure figure_of(const Frame *frame, const Choices *choices, Shared shared)
{
    const Section *section = &frame->section;
    Figure figure = {section, frame->when.text, choices->frame.size,
                     choose_scale(choices, section->dims, frame->range[RANGE_FIELD], shared.all),
                     shared.label_length};
    if (!figure.label_length)
        figure.label_length = ticks_label_length(figure.scale.range);
    if (choices->frame.contours) {
        const bool given = choices->range && frame->contours.field == section->field;
        const Range range =
            given ? figure.scale.range : range_widen(frame->range[RANGE_CONTOURS], 0);
        figure.contours = &frame->contours;
        figure.contour_range = range;
        /* The round step that is nearest to an even share, not the next above it. */
        figure.contour_step = ticks_round_step(1.3 * range_radius(range) / choices->frame.contours);
    }
    figure.arrows = choices->frame.arrows ? frame->arrows : NULL;
    figure.speed = frame->range[RANGE_SPEED].high;
    return figure;
}

/* ---- Pictures ---- */

static void open_solid(const char *path, const Choices *choices)
{
    Error cause;
    if (solid_open(path, choices->frame.solid, &cause) != STATUS_OK)
        fprintf(stderr, "warning: a solid, if there is one, is not drawn: %s\n", cause.message);
}

static Status save(const Figure *figure, Path path, Error *error)
{
    TRY(picture_save((Picture){figure}, path.text, error));
    puts(path.text);
    return STATUS_OK;
}

/* Without -o, the picture goes to the working folder under the field's name. */
static Status draw(const char *path, const Choices *choices, Error *error)
{
    open_solid(path, choices);
    AUTO(frame_free) Frame frame = {0};
    TRY(frame_load(path, &choices->frame, &frame, error));
    const Figure figure = figure_of(&frame, choices, (Shared){frame.range[RANGE_FIELD]});
    return save(&figure,
                choices->output ? path_of("%s", choices->output)
                                : path_of("%s.png", basename(frame_field(&frame))),
                error);
}

/* A first pass through the snapshots finds their scales. */
typedef struct Survey {
    char field[STATE_NAME];
    Range *range; /* [RANGES][snapshot] */
    Shared shared;
} Survey;

static Status survey_series(const char *dir, const Numbers *numbers, Choices *choices,
                            Survey *survey, Error *error)
{
    const int64_t count = numbers->count;
    Range all[RANGES] = {RANGE_EMPTY, RANGE_EMPTY, RANGE_EMPTY};
    int dims = 0;
    for (int64_t i = 0; i < count; i++) {
        AUTO(frame_free) Frame frame = {0};
        TRY(frame_load(series_path(dir, SERIES_SNAPSHOT, numbers->number[i]).text, &choices->frame,
                       &frame, error));
        for (int which = 0; which < RANGES; which++) {
            survey->range[which * count + i] = frame.range[which];
            all[which] = range_join(all[which], frame.range[which]);
        }
        dims = frame.section.dims;
        snprintf(survey->field, STATE_NAME, "%s", frame_field(&frame));
        choices->frame.field = survey->field;
    }
    for (int64_t i = 0; choices->frame.extremes && i < RANGES * count; i++)
        survey->range[i] = all[i / count];
    for (int which = 0; which < RANGES; which++)
        scale_follow(survey->range + which * count, count);
    Shared *shared = &survey->shared;
    shared->all = all[RANGE_FIELD];
    for (int64_t i = 0; i < count; i++) {
        const Scale scale = choose_scale(choices, dims, survey->range[i], shared->all);
        shared->label_length = (int)max64(shared->label_length, ticks_label_length(scale.range));
    }
    return STATUS_OK;
}

static Status draw_series(const char *dir, const Numbers *numbers, Choices choices, Error *error)
{
    const char *output = choices.output ? choices.output : "frames";
    AUTO(film_discard) Film film = {0};
    if (choices.film)
        TRY(film_begin(&film, output, choices.fps ? choices.fps : 10, error));
    AUTO_FREE Range *ranges = allocate((size_t)(RANGES * numbers->count), sizeof *ranges, error);
    if (!ranges)
        return STATUS_FAILED;
    Survey survey = {.range = ranges};
    open_solid(series_path(dir, SERIES_SNAPSHOT, numbers->number[0]).text, &choices);
    TRY(survey_series(dir, numbers, &choices, &survey, error));
    if (!choices.film)
        TRY(file_make_folder(output, error));
    for (int64_t i = 0; i < numbers->count; i++) {
        const int64_t number = numbers->number[i];
        AUTO(frame_free) Frame frame = {0};
        TRY(frame_load(series_path(dir, SERIES_SNAPSHOT, number).text, &choices.frame, &frame,
                       error));
        for (int which = 0; which < RANGES; which++)
            frame.range[which] = ranges[which * numbers->count + i];
        const Figure figure = figure_of(&frame, &choices, survey.shared);
        TRY(choices.film
                ? film_add(&film, &figure, error)
                : save(&figure, path_of("%s/%s_%06" PRId64 ".png", output, survey.field, number),
                       error));
    }
    if (choices.film) {
        TRY(film_finish(&film, error));
        puts(output);
    }
    return STATUS_OK;
}

static Status draw_folder(const char *dir, const Choices *choices, Error *error)
{
    const Path final = path_of("%s/" FINAL_NAME, dir);
    if (!choices->series && file_exists(final.text))
        return draw(final.text, choices, error);
    AUTO(numbers_free) Numbers numbers = {0};
    TRY(series_list(dir, SERIES_SNAPSHOT, &numbers, error));
    if (numbers.count == 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: holds no snapshots/; name the output folder of one run", dir);
    if (choices->series)
        return draw_series(dir, &numbers, *choices, error);
    return draw(series_path(dir, SERIES_SNAPSHOT, numbers.number[numbers.count - 1]).text, choices,
                error);
}

static Status run(int argc, char **argv, Error *error)
{
    AUTO(solid_close) Solid solid = {0};
    Choices choices = {{.size = 800, .solid = &solid}};
    FrameChoices *frame = &choices.frame;
    const Syntax syntax = {
        .flags = {{"-o", .text = &choices.output},
                  {"--field", .text = &frame->field},
                  {"--slice", .text = &choices.slice},
                  {"--range", .text = &choices.range},
                  {"--colormap", .text = &choices.colormap},
                  {"--contours", .given = &choices.contours, .count = &frame->contours},
                  {"--contour-field", .text = &frame->contour_field},
                  {"--arrows", .given = &frame->arrows, .text = &frame->arrow_fields},
                  {"--size", .count = &frame->size},
                  {"--series", .given = &choices.series},
                  {"--fps", .count = &choices.fps}},
        .operands = {"SOURCE"}};
    Arguments arguments;
    TRY(arguments_parse(argc, argv, &syntax, &arguments, error));
    TRY(parse_frame(&choices, error));
    TRY(parse_scale(&choices, error));
    TRY(parse_output(&choices, error));
    const char *source = arguments.operand[0], *base = basename(source);
    struct stat about;
    if (stat(source, &about) == 0 && S_ISDIR(about.st_mode))
        return draw_folder(source, &choices, error);
    if (strcmp(base, INDEX_NAME) == 0)
        return draw_folder(path_of("%.*s.", (int)(base - source), source).text, &choices, error);
    if (choices.series)
        return FAIL(error, STATUS_BAD_INPUT, "%s: --series needs an output folder", source);
    return draw(source, &choices, error);
}

const Command command_render = {
    "render", "SOURCE [-o FILE] [--field NAME] [--slice AXIS=C] [OPTIONS]",
    "draw a field as a picture or a film, with axes and a scale",
    "SOURCE is a snapshot, a checkpoint, averages.h5, or an output folder, which stands for its\n"
    "newest state and may still be growing. A plane is drawn in colours and a line as a curve.\n"
    "Solids are grey, and cells that are NaN or infinite are magenta. The name of each picture is\n"
    "printed.\n\n"
    "  -o FILE               where to write: .png, .svg or .pdf (default: FIELD.png); with\n"
    "                        --series, a folder (default: frames), or a film: .mp4 or .gif\n"
    "  --field NAME          the field (default: the model's first)\n"
    "  --slice AXIS=C        the cells at this coordinate: a plane of a 3-D grid (default: the\n"
    "                        middle in z), or a line of a 2-D one\n"
    "  --range LOW,HIGH      the ends of the scale (default: all values but the outliers)\n"
    "  --range full          the least and greatest values, of the whole series if there is one\n"
    "  --colormap NAME       viridis, inferno or coolwarm (default: coolwarm about zero if the\n"
    "                        field has both signs, else viridis)\n"
    "  --contours [N]        draw about N contours (default: 12)\n"
    "  --contour-field NAME  draw those of another field\n"
    "  --arrows [A,B]        draw arrows of these fields, across and up (default: of u, v and w)\n"
    "  --size PIXELS         the longer side of the plot, from 200 to 4096 (default: 800)\n"
    "  --series              draw every snapshot of the folder; the scale follows the field if\n"
    "                        one scale would leave some frames faint\n"
    "  --fps N               a film's frames per second (default: 10); films need ffmpeg\n\n"
    "Examples:\n"
    "  curlew render out/gray_scott --field v -o spots.png\n"
    "  curlew render out/flow_cavity --contour-field psi --arrows\n"
    "  curlew render out/flow_cavity --field u --slice x=0.5\n"
    "  curlew render out/flow_turbulence --series -o movie.mp4\n",
    run};
