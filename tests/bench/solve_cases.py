"""The direct solver by itself, through solve.c: its time beside SciPy's FFTs, and its memory."""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy import fft

from benchmark import ONE_HOST, Bench, BenchError, Case, Comparison, Figure, Row, pinned
from peer import start_peer


def _solve(bench: Bench, file: Path, workers: int, *problem: object) -> tuple[float, float]:
    """The seconds of a solve, and the solver's bytes a cell."""
    tests = bench.curlew.parent.parent / "tests"
    command = [tests / "bench/bench_solve", file, *problem]
    if workers > 1:
        facts = dict(line.split("=", 1) for line in (tests / "build.txt").read_text().splitlines())
        command = [facts["mpiexec"], *ONE_HOST.split(), "-n", workers, *command, "--mpi"]
    done = subprocess.run(
        pinned(workers, *command), capture_output=True, text=True, timeout=300, check=False
    )
    if done.returncode:
        raise BenchError(f"bench_solve failed: {done.stderr.strip()[-300:]}")
    seconds, size = map(float, done.stdout.split())
    return seconds, size


def _difference(file: Path, side: int) -> float:
    """Between the periodic result in the file and SciPy's."""
    source, result = np.fromfile(file).reshape(2, side, side, side)
    line = (2 * np.sin(np.pi * np.arange(side) / side)) ** 2
    symbol = 1 + line[:, None, None] + line[:, None] + line[: side // 2 + 1]
    expected = fft.irfftn(fft.rfftn(source) / symbol, source.shape)
    difference = float(np.abs(result - expected).max() / np.abs(expected).max())
    if not difference < 1e-13:
        raise BenchError(f"SciPy's answer differs by {difference:.2g}")
    return difference


def solve(bench: Bench) -> Iterator[Row]:
    side, file = bench.sized(256, 32), bench.scratch / "source"
    np.random.default_rng(1).standard_normal(side**3).tofile(file)
    for cores in bench.cores:
        with start_peer(
            "peer_scipy.py", {"file": file, "side": side, "cores": cores}, cores
        ) as peer:
            turns = [
                (*_solve(bench, file, cores, side, "ppp", 1, 5), peer.rate())
                for _ in range(bench.repeats)
            ]
        yield Comparison(
            title=f"A periodic solve, {side}³",
            cores=cores,
            peer="SciPy's rfftn and irfftn",
            curlew_rates=[side**3 / seconds for seconds, _, _ in turns],
            peer_rates=[rate for _, _, rate in turns],
            target=1,
            difference=_difference(file, side),
            settings=peer.settings,
        )
        title = f"Memory of that solve on {cores} of the cores, beyond its input and output"
        yield Figure(title, [size for _, size, _ in turns], "bytes a cell", at_most=24)
        times = [_solve(bench, file, cores, side, "ppn", 1, 5)[0] for _ in range(bench.repeats)]
        title = f"A solve with walls in z, {side}³, on {cores} of the cores"
        yield Figure(title, [1e9 * seconds / side**3 for seconds in times], "ns a cell")
    side = bench.sized(200, 50)
    times = [_solve(bench, file, 1, side, "nn", 2, 1000)[0] for _ in range(bench.repeats)]
    title = f"A solve of degree 2 between Neumann walls, {side}², on one core"
    yield Figure(title, [1e9 * seconds / side**2 for seconds in times], "ns a cell", at_most=5)


CASES = (Case("solve", "the direct solver against SciPy's FFTs, and its memory", solve),)
