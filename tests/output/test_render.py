"""`curlew render`, judged by reading values back out of its pictures."""

import shutil
import sys

import h5py
import numpy as np
import pytest

from harness import read_fields
from stretching import edges_of, stretched
from typed import typed_deck

Image = pytest.importorskip("PIL.Image")
FRAME, CURVE, MAGENTA = (64, 64, 64), (31, 95, 168), (255, 0, 255)


def deck(cells, u, upper=(3, 2, 1), steps=1):
    return {
        "model": {"name": "diffusion"},
        "grid": {"cells": cells, "upper": list(upper[: len(cells)])},
        "initial": {"u": u},
        "time": {"steps": steps},
        "output": {"every": 1},
    }


def framed(path):
    """What is inside each frame of a picture, from the left, with its bottom row first."""
    pixels = np.asarray(Image.open(path)).astype(int)
    dark = (pixels == FRAME).all(axis=2)
    sides = [x for x in range(dark.shape[1]) if np.convolve(dark[:, x], [1] * 12).max() == 12]
    areas = []
    for left, right in zip(sides[::2], sides[1::2], strict=True):
        rows = np.flatnonzero(dark[:, left : right + 1].all(axis=1))
        areas.append(pixels[rows[-1] - 1 : rows[0] : -1, left + 1 : right])
    return areas


def render(curlew, *words):
    return framed(curlew.folder / curlew("render", *words).stdout.strip())


def cell_colours(plot, shape):
    rows, columns = (
        ((np.arange(n) + 0.5) * plot.shape[axis] / n).astype(int) for axis, n in enumerate(shape)
    )
    return plot[np.ix_(rows, columns)]


def shares(areas, shape):
    """How far up the colour bar each cell's colour is found."""
    plot, bar = areas
    gaps = ((cell_colours(plot, shape)[..., None, :] - bar[:, 0]) ** 2).sum(axis=-1)
    return (gaps.argmin(axis=-1) + 0.5) / len(bar)


def assert_shows(areas, values, low=None, high=None):
    low, high = (values.min(), values.max()) if low is None else (low, high)
    expected = np.clip((values - low) / (high - low), 0, 1)
    np.testing.assert_allclose(shares(areas, values.shape), expected, atol=0.01)


@pytest.fixture(scope="module")
def plane(module_curlew):
    return module_curlew.run(deck([13, 7], "1 + x + 10*y*y + noise(1)", steps=3))


@pytest.fixture(scope="module")
def block(module_curlew):
    return module_curlew.run(deck([12, 7, 5], "2 + noise(2)"))


@pytest.mark.core
def test_a_plane_has_its_shape_orientation_and_values(curlew, plane):
    areas = render(curlew, plane.dir)
    assert (curlew.folder / "u.png").exists()
    assert areas[0].shape[:2] == (533, 800)
    assert_shows(areas, plane.fields["u"])


def test_stretched_cells_are_drawn_where_they_lie(curlew):
    made = stretched(typed_deck(["dt(u) = 0"], [5, 9])) | {"initial": {"u": "2 + noise(1)"}}
    result = curlew.run(made)
    rows = np.searchsorted(edges_of(9), (np.arange(800) + 0.5) / 800) - 1
    assert_shows(render(curlew, result.checkpoints[0]), result.fields["u"][rows])


def test_a_checkpoint_and_the_index_show_the_same_as_the_folder(curlew, plane):
    expected = render(curlew, plane.dir)[0]
    for source in plane.checkpoints[-1], plane.dir / "fields.xdmf":
        np.testing.assert_array_equal(render(curlew, source)[0], expected)


@pytest.mark.parametrize(
    ("words", "layer", "extent"),
    [
        ([], np.s_[2], (533, 800)),
        (["--slice", "z=1"], np.s_[4], (533, 800)),
        (["--slice", "y=0.3"], np.s_[:, 1], (267, 800)),
        (["--slice=X=2.6"], np.s_[:, :, 10], (400, 800)),
    ],
)
def test_slices(curlew, block, words, layer, extent):
    areas = render(curlew, block.dir, *words)
    assert areas[0].shape[:2] == extent
    assert_shows(areas, block.fields["u"][layer])


def test_a_given_range_clips(curlew, plane):
    areas = render(curlew, plane.dir, "--range", "-4,20", "--colormap", "inferno")
    assert_shows(areas, plane.fields["u"], -4, 20)


def test_both_signs_put_zero_in_the_middle(curlew):
    first = curlew.run(deck([12, 4], "x - 1")).snapshots[0]
    assert_shows(render(curlew, first), read_fields(first)["u"], -1.875, 1.875)


