"""Hosts h1, h2, ... on one machine, which tests can cut off, freeze and power off. For root.

with Hosts(3, tmp_path) as hosts:
    job = curlew.spawn(hosts.on("h1", "ssh", "h2", "hostname"), env=hosts.env)

Each host has its own network, name, processes, /dev/shm and /tmp. A bridge joins them, in a network
namespace that leads nowhere. They last while this process holds their pipes open, so they end with
it however it ends. host_programs.py has what runs on them.
"""

import contextlib
import functools
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import host_programs
from harness import ROOT, TIMEOUT, Build
from host_programs import PRIVATE_FOLDERS, address

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin"
PROGRAMS = [sys.executable, "-IS", host_programs.__file__]
NAMESPACES = ["--net", "--uts", "--ipc", "--mount", "--pid"]

# What a site would set on all its hosts: TCP between them, and no slow search for other hardware.
SITE = {
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^ofi,openib,uct",
    "OMPI_MCA_osc": "^ucx",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "UCX_MEM_EVENTS": "no",
    "UCX_TLS": "self,tcp",
    "HWLOC_COMPONENTS": "-pci,-linuxio,-opencl,-gl",
}


@functools.cache
def why_not() -> str | None:
    """What keeps this machine from having test hosts."""
    tools = ("unshare", "nsenter", "ip")
    if missing := [tool for tool in tools if not shutil.which(tool, path=SYSTEM_PATH)]:
        return f"needs test hosts, and lacks {', '.join(missing)}"
    links = "ip link add switch type bridge && ip link add near type veth peer name far"
    trial = ["unshare", *NAMESPACES, "--fork", "--mount-proc", "sh", "-c", links]
    env = {"PATH": SYSTEM_PATH}
    done = subprocess.run(trial, env=env, capture_output=True, text=True, check=False)
    return f"needs namespaces of its own: {done.stderr.strip()}" if done.returncode else None


@dataclass(frozen=True)
class Process:
    pid: int  # as the tests see it, for os.kill
    local_pid: int  # as its host sees it
    name: str
    command: str


class Namespaces:
    """A command in new namespaces. It takes orders, answers each with a line, and ends when its
    input does."""

    def __init__(self, *words: str) -> None:
        pipe, env = subprocess.PIPE, {"PATH": SYSTEM_PATH}
        self.process = subprocess.Popen(
            ["unshare", *words], env=env, stdin=pipe, stdout=pipe, text=True, start_new_session=True
        )
        self.pid = int(self.answer())

    def answer(self) -> str:
        assert self.process.stdout
        line = self.process.stdout.readline()
        assert line, f"{self.process.args!r} has ended"
        return line

    def order(self, value: object) -> None:
        print(json.dumps(value), file=self.process.stdin, flush=True)
        self.answer()

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()


