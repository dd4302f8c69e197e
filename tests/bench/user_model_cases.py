"""What it costs to bring a model as a file."""

from collections.abc import Iterator

import runner
from benchmark import ROOT, Bench, BenchError, Case, Figure

DEFAULTS = {"precision": "double", "subnormals": "flush"}  # of a model of one's own


def copy_of_diffusion(bench: Bench) -> Iterator[Figure]:
    side = bench.sized(2048, 256)
    built_in = runner.square("diffusion", side, bench.sized(1500, 50), **DEFAULTS)
    copy = {**built_in, "model.file": ROOT / "kernels/models/diffusion.c"}
    shares = []
    for _ in range(bench.repeats):
        ours, theirs = runner.run(bench, built_in), runner.run(bench, copy)
        if ours.summary["digest"] != theirs.summary["digest"]:
            raise BenchError("the copy of diffusion gave other bits")
        shares.append(100 * theirs.rate / ours.rate)
    yield Figure(
        f"Speed of diffusion as model.file, of built-in, {side}²", shares, "%", at_least=90
    )


CASES = (Case("user_model", "a user's copy of diffusion against the built-in", copy_of_diffusion),)
