"""output.averages against NumPy on dense snapshots, and against exact solutions."""

import json

import h5py
import numpy as np
import pytest

from sampled import in_double, read_averages, time_of, trapezoid

DECK = {
    "model": {"name": "diffusion", "diffusivity": 0.05},
    "grid": {"cells": [19, 12, 10], "upper": [2, 1, 3]},
    "initial": {"u": "1 + x*z + noise(1)"},
    "time": {"end": 0.2},
    "output": {"every": 1},
}
OF = {"U": "u", "u": "u^2*x", "time_": "t"}


def averages(**keys):
    return f"output.averages={json.dumps({'of': OF} | keys)}"


@pytest.mark.parametrize("over", ["", "x", "z", "xy", "yz", "xyz"])
def test_they_match_numpy(curlew, over):
    result = curlew.run(DECK, averages(start=0.05, over=list(over)), "parallel.threads=2")
    found, attributes = read_averages(result)
    snapshots = [path for path in result.snapshots if time_of(path) >= 0.05]
    axes = tuple("zyx".index(axis) for axis in over)
    x = (np.arange(19) + 0.5) * 2 / 19
    for name, of in (("U", lambda f: f["u"]), ("u", lambda f: f["u"] ** 2 * x)):
        expected = trapezoid(snapshots, of).mean(axes)
        assert found[name].shape == expected.shape
        np.testing.assert_allclose(found[name], expected, rtol=1e-13)
    window = attributes["start"], attributes["end"], attributes["samples"]
    assert window == (time_of(snapshots[0]), 0.2, len(snapshots))
    np.testing.assert_allclose(found["time_"], (window[0] + 0.2) / 2, rtol=1e-14)
    with h5py.File(result.dir / "averages.h5") as file, h5py.File(snapshots[0]) as whole:
        assert set(file["grid"]) == set("xyz") - set(over)
        assert all((file["grid"][axis][...] == whole["grid"][axis]).all() for axis in file["grid"])


def test_samples_are_weighted_by_time_as_the_step_changes(curlew):
    deck = {
        "model": {"name": "burgers", "viscosity": 1e-4},
        "grid": {"cells": [64]},
        "boundary": {"all": "periodic"},
        "initial": {"u": "4*sin(2*pi*x)"},
        "time": {"steps": 200, "check_every": 10},
        "output": {"every": 5, "averages": {"every": 5, "of": {"uu": "u*u"}}},
    }
    result = curlew.run(deck)
    gaps = np.diff([time_of(path) for path in result.snapshots])
    assert gaps.max() > 3 * gaps.min()
    expected = trapezoid(result.snapshots, lambda f: f["u"] ** 2)
    np.testing.assert_allclose(read_averages(result)[0]["uu"], expected, rtol=1e-12)

    # Here the step also changes between two samples.
    result = curlew.run(deck, "output.averages={every: 3, of: {one: 1, t_: t}}")
    found, attributes = read_averages(result)
    np.testing.assert_allclose(found["one"], 1, rtol=1e-14)
    np.testing.assert_allclose(found["t_"], attributes["end"] / 2, rtol=1e-3)


def test_a_decaying_wave_has_its_exact_average(curlew):
    deck = {
        "model": {"name": "diffusion", "diffusivity": 1},
        "grid": {"cells": [128], "upper": "2*pi"},
        "boundary": {"all": "periodic"},
        "initial": {"u": "sin(x)"},
        "time": {"end": 1},
        "output": {"averages": {"every": 7, "over": "x", "of": {"slope": "dx(u)^2"}}},
    }
    result = curlew.run(deck)
    found, attributes = read_averages(result)
    end = attributes["end"]
    assert 0 <= end - 1 < 3.5 / result.summary["step"]
    assert found["slope"] == pytest.approx((1 - np.exp(-2 * end)) / (4 * end), rel=2e-3)


