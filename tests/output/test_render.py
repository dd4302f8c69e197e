"""`curlew render`, judged by reading values back out of its pictures."""

import json
import shutil
import subprocess
import sys

import h5py
import numpy as np
import pytest

from harness import read_fields
from stretching import edges_of, stretched
from typed import typed_deck

Image = pytest.importorskip("PIL.Image")
FRAME, CURVE, MAGENTA = (64, 64, 64), (31, 95, 168), (255, 0, 255)
SOLID = (120, 120, 120)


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
    sides = [x for x in range(dark.shape[1]) if np.convolve(dark[:, x], [1] * 30).max() == 30]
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
    gaps = (bar[:, 0] ** 2).sum(axis=-1) - 2 * cell_colours(plot, shape) @ bar[:, 0].T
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
    assert_shows(render(curlew, first, "--size", 200, "--range", "full"), means, u.min(), u.max())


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


def test_a_series_that_changes_little_shares_one_scale(curlew, plane):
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
        (["--contours", "201"], "at most 200 levels"),
        (["--contours", "--slice", "y=1"], "contours need a plane"),
        (["--contour-field", "psi"], "no scalar field 'psi'"),
        (["--arrows"], "--arrows A,B: has no scalar field 'v'"),
        (["--arrows", "u"], "two fields, such as u,v"),
        (["--fps", "5"], "--fps is for a film"),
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


# ---- The scale ----


@pytest.fixture(scope="module")
def square(module_curlew):
    return module_curlew.run(deck([100, 100], 0, upper=(1, 1), steps=20))


X, Y = np.meshgrid(*[(np.arange(100) + 0.5) / 100] * 2)


def holding(curlew, square, values, *words):
    return render(curlew, edited(square.dir / "final.h5", curlew.folder, ..., values), *words)


def pointed_ends(path):
    """Whether the colour bar's colours go on below and above its frame."""
    pixels = np.asarray(Image.open(path)).astype(int)
    dark = (pixels == FRAME).all(axis=2)
    middle = np.flatnonzero(dark.sum(axis=0) > 100)[-1] - 10
    rows = np.flatnonzero(dark[:, middle - 8 : middle + 8].all(axis=1))
    return [bool(np.ptp(pixels[row, middle]) > 50) for row in (rows[-1] + 4, rows[0] - 4)]


@pytest.mark.parametrize("extra", [1e9 * (np.hypot(X - 0.3, Y - 0.3) < 0.01), 100 * (X > 0.99)])
def test_an_outlier_or_a_thin_layer_does_not_wash_out_the_rest(curlew, square, extra):
    seen = shares(holding(curlew, square, 1 + Y + extra), X.shape)
    assert np.ptp(seen[:, :20]) > 0.75 and seen[extra > 0].min() > 0.99
    assert pointed_ends(curlew.folder / "u.png") == [False, True]
    assert_shows(holding(curlew, square, 1 + Y + extra, "--range", "full"), 1 + Y + extra)
    assert pointed_ends(curlew.folder / "u.png") == [False, False]


def test_a_small_blob_is_no_outlier(curlew, square):
    blob = np.exp(-((X - 0.5) ** 2 + (Y - 0.5) ** 2) / 0.04**2)
    assert_shows(holding(curlew, square, blob), blob)


def test_the_scale_follows_a_decay_and_is_not_jolted_by_one_frame(curlew, square):
    folder = shutil.copytree(square.dir, curlew.folder / "decay")
    heights = np.exp(-0.4 * np.arange(21)) * np.where(np.arange(21) == 12, 0.3, 1)
    for path, height in zip(sorted(folder.glob("snapshots/*")), heights, strict=True):
        with h5py.File(path, "r+") as file:
            file["fields/u"][...] = height * (X - 0.5)

    def used(*words):
        names = curlew("render", folder, "--series", "--size", 200, *words).stdout.split()
        assert len({Image.open(curlew.folder / name).size for name in names}) == 1
        return np.array([np.ptp(shares(framed(curlew.folder / name), (2, 100))) for name in names])

    following = used()
    assert np.delete(following, 12).min() > 0.7 and 0.3 < following[12] < 0.6
    np.testing.assert_allclose(used("--range", "full"), heights, atol=0.02)
    with h5py.File(path, "r+") as file:  # the last frame blows up
        file["fields/u"][...] = 1e30 * (X - 0.5)
    assert used()[-2] > 0.3


# ---- Solids ----


def grey_cells(curlew, source, shape, *words):
    return (cell_colours(render(curlew, source, *words)[0], shape) == SOLID).all(axis=2)


