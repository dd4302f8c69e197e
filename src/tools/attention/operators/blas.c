/* Matrix products by CBLAS, with the BLAS's own threads turned off. */
#include "src/tools/attention/operators/blas.h"

#include <cblas.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>

/* Which BLAS provides cblas_sgemm is known only at run time. */
static struct {
    int64_t (*blis_get)(void);
    void (*blis_set)(int64_t);
    int (*openblas_get)(void);
    void (*openblas_set)(int);
    bool needs_lock; /* a serial OpenBLAS may have been built without locks */
} threads;

static void find(const char *name, void *function)
{
    void *found = dlsym(RTLD_DEFAULT, name);
    memcpy(function, &found, sizeof found);
}

static void find_controls(void)
{
    find("bli_thread_get_num_threads", &threads.blis_get);
    find("bli_thread_set_num_threads", &threads.blis_set);
    find("openblas_get_num_threads", &threads.openblas_get);
    find("openblas_set_num_threads", &threads.openblas_set);
    int (*openblas_parallel)(void) = NULL;
    find("openblas_get_parallel", &openblas_parallel);
    threads.needs_lock = openblas_parallel && openblas_parallel() == 0;
}

static int get_threads(void)
{
    if (threads.blis_get && threads.blis_set)
        return (int)threads.blis_get();
    return threads.openblas_get && threads.openblas_set ? threads.openblas_get() : 1;
}

static void set_threads(int count)
{
    if (threads.blis_get && threads.blis_set)
        threads.blis_set(count);
    else
        threads.openblas_set(count);
}

/* The setting may be global to the process, so only a caller that changed it changes it back. */
int blas_use_one_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_controls);
    const int before = get_threads();
    if (before > 1)
        set_threads(1);
    return before;
}

void blas_restore_threads(int before)
{
    if (before > 1)
        set_threads(before);
}

static void multiply(Matrix a, Matrix b, bool add, Matrix c)
{
    enum { NARROW = 8 }; /* columns, up to which packing `a` costs more than it saves */
    if (c.columns <= NARROW && !a.transposed && !b.transposed) {
        for (int j = 0; j < c.columns; j++)
            cblas_sgemv(CblasRowMajor, CblasNoTrans, a.rows, a.columns, 1, a.data, a.pitch,
                        b.data + j, b.pitch, add ? 1 : 0, c.data + j, c.pitch);
        return;
    }
    cblas_sgemm(CblasRowMajor, a.transposed ? CblasTrans : CblasNoTrans,
                b.transposed ? CblasTrans : CblasNoTrans, c.rows, c.columns,
                a.transposed ? a.rows : a.columns, 1, a.data, a.pitch, b.data, b.pitch, add ? 1 : 0,
                c.data, c.pitch);
}

void blas_multiply(Matrix a, Matrix b, bool add, Matrix c)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    if (threads.needs_lock)
        pthread_mutex_lock(&lock);
    multiply(a, b, add, c);
    if (threads.needs_lock)
        pthread_mutex_unlock(&lock);
}
