"""Writes docs/reference/navier-stokes-validation.md and its pictures.

It needs Matplotlib, and for the channel also root, to make test hosts.

usage: PYTHONPATH=tests/support python tests/navier_stokes/validation.py [SECTION ...]

The sections are the functions of SECTIONS. If you name some, the others stay as they are.
"""

import re
import sys
import tempfile
import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

import h5py
import numpy as np
from matplotlib.figure import Figure

import fluid_studies as studies
import fluid_tables as tables
from fluid_studies import Coefficients
from harness import INPUTS, ROOT, Build, Curlew, Output
from losing_hosts import some_hosts, start
from recovering import drills
from sampled import read_averages

PAGE = ROOT / "docs/reference/navier-stokes-validation.md"


def prose(text: str) -> str:
    return textwrap.fill(" ".join(text.split()), 100, break_on_hyphens=False)


def table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    head, *body = (f"| {' | '.join(row)} |" for row in (heading, *rows))
    return "\n".join([head, "|" + "---|" * len(heading), *body])


def small(value: float) -> str:
    return f"{value:.1e}".replace("e-0", "e-")


def beside(name: str, grid: str, found: float, known: float) -> list[str]:
    return [name, grid, f"{found:.5g}", f"{known:.5g}", f"{found / known - 1:+.2%}"]


COMPARISON = "Quantity", "Cells", "Curlew", "Reference", "Difference"


def picture(figure: Figure, name: str, caption: str) -> str:
    figure.savefig(ROOT / f"docs/images/navier_stokes_{name}.png", metadata={"Software": None})
    return f"![{caption}](../images/navier_stokes_{name}.png)"


def new_figure() -> Figure:
    return Figure(figsize=(9, 3.2), dpi=100, layout="constrained")


def exact_solutions(curlew: Curlew) -> Iterator[str]:
    even_box = partial(studies.ethier_steinman, stretch=False)
    flows: list[tuple[str, studies.Exact, int, str]] = [
        ("Vortices in a wind; the scalar b is bounded", studies.drifting_vortices, 64, "128²"),
        ("Ethier and Steinman's flow through all faces", even_box, 16, "32³"),
        ("The same, stretched", studies.ethier_steinman, 16, "32³"),
        ("A circling wall, with rotation, stretched", studies.ekman_layer, 32, "64 deep"),
        ("A gravity wave, stretched", studies.gravity_wave, 32, "64²"),
        ("A heated pipe in a solid, with a bulk velocity", studies.pipe, 32, "64²"),
        ("The same, stretched", partial(studies.pipe, stretch=True), 16, "32²"),
    ]  # fmt: skip
    yield "## Exact solutions"
    yield prose("""The error is the root mean square of the difference, over that of the exact
        values. The order is measured from a grid with half as many cells along each axis.""")
    yield table(
        ["Flow", "Cells", "Quantity", "Error", "Order"],
        (
            ["" if row else title, "" if row else cells, f"`{name}`", small(error), f"{order:.2f}"]
            for title, study, n, cells in flows
            for row, (name, (error, order)) in enumerate(studies.orders(curlew, study, n).items())
        ),
    )


def invariants(curlew: Curlew) -> Iterator[str]:
    def row(steps: int) -> list[str]:
        history = studies.inviscid_box(curlew, steps).history
        losses = (1 - history[name][-1] / history[name][0] for name in ("energy", "variance"))
        return [str(steps), *map(small, losses), small(history["divergence"].max())]

    yield "## Invariants"
    yield prose("""This is random motion with no viscosity in a stretched 3-D box, up to a fixed
        time. The losses fall with the cube of the step, so they are the integrator's alone.""")
    heading = "Steps", "Energy lost", "A scalar's variance lost", "Largest divergence"
    yield table(heading, map(row, (20, 40, 80, 160)))


def taylor_green(curlew: Curlew) -> Iterator[str]:
    figure = new_figure()
    cases = (100, 64, tables.DISSIPATION_AT_100), (1600, 256, tables.DISSIPATION_AT_1600)
    curves = []
    for axes, (reynolds, n, known) in zip(figure.subplots(1, 2), cases, strict=True):
        curves.append(studies.taylor_green(curlew, reynolds, n))
        axes.plot(*curves[-1], label=f"Curlew, {n}³")
        axes.plot(*known.T, "k.", label="Published")
        axes.set(title=f"Re = {reynolds}", xlabel="t", ylabel="Mean dissipation", ylim=(0, 0.014))
        axes.legend()
    times, known = tables.DISSIPATION_AT_100.T
    apart = np.abs(np.interp(times, *curves[0]) / known - 1).max()
    peak = curves[1][1].max()
    yield "## The Taylor-Green vortex"
    yield picture(figure, "taylor_green", "Dissipation against time")
    yield prose(f"""At Re = 100 the dissipation is within {apart:.1%} of that of Brachet and others
        (1983), whose digitised curve is good to about 2%. At Re = 1600 its peak is {peak:.5f},
        which is {abs(peak / tables.PEAK_DISSIPATION - 1):.1%} from the
        {tables.PEAK_DISSIPATION:.5f} of Dairay and others (2017).""")


