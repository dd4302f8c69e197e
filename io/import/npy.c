/* Reads and writes NumPy's .npy files.
 *
 * The format is "\x93NUMPY", two bytes of version, the length of the header (2 bytes in version 1,
 * else 4, little-endian), the header, and the elements. The header is a Python dictionary:
 *
 *     {'descr': '<f8', 'fortran_order': False, 'shape': (3, 4), }                               */
#include "io/import/npy.h"

#include "io/base/file.h"
#include "kernels/base/bits.h"
#include "kernels/base/box.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    LONGEST_HEADER = 1 << 16,
    BLOCK = 1 << 16,
    BIG_HOST = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__,
    WIDEST_GAP = 2048 /* elements further apart are cheaper to read one by one */
};

static Status read_at(int file, void *bytes, int64_t count, int64_t offset, Error *error)
{
    for (int64_t done = 0; done < count;) {
        const ssize_t got =
            pread(file, (char *)bytes + done, (size_t)(count - done), offset + done);
        if (got == 0)
            return FAIL(error, STATUS_BAD_INPUT, "truncated: it ends before byte %" PRId64,
                        offset + count);
        if (got < 0 && errno != EINTR)
            return FAIL(error, STATUS_BAD_INPUT, "cannot read it: %s", strerror(errno));
        done += max64(got, 0);
    }
    return STATUS_OK;
}

static uint64_t unsigned_at(const unsigned char *bytes, int size, bool big_endian)
{
    uint64_t bits = 0;
    if (size == sizeof bits && big_endian == BIG_HOST) {
        memcpy(&bits, bytes, sizeof bits);
        return bits;
    }
    for (int i = 0; i < size; i++)
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): they have been read */
        bits = bits << 8 | bytes[big_endian ? i : size - 1 - i];
    return bits;
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

/* Where the value of `key` starts, or "" if there is none. */
static const char *value_of(const char *header, const char *key)
{
    const char *text = strstr(header, key);
    if (!text || (text[strlen(key)] != '\'' && text[strlen(key)] != '"'))
        return "";
    text = skip_spaces(text + strlen(key) + 1);
    return *text == ':' ? skip_spaces(text + 1) : "";
}

static Status damaged(const char *key, Error *error)
{
    return FAIL(error, STATUS_BAD_INPUT, "its header is damaged: no valid '%s'", key);
}

static const char *refusal(char kind)
{
    if (kind == 'O')
        return "Python objects; save array.astype(float)";
    if (kind == 'c')
        return "complex numbers; save array.real or abs(array)";
    if (kind == 'S' || kind == 'U')
        return "strings; save array.astype(float)";
    return "elements of another type; save array.astype(float)";
}

static Status parse_type(const char *text, Npy *npy, Error *error)
{
    if (*text == '[')
        return FAIL(error, STATUS_BAD_INPUT,
                    "expected an array of numbers, found a structured array; save one of its "
                    "members, array['name']");
    const size_t length = *text == '\'' || *text == '"' ? strcspn(++text, "'\"") : 0;
    if (length < 2 || !strchr("<>|=", *text))
        return damaged("descr", error);
    npy->big_endian = *text == '>' || (*text == '=' && BIG_HOST);
    npy->kind = text[1];
    npy->size = length == 3 && strchr("1248", text[2]) ? text[2] - '0' : 0;
    if (npy->size && strchr(npy->size == 1 ? "iub" : "iuf", npy->kind))
        return STATUS_OK;
    return FAIL(error, STATUS_BAD_INPUT,
                "expected floats, integers or booleans of up to 8 bytes, found '%.*s': %s",
                (int)min64((int64_t)length, 16), text, refusal(npy->kind));
}

static Status parse_shape(const char *text, Shape *shape, Error *error)
{
    if (*text != '(')
        return damaged("shape", error);
    for (text = skip_spaces(text + 1); *text != ')';) {
        if (*text < '0' || *text > '9')
            return damaged("shape", error);
        if (shape->axes == MOST_AXES)
            return FAIL(error, STATUS_BAD_INPUT, "the array has more than %d axes", MOST_AXES);
        char *end;
        shape->length[shape->axes++] = strtoll(text, &end, 10);
        text = skip_spaces(end + (*end == 'L')); /* as Python 2 wrote integers */
        if (*text == ',')
            text = skip_spaces(text + 1);
        else if (*text != ')')
            return damaged("shape", error);
    }
    return STATUS_OK;
}

