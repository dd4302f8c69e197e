/* PETSc vectors and operators whose inner products and shared entries go through the Team. */
#include "src/solvers/petsc/space.h"

#include <petsc/private/vecimpl.h>

static const char SPACE_KEY[] = "curlew_space";

static void add_doubles(void *into, const void *from, size_t bytes)
{
    for (size_t at = 0; at < bytes / sizeof(double); at++)
        ((double *)into)[at] += ((const double *)from)[at];
}

static void sum_over_team(const Space *space, double *values, PetscInt count)
{
    if (space->fault->status == STATUS_OK && count > 0)
        team_reduce(space->level.problem->team, values, (size_t)count * sizeof *values, add_doubles,
                    space->fault);
}

PetscErrorCode space_assemble(const Space *space, Vec x)
{
    const Level *level = &space->level;
    PetscScalar *values = NULL;
    PetscCall(VecGetArray(x, &values));
    const StridedArray array = strided_array(values, level->box, box_length(level->box, 0));
    if (space->fault->status == STATUS_OK)
        transpose_run(&space->overlap, array, array, space->fault);
    sum_over_team(space, values + level->nodes, level->unknowns - level->nodes);
    return VecRestoreArray(x, &values);
}

/* ---- Vectors: sequential ones whose inner products run over the team ---- */

static PetscErrorCode space_of(Vec x, Space **space)
{
    PetscContainer container = NULL;
    PetscCall(PetscObjectQuery((PetscObject)x, SPACE_KEY, (PetscObject *)&container));
    return PetscContainerGetPointer(container, (void **)space);
}

static double dot_of(const double *x, const double *y, int64_t count)
{
    double lane[4] = {0};
    int64_t i = 0;
    for (; i + 4 <= count; i += 4)
        for (int l = 0; l < 4; l++)
            lane[l] += x[i + l] * y[i + l];
    for (; i < count; i++)
        lane[0] += x[i] * y[i];
    return (lane[0] + lane[1]) + (lane[2] + lane[3]);
}

static double owned_dot(const Level *level, const double *x, const double *y)
{
    double sum = 0;
    for (int64_t j = level->owned.lo[1]; j < level->owned.hi[1]; j++) {
        const int64_t at = box_index(level->box, level->owned.lo[0], j, 0);
        sum += dot_of(x + at, y + at, box_length(level->owned, 0));
    }
    if (level_owns(level, level->nodes))
        sum += dot_of(x + level->nodes, y + level->nodes, level->unknowns - level->nodes);
    return sum;
}

static PetscErrorCode dots(Vec x, PetscInt count, const Vec *y, PetscScalar *results)
{
    Space *space = NULL;
    const PetscScalar *left = NULL, *right = NULL;
    PetscCall(space_of(x, &space));
    PetscCall(VecGetArrayRead(x, &left));
    for (PetscInt v = 0; v < count; v++) {
        PetscCall(VecGetArrayRead(y[v], &right));
        results[v] = owned_dot(&space->level, left, right);
        PetscCall(VecRestoreArrayRead(y[v], &right));
    }
    sum_over_team(space, results, count);
    for (PetscInt v = 0; space->fault->status != STATUS_OK && v < count; v++)
        results[v] = NAN;
    return VecRestoreArrayRead(x, &left);
}

static PetscErrorCode dot(Vec x, Vec y, PetscScalar *result)
{
    return dots(x, 1, &y, result);
}

static PetscErrorCode dot_and_square(Vec x, Vec y, PetscScalar *product, PetscScalar *square)
{
    PetscCall(dot(x, y, product));
    return dot(y, y, square);
}

static PetscErrorCode norm(Vec x, NormType type, PetscReal *result)
{
    PetscCheck(type == NORM_2, PETSC_COMM_SELF, PETSC_ERR_SUP, "only the 2-norm is available");
    PetscCall(dot(x, x, result));
    *result = sqrt(*result);
    return 0;
}

static PetscErrorCode create_vector(Space *space, Vec *x);

