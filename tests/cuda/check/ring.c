/* NCCL between GPUs: a process for each, in a ring, passes a row to both its neighbours. */
#include "rig.h"

#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ROW = 1000, ROUNDS = 20 };
static const Timeout TIMEOUT = {60};

typedef struct SharedId {
    NcclId nccl_id;
    atomic_int posted; /* 1 once there is an id, -1 if there will be none */
} SharedId;

static Status pass_rows(Backend *backend, int rank, int gpus, Error *error)
{
    const DeviceOps *device = backend->ops->device;
    const int peer[2] = {(rank + gpus - 1) % gpus, (rank + 1) % gpus};
    const size_t row = ROW * sizeof(float);
    const Transfer both[] = {{peer[0], 0, 2 * row, row}, {peer[1], row, 3 * row, row}};
    float *buffer = (float *)backend->halo_buffer;
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < 2 * ROW; i++)
            buffer[i] = (float)((round * gpus + rank) * 2 * ROW + i);
        device->halo_to_device(backend, 0, 2 * row);
        device->exchange(backend, both, 2, TIMEOUT);
        device->halo_to_host(backend, 4 * row);
        TRY(backend_status(backend, error));
        for (int i = 0; i < 2 * ROW; i++) {
            const int sent = (round * gpus + peer[i / ROW]) * 2 * ROW + (i + ROW) % (2 * ROW);
            if (buffer[2 * ROW + i] != (float)sent)
                return FAIL(error, STATUS_FAILED, "value %d arrived wrong", i);
        }
    }
    return STATUS_OK;
}

static Status take_part(Rig *rig, SharedId *shared, int rank, int gpus, Error *error)
{
    Backend *backend = &rig->backend;
    Status status =
        rig_create(rig, cases, PRECISION_SINGLE, (Shape){2, {ROW, 24, 1}, BY_HOST, 1}, rank, error);
    if (status == STATUS_OK &&
        !backend->ops->device->load_nccl(backend, rank == 0 ? &shared->nccl_id : NULL))
        status = FAIL(error, STATUS_FAILED, "there is no NCCL");
    if (rank == 0)
        atomic_store(&shared->posted, status == STATUS_OK ? 1 : -1);
    TRY(status);
    for (int naps = 0; atomic_load(&shared->posted) == 0 && naps < 1000 * TIMEOUT.seconds; naps++)
        usleep(1000);
    if (atomic_load(&shared->posted) != 1 ||
        !backend->ops->device->join(backend, &shared->nccl_id, rank, gpus, TIMEOUT))
        return FAIL(error, STATUS_FAILED, "NCCL does not start; NCCL_DEBUG=WARN shows why");
    return pass_rows(backend, rank, gpus, error);
}

Status exchange_between_gpus(int gpus, Error *error)
{
    static Rig rig;
    SharedId *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        return FAIL(error, STATUS_FAILED, "out of memory");
    for (int rank = 0; rank < gpus; rank++)
        if (fork() == 0) {
            const Status status = take_part(&rig, shared, rank, gpus, error);
            if (status != STATUS_OK)
                fprintf(stderr, "GPU %d: %s\n", rank, error->message);
            rig_destroy(&rig);
            _exit(status);
        }
    int passed = 0;
    for (int status; wait(&status) > 0;)
        passed += status == 0;
    if (passed < gpus)
        return FAIL(error, STATUS_FAILED, "NCCL failed on %d of %d GPUs", gpus - passed, gpus);
    printf("NCCL passes halos round a ring of %d\n", gpus);
    return STATUS_OK;
}
