/* The entry point of `curlew run` and `curlew calibrate`. It decides what this process is: a run on
 * its own, one rank of an MPI job, or the supervisor that launches such a job. */
#pragma once

#include "src/launch/request.h"

/* `so_far` is STATUS_OK, or an error in the command line, which only one rank must show. */
Status dispatch_request(const Request *request, Status so_far, Error *error);
