"""A simulation in this process, with its fields as NumPy arrays."""

import ctypes
import json
import math
import operator
import os
import warnings
import weakref
from collections.abc import Mapping, Sequence
from types import MappingProxyType, SimpleNamespace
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

VALUE_TYPES = (np.dtype("f4"), np.dtype("f8"), np.dtype("u4"))  # by CurlewValueType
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

    def __init__(self, comm: Communicator | None, options: _library.Options) -> None:
        if comm is not None:
            _library.check_mpi()
            if not comm or comm.Is_inter():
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
        self.coordinates: Mapping[str, NDArray[np.float64]] = self._positions(
            [0.5] * 3, shard.count
        )
        """The centres of the shard's cells along "x", "y" and "z". See also `coordinates_of`."""
        listed = [self._call("field_info", index) for index in range(self._call("field_count"))]
        self._listed = {field.name.decode(): field for field in listed}
        self.temporaries = tuple(name for name, field in self._listed.items() if field.temporary)
        """The views of what else the model keeps between steps, such as a field's last values."""
        others = [name for name in self._listed if name not in self.temporaries]
        self.walls = tuple(name for name in others if self._listed[name].low_walls)
        """The views, such as "u.x_low", of the values that staggered fields have on low walls."""
        names = {word: self._call("field_name", index) for index, word in enumerate(WORDS)}
        words_of = {name.decode(): word for word, name in names.items() if name}
        self.fields: Mapping[str, str | None] = MappingProxyType(
            words_of or dict.fromkeys(name for name in others if name not in self.walls)
        )
        """The model's fields, each with the word of CELL that holds it, or None without CELL."""
        self._words = WORDS if words_of else ()
        wide = any(VALUE_TYPES[field.type] == np.float64 for field in listed)
        self.dtype: np.dtype[Any] = np.dtype(np.float64 if wide else np.float32)
        """The type of the model's real numbers."""

    def _call(self, name: str, *arguments: object) -> Any:
        try:
            return call(name, self._memory.handle, *arguments)
        finally:
            while self._memory.pending_warnings:
                text = self._memory.pending_warnings.pop(0).decode(errors="replace")
                warnings.warn(text, CurlewWarning, stacklevel=3)

    def _positions(
        self, offset: Sequence[float], count: Sequence[int]
    ) -> dict[str, NDArray[np.float64]]:
        shard = self._call("shard")
        positions = {}
        for a in range(shard.dims):
            places = shard.first[a] + np.arange(count[a]) + offset[a]
            if np.isnan(shard.spacing[a]):  # the axis is stretched
                positions["xyz"[a]] = np.array([self._call("coordinate", a, at) for at in places])
            else:
                positions["xyz"[a]] = shard.lower[a] + places * shard.spacing[a]
        return positions

    def _word(self, name: str) -> int:
        """The position in CELL of a name that is not a field's."""
        if name not in self._words:
            known = ", ".join(dict.fromkeys([*self._listed, *self._words]))
            raise KeyError(f"no field or channel {name!r}; there are {known}")
        return WORDS.index(name)

    def coordinates_of(self, name: str) -> dict[str, NDArray[np.float64]]:
        """Where the values of a view lie along "x", "y" and "z".

        That is at the cells' centres, except that a staggered field lies on their high faces, and
        that `flow` keeps vorticity and psi at their lower corners.
        """
        if name in self._listed:
            return self._positions(self._listed[name].offset, self._listed[name].count)
        return self._positions([self._call("field_offset", self._word(name))] * 3, self.shape[::-1])

    def _array(
        self,
        address: int,
        shape: tuple[int, ...],
        strides: tuple[int, ...] | None,
        dtype: np.dtype[Any],
    ) -> NDArray[Any]:
        interface = {
            "version": 3,
            "shape": shape,
            "strides": strides,
            "typestr": dtype.str,
            "descr": dtype.descr,
            "data": (address, False),
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface, owner=self._memory))

    def _layout(
        self, view: _library.View
    ) -> tuple[int, tuple[int, ...], tuple[int, ...], np.dtype[Any]]:
        """The address, shape, strides and type of a view."""
        axes = slice(len(self.shape) - 1, None, -1)
        shape, strides = tuple(view.field.count[axes]), tuple(view.stride[axes])
        return view.data, shape, strides, VALUE_TYPES[view.field.type]

    @property
    def cells(self) -> NDArray[np.void]:
        """The shard's live cells, as a writable array of CELL, if the model has those."""
        address = self._call("cells")
        if not address:
            raise InputError(
                "only the models of release 0.1 and of interface 1 have PinnCell32, and only in "
                f"single precision; ask for a field by name: {', '.join(self.fields)}"
            )
        return self._array(address, self.shape, None, CELL)

    def __getitem__(self, name: str) -> NDArray[Any]:
        """A writable, strided view of one of `fields`, `walls` or `temporaries`, or of a word."""
        if name not in self._listed:
            word = WORDS[self._word(name)]
            return self.cells[word]
        view = _library.View()
        self._call("field", c_text(name), view)
        return self._array(*self._layout(view))

    def on_device(self, name: str) -> DeviceView:
        """The same view in the memory of the simulation's GPU.

        Between two steps, write either there or on the host.
        """
        if name in self._listed:
            view = _library.View()
            self._call("device_field", c_text(name), view)
            return DeviceView(self._memory, view.device, *self._layout(view))
        word = self._word(name)
        cells, device = ctypes.c_void_p(), ctypes.c_int()
        self._call("device_cells", cells, device)
        address = (cells.value or 0) + 4 * word
        strides = tuple(
            CELL.itemsize * math.prod(self.shape[axis + 1 :]) for axis in range(len(self.shape))
        )
        return DeviceView(self._memory, device.value, address, self.shape, strides, CELL[word])

    def __setitem__(self, name: str, values: ArrayLike) -> None:
        self[name][...] = values

    @property
    def channels(self) -> dict[str, NDArray[Any]]:
        """A view of each of the six CHANNELS, whatever the model calls them. It needs `cells`."""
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
        frame holds until more come. They are converted to `dtype`.
        """
        values = np.ascontiguousarray(frames, dtype=self.dtype)
        if self.shape not in (values.shape, values.shape[1:]):
            raise InputError(f"expected frames of shape {self.shape}; found {values.shape}")
        count = values.size // math.prod(self.shape)
        function = "feed_double" if self.dtype == np.float64 else "feed"
        self._call(function, c_text(parameter), values.ctypes.data, count)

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
