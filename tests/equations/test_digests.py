"""A typed model has the same digest on any workers, and however its run is interrupted."""

import numpy as np
import pytest

from recovering import assert_same_results, drills, recoveries
from typed import typed_deck

RUN = {
    "time": {"steps": 60, "check_every": 10},
    "checkpoint": {"every": 20},
    "output": {"history_every": 10},
}
DECKS = {
    "solid": typed_deck(
        ["k*dt(T) = div(k*T*grad(T)) - advect(T, 1, x)", "dt(c) = 0.01*lap(c*T)"],
        [45, 37],
        solid="0.2 - hypot(x - 0.5, y - 0.85)",
    )
    | {
        "constants": {"k": "x < 0.4 ? 1 : 3 + sin(y)", "cooling": 0.5},
        "initial": {"T": "1.5 + 0.1*noise(1)", "c": "x*y"},
        "boundary": {
            "x_low": {"T": {"neumann": "cooling*(1 - T^4)"}, "c": {"dirichlet": "T"}},
            "y_high": {"T": {"dirichlet": "1 + x + 100*t"}},
            "solid": {"T": {"robin": {"h": 5, "value": 1}}, "c": {"dirichlet": 1}},
        },
    },
    "inflow": typed_deck(
        [
            "dt(h) = -flux(m, n)",
            "dt(m) = -flux(m^2/h + g*h^2/2, m*n/h)",
            "dt(n) = -flux(m*n/h, n^2/h + g*h^2/2)",
        ],
        [45, 37],
        wave_speed=["abs(m/h) + sqrt(g*h)", "abs(n/h) + sqrt(g*h)"],
        positive=["h"],
        solid="0.1 - hypot(x - 0.2, y - 0.5)",
    )
    | {
        "constants": {"g": 9.81},
        "initial": {"h": "x + y < 1 ? 1 : 1e-3"},
        "boundary": {
            "x_low": {"h": {"dirichlet": 1.5}, "m": {"dirichlet": "6 + y*t"}},
            "y_low": {"n": {"dirichlet": 0}},
            "y_high": {"n": {"dirichlet": 0}},
            "solid": {"m": {"dirichlet": 0}, "n": {"dirichlet": 0}},
        },
    },
    "layers": typed_deck(["dtt(p) = c^2*lap(p) - 0.3*dt(p)"], [45, 37], order=6)
    | {
        "constants": {"c": "1 + (y > 0.6)"},
        "initial": {"p": "0.1*noise(2)", "p_t": "x"},
        "boundary": {"all": {"absorbing": 0.2}, "y_low": {"dirichlet": 0}},
        "sources": [{"field": "p", "at": [0.5, 0.4], "signal": "ricker(20, t - 0.05)"}],
    },
}


@pytest.fixture(scope="module", params=DECKS)
def calm(request, module_curlew):
    deck = DECKS[request.param] | RUN
    result = module_curlew.run(deck)
    assert all(np.isfinite(field).all() and np.ptp(field) > 0 for field in result.fields.values())
    return deck, result


def test_workers_and_threads(curlew, calm):
    deck, result = calm
    assert_same_results(curlew.run(deck, "parallel.shards=[3, 2]", workers=6), result)
    assert_same_results(curlew.run(deck, "parallel.threads=2"), result)


@pytest.mark.long
def test_plain_kernels_and_deep_halos(curlew, calm):
    deck, result = calm
    assert_same_results(curlew.run(deck, "parallel.kernels=plain"), result)
    assert_same_results(curlew.run(deck, "parallel.halo_depth=12", workers=2), result)


def test_the_resolved_deck_repeats_the_run(curlew, calm):
    _, result = calm
    assert_same_results(curlew.run(result.dir / "deck.yaml"), result)


def test_a_resume_and_a_restart(curlew, calm):
    deck, result = calm
    first = curlew.run(deck, "time.steps=40")
    assert curlew.run(deck, "--restart", first.checkpoints[-1]).digest == result.digest
    assert curlew.run(deck, "--resume", out=first.dir, workers=2).digest == result.digest


@pytest.mark.ulfm
def test_a_killed_worker(curlew, calm):
    deck, result = calm
    kill = drills({"fault": "kill", "step": 33, "rank": 1})
    drilled = curlew.run(deck, kill, "parallel.standby=1", workers=2)
    assert len(recoveries(drilled)) == 1
    assert_same_results(drilled, result)


@pytest.mark.parametrize(
    ("override", "key"),
    [
        ("constants.c=2", "constants.c is 2,"),
        ("model.equations=[dtt(p) = c^2*lap(p) - 0.4*dt(p)]", "model.equations"),
        ("model.order=4", "model.order is 4,"),
        ("boundary.all={absorbing: 0.3}", "boundary.x_low is"),
        ("initial.p_t=y", "initial.p_t is y,"),
    ],
)
def test_a_resume_refuses_a_change_by_its_key(curlew, override, key):
    deck = DECKS["layers"] | RUN
    first = curlew.run(deck, "time.steps=20")
    message = curlew.run(deck, "--resume", override, out=first.dir, expect=2).stderr
    assert key in message
    assert "a resume cannot change it" in message


def test_the_written_source_runs_as_a_model_of_ones_own(curlew, calm):
    """Its kernels hold the solid, the layers and the values that use fields. So those go, and the
    walls keep only their kinds."""
    deck, result = calm
    walls = {
        face: given for face, given in deck["boundary"].items() if face not in ("solid", "all")
    }
    if deck["model"] == DECKS["solid"]["model"]:
        walls["x_low"] = {"T": "neumann", "c": {"dirichlet": 0}}
    curlew("compile", curlew.write_deck(deck), "-o", "written.c")
    own = curlew.run(deck | {"model": {"file": "written.c"}, "boundary": walls})
    assert own.digest == result.digest


def test_the_recorded_source_is_used_while_it_fits(curlew):
    """Another release is imitated by a change to the code, which doubles the rate."""
    first = curlew.run(typed_deck(["dt(u) = 3"], [4]) | {"time": {"dt": 0.5, "end": 1}})
    text = (first.dir / "deck.yaml").read_text()
    assert "FIELD_u, 3)" in text
    recorded = text.replace("FIELD_u, 3)", "FIELD_u, 6)")
    assert curlew.run(recorded).fields["u"] == pytest.approx(6)
    assert curlew.run(recorded, "model.equations=dt(u) = 4").fields["u"] == pytest.approx(4)
