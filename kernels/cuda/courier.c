/* Halos from GPU to GPU by NCCL.
 *
 * A transfer with a dead rank never ends, so the communicator is non-blocking and every wait is a
 * poll that an interruption or a time-out can end. The communicator is then aborted, which frees
 * the stream, and the next epoch builds a new one. */
#include "kernels/cuda/resident.h"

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

static_assert(sizeof(ncclUniqueId) == sizeof(NcclId), "an invitation is NCCL's unique id");

struct Courier {
    struct {
        NCCL_FUNCTIONS(LIBRARY_MEMBER)
    } nccl;
    ncclComm_t comm;
};

bool courier_invite(Backend *backend, NcclId *nccl_id)
{
    static const char *const names[] = {NCCL_FUNCTIONS(LIBRARY_NAME) NULL};
    Resident *resident = resident_of(backend);
    Error ignored;
    Courier *courier = resident->courier = allocate(1, sizeof *courier, &ignored);
    if (!courier || !gpu_ready(&resident->gpu) ||
        library_open("libnccl.so.2", names, &courier->nccl, &ignored) != STATUS_OK)
        return false;
    return !nccl_id || courier->nccl.ncclGetUniqueId((ncclUniqueId *)nccl_id) == ncclSuccess;
}

/* One turn of a wait that began at `began`; false once it should end. */
static bool waits_on(Backend *backend, Timeout timeout, double began)
{
    const Gpu *gpu = &resident_of(backend)->gpu;
    if (gpu->tick)
        gpu->tick(gpu->tick_context, true);
    sched_yield();
    return cpu_seconds() < began + timeout.seconds &&
           !(timeout.interrupted && timeout.interrupted(timeout.context));
}

/* Follows a call that returned `result` to its end, and with `drains` the halo stream too. */
static ncclResult_t complete(Backend *backend, ncclResult_t result, bool drains, Timeout timeout)
{
    Resident *resident = resident_of(backend);
    const Courier *courier = resident->courier;
    for (const double began = cpu_seconds(); result == ncclSuccess || result == ncclInProgress;) {
        const bool drained =
            result == ncclSuccess && (!drains || gpu_is_idle(&resident->gpu, STREAM_HALO));
        ncclResult_t state = ncclSuccess;
        result = courier->nccl.ncclCommGetAsyncError(courier->comm, &state);
        result = result == ncclSuccess ? state : result;
        if (drained)
            break;
        if (!waits_on(backend, timeout, began))
            return ncclInProgress;
    }
    return result;
}

bool courier_join(Backend *backend, const NcclId *nccl_id, int shard, int shards, Timeout timeout)
{
    Courier *courier = resident_of(backend)->courier;
    ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
    config.blocking = 0;
    ncclUniqueId id;
    memcpy(&id, nccl_id, sizeof id);
    if (!gpu_ready(&resident_of(backend)->gpu))
        return false;
    const ncclResult_t result =
        courier->nccl.ncclCommInitRankConfig(&courier->comm, shards, id, shard, &config);
    return complete(backend, result, false, timeout) == ncclSuccess;
}

static ncclResult_t worse(ncclResult_t so_far, ncclResult_t next)
{
    return so_far == ncclSuccess || so_far == ncclInProgress ? next : so_far;
}

/* NCCL has no tags: between two ranks, sends meet receives in order. A delivery's opposite stands
 * at the other end of the neighbour's list, so receives are posted backwards. */
static ncclResult_t post(Resident *resident, const Transfer *transfers, int count)
{
    const Courier *courier = resident->courier;
    cudaStream_t stream = resident->gpu.stream[STREAM_HALO];
    ncclResult_t result = courier->nccl.ncclGroupStart();
    for (int i = 0; i < count; i++) {
        const Transfer *out = &transfers[i], *in = &transfers[count - 1 - i];
        result =
            worse(result, courier->nccl.ncclSend(resident->halo_buffer + out->from, out->floats,
                                                 ncclFloat, out->shard, courier->comm, stream));
        result = worse(result, courier->nccl.ncclRecv(resident->halo_buffer + in->to, in->floats,
                                                      ncclFloat, in->shard, courier->comm, stream));
    }
    return worse(result, courier->nccl.ncclGroupEnd());
}

/* A neighbour's death can show here as an error before the news of it comes, and is not this
 * device's failure. Only trouble that no interruption explains in time is. */
void courier_exchange(Backend *backend, const Transfer *transfers, int count, Timeout timeout)
{
    Resident *resident = resident_of(backend);
    if (!gpu_ready(&resident->gpu) || !resident->courier)
        return;
    const double began = cpu_seconds();
    const ncclResult_t result = complete(backend, post(resident, transfers, count), true, timeout);
    if (result == ncclSuccess)
        return;
    const char *cause = result == ncclInProgress
                            ? "no answer in time"
                            : resident->courier->nccl.ncclGetErrorString(result);
    courier_leave(backend);
    while (timeout.interrupted && waits_on(backend, timeout, began)) {
    }
    backend->may_be_innocent =
        gpu_ready(&resident->gpu) && !(timeout.interrupted && timeout.interrupted(timeout.context));
    if (backend->may_be_innocent)
        error_set(&backend->failure, STATUS_FAILED,
                  "%s: NCCL could not exchange halos (%s); this GPU, a neighbour's or the link "
                  "between them has failed",
                  resident->gpu.name, cause);
}

/* Every exchange has been waited for, so there is nothing for an orderly end to flush, and an abort
 * needs no other rank. */
void courier_leave(Backend *backend)
{
    Resident *resident = resident_of(backend);
    Courier *courier = resident->courier;
    if (!courier)
        return;
    const bool healthy = gpu_ready(&resident->gpu);
    if (courier->comm && courier->nccl.ncclCommAbort(courier->comm) != ncclSuccess && healthy)
        error_set(&backend->failure, STATUS_FAILED, "%s: ncclCommAbort failed", resident->gpu.name);
    free(courier);
    resident->courier = NULL;
}

#else /* Nobody is invited, so the rest have nothing to do. */

bool courier_invite(Backend *backend, NcclId *nccl_id)
{
    (void)backend, (void)nccl_id;
    return false;
}

bool courier_join(Backend *backend, const NcclId *nccl_id, int shard, int shards, Timeout timeout)
{
    (void)backend, (void)nccl_id, (void)shard, (void)shards, (void)timeout;
    return false;
}

void courier_exchange(Backend *backend, const Transfer *transfers, int count, Timeout timeout)
{
    (void)backend, (void)transfers, (void)count, (void)timeout;
}

void courier_leave(Backend *backend)
{
    (void)backend;
}

#endif
