"""Each HDF5 file of a run opens as NetCDF-4, and through the engine "curlew", as h5py reads it."""

import h5py
import numpy as np
import pytest

pytestmark = [
    pytest.mark.long,
    pytest.mark.parametrize("engine", ["netcdf4", "h5netcdf", "curlew"]),
]

# Equal lengths, so that a reader cannot tell the axes apart by length alone.
PLAIN = {"cells": [8, 8, 8], "upper": [1, 2, 3]}
WALLS = ["boundary.z_low={neumann: 0}", "boundary.z_high={neumann: 0}"]
RUNS = {  # dimensions, the axes averaged over, overrides
    "1-D": (1, "", []),
    "1-D to scalars": (1, "x", []),
    "2-D coarsened": (2, "x", ["output.coarsen=2"]),
    "2-D in double precision": (2, "", ["model.precision=double"]),
    "3-D": (3, "y", []),
    "3-D to scalars": (3, "xyz", []),
    "3-D stretched": (3, "xy", ["grid.stretch={z: exp(2*s)}", *WALLS]),
}


@pytest.fixture(scope="module")
def xr():
    return pytest.importorskip("xarray")


def deck(dims, over):
    return {
        "model": {"name": "equations", "equations": ["dt(u) = 0.1*lap(u)", "dt(v) = u"]},
        "grid": {key: values[:dims] for key, values in PLAIN.items()},
        "boundary": {"all": "periodic"},
        "initial": {"u": " + ".join(["sin(2*pi*x)", "y*y", "10*z"][:dims])},
        "time": {"steps": 4, "dt": 0.001},
        "output": {
            "every": 2,
            "averages": {"over": list(over), "of": {"U": "u", "uv": "u*v"}},
            "receivers": {"line": {"from": [0.2] * dims, "to": [0.8] * dims, "count": 5}},
        },
    }


@pytest.fixture(scope="module", params=RUNS)
def run(request, module_curlew):
    """Its axes, those that its averages keep, and its folder."""
    dims, over, words = RUNS[request.param]
    axes = tuple("zyx"[-dims:])
    kept = tuple(axis for axis in axes if axis not in over)
    return axes, kept, module_curlew.run(deck(dims, over), *words).dir


def load(xr, engine, folder, name, group=None):
    if engine == "curlew":
        return xr.load_dataset(folder, engine=engine, group="/".join(filter(None, [name, group])))
    return xr.load_dataset(folder / f"{name}.h5", engine=engine, group=group)


def check_state(found, path, axes):
    with h5py.File(path) as file:
        assert set(found.data_vars) == set(file["fields"])
        assert set(found.indexes) == set(axes)
        for name, values in file["fields"].items():
            assert found[name].dims == axes
            np.testing.assert_array_equal(found[name], values[...], strict=True)
        for axis in axes:
            np.testing.assert_array_equal(found[axis], file["grid"][axis][...], strict=True)


def test_snapshots(xr, engine, run):
    axes, _, folder = run
    if engine == "curlew":
        found = load(xr, engine, folder, "snapshots").isel(time=1)
    else:
        found = load(xr, engine, folder, "snapshots/snapshot_000001")
    check_state(found, folder / "snapshots/snapshot_000001.h5", axes)
    check_state(load(xr, engine, folder, "final"), folder / "final.h5", axes)


def test_averages(xr, engine, run):
    _, kept, folder = run
    found = load(xr, engine, folder, "averages")
    check_state(found, folder / "averages.h5", kept)
    with h5py.File(folder / "averages.h5") as file:
        for name in ("start", "end", "samples"):
            assert getattr(found, name) == file.attrs[name]


def test_receivers(xr, engine, run):
    axes, _, folder = run
    found = load(xr, engine, folder, "receivers", "line")
    with h5py.File(folder / "receivers.h5") as file:
        assert found.u.dims == found.v.dims == ("time", "receiver")
        for name in ("u", "v", "time", "receiver"):
            np.testing.assert_array_equal(found[name], file["line"][name])
        for axis, positions in zip(axes[::-1], file["line/position"][...].T, strict=True):
            np.testing.assert_array_equal(found.u.coords[axis], positions)


@pytest.mark.parametrize("dims", [1, 2, 3])
def test_spectra(xr, engine, curlew, dims):
    folder = curlew.run(deck(dims, ""), "output.spectra={of: [u, v], interval: 0.002}").dir
    found = load(xr, engine, folder, "spectra")
    assert found.energy.dims == ("time", "k")
    assert set(found.indexes) == {"time", "k"}
    with h5py.File(folder / "spectra.h5") as file:
        for name in ("time", "k", "energy"):
            np.testing.assert_array_equal(found[name], file[name][...], strict=True)
