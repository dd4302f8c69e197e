"""grid.stretch with a model in C: its helpers, and all around a run that knows a coordinate."""

import csv

import h5py
import numpy as np
import pytest

import curlew as package
from harness import ROOT
from stretching import edges_of, midway, stretched
from typed import orders_between, typed_deck

CELLS, LOWER, UPPER = 20, -1, 2
EDGES = edges_of(CELLS, LOWER, UPPER)
Y = midway(EDGES)


def sound(cells=(4, CELLS), **sections):
    deck = {
        "model": {"file": str(ROOT / "tests/support/stretched.c")},
        "grid": {"cells": list(cells), "lower": [0, LOWER], "upper": [1, UPPER]},
        "time": {"steps": 0},
    }
    return stretched(deck) | sections


LINEAR = {
    "initial": {"p": "3*y + 1", "v": "2*y"},
    "boundary": {
        "y_low": {"p": {"neumann": -3}, "v": {"neumann": -2}},
        "y_high": {"p": {"robin": {"h": 3, "value": 8}}, "v": {"dirichlet": 4}},
    },
}


@pytest.fixture(scope="module")
def linear(module_curlew):
    """Straight lines, for which all that has second order is exact."""
    output = {
        "coarsen": 3,
        "derived": {"slope": "dy(p)"},
        "probes": {"mid": [0.5, 0.3], "wall": [0.5, UPPER]},
        "receivers": {"line": {"from": [0.5, LOWER], "to": [0.5, UPPER], "count": 7}},
        "history": {
            "total": "integral(p)",
            "side": "mean(p, x_low)",
            "floor": "integral(p, y_low)",
            "flux": "mean(dy(p), y_high)",
        },
    }
    return module_curlew.run(sound(output=output, **LINEAR))


def test_a_kernel_knows_its_cell_and_its_slopes(linear):
    fields = {name: values[:, 0] for name, values in linear.fields.items()}
    assert fields["centre"] == pytest.approx(Y)
    assert fields["face"] == pytest.approx(EDGES[1:])
    assert fields["width_below"] == pytest.approx(np.diff(EDGES)[[0, *range(CELLS - 1)]])
    assert fields["p"] == pytest.approx(3 * Y + 1)
    assert fields["v"] == pytest.approx(2 * Y)
    for name, slope in {"slope": 3, "slope_p": 3, "slope_v": 2}.items():
        assert fields[name] == pytest.approx(slope), name


def test_integrals_probes_and_receivers(linear):
    exact = {"mean_p": 2.5, "total": 7.5, "side": 2.5, "floor": -2, "flux": 3}
    exact |= {"mid.p": 1.9, "mid.v": 0.6, "wall.p": 7, "wall.v": 4}
    assert {name: linear.history[name][0] for name in exact} == pytest.approx(exact, rel=1e-12)
    y = np.linspace(LOWER, UPPER, 7)
    with h5py.File(linear.dir / "receivers.h5") as file:
        assert file["line/p"][0] == pytest.approx(3 * y + 1)
        assert file["line/v"][0] == pytest.approx(2 * y)


def test_files_have_the_coordinates(linear):
    with h5py.File(linear.dir / "final.h5") as file, h5py.File(linear.checkpoints[0]) as kept:
        assert file["edges/y"][...] == pytest.approx(EDGES)
        assert file["grid/y"][...] == pytest.approx(Y)
        assert kept["edges/y"][...] == pytest.approx(EDGES)
        assert "Type" not in file["VTKHDF"].attrs
    with h5py.File(linear.snapshots[0]) as file:
        assert file["grid/y"][...] == pytest.approx(Y[::3])
        assert file["edges/y"][1:-1] == pytest.approx(midway(Y[::3]))


