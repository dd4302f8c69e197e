"""Boundary values that vary, Robin conditions, signals, coefficients and uniform inputs."""

from pathlib import Path
from typing import Any

import numpy as np
import pytest

from harness import INPUTS, ROOT, Result
from recovering import assert_same_results, drills, recoveries
from varying_walls import BUSY

DRIVEN = {"file": str(ROOT / "tests/models/driven.c")}
DIFFUSION = {"name": "diffusion", "precision": "double"}

# A solution of u_t = lap u, and its derivatives.
U = "exp(-5*t)*sin(2*x+0.3)*cos(y)"
U_X = "2*exp(-5*t)*cos(2*x+0.3)*cos(y)"
U_Y = "-exp(-5*t)*sin(2*x+0.3)*sin(y)"
OUTWARD = {"x_low": f"-({U_X})", "x_high": U_X, "y_low": f"-({U_Y})", "y_high": U_Y}
H = "(1+x+3*y+20*t)"


def exact(x: np.ndarray, y: np.ndarray, t: float) -> np.ndarray:
    return np.exp(-5 * t) * np.sin(2 * x + 0.3) * np.cos(y[:, None])


def centres(cells: int) -> np.ndarray:
    return (np.arange(cells) + 0.5) / cells


def walls(kind: str) -> dict[str, Any]:
    return {
        face: {
            "dirichlet": {"dirichlet": U},
            "neumann": {"neumann": slope},
            "robin": {"robin": {"h": H, "value": f"{U} + ({slope})/{H}"}},
        }[kind]
        for face, slope in OUTWARD.items()
    }


def line(model: dict[str, Any], cells: int, end: float, **boundary: object) -> dict[str, Any]:
    return {"model": model, "grid": {"cells": [cells]}, "boundary": boundary, "time": {"end": end}}


# ---- Accuracy ----


@pytest.mark.parametrize("kind", ["dirichlet", "neumann", "robin"])
def test_each_condition_is_of_second_order(curlew, kind):
    """At the centres, and for a field that lies on the x walls and between the y walls' cells."""

    def errors(n: int) -> np.ndarray:
        deck = {"model": DRIVEN, "grid": {"cells": [n, n]}, "boundary": walls(kind)}
        fields = curlew.run(deck | {"initial": {"u": U, "e": U}, "time": {"end": 0.1}}).fields
        x = centres(n)
        on_faces = (exact(x - 0.5 / n, x, 0.1) + exact(x + 0.5 / n, x, 0.1)) / 2
        return np.array(
            [abs(fields["u"] - exact(x, x, 0.1)).max(), abs(fields["e"] - on_faces).max()]
        )

    coarse, fine = errors(16), errors(32)
    assert np.log2(coarse / fine) == pytest.approx([2, 2], abs=0.15)
    assert fine.max() < 32**-2


@pytest.mark.parametrize("integrator", ["euler", "rk3"])
def test_every_stage_has_the_wall_values_of_its_own_time(curlew, integrator):
    """Both methods are exact for this u. The run ends in a side step."""
    u = "x*y + t*(1 + x)"
    model = DIFFUSION | {"integrator": integrator, "source": "1 + x"}
    deck = {"model": model, "grid": {"cells": [9, 7]}, "boundary": {"all": {"dirichlet": u}}}
    result = curlew.run(deck | {"initial": {"u": u}, "time": {"end": 0.7777, "dt": 0.002}})
    x, y = centres(9), centres(7)[:, None]
    assert result.fields["u"].squeeze() == pytest.approx(x * y + 0.7777 * (1 + x), abs=1e-13)


def test_a_wall_takes_a_table_and_the_nearest_cells_of_a_file(curlew):
    """What enters is the table's integral, 0.3, times the mean of the file's last column."""
    share = np.random.default_rng(1).random((6, 5))
    np.save(curlew.folder / "share.npy", share)
    (curlew.folder / "flux.csv").write_text("t,q\n0,0\n0.1,2\n0.3,0\n")
    deck = {
        "constants": {"q": {"table": "flux.csv", "column": "q"}, "share": {"file": "share.npy"}},
        "model": DIFFUSION | {"integrator": "rk3"},
        "grid": {"cells": [5, 6]},
        "boundary": {"x_high": {"neumann": "q*share"}},
        "time": {"end": 0.4, "dt": 0.005},
    }
    total = curlew.run(deck, "parallel.shards=[1, 2]", workers=2).history["total"][-1]
    assert total == pytest.approx(0.3 * share[:, -1].mean(), rel=1e-12)


