/* Watches the hosts' heartbeats for the supervisor, and claims a term for each decision. */
#include "src/launch/hosts/cluster.h"

#include "src/launch/hosts/agent_start.h"
#include "src/launch/hosts/succession.h"
#include "src/launch/stopwatch.h"

#include <math.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define STOP_NAME "stop"

enum { NAP = 10000 }; /* microseconds */

/* The other side of a split network gets a further timeout, and this long, to claim a term. */
static const double TIME_FOR_THE_MAJORITY = 3;

static double silence_of(const Cluster *cluster, int index)
{
    return cluster->server->now - cluster->server->heard[index].at;
}

typedef struct Census {
    int alive;    /* not lost so far. Of these: */
    int heard;    /* in the last half of the timeout */
    int silent;   /* for the whole timeout */
    int obedient; /* have answered to the server's present launch */
} Census;

static Census take_census(const Cluster *cluster)
{
    const JobTerm *term = &cluster->term;
    Census census = {0};
    for (int index = 0; index < term->hosts.count; index++) {
        if (term->hosts.host[index].lost)
            continue;
        const int launch = cluster->server->heard[index].launch;
        const double silence = silence_of(cluster, index);
        census.alive++;
        census.heard += launch != 0 && silence < term->timeout / 2;
        census.silent += silence >= term->timeout;
        census.obedient += launch == cluster->server->launch && silence < term->timeout;
    }
    return census;
}

Status cluster_claim(Cluster *cluster, Error *error)
{
    if (!cluster_has_agents(cluster))
        return STATUS_OK;
    cluster->term.home = cluster->server->home;
    cluster->term.supervisor_pid = getpid();
    gethostname(cluster->term.supervisor_host, HOST_NAME_MAX);
    const Status status = term_claim(cluster->folder.text, &cluster->term, error);
    cluster->deposed |= status == STATUS_INTERRUPTED;
    return status;
}

static void note_lost(Cluster *cluster, const char *name, double silence)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    cluster->lost_at = (double)now.tv_sec + 1e-9 * (double)now.tv_nsec - silence;
    const size_t used = strlen(cluster->lost);
    snprintf(cluster->lost + used, sizeof cluster->lost - used, "%s%.64s", used ? ", " : "", name);
}

static void give_up_host(Cluster *cluster, int index)
{
    Host *host = &cluster->term.hosts.host[index];
    host->lost = true;
    if (host->ranks > 0)
        note_lost(cluster, host->name, silence_of(cluster, index));
    else
        report(&cluster->reporter, TONE_WARNING, "host %s does not answer, and is left out",
               host->name);
}

void cluster_forget_lost(Cluster *cluster, size_t length)
{
    const char *rest = cluster->lost + length + strspn(cluster->lost + length, ", ");
    memmove(cluster->lost, rest, strlen(rest) + 1);
}

/* Returns whether any of them had ranks. The claim tells them, if they can still read it. */
static bool give_up_silent_hosts(Cluster *cluster)
{
    bool had_ranks = false;
    for (int index = 0; index < cluster->term.hosts.count; index++) {
        const Host *host = &cluster->term.hosts.host[index];
        if (host->lost || silence_of(cluster, index) < cluster->term.timeout)
            continue;
        had_ranks |= host->ranks > 0;
        give_up_host(cluster, index);
    }
    Error failure;
    if (cluster_claim(cluster, &failure) == STATUS_FAILED)
        report(&cluster->reporter, TONE_WARNING, "%s", failure.message);
    for (int index = 0; !cluster->deposed && index < cluster->term.hosts.count; index++)
        cluster->server->heard[index].dismissed = cluster->term.hosts.host[index].lost;
    return had_ranks;
}

bool cluster_is_deposed(Cluster *cluster)
{
    if (cluster->term.number == 0 || cluster->deposed)
        return cluster->deposed;
    const int newest = term_newest(cluster->folder.text);
    return cluster->deposed = newest > cluster->term.number || newest < 0;
}

/* Looks at the job folder about once a second. False if this supervisor is deposed. */
static bool stays_in_office(Cluster *cluster)
{
    if (cluster->deposed || cpu_seconds() < cluster->looked_at + 1)
        return !cluster->deposed;
    cluster->looked_at = cpu_seconds();
    if (cluster_is_deposed(cluster))
        return false;
    if (file_exists(path_of("%s/" STOP_NAME, cluster->folder.text).text))
        raise(SIGUSR1);
    return true;
}

bool cluster_must_relaunch(Cluster *cluster)
{
    if (!cluster_has_agents(cluster))
        return false;
    const Census census = take_census(cluster);
    return !stays_in_office(cluster) || (census.silent > 0 && (2 * census.heard < census.alive ||
                                                               give_up_silent_hosts(cluster)));
}

