"""Averages and spectra: their files, and the same from dense snapshots by NumPy."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from harness import Output, read_fields

Fields = Mapping[str, np.ndarray]


def read_averages(out: Output) -> tuple[Fields, dict[str, Any]]:
    with h5py.File(out.dir / "averages.h5") as file:
        return read_fields(out.dir / "averages.h5"), dict(file.attrs)


def read_spectra(out: Output) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    with h5py.File(out.dir / "spectra.h5") as file:
        return file["time"][...], file["k"][...], file["energy"][...]


def time_of(snapshot: Path) -> float:
    with h5py.File(snapshot) as file:
        return float(file.attrs["time"])


def in_double(snapshot: Path) -> Fields:
    return {name: values.astype(float) for name, values in read_fields(snapshot).items()}


def trapezoid(snapshots: list[Path], of: Callable[[Fields], np.ndarray]) -> np.ndarray:
    times = np.array([time_of(path) for path in snapshots])
    values = np.array([of(in_double(path)) for path in snapshots])
    return np.tensordot(np.diff(times), values[1:] + values[:-1], 1) / (2 * np.ptp(times))


def shell_energy(
    fields: list[np.ndarray], periodic: dict[int, float], weights: np.ndarray | float = 1.0
) -> np.ndarray:
    """`periodic` has the length of each such axis of the arrays, and `weights` has the mean 1."""
    power = sum(abs(np.fft.fftn(f, axes=list(periodic), norm="forward")) ** 2 for f in fields)
    shape = fields[0].shape
    modes = [
        np.fft.fftfreq(n, periodic[axis] / n) if axis in periodic else np.zeros(n)
        for axis, n in enumerate(shape)
    ]
    k = np.sqrt(sum(one**2 for one in np.meshgrid(*modes, indexing="ij"))) * max(periodic.values())
    others = np.prod([n for axis, n in enumerate(shape) if axis not in periodic])
    return np.bincount((k + 0.5 + 1e-9).astype(int).ravel(), np.ravel(power * weights)) / 2 / others


def statistics_bytes(out: Output) -> list[bytes]:
    return [(out.dir / name).read_bytes() for name in ("averages.h5", "spectra.h5")]
