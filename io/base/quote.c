/* Escapes text for XML and CSV. */
#include "io/base/quote.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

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
