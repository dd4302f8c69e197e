"""An output folder as arrays. This needs h5py, but not the library."""

import contextlib
import csv
import json
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from curlew._library import InputError

# The apostrophe that keeps a spreadsheet from taking a name for a formula.
_SPREADSHEET_GUARD = re.compile(r"^'(?=[' \t\r\n]*[-=+@])")


def open_file(path: Path) -> Any:
    import h5py  # here, so that a simulation need not wait for it to load

    with contextlib.suppress(OSError):
        return h5py.File(path, "r", locking=False)
    try:  # HDF5 insists on a lock if another reader in this process has the file open with one
        return h5py.File(path, "r")
    except OSError as cause:
        raise InputError(f"{path}: cannot be read: {cause}") from None


def snapshot_paths(folder: Path) -> list[Path]:
    """In the order of their numbers."""
    paths = folder.glob("snapshots/snapshot_*.h5")
    return sorted(paths, key=lambda path: (len(path.name), path.name))


def read_history(folder: Path) -> dict[str, NDArray[np.float64]]:
    path = folder / "history.csv"
    try:
        text = path.read_text(encoding="utf-8-sig")
        rows = list(csv.reader(text[: text.rfind("\n") + 1].splitlines(keepends=True)))
        if not rows:
            return {}
        names = [_SPREADSHEET_GUARD.sub("", name) for name in rows[0]]
        values = np.array(rows[1:], float).reshape(len(rows) - 1, len(names))
    except ValueError as cause:
        raise InputError(f"{path}: expected a heading, and rows of numbers: {cause}") from None
    return dict(zip(names, values.T, strict=True))


def read_summary(folder: Path) -> dict[str, Any]:
    path = folder / "summary.json"
    try:
        return json.loads(path.read_text(encoding="utf-8-sig"))
    except FileNotFoundError:
        return {}
    except ValueError as cause:
        raise InputError(f"{path}: is not JSON: {cause}") from None


class Snapshot(Mapping[str, NDArray[Any]]):
    """The fields at one time, shaped [z][y][x]. Each is read when it is asked for."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path)
        with open_file(self.path) as file:
            if "fields" not in file or "grid" not in file:
                raise InputError(f"{path}: is not a snapshot")
            self.step = int(file.attrs["step"])
            self.time = float(file.attrs["time"])
            self.coordinates: dict[str, NDArray[np.float64]] = {
                axis: centres[...] for axis, centres in file["grid"].items()
            }
            self._names: tuple[str, ...] = tuple(file["fields"])

    def __getitem__(self, name: str) -> NDArray[Any]:
        if name not in self._names:
            raise KeyError(f"{self.path} has no field {name!r}; it has {', '.join(self._names)}")
        with open_file(self.path) as file:
            return np.asarray(file["fields"][name])

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class Results:
    """The snapshots that a folder held when it was opened. Its run may still be going."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        if not (self.folder / "history.csv").exists():
            raise InputError(f"{folder}: is not the output folder of a run")
        self.snapshots = [Snapshot(path) for path in snapshot_paths(self.folder)]
        self.snapshots.sort(key=lambda snapshot: snapshot.time)
        self.times = np.array([snapshot.time for snapshot in self.snapshots])
        self.steps = np.array([snapshot.step for snapshot in self.snapshots], dtype=np.int64)
        self.coordinates = self.snapshots[0].coordinates if self.snapshots else {}

    def __getitem__(self, name: str) -> NDArray[Any]:
        """One field at all times, shaped [time][z][y][x]."""
        frames = [snapshot[name] for snapshot in self.snapshots]
        if len({frame.shape for frame in frames}) != 1:
            raise InputError(f"{self.folder}: expected snapshots, all with one output.coarsen")
        return np.stack(frames)

    @property
    def final(self) -> Snapshot:
        """The last state of a complete run, with every field at full resolution."""
        return Snapshot(self.folder / "final.h5")

    @property
    def history(self) -> dict[str, NDArray[np.float64]]:
        """The columns of history.csv, as far as its rows are whole."""
        return read_history(self.folder)

    @property
    def summary(self) -> dict[str, Any]:
        """summary.json, or nothing while the run is going."""
        return read_summary(self.folder)


def open_results(folder: str | os.PathLike[str]) -> Results:
    """Opens a run's output folder."""
    return Results(folder)
