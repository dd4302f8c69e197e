"""The example decks run as they stand, and do what their comments say."""

import numpy as np
import pytest

from harness import INPUTS, read_fields


@pytest.mark.core
def test_curl_inversion(curlew):
    run = curlew.run(INPUTS / "curl_inversion.yaml", workers=4)
    first, last = read_fields(run.snapshots[0]), run.fields
    assert len(run.snapshots) == 5
    assert abs(last["spatial_u"]).max() > 2 * abs(first["spatial_u"]).max()
    assert abs(last["param_w"]).max() < abs(first["param_w"]).max()
    assert np.ptp(last["weight_u"]) > 1


def test_curl_inversion_fixed(curlew):
    run = curlew.run(INPUTS / "curl_inversion_fixed.yaml")
    assert run.summary["step"] < 100_000
    assert run.history["loss"][-1] < 1e-10
    assert run.history["rejected"][-1] == np.count_nonzero(run.fields["cell_status"])
    assert 0 < run.history["rejected"][-1] < 100


def test_curl_inversion_stream(curlew):
    fields = curlew.run(INPUTS / "curl_inversion_stream.yaml").fields
    on_track = abs(fields["weight_u"] - np.median(fields["weight_u"])) > 0.005
    assert on_track.sum() > 5 * np.count_nonzero(fields["param_w"] > 0.1)


def test_diffusion(curlew):
    run = curlew.run(INPUTS / "diffusion.yaml")
    assert len(run.snapshots) == 6
    assert run.history["max"][-1] < run.history["max"][0] / 2
    assert run.history["min"].min() >= 0


def test_gray_scott(curlew):
    run = curlew.run(INPUTS / "gray_scott.yaml")
    assert run.history["mean_v"][-1] > 20 * run.history["mean_v"][0]
    assert run.fields["v"].std() > 0.05
