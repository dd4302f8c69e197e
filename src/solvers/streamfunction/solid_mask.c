/* Builds the solid mask: gathers the runs of solid cells, and joins touching ones into bodies. */
#include "src/solvers/streamfunction/solid_mask.h"

#include <stdlib.h>

/* Pieces are joined into bodies. The first four are the walls, numbered 2 axis + side. */
enum { WALLS = 4 };

/* With `runs` NULL it only counts. The runs are of cells. */
static int64_t list_solid(const FieldArrays *arrays, const void *solid, SolidRun *runs)
{
    const Box box = arrays->patch.box;
    int64_t count = 0;
    for (int64_t j = box.lo[1]; solid && j < box.hi[1]; j++) {
        const ptrdiff_t row = arrays_offset(arrays, box.lo[0], j, 0);
        for (int64_t i = 0; i < box_length(box, 0); i++) {
            const int64_t first = i;
            while (i < box_length(box, 0) && real_get(solid, arrays->wide, row + i) > 0)
                i++;
            if (i > first && runs)
                runs[count] = (SolidRun){j, box.lo[0] + first, box.lo[0] + i, 0};
            count += i > first;
        }
    }
    return count;
}

int64_t solid_mask_fold(const SolidMask *mask, int axis, int64_t index)
{
    const int64_t n = mask->cells[axis];
    if (!mask->periodic[axis])
        return max64(0, min64(index, n));
    if (index < 0)
        return index + n;
    return index < n ? index : index - n;
}

static int64_t add_nodes(SolidMask *mask, int64_t count, SolidRun run)
{
    run.row = solid_mask_fold(mask, 1, run.row);
    if (mask->periodic[0] && run.hi > mask->cells[0]) {
        run.hi = mask->cells[0];
        mask->run[count++] = (SolidRun){run.row, 0, 1, run.body};
    }
    mask->run[count++] = run;
    return count;
}

/* Each wall and each run of solid cells is a piece of its own; their nodes overlap. */
static int64_t list_nodes(SolidMask *mask, const SolidRun *solid, int64_t solids)
{
    const int64_t nx = mask->cells[0], ny = mask->cells[1];
    int64_t count = 0;
    for (int side = 0; side < 2; side++) {
        for (int64_t j = 0; !mask->periodic[0] && j < ny + !mask->periodic[1]; j++)
            count = add_nodes(mask, count, (SolidRun){j, side * nx, side * nx + 1, side});
        if (!mask->periodic[1])
            count = add_nodes(mask, count, (SolidRun){side * ny, 0, nx + 1, 2 + side});
    }
    for (int64_t s = 0; s < solids; s++)
        for (int64_t j = solid[s].row; j <= solid[s].row + 1; j++)
            count = add_nodes(mask, count, (SolidRun){j, solid[s].lo, solid[s].hi + 1, WALLS + s});
    return count;
}

static int by_position(const void *left, const void *right)
{
    const SolidRun *a = left, *b = right;
    return a->row != b->row ? (a->row > b->row) - (a->row < b->row)
                            : (a->lo > b->lo) - (a->lo < b->lo);
}

static int64_t root_of(int64_t *parent, int64_t piece)
{
    while (parent[piece] != piece)
        piece = parent[piece] = parent[parent[piece]];
    return piece;
}

/* Merges the runs that share a node, and joins their pieces. Returns how many runs are left. */
static int64_t merge_runs(SolidRun *run, int64_t count, int64_t *parent)
{
    qsort(run, (size_t)count, sizeof *run, by_position);
    int64_t kept = 0;
    for (int64_t r = 0; r < count; r++) {
        if (kept > 0 && run[r].row == run[kept - 1].row && run[r].lo < run[kept - 1].hi) {
            run[kept - 1].hi = max64(run[kept - 1].hi, run[r].hi);
            const int64_t root = root_of(parent, run[kept - 1].body);
            parent[root_of(parent, run[r].body)] = root;
        } else {
            run[kept++] = run[r];
        }
    }
    return kept;
}

