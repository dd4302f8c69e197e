"""Point sources, against exact solutions and against the same forcing given as a field."""

import math

import numpy as np
import pytest

from harness import INPUTS, ROOT

ACOUSTIC = {"file": str(INPUTS / "models/acoustic.c")}
STAGGERED = {"file": str(ROOT / "tests/support/staggered.c")}


def source(at, signal, field="u"):
    return {"field": field, "at": at, "signal": signal}


def heat(sources, cells=(20, 16), **model):
    return {
        "model": {"name": "diffusion", "precision": "double"} | model,
        "grid": {"cells": cells},
        "sources": sources,
        "time": {"end": 0.02},
    }


def centres(cells):
    return (np.arange(cells) + 0.5) / cells


def test_a_steady_source_gives_the_green_function_of_diffusion(curlew):
    result = curlew.run(heat([source([0.503], 3)], [400], diffusivity=0.1))
    x, spread = np.abs(centres(400) - 0.503), 0.1 * 0.02
    tail = np.vectorize(math.erfc)(x / math.sqrt(4 * spread))
    exact = 3 / 0.1 * (math.sqrt(spread / math.pi) * np.exp(-x * x / (4 * spread)) - x / 2 * tail)
    assert np.abs(result.fields["u"] - exact).max() < 1e-3 * exact.max()


@pytest.mark.parametrize("boundary", ["neumann", "periodic"])
def test_the_heat_added_is_the_integral_of_the_signals(curlew, boundary):
    """Two of the sources are in corners, and the automatic step must find the short pulse."""
    pulse = "exp(-((t - 0.0131)/1e-4)^2)/1e-4"
    sources = [source([0, 0], "t"), source([1, 0.99], "cos(100*t)"), source([0.4, 0.3], pulse)]
    result = curlew.run(heat(sources, integrator="rk3") | {"boundary": {"all": boundary}})
    exact = 0.02**2 / 2 + math.sin(2) / 100 + math.sqrt(math.pi)
    assert result.history["total"][-1] == pytest.approx(exact, rel=1e-4)


@pytest.mark.parametrize(
    "model",
    [
        {"integrator": "euler"},
        {"integrator": "rk3"},
        {"integrator": "rk3", "compensated": True},
        {"integrator": "rk3", "precision": "single"},
    ],
)
def test_a_source_is_part_of_the_rate_in_every_integrator(curlew, model):
    """A source at a cell's centre is a forcing of that cell."""
    time = {"time": {"steps": 40, "dt": 1e-3}}
    point = curlew.run(heat([source([0.34375], "sin(200*t)")], [16], **model) | time)
    forcing = "abs(x - 0.34375) < 0.01 ? 16*sin(200*t) : 0"
    field = curlew.run(heat([], [16], source=forcing, **model) | time)
    tolerance = 1e-7 if "precision" in model else 1e-15
    assert field.fields["u"].max() > 0.01
    assert np.abs(point.fields["u"] - field.fields["u"]).max() < tolerance


def test_rk4_integrates_a_cubic_signal_exactly(curlew):
    text = (ROOT / "src/cli/templates/my_model.c").read_text()
    text = text.replace("CURLEW_RATES(rates,", "CURLEW_RATES_FOR(rates, CURLEW_RK4,")
    text = text.replace("(CurlewIntegrator)setup->value[INTEGRATOR].number", "CURLEW_RK4")
    (curlew.folder / "mine.c").write_text(text)
    deck = heat([source([0.4], "t^3")], [8]) | {"time": {"steps": 5, "dt": 0.2}}
    result = curlew.run(deck | {"model": {"file": "mine.c", "diffusivity": 0.01, "growth": 0}})
    assert result.fields["u"].mean() == pytest.approx(0.25, rel=1e-14)


def test_compensation_keeps_what_a_faint_source_adds(curlew):
    model = {"precision": "single", "compensated": True, "diffusivity": 0}
    deck = heat([source([0.5], 1e-5)], [1], **model) | {"time": {"steps": 1000, "dt": 1e-3}}
    result = curlew.run(deck | {"initial": {"u": 1}})
    assert result.fields["u"][0] == pytest.approx(1 + 1e-5, abs=2e-7)


@pytest.mark.parametrize(("wall", "sign"), [("dirichlet", -1), ("neumann", 1)])
def test_a_source_near_a_wall_has_its_mirror_image(curlew, wall, sign):
    """In 1-D, u is the integral of the signal up to t - distance, over 2."""
    deck = {
        "model": ACOUSTIC,
        "grid": {"cells": [100]},
        "boundary": {"all": {wall: 0}},
        "sources": [source([0.0123], "ricker(5, t - 0.3)")],
        "time": {"end": 0.8, "dt": 5e-4},
    }

    def wave(distance):
        delay = 0.5 - distance
        return delay * np.exp(-((math.pi * 5 * delay) ** 2)) / 2

    exact = wave(centres(100) - 0.0123) + sign * wave(centres(100) + 0.0123)
    assert np.abs(curlew.run(deck).fields["u"] - exact).max() < 1e-3 * exact.max()


