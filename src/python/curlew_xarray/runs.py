"""The files of a run as tables, one for each group."""

from pathlib import Path
from typing import Any

import numpy as np

from curlew import InputError
from curlew.results import open_file, read_history, snapshot_paths
from curlew_xarray.arrays import Place, Stored
from curlew_xarray.tables import Table, Variable, stack

FILES = ("final", "averages", "spectra")


def _state(path: Path, file: Any) -> Table:
    """A snapshot, final.h5 or averages.h5."""
    table = Table(str(path))
    for axis, centres in file.get("grid", {}).items():
        table.coordinates[axis] = Variable((axis,), centres[...])
    dims = tuple(sorted(table.coordinates, reverse=True))
    averages = path.name == "averages.h5"
    for name in ("time", "step", *(("start", "end", "samples") if averages else ())):
        table.coordinates[name] = Variable((), np.reshape(np.array(file.attrs[name]), ()))
    # A run keeps replacing its averages, so those that are small are read while they are there.
    read = np.asarray if averages and len(dims) <= 1 else Stored
    table.variables = {name: Variable(dims, read(data)) for name, data in file["fields"].items()}
    return table


def _spectra(path: Path, file: Any) -> Table:
    coordinates = {dim: Variable((dim,), file[dim][...]) for dim in ("time", "k")}
    return Table(str(path), coordinates, {"energy": Variable(("time", "k"), file["energy"][...])})


def _receivers(path: Path, members: Any) -> Table:
    position = members["position"][...]
    coordinates = {
        "time": Variable(("time",), members["time"][...]),
        "receiver": Variable(("receiver",), np.arange(len(position))),
        **{axis: Variable(("receiver",), at) for axis, at in zip("xyz", position.T, strict=False)},
    }
    traces = {
        name: Variable(("time", "receiver"), Stored(data))
        for name, data in members.items()
        if data.ndim == 2 and name != "position"
    }
    return Table(str(path), coordinates, traces)


def _read_file(path: Path, group: str) -> Table:
    with open_file(path) as file:
        try:
            if group.startswith("receivers/"):
                return _receivers(path, file[group.removeprefix("receivers/")])
            return _spectra(path, file) if group == "spectra" else _state(path, file)
        except KeyError as cause:
            raise InputError(f"{path}: is not as Curlew writes it: {cause}") from None


def _history(folder: Path) -> Table:
    path = folder / "history.csv"
    columns = read_history(folder)
    if not columns:
        return Table(str(path))
    if "step" not in columns or "time" not in columns:
        raise InputError(f"{path}: expected a heading with the columns step and time")
    clock = {"time": columns.pop("time"), "step": columns.pop("step").astype(np.int64)}
    return Table(
        str(path),
        {name: Variable(("time",), values) for name, values in clock.items()},
        {name: Variable(("time",), values) for name, values in columns.items()},
    )


def groups_of(folder: Path) -> list[str]:
    groups = ["snapshots"] if snapshot_paths(folder) else []
    groups += ["history"] if (folder / "history.csv").exists() else []
    groups += [name for name in FILES if (folder / f"{name}.h5").exists()]
    if (folder / "receivers.h5").exists():
        with open_file(folder / "receivers.h5") as file:
            groups += [f"receivers/{name}" for name in file]
    return groups


def read_group(folder: Path, group: str) -> Table:
    """`group` is one of `groups_of(folder)`."""
    if group == "history":
        return _history(folder)
    if group == "snapshots":
        paths = snapshot_paths(folder)
        tables: dict[Place, Table] = {(n,): _read_file(path, group) for n, path in enumerate(paths)}
        return stack(str(folder), tables, {"time": len(paths)}, ended=())
    return _read_file(folder / f"{group.partition('/')[0]}.h5", group)
