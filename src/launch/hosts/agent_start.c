/* Runs the commands that start the agents, and waits for the first heartbeats. */
#include "src/launch/hosts/agent_start.h"

#include "kernels/base/cpu.h"
#include "src/launch/hosts/agent.h"
#include "src/launch/hosts/store.h"
#include "src/launch/mpirun.h"
#include "src/launch/process.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { AT_ONCE = 32, NAP = 10000 };

/* In host timeouts: for the first answer from another host, and then for each further one. */
static const double FIRST_WAIT = 12, NEXT_WAIT = 4;

static pid_t spawn(Program *program, const char *folder, const char *name)
{
    PROGRAM_ADD(program, "run", folder, "--job-agent", name);
    const pid_t pid = process_fork_apart("curlew");
    if (pid != 0)
        return pid;
    const int nowhere = open("/dev/null", O_RDWR);
    dup2(nowhere, STDIN_FILENO);
    dup2(nowhere, STDOUT_FILENO);
    process_close_from(3);
    program_apply_settings(program, NULL);
    process_become(program->word);
}

/* On the node `name`, or with NULL on all. The step must outlive any of its nodes, and have all of
 * their processors, since a supervisor that takes over starts ranks from within it. */
static pid_t start_by_srun(const char *folder, int nodes, const char *name)
{
    Path self = {""};
    const Path count = path_of("%d", name ? 1 : nodes);
    Program program = {0};
    PROGRAM_ADD(&program, "srun", "--job-name=curlew-agent", "--overlap", "--whole", "--no-kill",
                "--kill-on-bad-exit=0", "--wait=0", "--mpi=none", "--cpu-bind=none",
                "--ntasks-per-node=1", "--nodes", count.text, "--ntasks", count.text);
    if (name)
        PROGRAM_ADD(&program, "--nodelist", name);
    PROGRAM_ADD(&program, realpath("/proc/self/exe", self.text));
    return spawn(&program, folder, AGENT_OF_SLURM_NODE);
}

/* This mpirun may have to be killed, so it keeps its files in the store. */
static pid_t start_by_mpirun(const char *folder, const char *token, const char *name)
{
    const Path store = store_folder(token);
    Mpirun mpirun;
    Error ignored;
    if (mpirun_prepare_one(name, store.text, &mpirun, &ignored) != STATUS_OK)
        return -1;
    return spawn(&mpirun.program, folder, name);
}

static bool has_ended(pid_t *pid)
{
    if (*pid > 0 && waitpid(*pid, NULL, WNOHANG) != 0)
        *pid = -1;
    return *pid < 0;
}

/* One command for each host, so that a dead host fails only its own. Slurm first tries one for all,
 * which is far cheaper. */
Status agents_start(const char *folder, const JobTerm *term, const BeatServer *server,
                    const volatile sig_atomic_t *stop, pid_t *step, Error *error)
{
    const int count = term->hosts.count;
    AUTO_FREE pid_t *starter = allocate((size_t)count, sizeof *starter, error);
    if (!starter)
        return error->status;
    const bool slurm = getenv("SLURM_JOB_ID");
    if (slurm)
        setenv("SLURM_OVERLAP", "1", false);
    *step = term->slurm ? start_by_srun(folder, count, NULL) : -1;
    double deadline = server->now + FIRST_WAIT * term->timeout, busy_at = server->now;
    for (int answered = 0, others = 0; answered < count && server->now < deadline; usleep(NAP)) {
        int running = !has_ended(step), now_answered = 0;
        for (int index = 0; index < count; index++) {
            const char *name = term->hosts.host[index].name;
            const bool heard = server->heard[index].launch != 0;
            now_answered += heard;
            if (!heard && starter[index] == 0 && *step < 0 && running < AT_ONCE)
                starter[index] = slurm ? start_by_srun(folder, count, name)
                                       : start_by_mpirun(folder, term->token, name);
            running += !has_ended(&starter[index]) && !heard;
        }
        answered = now_answered;
        if (answered - (server->home >= 0) > others)
            deadline = server->now + NEXT_WAIT * term->timeout;
        others = answered - (server->home >= 0);
        busy_at = running ? server->now : busy_at;
        if (server->now - busy_at > term->timeout || *stop)
            break;
    }
    /* The others end by themselves: mpirun at once, and srun with its agent. */
    for (int index = 0; index < count; index++)
        if (starter[index] > 0 && server->heard[index].launch == 0)
            process_kill_session(starter[index]);
    return *stop ? FAIL(error, STATUS_STOPPED, "stopped before the job had started") : STATUS_OK;
}

/* It would wait for a lost node, so it gets only a moment to end by itself. */
void agents_end_step(pid_t step)
{
    for (const double end = cpu_seconds() + 0.5; step && !has_ended(&step); usleep(NAP))
        if (cpu_seconds() > end)
            kill(-step, cpu_seconds() > end + 1 ? SIGKILL : SIGTERM);
}