@pytest.mark.parametrize("signal", ["ricker(12, t - 0.1893)", "sin(2*pi*12*t)"])
def test_a_resolved_wavelet_needs_few_more_steps_of_leapfrog(curlew, signal):
    deck = {
        "model": ACOUSTIC | {"speed": 1500, "order": 2},
        "grid": {"cells": [16, 16], "upper": 160},
        "sources": [source([80, 80], signal)],
        "time": {"end": 1},
    }
    assert curlew.run(deck).summary["step"] < 2 * curlew.run(deck, "sources=[]").summary["step"]


def test_a_staggered_field_has_its_source_among_its_faces(curlew):
    """Momentum is conserved, and the pressure is odd about the source."""
    deck = {
        "model": STAGGERED,
        "grid": {"cells": [40]},
        "boundary": {"all": "periodic"},
        "sources": [source([0.5], "t")],
        "time": {"end": 0.3, "dt": 0.01},
    }
    fields = curlew.run(deck).fields
    assert fields["u"].mean() == pytest.approx(0.045, rel=1e-12)
    assert fields["p"].max() > 0.1
    assert np.abs(fields["p"] + fields["p"][::-1]).max() < 1e-14


@pytest.mark.parametrize("model", [{}, {"integrator": "rk4"}])
def test_a_source_drives_the_second_derivative_of_a_typed_wave(curlew, model):
    """The signal comes from a table, and is 6 t."""
    (curlew.folder / "force.csv").write_text("t,F\n0,0\n2,12\n")
    deck = {
        "constants": {"F": {"table": "force.csv", "column": "F"}},
        "model": {"name": "equations", "equations": ["dtt(u) = lap(u)"]} | model,
        "grid": {"cells": [50]},
        "sources": [source([0.3], "F")],
        "time": {"end": 1},
    }
    assert curlew.run(deck).fields["u"].mean() == pytest.approx(1, rel=1e-3)


def test_a_model_with_its_own_steps_gets_the_signal_at_mid_step(curlew):
    deck = {
        "model": {"file": str(INPUTS / "models/wave.c")},
        "grid": {"cells": [20, 20]},
        "sources": [source([0.3, 0.6], "t", "v")],
        "time": {"steps": 10, "dt": 0.02},
    }
    assert curlew.run(deck).fields["v"].mean() == pytest.approx(0.02, rel=1e-5)


def test_a_strong_source_is_not_an_instability(curlew):
    deck = heat([source([0.5, 0.5], "1e12")])
    assert curlew.run(deck).history["total"][-1] == pytest.approx(2e10)
    assert "above the limit" in curlew.run(deck, "time.limit=1e6", expect=3).stderr
    assert "is unstable" in curlew.run(deck, "time={steps: 200, dt: 0.002}", expect=3).stderr


def test_a_resume_cannot_change_the_sources(curlew):
    deck = heat([source([0.5, 0.5], "t")])
    first = curlew.run(deck)
    for change in "sources.0.signal=2*t", "sources=[]":
        result = curlew.run(deck, "--resume", change, out=first.dir, expect=2)
        assert "sources is " in result.stderr
        assert "a resume cannot change it" in result.stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("sources={field: u}", "sources: expected a list"),
        ("sources=[3]", "expected keys, as in {field: u"),
        ("sources=[{field: u, signal: 1}]", "at is required"),
        ("sources.0.field=uu", "unknown field 'uu'"),
        ("sources.0.at=[0.5]", "a list of 2"),
        ("sources.0.at=[0.5, 1.5]", "y = 1.5 is outside the grid"),
        ("sources.0.signal=x*t", "not on the position"),
        ("sources.0.signal=sin(", "signal: "),
        ("sources.0.signal=sqrt(0.01 - t)", "signal: is NaN at t = 0.01"),
        ("model={name: flow}", "vorticity is held by a global solver"),
        ("model={name: curl_inversion}", "cell_status holds whole numbers"),
    ],
)
def test_a_bad_source_is_refused(curlew, change, message):
    field = message.split()[0] if change.startswith("model") else "u"
    deck = heat([source([0.5, 0.5], "t", field)]) | {"time": {"end": 0.02, "dt": 1e-4}}
    assert message in curlew.run(deck, change, expect=2).stderr


def test_the_number_of_sources_is_limited(curlew):
    deck = heat([source([i / 1024, 0.5], 1) for i in range(1024)])
    assert curlew.run(deck).history["total"][-1] == pytest.approx(1024 * 0.02)
    deck["sources"].append(source([0, 0], 1))
    assert "more than 1024 sources" in curlew.run(deck, expect=2).stderr
