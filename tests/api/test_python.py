"""The Python package, and through it each function of curlew.h."""

import gc
import os
import weakref

import numpy as np
import pytest

import curlew as package
from curlew import InputError, Simulation, UnstableError
from harness import INPUTS, Output
from recovering import DECK, assert_same_results

pytestmark = pytest.mark.usefixtures("in_tmp_path")

ROD = {"model": {"name": "diffusion"}, "grid": {"cells": [30, 20]}, "time": {"steps": 500}}
STREAM = {
    "model": {"name": "curl_inversion", "source": "stream", "stream": "feed"},
    "grid": {"cells": [9, 7]},
    "time": {"steps": 230},
}


def address(array):
    return array.__array_interface__["data"][0]


@pytest.mark.core
@pytest.mark.parametrize("end", [{"steps": 300}, {"end": 0.777}])
def test_any_split_into_calls_gives_the_programs_bits_and_no_files(curlew, end):
    deck = DECK | {"time": end, "output": {"probes": {"a": [0.3, 0.4]}}}
    with Simulation(deck) as simulation:
        for steps in (1, 0, 7, 64):
            simulation.step(steps)
            simulation.diagnostics()
        assert (simulation.steps, simulation.done) == (72, False)
        simulation.run()
        assert list(curlew.folder.iterdir()) == []
        run = curlew.run(deck)
        assert simulation.digest() == run.digest
        last = {name: column[-1] for name, column in run.history.items()}
        assert {
            "step": simulation.steps,
            "time": simulation.time,
        } | simulation.diagnostics() == last
        for name, values in run.fields.items():
            assert name == "control" or np.array_equal(simulation[name], values)
        with pytest.raises(InputError, match="has reached its end"):
            simulation.step()


def test_a_solver_runs_embedded(curlew):
    deck = INPUTS / "flow_taylor_green.yaml"
    with Simulation(deck, {"grid.cells": [32, 32], "time.steps": 20}) as simulation:
        for _ in range(4):
            simulation.step(5)
        assert simulation.digest() == curlew.run(deck, "grid.cells=32x32", "time.steps=20").digest


def test_each_channel_is_a_strided_view_that_stays_put():
    simulation = Simulation(DECK)
    channels, base = simulation.channels, address(simulation.cells)
    assert simulation.shape == simulation.grid_shape == (47, 53)
    np.testing.assert_allclose(simulation.coordinates["x"], (np.arange(53) + 0.5) * 2 / 53)
    for word, view in enumerate(channels.values()):
        assert (address(view) - base, view.strides) == (4 * word, (32 * 53, 32))
        assert address(np.from_dlpack(view)) == address(view)
    assert np.array_equal(channels["coordinate_id"].ravel(), np.arange(53 * 47))
    before = channels["param_w"].copy()
    simulation.step(150)
    assert address(simulation["param_w"]) == base
    assert not np.array_equal(channels["param_w"], before)
    with pytest.raises(KeyError, match="weight_u"):
        simulation["u"]


def test_a_view_keeps_its_memory_alive_and_no_longer():
    with Simulation(ROD, {"initial.u": 3}) as simulation:
        view, memory = np.from_dlpack(simulation["u"])[2:], weakref.ref(simulation._memory)
    with pytest.raises(InputError, match="finished"):
        simulation.step()
    del simulation
    gc.collect()
    assert (view == 3).all()
    del view
    assert memory() is None


def test_a_write_is_the_same_as_an_initial_field(curlew):
    """The automatic time step and the limit follow from the values, too."""
    model = {"name": "burgers", "scheme": "central", "viscosity": 2e5}
    deck = ROD | {"model": model, "output": {"dir": "mine", "every": 200}}
    values = np.random.default_rng(1).normal(3e6, 1e6, (20, 30)).astype(np.float32)
    np.save("start.npy", values)
    with Simulation(deck, output="new") as simulation:
        simulation["u"] = values
        simulation.run()
    assert_same_results(
        Output(curlew.folder / "mine"), curlew.run(deck, "initial.u={file: start.npy}")
    )


