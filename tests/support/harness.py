"""Runs the built program as a user would, and reads what it wrote.

def test_two_workers_agree_with_one(curlew):
    deck = {"model": {"name": "diffusion"}, "grid": {"cells": [31]}, "time": {"steps": 9}}
    assert curlew.run(deck, workers=2).digest == curlew.run(deck).digest
"""

import contextlib
import csv
import itertools
import json
import os
import signal
import subprocess
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import h5py
import numpy as np

ROOT = Path(__file__).resolve().parents[2]
INPUTS = ROOT / "inputs"
TIMEOUT = 120.0

Deck = Mapping[str, Any] | str | Path
"""A deck's keys, its text, or the path of its file."""
T = TypeVar("T")


@dataclass(frozen=True)
class Build:
    """What CMake recorded about the build under test."""

    folder: Path
    program: Path
    mpiexec: Path
    ulfm: bool

    @classmethod
    def find(cls) -> "Build":
        folder = Path(os.environ.get("CURLEW_BUILD", ROOT / "build")).resolve()
        lines = (folder / "tests/build.txt").read_text().splitlines()
        facts = dict(line.split("=", 1) for line in lines)
        return cls(folder, Path(facts["program"]), Path(facts["mpiexec"]), facts["ulfm"] == "1")


def read_fields(path: Path) -> dict[str, np.ndarray]:
    """The fields of a snapshot, each shaped [z][y][x]."""
    with h5py.File(path) as file:
        return {name: dataset[...] for name, dataset in file["fields"].items()}


@dataclass(frozen=True)
class Output:
    """An output folder. Each property reads its file afresh."""

    dir: Path

    @property
    def summary(self) -> dict[str, Any]:
        return json.loads((self.dir / "summary.json").read_text())

    @property
    def digest(self) -> str:
        return self.summary["digest"]

    @property
    def status(self) -> dict[str, Any]:
        """status.json, or nothing before it is first written."""
        try:
            return json.loads((self.dir / "status.json").read_text())
        except FileNotFoundError:
            return {}

    @property
    def events(self) -> list[dict[str, Any]]:
        path = self.dir / "events.jsonl"
        whole_lines = path.read_text().split("\n")[:-1] if path.exists() else []
        return [json.loads(line) for line in whole_lines]

    @property
    def history_text(self) -> str:
        return (self.dir / "history.csv").read_text()

    @property
    def history(self) -> dict[str, np.ndarray]:
        names, *rows = csv.reader(self.history_text.splitlines())
        return dict(zip(names, np.array(rows, float).reshape(-1, len(names)).T, strict=True))

    @property
    def fields(self) -> dict[str, np.ndarray]:
        return read_fields(self.dir / "final.h5")

    @property
    def snapshots(self) -> list[Path]:
        return sorted(self.dir.glob("snapshots/*.h5"))

    @property
    def checkpoints(self) -> list[Path]:
        return sorted(self.dir.glob("checkpoints/*.h5"))


@dataclass(frozen=True)
class Result(Output):
    """A command that has ended."""

    returncode: int
    stdout: str
    stderr: str

    @property
    def text(self) -> str:
        return self.stdout + self.stderr


@dataclass(frozen=True)
class Job(Output):
    """A command that may still be running."""

    process: subprocess.Popen[bytes]
    log: Path
    tag: str

    def pids(self) -> list[int]:
        """Its live processes. Ranks leave the process group and can be orphaned, so they are
        known by a variable, unique to this job, that they all inherit."""
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if self.tag.encode() in (entry / "environ").read_bytes():
                    found.append(int(entry.name))
        return found

    def kill(self) -> None:
        self.process.kill()
        while pids := self.pids():
            for pid in pids:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.01)
        self.process.wait()

    def result(self) -> Result:
        stdout, stderr = (
            self.log.with_suffix(stream).read_text(errors="replace") for stream in (".out", ".err")
        )
        return Result(self.dir, self.process.returncode, stdout, stderr)

    def failure(self, what: str) -> AssertionError:
        self.kill()
        return AssertionError(f"{self.process.args!r} {what}\n{self.result().text[-4000:]}")

    def wait(self, expect: int | None = 0, timeout: float = TIMEOUT) -> Result:
        """Waits for the end, and checks the exit status unless `expect` is None."""
        try:
            returncode = self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise self.failure(f"was still running after {timeout} s") from None
        if expect not in (None, returncode):
            raise self.failure(f"exited {returncode}, not {expect}")
        return self.result()

    def wait_until(self, condition: Callable[[], T], timeout: float = TIMEOUT) -> T:
        """Polls until `condition` gives something true, and returns that."""
        deadline = time.monotonic() + timeout
        while True:
            ended = self.process.poll() is not None
            if value := condition():
                return value
            if ended or time.monotonic() > deadline:
                raise self.failure("ended or timed out before the awaited condition held")
            time.sleep(0.01)


class Curlew:
    """Starts commands in one scratch folder, and can end all that they leave behind."""

    def __init__(self, build: Build, folder: Path) -> None:
        self.build = build
        self.folder = folder
        self.jobs: list[Job] = []
        self.serial = itertools.count()

    def write_deck(self, deck: Deck) -> Path:
        if isinstance(deck, Path):
            return deck
        path = self.folder / f"deck{next(self.serial)}.yaml"
        path.write_text(deck if isinstance(deck, str) else json.dumps(deck, indent=1))
        return path

    def spawn(
        self, argv: Sequence[object], out: str | Path = ".", env: Mapping[str, str] | None = None
    ) -> Job:
        """Starts any program in the background; `out` is where its results will be."""
        log, tag = self.folder / f"log{next(self.serial)}", uuid.uuid4().hex
        with log.with_suffix(".out").open("w") as stdout, log.with_suffix(".err").open("w") as err:
            process = subprocess.Popen(
                [str(word) for word in argv],
                cwd=self.folder,
                env={**os.environ, **(env or {}), "CURLEW_TEST_JOB": tag},
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=err,
                start_new_session=True,
            )
        self.jobs.append(Job(self.folder / out, process, log, tag))
        return self.jobs[-1]

    def __call__(
        self,
        *words: object,
        expect: int | None = 0,
        timeout: float = TIMEOUT,
        env: Mapping[str, str] | None = None,
    ) -> Result:
        """Runs `curlew WORDS` to its end."""
        return self.spawn([self.build.program, *words], env=env).wait(expect, timeout)

    def start(
        self,
        deck: Deck,
        *words: object,
        workers: int | None = None,
        out: str | Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Job:
        """Starts `curlew run DECK WORDS`, in a new output folder unless `out` names one."""
        out = out or f"out{next(self.serial)}"
        launch = [] if workers is None else ["-n", workers]
        argv = [self.build.program, "run", self.write_deck(deck), *launch, *words]
        return self.spawn([*argv, f"output.dir={json.dumps(str(out))}"], out, env)

    def run(
        self,
        deck: Deck,
        *words: object,
        workers: int | None = None,
        out: str | Path | None = None,
        expect: int | None = 0,
        timeout: float = TIMEOUT,
        env: Mapping[str, str] | None = None,
    ) -> Result:
        """Like `start`, but waits for the end."""
        return self.start(deck, *words, workers=workers, out=out, env=env).wait(expect, timeout)

    def close(self) -> None:
        for job in self.jobs:
            job.kill()
