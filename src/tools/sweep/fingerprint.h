/* A hash of all that decides a run's results: its resolved deck without the keys that only say how
 * and where to run it, and the content of its input files. The end of the run stands apart, as in
 * "0123456789abcdef steps 20", since a run can be extended to a later end. */
#pragma once

#include "io/base/json.h"

enum { FINGERPRINT_TEXT = 64 };

/* Unless `with_model`, it leaves out model.file, which may be edited once the resolved deck holds
 * its source. `files` is a cache that starts as an empty object: each input file is read only once,
 * and again if it has been written to. */
Status fingerprint_make(const char *resolved, bool with_model, json_t *files,
                        char text[FINGERPRINT_TEXT], Error *error);

/* Whether the two differ only in that `later` ends later. */
bool fingerprint_extends(const char *later, const char *earlier);
