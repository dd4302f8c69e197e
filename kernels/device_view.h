/* A GPU's copy of the committed cells, exposed to the program that embeds Curlew.
 *
 * That program may write to this copy or to the host's. A checksum taken when the two were last
 * equal tells which has changed. The view owns the memory, which outlives the back end. */
#pragma once

#include "kernels/backend.h"

typedef struct DeviceView {
    void *cells; /* the banks on the device, laid out as the shard's; NULL if no view is open */
    int device;  /* its number among those that are visible */
    struct Gpu *owner;
    Error failure;
} DeviceView;

/* `backend` is on a GPU. The view must not move afterwards, and must be closed even on failure.
 * The shard must keep its layout while the view is open. */
Status device_view_open(DeviceView *view, Backend *backend, const Shard *shard, Error *error);
void device_view_close(DeviceView *view);

/* Overwrites the device's cells with the host's. */
Status device_view_refresh(Backend *backend, const Shard *shard, Error *error);

/* Waits for all of the process's work on that GPU. If the device's cells have changed, it copies
 * them to the host and leaves the shard's checksum stale. If the host's have too, it refreshes and
 * fails.
 */
Status device_view_collect(Backend *backend, Shard *shard, Error *error);
