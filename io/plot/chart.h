/* Panels of curves or images that share a legend, as `curlew plot` shows them. */
#pragma once

#include "io/plot/scale.h"

enum { CHART_TEXT = 160, MOST_PANELS = 120, MOST_KEYS = 24, DASHES = 4 };

typedef struct Pen {
    Colour colour;
    int dash; /* below DASHES; 0 is a full line */
} Pen;

typedef struct Vertex {
    double x, y;
} Vertex;

/* Its points come in the order of x. A long curve is thinned as it grows, to the least and the
 * greatest point in each of `columns` strips, so its memory is bounded and no spike is lost. A
 * point that is not finite leaves a gap, and is marked. */
typedef struct Curve {
    struct Curve *next;
    int id; /* tells it from the others in its panel */
    Pen pen;
    bool runs_away; /* it may leave the panel, so that the others keep their size */
    bool log_x;
    int columns, count, capacity;
    Vertex *point;
} Curve;

typedef struct Panel {
    char title[CHART_TEXT], across[CHART_TEXT], up[CHART_TEXT]; /* the last two name the axes */
    int order; /* panels are drawn in this order, and then as they were added */
    Curve *first, *last;
    Bins image; /* shown instead of curves if it has bins */
    Range image_spans[2];
    bool image_hangs; /* its axis runs down, as time does in a gather */
    Scale scale;
} Panel;

/* A line of the legend. */
typedef struct LegendKey {
    char text[CHART_TEXT];
    Pen pen;
    bool is_heading;
} LegendKey;

typedef enum MarkKind { MARK_FAULT, MARK_RELAUNCH, MARK_RECOVERY, MARK_KINDS } MarkKind;

/* An event, which is shown on the horizontal axis of every panel. */
typedef struct ChartMark {
    double x;
    MarkKind kind;
} ChartMark;

/* Starts zeroed, but for `size` and `columns`. */
typedef struct Chart {
    int size;    /* a panel's width in pixels */
    int columns; /* for its curves */
    char title[CHART_TEXT], subtitle[CHART_TEXT];
    bool log_x, log_y; /* a panel with no value above 0 stays linear */
    double decades;    /* the most that a logarithmic vertical axis spans, or 0 */
    Range range;       /* of the vertical axes, if it has a length */
    int panels, keys;
    Panel panel[MOST_PANELS];
    LegendKey key[MOST_KEYS];
    int marks;
    ChartMark *mark;
    char mark_text[MARK_KINDS][CHART_TEXT]; /* for the legend; empty if there is no such mark */
} Chart;

void chart_free(Chart *chart);

/* Formats one of a chart's texts, and ends it with "..." if it is too long. */
void chart_text(char text[CHART_TEXT], const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* The panel with this title, which is added if there is none. */
Status chart_panel(Chart *chart, const char *title, Panel **panel, Error *error);

/* The panel's last curve if that has this `id`, and else a new one. */
Status chart_curve(const Chart *chart, Panel *panel, int id, Curve **curve, Error *error);

Status curve_add(Curve *curve, double x, double y, Error *error);

/* Ignores those beyond MOST_KEYS. Without a pen it is a heading. */
void chart_add_key(Chart *chart, const char *text, const Pen *pen);

/* Colours that are easy to tell apart, and colours that rise from `share` 0 to 1. */
enum { DISTINCT_COLOURS = 10 };
Colour chart_distinct_colour(int index);
Colour chart_rising_colour(double share);
