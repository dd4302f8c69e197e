"""How the job scripts requeue, with mock commands in place of Slurm's."""

import os
import signal
from pathlib import Path

import pytest

from launching import ENDLESS

JOBS = Path(__file__).parents[2] / "jobs"


def start_script(curlew, script, *words, **variables):
    """Its steps run here, and leave their process group in the file `step`."""
    mocks = {
        "scontrol": 'echo "$@" >>scontrol.log',
        "srun": 'while [[ $1 == -* ]]; do shift; done; echo $$ >step; exec setsid "$@"',
        "stopped": "exit 75",
    }
    for name, lines in mocks.items():
        (curlew.folder / name).write_text(f"#!/bin/bash\n{lines}\n")
        (curlew.folder / name).chmod(0o755)
    env = {
        "PATH": f"{curlew.folder}:{os.environ['PATH']}",
        "CURLEW_JOBS": str(JOBS),
        "CURLEW_PROGRAM": str(curlew.build.program),
        "SLURM_JOB_ID": "70",
        "SLURM_JOB_NUM_NODES": "1",
        "SLURMD_NODENAME": "first",
    }
    return curlew.spawn(["bash", JOBS / script, *words], "out", env | variables)


@pytest.mark.parametrize("own_id", ["70", "71"], ids=["last task", "other task"])
def test_a_task_of_an_array_requeues_only_itself(curlew, own_id):
    task = {"SLURM_JOB_ID": own_id, "SLURM_ARRAY_JOB_ID": "70", "SLURM_ARRAY_TASK_ID": "3"}
    start_script(curlew, "sweep.sbatch", CURLEW_PROGRAM="stopped", **task).wait(75)
    assert (curlew.folder / "scontrol.log").read_text() == "requeue 70_3\n"


def test_a_preempted_job_writes_a_checkpoint_though_only_its_steps_are_signalled(curlew):
    job = start_script(curlew, "cpu.sbatch", curlew.write_deck(ENDLESS), "output.dir=out")
    step = curlew.folder / "step"
    job.wait_until(lambda: (job.dir / "status.json").exists() and step.exists())
    os.killpg(int(step.read_text()), signal.SIGTERM)
    assert job.wait(75).checkpoints
    assert (curlew.folder / "scontrol.log").read_text() == "requeue 70\n"
