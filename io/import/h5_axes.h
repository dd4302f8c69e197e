/* The names and coordinates of a dataset's axes, from wherever its file keeps them. */
#pragma once

#include "io/base/h5.h"
#include "io/import/array_axes.h"

/* Adds to `axes`, which has the dataset's shape. `member` is that of a checkpoint's cells, or "".
 * The message names no file. */
Status h5_axes_find(hid_t dataset, const char *member, ArrayAxes *axes, Error *error);

/* Whether the dataset at `path` says where other values lie, and holds none itself. */
bool h5_is_coordinate(hid_t dataset, const char *path);
