/* Keeps the receivers' records in receivers.rows, and turns them into receivers.h5. */
#include "src/output/traces.h"

#include "io/base/text.h"
#include "io/deck/deck.h"
#include "io/store/netcdf.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MARK "Curlew receivers from step "
#define REMEDY                                                                                     \
    "To begin new traces here, move " TRACE_ROWS_NAME " and " TRACES_NAME " out of the folder"

static const Receivers *receivers_of(const Output *output)
{
    return &output->config->output.receivers;
}

/* ---- The records ---- */

/* For free(). Its final zero is written too. */
static char *heading_of(const Config *config, int64_t first, Error *error)
{
    const DeckNode *sets =
        deck_child(deck_child(deck_root(config->resolved), "output"), "receivers");
    AUTO_FREE char *yaml = NULL;
    if (sets && deck_emit(sets, 1, &yaml, error) != STATUS_OK)
        return NULL;
    return text_format(error, MARK "%" PRId64 "\n%s", first, yaml ? yaml : "");
}

static Status begin_records(Output *output, int64_t first, Error *error)
{
    AUTO_FREE char *heading = heading_of(output->config, first, error);
    if (!heading)
        return STATUS_FAILED;
    output->traces = (TraceState){first, (int64_t)strlen(heading) + 1};
    Draft draft;
    TRY(fenced_draft(output_lease(output), output_path(output, TRACE_ROWS_NAME).text, &draft,
                     error));
    fwrite(heading, 1, (size_t)output->traces.heading_bytes, draft.stream);
    return draft_publish(&draft, true, error);
}

/* Where the record of set `s` at a step is. */
static int64_t position_of(const Output *output, int s, int64_t step)
{
    return output->traces.heading_bytes +
           sampling_place(receivers_of(output), s, output->traces.first, step);
}

static Status check_length(const Output *output, int fd, int64_t step, Error *error)
{
    struct stat about;
    if (fstat(fd, &about) == 0 && about.st_size >= position_of(output, 0, step))
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT, "%s: lacks samples from before step %" PRId64 ". " REMEDY,
                output_path(output, TRACE_ROWS_NAME).text, step);
}

