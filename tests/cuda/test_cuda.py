"""The CUDA back end, on the stand-ins of tests/cuda/standin. No GPU takes part.

Tests marked `long` are run by `.ci/run standins`."""

import ctypes
import re
import signal
import sys

import numpy as np
import pytest

import plans
from flow_studies import stirred
from harness import INPUTS, ROOT
from recovering import assert_same_results, drills, recoveries, roles
from sampled import statistics_bytes
from stretching import stretched
from time_step_decks import SHORTENED
from typed import typed_deck
from varying_walls import BUSY

ulfm, long = pytest.mark.ulfm, pytest.mark.long
CUDA, CPU = "parallel.device=cuda", "parallel.device=cpu"
WAVES = "sin(2*pi*x) + 0.5 + 0.3*noise(1)"
RING = {"all": {"dirichlet": 0.25}, "x_low": "periodic", "x_high": "periodic"}


def deck(model, cells, boundary, field="u"):
    return {
        "model": model,
        "grid": {"cells": cells},
        "boundary": boundary,
        "initial": {field: WAVES},
        "time": {"steps": 30, "check_every": 15},
        "output": {"every": 20, "history_every": 10, "probes": {"p": [0.3] * len(cells)}},
        "checkpoint": {"every": 20},
    }


STREAM = {"name": "curl_inversion", "source": "stream", "stream": "x + t > 7.5 ? -99 : x*y*t"}
DECKS = {
    "diffusion": deck({"name": "diffusion", "source": "x*y"}, [71, 59], RING),
    "weno5": deck({"name": "burgers"}, [19, 14], RING),
    "gray_scott": deck({"name": "gray_scott", "integrator": "rk3"}, [37, 23], {"all": "periodic"}),
    "double": deck(
        {"name": "burgers", "precision": "double", "subnormals": "flush"}, [19, 14], RING
    ),
    "curl_stream": deck(STREAM, [23, 17], RING, "param_w"),
    "diffusion_3d": deck({"name": "diffusion", "source": "t*z"}, [11, 7, 5], {"all": "periodic"}),
    "central_1d": deck({"name": "burgers", "scheme": "central"}, [1101], {"all": {"neumann": 1}}),
    "curl_fixed": deck({"name": "curl_inversion"}, [13, 7, 3], RING, "param_w"),
    "curl_burgers": deck({"name": "curl_inversion", "source": "burgers"}, [23, 9], RING, "param_w"),
}
DECK = DECKS["diffusion"]


@pytest.fixture(scope="module")
def folder(build):
    folder = build.folder / "tests/cuda"
    if not (folder / "gpu_check").exists():
        pytest.skip("needs a build with CUDA (-DCURLEW_CUDA=ON)")
    return folder


@pytest.fixture
def gpus(folder, tmp_path):
    """The environment of a machine with some stand-in GPUs."""

    def environment(count=1, nccl=True, **settings):
        if count > 1 and nccl and not (folder / "standin/libnccl.so.2").exists():
            pytest.skip("needs a build with NCCL")
        settings |= {"devices": count} | ({"messages": tmp_path} if nccl else {})
        variables = {f"STANDIN_{name.upper()}": str(value) for name, value in settings.items()}
        return {"LD_LIBRARY_PATH": str(folder / "standin"), **variables}

    return environment


@pytest.fixture
def check(curlew, folder):
    def run(*words, env, expect=0):
        return curlew.spawn([folder / "gpu_check", *words], env=env).wait(expect, timeout=300)

    return run


@pytest.fixture(scope="module")
def calm(module_curlew):
    return module_curlew.run(DECK, CPU)


# ---- The stand-in itself ----

DRIVER = """
from ctypes import *
cuda, context, stream = CDLL("libcuda.so.1"), c_void_p(), c_void_p()
device, host = c_void_p(), c_void_p()
cuda.cuInit(0), cuda.cuDevicePrimaryCtxRetain(byref(context), 0), cuda.cuCtxSetCurrent(context)
cuda.cuStreamCreate(byref(stream), 1)
cuda.cuMemAlloc_v2(byref(device), 1), cuda.cuMemAllocHost_v2(byref(host), 1)
cuda.cuMemsetD8Async(device, 7, 1, stream), cuda.cuMemcpyDtoHAsync_v2(host, device, 1, stream)
print(string_at(host, 1)[0])
while cuda.cuStreamQuery(stream):
    pass
print(string_at(host, 1)[0], flush=True)
string_at(device, 1)
"""


