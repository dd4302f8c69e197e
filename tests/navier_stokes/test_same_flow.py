"""navier_stokes gives the same bits however it is run."""

import pytest

from fluid_studies import deck, stretched
from losing_hosts import assert_recovered_from_memory, await_hold, hold, some_hosts, start
from recovering import DECK, assert_same_results, drills, recoveries

NOISE = {name: f"0.3*noise({seed})" for seed, name in enumerate(["v", "w", "T", "dye"])}
SCALARS = {
    "T": {"diffusivity": 0.02, "source": "sin(t + x)*w"},
    "dye": {"diffusivity": 0.001, "bounded": True},
}
HOT = {"velocity": {"no_slip": [0, "0.1*sin(t)", 0]}, "T": {"dirichlet": "cos(2*pi*x + t)"}}
JET = {"velocity": {"inflow": ["-1 - 0.2*sin(3*t + z)", 0, 0]}, "dye": {"dirichlet": "y > 0.5"}}
FLOWS = {
    "channel": stretched(
        deck(
            [16, 18, 20],
            {"all": "periodic", "z_low": HOT, "z_high": "free_slip"},
            0,
            viscosity=0.01,
            scalars=SCALARS,
            force=["v", "-u", "T"],
            bulk_velocity=[1, None, None],
            subgrid="vreman",
        )
    ),
    "body": deck(
        [20, 18, 16],
        {"x_high": JET, "x_low": "outflow", "y_low": "periodic", "y_high": "periodic"}
        | {"z_high": "outflow", "solid": {"T": {"dirichlet": 1}}},
        0,
        viscosity=0.01,
        scalars=SCALARS,
        solid="0.2 - sqrt((x - 0.6)^2 + (y - 0.1)^2 + (z - 0.5)^2)",
    ),
    "duct": stretched(
        deck([20, 18, 16], {"x_high": JET, "x_low": "outflow"}, 0, viscosity=0.01, scalars=SCALARS)
    ),
}
OUTPUT = {
    "history_every": 7,
    "probes": {"near": [0.3, 0.5, 0.4]},
    "receivers": {"line": {"from": [0, 0, 0.5], "to": [1, 1, 0.7], "count": 5}},
}


@pytest.fixture(
    scope="module",
    params=["channel", *(pytest.param(name, marks=pytest.mark.long) for name in ("body", "duct"))],
)
def calm(request, module_curlew):
    flow = FLOWS[request.param] | {"initial": NOISE, "time": {"steps": 24}, "output": OUTPUT}
    return flow, module_curlew.run(flow)


@pytest.mark.parametrize(
    ("workers", "word"),
    [
        (None, "parallel.threads=2"),
        (6, "parallel.shards=[2, 3, 1]"),
        pytest.param(2, "parallel.halo_depth=2", marks=pytest.mark.long),
        pytest.param(4, "parallel.shards=[1, 2, 2]", marks=pytest.mark.long),
        pytest.param(None, "parallel.kernels=plain", marks=pytest.mark.long),
        pytest.param(2, "parallel.audit=1", marks=pytest.mark.long),
    ],
)
def test_any_layout(curlew, calm, workers, word):
    flow, result = calm
    assert_same_results(curlew.run(flow, word, workers=workers), result)


def test_the_resolved_deck_a_resume_and_a_restart(curlew, calm):
    flow, result = calm
    first = curlew.run(result.dir / "deck.yaml", "time.steps=13", "output.history_every=1")
    assert curlew.run(flow, "--restart", first.checkpoints[-1]).digest == result.digest
    refused = curlew.run(flow, "--resume", "model.viscosity=0.03", out=first.dir, expect=2)
    assert "model.viscosity is 0.03" in refused.stderr
    assert curlew.run(flow, "--resume", out=first.dir).digest == result.digest


@pytest.mark.ulfm
def test_a_kill_in_a_solve(curlew, calm):
    flow, result = calm
    kill = drills({"fault": "kill", "step": 14, "rank": 1, "phase": "solve"})
    drilled = curlew.run(flow, kill, "parallel.standby=1", workers=2)
    assert len(recoveries(drilled)) == 1
    assert_same_results(drilled, result)


@pytest.mark.ci
def test_a_lost_host(curlew, tmp_path):
    schedule = {key: DECK[key] for key in ("time", "output", "checkpoint")}
    flow = FLOWS["channel"] | {"initial": NOISE} | schedule
    result = curlew.run(flow)
    with some_hosts(4, tmp_path) as hosts:
        job = start(curlew, hosts, drills(hold()), deck=flow)
        await_hold(job)
        hosts.off("h2")
        drilled = job.wait()
    assert_same_results(drilled, result)
    assert_recovered_from_memory(drilled, "h2")