static PetscErrorCode duplicate(Vec x, Vec *copy)
{
    Space *space = NULL;
    PetscCall(space_of(x, &space));
    return create_vector(space, copy);
}

static PetscErrorCode duplicate_many(Vec x, PetscInt count, Vec **copies)
{
    PetscCall(PetscMalloc1(count, copies));
    for (PetscInt v = 0; v < count; v++)
        PetscCall(duplicate(x, *copies + v));
    return 0;
}

static PetscErrorCode create_vector(Space *space, Vec *x)
{
    PetscContainer container = NULL;
    PetscCall(VecCreateSeq(PETSC_COMM_SELF, space->level.unknowns, x));
    PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &container));
    PetscCall(PetscContainerSetPointer(container, space));
    PetscCall(PetscObjectCompose((PetscObject)*x, SPACE_KEY, (PetscObject)container));
    struct _VecOps *ops = (*x)->ops;
    ops->dot = ops->tdot = ops->dot_local = ops->tdot_local = dot;
    ops->mdot = ops->mtdot = ops->mdot_local = ops->mtdot_local = dots;
    ops->norm = ops->norm_local = norm;
    ops->dotnorm2 = dot_and_square;
    ops->duplicate = duplicate;
    ops->duplicatevecs = duplicate_many;
    return PetscContainerDestroy(&container);
}

/* ---- Operators ---- */

static PetscErrorCode create_vectors(Mat whole, Vec *right, Vec *left)
{
    Space *space = NULL;
    PetscCall(MatShellGetContext(whole, &space));
    if (right)
        PetscCall(create_vector(space, right));
    return left ? create_vector(space, left) : 0;
}

static PetscErrorCode multiply(Mat whole, Vec x, Vec y)
{
    Space *space = NULL;
    PetscCall(MatShellGetContext(whole, &space));
    PetscCall(MatMult(space->local, x, y));
    return space_assemble(space, y);
}

static PetscErrorCode restrict_residual(Mat restriction, Vec fine, Vec coarse)
{
    Space *space = NULL, *coarse_space = NULL;
    PetscCall(MatShellGetContext(restriction, &space));
    PetscCall(space_of(coarse, &coarse_space));
    PetscCall(MatMult(space->local_restriction, fine, coarse));
    return space_assemble(coarse_space, coarse);
}

/* The diagonal, raised where needed to half the row's absolute sum. The eigenvalues of Jacobi's
 * method then lie below 2, and a smoother needs no estimate of them. */
static PetscErrorCode get_diagonal(Mat whole, Vec diagonal)
{
    Space *space = NULL;
    PetscScalar *values = NULL;
    PetscCall(MatShellGetContext(whole, &space));
    PetscCall(VecGetArray(diagonal, &values));
    for (PetscInt r = 0; r < space->level.unknowns; r++) {
        PetscInt count = 0;
        const PetscInt *column = NULL;
        const PetscScalar *entry = NULL;
        double own = 0, sum = 0;
        PetscCall(MatGetRow(space->local, r, &count, &column, &entry));
        for (PetscInt e = 0; e < count; e++) {
            own = column[e] == r ? entry[e] : own;
            sum += fabs(entry[e]);
        }
        values[r] = fmax(own, sum / 2);
        PetscCall(MatRestoreRow(space->local, r, &count, &column, &entry));
    }
    PetscCall(VecRestoreArray(diagonal, &values));
    return space_assemble(space, diagonal);
}

#define SET_OPERATION(matrix, which, function)                                                     \
    PetscCall(MatShellSetOperation(matrix, which, (void (*)(void))(function)))