def test_a_write_in_mid_run_takes_effect_at_the_next_step():
    simulation = Simulation(ROD, {"time.dt": 1e-4})
    u = simulation["u"]
    simulation.step(3)
    u[10, 15] = 1
    simulation.step()
    along_x, along_y = 1e-4 * 30**2, 1e-4 * 20**2
    expected = [[0, along_y, 0], [along_x, 1 - 2 * (along_x + along_y), along_x], [0, along_y, 0]]
    np.testing.assert_allclose(u[9:12, 14:17], expected, rtol=1e-6)
    u[2, 3] = np.nan
    for _ in range(2):
        with pytest.raises(InputError, match=r"field u starts as nan in cell \[3, 2\]"):
            simulation.step()
    u[2, 3] = 0
    simulation.step()
    assert simulation.steps == 5


def test_damage_is_still_noticed_in_cells_that_were_never_viewed():
    simulation = Simulation(ROD, {"drills": [{"fault": "flip", "target": "cells", "step": 50}]})
    simulation.checkpoint("good.h5")
    with pytest.warns(package.CurlewWarning), pytest.raises(package.CurlewError, match="checksum"):
        simulation.run()
    with pytest.raises(package.CurlewError, match="checksum"):
        simulation.step()
    simulation.restore("good.h5")
    simulation.run()
    assert not simulation["u"].any()


def test_a_passing_fault_is_replayed(curlew):
    simulation = Simulation(DECK, {"drills": [{"fault": "nan", "step": 130}]})
    with pytest.warns(package.CurlewWarning, match="replaying"):
        simulation.run()
    assert simulation.digest() == curlew.run(DECK).digest


@pytest.mark.filterwarnings("ignore::curlew.CurlewWarning")
def test_an_instability_raises_and_leaves_a_good_state():
    simulation = Simulation(ROD, {"initial.u": "noise(1)", "time.dt": 0.01})
    simulation.step(2)
    good = simulation["u"].copy()
    for _ in range(2):
        with pytest.raises(UnstableError, match="above the stable step"):
            simulation.step(400)
        assert simulation.steps == 2
        assert np.array_equal(simulation["u"], good)


@pytest.mark.parametrize("batch", [1, 60])
def test_fed_frames_give_the_bits_of_a_file(curlew, batch):
    frames = np.random.default_rng(2).normal(size=(230, 7, 9)).astype(np.float32)
    frames[5, 1, 2], frames[229, 3, 3] = np.nan, -99
    np.save("frames.npy", frames)
    simulation = Simulation(STREAM)
    while not simulation.done:
        simulation.feed("stream", frames[simulation.steps :][:batch])
        simulation.step(batch)
    assert simulation.digest() == curlew.run(STREAM, "model.stream={file: frames.npy}").digest
    assert simulation.diagnostics()["rejected"] == 2
    assert simulation["cell_status"][3, 3] == 2
    assert "for a program that embeds Curlew" in curlew.run(STREAM, expect=2).stderr


def test_a_fed_coefficient_holds_and_a_bad_one_can_be_replaced():
    simulation = Simulation(ROD, {"model.source": "feed", "time.dt": 2**-13})
    simulation.feed("source", np.full((20, 30), 4))
    simulation.step(8)
    simulation.feed("source", np.full((20, 30), np.inf))
    with pytest.raises(InputError, match="source: expected finite"):
        simulation.step()
    simulation.feed("source", np.full((20, 30), -1))
    simulation.step(2)
    assert (simulation["u"] == (4 * 8 - 2) * 2**-13).all()
    with pytest.raises(InputError, match=r"shape \(20, 30\)"):
        simulation.feed("source", np.zeros((30, 20)))
    with pytest.raises(InputError, match="no parameter 'diffusivity' that takes frames"):
        simulation.feed("diffusivity", np.zeros((20, 30)))
    with pytest.raises(InputError, match="set it to `feed`"):
        Simulation(ROD).feed("source", np.zeros((20, 30)))


