/* How every layer reports failure: a status, and a message for the user.
 *
 * A function that can fail returns Status and takes an Error last. The message says where, what
 * was expected and what was found, and has no "error:" prefix and no final newline. */
#pragma once

#include <stddef.h>

/* All but the last are also the program's exit statuses. */
typedef enum Status {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_BAD_INPUT = 2,
    STATUS_UNSTABLE = 3,
    STATUS_STOPPED = 75,
    STATUS_INTERRUPTED = 100 /* the team broke up: clean up locally, send nothing, and return */
} Status;

typedef struct Error {
    Status status;
    char message[1024];
} Error;

void error_set(Error *error, Status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Puts "CONTEXT: " in front of the message that is there, and returns its status. */
Status error_context(Error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Zeroed memory for free(), or NULL with `error` set. A count of 0 is allowed. */
void *allocate(size_t count, size_t size, Error *error);

#define FAIL(error, status, ...) (error_set((error), (status), __VA_ARGS__), (status))

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const Status tried = (call);                                                               \
        if (tried != STATUS_OK)                                                                    \
            return tried;                                                                          \
    } while (0)

/* Before a local variable: releases it however its block is left, so that TRY can return early.
 * AUTO(function) calls `function` with the variable's address, and AUTO_FREE frees a pointer. */
#define AUTO(function) __attribute__((cleanup(function)))
#define AUTO_FREE AUTO(free_variable)
void free_variable(void *address);
