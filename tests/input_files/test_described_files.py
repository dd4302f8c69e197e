"""HDF5, NetCDF-4 and MATLAB files are read as their attributes, names and coordinates say."""

import itertools
import re
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from curlew import InputError
from described import centres, read_frames, read_start, start_deck, write_matlab, write_netcdf
from wave_reference import needs_cblas

pytestmark = pytest.mark.usefixtures("in_tmp_path")
RANDOM = np.random.default_rng(4)
PLANE = RANDOM.uniform(280, 307, (8, 12)).astype("f4")
SQUARE = PLANE[:, :8]
YX = {"y": centres(8), "x": centres(12)}
PACKING = {"scale_factor": 0.001, "add_offset": 290, "_FillValue": np.int16(-32767)}
PACKED = np.round((PLANE.astype("f8") - 290) / 0.001).astype("i2")


def test_packed_values_are_unpacked():
    found = read_start(write_netcdf(PACKED, YX, PACKING), PLANE.shape)
    assert_array_equal(found, (PACKED * 0.001 + 290).astype("f4"))


@pytest.mark.parametrize("true", ["true", np.bytes_("True")])
def test_unsigned_bytes_that_are_stored_as_signed(true):
    values = np.array([0, 127, 128, 254], "u1")
    attributes = {"_Unsigned": true, "scale_factor": np.float32(0.5), "_FillValue": np.int8(-1)}
    source = write_netcdf(values.view("i1"), {"x": None}, attributes)
    assert_array_equal(read_start(source, [4]), values / 2)


@pytest.mark.parametrize(
    ("dtype", "hole", "attributes"),
    [
        ("f8", -9999, {"_FillValue": -9999.0}),
        ("f4", -999.9, {"missing_value": -999.9}),
        ("f4", -999, {"missing_value": "-999"}),
        ("i2", -2, {"missing_value": np.array([-1, -2], "i2")}),
        ("i2", -32767, PACKING),
        ("i1", -1, {"_Unsigned": "true", "_FillValue": np.int8(-1)}),
        ("f4", 51, {"valid_range": [5.0, 50.0]}),
        ("f4", 4, {"valid_min": 5}),
        ("i2", 51, {"scale_factor": 100.0, "valid_max": np.int16(50)}),
        ("i2", 4, {"scale_factor": 0.1, "valid_range": np.array([0.5, 5], "f4")}),
        ("i2", 51, {"scale_factor": -0.1, "valid_range": np.array([-5, -0.5], "f4")}),
        ("f4", 9.969209968386869e36, {}),
        ("i4", -2147483647, {}),
    ],
)
def test_a_missing_value_is_a_nan(dtype, hole, attributes):
    values = np.array([5, 50, hole, 7], dtype)
    source = write_netcdf(values, {"x": None}, attributes, fillvalue=None if attributes else hole)
    with pytest.raises(InputError, match=re.escape("gives NaN at cell [2]")):
        read_start(source, [4])


def test_a_fill_value_that_netcdf_does_not_count_as_missing_is_data():
    values = np.array([0, 255, 7], "u1")
    assert_array_equal(read_start(write_netcdf(values, {"x": None}, fillvalue=255), [3]), values)
    with h5py.File("u.h5", "w") as file:
        file.create_dataset("u", data=[0, 65535, 7], dtype="u2", fillvalue=65535)
    assert_array_equal(read_start({"file": "u.h5"}, [3]), [0, 65535, 7])


def test_a_scale_factor_that_is_no_number_is_refused():
    source = write_netcdf(PACKED, YX, {"scale_factor": "fine"})
    with pytest.raises(InputError, match="/u: expected one finite number in the attribute scale_f"):
        read_start(source, PLANE.shape)


def test_the_gate_and_the_filter_treat_a_fill_value_as_a_nan():
    frames = np.stack([PLANE, PLANE + 1])
    frames[1, 3, 4] = np.nan
    np.save("u.npy", frames)
    source = write_netcdf(np.nan_to_num(frames, nan=290), {"time": None, **YX}, {"_FillValue": 290})
    for extra in {}, {"filter": "clean"}:
        expected = read_frames({"file": "u.npy", **extra}, frames.shape)
        assert expected[1, 3, 4] != 290
        assert_array_equal(read_frames({**source, **extra}, frames.shape), expected)


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_cube_in_any_order_and_direction(order):
    cube = np.random.default_rng(5).normal(size=(4, 4, 4)).astype("f4")
    stored = cube.transpose(order)[::-1, :, ::-1][:, None]
    first, second, third = ("zyx"[axis] for axis in order)
    axes = {first: centres(4)[::-1], "time": [7.0], second: centres(4), third: centres(4)[::-1]}
    assert_array_equal(read_start(write_netcdf(stored, axes), cube.shape), cube)


