"""The automatic time step is accurate, or the run says that it may not be."""

import math
from pathlib import Path

import numpy as np
import pytest

from fitting import fit, with_fit
from recovering import assert_same_results, drills, recoveries
from time_step_decks import SHORTENED, inflow, periodic_flow, rod

OSCILLATOR = Path(__file__).parent / "oscillator.c"


def oscillators(end, **parameters):
    return {
        "model": {"file": str(OSCILLATOR), **parameters},
        "grid": {"cells": [4]},
        "time": {"end": end},
    }


def last(run, column):
    assert run.stderr == ""
    return run.history[column][-1]


# ---- Inputs that depend on t ----


@pytest.mark.parametrize("integrator", ["euler", "rk3"])
@pytest.mark.parametrize(
    ("source", "end", "total"),
    [
        ("100*(t<1)", 600, 100),
        ("if(t > 300 and t < 300.001, 1000, 0)", 600, 1),
        ("exp(-((t - 77)/0.01)^2)", 600, 0.01 * math.sqrt(math.pi)),
        ("sin(pi*x) + 1e4*(abs(x - 0.705) < 0.004)*(t < 1)", 100, 200 / math.pi + 100),
        ("t", 10, 50),
        ("t^5", 100, 1e12 / 6),
        ("t > 1 ? sqrt(t - 1) : 0", 10, 18),
        ("t >= 5", 5, 0),
        ("cos(2*pi*t/40)", 90, 20 / math.pi),  # once a stable step
        ("mod(t, 2) < 0.5", 9, 2.5),
        ("(mod(t, 2) < 0.5) * sin(pi*x)", 9, 5 / math.pi),
        ("(-1)^floor(t)", 4.5, 0.5),
        ("t > 1000 ? (t - 1000)^4 : 0", 1010, 2e4),
        ("abs(x - t/10) < 0.1", 5, 0.95),
        ("exp(t)", 10, math.expm1(10)),
    ],
)
def test_a_source_adds_its_integral(curlew, source, end, total, integrator):
    run = curlew.run(rod(source, end, integrator=integrator), "time.limit=1e30")
    assert last(run, "total") == pytest.approx(total, rel=0.01, abs=1e-9)


def test_a_forcing_that_starts_from_zero(curlew):
    """The mode obeys a' = sin t - 2 nu a, and its energy is pi^2 a^2 / 4."""
    run = curlew.run(periodic_flow(10, cells=48, viscosity=1e-3, forcing="sin(t)*sin(x)*sin(y)"))
    amplitude = math.exp(-0.02) - math.cos(10) + 2e-3 * math.sin(10)
    assert last(run, "energy") == pytest.approx((math.pi * amplitude) ** 2 / 4, rel=0.02)
    assert "to follow" in run.stdout and "model.forcing" in run.stdout


def test_the_step_allows_for_the_speed_that_a_forcing_will_give(curlew):
    deck = periodic_flow(3, viscosity=0.01, forcing="5*t*(sin(x) + cos(2*y))")
    fixed = last(curlew.run(deck, "time.dt=0.002"), "enstrophy")
    assert last(curlew.run(deck), "enstrophy") == pytest.approx(fixed, rel=0.01)


def test_a_flow_is_not_steady_before_its_forcing_starts(curlew):
    model = {"name": "flow", "viscosity": 0.01, "steady_tolerance": 2e-4}
    deck = {"model": model, "grid": {"cells": [16, 16]}, "time": {"end": 40, "dt": 0.01}}
    steady = curlew.run(deck, "model.forcing=sin(pi*x)*sin(pi*y)")
    for onset in ("(t>1)", "(1 - exp(-t^4))"):
        late = curlew.run(deck, f"model.forcing={onset}*sin(pi*x)*sin(pi*y)")
        assert last(late, "energy") == pytest.approx(last(steady, "energy"), rel=1e-3)
        assert late.summary["time"] < 40


# ---- Waves, drag and inflow ----


