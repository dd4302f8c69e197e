"""What surviving faults costs, on 1024² cells and four workers that share two cores."""

import os
import signal
import time
from collections.abc import Iterator
from datetime import datetime
from statistics import median
from typing import Any

import psutil

import runner
from benchmark import Bench, BenchError, Case, Figure

WORKERS, CORES = 4, 2


def _deck(bench: Bench, steps: int, standby: int) -> runner.Deck:
    side = bench.sized(1024, 256)
    deck = runner.square("curl_inversion", side, steps, source="burgers")
    return deck | {"parallel.standby": standby}


def _pids(job: runner.Job, role: str) -> list[int]:
    return [rank["pid"] for rank in job.status()["ranks"] if rank["role"] == role]


def _idle_share(job: runner.Job, seconds: float) -> Figure:
    idle = [
        [psutil.Process(pid) for pid in _pids(job, role)] for role in ("coordinator", "standby")
    ]

    def used(process: psutil.Process) -> float:
        return float(sum(process.cpu_times()[:2]))

    before = {process: used(process) for role in idle for process in role}
    time.sleep(seconds)
    coordinator, standby = (
        100 * sum(used(process) - before[process] for process in role) / len(role) / seconds
        for role in idle
    )
    note = f"coordinator {coordinator:.1f}%, a standby {standby:.1f}%"
    return Figure("An idle rank's share of a core", [max(coordinator, standby)], "%", None, 2, note)


def _kill(job: runner.Job, pid: int) -> tuple[float, float]:
    """Seconds from the signal to stepping again, and the part of that which Curlew saw."""
    seen = len(job.events())

    def recovered() -> dict[str, Any] | None:
        return next(
            (e for e in job.events()[seen:] if e["event"] in ("recovery", "relaunch")), None
        )

    killed = time.time()
    os.kill(pid, signal.SIGKILL)
    event = job.wait_for("a recovery", recovered)
    if event["event"] != "recovery":
        raise BenchError("the job was relaunched; this case needs an MPI with ULFM")
    job.wait_for("a new status", lambda: pid not in _pids(job, "worker"))
    return datetime.fromisoformat(event["at"]).timestamp() - killed, event["seconds"]


def recovery(bench: Bench) -> Iterator[Figure]:
    """One endless run, which is watched, loses a worker for each standby, and is then ended."""
    kills, times = 2 * bench.repeats - 1, []
    with runner.start(bench, _deck(bench, 10**9, kills), CORES, WORKERS) as job:
        job.wait_for("its first step", lambda: job.status().get("step"))
        yield _idle_share(job, bench.sized(3, 1))
        for kill in range(kills):
            times.append(_kill(job, _pids(job, "worker")[kill % WORKERS]))
            time.sleep(0.3)
    outside, inside = ([1e3 * seconds for seconds in column] for column in zip(*times, strict=True))
    note = (
        f"{kills} kills, the longest {max(outside):.0f} ms; Curlew reports {median(inside):.0f} ms"
    )
    yield Figure("From SIGKILL to stepping again", outside, "ms", at_most=100, note=note)


def protection(bench: Bench) -> Iterator[Figure]:
    """Read from the time breakdown, since whole runs vary by more than the target allows."""
    deck = runner.lasting(bench, _deck(bench, 8, 0), 8)

    def run(standby: int) -> runner.Result:
        return runner.run(bench, {**deck, "parallel.standby": standby}, CORES, WORKERS)

    def share(result: runner.Result) -> float:
        seconds = result.summary["seconds"]
        stepping = sum(seconds.values()) - seconds["output"]
        return float(100 * (seconds["mirror"] + seconds["commit"]) / stepping)

    pairs = [(run(0), run(1)) for _ in range(bench.repeats)]
    whole = [100 * (unprotected.rate / protected.rate - 1) for unprotected, protected in pairs]
    note = f"whole runs differ by {min(whole):+.1f}% to {max(whole):+.1f}% from unprotected ones"
    shares = [share(protected) for _, protected in pairs]
    yield Figure("Time in commits and mirrors, with a standby", shares, "%", at_most=3, note=note)


def audit(bench: Bench) -> Iterator[Figure]:
    """Pairs of protected runs, one with every stretch audited and one with none."""
    deck = runner.lasting(bench, _deck(bench, 8, 0), 8)

    def seconds(share: float) -> float:
        audited = {**deck, "parallel.standby": 1, "parallel.audit": share}
        result = runner.run(bench, audited, CORES, WORKERS)
        return float(result.summary["wall_seconds"])

    ratios = [seconds(1) / seconds(0) for _ in range(bench.repeats)]
    yield Figure("Run time with audit 1, over that with audit 0", ratios, "times", at_most=2.2)


CASES = (
    Case("recovery", "time from a kill to stepping again, and an idle rank's load", recovery),
    Case("protection", "cost of a standby and mirror copies with no faults", protection),
    Case("audit", "cost of auditing every stretch", audit),
)
