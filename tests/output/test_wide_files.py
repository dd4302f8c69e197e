"""The tools on checkpoints and snapshots in double precision, and with many fields."""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from curlew.results import Snapshot
from harness import ROOT, read_fields

SAMPLE = ROOT / "tests/data/checkpoint_v2.h5"
CELL = np.arange(6).reshape(2, 3)
VALUES = {
    "warm": 300 + CELL * 2.0**-40,
    "tiny": (CELL + 1) * 1e-200,
    "huge": 1e308 * (1 + CELL % 2 / 2),
}
DECK = {
    "model": {"name": "diffusion"},
    "grid": {"cells": [3, 2]},
    "time": {"steps": 1},
    "output": {"every": 1},
}


def with_cells(source: Path, target: Path, fields: dict[str, np.ndarray]) -> Path:
    """A copy of a checkpoint in format 2, with other fields and so without a valid seal."""
    with h5py.File(shutil.copy(source, target), "r+") as file:
        del file["cells"]
        file.attrs.pop("words", None)
        file.attrs["format_version"] = 2
        file["cells"] = np.rec.fromarrays(list(fields.values()), names=list(fields))
    return target


def test_h5py_reads_fields_by_name():
    with h5py.File(SAMPLE) as file:
        assert (file.attrs["format_version"], file.attrs["precision"]) == (2, b"double")
        assert file["cells"].dtype == np.dtype([(name, "f8") for name in VALUES])
        for name, values in VALUES.items():
            np.testing.assert_array_equal(file["cells"][name], values)


def test_info_loses_no_digits(curlew):
    shown = curlew("info", SAMPLE).stdout
    assert "format 2" in shown
    assert "double precision" in shown
    for line, (name, values) in zip(shown.splitlines()[-3:], VALUES.items(), strict=True):
        first, low, mean, high = line.split()
        assert (first, float(low), float(high)) == (name, values.min(), values.max())
        assert float(mean) == pytest.approx((values / 8).mean() * 8, rel=4e-16, abs=0)


def test_diff_finds_the_last_bit_among_many_fields(curlew):
    fields = {f"f{i}": CELL + 0.1 * i for i in range(70)}
    first = with_cells(SAMPLE, curlew.folder / "a.h5", fields)
    old = float(fields["f69"][1, 2])
    fields["f69"][1, 2] = new = float(np.nextafter(old, 99))
    second = with_cells(SAMPLE, curlew.folder / "b.h5", dict(reversed(fields.items())))
    lines = curlew("diff", first, second, expect=1).stdout.splitlines()
    assert sum(line.endswith(": same") for line in lines) == 69
    assert lines[-2].startswith("f69: 1 of 6 cells differ")
    assert [float(word) for word in lines[-2].split()[-3::2]] == [old, new]


def test_diff_tells_nans_of_single_precision_apart(curlew):
    nans = [np.full((2, 3), bits, "u4").view("f4") for bits in (0x7F800001, 0x7FC00001)]
    paths = [with_cells(SAMPLE, curlew.folder / f"{i}.h5", {"u": u}) for i, u in enumerate(nans)]
    assert "6 of 6 cells differ" in curlew("diff", *paths, expect=1).stdout


def test_diff_compares_formats_and_precisions_by_name(curlew):
    old = ROOT / "tests/data/checkpoint_v1.h5"
    with h5py.File(old) as file:
        words = zip(file.attrs["words"], file["cells"].dtype.names, strict=True)
        u = next(file["cells"][member] for name, member in words if name == b"u").astype("f8")
    new = curlew.folder / "new.h5"
    same = curlew("diff", old, with_cells(old, new, {"u": u})).stdout
    assert same == "precision: single and double\nu: same\nThe files are the same.\n"
    curlew("diff", old, with_cells(old, new, {"u": u * (1 + 1e-15)}), expect=1)
    assert "u: only in" in curlew("diff", old, with_cells(old, new, {"v": u}), expect=1).stdout


def test_a_newer_format_is_refused_without_its_seal(curlew):
    with h5py.File(shutil.copy(SAMPLE, curlew.folder / "a.h5"), "r+") as file:
        file.attrs["format_version"] = 3
    assert "format version 3" in curlew("diff", "a.h5", SAMPLE, expect=2).stderr


def test_a_field_of_a_checkpoint_is_an_input(curlew):
    path = with_cells(SAMPLE, curlew.folder / "a.h5", {f"f{i}": CELL + 0.5 * i for i in range(70)})
    source = {"file": str(path), "dataset": "cells/f69"}
    run = curlew.run({**DECK, "initial": {"u": source}})
    np.testing.assert_array_equal(read_fields(run.snapshots[0])["u"], CELL + 34.5)
    refusal = curlew.run({**DECK, "initial": {"u": {**source, "dataset": "u"}}}, expect=2).stderr
    assert "no field u; the fields of this checkpoint are /cells/f0, /cells/f1" in refusal


def test_filter_changes_one_field_of_a_checkpoint(curlew):
    gate = f"gate:limit={300 + 3.5 * 2.0**-40!r}"
    curlew("filter", SAMPLE, "-o", "a.h5", "--columns", "cells/warm", "--stages", gate)
    with h5py.File(curlew.folder / "a.h5") as file:
        np.testing.assert_array_equal(file["cells"]["warm"], VALUES["warm"] * (CELL < 4))
        np.testing.assert_array_equal(file["cells"]["tiny"], VALUES["tiny"])
    old = ROOT / "tests/data/checkpoint_v1.h5"
    words = ["-o", "b.h5", "--columns", "cells/cell_status", "--stages", gate]
    assert "holds integers" in curlew("filter", old, *words, expect=2).stderr


def test_a_wide_snapshot_is_filtered_and_read_exactly(curlew):
    path = curlew.run(DECK).dir / "final.h5"
    with h5py.File(path, "r+") as file:
        for i in range(70):
            file[f"fields/f{i}"] = VALUES["warm"] + i
    curlew("filter", path, "-o", "a.h5", "--stages", "gate")
    assert curlew("diff", path, "a.h5").stdout.count(": same") == 71
    np.testing.assert_array_equal(Snapshot(curlew.folder / "a.h5")["f69"], VALUES["warm"] + 69)


@pytest.mark.parametrize("stage", ["deskew", "normalize"])
def test_filter_refuses_moments_that_overflow(curlew, stage):
    np.save(curlew.folder / "a.npy", 1e200 * np.arange(9.0) ** 2)
    refusal = curlew("filter", "a.npy", "-o", "b.npy", "--stages", stage, expect=2).stderr
    assert f"too large for {stage}" in refusal
