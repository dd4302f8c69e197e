"""`curlew filter` on files and pipes. test_filter.py checks the values of curlew.filter."""

import csv
import io
import os
import re
import runpy
import select
import subprocess

import h5py
import numpy as np
import pytest

import curlew as package
from filter_reference import add_faults
from harness import INPUTS

pytestmark = pytest.mark.usefixtures("in_tmp_path")


def faulty(*shape, offset=0.0):
    return add_faults(offset + np.sin(np.indices(shape)[0] / 40), 0.02).values


def piped(build, text, *words):
    command = [build.program, "filter", "-", "-o", "-", *words]
    return subprocess.run(command, input=text, capture_output=True, check=True, timeout=60).stdout


@pytest.mark.core
@pytest.mark.parametrize("stages", ["clean", "homeostasis"])
def test_a_long_log_gives_the_same_bits_from_a_file_a_pipe_and_memory(curlew, stages):
    x = faulty(70_000, offset=1e5)
    x[68_000:68_900] = np.nan
    text = "time,u\n" + "".join(f"{i}.00,{value!r}\n" for i, value in enumerate(x.tolist()))
    (curlew.folder / "in.csv").write_text(text)
    report = curlew("filter", "in.csv", "-o", "new/out.csv", "--preset", stages).stdout
    written = (curlew.folder / "new/out.csv").read_bytes()
    assert piped(curlew.build, text.encode(), "--stages", stages) == written
    times, values = zip(*csv.reader(written.decode().splitlines()[1:]), strict=True)
    expected = package.filter(x, stages)
    assert list(times) == [f"{i}.00" for i in range(len(x))]
    assert np.array_equal(np.array(values, float), expected.values)
    for stage in expected.stages:
        assert re.search(rf"^{stage.name} +({stage.rejected}|-) +{stage.changed}$", report, re.M)


def test_numbers_of_any_size_are_written_so_that_they_read_back(build):
    random = np.random.default_rng(0)
    x = np.r_[random.normal(size=9000) * 10 ** random.uniform(-9, 21, 9000), 10.0 ** np.r_[-9:21]]
    text = "\n".join(map(repr, x.tolist())).encode()
    written = piped(build, text, "--stages", "deadband:delta=1e30").split()
    assert [float(word) for word in written] == (0.01 * x).tolist()


def log_text(values, separator=",", mark=".", end="\n", quoting=csv.QUOTE_MINIMAL, title=""):
    text = io.StringIO()
    rows = csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting)
    rows.writerow(["Time (s)", "T [°C]", "note", "spare"])
    for i, value in enumerate(values):
        numbers = (str(cell).replace(".", mark) for cell in (f"{i / 8:.4f}", value))
        rows.writerow([*numbers, 'a;b,"c"\nd' if i == 3 else "ok", ""])
        text.write(f"# restart{end}{end}" * (i == 15))
    return title + text.getvalue()


@pytest.mark.parametrize(
    ("form", "encoding"),
    [
        ({}, "utf-8"),
        ({"separator": ";", "mark": ",", "end": "\r\n"}, "utf-8-sig"),
        ({"separator": "\t", "mark": ",", "end": "\r\n"}, "utf-16"),
        ({"separator": "\t", "end": "\r"}, "utf-16-be"),
        ({"mark": ",", "quoting": csv.QUOTE_ALL}, "cp1252"),
        ({"title": "Logger 7\nRate,8\n\n# by the door\n"}, "utf-8"),
    ],
)
def test_only_the_faulty_cells_change(build, form, encoding):
    good = [20.25 + i / 2 for i in range(60)]
    bad = dict(
        zip(range(2, 60, 7), ["", "NaN", "n/a", "#N/A", "NULL", -99, 7e3, "-inf"], strict=False)
    )
    text = log_text([bad.get(i, value) for i, value in enumerate(good)], **form)
    kept = {"utf-16": "utf-8-sig", "utf-16-be": "utf-8"}.get(encoding, encoding)
    assert piped(build, text.encode(encoding)) == log_text(good, **form).encode(kept)