def test_work_is_deferred_and_device_memory_is_out_of_reach(curlew, gpus):
    result = curlew.spawn([sys.executable, "-c", DRIVER], env=gpus()).wait(-signal.SIGSEGV)
    assert result.stdout.split() == ["255", "7"]


# ---- Kernels ----


@pytest.mark.parametrize(
    "case",
    [
        ["weno5"],
        ["curl fixed"],
        ["flow"],
        ["interface 1"],
        ["staggered"],
        pytest.param(["wide"], marks=long),
        ["varying"],
        pytest.param([], marks=long),
    ],
)
def test_kernels_give_the_bits_of_the_cpu(check, gpus, case):
    assert "same bits as the CPU" in check("compare", *case, env=gpus()).stdout


@pytest.mark.parametrize(
    "removed",
    [{"drop_barrier": n} for n in range(1, 6)] + [{"drop_wait": n} for n in (1, 2)],
    ids=str,
)
def test_every_barrier_and_stream_wait_is_needed(check, gpus, removed):
    result = check("compare", "diffusion", env=gpus(**removed), expect=1)
    assert "on the CPU but" in result.stderr


def test_no_barrier_is_left_out_of_that_list(check, gpus):
    check("compare", "diffusion", env=gpus(drop_barrier=6))


@pytest.mark.parametrize("count", [2, 3])
def test_the_ring_of_the_gpu_check(check, gpus, count):
    assert f"ring of {count}" in check("ring", count, env=gpus(count)).stdout


@long
def test_the_benchmark_of_the_gpu_check(check, gpus):
    table = check("speed", 64, "^(central|flow) f(32 2|64 3)", env=gpus()).stdout
    assert "not a GPU" in table
    rows = re.findall(r"^(.*-D) .*%", table, re.MULTILINE)
    assert rows == ["central f32 2-D", "central f64 3-D", "flow f32 2-D"]


# ---- Whole runs ----


@pytest.mark.parametrize(
    "name", [name if n < 5 else pytest.param(name, marks=long) for n, name in enumerate(DECKS)]
)
def test_one_and_three_workers_give_the_results_of_the_cpu(curlew, gpus, name):
    expected = curlew.run(DECKS[name], CPU)
    alone = curlew.run(DECKS[name], env=gpus())
    three = curlew.run(DECKS[name], CUDA, workers=3, env=gpus(3))
    for result in alone, three:
        assert_same_results(result, expected)
        assert result.summary["device"] == "cuda"
    assert ("halos by NCCL" in three.text) == (name != "curl_fixed")


def test_expressions_for_output_give_the_results_of_the_cpu(curlew, gpus):
    words = "output.derived.s=lap(lap(u))", "output.history.flux=mean(x*dy(u), y_low)"
    result = curlew.run(DECK, *words, CUDA, workers=2, env=gpus(2, nccl=False))
    assert_same_results(result, curlew.run(DECK, *words, CPU))


def test_varying_walls_give_the_results_of_the_cpu(curlew, gpus):
    words = "model.scheme=central", "time.steps=16", "grid.cells=[12, 6, 5]"
    result = curlew.run(BUSY, *words, CUDA, workers=2, env=gpus(2))
    assert_same_results(result, curlew.run(BUSY, *words, CPU))


@long
def test_only_the_larger_shard_takes_the_plain_kernel(curlew, gpus):
    """One shard has 2^21 cells, and the other a row more."""
    large = {**DECK, "model": {"name": "diffusion"}, "time": {"steps": 2}, "output": {}}
    words = "grid.cells=[2048, 2049]", "parallel.shards=[1, 2]"
    result = curlew.run(large, *words, CUDA, workers=2, env=gpus(2))
    assert result.digest == curlew.run(large, words[0], CPU).digest
    env = gpus(missing="_tiled")
    curlew.run(large, "grid.cells=[2048, 1025]", CUDA, env=env)
    assert "cuModuleGetFunction" in curlew.run(large, CUDA, env=env, expect=1).stderr


