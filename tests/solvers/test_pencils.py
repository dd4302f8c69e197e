"""The direct solver on several workers."""

import pytest

from launching import mpirun
from typed import typed_deck


@pytest.mark.parametrize(
    "workers", [6, *(pytest.param(n, marks=pytest.mark.long) for n in (2, 3, 4, 8, 12))]
)
def test_every_decomposition_gives_the_bits_of_one_worker(curlew, workers):
    program = curlew.build.folder / "tests/test_direct"
    if not program.exists():
        pytest.skip("needs cmocka")
    result = curlew.spawn([*mpirun(curlew, workers)[:-1], program, "--mpi"]).wait()
    assert result.text.count("[  PASSED  ]") == workers


def checked(curlew, cells, workers, *overrides):
    """The comments of `curlew check` on a steady problem."""
    deck = typed_deck(["lap(u) = 1"], cells, solver="direct") | {
        "boundary": {"all": {"dirichlet": 0}}
    }
    del deck["time"]
    result = curlew("check", curlew.write_deck(deck), "-n", workers, *overrides, expect=None)
    if "without FFTW" in result.stderr:
        pytest.skip("built without the solver direct")
    assert "# workers" in result.stdout, result.stderr
    return result.stdout


def test_4096_workers_all_have_lines_of_a_cube(curlew):
    text = checked(curlew, [1024] * 3, 4096)
    assert "all 4096 workers have work in every phase" in text
    # Pencils on 64 x 64 workers: four transposes, each among 64 of them, and 2 MB a worker.
    assert "as 1 x 64 x 64 shards" in text
    assert "4 transposes; a worker sends at most 252 messages, 8.26 MB" in text


def test_idle_workers_are_counted(curlew):
    text = checked(curlew, [48, 48, 1], 64, "parallel.shards=[8,8,1]")
    assert "16 of the 64 workers have no work" in text
