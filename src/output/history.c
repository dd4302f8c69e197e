/* Writes history.csv. Rows are appended as they come, flushed before each checkpoint, and dropped
 * again when the run goes back to an earlier step. */
#include "src/output/history.h"

#include "io/base/quote.h"
#include "io/base/text.h"
#include "src/output/index.h"
#include "src/output/names.h"
#include "src/output/record.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct Lister {
    ColumnListener *notify;
    void *context;
    int count;
} Lister;

static void add_column(Lister *lister, const char *probe, const char *name)
{
    if (lister->notify)
        lister->notify(lister->context, lister->count,
                       probe ? path_of("%s.%s", probe, name).text : name);
    lister->count++;
}

int history_list_columns(const Config *config, ColumnListener *notify, void *context)
{
    const Model *model = config->model;
    Lister lister = {notify, context};
    add_column(&lister, NULL, "step");
    add_column(&lister, NULL, "time");
    for (const Quantity *diagnostic = model->diagnostics; diagnostic->name; diagnostic++)
        if (!diagnostic->hidden)
            add_column(&lister, NULL, diagnostic->name);
    if (slots_any(config->plan.gated))
        add_column(&lister, NULL, "rejected");
    for (int i = 0; i < config->output.history.count; i++)
        add_column(&lister, NULL, config->output.history.at[i].name);
    for (int probe = 0; probe < config->output.probes; probe++)
        for (int field = 0; field < config_field_count(config); field++)
            if (config_is_probed(config, field))
                add_column(&lister, config->output.probe[probe].name,
                           config_field_name(config, field));
    return lister.count;
}

int history_columns(const Config *config)
{
    return history_list_columns(config, NULL, NULL);
}

static void write_name(void *stream, int column, const char *name)
{
    fputs(column ? "," : "", stream);
    csv_text(stream, name);
}

static Path history_path(const Config *config)
{
    return path_of("%s/" HISTORY_NAME, config->output.dir);
}

/* The text of the heading if asked for, and then of the rows; for free(). */
static char *format(const Config *config, bool heading, const double *values, int64_t rows,
                    Error *error)
{
    char *text = NULL, number[NUMBER_TEXT];
    size_t bytes = 0;
    FILE *stream = open_memstream(&text, &bytes);
    if (stream) {
        const int columns = history_list_columns(config, heading ? write_name : NULL, stream);
        fputs(heading ? "\n" : "", stream);
        for (int64_t i = 0; i < rows * columns; i++)
            fprintf(stream, "%s%c", text_number(values[i], number), (i + 1) % columns ? ',' : '\n');
        if (fclose(stream) == 0)
            return text;
    }
    free(text);
    error_set(error, STATUS_FAILED, "out of memory for " HISTORY_NAME);
    return NULL;
}

static int64_t length_of(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 ? about.st_size : 0;
}

static void warn_of_loss(const Output *output, const char *path, int64_t length)
{
    const Path text = path_of(
        length == 0 ? "%s: was moved, deleted or emptied during the run; it begins again without "
                      "the earlier rows"
                    : "%s: was changed by another program during the run, and may lack rows",
        path);
    report(output->reporter, TONE_WARNING, "%s", text.text);
    Error ignored;
    (void)record_event(output_lease(output), &(Event){"warning", NULL, -1, -1, -1, text.text},
                       &ignored);
}

static Status append(Output *output, const double *values, int64_t rows, Error *error)
{
    const Path path = history_path(output->config);
    int fd;
    TRY(fenced_open(output_lease(output), path.text, &fd, error));
    const int64_t length = lseek(fd, 0, SEEK_END);
    if (output->history_bytes > 0 && length != output->history_bytes)
        warn_of_loss(output, path.text, length);
    AUTO_FREE char *text = format(output->config, length == 0, values, rows, error);
    if (!text) {
        close(fd);
        return STATUS_FAILED;
    }
    const Status status = file_append_to(fd, path.text, text, strlen(text), error);
    output->history_bytes = length + (status == STATUS_OK ? (int64_t)strlen(text) : 0);
    return status;
}

