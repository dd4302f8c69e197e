/* An agent's loop: beat, obey the answer, and look for a new supervisor when there is none. */
#include "src/launch/hosts/agent.h"

#include "src/launch/environment.h"
#include "src/launch/hosts/beat.h"
#include "src/launch/hosts/store.h"
#include "src/launch/hosts/succession.h"
#include "src/launch/process.h"
#include "src/launch/stopwatch.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define DRILL_MARK "lose-host"

/* A live supervisor gets this long, and two beats, to give up a host that it no longer hears. */
static const double TIME_TO_GIVE_UP = 0.4;
/* A process of an old launch may still be on its way to this host for so long. */
static const double TIME_TO_ARRIVE = 10;
/* An agent that finds no supervisor for so long ends. */
static const double TIME_TO_CONNECT = 90;

typedef struct Agent {
    const char *folder;
    Path store;
    JobTerm term;
    int socket;
    Beat beat;
    struct sockaddr_in server; /* the address that has answered; its port is 0 until one has */
    Stopwatch clock;
    double beat_at, answered_at;
    double launch_at, term_at; /* when it heard of a new launch, and read of a new supervisor */
    bool connected;            /* it has been answered at some time */
    bool has_lease;            /* it has been answered since its lease last ran out */
    bool has_stood;            /* for supervisor, since the last launch began */
} Agent;

/* A launch's token is in the command line of its ranks, its mpirun and its daemons. */
static void kill_other_launches(const Agent *agent, int launch)
{
    process_signal_numbered(path_of("%s.", agent->term.token).text, launch, SIGKILL);
}

/* As in a power cut, no connection closes before the other hosts have given this one up. */
static void play_dead(const Agent *agent)
{
    process_signal_numbered(path_of("%s.", agent->term.token).text, 0, SIGSTOP);
    file_remove_tree(agent->store.text, true);
    sleep((unsigned)ceil(agent->term.timeout) + 1);
}

static void begin_launch(Agent *agent, int launch)
{
    kill_other_launches(agent, launch);
    file_remove_tree(store_launch_folder(agent->term.token, agent->beat.launch).text, true);
    mkdir(store_launch_folder(agent->term.token, launch).text, 0700);
    agent->beat.launch = launch;
    agent->has_stood = false;
    agent->launch_at = agent->clock.seconds;
}

static void send_beat(Agent *agent)
{
    const Endpoint *server = &agent->term.server;
    if (agent->server.sin_port)
        beat_send(agent->socket, &agent->term, agent->beat, agent->server);
    for (int i = 0; !agent->server.sin_port && i < server->addresses; i++)
        beat_send(agent->socket, &agent->term, agent->beat,
                  (struct sockaddr_in){AF_INET, server->port, server->address[i]});
    agent->beat_at = agent->clock.seconds;
}

/* Takes answers until the next beat is due. False if the job is over. */
static bool listen_for_a_period(Agent *agent)
{
    const double period = beat_period(&agent->term);
    for (double left; (left = agent->beat_at + period - stopwatch_read(&agent->clock)) > 0;) {
        Beat answer;
        struct sockaddr_in from;
        if (!beat_receive(agent->socket, &agent->term, true, left, &answer, &from) ||
            from.sin_port != agent->term.server.port)
            continue;
        agent->server = from;
        agent->answered_at = stopwatch_read(&agent->clock);
        agent->connected = agent->has_lease = true;
        if (answer.launch == LAUNCH_OVER)
            return false;
        if (answer.launch != agent->beat.launch) {
            begin_launch(agent, answer.launch);
            break;
        }
    }
    return true;
}

/* False if the job is over, or has given this host up. */
static bool read_newest_term(Agent *agent)
{
    const int newest = term_newest(agent->folder);
    const in_port_t port = agent->term.server.port;
    if (newest > agent->term.number && term_read(agent->folder, newest, &agent->term) &&
        (port == 0 || port != agent->term.server.port))
        agent->term_at = agent->clock.seconds;
    agent->server.sin_port = 0;
    return newest >= 0 && !agent->term.hosts.host[agent->beat.host].lost;
}

static bool is_told_to_end(void)
{
    sigset_t pending;
    return sigpending(&pending) == 0 && sigismember(&pending, SIGTERM) == 1;
}

