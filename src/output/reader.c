/* Reads one file into all shards. Shards with short rows read whole rows, and scatter them. */
#include "src/output/reader.h"

#include "io/base/file.h"
#include "src/output/band.h"

#include <fcntl.h>
#include <string.h>

typedef struct Reader {
    const Output *output;
    const StoredArray *array;
    Box whole, mine;
    Band band;
    int fd;
    Error failure; /* this shard's first; it still takes part in the exchanges */
    char *slab, *outgoing, *incoming;
} Reader;

static int64_t index_of(const Reader *r, Box box, int64_t first)
{
    const Box run = box_run(box, first, 1);
    return box_index(r->whole, run.lo[0], run.lo[1], run.lo[2]);
}

/* Fills the slab with `count` values of `box`, from its cell `first`. */
static void fetch(Reader *r, Box box, int64_t first, int64_t count)
{
    const StoredArray *array = r->array;
    for (int64_t done = 0; done < count && !r->failure.status;) {
        const int64_t some = min64(box_span(box, r->whole, first + done), count - done);
        file_read_at(r->fd, array->path, r->slab + done * array->size, some * array->size,
                     array->offset + index_of(r, box, first + done) * array->size, &r->failure);
        done += some;
    }
}

static void hand_over(const Reader *r, const char *values, int64_t first, int64_t count)
{
    if (!r->failure.status)
        r->array->take(r->array->context, values, first, count, index_of(r, r->mine, first));
}

static void read_directly(Reader *r)
{
    for (int64_t first = 0; first < box_count(r->mine) && !r->failure.status;) {
        const int64_t count =
            min64(box_span(r->mine, r->whole, first), PIECE_BYTES / r->array->size);
        fetch(r, r->mine, first, count);
        hand_over(r, r->slab, first, count);
        first += count;
    }
}

/* Reads this shard's slab, and sends each member its columns. */
static void send_columns(Reader *r, int64_t start)
{
    Team *team = r->output->team;
    const Band *band = &r->band;
    const int64_t size = r->array->size, width = box_length(r->whole, 0);
    int64_t rows;
    const int64_t first = band_slab(band, start, team->shard - band->first_shard, &rows);
    fetch(r, band->box, first * width, rows * width);
    for (int shard = band->first_shard; shard < band->first_shard + band->shards; shard++) {
        const Box box = layout_box(r->output->layout, shard);
        const int64_t bytes = box_length(box, 0) * size;
        char *columns = r->outgoing + rows * box.lo[0] * size;
        for (int64_t row = 0; row < rows; row++)
            memcpy(columns + row * bytes, r->slab + (row * width + box.lo[0]) * size,
                   (size_t)bytes);
        team_send(team, shard, TAG_OUTPUT, columns, (size_t)(rows * bytes));
    }
}

static Status scatter_round(Reader *r, int64_t start, Error *error)
{
    Team *team = r->output->team;
    const Band *band = &r->band;
    const int64_t width = box_length(r->mine, 0), bytes = width * r->array->size;
    int64_t end = start;
    for (int member = 0; member < band->shards; member++) {
        int64_t rows;
        band_slab(band, start, member, &rows);
        team_receive(team, band->first_shard + member, TAG_OUTPUT,
                     r->incoming + (end - start) * bytes, (size_t)(rows * bytes));
        end += rows;
    }
    send_columns(r, start);
    TRY(team_wait(team, error));
    for (int64_t row = start; row < end; row++)
        hand_over(r, r->incoming + (row - start) * bytes, row * width, width);
    return STATUS_OK;
}

static Status reserve(Reader *r, bool scatters, Error *error)
{
    Team *team = r->output->team;
    const int64_t column = r->band.slab_rows * r->array->size;
    const int64_t slab = scatters ? column * box_length(r->whole, 0)
                                  : min64(PIECE_BYTES, box_count(r->mine) * r->array->size);
    const int64_t outgoing = scatters ? slab : 0;
    const int64_t incoming = r->band.shards * column * box_length(r->mine, 0);
    const uintptr_t alignment = alignof(PinnCell32);
    char *scratch = team_scratch(team, (size_t)(slab + outgoing + incoming) + alignment, error);
    const Status reserved = scratch ? STATUS_OK : error->status;
    TRY(team_agree(team, reserved, error));
    r->slab = scratch + -(uintptr_t)scratch % alignment;
    r->outgoing = r->slab + slab;
    r->incoming = r->outgoing + outgoing;
    return reserved;
}

Status reader_array(const Output *output, const StoredArray *array, Error *error)
{
    AUTO_FD const int fd = open(array->path, O_RDONLY | O_CLOEXEC);
    TRY(team_agree(output->team, fd < 0 ? file_failure(array->path, "open", error) : STATUS_OK,
                   error));
    Reader r = {output, array, box_collapsed(grid_box(&output->config->setup.grid), array->dropped),
                box_collapsed(layout_box(output->layout, output->team->shard), array->dropped),
                .fd = fd};
    const bool scatters = band_plan(output, r.whole, r.mine, array->size, &r.band);
    TRY(reserve(&r, scatters, error));
    if (!scatters)
        read_directly(&r);
    for (int64_t start = 0; start < r.band.rows; start += r.band.shards * r.band.slab_rows)
        TRY(scatter_round(&r, start, error));
    if (r.failure.status != STATUS_OK)
        *error = r.failure;
    return team_agree(output->team, r.failure.status, error);
}
