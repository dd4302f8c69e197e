"""navier_stokes against exact solutions and published values, at the automatic step."""

import numpy as np
import pytest

import fluid_studies as studies
import fluid_tables as tables
from fluid_studies import Coefficients


def assert_second_order(curlew, study, n, most):
    for name, (error, order) in studies.orders(curlew, study, n).items():
        assert error < most and order > 1.8, (name, error, order)


def test_drifting_vortices(curlew):
    assert_second_order(curlew, studies.drifting_vortices, 32, 0.007)


def test_an_ekman_layer_on_a_stretched_grid(curlew):
    assert_second_order(curlew, studies.ekman_layer, 16, 0.002)


@pytest.mark.long
def test_a_gravity_wave_on_a_stretched_grid(curlew):
    assert_second_order(curlew, studies.gravity_wave, 32, 0.003)


@pytest.mark.long
@pytest.mark.parametrize("stretch", [False, True])
def test_a_flow_through_all_faces(curlew, stretch):
    assert_second_order(curlew, lambda c, n: studies.ethier_steinman(c, n, stretch), 16, 0.004)


@pytest.mark.long
@pytest.mark.parametrize(("stretch", "n", "most"), [(False, 32, 5e-4), (True, 16, 5e-3)])
def test_a_pipe_in_a_solid(curlew, stretch, n, most):
    assert_second_order(curlew, lambda c, n: studies.pipe(c, n, stretch), n, most)


def test_only_the_step_loses_energy(curlew):
    coarse, fine = (studies.inviscid_box(curlew, steps).history for steps in (20, 40))
    for name in "energy", "variance":
        drifts = [history[name][-1] / history[name][0] - 1 for history in (coarse, fine)]
        assert drifts[0] / drifts[1] == pytest.approx(8, rel=0.03)
    assert np.ptp(fine["total_c"]) < 1e-15 and fine["divergence"].max() < 1e-12


def test_the_steady_drag_of_a_cylinder(curlew):
    run = studies.cylinder(curlew, 0.3, 10, 8)
    found, history = Coefficients.of(run, 0.3, 0), run.history
    assert found.drag[-1] == pytest.approx(tables.STEADY_DRAG, rel=0.01)
    assert history["divergence"].max() < 1e-12 and history["leak"][-1] < 1e-8
    assert "warning" not in run.stderr


@pytest.mark.long
def test_the_vortex_street_of_a_cylinder(curlew):
    found = Coefficients.of(studies.cylinder(curlew, 1.5, 40, 8), 1.5, 7)
    assert found.strouhal() == pytest.approx(tables.STROUHAL, rel=0.01)
    assert found.drag.max() == pytest.approx(tables.PEAK_DRAG, rel=0.03)
    assert found.lift.max() == pytest.approx(tables.PEAK_LIFT, rel=0.03)


@pytest.mark.ci
def test_the_dissipation_of_taylor_and_greens_vortex(curlew):
    times, table = tables.DISSIPATION_AT_100.T
    found = np.interp(times, *studies.taylor_green(curlew, 100, 64))
    assert found == pytest.approx(table, rel=0.035)


@pytest.mark.long
@pytest.mark.parametrize(("rayleigh", "cells", "end"), [(1e4, "64x64", 40), (1e6, "200x128", 120)])
def test_the_heated_cavity(curlew, rayleigh, cells, end):
    nusselt = studies.cavity(curlew, rayleigh, cells, end).history["Nu"][-1]
    assert nusselt == pytest.approx(tables.CAVITY_NUSSELT[rayleigh], rel=0.005)


def test_the_onset_of_convection(curlew):
    assert studies.critical_rayleigh(curlew, 16) == pytest.approx(tables.ONSET, rel=0.01)


@pytest.mark.long
def test_the_growth_of_a_ripple_in_a_channel(curlew):
    rate = studies.growth_rate(studies.orr_sommerfeld(curlew, [64, 512]), 250)
    assert rate == pytest.approx(tables.ORR_SOMMERFELD, rel=0.02)
