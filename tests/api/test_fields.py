"""Fields by name, from C and from Python: in both precisions, many at once, and staggered."""

import sys

import numpy as np
import pytest

import decaying
from curlew import InputError, Simulation
from harness import INPUTS, ROOT
from launching import mpirun

pytestmark = pytest.mark.usefixtures("in_tmp_path")

# Positions on this grid are exact, so that a program and an expression give the same values.
SOUND = {
    "model": {"name": "staggered", "file": str(ROOT / "tests/support/staggered.c")},
    "grid": {"cells": [16, 16]},
    "boundary": {"all": {"neumann": 0}},
    "time": {"steps": 12, "dt": 2**-7},
}
ROD = {"model": {"name": "diffusion"}, "grid": {"cells": [30, 20]}, "time": {"steps": 50}}
DOUBLE = {"model.precision": "double"}


def sloping(names):
    """What fields.c and SHARDED write, as a deck's initial fields."""
    return {"initial": {name: f"{ord(name[-1])}*x + y" for name in names}}


def cases(curlew):
    """Decks to embed, each with the digest that `curlew run` gives from the written values."""
    wide = decaying.deck(curlew.folder) | {"grid": {"cells": [16, 16]}}
    start = sloping(wide["initial"])
    fed = wide | {"model": wide["model"] | {"source": "feed"}}
    yield fed, curlew.run(wide | start, "model.source=0.1 + x").digest
    yield SOUND, curlew.run(SOUND | sloping(["p", "u", "v", "w", "dye"])).digest


def test_a_c_program_writes_every_field_on_any_number_of_ranks(curlew):
    program = curlew.build.folder / "tests/api/embedding_fields"
    for deck, digest in cases(curlew):
        for ranks in (1, 3):
            argv = [*mpirun(curlew, ranks)[:-1], program, curlew.write_deck(deck)]
            assert curlew.spawn(argv).wait().stdout.split() == [digest] * ranks


# The communicator is made with ctypes, so that this needs no mpi4py.
SHARDED = """
import ctypes, os, sys, types
import curlew
import numpy as np

mpi = ctypes.CDLL(os.environ["CURLEW_LIBRARY"])
mpi.MPI_Init(None, None)
world = types.SimpleNamespace(py2f=lambda: 0, Is_inter=lambda: False)
with curlew.Simulation(sys.argv[1], comm=world) as simulation:
    assert simulation.shape != simulation.grid_shape
    for name in [*simulation.fields, *simulation.walls]:
        at = simulation.coordinates_of(name)
        simulation[name] = ord(name.split(".")[0][-1]) * at["x"] + at["y"][:, None]
    if "source: feed" in simulation.deck:
        simulation.feed("source", np.full(simulation.shape, 0.1) + simulation.coordinates["x"])
    simulation.run()
    print(f"{simulation.digest()} ", end="")  # in one write, so that ranks do not interleave
mpi.MPI_Finalize()
"""


def test_python_writes_every_field_on_three_ranks(curlew):
    for deck, digest in cases(curlew):
        argv = [*mpirun(curlew, 3)[:-1], sys.executable, "-c", SHARDED, curlew.write_deck(deck)]
        job = curlew.spawn(argv, env={"PYTHONPATH": str(ROOT / "src/python")})
        assert job.wait().stdout.split() == [digest] * 3


@pytest.mark.parametrize(
    ("fields", "precision", "dtype", "tolerance"),
    [
        (20, "double", np.float64, 1e-13),
        (20, "single", np.float32, 1e-4),
        pytest.param(64, "double", np.float64, 1e-12, marks=pytest.mark.long),
    ],
)
def test_views_follow_the_exact_solution(tmp_path, fields, precision, dtype, tolerance):
    with Simulation(decaying.deck(tmp_path, fields), {"model.precision": precision}) as simulation:
        assert simulation.fields == {f"f{n}": None for n in range(fields)}
        assert (simulation.dtype, simulation.walls) == (dtype, ())
        views = [simulation[name] for name in simulation.fields]
        simulation.run()
        x = simulation.coordinates_of("f0")["x"]
    del simulation
    for n, view in enumerate(views):
        assert (view.dtype, view.shape) == (dtype, (9, 16))
        assert np.abs(view - decaying.exact(n, decaying.STEPS, x)).max() < tolerance


def test_what_needs_pinn_cells_says_so():
    simulation = Simulation(ROD, DOUBLE)
    for member in ("cells", "channels"):
        with pytest.raises(InputError, match=r"only in single precision; .* by name: u"):
            getattr(simulation, member)
    for method in (simulation.__getitem__, simulation.on_device, simulation.coordinates_of):
        with pytest.raises(KeyError, match=r"'param_w'; there are u.$"):
            method("param_w")


