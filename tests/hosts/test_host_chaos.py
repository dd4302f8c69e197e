"""Random host faults give no wrong result, lose no output and never hang; load is no fault."""

import os
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from harness import Curlew
from launching import eventually
from losing_hosts import assert_clean, await_summary, some_hosts, start
from recovering import DECK, assert_same_results, drills

pytestmark = pytest.mark.long

LONGER = {**DECK, "time": {"steps": 900, "check_every": 50}}
TIMEOUT = 1.5
PHASES = ("step", "halo", "mirror", "commit", "snapshot", "checkpoint")


@pytest.fixture(scope="module")
def calm(module_curlew):
    return module_curlew.run(LONGER)


def reached(job, step):
    try:
        return int(job.history_text.split("\n")[-2].split(",")[0]) >= step
    except (FileNotFoundError, IndexError, ValueError):
        return False


def disturb(curlew, hosts, calm, seed):
    """Loses one host or two, and returns words that say what happened."""
    draw = random.Random(seed)
    count = draw.choice([3, 4, 5])
    victims = draw.sample(hosts.names[:count], draw.choice([1, 1, 2]))
    # The job is either held in the midst of a phase, or struck while it runs.
    phase, step = draw.choice([*PHASES, None, None, None]), draw.choice([300, 600])
    held = {"fault": "slow", "seconds": 4, "rank": draw.randrange(4), "step": step}
    job = start(
        curlew,
        hosts,
        drills({**held, "phase": phase} if phase else {**held, "step": 899}),
        f"parallel.host_timeout={TIMEOUT}",
        f"parallel.recovery={draw.choice(['auto', 'relaunch'])}",
        f"parallel.commit_seconds={draw.choice(['auto', 0.002])}",
        deck=LONGER,
        hostfile="".join(f"{host} slots=2\n" for host in hosts.names[:count]),
    )
    goal = step - 80 if phase else draw.randrange(750)
    job.wait_until(lambda: reached(job, goal))
    time.sleep(0.5 if phase else 0)
    faults = {host: draw.choice(["off", "cut", "freeze", "kill"]) for host in victims}
    # The second fault comes at once, or while the first is being noticed or recovered from.
    gap = draw.choice([0, draw.uniform(0, TIMEOUT), draw.uniform(TIMEOUT, TIMEOUT + 1.5)])
    for host, pause in zip(victims, (0, gap), strict=False):
        time.sleep(pause)
        getattr(hosts, faults[host])(host)
    eventually(lambda: any(event["event"] == "relaunch" for event in job.events) or ended(job))
    time.sleep(draw.uniform(0, 2))
    for host, fault in faults.items():
        if fault in ("freeze", "cut"):
            (hosts.thaw if fault == "freeze" else hosts.mend)(host)
    if "h1" in hosts.running:
        job.wait()
    await_summary(job)
    assert_clean(hosts, job)
    assert_same_results(job, calm)
    details = [one["detail"] for one in job.summary["recoveries"] if one["kind"] == "host"]
    from_memory = all("from memory" in detail for detail in details)
    assert from_memory or len(victims) == 2, details
    return [
        f"{len(victims)} lost, from {'memory' if from_memory else 'files'}",
        f"in {phase or 'passing'}",
        *faults.values(),
        *(["head"] if "h1" in victims else []),
    ]


def ended(job):
    return (job.dir / "summary.json").exists()


def run_seed(build, folder, calm, seed):
    folder.mkdir()
    with some_hosts(5, folder) as hosts, closing(Curlew(build, folder)) as curlew:
        try:
            return disturb(curlew, hosts, calm, seed)
        except AssertionError as failure:
            return [f"FAILED in {folder}: {failure!r}"]


@pytest.mark.parametrize("first", [0, 50, 100, 150])
def test_random_host_faults(build, tmp_path, calm, first):
    seeds = range(first, first + 50)
    with ThreadPoolExecutor(3) as pool:
        runs = pool.map(lambda seed: run_seed(build, tmp_path / str(seed), calm, seed), seeds)
        seen = Counter(word for words in runs for word in words)
    print(dict(seen))
    assert [word for word in seen if word.startswith("FAILED")] == []


def test_ten_minutes_of_heavy_load_raise_no_false_alarm(curlew, tmp_path):
    """With the default timeout, eight busy processes for each processor, and a busy disk."""
    spin = "while True: bytearray(1 << 26)"
    write = "while :; do dd if=/dev/zero of=load bs=1M count=256 conv=fsync 2>/dev/null; done"
    with some_hosts(4, tmp_path) as hosts:
        keys = ["parallel.host_timeout=5", "parallel.relaunches=0", "time.wall_minutes=10"]
        deck = {"model": {"name": "diffusion"}, "grid": {"cells": [2048, 2048]}}
        job = start(curlew, hosts, *keys, "time.steps=1e12", "initial.u=noise(1)", deck=deck)
        for index in range(8 * os.cpu_count()):
            curlew.spawn(hosts.on(hosts.names[index % 4], sys.executable, "-c", spin))
        curlew.spawn(["sh", "-c", write])
        result = job.wait(75, timeout=900)
    assert result.summary["wall_seconds"] >= 600 and "warning" not in result.stderr
    assert (result.summary["recoveries"], result.summary["relaunches"]) == ([], 0)
