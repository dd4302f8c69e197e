/* Writes fields.xdmf, the index of the snapshots for viewers. It can always be made again from the
 * snapshots, so a new leader needs nothing from the old one; the index that is there only saves
 * opening them. */
#include "src/output/index.h"

#include "io/store/xdmf.h"
#include "kernels/base/cpu.h"
#include "src/output/names.h"

#include <inttypes.h>
#include <stdlib.h>

/* An index of fewer snapshots is always current. A longer one gets this share of the time. */
enum { SHORT_INDEX = 100 };
static const double TIME_SHARE = 0.02;

typedef struct OldIndex {
    FILE *stream; /* may be NULL */
    char *line;
    size_t capacity;
    int64_t number; /* of the entry on `line` */
} OldIndex;

static const char *old_entry(OldIndex *old, int64_t number)
{
    while (old->stream && old->number < number) {
        const bool more = getline(&old->line, &old->capacity, old->stream) > 0;
        old->number = more ? xdmf_entry_number(old->line) : INT64_MAX;
    }
    return old->number == number ? old->line : NULL;
}

/* Snapshots of release 0.1 have no edges. A reader wants one kind of mesh for a whole series, so
 * after such a snapshot, `by_edges` stays false. */
static bool put_new_entry(FILE *stream, const char *path, int64_t number, bool *by_edges)
{
    Error unreadable;
    Seal seal;
    State state;
    hid_t file;
    if (seal_read(path, &seal, &unreadable) != STATUS_OK ||
        state_open(path, &file, &state, &unreadable) != STATUS_OK)
        return false;
    *by_edges &= H5Lexists(file, "edges", H5P_DEFAULT) > 0;
    h5_close(file);
    xdmf_entry(stream, number, series_path(NULL, SERIES_SNAPSHOT, number).text, &state, *by_edges);
    return true;
}

/* With `missing`, looks for the files of old entries too, and counts the snapshots left out. */
static Status replace(Output *output, int64_t *missing, Error *error)
{
    /* Only copying counts towards the next delay. Opening a snapshot costs the same whenever it is
     * done, and counting that would make each delay longer than the last. */
    double copying = -cpu_seconds();
    const char *dir = output->config->output.dir;
    IndexState *state = &output->index;
    Draft draft;
    TRY(fenced_draft(output_lease(output), path_of("%s/" INDEX_NAME, dir).text, &draft, error));
    OldIndex old = {.stream = fopen(draft.path.text, "re"), .number = -1};
    bool by_edges = true;
    xdmf_begin(draft.stream);
    for (int64_t number = 0; number < state->written; number++) {
        const char *entry = number < state->listed ? old_entry(&old, number) : NULL;
        const Path path = series_path(dir, SERIES_SNAPSHOT, number);
        if (entry && (!missing || file_exists(path.text))) {
            by_edges &= xdmf_entry_is_by_edges(entry);
            fputs(entry, draft.stream);
            continue;
        }
        copying += cpu_seconds();
        if (!put_new_entry(draft.stream, path.text, number, &by_edges) && missing)
            ++*missing;
        copying -= cpu_seconds();
    }
    xdmf_end(draft.stream);
    free(old.line);
    if (old.stream)
        fclose(old.stream);
    TRY(draft_publish(&draft, false, error));
    state->listed = state->written;
    copying += cpu_seconds();
    state->next_update = cpu_seconds() + copying / TIME_SHARE;
    return STATUS_OK;
}

Status index_rewind(Output *output, const Clock *clock, Error *error)
{
    const char *dir = output->config->output.dir;
    output->index = (IndexState){clock->snapshots, clock->snapshots};
    if (clock->snapshots == 0)
        return fenced_remove(output_lease(output), path_of("%s/" INDEX_NAME, dir).text, error);
    int64_t missing = 0;
    TRY(replace(output, &missing, error));
    if (missing > 0)
        report(output->reporter, TONE_WARNING,
               "%s: %" PRId64 " of the %" PRId64 " snapshots so far are missing or damaged; "
               "the run goes on without them",
               series_folder(dir, SERIES_SNAPSHOT).text, missing, clock->snapshots);
    return STATUS_OK;
}

void index_add(Output *output, int64_t number)
{
    output->index.listed = min64(output->index.listed, number);
    output->index.written = number + 1;
}

Status index_update(Output *output, bool now, Error *error)
{
    const IndexState *state = &output->index;
    if (state->listed == state->written)
        return STATUS_OK;
    if (!now && state->written > SHORT_INDEX && cpu_seconds() < state->next_update)
        return STATUS_OK;
    return replace(output, NULL, error);
}

void output_close(Output *output)
{
    Error ignored;
    index_update(output, true, &ignored);
    output->index = (IndexState){0};
}
