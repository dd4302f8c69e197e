/* Strict stand-ins for the CUDA driver, NCCL and cuFFT, for tests on machines with no GPU. They are
 * found in place of the real libraries through LD_LIBRARY_PATH, and say nothing of speed.
 *
 *   - Work on a stream is not done until something waits for it, and then no more than that needs.
 *   - The host cannot touch device memory, which starts as NaN and ends at an unmapped page.
 *   - A send is not complete until a receive of the same size has taken it.
 *   - Misuse ends the program, as does anything still allocated when a context is released.
 *
 *   STANDIN_DEVICES=N        how many GPUs there are; 1 by default
 *   STANDIN_MESSAGES=FOLDER  where NCCL's messages go; without it NCCL fails to start
 *   STANDIN_FAIL_DEVICE=N    that GPU breaks for good, at launch number STANDIN_FAIL_LAUNCH
 *   STANDIN_MISSING=TEXT     kernels with that in their names are not found
 *   STANDIN_DROP_BARRIER=N   the Nth barrier that the kernels reach is skipped
 *   STANDIN_DROP_WAIT=N      the Nth stream to be created ignores its waits for events */
#pragma once

#include <cuda.h>
#include <stdbool.h>
#include <stddef.h>

#define REQUIRE(condition, ...) (void)((condition) || (standin_die(__VA_ARGS__), 0))
_Noreturn void standin_die(const char *format, ...) __attribute__((format(printf, 1, 2)));

long standin_setting(const char *name, long fallback);

/* Memory that ends where an unmapped page begins. */
char *standin_map(size_t bytes);

void standin_require_device(const void *memory, size_t bytes);
int standin_device(void);

/* Queues a copy of `data`. A task that returns false is not finished, and is run again later. */
typedef bool Task(void *data);
CUresult standin_queue(CUstream stream, Task *task, const void *data, size_t bytes);
