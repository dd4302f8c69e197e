"""Real ParaView renders series through jobs/paraview_series.py."""

import shutil

import numpy as np
import pytest

from harness import ROOT

Image = pytest.importorskip("PIL.Image")
pytestmark = pytest.mark.skipif(
    not (shutil.which("pvbatch") and shutil.which("xvfb-run")), reason="needs ParaView and Xvfb"
)
LOWEST, HIGHEST = (68, 1, 84), (253, 231, 37)  # the ends of viridis
PVBATCH = ["xvfb-run", "-a", "-s", "-noreset", "pvbatch", ROOT / "jobs/paraview_series.py"]


def frames(curlew, folder, *words):
    """Each without its title and scale."""
    curlew.spawn([*PVBATCH, folder, "--size", 900, 600, *words]).wait()
    paths = sorted(curlew.folder.glob("frames/*.png"))
    return [np.asarray(Image.open(path)).astype(int)[50:, :770, :3] for path in paths]


def test_a_plane_in_a_moved_folder(curlew):
    deck = {
        "model": {"name": "diffusion"},
        "grid": {"cells": [30, 16], "lower": [-1, 2], "upper": [2, 4]},
        "initial": {"u": "(x > 1) * (y > 3.5)"},
        "time": {"end": 0.2},
    }
    moved = curlew.run(deck).dir.rename(curlew.folder / "moved & $'é'")
    first, last = frames(curlew, moved)
    hot, cold = (np.argwhere(np.abs(first - end).max(axis=2) <= 2) for end in (HIGHEST, LOWEST))
    corner, size = cold.min(axis=0), np.ptp(cold, axis=0)
    assert size[1] == pytest.approx(600, abs=3)  # all that the margins leave
    assert size[1] / size[0] == pytest.approx(1.5, rel=0.01)
    box = (np.array([hot.min(axis=0), hot.max(axis=0)]) - corner) / size
    np.testing.assert_allclose(box, [[0, 2 / 3], [1 / 4, 1]], atol=0.01)  # the top right
    assert np.abs(last - HIGHEST).max(axis=2).min() > 30  # cooled, on the same scale


def still(cells, lower, upper, u):
    grid = {"cells": cells, "lower": lower, "upper": upper}
    return {"model": {"name": "diffusion"}, "grid": grid, "initial": {"u": u}, "time": {"steps": 0}}


@pytest.mark.ci
def test_a_tall_plane_has_its_title_clear_of_its_labels(curlew):
    (frame,) = frames(curlew, curlew.run(still([4, 20], [0, 1000], [1000, 6000], "y")).dir)
    rows, columns = np.nonzero(np.ptp(frame, axis=2) > 30)
    assert np.ptp(rows) == pytest.approx(460, abs=3)
    inked = np.flatnonzero((frame[: rows.max() - 20, : columns.min() - 2] < 200).any(axis=(0, 2)))
    title = inked[: np.argmax(np.diff(inked) > 8) + 1]  # what is left of the first wide gap
    assert 4 < len(title) < 12 < len(inked) - len(title)


@pytest.mark.ci
def test_a_line_is_a_curve(curlew):
    (frame,) = frames(curlew, curlew.run(still([64], 0, 1, "x^2")).dir)
    rows, columns = np.nonzero(frame[..., 2] - frame[..., 0] > 80)
    parabola = np.polyfit(columns, -rows, 2)
    assert parabola[0] > 0 and np.ptp(rows) > 300
    assert np.abs(np.polyval(parabola, columns) + rows).max() < 4


@pytest.mark.long
def test_a_shrinking_surface_while_the_run_goes_on(curlew):
    deck = {
        "model": {"name": "diffusion"},
        "grid": {"cells": [24, 20, 16]},
        "boundary": {"all": {"dirichlet": 0}},
        "initial": {"u": "sin(pi*x) * sin(pi*y) * sin(pi*z)"},
        "time": {"steps": 10**12, "dt": 1e-4},
        "output": {"every": 10**11},
    }
    curlew.run(deck, "time.steps=200", "output.every=100", out="live")
    job = curlew.start(deck, "--resume", out="live")
    job.wait_until(lambda: job.status.get("step", 0) > 200)
    seen = frames(curlew, job.dir, "--surfaces", 0.5)
    assert job.process.poll() is None
    areas = [(frame[..., 1] - frame[..., 0] > 40).sum() for frame in seen]
    assert len(areas) == 3
    assert areas[0] > areas[1] > areas[2] > 1000
