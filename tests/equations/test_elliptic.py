"""Equations with no time derivative, against exact solutions."""

import itertools
import json

import h5py
import numpy as np
import pytest

from typed import centres, orders_between, refusal, typed_deck

AXES = "xyz"
UPPER = [1, 1.5, 1.25]
PERIODIC = {"boundary": {"all": "periodic"}}


def steady(equations, dims=2, **model):
    deck = typed_deck(equations, [16] * dims, **model)
    del deck["time"]
    deck["grid"]["upper"] = UPPER[:dims]
    return deck


def run_on(curlew, deck, cells, *words):
    dims = len(deck["grid"]["cells"])
    result = curlew.run(deck, f"grid.cells={[cells] * dims}", *words)
    assert "warning" not in result.text
    return result.fields, centres([cells] * dims, UPPER[:dims])


def orders(curlew, deck, exact, cells, *words):
    """Of the largest error of each field."""
    errors = []
    for n in (cells, 2 * cells):
        fields, places = run_on(curlew, deck, n, *words)
        errors.append({name: np.abs(u - exact(*places)).max() for name, u in fields.items()})
    return orders_between(*errors)


# ---- Every mix of faces ----


def factor(axis, function="cos"):
    return f"{function}(2*pi*{AXES[axis]}/{UPPER[axis]} + {0.4 + axis})"


def wave(*places):
    return np.prod([np.cos(2 * np.pi * x / UPPER[a] + 0.4 + a) for a, x in enumerate(places)], 0)


def condition(kind, dims, axis, side):
    """That which `wave` meets."""
    others = "".join(f"*{factor(a)}" for a in range(dims) if a != axis)
    slope = f"{-1 if side else 1}*2*pi/{UPPER[axis]}*{factor(axis, 'sin')}{others}"
    return {
        "D": {"dirichlet": "exact"},
        "N": {"neumann": slope},
        "R": {"robin": {"h": 3, "value": f"exact + ({slope})/3"}},
    }[kind]


def mixes(periodic):
    """A name for each mix, such as DNPPRD, with the low and the high face of each axis."""
    walls = ["".join(pair) for pair in itertools.product("DNR", repeat=2)]
    return ["".join(mix) for mix in itertools.product(*(["PP"] if p else walls for p in periodic))]


