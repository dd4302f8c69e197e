"""Initial fields and streams from files that NumPy and h5py wrote."""

import h5py
import numpy as np
import pytest

NX, NY, NZ = 13, 7, 5
PLANE = np.random.default_rng(0).uniform(0, 100, (NY, NX))


def deck(source, shape=PLANE.shape):
    return {
        "model": {"name": "diffusion"},
        "grid": {"cells": list(shape[::-1])},
        "initial": {"u": source},
        "time": {"steps": 1},
    }


def assert_starts_from(result, expected):
    with h5py.File(result.snapshots[0]) as file:
        assert file.attrs["step"] == 0
        found = file["fields/u"][...]
    np.testing.assert_array_equal(found.reshape(expected.shape), expected.astype(np.float32))


@pytest.mark.parametrize(
    ("dtype", "order", "version"),
    [
        ("<f4", "C", 1),
        (">f8", "F", 2),
        ("<f2", "F", 3),
        (">i2", "C", 1),
        ("<i8", "F", 1),
        ("<u4", "C", 1),
        ("?", "C", 1),
    ],
)
def test_npy(curlew, dtype, order, version):
    values = (PLANE if "u" in dtype else PLANE - 50).astype(dtype, order=order)
    values[0, :2] = 0, 1e-6  # false, and a subnormal in half precision
    with (curlew.folder / "u.npy").open("wb") as file:
        np.lib.format.write_array(file, values, (version, 0))
    assert_starts_from(curlew.run(deck({"file": "u.npy"})), values)


@pytest.mark.core
@pytest.mark.parametrize("dtype", ["<f2", ">f8", "<u8", ">i2", "?"])
def test_compressed_hdf5_that_another_program_holds_open(curlew, dtype):
    values = (PLANE * (PLANE > 30)).astype(dtype)
    with h5py.File(curlew.folder / "u.h5", "w") as file:
        file.create_dataset("run/u", data=values, chunks=(3, 4), compression="gzip", shuffle=True)
        file["run/seed"] = 7
        file.flush()
        assert_starts_from(curlew.run(deck({"file": "u.h5"})), values)


def test_csv_from_savetxt_and_from_a_spreadsheet(curlew):
    np.savetxt(curlew.folder / "table.txt", PLANE, header="heights")
    assert_starts_from(curlew.run(deck({"file": "table.txt"})), PLANE)
    rows = [f"Süd {i};{u}".replace(".", ",") for i, u in enumerate(PLANE.flat)]
    text = "\r\n".join(["Messung;", ";", "Ort;HEIGHT [m]", *rows])
    (curlew.folder / "höhe.csv").write_bytes(text.encode("utf-16"))
    assert_starts_from(curlew.run(deck({"file": "höhe.csv", "column": "height"})), PLANE)


@pytest.mark.parametrize("name", ["u.npy", "u.h5", "u.csv"])
def test_each_of_six_workers_reads_its_own_cells(curlew, name):
    values = np.random.default_rng(1).normal(size=(NZ, NY, NX))
    np.save(curlew.folder / "u.npy", np.asfortranarray(values))
    np.savetxt(curlew.folder / "u.csv", values.reshape(-1, NX), delimiter=",")
    with h5py.File(curlew.folder / "u.h5", "w") as file:
        file["u"] = values
    assert_starts_from(curlew.run(deck({"file": name}, values.shape), workers=6), values)


@pytest.mark.parametrize("shape", [(NX,), (NY, NX)])
def test_a_snapshot_starts_another_run(curlew, shape):
    first = curlew.run(deck("sin(9*x)", shape))
    second = curlew.run(deck({"file": str(first.dir / "final.h5"), "dataset": "/fields/u"}, shape))
    assert_starts_from(second, first.fields["u"])


def test_a_stream_is_the_same_from_each_format(curlew):
    frames = np.random.default_rng(2).normal(size=(6, NY, NX))
    frames[2, 3, 4] = np.nan
    np.save(curlew.folder / "w.npy", np.asfortranarray(frames))
    np.savetxt(curlew.folder / "w.csv", frames.ravel(), header="w")
    with h5py.File(curlew.folder / "w.h5", "w") as file:
        file["w"] = frames

    def run(name, workers=None):
        model = {"name": "curl_inversion", "source": "stream", "stream": {"file": name}}
        stream = {"model": model, "grid": {"cells": [NX, NY]}, "time": {"steps": len(frames)}}
        return curlew.run(stream, workers=workers)

    first = run("w.npy")
    np.testing.assert_array_equal(first.fields["param_w"].squeeze(), frames[-1].astype(np.float32))
    assert run("w.h5").digest == run("w.csv", workers=3).digest == first.digest


def test_a_transposed_array_is_refused_once(curlew):
    np.save(curlew.folder / "u.npy", PLANE.T)
    result = curlew.run(deck({"file": "u.npy"}), workers=2, expect=2)
    assert result.stderr.count("found (13, 7); it looks transposed") == 1
    assert "initial.u" in result.stderr


def test_a_missing_dataset_is_refused_without_noise_from_hdf5(curlew):
    with h5py.File(curlew.folder / "u.h5", "w") as file:
        file["height"] = PLANE
    result = curlew.run(deck({"file": "u.h5", "dataset": "/u"}), expect=2)
    assert "no dataset /u; its arrays of numbers are /height" in result.stderr
    assert "HDF5-DIAG" not in result.text
