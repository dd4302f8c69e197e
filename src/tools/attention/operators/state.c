/* Creates, adds, saves and restores the states of linear attention. */
#include "src/tools/attention/operators/state.h"

#include "kernels/base/box.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

int curlew_wave_abi_version(void)
{
    return CURLEW_WAVE_ABI_VERSION;
}

static Status check_range(const char *name, int64_t value, int64_t most, Error *error)
{
    if (value < 1 || value > most)
        return FAIL(error, STATUS_BAD_INPUT, "%s must be from 1 to %" PRId64 ", found %" PRId64,
                    name, most, value);
    return STATUS_OK;
}

static Status resolve_options(CurlewWave *wave, Error *error)
{
    CurlewWaveOptions *options = &wave->options;
    options->value_dim = options->value_dim ? options->value_dim : options->dim;
    options->threads = options->threads ? options->threads : 1;
    TRY(check_range("the batch size", options->batch, INT32_MAX, error));
    TRY(check_range("the number of key heads", options->heads, CURLEW_WAVE_MAX_HEADS, error));
    TRY(check_range("the keys' dim", options->dim, CURLEW_WAVE_MAX_DIM, error));
    TRY(check_range("the values' dim", options->value_dim, CURLEW_WAVE_MAX_DIM, error));
    TRY(check_range("threads", options->threads, CURLEW_WAVE_MAX_THREADS, error));
    options->threads = (int)min64(options->threads, options->batch * options->heads);
    options->scale = options->scale != 0 ? options->scale : 1 / sqrt((double)options->dim);
    if (!isfinite(options->scale))
        return FAIL(error, STATUS_BAD_INPUT, "the scale must be finite, found %g", options->scale);
    if (options->features != CURLEW_FEATURES_TAYLOR && options->features != CURLEW_FEATURES_WAVE)
        return FAIL(error, STATUS_BAD_INPUT, "unknown features %d", (int)options->features);
    wave->kind = options->features == CURLEW_FEATURES_WAVE ? &features_wave : &features_taylor;
    if (wave->kind->even_dim && options->dim % 2)
        return FAIL(error, STATUS_BAD_INPUT, "%s features need an even dim, found %" PRId64,
                    wave->kind->name, options->dim);
    if (options->rope_base != 0)
        TRY(rope_prepare(&wave->rope, options->dim, options->rope_base, error));
    return STATUS_OK;
}

static Status make_workspace(const CurlewWave *wave, Workspace *space, Error *error)
{
    enum { LINE = 64 };
    _Static_assert((int)PANEL <= (int)CHUNK, "a panel of S must fit");
    const int dim = (int)wave->options.dim, code = wave->kind->code_rows(dim);
    *space = (Workspace){.x.rows = dim,
                         .queries.rows = code,
                         .keys.rows = code,
                         .values.rows = wave->width,
                         .sums.rows = wave->width,
                         .weights.rows = CHUNK,
                         .features.rows = PANEL,
                         .part.rows = wave->width};
    Matrix *const all[] = {&space->x,        &space->queries, &space->keys,
                           &space->values,   &space->sums,    &space->weights,
                           &space->features, &space->part,    NULL};
    size_t rows = 1; /* to align the others */
    for (Matrix *const *matrix = all; *matrix; matrix++)
        rows += (size_t)(*matrix)->rows;
    space->memory = allocate(rows * PITCH, sizeof(float), error);
    if (!space->memory)
        return STATUS_FAILED;
    float *next = space->memory + -(uintptr_t)space->memory % LINE / sizeof(float);
    for (Matrix *const *matrix = all; *matrix; matrix++) {
        **matrix = (Matrix){next, (*matrix)->rows, CHUNK, PITCH};
        next += (*matrix)->rows * PITCH;
    }
    return STATUS_OK;
}

static Status initialise(CurlewWave *wave, Error *error)
{
    TRY(resolve_options(wave, error));
    const CurlewWaveOptions *options = &wave->options;
    const int dim = (int)options->dim;
    wave->width = (int)options->value_dim + wave->kind->counts;
    wave->features = wave->kind->count(dim);
    const size_t each = (size_t)wave->width * (size_t)wave->features;
    const size_t states = (size_t)(options->batch * options->heads);
    if (!(wave->sums = allocate(states, each * sizeof(double), error)))
        return STATUS_FAILED;
    wave->count = states * each;
    if (wave->kind->tabulate) {
        float *table = allocate((size_t)wave->features * (size_t)dim, sizeof(float), error);
        if (!table)
            return STATUS_FAILED;
        wave->table = (Matrix){table, wave->features, dim, dim};
        wave->kind->tabulate(wave->table);
    }
    if (!(wave->workspace = allocate((size_t)options->threads, sizeof(Workspace), error)))
        return STATUS_FAILED;
    for (int thread = 0; thread < options->threads; thread++)
        TRY(make_workspace(wave, &wave->workspace[thread], error));
    return STATUS_OK;
}

