/* A sweep as a Slurm job array. What a site needs is left to the scripts in jobs/. */
#pragma once

#include "src/tools/sweep/cases.h"

/* Submits the cases that are due, and a job that writes the table after them. `workers` and
 * `at_once` are 0 if not given. */
Status array_submit(const Cases *cases, int workers, int at_once, Error *error);

/* The job number of the array last submitted for the sweep in `dir`, or 0 if no part of it is in
 * Slurm's queue. */
long array_in_queue(const char *dir);