static Status adopt_records(Output *output, const Clock *clock, Error *error)
{
    const Path path = output_path(output, TRACE_ROWS_NAME);
    AUTO_STREAM FILE *stream = fopen(path.text, "re");
    if (!stream)
        return file_failure(path.text, "open", error);
    AUTO_FREE char *found = NULL;
    size_t capacity = 0;
    const ssize_t length = getdelim(&found, &capacity, '\0', stream);
    if (length <= (ssize_t)strlen(MARK) || strncmp(found, MARK, strlen(MARK)) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s: is damaged. " REMEDY, path.text);
    const int64_t first = max64(0, strtoll(found + strlen(MARK), NULL, 10));
    AUTO_FREE char *heading = heading_of(output->config, first, error);
    if (!heading)
        return STATUS_FAILED;
    if (strcmp(found, heading) != 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: output.receivers: differs from those whose samples are in %s. " REMEDY,
                    output->config->path, path.text);
    if (first > clock->step)
        return STATUS_OK;
    output->traces = (TraceState){first, length};
    return check_length(output, fileno(stream), clock->step, error);
}

/* A run that has published no history yet is at its first state. */
Status traces_adopt(Output *output, const Clock *clock, Error *error)
{
    const Path path = output_path(output, TRACES_NAME);
    output->traces = (TraceState){0};
    if (clock->history_rows == 0)
        return STATUS_OK;
    if (file_exists(output_path(output, TRACE_ROWS_NAME).text))
        return adopt_records(output, clock, error);
    if (file_exists(path.text))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: cannot be continued without " TRACE_ROWS_NAME ". " REMEDY, path.text);
    if (receivers_of(output)->count > 0)
        report(output->reporter, TONE_WARNING,
               "%s: there are no earlier samples, so its traces will begin at step %" PRId64,
               path.text, clock->step);
    return STATUS_OK;
}

Status traces_rewind(Output *output, const Clock *clock, Error *error)
{
    TRY(fenced_remove(output_lease(output), output_path(output, TRACES_NAME).text, error));
    if (receivers_of(output)->count == 0)
        return fenced_remove(output_lease(output), output_path(output, TRACE_ROWS_NAME).text,
                             error);
    return output->traces.heading_bytes > 0 ? STATUS_OK : begin_records(output, clock->step, error);
}

Status traces_append(Output *output, int64_t first, int64_t end, const void *records, Error *error)
{
    const Path path = output_path(output, TRACE_ROWS_NAME);
    int fd;
    TRY(fenced_open(output_lease(output), path.text, &fd, error));
    Status status = check_length(output, fd, first, error);
    if (status == STATUS_OK && ftruncate(fd, position_of(output, 0, first)) != 0)
        status = file_failure(path.text, "shorten", error);
    if (status == STATUS_OK)
        return file_append_to(fd, path.text, records,
                              (size_t)sampling_bytes(receivers_of(output), first, end), error);
    close(fd);
    return status;
}

Status traces_flush(const Output *output, Error *error)
{
    return receivers_of(output)->count > 0
               ? file_sync(output_path(output, TRACE_ROWS_NAME).text, error)
               : STATUS_OK;
}

/* ---- receivers.h5 ---- */

/* One set's part of the file. The numbers after `rows` are the offsets of its arrays. */
typedef struct Group {
    const ReceiverSet *set;
    int s;
    int64_t stored, rows; /* its records in the file, and with those of the end */
    int64_t time, position, field[MAX_FIELDS];
} Group;

static bool keeps_state_at_step(const ReceiverSet *set, const TraceEnd *end)
{
    return !end->beyond || end->step % set->every == 0;
}

/* A set's datasets, in the order in which they are listed as NetCDF variables. */
enum { TIME, RECEIVER, AXIS, POSITION, FIRST_COORDINATE };

static int first_field(const Output *output)
{
    return FIRST_COORDINATE + output->config->setup.grid.dims;
}

static void list_variables(const Output *output, const ReceiverSet *set, Variable *variable)
{
    static const Variable own[] = {{"time", 1, {TIME}},  {"receiver", 1, {RECEIVER}},
                                   {"axis", 1, {AXIS}},  {"position", 2, {RECEIVER, AXIS}},
                                   {"x", 1, {RECEIVER}}, {"y", 1, {RECEIVER}},
                                   {"z", 1, {RECEIVER}}};
    for (int i = 0; i < first_field(output) + set->fields; i++) {
        const int field = i - first_field(output);
        variable[i] = field < 0 ? own[i] : (Variable){"", 2, {TIME, RECEIVER}};
        snprintf(variable[i].path, sizeof variable[i].path, "%s/%.63s", set->name,
                 field < 0 ? own[i].path : output->config->model->fields[set->field[field]].name);
    }
}

/* The coordinates that are part of the header. */
static void add_coordinates(const Output *output, const ReceiverSet *set, void *scratch,
                            Header *header)
{
    const int dims = output->config->setup.grid.dims;
    int *numbers = scratch;
    for (int i = 0; i < set->count || i < dims; i++)
        numbers[i] = i;
    header_group(header, set->name);
    header_dataset(header, path_of("%s/receiver", set->name).text, H5T_NATIVE_INT, set->count,
                   numbers);
    header_dataset(header, path_of("%s/axis", set->name).text, H5T_NATIVE_INT, dims, numbers);
    for (int axis = 0; axis < dims; axis++) {
        for (int i = 0; i < set->count; i++)
            ((double *)scratch)[i] = set->at[i][axis];
        header_dataset(header, path_of("%s/%c", set->name, 'x' + axis).text, H5T_NATIVE_DOUBLE,
                       set->count, scratch);
    }
}

static void add_arrays(const Output *output, const Variable *variable, Group *group, Header *header)
{
    const Config *config = output->config;
    const int dims = config->setup.grid.dims;
    const hid_t real = config->model->wide ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT;
    const hsize_t traces[] = {(hsize_t)group->rows, (hsize_t)group->set->count};
    const hsize_t places[] = {(hsize_t)group->set->count, (hsize_t)dims};
    group->time = header_array(header, variable[TIME].path, H5T_NATIVE_DOUBLE, 1, traces);
    group->position = header_array(header, variable[POSITION].path, H5T_NATIVE_DOUBLE, 2, places);
    for (int f = 0; f < group->set->fields; f++) {
        const char *path = variable[first_field(output) + f].path;
        group->field[f] = header_array(header, path, real, 2, traces);
        header_text(header, path, "coordinates", path_of("%.*s", 2 * dims - 1, "x y z").text);
    }
}

static Status lay_out(const Output *output, const TraceEnd *end, Group *groups, Header *header,
                      Error *error)
{
    const Receivers *all = receivers_of(output);
    Variable variable[FIRST_COORDINATE + 3 + MAX_FIELDS];
    int datasets = 0, most = 3;
    for (int s = 0; s < all->count; s++) {
        datasets += first_field(output) + all->set[s].fields;
        most = (int)max64(most, all->set[s].count);
    }
    AUTO_FREE double *scratch = allocate((size_t)most, sizeof *scratch, error);
    if (!scratch)
        return STATUS_FAILED;
    header_begin_bare(header, datasets + all->count);
    header_text(header, "/", "content", "Curlew receivers");
    header_text(header, "/", "model", output->config->model->name);
    for (int s = 0; s < all->count; s++)
        add_coordinates(output, &all->set[s], scratch, header);
    netcdf_reserve(header, datasets);
    for (int s = 0; s < all->count; s++) {
        const ReceiverSet *set = &all->set[s];
        Group *group = &groups[s];
        *group = (Group){set, s, sampling_count(set, output->traces.first, end->step)};
        group->rows = group->stored + keeps_state_at_step(set, end) + (end->beyond != NULL);
        list_variables(output, set, variable);
        add_arrays(output, variable, group, header);
    }
    for (int s = 0; s < all->count; s++) {
        list_variables(output, &all->set[s], variable);
        netcdf_name_dimensions(header, variable, first_field(output) + all->set[s].fields);
    }
    return header_end(header, error);
}

/* The files and the state that receivers.h5 is made from and written to. */
typedef struct Copy {
    const Output *output;
    const TraceEnd *end;
    int from, to;
    Path from_path, to_path;
} Copy;

static Status read_record(const Copy *copy, const Group *group, int64_t row, char *record,
                          Error *error)
{
    const Output *output = copy->output;
    const ReceiverSet *set = group->set;
    if (row >= group->stored) {
        const bool beyond = copy->end->beyond && row == group->rows - 1;
        const int64_t place = sampling_place(receivers_of(output), group->s, 0, 0);
        memcpy(record, (beyond ? copy->end->beyond : copy->end->at_step) + place,
               (size_t)set->bytes);
        return STATUS_OK;
    }
    const int64_t step = (sampling_count(set, 0, output->traces.first) + row) * set->every;
    return file_read_at(copy->from, copy->from_path.text, record, set->bytes,
                        position_of(output, group->s, step), error);
}

/* Writes `width` bytes of each of `rows` records, which are `stride` apart. */
static Status write_column(const Copy *copy, const char *first, int64_t stride, int64_t width,
                           int64_t rows, int64_t offset, Error *error)
{
    AUTO_FREE char *dense = allocate((size_t)rows, (size_t)width, error);
    if (!dense)
        return STATUS_FAILED;
    for (int64_t row = 0; row < rows; row++)
        memcpy(dense + row * width, first + row * stride, (size_t)width);
    return file_write_at(copy->to, copy->to_path.text, dense, rows * width, offset, error);
}

static Status write_group(const Copy *copy, const Group *group, Error *error)
{
    const Config *config = copy->output->config;
    const ReceiverSet *set = group->set;
    const int64_t bytes = set->bytes, time = sizeof(double);
    const int64_t width = (bytes - time) / set->fields, most = max64(1, (4 << 20) / bytes);
    TRY(write_column(copy, (const char *)set->at, sizeof *set->at, config->setup.grid.dims * time,
                     set->count, group->position, error));
    AUTO_FREE char *records = allocate((size_t)most, (size_t)bytes, error);
    if (!records)
        return STATUS_FAILED;
    for (int64_t first = 0; first < group->rows; first += most) {
        const int64_t rows = min64(most, group->rows - first);
        for (int64_t row = 0; row < rows; row++)
            TRY(read_record(copy, group, first + row, records + row * bytes, error));
        TRY(write_column(copy, records, bytes, time, rows, group->time + first * time, error));
        for (int f = 0; f < set->fields; f++)
            TRY(write_column(copy, records + time + f * width, bytes, width, rows,
                             group->field[f] + first * width, error));
    }
    return STATUS_OK;
}

static Status write_file(const Copy *copy, Error *error)
{
    Group groups[MAX_RECEIVER_SETS] = {0};
    Header header;
    TRY(lay_out(copy->output, copy->end, groups, &header, error));
    AUTO_FREE char *bytes = header.bytes;
    TRY(file_write_at(copy->to, copy->to_path.text, bytes, header.seal.header_bytes, 0, error));
    for (int s = 0; s < MAX_RECEIVER_SETS && groups[s].set; s++)
        TRY(write_group(copy, &groups[s], error));
    return STATUS_OK;
}

Status traces_publish(const Output *output, const TraceEnd *end, Error *error)
{
    const Path rows = output_path(output, TRACE_ROWS_NAME), path = output_path(output, TRACES_NAME);
    AUTO_FD const int from = open(rows.text, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return file_failure(rows.text, "open", error);
    Draft draft;
    TRY(fenced_draft(output_lease(output), path.text, &draft, error));
    const Status status =
        write_file(&(Copy){output, end, from, fileno(draft.stream), rows, path}, error);
    if (status == STATUS_OK)
        return draft_publish(&draft, true, error);
    draft_discard(&draft);
    return status;
}
