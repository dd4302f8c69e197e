#include "src/launch/place.h"

#include <limits.h>
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int place_number(const char *variable, int otherwise)
{
    const char *text = getenv(variable);
    char *end = NULL;
    const long number = text ? strtol(text, &end, 10) : -1;
    return end == text || number < 0 || number > INT_MAX ? otherwise : (int)number;
}

Place place_find(void)
{
    Place place = {.by_mpirun = getenv("OMPI_COMM_WORLD_SIZE") || getenv("MPI_LOCALNRANKS")};
    /* The shell of `srun --pty` has all the marks of a task, but what is typed there runs once. */
    if (!place.by_mpirun && getenv("SLURM_PTY_PORT"))
        return place;
    static const char *const ranks[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
                                        "PALS_RANKID", NULL};
    for (const char *const *rank = ranks; *rank && !place.in_mpi_job; rank++) {
        place.in_mpi_job = getenv(*rank) != NULL;
        place.rank = place_number(*rank, 0);
    }
    const int tasks = place_number("SLURM_STEP_NUM_TASKS", 1);
    if (!place.by_mpirun && tasks > 1) {
        place.srun_tasks = tasks;
        place.rank = place_number("SLURM_PROCID", place.rank);
    }
    return place;
}

Status place_refuse_copies(Place place, Error *error)
{
    if (place.rank > 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s", "");
    return FAIL(error, STATUS_BAD_INPUT,
                "srun started %d separate copies, not one job of %d ranks. Leave srun out and give "
                "-n WORKERS in the allocation, or use `srun --mpi=pmix` without -n, which gives up "
                "recovery",
                place.srun_tasks, place.srun_tasks);
}

Status place_refuse_launcher(const char *why, Error *error)
{
    const Place place = place_find();
    if (!place.by_mpirun && place.srun_tasks == 0)
        return STATUS_OK;
    if (place.rank == 0)
        fprintf(stderr, "curlew: %s\n", why);
    /* mpirun ends the job when the first rank exits with a failure, so all wait for the speaker. */
    if (place.by_mpirun && place.in_mpi_job) {
        MPI_Init(NULL, NULL);
        MPI_Barrier(MPI_COMM_WORLD);
        MPI_Finalize();
    }
    return FAIL(error, STATUS_BAD_INPUT, "%s", "");
}

bool place_is_rank(Place place, int workers, Status *status, Error *error)
{
    if (place.srun_tasks > 0 && (workers > 0 || !place.in_mpi_job)) {
        *status = place_refuse_copies(place, error);
        return false;
    }
    if (place.by_mpirun && workers > 0)
        *status = FAIL(error, STATUS_BAD_INPUT,
                       "-n starts an MPI job, but this is already one: leave out mpirun or -n");
    return place.by_mpirun || (place.in_mpi_job && workers == 0);
}

int place_processors(void)
{
    cpu_set_t set;
    if (sched_getaffinity(0, sizeof set, &set) == 0)
        return CPU_COUNT(&set);
    return (int)sysconf(_SC_NPROCESSORS_ONLN);
}
