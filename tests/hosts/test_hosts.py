"""A job on several hosts survives the loss of any of them, from memory."""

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
