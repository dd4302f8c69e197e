/* The values of a field from a file of any format, placed on the grid. Messages name the file. */
#pragma once

#include "io/import/field.h"
#include "io/import/field_fit.h"

typedef struct FieldFile FieldFile;

/* `grid` must outlive the file. `*file` is for field_file_close, also on failure. */
Status field_file_open(const FieldSpec *spec, const Grid *grid, FieldFile **file, Error *error);
void field_file_close(FieldFile *file); /* accepts NULL */

const Fit *field_file_fit(const FieldFile *file);

Status field_file_read(FieldFile *file, Box box, int64_t frame, double *values, Error *error);
