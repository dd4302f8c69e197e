/* Decides whether this process runs alone, is a rank, or supervises. */
#ifndef CURLEW_START_H
#define CURLEW_START_H

#include "src/launch/request.h"

/* `so_far` is STATUS_OK, or a fault in the command line, which only one rank must show. */
Status start_request(const Request *request, Status so_far, Error *error);

#endif