def convection(curlew: Curlew) -> Iterator[str]:
    rows = []
    for power, cells in (4, "64x64"), (6, "200x128"):
        nusselt = studies.cavity(curlew, 10**power, cells).history["Nu"][-1]
        name = f"Nusselt number of the heated cavity at Ra = 1e{power}"
        rows.append(beside(name, cells, nusselt, tables.CAVITY_NUSSELT[10**power]))
    onset = studies.critical_rayleigh(curlew, 32)
    rows.append(beside("Ra at which convection sets in", "32x32, stretched", onset, tables.ONSET))
    rate = studies.growth_rate(studies.orr_sommerfeld(curlew, [64, 512]), 250)
    name = "Growth rate of the Orr-Sommerfeld mode at Re = 7500"
    rows.append(beside(name, "64x512, stretched", rate, tables.ORR_SOMMERFELD))
    yield "## Convection and instability"
    yield table(COMPARISON, rows)
    yield prose("""The cavity's values are those of de Vahl Davis (1983) and Le Quere (1991). The
        others are eigenvalues of the linearised equations, and Curlew's come from the growth of a
        small ripple.""")


def cylinder(curlew: Curlew) -> Iterator[str]:
    figure, rows = new_figure(), []
    drag, lift = figure.subplots(1, 2)
    for cells in 20, 40:
        grid = f"{cells} a diameter"
        steady = Coefficients.of(studies.cylinder(curlew, 0.3, cells, 15), 0.3, 0)
        street = Coefficients.of(studies.cylinder(curlew, 1.5, cells, 9), 1.5, 8)
        rows += [
            beside("2D-1: drag", grid, steady.drag[-1], tables.STEADY_DRAG),
            beside("2D-1: lift", grid, steady.lift[-1], tables.STEADY_LIFT),
            beside("2D-2: peak drag", grid, street.drag.max(), tables.PEAK_DRAG),
            beside("2D-2: peak lift", grid, street.lift.max(), tables.PEAK_LIFT),
            beside("2D-2: Strouhal number", grid, street.strouhal(), tables.STROUHAL),
        ]
        drag.plot(street.time, street.drag, label=f"{cells} cells a diameter")
        lift.plot(street.time, street.lift)
    for axes, name, peak in (drag, "Drag", tables.PEAK_DRAG), (lift, "Lift", tables.PEAK_LIFT):
        axes.axhline(peak, color="k", linestyle=":", label="Published peak")
        axes.set(xlabel="t", ylabel=f"{name} coefficient")
    figure.legend(*drag.get_legend_handles_labels(), loc="outside upper center", ncols=3)
    yield "## A cylinder in a channel"
    yield prose("""These are the coefficients in the cases of Schaefer and Turek (1996), beside the
        converged values of the FeatFlow benchmark. The first is steady, and the second sheds
        vortices.""")
    yield table(COMPARISON, sorted(rows, key=lambda row: row[0]))
    yield picture(figure, "cylinder", "Drag and lift in the vortex street")


def channel_with_faults(curlew: Curlew) -> Output:
    faults = drills(
        {"fault": "kill", "rank": 0, "step": 8000}, {"fault": "host", "rank": 1, "step": 14000}
    )
    with some_hosts(3, curlew.folder) as hosts:
        deck, words = INPUTS / "flow/channel.yaml", (faults, "parallel.host_timeout=5")
        slots = "h1 slots=1\nh2 slots=1\nh3 slots=2\n"
        return start(curlew, hosts, *words, hostfile=slots, workers=2, deck=deck).wait(timeout=7200)


