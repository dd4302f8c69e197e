"""A small job, faults at its file-system calls (see disk_fault.c), and what it leaves behind."""

import contextlib
from pathlib import Path

from harness import Curlew, Job
from launching import state

DECK = {
    "model": {"name": "diffusion"},
    "grid": {"cells": [9, 5]},
    "initial": {"u": "sin(3*x) + y"},
    "time": {"steps": 6},
    "output": {"every": 3, "history_every": 2, "receivers": {"a": {"points": [[0.3, 0.4]]}}},
    "checkpoint": {"every": 2},
}


def results(folder: Path) -> dict[str, bytes]:
    names = ["history.csv", "fields.xdmf", "final.h5", "receivers.h5", "snapshots/*"]
    names += ["averages.h5", "spectra.h5"]
    files = [file for name in names for file in folder.glob(name)]
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def fault_at(curlew: Curlew, fault: str, call: int, folder: Path) -> dict[str, str]:
    return {
        "LD_PRELOAD": str(curlew.build.folder / "tests/output/libdisk_fault.so"),
        "ASAN_OPTIONS": "verify_asan_link_order=0",
        "DISK_FAULT_DIR": str(folder),
        f"DISK_FAULT_{fault}": str(call),
    }


def stopped(job: Job) -> list[int]:
    """The job's stopped processes."""
    found = []
    for pid in job.pids():
        with contextlib.suppress(OSError):  # it has just ended
            found += [pid] if state(pid) == "T" else []
    return found


def freezes(job: Job) -> bool:
    """False if it ends instead."""
    job.wait_until(lambda: job.process.poll() is not None or state(job.process.pid) == "T")
    return job.process.poll() is None
