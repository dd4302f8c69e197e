"""`curlew calibrate`. All observations here are synthetic."""

import csv
import os
import signal

import numpy as np
import pytest

from burgers_fit import EXACT, SHIPPED, samples
from fitting import KAPPA, fit, outcome, rod, start, with_fit, write_table
from harness import INPUTS

BURGERS = INPUTS / "burgers_fit.yaml"


def column(result, file, name):
    with (result.dir / file).open() as stream:
        return [row[name] for row in csv.DictReader(stream)]


# ---- Accuracy ----


def test_the_burgers_benchmark(curlew):
    shipped = np.loadtxt(SHIPPED, delimiter=",", skiprows=2)
    assert shipped == pytest.approx(np.column_stack(list(samples(0).values())), abs=1e-8)
    result = fit(curlew, BURGERS)
    found = result.summary["parameters"]
    assert found["model.advection"] == pytest.approx(EXACT["model.advection"], rel=1e-4)
    assert found["model.viscosity"] == pytest.approx(EXACT["model.viscosity"], rel=5e-4)
    assert result.summary["status"] == "complete"
    assert result.summary["converged"]
    assert result.stderr == ""
    assert set(column(result, "misfit.csv", "method")) == {"start", "adamw", "least_squares"}
    assert (np.diff(np.array(column(result, "misfit.csv", "misfit"), float)) < 0).all()
    assert "digest " + result.digest in curlew("run", result.dir / "fitted.yaml").stdout


@pytest.mark.long
def test_standard_errors_are_honest_with_noise(curlew):
    """Run it with -s for the figures in the manual."""
    draws, errors, scores = 70, [], []
    exact = np.array(list(EXACT.values()))
    for seed in range(1, 1 + draws):
        table = write_table(curlew.folder / "draw.csv", samples(seed, noise=0.01))
        summary = fit(curlew, BURGERS, f"calibrate.observations={table}").summary
        assert summary["converged"]
        miss = np.array([summary["parameters"][key] for key in EXACT]) - exact
        errors.append(abs(miss) / exact)
        scores.append(miss / [summary["standard_errors"][key] for key in EXACT])
    spread = np.sqrt(np.mean(np.square(scores), axis=0))
    within = [np.mean(np.abs(scores) < width, axis=0) for width in (1, 2)]
    print("median error, %:", *(100 * np.median(errors[:n], axis=0) for n in (10, draws)))
    print("rms of error / standard error:", spread, "within one and two:", *within)
    assert spread == pytest.approx(1, abs=3 / np.sqrt(2 * draws))
    assert (within[1] > 0.88).all()


def test_a_linear_problem_gets_the_textbook_answer_and_errors(curlew):
    """u = initial + source t, from samples of unequal quality."""
    random = np.random.default_rng(4)
    t, sigma = random.uniform(0, 1, 30), random.uniform(0.01, 0.1, 30)
    u = -3 + 2 * t + sigma * random.standard_normal(30)
    deck = {"model": {"name": "diffusion"}, "grid": {"cells": [4]}, "time": {"end": 1, "dt": 0.01}}
    columns = {"time": t, "x": t, "u": u, "sigma": sigma}
    summary = fit(
        curlew, with_fit(curlew, deck, columns, {"model.source": {"start": 0}, "initial.u": {}})
    ).summary
    best, covariance = np.polyfit(t, u, 1, w=1 / sigma, cov=True)
    errors = np.sqrt(np.diag(covariance))
    assert (abs(list(summary["parameters"].values()) - best) < 0.02 * errors).all()
    assert list(summary["standard_errors"].values()) == pytest.approx(errors, rel=2e-3)
    assert summary["correlations"][0][1] == pytest.approx(covariance[0, 1] / errors.prod(), 1e-3)


