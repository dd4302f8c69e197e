"""The test hosts behave as separate machines do, and Curlew runs across them."""

import os
import signal
import sys
import time
from pathlib import Path

import pytest

from harness import ROOT, TIMEOUT
from hosts import Hosts, why_not


@pytest.fixture
def hosts(tmp_path):
    if reason := why_not():
        pytest.skip(reason)
    with Hosts(3, tmp_path) as network:
        yield network


@pytest.fixture
def shell(hosts, curlew):
    return lambda host, script: curlew.spawn(hosts.on(host, "sh", "-c", script), env=hosts.env)


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def sleepers(hosts, host):
    return wait_until(lambda: [one for one in hosts.processes(host) if one.name == "sleep"])


def test_the_remote_shell_passes_streams_and_status_but_no_environment(shell):
    done = shell("h1", "echo in | A=1 ssh -x h2 'cat; hostname; echo $A. >&2; exit 7'").wait(7)
    assert (done.stdout, done.stderr) == ("in\nh2\n", ".\n")


def test_a_host_has_its_own_files_until_it_boots_again(hosts, shell, tmp_path):
    shell("h2", "touch /tmp/a /dev/shm/b shared").wait()
    assert [hosts.leftovers(host) for host in hosts.names] == [[], ["/dev/shm/b", "/tmp/a"], []]
    assert (tmp_path / "shared").exists()
    hosts.off("h2")
    hosts.boot("h2")
    shell("h1", "ssh h2 true").wait()
    assert hosts.leftovers("h2") == []


@pytest.mark.parametrize(("fault", "remedy"), [("cut", "mend"), ("freeze", "thaw")])
def test_a_host_is_silent_until_the_remedy(hosts, shell, fault, remedy):
    job = shell("h2", "exec sleep 1000")
    sleepers(hosts, "h2")
    getattr(hosts, fault)("h2")
    assert "timed out" in shell("h1", "ssh -o ConnectTimeout=0.2 h2 true").wait(255).stderr
    getattr(hosts, remedy)("h2")
    shell("h1", "ssh h2 true").wait()
    job.process.terminate()
    job.wait(128 + signal.SIGTERM)


def test_only_a_killed_host_closes_its_connections(hosts, shell):
    silent, closed = (shell("h1", f"ssh {host} sleep 1000") for host in ("h2", "h3"))
    assert sleepers(hosts, "h2") and sleepers(hosts, "h3")
    hosts.off("h2")
    hosts.kill("h3")
    closed.wait(255)
    assert silent.process.poll() is None


def test_a_remote_command_outlives_its_client(hosts, shell, tmp_path):
    shell("h1", f"ssh h2 'echo $$ >{tmp_path}/pid; exec sleep 1000'")
    (sleeper,) = sleepers(hosts, "h2")
    hosts.kill("h1")
    shell("h3", "ssh h2 true").wait()
    assert hosts.leftovers("h2") == ["sleep 1000"]
    assert hosts.pid("h2", int((tmp_path / "pid").read_text())) == sleeper.pid


def test_other_hosts_end_with_the_process_that_made_them(hosts, shell, curlew):
    script = """import pathlib, signal, hosts
with hosts.Hosts(1, pathlib.Path()) as other:
    other.freeze("h1")
    print(other.switch.pid, other.running["h1"].pid, flush=True)
    signal.pause()"""
    env = {"PYTHONPATH": str(ROOT / "tests/support"), "CURLEW_BUILD": str(curlew.build.folder)}
    maker = curlew.spawn([sys.executable, "-Bc", script], env=env)
    maker.wait_until(lambda: maker.result().stdout.endswith("\n"))
    links = [Path(f"/proc/{pid}/ns/net") for pid in maker.result().stdout.split()]
    shell("h2", "ssh h1 true").wait()
    assert all(map(os.path.exists, links))
    maker.process.kill()
    wait_until(lambda: not any(map(os.path.exists, links)))


@pytest.mark.core
def test_ranks_on_three_hosts_agree_with_one(hosts, curlew, tmp_path):
    deck = curlew.write_deck(
        "{model: {name: diffusion}, grid: {cells: [31, 17]}, initial: {u: x*y}, time: {steps: 9}}"
    )
    env = {**hosts.env, "CURLEW_MPIRUN": f"{curlew.build.mpiexec} -host h1:2,h2:1,h3:1"}
    argv = hosts.on("h1", curlew.build.program, "run", deck, "-n", 4, "output.dir=spread")
    done = curlew.spawn(argv, "spread", env).wait()
    assert [rank["host"] for rank in done.status["ranks"]] == ["h1", "h1", "h2", "h3"]
    assert done.digest == curlew.run(deck).digest
