"""A job on several hosts survives the loss of any of them, from memory."""

import os
import re
import signal
import sys
import time
from pathlib import Path

import pytest

from losing_hosts import (
    assert_clean,
    assert_recovered_from_memory,
    await_hold,
    await_summary,
    hold,
    some_hosts,
    start,
    used_hosts,
)
from recovering import DECK, assert_same_results, drills


@pytest.fixture(scope="module")
def calm(module_curlew):
    return module_curlew.run(DECK)


@pytest.fixture
def hosts(tmp_path):
    with some_hosts(4, tmp_path) as four:
        yield four


@pytest.mark.core
def test_a_power_cut(curlew, hosts, calm):
    job = start(curlew, hosts, drills(hold()))
    await_hold(job)
    assert used_hosts(job) == {"h1", "h2", "h3"}
    hosts.off("h2")
    result = job.wait()
    assert_same_results(result, calm)
    assert_recovered_from_memory(result, "h2")
    assert (used_hosts(result), result.summary["workers"]) == ({"h1", "h3", "h4"}, 4)
    assert_clean(hosts, result)


def test_a_cut_link(curlew, hosts, calm):
    job = start(curlew, hosts, drills(hold()), "parallel.recovery=relaunch")
    await_hold(job)
    hosts.cut("h2")
    result = job.wait()
    assert_same_results(result, calm)
    assert_recovered_from_memory(result, "h2")
    assert not (result.dir / "takeover.log").exists()
    assert_clean(hosts, result)


def test_the_loss_of_the_head_host(curlew, hosts, calm):
    job = start(curlew, hosts, drills(hold()))
    await_hold(job)
    for deck in curlew.folder.glob("deck*.yaml"):
        deck.write_text("edited for the next job")
    hosts.off("h1")
    await_summary(job)
    assert_same_results(job, calm)
    assert_recovered_from_memory(job, "h1")
    assert_clean(hosts, job)


@pytest.mark.ci
@pytest.mark.parametrize("host", ["h1", "h2"])
def test_a_frozen_host_wakes_up_and_harms_nothing(curlew, hosts, calm, host):
    """h1 has the supervisor and the leader. It then waits for the job that another has taken."""
    job = start(curlew, hosts, drills(hold(), hold(280, seconds=2, launch=1)))
    await_hold(job)
    hosts.freeze(host)
    job.wait_until(lambda: any(event["event"] == "recovery" for event in job.events))
    hosts.thaw(host)
    result = job.wait()
    assert_same_results(result, calm)
    assert_recovered_from_memory(result, host)
    assert ("another host has taken the job over" in result.stderr) == (host == "h1")
    assert_clean(hosts, result)


@pytest.mark.ci
def test_a_supervisor_that_is_cut_off_gives_way_and_can_still_stop_the_job(curlew, hosts):
    job = start(curlew, hosts, drills(hold()), "time.steps=1e9")
    await_hold(job)
    hosts.cut("h1")
    job.wait_until(lambda: any(event["event"] == "recovery" for event in job.events))
    shown = curlew.spawn(hosts.on("h4", curlew.build.program, "status", job.dir)).wait().stdout
    assert re.search(r"^h1 .* lost$", shown, re.M) and re.search(r"process \d+ on h[234]", shown)
    job.process.terminate()
    result = job.wait(75)
    assert result.summary["status"] == "stopped"
    assert_recovered_from_memory(result, "h1")
    assert_clean(hosts, result)


@pytest.mark.ci
def test_a_job_that_loses_a_host_as_it_stops_still_writes_its_checkpoint(curlew, hosts):
    job = start(curlew, hosts, drills(hold()), "time.steps=1e9", "checkpoint.every=1e8")
    await_hold(job)
    hosts.off("h2")
    (supervisor,) = re.findall(r"process (\d+)", curlew("status", job.dir).stdout)
    os.kill(hosts.pid("h1", int(supervisor)), signal.SIGINT)
    result = job.wait(75)
    assert_recovered_from_memory(result, "h2")
    assert len(result.checkpoints) == 1


