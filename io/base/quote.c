#include "io/base/quote.h"

#include "io/base/text.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

void json_text(FILE *stream, const char *text)
{
    if (!text) {
        fputs("null", stream);
        return;
    }
    fputc('"', stream);
    for (const unsigned char *at = (const unsigned char *)text; *at;) {
        const int length = *at < 0x80 ? 1 : text_utf8_length(at);
        if (length == 0)
            fputs("\\ufffd", stream);
        else if (*at == '"' || *at == '\\')
            fprintf(stream, "\\%c", *at);
        else if (*at < 0x20 || *at == 0x7f)
            fprintf(stream, "\\u%04x", *at);
        else
            fwrite(at, 1, (size_t)length, stream);
        at += length ? length : 1;
    }
    fputc('"', stream);
}

void json_number(FILE *stream, double value)
{
    char text[NUMBER_TEXT];
    fputs(isfinite(value) ? text_number(value, text) : "null", stream);
}

void xml_text(FILE *stream, const char *text)
{
    for (; *text; text++)
        if (strchr("<>&\"'\n\r\t", *text))
            fprintf(stream, "&#%d;", *text);
        else
            fputc(*text, stream);
}

/* Apostrophes of its own are passed over, so that csv_plain can tell which one was added. */
static bool is_formula(const char *text)
{
    char *end = NULL;
    (void)strtod(text, &end);
    const char first = text[strspn(text, "' \t\r\n")];
    return *end && first && strchr("=+-@", first);
}

const char *csv_plain(const char *cell)
{
    return cell + (*cell == '\'' && is_formula(cell + 1));
}

void csv_text(FILE *stream, const char *text)
{
    const char *quote = strpbrk(text, ",\"\r\n") ? "\"" : "";
    fputs(quote, stream);
    fputs(is_formula(text) ? "'" : "", stream);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', stream);
        fputc(*text, stream);
    }
    fputs(quote, stream);
}
