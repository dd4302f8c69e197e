"""Diffusion by the plain C loop of peer_loop.c."""

import ctypes
from functools import partial
from pathlib import Path

import numpy as np

from machine import compile_c
from peer import read_task
from peer_host import Solver, host
from problems import Problem


def _solver(library: ctypes.CDLL, problem: Problem) -> Solver:
    arrays = [np.pad(problem.initial("u"), 1) for _ in range(2)]
    sizes = [ctypes.c_long(n) for n in arrays[0].shape]
    weights = [ctypes.c_float(problem.dt * n * n) for n in reversed(problem.shape)]

    def advance(steps: int) -> None:
        library.diffuse(*(array.ctypes for array in arrays), *sizes, *weights, ctypes.c_long(steps))
        if steps % 2:
            arrays.reverse()

    return Solver("-O3 -march=native", advance, lambda: {"u": arrays[0][1:-1, 1:-1]})


if __name__ == "__main__":
    task = read_task()
    path = Path(task["disk"]) / "loop.so"
    compile_c("peer_loop.c", path, "-shared", "-fPIC")
    host(task, [partial(_solver, ctypes.CDLL(str(path)))])