@pytest.mark.parametrize("name", ["reaction", "inflow"])
def test_trial_steps_choose_the_steps_of_the_cpu(curlew, gpus, name):
    small = SHORTENED[name], "grid.cells=[12, 8]", "time.end=0.3"
    result = curlew.run(*small, CUDA, workers=2, env=gpus(2))
    assert "the time step is cut" in result.stdout
    assert_same_results(result, curlew.run(*small, CPU))


@pytest.mark.parametrize(
    "machine", [{"count": 2}, pytest.param({"count": 4, "nccl": False}, marks=long)], ids=str
)
def test_halos_go_by_mpi_with_shared_gpus_or_without_nccl(curlew, gpus, calm, machine):
    result = curlew.run(DECK, CUDA, "parallel.shards=[2, 2]", workers=4, env=gpus(**machine))
    assert "halos by MPI" in result.text
    assert_same_results(result, calm)


@pytest.mark.parametrize(("first", "second"), [(CPU, CUDA), (CUDA, CPU)])
def test_checkpoints_move_between_cpu_and_gpu(curlew, gpus, calm, first, second):
    curlew.run(DECK, first, "time.steps=20", out="moved", env=gpus())
    assert curlew.run(DECK, second, "--resume", out="moved", env=gpus()).digest == calm.digest


def assert_agrees(result, expected):
    for field, values in expected.fields.items():
        np.testing.assert_allclose(result.fields[field], values, atol=1e-5 * np.abs(values).max())
    for name in ("energy", "enstrophy", "residual"):
        np.testing.assert_allclose(result.history[name], expected.history[name], rtol=1e-5)


def on_cpu(curlew, deck, *words):
    expected = curlew.run(deck, *words, CPU, expect=None)
    if "built without" in expected.stderr:
        pytest.skip("needs this flow's solver")
    return expected


@pytest.mark.parametrize(
    ("box", "model"),
    [
        ("periodic", {}),
        ("box", {}),
        ("channel_x", {"transport": 0.4}),
        ("channel_y", {"transport": -0.3, "hold_transport": True}),
        ("channel_x", {"transport": 0.4, "precision": "double"}),
    ],
)
def test_flow_in_a_plain_box_is_solved_by_cufft(curlew, gpus, box, model):
    flow, words = stirred(box, **model), ("grid.cells=[13, 10]", "time.steps=3", "time.dt=0.01")
    expected = on_cpu(curlew, flow, *words)
    result = curlew.run(flow, *words, env=gpus())
    assert "solving with cuFFT" in result.text
    assert_agrees(result, expected)


@pytest.mark.parametrize(
    ("name", "workers"),
    [
        ("cavity", 2),
        pytest.param("taylor_green", 3, marks=long),
        pytest.param("cylinder", 3, marks=long),
    ],
)
def test_other_flows_are_solved_on_the_host(curlew, gpus, name, workers):
    path = INPUTS / f"flow_{name}.yaml"
    words = "grid.cells=[45, 22]", "time.end=0.05", "time.dt=0.01", "initial.vorticity=noise(1)"
    expected = on_cpu(curlew, path, *words)
    result = curlew.run(path, *words, CUDA, workers=workers, env=gpus(workers))
    assert "solving on the host" in result.text
    assert_agrees(result, expected)


def with_points(plain, field="u"):
    """The sources cover more cells than one launch takes, and the line crosses every shard."""
    dims = len(plain["grid"]["cells"])
    sources = [{"field": field, "at": [i / 59] * dims, "signal": "cos(t)/99"} for i in range(60)]
    line = {"from": [0] * dims, "to": [1] * dims, "count": 300, "every": 2}
    receivers = {"line": line, "one": {"points": [[0.1] * dims]}}
    return plain | {"sources": sources, "output": plain["output"] | {"receivers": receivers}}


