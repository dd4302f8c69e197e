"""xarray's engine "curlew" puts each case of a sweep under its own labels."""

import csv
import json
import os
import shutil

import h5py
import numpy as np
import pytest

from curlew import InputError
from harness import ROOT, Output, read_fields

pytestmark = pytest.mark.long

DECK = {
    "model": {"name": "burgers"},
    "grid": {"cells": [32], "lower": -1},
    "initial": {"u": "-sin(pi*x)"},
    "time": {"end": 0.5, "check_every": 5},
    "output": {"dir": "study", "every": 20, "history_every": 7},
    "sweep": {
        "model.viscosity": [0.1, "1/50", 0.05],
        "zip": {"grid.cells": [[32], [48]], "model.scheme": ["central", "weno5"]},
    },
}
DIMS = ("model.viscosity", "grid.cells")


@pytest.fixture(scope="module")
def xr():
    return pytest.importorskip("xarray")


def sweep(curlew, deck, *words, expect=0):
    curlew("sweep", curlew.write_deck(deck), *words, expect=expect)
    return curlew.folder / "study"


@pytest.fixture(scope="module")
def study(module_curlew):
    return sweep(module_curlew, DECK).rename(module_curlew.folder / "moved")


@pytest.fixture
def copy(study, tmp_path):
    return shutil.copytree(study, tmp_path / "study")


def table(folder):
    with (folder / "sweep.csv").open() as file:
        return list(csv.DictReader(file))


def test_each_case_has_its_own_values_times_and_grid(xr, study):
    found = xr.open_dataset(study)
    assert found.u.dims == (*DIMS, "time", "x")
    np.testing.assert_array_equal(found["model.viscosity"], [0.1, 0.02, 0.05], strict=True)
    np.testing.assert_array_equal(found["grid.cells"], [32, 48], strict=True)
    assert len(set(found.time.count("time").values.flat)) > 2
    for row in table(study):
        run, case = Output(study / row["case"]), found.sel({key: float(row[key]) for key in DIMS})
        labels = ("case", "status", "model.scheme")
        assert [case[name].item() for name in labels] == [row[name] for name in labels]
        u = case.u.dropna("time", how="all").dropna("x", how="all")
        for frame, path in zip(u, run.snapshots, strict=True):
            with h5py.File(path) as file:
                np.testing.assert_array_equal(frame, file["fields/u"], strict=True)
                np.testing.assert_array_equal(frame.x, file["grid/x"])
                assert (frame.time, frame.step) == (file.attrs["time"], file.attrs["step"])
        energy = case.energy.dropna("history_time")
        np.testing.assert_array_equal(energy, run.history["energy"])
        np.testing.assert_array_equal(energy.history_time, run.history["time"])


def test_the_last_index_is_the_end_of_every_case(xr, study):
    found = xr.open_dataset(study, engine="curlew", chunks={}).isel(time=-1, history_time=-1)
    final = xr.open_datatree(study, engine="curlew")["final"]
    np.testing.assert_array_equal(found.u, final.u)
    assert (found.time == 0.5).all()
    assert list(found.energy.values.flat) == [float(row["energy"]) for row in table(study)]


def test_indexing_across_the_gaps(xr, study):
    found = xr.open_dataset(study, engine="curlew", cache=False).u
    whole, random = found.compute(), np.random.default_rng(1)
    for _ in range(100):
        key = {}
        for dim, size in found.sizes.items():
            a, b = sorted(random.integers(size, size=2))
            choices = [a, [b, a, b], slice(a, b + 1, random.integers(1, 4)), slice(b, None, -3)]
            key[dim] = choices[random.integers(4)]
        np.testing.assert_array_equal(found.isel(key), whole.isel(key), strict=True)


def test_a_column_of_all_cases_is_plotted_against_their_own_times(xr, study):
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    energy = xr.open_dataset(study, engine="curlew").energy.sel({"grid.cells": 48})
    lines = energy.plot.line(x="history_time", ax=axes)
    for line, name in zip(lines, energy.case.values, strict=True):
        points, history = line.get_xydata(), Output(study / name).history
        drawn = points[np.isfinite(points).all(axis=1)]
        np.testing.assert_array_equal(drawn.T, [history["time"], history["energy"]])


