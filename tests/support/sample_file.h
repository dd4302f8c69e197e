/* What the tests of the file readers share. */
#pragma once

#include "tests/support/expect.h"

#include <stdio.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

static inline void write_sample(const char *path, const void *bytes, size_t count)
{
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, count, file), count);
    assert_int_equal(fclose(file), 0);
}
