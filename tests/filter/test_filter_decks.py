"""Filters in decks: on initial fields, and on the frames of a stream."""

import runpy

import numpy as np
import pytest

import curlew as package
from filter_reference import add_faults
from harness import INPUTS, read_fields
from recovering import assert_same_results, drills, recoveries

CHAIN = ["clean", "smooth", "deskew:cubic", "normalize"]


def faulty(*shape):
    return add_faults(np.sin(np.indices(shape).sum(0) / 15), 0.02).values


@pytest.mark.parametrize("shape", [(4001,), (70, 61), (53, 11, 12)], ids=str)
def test_shards_give_the_bits_of_the_whole_field(curlew, shape):
    x = faulty(*shape)
    np.save(curlew.folder / "u.npy", x)
    deck = {
        "model": {"name": "diffusion"},
        "grid": {"cells": shape[::-1]},
        "initial": {"u": {"file": "u.npy", "filter": CHAIN}},
        "time": {"steps": 1},
    }
    first = read_fields(curlew.run(deck, workers=3).snapshots[0])["u"]
    assert np.array_equal(first, package.filter(x, CHAIN).values.astype("f4"))


@pytest.fixture(scope="module")
def stream(module_curlew):
    """A deck, its frames, and its run on one worker."""
    frames, path = faulty(40, 30, 64), module_curlew.folder / "frames.npy"
    np.save(path, frames)
    source = {"file": str(path), "filter": CHAIN}
    deck = {
        "model": {"name": "curl_inversion", "source": "stream", "stream": source},
        "grid": {"cells": [64, 30]},
        "time": {"steps": 40, "check_every": 5},
        "output": {"every": 20, "history_every": 5},
        "checkpoint": {"every": 10},
    }
    return deck, frames, module_curlew.run(deck)


def test_each_frame_is_filtered_and_counted(stream):
    _, frames, calm = stream
    results = [package.filter(frame, CHAIN) for frame in frames]
    assert np.array_equal(calm.fields["param_w"], results[-1].values.astype("f4"))
    assert calm.history["rejected"][-1] == sum(s.rejected for r in results for s in r.stages)


@pytest.mark.core
def test_a_stream_resumes_on_other_workers_but_not_with_another_filter(curlew, stream):
    deck, _, calm = stream
    curlew.run(deck, "time.steps=20", workers=2, out="run")
    refusal = curlew.run(deck, "--resume", "model.stream.filter=clean", out="run", expect=2)
    assert "a resume cannot change it" in refusal.stderr
    resumed = curlew.run(
        curlew.folder / "run/deck.yaml", "--resume", "time.steps=40", workers=3, out="run"
    )
    assert (resumed.digest, resumed.history_text) == (calm.digest, calm.history_text)


@pytest.mark.ulfm
def test_a_stream_survives_the_loss_of_a_worker(curlew, stream):
    deck, _, calm = stream
    fault = drills({"fault": "kill", "rank": 1, "step": 23, "phase": "halo"})
    result = curlew.run(deck, fault, "parallel.standby=1", workers=3)
    assert recoveries(result) == [("death", 1)]
    assert_same_results(result, calm)


@pytest.mark.parametrize("key", ["initial.u", "model.source"])
def test_a_sentinel_on_any_shard_is_named_once(curlew, key):
    x = np.arange(400.0)
    x[300:320] = -9999
    np.save(curlew.folder / "u.npy", x)
    deck = {"model": {"name": "diffusion"}, "grid": {"cells": [400]}, "time": {"steps": 2}}
    field = f"{key}={{file: '{curlew.folder}/u.npy', filter: '%s'}}"
    warnings = curlew.run(deck, field % "clean", workers=2).stderr
    assert warnings.count("token=-9999") == 1
    assert f"{key}: -9999 is a common mark of missing data" in warnings
    declared = curlew.run(deck, field % "clean:token=-9999")
    assert "token" not in declared.stderr
    assert declared.fields["u"].min() >= 0


def test_a_failure_on_one_shard_ends_all(curlew):
    hole = {"expression": "x > 0.9 && t > 3 ? sqrt(-1) : x", "filter": "normalize"}
    deck = {
        "model": {"name": "diffusion", "source": hole},
        "grid": {"cells": [60]},
        "time": {"steps": 9, "dt": 1},
    }
    result = curlew.run(deck, "model.diffusivity=1e-6", workers=2, expect=2)
    assert result.stderr.count("even after the filter") == 1


@pytest.mark.parametrize(
    ("field", "message"),
    [
        ({"expression": "x", "filter": "claen"}, "initial.u.filter: unknown stage 'claen'"),
        ({"expression": "x", "filter": [{"smooth": 1}]}, "a preset or stages"),
        ({"expression": "x", "file": "u.npy"}, "not both"),
    ],
)
def test_refusals(curlew, field, message):
    deck = {"model": {"name": "diffusion"}, "grid": {"cells": [9]}, "time": {"steps": 1}}
    path = curlew.write_deck(deck | {"initial": {"u": field}})
    assert message in curlew("check", path, expect=2).stderr


def test_the_probe_example(curlew):
    truth = runpy.run_path(str(INPUTS / "synthetic_logs.py"))["probe_truth"]()
    np.save(curlew.folder / "truth.npy", truth)
    deck = INPUTS / "curl_inversion_probe.yaml"
    ideal = curlew.run(deck, f"model.stream={{file: '{curlew.folder}/truth.npy'}}").fields
    clean, raw = curlew.run(deck).fields, curlew.run(deck, "model.stream.filter=null").fields
    errors = [np.std(fields["weight_v"] - ideal["weight_v"]) for fields in (clean, raw)]
    assert errors[0] < errors[1] / 5


def test_a_snapshots_coordinates_are_not_filtered(curlew):
    deck = {"model": {"name": "diffusion"}, "grid": {"cells": [64, 9]}, "time": {"steps": 1}}
    shown = curlew("filter", curlew.run(deck).dir / "final.h5", "-o", "filtered.h5").stdout
    assert "Filtered 576 samples" in shown
