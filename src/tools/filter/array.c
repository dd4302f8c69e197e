/* Filters an array from a .npy or HDF5 file along up to three of its axes. Each index on the other
 * axes selects a member: a series or field of its own. Members are read in batches, so that a
 * table's rows are read whole. */
#include "src/tools/filter/file.h"

#include "src/tools/filter/names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <strings.h>

enum {
    BATCH_MEMBERS = 256,
    BATCH_SAMPLES = 1 << 20,
    MOST_CHANNELS = 64, /* the widest 2-D array that is taken for a table */
    LEAST_ASPECT = 8    /* and its least ratio of length to width */
};

typedef struct Work {
    FilterJob *job;
    const FilterArray *array;
    FilterChain chain;
    bool along[MOST_AXES];
    int axis_of[3]; /* the array's axis for each of the filter's, fastest first; or -1 */
    Box whole;
    int batched; /* the axis along which a batch of members runs, or -1 */
    int64_t batch;
    bool *chosen; /* along that axis; NULL for all */
    Filter *filters;
    FilterBlock block;
    double *in, *out;
    FilterSummary summary;
} Work;

static Status take_axis(void *context, const char *name, Error *error)
{
    Work *work = context;
    const int64_t axis = filter_whole_number(name);
    if (axis < 0 || axis >= work->array->shape.axes)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: --along: expected axes from 0 to %d, or all, found '%.60s'",
                    work->array->name, work->array->shape.axes - 1, name);
    work->along[axis] = true;
    return STATUS_OK;
}

/* The long axis of a table of channels, or -1. */
static int series_axis(const FilterArray *array)
{
    const int64_t *length = array->shape.length;
    for (int axis = 0; array->shape.axes == 2 && axis < 2; axis++)
        if (length[1 - axis] <= MOST_CHANNELS && length[axis] >= LEAST_ASPECT * length[1 - axis])
            return axis;
    return array->columns ? 0 : -1;
}

static Status choose_axes(Work *work, Error *error)
{
    const Shape *shape = &work->array->shape;
    const char *along = work->job->along;
    const int series = along ? -1 : series_axis(work->array);
    if (along && strcasecmp(along, "all") != 0)
        TRY(filter_each_name(along, take_axis, work, error));
    else
        for (int axis = 0; axis < shape->axes; axis++)
            work->along[axis] = series < 0 || axis == series;
    work->whole = (Box){{0, 0, 0}, {1, 1, 1}};
    work->axis_of[0] = work->axis_of[1] = work->axis_of[2] = work->batched = -1;
    for (int axis = shape->axes - 1, dims = 0; axis >= 0; axis--) {
        if (!work->along[axis] && work->batched < 0)
            work->batched = axis;
        if (!work->along[axis] || shape->length[axis] == 1)
            continue;
        if (dims == 3)
            return FAIL(error, STATUS_BAD_INPUT,
                        "%s: the filter works along three axes at most; name them with --along",
                        work->array->name);
        work->whole.hi[dims] = shape->length[axis];
        work->axis_of[dims++] = axis;
    }
    return STATUS_OK;
}

static int64_t batched_length(const Work *work)
{
    return work->batched < 0 ? 1 : work->array->shape.length[work->batched];
}

static Status take_column(void *context, const char *name, Error *error)
{
    Work *work = context;
    const int64_t number = filter_whole_number(name);
    if (number < 1 || number > batched_length(work))
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: expected the number of a column, from 1 to %" PRId64 ", found '%.60s'",
                    work->array->name, batched_length(work), name);
    work->chosen[number - 1] = true;
    return STATUS_OK;
}

static Status choose_columns(Work *work, Error *error)
{
    if (work->array->shape.axes != 2 || work->batched < 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: --columns is for a 2-D array that is filtered along one axis",
                    work->array->name);
    work->chosen = allocate((size_t)batched_length(work), sizeof(bool), error);
    return work->chosen ? filter_each_name(work->array->columns, take_column, work, error)
                        : STATUS_FAILED;
}

static Status allocate_buffers(Work *work, Error *error)
{
    filter_fit(&work->chain, work->whole);
    const char *slash = strrchr(work->array->label, '/');
    filter_set_period_by_name(&work->chain, slash ? slash + 1 : work->array->label);
    const Box interior = filter_interior(&work->chain, work->whole, 0);
    int64_t largest = 1;
    for (int d = 0; d < 3; d++)
        largest *= min64(interior.hi[d] + 2 * filter_reach(&work->chain), work->whole.hi[d]);
    work->batch =
        min64(batched_length(work), max64(1, min64(BATCH_MEMBERS, BATCH_SAMPLES / largest)));
    work->filters = allocate((size_t)work->batch, sizeof(Filter), error);
    work->in = allocate((size_t)(work->batch * largest), sizeof(double), error);
    work->out = allocate((size_t)(work->batch * box_count(interior)), sizeof(double), error);
    return work->filters && work->in && work->out ? STATUS_OK : STATUS_FAILED;
}

/* A box of each member of a batch, as it lies in memory. */
typedef struct BatchLayout {
    Slab slab;
    Box box;
    int64_t step[3], member_step;
} BatchLayout;

