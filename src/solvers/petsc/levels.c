/* The multigrid levels: their geometry, and a shard's Laplacian and interpolation matrices. */
#include "src/solvers/petsc/levels.h"

enum { COARSEST_CELLS = 400, MOST_TERMS = 8 };

/* ---- Geometry. A position is the index of a node on the finest level. ---- */

static int64_t position(const Level *level, int axis, int64_t node)
{
    return node < level->cells[axis] ? node << level->shift[axis]
                                     : level->problem->mask->cells[axis];
}

static int64_t node_below(const Level *level, int axis, int64_t at)
{
    if (at == level->problem->mask->cells[axis])
        return level->cells[axis];
    return min64(at >> level->shift[axis], level->cells[axis] - 1);
}

static int64_t node_above(const Level *level, int axis, int64_t at)
{
    const int64_t below = node_below(level, axis, at);
    return below + (position(level, axis, below) < at);
}

Box level_box(const void *level, int shard)
{
    Box box = layout_box(((const Level *)level)->problem->layout, shard);
    for (int axis = 0; axis < 2; axis++) {
        box.lo[axis] = node_below(level, axis, box.lo[axis]);
        box.hi[axis] = node_above(level, axis, box.hi[axis]) + 1;
    }
    return box;
}

static Level level_at(const PoissonProblem *problem, const int *shift)
{
    Level level = {problem, {shift[0], shift[1]}};
    level.owned = layout_box(problem->layout, problem->team->shard);
    for (int axis = 0; axis < 2; axis++) {
        level.cells[axis] = problem->mask->cells[axis] >> shift[axis];
        level.owned.lo[axis] = node_above(&level, axis, level.owned.lo[axis]);
        level.owned.hi[axis] = node_above(&level, axis, level.owned.hi[axis]);
    }
    level.box = level_box(&level, problem->team->shard);
    level.nodes = (PetscInt)box_count(level.box);
    level.unknowns = level.nodes + (PetscInt)problem->mask->islands;
    return level;
}

Level level_finest(const PoissonProblem *problem)
{
    return level_at(problem, (const int[]){0, 0});
}

bool level_coarsen(const Level *fine, Level *coarse)
{
    if (fine->cells[0] * fine->cells[1] <= COARSEST_CELLS)
        return false;
    double spacing[2];
    for (int axis = 0; axis < 2; axis++)
        spacing[axis] = fine->cells[axis] < 4
                            ? HUGE_VAL
                            : ldexp(fine->problem->spacing[axis], fine->shift[axis]);
    int shift[2];
    for (int axis = 0; axis < 2; axis++)
        shift[axis] = fine->shift[axis] + (spacing[axis] < M_SQRT2 * spacing[1 - axis]);
    *coarse = level_at(fine->problem, shift);
    return true;
}

static int64_t body_at(const Level *level, const int64_t *at)
{
    return solid_mask_body(level->problem->mask, at[0], at[1]);
}

/* The unknown at a position that is solid, or is a node of the level. */
static PetscInt unknown_at(const Level *level, const int64_t *at)
{
    const int64_t body = body_at(level, at);
    if (body != FLUID)
        return body == MAIN_BODY ? -1 : level->nodes + (PetscInt)body;
    return (PetscInt)box_index(level->box, node_below(level, 0, at[0]), node_below(level, 1, at[1]),
                               0);
}

PetscInt level_unknown(const Level *level, int64_t i, int64_t j)
{
    return unknown_at(level, (const int64_t[]){position(level, 0, i), position(level, 1, j)});
}

static Box node_of(const Level *level, PetscInt unknown)
{
    return box_run(level->box, unknown, 1);
}

/* The nodes of a high wall fold onto those of the low one: both are solid, and unused. */
int64_t level_global(const Level *level, PetscInt unknown)
{
    if (unknown >= level->nodes)
        return level->cells[0] * level->cells[1] + unknown - level->nodes;
    const Box node = node_of(level, unknown);
    return node.lo[1] % level->cells[1] * level->cells[0] + node.lo[0] % level->cells[0];
}

int64_t level_global_count(const Level *level)
{
    return level->cells[0] * level->cells[1] + level->problem->mask->islands;
}

bool level_owns(const Level *level, PetscInt unknown)
{
    if (unknown >= level->nodes)
        return level->problem->team->shard == 0;
    return box_count(box_intersect(node_of(level, unknown), level->owned)) > 0;
}

/* ---- Matrices, each given by a function that makes one row ---- */

typedef struct Row {
    PetscInt count, column[MOST_TERMS];
    PetscScalar value[MOST_TERMS];
} Row;

typedef Row MakeRow(const Level *level, const Level *coarse, PetscInt row);

static void add_term(Row *row, PetscInt column, double value)
{
    PetscInt term = 0;
    while (term < row->count && row->column[term] != column)
        term++;
    if (column < 0)
        return;
    row->count += term == row->count;
    row->column[term] = column;
    row->value[term] += value;
}

