/* Chooses how each phase divides the grid. */
#include "src/solvers/direct/pencils.h"

#include "src/solvers/direct/lanes.h"

/* A message takes about as long as the work on this many cells in one phase. */
enum { CELLS_PER_MESSAGE = 1000 };

static Phase next_phase(const Pencils *pencils, int axis, int first_split)
{
    Phase next = pencils->phase[pencils->phases - 1];
    next.gathers = axis;
    next.group = next.parts[axis];
    next.split[axis] = next.parts[axis] = 1;
    next.split[(axis + 1) % 3] = first_split;
    next.split[(axis + 2) % 3] = next.group / first_split;
    next.longest[axis] = pencils->layout.cells[axis];
    for (int other = 0; other < 3; other++) {
        next.parts[other] *= next.split[other];
        next.longest[other] = (next.longest[other] + next.split[other] - 1) / next.split[other];
    }
    next.by_planes = axis == 2 && next.split[0] == 1 &&
                     next.longest[0] * next.longest[1] >= 8 * (int64_t)CELLS_PER_MESSAGE;
    return next;
}

/* In cells: those of the largest box, filled up to whole vectors, and the transposes to come.
 * Packing is about half of the work. */
static double burden(const Pencils *pencils, const Phase *phase)
{
    double cells = 1;
    for (int axis = 0; axis < 3; axis++) {
        const int64_t length = phase->longest[axis];
        cells *= (double)(axis == !phase->gathers ? LANES * vectors_for(length) : length);
    }
    double sum = phase->by_planes ? cells / 2 : cells;
    for (int later = phase->gathers + 1; later < 3; later++)
        if (pencils->phase_of[later] >= 0 && phase->parts[later] > 1)
            sum += cells + CELLS_PER_MESSAGE * (double)phase->parts[later];
    return sum;
}

/* An axis that has more parts than cells leaves workers idle, which is the last resort. */
static int idle_in(const Pencils *pencils, const Phase *phase)
{
    int64_t busy = 1;
    for (int axis = 0; axis < 3; axis++)
        busy *= min64(phase->parts[axis], pencils->layout.cells[axis]);
    return layout_shards(&pencils->layout) - (int)busy;
}

static Phase best_phase(const Pencils *pencils, int axis)
{
    Phase best = next_phase(pencils, axis, 1);
    for (int split = 2; split <= best.group; split++) {
        if (best.group % split)
            continue;
        const Phase other = next_phase(pencils, axis, split);
        const int more_idle = idle_in(pencils, &other) - idle_in(pencils, &best);
        if (more_idle ? more_idle < 0 : burden(pencils, &other) < burden(pencils, &best))
            best = other;
    }
    return best;
}

Pencils pencils_along(const Layout *layout, AxisSet axes)
{
    Pencils pencils = {.layout = *layout, .phases = 1, .last_axis = -1};
    for (int axis = 0; axis < 3; axis++) {
        pencils.phase[0].parts[axis] = layout->parts[axis];
        pencils.phase[0].longest[axis] = box_length(layout_box(layout, 0), axis);
        pencils.phase_of[axis] = axes >> axis & 1 ? 0 : -1;
    }
    for (int axis = 0; axis < 3; axis++) {
        if (pencils.phase_of[axis] < 0)
            continue;
        if (pencils.phase[pencils.phases - 1].parts[axis] > 1) {
            pencils.phase[pencils.phases] = best_phase(&pencils, axis);
            pencils.phases++;
        }
        pencils.phase_of[axis] = pencils.phases - 1;
        pencils.last_axis = axis;
    }
    return pencils;
}

Pencils pencils_of(const LinearProblem *problem)
{
    AxisSet axes = 0;
    for (int axis = 0; axis < problem->layout->dims; axis++)
        axes |= (AxisSet)(problem->axis[axis].k > 0) << axis;
    return pencils_along(problem->layout, axes);
}

Box pencils_box(const Pencils *pencils, int phase, int shard)
{
    const int *parts = pencils->layout.parts;
    int place[3] = {shard % parts[0], shard / parts[0] % parts[1], shard / parts[0] / parts[1]};
    Box box = layout_box(&pencils->layout, shard);
    for (const Phase *p = &pencils->phase[1]; p <= &pencils->phase[phase]; p++) {
        int member = place[p->gathers];
        place[p->gathers] = 0;
        box.lo[p->gathers] = 0;
        box.hi[p->gathers] = pencils->layout.cells[p->gathers];
        for (int axis = 0; axis < 3; axis++) {
            const int split = p->split[axis], share = member % split;
            const int64_t lo = box.lo[axis], length = box_length(box, axis);
            member /= split;
            place[axis] = place[axis] * split + share;
            box.lo[axis] = lo + length * share / split;
            box.hi[axis] = lo + length * (share + 1) / split;
        }
    }
    return box;
}

Box pencils_largest(const Pencils *pencils, int phase)
{
    const int64_t *longest = pencils->phase[phase].longest;
    return (Box){.hi = {longest[0], longest[1], longest[2]}};
}

int pencils_idle(const Pencils *pencils)
{
    int most = 0;
    for (int phase = 0; phase < pencils->phases; phase++)
        most = (int)max64(most, idle_in(pencils, &pencils->phase[phase]));
    return most;
}
