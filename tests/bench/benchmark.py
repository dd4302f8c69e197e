"""What a benchmark is given (a Bench) and what it gives back (Rows).

Every module here named *_cases.py has a tuple CASES, which main.py finds by itself.
"""

import os
import statistics
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
ONE_HOST = "--allow-run-as-root --oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader"

T = TypeVar("T")


class BenchError(Exception):
    """A case could not be measured, or a peer's answer was not Curlew's."""


@dataclass(frozen=True)
class Bench:
    curlew: Path
    cores: tuple[int, ...]  # the core counts to measure on
    repeats: int
    quick: bool  # small grids and few steps: shows that a case runs, not how fast
    scratch: Path  # in memory where the machine allows; emptied after each case
    disk: Path  # on a real disk; likewise

    def sized(self, full: T, quick: T) -> T:
        return quick if self.quick else full

    @property
    def package(self) -> dict[str, str]:
        """The variables under which Python imports the curlew of this build."""
        library = self.curlew.parent.parent / "lib/libcurlew.so"
        return {"PYTHONPATH": str(ROOT / "src/python"), "CURLEW_LIBRARY": str(library)}


@dataclass(frozen=True)
class Cost:
    """The work that one cell update is counted as."""

    flops: float
    bytes: float


@dataclass(frozen=True)
class Comparison:
    """Curlew against a peer. Rates are in cell updates a second, one for each repeat."""

    title: str
    cores: int
    peer: str
    curlew_rates: list[float]
    peer_rates: list[float]
    target: float | None  # the least ratio
    difference: float  # between the two answers on a small grid
    layout: str = ""  # how Curlew used the cores
    settings: str = ""  # the peer's best
    cost: Cost | None = None

    @property
    def ratio(self) -> float:
        return statistics.median(self.curlew_rates) / statistics.median(self.peer_rates)

    @property
    def met(self) -> bool:
        return self.target is None or self.ratio >= self.target


@dataclass(frozen=True)
class Figure:
    """A measurement of Curlew alone: the median of `samples`."""

    title: str
    samples: list[float] = field(repr=False)
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    note: str = ""

    @property
    def value(self) -> float:
        return statistics.median(self.samples)

    @property
    def met(self) -> bool:
        return (self.at_least is None or self.value >= self.at_least) and (
            self.at_most is None or self.value <= self.at_most
        )


Row = Comparison | Figure


@dataclass(frozen=True)
class Case:
    name: str
    help: str
    measure: Callable[[Bench], Iterable[Row]]
    by_default: bool = True


def cpus(cores: int) -> list[int]:
    """The processors that every program given this many cores runs on."""
    allowed = sorted(os.sched_getaffinity(0))
    if cores > len(allowed):
        raise BenchError(f"it needs {cores} cores, and there are {len(allowed)}")
    return allowed[:cores]


def pinned(cores: int, *command: object) -> list[str]:
    return ["taskset", "--cpu-list", ",".join(map(str, cpus(cores))), *map(str, command)]


def say(text: str) -> None:
    """Progress goes to stderr, so that stdout is the tables alone."""
    print(text, file=sys.stderr, flush=True)
