/* Shows what a run reports: notes on stdout, warnings on stderr, and progress as a bar on a
 * terminal or as ever sparser lines in a log. */
#pragma once

#include "src/output/reporter.h"

#include <stdbool.h>
#include <stdio.h>

typedef struct Display {
    int columns;     /* of the terminal; 0 in a log */
    bool bar_is_up;  /* on the line that the cursor is on */
    double line_due; /* when a log gets its next line of progress */
    double line_gap;
} Display;

/* mpirun gives every rank a terminal, so with `by_mpirun` it is mpirun's own output that counts. */
Display display_open(bool by_mpirun);
Reporter display_reporter(Display *display);

/* Prints a line as it is. */
void display_line(Display *display, FILE *stream, const char *line);

/* Takes the bar down. */
void display_clear(Display *display);

/* "42%  step 1200  t = 0.12  1.5 Gcell/s  3m 05s left", and "3m 05s". */
enum { PROGRESS_TEXT = 160, DURATION_TEXT = 32 };
const char *progress_text(const Progress *progress, char text[PROGRESS_TEXT]);
const char *duration_text(double seconds, char text[DURATION_TEXT]);
