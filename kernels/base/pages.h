/* Large arrays, straight from the operating system: zeroed, page-aligned, on huge pages if any. */
#ifndef CURLEW_PAGES_H
#define CURLEW_PAGES_H

#include "kernels/base/error.h"

/* A page is placed on the memory node of the thread that touches it first. */
void *pages_allocate(size_t bytes, Error *error);
void pages_free(void *memory, size_t bytes); /* accepts NULL */

#endif
