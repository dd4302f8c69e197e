"""A real Slurm of three nodes on the test hosts, for root. A fourth host has the controller and the
login. `Cluster.hosts` can cut off, freeze or power off any node, and `revive` undoes that."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TypeVar

import hosts
from harness import TIMEOUT, Build, Curlew, Job

T = TypeVar("T")

NODES = ("h1", "h2", "h3")
LOGIN = "h4"
TOOLS = ("slurmctld", "slurmd", "sbatch", "munged")

CONFIGURATION = """ClusterName=test
SlurmctldHost={login}
SlurmUser=root
AuthInfo=socket={dir}/munge.sock
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
MpiDefault=none
MailProg=/bin/true
ReturnToService=2
KillWait=5
StateSaveLocation={dir}/state
SlurmctldPidFile={dir}/slurmctld.pid
SlurmdPidFile={dir}/%n.pid
SlurmdSpoolDir={dir}/spool/%n
GresTypes=gpu
NodeName=h[1-3] CPUs=8 Gres=gpu:4
PartitionName=all Nodes=ALL Default=YES
"""


def why_not() -> str | None:
    """What keeps this machine from running the cluster."""
    if missing := [tool for tool in TOOLS if not shutil.which(tool, path=hosts.SYSTEM_PATH)]:
        return f"needs Slurm, and lacks {', '.join(missing)}"
    return hosts.why_not()


class Cluster:
    """Its hosts share `folder`, which must hold the folders that jobs work in."""

    def __init__(self, build: Build, folder: Path) -> None:
        # Not in `folder`: the path of a socket must be short.
        self.dir = Path(tempfile.mkdtemp(prefix="slurm"))
        self.daemons = Curlew(build, self.dir)
        self.hosts = hosts.Hosts(len(NODES) + 1, folder, self.dir)
        self.stack = ExitStack()
        self.env = {
            **self.hosts.env,
            "PATH": f"{build.program.parent}:{self.hosts.env['PATH']}:{hosts.SYSTEM_PATH}",
            "SLURM_CONF": str(self.dir / "slurm.conf"),
        }

    def start(self) -> None:
        """Starts the controller. `revive` starts the nodes."""
        (self.dir / "slurm.conf").write_text(CONFIGURATION.format(dir=self.dir, login=LOGIN))
        (self.dir / "gres.conf").write_text(f"Name=gpu File={self.dir}/gpu[0-3]\n")
        for gpu in range(4):
            (self.dir / f"gpu{gpu}").touch()
        (self.dir / "munge.key").write_bytes(os.urandom(128))
        (self.dir / "state").mkdir()
        self.stack.enter_context(self.hosts)
        files = {"key-file": "key", "socket": "sock", "pid-file": "pid", "seed-file": "seed"}
        options = [f"--{option}={self.dir}/munge.{end}" for option, end in files.items()]
        self.spawn(LOGIN, "munged", "-F", "-f", *options).wait_until(
            (self.dir / "munge.sock").exists
        )
        self.spawn(LOGIN, "slurmctld", "-D", "-c")

    def close(self) -> None:
        self.stack.close()
        self.daemons.close()
        shutil.rmtree(self.dir)

    def spawn(self, host: str, *argv: object) -> Job:
        return self.daemons.spawn(self.hosts.on(host, *argv), env=self.env)

    def revive(self) -> None:
        """Ends all jobs, starts every node afresh, and waits until all are idle."""
        for node in self.hosts.running.keys() & NODES:
            self.hosts.off(node)
        self.ask("scancel", "--me")
        self.declare_down(",".join(NODES))
        shutil.rmtree(self.dir / "spool", ignore_errors=True)
        for node in NODES:
            (self.dir / "spool" / node).mkdir(parents=True)
            self.hosts.boot(node)
            self.spawn(node, "slurmd", "-D")
        idle = ["idle"] * len(NODES)
        self.wait_until(lambda: self.ask("sinfo", "-hN", "-o", "%T").split() == idle)

    def declare_down(self, node: str) -> None:
        """What the controller does by itself after five minutes of silence."""
        self.ask("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=silent")

    def leftovers(self, node: str) -> list[str]:
        return [one for one in self.hosts.leftovers(node) if not one.startswith("slurmd ")]

    def ask(self, *argv: object, env: Mapping[str, str] | None = None) -> str:
        words = [str(word) for word in self.hosts.on(LOGIN, *argv)]
        environment = {**os.environ, **self.env, **(env or {})}
        done = subprocess.run(
            words, env=environment, capture_output=True, text=True, timeout=TIMEOUT, check=False
        )
        return done.stdout.strip()

    def wait_until(self, condition: Callable[[], T]) -> T:
        deadline = time.monotonic() + TIMEOUT
        while not (value := condition()):
            assert time.monotonic() < deadline, self.ask("squeue", "--states=all")
            time.sleep(0.1)
        return value
