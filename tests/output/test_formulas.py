"""output.history and output.derived, against NumPy and exact solutions."""

import csv
import math

import numpy as np
import pytest

import curlew as package
from fitting import fit
from harness import ROOT, read_fields
from recovering import assert_same_results, drills, recoveries

DOUBLE = {"name": "diffusion", "precision": "double"}
NX, NY = 300, 14  # a row is longer than the interpreter's run
HX, HY = 2 / NX, 1 / NY
X, Y = np.meshgrid((np.arange(NX) + 0.5) * HX, (np.arange(NY) + 0.5) * HY)

# Diffusion reads one cell away, and these read two, and the corners.
DECK = {
    "model": DOUBLE | {"diffusivity": 0.01},
    "grid": {"cells": [NX, NY], "upper": [2, 1]},
    "boundary": {"all": "periodic", "y_low": {"dirichlet": 0.25}, "y_high": {"neumann": 2}},
    "initial": {"u": "sin(pi*x)*y + 0.1*noise(1)"},
    "time": {"steps": 40},
    "output": {
        "every": 15,
        "history_every": 10,
        "probes": {"p": [0.667, 0.02]},
        "derived": {
            "U": "hypot(u, x) - t*y",
            "twist": "dx(dy(u))",
            "stiff": "lap(lap(u))",
            "spread": "div((2 + y*sin(pi*x))*grad(u))",
        },
        "history": {
            "Total": "integral(u)",
            "bent": "mean(U*twist)",
            "low": "minimum(stiff)",
            "high": "maximum(u/(1 + y))",
            "wall": "integral(u, y_low)",
            "flux": "mean(dy(u), y_high)",
        },
    },
    "checkpoint": {"every": 20},
}


def small(model="diffusion", **output):
    return {
        "model": {"name": model},
        "grid": {"cells": [16, 12]},
        "time": {"steps": 4},
        "output": output,
    }


def padded(u, layers):
    """With the ghost cells of DECK's boundary conditions."""
    u = np.pad(
        np.pad(u, [(0, 0), (layers, layers)], "wrap"), [(layers, layers), (0, 0)], "symmetric"
    )
    u[:layers] = 2 * 0.25 - u[:layers]
    u[-layers:] += 2 * HY * (2 * np.arange(layers)[:, None] + 1)
    return u


def spread(k, u):
    """div(k grad u), one layer further in. A face has the harmonic mean of k."""
    along_x = np.diff(2 / (1 / k[1:-1, 1:] + 1 / k[1:-1, :-1]) * np.diff(u[1:-1], axis=1), axis=1)
    along_y = np.diff(
        2 / (1 / k[1:, 1:-1] + 1 / k[:-1, 1:-1]) * np.diff(u[:, 1:-1], axis=0), axis=0
    )
    return along_x / HX**2 + along_y / HY**2


def laplacian(u):
    return spread(np.ones_like(u), u)


def assert_close(found, expected):
    assert np.abs(found - expected).max() <= 1e-11 * np.abs(expected).max()


@pytest.fixture(scope="module")
def calm(module_curlew):
    return module_curlew.run(DECK)


# ---- Values ----


def test_derived_fields_agree_with_numpy(calm):
    fields, t = calm.fields, calm.summary["time"]
    u = padded(fields["u"], 1)
    x, y = np.meshgrid((np.arange(-1, NX + 1) + 0.5) * HX, (np.arange(-1, NY + 1) + 0.5) * HY)
    assert_close(fields["U"], np.hypot(fields["u"], X) - t * Y)
    assert_close(
        fields["twist"], (u[2:, 2:] - u[2:, :-2] - u[:-2, 2:] + u[:-2, :-2]) / (4 * HX * HY)
    )
    assert_close(fields["stiff"], laplacian(laplacian(padded(fields["u"], 2))))
    assert_close(fields["spread"], spread(2 + y * np.sin(np.pi * x), u))


