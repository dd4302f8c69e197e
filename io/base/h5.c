/* Opens HDF5 files, and reads text attributes and error messages from the library. */
#include "io/base/h5.h"

#include "io/base/format.h"
#include "io/base/shape.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

hid_t h5_access(void)
{
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    const hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    H5Pset_fclose_degree(access, H5F_CLOSE_STRONG);
#if H5_VERSION_GE(1, 12, 1) || (H5_VERS_MINOR == 10 && H5_VERS_RELEASE >= 7)
    H5Pset_file_locking(access, 0, 1);
#endif
    return access;
}

static herr_t keep_first(unsigned position, const H5E_error2_t *entry, void *text)
{
    if (position == 0 && entry->desc)
        snprintf(text, H5_CAUSE, "%.*s", (int)strcspn(entry->desc, "\n"), entry->desc);
    return 0;
}

const char *h5_cause(char text[H5_CAUSE])
{
    snprintf(text, H5_CAUSE, "no cause given");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_first, text);
    return text;
}

Status h5_open(const char *path, hid_t *file, Error *error)
{
    *file = H5I_INVALID_HID;
    struct stat about;
    if (stat(path, &about) != 0 || access(path, R_OK) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s: %s", path, strerror(errno));
    if (!S_ISREG(about.st_mode))
        return FAIL(error, STATUS_BAD_INPUT, "%s: not a regular file", path);
    AUTO_HID hid_t list = h5_access();
    *file = H5Fopen(path, H5F_ACC_RDONLY, list);
    if (*file >= 0)
        return STATUS_OK;
    TRY(format_refuse_known(path, error));
    char cause[H5_CAUSE];
    return FAIL(error, STATUS_BAD_INPUT, "%s: not a whole HDF5 file (%s)", path, h5_cause(cause));
}

void h5_close(hid_t id)
{
    if (id >= 0)
        H5Idec_ref(id);
}

void h5_close_variable(const hid_t *id)
{
    h5_close(*id);
}

const char *h5_text(hid_t object, const char *name, int index, char text[H5_TEXT])
{
    *text = '\0';
    if (H5Aexists(object, name) <= 0)
        return text;
    AUTO_HID hid_t attribute = H5Aopen(object, name, H5P_DEFAULT), stored = H5Aget_type(attribute);
    AUTO_HID hid_t space = H5Aget_space(attribute), type = H5Tcopy(stored);
    const hssize_t count = H5Sget_simple_extent_npoints(space);
    const bool present = H5Tget_class(type) == H5T_STRING && index < count && count <= MOST_AXES;
    char *pointers[MOST_AXES], fixed[MOST_AXES][H5_TEXT];
    if (present && H5Tis_variable_str(type) > 0) {
        if (H5Aread(attribute, type, (void *)pointers) >= 0) {
            snprintf(text, H5_TEXT, "%s", pointers[index] ? pointers[index] : "");
            H5Dvlen_reclaim(type, space, H5P_DEFAULT, (void *)pointers);
        }
    } else if (present && H5Tset_size(type, H5_TEXT) >= 0 &&
               H5Tset_strpad(type, H5T_STR_NULLTERM) >= 0 && H5Aread(attribute, type, fixed) >= 0) {
        snprintf(text, H5_TEXT, "%.*s", H5_TEXT - 1, fixed[index]);
    }
    return text;
}
