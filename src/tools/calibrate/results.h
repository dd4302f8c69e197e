/* Reports a calibration to its user: in messages, in files, and in summary.json. */
#pragma once

#include "src/tools/calibrate/fit.h"

/* A line for the newest iterate, after a heading if `first`. */
void results_show_iterate(const Search *fit, bool first);

/* misfit.csv, with every iterate. */
Status results_write_history(const Search *fit, Error *error);

/* For a fit that has ended: fitted.yaml from its deck, and residuals.csv. */
Status results_write(const Search *fit, const Config *fitted, Error *error);

/* For a fit that has ended: the values, and warnings of whatever makes them unreliable. */
void results_show(const Search *fit);

/* The members that a calibration adds to summary.json, for json_decref; or NULL. */
json_t *results_json(const Search *fit);
