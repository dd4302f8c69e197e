/* Large arrays, straight from the operating system: zeroed, page-aligned, on huge pages if any. */
#pragma once

#include "kernels/base/error.h"

/* A page is placed on the memory node of the thread that touches it first. */
void *pages_allocate(size_t bytes, Error *error);
void pages_free(void *memory, size_t bytes); /* accepts NULL */