@pytest.mark.ci
def test_a_suspended_job_is_no_fault(curlew, hosts, calm):
    """First as by Ctrl-Z, and then as by a batch system."""
    keys = "parallel.host_timeout=1", "parallel.relaunches=0"
    job = start(curlew, hosts, drills(hold(seconds=1), hold(280, seconds=1)), *keys)
    await_hold(job)
    job.process.send_signal(signal.SIGTSTP)
    (lease,) = job.dir.glob(".claim-*")
    time.sleep(0.5)
    os.utime(lease, (0, 0))
    time.sleep(2)
    assert len(job.snapshots) == 4 and lease.stat().st_mtime > 0
    job.process.send_signal(signal.SIGCONT)
    for action in (hosts.freeze, hosts.thaw):
        for host in hosts.names:
            action(host)
        time.sleep(2 * (action == hosts.freeze))
    result = job.wait()
    assert_same_results(result, calm)
    assert (result.summary["recoveries"], result.summary["relaunches"]) == ([], 0)


def test_killing_the_supervisor_ends_the_job_everywhere(curlew, hosts):
    job = start(curlew, hosts, drills(hold()))
    await_hold(job)
    shown = curlew("status", job.dir).stdout
    assert re.search(r"^h4 +2 +0 +spare$", shown, re.M)
    os.kill(hosts.pid("h1", int(re.findall(r"process (\d+)", shown)[0])), signal.SIGKILL)
    assert_clean(hosts, job)
    assert not (job.dir / "takeover.log").exists()


@pytest.mark.ci
def test_the_port_takes_only_its_own_jobs_beats(curlew, hosts, calm):
    """A beat that is right but for the key must not keep a dead host alive."""
    job = start(curlew, hosts, drills(hold()))
    await_hold(job)
    (server,) = (one for one in hosts.processes("h1") if one.name == "curlew-beats")
    socket = os.readlink(f"/proc/{server.pid}/fd/0").strip("socket:[]")
    table = Path(f"/proc/{server.pid}/net/udp").read_text().splitlines()
    (port,) = (int(row[1][-4:], 16) for row in map(str.split, table) if row[9] == socket)
    forger = f"""import socket, struct, time
beat = struct.pack("33s?iii68s", b"0" * 32, False, 1, 1, 2, b"h2")
while True:
    for datagram in (beat, b"", beat[:9], beat * 9):
        socket.socket(type=socket.SOCK_DGRAM).sendto(datagram, ("h1", {port}))
    time.sleep(0.05)"""
    curlew.spawn(hosts.on("h4", sys.executable, "-c", forger))
    hosts.off("h2")
    result = job.wait(timeout=30)
    assert_same_results(result, calm)
    assert_recovered_from_memory(result, "h2")


def kill_the_workers(hosts, job):
    for rank in job.status["ranks"][:4]:
        os.kill(hosts.pid(rank["host"], rank["pid"]), signal.SIGKILL)


@pytest.mark.ulfm
@pytest.mark.ci
def test_copies_that_are_ahead_of_the_output_are_not_trusted(curlew, hosts, calm):
    """The workers' hosts keep all of step 225, while the standby begins again and is lost."""
    standby_holds = {**hold(10, seconds=1), "rank": 4, "times": 9}
    job = start(curlew, hosts, drills(hold(), standby_holds), "parallel.host_timeout=1")
    await_hold(job)
    kill_the_workers(hosts, job)
    job.wait_until(lambda: len(job.snapshots) < 4)
    hosts.off("h3")
    assert_same_results(job.wait(), calm)


@pytest.mark.ulfm
@pytest.mark.ci
def test_the_last_ranks_of_a_dying_launch_keep_the_copies(curlew, hosts, calm):
    job = start(curlew, hosts, drills(hold()))
    await_hold(job)
    kill_the_workers(hosts, job)
    time.sleep(0.5)
    hosts.off("h3")
    result = job.wait()
    assert_same_results(result, calm)
    assert_recovered_from_memory(result, "h3")
