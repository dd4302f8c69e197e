"""Flow's two solvers agree, keep their promises about bits, and survive failures."""

import pytest

import flow_studies as studies
from flow_studies import BASIN, BOXES, distance, field, stirred

DECKS = {"direct": stirred("channel_x"), "petsc": stirred("box", "petsc", solid=BASIN)}


@pytest.fixture(scope="module", autouse=True)
def _both_solvers(module_curlew):
    if missing := studies.missing_solvers(module_curlew):
        pytest.skip(f"built without the solver {missing[0]}")


@pytest.mark.core
@pytest.mark.parametrize("box", BOXES)
def test_the_solvers_agree_to_the_tolerance(curlew, box):
    direct, petsc = (curlew.run(stirred(box, s), "time.dt=0.004") for s in ("direct", "petsc"))
    assert distance(field(petsc, "psi"), field(direct, "psi")) < 1e-6
    assert petsc.summary["solves"] == 90
    assert petsc.summary["solver_iterations"] >= 90


@pytest.mark.parametrize(
    ("box", "shards"),
    [("periodic", [3, 1]), ("channel_x", [2, 2]), ("channel_y", [3, 1]), ("box", [2, 2])],
)
def test_direct_gives_the_same_bits_however_the_work_is_shared(curlew, box, shards):
    alone = curlew.run(stirred(box))
    team = curlew.run(stirred(box), f"parallel.shards={shards}", workers=shards[0] * shards[1])
    other = curlew.run(
        stirred(box), "parallel.threads=2", "parallel.kernels=plain", "output.every=4"
    )
    assert team.digest == other.digest == alone.digest
    assert team.history_text == alone.history_text


@pytest.mark.core
@pytest.mark.parametrize("precision", ["single", pytest.param("double", marks=pytest.mark.long)])
def test_petsc_gives_the_same_bits_however_the_work_is_shared(curlew, precision):
    posts = "hypot(min(x, 1 - x), y - 0.5) < 0.15 || hypot(x - 0.5, y - 0.45) < 0.1"
    flow = stirred("channel_x", "petsc", solid=posts, transport=0.4, hold_transport=True)
    flow["model"]["precision"] = precision
    alone = curlew.run(flow)
    team = curlew.run(flow, "parallel.shards=[2, 2]", workers=4)
    other = curlew.run(flow, "parallel.threads=2", "parallel.kernels=plain", "output.every=4")
    assert team.digest == other.digest == alone.digest
    assert team.history_text == alone.history_text
    assert team.summary["solver_iterations"] == alone.summary["solver_iterations"]


@pytest.mark.parametrize("box", BOXES)
def test_in_double_precision_the_solvers_agree_far_beyond_single(curlew, box):
    flow, words = stirred(box), ("model.precision=double", "time.dt=0.004", "time.steps=10")
    if box.startswith("channel"):
        flow["model"]["transport"] = 0.4
    direct = curlew.run(flow, *words)
    petsc = curlew.run(flow, *words, "model.solver=petsc", "model.solver_tolerance=1e-12")
    single = curlew.run(flow, *words[1:])
    for name in ("psi", "vorticity"):
        assert distance(field(petsc, name), field(direct, name)) < 1e-9
        assert 1e-9 < distance(field(single, name), field(direct, name)) < 1e-4


def test_a_run_changes_its_precision_and_keeps_its_output(curlew):
    """The guesses have no names in a checkpoint of format 1, and format 2 has no cell_status."""
    flow = DECKS["petsc"] | {"output": {"probes": {"p": [0.3, 0.4]}}}
    words = "time.dt=0.004", "model.subnormals=flush"
    single = curlew.run(flow, *words)
    assert set(single.fields["cell_status"].flat) == {0, 4}
    start = curlew.run(flow, *words, "time.steps=10")
    for precision, steps in ("double", 20), ("single", 30):
        again = "--restart", start.checkpoints[-1], f"model.precision={precision}"
        start = curlew.run(flow, *words, *again, f"time.steps={steps}")
        assert list(start.history) == list(single.history)
        assert (start.fields["cell_status"] == single.fields["cell_status"]).all()
    assert distance(field(start, "u"), field(single, "u")) < 1e-4


@pytest.mark.parametrize("solver", DECKS)
def test_a_resumed_run_has_the_same_bits(curlew, solver):
    whole = curlew.run(DECKS[solver], "output.every=3")
    curlew.run(DECKS[solver], "time.steps=14", out="parts")
    resumed = curlew.run(DECKS[solver], "--resume", out="parts")
    assert resumed.digest == whole.digest
    assert resumed.history_text == whole.history_text


@pytest.mark.ulfm
@pytest.mark.parametrize("solver", DECKS)
def test_a_standby_takes_over_from_a_rank_that_dies_in_a_solve(curlew, solver):
    calm = curlew.run(DECKS[solver])
    drills = "drills=[{fault: kill, phase: solve, step: 17, rank: 1}]"
    words = "parallel.standby=1", "checkpoint.every=10", drills
    struck = curlew.run(DECKS[solver], *words, workers=3)
    (recovery,) = struck.summary["recoveries"]
    assert recovery["rank"] == 1
    assert recovery["step"] >= 10
    assert struck.summary["relaunches"] == 0
    assert struck.digest == calm.digest
    assert struck.history_text == calm.history_text


@pytest.mark.parametrize(
    ("solver", "fault", "rank"),
    [("direct", "nan", 2), pytest.param("petsc", "flip", 1, marks=pytest.mark.long)],
)
def test_a_bad_value_that_a_solve_spreads_is_blamed_on_its_rank(curlew, solver, fault, rank):
    drills = f"drills=[{{fault: {fault}, step: 7, rank: {rank}}}]"
    (recovery,) = curlew.run(DECKS[solver], drills, workers=3).summary["recoveries"]
    assert (recovery["kind"], recovery["rank"]) == ("verify", rank)


def test_a_solve_that_does_not_converge_is_an_error(curlew):
    words = "model.petsc_options=-pc_type none -ksp_max_it 3"
    result = curlew.run(DECKS["petsc"], words, workers=2, expect=1)
    assert result.stderr.count("did not converge") == 1


@pytest.mark.parametrize("solver", DECKS)
def test_a_step_that_is_too_long_is_reported_as_unstable(curlew, solver):
    assert curlew.run(DECKS[solver], "time.dt=1", expect=3).summary["status"] == "unstable"


def test_a_warm_start_saves_iterations(curlew):
    cold, warm = (studies.iterations(curlew, "basin", 128, warm) for warm in (False, True))
    assert warm < 0.7 * cold


@pytest.mark.long
@pytest.mark.parametrize("geometry", studies.GEOMETRIES)
@pytest.mark.parametrize("workers", [None, 4])
def test_iterations_do_not_grow_with_the_grid(curlew, geometry, workers):
    counts = [
        studies.iterations(curlew, geometry, n, workers=workers) for n in (128, 256, 512, 1024)
    ]
    assert max(counts) <= counts[0] + 1 <= 7
