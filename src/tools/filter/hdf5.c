/* Filters the datasets of an HDF5 file.
 *
 * The file is copied byte for byte, and the chosen datasets are then written over in the copy. So
 * groups, attributes, chunking and all other datasets stay as they are. */
#include "src/tools/filter/file.h"

#include "io/base/file.h"
#include "io/import/h5_array.h"
#include "io/import/labels.h"
#include "io/store/seal.h"
#include "src/tools/filter/names.h"

typedef struct Copy {
    FilterJob *job;
    hid_t file;
    H5Array *in, *out;
    int candidates, floats; /* among the datasets that are not times or coordinates */
    int flags;              /* among the same */
} Copy;

/* A snapshot's seal is zeroed, since its checksum would not match the new values. */
static Status copy_bytes(const FilterJob *job, FILE *out, Error *error)
{
    Seal seal;
    Error unsealed;
    bool sealed = seal_read(job->in, &seal, &unsealed) == STATUS_OK;
    AUTO_STREAM FILE *in = fopen(job->in, "rbe");
    if (!in)
        return file_failure(job->in, "open", error);
    char bytes[1 << 16];
    while (!feof(in) && !ferror(in) && !ferror(out)) {
        const size_t count = fread(bytes, 1, sizeof bytes, in);
        memset(bytes, 0, sealed ? SEAL_BYTES : 0);
        sealed = false;
        fwrite(bytes, 1, count, out);
    }
    if (ferror(in))
        return file_failure(job->in, "read", error);
    return ferror(out) || fflush(out) != 0 ? file_failure(job->out, "write", error) : STATUS_OK;
}

static Status read_slab(void *context, const Slab *slab, double *values, Error *error)
{
    return h5_array_read_doubles(((Copy *)context)->in, slab, values, error);
}

static Status write_slab(void *context, const Slab *slab, const double *values, Error *error)
{
    return h5_array_write(((Copy *)context)->out, slab, values, error);
}

static Status rewrite(Copy *copy, const char *dataset, Error *error)
{
    TRY(h5_array_open(copy->job->in, dataset, &copy->in, error));
    TRY(h5_array_replace(copy->in, copy->file, copy->job->out, dataset, &copy->out, error));
    const char *name = h5_array_name(copy->in);
    const Shape *shape = h5_array_shape(copy->in);
    const FilterArray array = {name, dataset, *shape, NULL, read_slab, write_slab, copy};
    TRY(filter_array(copy->job, &array, error));
    return h5_array_flush(copy->out, error);
}

static Status filter_dataset(void *context, const char *dataset, Error *error)
{
    Copy *copy = context;
    const Status status = rewrite(copy, dataset, error);
    h5_array_close(copy->in);
    h5_array_close(copy->out);
    copy->in = copy->out = NULL;
    return status;
}

static bool is_time(const char *dataset)
{
    return label_is_time(strrchr(dataset, '/') + 1);
}

static bool is_flag(const char *dataset)
{
    return label_is_flag(strrchr(dataset, '/') + 1);
}

static Status count_dataset(void *context, const char *dataset, H5Content content, Error *error)
{
    (void)error;
    Copy *copy = context;
    copy->candidates += content != H5_COORDINATES && !is_time(dataset);
    copy->floats += content == H5_MEASUREMENTS && !is_time(dataset);
    copy->flags += content != H5_COORDINATES && !is_time(dataset) && is_flag(dataset);
    return STATUS_OK;
}

/* Beside arrays of floats, those of integers are likely to be flags or labels. */
static Status filter_if_measured(void *context, const char *dataset, H5Content content,
                                 Error *error)
{
    Copy *copy = context;
    const bool excluded = is_time(dataset) || (is_flag(dataset) && copy->flags < copy->candidates);
    if (!excluded && content == (copy->floats ? H5_MEASUREMENTS : H5_INTEGERS))
        return filter_dataset(copy, dataset, error);
    name_list_add(&copy->job->passed, dataset);
    return STATUS_OK;
}

Status filter_hdf5(FilterJob *job, FILE *out, const char *out_path, Error *error)
{
    Copy copy = {job};
    TRY(h5_array_each(job->in, count_dataset, &copy, error));
    if (!job->columns && copy.candidates == 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: found no arrays of numbers other than times; name some with --columns",
                    job->in);
    TRY(copy_bytes(job, out, error));
    AUTO_HID hid_t access = h5_access();
    char cause[H5_CAUSE];
    copy.file = H5Fopen(out_path, H5F_ACC_RDWR, access);
    Status status = copy.file < 0  ? FAIL(error, STATUS_FAILED, "%s: could not open (%s)", job->out,
                                          h5_cause(cause))
                    : job->columns ? filter_each_name(job->columns, filter_dataset, &copy, error)
                                   : h5_array_each(job->in, filter_if_measured, &copy, error);
    if (copy.file >= 0 && H5Fclose(copy.file) < 0 && status == STATUS_OK)
        status = FAIL(error, STATUS_FAILED, "%s: could not write (%s)", job->out, h5_cause(cause));
    return status;
}
