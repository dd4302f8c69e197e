/* Detects that a file has changed: cheaply by its metadata, or by a checksum of its content. */
#pragma once

#include "io/base/file.h"

/* Opens a regular file for reading, or gives -1. */
int file_open_regular(const char *path);

/* A hash of the inode, length and dates, which any write changes. It is 0 if there is no file. */
uint64_t file_stamp(const char *path);
uint64_t file_stamp_of_open(int fd);

/* The checksum of a file is the sum, modulo 2^64, of the XXH3-64 of each megabyte, seeded with its
 * offset. This reads every `shares`-th megabyte from number `share` on, and gives their sum. */
bool file_sum(int fd, int share, int shares, uint64_t *sum);
