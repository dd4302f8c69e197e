/* Starts OpenMP's threads, after a trial with POSIX threads that can fail safely. */
#include "kernels/base/threads.h"

#include <ctype.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <string.h>

/* Memory for what an OpenMP library keeps for each thread. */
enum { WORKER_BYTES = 64 << 10, STACK_MARGIN = 256 << 10 };

/* OMP_STACKSIZE is a number of kilobytes, or of the unit that follows it. 0 if it is not set. */
static size_t stack_bytes(void)
{
    static const char units[] = "BKMG";
    const char *text = getenv("OMP_STACKSIZE");
    if (!text)
        return 0;
    char *end = NULL;
    const size_t number = strtoull(text, &end, 10);
    end += strspn(end, " ");
    const char *unit = strchr(units, *end ? toupper((unsigned char)*end) : 'K');
    return unit ? number << 10 * (unit - units) : 0;
}

typedef struct Trial {
    sem_t started, released;
} Trial;

/* A thread's first allocation can reserve far more address space than its stack does. */
static void *act_as_worker(void *context)
{
    Trial *trial = context;
    void *volatile memory = malloc(WORKER_BYTES);
    sem_post(&trial->started);
    while (sem_wait(&trial->released) != 0)
        continue;
    free(memory);
    return NULL;
}

/* How many of `wanted` more threads can be alive at once. */
static int try_threads(pthread_t *thread, int wanted)
{
    pthread_attr_t like_openmp;
    pthread_attr_init(&like_openmp);
    size_t bytes = stack_bytes();
    if (bytes == 0)
        pthread_attr_getstacksize(&like_openmp, &bytes);
    pthread_attr_setstacksize(&like_openmp, bytes + STACK_MARGIN);
    Trial trial;
    sem_init(&trial.started, 0, 0);
    sem_init(&trial.released, 0, 0);
    int count = 0;
    for (;
         count < wanted && pthread_create(&thread[count], &like_openmp, act_as_worker, &trial) == 0;
         count++)
        while (sem_wait(&trial.started) != 0)
            continue;
    for (int i = 0; i < count; i++)
        sem_post(&trial.released);
    for (int i = 0; i < count; i++)
        pthread_join(thread[i], NULL);
    sem_destroy(&trial.started);
    sem_destroy(&trial.released);
    pthread_attr_destroy(&like_openmp);
    return count;
}

Status threads_start(int count, Error *error)
{
    static _Thread_local int team = 1; /* OpenMP keeps its threads for the next parallel region */
    if (count <= team)
        return STATUS_OK;
    pthread_t *thread = allocate((size_t)count, sizeof *thread, error);
    if (!thread)
        return error->status;
    const int possible = team + try_threads(thread, count - team);
    free(thread);
    if (possible < count)
        return FAIL(
            error, STATUS_BAD_INPUT,
            "only %d of %d threads can be started, since each needs a stack and counts as "
            "a process; use fewer, raise `ulimit -v` or `ulimit -u`, or lower OMP_STACKSIZE",
            possible, count);
        /* At once, so that the stacks have their memory before the fields take theirs. */
#pragma omp parallel num_threads(count)
    {
#pragma omp barrier
    } team = count;
    return STATUS_OK;
}
