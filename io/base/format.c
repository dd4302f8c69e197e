/* Recognises a data file's format from its first bytes or its name. */
#include "io/base/format.h"

#include "io/base/encoding.h"
#include "io/base/file.h"

#include <errno.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

Format format_by_name(const char *path)
{
    static const struct {
        const char *suffix;
        Format format;
    } known[] = {{".csv", FORMAT_CSV}, {".tsv", FORMAT_CSV},   {".npy", FORMAT_NPY},
                 {".h5", FORMAT_HDF5}, {".hdf5", FORMAT_HDF5}, {".mat", FORMAT_HDF5}};
    const char *dot = strrchr(path, '.');
    for (size_t i = 0; dot && i < sizeof known / sizeof *known; i++)
        if (strcasecmp(dot, known[i].suffix) == 0)
            return known[i].format;
    return FORMAT_UNKNOWN;
}

#define BY_GDAL "convert it with `gdal_translate -of netCDF -co FORMAT=NC4 IN OUT.nc`"

Status format_refuse_known(const char *path, Error *error)
{
    static const struct {
        const char *start; /* a scanf format for the first bytes, in small letters */
        const char *name, *remedy;
    } known[] = {{"cdf%*[\1\2\5]%n", "a NetCDF-3 file",
                  "convert it to NetCDF-4 with `nccopy -k nc4 IN OUT.nc`, or with "
                  "xarray.open_dataset(IN).to_netcdf(OUT)"},
                 {"matlab 5.0 mat%n", "a MATLAB file older than version 7.3", "save it with -v7.3"},
                 {"ncols %*d nrows %*d%n", "an ESRI ASCII grid", BY_GDAL},
                 {"nrows %*d ncols %*d%n", "an ESRI ASCII grid", BY_GDAL},
                 {"north: %*s south:%n", "a GRASS ASCII grid", BY_GDAL},
                 {"dsaa %*d %*d%n", "a Surfer ASCII grid", BY_GDAL}};
    char lead[128] = {0};
    AUTO_STREAM FILE *file = fopen(path, "rbe");
    if (!file)
        return STATUS_OK;
    for (size_t i = fread(lead, 1, sizeof lead - 1, file); i-- > 0;)
        lead[i] = (char)(lead[i] >= 'A' && lead[i] <= 'Z' ? lead[i] - 'A' + 'a' : lead[i]);
    const char *text = lead + strspn(lead, UTF8_BOM " \t\r\n");
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        int matched = 0;
        sscanf(text, known[i].start, &matched);
        if (matched)
            return FAIL(error, STATUS_BAD_INPUT, "%s: Curlew does not read %s; %s", path,
                        known[i].name, known[i].remedy);
    }
    return STATUS_OK;
}

Status format_find(const char *path, Format *format, Error *error)
{
    struct stat about;
    if (stat(path, &about) == 0 && !S_ISREG(about.st_mode))
        return FAIL(error, STATUS_BAD_INPUT, "%s: not a regular file", path);
    AUTO_STREAM FILE *file = fopen(path, "rbe");
    if (!file)
        return FAIL(error, STATUS_BAD_INPUT, "%s: %s", path, strerror(errno));
    char lead[8] = {0};
    const size_t length = fread(lead, 1, sizeof lead, file);
    if (length == 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s: the file is empty", path);
    if (memcmp(lead, "PK\3\4", 4) == 0)
        return FAIL(error, STATUS_BAD_INPUT,
                    "%s: expected HDF5, .npy or CSV, found a zip archive such as .npz or .xlsx; "
                    "save the array with numpy.save, or the sheet as CSV",
                    path);
    TRY(format_refuse_known(path, error));
    const Format named = format_by_name(path);
    *format = memcmp(lead, "\x93NUMPY", 6) == 0 ? FORMAT_NPY
              : memcmp(lead, "\x89HDF", 4) == 0 ? FORMAT_HDF5
              : named == FORMAT_UNKNOWN         ? FORMAT_CSV
                                                : named;
    return STATUS_OK;
}
