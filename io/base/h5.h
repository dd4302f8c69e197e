/* Opening HDF5 files the way every reader here must: without file locks, which some parallel file
 * systems lack and viewers hold, and without HDF5 printing its own error stack. */
#pragma once

#include "kernels/base/error.h"

#include <hdf5.h>

/* A file access list with those settings, for h5_close. */
hid_t h5_access(void);

/* Opens `path` for reading. A refusal is STATUS_BAD_INPUT, and names the file and the cause.
 * H5Fclose also closes whatever is still open in the file. */
Status h5_open(const char *path, hid_t *file, Error *error);

/* Closes an identifier of any kind; accepts a negative one. */
void h5_close(hid_t id);

/* Before a declaration of local identifiers: closes each when the block is left. */
#define AUTO_HID AUTO(h5_close_variable)
void h5_close_variable(const hid_t *id);

/* Entry `index` of an attribute of text, cut short to fit; "" if there is no such entry. */
enum { H5_TEXT = 80 };
const char *h5_text(hid_t object, const char *name, int index, char text[H5_TEXT]);

/* The innermost message of the HDF5 call that has just failed. */
enum { H5_CAUSE = 256 };
const char *h5_cause(char text[H5_CAUSE]);
