/* Finds the conductances of a solve's faces, and what its boundary conditions let in. */
#include "src/solvers/medium.h"

#include <stdlib.h>

static ptrdiff_t offset_of(const Coefficients *of, const int64_t cell[3])
{
    return arrays_offset(of->arrays, cell[0], cell[1], cell[2]);
}

static double *entry_of(StridedArray array, const int64_t cell[3])
{
    return (double *)array.first + strided_offset(array, cell[0], cell[1], cell[2]);
}

static double volume_of(const Grid *grid, const int64_t cell[3])
{
    return grid_width(grid, 0, cell[0]) * grid_width(grid, 1, cell[1]) *
           grid_width(grid, 2, cell[2]);
}

/* A coefficient that is continued beyond a wall can change its sign there. */
static double harmonic_mean(double a, double b)
{
    return a == b ? a : a * b < 0 ? (a + b) / 2 : 2 * a * (b / (a + b));
}

static bool is_on_wall(const Coefficients *of, const int64_t cell[3], int axis, bool is_high)
{
    const Setup *setup = of->arrays->setup;
    return !axis_is_periodic(setup, axis) &&
           cell[axis] == (is_high ? setup->grid.cells[axis] - 1 : 0);
}

double medium_face_k(const Coefficients *of, const int64_t cell[3], int axis)
{
    if (axis >= of->arrays->setup->grid.dims || is_on_wall(of, cell, axis, true))
        return 0;
    const ptrdiff_t at = offset_of(of, cell), next = at + of->arrays->stride[axis];
    if (is_solid(of, at) || is_solid(of, next))
        return 0;
    const double low = coefficient(of, FACTOR_K + axis, at),
                 high = coefficient(of, FACTOR_K + axis, next);
    return low < 0 || high < 0 ? fmin(low, high) : harmonic_mean(low, high); /* which is refused */
}

/* ---- The boundary ---- */

/* With no arrays in the Boundary yet, it only counts. */
static void list_cell(Boundary *boundary, const Coefficients *of, unsigned open,
                      const int64_t cell[3])
{
    const Factor *factor = of->solve->factor;
    const bool solid_is_open = of->solve->solid_is_fixed ||
                               factor[FACTOR_SOLID_VALUE].number != 0 ||
                               factor[FACTOR_SOLID_H].number != 0;
    const ptrdiff_t at = offset_of(of, cell);
    for (int face = 0; face < 2 * of->arrays->setup->grid.dims; face++) {
        const int axis = face / 2, is_high = face % 2;
        const ptrdiff_t beyond = at + (2 * is_high - 1) * of->arrays->stride[axis];
        const bool passes = is_on_wall(of, cell, axis, is_high)
                                ? open >> face & 1
                                : solid_is_open && is_solid(of, beyond);
        if (!passes || is_solid(of, at))
            continue;
        if (boundary->contact) {
            boundary->contact[boundary->faces] =
                (Contact){{cell[0], cell[1], cell[2]}, axis, NO_BODY, NO_BODY};
            boundary->is_high[boundary->faces] = is_high;
        }
        boundary->faces++;
    }
}

static void list_faces(Boundary *boundary, const Coefficients *of, unsigned open)
{
    const Box box = of->arrays->patch.box;
    int64_t row = 0;
    boundary->faces = 0;
    for (int64_t k = box.lo[2]; k < box.hi[2]; k++)
        for (int64_t j = box.lo[1]; j < box.hi[1]; j++) {
            for (int64_t i = box.lo[0]; i < box.hi[0]; i++)
                list_cell(boundary, of, open, (const int64_t[]){i, j, k});
            boundary->first[++row] = boundary->faces;
        }
}

Status boundary_create(Boundary *boundary, const Coefficients *of, unsigned open, Error *error)
{
    const Box box = of->arrays->patch.box;
    const size_t rows = (size_t)(box_length(box, 1) * box_length(box, 2));
    *boundary = (Boundary){.first = allocate(rows + 1, sizeof *boundary->first, error)};
    if (!boundary->first)
        return STATUS_FAILED;
    list_faces(boundary, of, open);
    const size_t faces = (size_t)boundary->faces;
    boundary->contact = allocate(faces, sizeof *boundary->contact, error);
    boundary->is_high = allocate(faces, sizeof *boundary->is_high, error);
    boundary->inflow = allocate(faces, sizeof *boundary->inflow, error);
    if (!boundary->contact || !boundary->is_high || !boundary->inflow)
        return STATUS_FAILED;
    list_faces(boundary, of, open);
    return STATUS_OK;
}

void boundary_destroy(Boundary *boundary)
{
    free(boundary->contact);
    free(boundary->is_high);
    free(boundary->inflow);
    free(boundary->first);
    *boundary = (Boundary){0};
}

/* u = value if h is infinite, and else du/dn = value - h u. */
typedef struct Condition {
    double k, h, value;
} Condition;

static double wall_value(const Coefficients *of, const WallValue *value, const int64_t cell[3])
{
    return value->tabulated ? of->arrays->walls->tables[wall_entry(value, cell)] : value->number;
}

