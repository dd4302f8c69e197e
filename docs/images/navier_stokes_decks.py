"""Draws navier_stokes_decks.png. Needs h5py, Matplotlib and build/bin/curlew.

Each deck is run into out/examples/NAME, or goes on from the results that are there."""

import subprocess
from pathlib import Path

import h5py
import numpy as np
from matplotlib.figure import Figure

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

# The field, a title, the colours, and for 3-D the plane as [z][y][x] with its two axes.
PANELS = {
    "taylor_green": ("Q", "Q in a plane", "RdBu_r", np.s_[8], "xy"),
    "channel": ("u", "u in a plane across the walls", "viridis", np.s_[:, 48], "xz"),
    "heated_cavity": ("T", "temperature", "coolwarm", np.s_[:], "xy"),
    "rayleigh_benard": ("T", "temperature", "coolwarm", np.s_[:], "xy"),
    "sphere": ("T", "temperature", "inferno", np.s_[48], "xy"),
    "cylinder": ("vorticity", "vorticity", "RdBu_r", np.s_[:], "xy"),
}

figure = Figure(figsize=(9, 6.4), dpi=100, layout="constrained")
grid = figure.subplots(3, 2, width_ratios=[1, 2.4])
for axes, (name, (field, title, colours, plane, pair)) in zip(
    grid.flat, PANELS.items(), strict=True
):
    out, deck = ROOT / "out/examples" / name, ROOT / f"inputs/flow/{name}.yaml"
    words = ["run", str(deck), "--resume", f"output.dir={out}", "parallel.threads=2"]
    subprocess.run([ROOT / "build/bin/curlew", *words], check=True)
    with h5py.File(out / "final.h5") as file:
        values = file["fields"][field][plane]
        image = axes.pcolormesh(*(file["edges"][axis] for axis in pair), values, cmap=colours)
    if colours == "RdBu_r":
        span = float(np.percentile(np.abs(values), 98))
        image.set_clim(-span, span)
    axes.set(aspect="equal", xticks=[], yticks=[])
    axes.set_title(f"{name}: {title}", fontsize="medium")
figure.savefig(HERE / "navier_stokes_decks.png", metadata={"Software": None})
