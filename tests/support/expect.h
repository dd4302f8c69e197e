/* cmocka, and assertions on a Status that show the message when they fail. */
#pragma once

#include "kernels/base/error.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))

/* cmocka's failures do not return, but older versions do not declare that. */
static inline void expect_ok(Status status, const Error *error)
{
    if (status != STATUS_OK) {
        fail_msg("refused: %s", error->message);
        __builtin_unreachable();
    }
}

static inline void expect_refusal(Status status, const Error *error, const char *words)
{
    if (status == STATUS_OK)
        fail_msg("accepted, instead of: %s", words);
    if (!strstr(error->message, words))
        fail_msg("expected \"%s\" in: %s", words, error->message);
    assert_int_equal(status, STATUS_BAD_INPUT);
}
