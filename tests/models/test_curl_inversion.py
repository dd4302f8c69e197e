"""curl_inversion against the published outputs, its settled state, and NumPy."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from reference import CurlInversion, Grid, euler, gate

PUBLISHED = Path(__file__).parent / "curl_inversion.csv"
GRIDS = [
    {"cells": [37], "lower": [-1], "upper": [2]},
    {"cells": [19, 13], "lower": [-1, 0.5], "upper": [2, 2]},
    {"cells": [11, 7, 5], "upper": [3, 2, 1]},
]


def make_deck(grid, steps, initial=None, **model):
    return {
        "model": {"name": "curl_inversion", **model},
        "grid": grid,
        "initial": initial or {"param_w": 0},
        "time": {"steps": steps},
    }


def saved(curlew, name, values):
    np.save(curlew.folder / f"{name}.npy", np.float32(values))
    return {"file": f"{name}.npy"}


def fixed_deck(curlew, steps, inputs, **model):
    initial = {name: saved(curlew, name, values) for name, values in inputs.items()}
    return make_deck({"cells": [len(inputs["param_w"])]}, steps, initial, **model)


def assert_matches(run, reference):
    fields = run.fields
    for name, values in reference.state.items():
        found = fields[name].reshape(values.shape)
        assert_allclose(found, values, atol=1e-5 * max(1, abs(values).max()), rtol=0, err_msg=name)


@pytest.mark.core
@pytest.mark.parametrize(("steps", "tolerance"), [(1, 1e-6), (1000, 1e-4)])
def test_matches_the_published_outputs(curlew, steps, tolerance):
    lines = [line for line in PUBLISHED.read_text().splitlines() if not line.startswith("#")]
    table = np.genfromtxt(lines, delimiter=",", names=True)
    inputs = {name: table[name] for name in ("param_w", "spatial_u", "spatial_v", "adaptive_gain")}
    run = curlew.run(fixed_deck(curlew, steps, inputs))
    for field in ("weight_u", "weight_v", "adaptive_gain", "control"):
        column = f"{field.removeprefix('adaptive_')}_{steps}"
        error = abs(run.fields[field].ravel() - table[column]).max()
        print("error in", column, error)
        assert error < tolerance
    assert run.history["rejected"][-1] == 8


def test_weights_settle_under_steady_input(curlew):
    dv = np.array([0.5, 10, 150, -0.5, -10, -150])
    du = np.array([1, -2, 30, -0.25, 10, 1])
    inputs = {"param_w": np.ones(6), "spatial_u": 1 - du, "spatial_v": 1 - dv}
    fields = curlew.run(fixed_deck(curlew, 300_000, inputs), "output.history_every=100000").fields
    gain = fields["adaptive_gain"].ravel()
    scale = CurlInversion.RATE * gain / (1 - CurlInversion.DECAY)
    weights = np.array([fields["weight_u"].ravel(), fields["weight_v"].ravel()])
    error = abs(weights / [-scale * dv, scale * du] - 1).max()
    print("error", error)
    assert error < 0.01
    assert_array_equal(gain > 0.9, abs(dv) > 1.25)
    assert gain.max() <= 1


def test_without_the_cap_it_warns_and_diverges(curlew):
    deck = make_deck({"cells": [4]}, 10_000, {"spatial_v": 150}, gain_max="none")
    run = curlew.run(deck, expect=3)
    assert "gain_max" in run.stderr
    assert "weight_u" in run.summary["message"]


@pytest.mark.parametrize("keys", GRIDS)
def test_stream_from_an_expression(curlew, keys):
    grid = Grid(keys, "edge")
    x, y = grid.centres[0], grid.centres[1] if len(grid.shape) > 1 else 0
    stream = "sin(2*x - t/20)" + (" * cos(3*y)" if len(grid.shape) > 1 else "")
    reference = CurlInversion(grid)
    for t in range(1, 151):
        reference.step(np.sin(2 * x - t / 20) * np.cos(3 * y))
    assert_matches(curlew.run(make_deck(keys, 150, source="stream", stream=stream)), reference)


@pytest.mark.parametrize("workers", [None, 3])
def test_stream_from_a_file_passes_the_gate(curlew, workers):
    grid, random = Grid(GRIDS[1], "edge"), np.random.default_rng(1)
    frames = random.normal(size=(20, *grid.shape)).astype(np.float32)
    bad = random.random(frames.shape) < 0.05
    frames[bad] = random.choice([np.nan, np.inf, -np.inf, 2e6, -99], bad.sum())
    deck = make_deck(GRIDS[1], 20, source="stream", stream=saved(curlew, "frames", frames))
    run = curlew.run(deck, "output.history_every=1", workers=workers)

    reference = CurlInversion(grid)
    for frame in frames:
        reference.step(gate(frame)[0].astype(float))
    assert_matches(run, reference)
    assert_array_equal(run.fields["cell_status"].reshape(grid.shape), 2 * bad[-1])
    assert_array_equal(run.history["rejected"][1:], bad.sum(axis=(1, 2)).cumsum())


@pytest.mark.parametrize("keys", GRIDS)
def test_burgers_source(curlew, keys):
    grid = Grid(keys, "edge")
    w = np.float32(np.sin(sum(grid.centres))).astype(float)
    model = {"source": "burgers", "scheme": "central", "integrator": "euler", "viscosity": 0.1}
    run = curlew.run(
        make_deck(keys, 120, {"param_w": saved(curlew, "w", w)}, **model), "time.dt=0.005"
    )
    reference = CurlInversion(grid)
    for _ in range(120):
        w = euler(grid.burgers_rate(0.1), w, 0.005)
        reference.step(w)
    assert_matches(run, reference)


def test_burgers_source_is_the_burgers_model(curlew):
    deck = make_deck(GRIDS[1], 150, {"param_w": "sin(3*x + y)"}, source="burgers")
    alone = {**deck, "model": {"name": "burgers"}, "initial": {"u": "sin(3*x + y)"}}
    assert_array_equal(curlew.run(deck).fields["param_w"], curlew.run(alone).fields["u"])


@pytest.mark.parametrize(
    ("options", "rejected"),
    [
        ({}, [1, 1, 1, 0, 1, 1, 1, 0, 0]),
        ({"gate_limit": "none"}, [1, 1, 1, 0, 0, 1, 1, 0, 0]),
        ({"gate_token": "none"}, [1, 1, 1, 0, 1, 0, 0, 0, 0]),
        ({"gate_limit": 100, "gate_token": 7}, [1, 1, 1, 1, 1, 0, 0, 0, 1]),
    ],
)
def test_gate_options(curlew, options, rejected):
    values = np.float32([np.nan, np.inf, -np.inf, 1e6, -1.1e6, -99, -99.0005, -99.002, 7])
    run = curlew.run(fixed_deck(curlew, 3, {"param_w": values}, **options))
    assert_array_equal(run.fields["param_w"].ravel(), np.where(rejected, 0, values))
    assert_array_equal(run.fields["cell_status"].ravel(), 2 * np.array(rejected))
    assert run.history["rejected"][-1] == sum(rejected)


def test_diagnostics_follow_their_definitions(curlew):
    deck = make_deck(GRIDS[1], 40, {"param_w": "3*x*y", "spatial_v": "y"}, vorticity_target=2)
    run, later = curlew.run(deck), curlew.run(deck, "time.steps=41").fields
    now = {name: values.astype(float) for name, values in run.fields.items()}
    weights = np.array([now["weight_u"], now["weight_v"]])
    change = np.array([later["weight_u"], later["weight_v"]]) - weights
    offsets = now["param_w"] - np.array([now["spatial_u"], now["spatial_v"]])
    assert run.history["loss"][-1] == pytest.approx(np.mean(change**2), rel=1e-6)
    assert run.history["mean_gain"][-1] == pytest.approx(now["adaptive_gain"].mean(), rel=1e-6)
    assert run.history["max_weight"][-1] == pytest.approx(abs(weights).max(), rel=1e-6)
    assert_allclose(now["control"], 2 * (offsets * weights).sum(axis=0), atol=1e-5)
    assert_array_equal(now["coordinate_id"].ravel(), np.arange(19 * 13))


def test_stops_at_the_first_check_below_the_loss_tolerance(curlew):
    deck = make_deck({"cells": [29]}, 10**6, {"param_w": "x"}, dissipation=1e-3)
    losses = curlew.run(deck, "time.steps=6000").history
    first = losses["step"][np.argmax(losses["loss"] < 1e-9)]
    assert 0 < first < 6000

    run = curlew.run(deck, "model.loss_tolerance=1e-9")
    assert (run.summary["status"], run.summary["step"]) == ("complete", first)
    shared = curlew.run(deck, "model.loss_tolerance=1e-9", "output.history_every=7", workers=2)
    assert shared.digest == run.digest
