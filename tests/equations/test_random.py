"""Seeded random equations agree with NumPy, and give the same bits however they are run."""

import numpy as np
import pytest

from typed import centres, typed_deck
from typed_reference import Differences, Generator

FIELDS = ["u", "v", "w"]
STEPS, DT = 3, 2.0**-7
# Butcher tableaus: each stage's weights on the earlier rates, and last those of the step.
TABLEAUS = {
    "euler": [[], [1]],
    "rk3": [[], [1], [1 / 4, 1 / 4], [1 / 6, 1 / 6, 2 / 3]],
    "rk4": [[], [1 / 2], [0, 1 / 2], [0, 0, 1], [1 / 6, 1 / 3, 1 / 3, 1 / 6]],
}


def integrate(rates, start, integrator):
    now = start
    for step in range(STEPS):
        slopes = []
        for row in TABLEAUS[integrator]:
            stage = now + DT * sum(
                weight * slope for weight, slope in zip(row, slopes, strict=True)
            )
            slopes.append(rates(stage, (step + sum(row)) * DT))
        now = stage
    return now


@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(seed, marks=pytest.mark.long) for seed in (0, *range(2, 36)))]
)
def test_random_equations(curlew, seed):
    dims, order = 1 + seed % 3, [8, 4, 2, 6][seed % 4]
    precision = "single" if seed % 5 % 2 else "double"
    integrator = ["rk4", "rk3", "euler"][(seed + seed // 3) % 3]
    cells = [[103], [61, 19], [14, 17, 53]][dims - 1]
    spacing = [1.25, 1.5, 1][:dims]
    upper = [n * h for n, h in zip(cells, spacing, strict=True)]
    places = dict(zip("xyz", centres(cells, upper), strict=False))

    files = np.random.default_rng(seed).uniform(-1, 1, (4, *cells[::-1])).astype(np.float32)
    for label, values in zip([*FIELDS, "stored"], files, strict=True):
        np.save(curlew.folder / f"{label}.npy", values)
    (curlew.folder / "table.csv").write_text("t,f\n0,1\n0.01,-0.5\n0.05,2\n")
    constants = {
        "number": 0.37,
        "derived": "-2*number^2",
        "phase": f"2*pi*x/{upper[0]}",
        "shape": "cos(phase)",
        "signal": "sin(40*t) + number",
        "moving": "sin(phase - 30*t)",
        "stored": {"file": "stored.npy"},
        "tabled": {"table": "table.csv", "column": "f"},
        "m": "2 + stored*shape",
    }
    names = [label for label in constants if label != "phase"]
    generator = Generator(seed, Differences(spacing, order // 2), FIELDS, names)
    formulas = [generator.rate() for _ in FIELDS]

    def rates(fields, t):
        phase, stored = 2 * np.pi * places["x"] / upper[0], files[3].astype(float)
        state = dict(zip(FIELDS, fields, strict=True)) | places
        state |= {"t": t, "number": 0.37, "derived": -2 * 0.37**2, "shape": np.cos(phase)}
        state |= {"signal": np.sin(40 * t) + 0.37, "moving": np.sin(phase - 30 * t)}
        state |= {"stored": stored, "m": 2 + stored * np.cos(phase)}
        state["tabled"] = np.interp(t, [0, 0.01, 0.05], [1, -0.5, 2])
        return np.array([formula.value(state) for formula in formulas])

    equations = [f"dt({f}) = {formula.text}" for f, formula in zip(FIELDS, formulas, strict=True)]
    deck = typed_deck(
        equations,
        cells,
        let=generator.lets,
        order=order,
        precision=precision,
        integrator=integrator,
    )
    deck["grid"]["upper"] = upper
    deck["constants"] = constants
    deck["boundary"] = {"all": "periodic"}
    deck["initial"] = {field: {"file": f"{field}.npy"} for field in FIELDS}
    deck["time"] = {"steps": STEPS, "dt": DT}

    result = curlew.run(deck)
    expected = integrate(rates, files[:3].astype(float), integrator)
    found = np.array([result.fields[field] for field in FIELDS])
    assert np.abs(expected - files[:3]).max(axis=tuple(range(1, dims + 1))).min() > 1e-3
    np.testing.assert_allclose(found, expected, 0, 2e-6 if precision == "single" else 1e-12)
    assert curlew.run(deck, "parallel.kernels=plain", workers=5).digest == result.digest
