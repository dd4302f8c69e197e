"""Audits, against bits that drills flip where no check of the values can see them."""

import random

import h5py
import numpy as np
import pytest

from curlew import CurlewWarning, Simulation
from harness import INPUTS
from recovering import DECK, assert_same_results, drills, recoveries, roles

ulfm = pytest.mark.ulfm
AUDIT, STANDBY = "parallel.audit=1", "parallel.standby=1"
ALWAYS = 10**6


def flip(rank, step=130, bit=20, **more):
    return {"fault": "flip", "rank": rank, "step": step, "bit": bit, **more}


def blamed(result):
    return [e["rank"] for e in result.events if e["event"] == "fault" and e["kind"] == "audit"]


def warnings(result):
    return [e["detail"] for e in result.events if e["event"] == "warning"]


@pytest.fixture(scope="module")
def calm(module_curlew):
    return module_curlew.run(DECK)


def test_a_flip_changes_the_digest_unless_the_run_is_audited(curlew, calm):
    unaudited = curlew.run(DECK, drills(flip(0)))
    assert unaudited.digest != calm.digest
    assert recoveries(unaudited) == []
    audited = curlew.run(DECK, drills(flip(0)), AUDIT)
    assert_same_results(audited, calm)
    assert recoveries(audited) == [("audit", 0)]
    assert warnings(audited) == []


@ulfm
def test_each_flip_is_mended_and_blamed_on_its_rank(curlew, calm):
    flips = (
        flip(1, 20),
        flip(2, 80, target="halo"),
        flip(0, 160, phase="audit"),
        flip(1, 230, phase="halo"),
        flip(2, 300, phase="mirror"),  # after the last commit, so only the digest would show it
    )
    result = curlew.run(DECK, drills(*flips), AUDIT, STANDBY, workers=3)
    assert_same_results(result, calm)
    assert blamed(result) == [1, 2, 0, 1, 2]
    assert recoveries(result) == [("audit", rank) for rank in (0, 1, 1, 2, 2)]


@pytest.mark.parametrize("protected", [False, pytest.param(True, marks=ulfm)])
def test_a_flip_between_the_audit_and_the_commit_is_not_kept(curlew, calm, protected):
    words, workers = ([STANDBY], 2) if protected else ([], None)
    result = curlew.run(DECK, drills(flip(0, phase="commit")), AUDIT, *words, workers=workers)
    assert_same_results(result, calm)
    assert recoveries(result) == [("checksum", 0)]


@ulfm
def test_a_partial_audit_retires_a_rank_that_keeps_erring_and_warns(curlew):
    erring = drills(flip(1, 30, bit=12, phase="halo", times=ALWAYS))
    words = "parallel.audit=0.05", "output.every=10", "output.history_every=5", "time.steps=230"
    result = curlew.run(DECK, erring, STANDBY, *words, workers=3)
    assert blamed(result) == [1, 1, 1]
    assert roles(result)[:4] == ["worker", "failed", "worker", "worker"]
    (warning,) = warnings(result)
    assert "190 of the first 200 steps were not audited" in warning
    assert warning in result.stderr


@ulfm
@pytest.mark.parametrize(("phase", "retired"), [("step", [1]), ("audit", [0, 1])])
def test_an_error_that_repeats_is_settled_on_other_ranks(curlew, calm, phase, retired):
    erring = drills(flip(1, phase=phase, times=ALWAYS))
    result = curlew.run(DECK, erring, AUDIT, "parallel.standby=2", workers=2)
    assert_same_results(result, calm)
    assert recoveries(result) == [("audit", rank) for rank in retired]


@pytest.mark.parametrize(
    ("phase", "message"),
    [("halo", "rank 0 has computed wrong bits 6 times"), ("step", "no other rank can settle it")],
)
def test_a_run_that_cannot_retire_an_erring_rank_fails(curlew, phase, message):
    result = curlew.run(DECK, drills(flip(0, phase=phase, times=ALWAYS)), AUDIT, expect=1)
    assert message in result.stderr
    assert not (result.dir / "final.h5").exists()


@ulfm
def test_a_death_in_an_audit_is_survived(curlew, calm):
    faults = {"fault": "kill", "rank": 1, "step": 130, "phase": "audit"}, flip(0, 160)
    result = curlew.run(DECK, drills(*faults), AUDIT, STANDBY, workers=2)
    assert_same_results(result, calm)
    assert recoveries(result) == [("audit", 0), ("death", 1)]


def test_a_replay_after_a_bad_value_is_audited_too(curlew, calm):
    faults = {"fault": "nan", "rank": 1, "step": 139}, flip(0, 145)
    result = curlew.run(DECK, drills(*faults), AUDIT, workers=2)
    assert_same_results(result, calm)
    assert recoveries(result) == [("audit", 0), ("verify", 1)]


@pytest.mark.usefixtures("in_tmp_path")
def test_a_simulation_that_is_fed_and_written_to_is_audited():
    def outcome(**more):
        model = {"name": "diffusion", "diffusivity": 1e-3, "source": "feed"}
        deck = {"model": model, "grid": {"cells": [8]}, "time": {"end": 9.5, "dt": 1}}
        with Simulation(deck | more) as simulation:
            while not simulation.done:
                simulation.feed("source", np.arange(1.0, 25).reshape(3, 8))
                simulation["u"] += 1
                simulation.step(3)
            return simulation["u"].tolist()

    assert outcome(drills=[flip(0, 4)]) != outcome()
    with pytest.warns(CurlewWarning, match=r"fault on rank 0 \(audit\)"):
        assert outcome(drills=[flip(0, 4)], parallel={"audit": 1}) == outcome()


