/* Gathers what `curlew plot` shows, from one run or from the cases of a sweep, into a chart. */
#pragma once

#include "io/plot/chart.h"

typedef enum Subject {
    SUBJECT_HISTORY,
    SUBJECT_AVERAGES,
    SUBJECT_FIELDS, /* of a 1-D run */
    SUBJECT_SPECTRA,
    SUBJECT_RECEIVERS,
    SUBJECTS
} Subject;

typedef struct PlotChoices {
    const char *source;    /* an output folder, a sweep's folder, or one of their files */
    Subject subject;       /* SUBJECTS for the history, or for what a file holds */
    const char *columns;   /* "A,B", or NULL for all */
    const char *receivers; /* the name of a set, or NULL for all */
    Range time;            /* the times to show */
    Range range;           /* of the values, if it has a length */
    bool log, image;
    int size; /* a panel's width in pixels, or 0 */
} PlotChoices;

/* `chart` starts zeroed, and is for chart_free even after a failure. */
Status plot_gather(const PlotChoices *choices, Chart *chart, Error *error);
