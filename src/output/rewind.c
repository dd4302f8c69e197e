/* Takes an output folder back to a given step, at the start of a run and after each recovery. */
#include "io/base/text.h"
#include "src/output/folder.h"
#include "src/output/history.h"
#include "src/output/index.h"
#include "src/output/names.h"
#include "src/output/spectra.h"
#include "src/output/traces.h"

#include <string.h>

static Status write_deck(const Output *output, const InputSums *inputs, Error *error)
{
    const Config *config = output->config;
    const Path path = path_of("%s/" DECK_NAME, config->output.dir);
    AUTO_FREE char *deck = input_sums_text(config, inputs, error);
    AUTO_FREE char *text = deck ? text_format(error, DECK_MARK "%s", deck) : NULL;
    if (!text)
        return STATUS_FAILED;
    AUTO_FREE char *old = folder_read_deck(config->output.dir);
    if (old && strcmp(old, text) == 0)
        return STATUS_OK;
    Draft draft;
    TRY(fenced_draft(output_lease(output), path.text, &draft, error));
    fputs(text, draft.stream);
    return draft_publish(&draft, true, error);
}

/* A file is removed before any file that it relies on, so a kill at any point here is safe. */
static Status rewind_folder(Output *output, const Clock *clock, const InputSums *inputs,
                            Error *error)
{
    const char *dir = output->config->output.dir;
    const Lease lease = output_lease(output);
    TRY(lease_renew(lease, error));
    TRY(file_make_folder(dir, error));
    TRY(fencing_clear(lease, error));
    TRY(traces_adopt(output, clock, error));
    TRY(spectra_adopt(output, clock, error));
    TRY(fenced_remove(lease, path_of("%s/" SUMMARY_NAME, dir).text, error));
    TRY(fenced_remove(lease, path_of("%s/" FINAL_NAME, dir).text, error));
    TRY(fenced_remove(lease, path_of("%s/" FINAL_NAME PARTIAL_SUFFIX, dir).text, error));
    TRY(fenced_remove_series(lease, SERIES_PARTIAL_CHECKPOINT, 0, error));
    TRY(fenced_remove_series(lease, SERIES_PARTIAL_SNAPSHOT, 0, error));
    TRY(fenced_remove_series(lease, SERIES_CHECKPOINT, clock->step + 1, error));
    TRY(index_rewind(output, clock, error));
    TRY(fenced_remove_series(lease, SERIES_SNAPSHOT, clock->snapshots, error));
    TRY(write_deck(output, inputs, error));
    if (clock->samples == 0)
        TRY(fenced_remove(lease, output_path(output, AVERAGES_NAME).text, error));
    TRY(spectra_rewind(output, clock, error));
    TRY(traces_rewind(output, clock, error));
    return history_rewind(output, clock, error);
}

Status output_rewind(Output *output, const Clock *clock, const InputSums *inputs, Error *error)
{
    Team *team = output->team;
    const Status status =
        team->shard == 0 ? rewind_folder(output, clock, inputs, error) : STATUS_OK;
    return team_agree(team, status, error);
}
