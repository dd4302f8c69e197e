/* Plots a run's spectra against the wavenumber. */
#include "src/tools/plot/subject.h"
#include "src/tools/plot/table.h"

static Status add_spectra(Plot *plot, hid_t file, Error *error)
{
    AUTO_FREE double *time = NULL, *k = NULL;
    int64_t times[2], shells[2], shape[2], chosen[MOST_TIMES];
    int order;
    TRY(table_read(file, "time", 1, times, &time, error));
    TRY(table_read(file, "k", 1, shells, &k, error));
    if (!table_shape(file, "energy", 2, shape) || shape[0] != times[0] || shape[1] != shells[0])
        return FAIL(error, STATUS_BAD_INPUT, "has no dataset 'energy' of the shape [time][k]");
    AUTO_FREE double *energy = allocate((size_t)shells[0], sizeof *energy, error);
    if (!energy)
        return STATUS_FAILED;
    const int count =
        plot_wants(plot, "energy", &order) ? plot_choose_times(plot, time, times[0], chosen) : 0;
    for (int i = 0; i < count; i++) {
        Curve *curve;
        TRY(plot_curve_at(plot, "energy", "k", order, i, count, &curve, error));
        TRY(table_read_rows(file, "energy", chosen[i], 1, energy, error));
        for (int64_t shell = 0; shell < shells[0]; shell++)
            TRY(curve_add(curve, k[shell], energy[shell], error));
    }
    return STATUS_OK;
}

Status plot_spectra(Plot *plot, Error *error)
{
    AUTO_HID hid_t file = H5I_INVALID_HID;
    TRY(h5_open(plot->run.file.text, &file, error));
    if (add_spectra(plot, file, error) != STATUS_OK)
        return error_context(error, "%s", plot->run.file.text);
    return STATUS_OK;
}
