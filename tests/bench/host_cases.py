"""What losing a host costs, and guarding against it, with 64 MB of state for each worker. The
hosts are the tests' own, in network namespaces, so this needs root."""

import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import psutil

import runner
from benchmark import Bench, BenchError, Case, Figure
from hosts import Hosts, why_not

HOST_TIMEOUT = 5


def _state_bytes(bench: Bench) -> int:
    return 4 * bench.sized(4096, 256) ** 2


@contextmanager
def _start(bench: Bench, workers: int, keys: runner.Deck) -> Iterator[tuple[Hosts, runner.Job]]:
    """Diffusion with one worker on each host, and a spare host."""
    if reason := why_not():
        raise BenchError(f"it {reason}")
    os.environ["CURLEW_BUILD"] = str(bench.curlew.parents[1])
    side = bench.sized(4096, 256)
    with tempfile.TemporaryDirectory(dir=bench.disk) as name:
        folder = Path(name)
        deck = runner.square("diffusion", side, 10**9) | {"grid.cells": [side, workers * side]}
        deck |= {"output.dir": folder / "out", "output.coarsen": 64, "output.history_every": 1000}
        runner.write_deck({**deck, **keys}, folder / "deck.yaml")
        with Hosts(workers + 1, folder) as hosts, (folder / "log").open("wb") as log:
            (folder / "hosts").write_text("".join(f"{host} slots=2\n" for host in hosts.names))
            run = bench.curlew, "run", "deck.yaml", "-n", workers, "--hostfile", "hosts"
            command = [str(word) for word in hosts.on("h1", *run)]
            env = os.environ | hosts.env
            with subprocess.Popen(command, cwd=folder, env=env, stdout=log, stderr=log) as process:
                try:
                    yield hosts, runner.Job(process, folder)
                finally:
                    process.kill()


def _power_cut(bench: Bench, host: str) -> float:
    with _start(bench, 3, {"parallel.standby": 1}) as (hosts, job):
        job.wait_for("its first step", lambda: job.status().get("step"))
        time.sleep(bench.sized(2, 0))
        cut_at = time.time()
        hosts.off(host)
        while not (found := [event for event in job.events() if event["event"] == "recovery"]):
            if time.time() > cut_at + runner.TIMEOUT:
                raise BenchError("the job did not recover")
            time.sleep(0.05)
    if "from memory" not in found[0]["detail"]:
        raise BenchError(found[0]["detail"])
    return datetime.fromisoformat(found[0]["at"]).timestamp() - cut_at


def lost_host(bench: Bench) -> Iterator[Figure]:
    for host, which in (("h2", "a worker's host"), ("h1", "the supervisor's host")):
        seconds = [_power_cut(bench, host) for _ in range(bench.repeats)]
        title, note = f"From a power cut of {which} to stepping", f"the longest {max(seconds):.2f}"
        yield Figure(title, seconds, "s", at_most=HOST_TIMEOUT + 3, note=note)


def _undisturbed(bench: Bench, standby: int, steps: int) -> tuple[runner.Result, int]:
    """Also the peak of the memory of all the job's processes, with shared pages counted once."""
    peak = 0
    with _start(bench, 2, {"parallel.standby": standby, "time.steps": steps}) as (hosts, job):
        while job.status().get("fraction", 0) < 0.8 and job.process.poll() is None:
            time.sleep(0.2)
        for host in hosts.names:
            peak += sum(psutil.Process(p.pid).memory_full_info().pss for p in hosts.processes(host))
        return job.finish(), peak


def host_protection(bench: Bench) -> Iterator[Figure]:
    steps, state = bench.sized(12000, 100000), 2 * _state_bytes(bench)
    slowdowns, shares, copies = [], [], []
    for _ in range(bench.repeats):
        (plain, less), (guarded, more) = (_undisturbed(bench, spare, steps) for spare in (0, 1))
        seconds = guarded.summary["seconds"]
        slowdowns.append(100 * (plain.rate / guarded.rate - 1))
        shares.append(100 * (seconds["mirror"] + seconds["commit"]) / sum(seconds.values()))
        copies.append((more - less) / state)
    note = f"{min(slowdowns):+.1f}% to {max(slowdowns):+.1f}%"
    yield Figure("Slowdown with a standby, on two hosts", slowdowns, "%", at_most=2, note=note)
    yield Figure("Its time in commits and mirrors", shares, "%", at_most=2)
    yield Figure("Its added memory, over the committed state", copies, "times", at_most=5)


CASES = (
    Case("lost_host", "time from a power cut to stepping again", lost_host, False),
    Case(
        "host_protection",
        "time and memory that mirrors on other hosts cost",
        host_protection,
        False,
    ),
)