def test_states_are_the_programs_and_only_complete_cases_reach_the_end(xr, curlew, copy):
    rows = table(copy)
    # The second case has the most snapshots, so it would reach the last index if any could.
    pending, short, changed, lost, failed, _ = (copy / row["case"] for row in rows)
    shutil.rmtree(pending)
    for folder, old, new in (changed, "fingerprint ", "fingerprint 0"), (short, "0.5", "0.25"):
        deck = folder / "case.yaml"
        deck.write_text(deck.read_text().replace(old, new, 1))
    (lost / "summary.json").unlink()
    (lost / ".claim-1").touch()
    os.utime(lost / ".claim-1", (0, 0))
    (failed / "summary.json").write_text(json.dumps({"status": "failed"}))
    curlew("sweep", copy, "--collect", expect=None)
    found = xr.open_dataset(copy, engine="curlew")
    states = ["pending", "short", "changed", "lost", "failed", "complete"]
    assert list(found.status.values.flat) == [row["status"] for row in table(copy)] == states

    def present(array):
        return list(array.notnull().values.reshape(6, -1).any(axis=1))

    assert present(found.u) == present(found.energy) == [False, True, False, True, True, True]
    final = xr.open_dataset(copy, engine="curlew", group="final")
    for end in found.u.isel(time=-1), found.energy.isel(history_time=-1), final.u:
        assert present(end) == [False] * 5 + [True]
    (lost / ".claim-1").touch()
    assert xr.open_dataset(copy).status.values.flat[3] == "running"


def test_the_releases_sweep_with_a_stopped_and_a_pending_case(xr, curlew, tmp_path):
    curlew.spawn(["tar", "-xzf", ROOT / "tests/release/folders/sweep.tar.gz"]).wait()
    found = xr.open_dataset(tmp_path / "stopped")
    assert list(found.status) == ["complete", "stopped", "pending"]
    assert set(found.indexes) == {"model.viscosity", "time", "x"}
    assert list(found.u.notnull().all("x").sum("time")) == [5, 2, 0]
    stopped = Output(tmp_path / "stopped/viscosity=0.03")
    at = {"model.viscosity": 0.03, "time": found.time[1]}
    np.testing.assert_array_equal(found.u.sel(at), read_fields(stopped.snapshots[1])["u"])


def test_several_zips_text_values_and_receivers(xr, curlew):
    zips = [
        {"model.viscosity": [0.1, 0.1, 0.2], "model.advection": [1, 0.5, 1]},
        {"initial.u": ["x", "-x*x"], "time.end": [0.02, 0.04]},
    ]
    line = 'output.receivers={"line": {"points": [[0.2], [0.6]]}}'
    folder = sweep(curlew, DECK | {"sweep": {"zip": zips}}, line)
    found = xr.open_dataset(folder, engine="curlew", group="receivers/line")
    assert found.u.dims == ("model.viscosity", "initial.u", "time", "receiver")
    for row, place in zip(table(folder), np.ndindex(3, 2), strict=True):
        case = found.u[place]
        assert case["initial.u"] == row["initial.u"].lstrip("'")
        assert all(case[key] == float(row[key]) for key in (*zips[0], "time.end"))
        with h5py.File(folder / row["case"] / "receivers.h5") as file:
            np.testing.assert_array_equal(case.dropna("time"), file["line/u"])


def test_cases_on_other_axes_are_refused_but_for_their_history(xr, curlew):
    deck = {"model": {"name": "diffusion"}, "time": {"steps": 2}, "output": {"dir": "study"}}
    folder = sweep(curlew, deck | {"sweep": {"grid.cells": [[8], [8, 8]]}})
    with pytest.raises(InputError, match=r"cells=8x8: has u on \(time, y, x\), but .* \(time, x\)"):
        xr.open_dataset(folder, engine="curlew")
    history = xr.open_dataset(folder, engine="curlew", group="history")
    assert list(history["grid.cells"]) == ["8", "[8, 8]"]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda lines: [*lines[:2], lines[2][:40]], "cases.jsonl:3: is not a case"),
        (lambda lines: [lines[0].replace('"name": "', '"name": "../')], ":1: is not a case"),
        (lambda lines: [], "cases.jsonl:1: is not a case"),
        (lambda lines: [*lines, lines[0]], "cases.jsonl: lists a case twice"),
    ],
)
def test_a_damaged_list_is_refused(xr, copy, damage, message):
    path = copy / "cases.jsonl"
    path.write_text("".join(damage(path.read_text().splitlines(keepends=True))))
    with pytest.raises(InputError, match=message):
        xr.open_dataset(copy, engine="curlew")


def test_averages_and_spectra_are_kept_when_their_files_are_replaced(xr, curlew):
    words = ["boundary.all=periodic", "output.averages={over: [x], of: {end: u*u}}"]
    words += ["output.spectra={of: [u], interval: 0.1}"]
    folder = sweep(curlew, DECK, *words)
    tree = xr.open_datatree(folder, engine="curlew")
    for row, place in zip(table(folder), np.ndindex(3, 2), strict=True):
        paths = [folder / row["case"] / name for name in ("averages.h5", "spectra.h5")]
        for path in paths:
            os.utime(path, (0, 0))
        with h5py.File(paths[0]) as averages, h5py.File(paths[1]) as spectra:
            assert tree["averages"].averages_end[place] == averages["fields/end"][()]
            assert tree["averages"].samples[place] == averages.attrs["samples"]
            energy = tree["spectra"].energy[place].dropna("k", how="all").dropna("time")
            np.testing.assert_array_equal(energy, spectra["energy"])
            np.testing.assert_array_equal(energy.k, spectra["k"])
