"""Double precision, many fields and flushing: accuracy, the same bits, and what a run says."""

import h5py
import numpy as np
import pytest

from curlew import Simulation
from harness import INPUTS, ROOT, read_fields
from recovering import assert_same_results, drills, recoveries
from reference import cole_hopf

DOUBLE = "model.precision=double"
WARM = {
    "model": {"name": "diffusion", "integrator": "rk3"},
    "grid": {"cells": [512]},
    "initial": {"u": "300 + 0.01*cos(pi*x)"},
    "time": {"end": 0.01},
}


def centres(cells):
    return (np.arange(cells) + 0.5) / cells


def ring(curlew, count):
    """A deck in which each of `count` species diffuses and turns into the next, in a ring."""
    fields = ", ".join(f'{{"y{i}", "0", "a species"}}' for i in range(count))
    (curlew.folder / "ring.c").write_text(f"""#include <curlew/model2.h>
enum {{ N = {count} }};
CURLEW_FIELDS({fields})
static const CurlewQuantity quantities[] = {{{{"last", "its total", CURLEW_INTEGRAL}}, {{NULL}}}};
CURLEW_POINT void change(CurlewPoint p)
{{
    CURLEW_UNROLL
    for (int i = 0; i < N; i++)
        curlew_rate(p, i, curlew_laplacian(p, i) / 100 +
                              20 * (curlew_get(p, (i + N - 1) % N) - curlew_get(p, i)));
}}
CURLEW_RATES(rates, change(p))
CURLEW_MEASURE(measure, curlew_put(p, 0, curlew_get(p, N - 1)))
static const char *plan(const CurlewSetup *setup, CurlewPlan *plan)
{{
    curlew_integrate(plan, &rates, CURLEW_RK3, false);
    return NULL;
}}
static double stable_dt(const CurlewSetup *setup, const CurlewState *state)
{{
    return 1 / (40 + curlew_inverse_spacing(&setup->grid, 2) / 50);
}}
CURLEW_MODEL(ring, .help = "for tests", .min_dims = 2, .max_dims = 2, .quantities = quantities,
             .measure = &measure, .plan = plan, .stable_dt = stable_dt)
""")
    return {
        "model": {"file": "ring.c"},
        "grid": {"cells": [37, 29]},
        "boundary": {"x_low": "periodic", "x_high": "periodic"},
        "initial": {f"y{i}": f"{1 + i % 7} * sin(2*pi*x) * cos(pi*y) + {i}" for i in range(count)},
        "time": {"steps": 120, "check_every": 20},
        "output": {"every": 40, "history_every": 10, "probes": {"a": [0.3, 0.6]}},
        "checkpoint": {"every": 50},
    }


def assert_follows_the_ring(run, count):
    """Against the exact solution of the equations as they are discretised in space."""
    t = run.summary["time"]
    turning = np.exp(20 * t * (np.exp(-2j * np.pi * np.arange(count) / count) - 1))
    decay = np.exp(-t / 25 * ((37 * np.sin(np.pi / 37)) ** 2 + (29 * np.sin(np.pi / 58)) ** 2))
    mode = decay * np.sin(2 * np.pi * centres(37)) * np.cos(np.pi * centres(29))[:, None]
    starts = 1 + np.arange(count) % 7, np.arange(count)
    size, mean = (np.fft.ifft(np.fft.fft(start) * turning).real for start in starts)
    fields = run.fields
    for i in range(count):
        np.testing.assert_allclose(fields[f"y{i}"], size[i] * mode + mean[i], atol=2e-3)
    assert run.history["last"][-1] == pytest.approx(fields[f"y{count - 1}"].mean(), rel=1e-14)


@pytest.mark.ci
def test_twenty_fields_have_the_same_bits_however_they_are_run(curlew):
    deck = ring(curlew, 20)
    alone = curlew.run(deck)
    assert alone.fields["y19"].dtype == np.float64
    assert_follows_the_ring(alone, 20)
    assert_same_results(curlew.run(deck, workers=3), alone)
    assert_same_results(curlew.run(deck, "parallel.threads=2", workers=5), alone)
    assert_same_results(curlew.run(deck, "parallel.kernels=plain"), alone)
    if alone.summary["kernels"] == "avx512":
        assert_same_results(curlew.run(deck, "parallel.kernels=avx2"), alone)
    half = curlew.run(deck, "time.steps=50", workers=3)
    with h5py.File(half.checkpoints[-1]) as file:
        assert (file.attrs["format_version"], file["cells"].dtype.itemsize) == (2, 160)
        np.testing.assert_array_equal(file["cells"]["y13"], half.fields["y13"])
    assert curlew.run(deck, "--restart", half.checkpoints[-1], workers=2).digest == alone.digest
    assert curlew.run(deck, "--resume", out=half.dir, workers=5).history_text == alone.history_text
    assert half.digest == alone.digest


