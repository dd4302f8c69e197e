"""The digest and history.csv depend on the problem alone, not on how it is run."""

import random
import re
from typing import Any

import pytest

import flow_studies

CELLS = {1: [211], 2: [43, 37], 3: [23, 19, 17]}
BUMPS = "0.5 + 0.4*sin(7*x + 3*y - 5*z) * cos(4*y + x)"
MODELS: dict[str, tuple[dict[str, Any], list[str]]] = {  # parameters, and the fields to disturb
    "curl_inversion": ({"name": "curl_inversion", "source": "burgers"}, ["param_w"]),
    "burgers": ({"name": "burgers"}, ["u"]),
    "diffusion": ({"name": "diffusion", "source": "50*sin(9*x + 900*t)"}, ["u"]),
    "gray_scott": ({"name": "gray_scott", "Du": 2e-4, "Dv": 1e-4}, ["u", "v"]),
    "fixed": ({"name": "curl_inversion"}, ["param_w", "spatial_v"]),
    "stream": (
        {"name": "curl_inversion", "source": "stream", "stream": "sin(5*x+y+z+t/9)"},
        ["weight_u"],
    ),
    "central": (
        {"name": "burgers", "scheme": "central", "integrator": "euler", "viscosity": 0.03},
        ["u"],
    ),
    "plain_diffusion": ({"name": "diffusion"}, ["u"]),
    "compensated": ({"name": "diffusion", "integrator": "rk3", "compensated": True}, ["u"]),
}
MAIN = list(MODELS)[:4]
STEPS = 230


def dimensions(model):
    return [2, 3] if model == "gray_scott" else [1, 2, 3]


def make_deck(model, cells):
    """Has every kind of face that its dimensions leave room for."""
    parameters, fields = MODELS[model]
    faces = {"x_low": {"dirichlet": 0.7}, "x_high": {"neumann": 0.1}}
    periodic = {"y_low": "periodic", "y_high": "periodic"} if len(cells) > 1 else {}

    def fitted(value):
        absent = "|".join(rf"\b{axis}\b" for axis in "xyz"[len(cells) :])
        return re.sub(absent, "0", value) if absent and isinstance(value, str) else value

    return {
        "model": {key: fitted(value) for key, value in parameters.items()},
        "grid": {"cells": cells},
        "boundary": faces | periodic,
        "initial": dict.fromkeys(fields, fitted(BUMPS)),
        "time": {"steps": STEPS},
        "output": {"history_every": 10},
    }


def assert_same(run, expected):
    assert run.history_text == expected.history_text
    assert run.digest == expected.digest


def worker_cases():
    """Each main model meets each count in some dimension; the rest of the product is long."""
    for m, model in enumerate(MODELS):
        choices = dimensions(model)
        for w, workers in enumerate([2, 3, 5, 6]):
            for dims in choices:
                quick = model in MAIN and dims == choices[(m + w) % len(choices)]
                yield pytest.param(model, dims, workers, marks=[] if quick else [pytest.mark.long])


@pytest.mark.parametrize(("model", "dims", "workers"), list(worker_cases()))
def test_any_number_of_workers(curlew, model, dims, workers):
    deck = make_deck(model, CELLS[dims])
    run = curlew.run(deck, workers=workers)
    assert run.summary["workers"] == workers
    assert_same(run, curlew.run(deck))


@pytest.mark.parametrize(("model", "dims"), [(m, d) for m in MODELS for d in dimensions(m)])
def test_plain_and_vector_kernels(curlew, model, dims):
    deck = make_deck(model, CELLS[dims])
    plain, vector = curlew.run(deck, "parallel.kernels=plain"), curlew.run(deck)
    assert plain.summary["kernels"] == "plain"
    if vector.summary["kernels"] == "plain":
        pytest.skip("this processor has no vector kernels")
    assert_same(vector, plain)
    if vector.summary["kernels"] == "avx512":
        assert_same(curlew.run(deck, "parallel.kernels=avx2"), plain)


def test_the_digest_sees_one_bit_of_one_cell(curlew):
    deck = make_deck("fixed", [64]) | {"time": {"steps": 1}}
    first = curlew.run(deck, "initial.spatial_u=1")
    second = curlew.run(deck, "initial.spatial_u=1 + (x < 1/64) * 2^(-23)")
    assert first.digest != second.digest


@pytest.mark.parametrize("model", MODELS)
def test_any_output_cadence(curlew, model):
    deck = make_deck(model, CELLS[2])
    expected = curlew.run(deck)
    interval = expected.summary["time"] / 7.3
    for words in (["output.every=37", "checkpoint.every=53"], [f"output.interval={interval}"]):
        run = curlew.run(deck, *words)
        assert len(run.snapshots) > 6
        assert_same(run, expected)
    dense = curlew.run(deck, "output.history_every=1")
    assert dense.digest == expected.digest
    assert dense.history_text.splitlines()[1::10] == expected.history_text.splitlines()[1:]


@pytest.mark.parametrize(
    ("model", "before", "after"),
    [
        pytest.param("curl_inversion", 3, 2, marks=pytest.mark.core),
        ("burgers", None, 5),
        ("diffusion", 2, None),
        ("gray_scott", None, 3),
        *[(model, None, None) for model in list(MODELS)[4:]],
    ],
)
def test_resuming_on_other_workers(curlew, model, before, after):
    """Step 117 is neither a check of the time step nor a row of the history."""
    deck = make_deck(model, CELLS[2])
    curlew.run(deck, "time.steps=117", workers=before, out="run")
    assert_same(curlew.run(deck, "--resume", workers=after, out="run"), curlew.run(deck))


