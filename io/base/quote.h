/* Writes text into XML and CSV, escaped so that no reader takes it for markup or a formula. */
#pragma once

#include <stdio.h>

/* Without quotes; fit for an attribute or for content. */
void xml_text(FILE *stream, const char *text);

/* In quotes only if it needs them. Text that a spreadsheet would take for a formula gets an
 * apostrophe in front, which csv_plain takes off again. A number is left as it is. */
void csv_text(FILE *stream, const char *text);
const char *csv_plain(const char *cell);
