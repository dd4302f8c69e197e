"""curlew attend, alone and sharded."""

import os
import signal
import sys

import h5py
import numpy as np
import pytest

import wave_reference as reference
from launching import mpirun, named
from wave_reference import ROUNDING, inputs, needs_cblas

pytestmark = needs_cblas
FILES = ("attend", "in.h5", "-o", "out.h5")
PEAK = """import os, sys
print(os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[2].ru_maxrss)"""


def write(curlew, q, k, v, mask=None, **storage):
    with h5py.File(curlew.folder / "in.h5", "w") as file:
        for name, array in {"q": q, "k": k, "v": v, "mask": mask}.items():
            if array is not None:
                file.create_dataset(name, data=array, **storage)


def write_ones(curlew, positions):
    """It takes no room, since none of its chunks is stored."""
    with h5py.File(curlew.folder / "in.h5", "w") as file:
        for name in "qkv":
            shape = (1, 1, positions, 16)
            file.create_dataset(name, shape, "f4", chunks=(1, 1, 4096, 16), fillvalue=1)


def check(curlew, expected, features="taylor"):
    with h5py.File(curlew.folder / "out.h5") as file:
        assert file["out"].dtype == np.float32
        np.testing.assert_allclose(file["out"], expected, rtol=0, atol=ROUNDING[features])


def refused(curlew, *words, expect=2):
    """The one line of the refusal, which must have left the earlier output alone."""
    (curlew.folder / "out.h5").write_text("earlier")
    (line,) = curlew(*FILES, *words, expect=expect).stderr.splitlines()
    assert_untouched(curlew)
    return line


def assert_untouched(curlew):
    assert (curlew.folder / "out.h5").read_text() == "earlier"
    assert not (curlew.folder / "out.h5.partial").exists()


@pytest.mark.parametrize(
    ("features", "causal", "workers"),
    [
        ("taylor", False, None),
        ("wave", True, None),
        pytest.param("taylor", True, 3, marks=pytest.mark.core),
        ("taylor", False, 2),
        ("wave", True, 2),
        ("wave", False, 3),
    ],
)
def test_any_number_of_workers_gives_the_formula(curlew, features, causal, workers):
    *given, mask = inputs(positions=401)
    write(curlew, *(np.where(mask[:, None, :, None], a, np.nan) for a in given), mask)
    words = ["--features", features, "--rope", *["--causal"] * causal]
    done = curlew(*FILES, *words, *(["-n", workers] if workers else []))
    assert done.stdout.count("wrote out.h5: /out [2][4][401][24]") == 1
    assert f"on {workers or 1} worker" in done.stdout
    expected = reference.attention(*given, mask, causal=causal, features=features, rotate=True)
    check(curlew, expected, features)


def test_many_blocks_of_compressed_doubles(curlew):
    q, k, v, mask = inputs(1, 4, 2, 1100, 4, 512)
    write(curlew, q.astype(">f8"), k.astype(float), v, mask.astype("i8"), compression="gzip")
    curlew(*FILES, "--causal", "--rope")
    check(curlew, reference.attention(q, k, v, mask, causal=True, rotate=True))


def test_under_mpirun_with_more_ranks_than_positions(curlew):
    given = inputs(positions=2)[:3]
    write(curlew, *given)
    curlew.spawn([*mpirun(curlew, 3), *FILES, "--causal"]).wait()
    check(curlew, reference.attention(*given, causal=True))


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("v", lambda a: None, "no dataset /v; its arrays of numbers are /k, /mask, /q"),
        ("q", lambda a: a[0], "/q: expected the 4 axes [batch][head][position][dim], found 3"),
        ("q", lambda a: a[:, :3], "/q: expected a multiple of the 2 heads of /k, found 3"),
        ("q", lambda a: a[..., :8], "/q: expected the dim axis to be 16 long, as in /k, found 8"),
        ("v", lambda a: a[:, :, :5], "/v: expected the position axis to be 9 long, as in /k"),
        ("k", lambda a: a.swapaxes(2, 3), "[dim], /q is [2][4][9][16], /k [2][2][16][9] and /v"),
        ("v", lambda a: a.repeat(22, 3), "the dim axis may be 512 long, found 528"),
        ("mask", lambda a: a[0], "/mask: expected the 2 axes [batch][position], found 1"),
        ("mask", lambda a: a[:1], "/mask: expected the batch axis to be 2 long"),
        ("mask", lambda a: a[:, :5], "/mask: expected the position axis to be 9 long"),
        ("mask", lambda a: np.where(a, 0, -np.inf), "found -inf at batch entry 0, position 0"),
        ("k", lambda a: a.astype(float) * 1e300, "batch entry 0: k is infinite in f32 at head 0"),
        ("k", lambda a: a * 1e30, "so large that f32 overflows"),
    ],
)
def test_bad_input_is_named(curlew, name, change, message):
    arrays = dict(zip(("q", "k", "v", "mask"), inputs(positions=9), strict=True))
    write(curlew, **{**arrays, name: change(arrays[name])})
    line = refused(curlew)
    assert line.startswith("curlew: in.h5: ")
    assert message in line


