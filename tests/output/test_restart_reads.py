"""Shards that cut the grid along x read a checkpoint in slabs, and not row by row."""

import pytest

from disk_faults import fault_at

DECK = {
    "model": {"name": "diffusion"},
    "grid": {"cells": [601, 27, 29]},  # more than one round of slabs for three workers
    "initial": {"u": "noise(1)"},
    "time": {"steps": 1},
}


@pytest.fixture(scope="module")
def first(module_curlew):
    assert "as 3 x 1 x 1" in module_curlew("check", module_curlew.write_deck(DECK), "-n3").stdout
    return module_curlew.run(DECK)


def restart(curlew, first, failing_read, expect):
    env = fault_at(curlew, "READ", failing_read, first.dir) | {"DISK_FAULT_RANK": "1"}
    return curlew.run(DECK, "--restart", first.checkpoints[-1], workers=3, env=env, expect=expect)


def test_two_reads_bring_a_worker_its_783_rows(curlew, first):
    assert restart(curlew, first, 3, expect=0).digest == first.digest


def test_a_failed_read_leaves_no_worker_waiting(curlew, first):
    assert "Input/output error" in restart(curlew, first, 1, expect=1).stderr
