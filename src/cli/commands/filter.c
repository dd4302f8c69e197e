/* curlew filter: cleans a file of measured data, and reports what each stage did. */
#include "io/base/file.h"
#include "src/cli/arguments.h"
#include "src/cli/commands/command.h"
#include "src/output/folder.h"
#include "src/tools/filter/file.h"
#include "src/tools/filter/text.h"

#include <inttypes.h>

enum { LISTED = 32 }; /* columns or arrays that get a line of their own */

typedef struct Report {
    FILE *stream;
    const FilterChain *chain;
    int64_t columns, warnings;
    FilterSummary total;
} Report;

static void report_column(void *context, const FilterSummary *summary)
{
    Report *report = context;
    int64_t rejected = 0;
    report->total.samples += summary->samples;
    for (int s = 0; s < report->chain->stages; s++) {
        filter_merge_count(&report->total.count[s], summary->count[s]);
        rejected += summary->count[s].rejected;
    }
    if (report->columns++ < LISTED)
        fprintf(report->stream, "%s%s%s: %" PRId64 " of %" PRId64 " rejected\n", summary->name,
                summary->how ? ", " : "", summary->how ? summary->how : "", rejected,
                summary->samples);
    char text[FILTER_WARNING_TEXT];
    if (summary->warning.kind && report->warnings++ < LISTED)
        fprintf(stderr, "curlew: warning: %s: %s\n", summary->name,
                filter_warning_text(summary->warning, text));
    if (!summary->warning.kind && summary->unlike_spikes && report->warnings++ < LISTED)
        fprintf(stderr,
                "curlew: warning: %s: the samples that have been overwritten as spikes are too %s "
                "for chance faults. If the rows hold several quantities, as in a table of time, "
                "sensor and value, give each its own column; if they are real, leave this column "
                "out of --columns\n",
                summary->name, summary->unlike_spikes);
}

static void print_summary(const Report *report, const FilterJob *job)
{
    FILE *stream = report->stream;
    if (report->columns > LISTED)
        fprintf(stream, "... and %" PRId64 " more\n", report->columns - LISTED);
    if (*job->passed.text)
        fprintf(stream, "Passed through: %s\n", job->passed.text);
    fprintf(stream, "\n%-10s %12s %12s\n", "stage", "rejected", "changed");
    for (int s = 0; s < job->chain.stages; s++) {
        const FilterKind kind = job->chain.stage[s].kind;
        char rejected[32] = "-";
        if (kind == FILTER_GATE || kind == FILTER_DESPIKE)
            snprintf(rejected, sizeof rejected, "%" PRId64, report->total.count[s].rejected);
        fprintf(stream, "%-10s %12s %12" PRId64 "\n", filter_stage_name(kind), rejected,
                report->total.count[s].changed);
    }
    fprintf(stream, "\nFiltered %" PRId64 " samples into %s.\n", report->total.samples,
            strcmp(job->out, "-") == 0 ? "standard output" : job->out);
    const int64_t missing = report->total.count[job->chain.stages - 1].missing;
    if (missing > 0)
        fprintf(stream,
                "%" PRId64 " are left missing. Only despike fills gaps, up to its setting `gap`.\n",
                missing);
    if (job->numbers_as_header)
        fprintf(stderr,
                "curlew: warning: %s: the first row of numbers is unlike the rest, and has been "
                "left as a header. If it is data, put a row of names above it\n",
                job->in);
}

static Status read_chain(const char *stages, const char *preset, FilterChain *chain, Error *error)
{
    if (stages && preset)
        return FAIL(error, STATUS_BAD_INPUT,
                    "filter: give --stages or --preset, not both; --stages may name a preset");
    char name[64];
    snprintf(name, sizeof name, "%.*s", preset ? (int)strcspn(preset, ":") : 0,
             preset ? preset : "");
    if (preset && !filter_is_preset(name))
        return FAIL(error, STATUS_BAD_INPUT,
                    "filter: --preset: expected clean or homeostasis, found '%s'", name);
    if (filter_parse(stages ? stages : preset ? preset : FILTER_DEFAULT, chain, error))
        return error_context(error, "filter: %s", stages ? "--stages" : "--preset");
    return STATUS_OK;
}

static Status run(int argc, char **argv, Error *error)
{
    Report report = {stdout};
    FilterJob job = {.report = report_column, .context = &report};
    const char *stages = NULL, *preset = NULL;
    const Syntax syntax = {.flags = {{"-o", .text = &job.out},
                                     {"--columns", .text = &job.columns},
                                     {"--stages", .text = &stages},
                                     {"--preset", .text = &preset},
                                     {"--along", .text = &job.along}},
                           .operands = {"IN"}};
    Arguments arguments;
    TRY(arguments_parse(argc, argv, &syntax, &arguments, error));
    if (!job.out)
        return FAIL(error, STATUS_BAD_INPUT,
                    "filter: -o OUT is missing; `-o -` writes to standard output");
    TRY(read_chain(stages, preset, &job.chain, error));
    job.in = arguments.operand[0];
    job.out = strcmp(job.out, "/dev/stdout") == 0 ? "-" : job.out;
    report.stream = strcmp(job.out, "-") == 0 ? stderr : stdout;
    report.chain = &job.chain;
    if (!file_is_same(job.in, job.out))
        TRY(folder_spare_result(job.out, error));
    TRY(filter_file(&job, error));
    print_summary(&report, &job);
    return STATUS_OK;
}

const Command command_filter = {
    "filter", "IN -o OUT [--columns A,B] [--stages S,S | --preset NAME] [--along AXES]",
    "clean measured data of drop-outs and spikes",
    "Writes a filtered copy of a CSV, .npy or HDF5 file, and counts what each stage did. Time and\n"
    "text columns pass through. For CSV, IN and OUT may be -, the standard streams.\n\n"
    "Options:\n"
    "  -o OUT          the file to write, in the format of IN\n"
    "  --columns A,B   columns by name or by number from 1, or HDF5 datasets (default: all that\n"
    "                  hold measurements)\n"
    "  --preset NAME   clean (default): gate and despike, for data of any scale\n"
    "                  homeostasis: gate, smooth, notch, deadband, deskew, normalize\n"
    "  --stages S,S    stages in order, each with any settings after colons\n"
    "  --along AXES    the axes of an array to filter along, from 0, or all (default: the long\n"
    "                  axis of a table of channels, else all)\n\n"
    "Stages, with their settings and defaults:\n"
    "  gate        reject NaN, infinities, sizes above limit=1e6, and token=-99, either\n"
    "              where=anywhere or as an outlier. They become 0, unless despike is next\n"
    "  despike     replace runs of up to width=5 samples that are threshold=4 times the noise\n"
    "              from their neighbours, and gaps of up to gap=1000. The noise is at least\n"
    "              noise=0. Angles wrap at period=360; period=none says that there are none\n"
    "  smooth      x + nu lap x, with nu=0.25\n"
    "  notch       x exp(-2 sqrt(2 m sigma |lap x|) / hbar), with m=0.5, sigma=0.1, hbar=1\n"
    "  deadband    0.01 x where |x| is below delta=1e-3\n"
    "  deskew      form=shift, skewness or cubic, the last two with alpha=0.05\n"
    "  normalize   divide by the L2 norm\n\n"
    "Examples:\n"
    "  curlew filter inputs/robot_joints.csv -o out/robot_joints.csv\n"
    "  curlew filter - -o - --columns torque --stages gate:limit=50,despike,smooth\n",
    run};
