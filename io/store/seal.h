/* The first 512 bytes of a checkpoint or snapshot: an HDF5 user block, which other readers skip.
 *
 *     | seal | rest of the header: all of HDF5's own structures | body: bare arrays |
 *
 * The seal is a few lines of text with the file's length and a checksum of the header. It is
 * checked before HDF5 sees the file, because HDF5 can crash or hang on damaged structures. */
#ifndef CURLEW_SEAL_H
#define CURLEW_SEAL_H

#include "kernels/base/error.h"
#include "kernels/grid/digest.h"

enum { SEAL_BYTES = 512, FORMAT_VERSION = 1, LONGEST_HEADER = 64 << 20 };

typedef enum FileKind { FILE_CHECKPOINT, FILE_SNAPSHOT } FileKind;
const char *file_kind_name(FileKind kind);

typedef struct Seal {
    FileKind kind;
    int version;
    int64_t bytes, header_bytes;
    Digest body;
} Seal;

/* Adds a stretch of the body that starts `offset` bytes into it. A checkpoint's sum is the digest
 * of its cells. Either kind of sum is the same however the body is cut up. */
void seal_add(FileKind kind, Digest *body, const void *data, int64_t offset, int64_t bytes);

/* Writes the seal over the start of a finished header. */
void seal_apply(const Seal *seal, char *header);

/* Checks the length and the header. Damage is STATUS_BAD_INPUT, as is a later format, for which
 * alone seal->version is then above FORMAT_VERSION. STATUS_FAILED is a failure to read. */
Status seal_read(const char *path, Seal *seal, Error *error);

/* Compares the sum of a body that has been read with the seal's. */
Status seal_check_sum(const char *path, const Seal *seal, Digest body, Error *error);

/* Reads the whole body, a piece at a time, and checks it. */
Status seal_check_body(const char *path, const Seal *seal, Error *error);

#endif
