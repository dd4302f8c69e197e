"""Views of the cells on a GPU, for CuPy, PyTorch, Numba and the like."""

import ctypes
from types import SimpleNamespace
from typing import Any

import numpy as np

DLPACK_CUDA = 2

# Where a capsule's DLTensor has its device. A versioned one starts with 32 bytes of its own.
DEVICE_OFFSET = {b"dltensor": 8, b"dltensor_versioned": 40}

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


class DeviceView:
    """A field of a shard, in a GPU's memory, which it keeps alive.

    Curlew's work is finished whenever one of its calls returns, so there is no stream to wait for.
    """

    def __init__(
        self,
        owner: object,
        device: int,
        address: int,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        dtype: np.dtype[Any],
    ) -> None:
        self._owner, self._address = owner, address
        self.device, self.shape, self.strides, self.dtype = device, shape, strides, dtype

    def __repr__(self) -> str:
        return f"<DeviceView {self.dtype}{list(self.shape)} on GPU {self.device}>"

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        return {
            "version": 3,
            "shape": self.shape,
            "strides": self.strides,
            "typestr": self.dtype.str,
            "data": (self._address, False),
            "stream": None,
        }

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA, self.device

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a device view is never copied; simulation[name] is on the host")
        # NumPy makes the capsule, whose deleter then holds this view, and never follows the
        # address. Only the device has to be put right.
        layout = SimpleNamespace(__array_interface__=self.__cuda_array_interface__, view=self)
        try:
            capsule = np.asarray(layout).__dlpack__(max_version=max_version)
        except TypeError:  # NumPy before 2.1
            capsule = np.asarray(layout).__dlpack__()
        name = _capsule_name(capsule)
        where = _capsule_pointer(capsule, name) + DEVICE_OFFSET[name]
        (ctypes.c_int32 * 2).from_address(where)[:] = [DLPACK_CUDA, self.device]
        return capsule
