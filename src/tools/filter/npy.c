/* Filters a .npy file into a new one: of f32 if it holds f32 or f16, and otherwise of f64. */
#include "src/tools/filter/file.h"

#include "io/import/npy.h"

typedef struct NpyPair {
    const FilterJob *job;
    Npy in, out;
} NpyPair;

static Status read_npy(void *context, const Slab *slab, double *values, Error *error)
{
    const NpyPair *pair = context;
    if (npy_read(&pair->in, slab, values, error))
        return error_context(error, "%s", pair->job->in);
    return STATUS_OK;
}

static Status write_npy(void *context, const Slab *slab, const double *values, Error *error)
{
    const NpyPair *pair = context;
    return npy_write(&pair->out, pair->job->out, slab, values, error);
}

Status filter_npy(FilterJob *job, int out, Error *error)
{
    NpyPair pair = {job};
    if (npy_open(job->in, &pair.in, error))
        return error_context(error, "%s", job->in);
    const int size = pair.in.kind == 'f' && pair.in.size <= 4 ? 4 : 8;
    const FilterArray array = {job->in,  job->in,   pair.in.shape, job->columns,
                               read_npy, write_npy, &pair};
    Status status = npy_create(out, job->out, &pair.in.shape, size, &pair.out, error);
    if (status == STATUS_OK)
        status = filter_array(job, &array, error);
    npy_close(&pair.in);
    return status;
}
