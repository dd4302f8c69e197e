"""Receivers: their values, their rows, and a file that no fault or decomposition changes."""

import math
import signal

import h5py
import numpy as np
import pytest

from harness import INPUTS, ROOT
from recovering import drills, recoveries

ACOUSTIC = {"file": str(INPUTS / "models/acoustic.c")}
STAGGERED = {"file": str(ROOT / "tests/support/staggered.c")}

# The lines cross the edges of shards, and the points lie on walls and in corners.
SHOT = {
    "model": ACOUSTIC,
    "grid": {"cells": [61, 47], "upper": [61, 47]},
    "boundary": {"all": {"dirichlet": 0}, "x_low": "periodic", "x_high": "periodic"},
    "initial": {"u": "0.01*noise(1)"},
    "sources": [
        {"field": "u", "at": at, "signal": "ricker(0.1, t - 10)"}
        for at in ([30.2, 23.9], [0.3, 1.2], [31, 24])
    ],
    "time": {"end": 50.1, "dt": 0.25, "check_every": 20},
    "output": {
        "interval": 11.1,
        "receivers": {
            "line": {"from": [0, 0], "to": [61, 47], "count": 150},
            "few": {"points": [[0, 47], [30.5, 0.1], [60.9, 23.5]], "every": 7},
        },
    },
    "checkpoint": {"every": 60},
}


def traces(result, name="line"):
    with h5py.File(result.dir / "receivers.h5") as file:
        return {key: data[...] for key, data in file[name].items()}


def content(result):
    return (result.dir / "receivers.h5").read_bytes()


def listening(deck, **receivers):
    return deck | {"output": deck.get("output", {}) | {"receivers": {"line": receivers}}}


@pytest.fixture(scope="module")
def calm(module_curlew):
    return module_curlew.run(SHOT)


# ---- Values ----


def test_a_shot_gives_the_green_function_of_waves_in_3d(curlew):
    """With the automatic step, and before the echoes arrive."""
    at = [23.3, 24.1, 23.8]
    deck = {
        "model": ACOUSTIC | {"precision": "single"},
        "grid": {"cells": [48, 48, 48], "upper": 48},
        "sources": [{"field": "u", "at": at, "signal": "ricker(0.06, t - 20)"}],
        "time": {"end": 48},
    }
    line = {"from": [29.4, 24, 20.7], "to": [26.1, 31.2, 27], "count": 9}
    found = traces(curlew.run(listening(deck, **line)))
    distance = np.linalg.norm(found["position"] - at, axis=1)
    a = (math.pi * 0.06 * (found["time"][:, None] - 20 - distance)) ** 2
    exact = (1 - 2 * a) * np.exp(-a) / (4 * math.pi * distance)
    assert found["u"].dtype == np.float32
    assert (np.abs(found["u"] - exact).max(axis=0) < 0.01 * exact.max(axis=0)).all()


@pytest.mark.parametrize("order", [2, 4, 8])
def test_interpolation_has_the_order_of_the_model_up_to_the_walls(curlew, order):
    def error(cells):
        deck = {
            "model": ACOUSTIC | {"order": order},
            "grid": {"cells": [cells, cells]},
            "boundary": {"all": "neumann", "x_low": {"dirichlet": 2}, "x_high": {"dirichlet": 2}},
            "initial": {"u": "2 + sin(3*pi*x)*cos(2*pi*y)"},
            "time": {"steps": 0},
        }
        found = traces(curlew.run(listening(deck, to=[1, 1], count=400, **{"from": [0, 0]})))
        x, y = found["position"].T
        return np.abs(found["u"][0] - 2 - np.sin(3 * np.pi * x) * np.cos(2 * np.pi * y)).max()

    assert math.log2(error(20) / error(40)) == pytest.approx(order, abs=0.25)


@pytest.mark.parametrize("value", ["3 + t", "w"])
def test_a_receiver_on_a_wall_follows_its_value(curlew, value):
    """The solution is 3 + t + x^2. The second value is one that a kernel must supply."""
    deck = {
        "model": {"name": "equations", "order": 4, "equations": ["dt(u) = lap(u)/2", "dt(w) = 1"]},
        "grid": {"cells": [32]},
        "boundary": {"x_low": {"u": {"dirichlet": value}}, "x_high": {"u": {"neumann": 2}}},
        "initial": {"u": "3 + x^2", "w": 3},
        "time": {"end": 0.1},
    }
    result = curlew.run(listening(deck, points=[[0]]), workers=2)
    found = traces(result)
    assert result.digest == curlew.run(deck).digest
    assert np.abs(found["u"][:, 0] - 3 - found["time"]).max() < 1e-3


