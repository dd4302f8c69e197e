"""Typed equations on a grid whose last axis is stretched."""

import numpy as np
import pytest

from stretching import edges_of, midway, places, stretched
from typed import orders_between, typed_deck

DIMS = [pytest.param(1, marks=pytest.mark.long), 2, pytest.param(3, marks=pytest.mark.long)]


def exact_names(dims):
    """Expressions become functions of a point, and operators take very fine differences."""

    def along(axis):
        step = 1e-4 * np.eye(dims)[axis].reshape((dims,) + (1,) * dims)
        return lambda f: lambda at: (f(at + step) - f(at - step)) / 2e-4

    def of(text):
        return lambda at: eval(text, vars(np) | dict(zip("xyz", at, strict=False)))

    return of, [along(axis) for axis in range(dims)]


@pytest.mark.parametrize("dims", DIMS)
def test_operators_have_second_order(curlew, dims):
    last, first = "xyz"[dims - 1], "x"
    texts = {"u": f"sin(2*{last} + x + 1)", "v": f"2 + cos(3*{last} - x)", "k": f"3 + sin({last})"}
    of, d = exact_names(dims)
    u, v, k = (of(text) for text in texts.values())

    def product(a, b):
        return lambda at: a(at) * b(at)

    def summed(term):
        return lambda at: sum(term(along)(at) for along in d)

    exact = {
        f"d{last}(u)": d[-1](u),
        f"d{first}(v*d{last}(u))": d[0](product(v, d[-1](u))),
        "lap(u)": summed(lambda d: d(d(u))),
        "div(k*v*grad(u))": summed(lambda d: d(product(product(k, v), d(u)))),
        "dot(grad(u), grad(v))": summed(lambda d: product(d(u), d(v))),
        f"advect(u{', v' * dims})": summed(lambda d: product(v, d(u))),
    }
    equations = ["dt(u) = 0", "dt(v) = 0", *(f"dt(f{i}) = {e}" for i, e in enumerate(exact))]
    errors = []
    for n in (24, 48):
        deck = stretched(typed_deck(equations, [n] * dims, integrator="euler"), k=texts["k"])
        deck |= {"initial": {"u": texts["u"], "v": texts["v"]}, "time": {"steps": 1, "dt": 2**-30}}
        deck["output"] = {"derived": {f"g{i}": e for i, e in enumerate(exact)}}
        fields, at = curlew.run(deck).fields, np.array(places([n] * dims))
        inner = (slice(n // 8, -n // 8),) * dims
        errors.append(
            {
                f"{e} as {name}": abs(fields[f"{name}{i}"] * scale - value(at))[inner].mean()
                for i, (e, value) in enumerate(exact.items())
                for name, scale in (("f", 2**30), ("g", 1))
            }
        )
    orders = orders_between(*errors)
    assert min(orders.values()) > 1.9, orders


@pytest.mark.parametrize("dims", DIMS)
def test_each_kind_of_wall_keeps_second_order(curlew, dims):
    last = "xyz"[dims - 1]
    across = "".join(f"*cos(pi*{axis})" for axis in "xyz"[: dims - 1])
    decay = f"*exp(-(4 + {dims - 1}*pi^2)*t){across}"
    value, slope = f"sin(2*{last} + 1){decay}", f"2*cos(2*{last} + 1){decay}"
    names = ["fixed", "heated", "cooled", "coupled"]
    walls = {
        f"{last}_{side}": {
            "fixed": {"dirichlet": value},
            "heated": {"neumann": f"{sign}{slope}"},
            "cooled": {"robin": {"h": 2, "value": f"{value} + {sign}{slope}/2"}},
            "coupled": {"neumann": f"{sign}{slope} + 3*({value} - coupled)"},
        }
        for side, sign in (("low", "(-1)*"), ("high", ""))
    }
    errors = []
    for n in (12, 24):
        deck = stretched(typed_deck([f"dt({u}) = lap({u})" for u in names], [n] * dims))
        deck |= {"boundary": walls, "initial": dict.fromkeys(names, value), "time": {"end": 0.05}}
        at = dict(zip("xyz", places([n] * dims), strict=False))
        exact = eval(value.replace("^", "**"), vars(np) | at | {"t": 0.05})
        fields = curlew.run(deck).fields
        errors.append({u: abs(fields[u] - exact).max() for u in names})
    orders = orders_between(*errors)
    assert min(orders.values()) > 1.85, orders


def test_diffusion_is_the_finite_volume_operator_also_beside_a_solid(curlew):
    cells, dt = 20, 2.0**-20
    deck = stretched(
        typed_deck(["dt(u) = div(k*grad(u))"], [cells], integrator="euler", solid="x - 0.8"),
        k="if(x < 0.4, 1, 30)",
    )
    deck |= {"initial": {"u": "cos(5*x)"}, "time": {"steps": 1, "dt": dt}}
    deck["boundary"] = {"x_low": {"neumann": 2}, "solid": {"dirichlet": 3}}
    deck["output"] = {"history": {"one": "mean(1)", "length": "integral(1)", "mid": "mean(x)"}}
    edges = edges_of(cells)
    edges = edges[: np.sum(midway(edges) <= 0.8) + 1]
    x, width = midway(edges), np.diff(edges)
    u, k = np.cos(5 * x), np.where(x < 0.4, 1, 30)
    inner = 2 * k[1:] * k[:-1] / (k[1:] + k[:-1]) * np.diff(u) / np.diff(x)
    flux = np.array([-2 * k[0], *inner, k[-1] * (3 - u[-1]) / (width[-1] / 2)])
    result = curlew.run(deck)
    rate = (result.fields["u"][: len(x)] - u) / dt
    assert rate == pytest.approx(np.diff(flux) / width, rel=1e-8)
    assert result.history["one"][0] == 1
    assert result.history["length"][0] == pytest.approx(edges[-1], rel=1e-14)
    assert result.history["mid"][0] == pytest.approx(edges[-1] / 2, rel=1e-14)


def test_totals_are_kept_and_the_bits_are_those_of_any_decomposition(curlew):
    equations = [
        "dt(a) = div((0.01 + 0.01*a^2)*grad(a))",
        "dt(c) = -flux(0, c*sin(pi*y))",
        "dt(e) = -dy(w)",
        "dt(w) = -dy(e)",
        "dt(heat) = 0.01*lap(heat)",
    ]
    deck = stretched(typed_deck(equations, [9, 41]))
    deck["initial"] = dict.fromkeys("ace", "exp(-200*(y - 0.4)^2)*(1 + x)")
    deck["boundary"] = {"all": {"w": {"dirichlet": 0}}}
    deck["sources"] = [{"field": "heat", "at": [0.3, 0.83], "signal": 2}]
    deck |= {"time": {"steps": 40}, "checkpoint": {"every": 20}}
    deck["output"] = {"history_every": 10, "history": {"energy": "integral(e^2 + w^2)"}}
    one = curlew.run(deck)
    for name in ("total_a", "total_c", "total_e"):
        assert one.history[name] == pytest.approx(one.history[name][0], rel=1e-13)
    assert one.history["total_heat"] == pytest.approx(2 * one.history["time"], rel=1e-13)
    assert one.history["energy"] == pytest.approx(one.history["energy"][0], rel=1e-5)
    assert np.all(np.diff(one.history["energy"]) < 0)

    words = ["parallel.shards=[1, 3]", "parallel.halo_depth=6"]
    curlew.run(deck, "time.steps=20", *words, workers=3, out="parts")
    parts = curlew.run(deck, "--resume", "parallel.threads=2", out="parts")
    assert (parts.digest, parts.history_text) == (one.digest, one.history_text)


@pytest.mark.long
def test_a_flux_has_second_order_and_a_layer_absorbs(curlew):
    errors = []
    for cells in (200, 400):
        deck = stretched(typed_deck(["dt(q) = -flux(q)"], [cells]))
        deck |= {"initial": {"q": "tanh(25*(x - 0.3))"}, "time": {"end": 0.4}}
        edges = edges_of(cells)
        exact = np.tanh(25 * (midway(edges) - 0.7))
        errors.append({"q": abs(curlew.run(deck).fields["q"] - exact) @ np.diff(edges)})
    assert orders_between(*errors)["q"] > 1.85
    deck = stretched(typed_deck(["dtt(u) = lap(u)"], [400]))
    deck |= {"initial": {"u": "ricker(x - 0.5, 15)"}, "time": {"end": 1.2}}
    deck["boundary"] = {"all": {"absorbing": 0.25}}
    assert abs(curlew.run(deck).fields["u"]).max() < 0.005


@pytest.mark.long
def test_the_automatic_step_follows_the_narrowest_cell(curlew):
    deck = stretched(typed_deck(["dt(u) = lap(u)"], [64]), b=3)
    deck |= {"initial": {"u": "noise(1)"}, "time": {"steps": 3000}}
    deck["boundary"] = {"all": {"dirichlet": 0}}
    result = curlew.run(deck)
    narrowest = np.diff(edges_of(64, b=3)).min()
    assert result.history["time"][-1] / 3000 == pytest.approx(0.4 * narrowest**2, rel=0.05)
    assert abs(result.fields["u"]).max() <= 1


@pytest.mark.parametrize("dims", DIMS)
@pytest.mark.parametrize("solver", ["direct", pytest.param("petsc", marks=pytest.mark.long)])
def test_solves_have_second_order(curlew, dims, solver):
    last = "xyz"[dims - 1]
    across = "".join(f"*cos(pi*{axis})" for axis in "xyz"[: dims - 1])
    rate = f"(4 + {dims - 1}*pi^2)"
    decay = f"*exp(-{rate}*t){across}"
    value, slope = f"sin(2*{last} + 1){decay}", f"2*cos(2*{last} + 1){decay}"
    equations = ["dt(u) - lap(u) = 0", f"lap(phi) = -{rate}*u", f"v - lap(v) = (1 + {rate})*u"]
    walls = {
        f"{last}_low": {"u": {"neumann": f"-{slope}"}, "phi": {"dirichlet": value}},
        f"{last}_high": {"u": {"dirichlet": value}, "phi": {"neumann": slope}},
    }
    for side, sign in (("low", "-"), ("high", "+")):
        walls[f"{last}_{side}"]["v"] = {"robin": {"h": 2, "value": f"{value} {sign} {slope}/2"}}
    errors = []
    for n in (12, 24):
        deck = stretched(typed_deck(equations, [n] * dims, solver=solver))
        deck |= {"boundary": walls, "initial": {"u": value}, "time": {"end": 0.05, "dt": 0.03 / n}}
        at = dict(zip("xyz", places([n] * dims), strict=False))
        exact = eval(value.replace("^", "**"), vars(np) | at | {"t": 0.05})
        result = curlew.run(deck)
        errors.append({name: abs(result.fields[name] - exact).max() for name in ("u", "phi", "v")})
    orders = orders_between(*errors)
    assert min(orders.values()) > 1.85, orders
    assert curlew.run(deck, workers=3).digest == result.digest


@pytest.mark.long
@pytest.mark.parametrize(
    ("k", "model"),
    [("2", {}), ("if(y < 0.4, 1, 30)*(1 + x)", {"solid": "0.2 - hypot(x, y - 0.6)"})],
)
def test_a_solve_inverts_the_explicit_operator(curlew, k, model):
    source = "sin(3*x + 5*y)"
    deck = typed_deck([f"div(k*grad(u)) = {source}"], [16, 20], solver_tolerance=1e-12, **model)
    deck = stretched(deck, k=k) | {"time": None}
    deck["boundary"] = {"y_low": {"dirichlet": "x"}, "y_high": {"neumann": 2}}
    deck["boundary"] |= {"solid": {"robin": {"h": 3, "value": 1}}} if model else {}
    deck["output"] = {"history": {"residual": f"maximum(abs(div(k*grad(u)) - {source}))"}}
    assert curlew.run(deck).history["residual"][0] < 1e-6


@pytest.mark.long
def test_a_singular_solve_has_its_means_by_volume(curlew):
    deck = stretched(typed_deck(["lap(u) = cos(pi*y) + 5"], [4, 100])) | {"time": None}
    result = curlew.run(deck)
    assert result.history["total_u"][0] == pytest.approx(0, abs=1e-14)
    assert result.fields["u"] == pytest.approx(
        -np.cos(np.pi * places([4, 100])[1]) / np.pi**2, abs=1e-4
    )
