"""The job scripts, on a real Slurm of three nodes. `.ci/slurm` runs these."""

import json
import os
import re
import signal
from contextlib import closing

import pytest

from harness import ROOT, Output
from losing_hosts import assert_recovered_from_memory, await_summary, hold
from recovering import assert_same_results, drills
from slurm_cluster import LOGIN, NODES, Cluster, why_not
from tutorial import commands

pytestmark = pytest.mark.long

AWKWARD = "a 'b' \"c\" $(touch d) & e %j \\f"
DECK = {
    "model": {"name": "diffusion"},
    "grid": {"cells": [61, 47]},
    "initial": {"u": "sin(7*x) * cos(5*y)"},
    "boundary": {"x_low": {"dirichlet": 1}},
    "time": {"steps": 1200, "dt": 1e-5},
    "checkpoint": {"every": 300},
    "output": {"dir": AWKWARD, "every": 130},
    "parallel": {"hang_timeout": 4, "stall_timeout": 60, "host_timeout": 2},
}


def pause(seconds, ranks=1):
    """Holds the first launch at step 700, so that it cannot end before it is disturbed."""
    drill = {"fault": "slow", "step": 700, "seconds": seconds}
    return "drills=" + json.dumps([{**drill, "rank": rank} for rank in range(ranks)])


@pytest.fixture(scope="module")
def cluster(build, tmp_path_factory):
    if reason := why_not():
        pytest.skip(reason)
    with closing(Cluster(build, tmp_path_factory.getbasetemp())) as slurm:
        slurm.start()
        yield slurm


@pytest.fixture(scope="module")
def calm(module_curlew):
    return module_curlew.run(DECK)


@pytest.fixture(scope="module")
def digest(calm):
    return calm.digest


class Login:
    """A user at the cluster's login node."""

    def __init__(self, cluster, curlew):
        self.cluster, self.curlew = cluster, curlew
        self.out = Output(curlew.folder / AWKWARD)
        self.deck = curlew.folder / f"{AWKWARD}.yaml"
        self.deck.write_text(json.dumps(DECK))
        self.env = {**cluster.env, "CURLEW_PROGRAM": str(curlew.build.program)}

    def __call__(self, *argv, expect=0):
        return self.curlew.spawn(self.cluster.hosts.on(LOGIN, *argv), env=self.env).wait(expect)

    def submit(self, kind, options, *words):
        submitted = self(
            ROOT / "jobs/submit", kind, "--parsable", *options.split(), self.deck, *words
        )
        return submitted.stdout.strip()

    def site(self, text):
        (self.curlew.folder / "site.sh").write_text(text)
        self.env["CURLEW_SITE"] = "site.sh"

    def fact(self, job, name):
        return re.findall(rf"\b{name}=(\S+)", self.cluster.ask("scontrol", "show", "job", job))[0]

    def log(self, job):
        return (self.curlew.folder / f"curlew-{job}.log").read_text()

    def drain(self):
        self.cluster.wait_until(lambda: not self.cluster.ask("squeue", "-h"))

    def finish(self, job, state="COMPLETED"):
        self.drain()
        assert self.fact(job, "JobState") == state, self.log(job)

    def await_step_600(self):
        self.cluster.wait_until(lambda: len(self.out.checkpoints) == 2)
        return self.out.status["ranks"]

    def kill(self, rank):
        os.kill(self.cluster.hosts.pid(rank["host"], rank["pid"]), signal.SIGKILL)

    def hurry(self, job):
        """Spares a requeued job its two minutes of waiting, but for one second: a node refuses a
        job in the second in which it ended that job."""
        self.cluster.wait_until(lambda: self.fact(job, "JobState") == "PENDING")
        self("scontrol", "update", f"job={job}", "StartTime=now+1")


@pytest.fixture
def login(cluster, curlew):
    cluster.revive()
    return Login(cluster, curlew)


