"""The first half of the tutorial, as a reader would type it. test_slurm.py runs all of it."""

import os

from harness import INPUTS, Output
from tutorial import commands


def test_on_a_laptop(curlew, tmp_path):
    env = {"PATH": f"{curlew.build.program.parent}:{os.environ['PATH']}"}
    for block in commands(on_cluster=False):
        curlew.spawn(["bash", "-euc", block], env=env).wait()
    assert (tmp_path / "spots.png").read_bytes().startswith(b"\x89PNG")
    assert len(Output(tmp_path / "out/drill").summary["recoveries"]) == curlew.build.ulfm
    assert (tmp_path / "out/study/sweep.csv").read_text().count(",complete,") == 3


def test_the_example_sweep(curlew, tmp_path):
    curlew("sweep", INPUTS / "burgers_sweep.yaml")
    assert (tmp_path / "out/burgers_sweep/sweep.csv").read_text().count(",complete,") == 15
