"""Files that several ranks write are whole when each rank is an NFS 3 client of its own."""

import h5py
import pytest

from harness import ROOT
from launching import mpirun
from wave_reference import inputs, needs_cblas

DECK = {
    "model": {"name": "diffusion"},
    "grid": {"cells": [70, 50]},
    "initial": {"u": "2 + sin(3*x) + y"},
    "time": {"steps": 4},
    "output": {"every": 2},
    "checkpoint": {"every": 2},
}

SAVER = """#include <curlew.h>
int main(int argc, char **argv)
{
    CurlewSimulation *simulation;
    MPI_Init(&argc, &argv);
    const int failed = curlew_create(MPI_COMM_WORLD, &(CurlewOptions){.deck = argv[1]},
                                     &simulation, 0) || curlew_checkpoint(simulation, argv[2], 0);
    curlew_destroy(simulation);
    MPI_Finalize();
    return failed;
}
"""


@pytest.fixture
def served(curlew):
    return curlew.folder.resolve() / "served"


@pytest.fixture
def nfs(curlew, served):
    return {
        "LD_PRELOAD": str(curlew.build.folder / "tests/output/libnfs_client.so"),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
        "NFS_CLIENT_DIR": str(served),
        "NFS_CLIENT_LOG": str(curlew.folder / "flushes"),
    }


def writers(curlew, name):
    lines = (curlew.folder / "flushes").read_text().splitlines()
    return len({line.split()[0] for line in lines if name in line})


@pytest.mark.parametrize("shards", ["[1, 3]", "[3, 1]"])
def test_a_run_writes_the_same_bytes(curlew, served, nfs, shards):
    result = curlew.run(DECK, f"parallel.shards={shards}", workers=3, out=served, env=nfs)
    calm = curlew.run(DECK)
    assert [writers(curlew, name) for name in ("final.h5", "snapshot_", "step_")] == [3, 3, 3]
    for path in [*calm.snapshots, calm.dir / "final.h5", calm.dir / "history.csv"]:
        assert (served / path.relative_to(calm.dir)).read_bytes() == path.read_bytes(), path.name
    assert len(result.checkpoints) == 2
    for checkpoint in result.checkpoints:
        curlew("info", checkpoint)


def test_a_full_disk_that_shows_only_at_the_flush_stops_the_run(curlew, served, nfs):
    env = nfs | {"NFS_CLIENT_FULL": "step_000000000004"}
    full = curlew.run(DECK, workers=2, out=served, env=env, expect=1)
    assert full.stderr.count("The disk is full") == 1
    assert [path.name for path in served.glob("checkpoints/*")] == ["step_000000000002.h5"]
    assert curlew.run(DECK, "--resume", out=served, env=nfs).digest == curlew.run(DECK).digest


def test_an_embedding_program_saves_a_whole_checkpoint(curlew, served, nfs):
    (curlew.folder / "saver.c").write_text(SAVER)
    library = curlew.build.folder / "lib"
    compiler = [curlew.build.mpiexec.with_name("mpicc"), "saver.c", "-o", "saver"]
    flags = [f"-I{ROOT}/src/api/include", f"-I{ROOT}/kernels/include", f"-Wl,-rpath,{library}"]
    linking = [f"-L{library}", "-lcurlew", "-Wl,--allow-shlib-undefined"]
    curlew.spawn([*compiler, *flags, *linking], env={"OMPI_CC": "cc"}).wait()
    words = ["./saver", curlew.write_deck(DECK), served / "saved.h5"]
    curlew.spawn([*mpirun(curlew, 3)[:-1], *words], env=nfs).wait()
    assert writers(curlew, "saved.h5") == 3
    curlew("info", served / "saved.h5")


@needs_cblas
def test_attend_writes_the_same_bytes(curlew, served, nfs):
    with h5py.File(curlew.folder / "in.h5", "w") as file:
        file["q"], file["k"], file["v"], _ = inputs()
    curlew("attend", "in.h5", "-o", "calm.h5", "-n", 3)
    curlew("attend", "in.h5", "-o", served / "out.h5", "-n", 3, env=nfs)
    assert writers(curlew, "out.h5") == 3
    assert (served / "out.h5").read_bytes() == (curlew.folder / "calm.h5").read_bytes()


@needs_cblas
def test_a_rank_left_from_an_earlier_attend_cannot_write_into_the_output(curlew):
    with h5py.File(curlew.folder / "in.h5", "w") as file:
        file["q"], file["k"], file["v"], _ = inputs()
    with (curlew.folder / "out.h5.partial").open("wb", buffering=0) as left_over:
        left_over.write(b"begun")
        curlew("attend", "in.h5", "-o", "out.h5")
        whole = (curlew.folder / "out.h5").read_bytes()
        left_over.write(b"woken")
    assert (curlew.folder / "out.h5").read_bytes() == whole
