/* Allocates large arrays with mmap. */
#include "kernels/base/pages.h"

#include <sys/mman.h>

void *pages_allocate(size_t bytes, Error *error)
{
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        error_set(error, STATUS_FAILED, "out of memory: could not get %.1f MB; use more workers",
                  (double)bytes / 1e6);
        return NULL;
    }
#ifdef MADV_HUGEPAGE
    madvise(memory, bytes, MADV_HUGEPAGE);
#endif
    return memory;
}

void pages_free(void *memory, size_t bytes)
{
    if (memory)
        munmap(memory, bytes);
}
