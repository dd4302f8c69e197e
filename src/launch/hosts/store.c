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
    return scratch_make_at(path.text) ? STATUS_OK : file_failure(path.text, "create", error);
}

pid_t store_open(const char *token)
{
    Error ignored;
    if (store_make(token, &ignored) != STATUS_OK)
        return 0;
    const pid_t owner = getpid(), guard = process_fork_apart("curlew-store");
    if (guard != 0)
        return guard;
    process_close_from(0);
    sigset_t all;
    sigfillset(&all);
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    while (getppid() == owner)
        sigwaitinfo(&all, NULL);
    file_remove_tree(store_folder(token).text, true);
    _exit(0);
}

void store_close(const char *token, pid_t guard)
{
    if (guard != 0)
        file_remove_tree(store_folder(token).text, true);
    if (guard > 0 && kill(guard, SIGKILL) == 0)
        waitpid(guard, NULL, 0);
}
