"""Each kind of fault, injected by a drill. The results must equal an undisturbed run's."""

import pytest

from recovering import DECK, assert_same_results, drills, recoveries, roles

ulfm = pytest.mark.ulfm
HANG = "parallel.hang_timeout=2"


@pytest.fixture(scope="module")
def calm(module_curlew):
    return module_curlew.run(DECK)


@pytest.fixture
def survive(curlew, calm):
    """Runs the deck with drills, and checks that it ends in place with the undisturbed results."""

    def run(*faults, workers=3, standby=1, words=()):
        options = drills(*faults), f"parallel.standby={standby}", *words
        result = curlew.run(DECK, *options, workers=workers)
        assert_same_results(result, calm)
        assert result.summary["relaunches"] == 0
        return result

    return run


def kill(rank, step=130, **more):
    return {"fault": "kill", "rank": rank, "step": step, **more}


def details(result):
    return " ".join(e["detail"] for e in result.events if e["event"] == "recovery")


@ulfm
def test_protection_changes_nothing(survive):
    result = survive()
    assert recoveries(result) == []
    assert roles(result) == ["worker"] * 3 + ["standby", "coordinator"]


@ulfm
@pytest.mark.parametrize("rank", [0, 2])
@pytest.mark.parametrize("phase", ["step", "halo", "mirror", "commit", "snapshot", "checkpoint"])
def test_a_standby_takes_over_from_a_dead_worker(survive, rank, phase):
    result = survive(kill(rank, phase=phase))
    assert recoveries(result) == [("death", rank)]
    assert "last commit" in details(result)
    assert roles(result)[rank] == "failed"
    assert roles(result)[3] == "worker"
    assert result.summary["workers"] == 3


@ulfm
@pytest.mark.parametrize("phase", ["snapshot", "checkpoint"])
@pytest.mark.parametrize("step", [0, 299])
def test_the_leader_dies_writing_the_first_or_last_output(survive, phase, step):
    assert recoveries(survive(kill(0, step, phase=phase))) == [("death", 0)]


@ulfm
def test_simultaneous_faults_get_different_standbys(survive):
    result = survive(kill(0), kill(2), workers=4, standby=2)
    assert recoveries(result) == [("death", 0), ("death", 2)]
    assert roles(result) == ["failed", "worker"] * 2 + ["worker", "worker", "coordinator"]
    assert "last commit" in details(result)


@ulfm
@pytest.mark.parametrize("second", [3, 4, 6], ids=["worker", "new worker", "coordinator"])
def test_a_second_death_during_the_recovery(survive, second):
    result = survive(kill(1), kill(second, phase="recovery"), workers=4, standby=2)
    assert recoveries(result) == [("death", 1), ("death", second)]
    assert result.summary["workers"] == 4


@ulfm
@pytest.mark.parametrize(("rank", "phase"), [(0, "step"), (1, "mirror")])
def test_a_hung_worker_is_fenced_and_replaced(survive, rank, phase):
    result = survive({"fault": "hang", "rank": rank, "step": 130, "phase": phase}, words=[HANG])
    assert recoveries(result) == [("hang", rank)]


@ulfm
def test_a_slow_worker_is_left_alone(survive):
    slow = {"fault": "slow", "rank": 1, "step": 100, "phase": "checkpoint", "seconds": 3}
    assert recoveries(survive(slow, words=[HANG])) == []


@ulfm
@pytest.mark.parametrize(("fault", "kind"), [("kill", "death"), ("hang", "hang")])
def test_another_rank_takes_the_coordinators_role(survive, fault, kind):
    """The worker's death needs a coordinator, so the run cannot end without a new one."""
    result = survive({"fault": fault, "rank": 5, "step": 20}, kill(1), standby=2, words=[HANG])
    assert recoveries(result) == [("death", 1), (kind, 5)]
    assert roles(result) == ["worker", "failed", "worker", "worker", "coordinator", "failed"]
    assert all(rank["pid"] and rank["host"] for rank in result.status["ranks"])


@ulfm
def test_a_dead_standby_leaves_the_pool(survive):
    pause = {"fault": "slow", "rank": 1, "step": 50, "seconds": 1}
    result = survive(kill(3, 20), pause, kill(1), standby=2)
    assert roles(result) == ["worker", "failed", "worker", "failed", "worker", "coordinator"]
    assert recoveries(result) == [("death", 1)]
    assert [e["rank"] for e in result.events if e["event"] == "fault"] == [3, 1]


@ulfm
@pytest.mark.parametrize("shards", ["[1, 4]", "[2, 2]"])
def test_with_an_empty_pool_the_survivors_share_the_grid(survive, shards):
    faults = kill(1, 60), kill(0, 130), kill(4, 210, phase="commit"), kill(3, 260)
    result = survive(*faults, workers=4, words=[f"parallel.shards={shards}"])
    assert len(recoveries(result)) == 4
    assert result.summary["workers"] == 1
    assert "checkpoint" not in details(result)