@pytest.mark.parametrize("name", ["viridis", "inferno", "coolwarm"])
def test_lightness_changes_steadily(curlew, plane, name):
    srgb = render(curlew, plane.dir, "--colormap", name)[1][::28, 0] / 255
    linear = np.where(srgb > 0.04045, ((srgb + 0.055) / 1.055) ** 2.4, srgb / 12.92)
    y = linear @ [0.2126, 0.7152, 0.0722]
    steps = np.diff(np.where(y > 0.008856, 116 * np.cbrt(y) - 16, 903.3 * y))  # of CIE L*
    if name == "coolwarm":
        assert (steps[:9] > 0).all() and (steps[10:] < 0).all()
    else:
        assert (steps > 1).all()  # they are even in CAM02-UCS, so here they need only rise


def edited(source, folder, cells, value):
    path = shutil.copy(source, folder / "edited.h5")
    with h5py.File(path, "r+") as file:
        file["fields/u"][cells] = value
    return path


@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_cell_that_is_not_finite_is_marked_and_leaves_the_scale_alone(curlew, plane, value):
    plot, _ = render(curlew, edited(plane.dir / "final.h5", curlew.folder, (2, 5), value))
    expected = cell_colours(render(curlew, plane.dir)[0], (7, 13))
    expected[2, 5] = MAGENTA
    np.testing.assert_array_equal(cell_colours(plot, (7, 13)), expected)


