#include "kernels/threads.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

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

static void *pass_gate(void *gate)
{
    pthread_mutex_lock(gate);
    pthread_mutex_unlock(gate);
    return NULL;
}

/* How many of `wanted` more threads can be alive at once. */
static int try_threads(pthread_t *thread, int wanted)
{
    pthread_attr_t like_openmp;
    pthread_attr_init(&like_openmp);
    if (stack_bytes() > 0)
        pthread_attr_setstacksize(&like_openmp, stack_bytes());
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&gate);
    int started = 0;
    while (started < wanted &&
           pthread_create(&thread[started], &like_openmp, pass_gate, &gate) == 0)
        started++;
    pthread_mutex_unlock(&gate);
    for (int i = 0; i < started; i++)
        pthread_join(thread[i], NULL);
    pthread_attr_destroy(&like_openmp);
    return started;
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
