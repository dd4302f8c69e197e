/* The supervisor: the process that starts a run's MPI job, and relaunches it when it is lost. */
#pragma once

#include "src/config/config.h"
#include "src/launch/display.h"
#include "src/launch/hosts/cluster.h"
#include "src/launch/request.h"

/* `config` is the request's deck. `display` gets what mpirun and libraries print, and may be
 * NULL. `cluster` is all zeros, or one that has been taken over; the caller closes it. Returns the
 * run's outcome. */
Status supervise(const Request *request, const Config *config, Cluster *cluster, Reporter reporter,
                 Display *display, Error *error);
