/* What the fuzz targets share. A broken promise aborts, which libFuzzer reports with the input. */
#pragma once

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define REQUIRE(condition, detail)                                                                 \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: not true: %s\n%s\n", __FILE__, __LINE__, #condition, detail);  \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

static char fuzz_path[64];

static inline void fuzz_remove_file(void)
{
    unlink(fuzz_path);
}

/* The path of a file in memory, which holds `bytes` and then zeros until the next call. */
static inline const char *fuzz_file(const void *bytes, size_t count, size_t length)
{
    static int file;
    if (!fuzz_path[0]) {
        snprintf(fuzz_path, sizeof fuzz_path, "/dev/shm/fuzz-sample-XXXXXX");
        file = mkstemp(fuzz_path);
        atexit(fuzz_remove_file);
    }
    REQUIRE(ftruncate(file, 0) == 0 && pwrite(file, bytes, count, 0) == (ssize_t)count &&
                ftruncate(file, (off_t)length) == 0,
            "no file for the sample");
    return fuzz_path;
}
