/* Reports a calibration: messages, misfit.csv, residuals.csv, fitted.yaml and summary.json. */
#include "src/tools/calibrate/results.h"

#include "io/base/quote.h"
#include "io/base/text.h"
#include "src/output/names.h"
#include "src/tools/calibrate/adequacy.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char *const METHODS[] = {"start", "adamw", "least_squares", "scan", "refine"};
static const char *const VERDICTS[] = {"fitted", "on_bound", "no_effect", "inseparable",
                                       "undetermined"};
static const double STRONG_CORRELATION = 0.99;
static const double OUTLIER_SHARE = 0.8;

enum { LINE = 2000, BESIDE_DIGITS = 6 };

static int digits_of(const Search *fit)
{
    return tolerances_of(fit->pool->problem->config->model->wide)->digits;
}

static const char *fitted_value_text(const Search *fit, const Uncertainty *found, int u,
                                     char text[LINE])
{
    static const char *const remarks[] = {"no standard error", "on a bound", "has no effect",
                                          "not determined", "not determined"};
    const int length = snprintf(text, LINE, "%s = %.*g", fit->pool->problem->unknown[u].key,
                                digits_of(fit), fit_present(fit)->value[u]);
    if (isnan(found->error[u]))
        snprintf(text + length, (size_t)(LINE - length), " (%s)", remarks[found->verdict[u]]);
    else
        snprintf(text + length, (size_t)(LINE - length), " +- %.2g", found->error[u]);
    return text;
}

/* ---- Messages ---- */

void results_show_iterate(const Search *fit, bool first)
{
    const Problem *problem = fit->pool->problem;
    const Reporter *reporter = &fit->pool->options->reporter;
    const Iterate *present = fit_present(fit);
    const int digits = digits_of(fit);
    char keys[LINE] = "", values[LINE] = "";
    for (int u = 0; u < problem->unknowns; u++) {
        const char *key = problem->unknown[u].key;
        const int width = (int)max64(digits + BESIDE_DIGITS, (int64_t)strlen(key));
        snprintf(keys + strlen(keys), LINE - strlen(keys), "  %*s", width, key);
        snprintf(values + strlen(values), LINE - strlen(values), "  %*.*g", width, digits,
                 present->value[u]);
    }
    if (first)
        report(reporter, TONE_NOTE, "iteration  method          runs        misfit%s", keys);
    report(reporter, TONE_NOTE, "%9" PRId64 "  %-13s %6" PRId64 "  %12.6e%s",
           fit->state.iterates - 1, METHODS[present->method], present->runs, present->misfit,
           values);
}

static void warn_of_ending(const Search *fit, const Reporter *reporter)
{
    if (fit->ending == ENDING_OUT_OF_ITERATIONS)
        report(reporter, TONE_WARNING,
               "the fit has not converged; go on with --resume and a higher calibrate.iterations");
    if (fit->ending == ENDING_BLOCKED)
        report(reporter, TONE_WARNING,
               "the fit has not converged: better values seem to lie where trials fail (%s)",
               fit->last_failure.message);
    if (fit->ending == ENDING_ROUGH)
        report(
            reporter, TONE_WARNING,
            "the fit has not converged: the misfit does not fall where its slope points. If "
            "a parameter is the time of a jump, as in t>$, it acts only by whole time steps: fit "
            "a ramp such as 0.5+0.5*tanh((t-$)/w), with w a tenth of the time between "
            "observations. Otherwise the run may be chaotic, under-resolved or barely stable, or "
            "a parameter may not act smoothly");
}

static void warn_of_unknowns(const Search *fit, const Uncertainty *found, const Reporter *reporter)
{
    const Problem *problem = fit->pool->problem;
    char inseparable[LINE] = "";
    int count = 0;
    for (int u = 0; u < problem->unknowns; u++) {
        const Unknown *unknown = &problem->unknown[u];
        const double value = fit_present(fit)->value[u];
        if (found->verdict[u] == VERDICT_ON_BOUND)
            report(reporter, TONE_WARNING,
                   "%s ended on its %s, %g, and the observations ask for a value beyond it",
                   unknown->key, value == unknown->min ? "min" : "max", value);
        if (found->verdict[u] == VERDICT_NO_EFFECT)
            report(reporter, TONE_WARNING,
                   "the observations do not depend on %s near %g, so it has not been fitted",
                   unknown->key, value);
        if (found->verdict[u] == VERDICT_UNDETERMINED)
            report(reporter, TONE_WARNING,
                   "the observations do not determine %s: its standard error is larger than its "
                   "value, %g, or than its range",
                   unknown->key, value);
        if (found->verdict[u] == VERDICT_INSEPARABLE)
            snprintf(inseparable + strlen(inseparable), LINE - strlen(inseparable), "%s%s",
                     count++ ? " and " : "", unknown->key);
        for (int other = 0; other < u; other++)
            if (fabs(found->correlation[u][other]) > STRONG_CORRELATION)
                report(reporter, TONE_WARNING,
                       "%s and %s are hard to tell apart: their errors have a correlation of %.5f",
                       problem->unknown[other].key, unknown->key, found->correlation[u][other]);
    }
    if (count > 0)
        report(reporter, TONE_WARNING,
               "%s cannot be told apart%s: other values fit these observations as well. Fit fewer "
               "parameters, or add observations of another kind",
               inseparable, count == 1 ? " from the other parameters" : "");
}

