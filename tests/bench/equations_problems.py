"""The problems that Curlew and its peers both solve in equations_cases.py. Arrays have x last."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def _centres(side: int, dims: int) -> list[Array]:
    """x, y and so on, on cells one unit wide."""
    return list(reversed(np.ix_(*[np.arange(0.5, side)] * dims)))


@dataclass(frozen=True)
class Shot:
    """A Ricker source amid a cube of unit cells, a line of receivers, and a layer on each face."""

    side: int
    steps: int
    receivers: int

    DT = 0.25
    FREQUENCY, DELAY = 0.1, 12
    LAYER = 20

    @property
    def source(self) -> list[float]:
        return [self.side // 2 + 0.5] * 3

    @property
    def line(self) -> tuple[list[float], list[float]]:
        """Its ends. The receivers are at cell centres if there are side / 5 + 1 of them."""
        (x, y, z), reach = self.source, self.side // 10
        return [x - reach, y - reach, z + 3], [x + reach, y + reach, z + 3]

    def speed(self) -> NDArray[np.float32]:
        x, y, z = _centres(self.side, 3)
        return np.asarray(1 + 0.05 * (np.sin(x / 23) * np.cos(y / 29) + np.sin(z / 19)), np.float32)


@dataclass(frozen=True)
class Gas:
    """Smooth eddies and sound waves in an ideal gas, on the periodic unit square."""

    side: int
    steps: int

    GAMMA = 1.4
    FIELDS = ("rho", "mx", "my", "E")

    @property
    def dt(self) -> float:
        return 0.1 / self.side

    def start(self) -> Array:
        x, y = (2 * np.pi / self.side * place for place in _centres(self.side, 2))
        rho, p = 1 + 0.3 * np.sin(x + 2 * y), 1 + 0.2 * np.cos(2 * x) * np.sin(y)
        u, v = 0.2 - 0.5 * np.sin(y), 0.4 * np.sin(x)
        return np.array([rho, rho * u, rho * v, p / (self.GAMMA - 1) + rho * (u**2 + v**2) / 2])


@dataclass(frozen=True)
class Mixture:
    """Spinodal decomposition with the constants of PFHub 1, on a periodic square of unit cells."""

    side: int
    steps: int

    DT = 0.002
    MOBILITY, KAPPA = 5, 2

    def start(self) -> Array:
        return np.random.default_rng(1).uniform(0.45, 0.55, (self.side, self.side))