@pytest.mark.ci
def test_a_solid_of_equations_is_grey_and_leaves_the_scale_alone(curlew):
    bumps = np.random.default_rng(1).random((12, 20))
    np.save(curlew.folder / "bumps.npy", bumps)
    made = typed_deck(["dt(u) = 0"], [20, 12], let={"r": "x + b", "edge": "r - c"}, solid="edge")
    made["constants"] = {"c": 1.1, "b": {"file": "bumps.npy"}}
    made["initial"] = {"u": "if(x + b > c, -50, 1 + y)"}
    run = curlew.run(made, "output.coarsen=3")
    solid = (np.arange(20) + 0.5) / 20 + bumps > 1.1
    np.testing.assert_array_equal(grey_cells(curlew, run.snapshots[0], (4, 7)), solid[::3, ::3])
    alone = shutil.copy(run.checkpoints[-1], curlew.folder / "alone.h5")
    np.testing.assert_array_equal(grey_cells(curlew, alone, solid.shape), solid)
    seen, u = shares(render(curlew, run.dir), solid.shape)[~solid], run.fields["u"][~solid]
    np.testing.assert_allclose(seen, (u - u.min()) / np.ptp(u), atol=0.01)
    # Its model is never built, and a file that is gone costs only the solid.
    bare = {"PATH": "", "CURLEW_CACHE": str(curlew.folder / "cache")}
    assert curlew("render", run.dir, env=bare).text == "u.png\n"
    assert not (curlew.folder / "cache").exists()
    (curlew.folder / "bumps.npy").unlink()
    assert "is not drawn" in curlew("render", run.dir).stderr


@pytest.mark.ci
def test_a_solid_of_flow(curlew):
    made = {
        "model": {"name": "flow", "viscosity": 0.1, "solid": "hypot(x - 0.4, y - 0.6) < 0.2"},
        "grid": {"cells": [16, 16]},
        "time": {"steps": 1},
        "output": {"fields": ["vorticity"]},
    }
    run = curlew.run(made)
    solid = run.fields["cell_status"] == 4
    assert solid.any()
    for source in shutil.copy(run.dir / "final.h5", curlew.folder), run.snapshots[0]:
        np.testing.assert_array_equal(grey_cells(curlew, source, solid.shape), solid)


def test_a_solid_of_navier_stokes_in_a_slice(curlew, block):
    folder = shutil.copytree(block.dir, curlew.folder / "fluid")
    text = (folder / "deck.yaml").read_text()  # only these keys are read, so no build is needed
    model = "name: navier_stokes\n  solid: z + y - x"
    (folder / "deck.yaml").write_text(text.replace("name: diffusion", model))
    z, x = np.meshgrid((np.arange(5) + 0.5) / 5, (np.arange(12) + 0.5) / 4, indexing="ij")
    np.testing.assert_array_equal(grey_cells(curlew, folder, (5, 12), "--slice", "y=1"), z + 1 > x)
    (folder / "deck.yaml").write_text(
        text.replace("name: diffusion", model).replace("[12,", "[24,")
    )
    assert not grey_cells(curlew, folder, (5, 12), "--slice", "y=1").any()  # another run's deck


def test_averages_are_sliced_by_the_names_of_their_axes(curlew):
    averages = "output.averages={every: 1, over: [y], of: {U: u}}"
    path = curlew.run(deck([12, 7, 5], "x + z^2"), averages).dir / "averages.h5"
    assert_shows(render(curlew, path), read_fields(path)["U"])
    assert len(render(curlew, path, "--slice", "z=0.5")) == 1
    assert "cannot be sliced at y=0.5" in curlew("render", path, "--slice=y=0.5", expect=2).stderr


@pytest.mark.ci
def test_a_mean_over_an_axis_is_grey_where_all_of_it_is_solid(curlew):
    made = typed_deck(["dt(u) = 0"], [8, 3, 6], solid="z - x - y/2") | {"initial": {"u": "x"}}
    path = curlew.run(made, "output.averages={over: [y], of: {U: u}}").dir / "averages.h5"
    z, x = np.meshgrid((np.arange(6) + 0.5) / 6, (np.arange(8) + 0.5) / 8, indexing="ij")
    np.testing.assert_array_equal(grey_cells(curlew, path, (6, 8)), z - x - 5 / 12 > 0)


# ---- Contours and arrows ----


def drawn_over(curlew, path, *words):
    """The x and y of the pixels that these words change, in a unit square."""
    plain, over = (render(curlew, *more, path)[0] for more in ([], words))
    rows, columns = np.nonzero(np.abs(over - plain).max(axis=2) > 30)
    return (columns + 0.5) / 800, (rows + 0.5) / 800


