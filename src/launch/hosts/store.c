/* Names, makes and removes a job's store. */
#include "src/launch/hosts/store.h"

#include "src/launch/process.h"
#include "src/launch/scratch.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

Path store_folder(const char *token)
{
    return path_of(SCRATCH_IN_MEMORY "%s", token);
}

Path store_launch_folder(const char *token, int launch)
{
    return path_of("%s/%s.%d", store_folder(token).text, token, launch);
}

Status store_make(const char *token, Error *error)
{
    const Path path = store_folder(token);
    return scratch_make_at(path.text) >= 0 ? STATUS_OK : file_failure(path.text, "create", error);
}

pid_t store_open(const char *token)
{
    const Path path = store_folder(token);
    AUTO_FD const int lock = scratch_make_at(path.text);
    const pid_t owner = getpid(), guard = lock < 0 ? -1 : process_fork_apart("curlew-store");
    if (guard != 0)
        return guard > 0 ? guard : 0;
    dup2(lock, 0);
    process_close_from(1);
    sigset_t all;
    sigfillset(&all);
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    while (getppid() == owner)
        sigwaitinfo(&all, NULL);
    close(0);
    scratch_leave(path.text);
    _exit(0);
}

void store_close(const char *token, pid_t guard)
{
    if (guard == 0)
        return;
    kill(guard, SIGKILL);
    waitpid(guard, NULL, 0);
    scratch_leave(store_folder(token).text);
}
