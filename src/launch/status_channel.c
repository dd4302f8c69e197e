/* Formats and parses the status messages that ranks send to their supervisor. */
#include "src/launch/status_channel.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A message is the mark, a letter for its kind, a number, a blank and some text. */
#define MARK "@curlew:"
enum { STARTED = 'S', SAY = 'T', PROGRESS = 'P', OUTCOME = 'O' };
enum { NEWLINE_STAND_IN = '\037' };

static void replace(char *text, char from, char to)
{
    for (char *at = strchr(text, from); at; at = strchr(at + 1, from))
        *at = to;
}

static void send_message(char kind, int64_t number, const char *text)
{
    char line[2560];
    snprintf(line, sizeof line, MARK "%c%" PRId64 " %s", kind, number, text);
    replace(line, '\n', NEWLINE_STAND_IN);
    printf("%s\n", line);
    fflush(stdout);
}

static void send_text(void *context, Tone tone, const char *text)
{
    (void)context;
    send_message(SAY, tone, text);
}

static void send_progress(void *context, const Progress *progress)
{
    (void)context;
    char text[128];
    snprintf(text, sizeof text, "%a %a %a %a", progress->time, progress->fraction, progress->rate,
             progress->seconds_left);
    send_message(PROGRESS, progress->step, text);
}

Reporter status_channel_reporter(void)
{
    return (Reporter){.say = send_text, .progress = send_progress};
}

void status_channel_send_started(void)
{
    send_message(STARTED, 0, "");
}

void status_channel_send_outcome(Status status, const Error *error)
{
    send_message(OUTCOME, status, status == STATUS_OK ? "" : error->message);
}

static Progress read_progress(int64_t step, char *text)
{
    Progress progress = {.step = step};
    progress.time = strtod(text, &text);
    progress.fraction = strtod(text, &text);
    progress.rate = strtod(text, &text);
    progress.seconds_left = strtod(text, &text);
    return progress;
}

bool status_channel_receive(char *line, const Reporter *reporter, JobState *job)
{
    /* A launcher may put a tag in front of each line. */
    char *message = strstr(line, MARK);
    if (!message || !message[strlen(MARK)])
        return false;
    char *kind = message + strlen(MARK), *text = NULL;
    const int64_t number = strtoll(kind + 1, &text, 10);
    if (text == kind + 1 || *text++ != ' ')
        return false;
    replace(text, NEWLINE_STAND_IN, '\n');
    job->started = true;
    if (*kind == SAY) {
        report(reporter, number == TONE_NOTE ? TONE_NOTE : TONE_WARNING, "%s", text);
    } else if (*kind == PROGRESS) {
        job->progressed = true;
        job->progress = read_progress(number, text);
        if (reporter->progress)
            reporter->progress(reporter->context, &job->progress);
    } else if (*kind == OUTCOME && !job->ended) {
        job->ended = true;
        error_set(&job->outcome, (Status)number, "%s", text);
    }
    return true;
}
