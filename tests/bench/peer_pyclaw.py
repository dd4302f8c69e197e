"""The Euler equations in PyClaw's SharpClaw: WENO5 by components, SSP33, and Fortran kernels.

The Riemann solver and the WENO5 routine are chosen by trial.
"""

import itertools
import os
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from equations_problems import Gas
from peer import read_task, seconds_of, serve

RIEMANN_SOLVERS = ("euler_4wave_2D", "euler_hlle_2D")
LIM_TYPES = (2, 3)  # WENO of any order, and WENO5 alone


def _solve(gas: Gas, riemann_solver: str, lim_type: int) -> tuple[Any, float]:
    """The last state, and the cell updates a second after the first step."""
    from clawpack import pyclaw, riemann  # late, because it opens pyclaw.log in this folder

    solver = pyclaw.SharpClawSolver2D(getattr(riemann, riemann_solver))
    solver.kernel_language, solver.time_integrator = "Fortran", "SSP33"
    solver.lim_type, solver.weno_order, solver.char_decomp = lim_type, 5, 0
    solver.dt_variable, solver.dt, solver.dt_initial = False, gas.dt, gas.dt
    solver.cfl_desired, solver.cfl_max = 0.9, 1
    solver.all_bcs = pyclaw.BC.periodic
    domain = pyclaw.Domain([0, 0], [1, 1], [gas.side] * 2)
    solution = pyclaw.Solution(len(gas.FIELDS), domain)
    solution.problem_data["gamma"] = gas.GAMMA
    solution.q[...] = gas.start().swapaxes(1, 2)
    solver.setup(solution)
    solver.evolve_to_time(solution, gas.dt)
    seconds = seconds_of(lambda: solver.evolve_to_time(solution, gas.steps * gas.dt))
    return solution.q.swapaxes(1, 2), (gas.steps - 1) * gas.side**2 / seconds


def _advance(gas: Gas, riemann_solver: str, lim_type: int) -> tuple[Any, float]:
    """In a process of its own, because lim_type 3 can allocate its Fortran workspace only once."""
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(_solve, gas, riemann_solver, lim_type).result()


def main() -> None:
    task = read_task()
    small, timed = Gas(**task["small"]), Gas(**task["timed"])
    os.chdir(Path(task["answer"]).parent)
    choices = itertools.product(RIEMANN_SOLVERS, LIM_TYPES)
    best = max(choices, key=lambda choice: _advance(Gas(timed.side, 3), *choice)[1])
    np.save(task["answer"], _advance(small, *best)[0])
    settings = f"{version('clawpack')}, {best[0]}, lim_type {best[1]}"
    serve(settings, lambda: _advance(timed, *best)[1])


if __name__ == "__main__":
    main()