@pytest.mark.parametrize("amplitude", [1e-3, 0.3])
def test_a_rossby_wave_keeps_its_energy(curlew, amplitude):
    run = curlew.run(periodic_flow(50, f"{amplitude}*sin(x)", beta=1))
    assert last(run, "energy") == pytest.approx(run.history["energy"][0], rel=0.01)


def test_drag_damps_at_its_rate(curlew):
    run = curlew.run(periodic_flow(5, "1e-3*sin(x)", drag=1))
    assert last(run, "energy") / run.history["energy"][0] == pytest.approx(math.exp(-10), rel=0.01)


@pytest.mark.parametrize("cells", [[200], [60, 6]])
def test_a_shock_enters_through_a_wall(curlew, cells):
    assert last(curlew.run(inflow(cells)), "total") == pytest.approx(0.5, rel=0.01)


def test_a_users_oscillator_keeps_its_phase_and_size(curlew):
    fields = curlew.run(oscillators(30)).fields
    assert (fields["u"][0], fields["v"][0]) == pytest.approx(
        (math.cos(30), -math.sin(30)), abs=0.01
    )


def test_a_sharp_edge_does_not_excuse_an_error_in_a_reaction(curlew):
    """Without u, v decays at the rate F + k."""
    deck = {
        "model": {"name": "gray_scott", "Du": 0, "Dv": 0, "F": 0, "k": 1},
        "grid": {"cells": [16, 16]},
        "initial": {"u": 0, "v": "x < 0.5"},
        "time": {"end": 2},
    }
    assert last(curlew.run(deck), "max_v") == pytest.approx(math.exp(-2), rel=0.01)


# ---- The keys ----


def test_the_error_falls_with_the_tolerance(curlew):
    """In the mode of the grid that decays at the rate 4 sin^2(pi h) / h^2."""
    deck = rod(0, 0.05, cells=16, diffusivity=1) | {"initial": {"u": "cos(2*pi*x)"}}
    exact = math.cos(math.pi / 16) * math.exp(-0.05 * (32 * math.sin(math.pi / 16)) ** 2)
    for tolerance in (1e-4, 1e-6):
        run = curlew.run(deck, f"time.tolerance={tolerance}")
        error = 1 - run.fields["u"][0] / exact
        assert 0.1 * tolerance < error / run.summary["step"] < 1.2 * tolerance


def test_max_dt_bounds_the_step(curlew):
    assert curlew.run(rod(1, 600), "time.max_dt=3").summary["step"] == 200
    assert curlew.run(rod(1, 600), "time.max_dt=300").summary["step"] == 15
    assert "3 at first" in curlew("check", curlew.write_deck(rod(1, 600)), "time.max_dt=3").stdout


@pytest.mark.parametrize("source", ["sin(20*t)", "t", "t < 0.5", "exp(-((t - 0.5)/0.05)^2)"])
def test_a_step_that_is_short_enough_is_kept(curlew, source):
    deck = rod(source, 1, cells=64, diffusivity=1)
    stable = float(np.float32(0.4 / 64**2))
    assert curlew.run(deck).digest == curlew.run(deck, f"time.dt={stable!r}").digest


def test_a_model_that_counts_its_steps_keeps_them(curlew):
    run = curlew.run(oscillators(15, counts=True))
    assert (run.fields["u"][0], run.stderr) == (11, "")


# ---- Warnings ----


@pytest.mark.parametrize(
    ("deck", "cause"),
    [
        (rod("gauss(t)", 600), "model.source: no step is short enough"),
        (rod(0, 60) | {"initial": {"u": "x < 0.5"}}, "too few steps"),
        (oscillators(15, counts=True, force="sin(t)"), "changes its fields with each step"),
        (inflow([200], viscosity=1e-4) | {"boundary": {"x_low": {"neumann": 5}}}, "fallen steeply"),
    ],
)
def test_a_step_that_may_be_wrong_gives_a_warning(curlew, deck, cause):
    (warning,) = curlew.run(deck).stderr.splitlines()
    assert cause in warning and "set time.dt" in warning
    assert "time.dt" not in curlew.run(deck, "time.dt=1e-3", "time.end=0.5").stderr


