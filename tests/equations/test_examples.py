"""The example decks with typed equations get their physics right, mostly on smaller grids.

Each test prints what it measures, for docs/reference/validation.md."""

import csv
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import pytest

from harness import INPUTS, Curlew, Result, read_fields


def example(curlew: Curlew, name: str, changes: dict[str, Any]) -> Result:
    words = [f"{key}={json.dumps(value)}" for key, value in changes.items()]
    run = curlew.run(INPUTS / f"{name}.yaml", *words, timeout=900)
    assert "warning" not in run.stderr
    return run


def within(limit: float, what: str, error: float) -> None:
    print(f"{what}: {error:.3g}")
    assert abs(error) < limit, what


def misfit(found: np.ndarray, exact: np.ndarray) -> float:
    """The largest difference, as a share of the largest exact value."""
    return float(abs(found - exact).max() / abs(exact).max())


def centres(lower: float, upper: float, cells: int) -> np.ndarray:
    return lower + (np.arange(cells) + 0.5) * (upper - lower) / cells


def peak(places: np.ndarray, values: np.ndarray) -> float:
    """Where the parabola through the largest value and its two neighbours has its top."""
    near = slice(values.argmax() - 1, values.argmax() + 2)
    a, b, _ = np.polyfit(places[near] - places[near][1], values[near], 2)
    return float(places[near][1] - b / (2 * a))


def traces(run: Result, name: str, field: str) -> tuple[np.ndarray, np.ndarray]:
    with h5py.File(run.dir / "receivers.h5") as file:
        return file[name]["time"][...], file[name][field][...].T


# ---- Waves ----


def cylindrical_wave(
    time: np.ndarray,
    distance: float,
    speed: float,
    frequency: float,
    weight: Callable[[np.ndarray], np.ndarray] = np.ones_like,
) -> np.ndarray:
    """Solves dtt(p) = speed^2 lap(p) + ricker(frequency, t) delta in a plane. In the convolution
    with Green's function, the delay is distance / speed * cosh(s)."""
    s = centres(0, 5, 1000)
    a = (np.pi * frequency * (time[:, None] - distance / speed * np.cosh(s))) ** 2
    return ((1 - 2 * a) * np.exp(-a)) @ weight(s) * (s[1] - s[0]) / (2 * np.pi * speed**2)


def test_a_shot_has_its_ghost_and_its_echo(curlew: Curlew) -> None:
    """Below the source, the surface adds an image of the opposite sign. The first interface, at a
    depth of 500, mirrors both, with the coefficient of a plane wave."""
    box = {"grid": {"cells": [160, 120], "lower": [1200, 0], "upper": [2800, 1200]}}
    receiver = {"output.receivers": {"well": {"points": [[2000, 200]]}}}
    run = example(curlew, "waves/acoustic_layers", box | receiver | {"time.end": 0.76})
    time, (found,) = traces(run, "well", "p")

    def wave(distance: float) -> np.ndarray:
        return 1500**2 * cylindrical_wave(time - 0.1, distance, 1500, 12)

    echo = (2200 - 1500) / (2200 + 1500) * (wave(770) - wave(830))
    exact, late = wave(170) - wave(230) + echo, time > 0.5
    within(0.01, "direct wave and ghost", misfit(found[~late], exact[~late]))
    within(0.1, "echo", misfit(found[late], exact[late]))


def test_a_point_force_sends_p_and_s_waves(curlew: Curlew) -> None:
    run = example(curlew, "waves/elastic", {"grid.cells": [200, 200], "time.end": 1.05})
    p_speed, s_speed = 3000, np.sqrt(7.5e9 / 2500)
    for name, speed, sign in ("along", p_speed, 1), ("across", s_speed, -1):
        time, (near, far) = traces(run, name, "v")
        measured = 500 / (peak(time, far) - peak(time, near))
        within(0.01, f"speed {name} the force", measured / speed - 1)
        p_near_field, s_near_field = (
            cylindrical_wave(time - 0.15, 1000, c, 8, lambda s: np.sinh(s) ** 2)
            for c in (p_speed, s_speed)
        )
        exact = cylindrical_wave(time - 0.15, 1000, speed, 8) + sign * (p_near_field - s_near_field)
        within(0.03, f"trace {name} the force", misfit(near, 1e9 / 2500 * exact))


