/* Taking an output folder for a job without losing the results of an earlier run or a user's own
 * files, and questions about a folder. None of these functions is collective. */
#pragma once

#include "src/config/config.h"

typedef enum FolderMode {
    FOLDER_NEW,    /* refuse a folder that holds an earlier run's results */
    FOLDER_RESUME, /* keep them */
    FOLDER_FORCE   /* delete them, and nothing else */
} FolderMode;

/* Creates the folder if need be, and takes its lease for the launch `token`. A folder that another
 * live job holds is refused. `keep`, if not NULL, is a file that the job has yet to read, and which
 * must not be lost. */
Status folder_take(const char *dir, FolderMode mode, const char *token, const char *keep,
                   Error *error);

/* Refuses a deck that reads a field from among the results in its own folder. */
Status folder_spare_inputs(const Config *config, Error *error);

/* For a resume that finds no checkpoint, and so begins again: refuses a folder whose results that
 * would lose. `restarts` tells whether it begins from a checkpoint elsewhere. */
Status folder_check_repeat(const Config *config, bool restarts, Error *error);

bool folder_has_results(const char *dir);

/* The text of deck.yaml, for free(); or NULL. */
char *folder_read_deck(const char *dir);

/* For a command that is told where to write: refuses a file that is among a run's results. */
Status folder_spare_result(const char *path, Error *error);

/* Whether folder_take by a launch of this job has run to its end; also after that job died or
 * finished. */
bool folder_is_taken_by(const char *dir, const char *token);

/* Whether a watchdog has killed this rank. It leaves a mark of SERIES_FENCE first, so that a hang
 * can be told from a death. folder_take removes old marks. */
bool folder_was_fenced(const char *dir, int rank);
