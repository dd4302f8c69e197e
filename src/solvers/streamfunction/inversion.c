/* Hands the nodes of a streamfunction to the direct or the iterative method. */
#include "src/solvers/streamfunction/inversion.h"

#include "kernels/base/bits.h"

#include <stdlib.h>
#include <string.h>

static_assert((int)MAIN_BODY == (int)NO_BODY, "a contact with the main body meets the value 0");

void inversion_describe(const Setup *setup, bool iterative, LinearProblem *problem)
{
    problem->degree = 1;
    problem->name = "psi";
    for (int axis = 0; axis < 2; axis++) {
        const Placing placing = iterative || axis_is_periodic(setup, axis) ? CENTRES : LOW_FACES;
        problem->axis[axis] =
            (LinearAxis){placing, setup->grid.spacing[axis], NULL, 1, {INFINITY, INFINITY}};
    }
    problem->axis[2] = (LinearAxis){CENTRES, 1};
}

/* ---- Contacts ---- */

/* An edge between two islands is listed by its low node, and any other by the end that is in the
 * fluid or else on an island. With no array for them yet, it only counts. */
static void add_contacts(Inversion *inversion, int64_t i, int64_t j)
{
    const double *h = inversion->arrays->setup->grid.spacing;
    const int64_t body = solid_mask_body(inversion->mask, i, j);
    for (int direction = 0; body != MAIN_BODY && direction < 4; direction++) {
        const int axis = direction / 2, by = direction % 2 ? 1 : -1;
        const int64_t other =
            solid_mask_body(inversion->mask, i + (axis == 0 ? by : 0), j + (axis == 1 ? by : 0));
        if (other == FLUID || other == body || (body != FLUID && other != MAIN_BODY && by < 0))
            continue;
        if (inversion->contact)
            inversion->contact[inversion->medium.contacts] =
                (Contact){{i, j, 0},
                          axis,
                          body == FLUID ? NO_BODY : (int)body,
                          (int)other,
                          h[1 - axis] / h[axis],
                          INFINITY};
        inversion->medium.contacts++;
    }
}

static void list_contacts(Inversion *inversion)
{
    const Box box = inversion->arrays->patch.box;
    inversion->medium = (Medium){inversion->contact, 0, (int)inversion->mask->islands, true};
    for (int64_t j = box.lo[1]; j < box.hi[1]; j++)
        for (int64_t i = box.lo[0]; i < box.hi[0]; i++)
            add_contacts(inversion, i, j);
}

static Status prepare_iterative(Inversion *inversion, Error *error)
{
    list_contacts(inversion);
    inversion->contact = allocate((size_t)inversion->medium.contacts, sizeof(Contact), error);
    inversion->body_source = allocate((size_t)inversion->mask->islands, sizeof(double), error);
    if (!inversion->contact || !inversion->body_source)
        return error->status;
    list_contacts(inversion);
    return linear_iterative(&inversion->method, error);
}

Status inversion_create(Inversion *inversion, const SolidMask *mask, const FieldArrays *arrays,
                        bool iterative, const LinearProblem *problem, Error *error)
{
    *inversion = (Inversion){mask, arrays, iterative, linear_direct(), *problem};
    inversion_describe(arrays->setup, iterative, &inversion->problem);
    if (iterative)
        TRY(team_agree(problem->team, prepare_iterative(inversion, error), error));
    return inversion->method->create(&inversion->problem, &inversion->solver, error);
}

void inversion_destroy(Inversion *inversion)
{
    if (inversion->solver)
        inversion->method->destroy(inversion->solver);
    free(inversion->contact);
    free(inversion->body_source);
    *inversion = (Inversion){0};
}

/* ---- Solves ---- */

typedef struct Call {
    const Inversion *inversion;
    const InversionData *data;
} Call;

static double *row_of(StridedArray array, Box part, int64_t j)
{
    return (double *)array.first + strided_offset(array, part.lo[0], j, 0);
}

