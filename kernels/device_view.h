/* A GPU's copy of the committed cells, lent to the program that embeds Curlew.
 *
 * The borrower may write to that copy or to the host's. A checksum of what the two last had in
 * common tells which has changed. The memory is the loan's, and outlives the back end. */
#ifndef CURLEW_DEVICE_VIEW_H
#define CURLEW_DEVICE_VIEW_H

#include "kernels/backend.h"

typedef struct DeviceView {
    PinnCell32 *cells; /* on the device; NULL if nothing is lent */
    int device;        /* its number among those that are visible */
    struct Gpu *owner;
    Error failure;
} DeviceView;

/* `backend` is on a GPU. The loan must not move afterwards, and must be closed even on failure. */
Status device_view_open(DeviceView *device_view, Backend *backend, const Shard *shard,
                        Error *error);
void device_view_close(DeviceView *device_view);

/* Overwrites the device's cells with the host's. */
Status device_view_refresh(Backend *backend, const Shard *shard, Error *error);

/* Waits for all of the process's work on that GPU. If the device's cells have changed, it copies
 * them to the host and leaves the shard unsealed. If the host's have too, it refreshes and fails.
 */
Status device_view_collect(Backend *backend, Shard *shard, Error *error);

#endif
