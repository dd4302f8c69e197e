"""Runs `curlew calibrate` on tables of synthetic observations."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from harness import Curlew, Deck, Job, Result

KAPPA = "model.diffusivity"


def write_table(path: Path, columns: Mapping[str, np.ndarray], title: str = "") -> Path:
    rows = np.column_stack(list(columns.values()))
    np.savetxt(path, rows, "%.9g", ",", header=title + ",".join(columns), comments="")
    return path


def start(curlew: Curlew, deck: Deck, *words: Any, out: str | None = None) -> Job:
    out = out or f"fit{next(curlew.serial)}"
    argv = [curlew.build.program, "calibrate", curlew.write_deck(deck), *words, f"output.dir={out}"]
    return curlew.spawn(argv, out)


def fit(curlew: Curlew, deck: Deck, *words: Any, out: str | None = None, expect: int = 0) -> Result:
    return start(curlew, deck, *words, out=out).wait(expect)


def outcome(result: Result) -> tuple[list[str], list[Any]]:
    """All that must not depend on how the fit was run."""
    files = [(result.dir / name).read_text() for name in ("misfit.csv", "residuals.csv")]
    return files, [result.summary[key] for key in ("digest", "standard_errors", "runs")]


def with_fit(
    curlew: Curlew, deck: dict, columns: Mapping, parameters: dict, **settings: Any
) -> dict:
    table = write_table(curlew.folder / f"table{next(curlew.serial)}.csv", columns)
    return deck | {"calibrate": {"observations": table.name, "parameters": parameters, **settings}}


def rod(curlew: Curlew, parameters: dict | None = None, noise: float = 0.0) -> dict:
    """A sine of height 2 that fades at a diffusivity of 0.1."""
    random = np.random.default_rng(3)
    t, x = random.uniform(0, 1, (2, 200))
    u = 2 * np.exp(-0.1 * np.pi**2 * t) * np.sin(np.pi * x) + noise * random.standard_normal(200)
    deck = {
        "model": {"name": "diffusion", "diffusivity": 0.05, "integrator": "rk3"},
        "grid": {"cells": [64]},
        "boundary": {"all": {"dirichlet": 0}},
        "initial": {"u": "2*sin(pi*x)"},
        "time": {"end": 1},
    }
    return with_fit(curlew, deck, {"t": t, "x": x, "u": u}, parameters or {KAPPA: {}})
