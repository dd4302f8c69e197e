/* Finds the runs and the files that a plot is of, has each read, and writes the titles. */
#include "src/tools/plot/plot.h"

#include "io/base/h5.h"
#include "kernels/base/box.h"
#include "src/output/names.h"
#include "src/tools/plot/styles.h"
#include "src/tools/plot/subject.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>
#include <sys/stat.h>

static const struct {
    const char *title, *file, *noun;
    const char *lack; /* why the file may be missing */
    SubjectReader *read;
} subjects[SUBJECTS] = {
    {"history", HISTORY_NAME, "column", "name the output folder of a run or of a sweep",
     plot_history},
    {"averages", AVERAGES_NAME, "average",
     "it needs output.averages, and a run that has passed their start", plot_profiles},
    {"fields", "snapshots", "field", "name the output folder of a run or of a sweep",
     plot_profiles},
    {"spectra", SPECTRA_NAME, "column", "it needs output.spectra", plot_spectra},
    {"receivers", TRACES_NAME, "recorded field",
     "it needs output.receivers, and is written when a run ends or stops", plot_receivers}};

/* By its content, so that a copy may have any name. */
static Status subject_of_file(const char *path, Subject *subject, Error *error)
{
    const char *ending = strrchr(path, '.');
    *subject = SUBJECT_HISTORY;
    if (ending && strcasecmp(ending, ".csv") == 0)
        return STATUS_OK;
    AUTO_HID hid_t file = H5I_INVALID_HID;
    TRY(h5_open(path, &file, error));
    AUTO_HID const hid_t energy = H5Dopen2(file, "energy", H5P_DEFAULT);
    if (H5Aexists(file, "start") > 0)
        *subject = SUBJECT_AVERAGES;
    else if (H5Aexists(file, "cells") > 0)
        *subject = SUBJECT_FIELDS;
    else
        *subject = energy >= 0 ? SUBJECT_SPECTRA : SUBJECT_RECEIVERS;
    return STATUS_OK;
}

/* Whether the folder has the subject's file. */
static bool enter(Plot *plot, Subject subject, const char *folder)
{
    const Path file = path_of("%s/%s", folder, subjects[subject].file);
    plot->run.folder = path_of("%s", folder);
    plot->run.file = subject == SUBJECT_FIELDS ? (Path){""} : file;
    return file_exists(file.text);
}

static Status refuse_lack(const Plot *plot, Subject subject, Error *error)
{
    return FAIL(error, STATUS_BAD_INPUT, "%s: %s %s; %s", plot->choices->source,
                plot->is_sweep ? "no case has" : "has no", subjects[subject].file,
                subjects[subject].lack);
}

/* ---- Sweeps ---- */

static void describe_sweep(Chart *chart, const Cases *cases, int shown, Subject subject, Range time)
{
    int count[CASE_STATES] = {0};
    for (int i = 0; i < cases->count; i++)
        count[cases->at[i].state]++;
    char *text = chart->subtitle;
    if (shown < cases->count)
        chart_text(text, "%d of ", shown);
    chart_text(text, "%s%d case%s", text, cases->count, cases->count == 1 ? "" : "s");
    if ((subject == SUBJECT_FIELDS || subject == SUBJECT_SPECTRA) && !chart->panel[0].image.at)
        chart_text(text, "%s, each at its latest time%s", text,
                   time.low < time.high && isfinite(time.high)
                       ? path_of(" up to %g", time.high).text
                       : "");
    for (CaseState state = 0; state < CASE_STATES; state++)
        if (state != CASE_COMPLETE && count[state])
            chart_text(text, "%s; %d %s", text, count[state], case_state_names[state]);
}

static Status read_sweep(Plot *plot, Subject subject, Error *error)
{
    AUTO(cases_free) Cases cases = {0};
    TRY(cases_read(plot->choices->source, &cases, error));
    cases_inspect(&cases);
    AUTO_FREE bool *shown = allocate((size_t)cases.count, sizeof *shown, error);
    AUTO_FREE Pen *pens = allocate((size_t)cases.count, sizeof *pens, error);
    if (!shown || !pens)
        return STATUS_FAILED;
    int count = 0;
    for (int i = 0; i < cases.count; i++) {
        /* What such a folder holds is not the result of this case's deck. */
        const bool foreign = cases.at[i].state == CASE_CHANGED || cases.at[i].state == CASE_PENDING;
        shown[i] = !foreign && enter(plot, subject, case_path(&cases, &cases.at[i], "").text);
        count += shown[i];
    }
    if (count == 0)
        return refuse_lack(plot, subject, error);
    TRY(styles_choose(&cases, shown, plot->chart, pens, error));
    plot->chart->columns = (int)max64(128, plot->chart->columns / (1 + count / 64));
    for (int i = 0; i < cases.count; i++) {
        const Case *item = &cases.at[i];
        plot->run = (Plotted){i, .pen = pens[i], .unstable = item->state == CASE_UNSTABLE};
        chart_text(plot->run.label, "%s", styles_label(item).text);
        if (shown[i] && enter(plot, subject, case_path(&cases, item, "").text))
            TRY(subjects[subject].read(plot, error));
    }
    describe_sweep(plot->chart, &cases, count, subject, plot->choices->time);
    return STATUS_OK;
}

