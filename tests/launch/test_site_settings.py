"""Where ranks are placed and how they talk, under the settings that clusters have."""

import os
import re
import subprocess

import pytest

from launching import DECK, mpirun_wrapper, with_mounts

PROCESSORS = len(os.sched_getaffinity(0))
ONCE = "parallel.relaunches=0"


def allocation(tasks, **more):
    counts = {"JOB_ID": 1, "JOB_NUM_NODES": 2, "NTASKS": tasks, "CPUS_ON_NODE": PROCESSORS, **more}
    return {f"SLURM_{name}": str(count) for name, count in counts.items()}


def hardware_threads(line):
    """Those that a line of mpirun's map gives to a rank, with two on each core."""
    unit, first, last = re.search(r"\[(core|hwt):L?(\d+)(?:-L?(\d+))?\]", line).groups()
    size = 2 if unit == "core" else 1
    return set(range(size * int(first), size * (int(last or first) + 1)))


@pytest.mark.ulfm  # for Open MPI 5's way to show a map
@pytest.mark.parametrize(("tasks", "each"), [(8, 1), (4, 2), (16, 1), (5, 3), (12, 1)])
def test_pinned_ranks_leave_no_core_idle_while_they_share_another(curlew, tasks, each):
    show_map = f"--host localhost:{tasks} --runtime-options donotlaunch --display map"
    machine = "HOME=. HWLOC_SYNTHETIC='pack:2 core:4 pu:2'"
    env = mpirun_wrapper(curlew, f'echo "$@"; env -i {machine} "$MPIRUN" {show_map} "$@"')
    env |= allocation(tasks, CPUS_PER_TASK=each, TASKS_PER_NODE=tasks, JOB_CPUS_PER_NODE="16(x2)")
    (curlew.folder / "siblings").write_text("00000001,00000001\n")
    mount = "mount --bind siblings /sys/devices/system/cpu/cpu0/topology/thread_siblings"
    words = ["run", curlew.write_deck(DECK), "-n", tasks, ONCE]
    shown = with_mounts(curlew, mount, '"$@"', words, env=env).wait(1).stdout
    if tasks == 12:
        assert "--bind-to none" in shown
        return
    ranks = [hardware_threads(line) for line in shown.splitlines() if "Bound:" in line]
    taken = set().union(*ranks)
    assert len(ranks) == tasks and len(taken) == sum(map(len, ranks))
    assert {thread // 2 for thread in taken} == set(range(8))


def test_whole_cores_are_asked_for_only_if_every_node_has_enough(curlew):
    env = mpirun_wrapper(curlew, 'echo "$@"')
    for cpus, unit in (("64(x2),64", "core"), ("64(x2),4", "hwthread")):
        job = allocation(12, TASKS_PER_NODE="2(x2),8", JOB_CPUS_PER_NODE=cpus)
        command = curlew.run(DECK, ONCE, workers=12, env=env | job, expect=1).stdout
        assert f"--bind-to {unit}" in command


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
    result = curlew.run(DECK, "parallel.standby=1", ONCE, workers=2, env=site)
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
