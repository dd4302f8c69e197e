/* Writes and reads the rewind mark. Only the same job reads it, so it is stored as in memory. */
#include "src/engine/rewind_mark.h"

#include "src/output/names.h"

typedef struct Mark {
    uint64_t job;       /* a hash of its token */
    int64_t first_made; /* the lowest version that the epoch can have made */
    CommitMeta meta;
} Mark;

static Path mark_path(const Job *job)
{
    return path_of("%s/" REWIND_MARK_NAME, job->config->output.dir);
}

static uint64_t hash_of_job(const Job *job)
{
    return checksum_text(lease_job(job->options->token).text, 0);
}

static bool keeps_copies(const Job *job)
{
    return job->options->protect && job->options->store;
}

static Status write_mark(Epoch *epoch, const CommitMeta *committed, Error *error)
{
    const Job *job = epoch->job;
    const Mark mark = {hash_of_job(job), epoch_version(epoch, 0), *committed};
    Draft draft;
    TRY(fenced_draft(output_lease(&epoch->output), mark_path(job).text, &draft, error));
    fwrite(&mark, sizeof mark, 1, draft.stream);
    return draft_publish(&draft, job->options->several_hosts, error);
}

Status rewind_mark_write(Epoch *epoch, const CommitMeta *committed, Error *error)
{
    if (!keeps_copies(epoch->job))
        return STATUS_OK;
    return team_agree(&epoch->team,
                      epoch_leads(epoch) ? write_mark(epoch, committed, error) : STATUS_OK, error);
}

/* A dead rank's stamp of the marked version may count more output than the mark does. */
void rewind_mark_apply(const Job *job, ReplicaStore *replicas)
{
    if (!keeps_copies(job) || job->options->launch == 0)
        return;
    AUTO_STREAM FILE *file = fopen(mark_path(job).text, "re");
    Mark mark;
    if (!file || fread(&mark, sizeof mark, 1, file) != 1 || mark.job != hash_of_job(job))
        return;
    replicas_forget_before(replicas, mark.first_made, mark.meta.version);
    replicas_restamp(replicas, mark.meta.version, &mark.meta);
}

void rewind_mark_remove(Epoch *epoch)
{
    Error ignored;
    (void)fenced_remove(output_lease(&epoch->output), mark_path(epoch->job).text, &ignored);
}