static Condition on_wall(const Coefficients *of, const int64_t cell[3], int axis, bool is_high)
{
    const ptrdiff_t at = offset_of(of, cell),
                    beyond = at + (2 * is_high - 1) * of->arrays->stride[axis];
    const double k = harmonic_mean(coefficient(of, FACTOR_K + axis, at),
                                   coefficient(of, FACTOR_K + axis, beyond));
    const CurlewBoundary plain = of->walls.boundary[axis][is_high];
    const GhostRule *rule = &of->walls.rule[axis][is_high];
    const double value = rule->kind == RULE_NONE ? plain.value : wall_value(of, &rule->value, cell);
    if (rule->kind != RULE_ROBIN)
        return (Condition){k, plain.kind == CURLEW_DIRICHLET ? INFINITY : 0, value};
    const double h = wall_value(of, &rule->h, cell);
    return (Condition){k, h, h * value};
}

/* The faces of a staircase have more area than the surface. A gradient on each is weighed by this
 * part of the surface's normal, which makes up for that. */
static double normal(const Coefficients *of, const int64_t cell[3], int axis)
{
    const Grid *grid = &of->arrays->setup->grid;
    const ptrdiff_t at = offset_of(of, cell);
    double slope[3] = {0};
    for (int along = 0; along < grid->dims; along++) {
        const ptrdiff_t next = of->arrays->stride[along];
        const double span = grid_is_stretched(grid, along)
                                ? grid_centre(grid, along, cell[along] + 1) -
                                      grid_centre(grid, along, cell[along] - 1)
                                : 2 * grid->spacing[along];
        slope[along] =
            (coefficient(of, FACTOR_SOLID, at + next) - coefficient(of, FACTOR_SOLID, at - next)) /
            span;
    }
    const double length = sqrt(slope[0] * slope[0] + slope[1] * slope[1] + slope[2] * slope[2]);
    return slope[axis] != 0 ? fabs(slope[axis]) / length : 1;
}

static Condition on_solid(const Coefficients *of, const int64_t cell[3], int axis)
{
    const ptrdiff_t at = offset_of(of, cell);
    const double k = coefficient(of, FACTOR_K + axis, at),
                 value = coefficient(of, FACTOR_SOLID_VALUE, at);
    if (of->solve->solid_is_fixed)
        return (Condition){k, INFINITY, value};
    const double share = normal(of, cell, axis);
    return (Condition){k, share * coefficient(of, FACTOR_SOLID_H, at), share * value};
}

void boundary_evaluate(Boundary *boundary, const Coefficients *of)
{
    const Grid *grid = &of->arrays->setup->grid;
    for (int64_t face = 0; face < boundary->faces; face++) {
        Contact *contact = &boundary->contact[face];
        const int64_t *cell = contact->cell;
        const int axis = contact->axis;
        const bool is_high = boundary->is_high[face];
        const Condition given = is_on_wall(of, cell, axis, is_high)
                                    ? on_wall(of, cell, axis, is_high)
                                    : on_solid(of, cell, axis);
        const double width = grid_width(grid, axis, cell[axis]),
                     area = volume_of(grid, cell) / width;
        const bool is_fixed = isinf(given.h);
        const double slope = given.value / (is_fixed ? width / 2 : 1 + given.h * width / 2);
        contact->inner = given.k * area / (width / 2);
        contact->film = is_fixed ? INFINITY : given.h * given.k * area;
        boundary->inflow[face] = given.k * slope / width;
    }
}

void boundary_add_inflow(const Boundary *boundary, Box shard, Box part, double weight,
                         StridedArray to)
{
    for (int64_t k = part.lo[2]; boundary->faces > 0 && k < part.hi[2]; k++) {
        const int64_t *first =
            boundary->first + (k - shard.lo[2]) * box_length(shard, 1) - shard.lo[1];
        for (int64_t face = first[part.lo[1]]; face < first[part.hi[1]]; face++) {
            const int64_t *cell = boundary->contact[face].cell;
            if (cell[0] >= part.lo[0] && cell[0] < part.hi[0])
                *entry_of(to, cell) += weight * boundary->inflow[face];
        }
    }
}

/* ---- The operator ---- */

static double outflow(const Coefficients *of, StridedArray from, const int64_t cell[3], int axis,
                      bool is_high)
{
    const Grid *grid = &of->arrays->setup->grid;
    int64_t other[3] = {cell[0], cell[1], cell[2]};
    other[axis] += 2 * is_high - 1;
    const double k =
        is_on_wall(of, cell, axis, is_high) ? 0 : medium_face_k(of, is_high ? cell : other, axis);
    const double width = grid_width(grid, axis, cell[axis]);
    const double distance = (width + grid_width(grid, axis, other[axis])) / 2;
    return k == 0 ? 0 : k * (*entry_of(from, cell) - *entry_of(from, other)) / (distance * width);
}

void medium_apply(const Coefficients *of, const Boundary *boundary, StridedArray from,
                  StridedArray to)
{
    const Grid *grid = &of->arrays->setup->grid;
    const Box box = of->arrays->patch.box;
    for (int64_t at = 0; at < box_count(box); at++) {
        const Box cell = box_run(box, at, 1);
        double sum = 0;
        for (int face = 0; face < 2 * grid->dims; face++)
            sum += outflow(of, from, cell.lo, face / 2, face % 2);
        *entry_of(to, cell.lo) = sum;
    }
    for (const Contact *face = boundary->contact; face < boundary->contact + boundary->faces;
         face++)
        *entry_of(to, face->cell) +=
            contact_conductance(face) * *entry_of(from, face->cell) / volume_of(grid, face->cell);
}