int curlew_wave_create(const CurlewWaveOptions *options, CurlewWave **wave, CurlewWaveError *error)
{
    Error cause;
    *wave = allocate(1, sizeof **wave, &cause);
    if (!*wave)
        return return_status(STATUS_FAILED, &cause, error);
    (*wave)->options = *options;
    const Status status = initialise(*wave, &cause);
    if (status != STATUS_OK) {
        curlew_wave_destroy(*wave);
        *wave = NULL;
    }
    return return_status(status, &cause, error);
}

void curlew_wave_destroy(CurlewWave *wave)
{
    if (!wave)
        return;
    for (int thread = 0; wave->workspace && thread < wave->options.threads; thread++)
        free(wave->workspace[thread].memory);
    free(wave->workspace);
    free(wave->table.data);
    free(wave->sums);
    free(wave);
}

int64_t curlew_wave_position(const CurlewWave *wave)
{
    return wave->position;
}

double *curlew_wave_sums(CurlewWave *wave, size_t *count)
{
    *count = wave->count;
    return wave->sums;
}

/* A saved state is this, then the sums, in the machine's byte order. The checksum covers all that
 * follows it. Two states have the same meaning if they have the same `options_text`. */
typedef struct SavedHeader {
    char format[16];
    uint64_t checksum;
    int64_t position;
    char options_text[224];
} SavedHeader;

static SavedHeader header_of(const CurlewWave *wave)
{
    const CurlewWaveOptions *options = &wave->options;
    SavedHeader header = {.format = "curlew wave 1", .position = wave->position};
    snprintf(header.options_text, sizeof header.options_text,
             "%s, batch %" PRId64 ", heads %" PRId64 ", dim %" PRId64 ", value dim %" PRId64
             ", scale %.9g, RoPE base %.17g",
             wave->kind->name, options->batch, options->heads, options->dim, options->value_dim,
             (float)options->scale, options->rope_base);
    return header;
}

static uint64_t checksum_of(const void *bytes, size_t size)
{
    const size_t skipped = offsetof(SavedHeader, position);
    return XXH64((const char *)bytes + skipped, size - skipped, 0);
}

static Status check_alike(const SavedHeader *own, const SavedHeader *other, Error *error)
{
    if (memcmp(own->options_text, other->options_text, sizeof own->options_text) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "expected a state of (%s), found one of (%.*s)",
                    own->options_text, (int)sizeof other->options_text, other->options_text);
    return STATUS_OK;
}

int curlew_wave_add(CurlewWave *into, const CurlewWave *from, CurlewWaveError *error)
{
    Error cause;
    const SavedHeader ours = header_of(into), theirs = header_of(from);
    if (check_alike(&ours, &theirs, &cause) != STATUS_OK)
        return return_status(cause.status, &cause, error);
    for (size_t i = 0; i < into->count; i++)
        into->sums[i] += from->sums[i];
    into->position = max64(into->position, from->position);
    return STATUS_OK;
}

static size_t saved_size(const CurlewWave *wave)
{
    return sizeof(SavedHeader) + wave->count * sizeof(double);
}

size_t curlew_wave_save(const CurlewWave *wave, void *bytes, size_t size)
{
    const size_t needed = saved_size(wave);
    if (size < needed)
        return needed;
    SavedHeader header = header_of(wave);
    memcpy(bytes, &header, sizeof header);
    memcpy((char *)bytes + sizeof header, wave->sums, needed - sizeof header);
    header.checksum = checksum_of(bytes, needed);
    memcpy(bytes, &header, sizeof header);
    return needed;
}

static Status restore(CurlewWave *wave, const void *bytes, size_t size, Error *error)
{
    const SavedHeader own = header_of(wave);
    SavedHeader saved = {0};
    if (size >= sizeof saved)
        memcpy(&saved, bytes, sizeof saved);
    if (memcmp(saved.format, own.format, sizeof own.format) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "not a saved state of the format '%s'", own.format);
    TRY(check_alike(&own, &saved, error));
    if (size != saved_size(wave) || checksum_of(bytes, size) != saved.checksum)
        return FAIL(error, STATUS_BAD_INPUT, "the saved state is damaged or cut short");
    memcpy(wave->sums, (const char *)bytes + sizeof saved, size - sizeof saved);
    wave->position = saved.position;
    return STATUS_OK;
}

int curlew_wave_restore(CurlewWave *wave, const void *bytes, size_t size, CurlewWaveError *error)
{
    Error cause;
    return return_status(restore(wave, bytes, size, &cause), &cause, error);
}
