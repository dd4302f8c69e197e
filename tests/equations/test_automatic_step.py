"""The automatic step of typed equations, against exact solutions and against very short steps."""

import numpy as np
import pytest

from harness import read_fields

PERIODIC = {"all": "periodic"}


def deck_of(equations, initial, end, cells=1, boundary=None, upper=1, **model):
    return {
        "model": {"name": "equations", "equations": equations, **model},
        "grid": {"cells": cells, "upper": upper},
        "boundary": boundary or {},
        "initial": initial,
        "time": {"end": end},
        "output": {"interval": end / 8},
    }


def series(result):
    assert "warning" not in result.text
    frames = [read_fields(path) for path in result.snapshots]
    return {name: np.array([frame[name] for frame in frames]) for name in frames[0]}


# Each has the fixed step that it is compared with, and the most steps that it may take.
PROBLEMS = {
    "ignition": (
        deck_of(["dt(T) = Y*exp(T/(1 + T/30))", "dt(Y) = -Y*exp(T/(1 + T/30))/12"], {"Y": 1}, 1.45),
        2e-6,
        5000,
    ),
    "reaction on a ramp": (
        deck_of(["dt(T) = 10", "dt(Y) = -1e12*exp(-15000/T)*Y"], {"T": 300, "Y": 1}, 24),
        1e-3,
        2000,
    ),
    "stiff chemistry": (
        deck_of(
            ["dt(a) = -0.04*a + 1e4*b*c", "dt(b) = 0.04*a - 1e4*b*c - 3e7*b^2", "dt(c) = 3e7*b^2"],
            {"a": 1},
            4,
        ),
        2e-5,
        20000,
    ),
    "relaxation": (deck_of(["dtt(u) = 20*(1 - u^2)*dt(u) - u"], {"u": 2}, 40), 1e-4, 30000),
    "standing wave": (
        deck_of(["dtt(u) = lap(u)"], {"u": "cos(6*pi*x)"}, 1.5, 40, order=8),
        2e-5,
        1500,
    ),
    "pendulum": (deck_of(["dtt(q) = -1e6*sin(q)"], {"q": 2}, 0.04), 2e-7, 5000),
    "drag from rest": (
        deck_of(["dt(u) = 1e4 - u*hypot(u, v)", "dt(v) = 2e3 - v*hypot(u, v)"], {}, 0.03),
        1e-6,
        2000,
    ),
    "slow filling": (deck_of(["dt(u) = 1e-7 - 1e-7*u^3"], {}, 2e7), 1e3, 5000),
    "forced from rest": (
        deck_of(["dt(u) = -advect(u, u) + 50*sin(2*pi*x)"], {}, 0.1, 200, PERIODIC),
        1e-5,
        2000,
    ),
    "wind that turns": (
        deck_of(
            ["dt(q) = -advect(q, sin(3*t)*(2 + sin(2*pi*x)))"],
            {"q": "cos(2*pi*x)"},
            3,
            200,
            PERIODIC,
        ),
        1e-4,
        6000,
    ),
    "sound in water and air": (
        deck_of(
            ["dt(p) = -if(x < 1, 2.2e9, 1.4e5)*dx(u)", "dt(u) = -dx(p)/if(x < 1, 1000, 1.2)"],
            {"p": "exp(-((x - 0.5)/0.1)^2)"},
            1e-3,
            400,
            upper=2,
            order=4,
        ),
        2e-8,
        60000,
    ),
    "steel and foam": (
        deck_of(
            ["if(x < 0.5, 3.6e6, 4e4)*dt(T) = div(if(x < 0.5, 50, 0.03)*grad(T))"],
            {},
            2e4,
            50,
            {"x_low": {"dirichlet": 100}},
        ),
        0.2,
        2500,
    ),
    "heat wave": (
        deck_of(["dt(T) = div(T^3*grad(T))"], {"T": 0.01}, 0.02, 50, {"x_low": {"dirichlet": 2}}),
        2e-7,
        20000,
    ),
    "dispersion": (
        deck_of(
            ["dt(a) = -lap(b) - (a^2 + b^2)*b", "dt(b) = lap(a) + (a^2 + b^2)*a"],
            {"a": "2/cosh(x - 15)"},
            2,
            200,
            PERIODIC,
            upper=30,
            order=6,
        ),
        1e-4,
        2500,
    ),
    "detonation": (
        deck_of(
            ["dt(u) = -flux(u^2/2) + 300*u*(1 - u)*(u - 0.3)"],
            {"u": "0.5 + 0.3*sin(2*pi*x)"},
            0.2,
            400,
            PERIODIC,
        ),
        2e-6,
        3000,
    ),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_it_is_good_to_a_percent_and_not_needlessly_short(curlew, name):
    deck, fixed, most = PROBLEMS[name]
    automatic = curlew.run(deck, timeout=8)
    found, wanted = series(automatic), series(curlew.run(deck, f"time.dt={fixed}"))
    errors = {f: np.abs(found[f] - wanted[f]).max() / np.abs(wanted[f]).max() for f in wanted}
    assert max(errors.values()) < 0.01
    assert automatic.summary["step"] <= most


@pytest.mark.parametrize(
    ("equations", "initial", "end", "exact"),
    [
        (["dtt(u) = -9.81 + if(u < 0, -1e4*u, 0)"], {"u": 1}, 0.935, 1),
        (["dtt(u) = -9.81 + 100*exp(-100*u)"], {"u": 1}, 0.9, 1),
        (["dt(u) = 1e-6*lap(u) + if(u < 60, 1, 0)"], {"u": 20}, 1e4, 60),
        (["dt(a) = 1", "dt(u) = abs(a - 50) < 3"], {}, 100, 6),
    ],
    ids=["hard floor", "soft floor", "thermostat", "window"],
)
def test_no_step_runs_through_a_threshold(curlew, equations, initial, end, exact):
    """A ball bounces back to its height, and a heater stops at its set point."""
    result = curlew.run(deck_of(equations, initial, end, cells=4))
    assert result.fields["u"].ravel() == pytest.approx(exact, rel=0.01)


def test_euler_steps_follow_an_ignition(curlew):
    """The time left until T is infinite is exp(-T), and it is 1 at the start."""
    result = curlew.run(deck_of(["dt(T) = exp(T)"], {}, 0.95, integrator="euler"))
    assert 0.95 + np.exp(-result.fields["T"].item()) == pytest.approx(1, rel=0.005)


def test_a_degenerate_front_moves_as_barenblatt_found(curlew):
    """A harmonic mean of u on the faces would hold it still."""
    profile = "max(0, 1 - (x - 3)^2/6)"
    result = curlew.run(deck_of(["dt(u) = div(u*grad(u))"], {"u": profile}, 0.7, 200, upper=6))
    x, t = (np.arange(200) + 0.5) * 0.03 - 3, 1.7
    exact = np.maximum(0, 1 - x**2 / (6 * t ** (2 / 3))) / t ** (1 / 3)
    assert np.abs(result.fields["u"].ravel() - exact).max() < 0.01
