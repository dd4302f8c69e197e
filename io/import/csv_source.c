/* Reads a file or pipe block by block into a buffer of decoded text. */
#include "io/import/csv_source.h"

#include "io/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Does not wait for a full block, so that rows from a pipe are handled as they arrive. */
static Status read_block(CsvSource *source, Error *error)
{
    ssize_t got;
    do
        got = read(source->file, source->undecoded + source->pending, CSV_BLOCK - source->pending);
    while (got < 0 && errno == EINTR);
    if (got < 0)
        return FAIL(error, STATUS_BAD_INPUT, "cannot read it: %s", strerror(errno));
    source->pending += (size_t)got;
    source->ended = got == 0;
    return STATUS_OK;
}

static void consume(CsvSource *source, size_t count)
{
    source->pending -= count;
    source->offset += (int64_t)count;
    memmove(source->undecoded, source->undecoded + count, source->pending);
}

static Status decode(CsvSource *source, Error *error)
{
    memmove(source->text, source->text + source->start, source->end - source->start);
    source->end -= source->start;
    source->start = 0;
    const size_t old = source->end, needed = old + 3 * (size_t)CSV_BLOCK + 1;
    if (needed > source->capacity) {
        char *wider = realloc(source->text, 2 * needed);
        if (!wider)
            return FAIL(error, STATUS_FAILED, "out of memory");
        source->text = wider;
        source->capacity = 2 * needed;
    }
    const char *in = source->undecoded;
    char *out = source->text + old;
    TRY(encoding_decode(source->encoding, &in, &(size_t){source->pending}, &out, error));
    consume(source, (size_t)(in - source->undecoded));
    source->end = (size_t)(out - source->text);
    source->text[source->end] = '\0';
    if (strlen(source->text + old) != source->end - old)
        return FAIL(error, STATUS_BAD_INPUT,
                    "expected text in UTF-8 or UTF-16, found zero bytes; if it is a workbook or "
                    "an archive, save it as CSV");
    if (source->ended && source->pending)
        return FAIL(error, STATUS_BAD_INPUT, "truncated in the middle of a UTF-16 character");
    return STATUS_OK;
}

/* Replaces a pipe with an unlinked temporary file that holds all its bytes. */
static Status spool(CsvSource *source, Error *error)
{
    const char *folder = getenv("TMPDIR");
    Path path = path_of("%s/curlew-XXXXXX", folder && *folder ? folder : "/tmp");
    AUTO_FD int copy = mkostemp(path.text, O_CLOEXEC);
    if (copy < 0)
        return file_failure(path.text, "create a copy of the pipe; set TMPDIR", error);
    unlink(path.text);
    for (int64_t done = 0; !source->ended; source->pending = 0) {
        TRY(read_block(source, error));
        TRY(file_write_at(copy, path.text, source->undecoded, (int64_t)source->pending, done,
                          error));
        done += (int64_t)source->pending;
    }
    source->ended = false;
    return dup3(copy, source->file, O_CLOEXEC) < 0 ? file_failure(path.text, "open", error)
                                                   : STATUS_OK;
}

Status csv_source_open(CsvSource *source, const char *path, bool rereadable, Error *error)
{
    *source = (CsvSource){0};
    source->file = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                          : open(path, O_RDONLY | O_CLOEXEC);
    if (source->file < 0)
        return FAIL(error, STATUS_BAD_INPUT, "cannot open it: %s", strerror(errno));
    source->capacity = 1;
    source->text = allocate(source->capacity, 1, error);
    if (!source->text)
        return error->status;
    if (rereadable && lseek(source->file, 0, SEEK_CUR) != 0)
        TRY(spool(source, error));
    source->regular = lseek(source->file, 0, SEEK_CUR) >= 0;
    while (source->pending < 3 && !source->ended)
        TRY(read_block(source, error));
    size_t bom;
    source->encoding = encoding_of(source->undecoded, source->pending, &bom);
    source->has_bom = bom > 0;
    consume(source, bom);
    return decode(source, error);
}

void csv_source_close(CsvSource *source)
{
    if (source->capacity)
        close(source->file);
    free(source->text);
}

Status csv_source_more(CsvSource *source, Error *error)
{
    TRY(read_block(source, error));
    return decode(source, error);
}

void csv_source_drop_open_line(CsvSource *source)
{
    while (source->end > source->start && !strchr("\n\r", source->text[source->end - 1]))
        source->text[--source->end] = '\0';
}

bool csv_source_is_idle(const CsvSource *source)
{
    enum { WAIT_MS = 20 };
    if (source->ended || source->regular || strpbrk(source->text + source->start, "\n\r"))
        return false;
    return poll(&(struct pollfd){source->file, POLLIN}, 1, WAIT_MS) == 0;
}

int64_t csv_source_tell(const CsvSource *source)
{
    const size_t unread = encoding_stored_length(source->encoding, source->text + source->start,
                                                 source->end - source->start);
    return source->offset - (int64_t)unread;
}

Status csv_source_seek(CsvSource *source, int64_t offset, Error *error)
{
    if (lseek(source->file, offset, SEEK_SET) < 0)
        return FAIL(error, STATUS_BAD_INPUT, "cannot read it twice (%s); save it to a file first",
                    strerror(errno));
    source->offset = offset;
    source->start = source->end = source->pending = 0;
    source->text[0] = '\0';
    source->ended = false;
    return STATUS_OK;
}
