"""burgers, diffusion and gray_scott against exact solutions and NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from harness import INPUTS
from reference import Grid, cole_hopf, euler, orders, relative_error, rk3

PERIODIC = {"all": "periodic"}


def make_deck(model, grid, boundary, u, **time):
    return {"model": model, "grid": grid, "boundary": boundary, "initial": {"u": u}, "time": time}


def line(cells):
    return {"cells": [cells], "lower": [-1], "upper": [1]}


def check_order(errors, order):
    print("errors", errors, "orders", orders(errors))
    assert_allclose(orders(errors), order, atol=0.1 * order)


# ---- Burgers ----


def test_cole_hopf_has_the_published_steepest_slope():
    """Basdevant et al., Computers & Fluids 14 (1986) 23-41."""
    slope = cole_hopf(np.array([1e-6]), 1.6037 / np.pi, 0.01 / np.pi)[0] / 1e-6
    assert slope == pytest.approx(-152.00516, abs=1e-4)


@pytest.mark.core
@pytest.mark.parametrize(("scheme", "tolerance"), [("weno5", 1e-5), ("central", 4e-4)])
def test_burgers_benchmark(curlew, scheme, tolerance):
    run = curlew.run(INPUTS / "burgers.yaml", f"model.scheme={scheme}")
    error = relative_error(run.fields["u"], cole_hopf(Grid(line(1024)).centres[0], 1, 0.01 / np.pi))
    print("error", error)
    assert run.summary["time"] == 1
    assert error < tolerance


def test_automatic_step_holds_where_both_limits_meet(curlew):
    for scheme in ("weno5", "central"):
        run = curlew.run(INPUTS / "burgers.yaml", "grid.cells=[512]", f"model.scheme={scheme}")
        exact = cole_hopf(Grid(line(512)).centres[0], 1, 0.01 / np.pi)
        assert relative_error(run.fields["u"], exact) < 2e-3


@pytest.mark.parametrize("boundary", [PERIODIC, {"all": {"dirichlet": 0}}])
def test_central_is_second_order(curlew, boundary):
    model = {"name": "burgers", "scheme": "central", "viscosity": 0.5}
    errors = []
    for cells in (12, 24, 48):
        run = curlew.run(make_deck(model, line(cells), boundary, "-sin(pi*x)", end=0.25))
        exact = cole_hopf(Grid(line(cells)).centres[0], 0.25, 0.5)
        errors.append(relative_error(run.fields["u"], exact))
    check_order(errors, 2)


def test_weno5_is_fourth_order_without_advection(curlew):
    model = {"name": "burgers", "advection": 0, "viscosity": 0.5, "compensated": True}
    errors = []
    for cells in (12, 24, 48):
        run = curlew.run(make_deck(model, line(cells), PERIODIC, "sin(pi*x)", end=0.25, dt=5e-4))
        exact = np.sin(np.pi * Grid(line(cells)).centres[0]) * np.exp(-0.125 * np.pi**2)
        errors.append(relative_error(run.fields["u"], exact))
    check_order(errors, 4)


@pytest.mark.parametrize("advection", [1, -1])
def test_weno5_is_fifth_order_without_viscosity(curlew, advection):
    """Before the shock forms, u is constant along the characteristics."""
    model = {"name": "burgers", "viscosity": 0, "advection": advection, "compensated": True}
    errors = []
    for cells in (24, 48, 96):
        x = Grid(line(cells)).centres[0]
        exact = np.zeros(cells)
        for _ in range(100):
            exact = 0.5 + np.sin(np.pi * (x - advection * 0.1 * exact))
        deck = make_deck(model, line(cells), PERIODIC, "0.5 + sin(pi*x)", end=0.1, dt=5e-4)
        errors.append(relative_error(curlew.run(deck).fields["u"], exact))
    check_order(errors, 5)


@pytest.mark.parametrize(("integrator", "order"), [("euler", 1), ("rk3", 3)])
def test_order_in_time(curlew, integrator, order):
    """Against the same differences in space, integrated with a far smaller step."""
    grid = Grid(line(16))
    exact = np.sin(np.pi * grid.centres[0])
    for _ in range(1000):
        exact = rk3(grid.burgers_rate(0.05), exact, 0.4 / 1000)
    model = {"name": "burgers", "scheme": "central", "viscosity": 0.05, "integrator": integrator}
    decks = [
        make_deck(model, line(16), PERIODIC, "sin(pi*x)", end=0.4, dt=0.4 / n) for n in (10, 20, 40)
    ]
    check_order([relative_error(curlew.run(deck).fields["u"], exact) for deck in decks], order)


@pytest.mark.parametrize("dims", [2, 3])
def test_a_diagonal_wave_follows_cole_hopf(curlew, dims):
    """A function of x + y + z obeys the 1-D equation with time running `dims` times as fast."""
    keys = {"cells": [47, 41, 43][:dims], "upper": [2] * dims}
    u = f"-sin(pi*({'+'.join('xyz'[:dims])}))"
    run = curlew.run(make_deck({"name": "burgers", "viscosity": 0.2}, keys, PERIODIC, u, end=0.1))
    s = np.linspace(0, 2 * dims, 3001)
    exact = np.interp(sum(Grid(keys).centres), s, cole_hopf(s, 0.1 * dims, 0.2))
    assert relative_error(run.fields["u"], exact) < 2e-4


def test_a_shock_moves_at_the_rankine_hugoniot_speed_without_ringing(curlew):
    deck = make_deck(
        {"name": "burgers", "viscosity": 0}, line(200), {"all": "neumann"}, "x < -0.5", end=1
    )
    u = curlew.run(deck).fields["u"].ravel()
    assert np.count_nonzero(u > 0.5) == 100
    assert np.abs(np.diff(u)).sum() < 1.01


@pytest.mark.parametrize(
    ("model", "boundary"),
    [
        ({"name": "burgers", "scheme": "weno5"}, "periodic"),
        ({"name": "burgers", "scheme": "central", "viscosity": 0.05}, "periodic"),
        ({"name": "diffusion", "diffusivity": 0.01}, "neumann"),
        ({"name": "diffusion", "diffusivity": 0.01, "integrator": "rk3"}, "periodic"),
    ],
)
def test_the_total_is_conserved(curlew, model, boundary):
    keys = {"cells": [61, 47], "upper": [2, 1.5]}
    run = curlew.run(make_deck(model, keys, {"all": boundary}, "1 + (x + y < 1)", steps=500))
    total = run.history["total"]
    assert total[-1] == pytest.approx(3 * run.fields["u"].mean(dtype=float), rel=1e-8)
    drift = abs(total / total[0] - 1).max()
    print("error", drift)
    assert drift < 1e-6
    assert run.history["max"][-1] < 1.99


@pytest.mark.parametrize("cells", [[61, 47], [53, 38]], ids=str)
def test_unequal_spacings_do_not_bias_the_total(curlew, cells):
    """Weights that miss a sum of 0 by one rounding give a drift of 2.5e-5."""
    model = {"name": "burgers", "scheme": "central", "integrator": "euler", "viscosity": 0.002}
    boundary = {"all": "periodic"}
    deck = make_deck(model, {"cells": cells}, boundary, "1 + 0.5*sin(2*pi*x)", steps=20_000)
    total = curlew.run(deck).history["total"]
    assert abs(total / total[0] - 1).max() < 1e-5


# ---- Diffusion ----

WAVES = {  # the slowest mode on [0, 1] and its wavenumber, by the low and high faces
    "dirichlet": ({"dirichlet": 0}, {"dirichlet": 0}, "sin", np.pi),
    "neumann": ("neumann", "neumann", "cos", np.pi),
    "periodic": ("periodic", "periodic", "sin", 2 * np.pi),
    "mixed": ({"dirichlet": 0}, "neumann", "sin", np.pi / 2),
}


@pytest.mark.parametrize(
    "kinds", [["dirichlet"], ["neumann", "mixed"], ["mixed", "periodic", "dirichlet"]], ids="-".join
)
def test_diffusing_modes_converge_at_second_order(curlew, kinds):
    boundary, factors, errors = {}, [], []
    for axis, kind in zip("xyz", kinds, strict=False):
        boundary[f"{axis}_low"], boundary[f"{axis}_high"], wave, k = WAVES[kind]
        factors.append(f"{wave}({k!r}*{axis})")
    model = {"name": "diffusion", "diffusivity": 0.5, "integrator": "rk3"}
    for n in (1, 2, 4):
        keys = {"cells": [n * cells for cells in (8, 11, 7)[: len(kinds)]]}
        run = curlew.run(make_deck(model, keys, boundary, "*".join(factors), end=0.04))
        exact = np.ones(1)
        for x, kind in zip(Grid(keys).centres, kinds, strict=True):
            *_, wave, k = WAVES[kind]
            exact = exact * getattr(np, wave)(k * x) * np.exp(-0.5 * k * k * 0.04)
        errors.append(relative_error(run.fields["u"], exact))
    check_order(errors, 2)


@pytest.mark.parametrize("axis", range(3))
@pytest.mark.parametrize(
    "model", [{"name": "diffusion"}, {"name": "burgers", "advection": 0, "viscosity": 1}]
)
@pytest.mark.parametrize(
    ("low", "high"),
    [
        ({"dirichlet": 2}, {"dirichlet": 5}),
        ({"dirichlet": 2}, {"neumann": 3}),
        ({"neumann": -3}, {"dirichlet": 5}),
    ],
)
def test_wall_values_and_outward_derivatives(curlew, model, low, high, axis):
    """Each pair of faces has the steady state 2 + 3 s."""
    keys = {"cells": [8 if a == axis else 4 for a in range(3)]}
    boundary = {f"{'xyz'[axis]}_low": low, f"{'xyz'[axis]}_high": high}
    run = curlew.run(make_deck(model, keys, boundary, 0, end=6))
    assert relative_error(run.fields["u"], 2 + 3 * Grid(keys).centres[axis]) < 2e-5


def test_sources_and_fluxes_add_to_the_total(curlew):
    keys = {"cells": [16, 12], "upper": [2, 1]}
    model = {"name": "diffusion", "diffusivity": 0.5, "source": "x*y"}
    history = curlew.run(make_deck(model, keys, {"all": {"neumann": 2}}, 0, end=1)).history
    assert_allclose(history["total"], (1 + 0.5 * 2 * 6) * history["time"], rtol=1e-5)


@pytest.mark.parametrize(("integrator", "order"), [("euler", 1), ("rk3", 3)])
def test_a_source_that_changes_keeps_the_order_in_time(curlew, integrator, order):
    """The cosine is a mode of the differences too, so only the error in time is left."""
    x = Grid({"cells": [8]}).centres[0]
    decay = 0.05 * (16 * np.sin(np.pi / 16)) ** 2
    source = f"cos(pi*x) * (2*cos(2*t) + {decay:.17g}*sin(2*t))"
    model = {"name": "diffusion", "diffusivity": 0.05, "source": source, "integrator": integrator}
    errors = []
    for dt in (0.12, 0.06, 0.03):
        run = curlew.run(make_deck(model, {"cells": [8]}, {"all": "neumann"}, 0, end=1.2, dt=dt))
        errors.append(relative_error(run.fields["u"], np.cos(np.pi * x) * np.sin(2.4)))
    check_order(errors, order)


def test_an_end_between_two_steps_is_reached_exactly(curlew):
    model = {"name": "diffusion", "source": "2*t", "integrator": "rk3"}
    run = curlew.run(make_deck(model, {"cells": [2]}, PERIODIC, 0, end=0.537, dt=0.1))
    assert run.summary["time"] == 0.537
    assert_allclose(run.fields["u"], 0.537**2, rtol=1e-6)


# ---- Gray-Scott ----


@pytest.mark.parametrize(("cells", "step"), [([37, 29], euler), ([17, 13, 11], rk3)])
def test_gray_scott_matches_numpy(curlew, cells, step):
    keys = {"cells": cells, "upper": [0.4, 0.35, 0.3][: len(cells)]}
    grid = Grid(keys)
    seed = np.exp(-200 * ((grid.centres[0] - 0.1) ** 2 + (grid.centres[-1] - 0.2) ** 2))
    state = np.float32([1 - seed / 2, seed / 4]).astype(float)
    for name, values in zip("uv", state, strict=True):
        np.save(curlew.folder / f"{name}.npy", values)
    run = curlew.run(
        {
            "model": {"name": "gray_scott", "F": 0.03, "k": 0.055, "integrator": step.__name__},
            "grid": keys,
            "boundary": PERIODIC,
            "initial": {name: {"file": f"{name}.npy"} for name in "uv"},
            "time": {"steps": 300, "dt": 0.5},
        }
    )

    def rate(fields):
        u, v = fields
        return np.array(
            [
                2e-5 * grid.laplacian(u) - u * v * v + 0.03 * (1 - u),
                1e-5 * grid.laplacian(v) + u * v * v - 0.085 * v,
            ]
        )

    for _ in range(300):
        state = step(rate, state, 0.5)
    assert state[1].max() > 0.1
    for name, values in zip("uv", state, strict=True):
        error = relative_error(run.fields[name], values)
        print("error", error)
        assert error < 1e-5
        assert run.history[f"mean_{name}"][-1] == pytest.approx(values.mean(), rel=1e-5)