def test_checkpoints_pass_between_the_library_and_the_program(curlew):
    whole, simulation = curlew.run(DECK), Simulation(DECK)
    view = simulation["param_w"]
    simulation.step(77)
    simulation.checkpoint("saved/at77.h5")
    assert curlew.run(DECK, "--restart", "saved/at77.h5", workers=2).digest == whole.digest
    for path in (whole.checkpoints[0], "saved/at77.h5"):
        simulation.restore(path)
        assert not simulation.done
        simulation.run()
        assert simulation.digest() == whole.digest
        assert np.array_equal(view, whole.fields["param_w"])

    with open("saved/at77.h5", "r+b") as file:
        file.seek(-40, os.SEEK_END)
        file.write(b"oops")
    with pytest.raises(InputError, match=r"at77\.h5"):
        simulation.restore("saved/at77.h5")
    assert simulation.digest() == whole.digest


def test_an_output_folder_on_request_equals_the_programs_and_resumes(curlew):
    mine, words = Output(curlew.folder / "mine"), {"output.dir": curlew.folder / "mine"}
    with Simulation(DECK, words, output="new") as simulation:
        simulation.step(133)
        with pytest.raises(InputError, match="cannot be restored"):
            simulation.restore(mine.checkpoints[0])
    assert (mine.summary["status"], mine.summary["step"]) == ("stopped", 133)
    with pytest.raises(InputError, match="mine"):
        Simulation(DECK, words, output="new")
    with Simulation(DECK, words, output="resume") as simulation:
        assert simulation.steps == 133
        simulation.run()
        simulation.checkpoint("last.h5")
    assert_same_results(mine, curlew.run(DECK))


def test_results_come_with_coordinates_and_times(curlew):
    words = "initial.u=cos(pi*x/2)", "grid.upper=[2,1]", "time.end=0.2", "output.interval=0.05"
    results = package.open_results(curlew.run(ROD, *words).dir)
    np.testing.assert_allclose(results.times, [0, 0.05, 0.1, 0.15, 0.2])
    decay = np.exp(-(np.pi**2) / 4 * results.times)[:, None, None]
    exact = decay * np.cos(np.pi * results.coordinates["x"] / 2) * np.ones((20, 1))
    np.testing.assert_allclose(results["u"], exact, atol=5e-4)
    assert results.history["step"][-1] == results.final.step == results.summary["step"]
    assert list(results.final) == ["u"]
    with pytest.raises(InputError, match="not the output folder"):
        package.open_results("absent")


def test_a_users_model_runs_from_python(curlew):
    deck, words = INPUTS / "models/wave.yaml", {"grid.cells": np.array([30, 20])}
    with Simulation(deck, words) as simulation:
        assert simulation.fields == {"u": "spatial_u", "v": "spatial_v"}
        simulation.run()
        assert simulation.digest() == curlew.run(deck, "grid.cells=30x20").digest


def test_bad_input_raises():
    with pytest.raises(InputError, match="did you mean 'diffusivity'"):
        Simulation(ROD, {"model.difusivity": 2})
    with pytest.raises(InputError, match="overrides must be a mapping"):
        Simulation(ROD, ["grid.cells=8"])
    with pytest.raises(InputError, match=r"absent\.yaml: No such file"):
        Simulation("absent.yaml")
    with pytest.raises(InputError, match="NUL"):
        Simulation("a\0b")
    with pytest.raises(InputError, match="0 steps or more"):
        Simulation(ROD).step(-1)
    with pytest.raises(TypeError):
        Simulation(ROD).step(1.5)
    assert Simulation(ROD, {"time.steps": 0}).done
