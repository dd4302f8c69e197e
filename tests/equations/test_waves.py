"""Typed wave equations with sources, receivers and absorbing layers, at the automatic step."""

import h5py
import numpy as np
import pytest

SPEED, FREQUENCY, DELAY = 1500, 12, 0.1
WAVELENGTH = SPEED / FREQUENCY
SOURCE = f"ricker({FREQUENCY}, t - delay)"
SECOND_ORDER = ["dtt(p) = c^2*lap(p)"]
# A source in dt(p) acts as its derivative does in dtt(p).
INTEGRAL = f"(t - delay)*exp(-(pi*{FREQUENCY}*(t - delay))^2)"
FIRST_ORDER = ["dt(p) = -rho*c^2*(dx(u) + dy(v))", "dt(u) = -dx(p)/rho", "dt(v) = -dy(p)/rho"]


def ricker(t):
    a = (np.pi * FREQUENCY * t) ** 2
    return (1 - 2 * a) * np.exp(-a)


def exact_trace(t, distance, dims):
    """The source convolved with Green's function."""
    if dims == 3:
        return ricker(t - distance / SPEED) / (4 * np.pi * SPEED**2 * distance)
    angle = (np.arange(1500) + 0.5) / 300
    later = ricker(t[:, None] - distance / SPEED * np.cosh(angle))
    return later.sum(axis=1) / 300 / (2 * np.pi * SPEED**2)


