"""What the tests of recovery share."""

import json
from collections.abc import Mapping
from pathlib import Path

import h5py

from harness import Output

# Every part of the state moves: a field with a wide stencil and an automatic step, and the weights.
DECK = {
    "model": {"name": "curl_inversion", "source": "burgers", "viscosity": 0.02},
    "grid": {"cells": [53, 47], "upper": [2, 1]},
    "boundary": {"all": {"dirichlet": 0.25}, "x_low": "periodic", "x_high": "periodic"},
    "initial": {"param_w": "sin(pi*x)*sin(2*pi*y) + 0.5 + 0.1*noise(1)"},
    "time": {"steps": 300, "check_every": 50},
    "output": {"every": 75, "history_every": 10},
    "checkpoint": {"every": 100},
}


def drills(*faults: Mapping[str, object]) -> str:
    return f"drills={json.dumps(faults)}"


def recoveries(result: Output) -> list[tuple[str, int]]:
    """(kind, rank) of each, by rank."""
    found = [(entry["kind"], entry["rank"]) for entry in result.summary["recoveries"]]
    return sorted(found, key=lambda entry: entry[1])


def roles(result: Output) -> list[str]:
    return [rank["role"] for rank in result.status["ranks"]]


def contents(path: Path) -> tuple[object, ...]:
    with h5py.File(path) as file:
        fields = {name: data[...].tobytes() for name, data in file["fields"].items()}
        return path.name, file.attrs["step"], file.attrs["time"], fields


def assert_same_results(result: Output, calm: Output) -> None:
    assert result.digest == calm.digest
    assert result.history_text == calm.history_text
    assert (result.dir / "fields.xdmf").read_text() == (calm.dir / "fields.xdmf").read_text()
    assert [contents(p) for p in result.snapshots] == [contents(p) for p in calm.snapshots]
    assert contents(result.dir / "final.h5") == contents(calm.dir / "final.h5")
