"""Logs as loggers write them: with sentinels, events, several header rows and angles."""

import warnings

import h5py
import numpy as np
import pytest

import curlew as package

pytestmark = pytest.mark.usefixtures("in_tmp_path")

SENTINELS = [-99999, -9999, -999, -999.9, 9999, -32768, 1e20, 9.96921e36, -3.4028235e38]


def readings(count=300):
    noise = np.random.default_rng(1).normal(size=count)
    return np.round(20 + np.arange(count) / 10 + 0.2 * noise, 2)


def holes(majority):
    """A run of 12, or all but two samples in every 25."""
    place = np.arange(300)
    return place % 25 > 1 if majority else abs(place - 150.5) < 6


def filter_text(curlew, text, *words):
    (curlew.folder / "in.csv").write_text(text)
    result = curlew("filter", "in.csv", "-o", "out.csv", *words)
    return (curlew.folder / "out.csv").read_text(), result


def filter_column(curlew, name, values, *words):
    rows = "".join(f"{i},{value!r}\n" for i, value in enumerate(values.tolist()))
    text, result = filter_text(curlew, f"t,{name}\n{rows}", *words)
    return np.array([row.split(",")[1] for row in text.split()[1:]], float), result.stderr


def quietly(*arguments):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return package.filter(*arguments).values


# ---- Sentinels ----


@pytest.mark.parametrize("majority", [False, True])
@pytest.mark.parametrize("dtype", ["f8", "f4"])
@pytest.mark.parametrize("sentinel", SENTINELS)
def test_a_sentinel_is_named_and_overwrites_no_reading(sentinel, dtype, majority):
    missing = holes(majority)
    x = np.where(missing, sentinel, readings()).astype(dtype)
    with pytest.warns(package.CurlewWarning, match="mark of missing data") as caught:
        assert np.array_equal(package.filter(x).values, x)
    advice = str(caught[0].message).split("use the stages ")[1].split(";")[0]
    assert float(advice.removeprefix("clean:token=")) == pytest.approx(sentinel)
    mended = quietly(x, advice)
    assert np.array_equal(mended[~missing], x[~missing])
    assert abs(mended - readings()).max() < 3


def test_each_format_names_the_sentinel_and_its_place(curlew):
    x = np.where(holes(majority=True), -9999, readings())
    values, warning = filter_column(curlew, "flux", x)
    assert np.array_equal(values, x)
    assert "warning: flux: -9999 is" in warning
    assert filter_column(curlew, "flux", x, "--preset", "clean:token=-9999")[1] == ""
    assert "token=-9999" in filter_column(curlew, "flux", x, "--stages", "smooth,normalize")[1]

    np.save("in.npy", np.c_[readings(), x])
    assert "in.npy: -9999 is" in curlew("filter", "in.npy", "-o", "out.npy").stderr
    assert np.array_equal(np.load("out.npy")[:, 1], x)

    field = np.full((40, 40), 1e20, "f4")
    field[::13, ::13] = 5
    with h5py.File("in.h5", "w") as file:
        file["sst"] = field
    assert "/sst: 1e+20 is" in curlew("filter", "in.h5", "-o", "out.h5").stderr
    with h5py.File("out.h5") as file:
        assert np.array_equal(file["sst"], field)


def test_no_gap_is_bridged_to_a_sentinel():
    x = np.where(holes(majority=False), -9999, readings())
    x[142:145] = np.nan
    with pytest.warns(package.CurlewWarning):
        assert abs(package.filter(x).values - readings())[142:145].max() < 1


@pytest.mark.filterwarnings("ignore::curlew.CurlewWarning")
@pytest.mark.parametrize("shape", [(9000,), (400, 14)], ids=str)
def test_where_the_data_starts_does_not_show_around_sentinels(shape):
    random = np.random.default_rng(3)
    x = random.standard_cauchy(shape)
    for start in range(100, len(x), 270):
        x[start : start + 30][random.random((30, *shape[1:])) < 0.85] = -9999
    x[random.random(shape) < 0.03] = np.nan
    margin = 1100 if x.ndim == 1 else 25
    for cut in (17, 90):
        part = package.filter(x[cut:]).values
        assert np.array_equal(package.filter(x).values[cut + margin :], part[margin:], True)


