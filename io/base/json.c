/* Conversions between C values and jansson's, and JSON input and output in the C locale. */
#include "io/base/json.h"

#include "io/base/encoding.h"
#include "io/base/text.h"
#include "kernels/base/box.h"

#include <errno.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *json_from_text(const char *text)
{
    Error ignored;
    json_t *string = text ? json_string(text) : json_null();
    AUTO_FREE char *repaired = string ? NULL : encoding_repair(text, UTF8_REPLACEMENT, &ignored);
    return repaired ? json_string(repaired) : string;
}

json_t *json_from_number(double value)
{
    if (!isfinite(value))
        return json_null();
    return fabs(value) < 1e15 && value == trunc(value) ? json_integer((json_int_t)value)
                                                       : json_real(value);
}

const char *json_text_at(const json_t *object, const char *key, const char *otherwise)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : otherwise;
}

double json_number_at(const json_t *object, const char *key, double otherwise)
{
    const json_t *member = json_object_get(object, key);
    return json_is_number(member) ? json_number_value(member) : otherwise;
}

Path json_display_at(const json_t *object, const char *key, const char *otherwise)
{
    const json_t *member = json_object_get(object, key);
    if (json_is_integer(member))
        return path_of("%" JSON_INTEGER_FORMAT, json_integer_value(member));
    char number[NUMBER_TEXT];
    return path_of("%s", json_is_real(member) ? text_number(json_real_value(member), number)
                                              : json_text_at(object, key, otherwise));
}

/* The fewest digits, from 15 to 17, with which every real in `value` reads back unchanged. */
/* NOLINTNEXTLINE(misc-no-recursion): records are a few levels deep */
static int digits_for(json_t *value)
{
    int digits = DBL_DIG;
    for (char text[NUMBER_TEXT]; json_is_real(value) && digits < DBL_DECIMAL_DIG; digits++) {
        snprintf(text, sizeof text, "%.*g", digits, json_real_value(value));
        if (strtod(text, NULL) == json_real_value(value))
            break;
    }
    for (size_t i = 0; i < json_array_size(value); i++)
        digits = (int)max64(digits, digits_for(json_array_get(value, i)));
    for (void *at = json_object_iter(value); at; at = json_object_iter_next(value, at))
        digits = (int)max64(digits, digits_for(json_object_iter_value(at)));
    return digits;
}

/* jansson hands over a few bytes at a time, for which fwrite is slow. */
static int put_bytes(const char *bytes, size_t count, void *stream)
{
    for (size_t i = 0; i < count; i++)
        putc_unlocked(bytes[i], stream);
    return 0;
}

bool json_write(FILE *stream, json_t *value)
{
    locale_t before = text_locale_enter();
    const size_t flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION(digits_for(value));
    const bool written = json_dump_callback(value, put_bytes, stream, flags) == 0;
    text_locale_leave(before);
    return written;
}

json_t *json_parse(const char *line)
{
    locale_t before = text_locale_enter();
    json_t *value = json_loads(line, 0, NULL);
    text_locale_leave(before);
    return value;
}

Status json_read(const char *path, json_t **value, Error *error)
{
    *value = NULL;
    AUTO_STREAM FILE *stream = fopen(path, "re");
    if (!stream)
        return FAIL(error, STATUS_BAD_INPUT, "%s: %s", path, strerror(errno));
    json_error_t cause;
    locale_t before = text_locale_enter();
    *value = json_loadf(stream, 0, &cause);
    text_locale_leave(before);
    if (!*value && ferror(stream))
        error_set(error, STATUS_BAD_INPUT, "%s: %s", path, strerror(errno));
    else if (!*value && ftello(stream) == 0)
        *value = json_object();
    else if (!*value)
        error_set(error, STATUS_BAD_INPUT, "%s:%d: is not JSON: %s", path, cause.line, cause.text);
    return *value ? STATUS_OK : STATUS_BAD_INPUT;
}