def test_columns_agree_with_numpy(calm):
    fields, last = calm.fields, {name: column[-1] for name, column in calm.history.items()}
    probed = [f"p.{name}" for name in ["u", *DECK["output"]["derived"]]]
    assert list(last) == [
        "step",
        "time",
        "total",
        "min",
        "max",
        *DECK["output"]["history"],
        *probed,
    ]
    assert np.array_equal(calm.history["Total"], calm.history["total"])
    bent = math.fsum((fields["U"] * fields["twist"]).flat) / (NX * NY)
    assert last["bent"] == pytest.approx(bent, rel=1e-12)
    assert last["low"] == fields["stiff"].min()
    assert last["high"] == pytest.approx((fields["u"] / (1 + Y)).max(), rel=1e-15)
    assert last["wall"] == pytest.approx(0.25 * 2, rel=1e-13)
    assert last["flux"] == pytest.approx(2, rel=1e-12)
    first, second = (np.interp(0.667, X[0], row) for row in fields["stiff"][:2])
    assert last["p.stiff"] == pytest.approx(first + (0.02 / HY - 0.5) * (second - first), rel=1e-9)


def test_the_nusselt_number_of_a_heated_slab(curlew):
    """1 + 2 sum exp(-n^2 pi^2 t) on the hot face, and with alternating signs on the cold one."""
    history = {"hot": "mean(-dx(u), x_low)", "cold": "integral(-dx(u), x_high)"}
    deck = {
        "model": {"name": "diffusion"},
        "grid": {"cells": [64, 3, 3], "upper": [1, 2, 3]},
        "boundary": {"x_low": {"dirichlet": 1}, "x_high": {"dirichlet": 0}},
        "time": {"end": 0.1},
        "output": {"history": history},
    }
    found, n = curlew.run(deck).history, np.arange(1, 20)
    terms = np.exp(-((n * np.pi) ** 2) * 0.1)
    assert found["hot"][-1] == pytest.approx(1 + 2 * terms.sum(), rel=1e-3)
    assert found["cold"][-1] == pytest.approx(6 * (1 + 2 * ((-1) ** n * terms).sum()), rel=1e-3)


def test_a_coefficient_is_not_evaluated_beyond_a_wall(curlew):
    """The first has no value beyond the wall, and the second none on it."""
    deck = small(derived={"root": "dx(sqrt(x)*u)", "pole": "dx(log(x)*u)"})
    fields = curlew.run(deck | {"model": DOUBLE, "initial": {"u": 1}}).fields
    first, second = 0.5 / 16, 1.5 / 16
    assert fields["root"][:, 0] == pytest.approx(8 * (second**0.5 + first**0.5))
    assert fields["pole"][:, 0] == pytest.approx(8 * np.log(second / first))


def test_constants_and_walls_that_vary_have_the_time_of_the_row(curlew):
    k = np.random.default_rng(1).random((12, 16))
    np.save(curlew.folder / "k.npy", k)
    (curlew.folder / "ramp.csv").write_text("t,g\n0,1\n1,3\n")
    history = {
        "wall": "mean(u, x_low)",
        "weighed": "mean(g*k)",
        "cooling": "mean(dy(u) + 5*u, y_high)",
    }
    deck = small(history=history, derived={"slope": "dx(k)"}, history_every=3) | {
        "model": DOUBLE,
        "constants": {"k": {"file": "k.npy"}, "g": {"table": "ramp.csv", "column": "g"}},
        "boundary": {"x_low": {"dirichlet": "g*y"}, "y_high": {"robin": {"h": 5, "value": 20}}},
        "time": {"end": 0.01},
    }
    result = curlew.run(deck, workers=2)
    found, g = result.history, 1 + 2 * result.history["time"]
    assert found["wall"] == pytest.approx(g / 2, rel=1e-13)
    assert found["weighed"] == pytest.approx(g * k.mean(), rel=1e-13)
    assert found["cooling"] == pytest.approx(100, rel=1e-13)
    k = np.pad(k, [(0, 0), (1, 1)], "edge")
    assert_close(result.fields["slope"], (k[:, 2:] - k[:, :-2]) * 8)


def test_solid_cells_are_left_out(curlew):
    history = {name: f"{name}(height)" for name in ("integral", "mean", "minimum", "maximum")}
    history |= {"none": "minimum(u, x_low)", "part": "integral(1, y_low)"}
    deck = small(history=history) | {"initial": {"u": 1}}
    deck["model"] = {
        "name": "equations",
        "let": {"height": "u*sqrt(x - 0.25)"},
        "equations": ["dt(u) = lap(u)"],
        "solid": "0.25 - x",
    }
    last = [column[-1] for column in curlew.run(deck, workers=2).history.values()][-6:]
    height = np.sqrt((np.arange(12) + 0.5) / 16)
    expected = [height.sum() / 16, height.mean(), height[0], height[-1], np.nan, 0.75]
    assert last == pytest.approx(expected, nan_ok=True)


