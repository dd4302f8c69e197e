/* Computes the stamps and checksums that show whether a file has changed. */
#include "io/base/file_sum.h"

#include "kernels/grid/digest.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { BLOCK_BYTES = 1 << 20 };

int file_open_regular(const char *path)
{
    struct stat about;
    const bool regular = stat(path, &about) == 0 && S_ISREG(about.st_mode);
    return regular ? open(path, O_RDONLY | O_CLOEXEC) : -1;
}

/* Without the device, whose number differs between the clients of a network file system. */
static uint64_t stamp_of(const struct stat *about)
{
    const int64_t facts[] = {(int64_t)about->st_ino, about->st_size,        about->st_mtim.tv_sec,
                             about->st_mtim.tv_nsec, about->st_ctim.tv_sec, about->st_ctim.tv_nsec};
    return checksum_bytes(facts, sizeof facts, 0);
}

uint64_t file_stamp(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 ? stamp_of(&about) : 0;
}

uint64_t file_stamp_of_open(int fd)
{
    struct stat about;
    return fstat(fd, &about) == 0 ? stamp_of(&about) : 0;
}

bool file_sum(int fd, int share, int shares, uint64_t *sum)
{
    struct stat about = {0};
    Error ignored;
    AUTO_FREE char *block = allocate(BLOCK_BYTES, 1, &ignored);
    bool read = block && fstat(fd, &about) == 0;
    *sum = 0;
    for (int64_t at = (int64_t)share * BLOCK_BYTES; read && at < about.st_size;
         at += (int64_t)shares * BLOCK_BYTES) {
        const int64_t bytes = min64(BLOCK_BYTES, about.st_size - at);
        read = file_read_at(fd, "", block, bytes, at, &ignored) == STATUS_OK;
        *sum += checksum_bytes(block, (size_t)bytes, (uint64_t)at);
    }
    return read;
}