@pytest.mark.parametrize("model", MAIN)
def test_restarting_from_each_checkpoint(curlew, model):
    deck = make_deck(model, CELLS[3])
    expected = curlew.run(deck, "checkpoint.every=130")
    assert len(expected.checkpoints) == 2
    for checkpoint in expected.checkpoints:
        run = curlew.run(deck, "--restart", checkpoint)
        assert run.digest == expected.digest
        assert expected.history_text.endswith(run.history_text.splitlines(keepends=True)[-1])


@pytest.mark.parametrize("model", MAIN)
def test_extending_a_run_that_ended_between_steps(curlew, model):
    deck = make_deck(model, CELLS[2])
    end = 0.987 * curlew.run(deck).summary["time"]
    deck["time"] = {"end": end}
    curlew.run(deck, f"time.end={0.456 * end}", out="run")
    assert_same(curlew.run(deck, "--resume", out="run"), curlew.run(deck))


@pytest.mark.parametrize("model", MAIN)
def test_long_runs_repeat(curlew, model):
    deck = make_deck(model, CELLS[2]) | {"time": {"steps": 5000}, "output": {"history_every": 250}}
    assert_same(curlew.run(deck), curlew.run(deck))


@pytest.mark.parametrize(
    ("model", "cells", "workers", "status"),
    [
        ("plain_diffusion", [3, 3], 4, 0),
        ("burgers", [7], 5, 2),
        ("burgers", [2, 5], 2, 2),
        ("fixed", [3], 4, 2),
    ],
)
def test_shards_thinner_than_the_stencil_are_right_or_refused(
    curlew, model, cells, workers, status
):
    deck = make_deck(model, cells)
    run = curlew.run(deck, workers=workers, expect=status)
    if status == 0:
        assert_same(run, curlew.run(deck))
    else:
        assert "cells" in run.stderr
        assert not run.snapshots


# ---- Random problems, each run in random ways ----


def random_problem(rng):
    model = rng.choice(list(MODELS))
    dims = rng.choice(dimensions(model))
    deck = make_deck(model, [rng.randint(9, {1: 3000, 2: 150, 3: 33}[dims]) for _ in range(dims)])
    deck["boundary"] = {}
    for axis in "xyz"[:dims]:
        periodic = rng.random() < 0.35
        for side in ("low", "high"):
            wall = rng.choice(
                [{"dirichlet": rng.random()}, {"neumann": -0.1 * rng.random()}, "neumann"]
            )
            deck["boundary"][f"{axis}_{side}"] = "periodic" if periodic else wall
    deck["time"] = {"steps": rng.randint(3, 160), "check_every": rng.choice([1, 7, 100])}
    deck["output"] = {"history_every": rng.choice([1, 13, 100])}
    return deck


def random_flow(rng):
    boundary = {}
    for axis in "xy":
        periodic = rng.random() < 0.5
        for side in ("low", "high"):
            wall = rng.choice(["free_slip", "no_slip", {"no_slip": rng.random()}])
            boundary[f"{axis}_{side}"] = "periodic" if periodic else wall
    cells, time = [rng.randint(9, 90) for _ in "xy"], {"steps": rng.randint(3, 60)}
    model = {"beta": rng.choice([0, 2]), "forcing": rng.choice(["0", "cos(3*t) * sin(5*x + 7*y)"])}
    model["precision"] = rng.choice(["single", "double"])
    model["solid"] = rng.choice(["0", "hypot(x - 0.4, y - 0.6) < 0.2 || noise(2) > 0.98"])
    return flow_studies.deck(cells, time, boundary, f"{flow_studies.EDDIES} + noise(1)", **model)


def random_way(rng, dims):
    """Workers and overrides. Three shards of nine cells are as thin as the widest stencil."""
    shards = [1] * dims
    for axis in rng.sample(range(dims), min(dims, 2)):
        shards[axis] = rng.randint(1, 2 if 3 in shards else 3)
    workers = 1
    for count in shards:
        workers *= count
    choices = {
        "parallel.shards": [shards],
        "parallel.threads": [1, 2, 3],
        "parallel.halo_depth": ["auto", 1, 2, 5],
        "parallel.commit_seconds": ["auto", 1e-6, 1e-3, 100],
        "parallel.kernels": ["auto", "plain"],
        "output.every": [rng.randint(20, 200)],
        "checkpoint.every": [rng.randint(20, 200)],
    }
    words = [f"{key}={rng.choice(values)}" for key, values in choices.items()]
    return (workers if workers > 1 else None), words


def seeds(problem, quick, all_told):
    for seed in range(all_told):
        yield pytest.param(problem, seed, marks=[] if seed < quick else [pytest.mark.long])


@pytest.mark.parametrize(
    ("problem", "seed"), [*seeds(random_problem, 8, 200), *seeds(random_flow, 0, 40)]
)
def test_random_problems_run_in_random_ways(curlew, problem, seed):
    if problem is random_flow and flow_studies.missing_solvers(curlew):
        pytest.skip("built without FFTW or PETSc")
    rng = random.Random(seed)
    deck = problem(rng)
    steps = deck["time"]["steps"]
    for end in (rng.randint(1, steps - 1), steps):
        workers, words = random_way(rng, len(deck["grid"]["cells"]))
        print(deck, workers, words, end)
        run = curlew.run(deck, "--resume", f"time.steps={end}", *words, workers=workers, out="run")
    assert_same(run, curlew.run(deck))
