"""Named arrays on named dimensions, and the rule for stacking those of snapshots or of cases."""

from collections.abc import Collection, Container, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from curlew import InputError
from curlew_xarray.arrays import Place, Stacked


class Variable(NamedTuple):
    dims: tuple[str, ...]
    data: Any  # an Array; those of coordinates are always in memory


@dataclass
class Table:
    """`source` is the file or folder that it was read from."""

    source: str
    coordinates: dict[str, Variable] = field(default_factory=dict)
    variables: dict[str, Variable] = field(default_factory=dict)


def free_name(name: str, prefix: str, taken: Container[str]) -> str:
    while name in taken:
        name = f"{prefix}_{name}"
    return name


def _shared_coordinate(tables: Collection[Table], dim: str) -> Variable | None:
    """The longest coordinate of a dimension, if all others are its beginnings."""
    found = [table.coordinates[dim] for table in tables if dim in table.coordinates]
    longest = max(found, key=lambda coordinate: coordinate.data.shape)
    agree = all(
        dims == (dim,) and np.array_equal(data, longest.data[: len(data)]) for dims, data in found
    )
    return longest if agree else None


def stack(
    source: str, tables: Mapping[Place, Table], leading: Mapping[str, int], ended: Container[Place]
) -> Table:
    """Puts each table at its place along the `leading` dimensions, whose sizes are given.

    Where the tables agree on a dimension's coordinate they share it. Otherwise that coordinate is
    stacked like any variable, so that each value keeps its own label. If it is the time, then the
    last index is for the ends of the runs that have `ended`, and for nothing else.
    """
    lengths: dict[str, dict[Place, int]] = {}
    for place, table in tables.items():
        for dims, data in table.coordinates.values():
            for dim, length in zip(dims, data.shape, strict=True):
                lengths.setdefault(dim, {})[place] = length
    sizes = {**leading, **{dim: max(found.values()) for dim, found in lengths.items()}}
    shared = {dim: _shared_coordinate(tables.values(), dim) for dim in lengths}
    starts: dict[tuple[str, Place], int] = {}
    if "time" in lengths and not shared["time"]:
        times = lengths["time"].items()
        size = sizes["time"] = max(count + (place not in ended) for place, count in times)
        starts = {("time", place): size - count for place, count in times if place in ended}

    def stacked(name: str, found: Mapping[Place, Variable]) -> Variable:
        first, (dims, _) = next(iter(found.items()))
        parts = {}
        for place, (own_dims, data) in found.items():
            if own_dims != dims:
                raise InputError(
                    f"{tables[place].source}: has {name} on ({', '.join(own_dims)}), but "
                    f"{tables[first].source} has it on ({', '.join(dims)}); open them one by one"
                )
            parts[place] = data, tuple(starts.get((dim, place), 0) for dim in dims)
        dims = (*leading, *dims)
        array = Stacked(parts, tuple(sizes[dim] for dim in dims))
        in_memory = all(isinstance(data, np.ndarray) for _, data in found.values())
        return Variable(dims, array[(slice(None),) * len(dims)] if in_memory else array)

    coordinates: dict[str, dict[Place, Variable]] = {}
    variables: dict[str, dict[Place, Variable]] = {}
    for place, table in tables.items():
        for gathered, own in (coordinates, table.coordinates), (variables, table.variables):
            for name, variable in own.items():
                gathered.setdefault(name, {})[place] = variable
    return Table(
        source,
        {name: shared.get(name) or stacked(name, found) for name, found in coordinates.items()},
        {name: stacked(name, found) for name, found in variables.items()},
    )