/* The term that it claims has no server. The new supervisor claims the next, with its own. */
static void stand_for_supervisor(Agent *agent)
{
    JobTerm term = agent->term;
    term.server = (Endpoint){0};
    Error ignored;
    agent->term_at = agent->clock.seconds;
    if (term_claim(agent->folder, &term, &ignored) != STATUS_OK)
        return;
    agent->has_stood = true;
    succession_start(agent->folder, term.number);
}

/* When the supervisor is lost, the hosts' leases end up to two beats apart. The processes are
 * stopped for longer than that before they are killed. Otherwise the ranks of the last host would
 * see deaths, and go on alone. */
static void end_lease(Agent *agent)
{
    process_signal_numbered(path_of("%s.", agent->term.token).text, 0, SIGSTOP);
    for (int beat = 0; beat < 3; beat++) {
        usleep((useconds_t)(1e6 * beat_period(&agent->term)));
        stopwatch_read(&agent->clock);
    }
    agent->has_lease = false;
}

/* The lease has run out. The processes die first, since a host that is cut off may hang in its next
 * look at the job folder. False if the agent has no more to do. */
static bool endure_silence(Agent *agent)
{
    if (agent->has_lease)
        end_lease(agent);
    const double now = agent->clock.seconds, timeout = agent->term.timeout;
    kill_other_launches(agent, 0);
    if (!read_newest_term(agent))
        return false;
    if (!agent->connected)
        return now < TIME_TO_CONNECT;
    const double patience = timeout + TIME_TO_GIVE_UP + 2 * beat_period(&agent->term);
    const double waited = now - fmax(agent->answered_at, agent->term_at);
    if (waited > patience && !agent->has_stood && !is_told_to_end())
        stand_for_supervisor(agent);
    return !is_told_to_end() && waited < TIME_TO_CONNECT + patience;
}

static void serve(Agent *agent)
{
    const double period = beat_period(&agent->term);
    const Path drill = path_of("%s/" DRILL_MARK, agent->store.text);
    agent->clock = stopwatch_start(period);
    bool over = false;
    while (!over && !file_exists(drill.text)) {
        send_beat(agent);
        over = !listen_for_a_period(agent);
        const double now = agent->clock.seconds;
        if (now - agent->answered_at > agent->term.timeout && !endure_silence(agent))
            break;
        if (agent->beat.launch > 1 && now - agent->launch_at < TIME_TO_ARRIVE)
            kill_other_launches(agent, agent->beat.launch);
    }
    if (file_exists(drill.text))
        play_dead(agent);
    kill_other_launches(agent, 0);
    file_remove_tree(agent->store.text, true);
    agent->beat.launch = LAUNCH_OVER;
    if (over)
        send_beat(agent);
    /* Under Slurm, a supervisor that it has started would end with it. */
    while (wait(NULL) > 0) {
    }
}

static Status join_job(Agent *agent, const char *name, Error *error)
{
    enum { LOOKS = 50 }; /* a file server may be slow to show a new folder */
    for (int look = 0; !term_read(agent->folder, term_newest(agent->folder), &agent->term);
         look++) {
        if (look == LOOKS)
            return FAIL(error, STATUS_FAILED,
                        "%s cannot read %s; output.dir must be on a file system that all hosts "
                        "share",
                        name, agent->folder);
        usleep(100000);
    }
    agent->beat = (Beat){.host = hosts_find(&agent->term.hosts, name),
                         .processors = environment_processors()};
    gethostname(agent->beat.hostname, HOST_NAME_MAX);
    if (agent->beat.host < 0)
        return FAIL(error, STATUS_FAILED, "%s is not a host of this job", name);
    agent->store = store_folder(agent->term.token);
    TRY(beat_open(&agent->socket, NULL, error));
    return store_make(agent->term.token, error);
}

Status agent_run(const char *folder, const char *name, Error *error)
{
    const char *node = strcmp(name, AGENT_OF_SLURM_NODE) ? NULL : getenv("SLURMD_NODENAME");
    Agent agent = {folder};
    /* The launcher waits for its pipes to close. */
    process_close_from(3);
    const Status status = join_job(&agent, node ? node : name, error);
    const pid_t pid = status == STATUS_OK && !node ? process_fork_apart("curlew") : 0;
    if (status == STATUS_OK && pid == 0) {
        process_become_daemon("curlew-agent");
        serve(&agent);
    }
    term_free(&agent.term);
    return pid < 0 ? file_failure("the agent", "start", error) : status;
}

void agent_lose_host(const char *store)
{
    Error ignored;
    file_append(path_of("%s/" DRILL_MARK, store).text, "", 0, &ignored);
}
