"""`curlew plot`, judged by reading curves back against their own labels."""

import json
import shutil

import h5py
import numpy as np
import pytest

from charts import Chart
from harness import read_fields

Image = pytest.importorskip("PIL.Image")
pytestmark = pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler's pdftotext")
BLUE, MAGENTA = (31, 119, 180), (255, 0, 255)
FAULT, RELAUNCH, RECOVERY = (192, 0, 0), (230, 149, 0), (0, 128, 64)
LINE = {
    "model": {"name": "diffusion", "diffusivity": 0.05},
    "grid": {"cells": [32]},
    "boundary": {"all": "periodic"},
    "initial": {"u": "1 + sin(2*pi*x)"},
    "time": {"steps": 100, "dt": 0.004},
    "output": {"every": 10, "history_every": 5, "history": {"top": "maximum(u)"}},
}


@pytest.fixture(scope="module")
def line(module_curlew):
    few = "few: {points: [[0.2], [0.7]]}"
    many = "many: {from: [0.9], to: [0.1], count: 9}"
    return module_curlew.run(LINE, f"output.receivers={{{few}, {many}}}")


def written(curlew, text, events=()):
    folder = curlew.folder / "made"
    folder.mkdir(exist_ok=True)
    (folder / "history.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    lines = [json.dumps({"event": e, "kind": kind, "step": step}) for e, kind, step in events]
    (folder / "events.jsonl").write_text("\n".join([*lines, '{"event": "fault", "st']))
    return folder


def table(time, values):
    rows = enumerate(zip(time.tolist(), values.tolist(), strict=True))
    return "step,time,a\n" + "".join(f"{10 * n},{t},{value}\n" for n, (t, value) in rows)


def picture(curlew, *words):
    curlew("plot", *words)
    return np.asarray(Image.open(curlew.folder / "plot.png")).astype(int)


# ---- Histories ----


def test_a_column_against_time(curlew, line):
    chart = Chart(curlew, line.dir, "--columns", "top")
    (curve,) = chart.curves
    chart.assert_shows(curve, line.history["time"], line.history["top"])


def test_every_column_has_a_panel_in_the_order_asked_for(curlew, line):
    def titles(*words):
        return [w for w in Chart(curlew, line.dir, *words).text.split() if w in line.history]

    assert titles() == list(line.history)[2:]
    assert titles("--columns", "top, step,min") == ["top", "step", "min"]


def test_a_window_of_time(curlew, line):
    chart = Chart(curlew, line.dir / "history.csv", "--columns", "top", "--time", "0.09,0.31")
    chart.assert_shows(chart.curves[0], line.history["time"][5:16], line.history["top"][5:16])


def test_events_are_marked_at_their_times(curlew):
    time = np.arange(11.0) ** 2
    events = [("fault", "death", 75), ("recovery", "death", 40), ("checkpoint", None, 20)]
    events += [("relaunch", "hang", 104), ("fault", "host", None), ("fault", "host", 12)]
    chart = Chart(curlew, written(curlew, table(time, time), events))
    for colour, times in (FAULT, [1.6, 56.5]), (RECOVERY, [16]), (RELAUNCH, [107.6]):
        signs = [shape for shape in chart.inside(chart.fills) if shape.colour == colour]
        assert [chart.values(sign)[0].mean() for sign in signs] == pytest.approx(times, abs=0.3)
    assert "fault: host, death\nrelaunch\nrecovery" in chart.text


@pytest.mark.ci
def test_a_real_fault_is_marked(curlew):
    run = curlew.run(LINE, "drills=[{fault: nan, rank: 0, step: 60}]")
    chart = Chart(curlew, run.dir, "--columns", "top")
    for name, colour in ("fault", FAULT), ("recovery", RECOVERY):
        (step,) = (event["step"] for event in run.events if event["event"] == name)
        (sign,) = (shape for shape in chart.inside(chart.fills) if shape.colour == colour)
        assert chart.values(sign)[0].mean() == pytest.approx(0.004 * step, abs=0.002)


@pytest.mark.parametrize("rows", [3, 30000])
def test_a_half_written_row_is_left_out(curlew, rows):
    text = table(np.arange(rows), np.arange(rows))
    whole = picture(curlew, written(curlew, text))
    for tail in "999999", "999999,1e6,-", "999999,1e6,-12":
        np.testing.assert_array_equal(picture(curlew, written(curlew, text + tail)), whole)


@pytest.mark.ci
def test_a_history_that_a_spreadsheet_has_saved(curlew):
    text = table(np.arange(5) / 4, np.arange(5) ** 2 / 8)
    plain = picture(curlew, written(curlew, text))
    saved = text.replace(",", ";").replace(".", ",").replace("\n", "\r\n")
    for encoding in "utf-8-sig", "utf-16":
        np.testing.assert_array_equal(
            picture(curlew, written(curlew, saved.encode(encoding))), plain
        )


@pytest.mark.ci
def test_a_running_job(curlew):
    job = curlew.start(LINE, "time.steps=1e12", "output.every=1e11", "output.history_every=1000")
    job.wait_until(lambda: job.status.get("step", 0) > 3000)
    assert (picture(curlew, job.dir) == BLUE).all(axis=2).any()
    assert job.process.poll() is None


@pytest.mark.ci
def test_rows_from_before_the_columns_changed(curlew):
    curlew.run(LINE, "time.steps=50", out="run")
    run = curlew.run(LINE, "--resume", "output.history.more=mean(u)", out="run")
    assert run.history["time"][0] > 0.1
    chart = Chart(curlew, run.dir, "--columns", "top")
    assert chart.values(chart.curves[0])[0][[0, -1]] == pytest.approx([0, 0.4], abs=0.002)


def test_values_that_are_not_finite_leave_a_marked_gap(curlew):
    values = np.array([0, 1, 0, np.nan, np.inf, 2, 3, 2])
    chart = Chart(curlew, written(curlew, table(np.arange(8), values)))
    chart.assert_shows(chart.curves[0], np.arange(3), values[:3])
    chart.assert_shows(chart.curves[1], np.arange(5, 8), values[5:])
    assert "a (magenta: not finite)" in chart.text
    marked = np.hstack([chart.values(shape)[0] for shape in chart.fills if shape.colour == MAGENTA])
    assert (marked.min(), marked.max()) == pytest.approx((3, 4), abs=0.05)


@pytest.mark.parametrize("values", [[7], [0, 0], [-3e-200] * 2, [-1.7e308, 1.7e308], [5e-324, 0]])
@pytest.mark.parametrize("words", [[], ["--log"]])
def test_odd_columns_still_show(curlew, values, words):
    folder = written(curlew, table(np.arange(len(values)), np.array(values)))
    assert (picture(curlew, folder, *words) == BLUE).all(axis=2).sum() > 20


def test_what_values_share_goes_into_the_title(curlew):
    drift = np.array([1, 4, 2]) * 1e-9
    chart = Chart(curlew, written(curlew, table(np.arange(3), 273.15 + drift)))
    assert "a - 273.15\n" in chart.text
    chart.assert_shows(chart.curves[0], np.arange(3), drift)


def test_a_logarithmic_axis_says_what_it_hides(curlew):
    folder = written(curlew, table(np.arange(4), np.array([0, 1e-6, 1e-3, 1])))
    chart = Chart(curlew, folder, "--log")
    assert "a, where above 0" in chart.text
    places, texts = chart.labels(1)
    assert texts == [f"10^{power}" for power in range(-6, 1)]
    assert chart.curves[0].points[[0, -1], 1] == pytest.approx([places[0], places[-1]], abs=1)


@pytest.mark.ci
def test_a_long_history_is_thinned_and_keeps_its_spikes(curlew):
    time = np.arange(200_000)
    values = np.sin(time / 1e4).round(4)
    values[[777, 150_001]] = 3, -2
    chart = Chart(curlew, written(curlew, table(time, values)))
    x, y = chart.values(chart.curves[0])
    assert len(x) < 9000
    assert (y.max(), y.min()) == pytest.approx((3, -2), abs=0.02)
    assert (x[y.argmax()], x[y.argmin()]) == pytest.approx((777, 150_001), abs=400)
    assert (np.abs(y - np.sin(x / 1e4)) > 0.05).sum() == 2


# ---- Sweeps ----


def swept(curlew, sweep, *words, expect=0):
    deck = curlew.write_deck(LINE | {"sweep": sweep})
    curlew("sweep", deck, "output.dir=cases", *words, expect=expect)
    return curlew.folder / "cases"


def test_cases_are_overlaid_and_named(curlew):
    folder = swept(curlew, {"model.diffusivity": [0.1, 0.01, 0.02, 0.03]})
    shutil.rmtree(folder / "diffusivity=0.02")
    stamp = folder / "diffusivity=0.03/case.yaml"
    stamp.write_text(stamp.read_text().replace("fingerprint ", "fingerprint 0", 1))
    chart = Chart(curlew, folder, "--columns", "top")
    assert "2 of 4 cases; 1 pending; 1 changed" in chart.text
    assert "diffusivity\n0.1\n0.01\n" in chart.text
    keys = [shape.colour for shape in chart.strokes[2:]]
    assert [curve.colour for curve in chart.curves] == keys and len(set(keys)) == 2
    fields = Chart(curlew, folder, "--fields")
    for n, name in enumerate(["diffusivity=0.1", "diffusivity=0.01"]):
        rows = np.genfromtxt(folder / name / "history.csv", delimiter=",", names=True)
        chart.assert_shows(chart.curves[n], rows["time"], rows["top"])
        last = read_fields(folder / name / "final.h5")["u"]
        fields.assert_shows(fields.curves[n], (np.arange(32) + 0.5) / 32, last)


@pytest.mark.ci
def test_many_cases_have_a_colour_for_one_key_and_dashes_for_the_other(curlew):
    values = [0.03, 0.01, 0.02, 0.06, 0.05, 0.04]
    folder = swept(curlew, {"grid.cells": [[16], [32]], "model.diffusivity": values})
    chart = Chart(curlew, folder, "--columns", "top")
    assert "diffusivity\n0.01\n0.02\n0.03\n0.04\n0.05\n0.06\ncells\n16\n32" in chart.text
    keys = chart.strokes[12:]
    assert [(bool(curve.dashes), curve.colour) for curve in chart.curves] == [
        (bool(cells.dashes), keys[sorted(values).index(value)].colour)
        for cells in keys[6:]
        for value in values
    ]
    assert len({(curve.dashes, curve.colour) for curve in chart.curves}) == 12


@pytest.mark.ci
def test_an_unstable_case_does_not_flatten_the_others(curlew):
    sweep = {"model.source": [0, "exp(60*t)"]}
    folder = swept(curlew, sweep, "time.check_every=5", "time.limit=1000", expect=3)
    chart = Chart(curlew, folder, "--columns", "top")
    assert "(unstable)" in chart.text
    assert max(map(float, chart.labels(1)[1])) <= 2 < chart.values(chart.curves[1])[1].max()


# ---- Profiles, spectra and receivers ----


def test_fields_at_a_few_times(curlew, line):
    chart = Chart(curlew, line.dir, "--fields")
    assert "t = 0\nt = 0.08\nt = 0.16\nt = 0.24\nt = 0.32\nt = 0.4" in chart.text
    for curve, path in zip(chart.curves, line.snapshots[::2], strict=True):
        chart.assert_shows(curve, (np.arange(32) + 0.5) / 32, read_fields(path)["u"])


@pytest.fixture(scope="module")
def plane(module_curlew):
    averages = "output.averages={start: 0.004, every: 1, over: [x], of: {U: u, square: u^2}}"
    words = ["grid.cells=16x32", "grid.upper=[0.1, 0.2]", "model.diffusivity=1e-4", "time.steps=4"]
    words += ["initial.u=sin(10*pi*y) + noise(1)", "output.spectra={of: [u], interval: 0.008}"]
    return module_curlew.run(LINE, averages, *words)


def test_averages_along_the_axis_that_is_kept(curlew, plane):
    copy = shutil.copy(plane.dir / "averages.h5", curlew.folder / "copy.nc")
    with h5py.File(copy) as file:
        y, square = file["grid/y"][...], file["fields/square"][...]
    for words in [plane.dir, "--averages"], [copy]:
        chart = Chart(curlew, *words, "--columns", "square")
        assert "averaged from t = 0.004 to 0.016" in chart.text and "\ny\n" in chart.text
        chart.assert_shows(chart.curves[0], y, square)


def test_spectra_on_logarithmic_axes(curlew, plane):
    assert len(Chart(curlew, plane.dir, "--spectra").curves) == 3
    k = np.arange(1001.0)
    energy = np.outer([1, 0.01], k / (1 + k / 10) ** 4)
    with h5py.File(curlew.folder / "made.h5", "w") as file:
        file.update({"time": [0.0, 1.5], "k": k, "energy": energy})
    chart = Chart(curlew, "made.h5")
    assert "t = 0\nt = 1.5" in chart.text
    for curve, row in zip(chart.curves, energy, strict=True):
        chart.assert_shows(curve, np.log10(k[1:]), np.log10(row[1:]), log=True)


def test_a_few_receivers_have_a_trace_each(curlew, line):
    chart = Chart(curlew, line.dir, "--receivers", "few")
    assert "few[0].u at (0.2)" in chart.text and "few[1].u at (0.7)" in chart.text
    with h5py.File(line.dir / "receivers.h5") as file:
        for curve, trace in zip(chart.strokes, file["few/u"][...].T, strict=True):
            x, y = curve.points.T
            seen = np.interp(np.linspace(x[0], x[-1], len(trace)), x, y)
            assert np.corrcoef(-seen, trace)[0, 1] > 0.99999


def image_values(curlew, shape, *words):
    """Top row first, by the colour bar of a scale from 0 to 2."""
    words = (*words, "--range", "0,2")
    chart, pixels = Chart(curlew, *words), picture(curlew, *words)
    (left, top), (right, bottom) = (corner.astype(int) for corner in chart.corners)
    bar = pixels[top + 1 : bottom - 1, (left + right) // 2][::-1]  # it is drawn first
    plot = pixels[top - 11 : bottom + 11, left - 657 : left - 17]
    rows, columns = ((np.arange(n) + 0.5) * plot.shape[i] // n for i, n in enumerate(shape))
    colours = plot[np.ix_(rows.astype(int), columns.astype(int))]
    return 2 * ((colours[..., None, :] - bar) ** 2).sum(axis=-1).argmin(axis=-1) / len(bar)


def test_many_receivers_make_a_gather_with_time_running_down(curlew, line):
    with h5py.File(line.dir / "receivers.h5") as file:
        traces = file["many/u"][...]
    seen = image_values(curlew, traces.shape, line.dir / "receivers.h5", "--receivers=many")
    np.testing.assert_allclose(seen, traces[:, ::-1], atol=0.02)  # x rises to the right


@pytest.mark.ci
def test_fields_as_an_image_with_time_running_up(curlew, line):
    rows = np.array([read_fields(path)["u"] for path in line.snapshots])
    seen = image_values(curlew, rows.shape, line.dir, "--fields", "--image")
    np.testing.assert_allclose(seen, rows[::-1], atol=0.02)


# ---- Refusals ----


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--columns", "top,Top"], "has no column 'Top', only step, time, "),
        (["--fields", "--columns", "v"], "has no field 'v', only u"),
        (["--receivers", "all"], "has no receivers 'all', only few, many"),
        (["--spectra"], "has no spectra.h5; it needs output.spectra"),
        (["--spectra", "--fields"], "give only one of"),
        (["--time", "5,6"], "has no history to plot within --time"),
        (["--time", "5"], "--time needs two rising numbers"),
        (["--log", "--range", "0,1"], "needs a --range above 0"),
        (["--fields", "--image", "--log"], "--log is for curves"),
        (["--image"], "--image needs receivers"),
        (["--size", "5"], "from 200 to 4096"),
        (["-o", "history.csv"], "ends in .png, .svg or .pdf"),
    ],
)
def test_bad_choices_are_refused(curlew, line, words, message):
    assert message in curlew("plot", line.dir, *words, expect=2).stderr
    assert not list(curlew.folder.glob("plot*"))


def test_bad_sources_are_named(curlew, line, plane):
    def refusal(*words):
        return curlew("plot", *words, expect=2).stderr

    assert "gone: No such file" in refusal("gone")
    assert "has no history.csv" in refusal(".")
    assert "these fields have 2; `curlew render`" in refusal(plane.dir, "--fields")
    assert "holds receivers, not spectra" in refusal(line.dir / "receivers.h5", "--spectra")
    assert "--time has nothing" in refusal(plane.dir, "--averages", "--time", "0,1")
    for text in "", "step,time,a\n", "step,time,a\n0,0,":
        assert "has no history to plot yet" in refusal(written(curlew, text))
    assert "history.csv:3: expected 3" in refusal(
        written(curlew, "step,time,a\n0,0,1\n1,1\n2,2,1\n")
    )
    assert "two columns called 'a'" in refusal(written(curlew, "step,time,a,a\n0,0,1,1\n"))
    wide = "step,time" + "".join(f",c{n}" for n in range(121)) + "\n0,0" + ",1" * 121 + "\n"
    assert "more than 120 panels" in refusal(written(curlew, wide))
    for source, name in (line.dir / "receivers.h5", "few/u"), (plane.dir / "spectra.h5", "energy"):
        with h5py.File(shutil.copy(source, curlew.folder / "cut.h5"), "r+") as file:
            del file[name]
            file[name] = np.ones((2, 99))
        assert "the shape [time]" in refusal("cut.h5")
