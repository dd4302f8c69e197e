/* The state of a shard on a GPU, and the functions that the files of the CUDA back end share.
 *
 * Everything runs in order on the work stream, except the transfer of halos:
 *
 *   work   pack --+-- interior -----------------------+-- unpack -- boundary region
 *   halo          +-- NCCL, or to the host and back --+
 */
#pragma once

#include "kernels/backend.h"
#include "kernels/cuda/gpu.h"
#include "kernels/cuda/utility.h"

enum { MAX_MARGIN = 8 };

typedef struct Nccl Nccl;
typedef struct Spectral Spectral;

/* Rows of one slot or derived field that have been read ahead of their use. */
typedef struct ReadAhead {
    int what; /* a slot, or MAX_SLOTS + a derived field */
    Box box;  /* empty if there are none */
} ReadAhead;

typedef struct CudaState {
    Gpu gpu;
    CurlewImage user_image;
    FieldArrays arrays; /* every row starts on a multiple of 128 bytes */
    Slots ghosted;
    bool tiles;         /* whether the tiled kernel can run the step */
    bool prefers_plain; /* because it is faster */
    PinnCell32 *cells;  /* the committed cells, a copy of the host's */
    bool holds_cells;
    uint64_t checksum; /* of `cells` */
    size_t batch;      /* the floats in `staging`, in `buffer`, and in each of `terms` */
    float *staging, *buffer /* on the host */, *terms, *halo_buffer;
    int term_ports;
    ReadAhead read_ahead;
    Counts *counts;
    Nccl *nccl;
    Spectral *spectral;
} CudaState;

static inline CudaState *cuda_state(const Backend *backend)
{
    return backend->device;
}

static inline int64_t divide_up(int64_t count, int64_t unit)
{
    return (count + unit - 1) / unit;
}

/* ---- state.c ---- */

Span cuda_span(const CudaState *cuda, int slot, Box box);

/* The next cells of `box` from position `first` on, as many whole rows or z layers as fit a batch.
 */
Box cuda_batch(const CudaState *cuda, Box box, int64_t first);

/* Launch a UTILITY_KERNEL, of `image` or of utility.cu, for `jobs` jobs of up to `count` cells. */
void cuda_launch(CudaState *cuda, const CurlewImage *image, const char *name, int64_t count,
                 int jobs, const void *launch);
void cuda_utility(CudaState *cuda, const char *name, int64_t count, int jobs, const void *launch);

/* Downloads the results of the reductions, and clears them on the device. */
Counts cuda_counts(CudaState *cuda);

/* ---- ghosts.c ---- */

CurlewWall cuda_wall(const FieldArrays *arrays, int slot, int axis, int side);

/* Each fills the ghost cells that mirror the given boxes. `in_back` selects back buffers. */
void cuda_fill_ghosts(Backend *backend, int slot, Box box);
void cuda_fill_ghosts_of_boxes(CudaState *cuda, Slots slots, Slots in_back, const Box *boxes,
                               int count);
void cuda_fill_halo_ghosts(CudaState *cuda, const HaloPiece *pieces, int count);

/* ---- stencil.c ---- */

/* How many stages one launch of the tiled kernel can run; 0 if it cannot run this step. */
int stencil_tiled_passes(const Backend *backend);

bool stencil_plain_is_faster(const FieldArrays *arrays);

/* Loads every kernel of the plan, or says why not. */
Status stencil_load(CudaState *cuda, Error *error);

void stencil_update_interior(Backend *backend, const TimeBlock *time_block, float dt);
void stencil_update_boundary(Backend *backend, const TimeBlock *time_block, float dt);

/* Runs a stage on a batch with its outputs going to `terms`. Returns where port 0's are. */
Span stencil_evaluate(CudaState *cuda, const Stage *stage, Box box, float dt);

/* ---- copies.c, scan.c, nccl.c, spectral.c: entries of BackendOps and DeviceOps ---- */

bool copies_check_out(Backend *backend, const Shard *shard);
bool copies_commit(Backend *backend, Shard *shard);
uint64_t copies_preview(Backend *backend, const Shard *shard, int64_t first, int64_t count,
                        PinnCell32 *cells);
Status copies_reserve_halo(Backend *backend, size_t floats, Error *error);
void copies_pack(Backend *backend, const HaloPiece *pieces, int count);
void copies_unpack(Backend *backend, const HaloPiece *pieces, int count);
void copies_halo_to_host(Backend *backend, size_t floats);
void copies_halo_to_device(Backend *backend, size_t at, size_t floats);
void copies_read(Backend *backend, int slot, Box box, float *values);
void copies_write(Backend *backend, int slot, Box box, const float *values);
LoadResult copies_load(Backend *backend, int slot, Box box, float *values, bool clear);
void copies_derive(Backend *backend, const Model *model, int derived, Box run, float *values);
void copies_arrays_to_host(Backend *backend, Slots slots);
void copies_arrays_to_device(Backend *backend, Slots slots);

void cuda_scan(Backend *backend, const Scanner *scanner, Scan *scan);
void cuda_increments(Backend *backend, float dt, float increment[MAX_FIELDS]);

bool nccl_load(Backend *backend, NcclId *nccl_id);
bool nccl_join(Backend *backend, const NcclId *nccl_id, int shard, int shards, Timeout timeout);
void nccl_exchange(Backend *backend, const Transfer *transfers, int count, Timeout timeout);
void nccl_leave(Backend *backend);

bool spectral_prepare(Backend *backend, double transport);
void spectral_solve(Backend *backend, const BoxPoisson *problem);
void spectral_destroy(CudaState *cuda);