@pytest.mark.parametrize("h", [0.5, 1e9])
def test_robin_gives_the_steady_state_at_the_usual_step(curlew, h):
    model = {"name": "diffusion"}
    deck = line(model, 10, 8, x_low={"dirichlet": 1}, x_high={"robin": {"h": h, "value": 3}})
    result = curlew.run(deck)
    assert result.fields["u"].squeeze() == pytest.approx(
        1 + 2 * h / (1 + h) * centres(10), abs=1e-4
    )
    assert result.summary["step"] == pytest.approx(8 / 0.004, abs=1)


def test_a_wave_enters_through_deep_ghosts(curlew):
    """Leapfrog, with four ghost cells. A Robin wall with a huge h is a Dirichlet wall."""
    model = {"file": str(INPUTS / "models/acoustic.c")}
    wall = {"robin": {"h": 1e9, "value": "exp(-((t - 0.4)/0.1)^2)"}}
    deck = line(model, 400, 0.9, x_low=wall)
    one = curlew.run(deck)
    pulse = np.exp(-(((0.5 - centres(400)) / 0.1) ** 2))
    assert one.fields["u"].squeeze() == pytest.approx(pulse, abs=2e-3)
    assert curlew.run(deck, "parallel.halo_depth=8", workers=2).digest == one.digest


def test_the_step_follows_a_short_pulse_on_a_wall(curlew):
    """The stable step is 0.025, and the heat that enters is the pulse's integral."""
    deck = line(DIFFUSION, 4, 0.5, x_low={"neumann": "exp(-((t - 0.2125)/0.002)^2)"})
    result = curlew.run(deck)
    assert result.history["total"][-1] == pytest.approx(0.002 * np.sqrt(np.pi), rel=0.01)
    assert "to follow" in result.text and "boundary.x_low.neumann" in result.text


def test_the_stable_step_and_the_limit_count_a_wall_that_rises(curlew):
    """The inflow grows from 0 to far above the default limit of a run that starts at rest."""
    deck = line({"name": "burgers"}, 50, 3e-7, x_low={"dirichlet": "1e7*min(1, t*1e7)"})
    u = curlew.run(deck).fields["u"].squeeze()
    assert u[:25] == pytest.approx(1e7, rel=0.01)


def test_a_run_is_not_steady_before_its_wall_is(curlew):
    deck = line(DRIVEN | {"stops": True}, 4, 100, x_low={"dirichlet": "t > 20"})
    assert 20 < curlew.run(deck).history["time"][-1] < 25


# ---- Same bits ----


@pytest.fixture(scope="module")
def calm(module_curlew):
    return module_curlew.run(BUSY)


@pytest.mark.parametrize(
    ("workers", "words"),
    [
        (3, ["parallel.shards=[3, 1, 1]", "parallel.halo_depth=4"]),
        (4, ["parallel.shards=[1, 2, 2]", "parallel.halo_depth=1"]),
        (1, ["parallel.threads=2", "parallel.halo_depth=7"]),
    ],
)
def test_the_results_do_not_depend_on_the_decomposition(curlew, calm, workers, words):
    assert_same_results(curlew.run(BUSY, *words, workers=workers), calm)


def test_a_resumed_run_has_the_same_bits(curlew, calm):
    first = curlew.run(BUSY, "time.steps=17")
    assert curlew.run(BUSY, "--resume", workers=2, out=first.dir).digest == calm.digest


@pytest.mark.ulfm
def test_a_recovered_run_has_the_same_bits(curlew, calm):
    kill = drills({"fault": "kill", "step": 23, "rank": 1})
    result = curlew.run(BUSY, "parallel.standby=1", kill, workers=2)
    assert len(recoveries(result)) == 1
    assert_same_results(result, calm)