@pytest.mark.ulfm
@pytest.mark.parametrize(
    ("faults", "kinds"),
    [
        ([{"fault": "kill", "step": 70}], ["death"]),
        ([{"fault": "kill", "step": 40, "phase": "mirror"}], ["death"]),
        ([{"fault": "kill", "step": 30}, {"fault": "kill", "step": 90, "rank": 2}], ["death"] * 2),
        ([{"fault": "flip", "step": 70}], ["verify"]),
        ([{"fault": "flip", "step": 70, "target": "cells"}], ["checksum"]),
    ],
    ids=["kill", "in a mirror", "fewer workers", "arrays", "cells"],
)
def test_twenty_fields_survive_a_fault(curlew, faults, kinds):
    deck = ring(curlew, 20)
    words = drills(*({"rank": 1, **fault} for fault in faults)), "parallel.standby=1"
    struck = curlew.run(deck, *words, workers=3)
    assert [kind for kind, _ in recoveries(struck)] == kinds
    assert_same_results(struck, curlew.run(deck))


@pytest.mark.long
def test_sixty_four_fields_run(curlew):
    assert_follows_the_ring(curlew.run(ring(curlew, 64), workers=2), 64)


@pytest.mark.parametrize(
    ("cells", "error"), [(2048, 2e-8 * 4**4), pytest.param(8192, 2e-8, marks=pytest.mark.long)]
)
def test_burgers_goes_on_converging_in_double_precision(curlew, cells, error):
    words = DOUBLE, f"grid.cells=[{cells}]", "output={}"
    found = curlew.run(INPUTS / "burgers.yaml", *words).fields["u"]
    exact = cole_hopf(2 * centres(cells) - 1, 1, 0.01 / np.pi)
    relative = np.linalg.norm(found - exact) / np.linalg.norm(exact)
    print(f"relative L2 error on {cells} cells: {relative:.2g}")
    assert relative < error


@pytest.mark.parametrize("integrator", ["euler", "rk3"])
def test_diffusion_around_300_needs_no_compensation(curlew, integrator):
    words = [f"model.integrator={integrator}"]
    exact = 0.01 * np.exp(-0.01 * np.pi**2) * np.cos(np.pi * centres(512))
    double, single = curlew.run(WARM, *words, DOUBLE), curlew.run(WARM, *words)
    error = abs(double.fields["u"] - 300 - exact).max()
    print(f"largest error with {integrator}: {error:.2g}")
    assert error < 1e-8
    assert abs(double.history["total"] - 300).max() < 1e-11
    assert "warning" not in double.stderr
    assert abs(single.fields["u"] - 300 - exact).max() > 1e-4
    assert "or model.precision: double" in single.stderr


@pytest.mark.parametrize("compensated", [False, True])
def test_a_single_precision_checkpoint_starts_a_double_precision_run(curlew, compensated):
    deck = INPUTS / "gray_scott.yaml", "grid.cells=[40,30]", f"model.compensated={compensated}"
    single = curlew.run(*deck, "time={steps: 30}")
    words = DOUBLE, "time={steps: 40}"
    double = curlew.run(*deck, *words, "--restart", single.checkpoints[-1], workers=3)
    assert "model.precision is double, but the checkpoint was written with single" in double.text
    assert double.history["mean_v"][0] == pytest.approx(single.history["mean_v"][-1], rel=1e-15)
    onwards = curlew.run(*deck, "time={steps: 40}").fields
    for name, values in double.fields.items():
        assert values.dtype == np.float64
        assert 0 < abs(values - onwards[name]).max() < 1e-6
    refusal = curlew.run(*deck, *words, "--resume", out=single.dir, expect=2).stderr
    assert "a resume cannot change it" in refusal


def test_values_beyond_the_range_of_f32_are_ordinary_in_double(curlew):
    words = "initial.u=1e200*(2 + cos(pi*x))", "boundary.x_high={neumann: 1e60}", "grid.cells=[64]"
    found = curlew.run(WARM, *words, DOUBLE).fields["u"] / 1e200
    exact = 2 + np.exp(-0.01 * np.pi**2) * np.cos(np.pi * centres(64))
    np.testing.assert_allclose(found, exact, atol=1e-4)
    assert "too large" in curlew.run(WARM, *words, expect=2).stderr


@pytest.mark.parametrize("deck", ["curl_inversion.yaml", "models/wave.yaml"], ids=str)
def test_a_model_that_is_single_only_says_so(curlew, deck):
    refusal = curlew("check", INPUTS / deck, DOUBLE, expect=2).stderr
    assert "model.precision" in refusal
    assert "has single precision only" in refusal


def test_the_defaults_of_a_released_model_can_be_spelled_out(curlew):
    words = "model.precision=Single", "model.subnormals=keep"
    deck = curlew.write_deck(WARM)
    resolved = [curlew("check", deck, *more).stdout.split("\n#")[0] for more in ([], words)]
    assert resolved[0] == resolved[1]


