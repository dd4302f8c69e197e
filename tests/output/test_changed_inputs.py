"""A job computes with the input files that it began with, or stops and names the changed one."""

import os
import re
import signal

import numpy as np
import pytest

from disk_faults import fault_at, freezes, stopped
from launching import mpirun_wrapper

CELLS, STEPS = 12, 8
DECK = {
    "model": {"name": "diffusion", "source": {"file": "source.npy"}},
    "grid": {"cells": [CELLS]},
    "initial": {"u": {"file": "start.npy"}},
    "time": {"steps": STEPS, "dt": 1e-3},
    "output": {"every": 2},
    "checkpoint": {"every": 2},
}
STOP = "source.npy: was changed or removed while the job was using it as model.source"


def write(curlew, name, seed, *frames):
    np.save(curlew.folder / name, np.random.default_rng(seed).random((*frames, CELLS), "f4"))


@pytest.fixture(autouse=True)
def _files(curlew):
    write(curlew, "source.npy", 1)
    write(curlew, "start.npy", 2)
    write(curlew, "other.npy", 3)


def kill(step):
    return f"drills=[{{fault: kill, rank: 1, step: {step}}}]"


def paused(curlew, *words, workers=None):
    """A job whose leader has stopped in mid-run, and the leader's pid."""
    out = curlew.folder.resolve() / "paused"
    env = fault_at(curlew, "STOP", 45, out) | ({"DISK_FAULT_RANK": "0"} if workers else {})
    job = curlew.start(
        DECK, "parallel.hang_timeout=1000", *words, workers=workers, out=out, env=env
    )
    return job, job.wait_until(lambda: stopped(job))[0]


def test_a_file_of_frames_that_is_overwritten_stops_the_run(curlew):
    write(curlew, "source.npy", 1, STEPS)
    calm = curlew.run(DECK)
    job, leader = paused(curlew, workers=2)
    write(curlew, "source.npy", 4, STEPS)
    os.kill(leader, signal.SIGCONT)
    assert job.wait(expect=1).stderr.count(STOP) == 1
    write(curlew, "source.npy", 1, STEPS)
    resumed = curlew.run(DECK, "--resume", out=job.dir)
    assert (resumed.digest, resumed.stderr) == (calm.digest, "")


@pytest.mark.parametrize("action", ["touch source.npy", "rm source.npy", "mv other.npy source.npy"])
def test_a_file_of_frames_that_stays_whole_is_still_the_runs_own(curlew, action):
    write(curlew, "source.npy", 1, STEPS)
    calm = curlew.run(DECK)
    job, leader = paused(curlew)
    curlew.spawn(action.split()).wait()
    os.kill(leader, signal.SIGCONT)
    assert job.wait().digest == calm.digest


@pytest.mark.ulfm
@pytest.mark.parametrize("action", ["cp other.npy source.npy", "rm source.npy", "rm start.npy"])
def test_a_recovery_does_not_read_another_file(curlew, action):
    calm = curlew.run(DECK)
    job, leader = paused(curlew, "parallel.standby=1", kill(7), workers=2)
    curlew.spawn(action.split()).wait()
    os.kill(leader, signal.SIGCONT)
    if "start" in action:
        assert (job.wait().digest, len(job.summary["recoveries"])) == (calm.digest, 1)
    else:
        assert STOP in job.wait(expect=1).stderr


@pytest.mark.parametrize(("name", "every"), [("source.npy", 2), ("start.npy", 100)])
def test_a_relaunch_does_not_read_another_file(curlew, name, every):
    env = mpirun_wrapper(curlew, f'"$MPIRUN" "$@"\ncp other.npy {name}')
    result = curlew.run(DECK, kill(5), f"checkpoint.every={every}", workers=2, env=env, expect=1)
    assert f"{name}: was changed or removed" in result.stderr
    assert (result.summary["status"], len(result.snapshots)) == ("failed", 3)


@pytest.mark.parametrize("name", ["source.npy", "start.npy"])
def test_a_resume_warns_of_a_changed_file(curlew, name):
    first = curlew.run(DECK, "time.steps=4")
    write(curlew, name, 5)
    resumed = curlew.run(DECK, "--resume", out=first.dir)
    (warning,) = resumed.stderr.splitlines()
    assert f"{name}: has changed since" in warning
    assert [event["event"] for event in resumed.events].count("warning") == 1


def test_a_folder_without_checksums_resumes_in_silence(curlew):
    deck = curlew.run(DECK, "time.steps=4").dir / "deck.yaml"
    text, removed = re.subn(r"# Checksum of .*\n", "", deck.read_text())
    deck.write_text(text)
    resumed = curlew.run(DECK, "--resume", out=deck.parent)
    assert (removed, resumed.stderr, resumed.digest) == (2, "", curlew.run(DECK).digest)


def test_the_checksum_covers_a_large_file_on_any_number_of_workers(curlew):
    def checksum(workers):
        result = curlew.run(DECK, workers=workers)
        return re.findall(r"model.source: (\w{16})\n", (result.dir / "deck.yaml").read_text())

    frames = np.zeros((100_000, CELLS), "f4")
    np.save(curlew.folder / "source.npy", frames)
    alone = checksum(None)
    assert len(alone) == 1
    assert checksum(3) == alone
    frames[-1, -1] = 1
    np.save(curlew.folder / "source.npy", frames)
    assert checksum(None) != alone


def test_a_calibration_keeps_to_its_input_files(curlew):
    (curlew.folder / "seen.csv").write_text("t,x,u\n0.004,0.3,0.5\n0.008,0.6,0.4\n0.008,0.2,0.6\n")
    unknown = {"model.diffusivity": {"start": 0.1, "min": 0.01, "max": 1}}
    deck = curlew.write_deck(
        DECK | {"calibrate": {"observations": "seen.csv", "parameters": unknown}}
    )
    out = curlew.folder.resolve() / "fit"
    words = ["calibrate", deck, f"output.dir={out}"]
    job = curlew.spawn([curlew.build.program, *words], env=fault_at(curlew, "STOP", 12, out))
    assert freezes(job)
    write(curlew, "source.npy", 5)
    job.process.send_signal(signal.SIGCONT)
    assert STOP in job.wait(expect=1).stderr
    assert "source.npy: has changed since" in curlew(*words, "--resume").stderr


def test_a_sweep_does_not_run_its_later_cases_with_another_file(curlew):
    deck = curlew.write_deck(DECK | {"sweep": {"model.diffusivity": [0.1, 0.2]}})
    env = mpirun_wrapper(curlew, '"$MPIRUN" "$@"\ncp other.npy source.npy')
    swept = curlew("sweep", deck, "-n", 1, "-j", 1, "output.dir=swept", env=env, expect=1)
    assert "1 complete, 1 failed" in swept.stdout
    assert "an input file has changed" in swept.stdout
