/* Reads the variables that MPI launchers and Slurm set, and refuses launches that cannot work. */
#include "src/launch/environment.h"

#include "io/base/file.h"

#include <limits.h>
#include <mpi.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int environment_number(const char *variable, int otherwise)
{
    const char *text = getenv(variable);
    char *end = NULL;
    const long number = text ? strtol(text, &end, 10) : -1;
    return end == text || number < 0 || number > INT_MAX ? otherwise : (int)number;
}

/* The shell of `srun --pty` has a task's variables, but what is typed there runs once. The steps
 * that it starts inherit SLURM_PTY_PORT too, and differ in that their tasks read from a pipe. */
static bool in_srun_shell(void)
{
    const int task = environment_number("SLURM_TASK_PID", 0);
    struct stat input;
    const bool piped =
        stat(path_of("/proc/%d/fd/0", task).text, &input) == 0 && S_ISFIFO(input.st_mode);
    return getenv("SLURM_PTY_PORT") && task != getpid() && !piped;
}

Environment environment_read(void)
{
    Environment environment = {.by_mpirun =
                                   getenv("OMPI_COMM_WORLD_SIZE") || getenv("MPI_LOCALNRANKS")};
    if (!environment.by_mpirun && in_srun_shell())
        return environment;
    static const char *const ranks[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
                                        "PALS_RANKID", NULL};
    for (const char *const *rank = ranks; *rank && !environment.in_mpi_job; rank++) {
        environment.in_mpi_job = getenv(*rank) != NULL;
        environment.rank = environment_number(*rank, 0);
    }
    const int tasks = environment_number("SLURM_STEP_NUM_TASKS", 1);
    if (!environment.by_mpirun && tasks > 1) {
        environment.srun_tasks = tasks;
        environment.rank = environment_number("SLURM_PROCID", environment.rank);
    }
    return environment;
}

Status environment_refuse_copies(Environment environment, Error *error)
{
    if (environment.rank > 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s", "");
    return FAIL(error, STATUS_BAD_INPUT,
                "srun started %d separate copies, not one job of %d ranks. Leave srun out and give "
                "-n WORKERS in the allocation, or use `srun --mpi=pmix` without -n, which gives up "
                "recovery",
                environment.srun_tasks, environment.srun_tasks);
}

Status environment_refuse_launcher(const char *why, Error *error)
{
    const Environment environment = environment_read();
    if (!environment.by_mpirun && environment.srun_tasks == 0)
        return STATUS_OK;
    if (environment.rank == 0)
        fprintf(stderr, "curlew: %s\n", why);
    /* mpirun ends the job when the first rank fails, so all wait until rank 0 has printed. */
    if (environment.by_mpirun && environment.in_mpi_job) {
        MPI_Init(NULL, NULL);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Finalize();
    }
    return FAIL(error, STATUS_BAD_INPUT, "%s", "");
}

bool environment_is_rank(Environment environment, int workers, Status *status, Error *error)
{
    if (environment.srun_tasks > 0 && (workers > 0 || !environment.in_mpi_job)) {
        *status = environment_refuse_copies(environment, error);
        return false;
    }
    if (environment.by_mpirun && workers > 0)
        *status = FAIL(error, STATUS_BAD_INPUT,
                       "-n starts an MPI job, but this is already one: leave out mpirun or -n");
    return environment.by_mpirun || (environment.in_mpi_job && workers == 0);
}

/* Under OMP_PROC_BIND, GCC's OpenMP binds the main thread to one processor as it is loaded. So
 * the affinity is noted before any library starts, and every forked child gets it back. */
static cpu_set_t affinity_at_start;

static void restore_affinity(void)
{
    sched_setaffinity(0, sizeof affinity_at_start, &affinity_at_start);
}

static void note_affinity(void)
{
    if (sched_getaffinity(0, sizeof affinity_at_start, &affinity_at_start) == 0)
        pthread_atfork(NULL, NULL, restore_affinity);
}

__attribute__((used, section(".preinit_array"))) static void (*const first)(void) = note_affinity;

int environment_processors(void)
{
    const int count = CPU_COUNT(&affinity_at_start);
    return count > 0 ? count : (int)sysconf(_SC_NPROCESSORS_ONLN);
}

/* Counts the processors in one of Linux's hexadecimal masks of the first one's neighbours. */
static int count_siblings(const char *name)
{
    char mask[4096] = "";
    file_read_line(path_of("/sys/devices/system/cpu/cpu0/topology/%s", name).text, mask,
                   sizeof mask);
    int count = 0;
    for (const char *digit = mask; *digit; digit++)
        count += __builtin_popcountl(strtoul((const char[]){*digit, '\0'}, NULL, 16));
    return count > 0 ? count : 1;
}

int environment_processors_per_core(void)
{
    return count_siblings("thread_siblings");
}

int environment_processors_per_package(void)
{
    return count_siblings("core_siblings");
}