def sampling_error(curlew, deck, columns):
    deck = with_fit(curlew, deck, columns, {KAPPA: {"start": 1e-9}}, iterations=0)
    return abs(np.array(column(fit(curlew, deck), "residuals.csv", "residual"), float)).max()


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_a_quintic_is_sampled_exactly_up_to_walls_and_corners(curlew, dims):
    points = np.random.default_rng(5).uniform(-0.2, 1.2, (dims, 300)).clip(0, 1)
    columns = dict(zip("xyz", points, strict=False))
    deck = {
        "model": {"name": "diffusion"},
        "grid": {"cells": [9, 7, 6][:dims]},
        "initial": {"u": "(x" + "".join(f" - {axis}/2" for axis in "yz"[: dims - 1]) + ")^5"},
        "time": {"end": 0},
    }
    u = (points[0] - points[1:].sum(axis=0) / 2) ** 5
    assert sampling_error(curlew, deck, {"t": 0 * u, **columns, "u": u}) < 1e-5


def test_sampling_is_of_sixth_order_across_a_periodic_seam(curlew):
    x = np.linspace(0, 1, 301)
    deck = {
        "model": {"name": "diffusion"},
        "boundary": {"all": "periodic"},
        "initial": {"u": "cos(2*pi*x)"},
        "time": {"end": 0},
    }
    columns = {"t": 0 * x, "x": x, "u": np.cos(2 * np.pi * x)}
    for cells in (8, 16):
        bound = 5 / 1024 * (2 * np.pi / cells) ** 6  # of the centred stencil
        assert sampling_error(curlew, deck | {"grid": {"cells": [cells]}}, columns) < bound


@pytest.mark.parametrize("end", [{"end": 2}, {"steps": 16}])
def test_a_cubic_in_time_is_sampled_exactly(curlew, end):
    t = np.array([0, 0.01, 0.125, 0.2, 0.2, 1.1, 1.99, 2])
    deck = {
        "model": {"name": "diffusion", "source": "3*t^2", "integrator": "rk3"},
        "grid": {"cells": [3]},
        "time": {"dt": 0.125, **end},
    }
    assert sampling_error(curlew, deck, {"t": t, "x": t / 2, "u": t**3}) < 3e-6


# ---- Other keys and models ----


def test_a_wall_value_a_length_and_a_factor_in_an_expression(curlew):
    """A rod of length 1.2 starts as 2x, with one end held at 5."""
    t, x = np.random.default_rng(6).uniform([0.2, 0], 1, (100, 2)).T
    n = np.arange(1, 30)[:, None]
    modes = np.sin(n * np.pi * x / 1.2) * np.exp(-0.2 * (n * np.pi / 1.2) ** 2 * t)
    u = 5 * x / 1.2 + (5 - 2 * 1.2) * (2 * (-1) ** n / (n * np.pi) * modes).sum(axis=0)
    parameters = {
        "boundary.x_high.dirichlet": {"start": 4},
        "grid.upper": {"start": 1.5, "min": 1},
        "initial.u": {"start": 1, "as": "$*x"},
    }
    deck = with_fit(curlew, rod(curlew), {"t": t, "x": x, "u": u}, parameters)
    found = fit(curlew, deck, f"{KAPPA}=0.2").summary["parameters"]
    assert list(found.values()) == pytest.approx([5, 1.2, 2], rel=2e-3)


@pytest.mark.parametrize("first", [0, 1e-4, 10])
def test_a_start_that_is_far_off(curlew, first):
    summary = fit(curlew, rod(curlew, {KAPPA: {"start": first}}), "grid.cells=[32]").summary
    assert summary["parameters"][KAPPA] == pytest.approx(0.1, rel=1e-3)
    assert (summary["converged"], summary["failed_runs"]) == (True, 0)


def taylor_green(curlew, parameters):
    t, x, y = np.random.default_rng(7).uniform(0, [1, 2 * np.pi, 2 * np.pi], (100, 3)).T
    fade = np.exp(-2 * 0.1 * t)
    u, vorticity = fade * np.sin(x) * np.cos(y), 2 * fade * np.sin(x) * np.sin(y)
    deck = {
        "model": {"name": "flow"},
        "grid": {"cells": [64, 64], "upper": "2*pi"},
        "boundary": {"all": "periodic"},
        "initial": {"vorticity": "2*sin(x)*sin(y)"},
        "time": {"end": 1},
    }
    columns = {"t": t, "x": x, "y": y, "u": u, "vorticity": vorticity}
    return with_fit(curlew, deck, columns, parameters, adamw_steps=2)


