"""The first and the last step of a simulation in Python, and where its values lie."""

import math

import numpy as np
import pytest

from curlew import CurlewWarning, Simulation

pytestmark = [pytest.mark.usefixtures("in_tmp_path"), pytest.mark.filterwarnings("error")]


def calm_flow(dt="auto", **parameters):
    return {
        "model": {"name": "flow", **parameters},
        "grid": {"cells": [64, 64], "upper": "2*pi"},
        "boundary": {"all": "periodic"},
        "time": {"end": 1, "dt": dt},
    }


def rod(**time):
    model = {"name": "diffusion", "diffusivity": 1e-3, "source": "feed"}
    return {"model": model, "grid": {"cells": [8]}, "time": time}


def test_a_field_that_is_written_before_the_first_step_evolves():
    changes = []
    for dt in ("auto", 0.005):
        with Simulation(calm_flow(dt)) as flow:
            assert (flow.steps, flow.time, flow.done) == (0, 0, False)
            at = flow.coordinates
            flow["vorticity"] = start = 5 * np.sin(at["x"]) + 5 * np.cos(2 * at["y"])[:, None]
            flow.run()
            changes.append(np.abs(flow["vorticity"] - start).max())
    assert changes == pytest.approx([9.79, 9.79], rel=0.01)


def test_a_run_shorter_than_a_step_takes_what_is_fed():
    with Simulation(rod(end=0.5)) as simulation:
        simulation.feed("source", np.ones(8))
        simulation.run()
        assert simulation["u"] == pytest.approx(0.5)


@pytest.mark.parametrize(("end", "times"), [(2.5, [1, 2, 2.5]), (2, [1, 2]), (0, [])])
@pytest.mark.parametrize("output", [None, "new"])
def test_the_short_last_step_is_a_step_of_its_own(end, times, output):
    with Simulation(rod(end=end, dt=1), output=output) as simulation:
        for step, time in enumerate(times, 1):
            simulation.step(0)
            assert not simulation.done
            simulation.step(1)
            assert (simulation.steps, simulation.time) == (step, time)
        assert simulation.done


def test_the_step_allows_for_a_forcing_that_is_fed():
    found = []
    for dt in ("auto", 0.005):
        with Simulation(calm_flow(dt, forcing="feed")) as flow:
            x, y = np.meshgrid(flow.coordinates["x"], flow.coordinates["y"])
            flow.feed("forcing", 10 * np.sin(x) + 10 * np.cos(2 * y))
            flow.run()
            found.append(flow["vorticity"].copy())
    assert np.abs(found[0] - found[1]).max() < 0.01 * np.abs(found[1]).max()


def test_frames_that_differ_need_a_fixed_step():
    def follow(signal, dt):
        with Simulation(rod(end=30, dt=dt)) as simulation:
            while not simulation.done:
                simulation.feed("source", np.full(8, signal(simulation.time)))
                simulation.step()
            return simulation["u"][0]

    with pytest.warns(CurlewWarning, match="frames that are fed differ.*set time.dt"):
        follow(lambda t: t, "auto")
    assert follow(lambda _: 2, "auto") == pytest.approx(60)
    assert follow(lambda t: t, 0.1) == pytest.approx(450, rel=0.01)


def test_each_view_of_a_flow_has_its_own_coordinates():
    """Half a cell is 5% of this wave."""
    with Simulation(calm_flow() | {"initial": {"vorticity": "sin(x + y)"}}) as flow:
        waves = {"vorticity": (1, 0), "psi": (0.5, 0), "u": (0.5, math.pi / 2)}
        for name, (size, phase) in waves.items():
            at = flow.coordinates_of(name)
            exact = size * np.sin(at["x"] + at["y"][:, None] + phase)
            assert np.abs(flow[name] - exact).max() < 0.01 * size
    with Simulation(rod(end=1)) as simulation:
        assert simulation.coordinates_of("u")["x"] == pytest.approx((np.arange(8) + 0.5) / 8)