def test_a_bad_write_names_its_field(tmp_path):
    simulation = Simulation(decaying.deck(tmp_path))
    simulation["f19"][2, 3] = np.inf
    with pytest.raises(InputError, match=r"field f19 starts as inf in cell \[3, 2\]"):
        simulation.step()


def test_a_feed_keeps_double_precision():
    simulation = Simulation(ROD, DOUBLE | {"model.source": "feed", "time.dt": 2**-13})
    simulation.feed("source", np.full((20, 30), 0.1))
    simulation.step()
    assert (simulation["u"] == 0.1 * 2**-13).all()


def test_a_staggered_field_lies_on_faces_and_has_walls():
    words = {"initial.u": "x + 100*y", "initial.dye": "x + 100*y + 1"}
    simulation = Simulation(SOUND, words)
    assert set(simulation.walls) == {
        *("u.x_low", "v.y_low", "dye.x_low", "dye.y_low", "dye.x_low.y_low")
    }
    centres, faces = (np.arange(16) + 0.5) / 16, np.arange(1, 17) / 16
    for name, x, y, more in [
        ("u", faces, centres, 0),
        ("u.x_low", [0], centres, 0),
        ("dye", faces, faces, 1),
        ("dye.y_low", faces, [0], 1),
        ("dye.x_low.y_low", [0], [0], 1),
    ]:
        at = simulation.coordinates_of(name)
        assert np.array_equal(at["x"], x) and np.array_equal(at["y"], y)
        assert np.array_equal(simulation[name], at["x"] + 100 * at["y"][:, None] + more)
    assert Simulation(SOUND | {"boundary": {"all": "periodic"}}).walls == ()


def test_a_dirichlet_wall_undoes_a_write():
    simulation = Simulation(SOUND | {"boundary": {"all": {"dirichlet": 2}}})
    assert simulation.walls == ()
    simulation["u"] = 5
    simulation.step(0)
    assert (simulation["u"] == [5] * 15 + [2]).all()


def test_a_bad_write_to_a_low_wall_is_refused():
    simulation = Simulation(SOUND)
    simulation["u.x_low"][3] = np.nan
    with pytest.raises(InputError, match=r"u starts as nan on the low wall of cell \[0, 3\]"):
        simulation.step()
    simulation["u.x_low"][3] = 0
    simulation.step()


def test_the_previous_values_of_a_leapfrog_model_are_a_view():
    deck, words = INPUTS / "models/acoustic.yaml", {"grid.cells": [24, 24, 24], "time.dt": 0.002}
    ahead, behind = Simulation(deck, words), Simulation(deck, words)
    assert (list(ahead.fields), ahead.temporaries) == (["u"], ("u_before",))
    ahead.step(2)
    before = ahead["u"].copy()
    ahead.step()
    assert np.array_equal(ahead["u_before"], before)
    behind.step()
    behind["u"], behind["u_before"] = ahead["u"], np.inf
    with pytest.raises(InputError, match="u_before starts as inf"):
        behind.step()
    behind["u_before"] = before
    ahead.step(3)
    behind.step(3)
    assert np.array_equal(ahead["u"], behind["u"])


def test_flow_keeps_its_corners():
    simulation = Simulation(INPUTS / "flow_taylor_green.yaml", {"grid.cells": [8, 8]})
    for name in ("vorticity", simulation.fields["vorticity"]):
        assert simulation.coordinates_of(name)["y"][0] == 0


@pytest.mark.parametrize("deck", [ROD | {"initial": {"u": "x*y"}}, SOUND | sloping("uv")])
def test_checkpoints_pass_between_precisions_as_in_a_restart(curlew, deck):
    narrow, wide = Simulation(deck, {"model.precision": "single"}), Simulation(deck, DOUBLE)
    view = wide["u"]
    narrow.step(5)
    narrow.checkpoint("narrow.h5")
    wide.restore("narrow.h5")
    assert wide.steps == 5 and np.array_equal(view, narrow["u"])
    wide.step(3)
    wide.checkpoint("wide.h5")
    wide.run()
    for path in ("narrow.h5", "wide.h5"):
        assert curlew.run(deck, "model.precision=double", "--restart", path).digest == wide.digest()
    narrow.restore("wide.h5")
    narrow.run()
    assert (
        curlew.run(deck, "model.precision=single", "--restart", "wide.h5").digest == narrow.digest()
    )


def test_a_checkpoint_that_overflows_single_precision_changes_nothing():
    Simulation(ROD, DOUBLE | {"initial.u": 1e100}).checkpoint("large.h5")
    narrow = Simulation(ROD, {"initial.u": 3})
    narrow.step(2)
    with pytest.raises(InputError, match=r"large\.h5: field u starts as inf"):
        narrow.restore("large.h5")
    assert narrow.steps == 2 and (narrow["u"] == 3).all()
