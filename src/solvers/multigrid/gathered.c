/* Assembles a level's whole matrix on each worker, and applies a PETSc preconditioner to it. */
#include "src/solvers/multigrid/gathered.h"

#include "src/solvers/multigrid/network.h"
#include "src/solvers/multigrid/session.h"
#include "src/solvers/multigrid/sets.h"
#include "src/solvers/multigrid/vectors.h"

/* Rows that add up to less than this part of their diagonals are singular, up to rounding. */
static const double SINGULAR = 1e-14;

/* It stands for its mirror image too. */
typedef struct Entry {
    PetscInt row, column;
    double value;
} Entry;

static PetscInt global_index(const Level *level, const int64_t cell[3])
{
    const int64_t *n = level->cells;
    return (PetscInt)((cell[2] * n[1] + cell[1]) * n[0] + cell[0]);
}

static PetscInt first_body(const Level *level)
{
    return (PetscInt)(level->cells[0] * level->cells[1] * level->cells[2]);
}

static Entry *list_cell(const Level *level, const int64_t cell[3], Entry *entry)
{
    const ptrdiff_t at = level_at(level, cell);
    const PetscInt row = global_index(level, cell);
    *entry++ = (Entry){row, row, network_diagonal_at(level, at)};
    for (int n = 0; n < level->axes; n++) {
        const int a = level->axis[n];
        int64_t next[3] = {cell[0], cell[1], cell[2]};
        next[a] = (next[a] + 1) % level->cells[a];
        if (level->face[a][at] > 0)
            *entry++ = (Entry){row, global_index(level, next), -level->face[a][at]};
    }
    return entry;
}

static Entry *list_entries(const Level *level, Entry *entry)
{
    const PetscInt bodies = first_body(level);
    for (int64_t n = 0; n < box_count(level->own); n++)
        entry = list_cell(level, box_run(level->own, n, 1).lo, entry);
    for (const Link *link = level->link; link < level->link + level->links; link++)
        *entry++ = (Entry){global_index(level, link->cell), bodies + link->body, -link->g};
    if (level->team->shard != 0)
        return entry;
    for (const Link *link = level->bridge; link < level->bridge + level->bridges; link++)
        if (link->body > link->at)
            *entry++ = (Entry){bodies + (PetscInt)link->at, bodies + link->body, -link->g};
    for (int body = 0; body < level->bodies; body++)
        *entry++ = (Entry){bodies + body, bodies + body, level->anchor[level->count + body]};
    return entry;
}

/* Ties the first unknown of each singular region to 0, which picks one of the solutions that differ
 * by a constant. An unused unknown is such a region. */
static PetscErrorCode tie_singular_regions(Mat matrix, PetscInt n, int32_t *set)
{
    AUTO(free_petsc_memory) struct {
        double own, diagonals, all;
    } *sum = NULL;
    PetscCall(PetscCalloc1(n, &sum));
    for (PetscInt r = 0; r < n; r++) {
        PetscInt count = 0;
        const PetscInt *column = NULL;
        const PetscScalar *value = NULL;
        double row = 0;
        PetscCall(MatGetRow(matrix, r, &count, &column, &value));
        for (PetscInt e = 0; e < count; e++) {
            sum[r].own = column[e] == r ? value[e] : sum[r].own;
            row += value[e];
        }
        PetscCall(MatRestoreRow(matrix, r, &count, &column, &value));
        sum[sets_find(set, (int32_t)r)].diagonals += sum[r].own;
        sum[sets_find(set, (int32_t)r)].all += row;
    }
    for (PetscInt r = 0; r < n; r++)
        if (set[r] == r && sum[r].all <= SINGULAR * sum[r].diagonals)
            PetscCall(MatSetValue(matrix, r, r, sum[r].own > 0 ? sum[r].own : 1, ADD_VALUES));
    PetscCall(MatAssemblyBegin(matrix, MAT_FINAL_ASSEMBLY));
    return MatAssemblyEnd(matrix, MAT_FINAL_ASSEMBLY);
}

