"""Flows of navier_stokes with a known answer. tests/navier_stokes/ asserts on them, and its
validation.py measures them on finer grids."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np

from harness import INPUTS, Curlew, Result

DECKS = INPUTS / "flow"
LONG = 3600.0
"""Seconds, for the runs of the validation page."""


def deck(cells: list[int], boundary: Any, end: float, **model: object) -> dict[str, Any]:
    return {
        "model": {"name": "navier_stokes", **model},
        "grid": {"cells": cells},
        "boundary": boundary,
        "initial": {},
        "time": {"end": end},
        "output": {},
    }


def stretched(problem: dict[str, Any], stretch: bool = True) -> dict[str, Any]:
    """Crowds the cells towards both walls of the last axis, and more towards one."""
    if stretch:
        problem["grid"]["stretch"] = {"xyz"[len(problem["grid"]["cells"]) - 1]: "tanh(3*s - 1.7)"}
    return problem


def places(run: Result) -> list[np.ndarray]:
    """x, y and any z of the cells' centres, shaped like the fields."""
    with h5py.File(run.dir / "final.h5") as file:
        axes = [file["grid"][name][...] for name in "zyx"[3 - file["fields/u"].ndim :]]
    return list(np.meshgrid(*axes, indexing="ij"))[::-1]


def error(found: np.ndarray, exact: np.ndarray) -> float:
    """The root mean square of the difference, over that of the exact values."""
    return float(np.sqrt(np.mean((found - exact) ** 2) / np.mean(exact**2)))


def errors(run: Result, **exact: np.ndarray) -> dict[str, float]:
    """The pressure is known only up to a constant."""
    fields = run.fields
    if "p" in exact:
        fields["p"] -= fields["p"].mean()
        exact["p"] = exact["p"] - exact["p"].mean()
    return {name: error(fields[name], values) for name, values in exact.items()}


# ---- Exact solutions. Each gives the errors with n cells, at the automatic step. ----


def drifting_vortices(curlew: Curlew, n: int) -> dict[str, float]:
    """Taylor's vortices decay in a uniform wind, and carry two scalars that decay too."""
    scalars = {name: {"diffusivity": 0.05, "source": f"-0.3*{name}"} for name in "cb"}
    scalars["b"]["bounded"] = True
    flow = deck([n, n], {"all": "periodic"}, 1, viscosity=0.02, scalars=scalars)
    flow["grid"]["upper"] = "2*pi"
    flow["initial"] = {"u": "1 + sin(x)*cos(y)", "v": "0.5 - cos(x)*sin(y)"}
    flow["initial"] |= dict.fromkeys("cb", "sin(x)*sin(y)")
    run = curlew.run(flow)
    x, y = places(run)
    x, y, left = x - 1, y - 0.5, np.exp(-0.04)
    stream = np.sin(x) * np.sin(y)
    return errors(
        run,
        u=1 + left * np.sin(x) * np.cos(y),
        p=left**2 * (np.cos(2 * x) + np.cos(2 * y)) / 4,
        c=np.exp(-0.4) * stream,
        b=np.exp(-0.4) * stream,
        vorticity=2 * left * stream,
        Q=-(left**2) * (np.cos(2 * x) + np.cos(2 * y)) / 2,
    )


def ethier_steinman(curlew: Curlew, n: int, stretch: bool = True) -> dict[str, float]:
    """Ethier and Steinman's decaying 3-D flow, which crosses all six faces."""
    a, d, viscosity, end = np.pi / 4, np.pi / 2, 0.2, 0.5
    component = "-a*(exp(a*{0})*sin(a*{1} + d*{2}) + exp(a*{2})*cos(a*{0} + d*{1}))"
    velocity = [component.format(*turn) for turn in ("xyz", "yzx", "zxy")]
    decaying = [f"({text})*exp(-{viscosity}*d^2*t)" for text in velocity]
    flow = deck([n, n, n], {"all": {"inflow": decaying}}, end, viscosity=viscosity)
    flow |= {"constants": {"a": a, "d": d}, "initial": dict(zip("uvw", velocity, strict=True))}
    run = curlew.run(stretched(flow, stretch))
    x, y, z = places(run)
    u, v, w = (
        -a
        * (np.exp(a * p) * np.sin(a * q + d * r) + np.exp(a * r) * np.cos(a * p + d * q))
        * np.exp(-viscosity * d**2 * end)
        for p, q, r in ((x, y, z), (y, z, x), (z, x, y))
    )
    return errors(run, u=u, w=w, p=-(u**2 + v**2 + w**2) / 2)


