/* Applies Dirichlet and Neumann conditions on a GPU, by filling the ghost cells beyond the walls.
 */
#include "kernels/cuda/state.h"

static_assert((int)CURLEW_MOST_GHOSTS == (int)CURLEW_MAX_RADIUS, "a wall has every ghost's offset");

CurlewWall cuda_wall(const FieldArrays *arrays, int slot, int axis, int side)
{
    const int field = arrays->plan->slot[slot].boundary;
    const CurlewBoundary no_flux = {CURLEW_NEUMANN, 0};
    const CurlewBoundary boundary =
        field < 0 ? no_flux : arrays->setup->boundary[field][axis][side];
    const bool dirichlet = boundary.kind == CURLEW_DIRICHLET;
    CurlewWall wall = {dirichlet ? -1 : 1};
    for (int n = 0; n < CURLEW_MOST_GHOSTS; n++) {
        const double distance = (2 * n + 1) * arrays->setup->grid.spacing[axis];
        wall.offset[n] = (float)(boundary.value * (dirichlet ? 2 : distance));
    }
    return wall;
}

/* Collects the boxes of one array's ghost cells into as few launches as possible. */
typedef struct Ghosts {
    CudaState *cuda;
    int slot, jobs;
    float *array;
    int64_t largest;
    GhostLaunch *launch;
} Ghosts;

static void flush_ghosts(Ghosts *ghosts)
{
    const FieldArrays *arrays = &ghosts->cuda->arrays;
    GhostLaunch *launch = ghosts->launch;
    if (ghosts->jobs == 0)
        return;
    for (int axis = 0; axis < 3; axis++) {
        launch->stride[axis] = arrays->stride[axis];
        launch->cells[axis] = (int)box_length(arrays->patch.box, axis);
        launch->wall[axis][0] = (CurlewWall){1, {-0.0F}};
        for (int side = 0; side < 2; side++)
            launch->wall[axis][1 + side] = cuda_wall(arrays, ghosts->slot, axis, side);
    }
    cuda_utility(ghosts->cuda, "ghosts", ghosts->largest, ghosts->jobs, launch);
    ghosts->jobs = 0;
}

static void add_ghosts(Ghosts *ghosts, Box box)
{
    const FieldArrays *arrays = &ghosts->cuda->arrays;
    const Box own = arrays->patch.box;
    const int radius = arrays->plan->radius, dims = arrays->setup->grid.dims;
    const int codes = dims == 1 ? 3 : dims == 2 ? 9 : 27;
    for (int code = 1; code < codes && slots_have(ghosts->cuda->ghosted, ghosts->slot); code++) {
        const int side[3] = {code % 3, code / 3 % 3, code / 9};
        Box cells = box;
        for (int axis = 0; axis < 3; axis++) {
            if (side[axis] == 0)
                continue;
            const int64_t lo = side[axis] == 1 ? own.lo[axis] : own.hi[axis] - radius;
            const int depth = arrays->patch.joined[axis][side[axis] - 1] ? 0 : radius;
            cells.lo[axis] = max64(cells.lo[axis], lo);
            cells.hi[axis] = min64(cells.hi[axis], lo + depth);
        }
        if (box_count(cells) == 0)
            continue;
        ghosts->launch->job[ghosts->jobs].array = ghosts->array;
        for (int axis = 0; axis < 3; axis++) {
            ghosts->launch->job[ghosts->jobs].lo[axis] = (int)(cells.lo[axis] - own.lo[axis]);
            ghosts->launch->job[ghosts->jobs].n[axis] = (unsigned)box_length(cells, axis);
            ghosts->launch->job[ghosts->jobs].side[axis] = (unsigned char)side[axis];
        }
        ghosts->largest = max64(ghosts->largest, box_count(cells));
        if (++ghosts->jobs == MAX_JOBS)
            flush_ghosts(ghosts);
    }
}

void cuda_fill_ghosts_of_boxes(CudaState *cuda, Slots slots, Slots in_back, const Box *boxes,
                               int count)
{
    GhostLaunch launch;
    for (int slot = 0; slot < cuda->arrays.plan->slots; slot++) {
        Ghosts ghosts = {cuda, slot, 0, arrays_pick(&cuda->arrays, in_back, slot), 0, &launch};
        for (int i = 0; i < count && slots_have(slots, slot); i++)
            add_ghosts(&ghosts, boxes[i]);
        flush_ghosts(&ghosts);
    }
}

void cuda_fill_ghosts(Backend *backend, int slot, Box box)
{
    cuda_fill_ghosts_of_boxes(cuda_state(backend), 1U << slot, 0, &box, 1);
}

void cuda_fill_halo_ghosts(CudaState *cuda, const HaloPiece *pieces, int count)
{
    GhostLaunch launch;
    for (int slot = 0; slot < cuda->arrays.plan->slots; slot++) {
        Ghosts ghosts = {cuda, slot, 0, cuda->arrays.array[slot], 0, &launch};
        for (int i = 0; i < count; i++)
            if (pieces[i].slot == slot)
                add_ghosts(&ghosts, pieces[i].box);
        flush_ghosts(&ghosts);
    }
}