@pytest.mark.parametrize("value", [np.nan, 0, -3e38, 1e-44])
def test_a_uniform_field_has_one_colour(curlew, plane, value):
    plot, bar = render(curlew, edited(plane.dir / "final.h5", curlew.folder, ..., value))
    assert np.abs(plot - (MAGENTA if np.isnan(value) else bar[len(bar) // 2, 0])).max() <= 1


def curve_heights(plot):
    on_curve = (plot == CURVE).all(axis=2)
    return [np.flatnonzero(column) / len(plot) for column in on_curve.T]


def test_a_line_of_a_plane_is_a_curve(curlew):
    first = curlew.run(deck([1600, 4], "y * sin(2*x)")).snapshots[0]
    (plot,) = render(curlew, first, "--slice", "y=1.2", "--range", "-2,2")
    exact = 1.25 * np.sin(2 * (np.arange(800) + 0.5) * 3 / 800)
    seen = [4 * heights.mean() - 2 for heights in curve_heights(plot)]
    np.testing.assert_allclose(seen, exact, atol=0.02)


def test_one_cell_in_a_million_still_shows(curlew):
    first = curlew.run(deck([1_000_000], 0)).snapshots[0]
    (plot,) = render(curlew, edited(first, curlew.folder, 700_300, 1), "--range", "-1,2")
    tops = [heights.max() for heights in curve_heights(plot)]
    assert (np.argmax(tops), max(tops)) == (560, pytest.approx(2 / 3, abs=0.01))
    (plot,) = render(curlew, edited(first, curlew.folder, 700_300, np.nan))
    assert np.flatnonzero((plot == MAGENTA).all(axis=(0, 2))).tolist() == [560]


def test_pixels_average_their_cells(curlew):
    first = curlew.run(deck([1000, 400], "3 + x*y + noise(3)", upper=(5, 2))).snapshots[0]
    u = read_fields(first)["u"]
    means = u.reshape(80, 5, 200, 5).mean(axis=(1, 3))
    assert_shows(render(curlew, first, "--size", 200), means, u.min(), u.max())


def test_memory_does_not_follow_the_grid(curlew, plane):
    path = shutil.copy(plane.dir / "final.h5", curlew.folder / "huge.h5")
    with h5py.File(path, "r+") as file:  # 256 MB that take no disk
        file.attrs["cells"] = [8192, 8192]
        del file["fields/u"]
        file["fields"].create_dataset("u", (8192, 8192), "f4", fillvalue=1)
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    seen = curlew.spawn([sys.executable, "-c", measure, curlew.build.program, "render", path])
    assert int(seen.wait().stdout.split()[-1]) < 100_000


def test_a_series_shares_one_scale(curlew, plane):
    names = curlew("render", plane.dir, "--series", "-o", "a film/& more").stdout.splitlines()
    assert names == [f"a film/& more/u_{number:06}.png" for number in range(4)]
    frames = np.array([read_fields(path)["u"] for path in plane.snapshots])
    for name, values in zip(names, frames, strict=True):
        assert_shows(framed(curlew.folder / name), values, frames.min(), frames.max())


def test_a_running_job_and_its_moved_folder(curlew):
    job = curlew.start(deck([13, 7], "1 + x", steps=10**12), "output.every=20000")
    for count in 1, 3:
        job.wait_until(lambda count=count: len(job.snapshots) > count)
        assert render(curlew, job.dir)[0].shape[:2] == (533, 800)
    assert job.process.poll() is None
    job.kill()
    moved = job.dir.rename(curlew.folder / "moved $ & 'away'")
    names = curlew("render", moved, "--series", "--size", 200).stdout.splitlines()
    assert len(names) == len(list(moved.glob("snapshots/*.h5")))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--field", "U"], "no scalar field 'U', only u"),
        (["--slice", "z=0.5"], "a 2-D grid cannot be sliced at z=0.5"),
        (["--slice", "y=7"], "misses the grid, which spans [0, 2]"),
        (["--slice", "y"], "such as z=0.5"),
        (["--slice", "y=nan"], "such as z=0.5"),
        (["--range", "2,1"], "two rising numbers"),
        (["--range", "0,1,5"], "two rising numbers"),
        (["--colormap", "jet"], "viridis, inferno or coolwarm"),
        (["--size", "100000"], "from 200 to 4096"),
        (["-o", "final.h5"], "ends in .png"),
        (["--series", "-o", "u.png"], "a folder with --series"),
    ],
)
def test_bad_choices_are_refused(curlew, plane, words, message):
    assert message in curlew("render", plane.dir, *words, expect=2).stderr
    assert not list(curlew.folder.rglob("*.png*"))


def test_bad_places_are_named(curlew, plane):
    assert "holds no snapshots" in curlew("render", ".", expect=2).stderr
    assert "gone.h5: No such file" in curlew("render", "gone.h5", expect=2).stderr
    assert "not a whole HDF5" in curlew("render", plane.dir / "history.csv", expect=2).stderr
    assert "no/u.png: could not" in curlew("render", plane.dir, "-o", "no/u.png", expect=1).stderr


def test_a_full_disk_leaves_the_earlier_picture(curlew, plane):
    (curlew.folder / "u.png").write_text("earlier")
    (curlew.folder / "u.png.partial").symlink_to("/dev/full")
    assert "u.png: could not write: No space left" in curlew("render", plane.dir, expect=1).stderr
    assert [path.read_text() for path in curlew.folder.glob("u.png*")] == ["earlier"]


def test_bytes_that_the_font_lacks_are_question_marks(curlew, plane):
    def picture(model):
        path = shutil.copy(plane.dir / "final.h5", curlew.folder / "named.h5")
        with h5py.File(path, "r+") as file:
            file.attrs["model"] = np.bytes_(model)
        curlew("render", path)
        return (curlew.folder / "u.png").read_bytes()

    assert picture(b"caf\xc3\xa9\xff\n") == picture(b"caf????") != picture(b"caf")


@pytest.mark.core
def test_pictures_do_not_depend_on_fontconfig(curlew, plane):
    curlew("render", plane.dir, "-o", "plain.png")
    # Once started, fontconfig would print its debug level, and complain of the file.
    bare = curlew("render", plane.dir, env={"FC_DEBUG": "1", "FONTCONFIG_FILE": "absent.conf"})
    assert bare.text == "u.png\n"
    assert (curlew.folder / "u.png").read_bytes() == (curlew.folder / "plain.png").read_bytes()


@pytest.mark.core
def test_nothing_else_loads_cairo(curlew, plane):
    env = {"LD_DEBUG": "libs"}
    assert "libcairo" in curlew("render", plane.dir, env=env).stderr
    assert "libcairo" not in curlew.run(deck([4, 4], 0), env=env).stderr
    for binary in curlew.build.program, curlew.build.folder / "lib/libcurlew.so":
        assert "libcairo" not in curlew.spawn(["ldd", binary]).wait().stdout


@pytest.mark.parametrize(
    ("middle", "swing"), [(300, 1e-9), (2e-200, 1e-200), (1e200, 1e199), (1e308, 5e307)]
)
def test_doubles_of_any_size_are_told_apart(curlew, middle, swing):
    path = curlew.run(deck([12, 8], "0")).dir / "final.h5"
    values = middle + swing * np.sin(np.arange(96).reshape(8, 12) / 9)
    with h5py.File(path, "r+") as file:
        del file["fields/u"]
        file["fields/u"] = values
    assert_shows(render(curlew, path), values)
