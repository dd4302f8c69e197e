/* Judges a finished search by its residuals and its standard errors. */
#include "src/tools/calibrate/adequacy.h"

#include <math.h>

static const double LEAST_EXPLAINED = 0.1; /* of the observations' variance */
static const double WITHIN_SIGMA = 1.5;    /* a misfit that the given sigmas account for */
static const double REPRODUCED = 0.1;      /* a sentinel that the fit is this near is a reading */

/* Weighted sums of squares. The spreads are about each field's own mean. */
typedef struct Variation {
    double observed, observed_spread, predicted_spread, residual;
    double successive; /* the sum of the products of a field's successive residuals */
} Variation;

static void add_field(const Search *fit, int field, Variation *sums)
{
    const Observations *all = &fit->pool->problem->observations;
    double weights = 0, observed_mean = 0, predicted_mean = 0, before = 0;
    for (int64_t i = 0; i < all->count; i++) {
        const Observation *one = &all->at[i];
        if (one->field != field)
            continue;
        const double weight = one->weight * one->weight;
        const double observed = one->value - observed_mean;
        const double predicted = fit->predicted[i] - predicted_mean;
        const double residual = one->weight * (one->value - fit->predicted[i]);
        const double share = weight / (weights + weight); /* Welford's update */
        sums->observed += weight * one->value * one->value;
        sums->observed_spread += weights * share * observed * observed;
        sums->predicted_spread += weights * share * predicted * predicted;
        sums->residual += residual * residual;
        sums->successive += residual * before;
        observed_mean += share * observed;
        predicted_mean += share * predicted;
        weights += weight;
        before = residual;
    }
}

static bool is_exact(const Search *fit, Variation sums)
{
    const double exact = fit->tolerances->exact;
    return sums.residual <= exact * exact * sums.observed;
}

/* A fit should do better than the observations' mean. One that is nearly constant cannot, and is
 * good if it accounts for their size and leaves no pattern in the residuals. */
static bool explains(const Search *fit, Variation sums)
{
    const Observations *all = &fit->pool->problem->observations;
    if (is_exact(fit, sums) || sums.residual < (1 - LEAST_EXPLAINED) * sums.observed_spread ||
        (all->has_sigma && fit_present(fit)->misfit < WITHIN_SIGMA))
        return true;
    if (sums.residual > LEAST_EXPLAINED * sums.observed)
        return false;
    const bool level = sums.predicted_spread < 2 * LEAST_EXPLAINED * sums.observed_spread &&
                       sums.residual < 1.2 * sums.observed_spread;
    const bool patterned = sums.successive * sqrt((double)all->count) > 3 * sums.residual;
    return sums.observed_spread == 0 ? sums.residual < 1e-4 * sums.observed : level && !patterned;
}

static bool has_sentinel(const Search *fit, Variation sums)
{
    const Observations *all = &fit->pool->problem->observations;
    if (all->sentinel == 0)
        return false;
    bool missed = sums.observed_spread == 0;
    for (int64_t i = 0; i < all->count; i++)
        missed |= sentinel_matches(all->at[i].value, all->sentinel) &&
                  fabs(fit->predicted[i] / all->sentinel - 1) > REPRODUCED;
    return missed;
}

/* A value that may have either sign can be well known to be near 0. */
static bool is_vague(const Unknown *unknown, double value, double error)
{
    const bool signed_either_way = unknown->min < 0 && unknown->max > 0;
    const double size = signed_either_way ? fmax(fabs(value), unknown_scale(unknown)) : fabs(value);
    return error > fmin(size, unknown->max - unknown->min);
}

static Uncertainty uncertainty_of(const Search *fit)
{
    const Problem *problem = fit->pool->problem;
    Uncertainty found = squares_uncertainty(&fit->squares);
    for (int u = 0; u < problem->unknowns; u++) {
        const Unknown scaled = fit_unknown(fit, u);
        const double value = fit_present(fit)->value[u];
        found.error[u] *= unknown_slope(&scaled, value);
        if (is_vague(&problem->unknown[u], value, found.error[u]) &&
            is_vague(&scaled, value, found.error[u])) {
            found.verdict[u] = VERDICT_UNDETERMINED;
            found.error[u] = NAN;
        }
    }
    return found;
}

Adequacy adequacy_of(const Search *fit)
{
    Variation sums = {0};
    for (int field = 0; field < OBSERVABLES; field++)
        add_field(fit, field, &sums);
    Adequacy adequacy = {uncertainty_of(fit), explains(fit, sums), has_sentinel(fit, sums)};
    bool determined = true, any_fitted = false;
    for (int u = 0; u < fit->pool->problem->unknowns; u++) {
        const Verdict verdict = adequacy.found.verdict[u];
        determined &= verdict == VERDICT_FITTED || verdict == VERDICT_ON_BOUND;
        any_fitted |= verdict == VERDICT_FITTED;
    }
    adequacy.converged = fit->ending == ENDING_CONVERGED && adequacy.explains &&
                         !adequacy.has_sentinel && determined &&
                         (any_fitted || is_exact(fit, sums));
    return adequacy;
}
