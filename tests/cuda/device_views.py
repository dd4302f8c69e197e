"""Uses device views on a stand-in GPU, as CuPy would. test_cuda.py runs this as a program."""

import ctypes
import gc
from ctypes import byref, c_size_t, c_void_p

import numpy as np
import pytest

from curlew import CELL, CHANNELS, InputError, Simulation
from curlew.device import DeviceView

DECK = {
    "model": {"name": "diffusion"},
    "grid": {"cells": [37, 19]},
    "initial": {"u": "sin(5*x) + y"},
    "time": {"steps": 100},
}
SHAPE = (19, 37)
cuda = ctypes.CDLL("libcuda.so.1")


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


class Consumer:
    """Binds its context once, copies on a stream of its own, and waits only for what it reads."""

    def __init__(self, device: int) -> None:
        self.device, self.context, self.stream = device, c_void_p(), c_void_p()
        assert cuda.cuDevicePrimaryCtxRetain(byref(self.context), device) == 0
        cuda.cuCtxSetCurrent(self.context)
        cuda.cuStreamCreate(byref(self.stream), 1)

    def read(self, address: int, cell: np.dtype = CELL) -> np.ndarray:
        cells = np.empty(SHAPE, cell)
        size = c_size_t(cells.nbytes)
        cuda.cuMemcpyDtoHAsync_v2(c_void_p(cells.ctypes.data), c_void_p(address), size, self.stream)
        while cuda.cuStreamQuery(self.stream):
            pass
        return cells

    def start_write(self, view: DeviceView, index: tuple[int, int], value: float) -> None:
        about = view.__cuda_array_interface__
        address = about["data"][0] + int(np.dot(index, about["strides"]))
        self.value = np.array(value, about["typestr"])
        source, size = c_void_p(self.value.ctypes.data), c_size_t(self.value.nbytes)
        cuda.cuMemcpyHtoDAsync_v2(c_void_p(address), source, size, self.stream)

    def close(self) -> None:
        """The stand-in aborts here if anything is left on the device."""
        cuda.cuStreamDestroy_v2(self.stream)
        cuda.cuDevicePrimaryCtxRelease_v2(self.device)


def tensor_of(capsule: object, name: bytes, offset: int) -> Tensor:
    pointer = ctypes.pythonapi.PyCapsule_GetPointer
    pointer.restype, pointer.argtypes = c_void_p, (ctypes.py_object, ctypes.c_char_p)
    return Tensor.from_address(pointer(capsule, name) + offset)


def check_layout(simulation: Simulation, base: int) -> None:
    for index, name in enumerate(CHANNELS):
        view, host = simulation.on_device(name), simulation[name]
        about = host.__array_interface__
        assert view.__cuda_array_interface__ == {
            "version": 3,
            "data": (base + 4 * index, False),
            "stream": None,
            **{key: about[key] for key in ("shape", "strides", "typestr")},
        }
        for version, label, offset in ((None, b"dltensor", 0), ((1, 0), b"dltensor_versioned", 32)):
            capsule = view.__dlpack__(stream=1, max_version=version)
            tensor = tensor_of(capsule, label, offset)
            assert tensor.data + tensor.byte_offset == base + 4 * index
            assert tuple(tensor.device) == view.__dlpack_device__() == (2, 0)
            assert tuple(tensor.dtype[:2]) == (2 if host.dtype.kind == "f" else 1, 32)
            assert (tensor.shape[:2], tensor.strides[:2]) == ([19, 37], [8 * 37, 8])
    with pytest.raises(BufferError):
        view.__dlpack__(dl_device=(1, 0))


def check_double() -> None:
    """A field in double precision is found by its name, and a write to it there is taken up."""
    deck = {**DECK, "model": {"name": "gray_scott", "precision": "double"}}
    cpu, gpu = (Simulation(deck, {"parallel.device": device}) for device in ("cpu", "cuda"))
    v = gpu.on_device("v")
    consumer = Consumer(v.device)
    consumer.start_write(v, (3, 5), 0.1)
    cpu["v"][3, 5] = 0.1
    cpu.step(3)
    gpu.step(3)
    first = gpu.on_device("u").__cuda_array_interface__["data"][0]
    cells = consumer.read(first, np.dtype([("u", float), ("v", float)]))
    assert cells["v"].any()
    assert all(cells[name].tobytes() == cpu[name].tobytes() for name in "uv")
    gpu.close()
    del gpu, v
    gc.collect()
    consumer.close()


def main() -> None:
    cpu = Simulation(DECK, {"parallel.device": "cpu"})
    gpu = Simulation(DECK, {"parallel.device": "cuda"})
    with pytest.raises(InputError, match="runs on the CPU"):
        cpu.on_device("u")
    u = gpu.on_device("u")
    base = gpu.on_device("param_w").__cuda_array_interface__["data"][0]
    current = c_void_p()
    cuda.cuCtxGetCurrent(byref(current))
    assert not current, "Curlew left its context bound to the caller's thread"
    consumer = Consumer(u.device)
    check_layout(gpu, base)

    def step_both() -> None:
        cpu.step(7)
        gpu.step(7)
        assert consumer.read(base).tobytes() == gpu.cells.tobytes() == cpu.cells.tobytes()

    step_both()
    gpu.checkpoint("early.h5")
    consumer.start_write(u, (3, 5), 2)
    cpu["u"][3, 5] = 2
    step_both()
    gpu["u"][4, 4] = cpu["u"][4, 4] = -1
    step_both()

    consumer.start_write(u, (1, 1), 2)
    gpu["u"][9, 9] = cpu["u"][9, 9] = 0.5
    with pytest.raises(InputError, match="both on the host and on the GPU"):
        gpu.step()
    step_both()

    consumer.start_write(u, (1, 1), 2)
    gpu.restore("early.h5")
    cpu.restore("early.h5")
    step_both()

    capsule = u.__dlpack__()
    gpu.close()
    gpu = u = None  # type: ignore[assignment]
    gc.collect()
    assert consumer.read(base).tobytes() == cpu.cells.tobytes()
    del capsule
    gc.collect()
    consumer.close()
    check_double()
    print("views hold")


if __name__ == "__main__":
    main()
