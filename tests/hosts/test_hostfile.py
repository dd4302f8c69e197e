"""Host files: how they are read, and how a job fits itself into the hosts that answer."""

import codecs
import getpass
import json
import os
import re
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from losing_hosts import (
    HELD_AT,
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

LOSE_RANK_1 = drills({"fault": "host", "rank": 1, "step": HELD_AT})


@pytest.fixture(scope="module")
def calm(module_curlew):
    return module_curlew.run(DECK)


@pytest.fixture
def hosts(tmp_path):
    with some_hosts(3, tmp_path) as three:
        yield three


def refusal(curlew, workers):
    """The names in these files lead nowhere, and no launcher may try them."""
    env = {"CURLEW_MPIRUN": "false"}
    result = curlew.run(DECK, "--hostfile", "hosts", workers=workers, expect=2, env=env)
    assert not result.dir.exists()
    return result.stderr


PLAIN = "# two nodes\n\nn1 slots=2\nn2.site.example slots=3 max_slots=8\n"
AS_SAVED = {
    "plain": PLAIN.encode(),
    "windows": codecs.BOM_UTF8 + PLAIN.replace("\n", "\r\n").encode(),
    "utf-16": PLAIN.encode("utf-16"),
    "old mac": PLAIN.replace("\n", "\r").encode(),
    "spaced": b"  n1\tSLOTS = 2  # the first\n" + f"{getpass.getuser()}@n2 max-slots=3".encode(),
    "mpich": b"n1:2\nn2:3\n",
    "repeated": b"n1\nN1\nn2\nn2 slots=2\n",
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_slots_are_counted_however_the_file_is_saved(curlew, form):
    (curlew.folder / "hosts").write_bytes(AS_SAVED[form])
    assert refusal(curlew, 6) == "curlew: hosts: has 5 slots, but -n asks for 6 workers\n"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# none\n", "hosts: lists no host"),
        ("n1\nn2 slots=two", "hosts:2: expected a number of slots from 1 to 65536, found 'two'"),
        ("n1 slots=0", "hosts:1: expected a number of slots"),
        ("n1 n2", "hosts:1: expected slots=N after the name, found 'n2'"),
        ("n1,n2", "hosts:1: expected the name or IPv4 address of one host, found 'n1,n2'"),
        ("-oProxyCommand=touch", "hosts:1: expected the name"),
        ("n$(touch)", "hosts:1: expected the name"),
        ("somebody@n1", "hosts:1: names the user 'somebody'"),
        ("n1\0", "hosts: is not text"),
        ("#" * (5 << 20), "hosts: a host file may have 4 MB at most"),
        ("".join(f"n{n}\n" for n in range(20000)), "hosts:16385: a job may have 16384 hosts"),
    ],
    ids=lambda text: text[:12].replace("\0", ""),
)
def test_a_bad_host_file_is_refused(curlew, text, message):
    (curlew.folder / "hosts").write_text(text)
    assert message in refusal(curlew, 1)


def test_the_flag_needs_a_file_and_workers(curlew):
    absent = curlew.run(DECK, "--hostfile", "absent", workers=1, expect=2)
    assert "absent: No such file" in absent.stderr
    assert "--hostfile needs -n" in curlew.run(DECK, "--hostfile", "absent", expect=2).stderr


def test_the_mpi_operators_file_from_a_launcher_that_has_no_ranks(curlew, hosts, calm):
    """With no spare slot, the job goes on with fewer workers. It never trusts an old store."""
    (curlew.folder / "hostfile").write_text("h2 slots=2\nh3 slots=2\n")
    stale = hosts.path("h2", "/dev/shm/curlew-job." + "0" * 32)
    stale.mkdir()
    (stale / ".locked").touch()
    env = {"OMPI_MCA_orte_default_hostfile": str(curlew.folder / "hostfile")}
    lose_h3 = drills({"fault": "host", "rank": 3, "step": HELD_AT})
    result = start(curlew, hosts, lose_h3, hostfile=None, env=env).wait()
    assert_same_results(result, calm)
    assert_recovered_from_memory(result, "h3")
    assert (used_hosts(result), result.summary["workers"]) == ({"h2"}, 2)
    assert result.stderr.count("h2 has over half of the workers") == 1
    assert_clean(hosts, result)


