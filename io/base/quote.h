/* Values written into JSON, XML and CSV so that they stay values, whatever they hold. */
#ifndef CURLEW_QUOTE_H
#define CURLEW_QUOTE_H

#include <stdio.h>

/* With its quotes. NULL gives null, and a byte that is not UTF-8 gives U+FFFD. */
void json_text(FILE *stream, const char *text);

/* NaN and the infinities, which JSON lacks, give null. */
void json_number(FILE *stream, double value);

/* Without quotes; fit for an attribute or for content. */
void xml_text(FILE *stream, const char *text);

/* In quotes only if it needs them. Text that a spreadsheet would take for a formula gets an
 * apostrophe in front, which csv_plain takes off again. A number is left as it is. */
void csv_text(FILE *stream, const char *text);
const char *csv_plain(const char *cell);

#endif