@pytest.mark.ulfm
def test_a_standby_takes_over_from_a_rank_on_another_node(login, digest):
    job = login.submit("protected", "--ntasks-per-node=3", pause(3))
    ranks = login.await_step_600()
    workers = [rank for rank in ranks if rank["role"] == "worker"]
    assert [rank["role"] for rank in ranks].count("standby") == 5
    assert tuple(rank["host"] for rank in workers) == NODES
    login.kill(workers[1])
    login.finish(job)
    summary = login.out.summary
    assert [(one["kind"], one["rank"]) for one in summary["recoveries"]] == [("death", 1)]
    assert (summary["relaunches"], summary["digest"]) == (0, digest)


@pytest.mark.ulfm
def test_mirrors_outlive_all_the_workers_of_a_node(login, digest):
    job = login.submit("protected", "--ntasks-per-node=3", "parallel.standby=3", pause(3))
    for rank in login.await_step_600():
        if (rank["role"], rank["host"]) == ("worker", "h2"):
            login.kill(rank)
    login.finish(job)
    assert len(login.out.summary["recoveries"]) == 2
    assert "from a checkpoint" not in login.log(job)
    assert (login.out.summary["relaunches"], login.out.digest) == (0, digest)


def submit_and_hold(login, nodes, second_hold):
    """One worker on each node. No checkpoint is left to go back to."""
    words = f"parallel.standby={nodes - 1}", drills(hold(700), second_hold)
    job = login.submit("protected", f"--nodes={nodes} --ntasks-per-node=2", *words)
    login.await_step_600()
    login.cluster.wait_until(lambda: len(login.out.snapshots) == 6)
    for checkpoint in login.out.checkpoints:
        checkpoint.unlink()
    assert login.fact(job, "BatchHost") == "h1"
    return job


def await_recovery(login):
    login.cluster.wait_until(lambda: any(one["event"] == "recovery" for one in login.out.events))


@pytest.mark.parametrize(
    ("fault", "node"), [("off", "h2"), ("cut", "h3"), ("freeze", "h2"), ("off", "h1")]
)
def test_a_job_goes_on_from_memory_without_a_lost_node(login, cluster, calm, fault, node):
    """Slurm notices the loss while the job goes on, or else the node wakes up."""
    job = submit_and_hold(login, 3, hold(1100, seconds=1.5, launch=1))
    getattr(cluster.hosts, fault)(node)
    await_recovery(login)
    if fault == "freeze":
        cluster.hosts.thaw(node)
    else:
        cluster.declare_down(node)
    await_summary(login.out)
    login.finish(job, "CANCELLED" if node == "h1" else "COMPLETED")
    assert_same_results(login.out, calm)
    assert_recovered_from_memory(login.out, node)
    assert login.fact(job, "Restarts") == "0"
    for alive in set(NODES) - ({node} if fault != "freeze" else set()):
        assert cluster.leftovers(alive) == []


def test_the_node_that_takes_over_requeues_the_job_before_its_limit(login, cluster, digest):
    login.site("takeover_warning=43200")
    job = submit_and_hold(login, 2, hold(1000, seconds=6, launch=1))
    cluster.hosts.off("h1")
    await_recovery(login)
    cluster.declare_down("h1")
    cluster.wait_until(lambda: login.fact(job, "Restarts") == "1")
    assert login.out.summary["status"] == "stopped"
    assert_recovered_from_memory(login.out, "h1")
    login.hurry(job)
    login.finish(job)
    assert login.out.digest == digest


