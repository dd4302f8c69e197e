"""What a run does about unstable fields, unusual values and the limits of f32."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from reference import Grid, relative_error

UNSTABLE = {  # three times the stable step
    "model": {"name": "diffusion"},
    "grid": {"cells": [31, 17], "upper": [31, 17]},
    "initial": {"u": "(abs(x - 20.5) < 0.1) * (abs(y - 5.5) < 0.1)"},
    "time": {"steps": 1000, "dt": 0.75, "check_every": 4},
    "checkpoint": {"every": 4},
}
WARM_ROD = {
    "model": {"name": "diffusion"},
    "grid": {"cells": [1024]},
    "initial": {"u": "300 + cos(pi*x)"},
    "time": {"steps": 20_000},
}


@pytest.mark.parametrize("value", [-99, 1e7])
@pytest.mark.parametrize(
    ("model", "field"),
    [
        ({"name": "diffusion"}, "u"),
        ({"name": "burgers"}, "u"),
        ({"name": "curl_inversion", "source": "burgers", "learning_rate": 1e-6}, "param_w"),
    ],
)
def test_simulated_fields_do_not_pass_the_gate(curlew, model, field, value):
    deck = {"model": model, "grid": {"cells": [13, 7]}, "initial": {field: value}}
    run = curlew.run({**deck, "time": {"steps": 250}})
    assert_array_equal(run.fields[field], value)
    assert not [event for event in run.events if event["event"] == "fault"]


@pytest.mark.core
def test_an_unstable_run_names_field_step_cell_and_cause(curlew):
    run = curlew.run(UNSTABLE, expect=3)
    message = run.summary["message"]
    print(message)
    assert run.summary["status"] == "unstable"
    assert run.stderr.count(message) == 1
    assert re.search(r"\bu\b", message)
    assert "time.dt" in message

    grid = Grid(UNSTABLE["grid"], "edge")
    u, step = np.zeros(grid.shape), 0
    u[5, 20] = 1
    while abs(u).max() <= 1e6:
        u, step = u + 0.75 * grid.laplacian(u), step + 1
    assert f"step {step} " in message
    cell = re.search(r"cell \W?(\d+), (\d+)", message)
    assert cell
    assert abs(u[int(cell[2]), int(cell[1])]) > 1e6

    curlew("info", run.checkpoints[-1])
    assert not (run.dir / "final.h5").exists()
    assert curlew.run(UNSTABLE, workers=3, expect=3).summary["message"] == message


def test_a_field_that_overflows_between_checks_is_caught(curlew):
    run = curlew.run(UNSTABLE, "time.check_every=500", "checkpoint.every=500", expect=3)
    assert run.summary["status"] == "unstable"
    assert np.isfinite(list(run.history.values())).all()


def test_an_initial_field_that_is_not_finite_is_bad_input(curlew):
    run = curlew.run(WARM_ROD, "initial.u=sqrt(x - 0.5)", expect=2)
    assert "initial.u" in run.stderr


def rounding_warnings(run):
    return [line for line in run.stderr.splitlines() if "compensated" in line]


@pytest.mark.parametrize("integrator", ["euler", "rk3"])
def test_increments_lost_at_300_kelvin_are_reported_and_can_be_kept(curlew, integrator):
    def error_of_change(run):
        x = Grid(WARM_ROD["grid"]).centres[0]
        exact = np.cos(np.pi * x) * np.expm1(-(np.pi**2) * run.summary["time"])
        return relative_error(run.fields["u"].ravel() - (300 + np.cos(np.pi * x)), exact)

    plain = curlew.run(WARM_ROD, f"model.integrator={integrator}")
    kept = curlew.run(WARM_ROD, f"model.integrator={integrator}", "model.compensated=true")
    print("errors", error_of_change(plain), error_of_change(kept))
    assert len(rounding_warnings(plain)) == 1
    assert error_of_change(plain) > 0.5
    assert not rounding_warnings(kept)
    assert error_of_change(kept) < 1e-3


@pytest.mark.parametrize("u", ["cos(pi*x)", "300"])
def test_no_warning_where_nothing_is_lost(curlew, u):
    run = curlew.run(WARM_ROD, "grid.cells=[64]", "time.steps=1000", f"initial.u={u}")
    assert not rounding_warnings(run)


def test_a_run_that_passed_the_limit_goes_on_once_it_is_raised(curlew):
    deck = {
        "model": {"name": "diffusion", "source": 1000},
        "grid": {"cells": [8]},
        "time": {"steps": 400, "limit": 1500},
        "checkpoint": {"every": 100},
    }
    assert "raise time.limit" in curlew.run(deck, out="a", expect=3).stderr
    resumed = curlew.run(deck, "--resume", "time.limit=1e4", out="a")
    assert "from step 200" in resumed.stdout
    assert resumed.digest == curlew.run(deck, "time.limit=1e4").digest
