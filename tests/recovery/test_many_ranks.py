"""A real job with so many ranks that its roster passes through relays. They share one machine's
cores, so all time-outs are generous."""

import pytest

from recovering import DECK, assert_same_results, drills, recoveries, roles

SECONDS = 3000
GRID = "grid.cells=[193,181]"
PATIENT = ["parallel.hang_timeout=600", f"parallel.stall_timeout={SECONDS}"]


@pytest.mark.ulfm
@pytest.mark.long
@pytest.mark.parametrize("ranks", [12, 128])
def test_many_ranks_recover_from_a_dead_relay(curlew, ranks):
    workers = ranks - 2
    calm = curlew.run(DECK, GRID)
    kill = drills({"fault": "kill", "rank": 1, "step": 130})
    words = GRID, kill, "parallel.standby=1", *PATIENT
    result = curlew.run(DECK, *words, workers=workers, timeout=SECONDS)
    assert_same_results(result, calm)
    assert result.summary["relaunches"] == 0
    assert recoveries(result) == [("death", 1)]
    assert any("last commit" in event["detail"] for event in result.events)
    assert roles(result) == ["worker", "failed"] + ["worker"] * (workers - 1) + ["coordinator"]