/* 1 where a node and the one that is (di, dj) on are both in the fluid, and else 0. */
static void read_fluid(const SolidMask *mask, int di, int dj, Box part, StridedArray to)
{
    for (int64_t j = part.lo[1]; j < part.hi[1]; j++)
        for (int64_t i = part.lo[0]; i < part.hi[0]; i++)
            row_of(to, part, j)[i - part.lo[0]] = solid_mask_body(mask, i, j) == FLUID &&
                                                  solid_mask_body(mask, i + di, j + dj) == FLUID;
}

VECTORISED static void read_values(const FieldArrays *arrays, const void *array, Box part,
                                   StridedArray to)
{
    const int64_t count = box_length(part, 0);
    for (int64_t j = part.lo[1]; j < part.hi[1]; j++) {
        const ptrdiff_t first = arrays_offset(arrays, part.lo[0], j, 0);
        double *row = row_of(to, part, j);
        if (!array)
            memset(row, 0, (size_t)count * sizeof *row);
        else if (arrays->wide)
            memcpy(row, (const double *)array + first, (size_t)count * sizeof *row);
        else
            for (int64_t i = 0; i < count; i++)
                row[i] = ((const float *)array)[first + i];
    }
}

static void read_part(const void *context, LinearArray what, Box part, StridedArray to)
{
    const Call *call = context;
    const InversionData *data = call->data;
    if (what == LINEAR_INCLUDED || what >= LINEAR_K)
        read_fluid(call->inversion->mask, what == LINEAR_K, what == LINEAR_K + 1, part, to);
    else
        read_values(call->inversion->arrays,
                    what == LINEAR_SOURCE  ? data->source
                    : what == LINEAR_GUESS ? data->guess
                                           : NULL,
                    part, to);
}

/* Adds `start` + `slope` times the index along x. */
VECTORISED static void write_row(void *psi, bool wide, const double *row, Box part, double start,
                                 double slope)
{
    const int first = (int)part.lo[0], count = (int)box_length(part, 0);
    for (int i = 0; slope == 0 && i < count; i++)
        real_set(psi, wide, i, row[i] + start);
    for (int i = 0; slope != 0 && i < count; i++)
        real_set(psi, wide, i, row[i] + (start + slope * (first + i)));
}

/* The direct method holds both walls of a channel at 0. The low wall's psi adds a flow of one
 * speed, which has no vorticity. */
static void write_part(const void *context, Box part, StridedArray from)
{
    const Call *call = context;
    const FieldArrays *arrays = call->inversion->arrays;
    const SolidMask *mask = call->inversion->mask;
    const double wall =
        !call->inversion->iterative && mask->islands > 0 ? call->data->island_psi[0] : 0;
    double slope[2] = {0, 0};
    slope[mask->periodic[0]] = -wall / (double)mask->cells[mask->periodic[0]];
    for (int64_t j = part.lo[1]; j < part.hi[1]; j++)
        write_row(real_at(call->data->psi, arrays->wide, arrays_offset(arrays, part.lo[0], j, 0)),
                  arrays->wide, row_of(from, part, j), part, wall + slope[1] * (double)j, slope[0]);
}

Status inversion_solve(Inversion *inversion, const InversionData *data, LinearReport *report,
                       Error *error)
{
    const double *h = inversion->arrays->setup->grid.spacing;
    for (int island = 0; island < inversion->medium.bodies; island++)
        inversion->body_source[island] = data->island_sum[island] * h[0] * h[1];
    const LinearData linear = {{0, 1},
                               read_part,
                               write_part,
                               &(Call){inversion, data},
                               .medium = inversion->medium,
                               inversion->body_source,
                               data->island_psi};
    TRY(inversion->method->solve(inversion->solver, &linear, report, error));
    inversion->medium.changed = false;
    if (inversion->iterative)
        solid_mask_fill(inversion->mask, inversion->arrays, data->island_psi, data->psi);
    return STATUS_OK;
}
