"""The flow model gives the right answers. test_flow_solvers.py is about how it gets them."""

import numpy as np
import pytest

import flow_studies as studies
import flow_tables
from flow_studies import CHANNELS, EDDIES, PERIODIC, centres, deck, distance, field, orders
from harness import INPUTS


@pytest.fixture(scope="module", autouse=True)
def _both_solvers(module_curlew):
    if missing := studies.missing_solvers(module_curlew):
        pytest.skip(f"built without the solver {missing[0]}")


@pytest.mark.core
def test_taylor_green_converges_at_second_order(curlew):
    errors = [studies.taylor_green(curlew, cells) for cells in (32, 64, 128)]
    assert orders(errors) == pytest.approx(2, abs=0.05)
    assert errors[-1] < 1e-3


def test_unsteady_flow_in_a_no_slip_box_converges_at_second_order(curlew):
    errors = [studies.stirred_box(curlew, cells) for cells in (32, 64)]
    for name in ("u", "wall"):
        assert orders([error[name] for error in errors]) == pytest.approx(2, abs=0.2)


@pytest.mark.parametrize("along", ["x", "y"])
@pytest.mark.parametrize("side", ["low", "high"])
def test_a_sliding_wall_drags_a_channel_along_at_second_order(curlew, along, side):
    errors = [studies.sliding_wall(curlew, cells, along, side) for cells in (16, 32, 64)]
    assert orders(errors) == pytest.approx(2, abs=0.2)
    assert errors[-1] < 1e-3


@pytest.mark.parametrize("domain", studies.INVISCID)
def test_invariants_drift_only_by_the_time_stepping_error(curlew, domain):
    drifts = [studies.inviscid_drift(curlew, domain, steps) for steps in (64, 128, 256)]
    for name in ("energy", "enstrophy"):
        assert orders([drift[name] for drift in drifts]) == pytest.approx(3, abs=0.3)
        assert drifts[-1][name] < 1e-3


def test_a_rossby_wave_moves_at_its_speed(curlew):
    wave = studies.rossby_wave(curlew, 64)
    assert wave.speed == pytest.approx(wave.exact_speed, rel=2e-3)


def test_the_cavity_at_re_100(curlew):
    cavity = studies.cavity(curlew, 100, 128)
    assert cavity.u.error < 0.015
    assert cavity.v.error < 0.015
    history = cavity.result.history
    assert history["time"][-1] < 30
    assert history["residual"][-1] < 2e-4 < history["residual"][-2]
    assert history["centre.u"][-1] == pytest.approx(flow_tables.RE100_U[0.5], abs=0.005)


@pytest.mark.long
def test_the_cavity_at_re_1000(curlew):
    cavity = studies.cavity(curlew, 1000, 256)
    assert cavity.u.error < 0.01
    assert cavity.v.error < 0.01
    assert cavity.psi == pytest.approx(flow_tables.RE1000_PSI, rel=0.01)


def test_a_force_drives_the_right_flow_round_an_island(curlew):
    coarse, fine = (studies.annulus(curlew, cells).error for cells in (24, 48))
    assert fine < 0.7 * coarse
    assert fine < 0.15


@pytest.mark.parametrize("wall", ["no_slip", "free_slip"])
def test_a_frame_of_solid_acts_as_walls(curlew, wall):
    time = {"steps": 40, "dt": 0.005}
    model = {"viscosity": 0.005, "beta": 3, "solver_tolerance": 1e-8}
    box = curlew.run(deck([24, 16], time, {"all": wall}, EDDIES, **model))
    frame = "x < 0 || x > 1 || y < 0 || y > 1"
    framed = deck([36, 24], time, PERIODIC, EDDIES, solid=frame, solid_wall=wall, **model)
    framed["grid"] |= {"lower": [-0.25, -0.25], "upper": [1.25, 1.25]}
    result = curlew.run(framed)
    inside = np.s_[4:20, 6:30]
    for name in ("u", "v", "vorticity"):
        assert distance(field(result, name)[inside], field(box, name)) < 1e-5
    status = np.full((24, 36), 4)
    status[inside] = 0
    assert (field(result, "cell_status") == status).all()
    assert not field(result, "u")[status == 4].any()
    for name in ("energy", "enstrophy"):
        assert result.history[name] == pytest.approx(box.history[name], rel=1e-5)


def test_a_maze_of_islands_and_straits_only_loses_energy(curlew):
    flow = deck([60, 50], {"steps": 100}, CHANNELS["x"], EDDIES, viscosity=0.01)
    result = curlew.run(flow, "model.solid=noise(3) > 0.8", "output.history_every=5")
    assert (np.diff(result.history["energy"]) < 0).all()
    assert result.summary["solver_iterations"] < 8 * result.summary["solves"]


