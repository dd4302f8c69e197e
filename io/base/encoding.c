/* Names the encodings of text files, and converts them to UTF-8 with iconv. */
#include "io/base/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

/* Converts up to the first character that is invalid, which sets `invalid`, or incomplete. `*out`
 * needs space for 3 bytes for each byte converted. */
static Status convert(const char *from, const char *to, const char **in, size_t *left, char **out,
                      bool *invalid, Error *error)
{
    iconv_t converter = iconv_open(to, from);
    if ((intptr_t)converter == -1)
        return FAIL(error, STATUS_FAILED, "iconv cannot convert %s to %s: %s", from, to,
                    strerror(errno));
    size_t space = 3 * *left;
    *invalid = iconv(converter, (char **)in, left, out, &space) == (size_t)-1 && errno == EILSEQ;
    iconv_close(converter);
    return STATUS_OK;
}

/* UTF-16 without a byte order mark shows in the zero half of its first character. */
Encoding encoding_of(const char *start, size_t length, size_t *bom)
{
    const bool little = length >= 2 && memcmp(start, "\xFF\xFE", 2) == 0;
    const bool big = length >= 2 && memcmp(start, "\xFE\xFF", 2) == 0;
    *bom = little || big ? 2 : length >= 3 && memcmp(start, UTF8_BOM, 3) == 0 ? 3 : 0;
    if (little || (length >= 2 && start[0] && !start[1]))
        return ENCODING_UTF16LE;
    return big || (length >= 2 && !start[0] && start[1]) ? ENCODING_UTF16BE : ENCODING_BYTES;
}

Status encoding_decode(Encoding encoding, const char **in, size_t *left, char **out, Error *error)
{
    if (encoding == ENCODING_BYTES) {
        *out = mempcpy(*out, *in, *left);
        *in += *left;
        *left = 0;
        return STATUS_OK;
    }
    const char *name = encoding == ENCODING_UTF16LE ? "UTF-16LE" : "UTF-16BE";
    for (bool invalid;; *in += 2, *left -= 2) {
        TRY(convert(name, "UTF-8", in, left, out, &invalid, error));
        if (!invalid)
            return STATUS_OK;
        *out = stpcpy(*out, UTF8_REPLACEMENT); /* for half of a surrogate pair */
    }
}

size_t encoding_stored_length(Encoding encoding, const char *decoded, size_t length)
{
    if (encoding == ENCODING_BYTES)
        return length;
    size_t stored = 0;
    for (const unsigned char *at = (const unsigned char *)decoded; length--; at++)
        stored += *at >= 0xF0 ? 4 : (*at & 0xC0) == 0x80 ? 0 : 2;
    return stored;
}

static Status repair(const char *text, const char *substitute, char *out, Error *error)
{
    for (size_t left = strlen(text);; text++, left--) {
        /* Converting to UTF-16 finds where the valid text ends. The result is overwritten. */
        const char *valid = text;
        bool invalid;
        TRY(convert("UTF-8", "UTF-16LE", &text, &left, &(char *){out}, &invalid, error));
        out = mempcpy(out, valid, (size_t)(text - valid));
        *out = '\0';
        if (left == 0)
            return STATUS_OK;
        const bool control = (unsigned char)*text > 0x80 && (unsigned char)*text < 0xA0;
        if (substitute || control)
            out = stpcpy(out, substitute ? substitute : UTF8_REPLACEMENT);
        else
            TRY(convert("CP1252", "UTF-8", &(const char *){text}, &(size_t){1}, &out, &invalid,
                        error));
    }
}

char *encoding_repair(const char *text, const char *substitute, Error *error)
{
    char *copy = allocate(3 * strlen(text) + 1, 1, error);
    if (copy && repair(text, substitute, copy, error) == STATUS_OK)
        return copy;
    free(copy);
    return NULL;
}
