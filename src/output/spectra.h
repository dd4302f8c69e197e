/* The spectra in the output folder. Only the leader calls these.
 *
 * Each spectrum is appended to spectra.rows, as its time and then the energy of each shell, after a
 * heading that says what they are of. The clock counts it only then, and the file is flushed before
 * a checkpoint. So whatever state a run goes back to, the earlier spectra are there. spectra.h5 is
 * made from the rows, and published whole. */
#pragma once

#include "src/output/output.h"

/* The first refuses rows that this deck cannot go on from, and changes nothing. The second drops
 * those that the clock does not count. */
Status spectra_adopt(const Output *output, const Clock *clock, Error *error);
Status spectra_rewind(const Output *output, const Clock *clock, Error *error);

Status spectra_append(const Output *output, const double *row, Error *error);
Status spectra_flush(const Output *output, Error *error);

/* `last` is NULL, or one more row that is off the schedule. */
Status spectra_publish(const Output *output, const double *last, Error *error);