def test_a_file_of_frames_needs_a_fixed_step(curlew):
    np.save(curlew.folder / "frames.npy", np.ones((20, 100)))
    deck = rod({"file": "frames.npy"}, 600)
    for result in (curlew.run(deck), curlew("check", curlew.write_deck(deck))):
        assert "each step takes one frame" in result.stderr and "time.dt" in result.stderr
    assert last(curlew.run(deck, "time.dt=30"), "total") == pytest.approx(600)


def test_a_stop_before_the_last_frame_gives_a_warning(curlew):
    np.save(curlew.folder / "calm.npy", np.arange(40)[:, None, None] // 30 * np.ones((8, 8)))
    deck = periodic_flow(0.4, cells=8, steady_tolerance=1e-4, forcing={"file": "calm.npy"})
    assert "later frames of" in curlew.run(deck, "time.dt=0.01").stderr


def test_rounding_is_still_noticed_under_a_shortened_step(curlew):
    deck = rod("1e-3*sin(t)", 20) | {"initial": {"u": 300}}
    assert "f32 rounding is losing" in curlew.run(deck).stderr


# ---- The same bits ----


@pytest.mark.parametrize("name", SHORTENED)
def test_shortened_steps_are_the_same_however_the_run_goes(curlew, name):
    alone = curlew.run(SHORTENED[name])
    assert "the time step is cut" in alone.stdout
    curlew.run(SHORTENED[name], "time.end=0.4", workers=3, out="parts")
    assert_same_results(curlew.run(SHORTENED[name], "--resume", out="parts"), alone)
    assert curlew.run(SHORTENED[name], "output={}").digest == alone.digest


@pytest.mark.ulfm
def test_shortened_steps_are_the_same_after_faults(curlew):
    faults = drills(
        {"fault": "nan", "phase": "halo", "rank": 0, "step": 100},
        {"fault": "nan", "phase": "trial", "rank": 0, "step": 200},
        {"fault": "kill", "phase": "trial", "rank": 1, "step": 300},
    )
    struck = curlew.run(SHORTENED["inflow"], faults, "parallel.standby=1", workers=2)
    assert recoveries(struck) == [("verify", 0), ("death", 1)]
    assert_same_results(struck, curlew.run(SHORTENED["inflow"]))


def test_snapshots_are_not_repeated_while_the_step_is_tiny(curlew):
    """0.3 / 0.1 rounds to less than 3."""
    first = curlew.run(rod(1, 0.3), "time.dt=0.1")
    tiny = "time.dt=1e-12", "time.steps=5", "output.interval=0.1"
    run = curlew.run(rod(1, 0.3), *tiny, "--restart", first.checkpoints[-1], timeout=10)
    assert len(run.snapshots) == 2


# ---- Calibration ----


@pytest.mark.parametrize(
    ("guess", "truth"),
    [
        ({"start": 50, "as": "$*(t<1)"}, 100),
        ({"start": 2, "as": "100*(t<$)"}, 1),
        ({"start": 30, "as": "2000*t*(abs(t - $) < 5e-4)"}, 50),
    ],
)
def test_a_pulse_is_fitted(curlew, guess, truth):
    observed = {"t": [100, 200, 300, 400], "x": [0.2, 0.5, 0.2, 0.5], "u": [100] * 4}
    result = fit(curlew, with_fit(curlew, rod(0, 600), observed, {"model.source": guess}))
    assert result.summary["parameters"]["model.source"] == pytest.approx(truth, rel=0.01)


# ---- Going on from the end ----


def test_a_flow_goes_on_without_loss_from_its_checkpoint_only(curlew):
    deck = periodic_flow(1, "40*gauss(1)", viscosity=2e-3)
    first, whole = curlew.run(deck), curlew.run(deck, "time.end=2")
    assert curlew.run(deck, "time.end=2", "--restart", first.checkpoints[-1]).digest == whole.digest
    snapshot = f"initial.vorticity={{file: {first.dir / 'final.h5'}, dataset: /fields/vorticity}}"
    assert "use --resume or --restart" in curlew.run(deck, snapshot).stderr
