/* A shard that lives on a GPU, and the parts of the back end that share it.
 *
 *   backend.c   the table, and the shard's memory     sweeps.c    trips and ghosts
 *   copies.c    cells, boxes, inputs and halos        surveys.c   verification and diagnostics
 *   courier.c   halos by NCCL                         spectral.c  the solve by cuFFT
 *   loan.c      views of the cells
 *
 * Everything runs on the work stream, in order, except the journey of the halos:
 *
 *   work   pack --+-- core ---------------------------+-- unpack -- rim
 *   halo          +-- NCCL, or to the host and back --+
 */
#ifndef CURLEW_CUDA_RESIDENT_H
#define CURLEW_CUDA_RESIDENT_H

#include "kernels/backend.h"
#include "kernels/cuda/chores.h"
#include "kernels/cuda/gpu.h"

enum { WIDEST_MARGIN = 8 };

typedef struct Courier Courier;
typedef struct Spectral Spectral;

/* Rows of one slot or derived field that have been read ahead of their use. */
typedef struct Preread {
    int what; /* a slot, or CURLEW_MAX_SLOTS + a derived field */
    Box box;  /* empty if there are none */
} Preread;

typedef struct Resident {
    Gpu gpu;
    CurlewImage users_image;
    FieldArrays arrays; /* every row starts on a multiple of 128 bytes */
    Slots ghosted;
    bool tiles;        /* whether trips of the step may go through shared memory */
    PinnCell32 *cells; /* the committed ones, of which the host has the same */
    bool holds_cells;
    uint64_t checksum; /* of those */
    size_t batch;      /* the floats in `staging`, in `buffer`, and in each of `terms` */
    float *staging, *buffer /* on the host */, *terms, *halo_buffer;
    int term_ports;
    Preread preread;
    Counts *counts;
    Courier *courier;
    Spectral *spectral;
} Resident;

static inline Resident *resident_of(const Backend *backend)
{
    return backend->device;
}

static inline int64_t divide_up(int64_t count, int64_t unit)
{
    return (count + unit - 1) / unit;
}

/* ---- backend.c ---- */

Span resident_span(const Resident *resident, int slot, Box box);

/* The next cells of `box` from position `first` on, as many whole rows or sheets as fit a batch. */
Box resident_batch(const Resident *resident, Box box, int64_t first);

/* Launches a CHORE for `jobs` jobs of at most `count` cells; the second, one of chores.cu. */
void resident_launch(Resident *resident, const CurlewImage *image, const char *name, int64_t count,
                     int jobs, const void *launch);
void resident_chore(Resident *resident, const char *name, int64_t count, int jobs,
                    const void *launch);

/* Hands back the counts, and clears them. */
Counts resident_counts(Resident *resident);

/* ---- sweeps.c ---- */

/* How many stages of the step one launch can run through shared memory; 0 if that is not done. */
int sweeps_tiled_passes(const Backend *backend);

/* Loads every kernel of the plan, or says why not. */
Status sweeps_load(Resident *resident, Error *error);

void sweeps_core(Backend *backend, const TimeBlock *time_block, float dt);
void sweeps_rim(Backend *backend, const TimeBlock *time_block, float dt);
void sweeps_fill_ghosts(Backend *backend, int slot, Box box);
void sweeps_fill_ghosts_of_pieces(Resident *resident, const HaloPiece *pieces, int count);

/* Runs a stage on a batch with its outputs going to `terms`. Returns where port 0's are. */
Span sweeps_evaluate(Resident *resident, const CurlewStage *stage, Box box, float dt);

/* ---- copies.c, surveys.c, courier.c, spectral.c: see BackendOps and DeviceOps ---- */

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
Intake copies_load(Backend *backend, int slot, Box box, float *values, bool clear);
void copies_derive(Backend *backend, const CurlewModel *model, int derived, Box run, float *values);
void copies_arrays_to_host(Backend *backend, Slots slots);
void copies_arrays_to_device(Backend *backend, Slots slots);

void surveys_take(Backend *backend, const Scanner *scanner, Scan *scan);
void surveys_increments(Backend *backend, float dt, float increment[CURLEW_MAX_FIELDS]);

bool courier_invite(Backend *backend, NcclId *nccl_id);
bool courier_join(Backend *backend, const NcclId *nccl_id, int shard, int shards, Timeout timeout);
void courier_exchange(Backend *backend, const Transfer *transfers, int count, Timeout timeout);
void courier_leave(Backend *backend);

bool spectral_prepare(Backend *backend);
void spectral_solve(Backend *backend, const CurlewStage *stage);
void spectral_destroy(Resident *resident);

#endif
