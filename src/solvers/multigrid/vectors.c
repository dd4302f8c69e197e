/* Sequential PETSc vectors with operations of our own, and shell matrices. */
#include "src/solvers/multigrid/vectors.h"

#include "kernels/base/bits.h"
#include "src/solvers/multigrid/network.h"

#include <petsc/private/vecimpl.h>

static const char LEVEL_KEY[] = "curlew_level";

const Level *vector_level(Vec x)
{
    PetscContainer container = NULL;
    void *level = NULL;
    (void)PetscObjectQuery((PetscObject)x, LEVEL_KEY, (PetscObject *)&container);
    (void)PetscContainerGetPointer(container, &level);
    return level;
}

double *vector_values(Vec x)
{
    const PetscScalar *borrowed = NULL;
    (void)VecGetArrayRead(x, &borrowed);
    double *values = (double *)borrowed;
    (void)VecRestoreArrayRead(x, &borrowed);
    return values;
}

PetscErrorCode vector_changed(Vec x)
{
    return PetscObjectStateIncrease((PetscObject)x);
}

bool vector_is_cleared(Vec x)
{
    PetscBool known = PETSC_FALSE;
    PetscReal norm = 1;
    (void)VecNormAvailable(x, NORM_INFINITY, &known, &norm);
    return known && norm == 0;
}

/* ---- Inner products, which run over the team ---- */

static PetscErrorCode dot(Vec x, Vec y, PetscScalar *result)
{
    *result = level_dot(vector_level(x), vector_values(x), vector_values(y));
    return 0;
}

static PetscErrorCode dots(Vec x, PetscInt count, const Vec *y, PetscScalar *results)
{
    for (PetscInt v = 0; v < count; v++)
        PetscCall(dot(x, y[v], &results[v]));
    return 0;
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

/* ---- Sums of vectors. BLAS would round an entry in a way that depends on its place ---- */

VECTORISED static void combine_part(double *y, double a, double b, const double *x, ptrdiff_t count)
{
    for (ptrdiff_t i = 0; i < count; i++)
        y[i] = a * x[i] + (b == 0 ? 0 : b * y[i]);
}

static PetscErrorCode axpby(Vec y, PetscScalar a, PetscScalar b, Vec x)
{
    const Level *level = vector_level(y);
    const int threads = level_threads(level);
    const double *from = vector_values(x);
    double *to = vector_values(y);
#pragma omp parallel for num_threads(level->problem->threads) schedule(static, 1) if (threads > 1)
    for (int thread = 0; thread < threads; thread++) {
        const ptrdiff_t first = level_size(level) * thread / threads;
        const ptrdiff_t end = level_size(level) * (thread + 1) / threads;
        combine_part(to + first, a, b, from + first, end - first);
    }
    return vector_changed(y);
}

static PetscErrorCode axpy(Vec y, PetscScalar a, Vec x)
{
    return axpby(y, a, 1, x);
}

static PetscErrorCode aypx(Vec y, PetscScalar b, Vec x)
{
    return axpby(y, 1, b, x);
}

static PetscErrorCode maxpy(Vec y, PetscInt count, const PetscScalar *a, Vec *x)
{
    for (PetscInt v = 0; v < count; v++)
        PetscCall(axpy(y, a[v], x[v]));
    return 0;
}

/* ---- Making vectors ---- */

static PetscErrorCode duplicate(Vec x, Vec *copy)
{
    return vector_create(vector_level(x), copy);
}

static PetscErrorCode duplicate_many(Vec x, PetscInt count, Vec **copies)
{
    PetscCall(PetscMalloc1(count, copies));
    for (PetscInt v = 0; v < count; v++)
        PetscCall(duplicate(x, *copies + v));
    return 0;
}

PetscErrorCode vector_create(const Level *level, Vec *x)
{
    PetscContainer container = NULL;
    PetscCall(VecCreateSeq(PETSC_COMM_SELF, (PetscInt)level_size(level), x));
    PetscCall(PetscContainerCreate(PETSC_COMM_SELF, &container));
    PetscCall(PetscContainerSetPointer(container, (void *)level));
    PetscCall(PetscObjectCompose((PetscObject)*x, LEVEL_KEY, (PetscObject)container));
    struct _VecOps *ops = (*x)->ops;
    ops->dot = ops->tdot = ops->dot_local = ops->tdot_local = dot;
    ops->mdot = ops->mtdot = ops->mdot_local = ops->mtdot_local = dots;
    ops->norm = ops->norm_local = norm;
    ops->dotnorm2 = dot_and_square;
    ops->axpy = axpy;
    ops->aypx = aypx;
    ops->axpby = axpby;
    ops->maxpy = maxpy;
#if PETSC_VERSION_GE(3, 20, 0)
    ops->maxpby = NULL;
#endif
    ops->duplicate = duplicate;
    ops->duplicatevecs = duplicate_many;
    return PetscContainerDestroy(&container);
}

/* ---- Matrices ---- */

typedef struct Shell {
    const Level *rows, *columns;
    Multiply *multiply;
    void *context;
} Shell;

static Shell *shell_of(Mat matrix)
{
    Shell *shell = NULL;
    (void)MatShellGetContext(matrix, &shell);
    return shell;
}

static PetscErrorCode multiply_shell(Mat matrix, Vec x, Vec y)
{
    shell_of(matrix)->multiply(shell_of(matrix)->context, vector_values(x), vector_values(y));
    return vector_changed(y);
}

static PetscErrorCode get_diagonal(Mat matrix, Vec diagonal)
{
    network_diagonal(shell_of(matrix)->rows, vector_values(diagonal));
    return vector_changed(diagonal);
}

static PetscErrorCode create_vectors(Mat matrix, Vec *right, Vec *left)
{
    if (right)
        PetscCall(vector_create(shell_of(matrix)->columns, right));
    return left ? vector_create(shell_of(matrix)->rows, left) : 0;
}

static PetscErrorCode destroy_shell(Mat matrix)
{
    Shell *shell = shell_of(matrix);
    return PetscFree(shell);
}

/* PETSc tells a transfer from its transpose by their sizes, which on one shard may be equal. So
 * both names get the same operation. */
PetscErrorCode matrix_create(const Level *rows, const Level *columns, Multiply *multiply,
                             void *context, Mat *matrix)
{
    const PetscInt m = (PetscInt)level_size(rows), n = (PetscInt)level_size(columns);
    Shell *shell = NULL;
    PetscCall(PetscNew(&shell));
    *shell = (Shell){rows, columns, multiply, context};
    PetscCall(MatCreateShell(PETSC_COMM_SELF, m, n, m, n, shell, matrix));
    PetscCall(SET_MATRIX_OPERATION(*matrix, MATOP_DESTROY, destroy_shell));
    PetscCall(SET_MATRIX_OPERATION(*matrix, MATOP_MULT, multiply_shell));
    PetscCall(SET_MATRIX_OPERATION(*matrix, MATOP_MULT_TRANSPOSE, multiply_shell));
    PetscCall(SET_MATRIX_OPERATION(*matrix, MATOP_GET_DIAGONAL, get_diagonal));
    return SET_MATRIX_OPERATION(*matrix, MATOP_CREATE_VECS, create_vectors);
}

PetscErrorCode matrix_changed(Mat matrix)
{
    return PetscObjectStateIncrease((PetscObject)matrix);
}
