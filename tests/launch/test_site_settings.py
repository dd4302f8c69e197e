"""Where ranks are placed and how they talk, under the settings that clusters have."""

import os
import re
import subprocess

import pytest

from launching import DECK, mpirun_wrapper, with_mounts

PROCESSORS = len(os.sched_getaffinity(0))
ONCE = "parallel.relaunches=0"
IN_PLACE = "parallel.recovery=in_place"


def allocation(tasks, **more):
    counts = {"JOB_ID": 1, "JOB_NUM_NODES": 2, "NTASKS": tasks, "CPUS_ON_NODE": PROCESSORS, **more}
    return {f"SLURM_{name}": str(count) for name, count in counts.items()}


def hardware_threads(line):
    """Those that a line of mpirun's map gives to a rank, with two on each core."""
    unit, first, last = re.search(r"\[(core|hwt):L?(\d+)(?:-L?(\d+))?\]", line).groups()
    size = 2 if unit == "core" else 1
    return set(range(size * int(first), size * (int(last or first) + 1)))


def launch_on_two_packages(curlew, ranks, env):
    """What the mpirun in `env` prints, where Linux shows four cores of two threads in a package."""
    topology = curlew.folder / "topology"
    topology.mkdir()
    (topology / "thread_siblings").write_text("00000001,00000001\n")
    (topology / "core_siblings").write_text("0000000f,0000000f\n")
    mount = "mount --bind topology /sys/devices/system/cpu/cpu0/topology"
    words = ["run", curlew.write_deck(DECK), "-n", ranks, ONCE]
    return with_mounts(curlew, mount, '"$@"', words, env=env).wait(1).stdout


