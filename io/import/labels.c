/* Word lists that recognise times, flags, directions and totals by their names. */
#include "io/import/labels.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static bool is_among(const char *word, size_t length, const char *const *words)
{
    for (; *words; words++)
        if (strlen(*words) == length && strncasecmp(word, *words, length) == 0)
            return true;
    return false;
}

/* The length of the word at `text`, which is 4 for both "TimeStamp" and "time_s". */
static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalpha((unsigned char)text[length]) &&
           !(length > 0 && isupper((unsigned char)text[length]) &&
             islower((unsigned char)text[length - 1])))
        length++;
    return length;
}

static bool has_word(const char *name, const char *const *words)
{
    for (const char *at = name; *at; at += word_length(at) ? word_length(at) : 1)
        if (is_among(at, word_length(at), words))
            return true;
    return false;
}

/* "T" and "t_inlet" may well be temperatures, and "Id" a current. */
bool label_is_time(const char *name)
{
    static const char *const anywhere[] = {"time",     "times", "timestamp", "timestamps", "date",
                                           "datetime", "epoch", "elapsed",   "zeit",       NULL};
    static const char *const alone[] = {"step", "index",  "sample",  "frame",  "seq",
                                        "row",  "record", "seconds", "year",   "month",
                                        "day",  "hour",   "minute",  "second", NULL};
    static const char *const units[] = {"s", "sec", "ms", "us", "ns", "min", "h", NULL};
    if (has_word(name, anywhere))
        return true;
    const size_t length = word_length(name);
    const char *unit = name + length + strspn(name + length, " _([/");
    if (length == 1 && *name == 't')
        return !*unit || is_among(unit, strcspn(unit, ")]"), units);
    return strcmp(name, "id") == 0 || (!*unit && is_among(name, length, alone));
}

/* "air_quality" is a measurement. */
bool label_is_flag(const char *name)
{
    static const char *const anywhere[] = {"flag",  "flags",  "qc",   "qa",    "qcflag",
                                           "qflag", "status", "code", "codes", NULL};
    return has_word(name, anywhere) || strcasecmp(name, "quality") == 0;
}

/* "dir" alone may be direct sunlight. */
bool label_is_direction(const char *name)
{
    static const char *const compass[] = {"direction", "winddir",      "wdir",    "wd",
                                          "heading",   "azimuth",      "bearing", "course",
                                          "yaw",       "windrichtung", NULL};
    static const char *const wind[] = {"wind", NULL}, *const dir[] = {"dir", NULL};
    return has_word(name, compass) || (has_word(name, wind) && has_word(name, dir));
}

bool label_is_total(const char *cell)
{
    static const char *const words[] = {"total",    "sum",        "mean",    "average", "min",
                                        "max",      "minimum",    "maximum", "summe",   "gesamt",
                                        "ergebnis", "mittelwert", NULL};
    cell += *cell == '"';
    return *cell >= 'A' && is_among(cell, strcspn(cell, "\":,;|\t \r\n"), words);
}
