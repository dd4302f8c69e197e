"""A job that is killed, loses power or runs out of disk at any point of its output resumes."""

import itertools
import shutil
import signal
from dataclasses import dataclass
from pathlib import Path

import pytest

from disk_faults import DECK, fault_at, results
from launching import with_mounts

# A copy of a mounted disk's image has only what had reached the disk. The options turn off the
# kindnesses by which ext4 covers for a missing flush.
DISK = (
    "mkdir -p disk after && truncate -s 8M image && mkfs.ext4 -qF image && "
    "mount -o loop,data=writeback,noauto_da_alloc,commit=600 image disk"
)
THEN_POWER_FAILS = '"$@"; cp image copy && mount -o loop copy after && cp -r after kept'


@dataclass(frozen=True)
class Scene:
    """A job to strike, and what an earlier one has left in its folder."""

    words: tuple[str, ...] = ()
    earlier: str | None = None
    rank: int | None = None  # of two; its death takes the whole job with it


STATISTICS = (
    "boundary.all=periodic",
    "output.averages={over: [y], of: {U: u}}",
    "output.spectra={of: [u], every: 1}",
)
SCENES = {
    "fresh": Scene(),
    "forced": Scene(("--force",), earlier="time.steps=6"),
    "resumed": Scene(("--resume",), earlier="time.steps=5"),
    "deferred": Scene(("grid.cells=1024x512",)),  # checkpoints are sealed as the run goes on
    "statistics": Scene(STATISTICS),
    "leader": Scene(("parallel.relaunches=0",), rank=0),
    "follower": Scene(("parallel.relaunches=0",), rank=1),
}


def assert_resumes(curlew, broken, unbroken, *words):
    """It loses no checkpoint that was logged, unless it was told to."""
    logged = [event["step"] for event in broken.events if event["event"] == "checkpoint"]
    keys = [word for word in words if "=" in word]
    drafts = broken.dir.glob("checkpoints/*.partial")
    unfinished = [path.name[path.name.index("step_") :] for path in drafts]
    resumed = curlew.run(DECK, "--resume", *keys, out=broken.dir)
    assert all(f"{name} was cut short" in resumed.text for name in unfinished)
    assert "warning" not in resumed.text, broken.stderr
    assert not logged or int(resumed.text.split("from step ")[1].split()[0]) >= logged[-1]
    assert resumed.digest == unbroken.digest
    assert results(resumed.dir) == results(unbroken.dir), broken.stderr
    assert not list(resumed.dir.rglob("*.partial"))
    shutil.rmtree(resumed.dir)


def strike_each_call(curlew, scene, fault, stride):
    unbroken = curlew.run(DECK, *scene.words)
    earlier = curlew.run(DECK, scene.earlier) if scene.earlier else None
    out = curlew.folder.resolve() / "struck"
    for call in itertools.count(1, stride):
        env = fault_at(curlew, fault, call, out)
        if scene.rank is not None:
            env["DISK_FAULT_RANK"] = str(scene.rank)
        if earlier:
            shutil.copytree(earlier.dir, out)
        workers = None if scene.rank is None else 2
        broken = curlew.run(DECK, *scene.words, workers=workers, out=out, env=env, expect=None)
        if "disk fault at" not in broken.stderr:
            assert call > 20, "the preloaded library saw too few calls"
            print(f"{(call - 1) // stride} faults survived")
            return
        if fault == "FULL":
            assert broken.returncode == 1, broken.text
            assert "No space left on device" in broken.stderr
            assert not list(out.rglob("*.partial"))
        assert_resumes(curlew, broken, unbroken, *scene.words)


