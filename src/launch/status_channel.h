/* What ranks tell their supervisor. It travels as marked lines on their stdout, the one channel
 * that every launcher carries from every host, and which needs no folder. */
#ifndef CURLEW_STATUS_CHANNEL_H
#define CURLEW_STATUS_CHANNEL_H

#include "kernels/base/error.h"
#include "src/output/reporter.h"

#include <stdbool.h>

/* A rank's side. */
Reporter status_channel_reporter(void);
void status_channel_send_started(void); /* every rank can now take a signal */
void status_channel_send_outcome(Status status, const Error *error);

/* What the supervisor has heard. */
typedef struct Heard {
    bool started, ended;
    Error outcome;     /* the first that came */
    Progress progress; /* the latest */
} Heard;

/* Takes in a line of the job's output, and passes reports on. False if it is not a message. */
bool status_channel_receive(char *line, const Reporter *reporter, Heard *heard);

#endif
