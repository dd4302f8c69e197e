/* A back end: the table of all that the engine does to a shard's field arrays. The CPU has one, and
 * so has each kind of device.
 *
 * A device works through its operations in the order given, but may not have done so when they
 * return; those that hand something back wait for it. After a failure of the device they all do
 * nothing, cells come back as damaged, and `failure` says why. */
#pragma once

#include "kernels/grid/shard.h"
#include "kernels/reduce/scan.h"

typedef struct Backend Backend;

/* A box of one slot, and the byte at which its values start in the halo buffer. */
typedef struct HaloPiece {
    int slot;
    Box box;
    size_t at;
} HaloPiece;

/* What a load found: how many values the gate rejected, and the largest magnitude. */
typedef struct LoadResult {
    int64_t rejected;
    double largest; /* or NaN */
} LoadResult;

/* One message each way between two devices; positions are bytes of the halo buffer. */
typedef struct Transfer {
    int shard;
    size_t from, to, bytes;
} Transfer;

/* What the devices of a team need in order to find each other. */
typedef struct NcclId {
    char bytes[128];
} NcclId;

/* How long to wait for other ranks. `interrupted` may be NULL. */
typedef struct Timeout {
    double seconds;
    bool (*interrupted)(void *context);
    void *context;
} Timeout;

/* The problem -lap psi = source, on the nodes of a 2-D grid that has no solids and is one shard.
 * Its walls are the boundary conditions of field 0. The integers are slots, or -1 for none. */
typedef struct BoxPoisson {
    int source, psi;
    int vorticity; /* gets the source, with the walls' own vorticity on them; -1 if no walls */
    int fluid;     /* gets 0 on the walls and 1 elsewhere; if -1, the source is evened out there */
    int forcing;   /* of a channel: its ghosts are set so that the force along it has mean 0 */
    bool sets_transport; /* of a channel; otherwise the source on its low wall decides that */
} BoxPoisson;

/* What only a device with memory of its own has. */
typedef struct DeviceOps {
    void (*synchronise)(Backend *backend); /* waits for all that it has been given */

    /* For a solver on the host: copy the shard's cells and the ghosts around them. */
    void (*arrays_to_host)(Backend *backend, Slots slots);
    void (*arrays_to_device)(Backend *backend, Slots slots);

    /* Solves a BoxPoisson. Prepare once, with a channel's transport: false if the device cannot. */
    bool (*prepare_solve)(Backend *backend, double transport);
    void (*solve)(Backend *backend, const BoxPoisson *problem);

    /* Copy between the device's halo buffer, which packing fills, and the host's. The first waits
     * for the packing, but not for work given after it. */
    void (*halo_to_host)(Backend *backend, size_t bytes);
    void (*halo_to_device)(Backend *backend, size_t at, size_t bytes);

    /* Or halos go straight between devices. Every shard calls `load_nccl`, and one of them asks for
     * the NCCL id, with which all join; if either is false anywhere, all leave. An exchange waits,
     * and only an interruption or a failure ends it early. The transfers are sorted by direction,
     * so a neighbour lists the matching ones in the reverse order. */
    bool (*load_nccl)(Backend *backend, NcclId *nccl_id);
    bool (*join)(Backend *backend, const NcclId *nccl_id, int shard, int shards, Timeout timeout);
    void (*exchange)(Backend *backend, const Transfer *transfers, int count, Timeout timeout);
    void (*leave)(Backend *backend);

    /* Moves the first `bytes` of a PointSampler's records to the host, which starts with zeros. */
    void (*samples_to_host)(Backend *backend, void *records, size_t bytes);
} DeviceOps;

typedef struct BackendOps {
    const char *name; /* as in parallel.device */
    void (*destroy)(Backend *backend);

    /* As in shard.h. */
    bool (*check_out)(Backend *backend, const Shard *shard);
    bool (*commit)(Backend *backend, Shard *shard);
    uint64_t (*preview)(Backend *backend, const Shard *shard, BankPiece piece, void *cells);

    /* As in tiles.h. After the boundary region, the field arrays hold the block's results. */
    void (*update_interior)(Backend *backend, const TimeBlock *time_block, double dt);
    void (*update_boundary)(Backend *backend, const TimeBlock *time_block, double dt);
    void (*fill_ghosts)(Backend *backend, int slot, Box box);

    /* Sets `halo_buffer`, once. Unpacking also fills the ghosts of the pieces. */
    Status (*reserve_halo)(Backend *backend, size_t bytes, Error *error);
    void (*pack)(Backend *backend, const HaloPiece *pieces, int count);
    void (*unpack)(Backend *backend, const HaloPiece *pieces, int count);

    /* As in arrays.h, with reals of the model's precision. Loading writes a box of one z layer,
     * through the gate if the slot is gated, and may change the values that the gate rejects;
     * `clear` is that of gate_apply. */
    void (*read)(Backend *backend, int slot, Box box, void *values);
    void (*write)(Backend *backend, int slot, Box box, const void *values);
    LoadResult (*load)(Backend *backend, int slot, Box box, void *values, bool clear);

    /* As in scan.h. */
    void (*scan)(Backend *backend, const Scanner *scanner, Scan *scan);
    void (*derive)(Backend *backend, int derived, Box run, void *values);
    void (*increments)(Backend *backend, double dt, double increment[MAX_FIELDS]);

    const DeviceOps *device; /* NULL for the CPU */
} BackendOps;

struct Backend {
    const BackendOps *ops; /* NULL if there is none yet */
    FieldArrays *arrays;   /* on the host. With a device they give the shape, not the values */
    const Tiler *tiler;
    char *halo_buffer;          /* on the host */
    int64_t longest_time_block; /* in passes; the same on every shard */
    Error failure;
    void *device;
    const char *device_name;
    char device_id[16];         /* the GPU's UUID */
    bool failure_may_be_remote; /* the cause could be on a neighbour's device */
};

/* `arrays` and `tiler` must outlive it. */
Backend backend_on_cpu(FieldArrays *arrays, const Tiler *tiler);

/* How this build compiles a model file for GPUs. Both are NULL in a build without CUDA. */
extern const char *const backend_nvcc, *const backend_nvcc_flags;

static inline bool backend_has_cuda(void)
{
    return backend_nvcc != NULL;
}

/* How many GPUs this process can see. Otherwise `why` says what is missing, and the answer is 0 if
 * the build or the machine has none, or -1 if a driver is there and does not work. */
int backend_count_gpus(Error *why);

/* Turns a new CPU back end into one on GPU number `place`, modulo the number that are visible. It
 * must not move afterwards, and must be destroyed even after a failure. */
Status backend_open_gpu(Backend *backend, int place, Error *error);

/* Then gives it its kernels and arrays. `code` is NULL, or the image of the kernels that have none
 * of their own; the back end frees it. */
Status backend_load_model(Backend *backend, void *code, Error *error);

static inline Status backend_status(const Backend *backend, Error *error)
{
    if (backend->failure.status != STATUS_OK)
        *error = backend->failure;
    return backend->failure.status;
}

/* The digest that the shard would have after a commit. */
Status backend_digest(Backend *backend, const Shard *shard, Digest *digest, Error *error);

/* Reads field number `field`, counting on into the derived ones, along one row, as output shows it:
 * at the cells' centres. A staggered field needs one layer of halo. */
void backend_show(Backend *backend, int field, Box run, void *values);
