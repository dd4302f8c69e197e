/* Saves and loads calibration.state: a header with checksums, the optimiser's state as raw
 * bytes, and the resolved deck at the starting values with the checksums of its input files. */
#include "src/tools/calibrate/state.h"

#include "io/base/file.h"

#include <string.h>

/* Raise it when a FitState, or the meaning of one, changes. */
enum { FORMAT = 2 };

/* Format 1 ends before the scales, which then are 0. */
static size_t state_bytes(int format)
{
    return format == 1 ? offsetof(FitState, scale) : sizeof(FitState);
}

typedef struct Head {
    uint64_t checksum; /* of the rest of the file */
    uint64_t unknowns, observations;
} Head;

static Head head_of(const Problem *problem)
{
    Head head = {0};
    for (const Unknown *u = problem->unknown; u < problem->unknown + problem->unknowns; u++) {
        const double numbers[] = {u->start, u->min, u->max};
        head.unknowns = checksum_bytes(numbers, sizeof numbers,
                                       checksum_text(u->key, checksum_text(u->as, head.unknowns)));
    }
    for (int64_t i = 0; i < problem->observations.count; i++) {
        Observation one = problem->observations.at[i];
        one.line = 0;
        head.observations = checksum_bytes(&one, sizeof one, head.observations);
    }
    return head;
}

static uint64_t checksum_of(int format, Head head, const FitState *state, const char *deck)
{
    head.checksum = (uint64_t)format;
    return checksum_text(
        deck, checksum_bytes(state, state_bytes(format), checksum_bytes(&head, sizeof head, 0)));
}

Status fit_state_save(Lease lease, const char *path, const Problem *problem, const FitState *state,
                      const InputSums *inputs, Error *error)
{
    AUTO_FREE char *deck = input_sums_text(problem->start, inputs, error);
    Draft draft;
    TRY(deck ? fenced_draft(lease, path, &draft, error) : STATUS_FAILED);
    Head head = head_of(problem);
    head.checksum = checksum_of(FORMAT, head, state, deck);
    fwrite(&head, sizeof head, 1, draft.stream);
    fwrite(state, sizeof *state, 1, draft.stream);
    fputs(deck, draft.stream);
    return draft_publish(&draft, true, error);
}

static bool read_as(int format, FILE *stream, Head *head, FitState *state, char *deck)
{
    memset(state, 0, sizeof *state);
    if (fseek(stream, 0, SEEK_SET) != 0 || fread(head, sizeof *head, 1, stream) != 1 ||
        fread(state, state_bytes(format), 1, stream) != 1)
        return false;
    deck[fread(deck, 1, DECK_MAX_BYTES, stream)] = '\0';
    return head->checksum == checksum_of(format, *head, state, deck);
}

Status fit_state_load(const char *path, const Problem *problem, FitState *state, InputSums *inputs,
                      Error *error)
{
    AUTO_STREAM FILE *stream = fopen(path, "re");
    if (!stream)
        return file_failure(path, "open", error);
    AUTO_FREE char *deck = allocate(DECK_MAX_BYTES + 1, 1, error);
    if (!deck)
        return STATUS_FAILED;
    Head head;
    if (!read_as(FORMAT, stream, &head, state, deck) && !read_as(1, stream, &head, state, deck))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: is damaged, or from another version; --force starts afresh", path);
    *inputs = input_sums_parse(problem->start, deck);
    const Head now = head_of(problem);
    if (head.unknowns != now.unknowns || head.observations != now.observations)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: calibrate.%s have changed since %s was written; --force starts afresh",
                    problem->config->path,
                    head.unknowns != now.unknowns ? "parameters" : "observations", path);
    return config_check_resume(problem->start, deck, error);
}
