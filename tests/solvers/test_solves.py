"""Global solves and implicit steps in a model of one's own."""

import numpy as np
import pytest

from harness import ROOT
from recovering import assert_same_results, drills, recoveries
from typed import centres

HEATED = ROOT / "tests/solvers/heated.c"
METHODS = ["direct", "petsc"]


def heated(cells, boundary, **model):
    return {
        "model": {"file": str(HEATED), **model},
        "grid": {"cells": list(cells)},
        "boundary": boundary,
        "time": {"steps": 0},
    }


def error_of(run, field, exact):
    values = run.fields[field].squeeze()
    x, y = centres(values.shape[::-1], [1, 1])
    return np.abs(values - exact(x, y)).max()


# ---- Elliptic equations ----

# Each solves phi - lap phi + lap lap phi / 50 = f, and lap phi has the wall's kind of condition.
WAVE = "(1 + 2*pi^2 + 4*pi^4/50)"
PLATES = {
    "neumann": (
        {"x_high": {"neumann": 2}},
        f"x^2 - 2 + {WAVE}*cos(pi*x)*cos(pi*y)",
        lambda x, y: x**2 + np.cos(np.pi * x) * np.cos(np.pi * y),
    ),
    "dirichlet": (
        {"all": {"dirichlet": "1 + x + 2*y"}},
        f"1 + x + 2*y + {WAVE}*sin(pi*x)*sin(pi*y)",
        lambda x, y: 1 + x + 2 * y + np.sin(np.pi * x) * np.sin(np.pi * y),
    ),
}


@pytest.mark.parametrize("walls", PLATES)
def test_a_polynomial_takes_the_values_on_its_walls(curlew, walls):
    boundary, source, exact = PLATES[walls]

    def run(n, method, **launch):
        deck = heated([n, n], boundary, a=1, b=0.02, f=source, solver=method)
        return curlew.run(deck, **launch)

    coarse, fine = run(16, "direct"), run(32, "direct")
    ratio = error_of(coarse, "phi", exact) / error_of(fine, "phi", exact)
    assert ratio == pytest.approx(4, rel=0.05)
    assert run(32, "petsc").fields["phi"] == pytest.approx(fine.fields["phi"], abs=1e-6)
    assert run(32, "direct", workers=4).digest == fine.digest


@pytest.mark.parametrize(
    "edge",
    [
        {"solid_is_fixed": True, "solid_value": "log(0.2)"},
        {"solid_value": -5},
        {"solid_value": "3*log(0.2) - 5", "solid_h": 3},
    ],
    ids=["dirichlet", "neumann", "robin"],
)
def test_the_potential_around_a_disc(curlew, edge):
    radius = "hypot(x - 0.5, y - 0.5)"
    errors = []
    for n in (40, 160):
        walls = {"all": {"dirichlet": f"log({radius})"}}
        phi = curlew.run(heated([n, n], walls, solid=f"0.2 - {radius}", **edge)).fields["phi"]
        x, y = centres([n, n], [1, 1])
        r = np.hypot(x - 0.5, y - 0.5)
        errors.append(np.abs(phi.squeeze() - np.log(r))[r > 0.2].mean())
        inside = np.log(0.2) if "solid_is_fixed" in edge else 0
        assert phi.squeeze()[r < 0.2] == pytest.approx(inside)
    assert errors[1] < min(errors[0] / 3, 3e-3)


@pytest.mark.parametrize("method", METHODS)
def test_a_singular_problem_loses_its_mean_and_warns_if_that_matters(curlew, method):
    def run(source):
        walls = {"x_high": {"phi": {"neumann": "exp(1)"}}, "x_low": {"phi": {"neumann": -1}}}
        return curlew.run(heated([24, 8], walls, f=source, solver=method))

    balanced, tilted = run("-exp(x)"), run("1 - exp(x)")
    assert "warning" not in balanced.stderr
    assert tilted.stderr.count("the equation for phi is incompatible with its boundary") == 1
    assert error_of(balanced, "phi", lambda x, _: np.exp(x) - np.e + 1) < 1e-3
    assert tilted.fields["phi"] == pytest.approx(balanced.fields["phi"], abs=1e-7)
    assert abs(tilted.fields["phi"].mean()) < 1e-12


# ---- Implicit steps ----


@pytest.mark.parametrize("method", METHODS)
def test_implicit_steps_are_of_second_order(curlew, method):
    """The terms are coupled, and the walls, a source and a coefficient all depend on t."""
    walls = {"all": {"dirichlet": "sin(t)^2*x"}, "y_low": {"neumann": "t^2"}}
    deck = heated([8, 6], walls, k=0.1, b="1e-4*(1 + t)", g="t*y", coupling=2, solver=method)

    def run(steps):
        return curlew.run(deck | {"time": {"dt": 1 / steps, "end": 1}}).fields["u"]

    coarse, middle, fine = run(40), run(80), run(160)
    assert np.abs(coarse - middle).max() / np.abs(middle - fine).max() == pytest.approx(4, rel=0.15)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_the_automatic_step_follows_a_decay_in_any_units(curlew, scale):
    """A step of 1 would reach the steady state, or would be of no use."""
    deck = heated([32, 4], {"x_low": {"dirichlet": 0}, "x_high": {"dirichlet": 0}}, k=1 / scale)
    run = curlew.run(deck | {"initial": {"u": "sin(pi*x)"}, "time": {"end": 0.3 * scale}})
    size = np.exp(-0.3 * (64 * np.sin(np.pi / 64)) ** 2)
    assert error_of(run, "u", lambda x, _: size * np.sin(np.pi * x)) < 0.01 * size
    assert run.summary["step"] < 400
    assert "warning" not in run.stderr


