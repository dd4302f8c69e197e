"""The output folder as a user meets it, and the commands info and diff."""

import contextlib
import fcntl
import os
import shutil
import signal

import h5py
import numpy as np
import pytest

from harness import ROOT

DECK = {
    "model": {"name": "gray_scott"},
    "grid": {"cells": [23, 11], "upper": [2.3, 1.1]},
    "initial": {"u": "1 - x*y/5", "v": "x*y/10"},
    "time": {"steps": 40},
    "output": {"every": 10, "history_every": 5},
    "checkpoint": {"every": 20},
}
ENDLESS = ["time.steps=1000000000", "output.every=20000", "output.history_every=20000"]
ENDLESS += ["checkpoint.every=20000"]


@pytest.fixture(scope="module")
def unbroken(module_curlew):
    return module_curlew.run(DECK)


def assert_same_results(run, other):
    assert run.digest == other.digest
    assert [file.name for file in run.snapshots] == [file.name for file in other.snapshots]
    for name in ["history.csv", "fields.xdmf", "final.h5"]:
        assert (run.dir / name).read_bytes() == (other.dir / name).read_bytes(), name
    for mine, theirs in zip(run.snapshots, other.snapshots, strict=True):
        assert mine.read_bytes() == theirs.read_bytes(), mine.name


def truncate(path):
    os.truncate(path, path.stat().st_size - 100)


def alter_cell(path):
    with h5py.File(path, "r+") as file:
        cell = file["cells"][3, 4]
        cell["spatial_v"] += 0.5
        file["cells"][3, 4] = cell


def alter_clock(path):
    with h5py.File(path, "r+") as file:
        file.attrs.modify("dt", 2 * file.attrs["dt"])


@pytest.mark.parametrize("damage", [truncate, alter_cell, alter_clock])
def test_damaged_checkpoint_is_refused_and_resume_falls_back(curlew, unbroken, damage):
    shutil.copytree(unbroken.dir, curlew.folder / "copy")
    newest = curlew.folder / "copy/checkpoints" / unbroken.checkpoints[-1].name
    damage(newest)
    assert newest.name in curlew("info", newest, expect=2).stderr
    assert newest.name in curlew.run(DECK, "--restart", newest, expect=2).stderr
    workers = 3 if damage is alter_cell else None
    resumed = curlew.run(DECK, "--resume", out="copy", workers=workers)
    assert resumed.text.count(f"{newest.name}: ") == 1
    assert [e["step"] for e in resumed.events if e["event"] == "checkpoint"] == [20, 40, 40]
    assert_same_results(resumed, unbroken)


@pytest.mark.core
@pytest.mark.parametrize(
    ("cells", "shards", "coarsen"),
    [
        ([701, 503], [2, 1], 1),  # rows are gathered in more than one round
        ([13, 7, 5], [2, 2, 1], 2),  # a slab is not one stretch of the file
        ([7, 3], [4, 1], 5),  # some shards keep no cell, and some write no row
        ([16411, 3], [2, 1], 1),  # rows are long enough to be written as they are
    ],
)
def test_files_do_not_depend_on_the_cut(curlew, cells, shards, coarsen):
    deck = {**DECK, "grid": {"cells": cells}, "time": {"steps": 2}, "output": {"coarsen": coarsen}}
    alone = curlew.run(deck)
    cut = curlew.run(deck, f"parallel.shards={shards}", workers=int(np.prod(shards)))
    assert_same_results(cut, alone)
    curlew("diff", cut.checkpoints[-1], alone.checkpoints[-1])
    assert alone.digest in curlew("info", cut.checkpoints[-1]).stdout


@pytest.mark.core
def test_version_1_checkpoint_still_loads(curlew):
    old = ROOT / "tests/data/checkpoint_v1.h5"
    deck = curlew("info", old, "--deck").stdout
    (curlew.folder / "old/checkpoints").mkdir(parents=True)
    shutil.copy(old, curlew.folder / "old/checkpoints/step_000000000010.h5")
    loaded = curlew.run(deck, "--resume", out="old")
    with h5py.File(old) as file:
        assert loaded.digest == file.attrs["digest"].decode()
        assert (loaded.summary["step"], loaded.summary["time"]) == (10, file.attrs["time"])
        np.testing.assert_array_equal(loaded.fields["u"], file["cells"]["param_w"])
    assert all(loaded.history["step"] >= 10)
    assert curlew.run(deck, "--resume", "time.steps=20", out="old").summary["step"] == 20


