"""The Python package with other people's software. Each test is skipped without what it needs."""

import os
import subprocess
import sys

import numpy as np
import pytest

from curlew import Simulation
from harness import ROOT
from launching import mpirun
from recovering import DECK

pytestmark = [pytest.mark.long, pytest.mark.usefixtures("in_tmp_path")]


def test_pytorch_shares_each_channel_in_both_directions():
    torch = pytest.importorskip("torch")
    simulation, twin = Simulation(DECK), Simulation(DECK)
    tensors = {name: torch.from_dlpack(view) for name, view in simulation.channels.items()}
    for name, tensor in tensors.items():
        assert tensor.data_ptr() == simulation[name].ctypes.data
        assert tensor.stride() == (8 * 53, 8)
    tensors["param_w"].mul_(0.5)
    twin["param_w"] *= 0.5
    simulation.step(20)
    twin.step(20)
    assert simulation.digest() == twin.digest()
    del simulation
    assert np.array_equal(tensors["param_w"].numpy(), twin["param_w"])


def test_jax_takes_a_copy_and_gives_values_back():
    jax = pytest.importorskip("jax")
    simulation = Simulation(DECK)
    view = simulation["param_w"]
    before, taken = view.copy(), jax.numpy.array(view)
    with pytest.raises(Exception, match="strid"):
        jax.numpy.from_dlpack(view)
    simulation["param_w"] = 2 * taken
    assert np.array_equal(taken, before)
    assert np.array_equal(view, 2 * before)


SHARDED = """
import numpy as np
import curlew  # a wheel of mpi4py then takes the same MPI
from mpi4py import MPI

deck = {"model": {"name": "diffusion", "source": "feed"}, "grid": {"cells": [37, 29]},
        "time": {"end": 0.01}}
start, *frames = np.random.default_rng(3).normal(size=(6, 29, 37))

def digest(comm):
    with curlew.Simulation(deck, comm=comm) as simulation:
        simulation["u"] = start[simulation.slices]
        simulation.feed("source", [frame[simulation.slices] for frame in frames])
        simulation.step(10)
        if not comm or comm.rank == 0:
            simulation["u"][0, 0] = 5
        simulation.checkpoint(f"by{comm.size}.h5" if comm else f"alone{world.rank}.h5")
        simulation.run()
        return simulation.digest()

world = MPI.COMM_WORLD
assert digest(world) == digest(world.Split(world.rank % 2)) == digest(None)
for overrides in ({"initial.u": "("} if world.rank == 2 else {}, {"grid.cells": [40 + world.rank]}):
    try:
        curlew.Simulation(deck, overrides, comm=world)
    except curlew.InputError as error:
        print(error, flush=True)
"""


def test_an_mpi4py_communicator_shards_the_grid(curlew):
    pytest.importorskip("mpi4py")
    launch = [*mpirun(curlew, 5)[:-1], sys.executable, "-c", SHARDED]
    stdout = curlew.spawn(launch, env={"PYTHONPATH": str(ROOT / "src/python")}).wait().stdout
    assert stdout.count("initial.u") == stdout.count("rank 1 has another deck") == 5


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_pip_installs_into_a_clean_environment(curlew, source):
    """With the libraries that the build under test found. From git, it builds the last commit."""
    cache = (curlew.build.folder / "CMakeCache.txt").read_text().splitlines()
    found = ("CMAKE_PREFIX_PATH:", "MPI_C_COMPILER:", "MPIEXEC_EXECUTABLE:", "HDF5_ROOT:")
    env = {name: value for name, value in os.environ.items() if name != "CURLEW_LIBRARY"}
    env["CMAKE_ARGS"] = " ".join(f"-D{line}" for line in cache if line.startswith(found))

    def run(*argv):
        return subprocess.run(argv, env=env, check=True, stdout=subprocess.PIPE, text=True).stdout

    run("/usr/bin/python3", "-m", "venv", "--without-pip", "clean")
    what = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", ROOT)
        (what,) = curlew.folder.glob("curlew-*.whl")
    run(sys.executable, "-m", "pip", "--python", "clean/bin/python", "install", what)
    run("clean/bin/curlew", "new", "front")
    run("clean/bin/curlew", "run", "front.yaml", "-n", "2")
    assert run("clean/bin/curlew", "render", "out/front") == "u.png\n"
    engine = "import importlib.metadata as m; print(m.entry_points(group='xarray.backends'))"
    assert "curlew_xarray:CurlewBackend" in run("clean/bin/python", "-c", engine)
    assert list(curlew.folder.glob("clean/lib/*/site-packages/curlew_xarray/__init__.py"))
    script = "import ssl, numpy, h5py, curlew"
    script += "; s = curlew.Simulation('front.yaml'); s.run(); print(s.digest())"
    script += "; print(curlew.open_results('out/front').summary['digest'])"
    assert (
        run("clean/bin/python", "-c", script).split()
        == [curlew.run(curlew.folder / "front.yaml").digest] * 2
    )
