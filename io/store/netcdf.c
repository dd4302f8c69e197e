/* Writes the attributes of HDF5's dimension scales. H5DSattach_scale would write one of them anew
 * for each array, and with the padding of a struct, so that equal files could differ in their
 * bytes.
 */
#include "io/store/netcdf.h"

#include <stdlib.h>
#include <string.h>

#define RESERVED ".reserved"
enum { HEAP_BYTES = 4096, VARIABLE_BYTES = 128 };

typedef struct __attribute__((packed)) Use {
    hobj_ref_t dataset;
    int dimension;
} Use;

void netcdf_reserve(Header *header, int variables)
{
    header_dataset(header, RESERVED, H5T_NATIVE_UINT8, HEAP_BYTES + variables * VARIABLE_BYTES,
                   NULL);
}

static hobj_ref_t reference_to(Header *header, const Variable *variable)
{
    hobj_ref_t reference = 0;
    header_check(header, H5Rcreate(&reference, header->file, variable->path, H5R_OBJECT, -1));
    return reference;
}

/* HDF5 knows a scale only by strings that end in a zero. */
static void add_c_string(Header *header, const char *owner, const char *name, const char *text)
{
    AUTO_HID hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, strlen(text) + 1);
    header_attribute(header, owner, name, type, 0, text);
}

static void make_scale(Header *header, const Variable *variables, int count, int scale)
{
    const char *path = variables[scale].path;
    add_c_string(header, path, "CLASS", "DIMENSION_SCALE");
    add_c_string(header, path, "NAME", basename(path));
    Use use[STATE_FIELDS];
    int uses = 0;
    for (int i = 0; i < count; i++)
        for (int n = 0; n < variables[i].rank; n++)
            if (i != scale && variables[i].dimension[n] == scale && uses < STATE_FIELDS)
                use[uses++] = (Use){reference_to(header, &variables[i]), n};
    AUTO_HID hid_t type = H5Tcreate(H5T_COMPOUND, sizeof *use);
    H5Tinsert(type, "dataset", offsetof(Use, dataset), H5T_STD_REF_OBJ);
    H5Tinsert(type, "dimension", offsetof(Use, dimension), H5T_NATIVE_INT);
    if (uses > 0)
        header_attribute(header, path, "REFERENCE_LIST", type, uses, use);
}

static void attach_scales(Header *header, const Variable *variables, const Variable *variable)
{
    hobj_ref_t scale[3];
    hvl_t list[3];
    for (int n = 0; n < variable->rank; n++) {
        scale[n] = reference_to(header, &variables[variable->dimension[n]]);
        list[n] = (hvl_t){1, &scale[n]};
    }
    AUTO_HID hid_t type = H5Tvlen_create(H5T_STD_REF_OBJ);
    header_attribute(header, variable->path, "DIMENSION_LIST", type, variable->rank, list);
}

void netcdf_name_dimensions(Header *header, const Variable *variables, int count)
{
    if (H5Lexists(header->file, RESERVED, H5P_DEFAULT) > 0)
        header_check(header, H5Ldelete(header->file, RESERVED, H5P_DEFAULT));
    for (int i = 0; i < count; i++)
        if (variables[i].rank > 0 && variables[i].dimension[0] == i)
            make_scale(header, variables, count, i);
        else if (variables[i].rank > 0)
            attach_scales(header, variables, &variables[i]);
}
