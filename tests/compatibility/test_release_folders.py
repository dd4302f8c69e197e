"""Output that release 0.1.0 stored is read, and what it left unfinished is taken to its end."""

import csv
import re

import numpy as np
import pytest
from PIL import Image

from curlew import open_results
from harness import Output, read_fields
from released import RELEASE

EXPLICIT = ["burgers", "curl_inversion", "diffusion", "gray_scott", "user_model"]


def unpack(curlew, name):
    """Gives the folder that was stopped, and that of the same deck run without a break."""
    curlew.spawn(["tar", "-xzf", RELEASE / f"folders/{name}.tar.gz"]).wait()
    return Output(curlew.folder / "stopped"), Output(curlew.folder / "unbroken")


def resume(curlew, stopped, deck="deck.yaml", workers=None):
    """Fails if the run began afresh, which would also end with the right digest."""
    assert stopped.summary["status"] == "stopped"
    earlier = {path: path.stat().st_mtime_ns for path in stopped.snapshots}
    run = curlew.run(curlew.folder / deck, "--resume", out="stopped", workers=workers)
    assert "warning" not in run.stderr
    assert earlier and earlier == {path: path.stat().st_mtime_ns for path in earlier}
    return run


def assert_same_results(resumed, unbroken):
    assert resumed.digest == unbroken.digest
    assert resumed.history_text == unbroken.history_text
    index = (resumed.dir / "fields.xdmf").read_text()
    assert len(set(re.findall(r'TopologyType="(\w+)"', index))) == 1
    for found, expected in zip(resumed.snapshots, unbroken.snapshots, strict=True):
        np.testing.assert_equal(read_fields(found), read_fields(expected))
        assert found.name in index


@pytest.mark.core
@pytest.mark.parametrize("name", EXPLICIT)
def test_an_explicit_run_resumes_to_its_digest_and_history(curlew, name):
    stopped, unbroken = unpack(curlew, name)
    assert_same_results(resume(curlew, stopped), unbroken)


@pytest.mark.parametrize(("name", "workers"), [("gray_scott", 3), ("user_model", None)])
def test_a_run_resumes_from_the_deck_in_its_folder(curlew, name, workers):
    stopped, unbroken = unpack(curlew, name)
    assert_same_results(resume(curlew, stopped, "stopped/deck.yaml", workers), unbroken)


def test_a_new_run_restarts_from_a_checkpoint(curlew):
    stopped, unbroken = unpack(curlew, "burgers")
    run = curlew.run(curlew.folder / "deck.yaml", "--restart", stopped.checkpoints[-1])
    assert run.history["step"][0] > 0
    assert run.digest == unbroken.digest


def test_flow_resumes_to_rounding(curlew):
    stopped, unbroken = unpack(curlew, "flow")
    run = resume(curlew, stopped)
    assert len(run.snapshots) == len(unbroken.snapshots)
    for found, expected in (run.fields, unbroken.fields), (run.history, unbroken.history):
        for name, values in expected.items():
            np.testing.assert_allclose(found[name], values, atol=1e-5 * max(1, abs(values).max()))


def test_a_sweep_keeps_its_complete_case_and_resumes_the_stopped_one(curlew):
    stopped, unbroken = unpack(curlew, "sweep")

    def table(output):
        return list(csv.DictReader((output.dir / "sweep.csv").read_text().splitlines()))

    assert [row["status"] for row in table(stopped)] == ["complete", "stopped", "pending"]
    earlier = {path: path.stat().st_mtime_ns for path in stopped.dir.glob("*/snapshots/*.h5")}
    curlew("sweep", "deck.yaml")
    assert not (stopped.dir / "earlier").exists(), "the cases were taken for another deck's"
    assert earlier and earlier == {path: path.stat().st_mtime_ns for path in earlier}
    for found, expected in zip(table(stopped), table(unbroken), strict=True):
        assert {name: found[name] for name in expected} == expected
        assert_same_results(*(Output(sweep.dir / found["case"]) for sweep in (stopped, unbroken)))


def test_snapshots_are_read_by_the_commands_and_by_python(curlew):
    stopped, unbroken = unpack(curlew, "gray_scott")
    today = curlew.run(curlew.folder / "deck.yaml")
    assert unbroken.digest in curlew("info", unbroken.dir).stdout
    assert "gray_scott" in curlew("info", stopped.checkpoints[-1], "--deck").stdout
    assert "stopped" in curlew("status", stopped.dir).stdout
    curlew("diff", unbroken.dir, today.dir)
    curlew("diff", unbroken.snapshots[0], today.dir, expect=1)

    curlew("render", unbroken.snapshots[2], "--field", "v", "-o", "released.png")
    curlew("render", today.snapshots[2], "--field", "v", "-o", "today.png")
    pictures = [np.asarray(Image.open(curlew.folder / f"{n}.png")) for n in ("released", "today")]
    np.testing.assert_array_equal(*pictures)

    results = open_results(unbroken.dir)
    assert results.times.tolist() == [0, 50, 100, 150, 200]
    np.testing.assert_allclose(results.coordinates["y"], (np.arange(12) + 0.5) * 0.01)
    np.testing.assert_array_equal(results["v"], open_results(today.dir)["v"])
    np.testing.assert_array_equal(results.final["u"], today.fields["u"])

    start = "initial.v={file: unbroken/final.h5, dataset: /fields/v}"
    started = curlew.run(curlew.folder / "deck.yaml", start, "time.steps=0")
    np.testing.assert_array_equal(started.fields["v"], today.fields["v"])