/* Islands are numbered as they are met, which does not depend on the decomposition. */
static void number_bodies(SolidMask *mask, int64_t runs, int64_t *parent, int64_t *name)
{
    const int64_t high_wall = mask->periodic[0] ? 3 : 1;
    const bool has_walls = !mask->periodic[0] || !mask->periodic[1];
    if (runs > 0)
        name[root_of(parent, has_walls ? high_wall : mask->run[0].body)] = MAIN_BODY;
    mask->fluid_nodes =
        (mask->cells[0] + !mask->periodic[0]) * (mask->cells[1] + !mask->periodic[1]);
    for (SolidRun *run = mask->run; run < mask->run + runs; run++) {
        int64_t *body = &name[root_of(parent, run->body)];
        if (*body == FLUID) {
            *body = mask->islands++;
            mask->island[*body] = (Island){{run->lo, run->row}, 0};
        }
        run->body = *body;
        if (*body != MAIN_BODY)
            mask->island[*body].nodes += run->hi - run->lo;
        mask->fluid_nodes -= run->hi - run->lo;
        mask->first_run[run->row + 1]++;
    }
    for (int64_t j = 0; j <= mask->cells[1]; j++)
        mask->first_run[j + 1] += mask->first_run[j];
}

static Status find_bodies(SolidMask *mask, const SolidRun *solid, int64_t solids, Error *error)
{
    const int64_t pieces = WALLS + solids, rows = mask->cells[1] + 1;
    mask->run = allocate((size_t)(4 * pieces + 2 * rows), sizeof *mask->run, error);
    mask->first_run = allocate((size_t)rows + 1, sizeof *mask->first_run, error);
    mask->island = allocate((size_t)pieces, sizeof *mask->island, error);
    AUTO_FREE int64_t *parent = allocate(2 * (size_t)pieces, sizeof *parent, error);
    if (!mask->run || !mask->first_run || !mask->island || !parent)
        return error->status;
    int64_t *name = parent + pieces;
    for (int64_t piece = 0; piece < pieces; piece++) {
        parent[piece] = piece;
        name[piece] = FLUID;
    }
    const int64_t runs = merge_runs(mask->run, list_nodes(mask, solid, solids), parent);
    number_bodies(mask, runs, parent, name);
    return STATUS_OK;
}

Status solid_mask_create(SolidMask *mask, Team *team, const FieldArrays *arrays, const void *solid,
                         Error *error)
{
    const Setup *setup = arrays->setup;
    *mask = (SolidMask){.cells = {setup->grid.cells[0], setup->grid.cells[1]},
                        .periodic = {axis_is_periodic(setup, 0), axis_is_periodic(setup, 1)}};
    const size_t count = (size_t)list_solid(arrays, solid, NULL);
    AUTO_FREE SolidRun *mine = team_allocate(team, count, sizeof *mine, error);
    if (!mine)
        return error->status;
    list_solid(arrays, solid, mine);
    AUTO_FREE void *all = NULL;
    size_t bytes = 0;
    TRY(team_gather_all(team, mine, count * sizeof *mine, &all, &bytes, error));
    return team_agree(team, find_bodies(mask, all, (int64_t)(bytes / sizeof *mine), error), error);
}

void solid_mask_destroy(SolidMask *mask)
{
    free(mask->run);
    free(mask->first_run);
    free(mask->island);
    *mask = (SolidMask){0};
}

int64_t solid_mask_body(const SolidMask *mask, int64_t i, int64_t j)
{
    i = solid_mask_fold(mask, 0, i);
    j = solid_mask_fold(mask, 1, j);
    int64_t lo = mask->first_run[j], hi = mask->first_run[j + 1];
    while (lo < hi) {
        const int64_t middle = lo + (hi - lo) / 2;
        if (i < mask->run[middle].lo)
            hi = middle;
        else if (i >= mask->run[middle].hi)
            lo = middle + 1;
        else
            return mask->run[middle].body;
    }
    return FLUID;
}

bool solid_mask_next_span(const SolidMask *mask, const FieldArrays *arrays, SolidSpan *span)
{
    const Box box = arrays->patch.box;
    const SolidRun *run = span->run ? span->run + 1 : mask->run + mask->first_run[box.lo[1]];
    if (run == mask->run + mask->first_run[box.hi[1]])
        return false;
    const int64_t lo = min64(max64(run->lo, box.lo[0]), box.hi[0]);
    *span = (SolidSpan){run, arrays_offset(arrays, lo, run->row, 0),
                        max64(0, min64(run->hi, box.hi[0]) - lo)};
    return true;
}

void solid_mask_fill(const SolidMask *mask, const FieldArrays *arrays, const double *value,
                     void *array)
{
    const bool wide = arrays->wide;
    for (SolidSpan span = {0}; solid_mask_next_span(mask, arrays, &span);) {
        const double own = value && span.run->body != MAIN_BODY ? value[span.run->body] : 0;
        for (int64_t i = 0; i < span.count; i++)
            real_set(array, wide, span.at + i, own);
    }
}
