"""`curlew filter` against pandas with SciPy, and against a Hampel filter."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from statistics import median

import numpy as np

from benchmark import HERE, ROOT, Bench, BenchError, Case, Figure, pinned

sys.path.append(str(ROOT / "tests/support"))
from filter_reference import add_faults, hampel, signals

PERIOD = 100_000  # rows, after which the log's values repeat


def _run(*command: object) -> tuple[float, float, str]:
    """Seconds, peak megabytes and output. wait4's peak would include this program's own."""
    began, peak = time.perf_counter(), 0.0
    with subprocess.Popen(pinned(1, *command), stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            with suppress(OSError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max(
                    [peak, *(1024e-6 * int(k) for k in re.findall(r"VmHWM:\s*(\d+)", status))]
                )
            time.sleep(0.005)
        seconds, output = time.perf_counter() - began, process.communicate()[0]
    if process.returncode:
        raise BenchError(f"{command[0]} exited with status {process.returncode}")
    return seconds, peak, output


def speed(bench: Bench) -> Iterator[Figure]:
    rows, log = bench.sized(10_000_000, 2 * PERIOD), add_faults(*signals(PERIOD)["sine"][:2])
    source, result = bench.scratch / "log.csv", bench.scratch / "out.csv"
    cells = [f".{i % 1000:03},{value:.5f}\n" for i, value in enumerate(log.values)]
    with source.open("w") as file:
        file.write("time,u\n")
        for second in range(rows // 1000):
            first = second * 1000 % PERIOD
            file.write(str(second).join(["", *cells[first : first + 1000]]))

    def checked(*command: object) -> tuple[float, float, str]:
        outcome = _run(*command)
        values = np.loadtxt(result, delimiter=",", skiprows=1, usecols=1, max_rows=PERIOD)
        if not log.error(values) < log.error(np.nan_to_num(log.values)) / 20:
            raise BenchError(f"{command[0]} left the faults in")
        return outcome

    ours, theirs = [], []
    for _ in range(bench.repeats):
        ours.append(checked(bench.curlew, "filter", source, "-o", result))
        result.unlink()
        theirs.append(checked(sys.executable, HERE / "peer_pandas.py", source, result))
        result.unlink()
    seconds, peer_seconds = [run[0] for run in ours], [float(run[2]) for run in theirs]
    title = f"Filter, {rows:,} rows of CSV on one core"
    ratios = [b / a for a, b in zip(seconds, peer_seconds, strict=True)]
    note = f"{median(seconds):.2f} and {median(peer_seconds):.1f} s"
    yield Figure(f"{title}, against pandas with SciPy", ratios, "times as fast", 1, note=note)
    note = f"pandas: {theirs[0][1]:.0f} MB"
    yield Figure(f"{title}, peak memory", [run[1] for run in ours], "MB", at_most=64, note=note)
    taken, peak, _ = _run(bench.curlew, "filter", source, "-o", result, "--preset", "homeostasis")
    yield Figure(f"{title}, homeostasis", [peak], "MB", at_most=64, note=f"{taken:.1f} s")


def quality(bench: Bench) -> Iterator[Figure]:
    source, result = bench.scratch / "in.npy", bench.scratch / "out.npy"
    for name, (truth, noise, edges) in signals(20_000).items():
        logs = [add_faults(truth, noise, seed, edges) for seed in range(bench.sized(400, 2))]
        np.save(source, [log.values for log in logs])
        _run(bench.curlew, "filter", source, "-o", result, "--along", 1)
        ours, theirs = (
            np.array([(log.error(x), log.moved(x)) for log, x in zip(logs, results, strict=True)])
            for results in (np.load(result), [hampel(log.values) for log in logs])
        )
        note = (
            f"{np.mean(ours[:, 0] > 1.2):.2%} of draws above 1.2, worst {ours[:, 0].max():.2f}; "
            f"moves {ours[:, 1].max():.2%} of good samples at most; "
            f"Hampel {np.nanmedian(theirs[:, 0]):.2f} and {theirs[:, 1].max():.2%}"
        )
        title = f"RMS error after clean, {name}"
        yield Figure(title, ours[:, 0].tolist(), "times the noise", at_most=1.2, note=note)


CASES = (
    Case("filter", "curlew filter against pandas with SciPy, and its memory", speed),
    Case("filter_quality", "the preset clean against a Hampel filter", quality),
)