def wall_profiles(run: Output) -> tuple[float, np.ndarray]:
    """The bulk velocity, and the columns of tables.CHANNEL with the two halves folded."""
    mean = read_averages(run)[0]
    with h5py.File(run.dir / "averages.h5") as file:
        z, widths = file["grid/z"][...], np.diff(file["edges/z"])
    variances = [mean[2 * c] - mean[c.upper()] ** 2 for c in "uwv"]
    both = np.array([mean["U"], *variances, (mean["uw"] - mean["U"] * mean["W"]) * -np.sign(z)])
    folded = (both + both[:, ::-1]) / 2
    folded[1:4] **= 0.5
    columns = np.vstack([(1 + z) * tables.CHANNEL_RE_TAU, folded])[:, : len(z) // 2]
    return float(np.average(mean["U"], weights=widths)), columns


def channel(curlew: Curlew) -> Iterator[str]:
    run = channel_with_faults(curlew)
    bulk, found = wall_profiles(run)
    known, figure = tables.CHANNEL.T, new_figure()
    velocity, stresses = figure.subplots(1, 2)
    velocity.semilogx(found[0], found[1], label="Curlew")
    velocity.semilogx(known[0], known[1], "k.", label="Moser, Kim and Mansour")
    velocity.set(xlabel="Distance from the wall", ylabel="Mean velocity")
    for n, name in enumerate(["r.m.s. of u", "r.m.s. of w", "r.m.s. of v", "Mean of uw"], 2):
        stresses.plot(found[0], found[n], label=name)
        stresses.plot(known[0], known[n], "k.")
    stresses.set(xlabel="Distance from the wall")
    velocity.legend()
    stresses.legend(ncols=2)
    rank, host = run.summary["recoveries"]
    assert (rank["kind"], host["kind"]) == ("death", "host")
    window = read_averages(run)[1]
    with h5py.File(run.dir / "final.h5") as file:
        cells = "x".join(map(str, file.attrs["cells"]))
    yield "## A turbulent channel"
    yield prose(f"""This is [flow/channel.yaml](../../inputs/flow/channel.yaml), at Re_tau =
        {tables.CHANNEL_RE_TAU} in a box of 2π by π by 2, with no subgrid model. All figures are in
        wall units, and come from the deck's [averages](statistics.md): {window["samples"]} samples
        from t = {window["start"]:.0f} to {window["end"]:.0f}. The reference is Moser, Kim and
        Mansour (1999).""")
    yield table(
        COMPARISON,
        [
            beside("Bulk velocity", cells, bulk, tables.CHANNEL_BULK),
            beside("Peak of the r.m.s. of u", cells, found[2].max(), tables.CHANNEL_PEAK_RMS),
        ],
    )
    yield picture(figure, "channel", "The mean velocity and the Reynolds stresses")
    yield prose(f"""The run's {run.summary["step"]:,} steps took {minutes(run):.0f} minutes on two
        workers, which began on two [hosts](../contributing.md#test-hosts) joined by TCP. A
        [drill](../how-to/recovery.md#drills) killed a worker at step 8,000, and a standby took over
        in {rank["seconds"]:.1f} s. Another took a host down at step 14,000, and the job went on
        from memory {host["seconds"]:.1f} s after its last heartbeat.""")


def minutes(run: Output) -> float:
    """From its first file to its last. The summary counts only the last launch."""
    first, last = (path.stat().st_mtime for path in (run.snapshots[0], run.dir / "summary.json"))
    return (last - first) / 60


SECTIONS = exact_solutions, invariants, taylor_green, convection, cylinder, channel


def write(section: Callable[[Curlew], Iterator[str]]) -> str:
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Curlew(Build.find(), Path(folder))) as curlew,
    ):
        text = "\n\n".join(section(curlew))
    print(text, end="\n\n", flush=True)
    return text


def main() -> None:
    processor = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    parts = [
        "<!-- Generated: tests/navier_stokes/validation.py -->\n# Validation of Navier-Stokes",
        prose(f"""This page compares [`navier_stokes`](navier-stokes.md) with exact solutions and
            published values, in double precision and with default settings. One script writes it,
            on two cores of an {(processor or ["Arm processor"])[0]}. It takes about eight minutes,
            and then the time of the channel. The tests in that folder check most of the other
            cases, some on coarser grids."""),
        "```sh\nPYTHONPATH=tests/support python tests/navier_stokes/validation.py\n```",
    ]
    wanted = sys.argv[1:] or [section.__name__ for section in SECTIONS]
    written = re.split(r"\n\n(?=## )", PAGE.read_text().strip())[1:]
    for n, section in enumerate(SECTIONS):
        parts.append(write(section) if section.__name__ in wanted else written[n])
    PAGE.write_text("\n\n".join(parts) + "\n")


if __name__ == "__main__":
    main()