def test_signals_coefficients_and_faces_have_the_same_bits_on_any_workers(curlew):
    model = DRIVEN | {"heat": "sin(90*t)", "k": "1 + x*y + sin(50*t)/2"}
    deck = {"model": model, "grid": {"cells": [13, 11]}, "time": {"steps": 50, "check_every": 20}}
    deck["boundary"] = walls("dirichlet") | {"x_high": walls("robin")["x_high"]}
    assert_same_results(curlew.run(deck, "parallel.shards=[2, 2]", workers=4), curlew.run(deck))


@pytest.mark.parametrize("precision", ["single", "double"])
def test_a_uniform_input_has_the_bits_of_one_that_is_loaded(curlew, precision):
    def run(source: str) -> Result:
        model = {"name": "diffusion", "precision": precision, "integrator": "rk3", "source": source}
        deck = {"model": model, "grid": {"cells": [33, 20]}, "initial": {"u": "x*y"}}
        return curlew.run(deck | {"time": {"end": 0.0501, "dt": 2e-4}}, workers=2)

    assert_same_results(run("cos(70*t)"), run("x < 2 ? cos(70*t) : 0"))


# ---- Signals and coefficients ----


def test_a_signal_has_the_time_of_each_stage(curlew):
    """RK3 is exact for a rate that is a cubic in t."""
    result = curlew.run(line(DRIVEN | {"heat": "4*t^3"}, 4, 1.01), "time.dt=0.02")
    assert result.fields["u"] == pytest.approx(1.01**4, abs=1e-13)
    assert result.history["heat_now"] == pytest.approx(4 * result.history["time"] ** 3, abs=1e-13)
    assert "warning" not in result.text


@pytest.mark.parametrize("heat", ["-4000", "t - 4000"])
def test_the_stable_step_is_given_the_magnitude_of_a_signal(curlew, heat):
    assert "dt = 0.00625," in curlew.run(line(DRIVEN | {"heat": heat}, 4, 0.1)).text


@pytest.mark.parametrize("name", ["heat", "unread"])
def test_the_step_follows_a_signal_and_a_field_that_no_kernel_reads(curlew, name):
    result = curlew.run(line(DRIVEN | {name: "exp(-((t - 0.2125)/0.002)^2)"}, 4, 0.5))
    assert "to follow" in result.text and f"model.{name}" in result.text


@pytest.mark.parametrize(("k", "ghost"), [("2 + 3*x + t", 1.725), ("1 + 0.125/x", 2)])
def test_a_coefficient_is_continued_where_it_is_finite(curlew, k, ghost):
    result = curlew.run(line(DRIVEN | {"k": k}, 4, 0.1))
    assert result.fields["k_before"].flat[0] == pytest.approx(ghost, abs=1e-14)


# ---- Mistakes ----


@pytest.mark.parametrize(
    ("wall", "message"),
    [
        ({"dirichlet": "1/x"}, "'1/x' gives inf at x = 0, t = 0"),
        ({"neumann": "sqrt(0.05 - t)"}, "'sqrt(0.05 - t)' gives nan at t = 0.06"),
        ({"robin": {"h": "0.05 - t", "value": 1}}, "of 0 or more, but '0.05 - t' gives -0.01"),
    ],
)
def test_a_bad_value_on_a_wall_is_refused(curlew, wall, message):
    result = curlew.run(line(DIFFUSION, 4, 1, x_low=wall), "time.dt=0.02", expect=2)
    assert f"boundary.x_low.{next(iter(wall))}" in result.text and message in result.text


@pytest.mark.parametrize(
    ("heat", "message"), [("x*t", "varies in space"), ("log(0.05 - t)", "gives NaN at t = 0.06")]
)
def test_a_bad_signal_is_refused(curlew, heat, message):
    result = curlew.run(line(DRIVEN | {"heat": heat}, 4, 1), "time.dt=0.02", expect=2)
    assert "model.heat" in result.text and message in result.text


def test_a_field_that_no_step_changes_cannot_have_walls_in_t(curlew):
    source = Path(DRIVEN["file"]).read_text()
    source = source.replace("curlew_rate(p, U, rate);", "").replace("(p, E, ", "(p, E, rate + ")
    (curlew.folder / "still.c").write_text(source)
    result = curlew.run(line({"file": "still.c"}, 4, 1, x_low={"dirichlet": "t"}), expect=2)
    assert "u is not changed by a step" in result.text