def assert_same_traces(result, expected):
    assert_same_results(result, expected)
    assert (result.dir / "receivers.h5").read_bytes() == (
        expected.dir / "receivers.h5"
    ).read_bytes()


@pytest.mark.parametrize(
    ("name", "workers", "change"),
    [
        ("diffusion", None, "output.receivers.one=null"),
        ("diffusion", 2, "model.compensated=true"),
        ("double", 2, "time.steps=9"),
        ("diffusion_3d", None, "model.integrator=rk3"),
    ],
)
def test_sources_and_receivers_give_the_results_of_the_cpu(curlew, gpus, name, workers, change):
    shot = with_points(DECKS[name])
    result = curlew.run(shot, CUDA, change, workers=workers, env=gpus(workers or 1))
    assert_same_traces(result, curlew.run(shot, CPU, change))


def users_gpus(curlew, gpus, folder, source, *defines):
    """nvcc compiles a user's model in earnest; what then runs is the same file compiled for the
    stand-in."""
    kernels = curlew.folder / "kernels.so"
    flags = ["-shared", "-fPIC", "-O1", "-ffp-contract=off", "-fno-strict-aliasing", "-w"]
    flags += ["-DCURLEW_ON_DEVICE", "-DCURLEW_UNIT=user", "-I", ROOT / "kernels/include"]
    flags += ["-include", ROOT / "tests/cuda/standin/threads.h", *defines, source]
    curlew.spawn(["cc", *flags, folder / "standin/libcuda.so.1", "-lm", "-o", kernels]).wait()
    return gpus(2, kernels=kernels) | {"CURLEW_CACHE": str(curlew.folder / "cache")}


@long
def test_a_measure_reads_neighbours_on_the_gpu(curlew, gpus, folder):
    env = users_gpus(curlew, gpus, folder, plans.SOURCE)
    for words in (["boundary.all=periodic"], ["model.plan=undeclared"]):
        expected = curlew.run(plans.DECK, *words, CPU, env=env)
        for workers in (None, 2):
            result = curlew.run(plans.DECK, *words, CUDA, workers=workers, env=env)
            assert_same_results(result, expected)


@long
def test_a_users_model_is_compiled_for_the_gpu(curlew, gpus, folder, tmp_path):
    source = ROOT / "src/cli/templates/my_model.c"
    env = users_gpus(curlew, gpus, folder, source)
    users = {**DECK, "model": {"file": str(source)}, "grid": {"cells": [21, 19]}}
    expected = curlew.run(users, CPU, env=env)
    assert_same_results(curlew.run(users, CUDA, workers=2, env=env), expected)
    assert len(list(tmp_path.glob("cache/*.fatbin"))) == 1

    env |= {"CURLEW_CACHE": str(tmp_path / "empty"), "CURLEW_NVCC": str(tmp_path / "none")}
    assert "Set CURLEW_NVCC" in curlew.run(users, CUDA, env=env, expect=2).stderr
    assert curlew.run(users, env=env).summary["device"] == "cpu"


def mine(source, cells, boundary, initial, **model):
    chosen = deck({"file": str(ROOT / source), **model}, cells, boundary)
    return chosen | {"initial": initial, "time": {"steps": 24, "check_every": 12}}


OPEN = {"all": {"neumann": 0.1}, "x_high": {"dirichlet": 0.25}, "y_low": {"dirichlet": -0.5}}
SOUND = dict.fromkeys(("p", "u", "v", "dye"), WAVES)
USERS = {
    "staggered": mine("tests/support/staggered.c", [13, 11], OPEN, SOUND, density="1 + x", force=1),
    "wide": mine("tests/cuda/wide.c", [13, 11], RING, {}, precision="single"),
    "leapfrog": mine("inputs/models/acoustic.c", [12, 12], RING, {"u": WAVES}, order=4, rate="x"),
}


