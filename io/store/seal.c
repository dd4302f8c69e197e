/* Writes and checks the checksummed first block of a checkpoint or snapshot. */
#include "io/store/seal.h"

#include "io/base/file.h"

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

/* A snapshot's checksum; a full digest would cost more than writing the values. Each step is
 * invertible, so changing any one value changes the sum. The multipliers are from SplitMix64. */
static uint64_t sum_words(const char *data, int64_t first, int64_t count)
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

void seal_add(FileKind kind, Digest *body, const void *data, int64_t offset, int64_t bytes)
{
    const int64_t cell = sizeof(PinnCell32);
    if (kind == FILE_CHECKPOINT)
        digest_add(body, data, offset / cell, bytes / cell);
    else
        body->word[1] += sum_words(data, offset / 4, bytes / 4);
}

void seal_apply(const Seal *seal, char *header)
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
                    number_after(text, "\nbody_checksum ", 16, 16)}}};
}

static Status altered(const char *path, const char *part, Error *error)
{
    return FAIL(error, STATUS_BAD_INPUT, "%s: damaged or altered: the checksum of its %s is wrong",
                path, part);
}

static Status check_header(int fd, const char *path, const Seal *seal, const char *text,
                           Error *error)
{
    if (seal->header_bytes < SEAL_BYTES || seal->header_bytes > LONGEST_HEADER)
        return altered(path, "header", error);
    AUTO_FREE char *header = allocate((size_t)seal->header_bytes, 1, error);
    if (!header)
        return STATUS_FAILED;
    TRY(file_read_at(fd, path, header, seal->header_bytes, 0, error));
    seal_apply(seal, header);
    return memcmp(header, text, SEAL_BYTES) == 0 ? STATUS_OK : altered(path, "header", error);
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
    const Seal found = parse(text);
    TRY(check_header(fd, path, &found, text, error));
    *seal = found;
    if (seal->version != FORMAT_VERSION)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: has format version %d, and this Curlew reads version %d", path,
                    seal->version, FORMAT_VERSION);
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

Status seal_check_body(const char *path, const Seal *seal, Error *error)
{
    AUTO_FD int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return file_failure(path, "open", error);
    PinnCell32 piece[2048];
    Digest body = {{0}};
    for (int64_t at = seal->header_bytes; at < seal->bytes; at += (int64_t)sizeof piece) {
        const int64_t bytes = min64(sizeof piece, seal->bytes - at);
        TRY(file_read_at(fd, path, piece, bytes, at, error));
        seal_add(seal->kind, &body, piece, at - seal->header_bytes, bytes);
    }
    return seal_check_sum(path, seal, body, error);
}
