"""What navier_stokes promises of its drives, scalars, subgrid model and new grids."""

import numpy as np
import pytest

from fluid_studies import DECKS, deck, error, places, stretched

WALLS_IN_Y = {"all": "periodic", "y_low": "no_slip", "y_high": "no_slip"}


# ---- Driving ----


@pytest.mark.long
@pytest.mark.parametrize("precision", ["double", "single"])
def test_a_held_channel_has_long_steps_and_the_right_drive(curlew, precision):
    flow = deck(
        [8, 64], WALLS_IN_Y, 20, viscosity=0.1, bulk_velocity=[2, None], precision=precision
    )
    flow["grid"] |= {"lower": [0, -1], "upper": [8, 1], "stretch": {"y": "tanh(2*(2*s - 1))"}}
    run = curlew.run(flow, "output.history.bulk=mean(u)", "output.history_every=1")
    history, y = run.history, places(run)[1]
    assert history["bulk"] == pytest.approx(2, rel=1e-6)
    assert history["drive_x"][-1] == pytest.approx(0.6, rel=0.002)
    assert error(run.fields["u"], 3 * (1 - y**2)) < 0.001
    explicit = 2.51 * (2 * (y[0, 0] + 1)) ** 2 / 0.4
    assert np.diff(history["time"]).max() > 100 * explicit


@pytest.mark.long
@pytest.mark.parametrize(
    "driver",
    [{"force": ["40*max(0, t - 1)", 0]}, {"bulk_velocity": ["10*min(1, max(0, t - 1))", None]}],
)
def test_the_step_is_ready_for_a_drive_that_sets_in_later(curlew, driver):
    scalars = {"c": {"diffusivity": 0}}
    flow = deck([32, 4], {"all": "periodic"}, 1.5, viscosity=1e-4, scalars=scalars, **driver)
    flow["output"] = {"history": {"speed": "mean(u)", "variance": "mean(c^2)"}}
    history = curlew.run(flow | {"initial": {"c": "noise(1)"}}).history
    assert history["speed"][-1] == pytest.approx(5, rel=1e-4)
    assert 0.75 < history["variance"][-1] / history["variance"][0] < 1


@pytest.mark.long
def test_a_restart_may_add_a_subgrid_model_and_a_bulk_velocity(curlew):
    flow = deck([8, 16], WALLS_IN_Y, 0.1, viscosity=0.1) | {"initial": {"u": "6*y*(1 - y)"}}
    words = ["--restart", curlew.run(flow).checkpoints[-1], "time.end=3", "output.fields=all"]
    run = curlew.run(flow, *words, "model.subgrid=vreman", "model.bulk_velocity=[1, null]")
    assert run.history["drive_x"][-1] == pytest.approx(1.2, rel=0.01)
    assert not run.fields["nu_t"].any()


# ---- Scalars ----


@pytest.mark.long
@pytest.mark.parametrize("stretch", [False, True])
def test_a_bounded_front_enters_and_leaves(curlew, stretch):
    inlet = {"velocity": {"inflow": ["6*y*(1 - y)", 0]}, "c": {"dirichlet": "t < 1"}}
    scalars = {"c": {"diffusivity": 1e-3, "bounded": True}}
    flow = deck([32, 24], {"x_low": inlet, "x_high": "outflow"}, 2, viscosity=0.01, scalars=scalars)
    flow["output"] = {"history": {"low": "minimum(c)", "high": "maximum(c)"}, "history_every": 1}
    history = curlew.run(stretched(flow, stretch), "time.dt=0.002").history
    assert history["low"].min() >= -1e-15 and 0.999 < history["high"].max() <= 1 + 1e-15
    assert np.interp(0.3, history["time"], history["total_c"]) == pytest.approx(0.3, rel=0.02)


