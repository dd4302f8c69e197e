/* Interpolates in a time table. */
#include "io/expr/table.h"

#include <math.h>

/* The first row after `time`, or the number of rows. */
static int64_t row_after(const TimeTable *table, double time)
{
    int64_t low = 0, high = table->rows;
    while (low < high) {
        const int64_t middle = low + (high - low) / 2;
        if (table->row[middle].time > time)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static double on_line(struct TableRow a, struct TableRow b, double time)
{
    return a.value + (b.value - a.value) * ((time - a.time) / (b.time - a.time));
}

double table_value(const TimeTable *table, double time)
{
    if (table->rows == 0)
        return NAN;
    const int64_t next = row_after(table, time);
    if (next == 0 || next == table->rows)
        return table->row[next ? next - 1 : 0].value;
    return on_line(table->row[next - 1], table->row[next], time);
}

/* The rough part goes by how far the rows lie from the line between the ends. It is all of the
 * change at a sharp kink, but little where many rows follow a smooth curve. */
Interval table_bounds(const TimeTable *table, double from, double to)
{
    const struct TableRow first = {from, table_value(table, from)},
                          last = {to, table_value(table, to)};
    double lo = fmin(first.value, last.value), hi = fmax(first.value, last.value), away = 0;
    for (int64_t i = row_after(table, from); i < table->rows && table->row[i].time < to; i++) {
        const struct TableRow row = table->row[i];
        lo = fmin(lo, row.value);
        hi = fmax(hi, row.value);
        away = fmax(away, fabs(row.value - on_line(first, last, row.time)));
    }
    return (Interval){lo, hi, hi - lo, fmin(hi - lo, 4 * away)};
}
