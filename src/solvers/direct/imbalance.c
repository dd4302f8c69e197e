/* The integrals of the source over each singular region. */
#include "src/solvers/direct/imbalance.h"

#include <string.h>

Status imbalance_create(Imbalance *imbalance, const LinearProblem *problem, Error *error)
{
    *imbalance = (Imbalance){.regions = 1, .threads = problem->threads};
    for (int axis = 0; axis < 3; axis++) {
        const Line line = imbalance->line[axis] = line_of(problem, axis);
        imbalance->regions *= line.axis.k > 0 ? line_is_closed(&line) : line.cells;
    }
    imbalance->sums =
        allocate((size_t)(imbalance->regions * problem->threads), sizeof(double[2]), error);
    return imbalance->sums ? STATUS_OK : error->status;
}

void imbalance_add(const Imbalance *imbalance, int thread, Box part, StridedArray source)
{
    const Line *x = &imbalance->line[0];
    const int64_t run = x->axis.k > 0 ? box_length(part, 0) : 1; /* cells of one region */
    for (int64_t at = 0; at < box_count(part); at += run) {
        const Box cells = box_run(part, at, run);
        int64_t region = thread;
        double area = 1;
        for (int axis = 2; axis >= 0; axis--) {
            const Line *line = &imbalance->line[axis];
            if (line->axis.k == 0)
                region = region * line->cells + cells.lo[axis];
            else if (axis > 0 && line->axis.edges)
                area *= line_weight(line, cells.lo[axis]);
        }
        const double *f =
            (double *)source.first + strided_offset(source, cells.lo[0], cells.lo[1], cells.lo[2]);
        double sum = 0, size = 0;
        for (int64_t i = 0; i < run; i++) {
            const double term = x->axis.edges ? f[i] * line_weight(x, cells.lo[0] + i) : f[i];
            sum += term;
            size += fabs(term);
        }
        imbalance->sums[2 * region] += area * sum;
        imbalance->sums[2 * region + 1] += area * size;
    }
}

static void add_doubles(void *into, const void *from, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof(double); i++)
        ((double *)into)[i] += ((const double *)from)[i];
}

Status imbalance_finish(const Imbalance *imbalance, Team *team, double *largest, Error *error)
{
    double *sums = imbalance->sums;
    const size_t bytes = (size_t)imbalance->regions * sizeof(double[2]);
    for (int64_t thread = 1; thread < imbalance->threads; thread++)
        add_doubles(sums, sums + 2 * thread * imbalance->regions, bytes);
    TRY(team_reduce(team, sums, bytes, add_doubles, error));
    *largest = 0;
    for (int64_t region = 0; region < imbalance->regions; region++)
        if (sums[2 * region + 1] > 0)
            *largest = fmax(*largest, fabs(sums[2 * region]) / sums[2 * region + 1]);
    memset(sums, 0, bytes * (size_t)imbalance->threads);
    return STATUS_OK;
}