def test_flow_from_two_fields(curlew):
    result = fit(curlew, taylor_green(curlew, {"model.viscosity": {"start": 0.05}}))
    assert result.summary["parameters"]["model.viscosity"] == pytest.approx(0.1, rel=0.05)
    assert result.summary["observations"] == 200


def test_a_steady_flow_gives_its_lid_speed(curlew):
    deck = {
        "model": {"name": "flow", "viscosity": 0.1, "steady_tolerance": 1e-3},
        "grid": {"cells": [12, 12]},
        "boundary": {"y_high": {"no_slip": 1}},
        "time": {"end": 1e6},
    }
    y = (np.arange(12) + 0.5) / 12
    columns = {"t": 1e6 + 0 * y, "x": y[4] + 0 * y, "y": y, "u": curlew.run(deck).fields["u"]}
    columns["u"] = columns["u"].reshape(12, 12)[:, 4]
    parameters = {"boundary.y_high.no_slip": {"start": 0.7}}
    result = fit(curlew, with_fit(curlew, deck, columns, parameters, adamw_steps=0))
    assert result.summary["parameters"]["boundary.y_high.no_slip"] == pytest.approx(1, rel=1e-4)


def test_a_user_model(curlew):
    t, x = np.random.default_rng(8).uniform(0, 1, (2, 50))
    deck = {
        "model": {"file": str(INPUTS / "models/wave.c")},
        "grid": {"cells": [100]},
        "boundary": {"all": "periodic"},
        "initial": {"u": "sin(2*pi*x)"},
        "time": {"end": 1},
    }
    columns = {"t": t, "x": x, "u": np.sin(2 * np.pi * x) * np.cos(2 * np.pi * 0.7 * t)}
    result = fit(curlew, with_fit(curlew, deck, columns, {"model.speed": {"start": 0.5}}))
    assert result.summary["parameters"]["model.speed"] == pytest.approx(0.7, rel=1e-3)


# ---- Fits that deserve a warning ----


def test_parameters_that_cannot_be_told_apart(curlew):
    """One mode fades at 2 viscosity + drag."""
    parameters = {"model.viscosity": {"start": 0.02}, "model.drag": {"start": 0.05}}
    result = fit(curlew, taylor_green(curlew, parameters))
    assert "model.viscosity and model.drag cannot be told apart" in result.stderr
    assert list(result.summary["standard_errors"].values()) == [None, None]
    assert np.dot(list(result.summary["parameters"].values()), [2, 1]) == pytest.approx(0.2, 0.05)


def test_a_parameter_on_a_bound(curlew):
    parameters = {KAPPA: {"max": 0.08}, "initial.u": {"start": 1, "as": "$*sin(pi*x)"}}
    result = fit(curlew, rod(curlew, parameters))
    assert f"{KAPPA} ended on its max, 0.08" in result.stderr
    assert max(map(float, column(result, "misfit.csv", KAPPA))) == 0.08
    assert result.summary["verdicts"] == {KAPPA: "on_bound", "initial.u": "fitted"}
    assert result.summary["converged"]


def test_a_parameter_with_no_effect_is_left_alone(curlew):
    t = np.linspace(0, 1, 9)
    deck = {"model": {"name": "diffusion"}, "grid": {"cells": [8]}, "time": {"end": 1}}
    parameters = {KAPPA: {"start": 0.3}, "initial.u": {"start": 1}}
    result = fit(curlew, with_fit(curlew, deck, {"t": t, "x": t, "u": 3 + 0 * t}, parameters))
    assert f"the observations do not depend on {KAPPA}" in result.stderr
    assert result.summary["parameters"] == {KAPPA: 0.3, "initial.u": pytest.approx(3)}