def test_means_weigh_stretched_cells_and_leave_solids_out(curlew):
    deck = {
        "model": {"name": "equations", "equations": ["dt(c) = lap(c)"], "solid": "y - 4*x + 0.5"},
        "grid": {"cells": [12, 14], "stretch": {"y": "s^2 + s"}},
        "initial": {"c": "noise(2) + y"},
        "time": {"steps": 6},
        "output": {"every": 1, "derived": {"twice": "2*c"}},
    }
    result = curlew.run(deck, "output.averages={over: [y], of: {C: twice}}", workers=2)
    with h5py.File(result.snapshots[0]) as file:
        x, y, edges = file["grid/x"][...], file["grid/y"][...], file["edges/y"][...]
    weights = np.diff(edges)[:, None] * (y[:, None] - 4 * x + 0.5 <= 0)
    with np.errstate(invalid="ignore"):
        expected = trapezoid(result.snapshots, lambda f: 2 * (f["c"] * weights).sum(0))
        expected /= weights.sum(0)
    assert np.isnan(expected[0]) and not np.isnan(expected[3])
    np.testing.assert_allclose(read_averages(result)[0]["C"], expected, rtol=1e-13)


def test_a_run_of_no_steps_gives_its_one_state(curlew):
    result = curlew.run(DECK, averages(over=["y"]), "time.steps=0")
    expected = in_double(result.snapshots[0])["u"].mean(1)
    np.testing.assert_allclose(read_averages(result)[0]["U"], expected, rtol=1e-14)


@pytest.mark.ci
def test_the_most_and_longest_names_fit_in_every_file(curlew):
    fields = [f"f{n}".ljust(24, "_") for n in range(62)] + ["grid", "edges"]
    of = {f"a{n}".ljust(63, "_"): fields[n] for n in range(32)}
    sets = {f"s{n}".ljust(40, "_"): {"points": [[0.5] * 3]} for n in range(16)}
    deck = {
        "model": {"name": "equations", "equations": [f"dt({name}) = 1" for name in fields]},
        "grid": {"cells": [3, 3, 3]},
        "time": {"end": 1, "dt": 0.5},
        "output": {"derived": of, "averages": {"of": of}, "receivers": sets},
    }
    result = curlew.run(deck)
    found = read_averages(result)[0]
    assert set(found) == set(of) and all(np.allclose(one, 0.5) for one in found.values())
    with h5py.File(result.dir / "final.h5") as file:
        assert file["grid_"] == file["fields/grid"] and file["grid_"].dims[0].keys() == ["z"]


def test_files_with_other_axes_differ(curlew):
    cube = DECK | {"grid": {"cells": [4, 4, 4]}, "initial": {"u": 0}}
    files = [curlew.run(cube, averages(over=axis)).dir / "averages.h5" for axis in "xy"]
    assert "axes: yz and xz" in curlew("diff", *files, expect=1).stdout


def test_a_last_sample_that_reaches_far_past_the_end_is_reported(curlew):
    words = "time={end: 1, dt: 0.01}", "output.every=0"
    assert "warning" not in curlew.run(DECK, averages(every=60), *words).text
    result = curlew.run(DECK, averages(every=90), *words)
    assert "up to 1.35, which is well past the end" in result.text


def test_an_end_before_the_start_is_reported(curlew):
    result = curlew.run(DECK, averages(start=1), "output.every=0")
    assert "has ended before that" in result.text and not (result.dir / "averages.h5").exists()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("[u]", "output.averages: expected keys"),
        ("{start: 1}", "of is required"),
        ("{of: [u]}", "output.averages.of: expected names with expressions"),
        ("{of: {U: u, V: q}}", "output.averages.of.V"),
        ("{of: {x: u}}", "the name 'x' is taken"),
        ("{of: {U: u}, over: [z]}", "axes of the 2-D grid"),
        ("{of: {U: u}, over: [x, X]}", "x is listed twice"),
        ("{of: {U: u}, every: 0}", "output.averages.every: expected a whole number"),
        ("{of: {U: u}, interval: 1}", "every"),
        ("{of: {U: u}, strat: 1}", "did you mean 'start'"),
    ],
)
def test_mistakes_are_named(curlew, given, message):
    result = curlew.run(
        DECK, "grid={cells: 8x8}", "initial.u=0", f"output.averages={given}", expect=2
    )
    assert message in result.stderr
