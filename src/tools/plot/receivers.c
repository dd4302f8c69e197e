/* Plots the traces of a run's receivers: a panel for each of a few, and an image of many. */
#include "kernels/base/box.h"
#include "src/tools/plot/subject.h"
#include "src/tools/plot/table.h"

#include <inttypes.h>
#include <stdlib.h>

enum { FEW_RECEIVERS = 6, BLOCK = 1 << 18 };

typedef struct Gather {
    const char *name;
    hid_t group;
    double *time, *position;
    int64_t times, receivers, axes;
    int64_t first, rows; /* the samples to show */
} Gather;

static void gather_free(Gather *gather)
{
    h5_close(gather->group);
    free(gather->time);
    free(gather->position);
}

/* The name of a group's member; empty past the last. */
static Path member_name(hid_t group, hsize_t index)
{
    Path name = {""};
    H5Lget_name_by_idx(group, ".", H5_INDEX_NAME, H5_ITER_INC, index, name.text, sizeof name.text,
                       H5P_DEFAULT);
    return name;
}

static double coordinate(const Gather *gather, int64_t receiver, int64_t axis)
{
    return gather->position[receiver * gather->axes + axis];
}

/* Receivers that are evenly spaced along an axis stand at their coordinates, and others at their
 * numbers. Returns whether the image shows them in reverse order. */
static bool place_receivers(const Gather *gather, Panel *panel)
{
    const int64_t last = gather->receivers - 1;
    Range span = {0, (double)last};
    double widest = 0;
    chart_text(panel->across, "receiver");
    for (int64_t axis = 0; axis < gather->axes; axis++) {
        const Range ends = {coordinate(gather, 0, axis), coordinate(gather, last, axis)};
        bool even = fabs(ends.high - ends.low) > widest;
        for (int64_t i = 0; even && i <= last; i++)
            even = fabs(range_share(ends, coordinate(gather, i, axis)) * (double)last - (double)i) <
                   0.01;
        if (even) {
            span = ends;
            widest = fabs(ends.high - ends.low);
            chart_text(panel->across, "%c", (char)('x' + axis));
        }
    }
    panel->image_spans[0] = range_widen(
        (Range){fmin(span.low, span.high), fmax(span.low, span.high)}, 0.5 / fmax(1, (double)last));
    return span.high < span.low;
}

static Path trace_title(const Gather *gather, const char *field, int64_t receiver)
{
    Path title = path_of("%s[%" PRId64 "].%s at ", gather->name, receiver, field);
    for (int64_t axis = 0; axis < gather->axes; axis++)
        title =
            path_of("%s%s%.6g", title.text, axis ? ", " : "(", coordinate(gather, receiver, axis));
    return path_of("%s)", title.text);
}

/* Where the samples go: into an image, or else into a curve for each receiver. */
typedef struct Target {
    Panel *image;
    bool reversed;
    Curve *curve[FEW_RECEIVERS];
} Target;

static Status add_sample(const Target *target, double time, const double *values, int64_t count,
                         Error *error)
{
    Bin *row = target->image ? plot_image_row(target->image, time) : NULL;
    for (int64_t i = 0; i < count; i++) {
        const Bin value = bin_of_value(values[target->reversed ? count - 1 - i : i]);
        if (row)
            bin_merge(&row[(2 * i + 1) * target->image->image.count[0] / (2 * count)], &value);
        else
            TRY(curve_add(target->curve[i], time, values[i], error));
    }
    return STATUS_OK;
}

static Status add_field(Plot *plot, const Gather *gather, const char *field, int order,
                        Error *error)
{
    const int64_t count = gather->receivers, end = gather->first + gather->rows;
    Target target = {0};
    if (count > FEW_RECEIVERS || plot->choices->image) {
        TRY(plot_image(plot, path_of("%s.%s", gather->name, field).text, order, count,
                       gather->time + gather->first, gather->rows, &target.image, error));
        target.image->image_hangs = true;
        target.reversed = place_receivers(gather, target.image);
    }
    for (int64_t i = 0; !target.image && i < count; i++)
        TRY(plot_curve(plot, trace_title(gather, field, i).text, "t", order, &target.curve[i],
                       error));
    const int64_t most = max64(1, BLOCK / count);
    AUTO_FREE double *values = allocate((size_t)(most * count), sizeof *values, error);
    if (!values)
        return STATUS_FAILED;
    for (int64_t first = gather->first; first < end; first += most) {
        const int64_t rows = min64(most, end - first);
        TRY(table_read_rows(gather->group, field, first, rows, values, error));
        for (int64_t row = 0; row < rows; row++)
            TRY(add_sample(&target, gather->time[first + row], values + row * count, count, error));
    }
    return target.image ? plot_finish_image(plot, target.image, error) : STATUS_OK;
}

static Status add_set(Plot *plot, Gather *gather, Error *error)
{
    int64_t shape[2];
    TRY(table_read(gather->group, "time", 1, shape, &gather->time, error));
    gather->times = shape[0];
    TRY(table_read(gather->group, "position", 2, shape, &gather->position, error));
    gather->receivers = shape[0];
    gather->axes = shape[1];
    if (gather->receivers < 1 || gather->axes > 3)
        return FAIL(error, STATUS_BAD_INPUT, "'position' lacks the shape [receiver][axis]");
    gather->rows = plot_window(plot, gather->time, gather->times, &gather->first);
    Path field;
    for (hsize_t i = 0; *(field = member_name(gather->group, i)).text; i++) {
        int order;
        if (strcmp(field.text, "position") == 0 ||
            !table_shape(gather->group, field.text, 2, shape))
            continue;
        if (shape[0] != gather->times || shape[1] != gather->receivers)
            return FAIL(error, STATUS_BAD_INPUT, "'%.80s' lacks the shape [time][receiver]",
                        field.text);
        if (plot_wants(plot, field.text, &order) && gather->rows > 0)
            TRY(add_field(plot, gather, field.text, order, error));
    }
    return STATUS_OK;
}

Status plot_receivers(Plot *plot, Error *error)
{
    const char *path = plot->run.file.text, *wanted = plot->choices->receivers;
    AUTO_HID hid_t file = H5I_INVALID_HID;
    TRY(h5_open(path, &file, error));
    NameList sets = {0};
    bool found = false;
    Path name;
    for (hsize_t i = 0; *(name = member_name(file, i)).text; i++) {
        AUTO(gather_free) Gather gather = {name.text, H5Gopen2(file, name.text, H5P_DEFAULT)};
        if (gather.group < 0)
            continue;
        name_list_add(&sets, name.text);
        if (wanted && strcmp(wanted, name.text) != 0)
            continue;
        found = true;
        if (add_set(plot, &gather, error) != STATUS_OK)
            return error_context(error, "%s: %s", path, name.text);
    }
    if (!*sets.text)
        return FAIL(error, STATUS_BAD_INPUT, "%s: holds no fields, spectra or receivers", path);
    if (!found)
        return FAIL(error, STATUS_BAD_INPUT, "%s: has no receivers '%s', only %s", path, wanted,
                    sets.text);
    return STATUS_OK;
}
