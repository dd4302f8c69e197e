"""xarray's engine "curlew" gives a run's values, as h5py and the csv module read them."""

import os
import pickle
import shutil
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest

from curlew import InputError
from harness import ROOT, Output, read_fields

pytestmark = pytest.mark.long

DECK = {
    "model": {"name": "diffusion"},
    "grid": {"cells": [12, 8, 6], "upper": [3, 2, 1]},
    "initial": {"u": "sin(x) + y*y + 10*z"},
    "time": {"steps": 6, "dt": 0.001},
    "output": {
        "every": 2,
        "derived": {"square": "u*u", "total": "2*u"},
        "history": {"square": "maximum(u*u)"},
        "receivers": {"line": {"from": [0.5, 1, 0.5], "to": [2.5, 1.5, 0.5], "count": 5}},
    },
}


@pytest.fixture(scope="module")
def xr():
    return pytest.importorskip("xarray")


@pytest.fixture(scope="module")
def run(module_curlew):
    """Its folder has been moved."""
    folder = module_curlew.run(DECK).dir
    return Output(folder.rename(folder.with_name("moved [1] & é")))


@pytest.fixture
def copy(run, tmp_path):
    return Output(shutil.copytree(run.dir, tmp_path / "copy"))


def frames(run, name):
    return np.stack([read_fields(path)[name] for path in run.snapshots])


def test_fields_history_and_coordinates(xr, run):
    found = xr.open_dataset(run.dir, engine="curlew")
    assert found.u.dims == ("time", "z", "y", "x")
    np.testing.assert_array_equal(found.u, frames(run, "u"), strict=True)
    np.testing.assert_allclose(found.time, [0, 0.002, 0.004, 0.006])
    np.testing.assert_array_equal(found.step, [0, 2, 4, 6])
    np.testing.assert_allclose(found.y, np.arange(8) / 4 + 1 / 8)
    assert found.attrs == {"status": "complete", "digest": run.digest}
    history = xr.open_dataset(run.dir, engine="curlew", group="history")
    for name, column in run.history.items():
        clashes = name in ("step", "time", "square", "total")
        assert found["history_" * clashes + name].dims == ("history_time",)
        np.testing.assert_array_equal(found["history_" * clashes + name], column)
        np.testing.assert_array_equal(history[name], column)
    np.testing.assert_array_equal(found.square, frames(run, "square"))


@pytest.mark.parametrize(
    "key",
    [
        {"time": -1},
        {"time": [3, 0, 0], "x": [7, 2], "y": [1, 5, 4]},
        {"time": slice(None, None, -2), "x": slice(1, None, 5), "z": 2},
        {"time": 1, "x": 1, "y": 2, "z": 3},
        {"time": slice(2, 2)},
        {"x": []},
    ],
    ids=str,
)
def test_indexing_is_numpys(xr, run, key):
    lazy = xr.open_dataset(run.dir, engine="curlew").u
    whole = xr.DataArray(frames(run, "u"), dims=lazy.dims)
    np.testing.assert_array_equal(lazy.isel(key), whole.isel(key), strict=True)


def test_only_the_slab_is_read_and_no_file_stays_open(xr, run, monkeypatch):
    reads, read = [], h5py.Dataset.__getitem__

    def logged(dataset, key):
        values = read(dataset, key)
        if dataset.ndim == 3:
            reads.append((Path(dataset.file.filename), values.size))
        return values

    monkeypatch.setattr(h5py.Dataset, "__getitem__", logged)
    monkeypatch.setattr(h5py.Dataset, "__array__", None)
    found = xr.open_datatree(run.dir, engine="curlew")["snapshots"]
    assert repr(found)
    assert reads == []
    found.u.isel(time=[0, 3], z=2, x=slice(0, None, 4)).load()
    assert reads == [(run.snapshots[0], 8 * 3), (run.snapshots[3], 8 * 3)]
    held = [os.path.realpath(entry) for entry in Path("/proc/self/fd").iterdir()]
    assert not [path for path in held if path.startswith(str(run.dir))]


def test_dask_and_pickle_from_another_working_folder(xr, run, monkeypatch):
    monkeypatch.chdir(run.dir.parent)
    found = xr.open_dataset(run.dir.name, engine="curlew", chunks={})
    monkeypatch.chdir("/")
    assert found.u.chunks == ((1, 1, 1, 1), (6,), (8,), (12,))
    again = pickle.loads(pickle.dumps(found))
    np.testing.assert_array_equal(again.u.max("time"), frames(run, "u").max(axis=0))


def test_groups_and_the_tree(xr, run):
    with xr.open_datatree(run.dir) as tree, h5py.File(run.dir / "receivers.h5") as file:
        assert {"/snapshots", "/history", "/final", "/receivers/line"} < set(tree.groups)
        np.testing.assert_array_equal(tree["final"].u, run.fields["u"], strict=True)
        assert tree["final"].step == 6
        line = xr.open_dataset(run.dir, group="/receivers/line")
        assert line.identical(tree["receivers/line"].to_dataset())
        assert line.u.dims == ("time", "receiver")
        np.testing.assert_array_equal(line.u, file["line/u"], strict=True)
        np.testing.assert_array_equal(line.time, file["line/time"])
        np.testing.assert_allclose(line.y, np.linspace(1, 1.5, 5))
    assert "u" not in xr.open_groups(run.dir, drop_variables="u")["/final"]
    assert set(xr.open_dataset(run.dir, group="final", drop_variables=["u", "total"])) == {"square"}