@ulfm
@pytest.mark.parametrize(("step", "origin"), [(60, "the start"), (230, "a checkpoint")])
def test_a_shard_and_its_mirror_are_both_lost(survive, step, origin):
    """Each pauses first, or the news of one death could keep the other rank from its own."""
    pauses = [{"fault": "slow", "rank": rank, "step": step, "seconds": 1} for rank in (1, 2)]
    result = survive(*pauses, kill(1, step), kill(2, step), standby=2)
    assert origin in details(result)


@ulfm
def test_the_loss_of_all_workers_goes_back_to_the_newest_checkpoint(survive):
    result = survive(kill(0, 230), workers=1)
    assert [entry["step"] for entry in result.summary["recoveries"]] == [200]


@ulfm
def test_a_damaged_mirror_is_not_taken_over(survive):
    damage = {"fault": "flip", "target": "mirror", "rank": 2, "step": 230}
    # A commit by the time of day would replace the mirror before the death.
    words = ["parallel.halo_depth=3", "parallel.commit_seconds=1000"]
    result = survive(damage, kill(1, 231), words=words)
    # The last two commits were for the checkpoint at step 200 and the snapshot at step 225.
    assert [entry["step"] for entry in result.summary["recoveries"]] == [200]
    assert "last commit" in details(result)


@pytest.mark.parametrize("fault", ["nan", "flip"])
@pytest.mark.parametrize(
    ("workers", "standby"),
    [pytest.param(None, 0, marks=pytest.mark.core), (3, 0), pytest.param(3, 1, marks=ulfm)],
)
def test_a_fault_that_does_not_repeat_is_replayed(survive, fault, workers, standby):
    rank = 2 if workers else 0
    result = survive({"fault": fault, "rank": rank, "step": 139}, workers=workers, standby=standby)
    assert recoveries(result) == [("verify", rank)]
    assert "failed" not in roles(result)
    assert result.status["ranks"][rank]["health"]["verify"] == 1


@pytest.mark.parametrize(
    ("target", "standby", "origin"),
    [
        ("cells", 0, "files"),
        pytest.param("cells", 1, "intact copies", marks=ulfm),
        pytest.param("mirror", 1, "intact copies", marks=ulfm),
    ],
)
def test_a_flipped_bit_in_stored_cells_is_found(survive, target, standby, origin):
    result = survive({"fault": "flip", "target": target, "rank": 1, "step": 130}, standby=standby)
    assert recoveries(result) == [("checksum", 1)]
    assert origin in details(result)


@ulfm
@pytest.mark.parametrize("target", ["planes", "cells"])
def test_a_rank_that_keeps_failing_is_retired(survive, target):
    faults = [{"fault": "nan", "target": target, "rank": 1, "step": s} for s in (39, 139, 239)]
    result = survive(*faults)
    assert len(recoveries(result)) == 3
    assert roles(result) == ["worker", "failed", "worker", "worker", "coordinator"]


@ulfm
def test_a_fault_that_repeats_on_one_rank_only_is_that_ranks(survive):
    result = survive({"fault": "nan", "rank": 1, "step": 130, "times": 99})
    assert recoveries(result) == [("verify", 1)]
    assert roles(result) == ["worker", "failed", "worker", "worker", "coordinator"]


@pytest.mark.parametrize("standby", [0, pytest.param(3, marks=ulfm)])
def test_a_fault_that_repeats_anywhere_is_the_simulations(curlew, standby):
    alone = curlew.run(DECK, "time.dt=0.05", expect=3)
    result = curlew.run(DECK, "time.dt=0.05", f"parallel.standby={standby}", workers=3, expect=3)
    assert result.summary["status"] == "unstable"
    assert result.summary["message"] == alone.summary["message"]
    assert recoveries(result) == []
    assert not any(rank["health"]["verify"] for rank in result.status["ranks"])
    assert roles(result).count("standby") == max(standby - 1, 0)


def test_memory_that_keeps_failing_ends_the_run(curlew):
    damage = {"fault": "flip", "target": "cells", "rank": 0, "step": 130, "times": 99}
    result = curlew.run(DECK, drills(damage), expect=1)
    assert "memory of rank 0 has failed" in result.stderr


LARGE = {
    "model": {"name": "diffusion"},
    "grid": {"cells": [1024, 512]},
    "initial": {"u": "x*y"},
    "time": {"steps": 60},
    "checkpoint": {"every": 40},
}


@ulfm
def test_a_checkpoint_that_a_fault_left_unflushed_is_written_again(curlew):
    result = curlew.run(LARGE, drills(kill(1, 40)), "parallel.standby=1", workers=2)
    logged = [(e["event"], e["step"]) for e in result.events]
    assert logged == [("fault", 40), ("recovery", 40), ("checkpoint", 40), ("checkpoint", 60)]
    assert curlew.run(LARGE, "--restart", result.checkpoints[0]).digest == result.digest


def test_an_unstable_run_keeps_the_checkpoint_that_it_was_flushing(curlew):
    damage = {"fault": "nan", "rank": 0, "step": 45, "times": 9}
    result = curlew.run(LARGE, drills(damage), expect=3)
    assert [path.name for path in result.checkpoints] == ["step_000000000040.h5"]
    curlew("info", result.checkpoints[0])
