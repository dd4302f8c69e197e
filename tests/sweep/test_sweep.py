"""curlew sweep on one machine. Job arrays are in test_slurm.py."""

import csv
import itertools
import json
import math
import os
import re
import signal
from pathlib import Path

import numpy as np
import pytest

from harness import Output
from launching import eventually, mpirun
from recovering import assert_same_results

BASE = {
    "model": {"name": "diffusion"},
    "grid": {"cells": [32]},
    "boundary": {"all": "periodic"},
    "initial": {"u": "sin(2*pi*x)"},
    "time": {"steps": 20, "dt": 1e-4},
    "output": {"dir": "out"},
}


@pytest.fixture
def sweep(curlew):
    def run(section, *words, expect=0, **keys):
        deck = curlew.write_deck({**BASE, **keys, "sweep": section})
        return curlew("sweep", deck, *words, expect=expect)

    return run


def table(folder):
    with (folder / "sweep.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def tokens(folder):
    """Each run of a case signs its summary differently."""
    summaries = {
        path.parent.name: Output(path.parent).summary for path in folder.glob("*/summary.json")
    }
    return {name: summary["token"] for name, summary in summaries.items()}


def names(result):
    return [line.split()[1] for line in result.stdout.splitlines()[:-1]]


@pytest.mark.core
def test_table_follows_the_exact_decay_and_single_runs(curlew, sweep, tmp_path):
    values = {"model.diffusivity": [0.1, "1/2"], "grid.cells": [[16], [32]]}
    sweep(values, "output.probes={p: [0.28125]}")
    rows = table(tmp_path / "out")
    assert [(row["model.diffusivity"], row["grid.cells"]) for row in rows] == list(
        itertools.product(["0.1", "0.5"], ["16", "32"])
    )
    for row in rows:
        nu, cells = float(row["model.diffusivity"]), int(row["grid.cells"])
        case = Output(tmp_path / "out" / row["case"])
        exact = np.sin(2 * np.pi * (np.arange(cells) + 0.5) / cells)
        exact *= (1 - 4e-4 * nu * (cells * math.sin(math.pi / cells)) ** 2) ** 20
        assert np.abs(case.fields["u"].ravel() - exact).max() < 1e-6
        assert (row["status"], row["step"]) == ("complete", "20")
        assert "p.u" in case.history
        assert all(float(row[name]) == column[-1] for name, column in case.history.items())
        alone = curlew.run(BASE, f"model.diffusivity={nu}", f"grid.cells=[{cells}]")
        assert row["digest"] == alone.digest


@pytest.mark.parametrize(
    ("given", "values"),
    [
        ({"from": 0.1, "to": 0.5, "count": 5}, "0.1 0.2 0.3 0.4 0.5"),
        ({"from": -0.3, "to": 0.35, "step": 0.1}, "-0.3 -0.2 -0.1 0 0.1 0.2 0.3"),
        ({"from": 0.3, "to": 0, "step": -0.1}, "0.3 0.2 0.1 0"),
        ({"FROM": "1/1000", "to": 10, "count": 5, "spacing": "Log"}, "0.001 0.01 0.1 1 10"),
        ({"from": -64, "to": -1, "count": 4, "spacing": "log"}, "-64 -16 -4 -1"),
    ],
)
def test_ranges(sweep, tmp_path, given, values):
    listed = names(sweep({"initial.u": given}, "--dry-run"))
    assert listed == [f"initial.u={value}" for value in values.split()]
    assert not (tmp_path / "out").exists()


def test_zips_products_and_overrides(sweep):
    pair = {"grid.cells": ["8x4", [16, 8]], "time": {"dt": [0.002, 0.001]}}
    listed = names(sweep({"zip": pair, "model.diffusivity": [1, 2]}, "--dry-run"))
    expected = [
        f"cells={cells},diffusivity={nu},time.dt={dt}"
        for cells, dt in [("8x4", 0.002), ("16x8", 0.001)]
        for nu in (1, 2)
    ]
    assert listed == expected
    section = {"zip": [pair, {"model.diffusivity": [7, 8, 9]}]}
    assert names(sweep(section, "sweep.model.diffusivity=[1, 2]", "--dry-run")) == expected


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ("", "has nothing to sweep"),
        ("model.diffusivity: 1", ":7: sweep.model.diffusivity: expected a list"),
        ("model.diffusivity: []", "expected a list"),
        ("model.difusivity: [1]", ":7: sweep.model.difusivity: unknown key"),
        ("model.diffusivity: [1, 2, -3]", "case 3 of 3 (diffusivity=-3): "),
        ("model.diffusivity: [0.001, 2, 1e-3]", "diffusivity=0.001 comes twice"),
        ("initial.u: [0, {file: absent.npy}]", "absent.npy"),
        ("time.dt: {from: 1, to: 2}", "either count or step"),
        ("time.dt: {from: 1, to: 2, count: 2.5}", "whole number"),
        ("time.dt: {from: 1, to: 2, step: 0}", "do not lead"),
        ("time.dt: {from: 1, to: 2, step: -1}", "do not lead"),
        ("time.dt: {from: 0, to: 2, count: 3, spacing: log}", "of one sign"),
        ("time.dt: {from: 1, to: 2, num: 3}", "sweep.time.dt.num: unknown key"),
        ("time.dt: {from: 1, to: 2, count: 1e15}", "10000 cases at most"),
        ("time: {dt: &r {from: 1, to: 101, count: 101}, steps: *r}", "makes 10201 cases"),
        ("zip: {time.dt: [1, 2], time.steps: [1]}", "is zipped with time.dt, which has 2"),
        ("{time.dt: [1], zip: {time.dt: [2]}}", "time.dt is swept already"),
        ("output.dir: [a, b]", "cannot be swept"),
    ],
)
def test_no_case_starts_if_any_is_refused(curlew, tmp_path, section, message):
    lines = [f"{key}: {json.dumps(value)}" for key, value in BASE.items() if key != "output"]
    deck = curlew.write_deck("\n".join([*lines, "sweep:", f"  {section}\n"]))
    assert message in curlew("sweep", deck, expect=2).stderr
    assert not (tmp_path / "out").exists()


