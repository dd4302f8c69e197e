"""Terms beside dt on the left, which are implicit."""

import math

import numpy as np
import pytest

from typed import centres, orders_between, refusal, typed_deck

PERIODIC = {"boundary": {"all": "periodic"}}


def test_steps_are_of_second_order_with_walls_and_factors_that_depend_on_time(curlew):
    deck = typed_deck(
        [
            "dt(u) - lap(u) = -u^2",
            "(2 + x)*dt(v) - div((1 + x)*grad(v)) + x*v = u",
            "dt(w) + (1 + sin(3*t))*w - (1 + t)*lap(w)/4 = 0",
            "dt(c) + lap(lap(c))/100 = lap(c^2)/100",
            "dt(copy) = dt(u)",
        ],
        [16],
    )
    wave = "sin(4*t)^3"
    deck["boundary"] = {
        "x_low": {name: {"dirichlet": wave} for name in "uvc"} | {"w": {"neumann": wave}},
        "x_high": {"v": {"robin": {"h": 2, "value": wave}}},
    }
    deck["time"] = {"end": 1}
    fine, *coarse = (curlew.run(deck, f"time.dt={1 / n}").fields for n in (8192, 512, 1024))
    errors = [{name: np.abs(run[name] - fine[name]).max() for name in "uvwc"} for run in coarse]
    found = orders_between(*errors)
    assert min(found.values()) > 1.8, found
    np.testing.assert_allclose(fine["copy"], fine["u"], atol=1e-3)


def test_a_term_means_the_same_on_either_side(curlew):
    """With a solid, a point source and an absorbing layer."""
    terms = {
        "T": ("(1 + y)*dt(T)", "div((1 + x^2)*grad(T)) - 2*T", "1"),
        "u": ("dt(u)", "(1 + x)*dy(dy(u))", "-advect(u, 1, 0)"),
        "c": ("dt(c)", "0.01*lap(c) - 1e-3*lap(lap(c))", "T"),
    }
    rest = {
        "boundary": {
            "x_high": {"absorbing": 0.2},
            "y_low": {"T": {"dirichlet": "x"}, "u": {"neumann": 1}, "c": {"dirichlet": 0}},
            "solid": {"T": {"robin": {"h": 3, "value": 1}}, "u": {"dirichlet": 0.5}},
        },
        "initial": {"u": 0.5},
        "sources": [{"field": "T", "at": [0.2, 0.8], "signal": "sin(10*t)"}],
        "time": {"end": 0.1},
    }
    runs = [
        curlew.run(
            typed_deck(
                [form.format(*parts) for parts in terms.values()],
                [16, 16],
                solid="0.2 - hypot(x - 0.5, y - 0.5)",
            )
            | rest
        ).fields
        for form in ("{} = {} + {}", "{} - ({}) = {}")
    ]
    for name in terms:
        np.testing.assert_allclose(runs[1][name], runs[0][name], atol=3e-4 * runs[0][name].max())


def test_a_term_with_no_field_may_stand_on_the_left(curlew):
    deck = typed_deck(["2*dt(u) - lap(u) + 4*(u - 300) = 0", "dt(v) - 2*t = 0"], [8])
    fields = curlew.run(deck | {"initial": {"u": 301}, "time": {"end": 1}}).fields
    np.testing.assert_allclose(fields["u"] - 300, np.exp(-2), rtol=0.01)
    np.testing.assert_allclose(fields["v"], 1, rtol=1e-12)


@pytest.mark.parametrize("solver", ["direct", "petsc"])
def test_a_small_signal_on_a_large_background_is_followed(curlew, solver):
    deck = typed_deck(["dt(T) - lap(T) = 0"], [100], solver=solver)
    deck |= {"boundary": {"all": {"dirichlet": 300}}, "initial": {"T": "300 + sin(pi*x)"}}
    exact = np.exp(-0.4 * np.pi**2) * np.sin(np.pi * centres([100], [1])[0])
    found = curlew.run(deck | {"time": {"end": 0.4}}).fields["T"] - 300
    assert np.abs(found - exact).max() < 0.01 * exact.max()
    assert curlew.run(deck | {"time": {"end": 1e6}}).summary["step"] < 2000


@pytest.mark.parametrize("level", ["300", "if(t < 1, 290, 300)"])
def test_a_pulse_on_a_large_background_is_followed(curlew, level):
    deck = typed_deck(["dt(T) - lap(T) = 0"], [200]) | {"time": {"end": 30.02}}
    deck["boundary"] = {"x_low": {"dirichlet": f"{level} + 10*(t > 30 and t < 30.001)"}}
    found = curlew.run(deck | {"initial": {"T": 300}}).fields["T"].ravel() - 300
    x, erfc = centres([200], [1])[0], np.vectorize(math.erfc)
    exact = 10 * (erfc(x / np.sqrt(4 * 0.02)) - erfc(x / np.sqrt(4 * 0.019)))
    assert np.abs(found - exact).max() < 0.01 * exact.max()


