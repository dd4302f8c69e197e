/* Reads a dataset's packing and missing-value attributes, and applies them to its numbers. */
#include "io/base/h5_encoding.h"

#include "io/base/number.h"
#include "io/base/widen.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

/* The numbers in an attribute. Some programs write a single one as text. */
typedef struct Numbers {
    int count; /* 0 if it is absent; -1 if it holds something else, or too many */
    bool floats;
    double value[H5_MOST_MISSING];
} Numbers;

static Numbers numbers_in(hid_t dataset, const char *name)
{
    Numbers numbers = {0};
    char text[H5_TEXT], mark;
    if (H5Aexists(dataset, name) <= 0)
        return numbers;
    AUTO_HID hid_t attribute = H5Aopen(dataset, name, H5P_DEFAULT);
    AUTO_HID hid_t type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    numbers.floats = H5Tget_class(type) == H5T_FLOAT;
    if (*h5_text(dataset, name, 0, text))
        numbers.count = number_parse(text, numbers.value, &mark) ? 1 : -1;
    else if (count <= H5_MOST_MISSING && H5Aread(attribute, H5T_NATIVE_DOUBLE, numbers.value) >= 0)
        numbers.count = (int)count;
    else
        numbers.count = -1;
    return numbers;
}

static Status find_factor(hid_t dataset, const char *name, double *factor, Error *error)
{
    const Numbers given = numbers_in(dataset, name);
    if (given.count != 0 && (given.count != 1 || !isfinite(given.value[0])))
        return FAIL(error, STATUS_BAD_INPUT, "expected one finite number in the attribute %s",
                    name);
    *factor = given.count ? given.value[0] : *factor;
    return STATUS_OK;
}

/* Without a _FillValue, NetCDF leaves a default in what was never written. Bytes have none. */
static Numbers default_fill(hid_t dataset)
{
    static const double defaults[] = {0x1.ep122,    -32767,  65535, -2147483647,
                                      4294967295.0, -0x1p63, 0x1p64};
    Numbers fill = {0};
    AUTO_HID hid_t creation = H5Dget_create_plist(dataset);
    if (H5Aexists(dataset, "DIMENSION_LIST") > 0 &&
        H5Pget_fill_value(creation, H5T_NATIVE_DOUBLE, fill.value) >= 0)
        for (size_t i = 0; i < sizeof defaults / sizeof *defaults; i++)
            fill.count += fill.value[0] == defaults[i];
    return fill;
}

typedef struct Storage {
    bool integers;
    size_t size;
} Storage;

/* An attribute may be wider than the data: -999.9 as a double is not the float in the array. */
static double as_stored(const H5Encoding *encoding, Storage storage, double number)
{
    if (storage.integers)
        return number < 0 ? number + encoding->wrap : number;
    return storage.size == sizeof(float) ? (float)number : number;
}

static void add_missing(H5Encoding *encoding, Storage storage, Numbers given)
{
    for (int i = 0; i < given.count && encoding->missing_count <= H5_MOST_MISSING; i++)
        if (!isnan(given.value[i]))
            encoding->missing[encoding->missing_count++] =
                as_stored(encoding, storage, given.value[i]);
}

/* Limits that are floats, on packed integers, are limits on the unpacked values. */
static void add_limit(H5Encoding *encoding, Storage storage, Numbers given, int index, bool upper)
{
    if (given.count <= index)
        return;
    double limit = as_stored(encoding, storage, given.value[index]);
    if (storage.integers && given.floats && (encoding->scale != 1 || encoding->offset != 0)) {
        limit = round((given.value[index] - encoding->offset) / encoding->scale);
        upper ^= encoding->scale < 0;
    }
    *(upper ? &encoding->high : &encoding->low) = limit;
}

