/* curlew plot: reads the flags, has the chart gathered, and saves it. */
#include "src/tools/plot/plot.h"

#include "io/plot/picture.h"
#include "src/cli/arguments.h"
#include "src/cli/commands/command.h"
#include "src/cli/picture_flags.h"

static Status run(int argc, char **argv, Error *error)
{
    PlotChoices choices = {.subject = SUBJECTS, .time = {-INFINITY, INFINITY}};
    const char *output = "plot.png", *time = NULL, *range = NULL;
    bool asked[SUBJECTS] = {false};
    const Syntax syntax = {
        .flags = {{"-o", .text = &output},
                  {"--columns", .text = &choices.columns},
                  {"--averages", .given = &asked[SUBJECT_AVERAGES]},
                  {"--fields", .given = &asked[SUBJECT_FIELDS]},
                  {"--spectra", .given = &asked[SUBJECT_SPECTRA]},
                  {"--receivers", .given = &asked[SUBJECT_RECEIVERS], .text = &choices.receivers},
                  {"--image", .given = &choices.image},
                  {"--log", .given = &choices.log},
                  {"--time", .text = &time},
                  {"--range", .text = &range},
                  {"--size", .count = &choices.size}},
        .operands = {"SOURCE"}};
    Arguments arguments;
    TRY(arguments_parse(argc, argv, &syntax, &arguments, error));
    choices.source = arguments.operand[0];
    for (Subject subject = 0; subject < SUBJECTS; subject++) {
        if (asked[subject] && choices.subject != SUBJECTS)
            return FAIL(error, STATUS_BAD_INPUT,
                        "give only one of --averages, --fields, --spectra and --receivers");
        choices.subject = asked[subject] ? subject : choices.subject;
    }
    TRY(take_range("--time", time, &choices.time, error));
    TRY(take_range("--range", range, &choices.range, error));
    if (choices.size)
        TRY(check_size(choices.size, error));
    if (format_of(output) > FORMAT_PDF)
        return FAIL(error, STATUS_BAD_INPUT,
                    "-o needs a name that ends in .png, .svg or .pdf, not '%s'", output);
    AUTO(chart_free) Chart chart = {0};
    TRY(plot_gather(&choices, &chart, error));
    TRY(picture_save((Picture){.chart = &chart}, output, error));
    puts(output);
    return STATUS_OK;
}

const Command command_plot = {
    "plot", "SOURCE [-o FILE] [--columns A,B] [OPTIONS]",
    "plot a history, profiles, spectra or receivers' traces",
    "SOURCE is the output folder of a run or of a sweep, and may still be growing. A sweep's "
    "cases\n"
    "are overlaid. By default each column of the history gets a panel, with faults and recoveries\n"
    "marked on its time axis. SOURCE may also be one file, such as spectra.h5.\n\n"
    "  -o FILE            where to write: .png, .svg or .pdf (default: plot.png)\n"
    "  --columns A,B      the columns, averages or fields to show (default: all)\n"
    "  --averages         the profiles in averages.h5, which must have one axis\n"
    "  --fields           the fields of a 1-D run, at a few times\n"
    "  --spectra          the spectra, at a few times, on logarithmic axes\n"
    "  --receivers [SET]  the traces of up to 6 receivers, or an image of more\n"
    "  --image            show fields or traces as an image of position and time\n"
    "  --log              make the vertical axes logarithmic\n"
    "  --time FROM,TO     show only these times\n"
    "  --range LOW,HIGH   the ends of the vertical axes, or of an image's scale\n"
    "  --size PIXELS      a panel's width, from 200 to 4096 (default: 640 for one, else 360)\n\n"
    "Examples:\n"
    "  curlew plot out/flow_turbulence --columns energy,enstrophy --log -o decay.pdf\n"
    "  curlew plot out/burgers_sweep --fields -o shocks.svg\n"
    "  curlew plot out/acoustic_layers/receivers.h5 -o gather.png\n",
    run};
