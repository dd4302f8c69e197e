"""A CSV file's own x, y, z and time columns place its rows."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from curlew import InputError
from described import centres, read_frames, read_start, start_deck, table_of, write_table

pytestmark = pytest.mark.usefixtures("in_tmp_path")
PLANE = np.random.default_rng(7).normal(size=(4, 5)).astype("f4")
Y_FASTEST = table_of(PLANE.T, centres(5), centres(4))


def shuffled(rows):
    return np.random.default_rng(8).permutation(rows)


@pytest.mark.parametrize("header", ["x,y,u", "X [m],Y (m),U", "lon,lat,u", "x,z,u", "# x,y,u"])
def test_y_fastest(header):
    assert_array_equal(read_start(write_table(header, Y_FASTEST), PLANE.shape), PLANE)


@pytest.mark.parametrize("shape", [(7,), (6, 1), (3, 50, 11)])
def test_rows_in_any_order_with_rounded_coordinates(shape):
    values = np.random.default_rng(9).normal(size=shape).astype("f4")
    rows = table_of(values, *(centres(n).round(3) for n in shape))
    source = write_table(",".join("zyxu"[3 - len(shape) :]), shuffled(rows))
    assert_array_equal(read_start(source, shape), values)


def test_the_wanted_column_is_not_a_coordinate():
    source = {**write_table("x,y,z", Y_FASTEST), "column": "z"}
    assert_array_equal(read_start(source, PLANE.shape), PLANE)


def test_frames_by_a_column_of_times_or_by_repeats():
    frames = np.stack([PLANE, PLANE + 1, PLANE - 2])
    rows = table_of(frames.T, centres(5), centres(4), np.array([0.1, 0.2, 0.3]))
    assert_array_equal(read_frames(write_table("x,y,t,u", shuffled(rows)), frames.shape), frames)
    rows[:, 2] *= -1  # a temperature that falls
    assert_array_equal(read_frames(write_table("x,y,T,u", rows), frames.shape), frames)
    with pytest.raises(InputError, match=re.escape("no row for x = 0.9, y = 0.875, time = -0.3;")):
        read_frames(write_table("x,y,time,u", rows[:-1]), frames.shape)


def edited(row, column, value):
    rows = Y_FASTEST.copy()
    rows[row, column] = value
    return rows


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        (
            edited(6, 1, 0.125),
            "csv:8: one row too many for x = 0.3, y = 0.125, which is also on line 6",
        ),
        (np.delete(Y_FASTEST, 6, 0), "u.csv: no row for x = 0.3, y = 0.625;"),
        (Y_FASTEST[4:], "no row for x = 0.1, y = 0.125;"),
        (edited(6, 0, np.nan), "u.csv:8: expected a finite number in the column x"),
        (edited(6, 0, 3), "no row for x = 3, y = 0.125;"),
        (table_of(PLANE[:2], centres(2), centres(5))[:, [1, 0, 2]], "found 2; for another resol"),
    ],
)
def test_repeated_and_absent_points_are_named(rows, words):
    with pytest.raises(InputError, match=re.escape(words)):
        read_start(write_table("x,y,u", rows), PLANE.shape)


def test_indices_give_the_order_with_a_warning():
    source = write_table("x,y,u", table_of(PLANE.T, np.arange(5), np.arange(4)))
    assert_array_equal(read_start(source, PLANE.shape, "its x runs from 0 to 4"), PLANE)


@pytest.mark.parametrize(
    ("header", "shape", "warning"),
    [
        ("x,y,u", (4, 5), "its coordinates do not match the grid"),
        ("x,y,u", (20,), "unevenly spaced"),
        ("x,w,u", (4, 5), "columns for only 1 of the grid's axes"),
        ("depth,w,u", (20,), ""),
    ],
)
def test_measurements_with_the_names_of_axes_leave_the_rows_in_order(header, shape, warning):
    rows = np.random.default_rng(10).normal(size=(20, 3)).astype("f4")
    assert_array_equal(read_start(write_table(header, rows), shape, warning).ravel(), rows[:, 2])


def test_a_spreadsheets_table_on_several_workers(curlew):
    lines = [";".join(map(str, row)).replace(".", ",") for row in shuffled(Y_FASTEST)]
    Path("u.csv").write_text("\r\n".join(["Survey;;", "X;Y;U", *lines]), encoding="utf-16")
    np.save("u.npy", PLANE)
    result = curlew.run(start_deck({"file": "u.csv", "column": "u"}, PLANE.shape), workers=3)
    assert result.digest == curlew.run(start_deck({"file": "u.npy"}, PLANE.shape)).digest


@pytest.mark.parametrize(
    "header",
    [
        "x_m,y_m,u",
        "X Coordinate,Y Coordinate,u",
        "x-coordinate [mm],y-coordinate [mm],u",
        "pos_x,pos_y,u",
        "Points:0,Points:1,u",
        "Points_0,Points_1,u",
        "long,lat_deg,u",
    ],
)
def test_other_spellings_of_coordinates(header):
    assert_array_equal(read_start(write_table(header, shuffled(Y_FASTEST)), PLANE.shape), PLANE)


X_FASTEST = table_of(PLANE, centres(4), centres(5))


@pytest.mark.parametrize(
    ("rows", "warning"),
    [
        (X_FASTEST, ""),
        (np.random.default_rng(11).normal(size=(20, 3)).astype("f4"), ""),
        (X_FASTEST * [-1, 0, 1], ""),
        (X_FASTEST * [-1, 1, 1], "(x_speed, y_speed) look like coordinates in another order"),
        (Y_FASTEST, "another order"),
        (shuffled(X_FASTEST), "another order"),
    ],
    ids=["in order", "data", "no grid", "y falls", "y fastest", "shuffled"],
)
def test_unknown_columns_that_form_a_grid_in_another_order(rows, warning):
    source = write_table("x_speed,y_speed,u", rows)
    assert_array_equal(read_start(source, PLANE.shape, warning).ravel(), rows[:, 2])


@pytest.mark.parametrize("interpolate", [False, True])
def test_an_unknown_column_that_falls_evenly_along_a_rod(interpolate):
    u = PLANE.ravel()
    for along, warning in [(centres(20), ""), (-centres(20), "(s) look like"), (u**3, "")]:
        source = write_table("s,u", table_of(u, along)) | {"interpolate": interpolate}
        assert_array_equal(read_start(source, u.shape, warning), u)
