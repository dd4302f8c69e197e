/* The heartbeat server's process. */
#include "src/launch/hosts/beat_server.h"

#include "src/launch/process.h"
#include "src/launch/stopwatch.h"
#include "src/output/lease.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SOCKET = 0 }; /* the server's only descriptor */

/* Waits a moment for a beat, and answers it. */
static void serve(BeatServer *server, const JobTerm *term, const char *hostname, Stopwatch *clock)
{
    Beat beat;
    struct sockaddr_in agent;
    const bool came = beat_receive(SOCKET, term, false, clock->tick / 4, &beat, &agent);
    server->now = stopwatch_read(clock);
    if (!came)
        return;
    if (strncmp(beat.hostname, hostname, sizeof beat.hostname) == 0)
        server->home = beat.host;
    Heard *heard = &server->heard[beat.host];
    heard->at = server->now;
    heard->processors = beat.processors;
    heard->launch = beat.launch;
    const int launch = heard->dismissed ? LAUNCH_OVER : server->launch;
    beat_send(SOCKET, term, (Beat){.is_answer = true, .host = beat.host, .launch = launch}, agent);
}

/* Shows other hosts that the output folder is in use, also while the job is suspended or between
 * launches. The file system may block, so this is a process of its own. */
static void start_renewing(const BeatServer *server, const char *folder, const char *token)
{
    const pid_t parent = getpid();
    if (fork() != 0)
        return;
    close(SOCKET);
    prctl(PR_SET_NAME, "curlew-lease");
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    Error ignored;
    for (const Path dir = file_folder(folder); getppid() == parent; sleep(1)) {
        term_renew(folder);
        (void)lease_check((Lease){dir.text, lease_token(token, server->launch).text}, &ignored);
    }
    _exit(0);
}

static _Noreturn void become_server(BeatServer *server, const char *folder, const JobTerm *term,
                                    int socket, pid_t supervisor)
{
    dup2(socket, SOCKET);
    process_close_from(SOCKET + 1);
    start_renewing(server, folder, term->token);
    const Path hostname = process_hostname();
    Stopwatch clock = stopwatch_start(beat_period(term));
    while (getppid() == supervisor)
        serve(server, term, hostname.text, &clock);
    /* If the host is going down, this process goes with it first. */
    usleep(100000);
    JobTerm newest = {0};
    if (!term_read(folder, term_newest(folder), &newest) ||
        newest.server.port != term->server.port || newest.supervisor_pid != supervisor)
        _exit(0);
    term_end_job(folder);
    server->launch = LAUNCH_OVER;
    for (const double end = server->now + 5 * clock.tick; server->now < end;)
        serve(server, term, hostname.text, &clock);
    _exit(0);
}

Status beat_server_start(const char *folder, JobTerm *term, BeatServer **server, Error *error)
{
    AUTO_FD int socket = -1;
    TRY(beat_open(&socket, &term->server, error));
    setsockopt(socket, SOL_SOCKET, SO_RCVBUF, &(int){1024 * MAX_HOSTS}, sizeof(int));
    const size_t bytes = sizeof(BeatServer) + (size_t)term->hosts.count * sizeof(Heard);
    BeatServer *shared =
        mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return file_failure("the heartbeat server", "start", error);
    *shared = (BeatServer){.bytes = bytes, .launch = term->launch, .home = -1};
    for (int index = 0; index < term->hosts.count; index++)
        shared->heard[index].dismissed = term->hosts.host[index].lost;
    const pid_t supervisor = getpid(), pid = process_fork_apart("curlew-beats");
    if (pid == 0)
        become_server(shared, folder, term, socket, supervisor);
    shared->pid = pid;
    *server = shared;
    return pid > 0 ? STATUS_OK : file_failure("the heartbeat server", "start", error);
}

void beat_server_end(BeatServer *server)
{
    if (!server)
        return;
    if (server->pid > 0 && kill(server->pid, SIGKILL) == 0)
        waitpid(server->pid, NULL, 0);
    munmap(server, server->bytes);
}
