"""How a calibration ends: from poor starts, and on observations that cannot settle it."""

import numpy as np
import pytest

from fitting import KAPPA, fit, outcome, rod, with_fit

T, X = np.random.default_rng(9).uniform(0.1, 1, (2, 40))
NOISE = np.random.default_rng(10).standard_normal(40)


def slab(curlew, u, parameters, initial=0, **columns):
    """u = initial + source t."""
    deck = {
        "model": {"name": "diffusion", "diffusivity": 0.01},
        "grid": {"cells": [8]},
        "initial": {"u": initial},
        "time": {"end": 1, "dt": 0.125, "limit": 1e30},
    }
    return with_fit(curlew, deck, {"t": T, "x": X, "u": u, **columns}, parameters)


def assert_not_converged(result, words):
    assert not result.summary["converged"]
    assert "converged" not in result.stdout
    assert "without converging" in (result.dir / "fitted.yaml").read_text()
    assert words in result.stderr


# ---- Starts at the wrong scale ----


@pytest.mark.parametrize(
    ("first", "truth", "initial"),
    [
        (1e-9, -0.5, 0),
        (1e-30, -0.5, 0),
        (1e-5, -0.5, 0),
        (1e-9, -0.5, 20),
        (1e9, -0.5, 0),
        (-1e20, 0.5, 20),
        (0, 3e11, 1e12),
        (0, -3e-12, 0),
    ],
)
def test_a_source_is_found_from_any_start(curlew, first, truth, initial):
    deck = slab(curlew, initial + truth * T, {"model.source": {"start": first}}, initial)
    result = fit(curlew, deck)
    assert result.summary["parameters"]["model.source"] == pytest.approx(truth, rel=1e-4, abs=0)
    assert 0 < result.summary["standard_errors"]["model.source"] < 1e-4 * abs(truth)
    assert (result.summary["converged"], result.stderr) == (True, "")


@pytest.mark.parametrize(
    "parameters",
    [
        {KAPPA: {"start": 1e-12}},
        {KAPPA: {"start": 1e-12, "min": 1e-15}},
        {KAPPA: {"start": 0, "max": 1e5}},
        {KAPPA: {"start": 0, "as": "$^2"}},
        {KAPPA: {"start": 1e-10}, "initial.u": {"start": -1e-10, "as": "$*sin(pi*x)"}},
    ],
    ids=["tiny", "logarithmic", "wide", "stationary", "both"],
)
def test_a_diffusivity_is_found_from_where_it_has_no_effect(curlew, parameters):
    summary = fit(curlew, rod(curlew, parameters), "grid.cells=[16]").summary
    power = 2 if "as" in parameters[KAPPA] else 1
    assert summary["parameters"][KAPPA] ** power == pytest.approx(0.1, rel=0.01)
    assert summary["converged"]


def test_a_start_at_which_all_has_faded(curlew):
    deck = rod(curlew) | {"grid": {"cells": [10]}}
    u = 2 * np.exp(-0.1 * np.pi**2 * T) * np.sin(np.pi * X)
    deck = with_fit(curlew, deck, {"t": T, "x": X, "u": u}, {KAPPA: {"start": 60}})
    assert fit(curlew, deck).summary["parameters"][KAPPA] == pytest.approx(0.1, rel=0.02)


def test_a_changed_scale_survives_a_resume(curlew):
    parameters = {"model.source": {"start": 1e-9}, "initial.u": {"start": 1e7}}
    deck = slab(curlew, 3 - T / 2 + 0.01 * NOISE, parameters)
    whole = fit(curlew, deck, "calibrate.adamw_steps=0")
    assert list(whole.summary["parameters"].values()) == pytest.approx([-0.5, 3], abs=0.02)
    short = f"calibrate.iterations={whole.summary['iterations'] - 1}"
    fit(curlew, deck, "calibrate.adamw_steps=0", short, out="fit")
    resumed = fit(curlew, deck, "--resume", "-n", 2, out="fit")
    assert outcome(resumed) == outcome(whole)


# ---- Sentinels ----


@pytest.mark.parametrize(("sentinel", "count"), [(-9999, 2), (-999, 30), (9999, 40), (1e20, 5)])
def test_a_sentinel_is_named_and_can_be_skipped(curlew, sentinel, count):
    u = np.where(np.arange(40) < count, sentinel, 3 - T / 2)
    deck = slab(curlew, u, {"initial.u": {"start": 1}, "model.source": {"start": 1}})
    assert_not_converged(fit(curlew, deck), f"calibrate.token={sentinel};")
    assert f"{sentinel} may mark missing data" in curlew("check", curlew.write_deck(deck)).stdout
    if count < 40:
        result = fit(curlew, deck, f"calibrate.token={sentinel}")
        assert list(result.summary["parameters"].values()) == pytest.approx([3, -0.5], rel=1e-4)
        assert (result.summary["converged"], result.summary["observations"]) == (True, 40 - count)