def test_staggered_fields_are_taken_as_snapshots_show_them(curlew):
    deck = small(derived={"same": "dye", "slope": "dx(u) + dy(dy(dye))"})
    deck["model"] = {"file": str(ROOT / "tests/support/staggered.c")}
    deck["initial"] = {"u": "noise(1)", "dye": "noise(2)"}
    deck["boundary"] = {"y_low": "periodic", "y_high": "periodic", "x_low": {"u": {"dirichlet": 0}}}
    deck["boundary"]["x_high"] = deck["boundary"]["x_low"]
    result = curlew.run(deck)
    u, dye = result.fields["u"], result.fields["dye"]
    u = np.hstack([-u[:, :1], u, -u[:, -1:]])
    bend = (np.roll(dye, 1, 0) - 2 * dye + np.roll(dye, -1, 0)) * 12**2
    assert np.array_equal(result.fields["same"], dye)
    assert_close(result.fields["slope"], (u[:, 2:] - u[:, :-2]) * 8 + bend)
    assert_same_results(curlew.run(deck, "parallel.shards=[2, 2]", workers=4), result)


def test_flow_has_derivatives_along_its_periodic_axes_only(curlew):
    deck = small("flow")
    deck["boundary"] = {"x_low": "periodic", "x_high": "periodic"}
    deck["initial"] = {"vorticity": "sin(2*pi*x)*y"}
    result = curlew.run(deck, "output.derived.d=dx(dx(dx(psi))) + vorticity", workers=2)
    psi = result.fields["psi"].astype(float)
    ahead = {n: np.roll(psi, -n, 1) - np.roll(psi, n, 1) for n in (1, 2)}
    expected = (ahead[2] - 2 * ahead[1]) * 16**3 / 2 + result.fields["vorticity"]
    assert result.fields["d"] == pytest.approx(expected, abs=1e-6)
    assert result.digest == curlew.run(deck).digest
    assert "no values of u beyond" in curlew.run(deck, "output.derived.d=dy(u)", expect=2).text


def test_nan_is_written_and_does_not_stop_the_run(curlew):
    history = {name: f"{name}(s)" for name in ("integral", "mean", "minimum", "maximum")}
    probes = {"edge": [7.5 / 16, 0.5], "within": [0.9, 0.5]}
    deck = small(derived={"s": "sqrt(0.5 - x + u)"}, history=history, probes=probes)
    result = curlew.run(deck)
    assert result.history_text.splitlines()[-1].count(",nan") == 5
    assert result.history["edge.s"][-1] == pytest.approx(np.sqrt(0.5 / 16))
    assert np.array_equal(np.isnan(result.fields["s"][0]), np.arange(16) >= 8)
    curlew("render", result.dir, "--field", "s", "-o", "s.png")


# ---- The same bits ----


@pytest.mark.parametrize("shards", ["3x1", "1x3"])
def test_workers_and_threads_change_nothing(curlew, calm, shards):
    result = curlew.run(DECK, f"parallel.shards={shards}", "parallel.threads=2", workers=3)
    assert_same_results(result, calm)


def test_formulas_do_not_change_the_run(curlew, calm):
    plain = curlew.run(DECK | {"output": {}})
    assert plain.digest == calm.digest
    assert "derived" not in (plain.dir / "deck.yaml").read_text()


def test_ghost_cells_for_output_do_not_sway_the_time_step(curlew):
    """The equation itself reads no neighbour, and so no wall."""
    deck = {
        "model": {"name": "equations", "equations": ["dt(u) = -u^3"]},
        "grid": {"cells": [16]},
        "boundary": {"x_low": {"dirichlet": "50 + x"}},
        "initial": {"u": "1 + noise(1)"},
        "time": {"end": 2},
    }
    assert curlew.run(deck, "output.derived.s=dx(u)").digest == curlew.run(deck).digest


def test_a_resume_and_a_restart_change_nothing(curlew, calm):
    first = curlew.run(DECK, "time.steps=20", out="run")
    restarted = curlew.run(DECK, "--restart", first.checkpoints[-1])
    assert restarted.history_text.splitlines()[1:] == calm.history_text.splitlines()[3:]
    assert_same_results(curlew.run(DECK, "--resume", out="run"), calm)


