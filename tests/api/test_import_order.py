"""The library loads after other modules, also into Debian's Python with its older libraries."""

import sys

import pytest

from harness import INPUTS, ROOT

pytestmark = pytest.mark.long

SYSTEM_PYTHON = "/usr/bin/python3"
ON_PATH = {"PYTHONPATH": str(ROOT / "src/python")}
TYPED = {
    "model": {"name": "equations", "equations": ["dt(u) = 0.5*lap(u) - u*u"]},
    "grid": {"cells": [16, 12]},
    "initial": {"u": "1.5e-1*sin(x) + y"},
    "time": {"steps": 3},
}
PETSC = INPUTS / "flow_taylor_green.yaml"
SMALL = {"grid.cells": [16, 16], "time.end": 0.01, "model.solver": "petsc"}
SIMULATE = f"""
import curlew
for deck, overrides in ({TYPED}, None), ({str(PETSC)!r}, {SMALL}):
    with curlew.Simulation(deck, overrides, comm=comm) as simulation:
        simulation.run()
        print(simulation.digest())
"""
WORLD = "from mpi4py.MPI import COMM_WORLD as comm"
# As any C++ extension does that has used a stream.
LOCALES = "import ctypes; ctypes.CDLL('libstdc++.so.6', ctypes.RTLD_{})._ZNSt6locale7classicEv()"


@pytest.fixture(scope="module")
def digests(module_curlew):
    words = [f"{key}={value}" for key, value in SMALL.items()]
    return [module_curlew.run(TYPED).digest, module_curlew.run(PETSC, *words).digest]


def simulate(curlew, python, first, expect=0, **env):
    script = f"comm = None\n{first}\n{SIMULATE}"
    return curlew.spawn([python, "-B", "-c", script], env=ON_PATH | env).wait(expect)


@pytest.mark.parametrize(
    "first", ["import ssl", "import numpy, h5py", LOCALES.format("LOCAL"), LOCALES.format("GLOBAL")]
)
def test_after_the_systems_libraries(curlew, digests, first):
    assert simulate(curlew, SYSTEM_PYTHON, first).stdout.split() == digests


def test_after_pytorch(curlew, digests):
    pytest.importorskip("torch")
    assert simulate(curlew, sys.executable, "import torch").stdout.split() == digests


def test_after_an_mpi4py_that_was_told_which_mpi_to_take(curlew, digests):
    pytest.importorskip("mpi4py")
    library = curlew.build.mpiexec.parents[1] / "lib/libmpi.so"
    done = simulate(curlew, sys.executable, WORLD, MPI4PY_LIBMPI=str(library))
    assert done.stdout.split() == digests


def test_after_an_mpi4py_that_took_debians_older_mpi(curlew):
    pytest.importorskip("mpi4py")
    done = simulate(curlew, sys.executable, WORLD, expect=1, MPI4PY_LIBMPI="libmpi.so.40")
    assert "mpi4py has loaded another MPI" in done.stderr


def test_a_communicator_of_another_mpi_is_refused(curlew):
    """The other is a stand-in, which loads beside Curlew's as MPICH does beside Open MPI."""
    (curlew.folder / "other.c").write_text("int PMPI_Init(void) { return 0; }")
    curlew.spawn(["cc", "-shared", "-fPIC", "other.c", "-o", "other.so"]).wait()
    other = "import sys, types; comm = types.SimpleNamespace(__file__='./other.so')\n"
    done = simulate(curlew, sys.executable, other + "sys.modules['mpi4py.MPI'] = comm", expect=1)
    assert "InputError: mpi4py has loaded another MPI" in done.stderr
