"""More than one worker: the speed-up, hiding slow messages, and the cost model."""

import re
from collections.abc import Iterator
from statistics import median

import runner
from benchmark import Bench, BenchError, Case, Figure

DELAY = 200e-6


def _read(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    if not match:
        raise BenchError(f"curlew check printed nothing like '{pattern}'")
    return match[1]


def _step_seconds(bench: Bench, deck: runner.Deck, workers: int) -> float:
    columns, rows = deck["grid.cells"]
    return float(columns * rows) / runner.run(bench, deck, workers, workers).rate


def two_workers(bench: Bench) -> Iterator[Figure]:
    side = bench.sized(1024, 128)
    deck = runner.lasting(bench, runner.square("burgers", side, 8), 2)
    gains = [
        _step_seconds(bench, deck, 1) / _step_seconds(bench, deck, 2) for _ in range(bench.repeats)
    ]
    yield Figure(f"Two workers against one, WENO5 {side}²", gains, "times", at_least=1.7)


def _hidden(bench: Bench, deck: runner.Deck, title: str) -> Figure:
    """Against one delay a step, which is what a code pays that waits for each step's halos.

    The loss is read from the time spent waiting for halos. The whole step's time is given too, but
    varies from run to run by more than the target allows.
    """
    delayed = {**deck, "parallel.message_delay": DELAY}
    depth = int(_read(r"# halo depth: +(\d+)", runner.check(bench, delayed, 2, 2)))
    pairs = [
        [runner.run(bench, one, 2, 2) for one in (deck, delayed)] for _ in range(bench.repeats)
    ]
    steps, (columns, rows) = deck["time.steps"], deck["grid.cells"]
    unhidden = DELAY * steps
    waits = [[run.summary["seconds"]["halo_wait"] for run in pair] for pair in pairs]
    shares = [100 * (1 - (after - before) / unhidden) for before, after in waits]
    prompt, slow = (median(1e6 * columns * rows / pair[n].rate for pair in pairs) for n in (0, 1))
    note = f"depth {depth}; a step takes {prompt:.0f} µs, and {slow:.0f} µs with the delay"
    return Figure(title, shares, "%", at_least=90, note=note)


def message_delay(bench: Bench) -> Iterator[Figure]:
    """One step of this shard takes longer than the delay, so depth 1 can hide it too."""
    side = bench.sized(1024, 256)
    deck = runner.square("gray_scott", side, bench.sized(1500, 300)) | {"initial.v": "0.25"}
    title = f"Share of a {DELAY * 1e6:.0f} µs delay a step that is hidden, gray_scott {side}²"
    yield _hidden(bench, deck | {"parallel.halo_depth": 1}, f"{title}, halo depth 1")
    yield _hidden(bench, deck, f"{title}, default depth")


def cost_model(bench: Bench) -> Iterator[Figure]:
    for model, side, steps in (("diffusion", 2048, 1000), ("burgers", 1024, 40)):
        deck = runner.square(model, bench.sized(side, 256), steps)
        for workers in (1, 2):
            text = runner.check(bench, deck, workers, workers)
            predicted = float(_read(r"# projection: +(\S+) s a step", text))
            measured = _step_seconds(bench, deck, workers)
            title = f"Cost model's error, {model} {deck['grid.cells'][0]}², `-n {workers}`"
            note = f"{predicted * 1e3:.3g} ms a step predicted, {measured * 1e3:.3g} measured once"
            yield Figure(title, [100 * (predicted / measured - 1)], "%", note=note)


def coefficients(bench: Bench) -> Iterator[Figure]:
    """What the constants of src/engine/cost.c stand for, each from a run that it dominates."""

    def spent(deck: runner.Deck, activity: str) -> float:
        return float(runner.run(bench, deck, 2, 2).summary["seconds"][activity])

    def exchange(cells: list[int], shards: list[int], steps: int) -> float:
        deck = runner.square("diffusion", 0, steps) | {"grid.cells": cells}
        deck |= {"parallel.shards": shards, "parallel.halo_depth": 1}
        return spent(deck | {"output.history_every": steps}, "halo_wait") / steps

    wide = bench.sized(1 << 15, 1 << 10)
    latency = exchange([16, 4], [1, 2], 20000)
    yield Figure("A message", [1e6 * latency], "µs")
    bandwidth = 4 * wide / (exchange([wide, 4], [1, 2], 2000) - latency)
    yield Figure("Halo bandwidth, with packing", [bandwidth / 1e9], "GB/s")
    row = (exchange([32, wide], [2, 1], 500) - latency) / wide
    yield Figure("Packing one short row", [1e9 * row], "ns")

    side, steps = bench.sized(2048, 256), 20
    deck = runner.square("diffusion", side, steps) | {"output.history_every": 1}
    deck |= {"parallel.commit_seconds": 1e-9, "parallel.standby": 1}
    seconds = runner.run(bench, deck, 2, 2).summary["seconds"]
    for title, activity in (
        ("Scanning", "verify"),
        ("Committing", "commit"),
        ("Mirroring", "mirror"),
    ):
        yield Figure(f"{title} a cell", [1e9 * seconds[activity] / steps / (side**2 / 2)], "ns")


CASES = (
    Case("coefficients", "the cost model's constants", coefficients),
    Case("workers", "two workers against one", two_workers),
    Case("delay", "how much of a message delay is hidden", message_delay),
    Case("cost_model", "predicted against measured step time", cost_model),
)
