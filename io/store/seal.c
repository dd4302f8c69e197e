/* Writes and checks the checksummed first block of a checkpoint or snapshot. */
#include "io/store/seal.h"

#include "io/base/file.h"
#include "kernels/base/bits.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
              "bodies are written as they are in memory");

const char *file_kind_name(FileKind kind)
{
    return kind == FILE_CHECKPOINT ? "checkpoint" : "snapshot";
}

int seal_newest_version(FileKind kind)
{
    return kind == FILE_CHECKPOINT ? 2 : 1;
}

Status seal_check_version(const char *path, FileKind kind, int version, Error *error)
{
    const int newest = seal_newest_version(kind);
    if (version < 1 || version > newest)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: has format version %d, and this Curlew reads %s %d", path, version,
                    newest > 1 ? "versions 1 to" : "version", newest);
    return STATUS_OK;
}

static bool states_cell_bytes(const Seal *seal)
{
    return seal->kind == FILE_CHECKPOINT && seal->version == 2;
}

int seal_length(const Seal *seal)
{
    return states_cell_bytes(seal) ? 2 * SEAL_BYTES : SEAL_BYTES;
}

/* A snapshot's checksum; a full digest would cost more than writing the values. Each step is
 * invertible, so changing any one value changes the sum. The multipliers are from SplitMix64. */
WIDE static uint64_t sum_words(const char *data, int64_t first, int64_t count)
{
    uint64_t sum = 0;
    for (int64_t i = 0; i < count; i++) {
        uint32_t word;
        memcpy(&word, data + 4 * i, sizeof word);
        uint64_t mixed = (uint64_t)(first + i + 1) * 0x9e3779b97f4a7c15U ^ word;
        mixed = (mixed ^ mixed >> 30) * 0xbf58476d1ce4e5b9U;
        sum += mixed ^ mixed >> 27;
    }
    return sum;
}

void seal_add(Seal *seal, const void *data, int64_t offset, int64_t bytes)
{
    const int cell = seal->cell_bytes;
    const int64_t at = offset - seal->header_bytes;
    if (seal->kind == FILE_SNAPSHOT)
        seal->body.word[1] += sum_words(data, at / 4, bytes / 4);
    else if (offset < seal_sums_offset(seal))
        digest_add(&seal->body, data, cell, at / cell, bytes / cell);
    else
        seal->sums.word[1] += sum_words(data, at / 4, bytes / 4);
}

static void write_first_block(const Seal *seal, char *header)
{
    char body[DIGEST_TEXT];
    digest_text(seal->body, body);
    memset(header, 0, SEAL_BYTES);
    const int length = snprintf(
        header, SEAL_BYTES,
        "Curlew %s\nformat %d\nbytes %" PRId64 "\nheader_bytes %" PRId64 "\nbody_checksum %s\n",
        file_kind_name(seal->kind), seal->version, seal->bytes, seal->header_bytes, body);
    snprintf(header + length, (size_t)(SEAL_BYTES - length), "header_checksum %016" PRIx64 "\n",
             checksum_bytes(header, (size_t)seal->header_bytes, 0));
}

void seal_apply(const Seal *seal, char *header)
{
    if (states_cell_bytes(seal))
        snprintf(header + SEAL_BYTES, SEAL_BYTES,
                 "cell_bytes %d\nsums_bytes %" PRId64 "\nsums_checksum %016" PRIx64 "\n",
                 seal->cell_bytes, seal->sums_bytes, seal->sums.word[1]);
    write_first_block(seal, header);
}

/* This need not be strict, since check_header rebuilds the seal and compares the bytes. */
static uint64_t number_after(const char *text, const char *label, int skip, int base)
{
    const char *at = strstr(text, label);
    if (!at || strlen(at) < strlen(label) + (size_t)skip)
        return 0;
    char digits[17];
    snprintf(digits, sizeof digits, "%.16s", at + strlen(label) + skip);
    return strtoull(digits, NULL, base);
}

static Seal parse(const char *text)
{
    return (Seal){strncmp(text, "Curlew snapshot", 15) == 0 ? FILE_SNAPSHOT : FILE_CHECKPOINT,
                  (int)(number_after(text, "\nformat ", 0, 10) & INT_MAX),
                  (int64_t)number_after(text, "\nbytes ", 0, 10),
                  (int64_t)number_after(text, "\nheader_bytes ", 0, 10),
                  {{number_after(text, "\nbody_checksum ", 0, 16),
                    number_after(text, "\nbody_checksum ", 16, 16)}},
                  sizeof(PinnCell32)};
}