def mixed_deck(names):
    dims = len(names[0]) // 2
    symbol = "+".join(f"(2*pi/{UPPER[axis]})^2" for axis in range(dims))
    deck = steady([f"9*{u} - lap({u}) = (9 + {symbol})*exact" for u in names], dims)
    deck["constants"] = {"exact": "*".join(factor(axis) for axis in range(dims))}
    deck["boundary"] = {
        f"{AXES[face // 2]}_{['low', 'high'][face % 2]}": "periodic"
        if names[0][face] == "P"
        else {u: condition(u[face], dims, face // 2, face % 2) for u in names}
        for face in range(2 * dims)
    }
    return deck


def all_mixes():
    for dims in (1, 2, 3):
        for periodic in itertools.product([False, True], repeat=dims):
            names = mixes(periodic)
            for first in range(0, len(names), 27):
                yield pytest.param(names[first : first + 27], marks=pytest.mark.long)


@pytest.mark.parametrize(
    "names",
    [mixes([False]), mixes([False, False])[::8], mixes([False, True, False])[::13], *all_mixes()],
    ids=lambda names: f"{names[0]}-{names[-1]}",
)
def test_each_mix_of_faces_is_of_second_order_with_both_solvers(curlew, names):
    deck = mixed_deck(names)
    found = orders(curlew, deck, wave, 16)
    assert min(found.values()) > 1.85, found
    direct = run_on(curlew, deck, 12, "model.solver=direct")[0]
    iterative = run_on(curlew, deck, 12, "model.solver=petsc", "model.solver_tolerance=1e-12")[0]
    for name in names:
        np.testing.assert_allclose(iterative[name], direct[name], atol=1e-10, err_msg=name)


@pytest.mark.long
def test_a_stretched_axis_keeps_second_order(curlew):
    deck = mixed_deck(mixes([False, False])[::4])
    errors = []
    for n in (32, 64):
        fields, (x, _) = run_on(curlew, deck, n, "grid.stretch={y: s*(1 + s)}")
        edges = np.linspace(0, 1, n + 1) * np.linspace(1, 2, n + 1) * UPPER[1] / 2
        exact = wave(x, x * 0 + (edges[1:, None] + edges[:-1, None]) / 2)
        errors.append({name: np.abs(u - exact).max() for name, u in fields.items()})
    assert min(orders_between(*errors).values()) > 1.85


# ---- Forms ----

# Each is met by sin(pi x) sin(2 pi y / 3), which is s, and for which -lap(s) is q s.
FORMS = [
    "-lap(a) + a = (q + 1)*s",
    "0 = lap(b) + q*s",
    "lap(c) = 2*c - (q + 2)*s",
    "k*lap(d) - x*d = -(k*q + x)*s",
    "dx(k*dx(e)) + dy(2*dy(e)) = sx - (k*pi^2 + 2*(q - pi^2))*s",
    "div(heat) = k*q*s - sx",
    "lap(lap(g)) = q^2*s",
    "lap(lap(h))/4 - 3*lap(h) + h = (q^2/4 + 3*q + 1)*s",
    "lap(i) = lap(j)",  # before the equation that it needs
    "dx(dx(j)) + 3*dy(dy(j)) = -(3*q - 2*pi^2)*a",
    "div((1 + a^2)*grad(m)) - a^2*m = 2*a*dot(grad(a), grad(a)) - (q + (q + 1)*a^2)*a",
    "lap(n) - if(x < 0.5, n, 0) = -(q + (x < 0.5))*s",
]


def test_the_forms_of_an_equation(curlew):
    deck = steady(FORMS, let={"heat": "-k*grad(f)"})
    deck["constants"] = {
        "q": "pi^2*13/9",
        "k": "1 + x",
        "s": "sin(pi*x)*sin(2*pi*y/3)",
        "sx": "pi*cos(pi*x)*sin(2*pi*y/3)",
    }
    deck["boundary"] = {"all": {"dirichlet": 0}}
    found = orders(curlew, deck, lambda x, y: np.sin(np.pi * x) * np.sin(2 * np.pi * y / 3), 24)
    assert set(found) == set("abcdefghijmn")
    assert min(found.values()) > 1.85, found


def test_walls_that_use_other_fields_and_a_conductivity_that_varies_on_them(curlew):
    equations = [
        *(f"div(exp(x)*grad({u})) = exp(2*x)*cos(y)" for u in "uvw"),
        "div(exp(x + t)*grad(p)) = exp(2*x + t)*cos(y)",
        "div((1 + u)*grad(q)) = exp(2*x)",
    ]
    deck = steady(equations, let={"same": "u"})
    exact = {"dirichlet": "exp(x)*cos(y)"}
    deck["boundary"] = {
        "all": dict.fromkeys("uwpq", exact) | {"v": {"dirichlet": "same"}},
        "x_high": {name: {"neumann": exact["dirichlet"]} for name in "upq"}
        | {"v": {"dirichlet": "u"}, "w": {"neumann": "u"}},
    }
    found = orders(curlew, deck, lambda x, y: np.exp(x) * np.cos(y), 24)
    assert min(found.values()) > 1.8, found


def test_a_solid_has_the_conditions_that_explicit_steps_give_it(curlew):
    solid = {
        "u": {"dirichlet": "1 + x"},
        "v": {"neumann": "2*u"},
        "w": {"robin": {"h": 4, "value": "y"}},
    }
    walls = {"boundary": {"all": {"dirichlet": 0}, "solid": solid}}
    level = "0.3 - hypot(x - 0.45, y - 0.7)"
    deck = steady([f"div((1 + y)*grad({u})) = -1" for u in "uvw"], solid=level) | walls
    relaxing = steady([f"dt({u}) = div((1 + y)*grad({u})) + 1" for u in "uvw"], solid=level)
    settled = curlew.run(relaxing | walls | {"time": {"end": 1.5}}).fields
    solved, (x, y) = run_on(curlew, deck, 16)
    outside = np.hypot(x - 0.45, y - 0.7) >= 0.3
    for name in "uvw":
        np.testing.assert_allclose(solved[name][outside], settled[name][outside], atol=1e-6)


# ---- Steady decks ----


COSINE = steady(["lap(u) = -(level + t)*(2*pi)^2*cos(2*pi*x) + offset"], 1)
COSINE["constants"] = {"level": 2, "offset": 0}


def test_a_steady_deck_is_solved_once_or_as_time_goes_on(curlew):
    deck = COSINE | {"output": {"history": {"top": "maximum(u)"}}}
    once = curlew.run(deck)
    assert "solved in" in once.text
    assert "warning" not in once.text
    assert once.history["top"] == pytest.approx([2], rel=0.01)
    assert (once.summary["step"], once.summary["solves"]) == (0, 1)
    later = curlew.run(deck, "time.end=3", "output.history_every=10")
    assert "warning" not in later.text
    assert later.history["top"] == pytest.approx(once.history["top"] * np.linspace(1, 2.5, 11))

    # Nothing leaves a closed box, so this source cannot be balanced.
    unbalanced = curlew.run(deck, "constants.offset=30")
    assert "warning" in unbalanced.text
    np.testing.assert_allclose(unbalanced.fields["u"], once.fields["u"], atol=1e-12)


def test_a_steady_deck_is_fitted_to_observations_that_have_no_time(curlew, tmp_path):
    (tmp_path / "seen.csv").write_text("x,u\n0.25,0\n0.03125,3\n")
    fit = {"observations": "seen.csv", "parameters": {"constants.level": {"min": 0, "max": 9}}}
    curlew("calibrate", curlew.write_deck(COSINE | {"calibrate": fit}), "output.dir=fit")
    summary = json.loads((tmp_path / "fit/summary.json").read_text())
    assert summary["parameters"]["constants.level"] == pytest.approx(3, rel=0.01)


# ---- With fields that evolve ----


def test_a_solve_feeds_each_stage_and_the_output(curlew):
    """A plasma oscillation, as a wave equation whose force is a potential."""
    deck = typed_deck(["dtt(n) = 4*lap(phi)", "lap(phi) = -n"], [16]) | PERIODIC
    deck |= {"initial": {"n": "sin(2*pi*x)"}, "time": {"end": 3}}
    deck["output"] = {"receivers": {"one": {"points": [[0.28125]], "fields": ["n", "phi"]}}}
    result = curlew.run(deck)
    (x,) = centres([16], [1])
    n, symbol = np.cos(6) * np.sin(2 * np.pi * x), (32 * np.sin(np.pi / 16)) ** 2
    np.testing.assert_allclose(result.fields["n"], n, atol=1e-3)
    np.testing.assert_allclose(result.fields["phi"] * symbol, result.fields["n"], atol=1e-12)
    with h5py.File(result.dir / "receivers.h5") as file:
        np.testing.assert_allclose(file["one/phi"][...] * symbol, file["one/n"][...], atol=1e-12)


def test_the_stable_step_counts_a_stiff_coupling_through_a_solve(curlew):
    """A charge follows a background b so fast that it lags by only dt(b) / (1e4 n)."""
    deck = typed_deck(["dt(n) = div(n*grad(phi))", "-lap(phi) = 1e4*(n - b)", "dt(b) = 1e-6"], [32])
    deck["boundary"] = {"all": {"phi": {"dirichlet": 0}}}
    deck |= {"initial": {"n": 1.5, "b": "1 + x^2"}, "time": {"end": 0.1}}
    result = curlew.run(deck, "output.history_every=1", "output.history.top=maximum(abs(n - b))")
    assert "warning" not in result.text
    assert result.history["top"][result.history["time"] > 0.01].max() < 2e-10
    assert result.summary["step"] < 3000


def test_the_stable_step_counts_a_plasma_oscillation_that_is_not_excited(curlew):
    """Its frequency is 1000. Sound and the trial steps would allow far longer steps."""
    equations = [
        "dt(n) = -flux(m)",
        "dt(m) = -flux(m^2/n + n/100) - n*dx(phi)",
        "lap(phi) = 1e6*(1 - n)",
    ]
    deck = typed_deck(equations, [32], wave_speed="abs(m/n) + 0.1")
    deck["boundary"] = {"all": {"phi": {"dirichlet": 0}}}
    deck |= {"initial": {"n": 1}, "time": {"end": 1}}
    assert 1000 / 1.7 < curlew.run(deck).summary["step"] < 1000


def test_the_step_follows_a_wave_that_is_fastest_at_one_length(curlew):
    deck = typed_deck(["dt(q) = -dx(phi)", "lap(phi) - phi = q"], [256])
    deck |= {"boundary": {"all": "periodic"}, "initial": {"q": "sin(x)"}, "time": {"end": 50}}
    found = curlew.run(deck, "grid.upper=2*pi").fields["q"]
    assert np.abs(found - np.sin(centres([256], [2 * np.pi])[0] + 25)).max() < 0.01


@pytest.mark.parametrize("stretch", [{}, {"stretch": {"x": "sinh(2*s - 1)"}}])
def test_the_flux_and_the_heating_are_right_where_materials_meet(curlew, stretch):
    """Two resistors in series, of which the poorer conductor takes nearly all the power."""
    equations = ["div(k*grad(V)) = 0", "lap(T) = -k*dot(grad(V), grad(V))"]
    deck = steady(equations, 1) | {"constants": {"k": "if(x < 0.5, 1e4, 1)"}}
    deck["grid"] = {"cells": [100]} | stretch
    deck["boundary"] = {"all": {"dirichlet": 0}, "x_low": {"V": {"dirichlet": 1}}}
    deck["output"] = {
        "derived": {"current": "-k*dx(V)"},
        "history": {"lost": "mean(dx(T), x_low)", "power": "integral(k*dx(V)^2)"},
    }
    run, current = curlew.run(deck), 2 / (1 + 1e-4)
    np.testing.assert_allclose(run.fields["current"], current, rtol=1e-5)
    assert run.history["power"][-1] == pytest.approx(current, rel=1e-5)
    assert run.history["lost"][-1] == pytest.approx(current**2 * (1 + 3e-4) / 8, rel=1e-3)


def test_a_laplacian_about_an_axis_is_typed_as_on_paper(curlew):
    deck = steady(["dx(x*dx(T))/x + dy(dy(T)) = -6"])
    deck["boundary"] = {name: {"dirichlet": "-x^2 - y^2"} for name in ("x_high", "y_high")}
    assert orders(curlew, deck, lambda x, y: -(x**2) - y**2, 64)["T"] > 1.7


def test_a_higher_order_is_said_not_to_reach_the_solves(curlew):
    deck = steady(["lap(u) - u = 1"])
    assert "second order" not in curlew("check", curlew.write_deck(deck)).stderr
    warning = curlew("check", curlew.write_deck(deck), "model.order=4").stderr
    assert "model.order: elliptic equations and implicit terms are solved to second" in warning


# ---- Refusals ----


def walled(equations, wall, **model):
    return steady(equations, **model) | {"boundary": {"x_low": wall}}


REFUSED = [
    (steady(["lap(u) + lap(v) = 1"]), "could be solved for u or for v"),
    (steady(["div(kapa*grad(u)) = 1"]) | {"constants": {"kappa": 1}}, "did you mean 'kappa'?"),
    (steady(["lap(u) = sorce"]) | {"constants": {"source": 1}}, "did you mean 'source'?"),
    (steady(["dt(u) = 1", "lap(u) = 1"]), "this declares no field"),
    (steady(["dt(u) = v", "v = lap(u)"]), "put it under model.let"),
    (steady(["laplacian(u) = 1"]), "did you mean 'lap'?"),
    (steady(["lap(u) = 1"], solid=1), "model.solid: this leaves out every cell"),
    (walled(["lap(lap(u)) = 1"], {"dirichlet": 0, "neumann": 0}), "both the value and the"),
    (steady(["lap(robin) = 1"]), "has a meaning under boundary"),
    (steady([f"lap({'u' * 60}) = 1"]), "up to 23"),
    (steady(["lap(u) = v", "lap(v) = u"]), "solved one at a time"),
    (steady(["lap(u) = u^2"]), "not linear in u cannot be in the equation"),
    (steady(["lap(u) = u*u"]), "not linear in u"),
    (steady(["lap(u) = 1/u"]), "not linear in u"),
    (steady(["lap(u) = if(u, 1, 2)"]), "not linear in u"),
    (steady(["div(u*grad(u)) = 1"]), "not linear in u"),
    (steady(["lap(u) + dx(u) = 1"]), "a first or a mixed derivative of u"),
    (steady(["lap(u) + dx(dy(u)) = 1"]), "a first or a mixed derivative of u"),
    (steady(["lap(u) = advect(u, 1, 0)"]), "a first or a mixed derivative of u"),
    (steady(["lap(x*u) = 1"]), "times a factor that varies"),
    (steady(["lap(lap(lap(lap(lap(u))))) = 1"]), "an order above 8"),
    (steady(["x*dx(dx(u)) + y*dy(dy(u)) = 1"]), "as in dx(kx*dx(u))"),
    (steady(["x*lap(lap(u)) + lap(u) = 1"]), "powers of one operator"),
    (steady(["lap(lap(u)) + dx(dx(u)) = 1"]), "powers of one operator"),
    (steady(["lap(lap(u)) + lap(dx(dx(u))) = 1"]), "powers of one operator"),
    (steady(["lap(div(x*grad(u))) = 1"]), "powers of one operator"),
    (steady(["lap(lap(u) + u) = 1"]), "multiply it out"),
    (steady(["lap(lap(u) + x) = 1"]), "multiply it out"),
    (steady(["0*lap(u) + u = 1"]), "needs a second derivative of u"),
    (steady(["lap(u) = flux(x, y)"]), "a flux can stand only"),
    (steady(["lap(u) = 1", "dt(v) = dt(u)"]), "dt(u) is not known"),
    (walled(["lap(lap(u)) = 1"], {"robin": {"h": 1, "value": 0}}), "use neumann or dirichlet"),
    (walled(["lap(u) = 1"], {"neumann": "-u^4"}), "does not depend on u"),
    (walled(["lap(u) = 1", "dt(v) = 1"], {"robin": {"h": "v", "value": 0}}), "u is solved for"),
    (walled(["lap(u) = 1", "dt(v) = 1"], {"u": {"neumann": "v"}}, order=4), "u is solved for"),
    (
        walled(["lap(u) = 1", "dt(v) = 1"], {"u": {"neumann": "v"}, "v": {"dirichlet": "u"}}),
        "u is solved for",
    ),
]


@pytest.mark.parametrize(("deck", "cause"), REFUSED, ids=range(len(REFUSED)))
def test_an_equation_is_refused(curlew, deck, cause):
    assert cause in refusal(curlew, deck)


@pytest.mark.long
def test_a_wave_equation_in_space_is_refused(curlew):
    message = curlew.run(steady(["dx(dx(u)) = dy(dy(u))"]), expect=2).stderr
    assert "model.equations.0: the second derivatives of u must have the same sign" in message


def test_a_solved_field_takes_no_initial_value_and_no_point_source(curlew):
    deck = mixed_deck(mixes([False]))
    source = {"sources": [{"field": "DD", "at": [0.5], "signal": 1}]}
    assert "a deck cannot set it" in curlew.run(deck, "initial.DD=1", expect=2).stderr
    assert "cannot have a point source" in curlew.run(deck | source, expect=2).stderr