@pytest.mark.parametrize(
    ("names", "attributes"),
    [
        (("x", "y"), {}),
        (("Longitude", "lat"), {}),
        (("x", "depth"), {}),
        (("i", "j"), {"i": {"axis": "X"}}),
        (("i", "j"), {"j": {"units": "degrees_north"}}),
        (("i", "j"), {"i": {"standard_name": "projection_x_coordinate"}}),
    ],
)
def test_a_square_with_x_first(names, attributes):
    source = write_netcdf(SQUARE.T, dict.fromkeys(names), axis_attributes=attributes)
    assert_array_equal(read_start(source, SQUARE.shape), SQUARE)


@pytest.mark.parametrize("shape", [(1100, 2000), (30, 280, 260)])
def test_a_transposed_array_that_is_read_in_several_blocks(shape):
    values = np.arange(np.prod(shape), dtype="f4").reshape(shape)
    source = write_netcdf(values.T, dict.fromkeys("xyz"[: len(shape)]))
    assert_array_equal(read_start(source, shape), values)


def test_labels_and_vectors_beside_a_plain_hdf5_dataset():
    with h5py.File("u.h5", "w") as file:
        file["labelled"] = SQUARE.T
        file["labelled"].dims[0].label = "x"
        file["run/u"], file["run/x"], file["run/y"] = PLANE[::-1].T, centres(12), centres(8)[::-1]
    assert_array_equal(read_start({"file": "u.h5", "dataset": "labelled"}, SQUARE.shape), SQUARE)
    assert_array_equal(read_start({"file": "u.h5", "dataset": "run/u"}, PLANE.shape), PLANE)


@pytest.mark.parametrize("place", range(3))
def test_time_may_be_any_axis_and_may_fall(place):
    frames = np.random.default_rng(6).normal(size=(4, 4, 4)).astype("f4")
    axes = [("x", centres(4)), ("y", centres(4))]
    axes.insert(place, ("valid", [3, 2, 1, 0]))
    units = {"valid": {"units": "days since 2020-01-01"}}
    stored = np.moveaxis(frames[::-1].swapaxes(1, 2), 0, place)
    source = write_netcdf(stored, dict(axes), axis_attributes=units)
    assert_array_equal(read_frames(source, frames.shape), frames)


@pytest.mark.parametrize(
    ("axes", "step", "warning"),
    [
        ({"y": np.arange(8), "x": None}, 1, "its y runs from 0 to 7, but the centres"),
        ({"lat": 50 - np.arange(8), "lon": None}, -1, "in reverse order"),
        ({"y": centres(8) ** 2, "x": None}, 1, "its y runs unevenly"),
        ({"y": centres(8) + 0.5 / 8, "x": None}, 1, "from 0.125 to 1,"),
        ({"y": None, "lon": np.arange(354, 366) % 360}, 1, "from 354 to 5,"),
        ({"level": 1000 - 100 * np.arange(8), "lat": None}, 1, "in their stored order"),
        ({"x": None, "y": None}, 1, "its axes (x: 8, y: 12) fit the grid only if"),
        ({"y": centres(8).round(3), "x": centres(12).astype("f4")}, 1, ""),
    ],
)
def test_the_right_shape_with_other_coordinates_is_read_with_a_warning(axes, step, warning):
    units = {"level": {"units": "hPa"}}
    source = write_netcdf(PLANE[::step], axes, axis_attributes=units)
    assert_array_equal(read_start(source, PLANE.shape, warning), PLANE)


def test_coordinates_on_two_axes_are_not_ignored_in_silence():
    with h5py.File("u.h5", "w") as file:
        file["u"], file["lon"] = PLANE, PLANE + 1
    source = {"file": "u.h5", "dataset": "u"}
    assert_array_equal(read_start(source, PLANE.shape, "lon has more than one axis"), PLANE)


def test_the_grids_coordinates_out_of_order_are_refused():
    source = write_netcdf(PLANE, {"y": None, "x": np.roll(centres(12), 6)})
    with pytest.raises(InputError, match="along x that only rise or only fall; sort"):
        read_start(source, PLANE.shape)


def test_workers_agree_and_warn_once(curlew):
    source = write_netcdf(PACKED[::-1].T, {"lon": None, "lat": 50 - np.arange(8)}, PACKING)
    np.save("u.npy", PACKED * 0.001 + 290)
    deck = start_deck(source, PLANE.shape)
    result = curlew.run(deck, workers=4)
    assert result.digest == curlew.run(start_deck({"file": "u.npy"}, PLANE.shape)).digest
    assert result.stderr.count("its lat runs from 50 to 43") == 1
    assert "its lat runs from 50 to 43" in curlew("check", curlew.write_deck(deck)).stderr
    sweep = curlew.write_deck({**deck, "sweep": {"model.diffusivity": [1, 2]}})
    assert curlew("sweep", sweep).stderr.count("its lat runs from 50 to 43") == 1


