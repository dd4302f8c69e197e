/* What the tests of the file readers share. */
#ifndef CURLEW_SAMPLE_FILE_H
#define CURLEW_SAMPLE_FILE_H

#include "kernels/base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#define LENGTH(array) (sizeof(array) / sizeof *(array))

static inline void write_sample(const char *path, const void *bytes, size_t count)
{
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, count, file), count);
    assert_int_equal(fclose(file), 0);
}

static inline void expect_ok(Status status, const Error *error)
{
    if (status != STATUS_OK)
        fail_msg("%s", error->message);
}

static inline void expect_refusal(Status status, const Error *error, const char *words)
{
    if (status != STATUS_BAD_INPUT || !strstr(error->message, words))
        fail_msg("expected \"%s\", found \"%s\"", words, status ? error->message : "no error");
}

#endif
