/* Writes sweep.csv and prints a sweep's cases, in the states last read from their folders. */
#pragma once

#include "src/tools/sweep/cases.h"

Status table_write(Cases *cases, Error *error);

/* "DIR: 9 cases: 7 complete, 2 running" */
void table_show_counts(const Cases *cases);

/* Warns if time.steps has left complete cases at different times. */
void table_warn_of_end_times(const Cases *cases);

/* One line for a case, with the cause if it has gone wrong. */
void table_show_case(const Cases *cases, const Case *item);

/* For `curlew status`. With `watch`, until no process or job array is at work on the sweep. */
Status table_follow(const char *dir, bool watch, Error *error);
