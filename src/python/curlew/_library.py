"""curlew.h for ctypes, and its statuses as exceptions."""

import contextlib
import ctypes
import functools
import os
import re
import sys
import threading
import warnings
from collections.abc import Callable
from ctypes import POINTER, c_char_p, c_double, c_int, c_int64, c_void_p
from pathlib import Path
from typing import Any

ABI_VERSION = 1
DIGEST_TEXT = 33
OTHER_MPI = (
    "mpi4py has loaded another MPI than Curlew was built with; set MPI4PY_LIBMPI to the path of "
    "Curlew's libmpi.so, or build mpi4py with that MPI"
)


class CurlewError(Exception):
    """A failure of the library. Every rank of a simulation raises the same one."""


class InputError(CurlewError, ValueError):
    """A deck, a file or an argument was refused."""


class UnstableError(CurlewError, ArithmeticError):
    """The simulation blew up. Its cells hold the last good state."""


class StoppedError(CurlewError):
    """time.wall_minutes ran out, and the output folder has a checkpoint."""


class CurlewWarning(UserWarning):
    """What the program would print as a warning."""


FAILURES: dict[int, type[CurlewError]] = {2: InputError, 3: UnstableError, 75: StoppedError}

Warn = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)


class Error(ctypes.Structure):
    _fields_ = (("message", ctypes.c_char * 1024),)


class Options(ctypes.Structure):
    _fields_ = (
        ("deck", c_char_p),
        ("text", c_char_p),
        ("overrides", POINTER(c_char_p)),
        ("output", c_int),
        ("warn", Warn),
        ("context", c_void_p),
    )


class Clock(ctypes.Structure):
    _fields_ = (("step", c_int64), ("time", c_double), ("dt", c_double), ("done", c_int))


class Shard(ctypes.Structure):
    _fields_ = (
        ("dims", c_int),
        ("first", c_int64 * 3),
        ("count", c_int64 * 3),
        ("grid", c_int64 * 3),
        ("lower", c_double * 3),
        ("spacing", c_double * 3),
    )


class FieldInfo(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("type", c_int),
        ("low_walls", ctypes.c_uint),
        ("temporary", c_int),
        ("count", c_int64 * 3),
        ("offset", c_double * 3),
    )


class View(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("stride", c_int64 * 3),
        ("device", c_int),
        ("field", FieldInfo),
    )


class FilterCount(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("rejected", c_int64),
        ("changed", c_int64),
        ("missing", c_int64),
    )


class FilterReport(ctypes.Structure):
    _fields_ = (("stages", c_int), ("stage", FilterCount * 16))


# The result and the arguments of each curlew_NAME. STATUS adds the CurlewError at the end.
STATUS = object()
SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "create_fortran": (STATUS, POINTER(c_int), POINTER(Options), POINTER(c_void_p)),
    "adamw_step": (STATUS, c_void_p, c_int64, c_void_p, c_void_p, c_void_p, c_void_p),
    "finish": (STATUS, c_void_p),
    "destroy": (None, c_void_p),
    "step": (STATUS, c_void_p, c_int64),
    "feed": (STATUS, c_void_p, c_char_p, c_void_p, c_int64),
    "feed_double": (STATUS, c_void_p, c_char_p, c_void_p, c_int64),
    "clock": (Clock, c_void_p),
    "shard": (Shard, c_void_p),
    "coordinate": (c_double, c_void_p, c_int, c_double),
    "field_count": (c_int, c_void_p),
    "field_info": (FieldInfo, c_void_p, c_int),
    "field": (STATUS, c_void_p, c_char_p, POINTER(View)),
    "device_field": (STATUS, c_void_p, c_char_p, POINTER(View)),
    "cells": (c_void_p, c_void_p),
    "device_cells": (STATUS, c_void_p, POINTER(c_void_p), POINTER(c_int)),
    "field_name": (c_char_p, c_void_p, c_int),
    "field_offset": (c_double, c_void_p, c_int),
    "deck": (c_char_p, c_void_p),
    "diagnostic_count": (c_int, c_void_p),
    "diagnostic_name": (c_char_p, c_void_p, c_int),
    "diagnostics": (STATUS, c_void_p, POINTER(c_double)),
    "digest": (STATUS, c_void_p, c_char_p),
    "checkpoint": (STATUS, c_void_p, c_char_p),
    "restore": (STATUS, c_void_p, c_char_p),
    "filter": (STATUS, c_char_p, c_int, c_void_p, c_void_p, c_void_p, POINTER(FilterReport)),
}