def test_a_wall_heats_a_slab_from_rest_and_the_steps_then_grow(curlew):
    deck = heated([200, 1], {"x_low": {"dirichlet": 1}}, capacity="2 + 0*x", k=2)
    run = curlew.run(
        deck | {"time": {"end": 1e6}, "output": {"probes": {"p": [0.1, 0.5]}}},
        "output.history_every=1",
    )
    time, found = run.history["time"][1:], run.history["p.u"][1:]
    waves = np.pi * (np.arange(2000) + 0.5)[:, None]
    exact = 1 - (2 / waves * np.sin(0.1 * waves) * np.exp(-(waves**2) * time)).sum(axis=0)
    assert np.abs(found - exact)[time > 1e-5].max() < 2e-3
    assert run.summary["step"] < 1000


# ---- The same bits ----

RUN = {
    "initial": {"u": "sin(2*pi*x)*y + 0.1*noise(1)"},
    "time": {"steps": 40},
    "output": {"every": 16, "history_every": 7},
    "checkpoint": {"every": 25},
}
WALLS = {
    "x_low": "periodic",
    "x_high": "periodic",
    "y_low": {"dirichlet": "x*sin(t)"},
    "y_high": {"neumann": 0.5},
    "z_high": {"robin": {"h": 3, "value": "y"}},
}
DECKS = {
    "direct": heated([14, 12, 9], WALLS, coupling=3, b=1e-3, g="cos(t)*z") | RUN,
    "petsc": heated(
        [14, 12, 9],
        WALLS,
        coupling=3,
        k="1 + 30*(z > 0.5)",
        capacity="1 + y",
        solid="0.2 - hypot(x - 0.5, y - 0.4)",
        solid_h=2,
    )
    | RUN,
}


@pytest.fixture(scope="module", params=DECKS)
def calm(request, module_curlew):
    result = module_curlew.run(DECKS[request.param])
    assert result.summary["solves"] == 6 * 40
    assert (result.summary["solver_iterations"] > 0) == (request.param == "petsc")
    return DECKS[request.param], result


@pytest.mark.parametrize("workers", [4, 6])
def test_any_workers_give_the_same_bits(curlew, calm, workers):
    deck, result = calm
    assert_same_results(curlew.run(deck, workers=workers), result)


def test_threads_output_and_a_restart_change_nothing(curlew, calm):
    deck, result = calm
    first = curlew.run(deck, "time.steps=25", "parallel.threads=2", "output.history_every=1")
    assert curlew.run(deck, "--restart", first.checkpoints[-1], workers=2).digest == result.digest


@pytest.mark.ulfm
def test_a_kill_in_mid_solve_changes_nothing(curlew, calm):
    deck, result = calm
    kill = drills({"fault": "kill", "phase": "solve", "step": 23, "rank": 1})
    drilled = curlew.run(deck, kill, "parallel.standby=1", workers=3)
    assert recoveries(drilled) == [("death", 1)]
    assert_same_results(drilled, result)


# ---- Mistakes ----

IMPLICIT = "curlew_add_implicit(plan, &terms);"
MISTAKES = {
    "implicit terms need the integrator CURLEW_IMEX": ("CURLEW_IMEX", "CURLEW_RK3"),
    "takes a field that has a rate, and each field once": (IMPLICIT, IMPLICIT * 2),
    "curlew_add_implicit must come before": ("plan->check_every = 10;", IMPLICIT),
    "the unknown of a solve must be a field": ("unknown = PHI", "unknown = 3"),
    "for phi: lap[1]: it must be the same in all cells": ("CURLEW_INPUT(B))}", "U)}"),
    "for phi: k[1]: k must have one sign": ("{k, k, k}", "{{1}, {-1}}"),
    "for phi: solid: it must be an input": ("CURLEW_INPUT(SOLID)", "U"),
    "for u: capacity: in implicit terms, it must be": ("CURLEW_INPUT(CAPACITY)", "PHI"),
    "only a solve within a step can have of_dt": ("= PHI;", "= PHI, potential.of_dt = 1;"),
    "a mean takes a field or a temporary, a wall or": (
        "plan->check_every = 10;",
        "curlew_add_mean(plan, CURLEW_IN_STEP, &(CurlewMean){U, 4});",
    ),
    "implicit terms have no source": ("terms.unknown = U", "terms = potential, terms.unknown = U"),
}


@pytest.mark.long
@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_in_the_model_is_named(curlew, message):
    (curlew.folder / "mine.c").write_text(HEATED.read_text().replace(*MISTAKES[message]))
    assert message in curlew.run(heated([8, 8], {}, file="mine.c"), expect=2).stderr


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ({"solver": "direct", "k": "1 + x"}, "for phi has a coefficient that varies, so it cannot"),
        ({"petsc_options": "-ksp_type gmres"}, "model.petsc_options: every solve here is direct"),
        ({"solid": "x - 0.5 - t"}, "the solid of the solve for phi cannot change with time"),
        ({"solid": 1}, "it leaves out every cell"),
        ({"file": str(ROOT / "tests/support/staggered.c"), "solver": "auto"}, "no global solve"),
    ],
)
def test_a_mistake_in_the_deck_is_named(curlew, model, message):
    assert message in curlew.run(heated([8, 8], {}, **model), expect=2).stderr
