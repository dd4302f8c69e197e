/* Takes, renews and releases the lease files that keep two launches out of one output folder. */
#include "src/output/lease.h"

#include "kernels/grid/digest.h"
#include "src/output/names.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* A lease from another host is dead after this long without renewal. */
enum { STALE_SECONDS = 60 };
enum { ATTEMPTS = 6, LONGEST_PAUSE_NS = 100000000 };

/* A lease's number is a hash of the job's identifier, followed by four digits for the launch. */
enum { LAUNCHES = 10000 };

/* The first line of a lease file has these up to the host, in order, and the second has the rest.
 * An unfinished or missing line counts as empty. */
typedef struct Holder {
    int64_t pid;
    int64_t started;      /* tells the process from a later one with its pid; 0 if unknown */
    int64_t events_start; /* -1 until the folder has been made ready */
    char host[HOST_NAME_MAX + 1];
    int64_t requeues;    /* how often Slurm had requeued its job */
    char slurm_job[160]; /* "ID@CLUSTER", or empty */
} Holder;

Path lease_token(const char *job, int launch)
{
    return path_of("%s.%d", job, launch);
}

Path lease_job(const char *token)
{
    return path_of("%.*s", (int)strcspn(token, "."), token);
}

static int64_t lease_number(const char *token)
{
    const char *dot = strchr(token, '.');
    const uint64_t job = checksum_text(lease_job(token).text, 0) % (INT64_MAX / LAUNCHES);
    return (int64_t)(job * LAUNCHES + (dot ? strtoul(dot + 1, NULL, 10) % LAUNCHES : 0));
}

static bool same_job(int64_t number, const char *token)
{
    return number / LAUNCHES == lease_number(token) / LAUNCHES;
}

Path lease_path(Lease lease)
{
    return series_path(lease.dir, SERIES_LEASE, lease_number(lease.token));
}

/* When a process started, in ticks since boot; 0 if /proc does not say, and -1 if it has ended. */
static int64_t start_time_of(int64_t pid)
{
    enum { FIELDS_FROM_NAME_TO_START = 20 };
    if (pid <= 0 || (kill((pid_t)pid, 0) != 0 && errno == ESRCH))
        return -1;
    char line[1024] = "";
    file_read_line(path_of("/proc/%" PRId64 "/stat", pid).text, line, sizeof line);
    const char *at = strrchr(line, ')');
    if (at && strncmp(at, ") Z", 3) == 0)
        return -1;
    for (int field = 0; at && field < FIELDS_FROM_NAME_TO_START; field++)
        at = strchr(at + 1, ' ');
    return at ? strtoll(at, NULL, 10) : 0;
}

static Holder this_process(int64_t events_start)
{
    Holder holder = {getpid(), start_time_of(getpid()), events_start};
    gethostname(holder.host, sizeof holder.host - 1);
    const char *job = getenv("SLURM_JOB_ID"), *cluster = getenv("SLURM_CLUSTER_NAME");
    const char *requeues = getenv("SLURM_RESTART_COUNT");
    holder.requeues = requeues ? strtoll(requeues, NULL, 10) : 0;
    if (job && cluster)
        snprintf(holder.slurm_job, sizeof holder.slurm_job, "%s@%s", job, cluster);
    return holder;
}

static char *next_line(FILE *stream, char *line, int size)
{
    if (!stream || !fgets(line, size, stream) || !strchr(line, '\n'))
        line[0] = '\0';
    line[strcspn(line, "\n")] = '\0';
    return line;
}

static bool read_holder(const char *path, Holder *holder)
{
    AUTO_STREAM FILE *stream = fopen(path, "re");
    char line[256], *at = next_line(stream, line, sizeof line);
    holder->pid = strtoll(at, &at, 10);
    holder->started = strtoll(at, &at, 10);
    holder->events_start = strtoll(at, &at, 10);
    snprintf(holder->host, sizeof holder->host, "%s", at + strspn(at, " "));
    holder->requeues = strtoll(next_line(stream, line, sizeof line), &at, 10);
    snprintf(holder->slurm_job, sizeof holder->slurm_job, "%s", at + strspn(at, " "));
    return stream != NULL;
}

/* The error for a call on the lease file that has just failed. */
static Status lease_failure(Lease lease, Error *error)
{
    if (errno != ENOENT && errno != ESTALE)
        return file_failure(lease_path(lease).text, "write", error);
    return FAIL(error, STATUS_FAILED,
                "%s: this launch does not hold the folder; it was removed, or a relaunch or "
                "another job took it",
                lease.dir);
}

/* Writes in place, since a rename could bring back a lease that has been removed. The numbers have
 * fixed widths, so that a write that is cut short does not shift the rest. */
static Status write_lease(Lease lease, int flags, int64_t events_start, Error *error)
{
    const Holder self = this_process(events_start);
    const Path path = lease_path(lease);
    const Path line =
        path_of("%10" PRId64 " %19" PRId64 " %19" PRId64 " %s\n%" PRId64 " %s\n", self.pid,
                self.started, self.events_start, self.host, self.requeues, self.slurm_job);
    const int fd = open(path.text, O_WRONLY | O_CLOEXEC | flags, 0666);
    if (fd < 0)
        return lease_failure(lease, error);
    const Status status =
        file_write_at(fd, path.text, line.text, (int64_t)strlen(line.text), 0, error);
    return close(fd) != 0 && status == STATUS_OK ? lease_failure(lease, error) : status;
}

Status lease_set_events_start(Lease lease, int64_t offset, Error *error)
{
    return write_lease(lease, 0, offset, error);
}