@long
@pytest.mark.parametrize("name", USERS)
def test_a_model_of_interface_2_gives_the_results_of_the_cpu(curlew, gpus, folder, name):
    model = USERS[name]["model"]
    single = ["-DCURLEW_SINGLE"] * ("precision" in model)
    env = users_gpus(curlew, gpus, folder, model["file"], "-DCURLEW_DIMS=2", *single)
    expected = curlew.run(USERS[name], CPU, env=env)
    for workers in (None, 4):
        assert_same_results(curlew.run(USERS[name], CUDA, workers=workers, env=env), expected)


@long
@pytest.mark.parametrize(
    "name", ["materials/conduction", "flow/dam_break", "waves/acoustic_layers"]
)
def test_typed_equations_give_the_results_of_the_cpu(curlew, gpus, folder, name):
    words = (INPUTS / f"{name}.yaml", "grid.cells=[40, 36]", "time.steps=24")
    curlew("compile", *words, "-o", "typed.c")
    env = users_gpus(curlew, gpus, folder, curlew.folder / "typed.c", "-DCURLEW_DIMS=2")
    expected = curlew.run(*words, CPU, env=env)
    for workers in (None, 2):
        assert_same_results(curlew.run(*words, CUDA, workers=workers, env=env), expected)


@long
@pytest.mark.parametrize("name", ["staggered", "leapfrog"])
def test_a_model_of_interface_2_has_the_traces_of_the_cpu(curlew, gpus, folder, name):
    shot = with_points(USERS[name])
    env = users_gpus(curlew, gpus, folder, shot["model"]["file"], "-DCURLEW_DIMS=2")
    expected = curlew.run(shot, CPU, env=env)
    assert_same_traces(curlew.run(shot, CUDA, workers=4, env=env), expected)


@long
def test_a_snapshot_takes_no_download_for_each_row(curlew, gpus, folder):
    """A download takes a launch, and this GPU breaks after fewer launches than there are rows."""
    sound = {**USERS["staggered"], "grid": {"cells": [5, 400]}, "time": {"steps": 0}, "output": {}}
    env = users_gpus(curlew, gpus, folder, sound["model"]["file"], "-DCURLEW_DIMS=2")
    env |= {"STANDIN_FAIL_DEVICE": "0", "STANDIN_FAIL_LAUNCH": "300"}
    assert_same_results(curlew.run(sound, CUDA, env=env), curlew.run(sound, CPU, env=env))


TRAPPED = mine("tests/cuda/clock.c", [13, 11], RING, {"u": "x > 0.9 ? 7.25 : x"}, trap=7.25)


@long
def test_a_kernel_that_strays_from_its_trace_is_named(curlew, gpus, folder):
    env = users_gpus(curlew, gpus, folder, TRAPPED["model"]["file"], "-DCURLEW_DIMS=2")
    assert (
        "kernel trapped took a rare branch" in curlew.run(TRAPPED, CUDA, env=env, expect=2).stderr
    )
    clear = TRAPPED, "model.trap=8"
    assert_same_results(curlew.run(*clear, CUDA, env=env), curlew.run(*clear, CPU, env=env))


# ---- Faults ----


@ulfm
@pytest.mark.parametrize(
    ("phase", "count"),
    [("halo", 5), *(pytest.param(*p, marks=long) for p in [("halo", 1), ("commit", 5)])],
)
def test_a_standby_takes_over_from_a_killed_worker(curlew, gpus, calm, phase, count):
    kill = drills({"fault": "kill", "rank": 1, "step": 10, "phase": phase})
    result = curlew.run(DECK, CUDA, kill, "parallel.standby=1", workers=3, env=gpus(count))
    assert_same_results(result, calm)
    assert recoveries(result) == [("death", 1)]
    assert result.summary["relaunches"] == 0
    assert roles(result)[:4] == ["worker", "failed", "worker", "worker"]


@ulfm
@pytest.mark.parametrize("launch", [60, *(pytest.param(n, marks=long) for n in (9, 33, 75, 90))])
def test_a_rank_whose_gpu_fails_is_retired(curlew, gpus, calm, launch):
    env = gpus(5, fail_device=1, fail_launch=launch)
    result = curlew.run(DECK, CUDA, "parallel.standby=1", workers=3, env=env)
    assert_same_results(result, calm)
    assert result.summary["relaunches"] == 0
    assert [seat == "worker" for seat in roles(result)[:4]] == [True, False, True, True]
    assert "CUDA error 214" in result.stderr