def test_a_signalled_job_is_requeued_and_resumed(login, curlew, digest):
    start = curlew.run(DECK, "time.steps=100").checkpoints[-1]
    options = "--nodes=2 --ntasks-per-node=1"
    job = login.submit("cpu", options, "--force", "--restart", start, pause(3))
    login.await_step_600()
    login.deck.write_text("edited for the next job")
    login("scancel", "--batch", "--signal=USR1", job)
    login.cluster.wait_until(lambda: login.fact(job, "Restarts") == "1")
    stopped = login.out.summary
    assert stopped["status"] == "stopped" and 600 <= stopped["step"] < 1200
    login.hurry(job)
    login.finish(job)
    assert re.findall(r"from step (\d+)", login.log(job)) == ["100", str(stopped["step"])]
    assert login.out.digest == digest
    assert not (curlew.folder / "d").exists() and not list(curlew.folder.glob("curlew-*.yaml"))


def test_a_wall_time_budget_requeues_up_to_the_limit(login):
    login.site("most_requeues=1\nall_options=(--comment='two words')")
    job = login.submit("cpu", "--ntasks-per-node=1", "time.wall_minutes=1e-9")
    login.cluster.wait_until(lambda: login.fact(job, "Restarts") == "1")
    login.hurry(job)
    login.finish(job, "FAILED")
    assert (login.fact(job, "ExitCode"), login.fact(job, "Comment")) == ("75:0", "two")
    assert "most_requeues is 1" in login.log(job)


def test_a_cancelled_job_stays_cancelled(login):
    job = login.submit("cpu", "--ntasks-per-node=1", "time.steps=1e12", "checkpoint.minutes=30")
    login.cluster.wait_until(lambda: login.out.status)
    login("scancel", job)
    login.finish(job, "CANCELLED")
    assert login.fact(job, "Restarts") == "0" and "requeue" not in login.log(job)


def test_a_job_array_gives_the_table_of_a_local_sweep(login, curlew):
    values = ["sweep.initial.u=['x < 0.5 && y < 0.5 ? 1 : 0', x]", "sweep.time.dt=[1e-5, 2e-5]"]
    curlew("sweep", login.deck, *values, "output.dir=here")
    sweep = ["curlew", "sweep", login.deck, "--slurm", "-n2", *values]
    login.site("array_tasks=3\nsweep_options=(--hold)")
    jobs = re.findall(r"Submitted job\D+(\d+)", login(*sweep).stdout)
    assert f"job array {jobs[0]} is still in" in login(*sweep, expect=2).stderr
    assert "4 pending" in login("curlew", "status", AWKWARD).stdout
    login("scontrol", "release", ",".join(jobs))
    login.drain()
    expected = (curlew.folder / "here/sweep.csv").read_text()
    assert expected.count(",complete,") == 4
    assert (login.out.dir / "sweep.csv").read_text() == expected
    assert len(list(login.out.dir.glob("logs/*_*.log"))) == 3
    assert "Submitted" not in login(*sweep).stdout


def test_slurm_accepts_the_gpu_script(login):
    accepted = login(ROOT / "jobs/submit", "gpu", "--test-only", "--nodes=2", login.deck)
    assert "using 8 processors" in accepted.stderr


def test_mistakes_are_caught_with_the_remedy(login):
    submit = [ROOT / "jobs/submit", "cpu"]
    assert "did you mean" in login(*submit, login.deck, "time.stpes=1", expect=2).stderr
    assert "as one word" in login(*submit, "-N", "2", login.deck, expect=2).stderr
    copies = login("srun", "-N2", "curlew", "run", login.deck, expect=2)
    assert copies.stderr.count("srun started 2 separate copies") == 1
    job = login.submit("protected", "--ntasks-per-node=2")
    login.finish(job, "FAILED")
    assert "need 7 tasks, but the job has 6" in login.log(job)
    assert not login.out.dir.exists()


def test_the_tutorial(login, curlew):
    (curlew.folder / "jobs").symlink_to(ROOT / "jobs")
    for block in commands():
        login("bash", "-euc", block)
        login.drain()
    assert Output(curlew.folder / "out/large").summary["status"] == "complete"
    assert (curlew.folder / "out/study/sweep.csv").read_text().count(",complete,") == 6
    assert len(list(curlew.folder.glob("out/study/logs/*_*.log"))) == 3
