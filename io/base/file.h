/* File operations whose errors name the file and the cause, and drafts, which replace a file
 * atomically so that a reader never sees half of it. */
#pragma once

#include "kernels/base/error.h"

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* A path that had to be truncated is still longer than the system allows, so using it fails. */
typedef struct Path {
    char text[PATH_MAX + 1];
} Path;

Path path_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Before a local descriptor or stream: closes it when the block is left, unless it is negative or
 * NULL. A failure to close goes unreported, so these are not for a file that has been written. */
#define AUTO_FD AUTO(file_close_variable)
#define AUTO_STREAM AUTO(stream_close_variable)
void file_close_variable(const int *fd);
void stream_close_variable(FILE *const *stream);

/* What a file is called until it is whole. */
#define PARTIAL_SUFFIX ".partial"

/* STATUS_FAILED, with "PATH: could not ACTION: " and the meaning of errno. */
Status file_failure(const char *path, const char *action, Error *error);

/* These transfer all of `bytes`, or fail. A file that ends too soon is STATUS_BAD_INPUT. */
Status file_write_at(int fd, const char *path, const void *data, int64_t bytes, int64_t offset,
                     Error *error);
Status file_read_at(int fd, const char *path, void *data, int64_t bytes, int64_t offset,
                    Error *error);

/* Adds to the end of a file, which is created if need be. A failure leaves none of `text`. */
Status file_append(const char *path, const char *text, size_t bytes, Error *error);

/* The same for a file that is open, and which this closes. */
Status file_append_to(int fd, const char *path, const char *text, size_t bytes, Error *error);

/* For a file that processes on several hosts write. An NFS client pads a write with zeros if it
 * lies past the end of the file, so one process sets the length before the others open it. Space is
 * reserved if the disk has it; otherwise the writes will fail. `name` is for messages. */
Status file_set_length(int fd, const char *name, int64_t bytes, Error *error);
Status file_open_shared(const char *path, const char *name, int *fd, Error *error);

/* The first line, or as much as fits. False if the file cannot be opened. */
bool file_read_line(const char *path, char *line, int size);

bool file_exists(const char *path);
bool file_is_same(const char *path, const char *other); /* by whatever names and links */
Status file_remove(const char *path, Error *error);     /* accepts one that is absent */
Status file_rename(const char *from, const char *to, Error *error);

/* Removes what it can of a folder and its content. It follows no link, and with `one_device` it
 * enters no other file system. */
void file_remove_tree(const char *path, bool one_device);

/* Waits until a file, or the names in a folder, would outlast a power cut. */
Status file_sync(const char *path, Error *error);

Path file_folder(const char *path);

/* Creates a folder and those above it. */
Status file_make_folder(const char *path, Error *error);

/* Creates the folder of `path` and its partial file, and keeps other commands from writing that for
 * as long as `*reservation` is open. This needs a file system with locks. */
Status file_reserve(const char *path, int *reservation, Error *error);

/* The next content of a file. Readers see the old content until draft_publish, which reports any
 * failure of the writes to `stream`, and always closes it. */
typedef struct Draft {
    FILE *stream;
    Path path, partial;
} Draft;

Status draft_open(Draft *draft, const char *path, Error *error);
Status draft_open_as(Draft *draft, const char *path, const char *partial, Error *error);
Status draft_publish(Draft *draft, bool durable, Error *error);
Status draft_publish_copy(Draft *draft, const char *from, Error *error); /* it is durable */
void draft_discard(Draft *draft);
