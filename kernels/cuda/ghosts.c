/* Fills the ghost cells beyond the walls on a GPU, by the rules of
 * kernels/grid/ghosts.h. */
#include "kernels/cuda/state.h"

#include "kernels/grid/ghosts.h"

CurlewMirror cuda_mirror(const FieldArrays *arrays, int slot, int axis, int side)
{
    const int field = arrays->plan->slot[slot].boundary;
    const CurlewBoundary no_flux = {CURLEW_NEUMANN, 0};
    const CurlewBoundary boundary =
        field < 0 ? no_flux : arrays->setup->boundary[field][axis][side];
    return (CurlewMirror){boundary.value, arrays->setup->grid.spacing[axis],
                          boundary.kind == CURLEW_DIRICHLET};
}

/* Collects the boxes of one array's ghost cells into as few launches as possible. */
typedef struct Ghosts {
    CudaState *cuda;
    int slot, jobs;
    int64_t largest;
    GhostLaunch launch;
} Ghosts;

static const VaryingWalls *walls_of(const CudaState *cuda)
{
    return cuda->tiler->arrays->walls;
}

/* Brings the device's copy of the tables up to date. */
static const double *upload_tables(CudaState *cuda)
{
    const VaryingWalls *walls = walls_of(cuda);
    if (walls->version == cuda->walls.version)
        return cuda->walls.tables;
    size_t first = walls->fixed;
    if (walls->entries > cuda->walls.room) {
        gpu_wait(&cuda->gpu, STREAM_WORK);
        if (cuda->walls.tables)
            gpu_free(&cuda->gpu, cuda->walls.tables);
        cuda->walls.room = 2 * walls->entries;
        cuda->walls.tables = gpu_allocate(&cuda->gpu, cuda->walls.room * sizeof(double));
        first = 0;
    }
    if (cuda->walls.tables && walls->entries > first)
        gpu_upload(&cuda->gpu, cuda->walls.tables + first, walls->tables + first,
                   (walls->entries - first) * sizeof(double));
    cuda->walls.version = walls->version;
    return cuda->walls.tables;
}

static void set_conditions(Ghosts *ghosts, const Conditions *conditions)
{
    GhostLaunch *launch = &ghosts->launch;
    const int64_t *origin = ghosts->cuda->arrays.patch.box.lo;
    launch->tables = upload_tables(ghosts->cuda);
    for (int axis = 0; axis < 3; axis++)
        for (int side = 0; side < 2; side++) {
            GhostRule *rule = &launch->rule[axis][side];
            launch->mirror[axis][side].value = conditions->boundary[axis][side].value;
            *rule = conditions->rule[axis][side];
            rule->value.at = wall_entry(&rule->value, origin);
            rule->h.at = wall_entry(&rule->h, origin);
        }
}

/* False if there is nothing to fill. `conditions` is as for ghosts_fill_under. */
static bool begin_ghosts(Ghosts *ghosts, CudaState *cuda, const Conditions *conditions, int slot,
                         void *array)
{
    if (!slots_have(cuda->ghosted, slot) || ghosts_must_wait(walls_of(cuda), conditions, slot))
        return false;
    const FieldArrays *arrays = &cuda->arrays;
    GhostLaunch *launch = &ghosts->launch;
    cuda->read_ahead = (ReadAhead){0};
    ghosts->cuda = cuda;
    ghosts->slot = slot;
    ghosts->largest = ghosts->jobs = 0;
    launch->array = array;
    for (int axis = 0; axis < 3; axis++) {
        const int staggered = (int)(arrays->plan->slot[slot].staggered >> axis & 1);
        launch->stride[axis] = arrays->stride[axis];
        for (int side = 0; side < 2; side++) {
            launch->mirror[axis][side] = cuda_mirror(arrays, slot, axis, side);
            launch->rule[axis][side].kind = RULE_NONE;
            launch->twice_wall[axis][side] =
                (int)(2 * box_length(arrays->patch.box, axis) * side - 1 - staggered);
        }
    }
    if (conditions)
        set_conditions(ghosts, conditions);
    return true;
}

static void flush_ghosts(Ghosts *ghosts)
{
    if (ghosts->jobs > 0)
        cuda_utility(ghosts->cuda, "ghosts", ghosts->largest, ghosts->jobs, &ghosts->launch);
    ghosts->jobs = 0;
}

