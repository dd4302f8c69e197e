/* Resolves an operand that names a checkpoint, a snapshot or an output folder. */
#pragma once

#include "src/output/names.h"

/* An output folder stands for its final state. */
static inline Path final_or_file(const char *operand)
{
    const Path final = path_of("%s/" FINAL_NAME, operand);
    return file_exists(final.text) ? final : path_of("%s", operand);
}
