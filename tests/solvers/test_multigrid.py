"""The iterative solver on several workers, and on large grids."""

import re

import pytest

from launching import mpirun


@pytest.fixture
def program(curlew):
    path = curlew.build.folder / "tests/test_iterative"
    if not path.exists() or not (curlew.build.folder / "lib/libcurlew_petsc.so").exists():
        pytest.skip("needs cmocka and PETSc")
    return path


@pytest.mark.parametrize(
    "workers", [2, *(pytest.param(n, marks=pytest.mark.long) for n in (3, 4, 6, 12))]
)
def test_every_decomposition_gives_the_bits_of_one_worker(curlew, program, workers):
    result = curlew.spawn([*mpirun(curlew, workers)[:-1], program, "--mpi"]).wait()
    assert result.text.count("[  PASSED  ]") == workers


@pytest.mark.long
def test_the_count_for_a_sphere_does_not_grow_with_the_grid(curlew, program):
    counts = []
    for cells in (32, 64, 128):
        text = curlew.spawn([program, "--counts", str(cells)]).wait().text
        counts.append(int(re.findall(r"sphere 1000: (\d+) iterations", text)[0]))
        assert max(map(float, re.findall(r"error (\S+)", text))) < 1e-8
    assert max(counts) <= counts[0] + 1 < 30
