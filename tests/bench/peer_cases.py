"""Curlew against Devito, JAX and a plain loop.

Flops are the additions, multiplications and divisions written in kernels/models/. Bytes are four
for each field that a step reads and four for each that it writes.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np

import runner
from benchmark import Bench, BenchError, Case, Comparison, Cost
from peer import Peer, start_peer
from problems import REACH, Field, Problem

TOLERANCE = 1e-3
STEPPING_SECONDS = 2.5  # the least that a timing of Curlew aims for on one core


@dataclass(frozen=True)
class PeerSpec:
    name: str
    script: str
    steps: int  # to a timing. A peer's speed does not depend on it, so about a second's worth
    target: float | None = None
    style: str = ""
    threaded: bool = True


@dataclass(frozen=True)
class Layout:
    """A way for Curlew to use its cores."""

    name: str
    workers: int | None = None
    threads: int = 1


def _layouts(cores: int) -> list[Layout]:
    if cores == 1:
        return [Layout("")]
    return [Layout("workers", workers=cores), Layout("threads", threads=cores)]


def _difference(problem: Problem, ours: list[Field], theirs: Path) -> float:
    """The largest L2 difference in a field, as a share of what the run changed in that field."""
    margin = REACH[problem.scheme] * problem.steps
    inside = tuple(slice(margin, n - margin) for n in problem.shape)
    shares = [
        np.linalg.norm((their - our)[inside])
        / np.linalg.norm((our - problem.initial(name))[inside])
        for name, our, their in zip(problem.answers, ours, np.load(theirs), strict=True)
    ]
    return float(np.max(shares))


@dataclass(frozen=True)
class PeerCase:
    title: str
    full: Problem  # with the fewest steps to time
    small: Problem  # for checking answers
    cost: Cost
    specs: tuple[PeerSpec, ...]

    def measure(self, bench: Bench) -> Iterator[Comparison]:
        with runner.start(bench, self.small.deck(bench.scratch)) as job:
            steps = int(STEPPING_SECONDS * job.finish().rate / self.full.cells)
            answer = [job.field(name) for name in self.small.answers]
        timed = bench.sized(self.full.with_steps(max(self.full.steps, steps)), self.small)
        deck = timed.deck(bench.scratch)
        for cores in bench.cores:
            specs = [spec for spec in self.specs if spec.threaded or cores == 1]
            if not specs:
                continue
            with ExitStack() as stack:
                peers, differences = [], []
                for spec in specs:
                    peers.append(stack.enter_context(self._start(bench, spec, timed, cores)))
                    differences.append(self._check(bench, spec, answer))
                layout, ours, theirs = take_turns(bench, deck, cores, peers)
            for spec, peer, rates, gap in zip(specs, peers, theirs, differences, strict=True):
                yield Comparison(
                    title=self.title,
                    cores=cores,
                    peer=spec.name,
                    curlew_rates=ours,
                    peer_rates=rates,
                    target=spec.target,
                    difference=gap,
                    layout=layout.name,
                    settings=f"{spec.name}: {peer.settings}",
                    cost=self.cost,
                )

    def _start(
        self, bench: Bench, spec: PeerSpec, timed: Problem, cores: int
    ) -> AbstractContextManager[Peer]:
        task = {
            "timed": asdict(timed.with_steps(spec.steps)),
            "small": asdict(self.small),
            "style": spec.style,
            "answer": bench.scratch / "answer.npy",
            "disk": bench.disk,
        }
        return start_peer(spec.script, task, cores)

    def _check(self, bench: Bench, spec: PeerSpec, answer: list[Field]) -> float:
        difference = _difference(self.small, answer, bench.scratch / "answer.npy")
        if not difference <= TOLERANCE:
            raise BenchError(f"the answer of {spec.name} differs from Curlew's by {difference:.1e}")
        return difference


def take_turns(
    bench: Bench, deck: runner.Deck, cores: int, peers: list[Peer]
) -> tuple[Layout, list[float], list[list[float]]]:
    """The first turn also chooses Curlew's layout."""

    def rate(layout: Layout) -> float:
        threaded = {**deck, "parallel.threads": layout.threads}
        return runner.run(bench, threaded, cores, layout.workers).rate

    first = {layout: rate(layout) for layout in _layouts(cores)}
    best = max(first, key=first.__getitem__)
    ours, theirs = [first[best]], [[peer.rate()] for peer in peers]
    for _ in range(bench.repeats - 1):
        ours.append(rate(best))
        for peer, rates in zip(peers, theirs, strict=True):
            rates.append(peer.rate())
    return best, ours, theirs


def _jax(target: float, jit_steps: int, tuned_steps: int) -> tuple[PeerSpec, ...]:
    return (
        PeerSpec("JAX, jit", JAX, jit_steps, target, "jit"),
        PeerSpec("JAX, tuned", JAX, tuned_steps, target, "tuned"),
    )


SQUARE, SMALL = (4096, 4096), (320, 384)
DEVITO, JAX = "peer_devito.py", "peer_jax.py"
PEER_CASES = {
    "diffusion": PeerCase(
        "diffusion 4096²",
        Problem("diffusion", SQUARE, 1000),
        Problem("diffusion", SMALL, 51),
        Cost(flops=11, bytes=8),
        (
            PeerSpec("Devito", DEVITO, 100, 2),
            PeerSpec("C loop", "peer_loop.py", 60, 0.9, threaded=False),
        ),
    ),
    "diffusion3d": PeerCase(
        "diffusion 384³",
        Problem("diffusion", (384, 384, 384), 200),
        Problem("diffusion", (64, 72, 80), 15),
        Cost(flops=16, bytes=8),
        (PeerSpec("Devito", DEVITO, 30, 1.5),),
    ),
    "central": PeerCase(
        "burgers, central, Euler 4096²",
        Problem("central", SQUARE, 1000),
        Problem("central", SMALL, 51),
        Cost(flops=15, bytes=8),
        (PeerSpec("Devito", DEVITO, 100, 2),),
    ),
    "weno5": PeerCase(
        "burgers, WENO5, RK3 2048²",
        Problem("weno5", (2048, 2048), 20),
        Problem("weno5", SMALL, 10),
        Cost(flops=717, bytes=8),
        _jax(4, jit_steps=4, tuned_steps=10),
    ),
    "curl_fixed": PeerCase(
        "curl_inversion, fixed 4096²",
        Problem("fixed", SQUARE, 1000),
        Problem("fixed", SMALL, 101),
        Cost(flops=14, bytes=36),
        _jax(15, jit_steps=12, tuned_steps=28),
    ),
    "curl_burgers": PeerCase(
        "curl_inversion, burgers 4096²",
        Problem("driven", SQUARE, 8),
        Problem("driven", SMALL, 10),
        Cost(flops=735, bytes=32),
        _jax(8, jit_steps=1, tuned_steps=2),
    ),
}
TILED = replace(
    PEER_CASES["curl_fixed"],
    specs=(PeerSpec("JAX, tiled by hand", JAX, 100, style="tiled", threaded=False),),
)
CASES = (
    *(
        Case(name, f"{one.title}, against its peers", one.measure)
        for name, one in PEER_CASES.items()
    ),
    Case("curl_tiled", "curl_fixed against JAX tiled by hand; only if named", TILED.measure, False),
)
