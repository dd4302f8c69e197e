/* Formats error messages, and allocates memory with a message on failure. */
#include "kernels/base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void error_set(Error *error, Status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->status = status;
}

Status error_context(Error *error, const char *format, ...)
{
    const Error cause = *error;
    char context[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    return FAIL(error, cause.status, "%s: %s", context, cause.message);
}

void *allocate(size_t count, size_t size, Error *error)
{
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        error_set(error, STATUS_FAILED, "out of memory: could not get %.1f MB",
                  (double)count * (double)size / 1e6);
    return memory;
}

void free_variable(void *address)
{
    free(*(void **)address);
}