static void warn_of_residuals(const Search *fit, const Adequacy *adequacy, const Reporter *reporter)
{
    char value[NUMBER_TEXT];
    text_number(fit->pool->problem->observations.sentinel, value);
    if (adequacy->has_sentinel)
        report(
            reporter, TONE_WARNING,
            "%s is a common mark of missing data, but has been fitted as an observation. To skip "
            "it, set calibrate.token=%s; if it is a reading, calibrate.token=none",
            value, value);
    else if (!adequacy->explains)
        report(reporter, TONE_WARNING,
               "the fit explains next to nothing: the observations' own mean fits them about as "
               "well, or better. Check the model, the starts and bounds, and the table's units and "
               "faults");
}

/* One bad cell would otherwise decide the fit unseen. */
static void warn_of_outlier(const Search *fit, const Reporter *reporter)
{
    enum { FEWEST = 20 }; /* among fewer, one residual may dominate by chance */
    const Observations *all = &fit->pool->problem->observations;
    double sum = 0, largest = 0;
    int64_t worst = 0;
    for (int64_t i = 0; i < all->count; i++) {
        const double residual = all->at[i].weight * (all->at[i].value - fit->predicted[i]);
        sum += residual * residual;
        if (residual * residual > largest) {
            largest = residual * residual;
            worst = i;
        }
    }
    if (all->count >= FEWEST && largest > OUTLIER_SHARE * sum)
        report(
            reporter, TONE_WARNING,
            "one observation makes %.0f%% of the squared misfit: it is %g where the fit has %g. If "
            "it is a fault, empty its cell, on line %" PRId64 " of the table, and fit again",
            100 * largest / sum, all->at[worst].value, fit->predicted[worst], all->at[worst].line);
}

void results_show(const Search *fit)
{
    const Reporter *reporter = &fit->pool->options->reporter;
    const FitState *state = &fit->state;
    const Adequacy adequacy = adequacy_of(fit);
    char text[LINE] = "";
    if (state->failed_runs > 0)
        snprintf(text, LINE, ", of which %" PRId64 " failed", state->failed_runs);
    report(reporter, TONE_NOTE,
           "%s at iteration %" PRId64 ", after %" PRId64 " runs%s; misfit %.6g",
           adequacy.converged ? "converged" : "ended", state->iterates - 1, state->runs, text,
           fit_present(fit)->misfit);
    for (int u = 0; u < fit->pool->problem->unknowns; u++)
        report(reporter, TONE_NOTE, "  %s", fitted_value_text(fit, &adequacy.found, u, text));
    warn_of_residuals(fit, &adequacy, reporter);
    if (!adequacy.has_sentinel) { /* a sentinel swamps all else */
        warn_of_ending(fit, reporter);
        warn_of_unknowns(fit, &adequacy.found, reporter);
    }
    warn_of_outlier(fit, reporter);
}

/* ---- Files ---- */

static Status open_result(const Search *fit, const char *name, Draft *draft, Error *error)
{
    const Lease lease = {fit->pool->problem->config->output.dir, fit->pool->options->token};
    return fenced_draft(lease, path_of("%s/%s", lease.dir, name).text, draft, error);
}

static void put_numbers(FILE *stream, const double *number, int count)
{
    char text[NUMBER_TEXT];
    for (int i = 0; i < count; i++)
        fprintf(stream, ",%s", text_number(number[i], text));
}

Status results_write_history(const Search *fit, Error *error)
{
    const Problem *problem = fit->pool->problem;
    Draft draft;
    TRY(open_result(fit, MISFIT_NAME, &draft, error));
    fputs("iteration,method,runs,misfit", draft.stream);
    for (int u = 0; u < problem->unknowns; u++) {
        fputc(',', draft.stream);
        csv_text(draft.stream, problem->unknown[u].key);
    }
    for (int64_t i = 0; i < fit->state.iterates; i++) {
        const Iterate *iterate = &fit->state.iterate[i];
        fprintf(draft.stream, "\n%" PRId64 ",%s,%" PRId64, i, METHODS[iterate->method],
                iterate->runs);
        put_numbers(draft.stream, &iterate->misfit, 1);
        put_numbers(draft.stream, iterate->value, problem->unknowns);
    }
    fputc('\n', draft.stream);
    return draft_publish(&draft, true, error);
}

