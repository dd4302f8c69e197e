"""Typed equations on one core: against the built-in diffusion, Devito, PyClaw and py-pde.

The cases of PyClaw and py-pde run only when named, and only they install those two.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

import runner
from acoustic_cases import PEERS as DEVITO_FORMS
from benchmark import HERE, ROOT, Bench, BenchError, Case, Comparison, Figure, Row, pinned
from equations_problems import Gas, Mixture, Shot
from peer import seconds_of, start_peer
from peer_cases import PEER_CASES, TOLERANCE, take_turns
from problems import Problem


def _difference(peer: str, gap: NDArray[Any], change: NDArray[Any], tolerance: float) -> float:
    difference = float(np.linalg.norm(gap) / np.linalg.norm(change))
    if not difference <= tolerance:
        raise BenchError(f"the answer of {peer} differs from Curlew's by {difference:.1e}")
    return difference


def _answer(bench: Bench, deck: runner.Deck, *names: str) -> NDArray[np.float64]:
    with runner.start(bench, deck) as job:
        job.finish()
        return np.squeeze([job.field(name, np.float64) for name in names])


def _file(path: Path, values: NDArray[Any]) -> dict[str, Path]:
    np.save(path, values)
    return {"file": path}


# ---- Diffusion ----

TYPED_DIFFUSION = {
    "constants.D": 1,
    "model.name": "equations",
    "model.equations": ["dt(u) = D*lap(u)"],
    "model.integrator": "euler",
    "model.precision": "single",
    "model.subnormals": "keep",
}


def diffusion(name: str, bench: Bench) -> Iterator[Figure]:
    case = PEER_CASES[name]

    def decks(problem: Problem) -> tuple[runner.Deck, runner.Deck]:
        built_in = problem.deck(bench.scratch)
        return built_in | TYPED_DIFFUSION, built_in

    ours, theirs = (_answer(bench, deck, "u") for deck in decks(case.small))
    gap = _difference("diffusion", theirs - ours, ours - case.small.initial("u"), TOLERANCE)
    pair = decks(bench.sized(case.full, case.small))
    turns = np.array([[runner.run(bench, d).rate for d in pair] for _ in range(bench.repeats)])
    typed, built_in = np.median(turns, axis=0) / 1e9
    yield Figure(
        f"Speed of typed {case.title}, of built-in",
        list(100 * turns[:, 0] / turns[:, 1]),
        "%",
        at_least=90,
        note=f"{typed:.3g} against {built_in:.3g} Gcell/s; the answers differ by {gap:.1e}",
    )


# ---- Acoustic waves ----

# Its receivers are at cell centres, where Devito's weights and Curlew's are the same. The two damp
# by different terms, so the traces agree closely only until the layers' faint echoes arrive.
SMALL_SHOT = Shot(side=80, steps=480, receivers=17)
STEPS_BEFORE_ECHO, ECHO_TOLERANCE = 140, 0.02


def _silent_deck(bench: Bench, shot: Shot) -> dict[str, Any]:
    return {
        "constants.c": _file(bench.scratch / f"speed-{shot.side}.npy", shot.speed()),
        "model.name": "equations",
        "model.equations": ["dtt(p) = c^2*lap(p)"],
        "model.order": 8,
        "model.precision": "single",
        "grid.cells": [shot.side] * 3,
        "grid.upper": shot.side,
        "boundary.all": {"absorbing": shot.LAYER},
        "time.dt": shot.DT,
        "time.steps": shot.steps,
    }


def _points(shot: Shot) -> dict[str, Any]:
    signal, (first, last) = f"ricker({shot.FREQUENCY}, t - {shot.DELAY})", shot.line
    return {
        "sources": [{"field": "p", "at": shot.source, "signal": signal}],
        "output.receivers.line": {"from": first, "to": last, "count": shot.receivers},
    }


def _traces(bench: Bench, shot: Shot) -> NDArray[np.float32]:
    with runner.start(bench, _silent_deck(bench, shot) | _points(shot)) as job:
        job.finish()
        with h5py.File(job.output / "receivers.h5") as file:
            return np.asarray(file["line/p"])


def acoustic(bench: Bench) -> Iterator[Row]:
    shot = Shot(side=bench.sized(320, 80), steps=bench.sized(200, 20), receivers=1000)
    traces, answer = _traces(bench, SMALL_SHOT), bench.scratch / "answer.npy"
    task = {"small": asdict(SMALL_SHOT), "timed": asdict(shot), "answer": answer}
    silent = _silent_deck(bench, shot)
    with ExitStack() as stack:
        peers, gaps = [], []
        for name, folded in DEVITO_FORMS.items():
            peer = stack.enter_context(start_peer("peer_devito_shot.py", task | {"folded": folded}))
            gap, early = np.load(answer) - traces, slice(STEPS_BEFORE_ECHO)
            _difference(name, gap[early], traces[early], TOLERANCE)
            gaps.append(_difference(name, gap, traces, ECHO_TOLERANCE))
            peers.append(peer)
        turns = [
            [runner.run(bench, deck).rate for deck in (silent, silent | _points(shot))]
            + [peer.rate() for peer in peers]
            for _ in range(bench.repeats)
        ]
    without, ours, *theirs = (list(rates) for rates in zip(*turns, strict=True))
    title = "typed acoustic shot, order 8, 320³"
    for name, peer, rates, gap in zip(DEVITO_FORMS, peers, theirs, gaps, strict=True):
        yield Comparison(title, 1, name, ours, rates, 1.5, gap, settings=f"{name}: {peer.settings}")
    yield Figure(
        f"The {title}, without its source and receivers",
        [rate / 1e9 for rate in without],
        "Gcell/s",
        note=f"with them it has {median(ours) / median(without):.0%} of this speed",
    )


# ---- The Euler and Cahn-Hilliard equations ----


def _install_peers() -> None:
    """Clawpack is compiled for this processor, as the other codes are, so no wheel is kept."""
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    command += ["--no-cache-dir", "-r", str(HERE / "requirements-equations.txt")]
    if subprocess.call(command, stdout=sys.stderr, env=os.environ | {"FFLAGS": "-march=native"}):
        raise BenchError("Clawpack and py-pde could not be installed; Clawpack needs gfortran")


def _gas_deck(bench: Bench, gas: Gas) -> runner.Deck:
    return {
        "constants.gamma": gas.GAMMA,
        "model.name": "equations",
        "model.let": {
            "u": "mx/rho",
            "v": "my/rho",
            "p": "(gamma - 1)*(E - (mx*u + my*v)/2)",
            "c": "sqrt(gamma*p/rho)",
        },
        "model.equations": [
            "dt(rho) = -flux(mx, my)",
            "dt(mx) = -flux(mx*u + p, mx*v)",
            "dt(my) = -flux(my*u, my*v + p)",
            "dt(E) = -flux((E + p)*u, (E + p)*v)",
        ],
        "model.wave_speed": ["abs(u) + c", "abs(v) + c"],
        "model.positive": ["rho", "p"],
        "model.order": 6,
        "model.integrator": "rk3",
        "model.precision": "double",
        "grid.cells": [gas.side] * 2,
        "boundary.all": "periodic",
        "initial": {
            name: _file(bench.scratch / f"{name}-{gas.side}.npy", values)
            for name, values in zip(gas.FIELDS, gas.start(), strict=True)
        },
        "time.dt": gas.dt,
        "time.steps": gas.steps,
    }


def euler(bench: Bench) -> Iterator[Comparison]:
    """Finite differences meet finite volumes, which agree only to second order."""
    _install_peers()
    small, timed = Gas(side=96, steps=48), Gas(side=bench.sized(512, 64), steps=5)
    answer = bench.scratch / "answer.npy"
    ours = _answer(bench, _gas_deck(bench, small), *small.FIELDS)
    task = {"small": asdict(small), "timed": asdict(timed), "answer": answer}
    with start_peer("peer_pyclaw.py", task) as peer:
        gap = _difference("PyClaw", np.load(answer) - ours, ours - small.start(), TOLERANCE)
        deck = _gas_deck(bench, replace(timed, steps=bench.sized(100, 10)))
        _, rates, (theirs,) = take_turns(bench, deck, 1, [peer])
    title, settings = "typed Euler, WENO5, RK3, f64, 512²", f"PyClaw: {peer.settings}"
    yield Comparison(title, 1, "PyClaw", rates, theirs, 6, gap, settings=settings)


def _mixture_deck(bench: Bench, mixture: Mixture) -> runner.Deck:
    return {
        "constants": {"M": mixture.MOBILITY, "kappa": mixture.KAPPA},
        "model.name": "equations",
        "model.let.f": "5*(c - 0.3)^2*(0.7 - c)^2",
        "model.equations": ["dt(c) = M*lap(diff(f, c) - kappa*lap(c))"],
        "model.integrator": "euler",
        "model.precision": "double",
        "grid.cells": [mixture.side] * 2,
        "grid.upper": mixture.side,
        "boundary.all": "periodic",
        "initial.c": _file(bench.scratch / "c.npy", mixture.start()),
        "time.dt": mixture.DT,
        "time.steps": mixture.steps,
    }


def cahn_hilliard(bench: Bench) -> Iterator[Comparison]:
    _install_peers()
    small, timed = Mixture(side=200, steps=500), Mixture(side=200, steps=bench.sized(10_000, 100))
    answer = bench.scratch / "answer.npy"
    ours = _answer(bench, _mixture_deck(bench, small), "c")
    task = {"small": asdict(small), "timed": asdict(timed), "answer": answer}
    with start_peer("peer_pypde.py", task) as peer:
        gap = _difference("py-pde", np.load(answer) - ours, ours - small.start(), 1e-12)
        deck = _mixture_deck(bench, replace(timed, steps=5 * timed.steps))
        _, rates, (theirs,) = take_turns(bench, deck, 1, [peer])
    title, settings = "typed Cahn-Hilliard, Euler, f64, 200²", f"py-pde: {peer.settings}"
    yield Comparison(title, 1, "py-pde", rates, theirs, 2, gap, settings=settings)


def pfhub(bench: Bench) -> Iterator[Figure]:
    """Whole runs of PFHub's benchmark 1b to t = 1000, with implicit terms and without."""
    out, cache = bench.scratch / "out", str(bench.scratch / "cache")
    deck = ("run", ROOT / "inputs/materials/cahn_hilliard.yaml", "--force", f"output.dir={out}")

    def run(*changes: str) -> tuple[float, float]:
        _curlew(bench, cache, *deck, *changes, "time.steps=1")  # so that it has been compiled
        ends = (f"time.end={bench.sized(1000, 5)}", "output.interval=100")
        seconds = seconds_of(partial(_curlew, bench, cache, *deck, *changes, *ends))
        return seconds, np.genfromtxt(out / "history.csv", delimiter=",", names=True)["F"][-1]

    explicit, reference = run("model.equations=dt(c) = M*lap(diff(f, c) - kappa*lap(c))")
    implicit = [run() for _ in range(bench.repeats)]
    gains = [explicit / seconds for seconds, _ in implicit]
    gap = 100 * abs(implicit[0][1] / reference - 1)
    note = f"the explicit run takes {explicit:.1f} s"
    yield Figure("PFHub 1b: explicit time over implicit time", gains, "times", 10, note=note)
    yield Figure("PFHub 1b: difference in the free energy", [gap], "%", at_most=1)


