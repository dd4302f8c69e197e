/* Keeps the spectra in spectra.rows, and turns them into spectra.h5. */
#include "src/output/spectra.h"

#include "io/base/text.h"
#include "io/store/netcdf.h"
#include "src/output/names.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REMEDY                                                                                     \
    "To begin new spectra here, move " SPECTRUM_ROWS_NAME " and " SPECTRA_NAME " out of the "      \
    "folder"

enum { HEADING_BYTES = 64 };

static const Spectra *spectra_of(const Output *output)
{
    return &output->config->output.spectra;
}

static int64_t row_bytes(const Output *output)
{
    return (1 + spectra_of(output)->shells) * (int64_t)sizeof(double);
}

/* ---- The rows ---- */

static void write_heading(const Spectra *spectra, char heading[HEADING_BYTES])
{
    uint64_t hash = 0;
    for (int i = 0; i < spectra->of.count; i++)
        hash += spectra->of.meaning[i];
    memset(heading, 0, HEADING_BYTES);
    snprintf(heading, HEADING_BYTES, "Curlew spectra of %016" PRIx64 " in %" PRId64 " shells\n",
             hash, spectra->shells);
}

static int64_t count_rows(const Output *output, int fd)
{
    return max64(0, lseek(fd, 0, SEEK_END) - HEADING_BYTES) / row_bytes(output);
}

static Status read_row(const Output *output, int fd, int64_t row, int64_t bytes, double *values,
                       Error *error)
{
    return file_read_at(fd, output_path(output, SPECTRUM_ROWS_NAME).text, values, bytes,
                        HEADING_BYTES + row * row_bytes(output), error);
}

