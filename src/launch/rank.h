/* The life of one rank, from loading the deck and starting MPI to its exit status. */
#pragma once

#include "src/config/config.h"
#include "src/launch/environment.h"
#include "src/launch/request.h"

/* Without MPI. */
Status rank_run_alone(const Request *request, const Config *config, Error *error);

/* As a rank of the MPI job that this process is in. `so_far` is a failure that has yet to be
 * shown, or STATUS_OK. One rank of the job shows the error, so none is returned. */
Status rank_run(const Request *request, Environment environment, Status so_far, Error *error);