def test_a_reading_that_equals_a_sentinel_is_fitted(curlew):
    deck = slab(curlew, 999 * T / T.max(), {"model.source": {"start": 500}})
    assert fit(curlew, deck).summary["converged"]
    deck = slab(curlew, 0 * T + 999, {"initial.u": {"start": 500}})
    assert fit(curlew, deck, "calibrate.token=none").summary["converged"]


# ---- Fits that settle nothing ----


@pytest.mark.parametrize(
    ("u", "key"),
    [
        (NOISE, "model.source"),
        (np.where(np.arange(40) % 9, T, -200), "model.source"),
        (300 + 5 * T, "initial.u"),
    ],
    ids=["noise", "an unusual sentinel", "a level for a trend"],
)
def test_a_fit_that_explains_nothing(curlew, u, key):
    assert_not_converged(fit(curlew, slab(curlew, u, {key: {"start": 1}})), "next to nothing")


def test_a_level_and_a_zero_can_be_fitted_to_noisy_readings(curlew):
    parameters = {"initial.u": {"start": 200}, "model.source": {"start": 1}}
    assert fit(curlew, slab(curlew, 300 + 0.1 * NOISE, parameters)).summary["converged"]
    deck = slab(curlew, 0.1 * NOISE, {"model.source": {"start": 1}}, sigma=0 * T + 0.1)
    assert fit(curlew, deck).summary["converged"]


def test_an_error_larger_than_the_value(curlew):
    noise = NOISE - np.polyval(np.polyfit(T * np.cos(np.pi * X), NOISE, 1), T * np.cos(np.pi * X))
    u = 10 * T + np.exp(-1e-4 * np.pi**2 * T) * np.cos(np.pi * X) + 0.01 * noise
    result = fit(curlew, slab(curlew, u, {KAPPA: {}}, "cos(pi*x)"), "model.source=10")
    assert_not_converged(result, f"the observations do not determine {KAPPA}")
    assert result.summary["verdicts"] == {KAPPA: "undetermined"}


def test_a_parameter_with_no_effect_at_any_scale(curlew):
    result = fit(curlew, slab(curlew, 2 * T, {KAPPA: {}, "model.source": {"start": 1}}))
    assert_not_converged(result, f"do not depend on {KAPPA}")
    assert result.summary["parameters"] == {KAPPA: 0.01, "model.source": pytest.approx(2)}


def test_parameters_that_only_act_together(curlew):
    deck = slab(curlew, 1 + X, {"initial.u": {"start": 2, "as": "$+x"}, "model.source": {}})
    table = {"t": 0 * X + 0.5, "x": X, "u": 1 + X}
    deck = with_fit(curlew, deck, table, deck["calibrate"]["parameters"])
    assert_not_converged(fit(curlew, deck, f"{KAPPA}=1e-9"), "cannot be told apart")


def test_a_fit_that_only_a_bound_has_stopped(curlew):
    result = fit(curlew, slab(curlew, 2 * T, {"model.source": {"start": 1, "max": 1.9}}))
    assert_not_converged(result, "ended on its max")


@pytest.mark.parametrize("truth", [2, 0])
def test_an_exact_fit_has_the_error_of_rounding(curlew, truth):
    summary = fit(curlew, slab(curlew, 0 * T + truth, {"initial.u": {"start": truth}})).summary
    assert (summary["converged"], summary["parameters"]["initial.u"]) == (True, truth)
    assert 1e-8 < summary["standard_errors"]["initial.u"] < 1e-6


def test_the_time_of_a_jump_gets_advice_that_works(curlew):
    t = np.linspace(0.2, 10, 50)
    table = {"t": t, "x": 0 * t + 0.5, "u": np.maximum(t - 3.3, 0)}
    deck = {
        "model": {"name": "diffusion", "diffusivity": 1e-3},
        "grid": {"cells": [16]},
        "time": {"end": 10},
    }

    def fit_as(form):
        parameters = {"model.source": {"start": 5, "as": form}}
        return fit(curlew, with_fit(curlew, deck, table, parameters))

    ramp = "0.5+0.5*tanh((t-$)/w)"
    assert_not_converged(fit_as("t>$"), ramp)
    summary = fit_as(ramp.replace("w", "0.02")).summary
    assert summary["converged"]
    assert summary["parameters"]["model.source"] == pytest.approx(3.3, abs=1e-3)
