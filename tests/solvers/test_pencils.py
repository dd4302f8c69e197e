"""The direct solver on several workers."""

import pytest
from launching import mpirun


@pytest.mark.parametrize("workers", [2, 6, *(pytest.param(n, marks=pytest.mark.long) for n in (3, 4, 8, 12))])
def test_every_decomposition_gives_the_bits_of_one_worker(curlew, workers):
    program = curlew.build.folder / "tests/test_direct"
    if not program.exists():
        pytest.skip("needs cmocka")
    result = curlew.spawn([*mpirun(curlew, workers)[:-1], program, "--mpi"]).wait()
    assert result.text.count("[  PASSED  ]") == workers
