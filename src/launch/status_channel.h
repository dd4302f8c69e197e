/* The status channel from the ranks to their supervisor. Messages are marked lines on the ranks'
 * stdout, which every launcher forwards from every host, and which needs no shared folder. */
#pragma once

#include "kernels/base/error.h"
#include "src/output/reporter.h"

#include <stdbool.h>

/* A rank's side. */
Reporter status_channel_reporter(void);
void status_channel_send_started(void); /* every rank can now take a signal */
void status_channel_send_outcome(Status status, const Error *error);

/* What the supervisor knows of one launch. */
typedef struct JobState {
    bool started, progressed, ended, stalled;
    Error outcome;     /* if it ended: the first that came */
    Progress progress; /* if it progressed: the latest */
} JobState;

/* Parses a line of the job's output, and passes reports on. False if it is not a message. */
bool status_channel_receive(char *line, const Reporter *reporter, JobState *job);
