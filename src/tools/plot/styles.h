/* Gives the cases of a sweep their pens, and the chart a legend that explains them.
 *
 * A few cases each get a colour and a line of the legend. Among many, the colour rises with the key
 * that has the most values, and the dashes tell the values of the other keys if those are few. */
#pragma once

#include "io/plot/chart.h"
#include "src/tools/sweep/cases.h"

/* Fills `pens`, one for each case. A short legend lists only the cases that are `shown`. */
Status styles_choose(const Cases *cases, const bool *shown, Chart *chart, Pen *pens, Error *error);

/* "viscosity = 0.01, cells = [256]" */
Path styles_label(const Case *item);
