"""What double precision costs, and what flushing subnormal numbers saves."""

from collections.abc import Iterator

import runner
from benchmark import Bench, Case, Figure

SQUARE = "(max(abs(x - 1.25), abs(y - 1.25)) < 0.1)"


def _shares(bench: Bench, deck: runner.Deck, change: runner.Deck) -> list[float]:
    """The speed with `change`, as a percentage of that without."""
    return [
        100 * runner.run(bench, {**deck, **change}).rate / runner.run(bench, deck).rate
        for _ in range(bench.repeats)
    ]


def double(bench: Bench) -> Iterator[Figure]:
    flat = runner.square("diffusion", bench.sized(4096, 256), bench.sized(1000, 50))
    solid = flat | {"grid.cells": [bench.sized(384, 40)] * 3, "time.steps": bench.sized(200, 50)}
    for name, deck in (("4096²", flat), ("384³", solid)):
        shares = _shares(bench, deck, {"model.precision": "double"})
        yield Figure(f"Speed of diffusion in double, of single, {name}", shares, "%", at_least=45)


def flush(bench: Bench) -> Iterator[Figure]:
    """The first steps of inputs/gray_scott.yaml, in which v spreads into a field of zeros."""
    smooth = runner.square("gray_scott", 256, 3000) | {
        "grid.upper": 2.5,
        "boundary.all": "periodic",
        "initial.u": f"1 - 0.5 * {SQUARE}",
        "model.subnormals": "flush",
    }
    spreading = {"initial.v": f"(0.25 + 0.05*noise(1)) * {SQUARE}"}
    title = "Speed of gray_scott with {}, of that with v = 0 and {}"
    yield Figure(title.format("flush", "flush"), _shares(bench, smooth, spreading), "%", 80)
    kept = smooth | {"model.subnormals": "keep"}
    flushed = _shares(bench, kept, spreading | {"model.subnormals": "flush"})
    yield Figure(title.format("flush", "keep"), flushed, "%", 80)
    yield Figure(title.format("keep", "keep"), _shares(bench, kept, spreading), "%")


CASES = (
    Case("double", "diffusion in double precision against single", double),
    Case("flush", "gray_scott with subnormal numbers flushed and kept", flush),
)