@pytest.mark.ulfm
def test_a_recovery_changes_nothing(curlew, calm):
    fault = drills({"fault": "kill", "step": 25, "rank": 1})
    result = curlew.run(DECK, "parallel.standby=1", fault, workers=2)
    assert recoveries(result) == [("death", 1)]
    assert_same_results(result, calm)


def test_a_resume_takes_new_names_but_not_new_meanings(curlew):
    deck = small(derived={"s": "u + 1"}, history={"F": "mean(s)"})
    curlew.run(deck, out="run")
    more = ["--resume", "time.steps=8"]
    for change in ("output.history.F=mean(2*s)", "output.derived.s=u + 2"):
        assert "a new name" in curlew.run(deck, *more, change, out="run", expect=2).text
    result = curlew.run(
        deck, *more, "output.derived.s=u+1", "output.history.G=mean(2*s)", out="run"
    )
    assert (result.history["F"], result.history["G"]) == ([1], [2])
    assert (result.dir / "history.csv").with_name("history_until_000000000004.csv").exists()


# ---- Where they show ----


def test_snapshots_choose_and_thin_derived_fields(curlew, calm):
    result = curlew.run(DECK, "output.fields=[U, twist]", "output.coarsen=2")
    fields = read_fields(result.snapshots[-1])
    assert set(fields) == {"U", "twist"}
    assert np.array_equal(fields["twist"], calm.fields["twist"][::2, ::2])
    assert 'Name="twist"' in (result.dir / "fields.xdmf").read_text()


def test_python_reads_them(calm):
    assert np.array_equal(package.open_results(calm.dir)["stiff"][-1], calm.fields["stiff"])
    with package.Simulation(DECK) as simulation:
        simulation.step(10)
        second_row = {name: column[1] for name, column in list(calm.history.items())[2:]}
        assert simulation.diagnostics() == second_row


def test_a_sweep_tabulates_columns_that_differ_only_in_case(curlew):
    deck = small(history={"Max": "maximum(3*u)"}, dir="out") | {"sweep": {"initial.u": [1, 2]}}
    curlew("sweep", curlew.write_deck(deck))
    with (curlew.folder / "out/sweep.csv").open(newline="") as file:
        rows = [(row["max"], row["Max"]) for row in csv.DictReader(file)]
    assert rows == [("1", "3"), ("2", "6")]


def test_a_derived_field_can_be_observed(curlew):
    """The column U is the slope, and not the field u."""
    t, x = np.linspace(0.1, 1, 10), np.linspace(0.1, 0.9, 10)
    slope = 2 * np.pi * np.cos(2 * np.pi * x) * np.exp(-0.02 * 4 * np.pi**2 * t)
    np.savetxt(
        curlew.folder / "seen.csv", np.c_[t, x, slope], delimiter=",", header="t,x,U", comments=""
    )
    deck = {
        "model": DOUBLE | {"diffusivity": 0.03},
        "grid": {"cells": [128]},
        "boundary": {"all": "periodic"},
        "initial": {"u": "sin(2*pi*x)"},
        "time": {"end": 1},
        "output": {"derived": {"U": "dx(u)"}},
        "calibrate": {"observations": "seen.csv", "parameters": {"model.diffusivity": {}}},
    }
    found = fit(curlew, deck).summary["parameters"]["model.diffusivity"]
    assert found == pytest.approx(0.02, rel=2e-3)


# ---- Mistakes ----

MISTAKES = {
    "derived.u: the name 'u' is taken": {"derived": {"u": "2*u"}},
    "derived.x: the name 'x' is taken": {"derived": {"x": "u"}},
    "history.energy: the name 'energy' is taken": {"history": {"energy": "mean(u)"}},
    "history.time: the name 'time' is taken": {"history": {"time": "mean(u)"}},
    "a name is a letter and then": {"derived": {"a/b": "u"}},
    "expected an expression": {"history": {"a": ["mean(u)"]}},
    "expected names with expressions": {"derived": "u"},
    "more than 32 expressions": {"derived": {f"a{n}": "u" for n in range(33)}},
    "cell_status holds integers": {"history": {"a": "mean(cell_status)"}},
    "no value on those faces": {"history": {"a": "mean(u, x_low)"}},
    "vorticty": {"derived": {"a": "2*vorticty"}},
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_refused(curlew, message):
    deck = curlew.write_deck(small("flow", **MISTAKES[message]))
    text = curlew("check", deck, expect=2).text
    assert message in text
    assert f"{deck}:" in text