def test_lone_sentinels_and_two_declared_ones_are_mended_in_silence():
    x = readings()
    x[[30, 90, 91]] = -9999
    assert abs(quietly(x) - readings()).max() < 1
    x[120:140], x[200:220] = -9999, 9999
    assert abs(quietly(x, "clean:token=-9999,clean:token=9999") - readings()).max() < 1


def test_a_reading_that_equals_a_sentinel_is_kept():
    pressure = np.repeat(np.arange(990.0, 1010), 30)
    assert np.array_equal(quietly(pressure), pressure)
    visibility = np.where(holes(majority=False), 4000.0, 9999)
    assert np.array_equal(quietly(visibility, "clean:token=none"), visibility)


def test_an_unusual_sentinel_that_overwrites_readings_is_named():
    x = np.where(holes(majority=True), -200, readings())
    with pytest.warns(package.CurlewWarning, match="overwritten with -200.*token=-200"):
        package.filter(x)


def test_sparse_readings_on_a_curve_are_kept():
    x = np.where(np.arange(900) % 13 < 3, np.sin(np.arange(900) / 40), np.nan)
    x[np.arange(900) % 26 == 1] = np.nan
    assert np.array_equal(quietly(x)[~np.isnan(x)], x[~np.isnan(x)])


# ---- Headers and text ----


def test_a_column_of_events_passes_through(curlew):
    def log(gap):
        rows = "".join(f"03/04/21 10:{i:02},{11 + i / 4}, , \n" for i in range(30))
        head = '"Plot Title: Pond"\nDate Time,"Temp, °C",Coupler Detached,End Of File\n'
        return f"{head}03/04/21 09:00,11.5, , \n03/04/21 09:05,{gap},Logged, \n{rows}"

    text, result = filter_text(curlew, log(""))
    assert text == log(11.25)
    assert "Passed through: Date Time, Coupler Detached, End Of File\n" in result.stdout


TOA5 = '"TOA5","Mast","CR300","812","Std.09","CPU:m.CR300","4471","Minute"\n'
NAMES = '"TIMESTAMP","RECORD","AirT","RH"\n'


@pytest.mark.parametrize(
    "head",
    [
        TOA5 + NAMES + '"TS","RN","Deg C","%"\n"","","Avg","Smp"\n',
        TOA5 + NAMES + '"TS","RN","",""\n"","","Avg",""\n',
        NAMES + "TS,RN,Deg C,%\n,,Avg,Avg\n",
        "Station,Mast,Height,high\n" + NAMES,
    ],
)
def test_columns_are_called_by_the_row_of_names(curlew, head):
    def log(spike):
        rows = (f'"2021-03-04 10:{i:02}:00",{i},{spike if i == 9 else i},50\n' for i in range(30))
        return head + "".join(rows)

    text, result = filter_text(curlew, log(700))
    assert text == log(9)
    assert "AirT: 1 of 30 rejected\nRH: 0 of 30" in result.stdout
    assert "Passed through: TIMESTAMP, RECORD\n" in result.stdout


@pytest.mark.parametrize("stages", ["clean", "smooth,normalize"])
@pytest.mark.parametrize(
    ("header", "stamp", "warns"),
    [
        ("0,400,410,420", "", True),
        ("0,1,2,3", "", True),
        ("0,20,35,50", "", True),
        ("time,400,410,420", "", False),
        ("date,400,410,420", "2021-03-", False),
    ],
)
def test_a_header_of_numbers_stays(curlew, header, stamp, warns, stages):
    rows = "".join(f"{stamp}{i},{x},{x + 15},{x + 1}\n" for i, x in enumerate(readings(90)))
    named, _ = filter_text(curlew, f"t,a,b,c\n{rows}", "--stages", stages)
    text, result = filter_text(curlew, f"{header}\n{rows}", "--stages", stages)
    assert text == named.replace("t,a,b,c", header)
    assert ("left as a header" in result.stderr) == warns


def test_a_fault_in_the_first_row_of_a_bare_table_is_still_mended(curlew):
    rows = "5,4,3\n" * 40
    for first in ("900,4,3", "-9999,-9999,-9999", ",4,3"):
        text, result = filter_text(curlew, f"{first}\n{rows}")
        assert (text, result.stderr) == (f"5,4,3\n{rows}", "")


