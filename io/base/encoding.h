/* Turns the bytes of a user's text file into UTF-8, with iconv. Every encoding that Curlew accepts
 * is named here, except in decks, which libyaml decodes itself. */
#pragma once

#include "kernels/base/error.h"

#define UTF8_BOM "\xEF\xBB\xBF"
#define UTF8_REPLACEMENT "\xEF\xBF\xBD" /* U+FFFD */

/* ENCODING_BYTES is UTF-8 or an older encoding that extends ASCII, and is passed on unchanged. */
typedef enum Encoding { ENCODING_BYTES, ENCODING_UTF16LE, ENCODING_UTF16BE } Encoding;

/* The encoding of a file, from its first 3 bytes or more (fewer if that is all it has). Sets `bom`
 * to the length of its byte order mark, or 0. */
Encoding encoding_of(const char *start, size_t length, size_t *bom);

/* Decodes one block of a stream and advances the three arguments, as iconv does. `*out` needs space
 * for 3 times `*left`. A character split by the end of the block is left for the next call. */
Status encoding_decode(Encoding encoding, const char **in, size_t *left, char **out, Error *error);

/* How many bytes of the file were decoded into these `length` bytes. */
size_t encoding_stored_length(Encoding encoding, const char *decoded, size_t length);

/* A copy for free() that is valid UTF-8, or NULL. Each invalid byte becomes `substitute` (3 bytes
 * at most). If that is NULL, the byte is read as Latin-1 with Windows' euro sign. */
char *encoding_repair(const char *text, const char *substitute, Error *error);
