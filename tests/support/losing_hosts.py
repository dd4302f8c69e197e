"""What the tests that lose hosts share."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pytest

from harness import Curlew, Deck, Job, Output
from hosts import Hosts, why_not
from launching import eventually
from recovering import DECK

THREE_AND_A_SPARE = "h1 slots=2\nh2 slots=2\nh3 slots=2\nh4 slots=2\n"
HELD_AT = 240  # the last checkpoint was at step 200, and the last snapshot at 225


@contextmanager
def some_hosts(count: int, folder: Path) -> Iterator[Hosts]:
    if reason := why_not():
        pytest.skip(reason)
    with Hosts(count, folder) as hosts:
        yield hosts


def hold(step: int = HELD_AT, seconds: float = 600, launch: int = 0) -> dict[str, object]:
    """A drill that keeps a launch from going past that step."""
    return {"fault": "slow", "step": step, "seconds": seconds, "launch": launch}


def start(
    curlew: Curlew,
    hosts: Hosts,
    *words: object,
    hostfile: str | None = THREE_AND_A_SPARE,
    workers: int = 4,
    deck: Deck = DECK,
    on: str = "h1",
    env: dict[str, str] | None = None,
) -> Job:
    """Starts a job with one standby, unless `words` say otherwise."""
    out = f"out{next(curlew.serial)}"
    argv = [curlew.build.program, "run", curlew.write_deck(deck), "-n", workers]
    if hostfile:
        (curlew.folder / f"{out}.hosts").write_text(hostfile)
        argv += ["--hostfile", f"{out}.hosts"]
    keys = {"parallel.standby": 1, "parallel.host_timeout": 2, "output.dir": out}
    given = {str(word).partition("=")[0] for word in words}
    argv += [f"{key}={json.dumps(value)}" for key, value in keys.items() if key not in given]
    return curlew.spawn(hosts.on(on, *argv, *words), out, {**hosts.env, **(env or {})})


def await_hold(job: Job) -> None:
    """Waits for the held step, and takes the checkpoints away, so that none can be read."""
    job.wait_until(lambda: len(job.snapshots) == 4 and "\n220," in job.history_text)
    for checkpoint in job.checkpoints:
        checkpoint.unlink()


def await_summary(out: Output) -> None:
    """For a job that its first supervisor no longer waits for."""
    eventually(lambda: (out.dir / "summary.json").exists() and not list(out.dir.glob(".job-*")))
    assert out.summary["status"] == "complete", (out.dir / "takeover.log").read_text()


def used_hosts(out: Output) -> set[str]:
    return {rank["host"] for rank in out.status["ranks"]}


def assert_recovered_from_memory(out: Output, *lost: str) -> None:
    (recovery,) = out.summary["recoveries"]
    assert recovery["kind"] == "host" and "from memory" in recovery["detail"]
    assert recovery["step"] >= 200 and all(host in recovery["detail"] for host in lost)
    assert not used_hosts(out) & set(lost)


def assert_clean(hosts: Hosts, out: Output) -> None:
    def leftovers() -> list[str]:
        return [f"{host}: {what}" for host in hosts.running for what in hosts.leftovers(host)]

    deadline = time.monotonic() + 20
    while left := leftovers():
        assert time.monotonic() < deadline, left
        time.sleep(0.05)
    assert not list(out.dir.glob(".job-*"))