@pytest.mark.parametrize(("which", "words"), [(0, []), (2, []), (1, ["--causal"])])
def test_a_nan_in_one_shard_ends_all_with_one_message(curlew, which, words):
    given = inputs()[:3]
    given[which][1, 1, 290, 7] = np.nan
    write(curlew, *given)
    place = "at head 1, position 290, dim 7"
    assert refused(curlew, "-n", 2, *words).endswith(f"entry 1: {'qkv'[which]} is NaN {place}")


def test_copies_that_mpi_does_not_join_are_refused(curlew):
    """As when srun speaks a PMI that this MPI does not."""
    write(curlew, *inputs(positions=9))
    *launcher, program = mpirun(curlew, 1)
    as_task = ["env", "-u", "OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS=2", "SLURM_PROCID=0"]
    job = curlew.spawn([*launcher, *as_task, program, *FILES])
    assert "srun started 2 separate copies" in job.wait(expect=2).stderr


def test_bad_usage(curlew):
    write(curlew, *inputs(dim=5))
    assert "taylor or wave, not 'exp'" in refused(curlew, "--features", "exp")
    assert "RoPE needs an even dim" in refused(curlew, "--rope", "-n", 2)
    assert "-o OUT.h5 is missing" in curlew("attend", "in.h5", expect=2).stderr
    assert "would replace the input" in curlew(*FILES[:3], "./in.h5", expect=2).stderr
    assert "not a regular file" in curlew(*FILES[:3], ".", expect=2).stderr
    assert "a folder is needed" in curlew(*FILES[:3], "in.h5/out.h5", expect=2).stderr
    curlew(*FILES[:3], "new/folder/out.h5")
    assert (curlew.folder / "new/folder/out.h5").is_file()


def test_an_output_that_another_job_is_writing_is_left_to_it(curlew):
    write_ones(curlew, 10**10)
    partial = curlew.folder / "out.h5.partial"
    job = curlew.spawn([curlew.build.program, *FILES])
    job.wait_until(lambda: partial.exists() and partial.stat().st_size > 0)
    for words in (FILES, [*FILES, "-n", 2], ["filter", "in.h5", "-o", "out.h5"]):
        assert "out.h5: another command is writing it" in curlew(*words, expect=2).stderr
        assert partial.stat().st_size > 0
    job.process.terminate()
    job.wait(expect=1)


@pytest.mark.parametrize(
    ("workers", "victim", "message"),
    [([], None, "interrupted"), (["-n", 2], None, "interrupted"), (["-n", 2], -1, "job was lost")],
)
def test_a_job_that_is_ended_leaves_the_earlier_output(curlew, workers, victim, message):
    write_ones(curlew, 10**10)
    (curlew.folder / "out.h5").write_text("earlier")
    job = curlew.spawn([curlew.build.program, *FILES, *workers])
    job.wait_until((curlew.folder / "out.h5.partial").exists)
    if victim is None:
        job.process.terminate()
    else:
        ranks = sorted(set(named(job, "curlew")) - {job.process.pid})
        os.kill(ranks[victim], signal.SIGKILL)
    assert message in job.wait(expect=1).stderr
    assert_untouched(curlew)


def test_memory_does_not_grow_with_the_sequence(curlew):
    """A child's peak starts at its parent's, so a small process is the parent."""
    peaks = []
    for positions in 2**16, 2**19:
        write_ones(curlew, positions)
        job = curlew.spawn([sys.executable, "-S", "-c", PEAK, curlew.build.program, *FILES])
        peaks.append(int(job.wait().stdout.split()[-1]))
    assert peaks[1] < peaks[0] + 8192, "one array of the longer is 32768 kB"
