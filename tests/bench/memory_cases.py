"""Peak memory of a worker. The slope between two grids leaves out the libraries' constant."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

import runner
from benchmark import Bench, Case, Figure

MODELS: tuple[tuple[str, dict[str, str]], ...] = (
    ("diffusion", {}),
    ("diffusion", {"precision": "double"}),
    ("gray_scott", {"precision": "double", "integrator": "rk3"}),
    ("curl_inversion", {"source": "fixed"}),
    ("curl_inversion", {"source": "burgers", "scheme": "central"}),
)
# Several commits, so that every buffer for mirror copies has been used.
COMMITTING = {"time.check_every": 4, "parallel.commit_seconds": 1e-4}


def _high_water(pid: int) -> int:
    match = re.search(r"VmHWM:\s*(\d+) kB", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(match[1]) if match else 0


def peak_memory(bench: Bench, deck: runner.Deck, workers: int | None = None) -> int:
    """In bytes, of the job's largest process. wait4's figure would include this program's own."""
    peak, deadline = 0, time.monotonic() + runner.TIMEOUT
    with runner.start(bench, deck, workers or 1, workers) as job:
        root = psutil.Process(job.process.pid)
        while job.process.poll() is None and time.monotonic() < deadline:
            with suppress(OSError, psutil.NoSuchProcess):
                for process in (root, *root.children(recursive=True)):
                    peak = max(peak, _high_water(process.pid))
            time.sleep(0.005)
        job.finish()
    return peak


def _slope(bench: Bench, model: str, parameters: dict[str, str], standby: int) -> Figure:
    sides, workers = bench.sized((1536, 3072), (512, 1024)), 2 if standby else None
    extra = COMMITTING | {"parallel.standby": standby}
    small, large = (
        peak_memory(bench, runner.square(model, side, 16, **parameters) | extra, workers)
        for side in sides
    )
    cells = [side**2 / (workers or 1) for side in sides]
    slope = (large - small) / (cells[1] - cells[0])
    name = ", ".join([model, *parameters.values()])
    return Figure(
        f"Peak memory, {name}{', with a standby' if standby else ''}",
        [slope],
        "bytes a cell",
        at_most=150 if standby else 80,
        note=f"plus {(small - slope * cells[0]) / 1e6:.0f} MB a worker",
    )


def _growth(bench: Bench, model: str) -> Figure:
    few, many = 200, 4000
    deck = runner.square(model, bench.sized(1024, 256), few) | {"parallel.commit_seconds": 0.01}
    before, after = (peak_memory(bench, deck | {"time.steps": steps}) for steps in (few, many))
    title = f"Growth of peak memory from {few} to {many} steps, {model}"
    note = f"{before / 1e6:.1f} and {after / 1e6:.1f} MB"
    return Figure(title, [100 * (after / before - 1)], "%", at_most=1, note=note)


def memory(bench: Bench) -> Iterator[Figure]:
    for standby in (0, 1):
        for model, parameters in MODELS:
            yield _slope(bench, model, parameters, standby)
    for model in ("diffusion", "curl_inversion"):
        yield _growth(bench, model)


CASES = (Case("memory", "peak memory per cell, and over many steps", memory),)
