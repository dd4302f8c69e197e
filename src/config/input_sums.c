/* Writes and parses the checksums of a deck's input files. */
#include "src/config/input_sums.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static Path key_of(const Config *config, int input)
{
    if (input >= FIRST_CONSTANT_FILE)
        return path_of("constants.%s", config->constant_file[input - FIRST_CONSTANT_FILE].name);
    const int field = input - MAX_PARAMETERS;
    return field < 0 ? path_of("model.%s", config->model->parameters[input].name)
                     : path_of("initial.%s", config->model->fields[field].name);
}

static Path label_of(const Config *config, int input)
{
    return path_of("# Checksum of %s: ", key_of(config, input).text);
}

char *input_sums_text(const Config *config, const InputSums *sums, Error *error)
{
    char *text = NULL;
    size_t bytes = 0;
    FILE *stream = open_memstream(&text, &bytes);
    if (stream) {
        for (int i = 0; sums && i < INPUT_FILES; i++)
            if (sums->checksum[i])
                fprintf(stream, "%s%016" PRIx64 "\n", label_of(config, i).text, sums->checksum[i]);
        fputs(config->text, stream);
        if (fclose(stream) == 0)
            return text;
    }
    free(text);
    error_set(error, STATUS_FAILED, "out of memory for the resolved deck");
    return NULL;
}

InputSums input_sums_parse(const Config *config, const char *text)
{
    InputSums sums = {{0}};
    for (int i = 0; i < INPUT_FILES; i++) {
        if (!input_file(config, i))
            continue;
        const Path label = label_of(config, i);
        const char *found = strstr(text, label.text);
        sums.checksum[i] = found ? strtoull(found + strlen(label.text), NULL, 16) : 0;
    }
    return sums;
}

Status input_refuse_change(const Config *config, int input, Error *error)
{
    return FAIL(error, STATUS_FAILED,
                "%s: was changed or removed while the job was using it as %s. Put it back as it "
                "was; the job can then --resume",
                input_file(config, input), key_of(config, input).text);
}

Path input_describe_change(const Config *config, int input)
{
    return path_of("%s: has changed since the results so far were computed with it as %s",
                   input_file(config, input), key_of(config, input).text);
}
