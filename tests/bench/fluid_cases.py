"""navier_stokes against CaNS, whose program is named by CURLEW_BENCH_CANS, its memory, and the
cost of averages.

CaNS is to be built in double precision with FFLAGS_OPT_MAX=1, which gives -Ofast -march=native.
CURLEW_BENCH_MPIEXEC names the launcher of its MPI (default: mpiexec)."""

import os
import re
import resource
import statistics
import subprocess
from collections.abc import Iterator
from itertools import combinations_with_replacement
from typing import Any

import numpy as np

import runner
from benchmark import ONE_HOST, Bench, BenchError, Case, Comparison, Figure, pinned
from memory_cases import peak_memory

VISCOSITY = 1 / 1600
TARGETS = {128: 3, 256: 2.5}


def _deck(side: int, walls: bool, steps: int) -> dict[str, Any]:
    """The Taylor-Green vortex, with the default checks and commits."""
    across = "no_slip" if walls else "periodic"
    return {
        "model.name": "navier_stokes",
        "model.viscosity": VISCOSITY,
        "grid.cells": [side] * 3,
        "grid.upper": "2*pi",
        "boundary": {"all": "periodic", "z_low": across, "z_high": across},
        "initial": {"u": "sin(x)*cos(y)*cos(z)", "v": "-cos(x)*sin(y)*cos(z)"},
        "time.steps": steps,
        "output.fields": ["u"],
    }


def _unlimit_stack() -> None:
    resource.setrlimit(resource.RLIMIT_STACK, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


def _cans(bench: Bench, side: int, walls: bool, steps: int, cores: int, dt: float = -1) -> float:
    """Cell updates a second, from the median of the times that CaNS gives for its steps. That
    leaves out its checks, and its output."""
    program = os.environ.get("CURLEW_BENCH_CANS")
    if not program:
        raise BenchError("set CURLEW_BENCH_CANS to the path of CaNS's program")
    faces = "'P','P', 'P','P', '{0}','{0}'"
    lines = [
        f"ng = {side},{side},{side}, l = 3*{2 * np.pi!r}, gtype = 1, gr = 0.",
        f"cfl = 0.95, dtmax = 1e5, dt_f = {dt}, visci = {1 / VISCOSITY}, inivel = 'tgv'",
        f"nstep = {steps}, stop_type = T,F,F, is_overwrite_save = T, icheck = 10, isave = 1000",
        "iout0d = 1000, iout1d = 1000, iout2d = 1000, iout3d = 1000, dims = 0,0",
        *(f"cbcvel(0:1,1:3,{c}) = {faces.format('D' if walls else 'P')}" for c in (1, 2, 3)),
        f"cbcpre(0:1,1:3) = {faces.format('N' if walls else 'P')}",
    ]
    options = "&numerics\n/\n&other_options\nis_debug = F, is_timing = T\n/\n&io\n/\n"
    (bench.scratch / "data").mkdir(exist_ok=True)
    (bench.scratch / "input.nml").write_text("\n".join(["&dns", *lines, "/", options]))
    launcher = os.environ.get("CURLEW_BENCH_MPIEXEC", "mpiexec")
    done = subprocess.run(
        pinned(cores, launcher, *ONE_HOST.split(), "-n", cores, os.path.abspath(program)),
        cwd=bench.scratch,
        preexec_fn=_unlimit_stack,
        capture_output=True,
        text=True,
        timeout=runner.TIMEOUT,
        check=False,
    )
    seconds = re.findall(r"elapsed time: *\n *(\S+)", done.stdout)
    if done.returncode or len(seconds) != steps:
        raise BenchError(f"CaNS failed: {(done.stdout + done.stderr).strip()[-300:]}")
    return side**3 / statistics.median(map(float, seconds))


def _difference(bench: Bench, walls: bool) -> float:
    """In u after some steps on a small grid, as a share of its change."""
    side, steps, dt = 32, 50, 0.01
    _cans(bench, side, walls, steps, 1, dt)
    (saved,) = (bench.scratch / "data").glob("fld*u*.bin")
    faces = np.fromfile(saved, count=side**3).reshape(side, side, side)
    ours = []
    for taken in 0, steps:
        with runner.start(bench, _deck(side, walls, taken) | {"time.dt": dt}) as job:
            job.finish()
            ours.append(job.field("u", np.float64))
    theirs = (faces + np.roll(faces, 1, axis=2)) / 2
    difference = float(np.abs(ours[1] - theirs).max() / np.abs(ours[1] - ours[0]).max())
    if not difference < 1e-5:
        raise BenchError(f"CaNS's answer differs by {difference:.2g} of the change")
    return difference


def against_cans(bench: Bench) -> Iterator[Comparison]:
    for walls in True, False:
        difference = _difference(bench, walls)
        for side in bench.sized((128, 256), (32,)):
            steps = 60 if side < 256 else 20
            for cores in bench.cores:
                workers = cores if cores > 1 else None
                turns = [
                    (
                        runner.run(bench, _deck(side, walls, steps), cores, workers).rate,
                        _cans(bench, side, walls, steps // 4, cores),
                    )
                    for _ in range(bench.repeats)
                ]
                yield Comparison(
                    title=f"Navier-Stokes, {'walls in z' if walls else 'periodic'}, {side}³",
                    cores=cores,
                    peer="CaNS",
                    curlew_rates=[ours for ours, _ in turns],
                    peer_rates=[theirs for _, theirs in turns],
                    target=TARGETS.get(side),
                    difference=difference,
                    layout="workers" if workers else "",
                    settings="MPI ranks, explicit diffusion",
                )


def memory(bench: Bench) -> Iterator[Figure]:
    side = bench.sized(256, 64)
    for workers in None, 2:
        small, large = (peak_memory(bench, _deck(n, True, 12), workers) for n in (16, side))
        yield Figure(
            f"Peak memory, navier_stokes on {side}³, {workers or 1} of the cores",
            [(large - small) * (workers or 1) / side**3],
            "bytes a cell",
            at_most=bench.sized(130, None),
            note=f"plus {small / 1e6:.0f} MB a worker",
        )


def _per_step(bench: Bench, deck: dict[str, Any], cores: int) -> float:
    """The run's time over that of its steps, which leaves out the drift of the machine's speed."""
    seconds = runner.run(bench, deck, cores, cores if cores > 1 else None).summary["seconds"]
    stepping = seconds["interior"] + seconds["solver"] + seconds["halo_wait"]
    return float(sum(seconds.values()) / stepping)


def averages(bench: Bench) -> Iterator[Figure]:
    side = bench.sized(128, 32)
    plain = _deck(side, True, bench.sized(400, 20))
    products = [*"uvw", *(f"{a}*{b}" for a, b in combinations_with_replacement("uvw", 2))]
    of = {text.replace("*", ""): text for text in products}
    for cores in bench.cores:
        without = statistics.median(_per_step(bench, plain, cores) for _ in range(bench.repeats))
        for over in "xy", "z", "":
            deck = plain | {"output.averages": {"every": 5, "over": list(over), "of": of}}
            yield Figure(
                f"Nine averages over {', '.join(['time', *over])}, {side}³, {cores} of the cores",
                [100 * (_per_step(bench, deck, cores) / without - 1) for _ in range(bench.repeats)],
                "% more time",
                at_most=bench.sized(5, None),
            )


CASES = (
    Case("averages", "the cost of nine averages at every fifth step", averages, False),
    Case("cans", "navier_stokes against CaNS; see CURLEW_BENCH_CANS", against_cans, False),
    Case("fluid_memory", "the peak memory of navier_stokes", memory),
)
