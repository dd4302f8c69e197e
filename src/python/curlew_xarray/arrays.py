"""Arrays that are read when they are indexed. They keep no file open, and can be pickled."""

import itertools
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from curlew import InputError
from curlew.results import open_file

Key = tuple[slice | NDArray[np.intp], ...]
"""A rising selection along each axis. At most one of them is an array."""
Place = tuple[int, ...]


def _stamp(file: Any) -> tuple[int, int]:
    about = os.fstat(file.id.get_vfd_handle())
    return about.st_mtime_ns, about.st_size


class Stored:
    """A dataset of an HDF5 file."""

    def __init__(self, dataset: Any) -> None:
        file = dataset.file
        self.path, self.name, self.stamp = Path(file.filename), dataset.name, _stamp(file)
        self.shape, self.dtype = dataset.shape, dataset.dtype

    def __getitem__(self, key: Key) -> NDArray[Any]:
        with open_file(self.path) as file:
            # The values of a newer file do not belong to the coordinates that were read earlier.
            if _stamp(file) != self.stamp:
                raise InputError(f"{self.path}: has changed since it was opened; open it again")
            return np.asarray(file[self.name][key])


class Stacked:
    """Arrays side by side along new leading axes, with NaN wherever none of them reaches.

    `parts` gives, by place along those axes, an array and where it begins along the other axes.
    """

    def __init__(self, parts: dict[Place, tuple["Array", Place]], shape: tuple[int, ...]) -> None:
        self.parts, self.shape = parts, shape
        self.leading = len(next(iter(parts)))
        self.dtype: np.dtype[Any] = np.result_type(*{part.dtype for part, _ in parts.values()})
        filled = sum(np.prod(part.shape) for part, _ in parts.values())
        self.has_gaps = filled < np.prod(shape)
        if self.has_gaps:
            self.dtype = np.result_type(self.dtype, np.float32)

    def __getitem__(self, key: Key) -> NDArray[Any]:
        wanted = [np.arange(size)[chosen] for size, chosen in zip(self.shape, key, strict=True)]
        values = np.full([len(row) for row in wanted], np.nan if self.has_gaps else 0, self.dtype)
        for entries in itertools.product(*map(enumerate, wanted[: self.leading])):
            target, place = zip(*entries, strict=True)
            if place not in self.parts:
                continue
            part, starts = self.parts[place]
            source = []
            for axis, start, size in zip(itertools.count(self.leading), starts, part.shape):
                low, high = np.searchsorted(wanted[axis], [start, start + size])
                if low == high:
                    break
                chosen, within = key[axis], wanted[axis][low:high] - start
                source.append(
                    slice(within[0], within[-1] + 1, chosen.step)
                    if isinstance(chosen, slice)
                    else within
                )
                target += (slice(low, high),)
            else:
                values[target] = part[tuple(source)]
        return values


Array = NDArray[Any] | Stored | Stacked