def shot(curlew, equations, upper, at, points, end, delay=DELAY, boundary=None, **keys):
    deck = {
        "constants": {"c": SPEED, "rho": 1000, "delay": delay},
        "model": {"name": "equations", "order": 8, "equations": equations, **keys.pop("model", {})},
        "grid": {"cells": [side // 10 for side in upper], "upper": upper},
        "boundary": boundary or {},
        "sources": [
            {"field": "p", "at": at, "signal": INTEGRAL if equations is FIRST_ORDER else SOURCE}
        ],
        "time": {"end": end, **keys.pop("time", {})},
        "output": {"receivers": {"line": {"points": points, "fields": ["p"]}}},
    }
    result = curlew.run(deck, **keys)
    assert "warning" not in result.text
    with h5py.File(result.dir / "receivers.h5") as file:
        return file["line/time"][...], file["line/p"][...].T


def misfit(trace, exact):
    share = np.abs(trace - exact).max() / np.abs(exact).max()
    print(f"trace: {share:.2%}")
    return share


@pytest.mark.parametrize(
    ("equations", "model", "delay"),
    [
        (SECOND_ORDER, {}, DELAY),
        (SECOND_ORDER, {}, 0.45),
        (SECOND_ORDER, {"integrator": "rk4"}, DELAY),
        (FIRST_ORDER, {}, DELAY),
    ],
    ids=["leapfrog", "late source", "rk4", "first order"],
)
def test_traces_in_two_dimensions_are_exact_to_a_percent(curlew, equations, model, delay):
    at, points = np.array([603, 797]), np.array([[850, 797], [1003, 1104], [1350, 720]])
    if equations is FIRST_ORDER:  # central differences need more cells for the longest way
        points = points[:2]
    t, traces = shot(
        curlew,
        equations,
        [1800, 1600],
        at.tolist(),
        points.tolist(),
        delay + 0.6,
        delay,
        model=model,
    )
    for trace, distance in zip(traces, np.hypot(*(points - at).T), strict=True):
        exact = exact_trace(t - delay, distance, 2)
        assert misfit(trace, exact) < 0.01


def test_traces_in_three_dimensions_are_exact_to_a_percent(curlew):
    at, points = np.array([283, 301, 304]), np.array([[450, 301, 304], [401, 383, 222]])
    t, traces = shot(curlew, SECOND_ORDER, [680, 640, 600], at.tolist(), points.tolist(), 0.29)
    for trace, distance in zip(traces, np.linalg.norm(points - at, axis=1), strict=True):
        assert misfit(trace, exact_trace(t - DELAY, distance, 3)) < 0.01


@pytest.mark.parametrize("equations", [SECOND_ORDER, FIRST_ORDER], ids=["dtt", "dt"])
def test_a_layer_of_three_wavelengths_reflects_under_a_percent(curlew, equations):
    """Against a box whose walls are too far away to be heard, and in proportion to a wave that has
    gone as far as one reflected at the layer's edge. It meets that edge at 0 to 45 degrees."""
    layer, x = 3 * WAVELENGTH, 1100 + np.array([0, 200, 400, 600])
    at, points = np.array([1100, layer + 300]), np.stack([x, np.full(4, layer + 300)], axis=1)
    keys = {"end": 1.35, "time": {"dt": 0.002}}
    boundary = {"y_low": {"absorbing": layer}}
    _, inside = shot(
        curlew, equations, [2600, 1800], at.tolist(), points.tolist(), boundary=boundary, **keys
    )
    up = np.array([0, 800])
    moved = np.concatenate([points, points - [0, 600]]) + up
    _, free = shot(curlew, equations, [2600, 2600], (at + up).tolist(), moved.tolist(), **keys)
    reflected = np.abs(inside - free[:4]).max(axis=1) / np.abs(free[4:]).max(axis=1)
    print(f"reflected: {reflected.max():.2%}")
    assert reflected.max() < 0.01


def test_a_layer_returns_to_the_initial_state(curlew):
    """A hump of water leaves a channel, and the depth that was there stays."""
    model = {
        "name": "equations",
        "equations": ["dt(h) = -flux(m)", "dt(m) = -flux(m^2/h + 9.81*h^2/2)"],
        "wave_speed": "abs(m/h) + sqrt(9.81*h)",
    }
    deck = {
        "model": model,
        "grid": {"cells": 400, "upper": 100},
        "boundary": {"all": {"absorbing": 20}},
        "initial": {"h": "2 + 0.1*exp(-((x - 50)/3)^2)"},
        "time": {"end": 20},
    }
    assert np.abs(curlew.run(deck).fields["h"] - 2).max() < 0.01 * 0.05


def test_a_source_in_a_damped_medium_is_exact_to_a_percent(curlew):
    """With no operator, each cell is an oscillator: p_tt = 1/h - 30 p_t - 400 p."""
    deck = {
        "model": {"name": "equations", "equations": ["dtt(p) = -30*dt(p) - 400*p"]},
        "grid": {"cells": 1},
        "sources": [{"field": "p", "at": [0.5], "signal": 1}],
        "time": {"end": 2},
    }
    assert curlew.run(deck).fields["p"].item() == pytest.approx(1 / 400, rel=0.01)


@pytest.mark.parametrize("integrator", [None, "rk4"])
def test_a_source_adds_to_the_right_side(curlew, integrator):
    """So it is divided by the factor on the left, even if that jumps among its cells."""
    equations = ["C*dtt(u) = lap(u)"]
    deck = {
        "constants": {"C": "if(x < 0.5, 4, 1000)"},
        "model": {"name": "equations", "equations": equations, "integrator": integrator},
        "grid": {"cells": 20},
        "sources": [{"field": "u", "at": [0.49], "signal": 1}],
        "time": {"end": 1},
        "output": {"history": {"moment": "integral(C*u)"}},
    }
    assert curlew.run(deck).history["moment"][-1] == pytest.approx(0.5, rel=1e-9)
    momentum = curlew.run(deck, "output.history.p=integral(C*dt(u))", expect=0 if integrator else 2)
    if integrator:
        assert momentum.history["p"][-1] == pytest.approx(1, rel=1e-9)
    else:
        assert "set model.integrator: rk4" in momentum.stderr
    refusal = curlew.run(deck, "model.equations=(2 + u)*dtt(u) = lap(u)", expect=2)
    assert "cannot have a source" in refusal.stderr
