/* Runs a GPU kernel on the host. A block's threads are fibres, which yield only at a barrier or a
 * shuffle.
 *
 * Each warp runs as far as it can before the next starts, and the last block goes first. So
 * whatever relies on an order that no barrier gives reads too early or too late, and shared memory
 * starts as NaN. Threads that do not meet at the same barrier or shuffle end the program. */
#include "threads.h"

#include "standin.h"

#include <stdlib.h>
#include <ucontext.h>

enum { WARP = 32, MAX_THREADS = 256, STACK = 96 << 10, SHARED = 48 << 10, MAX_SITES = 256 };

typedef enum State { READY, AT_SHUFFLE, AT_BARRIER, DONE } State;

/* A context only starts a fibre; switching by swapcontext would cost two system calls. */
typedef struct Fibre {
    void *resume[5];
    bool started;
    State state;
    const char *site;
    uint64_t offered, received;
    int by;
} Fibre;

Index threadIdx, blockIdx, blockDim, gridDim;
float *threads_shared;
static Fibre fibre[MAX_THREADS], *running;
static void *scheduler[5];
static Kernel *the_kernel;
static const void *the_argument;

__attribute__((noinline)) static void jump(void **to)
{
    __builtin_longjmp(to, 1);
}

__attribute__((noinline)) static void yield(State state, const char *site)
{
    running->state = state;
    running->site = site;
    if (!__builtin_setjmp(running->resume))
        jump(scheduler);
}

static void fibre_main(void)
{
    for (;;) {
        the_kernel(the_argument);
        yield(DONE, NULL);
    }
}

static void start(void)
{
    static char stacks[MAX_THREADS][STACK];
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stacks[running - fibre], .ss_size = STACK};
    makecontext(&context, fibre_main, 0);
    running->started = true;
    setcontext(&context);
}

__attribute__((noinline)) static void run_fibre(unsigned thread)
{
    running = &fibre[thread];
    threadIdx = (Index){thread % blockDim.x, thread / blockDim.x, 0};
    if (__builtin_setjmp(scheduler))
        return;
    if (!running->started)
        start();
    jump(running->resume);
}

/* STANDIN_DROP_BARRIER=N removes the Nth barrier of the source that the program comes to. */
static bool is_dropped(const char *site)
{
    static const char *seen[MAX_SITES];
    static long dropped = -1;
    dropped = dropped < 0 ? standin_setting("STANDIN_DROP_BARRIER", 0) : dropped;
    site = strrchr(site, '/'); /* a file can be included by more than one path */
    for (long n = 0; n < dropped && n < MAX_SITES; n++) {
        seen[n] = seen[n] ? seen[n] : site;
        if (strcmp(seen[n], site) == 0)
            return n + 1 == dropped;
    }
    return false;
}

void threads_barrier(const char *site)
{
    if (!is_dropped(site))
        yield(AT_BARRIER, site);
}

uint64_t threads_shuffle(unsigned lanes, uint64_t value, int by, const char *site)
{
    REQUIRE(lanes == UINT32_MAX, "%s: only whole warps can shuffle here", site);
    running->offered = value;
    running->by = by;
    yield(AT_SHUFFLE, site);
    return running->received;
}

static void run_warp(unsigned first)
{
    for (Fibre *lane = &fibre[first];;) {
        const char *site = NULL;
        for (int i = 0; i < WARP; i++) {
            if (lane[i].state == READY)
                run_fibre(first + i);
            site = lane[i].state == AT_SHUFFLE ? lane[i].site : site;
        }
        if (!site)
            return;
        for (int i = 0; i < WARP; i++) {
            REQUIRE(lane[i].state == AT_SHUFFLE && lane[i].site == site, "%s: a shuffle diverges",
                    site);
            const int from = i + lane[i].by;
            lane[i].received = lane[from >= 0 && from < WARP ? from : i].offered;
            lane[i].state = READY;
        }
    }
}

static void run_block(unsigned threads)
{
    for (unsigned t = 0; t < threads; t++)
        fibre[t].state = READY;
    for (bool waiting = true; waiting;) {
        for (unsigned t = 0; t < threads; t += WARP)
            run_warp(t);
        const Fibre first = fibre[0];
        waiting = first.state == AT_BARRIER;
        for (unsigned t = 0; t < threads; t++) {
            REQUIRE(fibre[t].state == first.state && fibre[t].site == first.site,
                    "%s: not all threads reach this barrier", waiting ? first.site : fibre[t].site);
            fibre[t].state = READY;
        }
    }
}

void threads_run(Kernel *kernel, const void *argument, Index grid, Index block, size_t shared_bytes)
{
    static char *shared;
    const unsigned threads = block.x * block.y;
    REQUIRE(threads <= MAX_THREADS && threads % WARP == 0 && block.z == 1 && grid.z == 1,
            "a block of %u threads", threads);
    REQUIRE(shared_bytes <= SHARED && shared_bytes % 16 == 0, "%zu bytes of shared memory",
            shared_bytes);
    shared = shared ? shared : standin_map(SHARED);
    threads_shared = (float *)(shared + SHARED - shared_bytes);
    the_kernel = kernel;
    the_argument = argument;
    gridDim = grid;
    blockDim = block;
    for (uint64_t n = (uint64_t)grid.x * grid.y; n-- > 0;) {
        blockIdx = (Index){n % grid.x, n / grid.x, 0};
        memset(threads_shared, 0xff, shared_bytes);
        run_block(threads);
    }
}