def test_staggered_fields_are_read_on_their_faces(curlew):
    deck = {
        "model": STAGGERED,
        "grid": {"cells": [8, 4]},
        "initial": {"p": "x^2", "u": "x^2", "dye": "x^2*y^2"},
        "time": {"steps": 0},
    }
    found = traces(curlew.run(listening(deck, points=[[0.375, 0.75], [1, 1]])))
    assert found["u"].tolist() == [[0.375**2, 1]]
    assert found["dye"].tolist() == [[0.375**2 * 0.75**2, 1]]
    assert found["p"][0, 0] == 0.375**2 + 1 / 16**2


@pytest.mark.parametrize(
    ("model", "field"),
    [
        ({"name": "gray_scott", "integrator": "rk3"}, "v"),
        ({"name": "burgers", "precision": "double"}, "u"),
        ({"name": "flow"}, "vorticity"),
        ({"name": "curl_inversion", "source": "burgers"}, "param_w"),
        ({"name": "curl_inversion", "source": "stream", "stream": "x*y*t"}, "param_w"),
        ({"name": "curl_inversion", "source": "stream", "stream": "t"}, "param_w"),
        ({"name": "diffusion", "source": "sin(9*t)"}, "u"),
        ({"file": str(INPUTS / "models/wave.c")}, "u"),
    ],
)
def test_receivers_agree_with_probes_and_leave_the_run_alone(curlew, model, field):
    deck = {
        "model": model,
        "grid": {"cells": [24, 20]},
        "initial": {field: "sin(3*x + y)*y/2"},
        "time": {"steps": 12},
        "output": {"history_every": 4, "probes": {"a": [0.51, 0.49]}},
    }
    result = curlew.run(listening(deck, points=[[0.51, 0.49]], every=2), workers=2)
    found, history = traces(result), curlew.run(deck).history
    assert all(np.array_equal(result.history[name], history[name]) for name in history)
    assert np.array_equal(found.pop("time")[::2], history["time"])
    assert found.pop("position").tolist() == [[0.51, 0.49]]
    coordinates = [found.pop(name).tolist() for name in ("receiver", "axis", "x", "y")]
    assert coordinates == [[0], [0, 1], [0.51], [0.49]]
    assert {f"a.{name}" for name in found} == {name for name in history if name[:2] == "a."}
    for name, values in found.items():
        assert values[::2, 0] == pytest.approx(history[f"a.{name}"], rel=1e-6)


def test_the_rows_are_the_sampled_steps_and_the_end(calm):
    line, few = traces(calm), traces(calm, "few")
    assert line["time"].tolist() == [*np.arange(201) / 4, 50.1]
    assert few["time"].tolist() == [*np.arange(0, 201, 7) / 4, 50.1]
    assert line["u"].shape == (202, 150)
    assert line["position"][[0, -1]].tolist() == [[0, 0], [61, 47]]


def test_many_receivers_pass_through_a_small_buffer(curlew):
    deck = {
        "model": {"name": "diffusion", "source": 1, "diffusivity": 0},
        "grid": {"cells": [50]},
        "initial": {"u": "x"},
        "time": {"steps": 45, "dt": 1},
    }
    found = traces(curlew.run(listening(deck, to=[0.9], count=100000, **{"from": [0.1]})))
    assert np.abs(found["u"] - found["time"][:, None] - found["position"].T).max() < 1e-4


# ---- The same file ----


@pytest.mark.parametrize(
    ("workers", "settings"),
    [
        (1, "{threads: 3, kernels: plain, halo_depth: 24}"),
        (4, "{shards: [2, 2], halo_depth: 4}"),
        (3, "{halo_depth: 13}"),
    ],
)
def test_any_decomposition_gives_the_same_file(curlew, calm, workers, settings):
    result = curlew.run(SHOT, f"parallel={settings}", "output.interval=0", workers=workers)
    assert (result.digest, content(result)) == (calm.digest, content(calm))


def test_staggered_fields_in_3d_give_the_same_file_on_any_workers(curlew):
    places = [[0, 0, 0], [0.5, 0.5, 0.5], [1, 0.02, 0.52], [0.49, 1, 0]]
    deck = {
        "model": STAGGERED | {"compensated": True},
        "grid": {"cells": [10, 12, 14]},
        "boundary": {"all": "neumann", "z_low": "periodic", "z_high": "periodic"},
        "sources": [
            {"field": field, "at": at, "signal": "cos(t)"}
            for at in places
            for field in ("p", "u", "w", "dye")
        ],
        "time": {"steps": 9},
    }
    deck = listening(deck, points=places)
    one, four = curlew.run(deck), curlew.run(deck, "parallel.shards=[2, 2, 1]", workers=4)
    assert (one.digest, content(one)) == (four.digest, content(four))