# ---- The wait for the first step ----


def _curlew(bench: Bench, cache: str, *arguments: object) -> None:
    command, env = pinned(1, bench.curlew, *arguments), os.environ | {"CURLEW_CACHE": cache}
    done = subprocess.run(
        command, capture_output=True, text=True, env=env, timeout=runner.TIMEOUT, check=False
    )
    if done.returncode != 0:
        raise BenchError(f"curlew exited with status {done.returncode}: {done.stderr}")


def first_step(bench: Bench) -> Iterator[Figure]:
    """A whole run of one step is timed, so writing its results counts against it."""
    for deck in ("materials/cahn_hilliard.yaml", "gas/orszag_tang.yaml"):
        run = ("run", ROOT / "inputs" / deck, "--force", "time.steps=1")
        new, cached = [], []
        for _ in range(bench.repeats):
            cache = tempfile.mkdtemp(dir=bench.scratch)
            one_step = partial(_curlew, bench, cache, *run, f"output.dir={bench.scratch / 'out'}")
            new.append(seconds_of(one_step))
            cached.append(seconds_of(one_step))
        yield Figure(f"A run of one step of {deck}, new", new, "s", at_most=5)
        yield Figure(f"A run of one step of {deck}, cached", cached, "s", at_most=0.5)


CASES = (
    Case("typed_diffusion", "2-D, against the built-in model", partial(diffusion, "diffusion")),
    Case("typed_diffusion3d", "3-D, against the built-in model", partial(diffusion, "diffusion3d")),
    Case("typed_acoustic", "a shot with receivers and absorbing layers, against Devito", acoustic),
    Case("typed_euler", "gas dynamics with WENO5, against PyClaw; only if named", euler, False),
    Case("typed_spinodal", "Cahn-Hilliard, against py-pde; only if named", cahn_hilliard, False),
    Case("typed_implicit", "PFHub 1b, with implicit terms and without", pfhub),
    Case("typed_first_step", "the wait for the first step, new and cached", first_step),
)
