"""One stopped or stalled process does not keep a job or a sweep waiting for ever."""

import os
import signal
import time
from pathlib import Path

import pytest

import plans
from harness import Output
from launching import DECK, ENDLESS, drill, eventually, named, rank_pids, state


def stop(pid):
    os.kill(pid, signal.SIGSTOP)


def start_sweep(curlew, deck, section, *words):
    path = curlew.write_deck({**deck, "sweep": section})
    return curlew.spawn([curlew.build.program, "sweep", path, "output.dir=out", *words], "out")


def children(job):
    pid = job.process.pid
    return [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def test_a_stopped_keeper_still_passes_on_a_request_to_stop(curlew):
    job = curlew.start(ENDLESS, workers=2)
    rank_pids(job)
    stop(named(job, "curlew-keeper")[0])
    job.process.terminate()
    assert job.wait(expect=75).checkpoints
    assert job.pids() == []


def test_a_stopped_keeper_still_ends_a_stalled_job(curlew):
    words = [drill("stall", rank=0), "parallel.stall_timeout=2", "parallel.relaunches=0"]
    job = curlew.start(DECK, *words, workers=1)
    stop(job.wait_until(lambda: named(job, "curlew-keeper"))[0])
    assert "parallel.stall_timeout" in job.wait(expect=1).stderr
    assert job.pids() == []


@pytest.mark.parametrize("workers", [[], ["-n2"]])
def test_a_stopped_case_is_lost_and_the_sweep_goes_on(curlew, workers):
    words = ["-j1", "parallel.hang_timeout=1", *workers]
    job = start_sweep(curlew, ENDLESS, {"time.steps": [10**12, 5]}, *words)
    job.wait_until(lambda: list(job.dir.glob("*/status.json")))
    stop(children(job)[0])
    result = job.wait(expect=1)
    assert "stopped for 1 s (parallel.hang_timeout)" in result.stderr
    assert "1 complete, 1 lost" in result.stdout
    eventually(lambda: not job.pids())


def test_a_stalled_case_is_lost(curlew):
    stall = [{"fault": "stall", "step": 5, "rank": 0}]
    job = start_sweep(curlew, DECK, {"drills": [stall]}, "parallel.stall_timeout=1")
    assert "1 lost" in job.wait(expect=1).stdout
    assert "(parallel.stall_timeout)" in next(job.dir.glob("*/run.log")).read_text()


def test_a_sweep_that_is_suspended_as_a_whole_loses_no_case(curlew):
    job = start_sweep(curlew, ENDLESS, {"initial.u": [1]}, "parallel.hang_timeout=2")
    case = Output(job.dir / "initial.u=1")
    job.wait_until(lambda: case.status)
    (pid,) = children(job)
    os.killpg(job.process.pid, signal.SIGSTOP)
    time.sleep(2.5)
    # The sweep wakes first, and so finds its case stopped.
    job.process.send_signal(signal.SIGCONT)
    time.sleep(0.3)
    assert state(pid) == "T"
    os.kill(pid, signal.SIGCONT)
    job.process.terminate()
    assert job.wait(expect=75).stderr.count("killed") == 0
    assert case.summary["status"] == "stopped"


@pytest.mark.long
def test_a_job_that_is_suspended_while_it_compiles_does_not_hold_up_another(curlew):
    env = {"CURLEW_CACHE": str(curlew.folder / "cache")}
    first = curlew.start(plans.DECK, env=env)
    first.wait_until(lambda: "compiling" in first.result().stderr)
    os.killpg(first.process.pid, signal.SIGSTOP)
    second = curlew.run(plans.DECK, env=env)
    os.killpg(first.process.pid, signal.SIGCONT)
    assert first.wait().digest == second.digest
