"""Exact solutions, and the models written out plainly in f64. Arrays are shaped [z][y][x]."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

Rate = Callable[[np.ndarray], np.ndarray]


class Grid:
    """A deck's grid. On every face, `ghosts` is "wrap" (periodic) or "edge" (Neumann)."""

    def __init__(self, grid: Mapping[str, Any], ghosts: Any = "wrap") -> None:
        cells = grid["cells"]
        lower = grid.get("lower", [0] * len(cells))
        upper = grid.get("upper", [1] * len(cells))
        self.ghosts = ghosts
        self.shape = tuple(reversed(cells))
        self.spacing = [(b - a) / n for a, b, n in zip(lower, upper, cells, strict=True)]
        lines = [
            a + h * (np.arange(n) + 0.5) for a, h, n in zip(lower, self.spacing, cells, strict=True)
        ]
        self.centres = np.meshgrid(*reversed(lines), indexing="ij")[::-1]

    def neighbours(self, u: np.ndarray, axis: int) -> tuple[np.ndarray, np.ndarray]:
        """The values one cell down and one cell up the axis; axis 0 is x."""
        along = np.moveaxis(u, -1 - axis, 0)
        padded = np.pad(along, [(1, 1)] + [(0, 0)] * (u.ndim - 1), self.ghosts)
        return np.moveaxis(padded[:-2], 0, -1 - axis), np.moveaxis(padded[2:], 0, -1 - axis)

    def slope(self, u: np.ndarray, axis: int) -> np.ndarray:
        if axis >= len(self.shape):
            return np.zeros_like(u)
        low, high = self.neighbours(u, axis)
        return (high - low) / (2 * self.spacing[axis])

    def laplacian(self, u: np.ndarray) -> np.ndarray:
        terms = [
            (np.add(*self.neighbours(u, a)) - 2 * u) / h**2 for a, h in enumerate(self.spacing)
        ]
        return np.sum(terms, axis=0)

    def burgers_rate(self, viscosity: float, advection: float = 1) -> Rate:
        def rate(u: np.ndarray) -> np.ndarray:
            flux = sum(self.slope(u * u / 2, axis) for axis in range(len(self.shape)))
            return viscosity * self.laplacian(u) - advection * flux

        return rate


def euler(rate: Rate, u: np.ndarray, dt: float) -> np.ndarray:
    return u + dt * rate(u)


def rk3(rate: Rate, u: np.ndarray, dt: float) -> np.ndarray:
    """Shu and Osher's method in its textbook form."""
    second = (3 * u + euler(rate, euler(rate, u, dt), dt)) / 4
    return (u + 2 * euler(rate, second, dt)) / 3


def cole_hopf(x: np.ndarray, t: float, viscosity: float) -> np.ndarray:
    """Burgers' equation from u = -sin(pi x), by the trapezium rule over the heat kernel."""
    offset = np.linspace(-1, 1, 2001) * (t + 12 * np.sqrt(viscosity * t))
    angle = np.pi * (x[..., None] - offset)
    exponent = -np.cos(angle) / (2 * np.pi * viscosity) - offset**2 / (4 * viscosity * t)
    weight = np.exp(exponent - exponent.max(axis=-1, keepdims=True))
    return -(np.sin(angle) * weight).sum(axis=-1) / weight.sum(axis=-1)


def gate(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The values that pass, with 0 for the others, and where those were."""
    bad = ~np.isfinite(values) | (abs(values) > 1e6) | (abs(values + 99) <= 1e-3)
    return np.where(bad, 0.0, values), bad


class CurlInversion:
    """The update with its default parameters. `state` uses the model's field names."""

    RATE, DISSIPATION = 0.005, 3.125e-5
    DECAY = float(np.float32(1 - DISSIPATION))

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        ones = np.ones(grid.shape)
        self.state = {"weight_u": ones, "weight_v": ones, "adaptive_gain": 0.1 * ones}

    def step(self, w: np.ndarray) -> None:
        u, v = self.grid.slope(w, 0), self.grid.slope(w, 1)
        old, gain = self.state, self.state["adaptive_gain"]
        weight_u = self.DECAY * old["weight_u"] - self.RATE * gain * (w - v)
        weight_v = self.DECAY * old["weight_v"] + self.RATE * gain * (w - u)
        growth = self.RATE * (abs(weight_u - old["weight_u"]) - self.DISSIPATION * gain)
        self.state = {
            "param_w": w,
            "spatial_u": u,
            "spatial_v": v,
            "adaptive_gain": np.minimum(1, gain + growth),
            "weight_u": weight_u,
            "weight_v": weight_v,
            "control": (w - u) * weight_u + (w - v) * weight_v,
        }


def relative_error(found: np.ndarray, exact: np.ndarray) -> float:
    """In the L2 norm."""
    return float(np.linalg.norm(found.reshape(exact.shape) - exact) / np.linalg.norm(exact))


def orders(errors: Sequence[float]) -> np.ndarray:
    """The orders of convergence shown by errors at successive halvings."""
    return -np.diff(np.log2(errors))
