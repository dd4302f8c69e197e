"""VTK's own readers, which are ParaView's, see the right grid, times and values."""

import importlib
import json
import shutil
from xml.etree import ElementTree

import h5py
import numpy as np
import pytest

from harness import read_fields

CELLS, LOWER, UPPER = [13, 7, 5], [-1.0, 2.0, 5.0], [3.0, 2.5, 8.0]
TIMES = [0, 0.002, 0.004]
READERS = {
    "xdmf": ("vtkIOXdmf2", "vtkXdmfReader"),
    "xdmf3": ("vtkIOXdmf3", "vtkXdmf3Reader"),
    "vtkhdf": ("vtkIOHDF", "vtkHDFReader"),
}


def deck(dims):
    return {
        "model": {"name": "diffusion"},
        "grid": {"cells": CELLS[:dims], "lower": LOWER[:dims], "upper": UPPER[:dims]},
        "initial": {"u": " + ".join(["x", "10*y", "100*z"][:dims])},
        "time": {"steps": 4, "dt": 0.001},
        "output": {"every": 2},
    }


def read(kind, output, number):
    """Snapshot `number` as VTK sees it: the data set, its time and its cell arrays."""
    module, name = READERS[kind]
    reader = getattr(pytest.importorskip(f"vtkmodules.{module}"), name)()
    to_numpy = importlib.import_module("vtkmodules.util.numpy_support").vtk_to_numpy
    if kind == "vtkhdf":
        version = importlib.import_module("vtkmodules.vtkCommonCore").vtkVersion
        if (version.GetVTKMajorVersion(), version.GetVTKMinorVersion()) < (9, 4):
            pytest.skip("this VTK is too old for cell data in VTKHDF")
        reader.SetFileName(str(output.snapshots[number]))
        reader.Update()
        time = reader.GetOutputDataObject(0).GetFieldData().GetArray("TimeValue").GetValue(0)
    else:
        reader.SetFileName(str(output.dir / "fields.xdmf"))
        reader.UpdateInformation()
        times = reader.GetOutputInformation(0).Get(reader.GetExecutive().TIME_STEPS())
        assert len(times) == len(output.snapshots)
        time = times[number]
        reader.UpdateTimeStep(time)
    data = reader.GetOutputDataObject(0).NewInstance()
    data.DeepCopy(reader.GetOutputDataObject(0))  # a reader may free its arrays when it goes
    cells = data.GetCellData()
    arrays = map(cells.GetArray, range(cells.GetNumberOfArrays()))
    return data, time, {array.GetName(): to_numpy(array).copy() for array in arrays}


def centres(data):
    bounds = np.zeros((data.GetNumberOfCells(), 6))
    for cell, row in enumerate(bounds):
        data.GetCellBounds(cell, row)
    return bounds.reshape(-1, 3, 2).mean(axis=2)


@pytest.fixture(scope="module", params=[(1, "single"), (2, "single"), (3, "single"), (2, "double")])
def moved_run(request, module_curlew):
    """The dimensions, and a run whose folder has since been given an awkward name."""
    dims, precision = request.param
    run = module_curlew.run(deck(dims), f"model.precision={precision}")
    folder = run.dir.rename(run.dir.with_name(f"{run.dir.name} moved & <$'é>"))
    return dims, type(run)(folder, 0, "", "")


@pytest.mark.parametrize("kind", READERS)
def test_bounds_times_and_values(moved_run, kind):
    dims, run = moved_run
    for number, expected_time in enumerate(TIMES):
        data, time, arrays = read(kind, run, number)
        assert time == pytest.approx(expected_time, abs=1e-15)
        bounds = np.reshape(data.GetBounds(), (3, 2))[:dims]
        np.testing.assert_allclose(bounds, np.transpose([LOWER, UPPER])[:dims], atol=1e-12)
        np.testing.assert_array_equal(arrays["u"], read_fields(run.snapshots[number])["u"].ravel())
        if number == 0:
            exact = centres(data)[:, :dims] @ [1, 10, 100][:dims]
            np.testing.assert_allclose(arrays["u"], exact, rtol=1e-6, atol=1e-6)


