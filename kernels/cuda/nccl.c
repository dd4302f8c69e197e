/* Exchanges halos from GPU to GPU by NCCL.
 *
 * A transfer with a dead rank never ends, so the communicator is non-blocking and every wait is a
 * poll that an interruption or a time-out can end. The communicator is then aborted, which frees
 * the stream, and the next epoch builds a new one. */
#include "kernels/cuda/state.h"

#include "kernels/base/cpu.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>

#ifdef CURLEW_HAVE_NCCL
#include <nccl.h>

/* clang-format off */
#define NCCL_FUNCTIONS(F)                                                                          \
    F(ncclGetUniqueId) F(ncclCommInitRankConfig) F(ncclCommGetAsyncError) F(ncclCommAbort)         \
    F(ncclGroupStart) F(ncclGroupEnd) F(ncclSend) F(ncclRecv) F(ncclGetErrorString)
/* clang-format on */

static_assert(sizeof(ncclUniqueId) == sizeof(NcclId), "NcclId holds NCCL's unique id");

struct Nccl {
    struct {
        NCCL_FUNCTIONS(LIBRARY_MEMBER)
    } api;
    ncclComm_t comm;
};

bool nccl_load(Backend *backend, NcclId *nccl_id)
{
    static const char *const names[] = {NCCL_FUNCTIONS(LIBRARY_NAME) NULL};
    CudaState *cuda = cuda_state(backend);
    GPU_SCOPE(&cuda->gpu);
    Error ignored;
    Nccl *nccl = cuda->nccl = allocate(1, sizeof *nccl, &ignored);
    if (!nccl || !gpu_ready(&cuda->gpu) ||
        library_open("libnccl.so.2", names, &nccl->api, &ignored) != STATUS_OK)
        return false;
    return !nccl_id || nccl->api.ncclGetUniqueId((ncclUniqueId *)nccl_id) == ncclSuccess;
}

/* One poll of a wait that began at `began`; false once it has timed out or been interrupted. */
static bool keep_waiting(Backend *backend, Timeout timeout, double began)
{
    const Gpu *gpu = &cuda_state(backend)->gpu;
    if (gpu->tick)
        gpu->tick(gpu->tick_context, true);
    sched_yield();
    return cpu_seconds() < began + timeout.seconds &&
           !(timeout.interrupted && timeout.interrupted(timeout.context));
}

/* Waits for a call that returned `result` to finish, and with `drains` for the halo stream. */
static ncclResult_t complete(Backend *backend, ncclResult_t result, bool drains, Timeout timeout)
{
    CudaState *cuda = cuda_state(backend);
    const Nccl *nccl = cuda->nccl;
    for (const double began = cpu_seconds(); result == ncclSuccess || result == ncclInProgress;) {
        const bool drained =
            result == ncclSuccess && (!drains || gpu_is_idle(&cuda->gpu, STREAM_HALO));
        ncclResult_t state = ncclSuccess;
        result = nccl->api.ncclCommGetAsyncError(nccl->comm, &state);
        result = result == ncclSuccess ? state : result;
        if (drained)
            break;
        if (!keep_waiting(backend, timeout, began))
            return ncclInProgress;
    }
    return result;
}

bool nccl_join(Backend *backend, const NcclId *nccl_id, int shard, int shards, Timeout timeout)
{
    GPU_SCOPE(&cuda_state(backend)->gpu);
    Nccl *nccl = cuda_state(backend)->nccl;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclUniqueId id;
    memcpy(&id, nccl_id, sizeof id);
    if (!gpu_ready(&cuda_state(backend)->gpu))
        return false;
    const ncclResult_t result =
        nccl->api.ncclCommInitRankConfig(&nccl->comm, shards, id, shard, &config);
    return complete(backend, result, false, timeout) == ncclSuccess;
}

static ncclResult_t worse(ncclResult_t so_far, ncclResult_t next)
{
    return so_far == ncclSuccess || so_far == ncclInProgress ? next : so_far;
}

/* NCCL has no tags: between two ranks, sends match receives in order. The neighbour lists the
 * matching transfers in reverse order, so receives are posted backwards. */
static ncclResult_t post(CudaState *cuda, const Transfer *transfers, int count)
{
    const Nccl *nccl = cuda->nccl;
    cudaStream_t stream = cuda->gpu.stream[STREAM_HALO];
    ncclResult_t result = nccl->api.ncclGroupStart();
    for (int i = 0; i < count; i++) {
        const Transfer *out = &transfers[i], *in = &transfers[count - 1 - i];
        result = worse(result, nccl->api.ncclSend(cuda->halo_buffer + out->from, out->bytes,
                                                  ncclChar, out->shard, nccl->comm, stream));
        result = worse(result, nccl->api.ncclRecv(cuda->halo_buffer + in->to, in->bytes, ncclChar,
                                                  in->shard, nccl->comm, stream));
    }
    return worse(result, nccl->api.ncclGroupEnd());
}

/* A neighbour's death can cause an error here before it is announced. So an error counts as a
 * failure of this device only if no interruption arrives before the timeout. */
void nccl_exchange(Backend *backend, const Transfer *transfers, int count, Timeout timeout)
{
    CudaState *cuda = cuda_state(backend);
    if (!gpu_ready(&cuda->gpu) || !cuda->nccl)
        return;
    GPU_SCOPE(&cuda->gpu);
    const double began = cpu_seconds();
    const ncclResult_t result = complete(backend, post(cuda, transfers, count), true, timeout);
    if (result == ncclSuccess)
        return;
    const char *cause =
        result == ncclInProgress ? "no answer in time" : cuda->nccl->api.ncclGetErrorString(result);
    nccl_leave(backend);
    while (timeout.interrupted && keep_waiting(backend, timeout, began)) {
    }
    backend->failure_may_be_remote =
        gpu_ready(&cuda->gpu) && !(timeout.interrupted && timeout.interrupted(timeout.context));
    if (backend->failure_may_be_remote)
        error_set(&backend->failure, STATUS_FAILED,
                  "%s: NCCL could not exchange halos (%s); this GPU, a neighbour's or the link "
                  "between them has failed",
                  cuda->gpu.name, cause);
}

/* Every exchange has been waited for, so there is nothing for an orderly end to flush, and an abort
 * needs no other rank. */
void nccl_leave(Backend *backend)
{
    CudaState *cuda = cuda_state(backend);
    Nccl *nccl = cuda->nccl;
    if (!nccl)
        return;
    GPU_SCOPE(&cuda->gpu);
    const bool healthy = gpu_ready(&cuda->gpu);
    if (nccl->comm && nccl->api.ncclCommAbort(nccl->comm) != ncclSuccess && healthy)
        error_set(&backend->failure, STATUS_FAILED, "%s: ncclCommAbort failed", cuda->gpu.name);
    free(nccl);
    cuda->nccl = NULL;
}

#else /* Built without NCCL: loading fails, so halos go by MPI. */

bool nccl_load(Backend *backend, NcclId *nccl_id)
{
    (void)backend, (void)nccl_id;
    return false;
}

bool nccl_join(Backend *backend, const NcclId *nccl_id, int shard, int shards, Timeout timeout)
{
    (void)backend, (void)nccl_id, (void)shard, (void)shards, (void)timeout;
    return false;
}

void nccl_exchange(Backend *backend, const Transfer *transfers, int count, Timeout timeout)
{
    (void)backend, (void)transfers, (void)count, (void)timeout;
}

void nccl_leave(Backend *backend)
{
    (void)backend;
}

#endif