def ekman_layer(curlew: Curlew, n: int) -> dict[str, float]:
    """A wall circles under a rotating fluid, and its temperature swings. Both send a wave up."""
    wave = "exp(-{k}*z)*{f}(3*t - {k}*z)"
    flow = deck([4, 4, n], {"all": "periodic"}, 2, viscosity=0.1, force=["2*v", "-2*u", 0])
    flow["model"]["scalars"] = {"T": {"diffusivity": 0.06}}
    flow["grid"] |= {"upper": [8, 8, 2], "stretch": {"z": "exp(3*s)"}}
    exact = {name: wave.format(k=5, f=f) for name, f in (("u", "cos"), ("v", "sin"), ("T", "cos"))}
    wall = {"velocity": {"no_slip": [exact["u"], exact["v"], 0]}, "T": {"dirichlet": exact["T"]}}
    flow["boundary"] |= {"z_low": wall, "z_high": wall}
    run = curlew.run(flow | {"initial": exact})
    z = places(run)[2]
    swing = np.exp(-5 * z + 1j * (6 - 5 * z))
    return errors(run, u=swing.real, v=swing.imag, T=swing.real)


def gravity_wave(curlew: Curlew, n: int) -> dict[str, float]:
    """A small standing wave in a stratified box with no friction, on a stretched grid."""
    flow = deck([n, n], {"all": "free_slip"}, 4, viscosity=0, force=[0, "b"])
    flow["model"]["scalars"] = {"b": {"diffusivity": 0, "source": "-2*v"}}
    flow["initial"] = {"b": "1e-6*cos(pi*x)*sin(pi*y)"}
    run = curlew.run(stretched(flow))
    x, y = places(run)
    shape = 1e-6 * np.cos(np.pi * x) * np.sin(np.pi * y)
    return errors(run, b=np.cos(4) * shape, v=np.sin(4) / 2 * shape)


def pipe(curlew: Curlew, n: int, stretch: bool = False) -> dict[str, float]:
    """A held flow through a round hole in a solid. It is heated evenly, cooled by the wall."""
    radius, viscosity = 0.43, 0.1
    flow = deck([n, 4, n], {"all": "periodic"}, 4, viscosity=viscosity)
    flow["boundary"] |= {"z_low": "no_slip", "z_high": "no_slip", "solid": {"dirichlet": 1}}
    flow["model"] |= {
        "solid": f"hypot(x - 0.51, z - 0.48) - {radius}",
        "bulk_velocity": [None, 1, None],
        "scalars": {"T": {"diffusivity": 0.1, "source": 4}},
    }
    flow["grid"]["upper"] = [1, 4, 1]
    run = curlew.run(stretched(flow, stretch), timeout=LONG)
    x, _, z = places(run)
    shape = radius**2 - (x - 0.51) ** 2 - (z - 0.48) ** 2
    drive, inside, fields = 8 * viscosity / (np.pi * radius**4), shape > 0, run.fields
    return {
        "v": error(fields["v"][inside], drive / (4 * viscosity) * shape[inside]),
        "T": error(fields["T"][inside] - 1, 10 * shape[inside]),
        "force_y": abs(run.history["force_y"][-1] / (4 * drive) - 1),
    }


Exact = Callable[[Curlew, int], dict[str, float]]


def orders(curlew: Curlew, study: Exact, n: int) -> dict[str, tuple[float, float]]:
    """For each quantity, the error with 2 n cells and the order from n."""
    coarse, fine = study(curlew, n), study(curlew, 2 * n)
    return {name: (fine[name], float(np.log2(coarse[name] / fine[name]))) for name in fine}


