"""A simulation in this process, with its cells as NumPy arrays."""

import ctypes
import json
import math
import operator
import os
import warnings
import weakref
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, Literal, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from curlew import _library
from curlew._library import CurlewWarning, InputError, c_text, call
from curlew.device import DeviceView

CHANNELS = ("param_w", "spatial_u", "spatial_v", "adaptive_gain", "cell_status", "coordinate_id")
WORDS = (*CHANNELS, "spare_0", "spare_1")
CELL = np.dtype(list(zip(WORDS, ["f4"] * 4 + ["u4"] * 2 + ["f4"] * 2, strict=True)))
"""PinnCell32."""

OUTPUTS = (None, "new", "resume", "force")

# Python sees Ctrl-C only between calls, so a long run is taken in pieces of about a second.
UPDATES_PER_CALL, STEPS_PER_CALL = 2**31, 2**17


class Communicator(Protocol):
    """An mpi4py intracommunicator."""

    def py2f(self) -> int: ...
    def Is_inter(self) -> bool: ...


def _yaml(value: object) -> str:
    def plain(item: Any) -> object:
        if isinstance(item, os.PathLike):
            return os.fspath(item)
        if isinstance(item, np.ndarray | np.generic):
            return item.tolist()
        if isinstance(item, Mapping):
            return dict(item)
        raise InputError(f"a deck cannot hold a {type(item).__name__}")

    return json.dumps(value, default=plain, ensure_ascii=False)


class _Memory:
    """Owns a CurlewSimulation. Every view refers to this, and so keeps the cells mapped."""

    __array_interface__: dict[str, Any]

    def __init__(self, comm: Communicator | None, options: _library.Options) -> None:
        if comm is not None and (not comm or comm.Is_inter()):
            raise InputError("comm must be an intracommunicator, and not a null one")
        pending_warnings: list[bytes] = []
        self.pending_warnings = pending_warnings
        self.warn = options.warn = _library.Warn(lambda _, text: pending_warnings.append(text))
        self.handle = ctypes.c_void_p()
        fortran = None if comm is None else ctypes.c_int(comm.py2f())
        call("create_fortran", fortran, options, self.handle)
        # At exit the memory must stay, since other exit handlers may still read their views.
        finalizer = weakref.finalize(self, _destroy, self.handle, self.warn)
        finalizer.atexit = False  # type: ignore[misc]


def _destroy(handle: ctypes.c_void_p, _warn: object) -> None:
    call("destroy", handle)


