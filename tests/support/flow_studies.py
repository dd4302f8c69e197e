"""Flows with a known answer. test_flow.py asserts on them, and flow_validation.py plots them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

import flow_tables
from harness import INPUTS, Curlew, Result

PERIODIC = {"all": "periodic"}
CHANNELS = {
    "x": {"x_low": "periodic", "x_high": "periodic"},
    "y": {"y_low": "periodic", "y_high": "periodic"},
}
EDDIES = "9*sin(2*pi*x)*sin(4*pi*y) + 7*sin(6*pi*x)*sin(2*pi*y) + 5*sin(4*pi*x)*sin(6*pi*y)"
BASIN = (
    "hypot(x - 0.5, y - 0.5) > 0.44 + 0.04*sin(5*atan2(y - 0.5, x - 0.5))"
    " || hypot(x - 0.4, y - 0.6) < 0.07 || hypot(x - 0.62, y - 0.35) < 0.03"
)


def deck(
    cells: list[int],
    time: Mapping[str, float],
    boundary: Mapping[str, Any] | None = None,
    vorticity: str = "0",
    **model: object,
) -> dict[str, Any]:
    """A flow on the unit square."""
    return {
        "model": {"name": "flow", **model},
        "grid": {"cells": cells},
        "boundary": boundary or {"all": "no_slip"},
        "initial": {"vorticity": vorticity},
        "time": time,
    }


def missing_solvers(curlew: Curlew) -> list[str]:
    """Those that this build was made without."""
    flow = curlew.write_deck(deck([8, 8], {"steps": 1}))
    checks = {
        s: curlew("check", flow, f"model.solver={s}", expect=None) for s in ("direct", "petsc")
    }
    return [solver for solver, check in checks.items() if "built without" in check.stderr]


def field(result: Result, name: str) -> np.ndarray:
    """A final field as [y][x]."""
    return np.squeeze(result.fields[name]).astype(float)


def centres(cells: int) -> np.ndarray:
    return (np.arange(cells) + 0.5) / cells


def distance(found: np.ndarray, exact: np.ndarray) -> float:
    """The largest difference, over the largest exact value."""
    return float(np.abs(found - exact).max() / np.abs(exact).max())


def orders(errors: list[float]) -> np.ndarray:
    """The orders of convergence, where each step halves the one before."""
    return np.log2(np.divide(errors[:-1], errors[1:]))


def taylor_green(curlew: Curlew, cells: int) -> float:
    """The error in u of the example deck."""
    result = curlew.run(INPUTS / "flow_taylor_green.yaml", f"grid.cells={cells}x{cells}")
    x = 2 * np.pi * centres(cells)
    return distance(field(result, "u"), np.exp(-2 * 0.05 * 2) * np.outer(np.cos(x), np.sin(x)))


def stirred_box(curlew: Curlew, cells: int) -> dict[str, float]:
    """Errors in a no-slip box that is forced so that psi = cos(4 t) sin^2(pi x) sin^2(pi y) / 2.

    Every term of the equation takes part. `wall` is the error of the vorticity next to a wall.
    """
    viscosity, drag, beta, end = 0.02, 0.3, 2.0, 0.6
    cx, cy, sx, sy = "cos(2*pi*x)", "cos(2*pi*y)", "sin(2*pi*x)", "sin(2*pi*y)"
    spin = f"pi^2/2*(2*{cx}*{cy} - {cx} - {cy})"
    forcing = (
        f"({drag}*cos(4*t) - 4*sin(4*t))*{spin} + cos(4*t)^2*pi^4/4*{sx}*{sy}*({cx} - {cy})"
        f" - cos(4*t)*({beta}*pi/4*{sx}*(1 - {cy})"
        f" + {viscosity}*2*pi^4*({cx} + {cy} - 4*{cx}*{cy}))"
    )
    model = {"viscosity": viscosity, "drag": drag, "beta": beta, "forcing": forcing}
    result = curlew.run(deck([cells, cells], {"end": end}, None, spin, **model), timeout=900)
    x, size = np.pi * centres(cells), np.cos(4 * end) / 2
    hump, slope, bend = np.sin(x) ** 2, np.pi * np.sin(2 * x), 2 * np.pi**2 * np.cos(2 * x)
    vorticity = -size * (np.outer(hump, bend) + np.outer(bend, hump))
    return {
        "u": distance(field(result, "u"), size * np.outer(slope, hump)),
        "wall": distance(field(result, "vorticity")[0], vorticity[0]),
    }


def sliding_wall(curlew: Curlew, cells: int, along: str = "x", side: str = "high") -> float:
    """The error in a channel at rest, some time after one wall starts to slide."""
    viscosity, end = 0.1, 0.5
    wall = f"{'y' if along == 'x' else 'x'}_{side}"
    size = [4, cells] if along == "x" else [cells, 4]
    boundary = {**CHANNELS[along], wall: {"no_slip": 1}}
    result = curlew.run(deck(size, {"end": end}, boundary, viscosity=viscosity))
    depth = 1 - centres(cells) if side == "high" else centres(cells)
    k = np.pi * np.arange(1, 50)[:, None]
    exact = 1 - depth - (2 / k * np.sin(k * depth) * np.exp(-viscosity * k**2 * end)).sum(axis=0)
    return distance(field(result, "u")[:, 0] if along == "x" else field(result, "v")[0], exact)


INVISCID: dict[str, dict[str, Any]] = {
    "periodic": {"boundary": PERIODIC},
    "box": {"boundary": {"all": "free_slip"}},
    "channel": {"boundary": {"all": "free_slip", **CHANNELS["x"]}, "transport": 0.2},
    "islands": {
        "boundary": {"all": "free_slip"},
        "solid": BASIN,
        "solid_wall": "free_slip",
        "solver_tolerance": 1e-9,
    },
}


def inviscid_drift(curlew: Curlew, domain: str, steps: int) -> dict[str, float]:
    """The relative change of each invariant over a fixed time, taken in `steps` steps."""
    time = {"steps": steps, "dt": 2 / steps}
    flow = deck([32, 32], time, vorticity=EDDIES, viscosity=0, **INVISCID[domain])
    history = curlew.run(flow).history
    return {name: abs(history[name][-1] / history[name][0] - 1) for name in ("energy", "enstrophy")}


@dataclass(frozen=True)
class Wave:
    time: np.ndarray
    shift: np.ndarray  # of the crests, along x
    exact_speed: float

    @property
    def speed(self) -> float:
        return float(np.polyfit(self.time, self.shift, 1)[0])


def rossby_wave(curlew: Curlew, cells: int) -> Wave:
    """Follows psi = cos(kx x + ky y - frequency t) by two probes a quarter of a wave apart."""
    beta, kx, ky = 50, 2 * np.pi, 4 * np.pi
    time = {"end": 5, "dt": 0.01}
    flow = deck([cells, cells], time, PERIODIC, "cos(2*pi*x + 4*pi*y)", viscosity=0, beta=beta)
    flow["output"] = {"history_every": 10, "probes": {"a": [0.5, 0.25], "b": [0.75, 0.25]}}
    history = curlew.run(flow).history
    phase = np.unwrap(np.arctan2(history["b.psi"], history["a.psi"]))
    return Wave(history["time"], phase / kx, -beta / (kx**2 + ky**2))


@dataclass(frozen=True)
class Profile:
    """A computed velocity along a line, and what it should be at some points of the line."""

    position: np.ndarray
    velocity: np.ndarray
    reference: Mapping[float, float]

    @property
    def error(self) -> float:
        found = np.interp(list(self.reference), self.position, self.velocity)
        return float(np.abs(found - list(self.reference.values())).max())


def annulus(curlew: Curlew, cells: int) -> Profile:
    """Steady flow round a circular island under a force r/2 along the circles, scaled to peak at 1.

    The force's curl is 1. It drives this flow only if the pressure comes back to its value round
    the island.
    """
    inner, outer, viscosity = 0.15, 0.45, 0.01
    solid = f"hypot(x - 0.5, y - 0.5) < {inner} || hypot(x - 0.5, y - 0.5) > {outer}"
    flow = deck([cells, cells], {"end": 6}, viscosity=viscosity, forcing=1, solid=solid)
    v = field(curlew.run(flow, timeout=900), "v")[cells // 2, cells // 2 :]
    r = np.linspace(inner, outer, 13)[1:-1]
    exact = (r**2 - inner**2) * (outer**2 - r**2) / (16 * viscosity * r)
    reference = dict(zip(r, exact / exact.max(), strict=True))
    return Profile(centres(cells)[cells // 2 :] - 0.5, v / exact.max(), reference)


@dataclass(frozen=True)
class Cavity:
    u: Profile
    v: Profile
    result: Result

    @property
    def psi(self) -> float:
        return float(self.result.history["psi_min"][-1])


def cavity(curlew: Curlew, reynolds: int, cells: int) -> Cavity:
    """The example deck, run until it is steady."""
    words = f"model.viscosity=1/{reynolds}", f"grid.cells={cells}x{cells}"
    result = curlew.run(INPUTS / "flow_cavity.yaml", *words, timeout=3600)
    middle = slice(cells // 2 - 1, cells // 2 + 1)
    u, v = field(result, "u")[:, middle].mean(axis=1), field(result, "v")[middle].mean(axis=0)
    return Cavity(
        Profile(centres(cells), u, getattr(flow_tables, f"RE{reynolds}_U")),
        Profile(centres(cells), v, getattr(flow_tables, f"RE{reynolds}_V")),
        result,
    )


GEOMETRIES: dict[str, dict[str, Any]] = {
    "periodic": {"boundary": PERIODIC},
    "box": {},
    "basin": {"solid": BASIN},
}


def iterations(
    curlew: Curlew, geometry: str, cells: int, warm: bool = False, workers: int | None = None
) -> float:
    """PETSc's mean count for a solve."""
    flow = deck(
        [cells, cells],
        {"steps": 10 if warm else 1},
        vorticity=EDDIES,
        viscosity=1e-4,
        solver="petsc",
        petsc_options=f"-ksp_initial_guess_nonzero {int(warm)}",
        **GEOMETRIES[geometry],
    )
    summary = curlew.run(flow, workers=workers, timeout=900).summary
    return float(summary["solver_iterations"] / summary["solves"])


BOXES: dict[str, dict[str, Any]] = {
    "periodic": PERIODIC,
    "channel_x": {**CHANNELS["x"], "y_low": {"no_slip": -0.5}, "y_high": "free_slip"},
    "channel_y": {**CHANNELS["y"], "x_high": {"no_slip": 1}},
    "box": {"x_low": "free_slip", "y_high": {"no_slip": 1}, "x_high": {"no_slip": 0.3}},
}


def stirred(box: str, solver: str = "direct", **model: Any) -> dict[str, Any]:
    """A flow of prime sizes in which every term is at work."""
    model |= {"viscosity": 0.003, "drag": 0.1, "beta": 2, "forcing": "cos(3*t) * sin(5*x + 7*y)"}
    flow = deck([53, 37], {"steps": 30}, BOXES[box], f"{EDDIES} + noise(1)", solver=solver, **model)
    return flow | {"output": {"history_every": 7, "probes": {"p": [0.5, 0.5]}}}
