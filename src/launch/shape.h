/* Decides how many ranks a launch has, on which hosts, and whether it uses ULFM. */
#pragma once

#include "src/launch/hosts/term.h"
#include "src/launch/mpirun.h"

/* Fills in the first term's workers, spare ranks and hosts: those of the request's host file, of
 * the Slurm job or of the environment's host file, or else none. */
Status shape_begin(const Request *request, const Config *config, JobTerm *term, Error *error);

/* Fits the job into the hosts that are left. All standbys but one are given up before any worker.
 */
Status shape_fit(const Config *config, JobTerm *term, Error *error);

/* Whether a lost process is to be replaced in place. */
Status shape_uses_ulfm(const Config *config, bool local, bool *ulfm, Error *error);