def test_trial_steps_and_replays_leave_no_samples(curlew, calm):
    result = curlew.run(SHOT, drills({"fault": "nan", "step": 70}))
    assert recoveries(result) == [("verify", 0)]
    assert content(result) == content(calm)
    result = curlew.run(SHOT, "time={steps: 30, check_every: 5, tolerance: 1e-3}")
    assert (np.diff(traces(result)["time"]) > 0).tolist() == [True] * 30


@pytest.mark.ulfm
def test_standbys_give_the_same_file(curlew, calm):
    kills = drills(
        {"fault": "kill", "step": 90, "rank": 0},
        {"fault": "kill", "step": 150, "rank": 1, "phase": "halo"},
    )
    result = curlew.run(SHOT, "parallel.standby=2", kills, workers=2)
    assert len(recoveries(result)) == 2
    assert content(result) == content(calm)


def test_a_resume_after_a_kill_gives_the_same_file(curlew, calm):
    killed = curlew.run(SHOT, drills({"fault": "kill", "step": 150}), expect=-signal.SIGKILL)
    assert not (killed.dir / "receivers.h5").exists()
    assert content(curlew.run(SHOT, "--resume", workers=2, out=killed.dir)) == content(calm)


def test_a_run_that_is_stopped_and_extended_gives_the_same_file(curlew, calm):
    stopped = curlew.run(SHOT, "time.wall_minutes=1e-9", expect=75)
    early = traces(stopped)["u"]
    assert 1 < len(early) < 100
    assert np.array_equal(early, traces(calm)["u"][: len(early)])
    curlew.run(SHOT, "--resume", "time.end=28.1", out=stopped.dir)
    assert traces(stopped, "few")["time"][-2:].tolist() == [28, 28.1]
    assert content(curlew.run(SHOT, "--resume", out=stopped.dir)) == content(calm)


def test_a_restart_has_the_traces_from_its_checkpoint_on(curlew, calm):
    result = curlew.run(SHOT, "--restart", calm.checkpoints[0])
    assert np.array_equal(traces(result)["u"], traces(calm)["u"][180:])
    assert np.array_equal(traces(result, "few")["u"], traces(calm, "few")["u"][26:])


# ---- Refusals ----


def test_a_resume_never_mixes_or_loses_traces(curlew, calm):
    first = curlew.run(SHOT, "time.end=25")
    kept, rows = content(first), first.dir / "receivers.rows"

    def refusal(*words):
        message = curlew.run(SHOT, "--resume", *words, out=first.dir, expect=2).stderr
        assert content(first) == kept
        return message

    assert "output.receivers: differs" in refusal("output.receivers.few.every=2")
    assert "output.receivers: differs" in refusal("output.receivers=null")
    rows.write_bytes(rows.read_bytes()[:-1])
    assert "lacks samples from before step 100" in refusal()
    rows.write_bytes(b"")
    assert "is damaged" in refusal()
    rows.unlink()
    assert "cannot be continued" in refusal()
    (first.dir / "receivers.h5").unlink()
    assert "will begin at step 100" in curlew.run(SHOT, "--resume", out=first.dir).stderr
    assert np.array_equal(traces(first)["u"], traces(calm)["u"][100:])


def test_force_removes_traces_but_not_a_file_of_the_same_name(curlew):
    first = curlew.run(SHOT, "time.end=1")
    curlew.run(SHOT, "--force", "time.end=1", "output.receivers=null", out=first.dir)
    assert not list(first.dir.glob("receivers*"))
    (curlew.folder / "receivers.h5").write_text("mine")
    assert "did not write this" in curlew.run(SHOT, "--force", out=".", expect=2).stderr


@pytest.mark.parametrize(
    ("receivers", "message"),
    [
        ("[1]", "output.receivers: expected"),
        ("{a/b: {points: [[1, 1]]}}", "a name has 1 to 40 letters"),
        ("{a: 3}", "from, to and count, or points"),
        ("{a: {from: [1, 1], to: [2, 2]}}", "give either from, to and count, or points"),
        ("{a: {points: [[1, 1]], count: 2}}", "give either from, to and count, or points"),
        ("{a: {points: []}}", "a list of positions"),
        ("{a: {points: [1, 1]}}", "a list of 2"),
        ("{a: {points: [[1, 48]]}}", "y = 48 is outside the grid"),
        ("{a: {points: [[1, 1]], every: 0}}", "1 or more"),
        ("{a: {points: [[1, 1]], fields: [v]}}", "unknown field 'v'"),
        ("{a: {points: [[1, 1]], fields: [u, u]}}", "u is listed twice"),
        ("{a: &a {from: [1, 1], to: [2, 2], count: 6e4}, b: *a}", "120000 receivers"),
    ],
)
def test_bad_receivers_are_refused(curlew, receivers, message):
    deck = SHOT | {"model": {"name": "diffusion"}, "output": {}}
    assert message in curlew.run(deck, f"output.receivers={receivers}", expect=2).stderr