def test_unstable_trials_are_survived(curlew):
    """This step is stable up to a diffusivity of 0.11, and then of 0.085."""
    result = fit(curlew, rod(curlew), "time.dt=0.00139", "calibrate.learning_rate=2")
    assert result.summary["failed_runs"] > 0
    assert result.summary["parameters"][KAPPA] == pytest.approx(0.1, rel=1e-3)
    result = fit(curlew, rod(curlew), "time.dt=0.0018")
    assert "the fit has not converged" in result.stderr
    assert not result.summary["converged"]
    result = fit(curlew, rod(curlew), "time.dt=0.01", expect=3)
    assert "unstable at the starting values" in result.stderr
    assert result.summary["status"] == "unstable"


# ---- Workers, stops and folders ----


@pytest.mark.core
def test_any_number_of_workers_gives_the_same_bits(curlew):
    deck = rod(curlew, {KAPPA: {}, "boundary.all.dirichlet": {"start": 0.1}}, noise=0.02)
    alone, three = fit(curlew, deck), fit(curlew, deck, "-n", 3, "parallel.standby=1")
    assert outcome(alone) == outcome(three)
    assert three.summary["workers"] == 3
    assert three.stdout.count("converged") == 1


def test_a_stop_and_a_lost_worker_change_nothing(curlew):
    deck = rod(curlew, noise=0.02) | {"grid": {"cells": [300]}}

    def iterations(job):
        history = job.dir / "misfit.csv"
        return history.read_text().count("\n") - 2 if history.exists() else 0

    job = start(curlew, deck, out="fit")
    job.wait_until(lambda: iterations(job) >= 1)
    job.process.send_signal(signal.SIGINT)
    stopped = job.wait(75)
    assert "go on with --resume" in stopped.stderr
    assert stopped.summary["status"] == "stopped"
    assert stopped.summary["parameters"][KAPPA] > 0.05
    before = iterations(job)

    job = start(curlew, deck, "--resume", "-n", 2, out="fit")
    job.wait_until(lambda: iterations(job) > before)
    os.kill(job.status["ranks"][1]["pid"], signal.SIGKILL)
    resumed = job.wait()
    assert resumed.summary["relaunches"] == 1
    assert outcome(resumed) == outcome(fit(curlew, deck))


def test_earlier_results_are_kept_unless_forced(curlew):
    deck = rod(curlew, noise=0.02)
    short = fit(curlew, deck, "calibrate.iterations=2", out="fit")
    assert "higher calibrate.iterations" in short.stderr
    assert short.summary["iterations"] == 2
    assert "--force" in fit(curlew, deck, out="fit", expect=2).stderr
    for other, change, words in (
        (deck, "grid.cells=[32]", "grid.cells"),
        (deck, f"calibrate.parameters.{KAPPA}.max=1", "calibrate.parameters have changed"),
        (rod(curlew), "time.end=1", "calibrate.observations have changed"),
    ):
        assert words in fit(curlew, other, "--resume", change, out="fit", expect=2).stderr
    assert short.summary["iterations"] == 2
    resumed = fit(curlew, deck, "--resume", out="fit")
    assert outcome(resumed) == outcome(fit(curlew, deck))

    state = resumed.dir / "calibration.state"
    state.write_bytes(state.read_bytes().replace(b"\0" * 8, b"\1" * 8, 1))
    assert "is damaged" in fit(curlew, deck, "--resume", out="fit", expect=2).stderr
    assert fit(curlew, deck, "--force", out="fit").summary["converged"]
    curlew.run(deck, "--force", out="fit")
    assert not (resumed.dir / "fitted.yaml").exists()
    assert "holds a run" in fit(curlew, deck, "--resume", out="fit", expect=2).stderr


def test_force_spares_a_result_that_the_deck_reads(curlew):
    deck = rod(curlew)
    source = curlew.run(deck, "time.steps=1", out="fit").dir / "final.h5"
    deck["initial"] = {"u": {"file": str(source), "dataset": "/fields/u"}}
    refusal = fit(curlew, deck, "--force", out="fit", expect=2)
    assert source.exists()
    assert "would delete it" in refusal.stderr


# ---- Input ----