def test_solitons_keep_their_speeds_and_are_shifted(curlew: Curlew) -> None:
    """With speeds k^2, a collision moves each by 2 / k log((k1 + k2) / (k1 - k2))."""
    run = example(curlew, "waves/kdv", {"output.interval": 1, "time.end": 11})
    x = centres(-32, 32, 512)
    early, last = read_fields(run.snapshots[1])["u"], run.fields["u"]
    for name, k, start, side, shift in (
        ("fast", 2, -22, 1, np.log(3)),
        ("slow", 1, -7, -1, -np.log(9)),
    ):
        speed = peak(x, early * (side * (x + 12) < 0)) - start
        within(0.005, f"speed of the {name} soliton", speed / k**2 - 1)
        exact = k**2 / 2 / np.cosh(k / 2 * (x - start - 11 * k**2 - shift)) ** 2
        own = side * (x - 14) > 0
        within(0.01, f"{name} soliton after the collision", misfit(last[own], exact[own]))


# ---- Gas ----

# Tests 1 to 3 of Toro's "Riemann Solvers and Numerical Methods for Fluid Dynamics", for a gamma of
# 1.4: rho, u and p on the left and on the right, and the end time.
RIEMANN = {
    1: ((1, 0, 1, 0.125, 0, 0.1), 0.25),
    2: ((1, -2, 0.4, 1, 2, 0.4), 0.15),
    3: ((1, 0, 1000, 1, 0, 0.01), 0.012),
}
# From the same book: p and u between the waves, and rho on each side of the contact.
STAR = {1: (0.30313, 0.92745, 0.42632, 0.26557), 3: (460.894, 19.5975, 0.57506, 5.99924)}


def riemann(curlew: Curlew, test: int, order: int, changes: dict[str, Any]) -> Result:
    states, end = RIEMANN[test]
    names = [f"constants.{name}_{side}" for side in "LR" for name in ("rho", "u", "p")]
    problem = dict(zip(names, states, strict=True)) | {"time.end": end, "model.order": order}
    return example(curlew, "gas/sod", problem | changes)


@pytest.mark.parametrize("order", [2, 6])
@pytest.mark.parametrize(("test", "cells"), [(1, 400), (3, 3200)])
def test_star_states(curlew: Curlew, test: int, cells: int, order: int) -> None:
    """In every cell of the middle third of each of the two plateaus."""
    fields = riemann(curlew, test, order, {"grid.cells": [cells]}).fields
    (states, end), (p, u, rho_left, rho_right) = RIEMANN[test], STAR[test]
    speed = (centres(0, 1, cells) - 0.5) / end
    tail, shock = u - np.sqrt(1.4 * p / rho_left), u * rho_right / (rho_right - states[3])
    errors = [
        abs(fields[name][abs(speed - (low + high) / 2) < (high - low) / 6] / exact - 1).max()
        for low, high, rho in ((tail, u, rho_left), (u, shock, rho_right))
        for name, exact in (("rho", rho), ("velocity", u), ("pressure", p))
    ]
    within(0.01, "star state", max(errors))


@pytest.mark.parametrize("order", [2, 6])
def test_a_near_vacuum_stays_positive(curlew: Curlew, order: int) -> None:
    columns = {"least_rho": "minimum(rho)", "least_p": "minimum(p)"}
    history = riemann(
        curlew, 2, order, {"output.history": columns, "output.history_every": 1}
    ).history
    rho, p = history["least_rho"].min(), history["least_p"].min()
    print(f"least density {rho:.3g}, least pressure {p:.3g}")
    assert 0 < rho < 0.03
    assert 0 < p < 0.01


def shear_growth_rate(width: float) -> float:
    """The fastest mode exp(4 pi i x) of Euler's equations, linearised about the deck's band, by
    Fourier collocation in y. The unknowns are u, v and p."""
    n, ik, stiffness = 96, 4j * np.pi, 1.4 * 2.5
    y, one = centres(0, 1, n), np.eye(n)
    dy = np.fft.ifft(
        2j * np.pi * np.fft.fftfreq(n, 1 / n)[:, None] * np.fft.fft(one, axis=0), axis=0
    )
    band = (np.tanh((y - 0.25) / width) - np.tanh((y - 0.75) / width)) / 2
    carried, volume = ik * np.diag(band - 0.5), np.diag(1 / (1 + band))
    matrix = np.block(
        [
            [carried, np.diag(dy @ band), ik * volume],
            [0 * one, carried, volume @ dy],
            [stiffness * ik * one, stiffness * dy, carried],
        ]
    )
    return float(np.linalg.eigvals(-matrix).real.max())