/* ---- The whole ---- */

static Status check_choices(const PlotChoices *choices, Subject subject, bool is_file, Error *error)
{
    const bool is_series = subject == SUBJECT_FIELDS && !is_file;
    if (is_file && choices->subject != SUBJECTS && choices->subject != subject)
        return FAIL(error, STATUS_BAD_INPUT, "%s: holds %s, not %s", choices->source,
                    subjects[subject].title, subjects[choices->subject].title);
    if (choices->image && subject != SUBJECT_RECEIVERS && !is_series)
        return FAIL(error, STATUS_BAD_INPUT, "--image needs receivers, or a folder's --fields");
    if (isfinite(choices->time.low) && subjects[subject].read == plot_profiles && !is_series)
        return FAIL(error, STATUS_BAD_INPUT, "--time has nothing to choose among in one file's %s",
                    subjects[subject].title);
    if ((choices->log || subject == SUBJECT_SPECTRA) && choices->range.low <= 0 &&
        choices->range.low < choices->range.high)
        return FAIL(error, STATUS_BAD_INPUT, "a logarithmic axis needs a --range above 0");
    return STATUS_OK;
}

static Status finish(const Plot *plot, Subject subject, Error *error)
{
    const PlotChoices *choices = plot->choices;
    Chart *chart = plot->chart;
    TRY(plot_check_columns(plot, subjects[subject].noun, error));
    bool has_curves = false, has_values = false;
    for (const Panel *panel = chart->panel; panel < chart->panel + chart->panels; panel++) {
        has_curves |= panel->first != NULL;
        has_values |= panel->image.at != NULL;
        for (const Curve *curve = panel->first; curve; curve = curve->next)
            has_values |= curve->count > 0;
    }
    if (!has_values)
        return FAIL(error, STATUS_BAD_INPUT, "%s: has no %s to plot %s", choices->source,
                    subjects[subject].title, isfinite(choices->time.low) ? "within --time" : "yet");
    if (choices->log && !has_curves)
        return FAIL(error, STATUS_BAD_INPUT, "--log is for curves, but this plot is an image");
    chart->keys = has_curves ? chart->keys : 0;
    chart->size = choices->size ? choices->size : chart->panels == 1 ? 640 : 360;
    AUTO_FREE char *folder =
        realpath(plot->is_sweep ? choices->source : plot->run.folder.text, NULL);
    chart_text(chart->title, "%s: %s", folder ? basename(folder) : choices->source,
               subjects[subject].title);
    return STATUS_OK;
}

Status plot_gather(const PlotChoices *choices, Chart *chart, Error *error)
{
    struct stat about;
    if (stat(choices->source, &about) != 0)
        return FAIL(error, STATUS_BAD_INPUT, "%s: %s", choices->source, strerror(errno));
    const bool is_file = !S_ISDIR(about.st_mode);
    Subject subject = choices->subject == SUBJECTS ? SUBJECT_HISTORY : choices->subject;
    if (is_file)
        TRY(subject_of_file(choices->source, &subject, error));
    TRY(check_choices(choices, subject, is_file, error));

    chart->columns = (int)max64(1024, choices->size);
    chart->range = choices->range;
    chart->log_x = subject == SUBJECT_SPECTRA;
    chart->log_y = chart->log_x || choices->log;
    chart->decades = chart->log_x ? 12 : 0; /* further down there are only rounding errors */
    Plot plot = {choices,
                 chart,
                 !is_file && cases_exist(choices->source),
                 {.pen = {chart_distinct_colour(0)}}};
    if (is_file) {
        plot.run.folder = file_folder(choices->source);
        plot.run.file = path_of("%s", choices->source);
    } else if (!plot.is_sweep && !enter(&plot, subject, choices->source)) {
        return refuse_lack(&plot, subject, error);
    }
    TRY(plot.is_sweep ? read_sweep(&plot, subject, error) : subjects[subject].read(&plot, error));
    return finish(&plot, subject, error);
}