PetscErrorCode space_create(Space *space, const Level *level, Mat local, Error *fault)
{
    *space = (Space){.level = *level, .fault = fault, .local = local};
    TransposeShape shape = {TRANSPOSE_ADD, sizeof(double), level_box, level_box, level};
    for (int axis = 0; axis < 2; axis++)
        shape.period[axis] = level->problem->mask->periodic[axis] ? level->cells[axis] : 0;
    Error error = {0};
    PetscCheck(transpose_create(&space->overlap, level->problem->team, &shape, &error) == STATUS_OK,
               PETSC_COMM_SELF, PETSC_ERR_MEM, "%s", error.message);
    const PetscInt n = level->unknowns;
    PetscCall(MatCreateShell(PETSC_COMM_SELF, n, n, n, n, space, &space->whole));
    SET_OPERATION(space->whole, MATOP_MULT, multiply);
    SET_OPERATION(space->whole, MATOP_MULT_TRANSPOSE, multiply);
    SET_OPERATION(space->whole, MATOP_GET_DIAGONAL, get_diagonal);
    SET_OPERATION(space->whole, MATOP_CREATE_VECS, create_vectors);
    return 0;
}

/* A residual has the same value in all its copies, of which only one may be restricted. */
static PetscErrorCode drop_unowned_columns(const Level *level, Mat matrix)
{
    Vec mask = NULL;
    PetscScalar *values = NULL;
    PetscCall(MatCreateVecs(matrix, &mask, NULL));
    PetscCall(VecGetArray(mask, &values));
    for (PetscInt unknown = 0; unknown < level->unknowns; unknown++)
        values[unknown] = level_owns(level, unknown);
    PetscCall(VecRestoreArray(mask, &values));
    PetscCall(MatDiagonalScale(matrix, NULL, mask));
    return VecDestroy(&mask);
}

PetscErrorCode space_coarsen(Space *fine, const Level *level, Space *coarse)
{
    Mat product = NULL;
    PetscCall(level_interpolation(&fine->level, level, &fine->interpolation));
    PetscCall(MatPtAP(fine->local, fine->interpolation, MAT_INITIAL_MATRIX, 1, &product));
    PetscCall(space_create(coarse, level, product, fine->fault));
    PetscCall(MatProductClear(product));
    PetscCall(MatTranspose(fine->interpolation, MAT_INITIAL_MATRIX, &fine->local_restriction));
    PetscCall(drop_unowned_columns(&fine->level, fine->local_restriction));
    const PetscInt m = level->unknowns, n = fine->level.unknowns;
    PetscCall(MatCreateShell(PETSC_COMM_SELF, m, n, m, n, fine, &fine->restriction));
    SET_OPERATION(fine->restriction, MATOP_MULT, restrict_residual);
    return 0;
}

void space_destroy(Space *space)
{
    Mat *matrices[] = {&space->local, &space->whole, &space->interpolation, &space->restriction,
                       &space->local_restriction};
    for (size_t m = 0; m < sizeof matrices / sizeof *matrices; m++)
        (void)MatDestroy(matrices[m]);
    (void)PCDestroy(&space->gathered);
    (void)VecDestroy(&space->gathered_in);
    (void)VecDestroy(&space->gathered_out);
    transpose_destroy(&space->overlap);
}

/* ---- A whole level on every worker ---- */

typedef struct Entry {
    PetscInt row, column;
    PetscScalar value;
} Entry;

static PetscErrorCode list_entries(const Space *space, Entry *entries, size_t *total)
{
    const Level *level = &space->level;
    *total = 0;
    for (PetscInt r = 0; r < level->unknowns; r++) {
        PetscInt count = 0;
        const PetscInt *column = NULL;
        const PetscScalar *value = NULL;
        PetscCall(MatGetRow(space->local, r, &count, &column, &value));
        for (PetscInt e = 0; entries && e < count; e++)
            entries[*total + (size_t)e] =
                (Entry){(PetscInt)level_global(level, r), (PetscInt)level_global(level, column[e]),
                        value[e]};
        *total += (size_t)count;
        PetscCall(MatRestoreRow(space->local, r, &count, &column, &value));
    }
    return 0;
}

/* An unused unknown gets a row of its own. With no solids, one unknown is tied to 0, which picks
 * one of the solutions that differ by a constant. */