@pytest.mark.ci
def test_the_loss_of_a_launcher_that_has_no_ranks(curlew, hosts, calm):
    job = start(curlew, hosts, drills(hold()), hostfile="h2 slots=3\nh3 slots=3\n")
    await_hold(job)
    # With the beats out of step, one host's ranks could outlive the other's and go on alone.
    (agent,) = (one.pid for one in hosts.processes("h2") if one.name == "curlew-agent")
    os.kill(agent, signal.SIGSTOP)
    time.sleep(0.15)
    os.kill(agent, signal.SIGCONT)
    hosts.off("h1")
    await_summary(job)
    assert_same_results(job, calm)
    assert_recovered_from_memory(job, "h1")


def test_a_host_that_lacks_the_deck_is_named(curlew, hosts):
    hosts.path("h1", "/tmp/deck.yaml").write_text(json.dumps(DECK))
    job = start(curlew, hosts, hostfile="h2 slots=4\n", deck=Path("/tmp/deck.yaml"))
    assert "on h2, which must share the job's files: /tmp/deck.yaml: " in job.wait(2).stderr


def test_without_standbys_a_lost_host_costs_the_work_since_the_checkpoint(curlew, hosts, calm):
    hostfile = "h1 slots=1\nh2 slots=1\nh3\n"
    job = start(curlew, hosts, LOSE_RANK_1, "parallel.standby=0", hostfile=hostfile, workers=2)
    result = job.wait()
    assert_same_results(result, calm)
    (recovery,) = result.summary["recoveries"]
    assert (recovery["kind"], recovery["step"]) == ("host", 200)
    assert used_hosts(result) == {"h1", "h3"}


@pytest.mark.ci
def test_a_host_that_is_down_at_the_start_is_left_out(curlew, hosts, calm):
    """No host gets more than half of the workers, although the first has slots for all."""
    hosts.freeze("h2")
    hostfile = "h1 slots=8\nh2 slots=8\nh3 slots=8\n"
    result = start(curlew, hosts, "parallel.host_timeout=1", hostfile=hostfile).wait()
    hosts.off("h2")
    assert "host h2 does not answer" in result.stderr and result.digest == calm.digest
    ranks = result.status["ranks"]
    assert Counter(one["host"] for one in ranks if one["role"] == "worker") == {"h1": 2, "h3": 2}
    assert_clean(hosts, result)


@pytest.mark.long
def test_a_job_with_no_other_host_is_refused(curlew, hosts):
    hosts.kill("h2")
    refused = start(curlew, hosts, hostfile="h1 slots=2\nh2 slots=2\n").wait(1)
    assert "no heartbeat came from h2" in refused.stderr and not refused.dir.exists()
    assert_clean(hosts, refused)


@pytest.mark.long
def test_the_doctor_drills_the_loss_of_a_host(curlew, hosts):
    (curlew.folder / "hosts").write_text("h1 slots=2\nh2 slots=2\nh3 slots=2\n")
    doctor = hosts.on("h1", curlew.build.program, "doctor", "--hostfile", "hosts")
    shown = curlew.spawn(doctor, env=hosts.env).wait().stdout
    assert re.search(r"^hosts +ok: all 3 send heartbeats", shown, re.M)
    assert re.search(r"^transport +ok: .* between two hosts", shown, re.M)
    assert re.search(r"^a lost host +ok: ", shown, re.M)


@pytest.mark.ci
def test_a_stalled_job_is_relaunched_although_its_hosts_answer(curlew, hosts, calm):
    stall = drills({"fault": "stall", "rank": 1, "step": HELD_AT})
    hostfile = "h1 slots=2\nh2 slots=2\n"
    job = start(curlew, hosts, stall, "parallel.stall_timeout=4", hostfile=hostfile, workers=2)
    result = job.wait(timeout=25)
    assert_same_results(result, calm)
    assert "stalled" in result.stderr and "from memory" in result.stdout
