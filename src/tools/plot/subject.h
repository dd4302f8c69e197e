/* Private to the plot tool: what the readers of the subjects share. plot.c calls a reader for each
 * run, and the readers call subject.c. */
#pragma once

#include "io/base/file.h"
#include "io/base/name_list.h"
#include "src/tools/plot/plot.h"

/* The one run, or a case of the sweep. */
typedef struct Plotted {
    int index;
    Path folder;
    Path file;              /* to read; for fields it is empty unless the user has named one */
    char label[CHART_TEXT]; /* its swept values; empty for a run on its own */
    Pen pen;
    bool unstable;
} Plotted;

typedef struct Plot {
    const PlotChoices *choices;
    Chart *chart;
    bool is_sweep;
    Plotted run;             /* the one that is being read */
    bool found[MOST_PANELS]; /* for each name of --columns, whether some run has it */
    NameList offered;        /* the names of the first run that has any */
    int offering_run;
} Plot;

typedef Status SubjectReader(Plot *plot, Error *error);
SubjectReader plot_history, plot_profiles, plot_spectra, plot_receivers;

/* Whether the column or field is to be shown, and if so where it stands in --columns. */
bool plot_wants(Plot *plot, const char *name, int *order);

/* Fails if --columns has a name that plot_wants has not been asked about. */
Status plot_check_columns(const Plot *plot, const char *noun, Error *error);

/* The run's curve in the panel with that title. */
Status plot_curve(Plot *plot, const char *title, const char *across, int order, Curve **curve,
                  Error *error);

/* Of `count` rising times, a lone run shows a few that are evenly spread, and a case of a sweep
 * only the last. This returns how many, and adds them to the legend. */
enum { MOST_TIMES = 6 };
int plot_choose_times(Plot *plot, const double *times, int64_t count, int64_t chosen[MOST_TIMES]);

/* plot_curve for number `index` of the `count` times so chosen. */
Status plot_curve_at(Plot *plot, const char *title, const char *across, int order, int index,
                     int count, Curve **curve, Error *error);

/* Those of `count` rising times that lie within --time: the first, and how many. */
int64_t plot_window(const Plot *plot, const double *times, int64_t count, int64_t *first);

/* An image of position across and time up, for `rows` rising times, with at most `columns` bins
 * across. plot_image_row gives the row of bins for a time. */
Status plot_image(Plot *plot, const char *title, int order, int64_t columns, const double *times,
                  int64_t rows, Panel **panel, Error *error);
Bin *plot_image_row(const Panel *panel, double time);

/* Fills the rows that got no values from their neighbours, and chooses the scale. */
Status plot_finish_image(const Plot *plot, Panel *panel, Error *error);