@pytest.mark.long
def test_many_scalars_react_and_take_a_point_source(curlew):
    """Each turns into the next, so that they follow Poisson's distribution."""
    names = [f"c{n}" for n in range(48)]
    scalars = {
        name: {"diffusivity": 0.01, "source": f"{before} - {name}"}
        for before, name in zip(["0", *names], names, strict=False)
    }
    flow = stretched(deck([8, 8], WALLS_IN_Y, 3, viscosity=0.01, scalars=scalars))
    fields = curlew.run(flow | {"initial": {"c0": 1}}).fields
    expected = np.exp(-3) * np.cumprod([1, *(3 / np.arange(1, 12))])
    assert [fields[name].mean() for name in names[:12]] == pytest.approx(expected, abs=1e-5)
    flow["output"] = {"receivers": {"one": {"points": [[0.5, 0.5]]}}}
    fed = curlew.run(flow | {"sources": [{"field": "c0", "at": [0.4, 0.5], "signal": 2}]})
    assert fed.history["total_c0"][-1] == pytest.approx(2 * (1 - np.exp(-3)), rel=0.02)
    curlew.run(fed.dir / "deck.yaml", "--resume", "time.end=3.5", out=fed.dir)


# ---- The subgrid model ----


@pytest.mark.long
def test_the_eddy_viscosity_and_the_energy_that_it_takes(curlew):
    words = ["model.subgrid=vreman", "grid.cells=32x32x32", "output.history_every=1"]
    words += ["output.fields=all", "output.interval=0"]
    start = curlew.run(DECKS / "taylor_green.yaml", *words, "time.end=0")
    x, y, z = places(start)
    (sx, sy, sz), (cx, cy, cz) = np.sin([x, y, z]), np.cos([x, y, z])
    g = np.array(
        [[cx * cy * cz, -sx * sy * cz, -sx * cy * sz], [sx * sy * cz, -cx * cy * cz, cx * sy * sz]]
    )
    minor = np.linalg.det(np.einsum("ia...,ja...->...ij", g, g))
    expected = 0.07 * (2 * np.pi / 32) ** 2 * np.sqrt(minor / (g**2).sum(axis=(0, 1)))
    assert error(start.fields["nu_t"], expected) < 0.015
    history = curlew.run(DECKS / "taylor_green.yaml", *words, "time.max_dt=0.05").history
    taken = np.trapezoid(history["dissipation"], history["time"])
    assert taken == pytest.approx(history["energy"][0] - history["energy"][-1], rel=0.02)
    assert 0.009 < history["dissipation"].max() / (2 * np.pi) ** 3 < 0.015


# ---- Another grid ----


@pytest.mark.parametrize("walls", [False, pytest.param(True, marks=pytest.mark.long)])
def test_going_on_from_a_file_does_not_smooth(curlew, walls):
    flow = deck([32, 32], WALLS_IN_Y if walls else {"all": "periodic"}, 0, viscosity=0.002)
    flow["initial"] = {"u": "sin(pi*y)^2*sin(8*pi*y + 10*pi*x)", "v": "sin(pi*y)^2*cos(12*pi*x)"}
    flow["time"] = {"steps": 4}
    coarse = curlew.run(stretched(flow, walls))
    energy = coarse.history["energy"][-1]

    def start_from(file, group, n):
        given = {"file": str(file), "interpolate": n != 32}
        initial = {name: given | {"dataset": f"{group}/{name}"} for name in "uv"}
        return curlew.run(flow | {"initial": initial}, "time.steps=0", f"grid.cells={n}x{n}")

    same = start_from(coarse.checkpoints[-1], "cells", 32)
    assert same.fields["u"] == pytest.approx(coarse.fields["u"], abs=1e-13)
    assert "warning" not in same.stderr
    final = coarse.dir / "final.h5"
    for source in (
        (coarse.checkpoints[-1], "cells", 128),
        (final, "fields", 128),
        (final, "fields", 32),
    ):
        assert start_from(*source).history["energy"][0] == pytest.approx(energy, rel=0.01)