Status cluster_call_roll(Cluster *cluster, Error *error)
{
    if (!cluster_has_agents(cluster))
        return STATUS_OK;
    cluster->server->launch = cluster->term.launch + 1;
    for (double undisputed_at = cluster->server->now; stays_in_office(cluster); usleep(NAP)) {
        const Census census = take_census(cluster);
        if (census.alive == 0)
            return FAIL(error, STATUS_FAILED, "no host of the job answers any more");
        if (census.obedient == census.alive)
            return STATUS_OK;
        if (census.silent == 0)
            undisputed_at = cluster->server->now;
        else if (2 * census.heard >= census.alive ||
                 cluster->server->now - undisputed_at >
                     cluster->term.timeout + TIME_FOR_THE_MAJORITY)
            give_up_silent_hosts(cluster);
    }
    return FAIL(error, STATUS_INTERRUPTED, "the job has another supervisor");
}

static Status make_job_folder(Cluster *cluster, const char *dir, Error *error)
{
    Path real;
    TRY(file_make_folder(dir, error));
    if (!realpath(dir, real.text))
        return file_failure(dir, "find", error);
    cluster->folder = term_folder(real.text, cluster->term.token);
    return mkdir(cluster->folder.text, 0700) == 0 ? STATUS_OK : file_failure(dir, "write", error);
}

Status cluster_start(Cluster *cluster, const Request *request, const Config *config, Error *error)
{
    JobTerm *term = &cluster->term;
    token_make(term->key);
    TRY(make_job_folder(cluster, config->output.dir, error));
    TRY(succession_prepare(cluster->folder.text, *request, config, error));
    TRY(beat_server_start(cluster->folder.text, term, &cluster->server, error));
    TRY(cluster_claim(cluster, error));
    TRY(agents_start(cluster->folder.text, term, cluster->server, request->stop, &cluster->step,
                     error));
    int answered = 0;
    for (int index = 0; index < term->hosts.count; index++)
        answered += cluster->server->heard[index].launch != 0;
    if (answered < term->hosts.count && answered <= (cluster->server->home >= 0))
        return FAIL(error, STATUS_FAILED,
                    "no heartbeat came from %s; the hosts must share output.dir and this program's "
                    "path, and reach each other by UDP",
                    term->hosts.count > 2 ? "any other host"
                                          : term->hosts.host[cluster->server->home == 0].name);
    for (int index = 0; index < term->hosts.count; index++) {
        Heard *heard = &cluster->server->heard[index];
        Host *host = &term->hosts.host[index];
        heard->dismissed = heard->launch == 0;
        if (heard->dismissed)
            give_up_host(cluster, index);
        else if (host->slots == 0)
            host->slots = (int)max64(1, heard->processors / config->parallel.threads);
    }
    return STATUS_OK;
}

Status cluster_take_over(Cluster *cluster, const char *folder, int number, Error *error)
{
    JobTerm *term = &cluster->term;
    cluster->folder = path_of("%s", folder);
    if (!term_read(folder, number, term))
        return FAIL(error, STATUS_FAILED, "%s: the job is over", folder);
    TRY(beat_server_start(folder, term, &cluster->server, error));
    if (term->home < 0 || term->hosts.host[term->home].ranks == 0)
        note_lost(cluster, term->supervisor_host, term->timeout);
    /* The agents have waited for the last supervisor's host already. */
    if (term->home >= 0)
        cluster->server->heard[term->home].at =
            fmin(0, 0.2 + 2 * beat_period(term) - term->timeout);
    return cluster_claim(cluster, error);
}

void cluster_follow(Cluster *cluster, const volatile sig_atomic_t *stop, double patience)
{
    enum { TICK = 100000 };
    beat_server_end(cluster->server);
    cluster->server = NULL;
    Stopwatch quiet = stopwatch_start(1e-6 * TICK);
    Error ignored;
    for (time_t seen = 0;
         term_newest(cluster->folder.text) >= 0 && stopwatch_read(&quiet) < patience;
         usleep(TICK)) {
        if (*stop)
            file_append(path_of("%s/" STOP_NAME, cluster->folder.text).text, "", 0, &ignored);
        const time_t renewed_at = term_renewed_at(cluster->folder.text);
        if (renewed_at != seen)
            quiet = stopwatch_start(quiet.tick);
        seen = renewed_at;
    }
}

/* Each agent answers once it has left its host clean. */
static void dismiss_agents(Cluster *cluster)
{
    cluster->server->launch = LAUNCH_OVER;
    for (const double end = cpu_seconds() + cluster->term.timeout; cpu_seconds() < end;
         usleep(NAP)) {
        bool awaited = false;
        for (int index = 0; index < cluster->term.hosts.count; index++)
            awaited |=
                !cluster->term.hosts.host[index].lost && cluster->server->heard[index].launch > 0;
        if (!awaited)
            return;
    }
}

void cluster_close(Cluster *cluster)
{
    if (cluster->folder.text[0] && !cluster_is_deposed(cluster)) {
        term_end_job(cluster->folder.text);
        if (cluster->server)
            dismiss_agents(cluster);
    }
    beat_server_end(cluster->server);
    agents_end_step(cluster->step);
    term_free(&cluster->term);
    cluster->term.number = 0;
    *cluster = (Cluster){cluster->term, .reporter = cluster->reporter};
}
