/* The first line of the input is "STAGES COLUMNS AXES", and the rest a CSV or .npy file. Besides
 * memory errors this checks two promises: a chain's spelling reads back as itself, and a CSV file
 * in which no sample changes keeps its bytes. */
#include "fuzz.h"
#include "io/base/format.h"
#include "io/base/text.h"
#include "src/tools/filter/file.h"
#include "src/tools/filter/text.h"

#include <string.h>

static void add_changes(void *context, const FilterSummary *summary)
{
    for (int stage = 0; stage < FILTER_MOST_STAGES; stage++)
        *(int64_t *)context += summary->count[stage].changed + summary->count[stage].rejected;
}

static void check_spelling(const FilterChain *chain)
{
    char once[FILTER_TEXT], twice[FILTER_TEXT];
    FilterChain again;
    Error error;
    REQUIRE(filter_parse(filter_to_text(chain, once), &again, &error) == STATUS_OK, error.message);
    REQUIRE(strcmp(filter_to_text(&again, twice), once) == 0, once);
}

static void check_copy(const char *path, const uint8_t *bytes, size_t count)
{
    FILE *file = fopen(path, "re");
    REQUIRE(file, path);
    for (size_t i = 0; i <= count; i++)
        REQUIRE(getc(file) == (i < count ? bytes[i] : EOF), "the copy differs");
    fclose(file);
}

static void try_file(FilterJob *job, const uint8_t *bytes, size_t count)
{
    Error error;
    Format format;
    job->in = fuzz_file(bytes, count, count);
    if (format_find(job->in, &format, &error) || format == FORMAT_HDF5)
        return;
    char out[sizeof fuzz_path + 4];
    snprintf(out, sizeof out, "%s-out", job->in);
    int64_t changes = 0;
    job->out = out;
    job->report = add_changes;
    job->context = &changes;
    const Status status = filter_file(job, &error);
    REQUIRE(status == STATUS_OK || status == STATUS_BAD_INPUT, error.message);
    /* UTF-16, which becomes UTF-8, has a zero in every digit. */
    if (status == STATUS_OK && format == FORMAT_CSV && changes == 0 && !memchr(bytes, 0, count))
        check_copy(out, bytes, count);
    REQUIRE((unlink(out) == 0) == (status == STATUS_OK), "only a success leaves an output");
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    const uint8_t *end = memchr(bytes, '\n', count);
    if (!end)
        return 0;
    Error error;
    const size_t first = (size_t)(end - bytes);
    char *line = text_format(&error, "%.*s", (int)first, (const char *)bytes), *rest = line;
    FilterJob job = {0};
    if (filter_parse(strsep(&rest, " "), &job.chain, &error) == STATUS_OK) {
        check_spelling(&job.chain);
        job.columns = strsep(&rest, " ");
        job.columns = job.columns && *job.columns ? job.columns : NULL;
        job.along = rest;
        try_file(&job, end + 1, count - first - 1);
    }
    free(line);
    return 0;
}
