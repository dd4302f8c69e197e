"""Tables with the labels 0, 1, 2, ... that pandas writes above and beside an array."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from described import read_start

pytestmark = pytest.mark.usefixtures("in_tmp_path")
PLANE = np.random.default_rng(7).normal(size=(4, 5)).astype("f4")


def write(values, header=False, index=False, **keys):
    rows = [[number] * index + row for number, row in enumerate(values.tolist())]
    labels = [[""] * index + list(range(values.shape[1]))] * header
    Path("u.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in labels + rows))
    return {"file": "u.csv", **keys}


@pytest.mark.parametrize("interpolate", [False, True])
@pytest.mark.parametrize(
    ("header", "index", "warns"),
    [(True, False, "first row counts"), (False, True, "first column counts"), (True, True, "")],
)
def test_labels_are_left_out(header, index, warns, interpolate):
    source = write(PLANE, header, index, interpolate=interpolate)
    assert_array_equal(read_start(source, PLANE.shape, warns * interpolate), PLANE)


def test_an_indexed_series():
    assert_array_equal(read_start(write(PLANE[:1].T, True, True), (5,)), PLANE[0])


def test_data_that_counts_stays_data():
    values = np.arange(20).reshape(4, 5)
    assert_array_equal(read_start(write(values), values.shape), values)
    values %= 5
    assert_array_equal(read_start(write(values, interpolate=True), values.shape), values)


def test_labels_that_could_be_a_first_frame_are_named(curlew):
    deck = {
        "model": {"name": "diffusion", "source": write(PLANE, header=True)},
        "grid": {"cells": [5]},
        "time": {"steps": 4, "dt": 1e-3},
    }
    assert "taken as data, but may be labels" in curlew.run(deck).stderr
