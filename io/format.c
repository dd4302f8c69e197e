#include "io/format.h"

#include <errno.h>
#include <regex.h>
#include <stdbool.h>
#include <stdio.h>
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

#define TO_NETCDF4 "gdal_translate -of netCDF -co FORMAT=NC4 IN OUT.nc"

Status format_refuse_known(const char *path, Error *error)
{
    static const struct {
        const char *start; /* a regular expression for the first bytes */
        const char *name, *remedy;
    } known[] = {
        {"^CDF[\1\2\5]", "a NetCDF-3 file",
         "convert it to NetCDF-4 with `nccopy -k nc4 IN OUT.nc`, or with "
         "xarray.open_dataset(IN).to_netcdf(OUT)"},
        {"^MATLAB 5\\.0 MAT", "a MATLAB file older than version 7.3", "save it with -v7.3"},
        {"^\\W*ncols\\s+[0-9]+\\s+nrows\\s", "an ESRI ASCII grid",
         "convert it with `" TO_NETCDF4 "`"},
        {"^north:\\s*\\S+\\s+south:", "a GRASS ASCII grid", "convert it with `" TO_NETCDF4 "`"},
        {"^DSAA\\s+[0-9]+\\s+[0-9]", "a Surfer ASCII grid", "convert it with `" TO_NETCDF4 "`"}};
    char lead[128] = {0};
    FILE *file = fopen(path, "rbe");
    if (file) {
        lead[fread(lead, 1, sizeof lead - 1, file)] = '\0';
        fclose(file);
    }
    for (size_t i = 0; i < sizeof known / sizeof *known; i++) {
        regex_t start;
        if (regcomp(&start, known[i].start, REG_EXTENDED | REG_ICASE | REG_NOSUB) != 0)
            continue;
        const bool found = regexec(&start, lead, 0, NULL, 0) == 0;
        regfree(&start);
        if (found)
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
    FILE *file = fopen(path, "rbe");
    if (!file)
        return FAIL(error, STATUS_BAD_INPUT, "%s: %s", path, strerror(errno));
    char lead[8] = {0};
    const size_t length = fread(lead, 1, sizeof lead, file);
    fclose(file);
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