Status spectra_adopt(const Output *output, const Clock *clock, Error *error)
{
    const Path rows = output_path(output, SPECTRUM_ROWS_NAME),
               whole = output_path(output, SPECTRA_NAME);
    if (spectra_of(output)->of.count == 0 || clock->spectra == 0)
        return STATUS_OK;
    if (!file_exists(rows.text) && file_exists(whole.text))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: cannot be continued without " SPECTRUM_ROWS_NAME ". " REMEDY, whole.text);
    if (!file_exists(rows.text))
        return STATUS_OK;
    AUTO_FD const int fd = open(rows.text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return file_failure(rows.text, "open", error);
    char wanted[HEADING_BYTES], found[HEADING_BYTES];
    write_heading(spectra_of(output), wanted);
    if (read(fd, found, sizeof found) != sizeof found || memcmp(found, wanted, sizeof found) != 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: output.spectra.of, or a constant that it uses, differs from that of the "
                    "spectra in %s. " REMEDY,
                    output->config->path, rows.text);
    return STATUS_OK;
}

/* Rows are told by their times, since earlier ones may have been moved away. */
static Status drop_later_rows(const Output *output, const char *path, const Clock *clock,
                              int64_t *rows, Error *error)
{
    AUTO_FD const int from = open(path, O_RDONLY | O_CLOEXEC);
    if (from < 0)
        return file_failure(path, "open", error);
    for (*rows = count_rows(output, from); *rows > 0; --*rows) {
        double time;
        TRY(read_row(output, from, *rows - 1, sizeof time, &time, error));
        if (time <= clock->spectrum_time && (time > 0 || *rows == 1)) /* a crash may leave zeros */
            break;
    }
    AUTO_FD int to = -1;
    TRY(fenced_open(output_lease(output), path, &to, error));
    return ftruncate(to, HEADING_BYTES + *rows * row_bytes(output)) == 0
               ? STATUS_OK
               : file_failure(path, "shorten", error);
}

static Status begin_rows(const Output *output, const char *path, Error *error)
{
    char heading[HEADING_BYTES];
    write_heading(spectra_of(output), heading);
    TRY(fenced_remove(output_lease(output), output_path(output, SPECTRA_NAME).text, error));
    Draft draft;
    TRY(fenced_draft(output_lease(output), path, &draft, error));
    fwrite(heading, 1, sizeof heading, draft.stream);
    return draft_publish(&draft, true, error);
}

Status spectra_rewind(const Output *output, const Clock *clock, Error *error)
{
    const Path path = output_path(output, SPECTRUM_ROWS_NAME);
    if (spectra_of(output)->of.count == 0)
        return STATUS_OK;
    int64_t rows = 0;
    TRY(clock->spectra > 0 && file_exists(path.text)
            ? drop_later_rows(output, path.text, clock, &rows, error)
            : begin_rows(output, path.text, error));
    if (rows < clock->spectra)
        report(output->reporter, TONE_WARNING,
               "%s: has %" PRId64 " of the %" PRId64
               " spectra so far; the run goes on without the rest",
               path.text, rows, clock->spectra);
    return STATUS_OK;
}

Status spectra_append(const Output *output, const double *row, Error *error)
{
    const Path path = output_path(output, SPECTRUM_ROWS_NAME);
    int fd;
    TRY(fenced_open(output_lease(output), path.text, &fd, error));
    if (lseek(fd, 0, SEEK_END) == HEADING_BYTES + count_rows(output, fd) * row_bytes(output))
        return file_append_to(fd, path.text, (const char *)row, (size_t)row_bytes(output), error);
    close(fd);
    return FAIL(error, STATUS_FAILED, "%s: was moved or changed during the run. " REMEDY,
                path.text);
}

Status spectra_flush(const Output *output, Error *error)
{
    return spectra_of(output)->of.count > 0
               ? file_sync(output_path(output, SPECTRUM_ROWS_NAME).text, error)
               : STATUS_OK;
}

/* ---- spectra.h5 ---- */

/* The arrays follow the header in this order. */
static Status lay_out(const Output *output, int64_t rows, Header *header, Error *error)
{
    static const Variable variables[] = {{"k", 1, {0}}, {"time", 1, {1}}, {"energy", 2, {1, 0}}};
    const hsize_t shape[] = {(hsize_t)rows, (hsize_t)spectra_of(output)->shells};
    header_begin_bare(header, 3);
    header_text(header, "/", "content", "Curlew spectra");
    header_text(header, "/", "model", output->config->model->name);
    netcdf_reserve(header, 3);
    header_array(header, "k", H5T_NATIVE_DOUBLE, 1, &shape[1]);
    header_array(header, "time", H5T_NATIVE_DOUBLE, 1, shape);
    header_array(header, "energy", H5T_NATIVE_DOUBLE, 2, shape);
    netcdf_name_dimensions(header, variables, 3);
    return header_end(header, error);
}

static Status write_file(const Output *output, int fd, const double *last, FILE *to, Error *error)
{
    const int64_t stored = count_rows(output, fd), shells = spectra_of(output)->shells;
    Header header;
    TRY(lay_out(output, stored + (last != NULL), &header, error));
    AUTO_FREE char *bytes = header.bytes;
    AUTO_FREE double *row = allocate((size_t)row_bytes(output), 1, error);
    if (!row)
        return STATUS_FAILED;
    fwrite(bytes, 1, (size_t)header.seal.header_bytes, to);
    for (int64_t shell = 0; shell < shells; shell++)
        row[shell] = (double)shell * spectra_of(output)->width;
    fwrite(row, sizeof *row, (size_t)shells, to);
    for (int part = 0; part < 2; part++) { /* the times, and then the energies */
        const int64_t count = part ? shells : 1;
        for (int64_t i = 0; i < stored + (last != NULL); i++) {
            if (i < stored)
                TRY(read_row(output, fd, i, (part + count) * (int64_t)sizeof *row, row, error));
            fwrite((i < stored ? row : last) + part, sizeof *row, (size_t)count, to);
        }
    }
    return STATUS_OK;
}

Status spectra_publish(const Output *output, const double *last, Error *error)
{
    const Path rows = output_path(output, SPECTRUM_ROWS_NAME);
    AUTO_FD const int fd = open(rows.text, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return file_failure(rows.text, "open", error);
    if (count_rows(output, fd) == 0 && !last)
        return STATUS_OK;
    Draft draft;
    TRY(fenced_draft(output_lease(output), output_path(output, SPECTRA_NAME).text, &draft, error));
    const Status status = write_file(output, fd, last, draft.stream, error);
    if (status == STATUS_OK)
        return draft_publish(&draft, true, error);
    draft_discard(&draft);
    return status;
}
