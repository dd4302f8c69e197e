"""What the tests of typed equations share."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np


def typed_deck(equations: Sequence[str], cells: Sequence[int], **model: Any) -> dict[str, Any]:
    return {
        "model": {"name": "equations", "equations": list(equations), **model},
        "grid": {"cells": list(cells)},
        "time": {"steps": 1},
    }


def centres(cells: Sequence[int], upper: Sequence[float]) -> list[np.ndarray]:
    """x, y and z of each cell, shaped as the fields of a snapshot are."""
    lines = [(np.arange(n) + 0.5) * length / n for n, length in zip(cells, upper, strict=True)]
    return list(np.meshgrid(*lines[::-1], indexing="ij"))[::-1]


def orders_between(coarse: dict[str, float], fine: dict[str, float], ratio: float = 2) -> dict:
    """The order of convergence that each pair of errors shows."""
    return {name: float(np.log(coarse[name] / fine[name]) / np.log(ratio)) for name in coarse}


def refusal(curlew: Any, deck: Any) -> str:
    """What `curlew check` says of a deck that it refuses before any compiler runs."""
    result = curlew("check", curlew.write_deck(deck), expect=2, env={"CURLEW_CC": "false"})
    assert not re.search(r"model\.file|\bc1\b|kernel|compil", result.stderr)
    return result.stderr