class Simulation:
    """A deck's simulation. With a communicator, each rank holds one shard of it.

    Arrays are shaped [z][y][x], with as many axes as the grid has. Creating a simulation and all of
    its methods but `feed` and `on_device` are collective. It runs the code of a deck's model.file.

    deck: the path of a deck, or its keys.
    overrides: values by dotted key, as {"grid.cells": [64, 64]}.
    comm: an mpi4py communicator; by default this process runs alone, without MPI.
    output: write the deck's output folder, and refuse ("new"), go on from ("resume") or replace
        ("force") results that are there. By default nothing is written.
    """

    def __init__(
        self,
        deck: str | os.PathLike[str] | Mapping[str, Any],
        overrides: Mapping[str, Any] | None = None,
        *,
        comm: Communicator | None = None,
        output: Literal["new", "resume", "force"] | None = None,
    ) -> None:
        if output not in OUTPUTS:
            raise InputError(f"output must be one of {OUTPUTS}; found {output!r}")
        if not isinstance(overrides or {}, Mapping):
            raise InputError(
                f"overrides must be a mapping, as {{'grid.cells': [64, 64]}}; found {overrides!r}"
            )
        words = [c_text(f"{key}={_yaml(value)}") for key, value in (overrides or {}).items()]
        options = _library.Options(
            overrides=(ctypes.c_char_p * (len(words) + 1))(*words), output=OUTPUTS.index(output)
        )
        if isinstance(deck, Mapping):
            options.text = c_text(_yaml(deck))
        else:
            options.deck = c_text(deck)
        self._memory = _Memory(comm, options)

        shard = self._call("shard")
        axes = range(shard.dims - 1, -1, -1)
        self.grid_shape: tuple[int, ...] = tuple(shard.grid[axis] for axis in axes)
        """The shape of the whole grid."""
        self.shape: tuple[int, ...] = tuple(shard.count[axis] for axis in axes)
        """The shape of this rank's shard."""
        self.slices = tuple(slice(shard.first[a], shard.first[a] + shard.count[a]) for a in axes)
        """Where the shard lies in an array of the whole grid."""
        self.coordinates: Mapping[str, NDArray[np.float64]] = self._positions(0.5)
        """The centres of the shard's cells along "x", "y" and "z". See also `coordinates_of`."""
        names = {word: self._call("field_name", index) for index, word in enumerate(WORDS)}
        self.fields = MappingProxyType({n.decode(): word for word, n in names.items() if n})
        """The word of the cell that holds each of the model's fields."""

    def _call(self, name: str, *arguments: object) -> Any:
        try:
            return call(name, self._memory.handle, *arguments)
        finally:
            while self._memory.pending_warnings:
                text = self._memory.pending_warnings.pop(0).decode(errors="replace")
                warnings.warn(text, CurlewWarning, stacklevel=3)

    def _positions(self, offset: float) -> dict[str, NDArray[np.float64]]:
        shard = self._call("shard")
        return {
            "xyz"[a]: shard.lower[a] + (np.arange(at.start, at.stop) + offset) * shard.spacing[a]
            for a, at in enumerate(reversed(self.slices))
        }

    def coordinates_of(self, name: str) -> dict[str, NDArray[np.float64]]:
        """Where the values of a view lie along "x", "y" and "z".

        That is at the cells' centres, except that `flow` keeps vorticity and psi at their lower
        corners.
        """
        return self._positions(self._call("field_offset", WORDS.index(self._word(name))))

    @property
    def cells(self) -> NDArray[np.void]:
        """The shard's live cells, as a writable array of CELL."""
        self._memory.__array_interface__ = {
            "version": 3,
            "shape": self.shape,
            "typestr": CELL.str,
            "descr": CELL.descr,
            "data": (self._call("cells"), False),
        }
        return np.asarray(self._memory)

    def _word(self, name: str) -> str:
        word = self.fields.get(name, name)
        if word not in WORDS:
            known = ", ".join(dict.fromkeys([*self.fields, *WORDS]))
            raise KeyError(f"no field or channel {name!r}; there are {known}")
        return str(word)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A writable view, with a 32-byte stride, of a field of the model or a word of the cell."""
        return self.cells[self._word(name)]

    def on_device(self, name: str) -> DeviceView:
        """The same view in the memory of the simulation's GPU.

        Between two steps, write either there or on the host.
        """
        word = self._word(name)
        cells, device = ctypes.c_void_p(), ctypes.c_int()
        self._call("device_cells", cells, device)
        address = (cells.value or 0) + 4 * WORDS.index(word)
        strides = tuple(
            CELL.itemsize * math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))
        )
        return DeviceView(self._memory, device.value, address, self.shape, strides, CELL[word])

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        self[name][...] = values

    @property
    def channels(self) -> dict[str, NDArray[Any]]:
        """A view of each of the six CHANNELS, whatever the model calls them."""
        cells = self.cells
        return {name: cells[name] for name in CHANNELS}

    @property
    def steps(self) -> int:
        """The steps taken since step 0."""
        return int(self._call("clock").step)

    @property
    def time(self) -> float:
        return float(self._call("clock").time)

    @property
    def dt(self) -> float:
        return float(self._call("clock").dt)

    @property
    def done(self) -> bool:
        """Whether the deck's end, or the model's stopping test, has been reached."""
        return bool(self._call("clock").done)

    @property
    def deck(self) -> str:
        """The deck with every default filled in, as YAML."""
        return str(self._call("deck").decode())

    def step(self, steps: int = 1) -> None:
        """Takes that many steps, or as many as are left. After the end, that is an error."""
        left = max(operator.index(steps), -(2**63))
        piece = min(STEPS_PER_CALL, max(1, UPDATES_PER_CALL // math.prod(self.grid_shape)))
        self._call("step", min(left, piece))
        while (left := left - piece) > 0 and not self.done:
            self._call("step", min(left, piece))

    def run(self) -> None:
        """Steps to the deck's end."""
        if not self.done:
            self.step(2**63)

    def feed(self, parameter: str, frames: ArrayLike) -> None:
        """Gives a parameter that the deck sets to `feed` its values for the coming steps.

        `frames` has the shard's shape, or a leading axis more with a frame for each step. The last
        frame holds until more come.
        """
        values = np.ascontiguousarray(frames, dtype=np.float32)
        if self.shape not in (values.shape, values.shape[1:]):
            raise InputError(f"expected frames of shape {self.shape}; found {values.shape}")
        count = values.size // math.prod(self.shape)
        self._call("feed", c_text(parameter), values.ctypes.data, count)

    def diagnostics(self) -> dict[str, float]:
        """The present values of the columns of history.csv, over the whole grid."""
        values = (ctypes.c_double * self._call("diagnostic_count"))()
        self._call("diagnostics", values)
        return {self._call("diagnostic_name", i).decode(): value for i, value in enumerate(values)}

    def digest(self) -> str:
        """The hash of all cells, as in summary.json."""
        text = ctypes.create_string_buffer(_library.DIGEST_TEXT)
        self._call("digest", text)
        return text.value.decode()

    def checkpoint(self, path: str | os.PathLike[str]) -> None:
        self._call("checkpoint", c_text(path))

    def restore(self, path: str | os.PathLike[str]) -> None:
        """Takes the cells and the clock from a checkpoint. Views stay valid."""
        self._call("restore", c_text(path))

    def close(self) -> None:
        """Ends the simulation and its output folder. Views keep their last values."""
        self._call("finish")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
