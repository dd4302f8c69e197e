"""A seismic shot in Devito, with its own flags, updating the older time level in place.

The layers have the damping term that is usual there, damp * dt(u). The source and the receivers
have its default, linear weights. The Laplacian and the blocking are as in peer_devito_acoustic.py.
"""

from typing import Any

import devito
import numpy as np

from equations_problems import Array, Shot
from peer import read_task, serve
from peer_devito_acoustic import fastest_blocks, folded_laplacian

RADIUS = 4
DAMPING = 20  # at the wall, in units of speed over the layer's width


def _damping(shot: Shot) -> Array:
    x = np.arange(shot.side) + 0.5
    profile = np.maximum(0, 1 - np.minimum(x, shot.side - x) / shot.LAYER) ** 2
    return np.asarray(DAMPING / shot.LAYER * shot.speed() * sum(np.ix_(profile, profile, profile)))


def _points(name: str, grid: Any, places: Any, steps: int) -> Any:
    points = devito.SparseTimeFunction(name=name, grid=grid, npoint=len(places), nt=steps + 1)
    points.coordinates.data[:] = np.flip(places, axis=1)  # Devito's last axis is Curlew's x
    return points


def _build(shot: Shot, folded: bool) -> tuple[Any, Any]:
    """The receivers and the operator."""
    grid = devito.Grid((shot.side,) * 3, extent=(shot.side - 1,) * 3, origin=(0.5,) * 3)
    u = devito.TimeFunction(
        name="u",
        grid=grid,
        space_order=(2 * RADIUS, RADIUS, RADIUS),
        time_order=2,
        save=devito.Buffer(2),
    )
    weight, damp = (devito.Function(name=n, grid=grid, space_order=0) for n in ("weight", "damp"))
    weight.data[:] = (shot.speed() * shot.DT) ** 2
    damp.data[:] = _damping(shot) * shot.DT / 2
    source = _points("source", grid, [shot.source], shot.steps)
    a = (np.pi * shot.FREQUENCY * (shot.DT * np.arange(shot.steps + 1) - shot.DELAY)) ** 2
    source.data[:, 0] = (1 - 2 * a) * np.exp(-a)
    receivers = _points("receivers", grid, np.linspace(*shot.line, shot.receivers), shot.steps)
    laplacian = folded_laplacian(u, RADIUS) if folded else u.laplace
    update = (2 * u - (1 - damp) * u.backward + weight * laplacian) / (1 + damp)
    operator = devito.Operator(
        [
            devito.Eq(u.forward, update),
            source.inject(u.forward, shot.DT**2 * source),
            receivers.interpolate(u),
        ],
        subs=grid.spacing_map,
    )
    return receivers, operator


def main() -> None:
    task = read_task()
    small, timed = Shot(**task["small"]), Shot(**task["timed"])
    receivers, operator = _build(small, task["folded"])
    operator.apply(time_m=0, time_M=small.steps)
    np.save(task["answer"], receivers.data)
    receivers, operator = _build(timed, task["folded"])
    serve(*fastest_blocks(operator, timed.side))


if __name__ == "__main__":
    devito.configuration["log-level"] = "ERROR"
    main()
