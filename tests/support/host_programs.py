"""What runs on the test hosts of hosts.py: `host_programs.py init|ssh|relay [WORD ...]`.

The remote shell asks for no password. Both its ends bind to their host's address on the closed
network, so neither works anywhere else. It sends messages of a kind (1 byte), a length and data.
"""

import contextlib
import ctypes
import getopt
import json
import os
import signal
import socket
import struct
import subprocess
import sys
import threading
from collections.abc import Callable

PRIVATE_FOLDERS = ("/dev/shm", "/tmp")
PORT = 22
INPUT, OUTPUT, ERRORS, GREETING, COMMAND, STATUS = range(6)
HEADER = struct.Struct("!BI")
BIND = 0x5000  # MS_BIND | MS_REC


def address(host: str) -> str:
    if not (host.startswith("h") and host[1:].isdecimal()):
        raise OSError(f"{host} is not a test host")
    return f"10.77.0.{int(host[1:])}"


def in_background(function: Callable[..., object], *arguments: object) -> threading.Thread:
    def run() -> None:
        with contextlib.suppress(OSError):  # the other end has gone
            function(*arguments)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    return thread


class Connection:
    def __init__(self, link: socket.socket) -> None:
        self.link, self.incoming, self.sending = link, link.makefile("rb"), threading.Lock()
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(self, kind: int, data: bytes = b"") -> None:
        with self.sending:
            self.link.sendall(HEADER.pack(kind, len(data)) + data)

    def receive(self) -> tuple[int, bytes]:
        if len(header := self.incoming.read(HEADER.size)) < HEADER.size:
            raise ConnectionError("the connection was closed")
        kind, length = HEADER.unpack(header)
        return kind, self.incoming.read(length)

    def forward(self, kind: int, descriptor: int) -> None:
        """Sends all that comes from a file, then an empty message."""
        with open(descriptor, "rb", buffering=0) as file:
            while data := file.read(65536):
                self.send(kind, data)
        self.send(kind)

    def deliver(self, descriptor: int) -> None:
        with open(descriptor, "wb", buffering=0) as file:
            while data := self.receive()[1]:
                file.write(data)


def serve_client(client: Connection, login: dict[str, str]) -> None:
    """As under sshd, a command that loses its client only finds its input and output closed."""
    client.send(GREETING)
    argv = [b"bash", b"-c", client.receive()[1]]
    (stdin, feed), (output, stdout), (errors, stderr) = os.pipe(), os.pipe(), os.pipe()
    shell = subprocess.Popen(
        argv, env=login, stdin=stdin, stdout=stdout, stderr=stderr, start_new_session=True
    )
    for descriptor in (stdin, stdout, stderr):
        os.close(descriptor)
    in_background(client.deliver, feed)
    threads = [
        in_background(client.forward, *pair) for pair in ((OUTPUT, output), (ERRORS, errors))
    ]
    status = shell.wait()
    for thread in threads:
        thread.join()
    client.send(STATUS, bytes([status if status >= 0 else 255]))
    while client.link.recv(65536):  # closing with input unread would discard what we sent
        pass


def ssh(*words: str) -> int:
    """Of ssh's options, only -n and -o ConnectTimeout have an effect."""
    options, (host, *command) = getopt.getopt(list(words), "46AaCnqTtvXxYF:i:l:o:p:")
    settings = dict(value.split("=", 1) for flag, value in options if flag == "-o")
    try:
        link = socket.socket()
        link.bind((address(socket.gethostname()), 0))
        link.settimeout(float(settings.get("ConnectTimeout", 0)) or None)
        link.connect((address(host.rpartition("@")[2]), PORT))
        server = Connection(link)
        server.receive()  # a frozen host accepts the connection, but sends no greeting
        link.settimeout(None)
        server.send(COMMAND, os.fsencode(" ".join(command)))
        source = os.open(os.devnull, os.O_RDONLY) if ("-n", "") in options else os.dup(0)
        in_background(server.forward, INPUT, source)
        while (message := server.receive())[0] != STATUS:
            os.write(*message)
        return message[1][0]
    except OSError as error:
        print(f"ssh: {host}: {error}", file=sys.stderr)
        return 255


def mount(source: str, target: str, kind: str = "", flags: int = 0) -> None:
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mount(*map(os.fsencode, (source, target, kind)), ctypes.c_ulong(flags), None):
        raise OSError(ctypes.get_errno(), f"cannot mount {source} on {target}")


def mount_files(shared: list[str], home: str) -> None:
    """Mounts the host's own folders, and then puts back the shared ones that these hide."""
    mount(f"{home}/names", "/etc/hosts", flags=BIND)
    hidden = ["/sys/fs/cgroup", *(path for path in shared if path.startswith(PRIVATE_FOLDERS))]
    handles = {path: os.open(path, os.O_PATH) for path in hidden}
    mount("proc", "/proc", "proc")
    mount("sysfs", "/sys", "sysfs")
    for folder in PRIVATE_FOLDERS:
        mount("tmpfs", folder, "tmpfs")
    for path, handle in handles.items():
        os.makedirs(path, exist_ok=True)
        mount(f"/proc/self/fd/{handle}", path, flags=BIND)


def init() -> int:
    """A host's first process. Its first order describes the host, and each later one is a signal
    for all the other processes. When it ends, the kernel ends them too."""
    outer_pid = int(os.readlink("/proc/self"))
    assert os.getpid() == 1 != outer_pid, "this is not a new host"
    print(outer_pid, flush=True)
    host = json.loads(input())
    own, login = address(host["name"]), host["login"]
    socket.sethostname(host["name"])
    mount_files(host["shared"], login["HOME"])
    os.chdir(login["HOME"])
    network = f"link set lo up\naddress add {own}/24 dev eth0\nlink set eth0 addrgenmode none\n"
    subprocess.run(["ip", "-batch", "-"], input=f"{network}link set eth0 up\n".encode(), check=True)
    with socket.create_server((own, PORT)) as listener:
        if os.fork() == 0:
            while True:
                in_background(serve_client, Connection(listener.accept()[0]), login)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # orphans leave no zombies
    print(flush=True)
    for order in sys.stdin:
        os.kill(-1, int(order))
        print(flush=True)
    return 0


def relay(*argv: str) -> int:
    """Runs a command on the host that nsenter has chosen for our children. nsenter's own parent
    process would pass on no signal, and would stay stopped after a thaw."""
    ignored_by_python = (signal.SIGPIPE, signal.SIGXFSZ)
    child = os.posix_spawnp(argv[0], argv, os.environ, setpgroup=0, setsigdef=ignored_by_python)
    for name in ("HUP", "INT", "TERM", "USR1", "USR2", "TSTP", "CONT"):
        signal.signal(signal.Signals[f"SIG{name}"], lambda number, _: os.killpg(child, number))
    status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    programs: dict[str, Callable[..., int]] = {"init": init, "ssh": ssh, "relay": relay}
    sys.exit(programs[sys.argv[1]](*sys.argv[2:]))