Status history_flush(Output *output, Error *error)
{
    static const char *const names[] = {HISTORY_NAME, INDEX_NAME};
    TRY(index_update(output, true, error));
    /* Appending nothing warns of a history that has been moved or changed, and begins it again. */
    if (length_of(history_path(output->config).text) != output->history_bytes)
        TRY(append(output, NULL, 0, error));
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const Path path = path_of("%s/%s", output->config->output.dir, names[i]);
        if (file_exists(path.text))
            TRY(file_sync(path.text, error));
    }
    return STATUS_OK;
}

Status output_history(Output *output, const double *values, int64_t rows, Error *error)
{
    TRY(append(output, values, rows, error));
    return index_update(output, false, error);
}

typedef struct Kept {
    bool same_columns;
    int64_t rows, bytes;
} Kept;

/* Version 0.1 wrote names that look like formulas without the apostrophe of csv_text. */
static bool same_heading(const char *found, const char *heading)
{
    for (; *heading; heading++)
        if (*found == *heading)
            found++;
        else if (*heading != '\'')
            return false;
    return !*found;
}

/* Keeps as many rows as `clock` counts, but none past its step, in case earlier rows are lost. */
static Status find_kept(const char *path, const char *heading, const Clock *clock, Kept *kept,
                        Error *error)
{
    AUTO_STREAM FILE *stream = fopen(path, "re");
    if (!stream)
        return file_exists(path) ? file_failure(path, "open", error) : STATUS_OK;
    AUTO_FREE char *line = NULL;
    size_t capacity = 0;
    kept->bytes = getline(&line, &capacity, stream);
    kept->same_columns = kept->bytes > 0 && same_heading(line, heading);
    while (kept->rows < clock->history_rows) {
        const ssize_t length = getline(&line, &capacity, stream);
        if (length <= 0 || line[length - 1] != '\n' || strlen(line) != (size_t)length ||
            strtoll(line, NULL, 10) > clock->step)
            break;
        kept->rows++;
        kept->bytes += length;
    }
    return ferror(stream) ? file_failure(path, "read", error) : STATUS_OK;
}

static Status shorten(Lease lease, const char *path, int64_t bytes, Error *error)
{
    int fd;
    TRY(fenced_open(lease, path, &fd, error));
    const Status status =
        ftruncate(fd, bytes) == 0 ? STATUS_OK : file_failure(path, "shorten", error);
    return close(fd) != 0 && status == STATUS_OK ? file_failure(path, "shorten", error) : status;
}

Status history_rewind(Output *output, const Clock *clock, Error *error)
{
    AUTO_FREE char *heading = format(output->config, true, NULL, 0, error);
    if (!heading)
        return STATUS_FAILED;
    const Path path = history_path(output->config);
    Kept kept = {0};
    TRY(find_kept(path.text, heading, clock, &kept, error));
    if (kept.rows < clock->history_rows)
        report(output->reporter, TONE_WARNING,
               "%s: has %" PRId64 " of the %" PRId64
               " rows so far; the run goes on without the rest",
               path.text, kept.rows, clock->history_rows);
    const Lease lease = output_lease(output);
    if (kept.rows > 0)
        TRY(shorten(lease, path.text, kept.bytes, error));
    output->history_bytes = kept.rows > 0 && kept.same_columns ? kept.bytes : 0;
    if (output->history_bytes > 0)
        return STATUS_OK;
    if (kept.rows > 0) {
        const Path old = series_path(lease.dir, SERIES_OLD_HISTORY, clock->step);
        TRY(fenced_copy(lease, path.text, old.text, error));
        report(output->reporter, TONE_WARNING,
               "%s: its columns have changed, so the rows so far are now in %s", path.text,
               old.text);
    }
    TRY(fenced_remove(lease, path.text, error));
    return append(output, NULL, 0, error);
}