def test_a_file_that_another_reader_holds_open(xr, run):
    with h5py.File(run.dir / "final.h5") as file:
        found = xr.open_dataset(run.dir, engine="curlew", group="final")
        np.testing.assert_array_equal(found.u, file["fields/u"])


def test_a_run_that_is_going(xr, curlew):
    job = curlew.start(DECK, "time.steps=100000000", "output.every=20000", "output.receivers={}")
    job.wait_until(lambda: len(job.snapshots) >= 2)
    found = xr.open_dataset(job.dir, engine="curlew").load()
    job.kill()
    assert found.attrs == {}
    assert found.sizes["time"] >= 2
    np.testing.assert_array_equal(found.u, frames(job, "u")[: found.sizes["time"]])


def test_a_resume_with_other_output(xr, curlew):
    deck = {**DECK, "output": {"every": 2}}
    run = curlew.run(deck)
    words = ["time.steps=8", "output.coarsen=2", "output.derived.twice=2*u"]
    curlew.run(deck, "--resume", *words, out=run.dir)
    found = xr.open_dataset(run.dir, engine="curlew")
    last = found.isel(time=-1, x=slice(6), y=slice(4), z=slice(3))
    np.testing.assert_array_equal(last.twice, read_fields(run.snapshots[-1])["twice"])
    np.testing.assert_allclose(last.x, np.arange(6) / 2 + 1 / 8)
    assert found.u[-1].count() == last.u.size
    assert found.twice[:-1].isnull().all()


def test_a_file_that_was_replaced_is_not_read_under_the_old_labels(xr, curlew, copy):
    found = xr.open_dataset(copy.dir, engine="curlew")
    curlew.run(DECK, "--force", "time.dt=0.0005", out=copy.dir)
    with pytest.raises(InputError, match=r"snapshot_000003.h5: has changed since it was opened"):
        found.u[-1].load()


@pytest.mark.parametrize("model", ["burgers", "curl_inversion", "flow"])
def test_folders_of_the_release(xr, curlew, tmp_path, model):
    curlew.spawn(["tar", "-xzf", ROOT / f"tests/release/folders/{model}.tar.gz"]).wait()
    for run in Output(tmp_path / "stopped"), Output(tmp_path / "unbroken"):
        found = xr.open_dataset(run.dir)
        np.testing.assert_array_equal(found.history_time, run.history["time"])
        for name in read_fields(run.snapshots[0]):
            np.testing.assert_array_equal(found[name], frames(run, name), strict=True)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("history.csv", "step,time\n1,two\n", "history.csv: expected a heading, and rows"),
        ("history.csv", "1,2\n3,4\n", "history.csv: expected a heading with the columns step"),
        ("summary.json", "{", "summary.json: is not JSON"),
        ("snapshots/snapshot_000001.h5", "text", "snapshot_000001.h5: cannot be read"),
    ],
)
def test_damaged_files_are_named(xr, copy, name, text, message):
    (copy.dir / name).write_text(text)
    with pytest.raises(InputError, match=message):
        xr.open_dataset(copy.dir, engine="curlew")


def test_a_history_that_an_editor_saved_or_emptied(xr, run, copy):
    path = copy.dir / "history.csv"
    path.write_text(run.history_text + "7,0.0", encoding="utf-8-sig", newline="\r\n")
    assert xr.open_dataset(copy.dir).identical(xr.open_dataset(run.dir))
    path.write_text("")
    assert xr.open_dataset(copy.dir).identical(xr.open_dataset(run.dir, group="snapshots"))


def test_other_folders_and_groups_are_refused(xr, run):
    with pytest.raises(InputError, match="is not the output folder of a run or a sweep"):
        xr.open_dataset(run.dir / "snapshots", engine="curlew")
    with pytest.raises(InputError, match="has no group 'spectra'; it has snapshots, history, fin"):
        xr.open_dataset(run.dir, engine="curlew", group="spectra")
    guess = xr.backends.list_engines()["curlew"].guess_can_open
    assert not any(map(guess, [run.dir / "snapshots", run.dir / "final.h5", b"bytes", 3]))


def test_pythonpath_alone_gives_the_engine_and_the_library_is_not_needed(xr, curlew, run):
    script = f"""
import sys, xarray
assert "curlew" in xarray.backends.list_engines() and "curlew" not in sys.modules
print(xarray.open_dataset({str(run.dir)!r}, engine="curlew").u[-1].max().item())
"""
    env = {"PYTHONPATH": str(ROOT / "src/python"), "CURLEW_LIBRARY": "/nowhere"}
    done = curlew.spawn([sys.executable, "-B", "-c", script], env=env).wait()
    assert float(done.stdout) == run.fields["u"].max()