static Status parse_header(const char *header, Npy *npy, Error *error)
{
    TRY(parse_type(value_of(header, "descr"), npy, error));
    const char *order = value_of(header, "fortran_order");
    npy->fortran_order = strncmp(order, "True", 4) == 0;
    if (!npy->fortran_order && strncmp(order, "False", 5) != 0)
        return damaged("fortran_order", error);
    return parse_shape(value_of(header, "shape"), &npy->shape, error);
}

static Status check_length(const Npy *npy, int64_t found, Error *error)
{
    int64_t bytes = npy->size;
    for (int axis = 0; axis < npy->shape.axes; axis++) {
        if (npy->shape.length[axis] == 0)
            return FAIL(error, STATUS_BAD_INPUT, "the array is empty");
        if (__builtin_mul_overflow(bytes, npy->shape.length[axis], &bytes))
            return damaged("shape", error);
    }
    if (found - npy->data_at < bytes)
        return FAIL(error, STATUS_BAD_INPUT,
                    "truncated: expected %" PRId64 " bytes of data, found %" PRId64, bytes,
                    found - npy->data_at);
    return STATUS_OK;
}

static Status read_header(Npy *npy, Error *error)
{
    struct stat about;
    if (fstat(npy->file, &about) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "cannot read it: %s", strerror(errno));
    unsigned char lead[12];
    TRY(read_at(npy->file, lead, sizeof lead, 0, error));
    if (memcmp(lead, "\x93NUMPY", 6) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "not a .npy file; write one with numpy.save");
    if (lead[6] < 1 || lead[6] > 3)
        return FAIL(error, STATUS_BAD_INPUT, "expected .npy version 1, 2 or 3, found %d", lead[6]);
    const int width = lead[6] == 1 ? 2 : 4;
    const int64_t length = (int64_t)unsigned_at(lead + 8, width, false);
    if (length > LONGEST_HEADER)
        return FAIL(error, STATUS_BAD_INPUT, "its header is longer than %d bytes", LONGEST_HEADER);
    char header[LONGEST_HEADER + 1];
    TRY(read_at(npy->file, header, length, 8 + width, error));
    header[length] = '\0';
    npy->data_at = 8 + width + length;
    TRY(parse_header(header, npy, error));
    return check_length(npy, about.st_size, error);
}

Status npy_open(const char *path, Npy *npy, Error *error)
{
    *npy = (Npy){.file = open(path, O_RDONLY | O_CLOEXEC)};
    if (npy->file < 0)
        return FAIL(error, STATUS_BAD_INPUT, "cannot open it: %s", strerror(errno));
    const Status status = read_header(npy, error);
    if (status)
        npy_close(npy);
    return status;
}

void npy_close(Npy *npy)
{
    if (npy->file >= 0)
        close(npy->file);
    npy->file = -1;
}

static float from_half(uint64_t bits)
{
    const int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    float value = fraction ? NAN : INFINITY;
    if (exponent < 31)
        value = exponent ? ldexpf((float)(1024 + fraction), exponent - 25)
                         : ldexpf((float)fraction, -24);
    return bits >> 15 ? -value : value;
}

static double element_at(const Npy *npy, const unsigned char *bytes)
{
    const uint64_t bits = unsigned_at(bytes, npy->size, npy->big_endian);
    const int spare = 64 - 8 * npy->size;
    if (npy->kind == 'i')
        return (double)((int64_t)(bits << spare) >> spare);
    if (npy->kind != 'f')
        return (double)(npy->kind == 'b' ? bits != 0 : bits);
    if (npy->size == 2)
        return from_half(bits);
    double wide;
    memcpy(&wide, &bits, sizeof wide);
    return npy->size == 4 ? float_of((uint32_t)bits) : wide;
}

/* One axis of a slab: its step in the file, in bytes, and in the result, in elements. */
typedef struct Loop {
    int64_t count, file_step, value_step;
} Loop;

static Status read_line(const Npy *npy, Loop loop, int64_t offset, double *values, int64_t index,
                        Error *error)
{
    unsigned char block[BLOCK];
    const int64_t most = loop.file_step > WIDEST_GAP ? 1 : BLOCK / loop.file_step;
    for (int64_t done = 0; done < loop.count; done += most) {
        const int64_t count = min64(most, loop.count - done);
        TRY(read_at(npy->file, block, (count - 1) * loop.file_step + npy->size,
                    offset + done * loop.file_step, error));
        for (int64_t i = 0; i < count; i++, index += loop.value_step)
            values[index] = element_at(npy, block + i * loop.file_step);
    }
    return STATUS_OK;
}