int64_t lease_events_start(Lease lease)
{
    AUTO(numbers_free) Numbers leases = {0};
    Holder holder;
    Error ignored;
    series_list(lease.dir, SERIES_LEASE, &leases, &ignored);
    for (int64_t i = 0; i < leases.count; i++)
        if (same_job(leases.number[i], lease.token) &&
            read_holder(series_path(lease.dir, SERIES_LEASE, leases.number[i]).text, &holder) &&
            holder.host[0] && holder.events_start >= 0)
            return holder.events_start;
    return -1;
}

static time_t date_of(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 ? about.st_mtime : 0;
}

static bool is_here(const Holder *holder)
{
    return strcmp(holder->host, this_process(0).host) == 0;
}

static bool was_requeued(const Holder *holder)
{
    const Holder self = this_process(0);
    return self.slurm_job[0] && strcmp(holder->slurm_job, self.slurm_job) == 0 &&
           holder->requeues < self.requeues;
}

static bool is_live(const char *path, time_t now, Holder *holder)
{
    if (!read_holder(path, holder) || holder->pid <= 0 || was_requeued(holder))
        return false;
    if (!is_here(holder))
        return now - date_of(path) < STALE_SECONDS;
    const int64_t started = start_time_of(holder->pid);
    return started == 0 || started == holder->started;
}

bool lease_any_live(const char *dir)
{
    AUTO(numbers_free) Numbers leases = {0};
    Holder holder;
    Error ignored;
    bool live = false;
    series_list(dir, SERIES_LEASE, &leases, &ignored);
    for (int64_t i = 0; i < leases.count; i++)
        live |= is_live(series_path(dir, SERIES_LEASE, leases.number[i]).text, time(NULL), &holder);
    return live;
}

/* Refuses the folder if the lease at `path` is live. The present time is taken from this job's own
 * fresh lease file, since the hosts' clocks may differ from the file system's. */
static Status refuse_if_live(Lease lease, const char *path, Error *error)
{
    Holder other;
    if (!is_live(path, date_of(lease_path(lease).text), &other))
        return STATUS_OK;
    if (is_here(&other))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: is in use by another job (process %" PRId64
                    " on this host, %s); stop that, or choose another output.dir",
                    lease.dir, other.pid, other.host);
    return FAIL(error, STATUS_BAD_INPUT,
                "%s: is in use by another job (process %" PRId64
                " on %s). If that has ended, wait %d s or remove %s",
                lease.dir, other.pid, other.host, STALE_SECONDS, path);
}

static Status supersede_earlier(Lease lease, Error *error)
{
    for (int64_t number = lease_number(lease.token); number % LAUNCHES > 1; number--)
        TRY(file_append(series_path(lease.dir, SERIES_SUPERSEDED, number - 1).text, "", 0, error));
    return STATUS_OK;
}

/* Checks the other leases, and removes them if none is a live rival. They are listed before the
 * checks, so that the list cannot hold the lease of a later launch. */
static Status displace_others(Lease lease, Error *error)
{
    const char *dir = lease.dir;
    const int64_t own = lease_number(lease.token);
    AUTO(numbers_free) Numbers leases = {0};
    TRY(series_list(dir, SERIES_LEASE, &leases, error));
    if (file_exists(series_path(dir, SERIES_SUPERSEDED, own).text))
        return FAIL(error, STATUS_FAILED, "%s: a later launch of this job has taken it", dir);
    /* Another job may have taken this lease for a dead one while its file was still empty. */
    if (lease_check(lease, error) != STATUS_OK)
        return error->status = STATUS_BAD_INPUT;
    for (int64_t i = 0; i < leases.count; i++)
        if (!same_job(leases.number[i], lease.token))
            TRY(refuse_if_live(lease, series_path(dir, SERIES_LEASE, leases.number[i]).text,
                               error));
    for (int64_t i = 0; i < leases.count; i++)
        if (leases.number[i] != own)
            TRY(file_remove(series_path(dir, SERIES_LEASE, leases.number[i]).text, error));
    return STATUS_OK;
}

/* Two jobs that saw each other both withdraw, and come back after different pauses. The pauses
 * also give a job that has just been killed the time to die. */
Status lease_take(Lease lease, bool *again, Error *error)
{
    TRY(supersede_earlier(lease, error));
    const int64_t events_start = lease_events_start(lease);
    *again = events_start >= 0;
    for (int attempt = 1;; attempt++) {
        Status status = write_lease(lease, O_CREAT, events_start, error);
        if (status == STATUS_OK)
            status = displace_others(lease, error);
        if (status != STATUS_OK)
            lease_release(lease);
        if (status != STATUS_BAD_INPUT || attempt == ATTEMPTS)
            return status;
        const uint64_t random = checksum_text(lease.token, (uint64_t)attempt);
        nanosleep(&(struct timespec){.tv_nsec = (long)(random % LONGEST_PAUSE_NS)}, NULL);
    }
}

/* An NFS client can answer a question from its cache, but must take a change to the server. */
Status lease_check(Lease lease, Error *error)
{
    if (!lease.token || utimensat(AT_FDCWD, lease_path(lease).text, NULL, 0) == 0)
        return STATUS_OK;
    return lease_failure(lease, error);
}

Status lease_renew(Lease lease, Error *error)
{
    Holder holder;
    if (lease.token && read_holder(lease_path(lease).text, &holder) && holder.host[0] &&
        (holder.pid != getpid() || !is_here(&holder)))
        TRY(lease_set_events_start(lease, holder.events_start, error));
    return lease_check(lease, error);
}

void lease_release(Lease lease)
{
    unlink(lease_path(lease).text);
}
