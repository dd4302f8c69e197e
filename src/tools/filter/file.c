/* Chooses the filter for the input's format, and opens the output file or stream. */
#include "src/tools/filter/file.h"

#include "io/base/file.h"
#include "io/base/format.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const format_names[] = {
    [FORMAT_CSV] = "CSV", [FORMAT_NPY] = ".npy", [FORMAT_HDF5] = "HDF5"};

static bool is_stream(const char *path)
{
    struct stat about;
    return strcmp(path, "-") == 0 ||
           (stat(path, &about) == 0 && !S_ISREG(about.st_mode) && !S_ISDIR(about.st_mode));
}

static Status into_stream(FilterJob *job, Error *error)
{
    const bool standard = strcmp(job->out, "-") == 0;
    FILE *out = standard ? stdout : fopen(job->out, "we");
    if (!out)
        return file_failure(job->out, "open", error);
    const Status status = filter_csv(job, out, error);
    if (!standard)
        fclose(out);
    return status;
}

static Status through_draft(FilterJob *job, Format format, const char *path,
                            const struct stat *replaced, Error *error)
{
    Draft draft;
    TRY(draft_open(&draft, path, error));
    if (replaced) /* some file systems have no modes, so this may fail */
        fchmod(fileno(draft.stream), (replaced->st_mode & ACCESSPERMS) | S_IRUSR | S_IWUSR);
    const Status status = format == FORMAT_CSV ? filter_csv(job, draft.stream, error)
                          : format == FORMAT_NPY
                              ? filter_npy(job, fileno(draft.stream), error)
                              : filter_hdf5(job, draft.stream, draft.partial.text, error);
    if (status == STATUS_OK)
        return draft_publish(&draft, replaced != NULL, error);
    draft_discard(&draft);
    return status;
}

static Status into_file(FilterJob *job, Format format, Error *error)
{
    Path path;
    if (!realpath(job->out, path.text)) /* so that a link stays one */
        path = path_of("%s", job->out);
    struct stat about;
    const char *slash = strrchr(path.text, '/');
    const bool replaces = stat(path.text, &about) == 0;
    if ((replaces && S_ISDIR(about.st_mode)) || (slash && !slash[1]))
        return FAIL(error, STATUS_BAD_INPUT, "%s: is a folder; name a file to write", job->out);
    if (file_is_same(job->in, path_of("%s" PARTIAL_SUFFIX, path.text).text))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: the unfinished output would replace the input; rename one of them",
                    job->in);
    int reservation;
    TRY(file_reserve(path.text, &reservation, error));
    const Status status = through_draft(job, format, path.text, replaces ? &about : NULL, error);
    close(reservation);
    return status;
}

Status filter_file(FilterJob *job, Error *error)
{
    job->passed = (NameList){0};
    job->numbers_as_header = false;
    Format format = FORMAT_CSV;
    if (!is_stream(job->in))
        TRY(format_find(job->in, &format, error));
    const Format named = format_by_name(job->out);
    if (named != FORMAT_UNKNOWN && named != format)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: the output is a copy of the input, so it will be %s and not %s; give it "
                    "another name",
                    job->out, format_names[format], format_names[named]);
    if (format == FORMAT_CSV && job->along)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: --along is for arrays; CSV is filtered down its columns", job->in);
    if (!is_stream(job->out))
        return into_file(job, format, error);
    if (format == FORMAT_CSV)
        return into_stream(job, error);
    return FAIL(error, STATUS_BAD_INPUT, "%s: %s can only be written to a regular file", job->out,
                format_names[format]);
}
