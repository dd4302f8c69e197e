/* What Curlew adds to jansson: values that JSON cannot hold as they are, members with defaults, and
 * reading and writing that do not depend on the locale of a host program. */
#pragma once

#include "io/base/file.h"

#include <jansson.h>

/* NULL gives null, and a byte that is not UTF-8 gives U+FFFD. */
json_t *json_from_text(const char *text);

/* A whole number gives an integer. NaN and the infinities give null. */
json_t *json_from_number(double value);

/* A member of `object`, or `otherwise` if it is absent or of another type. `object` may be NULL. */
const char *json_text_at(const json_t *object, const char *key, const char *otherwise);
double json_number_at(const json_t *object, const char *key, double otherwise);

/* The same for a string or a number that is to be printed. */
Path json_display_at(const json_t *object, const char *key, const char *otherwise);

/* Writes one line, without its end. False if `value` is NULL or memory ran out. A failure to write
 * is left in the stream's error indicator. */
bool json_write(FILE *stream, json_t *value);

/* NULL unless `line` holds one whole object or array. */
json_t *json_parse(const char *line);

/* `*value` is NULL after a failure. An empty file, as a crash can leave, gives an empty object. */
Status json_read(const char *path, json_t **value, Error *error);
