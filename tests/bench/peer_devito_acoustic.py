"""Acoustic waves in Devito, with its own flags, updating the older time level in place.

The Laplacian is Devito's own, or has its weights folded by hand into one for each distance. The
halo is as narrow as the stencil, and the blocking is chosen by trial.
"""

import os
from collections.abc import Callable
from typing import Any

import devito
import numpy as np
import sympy

from acoustic_problem import DT, speed, start
from peer import read_task, serve

THREADS = int(os.environ["OMP_NUM_THREADS"])
BLOCKS = [(8, 8), (16, 16), (32, 8), (160, 8), (160, 16), (160, 32), (32, 64)]


def folded_laplacian(u: Any, radius: int) -> Any:
    weights = sympy.finite_diff_weights(2, range(-radius, radius + 1), 0)[2][-1][radius:]
    shells = [
        sum(u.subs(x, x + side * d * x.spacing) for x in u.grid.dimensions for side in (-1, 1))
        for d in range(1, radius + 1)
    ]
    return sum(float(w) * shell for w, shell in zip(weights, [3 * u, *shells], strict=True))


def _build(side: int, order: int, folded: bool) -> tuple[Any, Any]:
    """The field and the operator. Its first step starts from rest, as Curlew's does."""
    grid, radius = devito.Grid((side,) * 3), order // 2
    u = devito.TimeFunction(
        name="u",
        grid=grid,
        space_order=(order, radius, radius),
        time_order=2,
        save=devito.Buffer(2),
    )
    weight = devito.Function(name="weight", grid=grid, space_order=0)
    weight.data[:] = (speed(side) * DT) ** 2
    laplacian = folded_laplacian(u, radius) if folded else u.laplace
    operator = devito.Operator(
        devito.Eq(u.forward, 2 * u - u.backward + weight * laplacian),
        subs={x.spacing: 1.0 for x in grid.dimensions},
        language="openmp" if THREADS > 1 else "C",
    )
    u.data[:] = first = start(side)
    operator.apply(time_m=0, time_M=0)
    u.data[1] = (u.data[1] + first) / 2
    return u, operator


def fastest_blocks(operator: Any, side: int) -> tuple[str, Callable[[], float]]:
    """The settings that won a trial, and a timing of 20 steps with them."""

    def rate(steps: int, block: tuple[int, int]) -> float:
        sizes = {f"{x}0_blk0_size": min(n, side) for x, n in zip("xy", block, strict=True)}
        timed = operator.apply(time_m=1, time_M=steps, **sizes)
        return float(steps * side**3 / sum(part.time for part in timed.values()))

    best = max(BLOCKS, key=lambda block: max(rate(2, block), rate(2, block)))
    return f"{devito.__version__}, blocks of {best[0]} x {best[1]}", lambda: rate(20, best)


def main() -> None:
    task = read_task()
    u, operator = _build(task["small"], task["order"], task["folded"])
    operator.apply(time_m=1, time_M=task["small_steps"] - 1)
    np.save(task["answer"], u.data[task["small_steps"] % 2])
    u, operator = _build(task["side"], task["order"], task["folded"])
    serve(*fastest_blocks(operator, task["side"]))


if __name__ == "__main__":
    devito.configuration["log-level"] = "ERROR"
    main()
