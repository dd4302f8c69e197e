/* Reads the walls of a solve from the deck, and chooses its method. */
#include "src/solvers/elliptic_problem.h"

#include "io/expr/expr.h"
#include "kernels/plan/interface.h"

static void add_wall(const Config *config, int field, int face, EllipticProblem *problem)
{
    const CurlewBoundary plain = config->setup.boundary[field][face / 2][face % 2];
    const Wall *wall = &config->equations.wall[field][face];
    const bool varies = config->varying_faces[field] >> face & 1;
    double *h = &problem->linear.axis[face / 2].h[face % 2];
    Error ignored;
    *h = plain.kind == CURLEW_DIRICHLET ? INFINITY : 0;
    if (varies && wall->kind == WALL_ROBIN)
        problem->h_varies |=
            expr_constant(wall->h.text, config->constants, h, &ignored) != STATUS_OK;
    problem->has_inflow |= varies || plain.value != 0;
    problem->open_walls |= (unsigned)(varies || plain.value != 0 || *h != 0) << face;
}

/* Why the direct method cannot take it, or NULL. */
static const char *obstacle(const Solve *solve, const EllipticProblem *problem)
{
    if (solve_has_solid(solve))
        return "a solid";
    if (!solve_is_uniform(solve))
        return "a coefficient that varies";
    if (problem->h_varies)
        return "a Robin wall whose h varies";
    if (!linear_direct())
        return "no direct solver in this build, which is without FFTW";
    return linear_direct_suits(&problem->linear) ? NULL : "too long an axis with no fast transform";
}

static Status choose_method(const Config *config, const Solve *solve, EllipticProblem *problem,
                            Error *error)
{
    const char *name = problem->linear.name, *why = obstacle(solve, problem);
    const CurlewModel2 *model = config->model->declaration;
    const bool staggered = model->fields[solve->unknown].staggered;
    problem->is_direct = !why && (config->setup.solver != SOLVE_PETSC || staggered);
    if (why && staggered)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: the solve for %s, which is staggered, must be direct, but has %s",
                    config->path, name, why);
    if (why && config->setup.solver == SOLVE_DIRECT)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: model.solver: the solve for %s has %s, so it cannot be direct; use auto",
                    config->path, name, why);
    if (!problem->is_direct && !linear_has_iterative())
        return FAIL(
            error, STATUS_BAD_INPUT,
            "%s: model.solver: the solve for %s needs PETSc%s%s, and Curlew was built without it",
            config->path, name, why ? ", since it has " : "", why ? why : "");
    return STATUS_OK;
}

Status elliptic_problem(const Config *config, const Layout *layout, const Solve *solve,
                        EllipticProblem *problem, Error *error)
{
    const Setup *setup = &config->setup;
    const Grid *grid = &setup->grid;
    const CurlewModel2 *model = config->model->declaration;
    *problem = (EllipticProblem){{.layout = layout,
                                  .degree = solve->degree,
                                  .threads = (int)max64(1, config->parallel.threads),
                                  .tolerance = config_solver_tolerance(config),
                                  .options = setup->petsc_options,
                                  .name = model->fields[solve->unknown].name},
                                 .has_inflow = solve_has_solid(solve) &&
                                               solve->factor[FACTOR_SOLID_VALUE].number != 0};
    for (int axis = 0; axis < 3; axis++)
        problem->linear.axis[axis] = (LinearAxis){
            CENTRES, grid->spacing[axis], grid_is_stretched(grid, axis) ? grid->edges : NULL,
            fabs(solve->factor[FACTOR_K + axis].number)};
    const bool is_field = solve->unknown < config->model->field_count;
    problem->open_walls = is_field ? 0 : solve->open_faces;
    const AxisSet staggered = interface2_axes(model->fields[solve->unknown].staggered);
    for (int face = 0; face < 2 * grid->dims; face++) {
        LinearAxis *axis = &problem->linear.axis[face / 2];
        const bool is_staggered = staggered >> face / 2 & 1,
                   is_open = solve->open_faces >> face & 1;
        if (axis_is_periodic(setup, face / 2))
            continue;
        problem->keeps_wall[face / 2] = is_staggered && (axis->k != 0 || !is_open);
        if (axis->k == 0 && solve_is_uniform(solve))
            continue;
        if (is_staggered)
            axis->placing = HIGH_FACES;
        else if (is_field)
            add_wall(config, solve->unknown, face, problem);
        else if (is_open)
            axis->h[face % 2] = INFINITY;
    }
    return choose_method(config, solve, problem, error);
}
