/* Makes sure that a run computes with the input files that it began with, or stops and names the
 * one that changed. */
#pragma once

#include "src/engine/epoch.h"
#include "src/engine/state.h"

/* The files as this worker sees them in one epoch. */
typedef struct InputFiles {
    Job *job;
    Epoch *epoch;
    RunState *state;
    bool open[INPUT_FILES], streamed[INPUT_FILES];
    int fd[INPUT_FILES];
    InputSums own;
} InputFiles;

/* Call it before the epoch reads any input. Close it even after a failure. */
Status input_files_open(InputFiles *files, Epoch *epoch, RunState *state, Error *error);
void input_files_close(InputFiles *files);

/* Once the epoch has its first state: compares the files with the run's record of them, and brings
 * that record up to date in the working metadata. */
Status input_files_compare(InputFiles *files, Error *error);

/* Fails if a file of frames, which is read as the run goes on, has changed. */
Status input_files_check(InputFiles *files, Error *error);