def test_a_front_keeps_its_speed(curlew):
    """The wave of Fisher's equation that has a closed form, by Ablowitz and Zeppetella."""
    deck = typed_deck(["dt(u) - lap(u) = u*(1 - u)"], [2000]) | {"time": {"end": 40}}
    deck["initial"] = {"u": "(1 + exp((x - 40)/sqrt(6)))^-2"}
    total = curlew.run(deck, "grid.upper=200").history["total_u"]
    assert (total[-1] - total[0]) / 40 == pytest.approx(5 / np.sqrt(6), rel=0.005)


def test_the_step_of_cahn_hilliard_does_not_fall_with_the_spacing(curlew):
    deck = typed_deck(["dt(c) + kappa*lap(lap(c)) = lap(c^3 - c)"], [128]) | PERIODIC
    deck |= {"constants": {"kappa": 0.5}, "initial": {"c": "0.5*sin(2*pi*x/20)"}}
    deck |= {"time": {"end": 200}}
    steps = []
    for cells in (128, 1024):
        result = curlew.run(deck, f"grid.cells={cells}", "grid.upper=20")
        assert "warning" not in result.text
        (x,) = centres([cells], [20])
        exact = np.tanh(x) * np.tanh(10 - x) * np.tanh(20 - x)
        np.testing.assert_allclose(result.fields["c"], exact, atol=3e-3)
        steps.append(result.summary["step"])
    assert steps[1] < 1.1 * steps[0] < 2000


def test_a_term_that_feeds_long_waves_is_followed_and_one_that_feeds_all_is_refused(curlew):
    deck = typed_deck(["dt(u) + lap(u) + nu*lap(lap(u)) = 0"], [256]) | PERIODIC
    deck |= {"constants": {"nu": 1}, "initial": {"u": "sin(x/2)"}, "time": {"end": 20}}
    grown = curlew.run(deck, "grid.upper=4*pi").fields["u"]
    assert grown.max() == pytest.approx(np.exp(20 * 3 / 16), rel=0.01)
    assert "run backwards" in curlew.run(deck, "constants.nu=-1", expect=2).stderr


def test_a_stiff_run_names_the_terms_to_move(curlew):
    equations = ["dt(c) = M*lap(c^3 - c - kappa*lap(c))", "2*dt(T) = div(k*grad(T)) - T"]
    deck = typed_deck(equations, [64]) | {"constants": {"M": 1, "kappa": 0.01, "k": "1 + x"}}
    deck["time"] = {"steps": 10000}
    text = curlew.run(deck).text
    assert text.count("held back") == 1
    assert "warning" not in text
    assert (
        "model.equations.0: the time step is held back by M*kappa*lap(lap(c)) and div(k*grad(T)). "
        in text
    )
    assert "about 165 times as long" in text
    assert "held back" not in curlew.run(deck, "time.steps=100").text
    assert "held back" not in curlew.run(deck, "constants.kappa=1e-4").text


def deck_of(equation, boundary=None, **model):
    return typed_deck([equation, "dt(v) = 1"], [8, 8], **model) | {"boundary": boundary or {}}


FOURTH = "dt(u) + lap(lap(u)) = 0"
REFUSED = [
    (deck_of("dt(u) + u^3 = 0"), "not linear in u cannot be on the left; move it to the right"),
    (deck_of("dt(u) + advect(u, 1, 0) = 0"), "a first or a mixed derivative of u"),
    (deck_of("dt(u) + dx(lap(u)) = 0"), "a first or a mixed derivative of u"),
    (deck_of("dt(u) - lap(v) = 0"), "a term on the left can hold no field but u"),
    (deck_of("dt(u) + v*u = 0"), "a factor may hold only x, y, z, t and constants"),
    (deck_of("dt(u) - div(v*grad(u)) = 0"), "a factor may hold only"),
    (deck_of("v*dt(u) - lap(u) = 0"), "a factor may hold only"),
    (deck_of("dt(u) + flux(u, u) = 0"), "a flux can stand only on the right"),
    (deck_of("dtt(u) - lap(u) = 0"), "no other term can stand beside dtt"),
    (deck_of("dt(u) + dtt(u) = 0"), "no other term can stand beside dtt"),
    (deck_of("dt(u) - lap(u) = 0", integrator="rk4"), "bring their own integrator"),
    (deck_of("dt(u) - lap(u) = 0", {"x_low": {"neumann": "-u^4"}}), "cannot use fields"),
    (deck_of(FOURTH, {"x_low": {"robin": {"h": 1, "value": 0}}}), "fourth or higher order"),
    (deck_of(FOURTH, {"x_low": {"dirichlet": "y^2"}}), "fourth or higher order"),
    (deck_of(FOURTH, {"solid": {"dirichlet": 0}}, solid="x - 0.5"), "fourth or higher order"),
]


@pytest.mark.parametrize(("deck", "cause"), REFUSED, ids=range(len(REFUSED)))
def test_a_left_side_is_refused(curlew, deck, cause):
    assert cause in refusal(curlew, deck)
