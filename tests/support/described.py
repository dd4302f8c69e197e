"""Writes files laid out as NetCDF-4 and MATLAB lay them out, and reads fields from them."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from curlew import Simulation


def centres(cells: int) -> np.ndarray:
    return (np.arange(cells) + 0.5) / cells


def write_netcdf(
    values: np.ndarray,
    axes: Mapping[str, Any],
    attributes: Mapping[str, Any] | None = None,
    axis_attributes: Mapping[str, Mapping[str, Any]] | None = None,
    fillvalue: float | None = None,
) -> dict[str, Any]:
    """`axes` has each dimension's coordinates, or None. Returns the deck's entry for the file."""
    with h5py.File("u.nc", "w") as file:
        data = file.create_dataset("u", data=values, fillvalue=fillvalue)
        data.attrs.update(attributes or {})
        for axis, (name, at) in enumerate(axes.items()):
            file[name] = np.zeros(values.shape[axis], ">f4") if at is None else at
            unused = "This is a netCDF dimension but not a netCDF variable."
            file[name].make_scale(unused if at is None else name)
            file[name].attrs.update((axis_attributes or {}).get(name, {}))
            data.dims[axis].attach_scale(file[name])
    return {"file": "u.nc", "dataset": "/u"}


def write_matlab(**arrays: np.ndarray) -> dict[str, Any]:
    with h5py.File("u.mat", "w", userblock_size=512) as file:
        for name, values in arrays.items():
            file[name] = np.atleast_2d(values).T
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    with Path("u.mat").open("r+b") as raw:
        raw.write(b"MATLAB 7.3 MAT-file")
    return {"file": "u.mat", "dataset": "u"}


def write_table(header: str, rows: Any) -> dict[str, Any]:
    np.savetxt("u.csv", rows, fmt="%.17g", delimiter=",", header=header, comments="")
    return {"file": "u.csv", "column": "u"}


def table_of(values: np.ndarray, *axes: np.ndarray) -> np.ndarray:
    """A row for each value, with its coordinates first. `axes` are in the array's order."""
    return np.column_stack([part.ravel() for part in (*np.meshgrid(*axes, indexing="ij"), values)])


def start_deck(
    source: Mapping[str, Any], shape: Sequence[int], boundary: str = "neumann", **grid: Any
) -> dict[str, Any]:
    return {
        "model": {"name": "diffusion"},
        "grid": {"cells": list(shape[::-1]), **grid},
        "boundary": {"all": boundary},
        "initial": {"u": source},
        "time": {"steps": 1},
    }


def read_start(
    source: Mapping[str, Any], shape: Sequence[int], warning: str = "", **options: Any
) -> np.ndarray:
    """The initial field. There must be just the one `warning`, or none."""
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        with Simulation(start_deck(source, shape, **options)) as simulation:
            values = np.array(simulation["u"])
    texts = [str(entry.message) for entry in said]
    assert [warning in text for text in texts] == [True] * bool(warning), texts
    return values


def read_frames(source: Mapping[str, Any], shape: Sequence[int]) -> np.ndarray:
    """The frames of a stream, which has the shape (frames, ny, nx)."""
    deck = {
        "model": {"name": "curl_inversion", "source": "stream", "stream": source},
        "grid": {"cells": list(shape[:0:-1])},
        "boundary": {"all": "neumann"},
        "time": {"steps": shape[0]},
    }
    frames = []
    with Simulation(deck) as simulation:
        for _ in range(shape[0]):
            simulation.step(1)
            frames.append(np.array(simulation["param_w"]))
    return np.array(frames)
