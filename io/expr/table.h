/* The value of a time table, and its bounds. A table without rows has no value, and gives NaN. */
#pragma once

#include "io/expr/interval.h"
#include "io/expr/scope.h"

double table_value(const TimeTable *table, double time);
Interval table_bounds(const TimeTable *table, double from, double to);