def test_matlab_arrays():
    for values in PLANE, PLANE.T:
        assert_array_equal(read_start(write_matlab(u=values), PLANE.shape), PLANE)
    found = read_start(write_matlab(u=SQUARE), SQUARE.shape, "taken as (y, x)")
    assert_array_equal(found, SQUARE)
    block = PLANE.reshape(2, 6, 8)
    for order in (0, 1, 2), (1, 2, 0), (2, 1, 0):
        assert_array_equal(read_start(write_matlab(u=block.transpose(order)), block.shape), block)
    source = write_matlab(u=PLANE[::-1], x=centres(12), y=centres(8)[::-1])
    assert_array_equal(read_start(source, PLANE.shape), PLANE)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"CDF\1" + bytes(60), "a NetCDF-3 file; convert it to NetCDF-4 with `nccopy"),
        (b"CDF\5" + bytes(60), "a NetCDF-3 file"),
        (b"MATLAB 5.0 MAT-file" + bytes(60), "save it with -v7.3"),
        (b"NCOLS  2\r\nNROWS  2\r\nCELLSIZE 1\r\n1 2\r\n3 4\r\n", "ESRI ASCII grid; convert it"),
        (b"north: 2\nsouth: 0\n1 2\n3 4\n", "a GRASS ASCII grid"),
        (b"DSAA\n2 2\n0 1\n0 1\n1 4\n1 2\n3 4\n", "a Surfer ASCII grid"),
    ],
)
def test_other_formats_are_refused_by_name(curlew, content, words):
    Path("data").write_bytes(content)
    with pytest.raises(InputError, match=words):
        read_start({"file": "data"}, (2, 2))
    assert words in curlew("filter", "data", "-o", "copy", expect=2).stderr
    assert words in curlew("render", "data", expect=2).stderr


def test_a_comment_that_gives_the_size_is_not_an_esri_header():
    np.savetxt("u.txt", PLANE, header="ncols 12 nrows 8")
    assert_array_equal(read_start({"file": "u.txt"}, PLANE.shape), PLANE)


def test_a_final_state_with_one_field_needs_no_dataset(curlew):
    first = curlew.run(start_deck(write_netcdf(PLANE, YX), PLANE.shape))
    source = {"file": str(first.dir / "final.h5")}
    assert_array_equal(read_start(source, PLANE.shape), first.fields["u"])
    found = read_start(source, PLANE.shape, "from x = 0.0833333333 to 1.91666667", upper=[2, 1])
    assert_array_equal(found, first.fields["u"])


@pytest.mark.parametrize("packed", [False, True])
def test_filter_mends_the_values_and_leaves_the_coordinates(curlew, packed):
    values = np.add.outer(np.arange(8), np.arange(12)).astype("i2" if packed else "f4")
    stored = values.copy()
    stored[3, 4] = 99
    packing = {"scale_factor": 0.5, "add_offset": 10} if packed else {}
    write_netcdf(stored, YX, {"_FillValue": stored[3, 4], "units": "K", **packing})
    curlew("filter", "u.nc", "-o", "out.nc", "--stages", "clean,normalize")
    with h5py.File("out.nc") as file:
        assert_array_equal(file["x"], YX["x"])
        assert set(file["u"].attrs) == {"units", "DIMENSION_LIST"}
    curlew("filter", "u.nc", "-o", "out.nc")
    expected = values * 0.5 + 10 if packed else values
    assert_allclose(read_start({"file": "out.nc"}, values.shape), expected, atol=1e-6)


def test_diff_and_render_unpack_a_snapshot_that_another_tool_has_packed(curlew):
    values = np.arange(-48, 48).reshape(8, 12)
    plain = curlew.run(start_deck(write_netcdf(values / 4, YX), values.shape)).snapshots[0]
    shutil.copy(plain, "packed.h5")
    with h5py.File("packed.h5", "r+") as file:
        del file["fields/u"]
        file["fields/u"] = values.astype("i2")
        file["fields/u"].attrs["scale_factor"] = 0.25
    assert "u: same" in curlew("diff", plain, "packed.h5").stdout
    curlew("render", plain, "-o", "plain.png")
    curlew("render", "packed.h5", "-o", "packed.png")
    assert Path("plain.png").read_bytes() == Path("packed.png").read_bytes()


@needs_cblas
def test_attend_unpacks_and_refuses_axes_that_are_named_in_another_order(curlew):
    with h5py.File("in.h5", "w") as file:
        for name in "qkv":
            file[name] = np.full((1, 4, 4, 2), 3, "i1")
            file[name].attrs["scale_factor"] = 0.125
    curlew("attend", "in.h5", "-o", "out.h5")
    with h5py.File("out.h5") as file:
        assert_allclose(file["out"], 0.375, rtol=1e-5)
    with h5py.File("in.h5", "r+") as file:
        file["k"].dims[1].label = "position"
    refusal = curlew("attend", "in.h5", "-o", "out.h5", expect=2).stderr
    assert "found position in place of head" in refusal
