/* The seal: the first 512 bytes of a checkpoint or snapshot, which hold its checksums. It is an
 * HDF5 user block, so other readers skip it.
 *
 *     | seal | rest of the header: all of HDF5's own structures | body: bare arrays |
 *
 * The seal is a few lines of text with the file's length and the checksums of header and body.
 * The header is checked before HDF5 sees it, since damage there can make HDF5 crash or hang.
 *
 * The first 512 bytes have the same lines in every format, so that any release can tell a newer
 * file from a damaged one. A checkpoint of format 2 has a second block of 512 bytes, which the
 * header's checksum covers, for `cell_bytes` and for the length and checksum of its sums. */
#pragma once

#include "kernels/base/error.h"
#include "kernels/grid/digest.h"

enum { SEAL_BYTES = 512, LONGEST_HEADER = 64 << 20 };

typedef enum FileKind { FILE_CHECKPOINT, FILE_SNAPSHOT } FileKind;
const char *file_kind_name(FileKind kind);

typedef struct Seal {
    FileKind kind;
    int version;
    int64_t bytes, header_bytes;
    Digest body;
    int cell_bytes; /* of one record of a checkpoint; 32 in format 1 */
    /* The sums of a checkpoint's averages end its body, and are not counted in `body`. */
    int64_t sums_bytes;
    Digest sums;
} Seal;

static inline int64_t seal_sums_offset(const Seal *seal)
{
    return seal->bytes - seal->sums_bytes;
}

/* The newest format that this Curlew reads and writes. */
int seal_newest_version(FileKind kind);

/* Refuses a file of any other format. */
Status seal_check_version(const char *path, FileKind kind, int version, Error *error);

/* The bytes that the seal takes at the start of the file. */
int seal_length(const Seal *seal);

/* Adds to the seal the checksum of a part of the body, at `offset` in the file. A checkpoint's
 * checksum is the digest of its cells. A part must hold whole cells or only sums, and the total
 * does not depend on how the body is split. */
void seal_add(Seal *seal, const void *data, int64_t offset, int64_t bytes);

/* Writes the seal over the start of a finished header. */
void seal_apply(const Seal *seal, char *header);

/* Checks the file's length and its header. Damage and a newer format are both STATUS_BAD_INPUT;
 * only the latter leaves seal->version above seal_newest_version. A read error is STATUS_FAILED. */
Status seal_read(const char *path, Seal *seal, Error *error);

/* Compare the checksum of what has been read with the seal's. */
Status seal_check_sum(const char *path, const Seal *seal, Digest body, Error *error);
Status seal_check_sums(const char *path, const Seal *seal, Digest sums, Error *error);

/* Reads the whole body, a piece at a time, and checks it. */
Status seal_check_body(const char *path, const Seal *seal, Error *error);