# The library takes one caller at a time. Re-entrant, as garbage collection may call it too.
LOCK = threading.RLock()


Functions = dict[str, Callable[..., Any]]


def _raising(function: Callable[..., int]) -> Callable[..., None]:
    def checked(*arguments: object) -> None:
        error = Error()
        if status := function(*arguments, error):
            raise FAILURES.get(status, CurlewError)(error.message.decode(errors="replace"))
        if error.message:
            warnings.warn(error.message.decode(errors="replace"), CurlewWarning, stacklevel=4)

    return checked


def bind(path: str, prefix: str, abi: int, signatures: dict[str, tuple[Any, ...]]) -> Functions:
    """Each PREFIX_NAME of a library by its NAME. Those that give a status raise their failure."""
    library = ctypes.CDLL(path)
    if (found := getattr(library, f"{prefix}_abi_version")()) != abi:
        raise CurlewError(f"{path} has interface {found}, but this package needs {abi}")
    functions: Functions = {}
    for name, (result, *arguments) in signatures.items():
        function = getattr(library, f"{prefix}_{name}")
        function.restype = c_int if result is STATUS else result
        function.argtypes = [*arguments, POINTER(Error)] if result is STATUS else arguments
        functions[name] = _raising(function) if result is STATUS else function
    return functions


def _advice(cause: str) -> str:
    if "mpi4py.MPI" in sys.modules and re.search("undefined symbol: (?!curlew)|not found", cause):
        return OTHER_MPI
    if needer := re.search(r"version .* not found \(required by (.*)/", cause):
        return f"Python has an older copy, so set LD_LIBRARY_PATH={os.path.normpath(needer[1])}"
    return "set CURLEW_LIBRARY to its path"


@functools.cache
def _open() -> ctypes.CDLL:
    """The library named by CURLEW_LIBRARY, or else the wheel's, or else the system's."""
    bundled = Path(__file__).parent / "lib/libcurlew.so"
    path = os.environ.get("CURLEW_LIBRARY") or (
        str(bundled) if bundled.exists() else f"libcurlew.so.{ABI_VERSION}"
    )
    try:
        return ctypes.CDLL(path)
    except OSError:
        if not (os.sep in path and os.path.isfile(path)):
            raise
    # These get past an older libstdc++ or libcrypto that Python has; see src/package/relink.
    for dependency in sorted(Path(path).resolve().parent.glob("curlew_relinked/*")):
        ctypes.CDLL(dependency)
    return ctypes.CDLL(path)


@functools.cache
def load() -> Functions:
    try:
        return bind(_open()._name, "curlew", ABI_VERSION, SIGNATURES)
    except (OSError, AttributeError) as cause:
        raise CurlewError(f"cannot load Curlew: {cause}; {_advice(str(cause))}") from None


def check_mpi() -> None:
    """Refuses an mpi4py with another MPI, whose communicators mean nothing to Curlew's."""
    load()
    if mpi4py := sys.modules.get("mpi4py.MPI"):
        theirs, ours = (
            ctypes.cast(library.PMPI_Init, c_void_p).value
            for library in (ctypes.CDLL(mpi4py.__file__), _open())
        )
        if theirs != ours:
            raise InputError(OTHER_MPI)


def call(name: str, *arguments: object) -> Any:
    """Calls curlew_NAME, and raises its failure."""
    function = load()[name]
    with LOCK:
        return function(*arguments)


def c_text(text: str | os.PathLike[str]) -> bytes:
    """Encodes text for C, and refuses a NUL, which would cut it short."""
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise InputError(f"{text!r:.80} holds a NUL character")
    return encoded


def version() -> str:
    """The release of the library that is loaded."""
    return str(call("version").decode())


# Loaded now, so that an mpi4py that is imported later takes Curlew's MPI. A failure can wait:
# reading results needs none of this.
with contextlib.suppress(CurlewError):
    load()
