/* Times the direct solve of (1 + A^DEGREE) u = f on cells of width 1, with the last axis cut.
 *
 *     bench_solve FILE SIDE WALLS DEGREE REPEATS [--mpi]
 *
 * WALLS has a letter for each axis: p, n or d, for periodic, Neumann or Dirichlet. FILE holds f as
 * doubles, and then room for u. It prints the median seconds of a solve, and the bytes that the
 * solver has added to the leader's peak memory for each of its cells. */
#include "io/base/file.h"
#include "kernels/base/cpu.h"
#include "src/solvers/linear.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct Arrays {
    Box box;
    double *f, *u;
} Arrays;

static void copy_rows(Box part, StridedArray from, StridedArray to)
{
    for (int64_t k = part.lo[2]; k < part.hi[2]; k++)
        for (int64_t j = part.lo[1]; j < part.hi[1]; j++)
            memcpy((double *)to.first + strided_offset(to, part.lo[0], j, k),
                   (double *)from.first + strided_offset(from, part.lo[0], j, k),
                   (size_t)box_length(part, 0) * sizeof(double));
}

static void read_part(const void *context, LinearArray what, Box part, StridedArray to)
{
    const Arrays *arrays = context;
    (void)what;
    copy_rows(part, strided_array(arrays->f, arrays->box, box_length(arrays->box, 0)), to);
}

static void write_part(const void *context, Box part, StridedArray from)
{
    const Arrays *arrays = context;
    copy_rows(part, from, strided_array(arrays->u, arrays->box, box_length(arrays->box, 0)));
}

/* Not by getrusage, whose peak starts from that of the program which started this one. */
static double peak_bytes(void)
{
    char status[8192] = "";
    AUTO_FD const int file = open("/proc/self/status", O_RDONLY);
    const char *peak = read(file, status, sizeof status - 1) > 0 ? strstr(status, "VmHWM:") : NULL;
    return peak ? 1024 * strtod(peak + strlen("VmHWM:"), NULL) : NAN;
}

static int compare(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static Status time_solves(const LinearProblem *problem, const Arrays *arrays, size_t repeats,
                          Error *error)
{
    LinearData data = {{1}, read_part, write_part, arrays};
    data.c[problem->degree] = 1;
    AUTO_FREE double *seconds = allocate(repeats, sizeof *seconds, error);
    if (!seconds || !linear_direct())
        return FAIL(error, STATUS_FAILED, "out of memory, or built without FFTW");
    const double before = peak_bytes();
    void *solver;
    TRY(linear_direct()->create(problem, &solver, error));
    for (size_t i = 0; i < repeats; i++) {
        const double began = cpu_seconds();
        TRY(linear_direct()->solve(solver, &data, &(LinearReport){0}, error));
        seconds[i] = cpu_seconds() - began;
    }
    linear_direct()->destroy(solver);
    qsort(seconds, repeats, sizeof *seconds, compare);
    if (problem->team->shard == 0)
        printf("%g %g\n", seconds[repeats / 2],
               (peak_bytes() - before) / (double)box_count(arrays->box));
    return STATUS_OK;
}

static Status run(char **word, Team *team, Error *error)
{
    Layout layout = {(int)strnlen(word[2], 3), {1, 1, 1}, .parts = {1, 1, 1}};
    LinearProblem problem = {team,
                             &layout,
                             .degree = (int)strtol(word[3], NULL, 10),
                             .threads = 1,
                             .workspace = &(Workspace){0},
                             .name = "u"};
    for (int axis = 0; axis < layout.dims; axis++) {
        const double h = word[2][axis] == 'd' ? INFINITY : 0;
        layout.cells[axis] = strtol(word[1], NULL, 10);
        layout.periodic[axis] = word[2][axis] == 'p';
        layout.parts[axis] = axis == layout.dims - 1 ? team->size : 1;
        problem.axis[axis] = (LinearAxis){CENTRES, 1, NULL, 1, {h, h}};
    }
    const Box box = layout_box(&layout, team->shard);
    const Box grid = {.hi = {layout.cells[0], layout.cells[1], layout.cells[2]}};
    const ssize_t size = sizeof(double), bytes = box_count(box) * size;
    const off_t at = box_index(grid, box.lo[0], box.lo[1], box.lo[2]) * size;
    AUTO_FREE double *f = allocate(2, (size_t)bytes, error);
    const int file = open(word[0], O_RDWR);
    if (!f || pread(file, f, (size_t)bytes, at) != bytes)
        return FAIL(error, STATUS_FAILED, "cannot read %s", word[0]);
    double *u = memcpy(f + box_count(box), f, (size_t)bytes);
    TRY(time_solves(&problem, &(Arrays){box, f, u}, strtoul(word[4], NULL, 10), error));
    if (pwrite(file, u, (size_t)bytes, at + box_count(grid) * size) != bytes)
        return FAIL(error, STATUS_FAILED, "cannot write %s", word[0]);
    return STATUS_OK;
}

int main(int argc, char **argv)
{
    const bool has_mpi = argc > 6;
    if (has_mpi)
        MPI_Init(&argc, &argv);
    Team team = team_of(has_mpi ? MPI_COMM_WORLD : MPI_COMM_NULL);
    Error error = {STATUS_BAD_INPUT, "expected FILE SIDE WALLS DEGREE REPEATS [--mpi]"};
    if (argc < 6 || run(argv + 1, &team, &error) != STATUS_OK) {
        fprintf(stderr, "bench_solve: %s\n", error.message);
        return 1;
    }
    return has_mpi ? MPI_Finalize() : 0;
}
