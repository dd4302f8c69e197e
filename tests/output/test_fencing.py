"""A launch that is frozen at any point, and wakes after its successor began, changes nothing."""

import itertools
import os
import shutil
import signal

import pytest

from disk_faults import DECK, fault_at, freezes, results, stopped
from launching import mpirun, mpirun_wrapper

PATIENT = "parallel.hang_timeout=1000"
EARLIER = {"fresh": [], "forced": ["--force"], "resumed": ["--resume"]}

# The first launch is left to the test, which starts it out of the supervisor's reach.
HAND_OVER = """mkdir handed 2>/dev/null || exec "$MPIRUN" "$@"
printf '%s\\0' "$@" > words.tmp && mv words.tmp words
until [ -e lost ]; do sleep 0.02; done"""


def identities(folder):
    """Tells a file from a copy with the same bytes."""
    files = [path for path in folder.rglob("*") if path.is_file()]
    return {path.name: (path.stat().st_ino, path.read_bytes()) for path in files}


def assert_wakes_harmlessly(job, folder):
    before = identities(folder)
    job.process.send_signal(signal.SIGCONT)
    woken = job.wait(expect=None)
    assert identities(folder) == before, woken.text


def lapse(folder):
    """Makes the lease look like that of another host, silent for long. False if there is none."""
    leases = [lease for lease in folder.glob(".claim-*") if lease.read_text()]
    for lease in leases:
        lease.write_text(" ".join([*lease.read_text().split()[:3], "elsewhere.invalid\n"]))
        os.utime(lease, (0, 0))
    return bool(leases)


def freeze_at_each_call(curlew, scene, stride):
    calm, earlier = curlew.run(DECK), curlew.run(DECK, "time.steps=5")
    out = curlew.folder.resolve() / "contested"
    for turn, call in enumerate(itertools.count(1, stride)):
        shutil.rmtree(out, ignore_errors=True)
        if scene != "fresh":
            shutil.copytree(earlier.dir, out)
        old = curlew.start(DECK, *EARLIER[scene], out=out, env=fault_at(curlew, "STOP", call, out))
        if not freezes(old):
            assert call > 40, "the preloaded library saw too few calls"
            return
        if not lapse(out):
            old.kill()
            continue
        # Every other time, the successor is in mid-run when the old job wakes.
        pause = fault_at(curlew, "STOP", 45, out) if turn % 2 else None
        new = curlew.start(DECK, "--resume", out=out, env=pause)
        paused = freezes(new)
        assert_wakes_harmlessly(old, out)
        if paused:
            new.process.send_signal(signal.SIGCONT)
        assert results(new.wait().dir) == results(calm.dir), call
        assert not list(out.rglob(".*")), call


@pytest.mark.parametrize("scene", ["fresh", "resumed"])
def test_a_job_frozen_at_some_calls_cannot_harm_its_successor(curlew, scene):
    freeze_at_each_call(curlew, scene, 11)


@pytest.mark.long
@pytest.mark.parametrize("scene", EARLIER)
def test_a_job_frozen_at_any_call_cannot_harm_its_successor(curlew, scene):
    freeze_at_each_call(curlew, scene, 1)


@pytest.mark.parametrize(
    ("frozen_at", "woken_at"), [(1, 10**6), (30, 50)], ids=["before its lease", "in mid-run"]
)
def test_a_launch_that_wakes_after_a_relaunch_changes_nothing(curlew, frozen_at, woken_at):
    """`woken_at` counts the calls of the relaunch, which may have ended by then."""
    out, leader = curlew.folder.resolve() / "relaunched", {"DISK_FAULT_RANK": "0"}
    env = mpirun_wrapper(curlew, HAND_OVER) | fault_at(curlew, "STOP", woken_at, out) | leader
    job = curlew.start(DECK, "--force", PATIENT, workers=1, out=out, env=env)
    job.wait_until((curlew.folder / "words").exists)
    words = (curlew.folder / "words").read_text().split("\0")[:-1]
    env = fault_at(curlew, "STOP", frozen_at, out) | leader
    first = curlew.spawn([*mpirun(curlew, 1), *words[words.index("run") :]], env=env)
    (frozen,) = first.wait_until(lambda: stopped(first))

    (curlew.folder / "lost").touch()
    job.wait_until(lambda: stopped(job) or job.process.poll() is not None)
    before = identities(out)
    os.kill(frozen, signal.SIGCONT)
    woken = first.wait(expect=None)
    assert identities(out) == before, woken.text
    for pid in stopped(job):
        os.kill(pid, signal.SIGCONT)
    assert results(job.wait().dir) == results(curlew.run(DECK).dir)


def test_a_relaunch_does_not_force_out_the_job_that_took_over(curlew):
    other = f"{curlew.build.program} run deck0.yaml --resume output.dir=a time.steps=9"
    once = f'mkdir tried 2>/dev/null || exec "$MPIRUN" "$@"\n"$MPIRUN" "$@"\n{other}'
    deck = curlew.write_deck(DECK)
    assert deck.name == "deck0.yaml"
    kill = "drills=[{fault: kill, rank: 0, step: 5}]"
    env = mpirun_wrapper(curlew, once)
    result = curlew.run(deck, "--force", kill, workers=1, out="a", env=env, expect=2)
    assert "holds an earlier run's results" in result.stderr
    assert result.summary["step"] == 9
