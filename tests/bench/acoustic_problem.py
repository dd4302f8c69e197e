"""The problem that Curlew and Devito both solve in acoustic_cases.py, on cells one unit wide."""

import numpy as np
from numpy.typing import NDArray

DT = 0.25
SPEED, START = "1 + z / 1000", "2 + sin(x / 3) * cos(y / 5) + sin(z / 4)"


def speed(side: int) -> NDArray[np.float64]:
    return 1 + (np.arange(side) + 0.5)[:, None, None] / 1000


def start(side: int) -> NDArray[np.float64]:
    x = np.arange(side) + 0.5
    return np.asarray(2 + np.sin(x / 3) * np.cos(x / 5)[:, None] + np.sin(x / 4)[:, None, None])
