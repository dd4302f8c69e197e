/* Finds a shard's receivers and their weights, and samples them on the CPU. */
#include "kernels/stencil/sampling.h"

#include "kernels/base/bits.h"

#include <stdlib.h>
#include <string.h>

Slots sampling_slots(const Plan *plan, const Receivers *receivers)
{
    Slots slots = NO_SLOTS;
    for (const ReceiverSet *set = receivers->set; set < receivers->set + receivers->count; set++)
        for (int f = 0; f < set->fields; f++)
            slots |= slots_of(plan->slot[set->field[f]].shown);
    return slots;
}

/* ---- Records ---- */

int64_t sampling_count(const ReceiverSet *set, int64_t first, int64_t end)
{
    return (end + set->every - 1) / set->every - (first + set->every - 1) / set->every;
}

int64_t sampling_place(const Receivers *receivers, int s, int64_t first, int64_t step)
{
    int64_t bytes = 0;
    for (int other = 0; other < receivers->count; other++)
        bytes += sampling_count(&receivers->set[other], first, step + (other < s)) *
                 receivers->set[other].bytes;
    return bytes;
}

int64_t sampling_bytes(const Receivers *receivers, int64_t first, int64_t end)
{
    return sampling_place(receivers, 0, first, end);
}

/* ---- A shard's receivers ---- */

/* Gives the anchor. A field with no true ghosts is interpolated from the values inside the walls.
 */
static Point place_sample(const FieldArrays *arrays, const Receivers *receivers, int s, int column,
                          Sample *sample)
{
    const ReceiverSet *set = &receivers->set[s];
    const Plan *plan = arrays->plan;
    Site site = {set->field[column / set->count]};
    memcpy(site.at, set->at[column % set->count], sizeof site.at);
    const bool inside = plan->model->walls || plan->slot[site.field].shown != site.field ||
                        !slots_have(plan->ghosted, site.field) ||
                        slots_have(receivers->own_walls, site.field);
    *sample = (Sample){site.field, column};
    Point anchor = {0};
    for (int axis = 0; axis < 3; axis++) {
        const Spread spread = points_spread(arrays, &site, axis, inside);
        anchor.cell[axis] =
            min64(spread.first + spread.count / 2, arrays->setup->grid.cells[axis] - 1);
        sample->anchor[axis] = (int)(anchor.cell[axis] - arrays->patch.box.lo[axis]);
        sample->first[axis] = (int)(spread.first - arrays->patch.box.lo[axis]);
        sample->count[axis] = spread.count;
        memcpy(sample->weight[axis], spread.weight, sizeof spread.weight);
    }
    return anchor;
}

/* Only counts them if there is no memory for them yet. */
static void add_samples(PointSampler *sampler, const FieldArrays *arrays, int s)
{
    const ReceiverSet *set = &sampler->receivers->set[s];
    PointSet *anchors = &sampler->anchors[s];
    anchors->count = 0;
    for (int column = 0; column < set->count * set->fields; column++) {
        Sample sample;
        Point anchor = place_sample(arrays, sampler->receivers, s, column, &sample);
        bool mine = true;
        for (int axis = 0; axis < 3; axis++)
            mine &= sample.anchor[axis] >= 0 && anchor.cell[axis] < arrays->patch.box.hi[axis];
        anchor.index = sampler->first[s] + anchors->count;
        if (mine && anchors->point) {
            anchors->point[anchors->count] = anchor;
            sampler->sample[anchor.index] = sample;
        }
        anchors->count += mine;
    }
    sampler->first[s + 1] = sampler->first[s] + anchors->count;
}

static void make_lists(PointSampler *sampler, const Plan *plan)
{
    const Slots slots = sampling_slots(plan, sampler->receivers);
    Stage stage = {"receivers", .in = sampler->in, .radius = points_reach(plan)};
    for (int slot = 0; slot < plan->slots; slot++)
        if (slots_have(slots, slot))
            stage.in[stage.inputs++] = (Binding){0, (short)slot, (short)stage.radius};
    sampler->alone.stage[sampler->alone.count++] = stage;
    if (plan->step.count == MAX_STAGES)
        return;
    sampler->step = plan->step;
    memcpy(sampler->step.stage + 1, plan->step.stage, (size_t)plan->step.count * sizeof stage);
    sampler->step.stage[0] = stage;
    sampler->step.count++;
}

Status sampler_create(PointSampler *sampler, const FieldArrays *arrays, const Receivers *receivers,
                      int64_t bytes, Error *error)
{
    sampler->receivers = receivers;
    sampler->bytes = bytes;
    make_lists(sampler, arrays->plan);
    for (int s = 0; s < receivers->count; s++)
        add_samples(sampler, arrays, s);
    const size_t samples = (size_t)sampler->first[receivers->count];
    if (!(sampler->records = allocate((size_t)bytes, 1, error)) ||
        !(sampler->sample = allocate(samples, sizeof(Sample), error)))
        return error->status;
    for (int s = 0; s < receivers->count; s++) {
        PointSet *anchors = &sampler->anchors[s];
        if (!(anchors->point = allocate((size_t)anchors->count, sizeof(Point), error)))
            return error->status;
        add_samples(sampler, arrays, s);
        points_sort(anchors);
    }
    return STATUS_OK;
}

void sampler_destroy(PointSampler *sampler)
{
    for (int s = 0; s < MAX_RECEIVER_SETS; s++)
        free(sampler->anchors[s].point);
    free(sampler->sample);
    free(sampler->records);
}

/* ---- Sampling ---- */

int64_t sampling_row(const Pass *pass, int s, Box box)
{
    const PointSampler *sampler = pass->sampler;
    if (box_count(box_intersect(box, sampler->anchors[s].hull)) == 0 ||
        pass->step % sampler->receivers->set[s].every != 0)
        return -1;
    return sampling_place(sampler->receivers, s, sampler->first_step, pass->step) +
           (int64_t)sizeof(double);
}

VECTORISED static void take_set(const FieldArrays *arrays, const Pass *pass, Box box, int s,
                                char *row)
{
    const PointSet *set = &pass->sampler->anchors[s];
    for (int at = points_find(set, box, 0); at < set->count; at = points_find(set, box, at + 1)) {
        const Sample *sample = &pass->sampler->sample[set->point[at].index];
        const void *array =
            arrays_pick(arrays, &pass->reads_back, arrays->plan->slot[sample->field].shown);
        if (arrays->wide)
            sample_take(sample, array, arrays->stride, true, row);
        else
            sample_take(sample, array, arrays->stride, false, row);
    }
}

void sampling_take(const FieldArrays *arrays, const Pass *pass, Box box)
{
    for (int s = 0; s < pass->sampler->receivers->count; s++) {
        const int64_t row = sampling_row(pass, s, box);
        if (row >= 0)
            take_set(arrays, pass, box, s, pass->sampler->records + row);
    }
}
