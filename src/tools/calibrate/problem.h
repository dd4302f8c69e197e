/* What a calibration is to solve: the deck's `calibrate` section, checked, and its observations. */
#pragma once

#include "src/config/schema.h"
#include "src/tools/calibrate/observations.h"
#include "src/tools/calibrate/unknown.h"

enum { MAX_ITERATIONS = 1000 };

/* Members of the first part are named as the deck's keys. */
typedef struct Problem {
    const char *file; /* of the observations */
    int iterations, adamw_steps;
    double learning_rate, token;
    int unknowns; /* 0 if the deck has no such section */
    Unknown unknown[MAX_UNKNOWNS];

    Observations observations;
    Config *start; /* the deck with each unknown at its start */
    const Config *config;
    int overrides;
    char *const *override;
    char *text;         /* the deck as it was read, so that a later edit changes nothing */
    Deck *given, *kept; /* own the strings */
} Problem;

extern const Section calibrate_section;

/* `config` is the deck as loaded with these overrides, and all must outlive the problem. Close it
 * even after a failure. */
Status problem_open(Problem *problem, const Config *config, int overrides, char *const *override,
                    Error *error);
void problem_close(Problem *problem);

/* The deck with these values for the unknowns, for one worker. */
Status problem_config(const Problem *problem, const double *value, Config **config, Error *error);

/* "2 parameters to 2000 observations", and what was left out of the table. */
enum { PROBLEM_TEXT = sizeof(NameList) + 300 };
const char *problem_text(const Problem *problem, char text[PROBLEM_TEXT]);
