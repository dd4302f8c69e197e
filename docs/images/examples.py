"""Draws the pictures of reference/examples.md. Needs h5py, Matplotlib and build/bin/curlew.

usage: examples.py [NAME ...]

Each deck is run into out/examples/NAME, or goes on from the results that are there."""

import subprocess
import sys
from pathlib import Path

import h5py
import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from PIL import Image

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]


def read(out: Path, name: str, snapshot: int = -1) -> np.ndarray:
    paths = sorted(out.glob("snapshots/*.h5")) or [out / "final.h5"]
    with h5py.File(paths[snapshot]) as file:
        return file[name][...]


def history(out: Path) -> np.ndarray:
    return np.genfromtxt(out / "history.csv", delimiter=",", names=True)


def show(
    axis: Axes,
    out: Path,
    field: str,
    title: str,
    snapshot: int = -1,
    colours: str = "viridis",
    solid: np.ndarray | bool = False,
) -> None:
    """A field of waves, which has the colours RdBu_r, is white at 0 and has no scale."""
    values = np.ma.masked_where(solid, read(out, f"fields/{field}", snapshot))
    x, y = read(out, "grid/x"), read(out, "grid/y")
    image = axis.pcolormesh(x, y, values[0] if values.ndim == 3 else values, cmap=colours)
    axis.set(title=title, aspect="equal", facecolor="0.6")
    if colours == "RdBu_r":
        span = 0.8 * float(abs(values).max())
        image.set_clim(-span, span)
    else:
        plt.colorbar(image, ax=axis, shrink=0.8)


def acoustic_layers(out: Path, left: Axes, right: Axes) -> None:
    show(left, out, "p", "Pressure at 0.7 s", 7, "RdBu_r")
    left.hlines([500, 1100], 0, 4000, "k", linewidth=0.5)
    left.set(xlabel="x [m]", ylabel="depth [m]", xlim=(500, 3500), ylim=(1600, 0))
    with h5py.File(out / "receivers.h5") as file:
        time, x, p = (file["line"][name][...] for name in ("time", "position", "p"))
    clip = 0.02 * abs(p).max()
    right.pcolormesh(x[:, 0], time, p, cmap="gray", vmin=-clip, vmax=clip)
    right.set(title="At the receivers", xlabel="x [m]", ylabel="t [s]", ylim=(2, 0))


def elastic(out: Path, left: Axes, right: Axes) -> None:
    show(left, out, "P", "P wave: divergence at 0.6 s", 6, "RdBu_r")
    show(right, out, "S", "S wave: curl at 0.6 s", 6, "RdBu_r")


def kdv(out: Path, left: Axes, right: Axes) -> None:
    x, u = read(out, "grid/x"), [read(out, "fields/u", n) for n in range(101)]
    for time in 0, 5, 10:
        left.plot(x, u[10 * time], label=f"t = {time}")
    left.set(xlabel="x", ylabel="u", ylim=(-0.05, 2.4))
    left.legend(ncols=3, frameon=False, loc="upper center")
    right.pcolormesh(x, np.linspace(0, 10, 101), u, cmap="magma_r")
    right.set(xlabel="x", ylabel="t")


def sod(out: Path, left: Axes, right: Axes) -> None:
    x = read(out, "grid/x")
    left.plot(x, read(out, "fields/rho"), ".", markersize=2)
    left.set(title="Density at t = 0.25", xlabel="x")
    for name in "velocity", "pressure":
        right.plot(x, read(out, f"fields/{name}"), ".", markersize=2)
    right.set(title="Velocity (blue) and pressure (orange)", xlabel="x")


def kelvin_helmholtz(out: Path, left: Axes, right: Axes) -> None:
    show(left, out, "rho", "Density at t = 2")
    right.semilogy(history(out)["time"], history(out)["mixing"])
    right.set(title="Energy of motion across the layers", xlabel="t")


def orszag_tang(out: Path, left: Axes, right: Axes) -> None:
    show(left, out, "pressure", "Pressure at t = 0.5", 10, "inferno")
    right.plot(history(out)["time"], history(out)["div_B"])
    right.set(title="Mean of |div B|", xlabel="t")


