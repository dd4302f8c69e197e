"""Wraps NumPy arrays and PyTorch tensors for the C attention library."""

import sys
from typing import Any

import numpy as np

from curlew._library import InputError
from curlew._wave_library import Tensor


def _is_torch(x: object) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(x, torch.Tensor)


def _numpy(x: Any, name: str) -> np.ndarray:
    if _is_torch(x):
        torch = sys.modules["torch"]
        if x.device.type != "cpu":
            raise InputError(f"{name} is on {x.device}, but the wave operators run on the CPU")
        if x.requires_grad and torch.is_grad_enabled():
            raise InputError(
                f"{name} requires a gradient, which the wave operators do not give; "
                "call them under torch.no_grad()"
            )
        x = (x.float() if x.is_floating_point() else x).detach().numpy()
    array = np.asarray(x)
    if array.dtype.kind not in "fiub":
        raise InputError(f"{name}: expected real numbers, found {array.dtype}")
    return array


def _fits(array: np.ndarray) -> bool:
    dense_rows = array.size == 0 or array.shape[-1:] in ((), (1,)) or array.strides[-1] == 4
    return array.dtype == np.float32 and array.flags.aligned and dense_rows


def floats(x: Any, name: str, axes: range = range(4, 5)) -> np.ndarray:
    """The same memory if it is f32 with a dense last axis, or else such a copy."""
    array = _numpy(x, name)
    if array.ndim not in axes:
        wanted = "[batch, head, position, dim]" if len(axes) == 1 else f"{axes[0]} to 4 axes"
        raise InputError(f"{name}: expected {wanted}, found the shape {list(array.shape)}")
    with np.errstate(over="ignore"):
        return array if _fits(array) else np.array(array, np.float32, order="C")


def vector(x: Any, name: str, length: int) -> np.ndarray:
    array = np.require(_numpy(x, name), np.float32, ["C", "A"])
    if array.shape != (length,):
        raise InputError(f"{name}: expected the shape [{length}], found {list(array.shape)}")
    return array


def flags(mask: Any, shape: tuple[int, int]) -> np.ndarray:
    array = _numpy(mask, "mask")
    if array.shape != shape:
        raise InputError(
            f"mask: expected [batch, position] to be {list(shape)}, found {list(array.shape)}"
        )
    if array.dtype != bool and (odd := array[(array != 0) & (array != 1)]).size:
        raise InputError(f"mask: expected 1 to keep a position or 0 to mask it, found {odd[0]}")
    return np.ascontiguousarray(array, bool)


def output(out: Any, shape: tuple[int, ...], *inputs: np.ndarray) -> np.ndarray:
    """Where a result goes: `out`, or a new array."""
    if out is None:
        return np.empty(shape, np.float32)
    shares = isinstance(out, np.ndarray) or (_is_torch(out) and str(out.dtype) == "torch.float32")
    array = _numpy(out, "out")
    repeats = any(s == 0 and n > 1 for s, n in zip(array.strides, array.shape, strict=True))
    if not (shares and _fits(array) and array.flags.writeable) or (repeats and array.size):
        raise InputError("out must be a writable f32 array with a dense last axis")
    if array.shape != shape:
        raise InputError(f"out: expected the shape {list(shape)}, found {list(array.shape)}")
    for other in inputs:
        if bytes(view(array)) != bytes(view(other)) and np.shares_memory(array, other):
            raise InputError("out overlaps an input without being the same view")
    return array


def view(array: np.ndarray) -> Tensor:
    """A CurlewTensor on the memory of `array`, which the caller must keep alive."""
    missing = 4 - array.ndim
    strides = (0,) * missing + tuple(stride // 4 for stride in array.strides)
    return Tensor(array.ctypes.data, (1,) * missing + array.shape, strides[:3])


def result(array: np.ndarray, out: Any, like: Any) -> Any:
    if out is not None:
        return out
    return sys.modules["torch"].from_numpy(array) if _is_torch(like) else array
