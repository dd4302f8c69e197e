"""output.spectra against NumPy's FFT, Parseval's identity and single modes."""

import h5py
import numpy as np
import pytest

from sampled import in_double, read_spectra, shell_energy, time_of

WALLS = {"all": "periodic", "y_low": "neumann", "y_high": "neumann"}
DECK = {
    "model": {"name": "diffusion", "diffusivity": 0.01},
    "grid": {"cells": [24, 14, 9], "upper": [2, 1, 3]},
    "boundary": {"all": "periodic"},
    "initial": {"u": "1 + sin(pi*x) + noise(1)"},
    "time": {"end": 0.25},
    "output": {"interval": 0.1, "spectra": {"of": ["u", "u^2"]}},
}


@pytest.mark.parametrize(
    ("changes", "periodic"),
    [
        ({}, {0: 3, 1: 1, 2: 2}),
        ({"boundary": WALLS}, {0: 3, 2: 2}),
        ({"grid": {"cells": [50], "upper": 2}}, {0: 2}),
    ],
)
def test_they_match_numpy_and_sum_to_the_energy(curlew, changes, periodic):
    result = curlew.run(DECK | changes)
    times, k, energy = read_spectra(result)
    assert list(times) == [time_of(path) for path in result.snapshots] == [0, 0.1, 0.2, 0.25]
    np.testing.assert_allclose(k, 2 * np.pi / max(periodic.values()) * np.arange(len(k)))
    for path, row in zip(result.snapshots, energy, strict=True):
        u = in_double(path)["u"]
        np.testing.assert_allclose(row, shell_energy([u, u**2], periodic), rtol=1e-9, atol=1e-28)
        assert row.sum() == pytest.approx((u**2 + u**4).mean() / 2, rel=1e-14)


def test_a_wave_lies_in_the_shell_of_its_wave_number(curlew):
    words = "initial.u=2*cos(3*pi*x - 4*pi*y)", "grid={cells: 32x16, upper: [2, 1]}", "time.end=0"
    _, k, (energy,) = read_spectra(curlew.run(DECK, *words, "output.spectra.of=u"))
    np.testing.assert_allclose(energy, np.isclose(k, 5 * np.pi), atol=1e-7)


@pytest.mark.core
def test_a_flow_on_a_stretched_grid(curlew):
    deck = {
        "model": {"name": "navier_stokes", "viscosity": 0.01},
        "grid": {"cells": [16, 12], "stretch": {"y": "s^2 + s"}},
        "boundary": {"x_low": "periodic", "x_high": "periodic"},
        "initial": {"u": "noise(1)", "v": "noise(2)"},
        "time": {"steps": 5},
        "output": {"spectra": {"of": ["u", "v"], "every": 2}},
    }
    result = curlew.run(deck, workers=2)
    times, _, energy = read_spectra(result)
    with h5py.File(result.dir / "final.h5") as file:
        widths = np.diff(file["edges/y"])[:, None] * 12
    fields = result.fields
    expected = shell_energy([fields["u"], fields["v"]], {1: 1}, widths)
    assert len(times) == 4
    np.testing.assert_allclose(energy[-1], expected, rtol=1e-11)


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("boundary.all=neumann", "output.spectra: a spectrum needs a periodic axis"),
        ("output.spectra.of=[u, q]", "output.spectra.of"),
        ("output.spectra.of=[]", "expected a list of expressions"),
        ("output.spectra={of: u, every: 1, interval: 1}", "not both"),
        ("output.spectra.interval=1e-9", "2.5e+08 spectra; the limit is"),
        ("grid.upper=[1e7, 1, 1]", "shells; the limit is"),
    ],
)
def test_mistakes_are_named(curlew, word, message):
    assert message in curlew.run(DECK, word, expect=2).stderr
