"""What the tests of stretched grids share."""

from collections.abc import Sequence
from typing import Any

import numpy as np

MAP = "tanh(b*(2*s - 0.7))"
"""Not symmetric, so that the two walls differ."""


def edges_of(cells: int, lower: float = 0, upper: float = 1, b: float = 1.2) -> np.ndarray:
    mapped = np.tanh(b * (2 * np.arange(cells + 1) / cells - 0.7))
    return lower + (upper - lower) * (mapped - mapped[0]) / (mapped[-1] - mapped[0])


def midway(edges: np.ndarray) -> np.ndarray:
    return (edges[1:] + edges[:-1]) / 2


def stretched(deck: dict[str, Any], **constants: Any) -> dict[str, Any]:
    """The deck with MAP along its last axis."""
    grid = deck["grid"] | {"stretch": {"xyz"[len(deck["grid"]["cells"]) - 1]: MAP}}
    return deck | {"grid": grid, "constants": {"b": 1.2} | constants}


def places(cells: Sequence[int]) -> list[np.ndarray]:
    """x, y and z of each cell of the unit box, shaped as the fields of a snapshot are."""
    lines = [(np.arange(n) + 0.5) / n for n in cells[:-1]] + [midway(edges_of(cells[-1]))]
    return list(np.meshgrid(*lines[::-1], indexing="ij"))[::-1]