def test_launch_mistakes(curlew, sweep):
    assert "'sweep.time.dt=[...]'" in sweep({"time.dt": [1]}, "time.dt=2", expect=2).stderr
    ranks = curlew.spawn([*mpirun(curlew, 2), "sweep", "deck.yaml"]).wait(None)
    assert "leave out mpirun" in ranks.stderr


def test_a_second_call_does_only_what_is_missing_or_changed(sweep, tmp_path):
    out = tmp_path / "out"
    sweep({"model.diffusivity": [0.1, 0.3]})
    first = tokens(out)
    sweep({"model.diffusivity": ["3e-1", 0.2, 0.1]}, "parallel.threads=2", "checkpoint.every=5")
    second = tokens(out)
    assert len(second) == 3 and first.items() < second.items()
    section = {"model.diffusivity": [0.1, 0.2]}
    assert sweep(section, "time.steps=10", "--dry-run").stdout.endswith("2 cases: 2 changed\n")
    sweep(section, "time.steps=10")
    assert [row["step"] for row in table(out)] == ["10", "10"]
    third = tokens(out)
    assert third.items() & second.items() == {("diffusivity=0.3", first["diffusivity=0.3"])}
    sweep(section, "time.steps=10", "--force")
    assert len(tokens(out).items() & third.items()) == 1


@pytest.mark.parametrize("ends", [("steps", 2, 20), ("end", 9.5e-4, 2e-3)])
def test_a_later_end_extends_a_case(curlew, sweep, tmp_path, ends):
    first, later = (f"time.{ends[0]}={end}" for end in ends[1:])
    section = {"model.diffusivity": [0.1]}
    sweep(section, first)
    assert sweep(section, later, "--dry-run").stdout.endswith("1 case: 1 short\n")
    sweep(section, later)
    case = Output(tmp_path / "out/diffusivity=0.1")
    assert len(re.findall("from step [1-9]", (case.dir / "run.log").read_text())) == 1
    assert_same_results(case, curlew.run(BASE, "model.diffusivity=0.1", later))