Status h5_encoding_find(hid_t dataset, H5Encoding *encoding, Error *error)
{
    *encoding = (H5Encoding){.scale = 1, .low = -INFINITY, .high = INFINITY};
    AUTO_HID hid_t type = H5Dget_type(dataset);
    const Storage storage = {H5Tget_class(type) != H5T_FLOAT, H5Tget_size(type)};
    TRY(find_factor(dataset, "scale_factor", &encoding->scale, error));
    TRY(find_factor(dataset, "add_offset", &encoding->offset, error));
    char text[H5_TEXT];
    if (storage.integers && strcasecmp(h5_text(dataset, "_Unsigned", 0, text), "true") == 0)
        encoding->wrap = ldexp(1, 8 * (int)storage.size);

    const Numbers fill = numbers_in(dataset, "_FillValue");
    add_missing(encoding, storage, fill.count || encoding->wrap ? fill : default_fill(dataset));
    add_missing(encoding, storage, numbers_in(dataset, "missing_value"));
    add_limit(encoding, storage, numbers_in(dataset, "valid_min"), 0, false);
    add_limit(encoding, storage, numbers_in(dataset, "valid_max"), 0, true);
    const Numbers range = numbers_in(dataset, "valid_range");
    for (int end = 0; range.count == 2 && end < 2; end++)
        add_limit(encoding, storage, range, end, end);
    encoding->needed = encoding->scale != 1 || encoding->offset != 0 || encoding->wrap ||
                       encoding->missing_count || encoding->low > -INFINITY ||
                       encoding->high < INFINITY;
    return STATUS_OK;
}

static double decode(const H5Encoding *encoding, double stored)
{
    if (stored < 0)
        stored += encoding->wrap;
    bool missing = stored < encoding->low || stored > encoding->high;
    for (int i = 0; i < encoding->missing_count; i++)
        missing |= stored == encoding->missing[i];
    const double scaled = stored * encoding->scale;
    return missing ? NAN : encoding->offset ? scaled + encoding->offset : scaled; /* keeps -0 */
}

herr_t h5_read_decoded(hid_t dataset, const H5Encoding *encoding, hid_t in_memory, hid_t in_file,
                       double *values)
{
    AUTO_HID hid_t type = H5Dget_type(dataset);
    const bool floats = H5Tequal(type, H5T_NATIVE_FLOAT) > 0; /* HDF5 widens them slowly */
    const int64_t count = H5Sget_simple_extent_npoints(in_memory);
    if (H5Dread(dataset, floats ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE, in_memory, in_file,
                H5P_DEFAULT, values) < 0)
        return -1;
    if (floats)
        widen_floats(values, count, values);
    for (int64_t i = 0; encoding->needed && i < count; i++)
        values[i] = decode(encoding, values[i]);
    return 0;
}

hid_t h5_member_type(const char *member, hid_t type)
{
    const hid_t compound = H5Tcreate(H5T_COMPOUND, H5Tget_size(type));
    H5Tinsert(compound, member, 0, type);
    return compound;
}

herr_t h5_read_member(hid_t dataset, const char *member, hid_t in_memory, hid_t in_file,
                      double *values)
{
    AUTO_HID hid_t compound = H5Dget_type(dataset);
    const int index = H5Tget_member_index(compound, member);
    if (index < 0)
        return -1;
    AUTO_HID hid_t stored = H5Tget_member_type(compound, (unsigned)index);
    const bool floats = H5Tequal(stored, H5T_NATIVE_FLOAT) > 0;
    AUTO_HID hid_t type = h5_member_type(member, floats ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE);
    const herr_t outcome = H5Dread(dataset, type, in_memory, in_file, H5P_DEFAULT, values);
    if (outcome >= 0 && floats)
        widen_floats(values, H5Sget_simple_extent_npoints(in_memory), values);
    return outcome;
}

void h5_encoding_remove(hid_t dataset)
{
    static const char *const names[] = {"scale_factor",  "add_offset",  "_Unsigned", "_FillValue",
                                        "missing_value", "valid_range", "valid_min", "valid_max"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (H5Aexists(dataset, names[i]) > 0)
            H5Adelete(dataset, names[i]);
}
