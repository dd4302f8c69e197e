/* Callbacks through which the library passes notes, warnings and progress to its caller, since it
 * prints nothing itself. Only the leader calls them. */
#pragma once

#include <stdint.h>

typedef enum Tone { TONE_NOTE, TONE_WARNING } Tone;

typedef struct Progress {
    int64_t step;
    double time;
    double fraction;     /* of the run that is done */
    double rate;         /* cell updates a second */
    double seconds_left; /* negative while unknown */
} Progress;

/* Either function may be NULL. `progress` is called a few times a second at most. */
typedef struct Reporter {
    void (*say)(void *context, Tone tone, const char *text);
    void (*progress)(void *context, const Progress *progress);
    void *context;
} Reporter;

void report(const Reporter *reporter, Tone tone, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
