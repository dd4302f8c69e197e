"""SIGKILL and SIGSTOP from outside, at seeded random times, on ranks of any role.

pytest tests/recovery/test_chaos.py -m long -s     # the long version, with its counts
"""

import contextlib
import os
import random
import signal
import time
from collections import Counter

import pytest

from recovering import DECK, assert_same_results

# Commits and output take much of the time, so that many faults land in them.
STEPS = 600
BUSY = [f"time.steps={STEPS}", "grid.cells=[97,89]", "parallel.commit_seconds=0.002"]
PROTECTED = ["parallel.standby=2", "parallel.hang_timeout=2", "parallel.stall_timeout=20"]


def strike(job, rank, sig):
    if rank["pid"] in job.pids():
        with contextlib.suppress(ProcessLookupError):
            os.kill(rank["pid"], sig)


def run_one(curlew, calm, seed):
    """Returns the number of ranks that the job saw fail. Two standbys cover any two in place."""
    draw = random.Random(seed)
    job = curlew.start(DECK, *BUSY, *PROTECTED, workers=draw.choice([2, 3, 4]))
    ranks = job.wait_until(lambda: job.status)["ranks"]
    history, rows = job.dir / "history.csv", draw.uniform(0, 0.9) * len(calm.history_text)
    job.wait_until(lambda: history.exists() and history.stat().st_size >= rows)
    time.sleep(draw.uniform(0, 0.02))
    for rank in draw.sample(ranks, 1 + seed % 2):
        strike(job, rank, signal.SIGSTOP if draw.random() < 0.2 else signal.SIGKILL)
        time.sleep(draw.choice([0, draw.uniform(0, 0.06)]))  # at once, or into the recovery
    result = job.wait()
    assert_same_results(result, calm)
    assert job.pids() == []
    assert result.summary["relaunches"] == 0, result.text
    return len({event["rank"] for event in result.events if event["event"] == "fault"})


def run_many(curlew, seeds):
    calm = curlew.run(DECK, *BUSY)
    counts = Counter()
    for seed in seeds:
        print("seed", seed, end=": ")
        outcome = run_one(curlew, calm, seed)
        print(outcome, flush=True)
        counts[outcome] += 1
    print("runs by their number of faults:", dict(counts))
    assert counts[1] > 0 and counts[2] > 0, "the signals came too late to test anything"


@pytest.mark.ulfm
def test_a_little_chaos(curlew):
    run_many(curlew, range(8))


@pytest.mark.ulfm
@pytest.mark.long
@pytest.mark.parametrize("first", [100, 200, 300])
def test_much_chaos(curlew, first):
    run_many(curlew, range(first, first + 100))


@pytest.mark.long
@pytest.mark.parametrize("seed", range(30))
def test_a_relaunch_after_a_kill_at_any_time(curlew, seed):
    draw = random.Random(seed)
    calm = curlew.run(DECK, *BUSY)
    job = curlew.start(
        DECK, *BUSY, *PROTECTED, "parallel.recovery=relaunch", workers=draw.choice([1, 2, 3, 4])
    )
    ranks = job.wait_until(lambda: job.status)["ranks"]
    history, rows = job.dir / "history.csv", draw.uniform(0, 0.8) * len(calm.history_text)
    job.wait_until(lambda: history.exists() and history.stat().st_size >= rows)
    time.sleep(draw.uniform(0, 0.02))
    strike(job, draw.choice([rank for rank in ranks if rank["role"] == "worker"]), signal.SIGKILL)
    result = job.wait()
    assert_same_results(result, calm)
    assert result.stdout.count("going on from memory") == result.summary["relaunches"]
