"""The stages of `curlew filter`, on arrays."""

import ctypes
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from curlew._library import FilterReport, InputError, c_text, call


class StageCount(NamedTuple):
    name: str
    rejected: int
    changed: int
    missing: int  # not finite after this stage


class Filtered(NamedTuple):
    values: NDArray[np.float64]
    stages: list[StageCount]


def filter(
    values: ArrayLike, stages: str | Iterable[str] = "clean", axis: int | None = None
) -> Filtered:
    """Filters a series or a field of up to three axes, or else each series along `axis`.

    `stages` are written as for --stages. Masked values count as missing. A value such as
    -9999 that passes for a reading gives a CurlewWarning.
    """
    text = c_text(stages if isinstance(stages, str) else ",".join(stages))
    if np.iscomplexobj(values):
        raise InputError("expected real numbers, found complex ones")
    given = np.ma.filled(np.ma.asarray(values, dtype=np.float64), np.nan)
    source = np.ascontiguousarray(given if axis is None else np.moveaxis(given, axis, -1))
    shape = source.shape if axis is None else source.shape[-1:]
    result, report = np.empty_like(source), FilterReport()
    lengths = (ctypes.c_int64 * len(shape))(*reversed(shape))

    call("filter", text, 1, (ctypes.c_int64 * 1)(0), None, None, report)  # only names the stages
    names = [stage.name.decode() for stage in report.stage[: report.stages]]
    counts = np.zeros((len(names), 3), np.int64)
    for member in np.ndindex(source.shape[: source.ndim - len(shape)]):
        arrays = source[member].ctypes.data, result[member].ctypes.data
        call("filter", text, len(shape), lengths, *arrays, report)
        counts += [(s.rejected, s.changed, s.missing) for s in report.stage[: report.stages]]
    return Filtered(
        result.reshape(given.shape) if axis is None else np.moveaxis(result, -1, axis),
        [StageCount(name, *row) for name, row in zip(names, counts.tolist(), strict=True)],
    )