/* The loops that cover a slab. Each run of the first, innermost loop is a line. */
typedef struct LoopNest {
    Loop loops[MOST_AXES];
    int count;
    int64_t first; /* the slab's first byte */
    int64_t lines;
} LoopNest;

/* Lists the axes along which the slab extends, the fastest in the file first, and joins those
 * that continue each other. */
static LoopNest plan_loops(const Npy *npy, const Slab *slab)
{
    const int axes = npy->shape.axes;
    LoopNest nest = {{{1, npy->size, 1}}, 1, npy->data_at, 1};
    int64_t file_step = npy->size;
    for (int i = 0; i < axes; i++) {
        const int axis = npy->fortran_order ? i : axes - 1 - i;
        Loop loop = {slab->count[axis], file_step, 1}, *last = &nest.loops[nest.count - 1];
        for (int later = axis + 1; later < axes; later++)
            loop.value_step *= slab->count[later];
        if (last->count == 1)
            *last = loop;
        else if (loop.file_step == last->count * last->file_step &&
                 loop.value_step == last->count * last->value_step)
            last->count *= loop.count;
        else
            nest.loops[nest.count++] = loop;
        nest.first += slab->start[axis] * file_step;
        file_step *= npy->shape.length[axis];
    }
    for (int i = 1; i < nest.count; i++)
        nest.lines *= nest.loops[i].count;
    return nest;
}

/* Returns where a line starts in the file, and sets where it starts among the values. */
static int64_t find_line(const LoopNest *nest, int64_t line, int64_t *index)
{
    int64_t offset = nest->first;
    *index = 0;
    for (int i = 1; i < nest->count; line /= nest->loops[i++].count) {
        offset += line % nest->loops[i].count * nest->loops[i].file_step;
        *index += line % nest->loops[i].count * nest->loops[i].value_step;
    }
    return offset;
}

Status npy_read(const Npy *npy, const Slab *slab, double *values, Error *error)
{
    const LoopNest nest = plan_loops(npy, slab);
    for (int64_t line = 0, index = 0; line < nest.lines; line++) {
        const int64_t offset = find_line(&nest, line, &index);
        TRY(read_line(npy, nest.loops[0], offset, values, index, error));
    }
    return STATUS_OK;
}

Status npy_create(int file, const char *path, const Shape *shape, int size, Npy *npy, Error *error)
{
    enum { LEAD = 10, ALIGNMENT = 64 };
    char header[8 * ALIGNMENT] = "\x93NUMPY\1";
    int end = LEAD + sprintf(header + LEAD, "{'descr': '%cf%d', 'fortran_order': False, 'shape': (",
                             BIG_HOST ? '>' : '<', size);
    for (int axis = 0; axis < shape->axes; axis++)
        end += sprintf(header + end, "%" PRId64 ", ", shape->length[axis]);
    end += sprintf(header + end, "), }");
    end += sprintf(header + end, "%*s", ALIGNMENT - end % ALIGNMENT, "\n");
    header[8] = (char)((end - LEAD) & 0xFF);
    header[9] = (char)((end - LEAD) >> 8);
    *npy = (Npy){file, *shape, 'f', size, BIG_HOST, false, end};
    return file_write_at(file, path, header, end, 0, error);
}

static Status write_line(const Npy *npy, const char *path, Loop loop, int64_t offset,
                         const double *values, Error *error)
{
    float narrow[BLOCK / sizeof(float)];
    const int64_t most = loop.file_step == npy->size ? BLOCK / sizeof(float) : 1;
    for (int64_t done = 0; done < loop.count; done += most) {
        const int64_t count = min64(most, loop.count - done);
        for (int64_t i = 0; npy->size == sizeof(float) && i < count; i++)
            narrow[i] = (float)values[done + i];
        const void *bytes = npy->size == sizeof(float) ? (const void *)narrow : values + done;
        TRY(file_write_at(npy->file, path, bytes, count * npy->size, offset + done * loop.file_step,
                          error));
    }
    return STATUS_OK;
}

Status npy_write(const Npy *npy, const char *path, const Slab *slab, const double *values,
                 Error *error)
{
    const LoopNest nest = plan_loops(npy, slab);
    for (int64_t line = 0, index = 0; line < nest.lines; line++) {
        const int64_t offset = find_line(&nest, line, &index);
        TRY(write_line(npy, path, nest.loops[0], offset, values + index, error));
    }
    return STATUS_OK;
}
