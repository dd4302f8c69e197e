"""Makes the plots of docs/reference/validation.md, and prints its figures. It needs Matplotlib.

usage: PYTHONPATH=tests/support python tests/flow/flow_validation.py [PLOT ...]
"""

import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import flow_studies as studies
import flow_tables
from harness import INPUTS, ROOT, Build, Curlew

FOLDER = ROOT / "docs/images"


def show(title: str, values: Sequence[float] | np.ndarray) -> None:
    print(f"{title}: {', '.join(f'{value:.4g}' for value in values)}", flush=True)


def plot_errors(
    axes: Axes, counts: Sequence[int], curves: dict[str, list[float]], order: int
) -> None:
    for label, errors in curves.items():
        axes.loglog(counts, errors, "o-", label=label, markersize=4)
        show(f"{label} at {list(counts)}", errors)
        show("    orders", studies.orders(errors))
    lowest = min(errors[0] for errors in curves.values())
    guide = lowest / 3 * (counts[0] / np.array(counts)) ** order
    axes.loglog(counts, guide, "k:", label=f"order {order}")
    axes.set_xticks(counts, [str(count) for count in counts])
    axes.set_xticks([], minor=True)
    axes.legend(fontsize="small")


def plot_profile(axes: Axes, profile: studies.Profile, label: str, source: str | None) -> None:
    axes.plot(profile.position, profile.velocity, label=label)
    points = list(profile.reference), list(profile.reference.values())
    axes.plot(*points, "ko", markersize=4, fillstyle="none", label=source)
    axes.legend(fontsize="small")


def convergence(curlew: Curlew, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    cells = [16, 32, 64, 128, 256]
    plot_errors(left, cells, {"u": [studies.taylor_green(curlew, n) for n in cells]}, 2)
    left.set(title="Taylor-Green", xlabel="cells along a side", ylabel="relative error")
    boxes = [studies.stirred_box(curlew, n) for n in cells[:-1]]
    curves = {
        "stirred box, u": [box["u"] for box in boxes],
        "stirred box, vorticity at the wall": [box["wall"] for box in boxes],
        "sliding wall, u": [studies.sliding_wall(curlew, n) for n in cells[:-1]],
    }
    plot_errors(right, cells[:-1], curves, 2)
    right.set(title="Unsteady flow at no-slip walls", xlabel="cells along a side")


def invariants(curlew: Curlew, figure: Figure) -> None:
    steps = [64, 128, 256]
    drifts = {d: [studies.inviscid_drift(curlew, d, n) for n in steps] for d in studies.INVISCID}
    for axes, name in zip(figure.subplots(1, 2), ("energy", "enstrophy"), strict=True):
        print(name)
        plot_errors(axes, steps, {d: [run[name] for run in drifts[d]] for d in drifts}, 3)
        axes.set(title=f"Drift of the {name}", xlabel="steps to t = 2", ylabel="relative change")


def ocean(curlew: Curlew, figure: Figure) -> None:
    left, right = figure.subplots(1, 2)
    wave = studies.rossby_wave(curlew, 128)
    show("Rossby speed, found and exact", [wave.speed, wave.exact_speed])
    left.plot(wave.time, wave.shift, label="Curlew, 128²")
    times = wave.time[::5]
    left.plot(times, wave.exact_speed * times, "ko", markersize=4, fillstyle="none", label="exact")
    left.set(title="Rossby wave", xlabel="t", ylabel="shift of the crests along x")
    left.legend(fontsize="small")
    for cells in (24, 48, 96):
        profile = studies.annulus(curlew, cells)
        show(f"annulus at {cells}", [profile.error])
        plot_profile(right, profile, f"{cells}²", "exact" if cells == 96 else None)
    right.set(title="Forced flow round an island", xlabel="radius", ylabel="speed / exact peak")


def cavity(curlew: Curlew, figure: Figure) -> None:
    runs = (100, 128, "Ghia, Ghia and Shin"), (1000, 256, "Botella and Peyret")
    for axes, (reynolds, cells, source) in zip(figure.subplots(1, 2), runs, strict=True):
        found = studies.cavity(curlew, reynolds, cells)
        figures = [found.u.error, found.v.error, found.result.summary["time"]]
        show(f"cavity at Re = {reynolds}: errors of u and v, end time", figures)
        print(f"    psi {found.psi:.6f}; at Re = 1000 it should be {flow_tables.RE1000_PSI}")
        plot_profile(axes, found.u, "u against y, on x = 0.5", None)
        plot_profile(axes, found.v, "v against x, on y = 0.5", source)
        axes.set(title=f"Cavity, Re = {reynolds}, {cells}²", xlabel="position", ylabel="velocity")


def iterations(curlew: Curlew, figure: Figure) -> None:
    cells = [128, 256, 512, 1024]
    for axes, workers in zip(figure.subplots(1, 2, sharey=True), (1, 4), strict=True):
        for geometry, marker in zip(studies.GEOMETRIES, "osx", strict=True):
            counts = [studies.iterations(curlew, geometry, n, workers=workers) for n in cells]
            show(f"iterations in the {geometry} on {workers}", counts)
            axes.semilogx(cells, counts, marker=marker, fillstyle="none", label=geometry)
        axes.set_xticks(cells, [str(count) for count in cells])
        axes.set_xticks([], minor=True)
        axes.set(title=f"Cold PETSc solves, -n {workers}", xlabel="cells along a side")
        axes.set(ylabel="iterations", ylim=(0, 8))
        axes.legend(fontsize="small")


def decks(curlew: Curlew, figure: Figure) -> None:
    figure.set_size_inches(9, 5.2)
    layout = [["shear_layer", "turbulence", "gyre"], ["cylinder"] * 3]
    panels = figure.subplot_mosaic(layout, width_ratios=[1.5, 1, 1], height_ratios=[1.1, 1])  # type: ignore[arg-type]
    for name, axes in panels.items():
        result = curlew.run(INPUTS / f"flow_{name}.yaml", timeout=3600)
        shown = "psi" if name == "gyre" else "vorticity"
        values = np.ma.masked_where(
            studies.field(result, "cell_status"), studies.field(result, shown)
        )
        limit = np.percentile(np.abs(values.compressed()), 99.5)
        axes.imshow(values, origin="lower", cmap="RdBu_r", vmin=-limit, vmax=limit)
        if name == "gyre":
            axes.contour(values, 12, colors="k", linewidths=0.4, linestyles="solid")
        axes.set(title=f"{name}: {shown}", xticks=[], yticks=[], facecolor="0.6")


PLOTS: dict[str, Callable[[Curlew, Figure], None]] = {
    plot.__name__: plot for plot in (convergence, invariants, ocean, cavity, iterations, decks)
}


def main(names: Sequence[str]) -> None:
    if not set(names) <= set(PLOTS):
        sys.exit(f"{__doc__}\nThe plots are {', '.join(PLOTS)}.")
    FOLDER.mkdir(exist_ok=True)
    for name in names or PLOTS:
        figure = Figure(figsize=(9, 3.6), dpi=100, layout="constrained")
        scratch = tempfile.TemporaryDirectory()
        with scratch as folder, closing(Curlew(Build.find(), Path(folder))) as curlew:
            PLOTS[name](curlew, figure)
        figure.savefig(FOLDER / f"flow_{name}.png", metadata={"Software": None})


if __name__ == "__main__":
    main(sys.argv[1:])