static Status altered(const char *path, const char *part, Error *error)
{
    return FAIL(error, STATUS_BAD_INPUT, "%s: damaged or altered: the checksum of its %s is wrong",
                path, part);
}

/* Also reads the second block, if the seal has one. */
static Status check_header(int fd, const char *path, Seal *seal, const char *text, Error *error)
{
    if (seal->header_bytes < seal_length(seal) || seal->header_bytes > LONGEST_HEADER)
        return altered(path, "header", error);
    AUTO_FREE char *header = allocate((size_t)seal->header_bytes, 1, error);
    if (!header)
        return STATUS_FAILED;
    TRY(file_read_at(fd, path, header, seal->header_bytes, 0, error));
    write_first_block(seal, header);
    if (states_cell_bytes(seal)) {
        header[seal_length(seal) - 1] = '\0';
        const char *second = header + SEAL_BYTES;
        seal->cell_bytes = (int)(number_after(second, "cell_bytes ", 0, 10) & INT_MAX);
        seal->sums_bytes = (int64_t)number_after(second, "sums_bytes ", 0, 10);
        seal->sums.word[1] = number_after(second, "sums_checksum ", 0, 16);
    }
    const bool possible = seal->cell_bytes > 0 && seal->cell_bytes <= WIDEST_CELL &&
                          seal->cell_bytes % 4 == 0 && seal->sums_bytes >= 0 &&
                          seal_sums_offset(seal) >= seal->header_bytes;
    return possible && memcmp(header, text, SEAL_BYTES) == 0 ? STATUS_OK
                                                             : altered(path, "header", error);
}

Status seal_read(const char *path, Seal *seal, Error *error)
{
    *seal = (Seal){0};
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* a pipe must not block */
    if (fd < 0 && (errno == ENOENT || errno == ENOTDIR))
        return FAIL(error, STATUS_BAD_INPUT, "%s: %s", path, strerror(errno));
    if (fd < 0)
        return file_failure(path, "open", error);
    struct stat about;
    if (fstat(fd, &about) != 0 || !S_ISREG(about.st_mode))
        return FAIL(error, STATUS_BAD_INPUT, "%s: not a regular file", path);
    char text[SEAL_BYTES + 1] = "";
    TRY(file_read_at(fd, path, text, min64(SEAL_BYTES, about.st_size), 0, error));
    if (strncmp(text, "Curlew ", (size_t)min64(7, about.st_size)) != 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: not a checkpoint or snapshot as Curlew wrote it, or its start is damaged",
                    path);
    if (about.st_size < SEAL_BYTES)
        return FAIL(error, STATUS_BAD_INPUT, "%s: truncated", path);
    Seal found = parse(text);
    TRY(check_header(fd, path, &found, text, error));
    *seal = found;
    TRY(seal_check_version(path, seal->kind, seal->version, error));
    if (about.st_size != seal->bytes)
        return FAIL(error, STATUS_BAD_INPUT, "%s: %s: it has %" PRId64 " bytes, not %" PRId64, path,
                    about.st_size < seal->bytes ? "truncated" : "altered", (int64_t)about.st_size,
                    seal->bytes);
    return STATUS_OK;
}

Status seal_check_sum(const char *path, const Seal *seal, Digest body, Error *error)
{
    if (memcmp(&body, &seal->body, sizeof body) != 0)
        return altered(path, seal->kind == FILE_CHECKPOINT ? "cells" : "values", error);
    return STATUS_OK;
}

Status seal_check_sums(const char *path, const Seal *seal, Digest sums, Error *error)
{
    return sums.word[1] == seal->sums.word[1] ? STATUS_OK : altered(path, "averages", error);
}

Status seal_check_body(const char *path, const Seal *seal, Error *error)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return file_failure(path, "open", error);
    char piece[1 << 16];
    const int64_t most = (int64_t)sizeof piece / seal->cell_bytes * seal->cell_bytes;
    Seal found = *seal;
    found.body = found.sums = (Digest){0};
    for (int64_t at = seal->header_bytes, bytes; at < seal->bytes; at += bytes) {
        bytes =
            min64(most, (at < seal_sums_offset(seal) ? seal_sums_offset(seal) : seal->bytes) - at);
        TRY(file_read_at(fd, path, piece, bytes, at, error));
        seal_add(&found, piece, at, bytes);
    }
    TRY(seal_check_sum(path, seal, found.body, error));
    return seal_check_sums(path, seal, found.sums, error);
}