class Hosts:
    """`count` hosts, which share `folder`, `others`, the checkout and the build."""

    def __init__(self, count: int, folder: Path, *others: Path) -> None:
        self.names = tuple(f"h{number}" for number in range(1, count + 1))
        self.running: dict[str, Namespaces] = {}
        self.home = Path(tempfile.mkdtemp(prefix=".hosts", dir=folder.resolve()))
        build = Build.find()
        shared = (folder, *others, ROOT, build.folder, build.mpiexec.parents[1], Path(sys.prefix))
        self.shared = sorted({path.resolve() for path in shared})
        self.env = {**SITE, "PATH": f"{self.home}:{os.environ['PATH']}"}

    def __enter__(self) -> "Hosts":
        names = "".join(f"{address(host)} {host}\n" for host in self.names)
        (self.home / "names").write_text(f"127.0.0.1 localhost\n{names}")
        (self.home / "ssh").write_text(f'#!/bin/sh\nexec {shlex.join(PROGRAMS)} ssh "$@"\n')
        (self.home / "ssh").chmod(0o755)
        self.switch = Namespaces("--net", "sh", "-c", "echo $$ && exec cat")
        self.configure_switch("link add switch up type bridge")
        with ThreadPoolExecutor() as pool:
            list(pool.map(self.boot, self.names))
        return self

    def __exit__(self, *_: object) -> None:
        for host in list(self.running):
            self.kill(host)
        self.switch.close()
        shutil.rmtree(self.home)

    def configure_switch(self, *commands: str, check: bool = True) -> None:
        done = subprocess.run(
            ["nsenter", f"--target={self.switch.pid}", "--net", "ip", "-batch", "-"],
            input="".join(f"{command}\n" for command in commands),
            env={"PATH": SYSTEM_PATH},
            capture_output=True,
            text=True,
            check=False,
        )
        assert not (check and done.returncode), done.stderr

    def on(self, host: str, *argv: object) -> list[object]:
        """The command that runs `argv` on a host, with the caller's folder and environment.
        The signals that it gets go on to the process group of `argv`, as a terminal's would."""
        enter = f"exec nsenter --target={self.running[host].pid} {' '.join(NAMESPACES)} --no-fork"
        return ["sh", "-c", f'{enter} --wdns="$PWD" "$@"', "sh", *PROGRAMS, "relay", *argv]

    def boot(self, host: str) -> None:
        """Starts a host that is down, with nothing in its /dev/shm and /tmp."""
        assert host in self.names and host not in self.running
        init = Namespaces(*NAMESPACES, "--fork", "--kill-child", *PROGRAMS, "init")
        self.running[host] = init
        # The link of its last life may still be there. The new one keeps the hardware address,
        # which the other hosts remember.
        self.configure_switch(f"link delete {host}", check=False)
        hardware = f"02:00:00:00:00:{int(host[1:]):02x}"
        self.configure_switch(
            f"link add {host} type veth peer name eth0 address {hardware} netns {init.pid}",
            f"link set {host} master switch up",
        )
        login = {**SITE, "PATH": f"{self.home}:{SYSTEM_PATH}", "HOME": str(self.home)}
        init.order({"name": host, "shared": [str(path) for path in self.shared], "login": login})

    def cut(self, host: str) -> None:
        """Drops all packets to and from a host, which still reaches the shared folders."""
        self.configure_switch(f"link set {host} nomaster")

    def mend(self, host: str) -> None:
        self.configure_switch(f"link set {host} master switch")

    def freeze(self, host: str) -> None:
        """Stops all its processes at one moment. Its kernel still acknowledges packets."""
        self.running[host].order(signal.SIGSTOP)

    def thaw(self, host: str) -> None:
        self.running[host].order(signal.SIGCONT)

    def kill(self, host: str) -> None:
        """Ends all its processes at one moment. Other hosts see their connections close."""
        self.running[host].order(signal.SIGKILL)
        deadline = time.monotonic() + TIMEOUT
        while left := self.processes(host):
            assert time.monotonic() < deadline, left
            time.sleep(0.005)
        self.running.pop(host).close()

    def off(self, host: str) -> None:
        """A power cut: other hosts hear nothing more from it."""
        self.freeze(host)
        self.cut(host)
        self.kill(host)

    def processes(self, host: str) -> list[Process]:
        """What runs on a host, besides its init and its remote shell's server."""
        init = Path(f"/proc/{self.running[host].pid}")
        namespace, own = os.readlink(init / "ns/pid"), (init / "cmdline").read_text()
        found = []
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if os.readlink(entry / "ns/pid") != namespace:
                    continue
                command = (entry / "cmdline").read_text(errors="replace")
                if command and command != own:  # a zombie has none
                    lines = (entry / "status").read_text().splitlines()
                    facts = {key: values for key, *values in map(str.split, lines)}
                    name, local_pid = " ".join(facts["Name:"]), int(facts["NSpid:"][-1])
                    words = command.replace("\0", " ").strip()
                    found.append(Process(int(entry.name), local_pid, name, words))
        return found

    def pid(self, host: str, local_pid: int) -> int:
        """Translates a pid that a host reported, as in status.json, into one for os.kill."""
        (pid,) = (one.pid for one in self.processes(host) if one.local_pid == local_pid)
        return pid

    def path(self, host: str, path: str | Path) -> Path:
        """Where the tests find a file of that host, such as one in its /dev/shm."""
        return Path(f"/proc/{self.running[host].pid}/root{path}")

    def leftovers(self, host: str) -> list[str]:
        """The command lines of its processes, and what lies in its /dev/shm and /tmp."""

        def files(folder: Path) -> Iterator[str]:
            for name in sorted(os.listdir(self.path(host, folder))):
                if (path := folder / name) in self.shared:
                    continue
                if any(path in shared.parents for shared in self.shared):
                    yield from files(path)
                else:
                    yield str(path)

        commands = [process.command for process in self.processes(host)]
        return commands + [file for folder in PRIVATE_FOLDERS for file in files(Path(folder))]
