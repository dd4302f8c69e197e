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

/* A row of `terms` is padded to whole vectors, which adds less than ROW_PADDING reals. */
enum { MAX_MARGIN = 8, ROW_PADDING = 8 };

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
    const Tiler *tiler;
    FieldArrays arrays; /* every row starts on a multiple of CURLEW_LINE_BYTES */
    Slots ghosted;
    bool tiles;         /* whether the tiled kernel can run the step */
    bool prefers_plain; /* because it is faster */
    const char **stray; /* as in CurlewBlock2, on the device; NULL if every trace was certain */
    Shard shard;        /* a copy of the host's committed cells, on the device */
    bool holds_cells;
    int64_t batch; /* the reals in `staging`, in `buffer`, and in each of `terms` */
    void *staging, *buffer /* on the host */, *terms;
    char *halo_buffer;
    int term_ports;
    ReadAhead read_ahead;
    struct {
        double *tables;
        size_t room;
        uint64_t version;
    } walls; /* a copy of the tables of the host's VaryingWalls */
    Counts *counts;
    Sample *
        samples; /* a copy of the PointSampler's, once a pass has needed it, and room for records */
    char *records;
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

static inline size_t cuda_bytes(const CudaState *cuda, int64_t reals)
{
    return (size_t)reals * real_bytes(cuda->arrays.wide);
}

static inline CurlewNumber cuda_number(const CudaState *cuda, double value)
{
    return cuda->arrays.wide ? (CurlewNumber){.wide = value} : (CurlewNumber){(float)value};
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
double counts_magnitude(const Counts *counts, int index);

/* Makes room for a copy of the host's shard, whose layout may be the packed or the whole one. */
void cuda_fit_cells(CudaState *cuda, const Shard *shard);

/* ---- ghosts.c ---- */

CurlewMirror cuda_mirror(const FieldArrays *arrays, int slot, int axis, int side);

/* Each fills the ghost cells that mirror the given boxes. */
void cuda_fill_ghosts(Backend *backend, int slot, Box box);
void cuda_fill_ghosts_of_pass(CudaState *cuda, const Pass *pass, const Box *boxes, int count);
void cuda_fill_halo_ghosts(CudaState *cuda, const HaloPiece *pieces, int count);

/* ---- stage.c ---- */

CUfunction stage_function(CudaState *cuda, const Stage *stage, bool tiled);

/* Loads every kernel of the plan, or says why not. */
Status stages_load(CudaState *cuda, Error *error);

/* Whether a kernel is sure to do in every cell what its trace did. */
bool stage_is_certain(const FieldArrays *arrays, const Stage *stage);

/* Tells the tiler of a kernel that has strayed since the last call. */
void stage_collect_stray(CudaState *cuda);

/* For an argument of either kernel. `origin` is the global index of position 0. */
void stage_begin_launch(const CudaState *cuda, const int64_t origin[3], double dt,
                        CurlewLaunch *launch);
CurlewPass stage_add_pass(const CudaState *cuda, const Pass *pass, int number, double dt,
                          bool flushes, CurlewLaunch *launch);

/* ---- plain.c ---- */

void plain_update(CudaState *cuda, const Pass *pass, Box box, double dt);

/* Runs a stage on a batch with its outputs going to `terms`, where the second finds a port's. */
void plain_evaluate(CudaState *cuda, const Stage *stage, Box box, double dt);
Span plain_terms(const CudaState *cuda, Box box, int port);

/* ---- points.c ---- */

/* As injection_apply and sampling_take. */
void cuda_inject(CudaState *cuda, const Pass *pass, Box box);
void cuda_sample(CudaState *cuda, const Pass *pass, Box box);
void cuda_samples_to_host(Backend *backend, void *records, size_t bytes);

/* ---- tiled.c ---- */

/* How many stages one launch can run; 0 if it cannot run this step. */
int tiled_passes(const CudaState *cuda);

/* Of a tile, for this time block. */
int tiled_margin(const TimeBlock *time_block);

/* The results, which are the slots of `written`, go to the back buffers. */
void tiled_update(CudaState *cuda, const TimeBlock *time_block, Slots written, Box box, double dt);

/* ---- stencil.c ---- */

bool stencil_plain_is_faster(const FieldArrays *arrays);
void stencil_update_interior(Backend *backend, const TimeBlock *time_block, double dt);
void stencil_update_boundary(Backend *backend, const TimeBlock *time_block, double dt);

/* ---- cells.c, copies.c, scan.c, nccl.c, spectral.c: entries of BackendOps and DeviceOps ---- */

bool cells_check_out(Backend *backend, const Shard *shard);
bool cells_commit(Backend *backend, Shard *shard);
uint64_t cells_preview(Backend *backend, const Shard *shard, BankPiece piece, void *cells);

Status copies_reserve_halo(Backend *backend, size_t bytes, Error *error);
void copies_pack(Backend *backend, const HaloPiece *pieces, int count);
void copies_unpack(Backend *backend, const HaloPiece *pieces, int count);
void copies_halo_to_host(Backend *backend, size_t bytes);
void copies_halo_to_device(Backend *backend, size_t at, size_t bytes);
void copies_read(Backend *backend, int slot, Box box, void *values);
void copies_write(Backend *backend, int slot, Box box, const void *values);
LoadResult copies_load(Backend *backend, int slot, Box box, void *values, bool clear);
void copies_derive(Backend *backend, int derived, Box run, void *values);
void copies_arrays_to_host(Backend *backend, Slots slots);
void copies_arrays_to_device(Backend *backend, Slots slots);

void cuda_scan(Backend *backend, const Scanner *scanner, Scan *scan);
void cuda_increments(Backend *backend, double dt, double increment[MAX_FIELDS]);

bool nccl_load(Backend *backend, NcclId *nccl_id);
bool nccl_join(Backend *backend, const NcclId *nccl_id, int shard, int shards, Timeout timeout);
void nccl_exchange(Backend *backend, const Transfer *transfers, int count, Timeout timeout);
void nccl_leave(Backend *backend);

bool spectral_prepare(Backend *backend, double transport);
void spectral_solve(Backend *backend, const BoxPoisson *problem);
void spectral_destroy(CudaState *cuda);
