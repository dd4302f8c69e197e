"""Acoustic waves with a variable speed in 3-D, Devito's own signature problem, in f32."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from typing import Any

import numpy as np

import runner
from acoustic_problem import DT, SPEED, START, start
from benchmark import ROOT, Bench, BenchError, Case, Comparison
from peer import start_peer
from peer_cases import TOLERANCE, take_turns

SMALL, SMALL_STEPS = 80, 4
PEERS = {"Devito": False, "Devito, folded by hand": True}


def _deck(order: int, side: int, steps: int) -> dict[str, Any]:
    return {
        "model.file": ROOT / "inputs/models/acoustic.c",
        "model.precision": "single",
        "model.order": order,
        "model.speed": SPEED,
        "grid.cells": [side] * 3,
        "grid.upper": side,
        "boundary.all": {"dirichlet": 0},
        "initial.u": START,
        "time.dt": DT,
        "time.steps": steps,
    }


def _difference(bench: Bench, order: int) -> float:
    """As a share of what the run changed, where the walls cannot have been felt."""
    with runner.start(bench, _deck(order, SMALL, SMALL_STEPS)) as job:
        job.finish()
        ours = job.field("u")
    inside = (slice(SMALL_STEPS * order // 2, -SMALL_STEPS * order // 2),) * 3
    gap, change = np.load(bench.scratch / "answer.npy") - ours, ours - start(SMALL)
    difference = float(np.linalg.norm(gap[inside]) / np.linalg.norm(change[inside]))
    if not difference <= TOLERANCE:
        raise BenchError(f"the answer of Devito differs from Curlew's by {difference:.1e}")
    return difference


def measure(order: int, target: float, bench: Bench) -> Iterator[Comparison]:
    side = bench.sized(320, SMALL)
    task = {"order": order, "side": side, "small": SMALL, "small_steps": SMALL_STEPS}
    for cores in bench.cores:
        with ExitStack() as stack:
            peers, differences = [], []
            for folded in PEERS.values():
                own = {**task, "folded": folded, "answer": bench.scratch / "answer.npy"}
                peers.append(stack.enter_context(start_peer("peer_devito_acoustic.py", own, cores)))
                differences.append(_difference(bench, order))
            deck = _deck(order, side, bench.sized(200, 10))
            layout, ours, theirs = take_turns(bench, deck, cores, peers)
        for name, peer, rates, gap in zip(PEERS, peers, theirs, differences, strict=True):
            title, settings = f"acoustic waves, order {order}, 320³", f"{name}: {peer.settings}"
            yield Comparison(title, cores, name, ours, rates, target, gap, layout.name, settings)


CASES = tuple(
    Case(
        f"acoustic{order}",
        f"acoustic waves at order {order}, against Devito",
        partial(measure, order, target),
    )
    for order, target in ((4, 1), (8, 1.5), (16, 1))
)
