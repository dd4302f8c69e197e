"""No command drops results unasked or unseen."""

import shutil
import signal

import h5py
import numpy as np
import pytest

from curlew import InputError, Simulation
from disk_faults import DECK, fault_at, freezes, results
from wave_reference import inputs, needs_cblas


@pytest.mark.parametrize("how", ["moved", "emptied", "cut"])
def test_a_history_that_loses_rows_in_mid_run_gives_a_warning(curlew, how):
    out = curlew.folder.resolve() / "out"
    job = curlew.start(DECK, out=out, env=fault_at(curlew, "STOP", 45, out))
    assert freezes(job)
    history, heading = out / "history.csv", job.history_text.splitlines(keepends=True)[0]
    assert len(job.history["step"]) > 0
    if how == "moved":
        history.rename(curlew.folder / "moved.csv")
    else:
        history.write_text(heading if how == "cut" else "")
    job.process.send_signal(signal.SIGCONT)
    result = job.wait()
    assert result.stderr.count(f"warning: {history}: was") == 1
    assert [event["event"] for event in result.events].count("warning") == 1
    assert result.history_text.startswith(heading)
    assert result.history["step"][-1] == 6


def without_checkpoints(curlew, *words):
    finished = curlew.run(DECK, *words)
    shutil.rmtree(finished.dir / "checkpoints")
    return finished


def assert_resume_is_refused(curlew, earlier, deck, reason):
    before = results(earlier.dir), earlier.summary
    refusal = curlew.run(deck, "--resume", out=earlier.dir, expect=2).stderr
    assert reason in refusal
    assert "--force" in refusal
    assert (results(earlier.dir), earlier.summary) == before


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"model": {"name": "gray_scott"}}, "another model"),
        ({"initial": {"u": "x"}}, "initial.u is x"),
        ({"time": {"steps": 5}}, "time.steps is 5, but the folder was written with 6"),
        ({"output": {"history_every": 2}}, "output.every"),
    ],
)
def test_a_resume_with_no_checkpoint_does_not_replace_another_run(curlew, change, reason):
    assert_resume_is_refused(curlew, without_checkpoints(curlew), DECK | change, reason)


def test_a_resume_with_no_checkpoint_does_not_replace_a_run_that_it_cannot_repeat(curlew):
    restart = curlew.run(DECK, "time.steps=2", "initial.u=y").checkpoints[-1]
    assert_resume_is_refused(
        curlew, without_checkpoints(curlew, "--restart", restart), DECK, "step 0"
    )

    unknown = without_checkpoints(curlew)
    (unknown.dir / "deck.yaml").unlink()
    assert_resume_is_refused(curlew, unknown, DECK, "no deck.yaml")

    np.save(curlew.folder / "u.npy", np.ones((5, 9)))
    from_file = without_checkpoints(curlew, "initial.u={file: u.npy}")
    np.save(curlew.folder / "u.npy", np.zeros((5, 9)))
    assert_resume_is_refused(
        curlew, from_file, DECK | {"initial": {"u": {"file": "u.npy"}}}, "u.npy"
    )


def test_a_resume_with_no_checkpoint_repeats_the_same_run_and_goes_on(curlew):
    longer = curlew.run(DECK, "--resume", "time.steps=9", out=without_checkpoints(curlew).dir)
    assert results(longer.dir) == results(curlew.run(DECK, "time.steps=9").dir)


@pytest.mark.parametrize(
    ("words", "target"),
    [
        (["filter", "log.csv"], "out/history.csv"),
        pytest.param(["attend", "qkv.h5"], "out/snapshots/snapshot_000001.h5", marks=needs_cblas),
    ],
)
def test_a_command_does_not_write_over_the_results_of_a_run(curlew, words, target):
    before = results(curlew.run(DECK, out="out").dir)
    (curlew.folder / "log.csv").write_text("u\n1\n2\n3\n")
    with h5py.File(curlew.folder / "qkv.h5", "w") as file:
        file["q"], file["k"], file["v"], _ = inputs()
    assert f"{target}: is a result of a run" in curlew(*words, "-o", target, expect=2).stderr
    assert results(curlew.folder / "out") == before
    for _ in range(2):
        curlew(*words, "-o", "out/mine")


def test_a_program_does_not_save_a_checkpoint_over_the_results_of_a_run(curlew):
    out = curlew.run(DECK).dir
    before = results(out)
    with Simulation(DECK) as simulation, pytest.raises(InputError, match="is a result of a run"):
        simulation.checkpoint(out / "final.h5")
    assert results(out) == before


def test_a_restart_notes_all_that_differs(curlew):
    checkpoint = curlew.run(DECK).checkpoints[0]
    changes = ["grid.upper=[2, 1]", "model.diffusivity=0.25", "boundary.x_low={dirichlet: 3}"]
    said = curlew.run(DECK, "--restart", checkpoint, "output.every=1", *changes).stdout
    notes = [line for line in said.splitlines() if "the checkpoint was written with" in line]
    assert [note.split()[0] for note in notes] == [
        "model.diffusivity",
        "grid.upper",
        "boundary.x_low",
    ]
    assert notes[1] == "grid.upper is [2, 1], but the checkpoint was written with [1, 1]"
    assert "was written with" not in curlew.run(DECK, "--restart", checkpoint).stdout


def test_the_deck_of_a_moved_folder_says_where_it_writes(curlew):
    deck = {"model": {"name": "diffusion"}, "grid": {"cells": [8]}, "time": {"steps": 5}}
    curlew.run(deck, out="first")
    assert curlew("check", "first/deck.yaml").stderr == ""
    (curlew.folder / "first").rename(curlew.folder / "moved")
    assert "add output.dir=moved" in curlew("run", "moved/deck.yaml", "--resume").stderr
    assert curlew("run", "moved/deck.yaml", "--resume", "output.dir=moved").stderr == ""
