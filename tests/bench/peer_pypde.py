"""The Cahn-Hilliard equation in py-pde, with Euler steps in a loop that Numba compiles."""

import numpy as np
import pde

from equations_problems import Mixture
from peer import read_task, seconds_of, serve


def main() -> None:
    task = read_task()
    small, timed = Mixture(**task["small"]), Mixture(**task["timed"])
    equation = pde.PDE(
        {"c": "M*laplace(10*(c - 0.3)*(0.7 - c)*(1 - 2*c) - kappa*laplace(c))"},
        consts={"M": timed.MOBILITY, "kappa": timed.KAPPA},
    )
    state = pde.ScalarField(pde.UnitGrid([timed.side] * 2, periodic=True), timed.start())
    stepper = pde.EulerSolver(equation, backend="numba").make_stepper(state, timed.DT)
    stepper(state, 0.0, small.steps * small.DT)  # compiles it, so both runs share one grid
    np.save(task["answer"], state.data)

    def rate() -> float:
        seconds = seconds_of(lambda: stepper(state, 0.0, timed.steps * timed.DT))
        return timed.steps * timed.side**2 / seconds

    serve(f"{pde.__version__}, Numba", rate)


if __name__ == "__main__":
    main()