@pytest.mark.parametrize("call", range(1, 7))
def test_a_job_that_is_overtaken_at_its_start_takes_its_turn(curlew, call):
    out = curlew.folder.resolve() / "shared"
    slow = curlew.start(DECK, "--force", out=out, env=fault_at(curlew, "STOP", call, out))
    slow.wait_until(lambda: ") T " in Path(f"/proc/{slow.process.pid}/stat").read_text())
    fast = curlew.run(DECK, "--force", out=out, expect=None)
    assert fast.returncode == 0 or "in use" in fast.stderr
    slow.process.send_signal(signal.SIGCONT)
    assert results(slow.wait().dir) == results(curlew.run(DECK).dir)


@pytest.mark.parametrize("fault", ["KILL", "FULL"])
def test_fault_at_some_calls(curlew, fault):
    strike_each_call(curlew, SCENES["fresh"], fault, 7)


@pytest.mark.long
@pytest.mark.parametrize("fault", ["KILL", "FULL"])
@pytest.mark.parametrize("scene", SCENES)
def test_fault_at_every_call(curlew, scene, fault):
    strike_each_call(curlew, SCENES[scene], fault, 1)


@pytest.mark.long
def test_power_fails_at_every_call(curlew):
    keys = "time.steps=7", *STATISTICS  # a last row and snapshot follow the last checkpoint
    unbroken = curlew.run(DECK, *keys)
    folder = curlew.folder.resolve()
    words = ["run", curlew.write_deck(DECK), *keys, f"output.dir={folder}/disk/out"]
    for call in itertools.count(1):
        env = fault_at(curlew, "KILL", call, folder / "disk/out")
        broken = with_mounts(curlew, DISK, THEN_POWER_FAILS, words, "kept/out", env).wait()
        if "disk fault at" not in broken.stderr:
            assert call > 20, "the preloaded library saw too few calls"
            assert results(broken.dir) == results(unbroken.dir), "a finished run was not flushed"
            print(f"{call - 1} faults survived")
            return
        assert_resumes(curlew, broken, unbroken, *keys)
        shutil.rmtree(folder / "kept")


def test_a_file_system_without_locks(curlew):
    env = fault_at(curlew, "NO_LOCKS", 1, curlew.folder)
    first = curlew.run(DECK, "time.steps=4", env=env)
    resumed = curlew.run(DECK, "--resume", out=first.dir, env=env)
    assert "from step 4" in resumed.text
    assert results(resumed.dir) == results(curlew.run(DECK).dir)
    start = f"initial.u={{file: {first.dir}/final.h5, dataset: /fields/u}}"
    curlew("diff", first.dir, curlew.run(DECK, start, env=env).snapshots[0], env=env, expect=1)


@pytest.mark.parametrize(
    ("room", "workers"), [("size=1400k", []), ("size=1400k", ["-n", "2"]), ("nr_inodes=24", [])]
)
def test_full_file_system_stops_the_run_and_keeps_the_checkpoints(curlew, room, workers):
    deck = {**DECK, "grid": {"cells": [100, 90]}, "time": {"steps": 20}}
    deck["output"] = {"every": 1, "dir": "small/out"}
    mount = f"mkdir -p small && mount -t tmpfs -o {room} tmpfs small"
    script = '"$@"; status=$?; cp -r small/out kept; exit $status'
    words = ["run", curlew.write_deck(deck), *workers]
    full = with_mounts(curlew, mount, script, words, "kept").wait(expect=1)
    assert full.stderr.count("The disk is full") == 1
    assert len(full.checkpoints) == 2
    assert not list(full.dir.rglob("*.partial"))
    assert "inodes" in room or full.summary["status"] == "failed"
    assert results(curlew.run(deck, "--resume", out="kept").dir) == results(curlew.run(deck).dir)


@pytest.mark.long
def test_a_finished_sweep_outlasts_a_power_failure(curlew):
    deck = curlew.write_deck(DECK | {"sweep": {"model.source": [1, 2]}})
    with_mounts(curlew, DISK, THEN_POWER_FAILS, ["sweep", deck, "output.dir=disk/out"]).wait()
    assert "2 complete" in curlew("sweep", deck, "output.dir=kept/out", "--dry-run").stdout