@pytest.mark.ulfm  # for Open MPI 5's way to show a map
@pytest.mark.parametrize(("tasks", "each"), [(8, 1), (4, 2), (16, 1), (4, 4)])
def test_pinned_ranks_leave_no_core_idle_while_they_share_another(curlew, tasks, each):
    show_map = f"--host localhost:{tasks} --runtime-options donotlaunch --display map"
    machine = "HOME=. HWLOC_SYNTHETIC='pack:2 core:4 pu:2'"
    env = mpirun_wrapper(curlew, f'env -i {machine} "$MPIRUN" {show_map} "$@"')
    env |= allocation(tasks, CPUS_PER_TASK=each, TASKS_PER_NODE=tasks, JOB_CPUS_PER_NODE="16(x2)")
    shown = launch_on_two_packages(curlew, tasks, env)
    ranks = [hardware_threads(line) for line in shown.splitlines() if "Bound:" in line]
    taken = set().union(*ranks)
    assert len(ranks) == tasks and len(taken) == sum(map(len, ranks))
    assert {thread // 2 for thread in taken} == set(range(8))


@pytest.mark.parametrize(
    ("tasks", "each", "cpus", "unit"),
    [
        pytest.param("12", 1, "16", "none", id="threads would leave cores idle"),
        pytest.param("5", 3, "16", "none", id="a rank would straddle the packages"),
        pytest.param("2(x2),8", 1, "16(x2),16", "core", id="every node has the cores"),
        pytest.param("2(x2),8", 1, "16(x2),8", "hwthread", id="the last node lacks them"),
    ],
)
def test_ranks_are_pinned_only_as_every_node_allows(curlew, tasks, each, cpus, unit):
    job = allocation(12, CPUS_PER_TASK=each, TASKS_PER_NODE=tasks, JOB_CPUS_PER_NODE=cpus)
    env = mpirun_wrapper(curlew, 'echo "$@"') | job
    assert f"--bind-to {unit}" in launch_on_two_packages(curlew, 12, env)


@pytest.mark.parametrize(
    ("task", "copies"),
    [
        ('exec "$@"', True),
        (""": | sh -c 'SLURM_TASK_PID=$$ "$@"; exit' sh "$@" """, True),
        ('"$@"; exit', False),
    ],
    ids=["srun curlew", "srun script", "the shell itself"],
)
def test_srun_in_an_interactive_allocation_starts_no_copies(curlew, task, copies):
    env = {"SLURM_STEP_NUM_TASKS": "3", "SLURM_PROCID": "0", "SLURM_PTY_PORT": "1"}
    shell = ["sh", "-c", f"export SLURM_TASK_PID=$$; {task}", "sh"]
    job = curlew.spawn([*shell, curlew.build.program, "run", curlew.write_deck(DECK)], env=env)
    assert ("3 separate copies" in job.wait(2 if copies else 0).stderr) == copies


def test_omp_proc_bind_confines_neither_mpirun_nor_unpinned_ranks(curlew):
    # GCC's OpenMP binds a process to one processor as soon as it is loaded.
    library = subprocess.check_output(["gcc", "-print-file-name=libgomp.so.1"], text=True).strip()
    env = mpirun_wrapper(curlew, 'echo "$@"; env -u OMP_NUM_THREADS nproc')
    env |= {"LD_PRELOAD": library, "OMP_PROC_BIND": "true"}
    unpinned = curlew.run(DECK, ONCE, workers=2, env=env, expect=1).stdout
    assert unpinned.endswith(f"\n{PROCESSORS}\n")
    assert ":PE=1" in curlew.run(DECK, ONCE, workers=2, env=env | allocation(2), expect=1).stdout


def test_omp_proc_bind_does_not_confine_the_cases_of_a_sweep(curlew):
    env = mpirun_wrapper(curlew, "echo $OMP_PROC_BIND >>bound") | {"OMP_PROC_BIND": "true"}
    deck = curlew.write_deck({**DECK, "sweep": {"time.steps": [1, 2]}})
    curlew("sweep", deck, "-j2", "-n1", ONCE, env=env, expect=1)
    assert (curlew.folder / "bound").read_text().split() == ["false", "false"]


@pytest.mark.ulfm
def test_standbys_work_where_the_site_excludes_the_transports_of_ob1(curlew):
    site = {"OMPI_MCA_pml": "ucx", "OMPI_MCA_btl": "^vader,sm,tcp,openib,uct,ofi"}
    result = curlew.run(DECK, "parallel.standby=1", IN_PLACE, ONCE, workers=2, env=site)
    assert len(result.status["ranks"]) == 4


@pytest.mark.ulfm
@pytest.mark.parametrize(
    ("standby", "variable", "in_file", "nodes", "expected"),
    [
        (1, "^sm,tcp", None, 2, "ob1 self,sm,tcp"),
        (1, None, "^sm,tcp", 2, "ob1 self,sm,tcp"),
        (1, "self,tcp", "^sm,tcp", 2, "ob1 self,tcp"),
        (1, None, "self,ofi", 2, "ob1 unset"),
        (0, None, "^sm,tcp", 2, "unset unset"),
        (0, "^sm,tcp", None, 1, "unset ^sm,tcp"),
    ],
)
def test_only_ulfm_overrides_a_site_and_only_its_exclusions(
    curlew, standby, variable, in_file, nodes, expected
):
    env = mpirun_wrapper(curlew, 'echo "${OMPI_MCA_pml-unset} ${OMPI_MCA_btl-unset}"')
    env |= allocation(9, JOB_NUM_NODES=nodes) | {"SLURMD_NODENAME": "a", "HOME": str(curlew.folder)}
    env |= {"OMPI_MCA_btl": variable} if variable else {}
    (curlew.folder / ".openmpi").mkdir()
    (curlew.folder / ".openmpi/mca-params.conf").write_text(f"btl = {in_file}\n" if in_file else "")
    result = curlew.run(DECK, f"parallel.standby={standby}", ONCE, workers=2, env=env, expect=1)
    assert result.stdout.splitlines()[-1] == expected
