"""A real Slurm of three nodes on one machine, for root.

The daemons share a network namespace that leads nowhere. Each node also has a host name of its
own, so that MPI and Curlew take it for another machine.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from harness import TIMEOUT, Build, Curlew, Job

T = TypeVar("T")

NODES = ("n1", "n2", "n3")
PATH = os.environ["PATH"] + ":/usr/sbin:/sbin"
TOOLS = ("slurmctld", "slurmd", "sbatch", "munged", "unshare", "nsenter", "ip", "mount")

# Open MPI wants one interface besides the loopback. Names are found in a hosts file of our own.
NETWORK = """ip link set lo up && ip link add near type veth peer name far &&
ip address add 127.9.0.1/24 dev near && ip link set near up && ip link set far up &&
hostname head && mount --bind "$1" /etc/hosts"""

CONFIGURATION = """ClusterName=test
SlurmctldHost=head(127.0.0.1)
SlurmUser=root
AuthInfo=socket={dir}/munge.sock
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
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
TmpFS={dir}/tmp/%n
GresTypes=gpu
NodeName=n[1-3] NodeAddr=127.0.0.1 Port=[17001-17003] CPUs=8 Gres=gpu:4
PartitionName=all Nodes=ALL Default=YES
"""


def why_not() -> str | None:
    """What keeps this machine from running the cluster."""
    if missing := [tool for tool in TOOLS if not shutil.which(tool, path=PATH)]:
        return f"needs Slurm, and lacks {', '.join(missing)}"
    trial = ["unshare", "--net", "--uts", "--mount", "sh", "-c", NETWORK, "sh", "/etc/hosts"]
    done = subprocess.run(trial, env={"PATH": PATH}, capture_output=True, text=True, check=False)
    return f"needs namespaces of its own: {done.stderr.strip()}" if done.returncode else None


def processes_of_host(pid: int) -> list[int]:
    """All that share the host name of `pid`, which must be one that we made; oldest first."""
    host, found = os.readlink(f"/proc/{pid}/ns/uts"), []
    assert host != os.readlink("/proc/self/ns/uts")
    for entry in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if os.readlink(entry / "ns/uts") == host:
                born = (entry / "stat").read_text().rpartition(")")[2].split()[19]
                found.append((int(born), int(entry.name)))
    return [pid for _, pid in sorted(found)]


class Cluster:
    def __init__(self, build: Build) -> None:
        # Not pytest's folder: the path of a socket must be short.
        self.dir = Path(tempfile.mkdtemp(prefix="slurm"))
        self.daemons = Curlew(build, self.dir)
        self.hosts: dict[str, Job] = {}
        self.env = {
            "PATH": f"{build.program.parent}:{PATH}",
            "SLURM_CONF": str(self.dir / "slurm.conf"),
            "OMPI_MCA_pml": "ob1",
            "OMPI_MCA_btl": "self,tcp",
            "OMPI_MCA_btl_tcp_if_include": "lo",
            "OMPI_MCA_osc": "^ucx",
            "UCX_MEM_EVENTS": "no",
            "HWLOC_COMPONENTS": "-pci,-linuxio,-opencl,-gl",
        }

    def start(self) -> None:
        for folder in ("state", *(f"{kind}/{node}" for kind in ("spool", "tmp") for node in NODES)):
            (self.dir / folder).mkdir(parents=True)
        (self.dir / "slurm.conf").write_text(CONFIGURATION.format(dir=self.dir))
        (self.dir / "gres.conf").write_text(f"Name=gpu File={self.dir}/gpu[0-3]\n")
        for gpu in range(4):
            (self.dir / f"gpu{gpu}").touch()
        (self.dir / "hosts").write_text(f"127.0.0.1 localhost head {' '.join(NODES)}\n")
        (self.dir / "munge.key").write_bytes(os.urandom(128))
        self.add_host("head", ["unshare", "--net", "--mount"], NETWORK, self.dir / "hosts")
        files = {"key-file": "key", "socket": "sock", "pid-file": "pid", "seed-file": "seed"}
        options = [f"--{option}={self.dir}/munge.{end}" for option, end in files.items()]
        munge = self.daemons.spawn(self.on("head", "munged", "-F", "-f", *options), env=self.env)
        munge.wait_until((self.dir / "munge.sock").exists)
        self.daemons.spawn(self.on("head", "slurmctld", "-D", "-c"), env=self.env)
        self.revive()

    def add_host(self, name: str, unshare: list[object], set_up: str, word: object) -> None:
        """A host is a set of namespaces, which a sleeping process holds open."""
        script = f"{set_up} && echo up && exec sleep infinity"
        host = self.daemons.spawn([*unshare, "--uts", "sh", "-c", script, "sh", word], env=self.env)
        host.wait_until(lambda: host.result().stdout)
        self.hosts[name] = host

    def revive(self) -> None:
        """Starts the nodes that are down, and waits until all are idle."""
        for node in NODES:
            if node not in self.hosts:
                self.add_host(node, self.on("head", "unshare"), 'hostname "$1"', node)
                self.daemons.spawn(self.on(node, "slurmd", "-D", "-N", node), env=self.env)
        idle = ["idle"] * len(NODES)
        self.wait_until(lambda: self.ask("sinfo", "-hN", "-o", "%T").split() == idle)

    def on(self, host: str, *argv: object) -> list[object]:
        """The command that runs `argv` on a host, in the caller's folder."""
        pid = self.hosts[host].process.pid
        stay = 'exec nsenter --target "$0" --net --uts --mount --wdns="$PWD" "$@"'
        return ["sh", "-c", stay, pid, *argv]

    def ask(self, *argv: object, env: Mapping[str, str] | None = None) -> str:
        words = [str(word) for word in self.on("head", *argv)]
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

    def crash(self, host: str) -> None:
        """Ends every process of a host at one moment, as a power cut would.

        Children die first: the kernel wakes a stopped group that loses its parent, with SIGHUP.
        """
        holder = self.hosts.pop(host).process
        while others := [pid for pid in processes_of_host(holder.pid) if pid != holder.pid]:
            for number, pids in ((signal.SIGSTOP, others), (signal.SIGKILL, others[::-1])):
                for pid in pids:
                    with contextlib.suppress(ProcessLookupError):
                        os.kill(pid, number)
            time.sleep(0.01)
        holder.kill()
        holder.wait()

    def close(self) -> None:
        for host in list(self.hosts):
            self.crash(host)
        self.daemons.close()
        shutil.rmtree(self.dir)
