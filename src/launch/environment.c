/* Reads the variables that MPI launchers and Slurm set, and refuses launches that cannot work. */
#include "src/launch/environment.h"

#include <limits.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int environment_number(const char *variable, int otherwise)
{
    const char *text = getenv(variable);
    char *end = NULL;
    const long number = text ? strtol(text, &end, 10) : -1;
    return end == text || number < 0 || number > INT_MAX ? otherwise : (int)number;
}

Environment environment_read(void)
{
    Environment environment = {.by_mpirun =
                                   getenv("OMPI_COMM_WORLD_SIZE") || getenv("MPI_LOCALNRANKS")};
    /* The shell of `srun --pty` has a task's variables, but what is typed there runs once. */
    if (!environment.by_mpirun && getenv("SLURM_PTY_PORT"))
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

int environment_processors(void)
{
    cpu_set_t set;
    if (sched_getaffinity(0, sizeof set, &set) == 0)
        return CPU_COUNT(&set);
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}