# ---- Angles, and the range of a repair ----


def wind(lowest=0):
    """About north, or about south if it is counted from -180."""
    place = np.arange(2000)
    gusts = 3 * np.random.default_rng(2).normal(size=2000).clip(-2.5, 2.5)
    return np.round((20 * np.sin(place / 50) + gusts) % 360 + lowest, 1)


def turn(a, b):
    return abs((a - b + 180) % 360 - 180)


@pytest.mark.parametrize("lowest", [0, -180])
def test_readings_on_both_sides_of_a_wrap_stay(lowest):
    good = wind(lowest)
    assert np.array_equal(quietly(good), good)
    assert not np.array_equal(quietly(good, "clean:period=none"), good)
    x = good.copy()
    x[::17], x[78::314] = np.nan, lowest + 150
    mended = quietly(x)
    assert np.array_equal(mended[x == good], good[x == good])
    assert turn(mended, good).max() < 16
    assert good.min() <= mended.min() <= mended.max() <= good.max()


def test_a_long_gap_in_a_known_angle_is_bridged_the_short_way(curlew):
    x = wind()
    x[120:200] = np.nan
    assert turn(filter_column(curlew, "WindDir_deg", x)[0], 0).max() < 30
    assert turn(np.degrees(quietly(np.radians(x), "clean:period=6.283185307179586")), 0).max() < 30


def test_a_ramp_through_a_gap_is_no_wrap():
    for ramp, gap in ((np.arange(400.0), slice(20, 340)), (150 * np.arange(-9.0, 9), 10)):
        x = ramp.copy()
        x[gap] = np.nan
        assert np.array_equal(quietly(x), ramp)


def test_a_peak_in_a_gap_is_restored():
    curve = 50 - (np.arange(60.0) - 30) ** 2 / 99
    assert quietly(np.where(curve > 49.98, np.nan, curve)) == pytest.approx(curve)


def test_no_repair_takes_percentages_amounts_or_angles_out_of_their_range():
    place = np.arange(60.0)
    for curve, gap in (
        (100.2 - (place - 30) ** 2 / 9, slice(29, 32)),
        (50 * place - 2, 0),
        (302 + place, -1),
    ):
        x = curve.copy()
        x[gap] = np.nan
        mended = quietly(x)
        assert (mended.min(), mended.max()) == (np.nanmin(x), np.nanmax(x))


# ---- Columns that are not one measurement ----


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (np.arange(20, 2000, 100), "too regular"),
        (np.arange(20, 2000, 100)[:, None] + [0, 1], "too regular"),
        (np.random.default_rng(2).choice(2000, 160), "too many"),
        (np.random.default_rng(2).choice(2000, 40), ""),
    ],
)
def test_readings_of_another_sensor_are_not_overwritten_in_silence(curlew, rows, words):
    values = readings(2000)
    values[rows] = 3.6
    _, said = filter_column(curlew, "value", values)
    assert words in said if words else said == ""


@pytest.mark.parametrize("name", ["qc_flag", "status", "TEMP_QC", "Quality", "ErrorCode"])
def test_flags_pass_through_unless_they_are_named(curlew, name):
    rows = (f"{i},{value},{4 * (i == 100)}\n" for i, value in enumerate(readings()))
    text = f"t,air_quality,{name}\n" + "".join(rows)
    written, result = filter_text(curlew, text)
    assert written.count(",4\n") == 1
    assert f"Passed through: t, {name}\n" in result.stdout
    assert ",4\n" not in filter_text(curlew, text, "--columns", name)[0]


@pytest.mark.parametrize("alone", [False, True])
def test_flags_are_filtered_only_if_there_is_nothing_else(curlew, alone):
    flags = 4.0 * (np.arange(300) == 100)
    with h5py.File(curlew.folder / "in.h5", "w") as file:
        file.update({"qc": flags} | ({} if alone else {"u": readings()}))
    curlew("filter", "in.h5", "-o", "out.h5")
    with h5py.File(curlew.folder / "out.h5") as file:
        assert file["qc"][100] == (0 if alone else 4)
    assert not filter_column(curlew, "qc", flags)[0].any()