def test_a_change_keeps_the_results_and_taking_it_back_restores_them(sweep, tmp_path):
    section = {"model.diffusivity": [0.1]}
    case, shelf = tmp_path / "out/diffusivity=0.1", tmp_path / "out/earlier/diffusivity=0.1"
    sweep(section)
    (case / "notes.txt").write_text("mine")
    before = {path.relative_to(case): path.read_bytes() for path in case.rglob("*.*")}
    assert "kept in out/earlier/diffusivity=0.1/1" in sweep(section, "time.steps=2").stdout
    sweep(section, "time.steps=30", "initial.u=x")
    assert [Output(shelf / n).summary["step"] for n in "12"] == [20, 2]
    assert all((shelf / "1" / name).read_bytes() == data for name, data in before.items())
    sweep(section)
    assert "from step 20" in (case / "run.log").read_text()
    assert all(
        (case / name).read_bytes() == before[Path(name)] for name in ["final.h5", "notes.txt"]
    )
    assert sorted(Output(folder).summary["step"] for folder in shelf.iterdir()) == [2, 30]


def test_input_files_start_at_the_deck_and_count_by_content(curlew, tmp_path):
    (tmp_path / "decks").mkdir()
    deck = tmp_path / "decks/files.yaml"
    section = {"initial.u": [{"file": "a.npy"}, {"file": "b.npy"}]}
    deck.write_text(json.dumps({**BASE, "sweep": section}))
    seen = []
    for b in (2.0, 3.0):
        np.save(deck.with_name("a.npy"), np.ones(32))
        np.save(deck.with_name("b.npy"), np.full(32, b))
        curlew("sweep", "decks/files.yaml")
        cases = [Output(tmp_path / "out" / row["case"]) for row in table(tmp_path / "out")]
        assert [case.fields["u"].mean() for case in cases] == [1, b]
        seen.append(cases[0].summary["token"])
    assert seen[0] == seen[1]


def test_bad_cases_do_not_stop_the_others(curlew, sweep, tmp_path):
    out = tmp_path / "out"
    section = {"time.dt": [10, 1e-5, 2e-5, 3e-5]}
    (out / "time.dt=2e-05").mkdir(parents=True)
    (out / "time.dt=2e-05/history.csv").write_text("mine")
    sweep(section, "-j1", expect=1)
    rows = table(out)
    assert [row["status"] for row in rows] == ["unstable", "complete", "failed", "complete"]
    assert "step" in rows[0]["message"] and "Curlew did not write this" in rows[2]["message"]
    assert (out / "time.dt=2e-05/history.csv").read_text() == "mine"
    (out / "time.dt=2e-05/history.csv").unlink()
    before = tokens(out)
    sweep(section, expect=3)
    assert before.items() < tokens(out).items()
    assert "out: 4 cases: 3 complete, 1 unstable" in curlew("status", "out").stdout


def test_a_case_that_crashes_is_lost(sweep, tmp_path):
    sweep({"drills": [[{"fault": "kill", "step": 5, "rank": 0}], []]}, "-j1", expect=1)
    assert [row["status"] for row in table(tmp_path / "out")] == ["lost", "complete"]


def test_200_cases_killed_halfway(curlew, tmp_path):
    out = tmp_path / "out"
    section = {"model.diffusivity": {"from": 0.01, "to": 2, "count": 200}}
    deck = curlew.write_deck({**BASE, "sweep": section})
    job = curlew.spawn([curlew.build.program, "sweep", deck, "-j8"])
    job.wait_until(lambda: len(list(out.glob("*/summary.json"))) >= 100)
    job.process.kill()
    eventually(lambda: not job.pids())
    finished = tokens(out)
    assert 100 <= len(finished) < 200
    assert f"200 cases: {len(finished)} complete" in curlew("status", out).stdout
    assert curlew("sweep", deck, "-j8").stdout.count("] complete") == 200 - len(finished)
    assert finished.items() < tokens(out).items()
    rows = table(out)
    assert {row["status"] for row in rows} == {"complete"}
    assert len({row["digest"] for row in rows}) == 200


