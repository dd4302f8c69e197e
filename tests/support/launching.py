"""Decks and probes for the tests that start, signal and kill jobs."""

import contextlib
import json
import os
import shutil
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import pytest

from harness import Curlew, Job

DECK = {
    "model": {"name": "diffusion"},
    "grid": {"cells": [61, 47]},
    "initial": {"u": "sin(7*x) * cos(5*y)"},
    "boundary": {"x_low": {"dirichlet": 1}},
    "time": {"steps": 400, "dt": 1e-9},
}
ENDLESS = {**DECK, "time": {"steps": 10**12, "dt": 1e-9}, "output": {"history_every": 10**5}}


def drill(fault: str, **keys: object) -> str:
    return "drills=" + json.dumps([{"fault": fault, "step": 250, "rank": 1, **keys}])


def rank_pids(job: Job) -> list[int]:
    """Waits until the job has told of its ranks."""
    return [rank["pid"] for rank in job.wait_until(lambda: job.status)["ranks"]]


def state(pid: int) -> str:
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def named(job: Job, name: str) -> list[int]:
    found = []
    for pid in job.pids():
        with contextlib.suppress(OSError):  # it has ended since
            if Path(f"/proc/{pid}/comm").read_text().strip() == name:
                found.append(pid)
    return found


def eventually(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def mpirun(curlew: Curlew, ranks: int, *flags: str) -> list[object]:
    """The words with which a user would start Curlew under Open MPI by hand."""
    launcher = [curlew.build.mpiexec, "--allow-run-as-root", "--oversubscribe", "--bind-to", "none"]
    transport = ["--mca", "pml", "ob1", "--mca", "btl", "self,vader"]
    yielding = ["--mca", "mpi_yield_when_idle", "1"]
    program = ["-n", ranks, curlew.build.program]
    return ["env", "UCX_MEM_EVENTS=no", *launcher, *transport, *yielding, *flags, *program]


def mpirun_wrapper(curlew: Curlew, lines: str) -> dict[str, str]:
    """An environment in which -n calls a shell script, which knows the real one as $MPIRUN."""
    script = curlew.folder / "own mpirun"
    script.write_text(f"#!/bin/sh\n{lines}\n")
    script.chmod(0o755)
    return {"CURLEW_MPIRUN": str(script), "MPIRUN": str(curlew.build.mpiexec)}


def with_mounts(
    curlew: Curlew,
    mount: str,
    script: str,
    words: Sequence[object],
    out: str = ".",
    env: Mapping[str, str] | None = None,
) -> Job:
    """Starts the shell commands `mount` and `script` in a mount namespace of their own, with
    `curlew WORDS` as "$@". Skips the test where `mount` is not allowed."""
    shell = ["unshare", "--mount", *(["--map-root-user"] if os.getuid() else []), "sh", "-c"]
    if not shutil.which("unshare") or curlew.spawn([*shell, mount]).wait(None).returncode:
        pytest.skip("may not mount a file system here")
    argv = [*shell, f"{mount} || exit 99; {script}", "sh", curlew.build.program, *words]
    return curlew.spawn(argv, out, env)