def test_kelvin_helmholtz_grows_and_conserves(curlew: Curlew) -> None:
    """The box holds one wavelength of a ripple so small that it stays linear."""
    changes = {"grid": {"cells": [16, 256], "upper": [0.5, 1]}, "time.end": 2}
    changes |= {"constants.ripple": 1e-5, "constants.width": 0.035}
    run = example(curlew, "gas/kelvin_helmholtz", changes)
    first, last = read_fields(run.snapshots[0]), run.fields
    drift = max(abs((last[name] - first[name]).mean()) for name in ("rho", "mx", "my", "E"))
    within(1e-12, "drift of the means", drift)
    at_2, at_end = (
        np.linalg.norm(np.fft.rfft(read_fields(run.snapshots[n])["my"])[:, 1]) for n in (15, 20)
    )
    rate = np.log(at_end / at_2) / 0.5
    within(0.02, "growth rate", rate / shear_growth_rate(0.035) - 1)


@pytest.mark.parametrize(
    ("field", "moves", "speed"),
    [("Bx0", "v0", 0.8), ("By0", "u0", np.sqrt(1 + 0.8**2))],
    ids=["alfven", "fast"],
)
def test_mhd_wave_speeds(curlew: Curlew, field: str, moves: str, speed: float) -> None:
    """Small standing waves along x, with a speed of sound of 1 and an Alfven speed of 0.8. The
    velocity first passes through 0 after a quarter of a period."""
    state: dict[str, Any] = {"rho0": 1, "p0": 0.6, "u0": 0, "v0": 0, "Bx0": 0, "By0": 0}
    state |= {field: 0.8, moves: "0.003*sin(2*pi*x)"}
    changes = {f"constants.{name}": value for name, value in state.items()}
    changes |= {"grid.cells": [32, 4], "time.end": 0.35}
    changes |= {"output.history": {"wave": "mean((u + v)*sin(2*pi*x))"}, "output.history_every": 1}
    history = example(curlew, "gas/orszag_tang", changes).history
    quarter = np.interp(0, -history["wave"], history["time"])
    within(0.002, "speed", 1 / (4 * quarter) / speed - 1)


def test_cleaning_bounds_the_divergence(curlew: Curlew) -> None:
    changes = {"grid.cells": [48, 48], "time.end": 1.5}
    cleaned = example(curlew, "gas/orszag_tang", changes).history
    left = example(curlew, "gas/orszag_tang", changes | {"constants.ch": 0}).history
    for name, history in ("with", cleaned), ("without", left):
        column = history["div_B"]
        print(f"div B {name} cleaning: at most {column.max():.3g}, at last {column[-1]:.3g}")
    assert cleaned["div_B"][-1] < cleaned["div_B"][cleaned["time"] < 1].max()
    assert cleaned["div_B"].max() < left["div_B"].max() / 2


@pytest.mark.long
def test_a_ripple_grows_at_the_rate_of_jeans(curlew: Curlew) -> None:
    """From rest it goes as cosh(s t), with s^2 = 4 pi G rho - (c k)^2. A short one oscillates."""
    ripples = "1 + 1e-6*(cos(pi*x) + cos(5*pi*x))"
    run = example(curlew, "gas/jeans", {"grid.cells": [512, 4], "initial.rho": ripples})
    x, time = centres(0, 4, 512), run.summary["time"]
    for name, k in ("long", np.pi), ("short", 5 * np.pi):
        found = 2e6 * np.mean((run.fields["rho"] - 1) * np.cos(k * x))
        exact = np.cosh(np.sqrt(4 * np.pi - (0.3 * k) ** 2 + 0j) * time).real
        within(0.01, f"{name} ripple", found / exact - 1)


# ---- Flow ----


@pytest.mark.long
def test_a_vortex_winds_up_a_dye(curlew: Curlew) -> None:
    """With no viscosity, a round vortex is steady, and turns each ring at its own rate."""
    changes = {
        "constants": {"nu": 0, "D": 0},
        "initial": {"w": "exp(-4*(x^2 + y^2))", "dye": "x"},
        "grid.cells": [128, 128],
        "time.end": 6,
    }
    run = example(curlew, "flow/vortex_dye", changes)
    x, y = np.meshgrid(centres(-3, 3, 128), centres(-3, 3, 128))
    squared = x**2 + y**2
    angle = 6 * (1 - np.exp(-4 * squared)) / (8 * squared)
    exact, near = x * np.cos(angle) + y * np.sin(angle), squared < 1
    within(0.005, "dye", misfit(run.fields["dye"][near], exact[near]))
    within(1e-3, "energy", run.history["energy"][-1] / run.history["energy"][0] - 1)