static BatchLayout layout_of(const Work *work, const Slab *members, Box box)
{
    BatchLayout layout = {*members, box};
    int64_t step = 1;
    for (int axis = work->array->shape.axes - 1; axis >= 0; step *= layout.slab.count[axis--]) {
        layout.member_step = axis == work->batched ? step : layout.member_step;
        for (int d = 0; d < 3; d++)
            if (work->axis_of[d] == axis) {
                layout.slab.start[axis] = box.lo[d];
                layout.slab.count[axis] = box_length(box, d);
                layout.step[d] = step;
            }
    }
    return layout;
}

/* Copies one member's box into the block, or out of it. */
static void copy_member(const BatchLayout *layout, double *member, FilterBlock *block, bool inwards)
{
    const Box box = layout->box;
    for (int64_t k = 0; k < box_length(box, 2); k++)
        for (int64_t j = 0; j < box_length(box, 1); j++) {
            double *row = member + k * layout->step[2] + j * layout->step[1];
            double *dense =
                block->values + box_index(block->box, box.lo[0], box.lo[1] + j, box.lo[2] + k);
            for (int64_t i = 0; inwards && i < box_length(box, 0); i++)
                dense[i] = row[i * layout->step[0]];
            for (int64_t i = 0; !inwards && i < box_length(box, 0); i++)
                row[i * layout->step[0]] = dense[i];
        }
}

static bool is_chosen(const Work *work, const Slab *members, int64_t member)
{
    return !work->chosen || work->chosen[members->start[work->batched] + member];
}

static Status filter_batch_block(Work *work, const Slab *members, int64_t count, Box interior,
                                 Error *error)
{
    const FilterArray *array = work->array;
    FilterBlock *block = &work->block;
    TRY(filter_block_place(block, &work->chain, work->whole, interior, error));
    const BatchLayout in = layout_of(work, members, block->box),
                      out = layout_of(work, members, interior);
    const bool writes = !filter_measuring(&work->filters[0]);
    TRY(array->read(array->context, &in.slab, work->in, error));
    for (int64_t member = 0; member < count; member++) {
        copy_member(&in, work->in + member * in.member_step, block, true);
        if (is_chosen(work, members, member))
            TRY(filter_block(&work->filters[member], block, error));
        if (writes)
            copy_member(&out, work->out + member * out.member_step, block, false);
    }
    return writes ? array->write(array->context, &out.slab, work->out, error) : STATUS_OK;
}

static Status filter_batch(Work *work, const Slab *members, int64_t count, Error *error)
{
    for (int64_t member = 0; member < count; member++)
        work->filters[member] = filter_start(&work->chain);
    for (bool more = true; more;) {
        for (int64_t c = 0; c < filter_interior_count(&work->chain, work->whole); c++)
            TRY(filter_batch_block(work, members, count,
                                   filter_interior(&work->chain, work->whole, c), error));
        more = filter_measuring(&work->filters[0]);
        for (int64_t member = 0; member < count; member++)
            filter_next_pass(&work->filters[member]);
    }
    for (int64_t member = 0; member < count; member++) {
        work->summary.samples += is_chosen(work, members, member) ? box_count(work->whole) : 0;
        for (int s = 0; s < work->chain.stages; s++)
            filter_merge_count(&work->summary.count[s], work->filters[member].count[s]);
        if (!work->summary.warning.kind)
            work->summary.warning = filter_find_warning(&work->filters[member]);
    }
    return STATUS_OK;
}

static bool next_batch(const Work *work, Slab *members)
{
    for (int axis = work->array->shape.axes - 1; axis >= 0; axis--) {
        if (work->along[axis])
            continue;
        members->start[axis] += members->count[axis];
        if (members->start[axis] < work->array->shape.length[axis])
            return true;
        members->start[axis] = 0;
    }
    return false;
}

static void report_summary(Work *work)
{
    const int64_t members = work->summary.samples / max64(box_count(work->whole), 1);
    char how[128];
    int at = sprintf(how, "as %" PRId64 " %s of ", members,
                     work->chain.dims == 1 ? "series"
                     : members == 1        ? "field"
                                           : "fields");
    for (int d = work->chain.dims - 1; d >= 0; d--)
        at += sprintf(how + at, "%" PRId64 "%s", work->whole.hi[d], d ? " x " : " samples");
    work->summary.name = work->array->label;
    work->summary.how = how;
    work->job->report(work->job->context, &work->summary);
    work->summary.how = NULL;
}

static void free_work(Work *work)
{
    filter_block_free(&work->block);
    free(work->chosen);
    free(work->filters);
    free(work->in);
    free(work->out);
}

Status filter_array(FilterJob *job, const FilterArray *array, Error *error)
{
    AUTO(free_work) Work work = {job, array, job->chain};
    TRY(choose_axes(&work, error));
    if (array->columns)
        TRY(choose_columns(&work, error));
    TRY(allocate_buffers(&work, error));
    Slab members = {0};
    for (int axis = 0; axis < MOST_AXES; axis++)
        members.count[axis] = 1;
    do {
        int64_t count = 1;
        if (work.batched >= 0)
            count = members.count[work.batched] =
                min64(work.batch, batched_length(&work) - members.start[work.batched]);
        TRY(filter_batch(&work, &members, count, error));
    } while (next_batch(&work, &members));
    report_summary(&work);
    return STATUS_OK;
}
