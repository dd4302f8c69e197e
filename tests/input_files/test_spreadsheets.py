"""A user's text in a CSV file that Curlew writes is not a formula, and can still be found."""

import csv

import numpy as np
import pytest

from curlew import open_results

NAMES = ["=1+1", "+a", "-b", "@c", "'=d", '=f("x",1)']
DECK = {
    "model": {"name": "diffusion"},
    "grid": {"cells": [5]},
    "initial": {"u": "x"},
    "time": {"steps": 4},
    "output": {"history_every": 1, "probes": {name: [0.5] for name in [*NAMES, "it's"]}},
}
GUARDED = [f"'{name}.u" for name in NAMES] + ["it's.u"]


def table(path):
    with path.open(newline="") as stream:
        return list(csv.reader(stream))


@pytest.fixture(scope="module")
def probed(module_curlew):
    return module_curlew.run(DECK)


def test_the_history_names_probes_as_text(probed):
    assert table(probed.dir / "history.csv")[0][-7:] == GUARDED


def test_python_gives_the_names_of_the_deck(probed):
    assert list(open_results(probed.dir).history)[-7:] == [f"{n}.u" for n in [*NAMES, "it's"]]


@pytest.mark.parametrize("column", ["=1+1.u", "'=1+1.u"])
def test_a_deck_finds_the_column(curlew, probed, column):
    start = {"u": {"file": str(probed.dir / "history.csv"), "column": column}}
    result = curlew.run(DECK | {"initial": start, "time": {"steps": 0}})
    np.testing.assert_array_equal(result.fields["u"], np.float32(probed.history["'=1+1.u"]))


def test_a_history_without_the_apostrophes_goes_on(curlew):
    deck = DECK | {"output": {"history_every": 1, "probes": {"=1+1": [0.5]}}}
    first = curlew.run(deck)
    (first.dir / "history.csv").write_text(first.history_text.replace("'", ""))
    resumed = curlew.run(deck, "--resume", "time.steps=6", out=first.dir)
    assert resumed.stderr == ""
    assert len(open_results(resumed.dir).history["=1+1.u"]) == 7


def test_a_sweep_guards_names_and_expressions_but_not_numbers(curlew):
    deck = curlew.write_deck(DECK | {"sweep": {"model.source": ["-x*2", -0.5]}})
    curlew("sweep", deck, "output.dir=swept")
    names, *rows = table(curlew.folder / "swept/sweep.csv")
    assert names[-9:-2] == GUARDED
    assert [row[names.index("model.source")] for row in rows] == ["'-x*2", "-0.5"]
