"""{file: ..., interpolate: true}"""

import re
import sys

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from curlew import InputError
from described import (
    centres,
    read_frames,
    read_start,
    start_deck,
    table_of,
    write_matlab,
    write_netcdf,
    write_table,
)
from harness import Output

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def interpolated(source):
    return {**source, "interpolate": True}


def bare(values):
    np.save("u.npy", values)
    return interpolated({"file": "u.npy"})


def sample(function, *axes):
    return function(*np.meshgrid(*axes, indexing="ij"))


def slope(*at):
    return 1 + sum((n + 1) * x for n, x in enumerate(at))


def wave(*at):
    return np.prod([np.sin(2 * np.pi * x + n + 1) for n, x in enumerate(at)], axis=0)


@pytest.mark.parametrize("boundary", ["neumann", "periodic"])
@pytest.mark.parametrize("dims", [1, 2, 3])
def test_second_order_up_to_the_edges(dims, boundary):
    errors = []
    for points in 12, 24:
        source = bare(sample(wave, *[centres(points)] * dims))
        found = read_start(source, [3 * points] * dims, boundary=boundary)
        errors.append(abs(found - sample(wave, *[centres(3 * points)] * dims)).max())
    assert errors[0] / errors[1] > 3.5
    # The bound for a line between two points is u'' h^2 / 8, and three times that beyond them.
    assert errors[1] < dims * (2 * np.pi / 24) ** 2 * (1 if boundary == "periodic" else 3) / 8


def test_a_slope_is_exact_from_each_format_on_uneven_points():
    x, y = np.linspace(-0.1, 1.2, 7) ** 3, np.linspace(0, 1, 9) ** 2
    y = (y[1:] + y[:-1])[::-1] / 2  # the centres of stretched cells, north first
    values, expected = sample(slope, y, x), sample(slope, centres(700), centres(30))
    for source in (
        write_netcdf(values.T, {"x": x, "y": y}),
        write_matlab(u=values, x=x, y=y),
        write_table("y,x,u", table_of(values, y, x)),
    ):
        assert_allclose(read_start(interpolated(source), expected.shape), expected, rtol=2e-7)
    np.savetxt("table.csv", sample(slope, centres(2), centres(5)))
    found = read_start(interpolated({"file": "table.csv"}), expected.shape)
    assert_allclose(found, expected, rtol=2e-7)


def test_the_same_grid_gives_the_same_bits():
    values = np.random.default_rng(11).normal(size=(7, 9)).astype("f4")
    source = write_netcdf(values, {"y": centres(7).astype("f4"), "x": centres(9)})
    for boundary in "neumann", "periodic":
        found = read_start(interpolated(source), values.shape, boundary=boundary)
        assert_array_equal(found, values)


def test_no_overshoot_at_a_wall():
    step = read_start(bare([2.0, 3, 3, 3, 4]), [100])
    assert (step.min(), step.max()) == (2, 4)
    assert read_start(bare(10.0 ** np.arange(5)), [100]).min() == 0
    assert_allclose(read_start(bare(centres(5) - 0.05), [100]), centres(100) - 0.05, rtol=2e-7)


@pytest.mark.parametrize("x", [np.arange(8) / 8, np.arange(9) / 8, np.arange(8) / 8 - 2.25])
def test_a_periodic_axis_wraps_wherever_its_data_starts(x):
    source = interpolated(write_netcdf(wave(x), {"x": x}))
    expected = np.interp(centres(50), x[:8], wave(x[:8]), period=1)
    assert_allclose(read_start(source, [50], boundary="periodic"), expected, atol=1e-7)


def test_a_missing_value_spreads_only_to_the_cells_that_need_it():
    values = np.array([1, 2, 3, -99, 5, 6.0])
    source = interpolated(write_netcdf(values, {"x": centres(6)}, {"_FillValue": -99}))
    # Cell 7 of 18 lies on the point before the missing one.
    with pytest.raises(InputError, match=re.escape("NaN at cell [8]")):
        read_start(source, [18])
    assert_allclose(read_start(source, [8], upper=8 / 18), 0.5 + 6 * centres(18)[:8], rtol=2e-7)


@pytest.mark.parametrize("boundary", ["neumann", "periodic"])
def test_data_that_does_not_cover_the_grid_is_refused(boundary):
    source = interpolated(write_netcdf(np.ones((3, 4)), {"lat": [0, 0.3, 0.6], "lon": None}))
    with pytest.raises(InputError, match=r"lat runs from 0 to 0\.6, and the grid from y = 0 to 1;"):
        read_start(source, (20, 20), boundary=boundary)