/* Narrows `cells` along an axis to those that the low wall's rule maps (side 1), or the high wall's
 * (2), or that stay as they are (0). A value on a Dirichlet wall is its own image. */
static void select_side(const Ghosts *ghosts, int axis, int side, Box *cells)
{
    const FieldArrays *arrays = &ghosts->cuda->arrays;
    const int staggered = (int)(arrays->plan->slot[ghosts->slot].staggered >> axis & 1);
    const bool *joined = arrays->patch.joined[axis];
    const CurlewMirror *mirror = ghosts->launch.mirror[axis];
    const int64_t first = arrays->patch.box.lo[axis], end = arrays->patch.box.hi[axis] - staggered;
    int64_t lo = cells->lo[axis], hi = cells->hi[axis];
    if (side == 0) {
        lo = staggered && !joined[0] && mirror[0].dirichlet ? first : lo;
        hi = staggered && !joined[1] && mirror[1].dirichlet ? end : hi;
    } else if (joined[side - 1]) {
        hi = lo;
    } else if (side == 1) {
        lo = first - (staggered && mirror[0].dirichlet);
        hi = first + arrays->plan->radius - staggered;
    } else {
        lo = end - arrays->plan->radius;
        hi = end + (staggered && mirror[1].dirichlet);
    }
    cells->lo[axis] = max64(cells->lo[axis], lo);
    cells->hi[axis] = min64(cells->hi[axis], hi);
}

static void add_ghosts(Ghosts *ghosts, Box box)
{
    const FieldArrays *arrays = &ghosts->cuda->arrays;
    const int dims = arrays->setup->grid.dims, codes = dims == 1 ? 3 : dims == 2 ? 9 : 27;
    for (int code = 1; code < codes; code++) {
        const int side[3] = {code % 3, code / 3 % 3, code / 9};
        Box cells = arrays_with_low_walls(arrays, box, arrays->plan->slot[ghosts->slot].staggered);
        for (int axis = 0; axis < 3; axis++)
            select_side(ghosts, axis, side[axis], &cells);
        if (box_count(cells) == 0)
            continue;
        for (int axis = 0; axis < 3; axis++) {
            ghosts->launch.job[ghosts->jobs].lo[axis] =
                (int)(cells.lo[axis] - arrays->patch.box.lo[axis]);
            ghosts->launch.job[ghosts->jobs].n[axis] = (unsigned)box_length(cells, axis);
            ghosts->launch.job[ghosts->jobs].side[axis] = (unsigned char)side[axis];
        }
        ghosts->largest = max64(ghosts->largest, box_count(cells));
        if (++ghosts->jobs == MAX_JOBS)
            flush_ghosts(ghosts);
    }
}

void cuda_fill_ghosts_of_pass(CudaState *cuda, const Pass *pass, const Box *boxes, int count)
{
    for (int out = 0; out < pass->stage->outputs; out++) {
        const int slot = pass->stage->out[out].slot;
        Ghosts ghosts;
        if (!begin_ghosts(&ghosts, cuda, pass->conditions ? pass->conditions[out] : NULL, slot,
                          arrays_pick(&cuda->arrays, &pass->writes_back, slot)))
            continue;
        for (int i = 0; i < count; i++)
            add_ghosts(&ghosts, boxes[i]);
        flush_ghosts(&ghosts);
    }
}

static bool begin_present_ghosts(Ghosts *ghosts, CudaState *cuda, int slot)
{
    return begin_ghosts(ghosts, cuda, ghosts_conditions(walls_of(cuda), slot), slot,
                        cuda->arrays.array[slot]);
}

void cuda_fill_ghosts(Backend *backend, int slot, Box box)
{
    Ghosts ghosts;
    if (!begin_present_ghosts(&ghosts, cuda_state(backend), slot))
        return;
    add_ghosts(&ghosts, box);
    flush_ghosts(&ghosts);
}

void cuda_fill_halo_ghosts(CudaState *cuda, const HaloPiece *pieces, int count)
{
    for (int slot = 0; slot < cuda->arrays.plan->slots; slot++) {
        Ghosts ghosts;
        if (!begin_present_ghosts(&ghosts, cuda, slot))
            continue;
        for (int i = 0; i < count; i++)
            if (pieces[i].slot == slot)
                add_ghosts(&ghosts, pieces[i].box);
        flush_ghosts(&ghosts);
    }
}
