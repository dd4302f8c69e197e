/* curlew_filter: runs a filter over an array in memory. */
#include "src/api/simulation.h"

#include "src/tools/filter/text.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)CURLEW_MAX_FILTER_STAGES == (int)FILTER_MOST_STAGES,
               "a report holds any chain");
_Static_assert(FILTER_WARNING_TEXT <= sizeof(CurlewError){0}.message, "a message holds a warning");

static void copy_box(Box box, const double *from, Box from_box, double *to, Box to_box)
{
    for (int64_t k = box.lo[2]; k < box.hi[2]; k++)
        for (int64_t j = box.lo[1]; j < box.hi[1]; j++)
            memcpy(to + box_index(to_box, box.lo[0], j, k),
                   from + box_index(from_box, box.lo[0], j, k),
                   (size_t)box_length(box, 0) * sizeof *to);
}

static Status take_passes(Filter *filter, FilterBlock *block, Box whole, const double *in,
                          double *out, Error *error)
{
    const FilterChain *chain = filter->chain;
    do {
        for (int64_t c = 0; c < filter_interior_count(chain, whole); c++) {
            TRY(filter_block_place(block, chain, whole, filter_interior(chain, whole, c), error));
            copy_box(block->box, in, whole, block->values, block->box);
            TRY(filter_block(filter, block, error));
            if (!filter_measuring(filter))
                copy_box(block->interior, block->values, block->box, out, whole);
        }
    } while (filter_next_pass(filter));
    return STATUS_OK;
}

static Status find_box(int dims, const int64_t *count, Box *whole, Error *error)
{
    if (dims < 1 || dims > 3 || !count)
        return FAIL(error, STATUS_BAD_INPUT, "expected the lengths of 1 to 3 axes, found %d", dims);
    *whole = (Box){{0, 0, 0}, {1, 1, 1}};
    int64_t bytes = sizeof(double);
    for (int axis = 0; axis < dims; axis++) {
        if (count[axis] < 0 || __builtin_mul_overflow(bytes, count[axis], &bytes))
            return FAIL(error, STATUS_BAD_INPUT, "no array has the length given for axis %d", axis);
        whole->hi[axis] = count[axis];
    }
    return STATUS_OK;
}

static Status filter_array(const char *stages, Box whole, const double *in, double *out,
                           CurlewFilterReport *report, FilterWarning *warning, Error *error)
{
    FilterChain chain;
    TRY(filter_parse(stages ? stages : FILTER_DEFAULT, &chain, error));
    filter_fit(&chain, whole);
    const size_t count = (size_t)box_count(whole);
    if (count > 0 && (!in || !out))
        return FAIL(error, STATUS_BAD_INPUT, "expected two arrays, found NULL");
    double *copy = NULL;
    if (in == out && count > 0) {
        copy = allocate(count, sizeof *copy, error);
        if (!copy)
            return STATUS_FAILED;
        in = memcpy(copy, in, count * sizeof *copy);
    }
    Filter filter = filter_start(&chain);
    FilterBlock block = {0};
    const Status status = count ? take_passes(&filter, &block, whole, in, out, error) : STATUS_OK;
    filter_block_free(&block);
    free(copy);
    *warning = filter_find_warning(&filter);
    *report = (CurlewFilterReport){chain.stages};
    for (int s = 0; s < chain.stages; s++)
        report->stage[s] =
            (CurlewFilterCount){filter_stage_name(chain.stage[s].kind), filter.count[s].rejected,
                                filter.count[s].changed, filter.count[s].missing};
    return status;
}

CurlewStatus curlew_filter(const char *stages, int dims, const int64_t *count, const double *in,
                           double *out, CurlewFilterReport *report, CurlewError *error)
{
    Error cause = {0};
    CurlewFilterReport unwanted;
    FilterWarning warning = {FILTER_WARN_NONE};
    Box whole;
    Status status = find_box(dims, count, &whole, &cause);
    if (status == STATUS_OK)
        status =
            filter_array(stages, whole, in, out, report ? report : &unwanted, &warning, &cause);
    const CurlewStatus outcome = simulation_outcome(status, &cause, error);
    if (status == STATUS_OK && error)
        filter_warning_text(warning, error->message);
    return outcome;
}
