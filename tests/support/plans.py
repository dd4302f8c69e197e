"""A deck for the model in plans.c."""

from pathlib import Path

import numpy as np

SOURCE = Path(__file__).parent / "plans.c"
# Snapshots fall both on steps and between them.
DECK = {
    "model": {"file": str(SOURCE)},
    "grid": {"cells": [21, 19]},
    "initial": {"u": "noise(1)"},
    "time": {"end": 9.5},
    "output": {"interval": 2.5, "history_every": 3},
}


def expected_cross(u: np.ndarray, boundary: str) -> np.ndarray:
    """The model's derived field."""
    wide = np.pad(u, [(1, 1), (2, 2)], "wrap" if boundary == "periodic" else "symmetric")
    return wide[2:, 4:] - wide[:-2, :-4]