static PetscErrorCode assemble(const Entry *entries, const Entry *end, PetscInt n, Mat *matrix)
{
    AUTO(free_petsc_memory) PetscInt *counts = NULL;
    AUTO(free_petsc_memory) int32_t *set = NULL;
    PetscCall(PetscCalloc1(n, &counts));
    PetscCall(PetscMalloc1(n, &set));
    sets_start(set, (int32_t)n);
    for (const Entry *e = entries; e < end; e++) {
        counts[e->row] += counts[e->row] < n;
        counts[e->column] += counts[e->column] < n && e->column != e->row;
        if (e->value != 0)
            sets_join(set, (int32_t)e->row, (int32_t)e->column);
    }
    PetscCall(MatCreateSeqAIJ(PETSC_COMM_SELF, n, n, 0, counts, matrix));
    for (const Entry *e = entries; e < end; e++) {
        PetscCall(MatSetValue(*matrix, e->row, e->column, e->value, ADD_VALUES));
        if (e->column != e->row)
            PetscCall(MatSetValue(*matrix, e->column, e->row, e->value, ADD_VALUES));
    }
    PetscCall(MatAssemblyBegin(*matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(MatAssemblyEnd(*matrix, MAT_FINAL_ASSEMBLY));
    PetscCall(tie_singular_regions(*matrix, n, set));
    return MatSetOption(*matrix, MAT_SPD, PETSC_TRUE);
}

PetscErrorCode gathered_update(Gathered *gathered)
{
    const Level *level = gathered->level;
    AUTO(free_petsc_memory) Entry *mine = NULL;
    AUTO_FREE void *all = NULL;
    size_t bytes = 0;
    Mat matrix = NULL;
    BUSY_IN_SCOPE(level->problem->team->heartbeat);
    PetscCall(PetscMalloc1(4 * level_size(level) + level->links + level->bridges, &mine));
    const size_t count = (size_t)(list_entries(level, mine) - mine);
    if (!level_is_sound(level) ||
        team_gather_all(level->team, mine, count * sizeof *mine, &all, &bytes, level->fault))
        return 0;
    const Entry *entries = all;
    PetscCall(assemble(entries, entries + bytes / sizeof *mine, first_body(level) + level->bodies,
                       &matrix));
    const bool is_first = !gathered->in;
    PetscCall(PCReset(gathered->pc));
    PetscCall(PCSetOperators(gathered->pc, matrix, matrix));
    if (is_first) {
        PetscCall(MatCreateVecs(matrix, &gathered->in, &gathered->out));
        PetscCall(PCSetFromOptions(gathered->pc));
    }
    PetscCall(MatDestroy(&matrix));
    return PCSetUp(gathered->pc);
}

typedef struct Copy {
    double *own, *all;
    bool gathers;
} Copy;

static void copy_row(const Level *level, const Row *row, void *context)
{
    const Copy *copy = context;
    double *own = copy->own + row->at, *all = copy->all + global_index(level, row->cell);
    memcpy(copy->gathers ? all : own, copy->gathers ? own : all, (size_t)row->length * sizeof *own);
}

static PetscErrorCode apply(PC shell, Vec x, Vec y)
{
    Gathered *gathered = NULL;
    PetscCall(PCShellGetContext(shell, &gathered));
    const Level *level = gathered->level;
    if (!level_is_sound(level))
        return 0;
    const size_t cells = (size_t)first_body(level), bodies = (size_t)level->bodies * sizeof(double);
    const Copy in = {vector_values(x), vector_values(gathered->in), true};
    const Copy out = {vector_values(y), vector_values(gathered->out), false};
    memset(in.all, 0, cells * sizeof(double));
    level_for_rows(level, level->own, copy_row, (void *)&in);
    level_reduce(level, in.all, cells * sizeof(double), team_bitwise_or);
    memcpy(in.all + cells, in.own + level->count, bodies);
    PetscCall(vector_changed(gathered->in));
    BUSY_IN_SCOPE(level->problem->team->heartbeat);
    PetscCall(PCApply(gathered->pc, gathered->in, gathered->out));
    level_for_rows(level, level->own, copy_row, (void *)&out);
    memcpy(out.own + level->count, out.all + cells, bodies);
    return vector_changed(y);
}

static PetscErrorCode view(PC shell, PetscViewer viewer)
{
    Gathered *gathered = NULL;
    PetscCall(PCShellGetContext(shell, &gathered));
    return PCView(gathered->pc, viewer);
}

PetscErrorCode gathered_create(Gathered *gathered, const Level *level, const char *prefix, PC shell)
{
    const double unknowns = (double)level->cells[0] * (double)(level->cells[1] * level->cells[2]);
    PetscCheck(unknowns < INT32_MAX / 16, PETSC_COMM_SELF, PETSC_ERR_USER_INPUT,
               "a matrix of %.0f rows is too large to hold on every worker", unknowns);
    *gathered = (Gathered){level};
    PetscCall(PCCreate(PETSC_COMM_SELF, &gathered->pc));
    PetscCall(PCSetOptionsPrefix(gathered->pc, prefix));
    char type[64] = PCLU;
    PetscCall(PetscOptionsGetString(NULL, prefix, "-pc_type", type, sizeof type, NULL));
    PetscCall(PCSetType(gathered->pc, type));
    /* PETSc's own limit is absolute, and conductances come in the user's units. */
    PetscCall(PCFactorSetZeroPivot(gathered->pc, 1e-300));
    PetscCall(PCSetType(shell, PCSHELL));
    PetscCall(PCShellSetName(shell, "gathered on every worker"));
    PetscCall(PCShellSetContext(shell, gathered));
    PetscCall(PCShellSetView(shell, view));
    return PCShellSetApply(shell, apply);
}

void gathered_destroy(Gathered *gathered)
{
    (void)PCDestroy(&gathered->pc);
    (void)VecDestroy(&gathered->in);
    (void)VecDestroy(&gathered->out);
}
