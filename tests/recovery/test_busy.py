"""The watchdog waits for a rank that is busy with the disk, but not for one stuck in a step."""

import pytest

from harness import ROOT

DECK = {
    "model": {"name": "diffusion"},
    "grid": {"cells": [16]},
    "time": {"steps": 6, "dt": 1e-4},
    "output": {"interval": 2.5e-4},
    "parallel": {"hang_timeout": 2, "relaunches": 0},
}


@pytest.mark.parametrize(
    ("file", "words"),
    [
        ("deck.yaml", []),
        ("snapshots/", []),
        ("final.h5", []),
        ("summary.json", []),
        ("events.jsonl", ["grid.cells=1048576", "time.dt=1e-13", "checkpoint.every=2"]),
    ],
)
def test_a_slow_disk_is_no_hang(curlew, file, words):
    """In the last case a large checkpoint is finished, and logged, after stepping has gone on."""
    env = {
        "LD_PRELOAD": str(curlew.build.folder / "tests/output/libdisk_fault.so"),
        "DISK_FAULT_DIR": str(curlew.folder / "out"),
        "DISK_FAULT_RANK": "0",
        "DISK_FAULT_SLOW": file,
    }
    result = curlew.run(DECK, *words, workers=2, out=curlew.folder / "out", env=env)
    assert "slow " in result.stderr


def test_a_hang_in_the_side_step_to_a_snapshot_is_caught(curlew):
    start = "    const real u = curlew_get(p, U);\n"
    spin = "    for (volatile float dt = p.dt; dt > 4.9e-5F && dt < 5.1e-5F;) {}\n"
    source = (ROOT / "src/cli/templates/my_model.c").read_text().replace(start, spin + start)
    (curlew.folder / "spin.c").write_text(source)
    deck = {**DECK, "model": {"file": "spin.c"}}
    assert "lost" in curlew.run(deck, workers=2, expect=1, timeout=30).stderr