@pytest.mark.parametrize(
    ("drill", "message"),
    [
        (flip(0, bit=32), "only bits 0 to 31"),
        (flip(0, phase="audit"), "needs parallel.audit"),
        ({"fault": "host", "step": 1}, "needs a job on several hosts"),
    ],
)
def test_a_drill_that_cannot_strike_is_refused(curlew, drill, message):
    assert message in curlew.run(DECK, drills(drill), expect=2).stderr


SQUARE = {"cells": [48, 40]}
MODELS = {
    "curl_inversion": DECK,
    "diffusion": {
        "model": {"name": "diffusion", "precision": "double", "source": "x*(1 + t)"},
        "grid": {"cells": [20, 18, 16]},
        "initial": {"u": "noise(2)"},
        "time": {"end": 0.03, "check_every": 20},
        "output": {"interval": 0.003, "history_every": 5},
    },
    "waves": {
        "model": {"name": "equations", "order": 4, "equations": ["dtt(p) = lap(p)"]},
        "grid": SQUARE,
        "initial": {"p": "0.1*cos(3*pi*x)*cos(2*pi*y)"},
        "sources": [{"field": "p", "at": [0.4, 0.6], "signal": "ricker(4, t - 0.3)"}],
        "time": {"end": 1.5},
        "output": {
            "interval": 0.11,
            "history_every": 10,
            "receivers": {"line": {"from": [0.1, 0.2], "to": [0.9, 0.8], "count": 40}},
        },
    },
    "five_fields": {
        "model": {
            "name": "equations",
            "precision": "double",
            "equations": [
                f"dt({u}) = 0.001*lap({u}) + {v}*(1 - {u}^2) - 0.3*dx({v})"
                for u, v in zip("abcde", "bcdea", strict=True)
            ],
        },
        "grid": SQUARE,
        "boundary": {"all": "periodic"},
        "initial": {u: f"0.3*sin(2*pi*(x + {n}*y))" for n, u in enumerate("abcde")},
        "time": {"steps": 120, "check_every": 10},
        "output": {"every": 10, "history_every": 5},
    },
    "flow": {
        "model": {"name": "flow", "viscosity": 0.01},
        "grid": SQUARE,
        "boundary": {"all": "periodic"},
        "initial": {"vorticity": "sin(2*pi*x)*cos(4*pi*y) + noise(3)"},
        "time": {"steps": 120, "check_every": 10},
        "output": {"every": 10, "history_every": 5},
    },
}


def samples(result):
    """The bytes of each dataset of the receivers."""
    found = {}
    for path in result.dir.glob("receivers.h5"):
        with h5py.File(path) as file:
            names = []
            file.visit(names.append)
            found = {n: file[n][...].tobytes() for n in names if isinstance(file[n], h5py.Dataset)}
    return found


@pytest.mark.long
@ulfm
@pytest.mark.parametrize("model", MODELS)
def test_random_flips_all_end_with_the_undisturbed_results(curlew, model):
    """Eight runs with five flips each, for each of five models."""
    deck, dice = MODELS[model], random.Random(model)
    undisturbed = curlew.run(deck)
    steps, bits = undisturbed.summary["step"], 64 if "precision" in deck["model"] else 32
    caught = 0
    for _ in range(8):
        ranks = dice.sample([0, 0, 1, 1, 2, 2], 5)  # a third strike would retire one
        flips = [
            flip(
                rank,
                dice.randrange(max(1, n * steps // 5), (n + 1) * steps // 5),
                dice.randrange(bits),
                target=dice.choice(["planes", "halo"]),
                phase=dice.choice(["step", "step", "halo", "audit"]),
            )
            for n, rank in enumerate(ranks)
        ]
        result = curlew.run(deck, drills(*flips), AUDIT, STANDBY, workers=3)
        assert_same_results(result, undisturbed)
        assert samples(result) == samples(undisturbed)
        for _kind, rank in recoveries(result):
            ranks.remove(rank)
        caught += len(recoveries(result))
    print(f"{caught} of 40 flips changed a result; rounding absorbed the others")
    assert caught >= 20


@pytest.mark.long
@ulfm
@pytest.mark.parametrize("name", ["curl_inversion_stream", "flow_cylinder", "materials/conduction"])
def test_a_sound_run_raises_no_alarm(curlew, name):
    deck = INPUTS / f"{name}.yaml"
    words = "time.end=null", "time.steps=40", "output.history_every=7", "checkpoint.every=9"
    result = curlew.run(deck, *words, AUDIT, STANDBY, workers=3)
    assert recoveries(result) == []
    assert_same_results(result, curlew.run(deck, *words, workers=3))


@pytest.mark.long
def test_threads_share_an_audit(curlew):
    deck = MODELS["diffusion"] | {"grid": {"cells": [30, 28, 26]}, "time": {"steps": 20}}
    result = curlew.run(deck, drills(flip(0, 9, bit=45)), AUDIT, "parallel.threads=2")
    assert recoveries(result) == [("audit", 0)]
    assert_same_results(result, curlew.run(deck))