@pytest.mark.core
def test_plain_hdf5_layout(moved_run):
    dims, run = moved_run
    with h5py.File(run.dir / "final.h5") as file:
        assert file["fields/u"].shape == tuple(CELLS[:dims][::-1])
        assert (file.attrs["step"], file.attrs["time"]) == (4, pytest.approx(0.004))
        assert file.attrs["digest"].decode() == run.digest
        for name, n, low, high in zip("xyz"[:dims], CELLS, LOWER, UPPER, strict=False):
            edges = np.linspace(low, high, n + 1)
            np.testing.assert_allclose(file["grid"][name], (edges[1:] + edges[:-1]) / 2, atol=1e-14)


@pytest.mark.parametrize(("dims", "coarsen", "workers"), [(1, 6, 3), (2, 1, None), (3, 2, 2)])
def test_the_index_names_the_edges_of_each_axis(curlew, dims, coarsen, workers):
    """Unlike an origin and a spacing, VisIt reads these in the same order as ParaView."""
    run = curlew.run(deck(dims), f"output.coarsen={coarsen}", workers=workers)
    geometry = ElementTree.parse(run.dir / "fields.xdmf").find(".//Geometry")
    assert geometry.get("GeometryType") == "VXVYVZ"
    for axis, item, n, low, high in zip("xyz"[:dims], geometry, CELLS, LOWER, UPPER, strict=False):
        name, dataset = item.text.split(":")
        with h5py.File(run.dir / name) as file:
            edges, middles = file[dataset][...], file["grid"][axis][...]
        assert len(edges) == int(item.get("Dimensions"))
        np.testing.assert_allclose(np.diff(edges), coarsen * (high - low) / n)
        np.testing.assert_allclose((edges[1:] + edges[:-1]) / 2, middles, atol=1e-14)


@pytest.mark.parametrize("kind", READERS)
def test_coarse_cells_stay_in_place(curlew, kind):
    data, _, arrays = read(kind, curlew.run(deck(3), "output.coarsen=2"), 0)
    assert data.GetNumberOfCells() == 7 * 4 * 3
    np.testing.assert_allclose(arrays["u"], centres(data) @ [1, 10, 100], rtol=1e-6)


VECTOR_DECK = {
    "model": {"name": "curl_inversion", "source": "fixed"},
    "grid": {"cells": [13, 7]},
    "initial": {"spatial_u": "x", "spatial_v": "-y"},
    "time": {"steps": 2},
}


@pytest.mark.parametrize("kind", READERS)
def test_velocity_is_a_vector_and_flags_are_integers(curlew, kind):
    data, _, arrays = read(kind, curlew.run(VECTOR_DECK), 0)
    np.testing.assert_allclose(arrays["velocity"], centres(data) * [1, -1, 0], rtol=1e-6)
    assert arrays["coordinate_id"].dtype == np.uint32
    np.testing.assert_array_equal(arrays["coordinate_id"], np.arange(13 * 7))


def test_chosen_fields_apply_to_snapshots_but_not_to_final(curlew):
    run = curlew.run(VECTOR_DECK, "output.fields=[spatial_u, weight_v]", "output.coarsen=3")
    chosen = read_fields(run.snapshots[-1])
    assert set(chosen) == {"spatial_u", "weight_v"} < set(run.fields)
    np.testing.assert_array_equal(chosen["weight_v"], run.fields["weight_v"][::3, ::3])
    assert set(read("xdmf", run, 0)[2]) == set(chosen)


PARAVIEW_SCRIPT = """
import json, sys
from paraview.simple import *
reader = XDMFReader(FileNames=[sys.argv[1]])
reader.UpdatePipeline(0)
print(json.dumps([list(reader.TimestepValues), reader.GetDataInformation().GetBounds(),
                  reader.CellData["u"].GetRange()]))
"""


@pytest.mark.long
@pytest.mark.skipif(
    not (shutil.which("pvbatch") and shutil.which("xvfb-run")), reason="no ParaView"
)
def test_paraview_opens_the_series(moved_run, curlew):
    dims, run = moved_run
    (curlew.folder / "look.py").write_text(PARAVIEW_SCRIPT)
    # Without -noreset the X server restarts between ParaView's connections, and may refuse one.
    display = ["xvfb-run", "-a", "-s", "-noreset -screen 0 640x480x24"]
    seen = curlew.spawn([*display, "pvbatch", "look.py", run.dir / "fields.xdmf"]).wait()
    times, bounds, extremes = json.loads(seen.stdout.splitlines()[-1])
    first = read_fields(run.snapshots[0])["u"]
    assert times == pytest.approx(TIMES)
    assert bounds[: 2 * dims] == pytest.approx(np.transpose([LOWER, UPPER])[:dims].ravel())
    assert extremes == [first.min(), first.max()]