def test_info_diff_and_python(curlew, linear, in_tmp_path):
    text = curlew("info", linear.dir).stdout
    assert "[0, 1] x [-1, 2], stretched along y" in text
    row = next(line.split() for line in text.splitlines() if line.startswith("p "))
    assert float(row[2]) == pytest.approx(2.5)
    first, other = (curlew.run(sound(), f"constants.b={b}") for b in (1, 2))
    assert "edge 1 along y" in curlew("diff", first.dir, other.dir, expect=1).stdout
    curlew("diff", first.dir, first.checkpoints[0])
    with package.Simulation(curlew.write_deck(sound())) as simulation:
        assert simulation.coordinates["y"] == pytest.approx(Y)
        assert simulation.coordinates_of("v")["y"] == pytest.approx(EDGES[1:])


def test_input_files_are_placed_by_their_coordinates(curlew, linear, tmp_path):
    def loaded(spec, cells=(4, CELLS)):
        result = curlew.run(sound(cells, initial={"p": spec}))
        return result.fields["p"][:, 0], result.stderr

    finer = midway(edges_of(33, LOWER, UPPER))
    for path, dataset in (
        (linear.dir / "final.h5", "/fields/p"),
        (linear.checkpoints[0], "/cells/p"),
    ):
        values, _ = loaded({"file": str(path), "dataset": dataset, "interpolate": True}, (4, 33))
        assert values == pytest.approx(3 * finer + 1)
    rows = [f"{(i + 0.5) / 4},{y:.6g},{y}" for i in range(4) for y in Y[::-1]]
    (tmp_path / "p.csv").write_text("\n".join(["x,y,p", *rows]))
    values, warnings = loaded({"file": "p.csv", "column": "p"})
    assert (values, warnings) == (pytest.approx(Y), "")
    even = curlew.run(sound(initial={"p": "y"}), "grid.stretch=null").dir / "final.h5"
    assert "stored order" in loaded({"file": str(even), "dataset": "/fields/p"})[1]

    np.save(tmp_path / "k.npy", np.outer(Y, np.ones(4)))
    deck = sound(initial={"p": "k", "v": "k"})
    deck["constants"]["k"] = {"file": "k.npy"}
    fields = curlew.run(deck).fields
    assert fields["p"][:, 0] == pytest.approx(Y)
    assert fields["v"][1:, 0] == pytest.approx(midway(Y))


@pytest.mark.long
def test_a_fit_samples_by_the_coordinates_and_a_sweep_varies_the_map(curlew, tmp_path):
    rows = [f"0,0.5,{y},{2 * y**3},{2 * y**4}" for y in (-1, -0.83, 0.4, 1.97)]
    (tmp_path / "seen.csv").write_text("\n".join(["t,x,y,p,v", *rows]))
    deck = sound(initial={"p": "a*y^3", "v": "a*y^4"}, time={"end": 0.01})
    deck["constants"]["a"] = 1
    fit = {"observations": "seen.csv", "parameters": {"constants.a": {}}}
    text = curlew("calibrate", curlew.write_deck(deck | {"calibrate": fit})).stdout
    assert "constants.a = 2 " in text

    deck["sweep"] = {"constants.b": [0.5, 2]}
    deck["output"] = {"dir": "swept", "history": {"top": "maximum(y)"}}
    curlew("sweep", curlew.write_deck(deck))
    table = csv.DictReader((tmp_path / "swept/sweep.csv").read_text().splitlines())
    tops = [midway(edges_of(CELLS, LOWER, UPPER, b))[-1] for b in (0.5, 2)]
    assert [float(row["top"]) for row in table] == pytest.approx(tops)


def test_a_file_without_its_edges_is_refused(curlew, linear, tmp_path):
    path = tmp_path / "edited.h5"
    path.write_bytes((linear.dir / "final.h5").read_bytes())
    with h5py.File(path, "r+") as file:
        file["edges/y"][3] = -5
    assert "/edges/y must hold 21 rising numbers" in curlew("render", path, expect=2).stderr