def test_other_mistakes_are_refused():
    with pytest.raises(InputError, match=re.escape("expected the axes (y, x), each with two")):
        read_start(bare(np.ones(5)), (20, 20))
    with pytest.raises(InputError, match="along x that only rise or only fall"):
        read_start(interpolated(write_netcdf(np.ones(4), {"x": [0, 0.5, 0.5, 1]})), [20])
    with pytest.raises(InputError, match="no row for x = "):
        scattered = np.random.default_rng(12).uniform(size=(50, 3))
        read_start(interpolated(write_table("x,y,u", scattered)), (20, 20))
    with pytest.raises(InputError, match="interpolate is for a file"):
        read_start(interpolated({"expression": "x"}), [20])
    with pytest.raises(InputError, match="for another resolution, add interpolate: true"):
        read_start({**bare(np.ones((5, 5))), "interpolate": False}, (20, 20))


def test_frames():
    times = np.arange(3.0)
    source = write_netcdf(
        sample(slope, times, centres(3), centres(4)).T, {"x": None, "y": None, "time": times}
    )
    expected = sample(slope, times, centres(5), centres(9))
    assert_allclose(read_frames(interpolated(source), expected.shape), expected, rtol=2e-7)


def test_a_fine_run_starts_from_a_coarse_one_or_its_coarsened_snapshot(curlew):
    deck = start_deck(bare(sample(slope, centres(2), centres(2))), (13, 16))
    coarse = curlew.run(deck, "output.coarsen=4", "time.steps=1", "time.dt=1e-12")
    expected = sample(slope, centres(40), centres(50))
    for path in coarse.snapshots[0], coarse.dir / "final.h5":
        source = interpolated({"file": str(path)})
        assert_allclose(read_start(source, expected.shape), expected, rtol=1e-6)
        with pytest.raises(InputError, match="does not cover the grid"):
            read_start(source, expected.shape, upper=[1.1, 1])


@pytest.mark.parametrize("boundary", ["neumann", "periodic"])
def test_the_digest_is_the_same_on_any_worker_count(curlew, boundary):
    values = np.random.default_rng(13).uniform(1, 2, (5, 30, 4))
    source = interpolated(write_netcdf(values, {"x": centres(5)[::-1], "z": None, "y": None}))
    deck = start_deck({**source, "filter": "smooth:nu=0.1"}, (9, 13, 17), boundary)
    deck["model"]["source"] = source
    assert curlew.run(deck, workers=6).digest == curlew.run(deck).digest


def test_the_key_reaches_the_resolved_deck_resumes_and_sweeps(curlew):
    deck = start_deck(bare(sample(slope, centres(4))), [4])
    first = curlew.run(deck, out="out")
    assert curlew.run(first.dir / "deck.yaml", "grid.cells=9").fields["u"].shape == (9,)
    resume = ("--resume", "time.steps=2")
    refused = curlew.run(deck, *resume, "initial.u.interpolate=no", out="out", expect=2)
    assert "interpolate: true" in refused.stderr
    curlew.run(deck, *resume, "initial.u.interpolate=yes", out="out")

    deck |= {"sweep": {"grid.cells": [[6], [9]]}, "output": {"dir": "cases"}}
    curlew("sweep", curlew.write_deck(deck))
    cases = [Output(path.parent) for path in sorted(curlew.folder.glob("cases/*/final.h5"))]
    for case, cells in zip(cases, (6, 9), strict=True):
        with h5py.File(case.snapshots[0]) as file:
            assert_allclose(file["fields/u"], slope(centres(cells)), rtol=2e-7)


def test_memory_does_not_grow_with_the_file(curlew):
    """A child's peak starts at its parent's, so a small process is the parent."""
    peak = "import os, sys; print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0))"
    deck = curlew.write_deck(start_deck(interpolated({"file": "u.h5"}), (64, 64)))
    peaks = []
    for points in 64, 4096:
        with h5py.File("u.h5", "w") as file:
            file.create_dataset("u", (points, points), "f4", fillvalue=1)
        argv = [sys.executable, "-S", "-c", peak, curlew.build.program, "check", deck]
        printed = curlew.spawn(argv).wait().stdout
        assert "projection" in printed
        peaks.append(int(re.findall(r"ru_maxrss=(\d+)", printed)[0]))
    assert peaks[1] < peaks[0] + 16384, "the larger array takes 65536 kB"
