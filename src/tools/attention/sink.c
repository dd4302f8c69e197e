/* Creates the output file of `curlew attend`, and writes blocks of positions into it. */
#include "src/tools/attention/sink.h"

#include "io/store/header.h"
#include "src/output/folder.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

Sink sink_of(const char *out)
{
    return (Sink){.partial = path_of("%s" PARTIAL_SUFFIX, out), .file = -1};
}

static Status check_path(const char *in, const char *path, Error *error)
{
    struct stat output;
    if (stat(path, &output) != 0)
        return STATUS_OK;
    if (!S_ISREG(output.st_mode))
        return FAIL(error, STATUS_BAD_INPUT, "%s: exists and is not a regular file", path);
    if (file_is_same(in, path))
        return FAIL(error, STATUS_BAD_INPUT, "%s: the output would replace the input", path);
    return STATUS_OK;
}

Status sink_check(const char *in, const char *out, Error *error)
{
    TRY(check_path(in, out, error));
    TRY(folder_spare_result(out, error));
    return check_path(in, sink_of(out).partial.text, error);
}

static Status write_header(const char *path, const Header *header, Error *error)
{
    const int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (file < 0)
        return file_failure(path, "create", error);
    Status status = file_set_length(file, path, header->seal.bytes, error);
    if (status == STATUS_OK)
        status = file_write_at(file, path, header->bytes, header->seal.header_bytes, 0, error);
    return close(file) != 0 && status == STATUS_OK ? file_failure(path, "write", error) : status;
}

Status sink_create(Sink *sink, const Source *source, const char *how, Error *error)
{
    const hsize_t shape[] = {(hsize_t)source->batch, (hsize_t)source->query_heads,
                             (hsize_t)source->positions, (hsize_t)source->value_dim};
    if ((double)shape[0] * (double)shape[1] * (double)shape[2] * (double)shape[3] > 0x1p58)
        return FAIL(error, STATUS_BAD_INPUT, "the output would have more than 2^58 values");
    Header header;
    header_begin_bare(&header, 1);
    sink->offset = header_array(&header, "out", H5T_NATIVE_FLOAT, 4, shape);
    header_text(&header, "out", "attention", how);
    TRY(header_end(&header, error));
    const Status status = write_header(sink->partial.text, &header, error);
    free(header.bytes);
    return status;
}

Status sink_open(Sink *sink, Error *error)
{
    return file_open_shared(sink->partial.text, sink->partial.text, &sink->file, error);
}

Status sink_write(Sink *sink, const Source *source, int64_t entry, const CurlewWaveBlock *block,
                  Error *error)
{
    const CurlewTensor *out = &block->out;
    const int64_t row_bytes = source->value_dim * (int64_t)sizeof(float);
    for (int64_t head = 0; head < source->query_heads; head++) {
        const int64_t row = (entry * source->query_heads + head) * source->positions + block->first;
        TRY(file_write_at(sink->file, sink->partial.text, out->data + head * out->stride[1],
                          out->shape[2] * row_bytes, sink->offset + row * row_bytes, error));
    }
    return STATUS_OK;
}

Status sink_close(Sink *sink, Status so_far, Error *error)
{
    if (sink->file < 0)
        return so_far;
    if (so_far == STATUS_OK && fsync(sink->file) != 0)
        so_far = file_failure(sink->partial.text, "write", error);
    if (close(sink->file) != 0 && so_far == STATUS_OK)
        so_far = file_failure(sink->partial.text, "write", error);
    sink->file = -1;
    return so_far;
}