def test_a_log_from_a_german_spreadsheet(curlew):
    def saved(faults):
        rows = (f"{i};{i};{faults.get(i, f'{i},5')};{i % 2}\r\n" for i in range(40))
        head = "Kühlraum;;;\r\nNr.;Zeit [s];Wärme [°C];Preis [€]\r\n"
        return f"{head}{''.join(rows)}Mittelwert;;20;0,5\r\n".encode("cp1252")

    (curlew.folder / "in.csv").write_bytes(saved({9: "#WERT!", 20: "#ZAHL!"}))
    for words, passed in [([], "Zeit [s]"), (["--columns", "Wärme"], "Zeit [s], Preis [€]")]:
        report = curlew("filter", "in.csv", "-o", "o.csv", *words).stdout
        assert "Wärme [°C]: 2 of 40 rejected" in report
        assert f"Passed through: Nr., {passed}\n" in report
        assert (curlew.folder / "o.csv").read_bytes() == saved({})


def test_an_error_value_at_the_start_of_a_row_is_no_comment(build):
    text = "u;v\n" + "4,5;1\n" * 20
    assert piped(build, f"{text}#WERT!;1\n4,5;1\n".encode()).decode() == text + "4,5;1\n" * 2


def test_rows_of_units_and_totals_are_no_samples(build):
    rows = "".join(f"{i},{i % 2},{i % 3}\n" for i in range(40))
    text = f"time,a,b\ns,-,-\n{rows}Total,20,39\n".encode()
    assert piped(build, text) == text


@pytest.mark.parametrize(
    ("header", "words", "passed"),
    [
        ("a,T,t_inlet,TimeStamp\n", [], "TimeStamp"),
        ("t_ms,b,step,c\n", [], "t_ms, step"),
        ("Tiempo,a,b,c\n", [], "Tiempo"),
        ("", [], "column 1"),
        ("time,a [V],b,c\n", ["--columns", "A, 4"], "time, b"),
    ],
)
def test_which_columns_pass_through(curlew, header, words, passed):
    rows = "".join(f"{i},{i % 3},{i % 2},{i}\n" for i in range(30))
    (curlew.folder / "in.csv").write_text(header + rows)
    assert f"Passed through: {passed}\n" in curlew("filter", "in.csv", "-o", "o.csv", *words).stdout


def test_a_live_pipe_gives_its_rows_while_it_is_open(build):
    x = faulty(900)
    x[380:465] = np.nan  # still open at the first pause
    rows = [f"{value!r}\n".encode() for value in x.tolist()]
    pipe = subprocess.PIPE
    command = [build.program, "filter", "-", "-o", "-"]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0) as process:
        assert process.stdin
        assert process.stdout
        seen = b""
        for first, end, due in ((0, 460, 380), (460, 700, 700 - 68)):
            process.stdin.write(b"".join(rows[first:end]))
            while seen.count(b"\n") < due:
                assert select.select([process.stdout], [], [], 60)[0]
                seen += os.read(process.stdout.fileno(), 1 << 16)
        seen += process.communicate(b"".join(rows[700:]), 60)[0]
    assert seen == piped(build, b"".join(rows))


@pytest.mark.parametrize(
    ("shape", "dtype", "words", "axis"),
    [
        ((70_000,), ">f8", [], None),
        ((900, 7), "f4", [], 0),
        ((3, 900), "f8", [], 1),
        ((530, 70), "f8", [], None),
        ((40, 300), "f8", ["--along", "0"], 0),
        ((900, 3), "f8", ["--along", "all"], None),
        ((4, 60, 1, 5), "f8", ["--along", "1"], 1),
    ],
)
@pytest.mark.parametrize("order", "CF")
def test_npy(curlew, shape, dtype, words, axis, order):
    x = faulty(*shape, offset=0 if dtype == "f4" else 1e9).astype(dtype, order)
    np.save("in.npy", x)
    curlew("filter", "in.npy", "-o", "out.npy", "--stages", "clean,deskew:cubic", *words)
    result = np.load("out.npy")
    assert result.itemsize == x.itemsize
    assert np.array_equal(
        result, package.filter(x, "clean,deskew:cubic", axis).values.astype(dtype)
    )


def test_some_columns_of_an_npy_table(curlew):
    x = faulty(500, 3)
    np.save("in.npy", x)
    curlew("filter", "in.npy", "-o", "in.npy", "--columns", "2", "--preset", "homeostasis")
    x[:, 1] = package.filter(x[:, 1], "homeostasis").values
    assert np.array_equal(np.load("in.npy"), x, equal_nan=True)


