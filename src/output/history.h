/* What the other output files need of history.csv. Only the leader calls these. */
#pragma once

#include "src/output/output.h"

/* Drops the rows that lie past `clock`. */
Status history_rewind(Output *output, const Clock *clock, Error *error);

/* Puts the history and the snapshot index on disk, before a checkpoint or final.h5 counts them. */
Status history_flush(Output *output, Error *error);
