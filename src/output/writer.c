#include "src/output/writer.h"

#include "kernels/base/cpu.h"
#include "src/output/lease.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Shards whose rows are shorter than this pass them to one another, to write whole rows. */
enum { NARROW_BYTES = 256 << 10 };

Box box_thinned(Box box, int stride)
{
    for (int axis = 0; axis < 3; axis++) {
        box.lo[axis] = (box.lo[axis] + stride - 1) / stride;
        box.hi[axis] = (box.hi[axis] + stride - 1) / stride;
    }
    return box;
}

int64_t box_span(Box box, Box whole, int64_t first)
{
    int64_t span = box_length(box, 0);
    for (int axis = 0; axis < 2 && box_length(box, axis) == box_length(whole, axis); axis++)
        span *= box_length(box, axis + 1);
    return span - first % max64(1, span);
}

static bool leads(const Writer *writer)
{
    return writer->output->team->shard == 0;
}

static Status renew_lease(Writer *writer, Error *error)
{
    writer->renewed = cpu_seconds();
    return lease_renew(writer->output->config->output.dir, writer->output->token, error);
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

Status writer_begin(Writer *writer, Status laid_out, Error *error)
{
    Team *team = writer->output->team;
    writer->partial = fenced_draft_path(output_lease(writer->output), writer->path.text);
    writer->fd = -1;
    const Status created =
        leads(writer) && laid_out == STATUS_OK ? create(writer, error) : laid_out;
    TRY(team_agree(team, created, error));
    TRY(team_broadcast(team, &writer->header.seal, sizeof writer->header.seal, error));
    if (!leads(writer))
        file_open_shared(writer->partial.text, writer->path.text, &writer->fd, &writer->failure);
    return STATUS_OK;
}

static void store(Writer *writer, const void *data, int64_t bytes, int64_t offset)
{
    if (writer->failure.status != STATUS_OK)
        return;
    file_write_at(writer->fd, writer->path.text, data, bytes, offset, &writer->failure);
    /* Sets the disk to work now, beside the summing, instead of at the flush. */
    if (bytes >= NARROW_BYTES)
        sync_file_range(writer->fd, offset, bytes, SYNC_FILE_RANGE_WRITE);
    /* Nothing else shows other hosts that the job is alive during a long write. */
    if (leads(writer) && !writer->failure.status && cpu_seconds() > writer->renewed + 1)
        renew_lease(writer, &writer->failure);
}

static void sum(Writer *writer, const void *data, int64_t bytes, int64_t offset)
{
    Seal *seal = &writer->header.seal;
    seal_add(seal->kind, &seal->body, data, offset - seal->header_bytes, bytes);
}

void writer_put(Writer *writer, const void *data, int64_t bytes, int64_t offset)
{
    store(writer, data, bytes, offset);
    sum(writer, data, bytes, offset);
}

static void call_fault_hook(Writer *writer)
{
    const Output *output = writer->output;
    if (!writer->hook_called && output->fault_hook)
        output->fault_hook(output->context, writer->phase);
    writer->hook_called = true;
}

/* An array on its way to the file, as one shard sees it. */
typedef struct Passage {
    Writer *writer;
    const Array *array;
    Box whole, mine;
    /* For gathering. A band is the shards that share rows, which is those along x. */
    Box band;
    int first_shard, shards;
    int64_t rows, slab_rows;
    char *outgoing, *incoming, *slab;
} Passage;

static int64_t offset_of(const Passage *p, Box box, int64_t first)
{
    const Box run = box_run(box, first, 1);
    return p->array->offset + p->array->size * box_index(p->whole, run.lo[0], run.lo[1], run.lo[2]);
}

/* Values `first` to `first + count` of this shard, where they lie or else in `buffer`. */
static const char *fetch(const Passage *p, int64_t first, int64_t count, char *buffer)
{
    const Array *array = p->array;
    if (array->dense)
        return (const char *)array->dense + first * array->size;
    for (int64_t done = 0; done < count;) {
        const Box run = box_run(p->mine, first + done, count - done);
        array->read(array->context, run, buffer + done * array->size);
        done += box_count(run);
    }
    return buffer;
}

static void write_directly(const Passage *p)
{
    const int64_t size = p->array->size;
    for (int64_t first = 0; first < box_count(p->mine) && !p->writer->failure.status;) {
        const int64_t count = min64(box_span(p->mine, p->whole, first), PIECE_BYTES / size);
        writer_put(p->writer, fetch(p, first, count, p->outgoing), count * size,
                   offset_of(p, p->mine, first));
        call_fault_hook(p->writer);
        first += count;
    }
}

static Box member_box(const Passage *p, int member)
{
    return box_thinned(layout_box(p->writer->output->layout, p->first_shard + member),
                       p->array->stride);
}

/* In the round that starts at row `start`, each member of the band writes the next few rows. */
static int64_t slab_of(const Passage *p, int64_t start, int member, int64_t *rows)
{
    const int64_t first = min64(start + member * p->slab_rows, p->rows);
    *rows = min64(p->slab_rows, p->rows - first);
    return first;
}

/* The sums are taken before the values travel, so that they cover the journey. */
static void send_rows(const Passage *p, int64_t start)
{
    const int64_t width = box_length(p->mine, 0), bytes = width * p->array->size;
    for (int member = 0; member < p->shards && width > 0; member++) {
        int64_t rows;
        const int64_t first = slab_of(p, start, member, &rows);
        char *buffer = p->outgoing + (first - start) * bytes;
        const char *values = fetch(p, first * width, rows * width, buffer);
        if (values != buffer)
            memcpy(buffer, values, (size_t)(rows * bytes));
        for (int64_t row = 0; row < rows; row++)
            sum(p->writer, buffer + row * bytes, bytes,
                offset_of(p, p->mine, (first + row) * width));
        team_send(p->writer->output->team, p->first_shard + member, TAG_OUTPUT, buffer,
                  (size_t)(rows * bytes));
    }
}

static Status gather_round(const Passage *p, int64_t start, Error *error)
{
    Team *team = p->writer->output->team;
    const int64_t size = p->array->size, width = box_length(p->whole, 0);
    int64_t rows;
    const int64_t first = slab_of(p, start, team->shard - p->first_shard, &rows);
    for (int member = 0; member < p->shards; member++) {
        const Box box = member_box(p, member);
        team_receive(team, p->first_shard + member, TAG_OUTPUT,
                     p->incoming + rows * box.lo[0] * size,
                     (size_t)(rows * box_length(box, 0) * size));
    }
    send_rows(p, start);
    TRY(team_wait(team, error));
    for (int member = 0; member < p->shards; member++) {
        const Box box = member_box(p, member);
        const int64_t bytes = box_length(box, 0) * size;
        for (int64_t row = 0; row < rows; row++)
            memcpy(p->slab + (row * width + box.lo[0]) * size,
                   p->incoming + rows * box.lo[0] * size + row * bytes, (size_t)bytes);
    }
    for (int64_t done = 0; done < rows * width;) {
        const int64_t at = first * width + done;
        const int64_t count = min64(box_span(p->band, p->whole, at), rows * width - done);
        store(p->writer, p->slab + done * size, count * size, offset_of(p, p->band, at));
        done += count;
    }
    call_fault_hook(p->writer);
    return STATUS_OK;
}

/* Whether to gather; every shard decides alike. */
static bool plan_gathering(Passage *p)
{
    const Output *output = p->writer->output;
    const int64_t row_bytes = p->whole.hi[0] * p->array->size;
    p->shards = output->layout->parts[0];
    if (p->shards == 1 || row_bytes / p->shards >= NARROW_BYTES || output->layout->dims == 1)
        return false;
    p->first_shard = output->team->shard - output->team->shard % p->shards;
    p->band = p->mine;
    p->band.lo[0] = 0;
    p->band.hi[0] = p->whole.hi[0];
    p->rows = box_length(p->band, 1) * box_length(p->band, 2);
    p->slab_rows = max64(1, min64(PIECE_BYTES / row_bytes, (p->rows + p->shards - 1) / p->shards));
    return true;
}

static Status reserve(Passage *p, bool gathers, Error *error)
{
    Team *team = p->writer->output->team;
    const int64_t size = p->array->size;
    const int64_t slab = gathers ? p->slab_rows * box_length(p->whole, 0) * size : 0;
    int64_t outgoing = p->array->dense ? 0 : min64(PIECE_BYTES, box_count(p->mine) * size);
    if (gathers)
        outgoing = p->shards * p->slab_rows * box_length(p->mine, 0) * size;
    const uintptr_t alignment = alignof(PinnCell32);
    char *scratch = team_scratch(team, (size_t)(outgoing + 2 * slab) + alignment, error);
    const Status reserved = scratch ? STATUS_OK : error->status;
    TRY(team_agree(team, reserved, error));
    p->outgoing = scratch + -(uintptr_t)scratch % alignment;
    p->incoming = p->outgoing + outgoing;
    p->slab = p->incoming + slab;
    return reserved;
}

Status writer_array(Writer *writer, const Array *array, Error *error)
{
    const Output *output = writer->output;
    Passage p = {writer, array, box_thinned(grid_box(&output->config->setup.grid), array->stride),
                 box_thinned(layout_box(output->layout, output->team->shard), array->stride)};
    const bool gathers = plan_gathering(&p);
    TRY(reserve(&p, gathers, error));
    if (!gathers)
        write_directly(&p);
    for (int64_t start = 0; gathers && start < p.rows; start += p.shards * p.slab_rows)
        TRY(gather_round(&p, start, error));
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
    if (!leads(writer) && writer->failure.status == STATUS_OK)
        flush_and_close(writer, &writer->failure);
    if (writer->failure.status != STATUS_OK)
        *error = writer->failure;
    TRY(team_agree(team, writer->failure.status, error));
    return writer_add_sums(team, &writer->header.seal.body, error);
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

Status writer_end(Writer *writer, Status status, Error *error)
{
    Team *team = writer->output->team;
    if (leads(writer) && status == STATUS_OK)
        status = publish(writer, error);
    if (writer->fd >= 0)
        close(writer->fd);
    /* After an interruption the name may be the next leader's already; output_rewind clears up. */
    if (leads(writer) && status != STATUS_OK && status != STATUS_INTERRUPTED)
        unlink(writer->partial.text);
    free(writer->header.bytes);
    return team_agree(team, status, error);
}