def test_a_signal_stops_the_cases_and_a_second_sweep_is_refused(curlew, tmp_path):
    section = {"initial.u": [1, 2, 3]}
    time = {"steps": 10**12, "dt": 1e-9}
    deck = curlew.write_deck({**BASE, "time": time, "sweep": section})
    job = curlew.spawn([curlew.build.program, "sweep", deck, "-j2"])
    job.wait_until(lambda: len(list(tmp_path.glob("out/*/status.json"))) == 2)
    assert "in use by another job" in curlew("sweep", deck, expect=2).stderr
    watcher = curlew.spawn([curlew.build.program, "status", "out", "--watch"])
    watcher.wait_until(lambda: "2 running, 1 pending" in watcher.result().stdout)
    os.kill(job.process.pid, signal.SIGINT)
    job.wait(75)
    assert "1 pending, 2 stopped" in watcher.wait().stdout
    assert [row["status"] for row in table(tmp_path / "out")] == ["stopped", "stopped", "pending"]
    assert len(list(tmp_path.glob("out/*/checkpoints/*.h5"))) == 2


def test_a_stopped_case_resumes(curlew, sweep, tmp_path):
    section = {"time.steps": [3000]}
    sweep(section, "time.wall_minutes=1e-9", expect=75)
    stopped_at = table(tmp_path / "out")[0]["step"]
    assert 0 < int(stopped_at) < 3000
    sweep(section, "-n2")
    case = Output(tmp_path / "out/time.steps=3000")
    assert f"from step {stopped_at}" in (case.dir / "run.log").read_text()
    assert case.summary["workers"] == 2
    assert case.digest == curlew.run(BASE, "time.steps=3000").digest


def test_awkward_text_stays_text(curlew, sweep, tmp_path):
    folder = "a 'b' \"c\" $(d) & é #1: f"
    values = ["x < 0.5 && x > 0.1 ? 1 : 0", "x > 0.5 && x > 0.1 ? 1 : 0", "max(x, 0.5)"]
    sweep({"initial.u": values}, output={"dir": folder})
    rows = table(tmp_path / folder)
    assert [row["initial.u"] for row in rows] == values
    assert len({row["digest"] for row in rows}) == 3
    moved = (tmp_path / folder).rename(tmp_path / "moved")
    (moved / "sweep.csv").unlink()
    curlew("sweep", "--collect", moved)
    assert table(moved) == rows


def test_text_of_several_lines_is_as_in_a_deck(curlew, tmp_path):
    lines = [f"{key}: {json.dumps(value)}" for key, value in BASE.items() if key != "output"]
    lines += ['output: {dir: "two\\nlines"}', "sweep:", "  initial.u:"]
    lines += ["    - >", "      x", "      + 1", "    - |", "      x", "      + 2", ""]
    curlew("sweep", curlew.write_deck("\n".join(lines)))
    rows = table(tmp_path / "two\nlines")
    assert [row["digest"] for row in rows] == [
        curlew.run(BASE, f"initial.u=x + {n}").digest for n in (1, 2)
    ]


def test_cases_that_end_at_different_times_get_a_warning(curlew, sweep, tmp_path):
    section = {"time.dt": [1e-4, 2e-4]}
    warning = "the cases end at different times, from t = 0.002 to 0.004"
    assert sweep(section).stderr.count(warning) == 1
    assert warning in curlew("sweep", "--collect", "out").stderr
    assert sweep(section, "time.end=0.01").stderr == ""
    assert sweep({"time.steps": [1, 2]}).stderr == ""
    assert sweep({"time.end": [0.001, 0.002]}).stderr == ""


def test_a_run_and_a_sweep_do_not_share_a_folder(curlew):
    deck = {"model": {"name": "diffusion"}, "grid": {"cells": [8]}, "time": {"steps": 1}}
    path = curlew.write_deck(deck | {"sweep": {"model.source": [1, 2]}})
    curlew.run(path, out="one")
    curlew("sweep", path, "output.dir=many")
    assert "holds a single run" in curlew("sweep", path, "output.dir=one", expect=2).stderr
    assert "holds a sweep" in curlew.run(path, "--force", out="many", expect=2).stderr


def test_a_users_table_is_spared(sweep, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/sweep.csv").write_text("mine")
    assert "Rename it" in sweep({"model.source": [1]}, "--force", expect=2).stderr
    assert (tmp_path / "out/sweep.csv").read_text() == "mine"