def test_files_may_be_held_open_and_locked(curlew, unbroken):
    first = curlew.run(DECK, "time.steps=20")
    with contextlib.ExitStack() as viewer:
        held = viewer.enter_context(h5py.File(first.dir / "final.h5", locking=False))
        before = held["fields/u"][...]
        for path in filter(os.path.isfile, first.dir.rglob("*")):
            fcntl.flock(viewer.enter_context(path.open("rb")), fcntl.LOCK_EX)
        assert_same_results(curlew.run(DECK, "--resume", out=first.dir), unbroken)
        curlew("info", first.snapshots[0])
        assert held.attrs["step"] == 20
        np.testing.assert_array_equal(held["fields/u"], before)


def test_force_and_rotation_delete_only_curlews_files(curlew):
    first = curlew.run(DECK)
    names = ["notes.txt", "snapshots/mine.h5", "checkpoints/best.h5", "checkpoints/step_1.h5"]
    for name in names:
        (first.dir / name).write_text(name)
    assert "--force" in curlew.run(DECK, out=first.dir, expect=2).stderr
    own = first.dir / "checkpoints/step_000000000040.h5"
    curlew.run(DECK, "--force", "--restart", own, out=first.dir, expect=2)
    assert own.exists() and first.summary["status"] == "complete"

    again = curlew.run(DECK, "--force", "time.steps=3", "checkpoint.every=1", out=first.dir)
    assert [(again.dir / name).read_text() for name in names] == names
    assert len(again.snapshots) == 2 + 1
    assert len(again.checkpoints) == 2 + 2


@pytest.mark.parametrize("flags", [["--force"], ["--resume"]])
def test_a_users_file_with_one_of_curlews_names_is_spared(curlew, flags):
    names = ["summary.json", "status.json", "events.jsonl", "history.csv", "fields.xdmf"]
    names += ["misfit.csv", "residuals.csv", "fitted.yaml"]
    for name in [*names, "deck.yaml", "final.h5", "snapshots/snapshot_000001.h5"]:
        mine = curlew.folder / "mine" / name
        mine.parent.mkdir(parents=True, exist_ok=True)
        mine.write_text('{"status": "a week of work"}')
        refusal = curlew.run(DECK, *flags, out="mine", expect=2).stderr
        assert f"{name}: Curlew did not write this" in refusal
        assert "a week of work" in mine.read_text()
        mine.unlink()


def test_results_without_their_deck_are_still_known(curlew, unbroken):
    for flag in ["--force", "--resume"]:
        copy = shutil.copytree(unbroken.dir, curlew.folder / flag[2:])
        (copy / "deck.yaml").unlink()
        assert_same_results(curlew.run(DECK, flag, out=copy), unbroken)


def test_a_run_does_not_delete_its_own_input(curlew, unbroken):
    copy = shutil.copytree(unbroken.dir, curlew.folder / "copy")
    shutil.rmtree(copy / "checkpoints")
    start = "initial.u={file: copy/final.h5, dataset: /fields/u}"
    for flag in ["--force", "--resume"]:
        assert "would delete it" in curlew.run(DECK, start, flag, out=copy, expect=2).stderr
        assert (copy / "final.h5").exists()


def test_a_folder_name_that_leaves_no_room_for_files_is_refused(curlew):
    assert "bytes at most" in curlew.run(DECK, out="a/" * 2044, expect=2).stderr


@pytest.mark.parametrize("flag", ["--force", "--resume"])
@pytest.mark.parametrize("rounds", [1, pytest.param(25, marks=pytest.mark.long)])
def test_jobs_that_start_together_take_turns_or_are_refused(curlew, unbroken, flag, rounds):
    for number in range(rounds):
        jobs = [curlew.start(DECK, flag, out=f"shared{number}") for _ in range(4)]
        results = [job.wait(expect=None) for job in jobs]
        assert all(run.returncode == 0 or "in use" in run.stderr for run in results), results
        assert_same_results(results[0], unbroken)


def test_a_live_job_keeps_its_folder_and_a_killed_one_does_not(curlew):
    job = curlew.start(DECK, *ENDLESS, out="shared")
    job.wait_until(lambda: job.checkpoints)
    for flags in [[], ["--force"], ["--resume"]]:
        assert "in use" in curlew.run(DECK, *flags, out="shared", expect=2).stderr
    assert job.process.poll() is None and not (job.dir / "summary.json").exists()
    job.process.send_signal(signal.SIGKILL)
    job.process.wait()
    end = [*ENDLESS, f"time.steps={int(job.checkpoints[-1].stem[5:]) + 10}"]
    assert_same_results(curlew.run(DECK, "--resume", *end, out="shared"), curlew.run(DECK, *end))