def jeans(out: Path, left: Axes, right: Axes) -> None:
    show(left, out, "rho", "Density at t = 1", colours="magma")
    right.semilogy(history(out)["time"], np.sqrt(history(out)["contrast"]))
    right.set(title="Root mean square of the density's ripples", xlabel="t")


def vortex_dye(out: Path, left: Axes, right: Axes) -> None:
    show(left, out, "w", "Vorticity at t = 30", 6, "magma")
    show(right, out, "dye", "Dye at t = 60", colours="cividis")


def dam_break(out: Path, left: Axes, right: Axes) -> None:
    x, y = np.meshgrid(read(out, "grid/x"), read(out, "grid/y"))
    dam = (abs(x) < 5) & (abs(y) > 37.5)
    show(left, out, "h", "Depth at 3 s [m]", 6, "YlGnBu", dam)
    show(right, out, "h", "Depth at 7 s [m]", -1, "YlGnBu", dam)


def cahn_hilliard(out: Path, left: Axes, right: Axes) -> None:
    show(left, out, "c", "Concentration at t = 100", colours="cividis")
    right.plot(history(out)["time"], history(out)["F"])
    right.set(title="Free energy", xlabel="t")


def cahn_hilliard_3d(out: Path, left: Axes, right: Axes) -> None:
    show(left, out, "c", "Concentration in a slice at t = 200", colours="cividis")
    right.plot(history(out)["time"], history(out)["F"])
    right.set(title="Free energy", xlabel="t")


def composite(out: Path, left: Axes, right: Axes) -> None:
    show(left, out, "T", "Temperature", colours="inferno")
    show(right, out, "gradient", "Size of its gradient")


def conduction(out: Path, left: Axes, right: Axes) -> None:
    x, y = np.meshgrid(read(out, "grid/x"), read(out, "grid/y"))
    hole = np.hypot(x - 0.055, y - 0.025) < 0.015
    show(left, out, "T", "Temperature at 180 s [°C]", 9, "inferno", hole)
    left.axvline(0.03, color="w", linewidth=0.5)
    for name in "heat_in", "heat_out":
        right.plot(history(out)["time"], history(out)[name] / 1000, label=name)
    right.set(title="Heat flow [kW/m]", xlabel="t [s]")
    right.legend(frameon=False)


def spiral(out: Path, left: Axes, right: Axes) -> None:
    show(left, out, "u", "u at t = 16", 4, "magma")
    show(right, out, "u", "u at t = 80", -1, "magma")


def kuramoto_sivashinsky(out: Path, left: Axes, right: Axes) -> None:
    u = [read(out, "fields/u", n) for n in range(151)]
    left.pcolormesh(read(out, "grid/x"), np.arange(151), u, cmap="RdBu_r")
    left.set(title="u", xlabel="x", ylabel="t")
    right.plot(history(out)["time"], history(out)["energy"])
    right.set(title="Mean of u²/2", xlabel="t")


PICTURES = {
    draw.__name__: draw
    for subject in (
        (acoustic_layers, elastic, kdv),
        (sod, kelvin_helmholtz, orszag_tang, jeans, dam_break, vortex_dye),
        (cahn_hilliard, cahn_hilliard_3d, composite, conduction, spiral, kuramoto_sivashinsky),
    )
    for draw in subject
}

plt.rcParams.update({"font.size": 9, "axes.titlesize": 10})
for name in sys.argv[1:] or PICTURES:
    (deck,) = ROOT.glob(f"inputs/*/{name}.yaml")
    out, picture = ROOT / "out/examples" / name, HERE / f"example_{name}.png"
    command = [ROOT / "build/bin/curlew", "run", deck, "--resume", f"output.dir={out}"]
    subprocess.run([str(word) for word in command], check=True)
    figure, axes = plt.subplots(1, 2, figsize=(8, 3.2), layout="constrained")
    PICTURES[name](out, *axes)
    figure.savefig(picture, dpi=100)
    Image.open(picture).convert("RGB").quantize(256).save(picture, optimize=True)
