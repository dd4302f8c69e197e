"""Fluid enters and leaves navier_stokes through inflows, outflows and open faces."""

import numpy as np
import pytest

from fluid_studies import deck, places, stretched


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


@pytest.mark.long
def test_an_outflow_keeps_the_third_order_in_time(curlew):
    faces = {"x_low": {"inflow": ["6*y*(1 - y)*(1 + sin(3*t)/2)", 0]}, "x_high": "outflow"}
    flow = deck([16, 16], faces, 1, viscosity=0.02)
    a, b, c = (curlew.run(flow, f"time.dt={dt}").fields["u"] for dt in (0.01, 0.005, 0.0025))
    assert np.abs(a - b).max() / np.abs(b - c).max() > 7


def blasius():
    """The similarity variable, the stream function f and its slope."""
    step, f, rows = 0.001, np.array([0, 0, 0.332057]), []
    rate = lambda f: np.array([f[1], f[2], -f[0] * f[2] / 2])  # noqa: E731
    for n in range(25000):
        rows.append([n * step, f[0], f[1]])
        f = f + step * rate(f + step / 2 * rate(f))
    return np.transpose(rows)


@pytest.mark.long
@pytest.mark.parametrize("top", ["open", {"inflow": [1, "0.8604*sqrt(0.001/x)"]}])
def test_a_boundary_layer_keeps_its_friction_up_to_the_end(curlew, tmp_path, top):
    table, rising = blasius(), np.exp(3 * np.linspace(0, 1, 41))
    edges = 0.5 * (rising - 1) / (rising[-1] - 1)
    x, y = np.meshgrid(np.linspace(0.5, 2.5, 129)[1::2], (edges[1:] + edges[:-1]) / 2)
    eta = y / np.sqrt(0.001 * x)
    f, slope = (np.interp(eta, table[0], row) for row in table[1:])
    np.save(tmp_path / "U.npy", slope)
    np.save(tmp_path / "V.npy", np.sqrt(0.001 / x) / 2 * (eta * slope - f))
    faces = {"x_low": {"inflow": ["U", "V"]}, "x_high": "outflow", "y_high": top}
    flow = deck([64, 40], faces, 30, viscosity=0.001) | {"initial": {"u": "U", "v": "V"}}
    flow["constants"] = {name: {"file": str(tmp_path / f"{name}.npy")} for name in "UV"}
    flow["grid"] |= {"lower": [0.5, 0], "upper": [2.5, 0.5], "stretch": {"y": "exp(3*s)"}}
    run = curlew.run(flow)
    assert run.fields["u"][0] == pytest.approx(slope[0], rel=0.07)
    assert run.history["step"][-1] < 1000


# ---- Open faces ----


@pytest.mark.ci
@pytest.mark.parametrize("stretch", [False, True])
def test_two_branches_share_a_flow_by_their_resistance(curlew, stretch):
    """It creeps in at x = 0, so the branches take it in the inverse ratio of their lengths."""
    faces = {"y_high": {"inflow": [0, "-max(0, 1 - 4*x^2)"]}, "x_low": "outflow"}
    flow = deck([96, 16], faces | {"x_high": "outflow"}, 1, viscosity=1) | {"initial": {"u": 1}}
    flow["grid"] |= {"lower": [-4, 0], "upper": [8, 1]}
    run = curlew.run(stretched(flow, stretch), "output.history.left=integral(u, x_low)")
    assert run.history["left"][-1] == pytest.approx(-2 / 3 * 2 / 3, rel=0.02)
    assert run.history["divergence"][1:].max() < 1e-12


@pytest.mark.long
def test_the_pressure_falls_to_zero_on_an_open_face(curlew):
    faces = {"x_low": {"inflow": ["6*y*(1 - y)", 0]}, "x_high": "open"}
    flow = deck([16, 48], faces, 2, viscosity=0.5)
    flow["grid"]["upper"] = [4, 1]
    run = curlew.run(stretched(flow))
    x = places(run)[0]
    assert run.fields["p"][x > 1] == pytest.approx(6 * (4 - x[x > 1]), rel=0.005)


@pytest.mark.long
def test_a_jet_draws_fluid_in_through_open_faces_and_stays_bounded(curlew):
    jet = {"inflow": ["max(0, 1 - 400*(y - 0.5)^2)*(1 + sin(5*t + 30*y)/10)", 0]}
    flow = deck([64, 64], {"all": "open", "x_low": jet}, 40, viscosity=1e-3)
    flow["output"] = {"history": {"fastest": "maximum(hypot(u, v))", "side": "integral(v, y_low)"}}
    assert curlew.run(flow).history["side"][-1] > 0.01
    unresolved = curlew.run(flow, "output.history_every=10", "model.viscosity=1e-4")
    assert unresolved.history["fastest"].max() < 2