static PetscErrorCode make_matrix(const Level *level, const Level *columns, PetscInt rows,
                                  MakeRow *make_row, Mat *matrix)
{
    AUTO(free_petsc_variable) PetscInt *counts = NULL;
    PetscCall(PetscMalloc1(rows, &counts));
    for (PetscInt r = 0; r < rows; r++)
        counts[r] = make_row(level, columns, r).count;
    PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, rows, columns->unknowns, 0, counts, matrix));
    PetscCall(MatSetOption(*matrix, MAT_USE_INODES, PETSC_FALSE));
    for (PetscInt r = 0; r < rows; r++) {
        const Row row = make_row(level, columns, r);
        PetscCall(MatSetValues(*matrix, 1, &r, row.count, row.column, row.value, INSERT_VALUES));
    }
    PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
    return MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY);
}

/* The difference along an edge that leaves a node. Two shards share an edge on their border. */
static Row gradient_row(const Level *level, const Level *columns, PetscInt edge)
{
    const int axis = edge % 2, other = 1 - axis;
    const Box node = node_of(level, edge / 2), box = level->box;
    Row row = {0};
    if (node.hi[axis] == box.hi[axis])
        return row;
    const PetscInt from = level_unknown(columns, node.lo[0], node.lo[1]);
    const PetscInt to = level_unknown(columns, node.lo[0] + (axis == 0), node.lo[1] + (axis == 1));
    const bool on_border = node.lo[other] == box.lo[other] || node.hi[other] == box.hi[other];
    const double weight = (on_border ? M_SQRT1_2 : 1) / level->problem->spacing[axis];
    if (from != to) {
        add_term(&row, from, -weight);
        add_term(&row, to, weight);
    }
    return row;
}

PetscErrorCode level_laplacian(const Level *finest, Mat *matrix)
{
    AUTO(MatDestroy) Mat gradient = NULL;
    PetscCall(make_matrix(finest, finest, 2 * finest->nodes, gradient_row, &gradient));
    PetscCall(MatTransposeMatMult(gradient, gradient, MAT_INITIAL_MATRIX, 2, matrix));
    return MatProductClear(*matrix);
}

/* The stretch of a grid line around a position, up to a solid or a coarse grid line at each end. */
typedef struct Reach {
    int64_t end[2][2];
    double weight[2]; /* of each end in linear interpolation */
    double stiffness; /* how firmly the ends hold the value in between */
} Reach;

static bool is_coarse(const Level *coarse, const int64_t *at, int axis)
{
    return position(coarse, axis, node_below(coarse, axis, at[axis])) == at[axis];
}

static Reach reach(const Level *coarse, const int64_t *at, int axis)
{
    Reach found = {{{at[0], at[1]}, {at[0], at[1]}}};
    double distance[2];
    for (int side = 0; side < 2; side++) {
        int64_t *end = found.end[side];
        do
            end[axis] += 2 * side - 1;
        while (!is_coarse(coarse, end, axis) && body_at(coarse, end) == FLUID);
        distance[side] = fabs((double)(end[axis] - at[axis])) * coarse->problem->spacing[axis];
    }
    for (int side = 0; side < 2; side++)
        found.weight[side] = distance[1 - side] / (distance[0] + distance[1]);
    found.stiffness = 1 / (distance[0] * distance[1]);
    return found;
}

/* Adds `weight` times the value at a position that is solid or on a coarse grid line. */
static void add_value(Row *row, const Level *coarse, const int64_t *at, double weight)
{
    const int axis = is_coarse(coarse, at, 0);
    if (is_coarse(coarse, at, axis) || body_at(coarse, at) != FLUID) {
        add_term(row, unknown_at(coarse, at), weight);
        return;
    }
    const Reach line = reach(coarse, at, axis);
    for (int side = 0; side < 2; side++)
        add_term(row, unknown_at(coarse, line.end[side]), weight * line.weight[side]);
}

static Row interpolation_row(const Level *fine, const Level *coarse, PetscInt unknown)
{
    Row row = {0};
    if (unknown >= fine->nodes) {
        add_term(&row, coarse->nodes + unknown - fine->nodes, 1);
        return row;
    }
    const Box node = node_of(fine, unknown);
    const int64_t at[2] = {position(fine, 0, node.lo[0]), position(fine, 1, node.lo[1])};
    if (body_at(fine, at) != FLUID)
        return row;
    if (is_coarse(coarse, at, 0) || is_coarse(coarse, at, 1)) {
        add_value(&row, coarse, at, 1);
        return row;
    }
    const Reach line[2] = {reach(coarse, at, 0), reach(coarse, at, 1)};
    for (int axis = 0; axis < 2; axis++) {
        const double share = line[axis].stiffness / (line[0].stiffness + line[1].stiffness);
        for (int side = 0; side < 2; side++)
            add_value(&row, coarse, line[axis].end[side], share * line[axis].weight[side]);
    }
    return row;
}

PetscErrorCode level_interpolation(const Level *fine, const Level *coarse, Mat *matrix)
{
    return make_matrix(fine, coarse, fine->unknowns, interpolation_row, matrix);
}
