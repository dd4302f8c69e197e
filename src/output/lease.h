/* The lease on an output folder. It admits one launch of one job at a time, and needs no file
 * locks.
 *
 * A token names a launch: it is the job's identifier, followed by ".N" in launch N of a job that
 * can be relaunched. Each launch has a lease file of its own, .claim-NUMBER, where NUMBER comes
 * from its token.
 *
 * Between jobs. A job first writes its lease file, and then looks for those of others. Of two jobs
 * that start together at least one therefore sees the other, and withdraws. A lease names a
 * process. On that process's host it is live for as long as the process is; seen from other hosts,
 * for as long as it is renewed. To a Slurm job that has been requeued, the leases of its earlier
 * starts are dead at once. A dead lease is removed.
 *
 * Within a job. A launch marks all earlier ones as superseded, and then removes their lease files,
 * live or not. A launch writes its lease file, and then looks for such a mark. So an earlier launch
 * either withdraws or loses its lease. The marks stay, since a frozen host may wake after the job
 * has ended.
 *
 * Only lease_take creates a lease file, so a lease that is lost stays lost. fencing.h relies on
 * that to keep its former holder from changing the folder. */
#pragma once

#include "io/base/file.h"

/* A launch's right to a folder. With a NULL token, nothing is checked. */
typedef struct Lease {
    const char *dir, *token;
} Lease;

/* The token of launch `launch`, counted from 1, and the job's identifier in a token. */
Path lease_token(const char *job, int launch);
Path lease_job(const char *token);

Path lease_path(Lease lease);

/* Fails with STATUS_BAD_INPUT if another job's lease is live. `*again` is true if this job had made
 * the folder ready already, as when it is relaunched. */
Status lease_take(Lease lease, bool *again, Error *error);

/* Whether a live job holds the folder. */
bool lease_any_live(const char *dir);

/* Both give the lease a fresh date, and fail if this launch no longer holds it. lease_renew also
 * makes this process its holder. */
Status lease_check(Lease lease, Error *error);
Status lease_renew(Lease lease, Error *error);

/* Where this job's lines begin in events.jsonl, by the lease of any of its launches. Setting it
 * marks the folder as ready; before that it is -1. */
int64_t lease_events_start(Lease lease);
Status lease_set_events_start(Lease lease, int64_t offset, Error *error);

void lease_release(Lease lease);