def test_resolved_deck_reproduces_the_run(curlew, unbroken):
    assert_same_results(curlew.run(unbroken.dir / "deck.yaml"), unbroken)


def test_info_describes_and_verifies(curlew, unbroken):
    text = curlew("info", unbroken.dir / "final.h5").stdout
    assert "gray_scott" in text and "23 x 11 cells on [0, 2.3] x [0, 1.1]" in text
    assert unbroken.digest in text
    low, mean, high = map(float, text.splitlines()[-1].split()[1:])
    v = unbroken.fields["v"].astype(float)
    assert (low, mean, high) == pytest.approx((v.min(), v.mean(), v.max()), rel=1e-8)

    edited = shutil.copy(unbroken.dir / "final.h5", curlew.folder)
    with h5py.File(edited, "r+") as file:
        file["fields/u"][0, :2] = file["fields/u"][0, :2][::-1]
    assert "altered" in curlew("info", edited, expect=2).stderr


def test_diff_counts_and_locates(curlew, unbroken):
    final, checkpoint = unbroken.dir / "final.h5", unbroken.checkpoints[-1]
    curlew("diff", final, unbroken.snapshots[-1])
    curlew("diff", final, checkpoint)
    assert "step: 0 and 40" in curlew("diff", unbroken.snapshots[0], final, expect=1).stdout
    other = curlew.run(DECK, "grid.cells=[11, 23]").dir / "final.h5"
    assert "grid: 23 x 11 and 11 x 23" in curlew("diff", final, other, expect=1).stdout

    edited = shutil.copy(final, curlew.folder)
    with h5py.File(edited, "r+") as file:
        file["fields/v"][2, 1] += 0.25
        file["fields/v"][7, 20] = np.nan
    lines = curlew("diff", checkpoint, edited, expect=1).stdout.splitlines()
    assert lines[0] == "u: same"
    assert lines[1].startswith(
        "v: 2 of 253 cells differ, by up to inf at cell (20, 7), x = 2.05, y = 0.75"
    )
    curlew("diff", edited, edited)


def test_info_and_diff_refuse_other_files(curlew, unbroken):
    with h5py.File(curlew.folder / "foreign.h5", "w") as file:
        file["cells"] = np.zeros(3)
    (curlew.folder / "empty.h5").touch()
    os.mkfifo(curlew.folder / "pipe.h5")
    for name in ["foreign.h5", "empty.h5", "pipe.h5", "absent.h5", str(unbroken.dir / "snapshots")]:
        for words in [["info", name], ["diff", unbroken.dir / "final.h5", name]]:
            [line] = curlew(*words, expect=2, timeout=20).stderr.splitlines()
            assert name in line


@pytest.mark.long
@pytest.mark.ulfm
def test_shard_above_2_gib_is_mirrored_and_taken_over(curlew):
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if memory < 20e9 or shutil.disk_usage(curlew.folder).free < 7e9:
        pytest.skip("needs 20 GB of memory and 7 GB of disk")
    deck = {"model": {"name": "diffusion"}, "grid": {"cells": [16418, 8191]}, "time": {"steps": 2}}
    deck |= {"initial": {"u": "x"}, "output": {"coarsen": 64}}
    words = ["parallel.standby=1", "drills=[{fault: kill, step: 1, rank: 1}]"]
    try:
        struck = curlew.run(deck, *words, workers=2, out="large", timeout=900)
        digest, summary = struck.digest, struck.summary
        assert (len(summary["recoveries"]), summary["relaunches"]) == (1, 0)
        assert "files" not in summary["recoveries"][0]["detail"]
        assert curlew.run(deck, "--force", out="large", timeout=900).digest == digest
    finally:
        shutil.rmtree(curlew.folder / "large")


@pytest.mark.long
def test_shard_above_2_gib_is_written_and_read(curlew):
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    if memory < 7e9 or shutil.disk_usage(curlew.folder).free < 7e9:
        pytest.skip("needs 7 GB of memory and of disk")
    deck = {"model": {"name": "diffusion"}, "grid": {"cells": [8209, 8191]}, "time": {"steps": 1}}
    first = curlew.run(deck, "initial.u=x", "output.coarsen=64", timeout=600)
    try:
        digest, [checkpoint] = first.digest, first.checkpoints
        assert checkpoint.stat().st_size > 2**31
        with h5py.File(checkpoint) as file:
            assert file["cells"][-1, -1]["coordinate_id"] == 8209 * 8191 - 1
        again = curlew.run(first.dir / "deck.yaml", "--resume", out=first.dir, timeout=600)
        assert "damaged" not in again.text and again.digest == digest
    finally:
        shutil.rmtree(first.dir)
