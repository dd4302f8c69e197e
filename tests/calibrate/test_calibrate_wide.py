"""curlew calibrate in double precision, with many fields, and with staggered ones."""

import numpy as np
import pytest

import decaying
from fitting import fit, outcome, rod
from harness import ROOT

KAPPA, DECAY = "model.diffusivity", "model.decay"
TRUTH = {KAPPA: 0.0123456789012345, DECAY: 1 / 3}


def with_table(curlew, deck, columns, parameters):
    path = curlew.folder / f"table{next(curlew.serial)}.csv"
    rows = np.column_stack(list(columns.values()))
    np.savetxt(path, rows, "%.17g", ",", header=",".join(columns), comments="")
    return deck | {"calibrate": {"observations": path.name, "parameters": parameters}}


def observed(curlew, parameters, noise=0.0, scale=1.0):
    """The scheme's own solution for three of 20 fields, at cells' centres and at whole steps."""
    random = np.random.default_rng(4)
    steps, x = random.integers(1, decaying.STEPS + 1, 100), (random.integers(0, 16, 100) + 0.5) / 16
    columns = {"t": steps * decaying.DT, "x": x, "y": np.full(100, 0.5)}
    deck = decaying.deck(curlew.folder)
    for n in (0, 9, 19):
        values = decaying.exact(n, steps, x, *TRUTH.values()) + noise * random.standard_normal(100)
        columns[f"f{n}"] = scale * values
        deck["initial"][f"f{n}"] += f"*{scale}"
    return with_table(curlew, deck, columns, parameters)


def assert_recovered(result, truth, within):
    """The standard errors must be as small as that too, and must cover the true errors."""
    assert result.summary["converged"]
    for key, value in truth.items():
        error = result.summary["standard_errors"][key]
        assert abs(result.summary["parameters"][key] - value) <= 4 * error < within * value


def test_double_precision_recovers_far_more_digits(curlew):
    deck = observed(curlew, {KAPPA: {}, DECAY: {}})
    wide = fit(curlew, deck)
    assert_recovered(wide, TRUTH, 1e-12)
    assert f"{DECAY} = 0.333333333333" in wide.text
    assert outcome(fit(curlew, deck, "-n", 3)) == outcome(wide)
    assert_recovered(fit(curlew, deck, "model.precision=single"), TRUTH, 1e-4)


def test_noise_below_single_precision_sets_the_errors(curlew):
    faint, loud = (fit(curlew, observed(curlew, {KAPPA: {}, DECAY: {}}, n)) for n in (1e-10, 1e-3))
    assert_recovered(faint, TRUTH, 1e-7)
    assert_recovered(loud, TRUTH, 1)
    for key, error in loud.summary["standard_errors"].items():
        assert faint.summary["standard_errors"][key] == pytest.approx(1e-7 * error, rel=0.02)


def test_values_beyond_single_precision_are_fitted(curlew):
    deck = observed(curlew, {KAPPA: {}, DECAY: {}}, scale=1e50)
    assert_recovered(fit(curlew, deck), TRUTH, 1e-12)
    assert (
        "too large for a fit"
        in fit(curlew, observed(curlew, {KAPPA: {}}, scale=1e80), expect=2).text
    )


def test_verdicts_follow_the_precision(curlew):
    """A source of 0 is found, and a field that is not observed has no effect."""
    unknowns = {KAPPA: {}, DECAY: {}, "model.source": {"start": 1}, "initial.f5": {"start": 1}}
    summary = fit(curlew, observed(curlew, unknowns)).summary
    assert list(summary["verdicts"].values()) == ["fitted"] * 3 + ["no_effect"]
    assert (
        abs(summary["parameters"]["model.source"])
        <= 4 * summary["standard_errors"]["model.source"]
        < 1e-13
    )


def test_a_start_with_a_faint_effect_does_not_mislead_the_search(curlew):
    deck = rod(curlew, {KAPPA: {"start": 1e-9}, "boundary.x_low.dirichlet": {"start": 0.3}})
    summary = fit(curlew, deck, "model.precision=double").summary
    assert summary["converged"]
    assert summary["parameters"][KAPPA] == pytest.approx(0.1, rel=1e-3)


def test_a_fit_resumes_to_the_same_bits_while_it_refines(curlew):
    deck = observed(curlew, {KAPPA: {}, DECAY: {}})
    whole = fit(curlew, deck)
    rows = (whole.dir / "misfit.csv").read_text().splitlines()
    first = next(row for row in rows if ",refine," in row).split(",")[0]
    fit(curlew, deck, f"calibrate.iterations={first}", out="parts")
    assert outcome(fit(curlew, deck, "--resume", out="parts")) == outcome(whole)


def test_one_field_cannot_tell_two_rates_apart(curlew):
    steps, x = np.arange(1, 41), np.full(40, 3.5 / 16)
    columns = {"t": steps * decaying.DT, "x": x, "y": x, "f3": decaying.exact(3, steps, x, 0.02)}
    deck = with_table(curlew, decaying.deck(curlew.folder), columns, {KAPPA: {}, DECAY: {}})
    assert set(fit(curlew, deck).summary["verdicts"].values()) == {"inseparable"}


@pytest.mark.parametrize("walls", ["periodic", {"neumann": 0}])
def test_a_staggered_field_is_sampled_where_it_lies(curlew, walls):
    """A uniform medium at rest but for u = cos(2 pi x), which rk3 turns by a known factor a step.
    Means at the centres would miss its height by 0.5%."""
    dt, cells, density = 2**-7, 32, 1.7
    random = np.random.default_rng(5)
    x = np.concatenate([[0, 1], random.integers(0, cells + 1, 60) / cells])
    # A wall mirrors the pressure, so the velocity on it does not change: observe only its start.
    steps = random.integers(0, 31, x.size) * (walls == "periodic")
    z = 1j * dt * 2 * cells * np.sin(np.pi / cells) / np.sqrt(density)
    u = 0.8 * ((1 + z + z**2 / 2 + z**3 / 6) ** steps).real * np.cos(2 * np.pi * x)
    deck = {
        "model": {"name": "staggered", "file": str(ROOT / "tests/support/staggered.c")},
        "grid": {"cells": [cells]},
        "boundary": {"all": walls},
        "time": {"steps": 30, "dt": dt},
    }
    truth = {"initial.u": 0.8} | ({"model.density": density} if walls == "periodic" else {})
    unknowns = {key: {"start": 1.3} for key in truth}
    unknowns["initial.u"]["as"] = "$ * cos(2*pi*x)"
    table = {"t": steps * dt, "x": x, "u": u}
    assert_recovered(fit(curlew, with_table(curlew, deck, table, unknowns)), truth, 1e-12)
