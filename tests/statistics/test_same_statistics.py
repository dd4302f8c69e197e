"""Averages and spectra are the same files however the run went, and are never lost unasked."""

import json

import pytest

from curlew import Simulation
from losing_hosts import assert_recovered_from_memory, await_hold, hold, some_hosts, start
from recovering import DECK as PLAIN
from recovering import drills, recoveries
from sampled import read_averages, read_spectra, statistics_bytes

OF = {"w": "param_w", "ww": "param_w^2*k", "slope": "dy(param_w)"}
SPECTRA = {"of": ["param_w", "q*spatial_u"], "interval": 0.03}
OVER = ["", "x", *(pytest.param(over, marks=pytest.mark.ci) for over in ("y", "xy"))]


def deck(over=(), **keys):
    averages = {"start": 0.02, "every": 3, "over": list(over), "of": OF} | keys
    output = PLAIN["output"] | {"averages": averages, "spectra": SPECTRA}
    output |= {"derived": {"d": "h*param_w"}, "history": {"H": "mean(d)"}}
    return PLAIN | {"constants": {"k": 2, "q": 1, "h": 1}, "output": output}


@pytest.mark.parametrize("over", OVER)
def test_workers_and_resumes(curlew, over):
    calm = curlew.run(deck(over))
    assert read_averages(calm)[1]["samples"] > 50 and len(read_spectra(calm)[0]) > 5
    short = curlew.run(deck(over), "time.steps=131", "parallel.shards=[3, 2]", workers=6)
    reordered = deck(over, of=dict(reversed(OF.items())))
    resumed = curlew.run(reordered, "--resume", "parallel.threads=3", out=short.dir)
    assert statistics_bytes(resumed) == statistics_bytes(calm)
    assert "warning" not in resumed.text


def test_they_leave_the_fields_alone_and_go_on_after_a_restart(curlew):
    calm = curlew.run(deck("y"))
    assert calm.digest == curlew.run(PLAIN).digest
    checkpoint = calm.checkpoints[0]
    assert "format 2" in curlew("info", checkpoint).text
    restarted = curlew.run(deck("y"), "--restart", checkpoint, workers=2)
    assert statistics_bytes(restarted)[0] == statistics_bytes(calm)[0]
    later = read_spectra(restarted)[2]
    assert (later == read_spectra(calm)[2][-len(later) :]).all()

    other = curlew.run(deck("y"), "--restart", checkpoint, "model.viscosity=0.03")
    assert "since the problem has changed" in other.text and read_averages(other)[1]["samples"] < 40


def test_an_embedded_simulation_carries_them_in_its_checkpoints(curlew):
    path = curlew.folder / "saved.h5"
    with Simulation(deck()) as simulation:
        simulation.step(70)
        simulation.checkpoint(path)
        simulation.step(20)
        simulation.restore(path)
        simulation.step(31)
        simulation.checkpoint(path)
    restarted = curlew.run(deck(), "--restart", path)
    assert statistics_bytes(restarted)[0] == statistics_bytes(curlew.run(deck()))[0]


def test_a_run_that_ends_between_two_steps_can_be_extended(curlew):
    calm = curlew.run(deck(), "time.end=0.2")
    short = curlew.run(deck(), "time.end=0.1")
    resumed = curlew.run(deck(), "time.end=0.2", "--resume", out=short.dir)
    assert statistics_bytes(resumed) == statistics_bytes(calm)


KILL = {"fault": "kill", "step": 170, "rank": 1}
FLIP = KILL | {"fault": "flip", "sums": True, "bit": 40}
FAULTS = {
    "takeover": ([], [drills(KILL | {"rank": 0})]),
    "relaunch": (["y"], [drills(KILL), "parallel.recovery=relaunch"]),
    "fewer workers": (["x"], [drills(KILL, KILL | {"step": 230, "rank": 0})]),
    "replay": ([], [drills(KILL | {"fault": "nan"})]),
    "audit": (["y"], [drills(KILL | {"fault": "flip", "bit": 22}), "parallel.audit=1"]),
    "working sums": ([], [drills(FLIP)]),
    "audited sums": (["y"], [drills(FLIP | {"rank": 0}), "parallel.audit=1"]),
    "the last sums": ([], [drills(FLIP | {"step": 300, "phase": "checkpoint"})]),
    "committed sums": ([], [drills(FLIP | {"target": "cells"})]),
    "mirrored sums": ([], [drills(FLIP | {"target": "mirror"})]),
    "in a write": ([], [drills(KILL | {"phase": "snapshot", "step": 300})]),
}


