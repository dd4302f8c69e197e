/* Replaces the CUDA back end in a build without CUDA: every request for a GPU is refused. */
#include "kernels/device_view.h"

#include <stdlib.h>

const char *const backend_nvcc = NULL, *const backend_nvcc_flags = NULL;

Status backend_open_gpu(Backend *backend, int place, Error *error)
{
    (void)backend, (void)place;
    return FAIL(error, STATUS_BAD_INPUT, "this build of Curlew has no CUDA");
}

int backend_count_gpus(Error *why)
{
    (void)backend_open_gpu(NULL, 0, why);
    return 0;
}

Status backend_load_model(Backend *backend, void *code, Error *error)
{
    free(code);
    return backend_open_gpu(backend, 0, error);
}

Status device_view_open(DeviceView *view, Backend *backend, const Shard *shard, Error *error)
{
    (void)view;
    return device_view_refresh(backend, shard, error);
}

void device_view_close(DeviceView *view)
{
    (void)view;
}

Status device_view_refresh(Backend *backend, const Shard *shard, Error *error)
{
    (void)shard;
    return backend_open_gpu(backend, 0, error);
}

Status device_view_collect(Backend *backend, Shard *shard, Error *error)
{
    return device_view_refresh(backend, shard, error);
}
