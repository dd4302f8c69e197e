"""Runs Curlew on given cores, and reads what it leaves behind."""

import json
import math
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np
from numpy.typing import DTypeLike, NDArray

from benchmark import Bench, BenchError, pinned

# A deck as dotted keys: {"model.name": "diffusion", "grid.cells": [64, 64], "time.steps": 10}.
Deck = Mapping[str, Any]

T = TypeVar("T")

TIMEOUT = 300


def write_deck(deck: Deck, path: Path) -> None:
    tree: dict[str, Any] = {}
    for key, value in deck.items():
        *sections, leaf = key.split(".")
        branch = tree
        for section in sections:
            branch = branch.setdefault(section, {})
        branch[leaf] = value
    path.write_text(json.dumps(tree, indent=1, default=str))  # JSON is YAML


def square(model: str, side: int, steps: int, **parameters: str) -> dict[str, Any]:
    """A deck for any model on a square, with initial values that are quick to compute."""
    field = "param_w" if model == "curl_inversion" else "u"
    return {
        "model.name": model,
        **{f"model.{key}": value for key, value in parameters.items()},
        "grid.cells": [side, side],
        f"initial.{field}": "0.1 + 0.8 * x * y",
        "time.steps": steps,
    }


@dataclass(frozen=True)
class Result:
    summary: dict[str, Any]
    events: list[dict[str, Any]]

    @property
    def rate(self) -> float:
        return float(self.summary["cell_updates_per_second"])


@dataclass(frozen=True)
class Job:
    process: subprocess.Popen[bytes]
    folder: Path

    @property
    def output(self) -> Path:
        return self.folder / "out"

    def status(self) -> dict[str, Any]:
        """status.json, or nothing before the first is written."""
        path = self.output / "status.json"
        return dict(json.loads(path.read_text())) if path.exists() else {}

    def events(self) -> list[dict[str, Any]]:
        path = self.output / "events.jsonl"
        whole_lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in whole_lines]

    def wait_for(self, what: str, found: Callable[[], T | None]) -> T:
        deadline = time.monotonic() + TIMEOUT
        while self.process.poll() is None and time.monotonic() < deadline:
            if result := found():
                return result
            time.sleep(0.05)
        self.finish()
        raise BenchError(f"the run ended before {what}")

    def finish(self) -> Result:
        try:
            code = self.process.wait(TIMEOUT)
        except subprocess.TimeoutExpired:
            raise BenchError(f"curlew did not finish in {TIMEOUT} s") from None
        if code != 0:
            log = (self.folder / "log").read_text().strip()
            raise BenchError(f"curlew exited with status {code}: {log[-1000:]}")
        return Result(json.loads((self.output / "summary.json").read_text()), self.events())

    def field(self, name: str, dtype: DTypeLike = np.float32) -> NDArray[Any]:
        """A field of final.h5, x last and without axes of one cell."""
        with h5py.File(self.output / "final.h5") as final:
            return np.squeeze(np.asarray(final["fields"][name], dtype=dtype))


@contextmanager
def start(
    bench: Bench, deck: Deck, cores: int = 1, workers: int | None = None, on_disk: bool = False
) -> Iterator[Job]:
    """Starts a run; with no `workers`, as one process. Leaving ends it and deletes its output."""
    folder = Path(tempfile.mkdtemp(dir=bench.disk if on_disk else bench.scratch))
    write_deck({**deck, "output.dir": folder / "out"}, folder / "deck.yaml")
    count = ["-n", workers] if workers else []
    command = pinned(cores, bench.curlew, "run", folder / "deck.yaml", *count)
    with (folder / "log").open("wb") as log:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        yield Job(process, folder)
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        shutil.rmtree(folder)


def check(bench: Bench, deck: Deck, cores: int, workers: int) -> str:
    """What `curlew check` prints."""
    path = bench.scratch / "check.yaml"
    write_deck(deck, path)
    command = pinned(cores, bench.curlew, "check", path, "-n", workers)
    done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, check=False)
    if done.returncode != 0:
        raise BenchError(f"curlew check exited with status {done.returncode}: {done.stderr}")
    return done.stdout


def run(bench: Bench, deck: Deck, cores: int = 1, workers: int | None = None) -> Result:
    with start(bench, deck, cores, workers) as job:
        return job.finish()


def lasting(bench: Bench, deck: Deck, seconds: float) -> Deck:
    """The deck with enough steps to keep one core busy that long, judging by a run as it is."""
    if bench.quick:
        return deck
    steps = seconds * run(bench, deck).rate / math.prod(deck["grid.cells"])
    return {**deck, "time.steps": math.ceil(steps)}