static Status write_residuals(const Search *fit, const Config *fitted, Error *error)
{
    const Observations *all = &fit->pool->problem->observations;
    const int dims = fitted->setup.grid.dims;
    const int digits = fitted->model->wide ? DBL_DECIMAL_DIG : FLT_DECIMAL_DIG;
    Draft draft;
    TRY(open_result(fit, RESIDUALS_NAME, &draft, error));
    fprintf(draft.stream, "line,field,t%.*s,observed,fitted,residual\n", 2 * dims, ",x,y,z");
    for (int64_t i = 0; i < all->count; i++) {
        const Observation *one = &all->at[i];
        fprintf(draft.stream, "%" PRId64 ",", one->line);
        csv_text(draft.stream, observable_name(fitted, (int)one->field));
        put_numbers(draft.stream, &one->time, 1);
        put_numbers(draft.stream, one->at, dims);
        put_numbers(draft.stream, &one->value, 1);
        fprintf(draft.stream, ",%.*g,%.9g\n", digits, fit->predicted[i],
                one->value - fit->predicted[i]);
    }
    return draft_publish(&draft, true, error);
}

/* The deck gets no output.dir, so that it can be run as it stands. */
Status results_write(const Search *fit, const Config *fitted, Error *error)
{
    AUTO_DECK Deck *deck = NULL;
    TRY(deck_parse(fitted->path, fitted->text, strlen(fitted->text), &deck, error));
    deck_remove(deck_child(deck_child(deck_root(deck), "output"), "dir"));
    AUTO_FREE char *text = NULL;
    TRY(deck_emit(deck_root(deck), 2, &text, error));
    const Adequacy adequacy = adequacy_of(fit);
    Draft draft;
    TRY(open_result(fit, FITTED_NAME, &draft, error));
    fprintf(draft.stream, "# Fitted by Curlew, %s a misfit of %.6g:\n",
            adequacy.converged ? "to" : "without converging, to", fit_present(fit)->misfit);
    char line[LINE];
    for (int u = 0; u < fit->pool->problem->unknowns; u++)
        fprintf(draft.stream, "#   %s\n", fitted_value_text(fit, &adequacy.found, u, line));
    fputs(text, draft.stream);
    TRY(draft_publish(&draft, true, error));
    return write_residuals(fit, fitted, error);
}

/* ---- summary.json ---- */

/* An object with a number for each unknown, under its key. */
static json_t *by_key(const Problem *problem, const double *numbers)
{
    json_t *object = json_object();
    for (int u = 0; u < problem->unknowns; u++)
        json_object_set_new(object, problem->unknown[u].key, json_from_number(numbers[u]));
    return object;
}

static void add_uncertainty(json_t *results, const Problem *problem, const Uncertainty *found)
{
    json_t *verdicts = json_object(), *correlations = json_array();
    for (int u = 0; u < problem->unknowns; u++) {
        json_object_set_new(verdicts, problem->unknown[u].key,
                            json_string(VERDICTS[found->verdict[u]]));
        json_t *row = json_array();
        for (int other = 0; other < problem->unknowns; other++)
            json_array_append_new(
                row, json_from_number(round(1e6 * found->correlation[u][other]) / 1e6));
        json_array_append_new(correlations, row);
    }
    json_object_set_new(results, "standard_errors", by_key(problem, found->error));
    json_object_set_new(results, "verdicts", verdicts);
    json_object_set_new(results, "correlations", correlations);
}

json_t *results_json(const Search *fit)
{
    const Problem *problem = fit->pool->problem;
    const FitState *state = &fit->state;
    if (state->iterates == 0)
        return NULL;
    json_t *results = json_pack("{so}", "parameters", by_key(problem, fit_present(fit)->value));
    const Adequacy adequacy = fit->ending != ENDING_NONE ? adequacy_of(fit) : (Adequacy){0};
    if (fit->ending != ENDING_NONE)
        add_uncertainty(results, problem, &adequacy.found);
    json_object_set_new(results, "misfit", json_from_number(fit_present(fit)->misfit));
    json_object_set_new(results, "converged", json_boolean(adequacy.converged));
    json_object_set_new(results, "observations", json_integer(problem->observations.count));
    json_object_set_new(results, "iterations", json_integer(state->iterates - 1));
    json_object_set_new(results, "runs", json_integer(state->runs));
    json_object_set_new(results, "failed_runs", json_integer(state->failed_runs));
    return results;
}
