"""The copies in a host's memory: a relaunch goes on from them, and trusts only intact ones."""

import os
import re
import signal
from pathlib import Path

import pytest

from launching import with_mounts
from losing_hosts import hold, some_hosts, start
from recovering import DECK, assert_same_results, drills

long = pytest.mark.long
# The only commits are then for output: at steps 0, 75, 100, 150, 200, 225 and 300.
SPARSE = ["parallel.standby=1", "parallel.commit_seconds=1000"]
RELAUNCH = [*SPARSE, "parallel.recovery=relaunch"]


@pytest.fixture(scope="module")
def calm(module_curlew):
    return module_curlew.run(DECK)


def starts(result):
    """The step that each launch began with, and whether it had that from memory."""
    lines = re.findall(r"from step (\d+) \(t = [^)]*\)(.*)", result.stdout)
    return [(int(step), "from memory" in rest) for step, rest in lines]


@pytest.mark.parametrize(
    ("rank", "phase", "steps"),
    [
        (1, "commit", [75, 100]),
        pytest.param(0, "snapshot", [150], marks=long),
        pytest.param(0, "step", [100], marks=long),
        pytest.param(2, "halo", [100], marks=long),
        pytest.param(0, "mirror", [100, 130], marks=long),
        pytest.param(2, "mirror", [100, 130], marks=long),
        pytest.param(2, "snapshot", [150], marks=long),
        pytest.param(0, "checkpoint", [200], marks=long),
    ],
)
def test_a_relaunch_goes_on_from_memory(curlew, calm, rank, phase, steps):
    kill = {"fault": "kill", "rank": rank, "step": 130, "phase": phase}
    result = curlew.run(DECK, *RELAUNCH, drills(kill), workers=3)
    assert_same_results(result, calm)
    assert result.summary["relaunches"] == 1
    step, from_memory = starts(result)[1]
    assert from_memory
    assert step in steps


def test_a_second_relaunch_takes_the_newest_copies_and_writes_nothing_again(curlew, calm):
    first = {"fault": "kill", "rank": 0, "step": 160}
    second = {"fault": "kill", "rank": 1, "step": 210, "launch": 1}
    result = curlew.run(DECK, *RELAUNCH, drills(first, second), workers=2)
    assert_same_results(result, calm)
    assert starts(result) == [(0, False), (150, True), (200, True)]
    assert [e["step"] for e in result.events if e["event"] == "checkpoint"] == [100, 200, 300]


@long
@pytest.mark.parametrize("rank", [2, 3], ids=["standby", "coordinator"])
def test_the_death_of_a_spare_rank_leads_to_a_relaunch(curlew, calm, rank):
    kill = {"fault": "kill", "rank": rank, "step": 20}
    result = curlew.run(DECK, *RELAUNCH, drills(kill, hold(160)), workers=2)
    assert_same_results(result, calm)
    assert result.summary["relaunches"] == 1


def test_the_workers_do_not_stop_for_the_signal_that_mpirun_sends_after_a_death(curlew, calm):
    job = curlew.start(DECK, *RELAUNCH, drills(hold(30, seconds=1)), workers=2)
    os.kill(job.wait_until(lambda: job.status)["ranks"][1]["pid"], signal.SIGTERM)
    assert_same_results(job.wait(), calm)


def copies_of(pid):
    maps = Path(f"/proc/{pid}/maps").read_text()
    return {Path(name) for name in re.findall(r" (/\S+/\d+/[a-d])$", maps, re.MULTILINE)}


def version_of(path):
    return int.from_bytes(path.read_bytes()[16:24], "little")


def flip(path, at):
    with path.open("r+b") as file:
        file.seek(at)
        byte = file.read(1)[0]
        file.seek(at)
        file.write(bytes([byte ^ 1]))


DAMAGE = {
    "cells": lambda path: flip(path, path.stat().st_size - 1),
    "metadata": lambda path: flip(path, 130),
    "cut short": lambda path: os.truncate(path, path.stat().st_size - 8192),
    "emptied": lambda path: os.truncate(path, 0),
}


@pytest.mark.parametrize(
    ("damage", "versions", "origin"),
    [
        ("metadata", 1, (200, True)),
        pytest.param("cut short", 2, (200, False), marks=long),
        pytest.param("cells", 1, (200, True), marks=long),
        pytest.param("emptied", 1, (200, True), marks=long),
    ],
)
def test_damaged_copies_are_passed_over(curlew, calm, damage, versions, origin):
    job = curlew.start(DECK, *RELAUNCH, drills(hold(230)), workers=2)
    job.wait_until(lambda: len(job.snapshots) == 4)
    workers = [rank["pid"] for rank in job.status["ranks"] if rank["role"] == "worker"]
    for pid in workers:
        os.kill(pid, signal.SIGSTOP)
    copies = {path: version_of(path) for pid in workers for path in copies_of(pid)}
    assert len(copies) == 8
    for path, version in copies.items():
        if version > max(copies.values()) - versions:
            DAMAGE[damage](path)
    os.kill(workers[0], signal.SIGKILL)
    result = job.wait()
    assert_same_results(result, calm)
    assert starts(result)[1] == origin


def test_without_room_for_the_copies_a_relaunch_goes_on_from_a_checkpoint(curlew, calm):
    kill = drills({"fault": "kill", "rank": 1, "step": 160})
    words = ["run", curlew.write_deck(DECK), "-n", 2, *RELAUNCH, kill, "output.dir=out"]
    half_full = "mount -t tmpfs -o size=64m none /dev/shm && fallocate -l 32m /dev/shm/other"
    result = with_mounts(curlew, half_full, 'exec "$@"', words, "out").wait()
    assert_same_results(result, calm)
    assert starts(result) == [(0, False), (100, False)]
    assert result.stderr.count("will not outlive this launch") == 2


def logging_calls(curlew):
    return {"LD_PRELOAD": str(curlew.build.folder / "tests/recovery/libcall_log.so")}


@pytest.mark.ulfm
def test_a_takeover_sends_only_the_mirror_that_was_lost(curlew, calm):
    kill = drills({"fault": "kill", "rank": 1, "step": 280})
    result = curlew.run(DECK, *SPARSE, kill, workers=3, env=logging_calls(curlew))
    assert_same_results(result, calm)
    # The standby, rank 3, gets its mirror. Then all three workers get one for the last commit.
    receivers = sorted(re.findall(r"mirror in epoch 2 to rank (\d)", result.stderr))
    assert receivers == ["0", "2", "3", "3"]


@long
def test_on_several_hosts_the_rows_are_flushed_for_each_commit(curlew, tmp_path):
    output = {**DECK["output"], "receivers": {"one": {"points": [[1, 0.5]]}}}
    deck = {**DECK, "output": output, "checkpoint": {"every": 1000}}
    with some_hosts(4, tmp_path) as hosts:
        result = start(curlew, hosts, *SPARSE, deck=deck, env=logging_calls(curlew)).wait()
    # There are commits at steps 0, 75, 150, 225 and 300, and the last checkpoint flushes both too.
    assert result.stderr.count("flushed history.csv\n") >= 5 + 1
    assert result.stderr.count("flushed receivers.rows\n") >= 4 + 1