def stoker(speed: np.ndarray, upstream: float, downstream: float, g: float = 9.81) -> np.ndarray:
    """The depth at x / t. Between the rarefaction and the bore, both give the same velocity."""
    h = np.linspace(downstream, upstream, 100_000)
    behind_bore = (h - downstream) * np.sqrt(g / 2 * (1 / h + 1 / downstream))
    middle = np.interp(0, behind_bore - 2 * (np.sqrt(g * upstream) - np.sqrt(g * h)), h)
    bore = np.interp(middle, h, behind_bore) * middle / (middle - downstream)
    fan = (2 * np.sqrt(g * upstream) - speed) ** 2 / (9 * g)
    return np.where(speed < bore, np.clip(fan, middle, upstream), downstream)


def test_stokers_dam_break(curlew: Curlew) -> None:
    run = example(curlew, "flow/dam_break", {"constants.breach": 1000, "grid.cells": [400, 4]})
    exact = stoker(centres(-100, 100, 400) / 7, 10, 5)
    error = abs(run.fields["h"] / exact - 1)
    within(0.002, "depth, mean", error.mean())
    within(0.001, "depth at the dam", error[:, 200].max())


def test_no_water_crosses_the_dam_or_the_banks(curlew: Curlew) -> None:
    run = example(curlew, "flow/dam_break", {"grid.cells": [40, 40], "time.end": 30})
    water = run.history["total_h"]
    within(1e-12, "drift of the volume", np.ptp(water) / water[0])
    assert run.fields["h"][:, 21:].mean() > 7


# ---- Materials ----


def test_pfhub_1b(curlew: Curlew) -> None:
    """The benchmark is that of Jokisaari et al., doi 10.1016/j.commatsci.2016.09.022. The free
    energy of 129.89 is from a spectral solution on 192 x 192 cosine modes."""
    history = example(curlew, "materials/cahn_hilliard", {}).history
    within(0.005, "free energy at t = 100", history["F"][-1] / 129.89 - 1)
    within(1e-12, "drift of the mass", np.ptp(history["total_c"]) / history["total_c"][0])
    assert np.diff(history["F"]).max() < 0


@pytest.mark.long
def test_pfhub_1b_to_its_end(curlew: Curlew) -> None:
    """The band is between the uploads of MEMPHIS (memphis-snl/memphis) and of MOOSE
    (mfrichtl/PFHub_benchmarks)."""

    def free_energy(end: float, changes: dict[str, Any]) -> float:
        changes |= {"time.end": end, "output.interval": end}
        return float(example(curlew, "materials/cahn_hilliard", changes).history["F"][-1])

    explicit = free_energy(1000, {"model.equations": "dt(c) = M*lap(diff(f, c) - kappa*lap(c))"})
    within(0.01, "t = 1000, against explicit steps", free_energy(1000, {}) / explicit - 1)
    last = free_energy(10_000, {})
    within(0.05, "t = 10,000, beyond the band", last / np.clip(last, 38.6322, 40.011) - 1)


def test_the_part_stores_the_heat_that_it_keeps(curlew: Curlew) -> None:
    changes = {"grid.cells": [40, 24], "output.history_every": 10}
    history = example(curlew, "materials/conduction", changes).history
    net = history["heat_in"] - history["heat_out"]
    kept = np.cumsum(np.diff(history["time"]) * (net[1:] + net[:-1]) / 2)
    within(1e-4, "heat balance", misfit(history["stored"][1:], kept))


def test_two_materials_are_resistances_in_series(curlew: Curlew) -> None:
    """Without the hole, and long after the wall has come to 100 degrees."""
    (curlew.folder / "wall.csv").write_text("t,T_wall\n0,20\n10,100\n2000,100\n")
    changes: dict[str, Any] = {"constants.T_wall": {"table": str(curlew.folder / "wall.csv")}}
    changes |= {"constants.radius": 0, "grid.cells": [20, 4], "time.end": 2000}
    run = example(curlew, "materials/conduction", changes | {"output.interval": 2000})
    flux = (100 - 20) / (0.03 / 45 + 0.07 / 200 + 1 / 2000)
    x = centres(0, 0.1, 20)
    exact = 100 - flux * (np.minimum(x, 0.03) / 45 + np.maximum(x - 0.03, 0) / 200)
    within(1e-6, "temperature", misfit(run.fields["T"], exact))
    within(1e-6, "heat flow", run.history["heat_out"][-1] / (0.06 * flux) - 1)


@pytest.mark.long
def test_implicit_steps_separate_an_alloy_as_explicit_ones_do(curlew: Curlew) -> None:
    small = {"grid": {"cells": [16, 16, 16], "upper": 20}, "time.end": 50}
    explicit = {"model.equations": ["dt(c) = M*lap(diff(f, c) - kappa*lap(c))"]}
    found, exact = (
        example(curlew, "materials/cahn_hilliard_3d", small | form) for form in ({}, explicit)
    )
    assert exact.history["F"][-1] < 0.8 * exact.history["F"][0]
    within(0.002, "free energy", found.history["F"][-1] / exact.history["F"][-1] - 1)
    within(1e-12, "mass", np.ptp(found.history["total_c"]) / found.history["total_c"][0])


