"""The folder of a run or a sweep as datasets. docs/how-to/xarray.md describes their layout."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from xarray.core import indexing

from curlew import InputError
from curlew.results import read_summary
from curlew_xarray.arrays import Place, Stacked, Stored
from curlew_xarray.runs import groups_of, read_group
from curlew_xarray.sweeps import find_axes, read_cases
from curlew_xarray.tables import Table, Variable, free_name, stack


class _LazyArray(xr.backends.BackendArray):
    def __init__(self, array: Stored | Stacked) -> None:
        self.array, self.shape, self.dtype = array, array.shape, array.dtype

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.OUTER_1VECTOR
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._read)

    def _read(self, key: tuple[Any, ...]) -> NDArray[Any]:
        single = tuple(axis for axis, chosen in enumerate(key) if isinstance(chosen, int))
        whole = (slice(at, at + 1) if axis in single else at for axis, at in enumerate(key))
        return self.array[tuple(whole)].squeeze(single)


class Folder:
    """A sweep's folder, or a run's, which is treated as a sweep with one case and no keys."""

    def __init__(self, path: str | os.PathLike[str], drop: str | Iterable[str] | None) -> None:
        self.path = Path(path).expanduser().absolute()
        self.drop = {drop} if isinstance(drop, str) else set(drop or ())
        self.swept: dict[str, int] = {}
        self.labels: dict[str, Variable] = {}
        self.attributes: dict[str, str] = {}
        self.runs: dict[Place, tuple[Path, list[str]]] = {}
        self.complete: set[Place] = set()
        if (self.path / "cases.jsonl").is_file():
            self._list_cases()
        elif (self.path / "history.csv").is_file():
            self.runs[()] = self.path, groups_of(self.path)
            summary = read_summary(self.path)
            self.attributes = {
                key: summary[key] for key in ("status", "digest") if summary.get(key)
            }
        else:
            raise InputError(f"{path}: is not the output folder of a run or a sweep")
        self.groups = list(dict.fromkeys(name for _, own in self.runs.values() for name in own))

    def _list_cases(self) -> None:
        cases = read_cases(self.path)
        for axis in find_axes(cases):
            keys = {free_name(key, "sweep", ["time"]): values for key, values in axis.items()}
            dim = next(iter(keys))
            self.swept[dim] = len(keys[dim])
            self.labels |= {key: Variable((dim,), values) for key, values in keys.items()}
        dims, shape = tuple(self.swept), tuple(self.swept.values())
        self.labels["case"] = Variable(dims, np.reshape([c.folder.name for c in cases], shape))
        self.labels["status"] = Variable(dims, np.reshape([c.status for c in cases], shape))
        for place, case in zip(np.ndindex(shape), cases, strict=True):
            if case.status in ("pending", "changed"):  # what it holds belongs to another deck
                continue
            groups = groups_of(case.folder)
            if case.status == "complete":
                self.complete.add(place)
            elif "final" in groups:  # of a run to an earlier end
                groups.remove("final")
            self.runs[place] = case.folder, groups

    def _read(self, group: str) -> Table:
        runs = self.runs.items()
        tables = {place: read_group(path, group) for place, (path, own) in runs if group in own}
        return tables.get(()) or stack(str(self.path), tables, self.swept, self.complete)

    def _convert(self, tables: dict[str, Table]) -> xr.Dataset:
        """A variable whose name is taken gets the name of its group in front."""
        coordinates, variables = dict(self.labels), dict[str, Variable]()
        for table in tables.values():
            coordinates |= table.coordinates
        for group, table in tables.items():
            taken = {*coordinates, *variables}
            for name, variable in table.variables.items():
                others = {*taken, *variables, *table.variables} if name in taken else ()
                variables[free_name(name, group.partition("/")[0], others)] = variable

        def converted(named: dict[str, Variable]) -> dict[str, xr.Variable]:
            return {name: self._variable(*named[name]) for name in named if name not in self.drop}

        return xr.Dataset(converted(variables), converted(coordinates), self.attributes)

    def _variable(self, dims: tuple[str, ...], data: Any) -> xr.Variable:
        if isinstance(data, np.ndarray):
            return xr.Variable(dims, data)
        on_grid = "receiver" not in dims
        files = [dim for dim in dims if dim in self.swept or (dim == "time" and on_grid)]
        lazy = indexing.LazilyIndexedArray(_LazyArray(data))
        return xr.Variable(dims, lazy, encoding={"preferred_chunks": dict.fromkeys(files, 1)})

    def dataset(self, group: str) -> xr.Dataset:
        if group in self.groups:
            return self._convert({group: self._read(group)})
        if group:
            known = ", ".join(self.groups) or "none yet"
            raise InputError(f"{self.path}: has no group {group!r}; it has {known}")
        snapshots, history = self._read("snapshots"), self._read("history")
        for named in history.coordinates, history.variables:
            for name, (dims, data) in named.items():
                named[name] = Variable((*dims[:-1], "history_time"), data)
        history.coordinates = {f"history_{name}": at for name, at in history.coordinates.items()}
        return self._convert({"snapshots": snapshots, "history": history})

    def tree(self) -> dict[str, xr.Dataset]:
        """The root has no times and no grid, since its children would have to share them."""
        return {"/": self._convert({}), **{f"/{name}": self.dataset(name) for name in self.groups}}
