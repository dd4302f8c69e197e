/* The first line of the input is a deck's calibrate.parameters, and the rest its observations. */
#include "fuzz.h"
#include "io/base/text.h"
#include "src/tools/calibrate/problem.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    static Config *config;
    Error error;
    REQUIRE(config || config_load(SAMPLE_DECK, 0, NULL, &config, &error) == STATUS_OK,
            error.message);
    const uint8_t *table = memchr(bytes, '\n', count);
    if (!table)
        return 0;
    const size_t first = (size_t)(table - bytes), rest = count - first - 1;
    char *words[] = {
        text_format(&error, "calibrate.parameters=%.*s", (int)first, (const char *)bytes),
        text_format(&error, "calibrate.observations=%s", fuzz_file(table + 1, rest, rest))};
    /* A model of one's own would be compiled. */
    if (!strcasestr(words[0], "code") && !strcasestr(words[0], "file")) {
        Problem problem;
        const Status status = problem_open(&problem, config, 2, words, &error);
        REQUIRE(status == STATUS_OK || status == STATUS_BAD_INPUT, error.message);
        problem_close(&problem);
    }
    free(words[0]);
    free(words[1]);
    return 0;
}
