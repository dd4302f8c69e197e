"""What navier_stokes promises of outflows, solids, scalars, its subgrid model and new grids."""

import numpy as np
import pytest

from fluid_studies import DECKS, deck, error, places, stretched

WALLS_IN_Y = {"all": "periodic", "y_low": "no_slip", "y_high": "no_slip"}


# ---- Inflow and outflow ----


def vortex_in_a_stream(length, sign=1, axis="x"):
    """It starts one unit from the inflow, and moves at a speed of 1."""
    other, side = "xy"[axis == "x"], {1: ("low", "high"), -1: ("high", "low")}[sign]
    ordered = lambda along, across: [along, across] if axis == "x" else [across, along]  # noqa: E731
    faces = {f"{axis}_{side[0]}": {"inflow": ordered(sign, 0)}, f"{axis}_{side[1]}": "outflow"}
    flow = deck(ordered(32 * length, 64), {"all": "periodic"} | faces, 2, viscosity=0.002)
    ends = sorted([-sign, sign * (length - 1)])
    flow["grid"] |= {"lower": ordered(ends[0], -1), "upper": ordered(ends[1], 1)}
    bump = "3*exp(-(x^2 + y^2)/0.04)"
    velocity = ordered(f"{sign} - {other}*{bump}", f"{axis}*{bump}")
    return flow | {"initial": dict(zip("uv", velocity, strict=True))}


@pytest.mark.parametrize(
    ("sign", "axis"),
    [(1, "x"), *(pytest.param(*way, marks=pytest.mark.long) for way in [(-1, "x"), (-1, "y")])],
)
def test_a_vortex_leaves_through_an_outflow(curlew, sign, axis):
    history = curlew.run(vortex_in_a_stream(2, sign, axis), "output.history_every=1").history
    assert history["divergence"].max() < 1e-12
    assert history["enstrophy"][-1] < 0.002 * history["enstrophy"][0]
    assert history["energy"][-1] == pytest.approx(2, rel=1e-4)


def test_an_outflow_hardly_disturbs_what_has_not_reached_it(curlew):
    short, long = (curlew.run(vortex_in_a_stream(n), "time.end=1").fields["v"] for n in (2, 4))
    assert np.abs(short - long[:, :64])[:, :56].max() < 0.03 * np.abs(long).max()


@pytest.mark.long
def test_a_pulsing_inflow_needs_a_pressure_gradient(curlew):
    faces = {"all": "free_slip", "x_low": {"inflow": ["1 + sin(2*t)/2", 0]}, "x_high": "outflow"}
    run = curlew.run(deck([32, 8], faces, 1.5, viscosity=0.001))
    x, _ = places(run)
    assert run.fields["u"] == pytest.approx(1 + np.sin(3) / 2, rel=1e-12)
    assert run.fields["p"] == pytest.approx(-np.cos(3) * (x - 0.5), abs=0.002)


@pytest.mark.long
def test_inflows_that_do_not_add_up(curlew):
    faces = {"x_low": {"inflow": [1, 0]}, "x_high": {"inflow": [1, 0]}}
    flow = deck([16, 16], faces, 0.01, viscosity=0.01)
    assert "warning" not in curlew.run(flow).stderr
    assert "do not quite add up" in curlew.run(flow, "boundary.x_high.inflow=[1.001, 0]").stderr
    refused = curlew.run(flow, "boundary.x_high.inflow=[0.9, 0]", expect=2)
    assert "no face is an outflow" in refused.stderr


@pytest.mark.long
def test_nothing_enters_where_a_step_covers_the_inflow(curlew):
    faces = {"x_low": {"inflow": [1, 0]}, "x_high": "outflow"}
    flow = deck([96, 32], faces, 3, viscosity=0.02, solid="min(0.5 - x, 0.5 - y)")
    flow["grid"]["upper"] = [3, 1]
    run = curlew.run(flow)
    assert run.fields["u"][:, 32:].mean(axis=0) == pytest.approx(0.5, rel=1e-12)
    assert run.history["leak"][-1] < 1e-4 and "warning" not in run.stderr


# ---- Driving ----


@pytest.mark.long
@pytest.mark.parametrize("precision", ["double", "single"])
def test_a_held_channel_has_long_steps_and_the_right_drive(curlew, precision):
    flow = deck(
        [8, 64], WALLS_IN_Y, 20, viscosity=0.1, bulk_velocity=[2, None], precision=precision
    )
    flow["grid"] |= {"lower": [0, -1], "upper": [8, 1], "stretch": {"y": "tanh(2*(2*s - 1))"}}
    run = curlew.run(flow, "output.history.bulk=mean(u)", "output.history_every=1")
    history, y = run.history, places(run)[1]
    assert history["bulk"] == pytest.approx(2, rel=1e-6)
    assert history["drive_x"][-1] == pytest.approx(0.6, rel=0.002)
    assert error(run.fields["u"], 3 * (1 - y**2)) < 0.001
    explicit = 2.51 * (2 * (y[0, 0] + 1)) ** 2 / 0.4
    assert np.diff(history["time"]).max() > 100 * explicit


