/* The heartbeat server's process. */
#include "src/launch/hosts/beat_server.h"

#include "src/launch/process.h"
#include "src/launch/stopwatch.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void serve(BeatServer *server, const JobTerm *term, int socket, pid_t supervisor)
{
    char hostname[HOST_NAME_MAX + 1] = "";
    gethostname(hostname, HOST_NAME_MAX);
    const double period = beat_period(term);
    for (Stopwatch clock = stopwatch_start(period); getppid() == supervisor;) {
        Beat beat;
        struct sockaddr_in agent;
        const bool heard = beat_receive(socket, term, false, period / 4, &beat, &agent);
        server->now = stopwatch_read(&clock);
        if (!heard)
            continue;
        if (strncmp(beat.hostname, hostname, sizeof hostname) == 0)
            server->home = beat.host;
        server->heard[beat.host].at = server->now;
        server->heard[beat.host].processors = beat.processors;
        server->heard[beat.host].launch = beat.launch;
        beat_send(socket, term,
                  (Beat){.is_answer = true, .host = beat.host, .launch = server->launch}, agent);
    }
}

static _Noreturn void become_server(BeatServer *server, const char *folder, JobTerm *term,
                                    int socket, pid_t supervisor)
{
    dup2(socket, 0);
    process_close_from(1);
    serve(server, term, 0, supervisor);
    /* If the host is going down, this process goes with it first. */
    usleep(200000);
    const Endpoint own = term->server;
    if (term_read(folder, term_newest(folder), term) && term->server.port == own.port &&
        term->supervisor_pid == supervisor)
        term_end_job(folder);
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