@pytest.mark.core
def test_hdf5_keeps_all_else(curlew):
    joints, counts = faulty(800, 7, offset=1e9), np.arange(800) % 90
    with h5py.File("in.h5", "w") as file:
        file["time"], file["arm/counts"], file["note"] = faulty(800), counts, "synthetic"
        file["alarms"] = np.empty(0)
        file.create_dataset("arm/q", data=joints, chunks=(100, 2), compression="gzip")
        file["arm/q"].attrs["unit"] = file["arm/counts"].attrs["unit"] = "rad"
    assert "Passed through: /arm/counts, /time" in curlew("filter", "in.h5", "-o", "a.h5").stdout
    curlew("filter", "a.h5", "-o", "b.h5", "--columns", "arm/counts", "--stages", "smooth")
    with h5py.File("b.h5") as file:
        assert np.array_equal(file["arm/q"], package.filter(joints, axis=0).values)
        assert np.array_equal(file["arm/counts"], package.filter(counts, "smooth").values)
        assert np.array_equal(file["time"], faulty(800), equal_nan=True)
        assert file["arm/q"].attrs["unit"] == file["arm/counts"].attrs["unit"] == "rad"
        assert (file["arm/q"].compression, file["note"][()]) == ("gzip", b"synthetic")


def test_files_that_an_hdf5_file_refers_to_are_not_written(curlew):
    x = faulty(800)
    with h5py.File("other.h5", "w") as file:
        file["u"] = x
    layout = h5py.VirtualLayout(x.shape, x.dtype)
    layout[:] = h5py.VirtualSource("other.h5", "u", x.shape)
    with h5py.File("in.h5", "w") as file:
        file.create_virtual_dataset("virtual", layout)
        file["link"] = h5py.ExternalLink("other.h5", "u")
    curlew("filter", "in.h5", "-o", "out.h5")
    refusal = curlew("filter", "in.h5", "-o", "no.h5", "--columns", "link", expect=2)
    assert "link into another file" in refusal.stderr
    with h5py.File("other.h5") as other, h5py.File("out.h5") as out:
        assert np.array_equal(other["u"], x, equal_nan=True)
        assert np.array_equal(out["virtual"], package.filter(x).values)


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("t,u\n" + "0,1\n" * 400 + "0,oops\n", [], "in.csv:402: expected a number in column 2"),
        ("t,u\n0,1\n1,2,3\n2,2\n", [], "in.csv:3: expected 2 cells"),
        ("u;p\n1,5;1.234,5\n2,5;1.235,5\n", [], "without thousands separators"),
        pytest.param("1," * 17_000 + "1\n", [], "up to 16384 columns", id="wide"),
        ("1,5\n2,5\n", [], "in.csv:1: the comma may be a decimal mark"),
        ("time,note\n1,a\n2,b\n", [], "name some with --columns"),
        ("t,u\n0,1\n", ["--columns", "v"], "no column 'v'; the columns are t, u"),
        ("t,u\n0,1\n", ["--columns", "3"], "from 1 to 2"),
        ("t,u\n0,1\n", ["--preset", "smooth"], "expected clean or homeostasis"),
        ("t,u\n0,1\n", ["--preset", "clean", "--stages", "gate"], "not both"),
        ("t,u\n0,1\n", ["-o", "out.npy"], "will be CSV and not .npy"),
        ("t,u\n0,1\n", ["-o", "."], "is a folder"),
    ],
)
def test_a_refusal_leaves_the_old_output(curlew, text, words, message):
    (curlew.folder / "in.csv").write_text(text)
    (curlew.folder / "out.csv").write_text("old")
    assert message in curlew("filter", "in.csv", "-o", "out.csv", *words, expect=2).stderr
    assert [path.read_text() for path in curlew.folder.glob("out*")] == ["old"]


def test_an_input_under_the_name_of_the_draft_is_kept(curlew):
    source = curlew.folder / "log.csv.partial"
    source.write_text("t,u\n0,1\n1,2\n")
    refusal = curlew("filter", source.name, "-o", "log.csv", expect=2)
    assert source.read_text() == "t,u\n0,1\n1,2\n"
    assert "would replace the input" in refusal.stderr


def test_a_private_file_stays_private(curlew):
    source = curlew.folder / "log.csv"
    source.write_text("t,u\n0,1\n1,2\n")
    source.chmod(0o600)
    curlew("filter", "log.csv", "-o", "log.csv")
    assert source.stat().st_mode & 0o777 == 0o600


def test_the_robot_log(curlew):
    curlew("filter", INPUTS / "robot_joints.csv", "-o", "out.csv")
    angles = np.loadtxt("out.csv", delimiter=",", skiprows=2, usecols=range(1, 8))
    truth = runpy.run_path(str(INPUTS / "synthetic_logs.py"))["robot_truth"]()
    assert np.std(angles.T - truth) < 1.2 * 0.003
