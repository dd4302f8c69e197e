#include "src/solvers/coast.h"

#include "mpi/comm/transpose.h"

#include <stdlib.h>

/* The first pieces of land, before any are joined: the walls, as 2 axis + side. */
enum { WALLS = 4 };

/* With `runs` NULL it only counts. The runs are of cells. */
static int64_t list_solid(Box box, const float *solid, ptrdiff_t stride, LandRun *runs)
{
    int64_t count = 0;
    for (int64_t j = box.lo[1]; solid && j < box.hi[1]; j++) {
        const float *row = solid + (j - box.lo[1]) * stride;
        for (int64_t i = 0; i < box_length(box, 0); i++) {
            const int64_t first = i;
            while (i < box_length(box, 0) && row[i] > 0)
                i++;
            if (i > first && runs)
                runs[count] = (LandRun){j, box.lo[0] + first, box.lo[0] + i, 0};
            count += i > first;
        }
    }
    return count;
}

int64_t coast_fold(const Coast *coast, int axis, int64_t index)
{
    const int64_t n = coast->cells[axis];
    if (!coast->periodic[axis])
        return max64(0, min64(index, n));
    if (index < 0)
        return index + n;
    return index < n ? index : index - n;
}

static int64_t add_nodes(Coast *coast, int64_t count, LandRun run)
{
    run.row = coast_fold(coast, 1, run.row);
    if (coast->periodic[0] && run.hi > coast->cells[0]) {
        run.hi = coast->cells[0];
        coast->run[count++] = (LandRun){run.row, 0, 1, run.land};
    }
    coast->run[count++] = run;
    return count;
}

/* Each wall and each run of solid cells is a piece of its own; their nodes overlap. */
static int64_t list_nodes(Coast *coast, const LandRun *solid, int64_t solids)
{
    const int64_t nx = coast->cells[0], ny = coast->cells[1];
    int64_t count = 0;
    for (int side = 0; side < 2; side++) {
        for (int64_t j = 0; !coast->periodic[0] && j < ny + !coast->periodic[1]; j++)
            count = add_nodes(coast, count, (LandRun){j, side * nx, side * nx + 1, side});
        if (!coast->periodic[1])
            count = add_nodes(coast, count, (LandRun){side * ny, 0, nx + 1, 2 + side});
    }
    for (int64_t s = 0; s < solids; s++)
        for (int64_t j = solid[s].row; j <= solid[s].row + 1; j++)
            count = add_nodes(coast, count, (LandRun){j, solid[s].lo, solid[s].hi + 1, WALLS + s});
    return count;
}

static int by_position(const void *left, const void *right)
{
    const LandRun *a = left, *b = right;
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
static int64_t merge_runs(LandRun *run, int64_t count, int64_t *parent)
{
    qsort(run, (size_t)count, sizeof *run, by_position);
    int64_t kept = 0;
    for (int64_t r = 0; r < count; r++) {
        if (kept > 0 && run[r].row == run[kept - 1].row && run[r].lo < run[kept - 1].hi) {
            run[kept - 1].hi = max64(run[kept - 1].hi, run[r].hi);
            const int64_t root = root_of(parent, run[kept - 1].land);
            parent[root_of(parent, run[r].land)] = root;
        } else {
            run[kept++] = run[r];
        }
    }
    return kept;
}

/* Islands are numbered as they are met, which does not depend on how the grid was cut. */
static void name_land(Coast *coast, int64_t runs, int64_t *parent, int64_t *name)
{
    const int64_t high_wall = coast->periodic[0] ? 3 : 1;
    const bool has_walls = !coast->periodic[0] || !coast->periodic[1];
    if (runs > 0)
        name[root_of(parent, has_walls ? high_wall : coast->run[0].land)] = MAINLAND;
    coast->fluid_nodes =
        (coast->cells[0] + !coast->periodic[0]) * (coast->cells[1] + !coast->periodic[1]);
    for (LandRun *run = coast->run; run < coast->run + runs; run++) {
        int64_t *land = &name[root_of(parent, run->land)];
        if (*land == FLUID) {
            *land = coast->islands++;
            coast->island[*land] = (Island){{run->lo, run->row}, 0};
        }
        run->land = *land;
        if (*land != MAINLAND)
            coast->island[*land].nodes += run->hi - run->lo;
        coast->fluid_nodes -= run->hi - run->lo;
        coast->first_run[run->row + 1]++;
    }
    for (int64_t j = 0; j <= coast->cells[1]; j++)
        coast->first_run[j + 1] += coast->first_run[j];
}

static Status scan(Coast *coast, const LandRun *solid, int64_t solids, Error *error)
{
    const int64_t pieces = WALLS + solids, rows = coast->cells[1] + 1;
    coast->run = allocate((size_t)(4 * pieces + 2 * rows), sizeof *coast->run, error);
    coast->first_run = allocate((size_t)rows + 1, sizeof *coast->first_run, error);
    coast->island = allocate((size_t)pieces, sizeof *coast->island, error);
    int64_t *parent = allocate(2 * (size_t)pieces, sizeof *parent, error);
    const bool allocated = coast->run && coast->first_run && coast->island && parent;
    if (allocated) {
        int64_t *name = parent + pieces;
        for (int64_t piece = 0; piece < pieces; piece++) {
            parent[piece] = piece;
            name[piece] = FLUID;
        }
        const int64_t runs = merge_runs(coast->run, list_nodes(coast, solid, solids), parent);
        name_land(coast, runs, parent, name);
    }
    free(parent);
    return allocated ? STATUS_OK : error->status;
}

Status coast_create(Coast *coast, Team *team, const Layout *layout, const float *solid,
                    ptrdiff_t stride, Error *error)
{
    *coast = (Coast){.cells = {layout->cells[0], layout->cells[1]},
                     .periodic = {layout->periodic[0], layout->periodic[1]}};
    const Box box = layout_box(layout, team->shard);
    const size_t count = (size_t)list_solid(box, solid, stride, NULL);
    LandRun *mine = allocate(count, sizeof *mine, error);
    Status status = team_agree(team, mine ? STATUS_OK : error->status, error);
    void *all = NULL;
    size_t bytes = 0;
    if (status == STATUS_OK) {
        list_solid(box, solid, stride, mine);
        status = gather_all(team, mine, count * sizeof *mine, &all, &bytes, error);
    }
    if (status == STATUS_OK)
        status = team_agree(team, scan(coast, all, (int64_t)(bytes / sizeof *mine), error), error);
    free(mine);
    free(all);
    return status;
}

void coast_destroy(Coast *coast)
{
    free(coast->run);
    free(coast->first_run);
    free(coast->island);
    *coast = (Coast){0};
}

int64_t coast_land(const Coast *coast, int64_t i, int64_t j)
{
    i = coast_fold(coast, 0, i);
    j = coast_fold(coast, 1, j);
    int64_t lo = coast->first_run[j], hi = coast->first_run[j + 1];
    while (lo < hi) {
        const int64_t middle = lo + (hi - lo) / 2;
        if (i < coast->run[middle].lo)
            hi = middle;
        else if (i >= coast->run[middle].hi)
            lo = middle + 1;
        else
            return coast->run[middle].land;
    }
    return FLUID;
}