def test_contours_lie_at_round_values(curlew, square):
    path = edited(square.dir / "final.h5", curlew.folder, ..., np.hypot(X - 0.3, Y - 0.4))
    for words, step in (["--contours"], 0.05), (["--contours", "5"], 0.2):
        x, y = drawn_over(curlew, path, *words)
        levels = np.hypot(x - 0.3, y - 0.4) / step
        assert np.abs(levels - levels.round()).max() * step < 1.5 / 800
        assert set(levels.round()) >= set(range(1, int(0.85 / step)))


@pytest.mark.ci
def test_rounding_errors_have_no_contours(curlew, square):
    values = np.where(X > 0.5, Y - 0.5, 1e-12 * np.sin(700 * X * Y))
    path = edited(square.dir / "final.h5", curlew.folder, ..., values)
    assert 0.48 < drawn_over(curlew, path, "--contours")[0].min() < 0.52


def test_arrows_have_the_direction_and_length_of_the_field(curlew, square):
    path = edited(square.dir / "final.h5", curlew.folder, ..., 1)
    with h5py.File(path, "r+") as file:  # one bin of 4 x 4 cells for each arrow
        u, v = np.zeros((2, 100, 100))
        u[20:24, 20:24], v[20:24, 20:24], v[80:84, 60:64] = -3, 4, -2.5
        file["fields/x_part"], file["fields/y_part"] = u, v
    x, y = drawn_over(curlew, path, "--field", "u", "--arrows=x_part,y_part")
    for centre, way, length in ((0.22, 0.22), (-0.6, 0.8), 32), ((0.62, 0.82), (0, -1), 16):
        offsets = 800 * (np.stack([x, y], axis=1) - centre)
        offsets = offsets[np.hypot(*offsets.T) < 100]
        along, aside = offsets @ way, np.abs(offsets @ (way[1], -way[0]))
        assert (along.min(), along.max()) == pytest.approx((-length / 2, length / 2), abs=1.5)
        assert along[aside > 2].min() > 0  # the barbs are at its head


# ---- Films ----

needs_ffmpeg = pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")


@needs_ffmpeg
@pytest.mark.parametrize(
    "name", ["-i a:b %d $(x)'.mp4", pytest.param("film.GIF", marks=pytest.mark.ci)]
)
def test_a_film_has_the_frames(curlew, plane, name):
    words = ["render", plane.dir, "--series", "--size", 200]
    frames = [Image.open(curlew.folder / line) for line in curlew(*words).stdout.split()]
    assert curlew(*words, f"-o={name}", "--fps", 4).text == name + "\n"
    film = ["-loglevel", "error", "-i", f"file:{curlew.folder / name}"]
    about = json.loads(subprocess.check_output(["ffprobe", *film, "-show_format", "-of", "json"]))
    assert float(about["format"]["duration"]) == pytest.approx(1)
    decode = [
        "ffmpeg",
        *film,
        "-fps_mode",
        "passthrough",
        "-f",
        "rawvideo",
        "-pix_fmt",
        "rgb24",
        "-",
    ]
    expected = np.array(frames).astype(int)
    seen = np.frombuffer(subprocess.check_output(decode), np.uint8).reshape(expected.shape)
    misses = np.abs(seen[:, None] - expected).mean(axis=(2, 3, 4))
    assert misses.argmin(axis=1).tolist() == [0, 1, 2, 3] and misses.diagonal().max() < 3


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "a film needs ffmpeg, which is not on the PATH"),
        ("echo half; echo No encoder >&2; exit 3", "No encoder\ncurlew: a.mp4: ffmpeg failed"),
        ("/bin/cat; kill -9 $$", "ffmpeg failed with signal 9"),
        ("/bin/cat >/dev/null", "ffmpeg ended early"),
    ],
)
def test_a_film_that_fails_leaves_the_earlier_one(curlew, plane, script, message):
    (curlew.folder / "a.mp4").write_text("earlier")
    if script:
        (curlew.folder / "ffmpeg").write_text(f"#!/bin/sh\n{script}\n")
        (curlew.folder / "ffmpeg").chmod(0o755)
    env = {"PATH": str(curlew.folder)}
    assert message in curlew("render", plane.dir, "-o", "a.mp4", expect=1, env=env).stderr
    assert [path.read_text() for path in curlew.folder.glob("a.mp4*")] == ["earlier"]


@pytest.mark.core
def test_vector_formats(curlew, plane):
    for command in "render", "plot":
        for name, start in ("a.svg", b"<?xml"), ("a.PDF", b"%PDF"):
            curlew(command, plane.dir, "-o", name)
            assert (curlew.folder / name).read_bytes().startswith(start)
