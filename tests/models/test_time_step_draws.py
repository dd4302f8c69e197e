"""Random sources and forcings in time, with the automatic step beside a very small fixed one."""

import random

import numpy as np
import pytest

from harness import read_fields

# Pulses begin and end on multiples of this share of the run, which the fixed steps divide.
GRAIN = 1 / 200
SHAPES = ["1", "sin(pi*x)", "exp(-100*(x - 0.3)^2)", "(abs(x - 0.6) < 0.07)"]


def signal(draw, end):
    start, width = (end * GRAIN * count for count in (draw.randrange(160), 2 ** draw.randint(1, 5)))
    rate = 2 * np.pi / end * 10 ** draw.uniform(-1, 1)
    return draw.choice(
        [
            f"(t > {start}) * (t < {start + width})",
            f"exp(-((t - {start})/{width})^2)",
            f"(mod(t, {4 * width}) < {width})",
            f"exp(-t/{width})",
            f"(t/{end})^{draw.randint(1, 3)}",
            f"min(1, max(0, t - {start})/{width})",
            f"(1 + tanh((t - {start})/{width}))",
            f"sin({rate}*t + {draw.choice([0, 1, 2])})",
            f"(1 + sin({rate}*t)/2)",
            f"(t > {start})",
            f"(t > {start}) * sin({rate}*(t - {start}))",
            f"exp(-50*(x - t/{end})^2)",
        ]
    )


def problem(seed):
    """Every fourth is a flow."""
    draw = random.Random(seed)
    end = 10 ** draw.uniform(-1, 3)
    if seed % 4:
        model = {
            "name": "diffusion",
            "diffusivity": 10 ** draw.uniform(-6, 0) / end,
            "source": f"{signal(draw, end)} * {draw.choice(SHAPES)}",
            "integrator": draw.choice(["euler", "euler", "rk3"]),
        }
        cells, walls = [draw.choice([8, 32, 100])], ["neumann", {"dirichlet": 0}]
    else:
        stirring = (
            f"{10 ** draw.uniform(-1, 1.5) / end**2} * (sin(2*pi*x)*sin(2*pi*y) + cos(4*pi*x))"
        )
        model = {
            "name": "flow",
            "viscosity": 10 ** draw.uniform(-3, -1) / end,
            "drag": draw.choice([0, 3 / end]),
            "beta": draw.choice([0, 30 / end]),
            "forcing": f"{signal(draw, end)} * {stirring}",
        }
        cells, walls = [16, 16], ["periodic", "no_slip"]
    return {
        "model": model,
        "grid": {"cells": cells},
        "boundary": {"all": draw.choice(walls)},
        "time": {"end": end},
        "output": {"interval": end / 17, "history_every": 10**6},
    }


def error_or_warning(curlew, seed):
    """The largest error in any snapshot, over the largest value; None if the run warns."""
    deck = problem(seed)
    field, steps = ("u", 40_000) if seed % 4 else ("vorticity", 8000)
    exact = [f"time.dt={deck['time']['end'] / steps}", "model.compensated=true"]
    automatic = curlew.run(deck)
    if automatic.stderr:
        assert "time.dt" in automatic.stderr
        return None
    found, fixed = (
        np.array([read_fields(path)[field] for path in run.snapshots])
        for run in (automatic, curlew.run(deck, *exact, *["model.integrator=rk3"] * (field == "u")))
    )
    return np.abs(found - fixed).max() / np.abs(fixed).max()


@pytest.mark.parametrize("seeds", [range(20), pytest.param(range(20, 400), marks=pytest.mark.long)])
def test_the_automatic_step_is_good_to_one_per_cent_or_warns(curlew, seeds):
    errors = {seed: error_or_warning(curlew, seed) for seed in seeds}
    quiet = {seed: error for seed, error in errors.items() if error is not None}
    print(f"{len(errors) - len(quiet)} warnings; the largest error is {max(quiet.values()):.2%}")
    assert {seed: error for seed, error in quiet.items() if not error < 0.01} == {}
    assert len(quiet) >= 0.9 * len(errors)
