"""Bodies in navier_stokes: the forces on them, scalars beside them, and doubts about them."""

import numpy as np
import pytest

from fluid_studies import DECKS, deck, error, places

STIRRED = {"u": "sin(pi*x)*cos(pi*y)", "v": "-cos(pi*x)*sin(pi*y)"}


def stirred_box(solid):
    scalars = {"dye": {"diffusivity": 1e-4, "bounded": True}, "one": {"diffusivity": 1e-4}}
    flow = deck([48, 48], {"all": "free_slip"}, 2, viscosity=0.002, scalars=scalars, solid=solid)
    flow["output"] = {
        "history": {"low": "minimum(dye)", "high": "maximum(dye)"},
        "history_every": 1,
    }
    return flow | {"initial": STIRRED | {"dye": "x < 0.3", "one": 300}}


def test_scalars_go_round_a_body_and_stay_in_bounds(curlew):
    run = curlew.run(stirred_box("0.15 - hypot(x - 0.55, y - 0.45)"))
    history, fields, (x, y) = run.history, run.fields, places(run)
    assert history["low"].min() >= -1e-15 and history["high"].max() <= 1 + 1e-15
    assert history["total_dye"] == pytest.approx(history["total_dye"][0], rel=1e-5)
    assert fields["dye"][x > 0.7].max() > 0.5
    assert not fields["dye"][np.hypot(x - 0.55, y - 0.45) < 0.15].any()
    assert (fields["one"] == 300).all()


@pytest.mark.long
def test_a_thin_wall_holds_dye_back_and_its_leak_is_reported(curlew):
    run = curlew.run(stirred_box("0.02 - abs(x - 0.5)"))
    assert not run.fields["dye"][places(run)[0] > 0.5].any()
    assert "fluid passes through the solid" in run.stderr
    assert run.history["leak"][-1] < 1e-3 * run.history["leak"][0]


@pytest.mark.long
@pytest.mark.parametrize(
    ("condition", "most"),
    [
        ({"dirichlet": "log(0.2)"}, 3e-4),
        ({"neumann": -5}, 0.02),
        ({"robin": {"h": 10, "value": "log(0.2) - 0.5"}}, 0.02),
    ],
)
def test_conduction_round_a_disc(curlew, condition, most):
    radius = "hypot(x - 0.5, y - 0.5)"
    faces = {"all": {"T": {"dirichlet": f"log({radius})"}}, "solid": {"T": condition}}
    flow = deck([64, 64], faces, 0.3, viscosity=1, scalars={"T": {"diffusivity": 1}})
    flow["model"]["solid"] = f"0.2 - {radius}"
    run = curlew.run(flow | {"initial": {"T": f"log({radius})"}})
    r = np.hypot(*(place - 0.5 for place in places(run)))
    assert error(run.fields["T"][r > 0.2], np.log(r[r > 0.2])) < most


def test_a_very_short_last_step_leaves_the_force_alone(curlew):
    words = ["grid.cells=220x41", "time.dt=0.001", "output.interval=0"]
    whole, cut = (
        curlew.run(DECKS / "cylinder.yaml", *words, f"time.end={end}").history["force_x"][-1]
        for end in (0.1, 0.1000001)
    )
    assert cut == pytest.approx(whole, rel=1e-3)


@pytest.mark.long
def test_a_force_pushes_a_fluid_from_rest_past_a_body(curlew):
    """In the end the body holds all of the force, and the automatic step has kept up."""
    disc = "0.25 - hypot(x - 0.5, y - 0.5)"
    flow = deck([32, 32], {"all": "periodic"}, 40, viscosity=0.01, force=[0.1, 0], solid=disc)
    history = curlew.run(flow).history
    assert history["force_x"][-1] == pytest.approx(0.1 * (1 - np.pi / 16), rel=0.01)
    assert abs(history["force_y"][-1]) < 1e-9


def stream(solid, end):
    faces = {"all": "free_slip", "x_low": {"inflow": [1, 0]}, "x_high": "outflow"}
    flow = deck([96, 48], faces, end, viscosity=0.02, solid=solid)
    flow["grid"] |= {"lower": [-3, -3], "upper": [9, 3]}
    return flow


@pytest.mark.long
def test_a_comparison_gives_a_body_of_the_right_size(curlew):
    smooth, mask = (
        curlew.run(stream(solid, 10)) for solid in ("0.5 - hypot(x, y)", "hypot(x, y) < 0.5")
    )
    assert mask.history["force_x"][-1] == pytest.approx(smooth.history["force_x"][-1], rel=0.04)
    assert "warning" not in smooth.stderr + mask.stderr
    assert smooth.history["step"][-1] < 300


@pytest.mark.long
@pytest.mark.parametrize(
    ("solid", "doubt"),
    [
        ("0.5 - hypot(x - 20, y)", "the flow meets no body"),
        ("hypot(x, y) - 0.5", "covers the whole inflow"),
        ("max(0, 0.5 - hypot(x, y))", "nowhere below 0"),
    ],
)
def test_a_level_set_that_looks_mistaken(curlew, solid, doubt):
    assert doubt in curlew.run(stream(solid, 0.1)).stderr


@pytest.mark.long
def test_a_stratified_fluid_stays_at_rest_round_a_body(curlew):
    flow = deck([32, 32], {}, 5, viscosity=0.001, scalars={"T": {"diffusivity": 0}}, force=[0, "T"])
    flow["model"]["solid"] = "0.2 - hypot(x - 0.5, y - 0.5)"
    run = curlew.run(flow | {"initial": {"T": "y"}})
    assert np.abs(run.fields["v"]).max() < 1e-13 and "warning" not in run.stderr