def test_a_mask_file_equals_its_expression(curlew, tmp_path):
    x, y = np.meshgrid(centres(30), centres(20))
    np.save(tmp_path / "mask.npy", (np.hypot(x - 0.4, y - 0.6) < 0.2).astype(np.uint8))
    solids = ["hypot(x - 0.4, y - 0.6) < 0.2", {"file": "mask.npy"}]
    runs = [curlew.run(deck([30, 20], {"steps": 5}, None, EDDIES, solid=s)) for s in solids]
    assert runs[0].digest == runs[1].digest


@pytest.mark.parametrize(("along", "name"), [("x", "u"), ("y", "v")])
def test_a_held_transport_gives_poiseuille_flow(curlew, along, name):
    size = [4, 32] if along == "x" else [32, 4]
    model = {"viscosity": 1, "transport": 2, "hold_transport": True}
    speed = field(curlew.run(deck(size, {"end": 0.5}, CHANNELS[along], **model)), name)
    profile = speed[:, 0] if along == "x" else speed[0]
    assert profile.mean() == pytest.approx(2, rel=1e-6)
    assert distance(profile, 12 * centres(32) * (1 - centres(32))) < 1e-3


@pytest.mark.parametrize(("along", "name", "across"), [("x", "u", "y"), ("y", "v", "x")])
def test_forcing_leaves_the_transport_to_drag(curlew, along, name, across):
    boundary = {"all": "free_slip", **CHANNELS[along]}
    model = {"viscosity": 0, "drag": 0.5, "transport": 1, "forcing": f"t * sin(pi*{across})"}
    speed = field(curlew.run(deck([16, 16], {"end": 1, "dt": 0.02}, boundary, **model)), name)
    assert speed.mean() == pytest.approx(np.exp(-0.5), rel=1e-5)
    assert np.ptp(speed) > 0.2


def test_the_automatic_step_allows_for_forcing_from_rest(curlew):
    flow = deck([32, 32], {"end": 2}, PERIODIC, viscosity=1e-5, forcing=EDDIES)
    automatic, careful = curlew.run(flow), curlew.run(flow, "time.dt=0.002")
    assert automatic.history["energy"][-1] == pytest.approx(careful.history["energy"][-1], rel=0.01)


def test_compensation_keeps_small_increments(curlew):
    flow = deck([8, 8], {"steps": 2000, "dt": 0.01}, PERIODIC, "sin(2*pi*x)", viscosity=0)
    for compensated, loss in (("false", 0), ("true", 2 * 1e-6 * 20)):
        words = "model.drag=1e-6", f"model.compensated={compensated}"
        energy = curlew.run(flow, *words).history["energy"]
        assert 1 - energy[-1] / energy[0] == pytest.approx(loss, abs=1e-6)


def test_the_gyre_has_a_western_boundary_current(curlew):
    result = curlew.run(INPUTS / "flow_gyre.yaml", "grid.cells=64x64", "time.end=150")
    v = field(result, "v")[32]
    assert centres(64)[v.argmax()] < 0.2
    assert v.max() > 2 * -v.min()
    assert result.history["island.psi"][-1] < 0


@pytest.mark.parametrize("path", sorted(INPUTS.glob("flow_*.yaml")), ids=lambda path: path.stem)
def test_the_example_decks_run(curlew, path):
    result = curlew.run(path, "time.steps=3")
    assert result.history["energy"][-1] > 0
    assert "warning" not in result.text


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["model.solid=x < 0.3", "model.solver=direct"], "model.solver: direct handles plain"),
        (["model.solid=x < t"], "model.solid: solids cannot move"),
        (["model.solid=1"], "model.solid: it leaves no fluid"),
        (["model.transport=1", "boundary={all: no_slip}"], "model.transport: it needs a channel"),
        (["model.hold_transport=true", "boundary={all: periodic}"], "it needs a channel"),
        (["model.transport=1", "model.solid=x < 0.3"], "joins the two walls of the channel"),
        (["model.petsc_options=-ksp_type gmres"], "set model.solver: petsc"),
        (["model.solver=petsc", "model.petsc_options=-ksp_typ cg"], "no use for -ksp_typ"),
        (["model.solver=petsc", "model.petsc_options=ksp_type cg"], "expected options such as"),
        (["model.solver=petsc", "model.petsc_options=-mg_levels_pc_type sor"], "PETSc's MatSOR"),
        (["grid.cells=[8, 1]"], "at least 2 cells"),
    ],
)
def test_bad_set_ups_are_refused_by_name(curlew, words, message):
    path = curlew.write_deck(deck([32, 32], {"steps": 1}, CHANNELS["x"], EDDIES))
    for command in ["run", "check"]:
        assert curlew(command, path, *words, expect=2).stderr.count(message) == 1
