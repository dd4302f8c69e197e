/* Lists, once, the terms that make up the vorticity of each wall node, and applies that list. */
#include "src/solvers/streamfunction/walls.h"

#include <stdlib.h>

/* One direction's share of the vorticity at `at`. Offsets are into the field arrays. */
struct WallTerm {
    ptrdiff_t at, inward;
    double of_psi, of_state, constant;
};

/* Beyond a low wall a ghost mirrors the node on the wall. A ghost of a high wall is that node, on
 * the main body. */
struct Ghost {
    ptrdiff_t at, wall;
    bool high;
};

typedef struct Builder {
    Walls *walls;
    const SolidMask *mask;
    const FieldArrays *arrays;
    bool solids_no_slip;
} Builder;

/* The condition that holds at a solid node along `axis`, looking towards `sign`. */
static CurlewBoundary condition(const Builder *builder, const int64_t *node, int axis, int sign)
{
    const int side = sign < 0;
    if (!builder->mask->periodic[axis] && node[axis] == side * builder->mask->cells[axis])
        return builder->arrays->setup->boundary[0][axis][side];
    return (CurlewBoundary){builder->solids_no_slip ? CURLEW_NO_SLIP : CURLEW_FREE_SLIP, 0};
}

static void add_terms(const Builder *builder, const int64_t *node, ptrdiff_t at)
{
    const int64_t body = solid_mask_body(builder->mask, node[0], node[1]);
    WallTerm term[4];
    int directions = 0, terms = 0;
    for (int direction = 0; body != FLUID && direction < 4; direction++) {
        const int axis = direction / 2, sign = direction % 2 ? -1 : 1;
        const int64_t i = node[0] + (axis == 0 ? sign : 0), j = node[1] + (axis == 1 ? sign : 0);
        const int64_t beyond = solid_mask_body(builder->mask, i, j);
        const CurlewBoundary wall = condition(builder, node, axis, sign);
        directions += beyond != body;
        if (beyond == body || wall.kind != CURLEW_NO_SLIP)
            continue;
        const double h = builder->arrays->setup->grid.spacing[axis],
                     order = beyond == FLUID ? 3 : 2;
        const double slope = (axis == 1 ? sign : -sign) * wall.value;
        term[terms++] = (WallTerm){at, arrays_offset(builder->arrays, i, j, 0), -order / (h * h),
                                   beyond == FLUID ? -0.5 : 0, order * slope / h};
    }
    Walls *walls = builder->walls;
    for (int t = 0; t < terms; t++, walls->terms++) {
        term[t].of_psi /= directions;
        term[t].of_state /= directions;
        term[t].constant /= directions;
        if (walls->term)
            walls->term[walls->terms] = term[t];
    }
}

static void add_position(const Builder *builder, int64_t i, int64_t j)
{
    const Box box = builder->arrays->patch.box;
    int64_t node[2] = {i, j};
    bool own = true, low = false, high = false;
    for (int axis = 0; axis < 2; axis++) {
        own &= node[axis] >= box.lo[axis] && node[axis] < box.hi[axis];
        if (!builder->mask->periodic[axis]) {
            low |= node[axis] < 0;
            high |= node[axis] == builder->mask->cells[axis];
            node[axis] = max64(node[axis], 0);
        }
    }
    const ptrdiff_t at = arrays_offset(builder->arrays, i, j, 0);
    Walls *walls = builder->walls;
    if ((low || high) && walls->ghost)
        walls->ghost[walls->ghosts] =
            (Ghost){at, arrays_offset(builder->arrays, node[0], node[1], 0), high};
    walls->ghosts += low || high;
    if (own || low || high)
        add_terms(builder, node, at);
}

/* With no arrays in the Walls yet, it only counts. */
static void add_positions(const Builder *builder)
{
    const Box box = builder->arrays->patch.box;
    builder->walls->terms = builder->walls->ghosts = 0;
    for (int64_t j = box.lo[1] - 1; j <= box.hi[1]; j++)
        for (int64_t i = box.lo[0] - 1; i <= box.hi[0]; i++)
            add_position(builder, i, j);
}

Status walls_create(Walls *walls, const SolidMask *mask, const FieldArrays *arrays,
                    bool solids_no_slip, Error *error)
{
    *walls = (Walls){.wide = arrays->wide};
    const Builder builder = {walls, mask, arrays, solids_no_slip};
    add_positions(&builder);
    walls->term = allocate((size_t)walls->terms, sizeof *walls->term, error);
    walls->ghost = allocate((size_t)walls->ghosts, sizeof *walls->ghost, error);
    if (!walls->term || !walls->ghost)
        return error->status;
    add_positions(&builder);
    return STATUS_OK;
}

void walls_destroy(Walls *walls)
{
    free(walls->term);
    free(walls->ghost);
    *walls = (Walls){0};
}

void walls_apply(const Walls *walls, void *psi, const void *state, void *vorticity)
{
    const bool wide = walls->wide;
    for (const Ghost *ghost = walls->ghost; ghost < walls->ghost + walls->ghosts; ghost++) {
        real_set(psi, wide, ghost->at, ghost->high ? 0 : real_get(psi, wide, ghost->wall));
        real_set(vorticity, wide, ghost->at, 0);
    }
    for (const WallTerm *term = walls->term; term < walls->term + walls->terms; term++) {
        const double rise = real_get(psi, wide, term->inward) - real_get(psi, wide, term->at);
        const double inner =
            term->of_state != 0 ? term->of_state * real_get(state, wide, term->inward) : 0;
        const double share = real_round(term->of_psi * rise + inner + term->constant, wide);
        real_set(vorticity, wide, term->at, real_get(vorticity, wide, term->at) + share);
    }
}
