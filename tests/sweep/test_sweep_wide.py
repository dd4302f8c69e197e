"""curlew sweep over a model's precision, with the most diagnostics that a model may have."""

import csv

import numpy as np
import pytest

import decaying


def test_precision_and_subnormals_are_swept_and_32_diagnostics_tabulated(curlew):
    values = {"model.precision": ["single", "double"], "model.subnormals": ["keep", "flush"]}
    deck = decaying.deck(curlew.folder) | {"sweep": values, "output": {"dir": "out"}}
    curlew("sweep", curlew.write_deck(deck))
    with (curlew.folder / "out/sweep.csv").open(newline="") as file:
        rows = list(csv.DictReader(file))
    assert len({(row["model.precision"], row["model.subnormals"]) for row in rows}) == 4
    crests = decaying.exact(np.arange(32) % 20, decaying.STEPS, 3.5 / 16)
    for row in rows:
        found = [float(row[f"d{n}"]) for n in range(32)]
        assert found == pytest.approx(crests, rel=1e-5)
        assert (found == pytest.approx(crests, rel=1e-13)) == (row["model.precision"] == "double")