@pytest.mark.long
def test_a_force_pushes_a_fluid_from_rest_past_a_body(curlew):
    """In the end the body holds all of the force, and the automatic step has kept up."""
    disc = "0.25 - hypot(x - 0.5, y - 0.5)"
    flow = deck([32, 32], {"all": "periodic"}, 40, viscosity=0.01, force=[0.1, 0], solid=disc)
    history = curlew.run(flow).history
    assert history["force_x"][-1] == pytest.approx(0.1 * (1 - np.pi / 16), rel=0.01)
    assert abs(history["force_y"][-1]) < 1e-9


# ---- Solids and scalars ----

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
@pytest.mark.parametrize("stretch", [False, True])
def test_a_bounded_front_enters_and_leaves(curlew, stretch):
    inlet = {"velocity": {"inflow": ["6*y*(1 - y)", 0]}, "c": {"dirichlet": "t < 1"}}
    scalars = {"c": {"diffusivity": 1e-3, "bounded": True}}
    flow = deck([32, 24], {"x_low": inlet, "x_high": "outflow"}, 2, viscosity=0.01, scalars=scalars)
    flow["output"] = {"history": {"low": "minimum(c)", "high": "maximum(c)"}, "history_every": 1}
    history = curlew.run(stretched(flow, stretch), "time.dt=0.002").history
    assert history["low"].min() >= -1e-15 and 0.999 < history["high"].max() <= 1 + 1e-15
    assert np.interp(0.3, history["time"], history["total_c"]) == pytest.approx(0.3, rel=0.02)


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
def test_many_scalars_react_and_take_a_point_source(curlew):
    """Each turns into the next, so that they follow Poisson's distribution."""
    names = [f"c{n}" for n in range(48)]
    scalars = {
        name: {"diffusivity": 0.01, "source": f"{before} - {name}"}
        for before, name in zip(["0", *names], names, strict=False)
    }
    flow = stretched(deck([8, 8], WALLS_IN_Y, 3, viscosity=0.01, scalars=scalars))
    fields = curlew.run(flow | {"initial": {"c0": 1}}).fields
    expected = np.exp(-3) * np.cumprod([1, *(3 / np.arange(1, 12))])
    assert [fields[name].mean() for name in names[:12]] == pytest.approx(expected, abs=1e-5)
    fed = curlew.run(flow | {"sources": [{"field": "c0", "at": [0.4, 0.5], "signal": 2}]})
    assert fed.history["total_c0"][-1] == pytest.approx(2 * (1 - np.exp(-3)), rel=0.02)
    curlew.run(fed.dir / "deck.yaml", "--resume", "time.end=3.5", out=fed.dir)


# ---- The subgrid model ----


@pytest.mark.long
def test_the_eddy_viscosity_and_the_energy_that_it_takes(curlew):
    words = ["model.subgrid=vreman", "grid.cells=32x32x32", "output.history_every=1"]
    words += ["output.fields=all", "output.interval=0"]
    start = curlew.run(DECKS / "taylor_green.yaml", *words, "time.end=0")
    x, y, z = places(start)
    (sx, sy, sz), (cx, cy, cz) = np.sin([x, y, z]), np.cos([x, y, z])
    g = np.array(
        [[cx * cy * cz, -sx * sy * cz, -sx * cy * sz], [sx * sy * cz, -cx * cy * cz, cx * sy * sz]]
    )
    minor = np.linalg.det(np.einsum("ia...,ja...->...ij", g, g))
    expected = 0.07 * (2 * np.pi / 32) ** 2 * np.sqrt(minor / (g**2).sum(axis=(0, 1)))
    assert error(start.fields["nu_t"], expected) < 0.015
    history = curlew.run(DECKS / "taylor_green.yaml", *words, "time.max_dt=0.05").history
    taken = np.trapezoid(history["dissipation"], history["time"])
    assert taken == pytest.approx(history["energy"][0] - history["energy"][-1], rel=0.02)
    assert 0.009 < history["dissipation"].max() / (2 * np.pi) ** 3 < 0.015


# ---- Another grid ----


@pytest.mark.parametrize("walls", [False, pytest.param(True, marks=pytest.mark.long)])
def test_going_on_from_a_file_does_not_smooth(curlew, walls):
    flow = deck([32, 32], WALLS_IN_Y if walls else {"all": "periodic"}, 0, viscosity=0.002)
    flow["initial"] = {"u": "sin(pi*y)^2*sin(8*pi*y + 10*pi*x)", "v": "sin(pi*y)^2*cos(12*pi*x)"}
    flow["time"] = {"steps": 4}
    coarse = curlew.run(stretched(flow, walls))
    energy = coarse.history["energy"][-1]

    def start_from(file, group, n):
        given = {"file": str(file), "interpolate": n != 32}
        initial = {name: given | {"dataset": f"{group}/{name}"} for name in "uv"}
        return curlew.run(flow | {"initial": initial}, "time.steps=0", f"grid.cells={n}x{n}")

    same = start_from(coarse.checkpoints[-1], "cells", 32)
    assert same.fields["u"] == pytest.approx(coarse.fields["u"], abs=1e-13)
    assert "warning" not in same.stderr
    final = coarse.dir / "final.h5"
    for source in (
        (coarse.checkpoints[-1], "cells", 128),
        (final, "fields", 128),
        (final, "fields", 32),
    ):
        assert start_from(*source).history["energy"][0] == pytest.approx(energy, rel=0.01)