static PetscErrorCode matrix_of_entries(const Level *level, const Entry *entries, size_t total,
                                        Mat *matrix)
{
    const PetscInt n = (PetscInt)level_global_count(level);
    const double typical = pow(level->problem->spacing[0], -2);
    AUTO(free_petsc_variable) PetscInt *counts = NULL;
    PetscCall(PetscMalloc1(n, &counts));
    for (PetscInt r = 0; r < n; r++)
        counts[r] = 1;
    for (size_t e = 0; e < total; e++)
        counts[entries[e].row] += counts[entries[e].row] < n;
    PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, n, n, 0, counts, matrix));
    for (const Entry *entry = entries; entry < entries + total; entry++)
        PetscCall(MatSetValue(*matrix, entry->row, entry->column, entry->value, ADD_VALUES));
    for (PetscInt r = 0; r < n; r++)
        if (counts[r] == 1 || (r == 0 && solid_mask_is_empty(level->problem->mask)))
            PetscCall(MatSetValue(*matrix, r, r, typical, ADD_VALUES));
    PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY));
    return MatSetOption(*matrix, MAT_SPD, PETSC_TRUE);
}

static PetscErrorCode gather_matrix(const Space *space, Mat *matrix)
{
    AUTO(free_petsc_variable) Entry *mine = NULL;
    AUTO_FREE void *all = NULL;
    size_t count = 0, bytes = 0;
    PetscCall(list_entries(space, NULL, &count));
    PetscCall(PetscMalloc1(count, &mine));
    PetscCall(list_entries(space, mine, &count));
    if (team_gather_all(space->level.problem->team, mine, count * sizeof *mine, &all, &bytes,
                        space->fault) != STATUS_OK)
        return PETSC_ERR_LIB;
    return matrix_of_entries(&space->level, all, bytes / sizeof *mine, matrix);
}

static PetscErrorCode gather_vector(const Space *space, Vec x)
{
    const Level *level = &space->level;
    const PetscScalar *mine = NULL;
    PetscScalar *all = NULL;
    PetscCall(VecZeroEntries(space->gathered_in));
    PetscCall(VecGetArrayRead(x, &mine));
    PetscCall(VecGetArray(space->gathered_in, &all));
    for (PetscInt unknown = 0; unknown < level->unknowns; unknown++)
        if (level_owns(level, unknown))
            all[level_global(level, unknown)] = mine[unknown];
    sum_over_team(space, all, (PetscInt)level_global_count(level));
    PetscCall(VecRestoreArrayRead(x, &mine));
    return VecRestoreArray(space->gathered_in, &all);
}

static PetscErrorCode apply_gathered(PC shell, Vec x, Vec y)
{
    Space *space = NULL;
    PetscCall(PCShellGetContext(shell, &space));
    PetscCall(gather_vector(space, x));
    BUSY_IN_SCOPE(space->level.problem->team->heartbeat);
    PetscCall(PCApply(space->gathered, space->gathered_in, space->gathered_out));
    const PetscScalar *all = NULL;
    PetscScalar *mine = NULL;
    PetscCall(VecGetArrayRead(space->gathered_out, &all));
    PetscCall(VecGetArrayWrite(y, &mine));
    for (PetscInt unknown = 0; unknown < space->level.unknowns; unknown++)
        mine[unknown] = all[level_global(&space->level, unknown)];
    PetscCall(VecRestoreArrayRead(space->gathered_out, &all));
    return VecRestoreArrayWrite(y, &mine);
}

PetscErrorCode space_gather(Space *space, PC shell)
{
    Mat matrix = NULL;
    PetscCall(gather_matrix(space, &matrix));
    PetscCall(PCCreate(PETSC_COMM_SELF, &space->gathered));
    PetscCall(PCSetOperators(space->gathered, matrix, matrix));
    PetscCall(MatCreateVecs(matrix, &space->gathered_in, &space->gathered_out));
    PetscCall(MatDestroy(&matrix));
    PetscCall(PCSetType(shell, PCSHELL));
    PetscCall(PCShellSetName(shell, "gathered on every worker"));
    PetscCall(PCShellSetContext(shell, space));
    return PCShellSetApply(shell, apply_gathered);
}
