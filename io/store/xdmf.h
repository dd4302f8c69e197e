/* Writes the XDMF index that lets a viewer open a run's snapshots as a time series. Each snapshot
 * takes one line, so that entries can be copied into the next index without parsing XML. */
#pragma once

#include "io/store/state.h"

#include <stdio.h>

void xdmf_begin(FILE *stream);
void xdmf_end(FILE *stream);

/* Lists snapshot `number`, which lies at `file` as seen from the index. With `by_edges`, the mesh
 * is given by the file's /edges, which both ParaView and VisIt read right. */
void xdmf_entry(FILE *stream, int64_t number, const char *file, const State *state, bool by_edges);

/* The number of the snapshot on `line`, or -1 unless that is a whole entry. */
int64_t xdmf_entry_number(const char *line);
bool xdmf_entry_is_by_edges(const char *line);
