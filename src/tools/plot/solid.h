/* Tells which cells of a stored state are solid. `flow` marks them in its field cell_status. For
 * the other models, model.solid is evaluated again from the run's deck. */
#pragma once

#include "io/expr/expr.h"
#include "io/plot/section.h"
#include "src/config/config.h"

/* Starts zeroed, and then finds no solid but that of `flow`. */
typedef struct Solid {
    Config *config;
    Expr *level;
} Solid;

/* For the files of the run that wrote `path`. The deck is the checkpoint's own, or that of the
 * folder which holds the snapshot. It is no failure if there is none. */
Status solid_open(const char *path, Solid *solid, Error *error);
void solid_close(Solid *solid);

SolidReader solid_read;
