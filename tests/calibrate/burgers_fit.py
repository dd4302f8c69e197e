"""Synthetic observations of the Burgers benchmark. As a script, writes those of the example."""

import numpy as np

from fitting import write_table
from harness import INPUTS
from reference import cole_hopf

EXACT = {"model.advection": 1.0, "model.viscosity": 0.01 / np.pi}
SHIPPED = INPUTS / "burgers_synthetic.csv"


def samples(seed: int, noise: float = 0) -> dict[str, np.ndarray]:
    """At 2000 uniformly random points. `noise` is a share of the standard deviation of u."""
    random = np.random.default_rng(seed)
    t, x = random.uniform([0, -1], [1, 1], (2000, 2)).round(6).T
    u = np.array([cole_hopf(*place, EXACT["model.viscosity"]) for place in zip(x, t, strict=True)])
    return {"t": t, "x": x, "u": u + noise * u.std() * random.standard_normal(u.size)}


if __name__ == "__main__":
    TITLE = "# Synthetic: the Cole-Hopf solution with no noise, from burgers_fit.py in tests/\n"
    write_table(SHIPPED, samples(0), TITLE)