def test_a_gpu_that_fails_at_any_moment_never_gives_wrong_results(curlew, gpus):
    small = {**DECK, "grid": {"cells": [9, 7]}, "time": {"steps": 3}}
    for launch in range(1, 300, 3):
        result = curlew.run(small, CUDA, env=gpus(fail_device=0, fail_launch=launch), expect=None)
        if result.returncode == 0:
            break
        assert "CUDA error 214" in result.stderr
    assert launch > 30
    assert_same_results(result, curlew.run(small, CPU))


@long
@pytest.mark.parametrize("launch", [60, 66], ids=["in a scan", "leaving sends unmatched"])
def test_a_failed_gpu_ends_an_unprotected_job_and_is_named(curlew, gpus, launch):
    env = gpus(3, fail_device=1, fail_launch=launch)
    words = CUDA, "parallel.standby=0", "parallel.hang_timeout=1"
    assert "CUDA error 214" in curlew.run(DECK, *words, workers=3, env=env, expect=1).stderr


def test_a_value_spoilt_on_the_gpu_is_replayed(curlew, gpus, calm):
    fault = drills({"fault": "nan", "rank": 0, "step": 10})
    result = curlew.run(DECK, CUDA, fault, env=gpus())
    assert_same_results(result, calm)
    assert recoveries(result) == [("verify", 0)]


def test_python_views_share_the_cells_on_the_device(curlew, gpus):
    env = gpus() | {"PYTHONPATH": str(ROOT / "src/python")}
    result = curlew.spawn([sys.executable, "-B", ROOT / "tests/cuda/device_views.py"], env=env)
    assert "views hold" in result.wait(0).stdout


# ---- No GPU ----


def test_without_a_driver_auto_takes_the_cpu_and_cuda_is_refused(curlew, build, calm):
    try:
        ctypes.CDLL("libcuda.so.1")
        pytest.skip("this machine has a driver")
    except OSError:
        has_cuda = (build.folder / "cuda").exists()
    result = curlew.run(DECK)
    assert (result.summary["device"], result.digest) == ("cpu", calm.digest)
    assert "running on" not in result.text
    why = "no NVIDIA driver" if has_cuda else "has no CUDA"
    assert re.search(f"# GPUs: +none: .*{why}", curlew("check", curlew.write_deck(DECK)).stdout)
    assert "running on" not in curlew.run(INPUTS / "flow_cylinder.yaml", "time.steps=0").text
    refused = curlew.run(DECK, CUDA, expect=2)
    assert "parallel.device" in refused.stderr
    assert why in refused.stderr
    assert not refused.dir.exists()


def test_with_a_driver_but_no_gpu_auto_takes_the_cpu(curlew, gpus):
    result = curlew.run(DECK, workers=2, env=gpus(0))
    assert result.summary["device"] == "cpu"
    assert "running on" not in result.text
    assert "no CUDA-capable device" in curlew("check", curlew.write_deck(DECK), env=gpus(0)).stdout


def test_a_gpu_that_is_there_but_not_taken_is_explained(curlew, gpus):
    words = INPUTS / "flow_cylinder.yaml", "time.steps=0"
    assert "running on the CPU: its solves would not" in curlew.run(*words, env=gpus()).stdout
    uneven = stretched(typed_deck(["dt(u) = lap(u)"], [8]))
    assert "running on the CPU: a stretched grid" in curlew.run(uneven, env=gpus()).stdout


def test_averages_and_spectra_are_those_of_the_cpu(curlew, gpus):
    words = "output.averages={every: 2, of: {U: u, G: dy(u)}}", "output.spectra.of=[u]"
    first = curlew.run(DECK, CUDA, *words, "time.steps=13", env=gpus())
    resumed = curlew.run(DECK, CUDA, *words, "--resume", out=first.dir, env=gpus())
    assert statistics_bytes(resumed) == statistics_bytes(curlew.run(DECK, CPU, *words))