def inviscid_box(curlew: Curlew, steps: int) -> Result:
    """Rough motion in a stretched 3-D box with no friction, and a scalar."""
    flow = deck([10, 9, 12], {"all": "free_slip"}, 0.2, viscosity=0)
    flow["model"]["scalars"] = {"c": {"diffusivity": 0}}
    flow["boundary"] |= {"x_low": "periodic", "x_high": "periodic"}
    flow["initial"] = {name: f"noise({seed})" for seed, name in enumerate("uvwc")}
    flow["time"]["dt"] = 0.2 / steps
    flow["output"] = {"history_every": 1, "history": {"variance": "integral(c^2)"}}
    return curlew.run(stretched(flow))


# ---- Published results ----


def taylor_green(curlew: Curlew, reynolds: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    """Times, and the mean dissipation."""
    words = [f"constants.Re={reynolds}", f"grid.cells={n}x{n}x{n}", "time.end=10"]
    words += ["output.interval=0", "output.fields=[p]", f"output.history_every={1 + n // 64}"]
    history = curlew.run(DECKS / "taylor_green.yaml", *words, workers=2, timeout=LONG).history
    return history["time"], history["dissipation"] / (2 * np.pi) ** 3


def cavity(curlew: Curlew, rayleigh: float, cells: str, end: float = 120) -> Result:
    words = f"constants.Ra={rayleigh}", f"grid.cells={cells}", f"time.end={end}"
    return curlew.run(DECKS / "heated_cavity.yaml", *words, timeout=LONG)


def growth_rate(run: Result, since: float) -> float:
    """Of the amplitude whose square is the column `square`."""
    history = run.history
    late = history["time"] >= since
    return float(np.polyfit(history["time"][late], np.log(history["square"][late]), 1)[0] / 2)


def critical_rayleigh(curlew: Curlew, n: int) -> float:
    """Where the growth of a roll passes through 0, between two values of Ra on either side."""
    words = [f"grid.cells={n}x{n}", "grid.upper=[2*pi/3.1163, 1]", "time.end=60"]
    words += ["initial.T=1 - y + 1e-6*cos(3.1163*x)*sin(pi*y)", "output.interval=0"]
    words += ["output.history.square=integral(v^2)"]
    rayleigh = [1680, 1735]
    runs = (
        curlew.run(DECKS / "rayleigh_benard.yaml", *words, f"constants.Ra={r}") for r in rayleigh
    )
    return float(np.interp(0, [growth_rate(run, 30) for run in runs], rayleigh))


def orr_sommerfeld(curlew: Curlew, cells: list[int]) -> Result:
    """Poiseuille flow at Re = 7500 with a ripple, of which only the unstable mode lasts."""
    walls = {"all": "periodic", "y_low": "no_slip", "y_high": "no_slip"}
    flow = deck(cells, walls, 400, viscosity="1/7500", force=["2/7500", 0])
    flow["grid"] |= {"lower": [0, -1], "upper": ["2*pi", 1], "stretch": {"y": "tanh(3*s - 1.5)"}}
    flow["initial"] = {"u": "1 - y^2", "v": "1e-6*cos(x)*(1 - y^2)^2"}
    flow["output"] = {"history_every": 20, "history": {"square": "integral(v^2)"}}
    return curlew.run(flow, timeout=LONG)


def cylinder(curlew: Curlew, peak: float, per_diameter: int, end: float) -> Result:
    cells = f"grid.cells={22 * per_diameter}x{41 * per_diameter // 10}"
    words = [f"constants.peak={peak}", cells, f"time.end={end}", "output.interval=0"]
    return curlew.run(DECKS / "cylinder.yaml", *words, workers=1 + per_diameter // 40, timeout=LONG)


@dataclass(frozen=True)
class Coefficients:
    """Of drag and lift, against time."""

    time: np.ndarray
    drag: np.ndarray
    lift: np.ndarray

    @classmethod
    def of(cls, run: Result, peak: float, since: float) -> "Coefficients":
        history, scale = run.history, 2 / ((2 * peak / 3) ** 2 * 0.1)
        late = history["time"] >= since
        return cls(
            history["time"][late],
            scale * history["force_x"][late],
            scale * history["force_y"][late],
        )

    def strouhal(self) -> float:
        """From the times at which the lift rises through 0, for a mean speed of 1."""
        i = np.flatnonzero((self.lift[:-1] < 0) & (self.lift[1:] >= 0))
        times = self.time[i] - self.lift[i] * np.diff(self.time)[i] / np.diff(self.lift)[i]
        return float(0.1 / np.diff(times).mean())