@pytest.mark.ulfm
def test_words_that_the_model_leaves_alone_survive_a_restart_and_a_kill(curlew):
    """A program may keep values in them, and the digest covers them."""
    deck = curlew.write_deck({**WARM, "time": {"steps": 40}, "checkpoint": {"every": 10}})
    with Simulation(deck) as simulation:
        simulation.cells["adaptive_gain"][300] = 7
        simulation.checkpoint(curlew.folder / "start.h5")
        simulation.step(40)
        digest = simulation.digest()
    words = drills({"fault": "kill", "rank": 1, "step": 25}), "parallel.standby=1"
    struck = curlew.run(deck, "--restart", "start.h5", *words, workers=2)
    assert recoveries(struck) == [("death", 1)]
    assert struck.digest == digest != curlew.run(deck).digest


def test_trial_steps_of_a_large_shard_leave_no_mark(curlew):
    """One worker keeps their starting state in its committed cells, and two in a copy."""
    deck = {
        "model": {"name": "diffusion", "precision": "double"},
        "grid": {"cells": [800, 700]},
        "initial": {"u": "sin(300*x) * cos(200*y)"},
        "time": {"steps": 60, "check_every": 5, "tolerance": 1e-5},
        "output": {"history_every": 5},
    }
    alone = curlew.run(deck)
    assert np.ptp(np.diff(alone.history["time"])) > 1e-8  # the step is being chosen
    assert_same_results(curlew.run(deck, workers=2), alone)
    struck = curlew.run(deck, drills({"fault": "flip", "rank": 0, "step": 33}))
    assert [kind for kind, _ in recoveries(struck)] == ["verify"]
    assert_same_results(struck, alone)


# ---- Subnormal numbers ----

SPOT = {
    "grid": {"cells": [300, 200]},
    "initial": {"u": "hypot(x - 0.3, y - 0.4) < 0.02"},
    "time": {"steps": 190},
}


@pytest.mark.parametrize(
    ("model", "least"),
    [
        ({"name": "diffusion"}, np.float32(1e-31)),
        ({"name": "diffusion", "precision": "double"}, 1e-100),
        ({"file": str(INPUTS / "models/wave.c")}, np.float32(1e-31)),
    ],
    ids=["single", "double", "interface 1"],
)
def test_flushing_takes_only_the_smallest_values_and_gives_the_same_bits(curlew, model, least):
    deck, flush = {**SPOT, "model": model}, "model.subnormals=flush"
    kept, flushed = curlew.run(deck), curlew.run(deck, flush)
    size = abs(flushed.fields["u"])
    assert least <= size[size > 0].min() < 10 * least
    assert ((abs(kept.fields["u"]) < least) & (kept.fields["u"] != 0)).any()
    rounding = 8 * np.finfo(size.dtype).eps * size.max()
    assert abs(flushed.fields["u"] - kept.fields["u"]).max() < rounding
    assert curlew.run(deck, flush, "parallel.kernels=plain", workers=3).digest == flushed.digest


def test_diagnostics_are_not_flushed(curlew):
    deck = ring(curlew, 1)
    source = curlew.folder / "ring.c"
    factor = "curlew_flush_factor(p, 1e-70 * curlew_get(p, 0))"
    source.write_text(source.read_text().replace("curlew_get(p, N - 1)", factor))
    for kernels in ("plain", "auto"):
        run = curlew.run(deck, "initial.y0=1", f"parallel.kernels={kernels}")
        assert run.history["last"][-1] == pytest.approx(1e-70, rel=1e-14, abs=0)


def test_a_run_that_subnormal_numbers_slow_says_so_once(curlew):
    deck = INPUTS / "gray_scott.yaml", "time={steps: 900}"
    assert curlew.run(*deck, "model.subnormals=keep", workers=2).stderr.count("are subnormal") == 1
    assert "warning" not in curlew.run(*deck).stderr


def test_flushing_a_whole_field_is_not_silent(curlew):
    deck = {**WARM, "initial": {"u": "1e-33 * x"}, "time": {"steps": 1}}
    assert "results below 1e-31 are flushed" in curlew.run(deck, "model.subnormals=flush").stderr
    assert "flushed" not in curlew.run(deck, "model.subnormals=flush", DOUBLE).stderr


def test_a_format_2_checkpoint_goes_on_to_the_digest_of_an_unbroken_run(curlew):
    sample = ROOT / "tests/data/checkpoint_v2_run.h5"
    deck = curlew("info", sample, "--deck").stdout
    again = curlew.run(deck, "time.steps=20", "--restart", sample)
    unbroken = curlew.run(deck, "time.steps=20")
    assert again.digest == unbroken.digest
    assert read_fields(again.snapshots[-1])["v"].std() > 0