def test_a_composite_conducts_as_rayleigh_found(curlew: Curlew) -> None:
    """His series for a square array of cylinders, to the fourth power of their share."""
    run = example(curlew, "materials/composite", {})
    share, contrast = 0.4, 101 / 99
    exact = 1 + 2 * share / (contrast - share - 0.3058 * share**4 / contrast)
    within(0.01, "conductivity", run.history["conductivity"][0] / exact - 1)


# ---- Reactions ----


def test_a_flame_front_follows_a_spectral_solution(curlew: Curlew) -> None:
    run = example(curlew, "reactions/kuramoto_sivashinsky", {"time.end": 30})
    x, k, dt = centres(0, 32 * np.pi, 1024), np.arange(129) / 16, 0.01
    half = np.exp((k**2 - k**4) * dt / 2)

    def rate(modes: np.ndarray) -> np.ndarray:
        return -0.5j * k * np.fft.rfft(np.fft.irfft(modes, 1024) ** 2)[:129]

    modes = np.fft.rfft(np.cos(x / 16) * (1 + np.sin(x / 16)))[:129]
    for _ in range(3000):  # the midpoint rule, with an integrating factor
        modes = half * (half * modes + dt * rate(half * (modes + dt / 2 * rate(modes))))
    within(0.01, "u", misfit(run.fields["u"], np.fft.irfft(modes, 1024)))


def test_the_spiral_agrees_with_numpy(curlew: Curlew) -> None:
    """For about one turn, on the same grid, with RK4 and a short step."""
    box = {"grid": {"cells": [60, 60], "lower": -15, "upper": 15}}
    fields = example(curlew, "reactions/spiral", box | {"time.end": 12}).fields

    def rate(state: np.ndarray) -> np.ndarray:
        u, v = state
        wide = np.pad(u, 1, "edge")
        lap = (wide[2:, 1:-1] + wide[:-2, 1:-1] + wide[1:-1, 2:] + wide[1:-1, :-2] - 4 * u) / 0.5**2
        return np.array([lap + (u - u * u * u / 3 - v) / 0.3, 0.3 * (u + 0.7 - 0.5 * v)])

    x, y = np.meshgrid(centres(-15, 15, 60), centres(-15, 15, 60))
    state, dt = np.array([0.4 - 1.4 * np.tanh(x), 0.15 - 0.8 * np.tanh(y)]), 0.01
    for _ in range(1200):
        a = rate(state)
        b = rate(state + dt / 2 * a)
        c = rate(state + dt / 2 * b)
        state += dt / 6 * (a + 2 * b + 2 * c + rate(state + dt * c))
    assert np.ptp(state[0]) > 3
    within(0.002, "u and v", misfit(np.array([fields["u"], fields["v"]]), state))


# ---- Sweeps and fits ----


def test_sweeps_and_fits_of_constants_compile_once(curlew: Curlew, tmp_path: Path) -> None:
    """The fit recovers the constant of one of the sweep's cases from that case's probe."""
    deck, env = INPUTS / "reactions/spiral.yaml", {"CURLEW_CACHE": str(tmp_path / "cache")}
    small = ["grid={cells: [24, 24], lower: -6, upper: 6}", "time.end=2"]
    swept = ["sweep.constants.beta=[0, 0.6, 1]", "sweep.constants.epsilon=[0.25, 1]"]
    curlew("sweep", deck, *small, *swept, "output={dir: cases, probes: {p: [1.25, 1.25]}}", env=env)
    with (tmp_path / "cases/sweep.csv").open() as file:
        cases = list(csv.DictReader(file))
    assert len({case["digest"] for case in cases}) == 6

    seen = tmp_path / "seen.csv"
    seen.write_text(f"t,x,y,u,v\n2,1.25,1.25,{cases[2]['p.u']},{cases[2]['p.v']}\n")
    fit = {"observations": str(seen), "parameters": {"constants.beta": {"min": 0, "max": 1}}}
    words = ["constants.epsilon=0.25", f"calibrate={json.dumps(fit)}", "output.dir=fit"]
    curlew("calibrate", deck, *small, *words, env=env)
    summary = json.loads((tmp_path / "fit/summary.json").read_text())
    assert summary["parameters"]["constants.beta"] == pytest.approx(0.6, rel=1e-3)
    assert len(list((tmp_path / "cache").glob("*.so"))) == 1