@pytest.mark.ulfm
@pytest.mark.parametrize(
    "name",
    [pytest.param(name, marks=[pytest.mark.ci] * (name != "fewer workers")) for name in FAULTS],
)
def test_faults(curlew, name):
    over, words = FAULTS[name]
    drilled = curlew.run(deck(over), "parallel.standby=1", *words, workers=4)
    assert recoveries(drilled) or drilled.summary["relaunches"]
    assert statistics_bytes(drilled) == statistics_bytes(curlew.run(deck(over)))


@pytest.mark.parametrize("words", [["checkpoint.every=50"], ["output.interval=0.001"]])
def test_damaged_sums_in_an_unprotected_job_are_not_used(curlew, words):
    flip = FLIP | {"target": "cells", "rank": 0, "step": 150, "phase": "snapshot"}
    result = curlew.run(deck(), drills(flip), *words, expect=None)
    assert "checksum" in result.text
    assert result.returncode or statistics_bytes(result) == statistics_bytes(curlew.run(deck()))


@pytest.mark.ci
def test_a_lost_host(curlew, tmp_path):
    with some_hosts(4, tmp_path) as hosts:
        job = start(curlew, hosts, drills(hold()), deck=deck("y"))
        await_hold(job)
        hosts.off("h2")
        drilled = job.wait()
    assert_recovered_from_memory(drilled, "h2")
    assert statistics_bytes(drilled) == statistics_bytes(curlew.run(deck("y")))


def test_they_can_be_read_during_a_run_and_outlive_its_killing(curlew):
    job = curlew.start(deck(), drills(hold()), workers=2)
    job.wait_until(lambda: len(job.snapshots) == 4)
    found, attributes = read_averages(job)
    assert attributes["samples"] > 0 and 0.2 < found["w"].mean() < 0.8
    assert read_spectra(job)[0][0] == 0
    job.kill()
    resumed = curlew.run(deck(), "--resume", out=job.dir)
    assert statistics_bytes(resumed) == statistics_bytes(curlew.run(deck()))


def test_they_can_be_switched_on_at_a_resume(curlew):
    plain = curlew.run(deck(), "time.steps=100", "output.averages=null", "output.spectra=null")
    late = deck("x", start=plain.summary["time"] * 1.2)
    resumed = curlew.run(late, "--resume", "constants.h=1.0", out=plain.dir)
    calm = curlew.run(late)
    assert "warning" not in resumed.text
    assert statistics_bytes(resumed)[0] == statistics_bytes(calm)[0]
    later = read_spectra(resumed)[2]
    assert len(later) > 1 and (later == read_spectra(calm)[2][-len(later) :]).all()


def test_a_resume_neither_mixes_nor_drops_them(curlew):
    short = curlew.run(deck(), "time.steps=100")
    before = statistics_bytes(short)
    for word, remedy in {
        "output.averages=null": "output.averages is not set, but the checkpoint",
        "output.averages.of.w=2*param_w": "is 2*param_w, but the checkpoint",
        "output.averages.over=[x]": "move averages.h5",
        "output.averages.start=0": "move averages.h5",
        "constants.k=3": "of.ww uses a constant",
        "constants.q=3": "move spectra.rows",
        "constants.h=3": "derived.d uses a constant",
        "output.spectra.of=[param_w]": "move spectra.rows",
    }.items():
        assert remedy in curlew.run(deck(), "--resume", word, out=short.dir, expect=2).stderr
        assert statistics_bytes(short) == before

    (short.dir / "averages.h5").unlink()
    words = f"output.averages.of={json.dumps(OF | {'w': 1})}", "output.spectra.interval=0.05"
    resumed = curlew.run(deck(), "--resume", *words, out=short.dir)
    found, attributes = read_averages(resumed)
    assert attributes["start"] >= short.history["time"][10] and abs(found["w"] - 1).max() < 1e-14


def test_damaged_sums_are_noticed(curlew):
    short = curlew.run(deck(), "time.steps=200")
    newest = short.checkpoints[-1]
    content = bytearray(newest.read_bytes())
    content[-12] ^= 1
    newest.write_bytes(content)
    assert "its averages" in curlew("info", newest, expect=2).text
    resumed = curlew.run(deck(), "--resume", out=short.dir)
    assert "its averages" in resumed.text
    assert statistics_bytes(resumed) == statistics_bytes(curlew.run(deck()))