def test_a_staggered_wave_has_second_order(curlew):
    k, errors = np.pi / (UPPER - LOWER), []
    for cells in (20, 40):
        deck = sound((4, cells), initial={"p": f"cos({k}*(y + 1))"}, time={"end": 0.7})
        deck["boundary"] = {face: {"v": {"dirichlet": 0}} for face in ("y_low", "y_high")}
        fields = curlew.run(deck, "model.viscosity=0.1").fields
        angle, left = k * (midway(edges_of(cells, LOWER, UPPER)) + 1), np.exp(-0.07 * k**2)
        exact = {"p": np.cos(angle) * np.cos(0.7 * k), "v": np.sin(angle) * np.sin(0.7 * k)}
        errors.append({name: abs(fields[name][:, 0] - left * exact[name]).max() for name in exact})
    assert min(orders_between(*errors).values()) > 1.9


@pytest.mark.long
@pytest.mark.parametrize("precision", ["single", "double"])
def test_the_bits_are_those_of_any_kernels_and_workers(curlew, precision):
    deck = sound((37, 41), initial={"p": "noise(1)", "v": "noise(2)"}, time={"steps": 30})
    deck["model"]["precision"] = precision
    deck["sources"] = [{"field": "v", "at": [0.4, 0.6], "signal": "sin(t)"}]
    one = curlew.run(deck, "parallel.kernels=plain")
    three = curlew.run(deck, "parallel.shards=[1, 3]", workers=3)
    assert (three.digest, three.history_text) == (one.digest, one.history_text)


@pytest.mark.parametrize("change", ["constants.b=1.3", "grid.stretch=null"])
def test_a_run_cannot_go_on_with_another_stretch(curlew, linear, change):
    curlew.run(sound(), out="first")
    for out, *words in (["first", "--resume"], ["second", "--restart", linear.checkpoints[0]]):
        result = curlew.run(sound(), *words, change, out=out, expect=2)
        assert "grid.stretch gives other cells than the checkpoint has" in result.stderr


def test_a_restart_may_move_the_walls(curlew, linear):
    curlew.run(sound(), "--restart", linear.checkpoints[0], "grid.upper=[1, 5]")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("grid.stretch={x: s}", "grid.stretch.x: only the last axis can be stretched, which is y"),
        ("grid.stretch=s", "grid.stretch: expected that axis with an expression in s"),
        ("grid.stretch.y=sin(3*s)", "grid.stretch.y: the map must rise with s, but is 0.99749"),
        ("grid.stretch.y=1", "the map must rise with s"),
        ("grid.stretch.y=log(s)", "grid.stretch.y: the map is infinite at s = 0"),
        ("grid.stretch.y=s + x", "the map may use only s"),
        ("grid.stretch.y=s*q", "grid.stretch.y: the map may use only s"),
        ("grid.stretch.y=s^40", "too narrow to compute with"),
        ("constants.s=1", "rename the constant s"),
        ("grid.cells=[1, 5000000]", "a stretched axis may have 4194304 cells"),
        ("boundary.all=periodic", "grid.stretch: y is periodic"),
        ("model={name: diffusion}", "grid.stretch: diffusion needs evenly spaced cells"),
        ("initial.p={expression: y, filter: despike}", "a filter needs evenly spaced values"),
        ("parallel.device=cuda", "a grid with grid.stretch runs only on the CPU"),
    ],
)
def test_refusals(curlew, change, message):
    assert message in curlew("check", curlew.write_deck(sound()), change, expect=2).stderr


@pytest.mark.long
def test_a_kernel_may_not_read_beyond_the_table_of_widths(curlew, tmp_path):
    source = (ROOT / "tests/support/stretched.c").read_text()
    (tmp_path / "far.c").write_text(source.replace("width(p, 1, -1)", "width(p, 1, -99)"))
    result = curlew("check", curlew.write_deck(sound(model={"file": "far.c"})), expect=2)
    assert "a cell that is too far away" in result.stderr


def test_higher_orders_are_refused(curlew):
    deck = curlew.write_deck(stretched(typed_deck(["dt(u) = lap(u)"], [8], order=4)))
    assert "model.order: a grid with grid.stretch takes" in curlew("check", deck, expect=2).stderr
