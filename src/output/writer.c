/* Writes one file from all shards. Shards with short rows first gather them into whole rows. */
#include "src/output/writer.h"

#include "kernels/base/cpu.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

Box box_thinned(Box box, int stride)
{
    for (int axis = 0; axis < 3; axis++) {
        box.lo[axis] = (box.lo[axis] + stride - 1) / stride;
        box.hi[axis] = (box.hi[axis] + stride - 1) / stride;
    }
    return box;
}

static bool is_leader(const Writer *writer)
{
    return writer->output->team->shard == 0;
}

static Status renew_lease(Writer *writer, Error *error)
{
    writer->renewed = cpu_seconds();
    return lease_renew(output_lease(writer->output), error);
}

/* A new inode, so that a rank left over from an earlier attempt cannot write into this one. */
static Status create(Writer *writer, Error *error)
{
    TRY(file_make_folder(file_folder(writer->path.text).text, error));
    TRY(file_remove(writer->partial.text, error));
    writer->fd = open(writer->partial.text, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (writer->fd < 0)
        return file_failure(writer->path.text, "create", error);
    TRY(renew_lease(writer, error));
    return file_set_length(writer->fd, writer->path.text, writer->header.seal.bytes, error);
}

Writer writer_of(Output *output, DrillPhase phase, const char *path)
{
    return (Writer){output, phase, path_of("%s", path),
                    .partial = fenced_draft_path(output_lease(output), path), .fd = -1};
}

Status writer_begin(Writer *writer, Status laid_out, Error *error)
{
    Team *team = writer->output->team;
    const Status created =
        is_leader(writer) && laid_out == STATUS_OK ? create(writer, error) : laid_out;
    TRY(team_agree(team, created, error));
    TRY(team_broadcast(team, &writer->header.seal, sizeof writer->header.seal, error));
    if (!is_leader(writer))
        file_open_shared(writer->partial.text, writer->path.text, &writer->fd, &writer->failure);
    return STATUS_OK;
}

static void store(Writer *writer, const void *data, int64_t bytes, int64_t offset)
{
    if (writer->failure.status != STATUS_OK)
        return;
    file_write_at(writer->fd, writer->path.text, data, bytes, offset, &writer->failure);
    /* Starts the disk write now, so that it overlaps the checksum instead of delaying the flush. */
    if (bytes >= NARROW_BYTES)
        sync_file_range(writer->fd, offset, bytes, SYNC_FILE_RANGE_WRITE);
    /* Nothing else shows other hosts that the job is alive during a long write. */
    if (is_leader(writer) && !writer->failure.status && cpu_seconds() > writer->renewed + 1)
        renew_lease(writer, &writer->failure);
}

void writer_put(Writer *writer, const void *data, int64_t bytes, int64_t offset)
{
    store(writer, data, bytes, offset);
    seal_add(&writer->header.seal, data, offset, bytes);
}

static void call_fault_hook(Writer *writer)
{
    const Output *output = writer->output;
    if (!writer->hook_called && output->fault_hook)
        output->fault_hook(output->context, writer->phase);
    writer->hook_called = true;
}

/* An array on its way to the file, as one shard sees it. */
typedef struct Transfer {
    Writer *writer;
    const Array *array;
    Box whole, mine;
    Band band; /* for gathering */
    char *outgoing, *incoming, *slab;
} Transfer;

static int64_t offset_of(const Transfer *t, Box box, int64_t first)
{
    const Box run = box_run(box, first, 1);
    return t->array->offset + t->array->size * box_index(t->whole, run.lo[0], run.lo[1], run.lo[2]);
}

/* Values `first` to `first + count` of this shard, where they lie or else in `buffer`. */
static const char *fetch(const Transfer *t, int64_t first, int64_t count, char *buffer)
{
    const Array *array = t->array;
    if (array->dense)
        return (const char *)array->dense + first * array->size;
    for (int64_t done = 0; done < count;) {
        const Box run = box_run(t->mine, first + done, count - done);
        array->read(array->context, run, buffer + done * array->size);
        done += box_count(run);
    }
    return buffer;
}

static void write_directly(const Transfer *t)
{
    const int64_t size = t->array->size;
    for (int64_t first = 0; first < box_count(t->mine) && !t->writer->failure.status;) {
        const int64_t count = min64(box_span(t->mine, t->whole, first), PIECE_BYTES / size);
        writer_put(t->writer, fetch(t, first, count, t->outgoing), count * size,
                   offset_of(t, t->mine, first));
        call_fault_hook(t->writer);
        first += count;
    }
}

static Box part_of(const Array *array, Box box)
{
    return box_collapsed(box_thinned(box, array->stride), array->dropped);
}

static Box member_box(const Transfer *t, int member)
{
    return part_of(t->array, layout_box(t->writer->output->layout, t->band.first_shard + member));
}

/* The checksums are taken before the values are sent, so that they cover the transfer too. */
static void send_rows(const Transfer *t, int64_t start)
{
    const int64_t width = box_length(t->mine, 0), bytes = width * t->array->size;
    for (int member = 0; member < t->band.shards && width > 0; member++) {
        int64_t rows;
        const int64_t first = band_slab(&t->band, start, member, &rows);
        char *buffer = t->outgoing + (first - start) * bytes;
        const char *values = fetch(t, first * width, rows * width, buffer);
        if (values != buffer)
            memcpy(buffer, values, (size_t)(rows * bytes));
        for (int64_t row = 0; row < rows; row++)
            seal_add(&t->writer->header.seal, buffer + row * bytes,
                     offset_of(t, t->mine, (first + row) * width), bytes);
        team_send(t->writer->output->team, t->band.first_shard + member, TAG_OUTPUT, buffer,
                  (size_t)(rows * bytes));
    }
}

static Status gather_round(const Transfer *t, int64_t start, Error *error)
{
    Team *team = t->writer->output->team;
    const int64_t size = t->array->size, width = box_length(t->whole, 0);
    int64_t rows;
    const int64_t first = band_slab(&t->band, start, team->shard - t->band.first_shard, &rows);
    for (int member = 0; member < t->band.shards; member++) {
        const Box box = member_box(t, member);
        team_receive(team, t->band.first_shard + member, TAG_OUTPUT,
                     t->incoming + rows * box.lo[0] * size,
                     (size_t)(rows * box_length(box, 0) * size));
    }
    send_rows(t, start);
    TRY(team_wait(team, error));
    for (int member = 0; member < t->band.shards; member++) {
        const Box box = member_box(t, member);
        const int64_t bytes = box_length(box, 0) * size;
        for (int64_t row = 0; row < rows; row++)
            memcpy(t->slab + (row * width + box.lo[0]) * size,
                   t->incoming + rows * box.lo[0] * size + row * bytes, (size_t)bytes);
    }
    for (int64_t done = 0; done < rows * width;) {
        const int64_t at = first * width + done;
        const int64_t count = min64(box_span(t->band.box, t->whole, at), rows * width - done);
        store(t->writer, t->slab + done * size, count * size, offset_of(t, t->band.box, at));
        done += count;
    }
    call_fault_hook(t->writer);
    return STATUS_OK;
}

static Status reserve(Transfer *t, bool gathers, Error *error)
{
    Team *team = t->writer->output->team;
    const int64_t size = t->array->size;
    const int64_t slab = gathers ? t->band.slab_rows * box_length(t->whole, 0) * size : 0;
    int64_t outgoing = t->array->dense ? 0 : min64(PIECE_BYTES, box_count(t->mine) * size);
    if (gathers)
        outgoing = t->band.shards * t->band.slab_rows * box_length(t->mine, 0) * size;
    const uintptr_t alignment = alignof(PinnCell32);
    char *scratch = team_scratch(team, (size_t)(outgoing + 2 * slab) + alignment, error);
    const Status reserved = scratch ? STATUS_OK : error->status;
    TRY(team_agree(team, reserved, error));
    t->outgoing = scratch + -(uintptr_t)scratch % alignment;
    t->incoming = t->outgoing + outgoing;
    t->slab = t->incoming + slab;
    return reserved;
}

Status writer_array(Writer *writer, const Array *array, Error *error)
{
    const Output *output = writer->output;
    Transfer t = {writer, array, part_of(array, grid_box(&output->config->setup.grid)),
                  part_of(array, layout_box(output->layout, output->team->shard))};
    const bool gathers = band_plan(output, t.whole, t.mine, array->size, &t.band);
    TRY(reserve(&t, gathers, error));
    if (!gathers)
        write_directly(&t);
    for (int64_t start = 0; gathers && start < t.band.rows;
         start += t.band.shards * t.band.slab_rows)
        TRY(gather_round(&t, start, error));
    call_fault_hook(writer);
    return STATUS_OK;
}

static void add_sums(void *into, const void *from, size_t bytes)
{
    Digest part;
    memcpy(&part, from, bytes);
    digest_merge(into, part);
}

Status writer_add_sums(Team *team, Digest *sum, Error *error)
{
    return team_reduce(team, sum, sizeof *sum, add_sums, error);
}

/* Network file systems may report a full disk only here. */
static Status flush_and_close(Writer *writer, Error *error)
{
    Status status = STATUS_OK;
    if (fdatasync(writer->fd) != 0)
        status = file_failure(writer->path.text, "flush", error);
    if (close(writer->fd) != 0 && status == STATUS_OK)
        status = file_failure(writer->path.text, "write", error);
    writer->fd = -1;
    return status;
}

/* The leader's own values are flushed with the header. */
Status writer_flush(Writer *writer, Error *error)
{
    Team *team = writer->output->team;
    if (!is_leader(writer) && writer->failure.status == STATUS_OK)
        flush_and_close(writer, &writer->failure);
    if (writer->failure.status != STATUS_OK)
        *error = writer->failure;
    TRY(team_agree(team, writer->failure.status, error));
    Seal *seal = &writer->header.seal;
    if (seal->sums_bytes > 0)
        TRY(writer_add_sums(team, &seal->sums, error));
    return writer_add_sums(team, &seal->body, error);
}

static Status publish(Writer *writer, Error *error)
{
    const Header *header = &writer->header;
    seal_apply(&header->seal, header->bytes);
    TRY(file_write_at(writer->fd, writer->path.text, header->bytes, header->seal.header_bytes, 0,
                      error));
    TRY(flush_and_close(writer, error));
    TRY(renew_lease(writer, error));
    TRY(file_rename(writer->partial.text, writer->path.text, error));
    return file_sync(file_folder(writer->path.text).text, error);
}

void writer_abandon(Writer *writer)
{
    if (writer->fd >= 0)
        close(writer->fd);
    free(writer->header.bytes);
}

Status writer_end(Writer *writer, Status status, Error *error)
{
    Team *team = writer->output->team;
    if (is_leader(writer) && status == STATUS_OK)
        status = publish(writer, error);
    writer_abandon(writer);
    /* After an interruption the name may be the next leader's already; output_rewind clears up. */
    if (is_leader(writer) && status != STATUS_OK && status != STATUS_INTERRUPTED)
        unlink(writer->partial.text);
    return team_agree(team, status, error);
}