def test_a_table_from_a_spreadsheet_gives_the_same_fit(curlew):
    deck = rod(curlew)
    clean = fit(curlew, deck).summary
    table = curlew.folder / deck["calibrate"]["observations"]
    rows = table.read_text().replace(",", ";").replace(".", ",").splitlines()[:0:-1]
    rows += ["0,5;0,5;", "0,5;0,5;NaN", "0,5;0,5;-99"]
    lines = ["Rod 7", "Time (s);X (m);U;Probe", *(f"{row};a" for row in rows)]
    table.write_text("\r\n".join(lines), "utf-8-sig")
    result = fit(curlew, deck)
    assert "200 observations; values skipped as NaN, infinite or -99: 2" in result.stdout
    assert "columns not used: Probe" in result.stdout
    assert result.summary["parameters"] == clean["parameters"]


@pytest.mark.parametrize(
    ("override", "words"),
    [
        ("iteration=5", "calibrate.iteration: unknown key 'iteration'; did you mean 'iterations'?"),
        ("iterations=-1", "a whole number from 0 to 1000"),
        ("observations=null", "observations is required"),
        ("observations=absent.csv", "absent.csv"),
        ("parameters=[a]", "expected one deck key or more"),
        (f"parameters.{KAPPA}=null", "expected one deck key or more"),
        (f"parameters={{{KAPPA}: 3}}", "expected keys, as in {start:"),
        (f"parameters.{KAPPA}.strat=1", "did you mean 'start'?"),
        (f"parameters.{KAPPA}.min=1", "the start (0.05) must lie between min (1)"),
        (f"parameters.{KAPPA}={{min: 2, max: 1}}", "min (2) must be below max (1)"),
        (f"parameters.{KAPPA}.min=-1", "the deck does not take its min, -1"),
        ("parameters.model.difusivity={}", "did you mean 'diffusivity'?"),
        ("parameters.diffusivity={}", f"did you mean '{KAPPA}'?"),
        ("parameters.model.compensated.start=1", "this key is not a number"),
        ("parameters.grid.cells.start=9", "only a number under constants, model"),
        ("parameters.initial.u={}", "start is required"),
        ("parameters.initial.u={start: 1, as: x}", "an expression with $"),
        ("parameters.initial.w.start=1", "initial.w"),
    ],
)
def test_a_bad_section_is_refused(curlew, override, words):
    deck = curlew.write_deck(rod(curlew))
    assert words in curlew("check", deck, f"calibrate.{override}", expect=2).stderr


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("t,u\n1,1\n", "'x'"),
        ("t,x,w\n1,1,1\n", "one column named for a field of diffusion: u"),
        ("t,x,u\n1,1,1\n1.5,1,1\n", "bad.csv:3: t is 1.5, but the run goes from 0 to 1"),
        ("t,x,u\n1,-0.1,1\n", "bad.csv:2: x is -0.1, but the grid goes from 0 to 1"),
        ("t,x,u\n1,1,1\n1,,1\n", "bad.csv:3: the row has a value, but no finite x"),
        ("t,x,u,sigma_u\n1,1,1,0\n", "bad.csv:2: expected a sigma"),
        ("t,x,u\n1,1,nan\n", "0 usable values"),
    ],
)
def test_a_bad_table_is_refused_before_anything_is_written(curlew, text, words):
    (curlew.folder / "bad.csv").write_text(text)
    result = fit(curlew, rod(curlew), "calibrate.observations=bad.csv", expect=2)
    assert words in result.stderr
    assert not result.dir.exists()


def test_a_fault_token_that_decides_the_fit_is_named(curlew):
    deck = rod(curlew, noise=0.01)
    rows = "".join(f"0.5,{i / 30},{-9999 if i == 7 else 1}\n" for i in range(30))
    (curlew.folder / "token.csv").write_text(f"t,x,u\n{rows}")
    warnings = fit(curlew, deck, "calibrate.observations=token.csv").stderr
    assert "one observation makes 100% of the squared misfit: it is -9999" in warnings
    assert "on line 9 of the table" in warnings


def test_a_deck_with_nothing_to_fit_is_refused_once(curlew):
    result = fit(curlew, INPUTS / "burgers.yaml", "-n", 2, expect=2)
    assert result.stderr.count("a section such as `calibrate:") == 1
